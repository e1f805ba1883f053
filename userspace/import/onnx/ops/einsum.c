// SPDX-License-Identifier: MIT
/*
 * Einsum, as transposes, sums and matrix products. Each axis has a label, and a
 * set of labels is a mask. The axes under an ellipsis take the lowest labels,
 * aligned at its end as broadcasting asks; letters follow in ASCII order. That
 * is also the order of an implicit result.
 */
#include "onnx/node.h"

#define MAX_OPERANDS 8
#define FIRST_LETTER TRIGA_MAX_RANK
#define LETTERS 26
#define LABELS (FIRST_LETTER + 2 * LETTERS)
#define BIT(label) (UINT64_C(1) << (label))
#define ELLIPSIS_LABELS (BIT(FIRST_LETTER) - 1)

struct term {
	const struct triga_value *value;
	int rank;
	int labels[TRIGA_MAX_RANK];
};

static uint64_t labels_of(const struct term *term)
{
	uint64_t set = 0;

	for (int axis = 0; axis < term->rank; axis++)
		set |= BIT(term->labels[axis]);
	return set;
}

static int find_axis(const struct term *term, int label)
{
	for (int axis = 0; axis < term->rank; axis++) {
		if (term->labels[axis] == label)
			return axis;
	}
	return -1;
}

static void append(struct onnx_node *node, struct term *term, int label)
{
	if (term->rank < TRIGA_MAX_RANK)
		term->labels[term->rank++] = label;
	else
		node_refuse(node, "the equation needs a tensor past the limit of rank %d",
			    TRIGA_MAX_RANK);
}

static void append_set(struct onnx_node *node, struct term *term, uint64_t set)
{
	for (int label = 0; label < LABELS; label++) {
		if (set & BIT(label))
			append(node, term, label);
	}
}

/* Append the labels of @from that are in @set, in the order that they have there. */
static void append_from(struct onnx_node *node, struct term *term, const struct term *from,
			uint64_t set)
{
	for (int axis = 0; axis < from->rank; axis++) {
		if (set & BIT(from->labels[axis]))
			append(node, term, from->labels[axis]);
	}
}

static int letter_label(char letter)
{
	if (letter >= 'A' && letter <= 'Z')
		return FIRST_LETTER + letter - 'A';
	if (letter >= 'a' && letter <= 'z')
		return FIRST_LETTER + LETTERS + letter - 'a';
	return -1;
}

static int count_letters(const char *text)
{
	int count = 0;

	for (; count <= TRIGA_MAX_RANK && (*text == '.' || letter_label(*text) >= 0); text++)
		count += *text != '.';
	return count;
}

/* Read one term, whose ellipsis stands for the labels in @hidden. Returns the text after it. */
static const char *read_term(struct onnx_node *node, const char *text, uint64_t hidden,
			     struct term *term)
{
	bool had_ellipsis = false;

	for (;;) {
		if (letter_label(*text) >= 0) {
			append(node, term, letter_label(*text++));
		} else if (!had_ellipsis && text[0] == '.' && text[1] == '.' && text[2] == '.') {
			append_set(node, term, hidden);
			had_ellipsis = true;
			text += 3;
		} else {
			return text;
		}
	}
}

static const char *read_operand(struct onnx_node *node, const char *text, size_t index,
				struct term *term)
{
	int rank, hidden;

	term->value = node_input(node, index);
	rank = node_rank(node, term->value, 0);
	hidden = rank - count_letters(text);
	text = read_term(node, text,
			 hidden > 0 ? ELLIPSIS_LABELS - (BIT(FIRST_LETTER - hidden) - 1) : 0, term);
	if (term->rank != rank)
		node_invalid(node, "the equation gives input %zu rank %d, but it has rank %d",
			     index, term->rank, rank);
	return text;
}

/* The equation without its spaces; NULL on failure. */
static const char *equation_of(struct onnx_node *node)
{
	struct wire_span equation = node_string(node, "equation");
	char *text = onnx_alloc(&node->import->scratch, equation.bytes + 1, 1);
	size_t length = 0;

	node_require(node, "equation");
	for (size_t i = 0; text && i < equation.bytes; i++) {
		if (!equation.data[i])
			return node_invalid(node, "the equation holds a NUL character");
		if (equation.data[i] != ' ')
			text[length++] = (char)equation.data[i];
	}
	return text;
}

static bool read_equation(struct onnx_node *node, struct term *operands, struct term *result)
{
	const char *equation = equation_of(node);
	const char *text = equation;
	uint64_t seen = 0, repeated = 0;

	if (!text)
		return false;
	for (size_t i = 0; i < node->input_count; i++) {
		if (i && *text != ',')
			return node_invalid(node, "the equation has no term for input %zu", i);
		text = read_operand(node, i ? text + 1 : text, i, &operands[i]);
		for (int axis = 0; axis < operands[i].rank; axis++) {
			repeated |= seen & BIT(operands[i].labels[axis]);
			seen |= BIT(operands[i].labels[axis]);
		}
	}
	if (text[0] == '-' && text[1] == '>')
		text = read_term(node, text + 2, seen & ELLIPSIS_LABELS, result);
	else
		append_set(node, result, seen & (ELLIPSIS_LABELS | ~repeated));
	if (*text || (labels_of(result) & ~seen) ||
	    __builtin_popcountll(labels_of(result)) != result->rank)
		node_invalid(node, "\"%.200s\" is not a valid equation for its inputs", equation);
	return !triga_graph_status(node->graph);
}

/* Sum over the axes whose bits are set in @axes. */
static void sum_axes(struct triga_graph *graph, struct term *term, uint64_t axes)
{
	int64_t list[TRIGA_MAX_RANK];
	int count = 0;

	for (int axis = 0; axis < term->rank; axis++) {
		if (axes & BIT(axis))
			list[count++] = axis;
		else
			term->labels[axis - count] = term->labels[axis];
	}
	term->rank -= count;
	if (count)
		term->value = emit_reduce(graph, TRIGA_REDUCE_SUM, term->value,
					  triga_graph_add_ints(graph, list, count), false);
}

/* Zero all but the diagonal of two axes. */
static void mask_diagonal(struct onnx_node *node, struct term *term, int first, int second)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = term->value;
	const struct triga_value *length = emit_dim(graph, x, first);
	const struct triga_value *rows = emit_positions(graph, length, term->rank - 1 - first);
	const struct triga_value *columns = emit_positions(graph, length, term->rank - 1 - second);
	const struct triga_value *on = emit_binary(graph, TRIGA_EQUAL, rows, columns);

	if (dims_differ(dim_of(x, first), dim_of(x, second)))
		node_invalid(node, "axes %d and %d have one letter, but differ in length", first,
			     second);
	term->value = emit_select(graph, on, x, emit_like(graph, x, 0));
}

/* Leave @term with one axis for each of its labels that is @needed. */
static void simplify(struct onnx_node *node, struct term *term, uint64_t needed)
{
	uint64_t dropped = 0;

	for (int axis = 0; axis < term->rank; axis++) {
		int first = find_axis(term, term->labels[axis]);

		if (first != axis)
			mask_diagonal(node, term, first, axis);
		if (first != axis || !(needed & BIT(term->labels[axis])))
			dropped |= BIT(axis);
	}
	sum_axes(node->graph, term, dropped);
}

/* The value of @term with its axes in the order of @order, which has the same labels. */
static const struct triga_value *arrange(struct triga_graph *graph, const struct term *term,
					 const struct term *order)
{
	int32_t perm[TRIGA_MAX_RANK];
	bool moves = false;

	for (int axis = 0; axis < order->rank; axis++) {
		perm[axis] = find_axis(term, order->labels[axis]);
		moves |= perm[axis] != axis;
	}
	return moves ? triga_graph_add_transpose(graph, term->value, perm, order->rank) :
		       term->value;
}

/* Make the axes of @x from @first up to @end into one. */
static const struct triga_value *merge(struct triga_graph *graph, const struct triga_value *x,
				       int first, int end)
{
	const struct triga_value *before, *length, *after;

	if (end - first == 1)
		return x;
	before = emit_dims(graph, x, 0, first);
	length = emit_extent(graph, x, first, end);
	after = emit_dims(graph, x, end, TO_END);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_JOIN(graph, before, length, after));
}

/* Arrange @term as its batch axes, its own and the summed ones. Shared axes go as in @lead. */
static const struct triga_value *as_factor(struct onnx_node *node, const struct term *term,
					   const struct term *lead, uint64_t batch, uint64_t summed)
{
	struct term order = { 0 };

	append_from(node, &order, lead, batch);
	append_from(node, &order, term, ~(batch | summed));
	append_from(node, &order, lead, summed);
	return arrange(node->graph, term, &order);
}

/* The batched product of two simplified terms, summed over shared labels that are not @needed. */
static struct term multiply(struct onnx_node *node, const struct term *a, const struct term *b,
			    uint64_t needed)
{
	struct triga_matmul_attrs attrs = { .transpose_b = true };
	struct triga_graph *graph = node->graph;
	uint64_t shared = labels_of(a) & labels_of(b);
	const struct triga_value *left = as_factor(node, a, a, shared & needed, shared & ~needed);
	const struct triga_value *right = as_factor(node, b, a, shared & needed, shared & ~needed);
	int batch = __builtin_popcountll(shared & needed);
	int left_end = a->rank - __builtin_popcountll(shared & ~needed);
	int right_end = b->rank - (a->rank - left_end);
	const struct triga_value *rows = emit_dims(graph, left, batch, left_end);
	const struct triga_value *columns = emit_dims(graph, right, batch, right_end);
	const struct triga_value *y, *batches;
	struct term product = { 0 };

	/* Summed axes must agree one by one before they are merged; a length of 1 gives way. */
	left = emit_broadcast(graph, left, emit_dims(graph, right, right_end, TO_END));
	right = emit_broadcast(graph, right, emit_dims(graph, left, left_end, TO_END));
	left = merge(graph, merge(graph, left, left_end, a->rank), batch, left_end);
	right = merge(graph, merge(graph, right, right_end, b->rank), batch, right_end);
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, left, right);
	batches = emit_dims(graph, y, 0, batch);
	product.value =
		emit_reshape(graph, TRIGA_RESHAPE_TO, y, EMIT_JOIN(graph, batches, rows, columns));
	append_from(node, &product, a, shared & needed);
	append_from(node, &product, a, ~shared);
	append_from(node, &product, b, ~shared);
	return product;
}

static const struct triga_value *lower_einsum(struct onnx_node *node)
{
	struct term operands[MAX_OPERANDS] = { 0 };
	struct term result = { 0 }, product = { 0 };

	if (!node->input_count || node->input_count > MAX_OPERANDS)
		return node_refuse(node, "it has %zu inputs, but from 1 to %d are supported",
				   node->input_count, MAX_OPERANDS);
	if (!read_equation(node, operands, &result))
		return NULL;
	for (size_t i = 0; i < node->input_count; i++) {
		uint64_t needed = labels_of(&result);

		for (size_t later = i + 1; later < node->input_count; later++)
			needed |= labels_of(&operands[later]);
		simplify(node, &operands[i], needed | labels_of(&product));
		product = i ? multiply(node, &product, &operands[i], needed) : operands[0];
	}
	return arrange(node->graph, &product, &result);
}

const struct onnx_op onnx_einsum_ops[] = {
	{ "Einsum", lower_einsum },
	{ 0 },
};

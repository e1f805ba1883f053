// SPDX-License-Identifier: MIT
/*
 * Einsum, as transposes, sums and matrix products. Each axis has a label, and a
 * set of labels is a mask. The axes under an ellipsis take the lowest labels,
 * aligned at its end as broadcasting asks; letters follow in ASCII order. That
 * is also the order of an implicit result.
 */
#include <errno.h>

#include "common/formulas.h"

#define FIRST_LETTER TRIGA_MAX_RANK
#define MAX_EQUATION 255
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

static void append(struct triga_graph *graph, struct term *term, int label)
{
	if (term->rank < TRIGA_MAX_RANK)
		term->labels[term->rank++] = label;
	else
		triga_graph_fail(graph, -EOPNOTSUPP,
				 "the equation needs a tensor past the limit of rank %d",
				 TRIGA_MAX_RANK);
}

static void append_set(struct triga_graph *graph, struct term *term, uint64_t set)
{
	for (int label = 0; label < LABELS; label++) {
		if (set & BIT(label))
			append(graph, term, label);
	}
}

/* Append the labels of @from that are in @set, in the order that they have there. */
static void append_from(struct triga_graph *graph, struct term *term, const struct term *from,
			uint64_t set)
{
	for (int axis = 0; axis < from->rank; axis++) {
		if (set & BIT(from->labels[axis]))
			append(graph, term, from->labels[axis]);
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
static const char *read_term(struct triga_graph *graph, const char *text, uint64_t hidden,
			     struct term *term)
{
	bool had_ellipsis = false;

	for (;;) {
		if (letter_label(*text) >= 0) {
			append(graph, term, letter_label(*text++));
		} else if (!had_ellipsis && text[0] == '.' && text[1] == '.' && text[2] == '.') {
			append_set(graph, term, hidden);
			had_ellipsis = true;
			text += 3;
		} else {
			return text;
		}
	}
}

static const char *read_operand(struct triga_graph *graph, const char *text, size_t index,
				struct term *term)
{
	int rank, hidden;

	rank = checked_rank(graph, term->value, 0);
	hidden = rank - count_letters(text);
	text = read_term(graph, text,
			 hidden > 0 ? ELLIPSIS_LABELS - (BIT(FIRST_LETTER - hidden) - 1) : 0, term);
	if (term->rank != rank)
		triga_graph_fail(graph, -EINVAL,
				 "the equation gives input %zu rank %d, but it has rank %d", index,
				 term->rank, rank);
	return text;
}

/* Copy the equation without its spaces. */
static void compact(struct triga_graph *graph, const char *equation, size_t bytes,
		    char text[MAX_EQUATION + 1])
{
	size_t length = 0;

	for (size_t i = 0; i < bytes && !triga_graph_status(graph); i++) {
		if (!equation[i] || (equation[i] != ' ' && length == MAX_EQUATION))
			triga_graph_fail(graph, -EINVAL, "the equation %s",
					 equation[i] ? "is too long" : "holds a NUL character");
		else if (equation[i] != ' ')
			text[length++] = equation[i];
	}
	text[length] = '\0';
}

static bool read_equation(struct triga_graph *graph, const char *equation, struct term *operands,
			  size_t count, struct term *result)
{
	const char *text = equation;
	uint64_t seen = 0, repeated = 0;

	for (size_t i = 0; i < count; i++) {
		if (i && *text != ',') {
			triga_graph_fail(graph, -EINVAL, "the equation has no term for input %zu",
					 i);
			return false;
		}
		text = read_operand(graph, i ? text + 1 : text, i, &operands[i]);
		for (int axis = 0; axis < operands[i].rank; axis++) {
			repeated |= seen & BIT(operands[i].labels[axis]);
			seen |= BIT(operands[i].labels[axis]);
		}
	}
	if (text[0] == '-' && text[1] == '>')
		text = read_term(graph, text + 2, seen & ELLIPSIS_LABELS, result);
	else
		append_set(graph, result, seen & (ELLIPSIS_LABELS | ~repeated));
	if (*text || (labels_of(result) & ~seen) ||
	    __builtin_popcountll(labels_of(result)) != result->rank)
		triga_graph_fail(graph, -EINVAL,
				 "\"%.200s\" is not a valid equation for its inputs", equation);
	return !triga_graph_status(graph);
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
static void mask_diagonal(struct triga_graph *graph, struct term *term, int first, int second)
{
	const struct triga_value *x = term->value;
	const struct triga_value *length = emit_dim(graph, x, first);
	const struct triga_value *rows = emit_positions(graph, length, term->rank - 1 - first);
	const struct triga_value *columns = emit_positions(graph, length, term->rank - 1 - second);
	const struct triga_value *on = emit_binary(graph, TRIGA_EQUAL, rows, columns);

	if (dims_differ(dim_of(x, first), dim_of(x, second)))
		triga_graph_fail(graph, -EINVAL,
				 "axes %d and %d have one letter, but differ in length", first,
				 second);
	term->value = emit_select(graph, on, x, emit_like(graph, x, 0));
}

/* Leave @term with one axis for each of its labels that is @needed. */
static void simplify(struct triga_graph *graph, struct term *term, uint64_t needed)
{
	uint64_t dropped = 0;

	for (int axis = 0; axis < term->rank; axis++) {
		int first = find_axis(term, term->labels[axis]);

		if (first != axis)
			mask_diagonal(graph, term, first, axis);
		if (first != axis || !(needed & BIT(term->labels[axis])))
			dropped |= BIT(axis);
	}
	sum_axes(graph, term, dropped);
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
static const struct triga_value *as_factor(struct triga_graph *graph, const struct term *term,
					   const struct term *lead, uint64_t batch, uint64_t summed)
{
	struct term order = { 0 };

	append_from(graph, &order, lead, batch);
	append_from(graph, &order, term, ~(batch | summed));
	append_from(graph, &order, lead, summed);
	return arrange(graph, term, &order);
}

/* The batched product of two simplified terms, summed over shared labels that are not @needed. */
static struct term multiply(struct triga_graph *graph, const struct term *a, const struct term *b,
			    uint64_t needed)
{
	struct triga_matmul_attrs attrs = { .transpose_b = true };
	uint64_t shared = labels_of(a) & labels_of(b);
	const struct triga_value *left = as_factor(graph, a, a, shared & needed, shared & ~needed);
	const struct triga_value *right = as_factor(graph, b, a, shared & needed, shared & ~needed);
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
	append_from(graph, &product, a, shared & needed);
	append_from(graph, &product, a, ~shared);
	append_from(graph, &product, b, ~shared);
	return product;
}

const struct triga_value *emit_einsum(struct triga_graph *graph, const char *equation, size_t bytes,
				      const struct triga_value *const *operands, size_t count)
{
	struct term terms[EINSUM_MAX_OPERANDS] = { 0 };
	struct term result = { 0 }, product = { 0 };
	char text[MAX_EQUATION + 1];

	if (!count || count > EINSUM_MAX_OPERANDS) {
		triga_graph_fail(graph, -EOPNOTSUPP,
				 "it has %zu inputs, but from 1 to %d are supported", count,
				 EINSUM_MAX_OPERANDS);
		return NULL;
	}
	for (size_t i = 0; i < count; i++)
		terms[i].value = operands[i];
	compact(graph, equation, bytes, text);
	if (!read_equation(graph, text, terms, count, &result))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		uint64_t needed = labels_of(&result);

		for (size_t later = i + 1; later < count; later++)
			needed |= labels_of(&terms[later]);
		simplify(graph, &terms[i], needed | labels_of(&product));
		product = i ? multiply(graph, &product, &terms[i], needed) : terms[0];
	}
	return arrange(graph, &product, &result);
}

const struct triga_value *emit_dense(struct triga_graph *graph, const struct triga_value *x,
				     const struct triga_value *weights,
				     const struct triga_value *bias)
{
	struct triga_matmul_attrs attrs = { .transpose_b = true };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, x, weights, bias);
}

const struct triga_value *emit_matmul(struct triga_graph *graph, const struct triga_value *a,
				      const struct triga_value *b)
{
	const struct triga_value *y;
	int64_t added[2];
	size_t count = 0;

	if (rank_of(a) == 1) {
		a = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, a, EMIT_INTS(graph, 0));
		added[count++] = -2;
	}
	if (rank_of(b) == 1) {
		b = emit_column(graph, b, 1);
		added[count++] = -1;
	}
	y = triga_graph_add_node(graph, TRIGA_OP_MATMUL, NULL, 0, TRIGA_INPUTS(a, b), NULL);
	if (!count)
		return y;
	return emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, y,
			    triga_graph_add_ints(graph, added, count));
}

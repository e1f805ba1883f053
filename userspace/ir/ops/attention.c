// SPDX-License-Identifier: MIT
/* Scaled dot-product attention. */
#include <string.h>

#include "ir/ops/composite.h"
#include "ir/ops/product.h"

enum {
	QUERIES,
	KEYS,
	VALUES,
	MASK,
	ATTENTION_INPUTS
};

static const char *const names[ATTENTION_INPUTS] = { "the query tensor", "the key tensor",
						     "the value tensor", "the mask" };

/* Check that @value has the leading axes of @shape and the given last two, and learn from it. */
static int match(const struct triga_node *node, int input, struct triga_shape *shape, int64_t *rows,
		 int64_t *columns)
{
	struct triga_shape given = shape_at_rank(node->inputs[input], shape->rank);
	int last = shape->rank - 1;
	int err;

	shape->dims[last - 1] = *rows;
	shape->dims[last] = *columns;
	err = check_shape(node->inputs[input], shape, names[input]);
	for (int axis = 0; axis <= last && !err; axis++)
		dim_merge(&shape->dims[axis], given.dims[axis]);
	*rows = shape->dims[last - 1];
	*columns = shape->dims[last];
	return err;
}

static int attention_infer(struct triga_node *node)
{
	int64_t queries = TRIGA_UNKNOWN, depth = TRIGA_UNKNOWN;
	int64_t keys = TRIGA_UNKNOWN, width = TRIGA_UNKNOWN;
	struct triga_value *output = output_like_input(node);
	struct triga_shape *shape = &output->shape;
	struct triga_shape scores;
	int err = check_class(node->inputs[QUERIES], FLOATS, names[QUERIES]);

	for (int i = QUERIES; i <= VALUES && !err; i++) {
		err = check_type(node->inputs[i], output->type, names[i]);
		if (!err)
			err = check_rank(node->inputs[i], 2, TRIGA_MAX_RANK, names[i]);
		if (shape->rank < 0)
			*shape = node->inputs[i]->shape;
	}
	if (err || shape->rank < 0)
		return err ?: check_type(node_input(node, MASK), output->type, names[MASK]);
	err = match(node, QUERIES, shape, &queries, &depth);
	if (!err)
		err = match(node, KEYS, shape, &keys, &depth);
	if (!err)
		err = match(node, VALUES, shape, &keys, &width);
	shape->dims[shape->rank - 2] = queries;
	scores = *shape;
	scores.dims[scores.rank - 1] = keys;
	return err ?: check_broadcasts(node_input(node, MASK), output->type, &scores, names[MASK]);
}

/* The sizes of one head of a static node. */
struct head {
	int64_t queries;
	int64_t keys;
	int64_t depth;
	int64_t width;
};

static struct head head_of(const struct triga_node *node)
{
	int rows = node->outputs[0]->shape.rank - 2;
	const int64_t *q = node->inputs[QUERIES]->shape.dims + rows;
	const int64_t *v = node->inputs[VALUES]->shape.dims + rows;

	return (struct head){ .queries = q[0], .keys = v[0], .depth = q[1], .width = v[1] };
}

static uint64_t attention_flops(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	struct head head = head_of(node);
	int64_t factors[] = { dims_product(shape->dims, shape->rank - 1), head.keys,
			      2 * (head.depth + head.width) + SOFTMAX_FLOPS };

	return dims_product(factors, ARRAY_SIZE(factors));
}

/* A row of scores, then a row of the output. */
static uint64_t attention_scratch_bytes(const struct triga_node *node)
{
	struct head head = head_of(node);

	return (head.keys + head.width) * sizeof(union wide);
}

static int attention_evaluate(const struct triga_node *node, const void *const *inputs,
			      void *const *outputs, void *scratch)
{
	const struct triga_value *mask = node_input(node, MASK);
	struct triga_shape shape = node->outputs[0]->shape;
	enum triga_type type = node->outputs[0]->type;
	struct head head = head_of(node);
	union wide *scores = scratch, *sums = scores + head.keys;
	struct triga_view view = { 0 };
	struct walk rows;

	if (mask)
		view_dense_broadcast(&mask->shape, shape.rank, &view);
	shape.rank--;
	walk_start(&rows, &shape, &view, 1, 1);
	while (walk_next(&rows)) {
		int64_t first_key = rows.done / head.queries * head.keys;

		memset(scratch, 0, attention_scratch_bytes(node));
		for (int64_t key = 0; key < head.keys; key++) {
			int64_t mask_at = rows.offsets[0] + key * view.strides[shape.rank];

			product_dot(type, &scores[key], inputs[QUERIES], rows.done * head.depth,
				    inputs[KEYS], (first_key + key) * head.depth, head.depth);
			scores[key].real *= node->attrs.attention.scale;
			if (mask)
				scores[key].real += element_load_float(type, inputs[MASK], mask_at);
		}
		softmax_in_place(scores, head.keys, false);
		for (int64_t key = 0; key < head.keys; key++)
			product_add(type, sums, scores[key], inputs[VALUES],
				    (first_key + key) * head.width, head.width);
		elements_store(type, outputs[0], rows.done * head.width, 1, head.width, sums);
	}
	return 0;
}

static const struct triga_value *attention_expand(struct triga_graph *graph,
						  const struct triga_node *node,
						  const struct triga_value *const *inputs)
{
	struct triga_matmul_attrs transposed = { .transpose_b = 1 }, plain = { 0 };
	struct triga_softmax_attrs softmax = { .axis = -1 };
	const struct triga_value *wide[ATTENTION_INPUTS] = { 0 };
	enum triga_type type = expansion_type(node);
	const struct triga_value *x;

	for (int i = 0; i < ATTENTION_INPUTS; i++) {
		if (node_input(node, i))
			wide[i] = expand_cast(graph, inputs[i], type);
	}
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &transposed, wide[QUERIES], wide[KEYS]);
	x = triga_graph_add_binary(graph, TRIGA_MUL, x,
				   triga_graph_add_scalar(graph, type,
							  node->attrs.attention.scale));
	if (wide[MASK])
		x = triga_graph_add_binary(graph, TRIGA_ADD, x, wide[MASK]);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &softmax, x);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &plain, x, wide[VALUES]);
	return expand_cast(graph, x, node->outputs[0]->type);
}

const struct op_descriptor op_attention = {
	.name = "attention",
	.attrs_bytes = sizeof(struct triga_attention_attrs),
	.min_inputs = 3,
	.max_inputs = ATTENTION_INPUTS,
	.outputs = 1,
	.infer = attention_infer,
	.flops = attention_flops,
	.scratch_bytes = attention_scratch_bytes,
	.evaluate = attention_evaluate,
	.expand = attention_expand,
};

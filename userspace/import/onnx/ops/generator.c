// SPDX-License-Identifier: MIT
/* Ops that make tensors out of attributes and shapes. */
#include "onnx/node.h"

static const struct triga_value *lower_constant(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;

	if (node->attribute_count != 1)
		return node_invalid(node, "it must have one attribute, not %zu",
				    node->attribute_count);
	if (node_has(node, "value_int"))
		return emit_scalar(graph, EMIT_INTS(graph, node_int64(node, "value_int", 0)));
	if (node_has(node, "value_float"))
		return triga_graph_add_scalar(graph, TRIGA_FLOAT32,
					      node_float(node, "value_float", 0));
	if (node_has(node, "value_ints"))
		return node_int_vector(node, "value_ints");
	if (node_has(node, "value_floats"))
		return node_float_vector(node, "value_floats");
	if (node_has(node, "sparse_value"))
		return node_sparse_tensor(node, "sparse_value");
	return node_tensor(node, "value");
}

static const struct triga_value *lower_constant_of_shape(struct onnx_node *node)
{
	const struct triga_value *value = emit_scalar(node->graph, node_tensor(node, "value"));

	if (!value)
		value = triga_graph_add_scalar(node->graph, TRIGA_FLOAT32, 0);
	return emit_broadcast(node->graph, value, node_input(node, 0));
}

static const struct triga_value *lower_shape(struct onnx_node *node)
{
	return emit_dims(node->graph, node_input(node, 0), node_int64(node, "start", 0),
			 node_int64(node, "end", TO_END));
}

static const struct triga_value *lower_size(struct onnx_node *node)
{
	const struct triga_value *shape = emit_shape(node->graph, node_input(node, 0));

	return emit_reduce(node->graph, TRIGA_REDUCE_PRODUCT, shape, NULL, false);
}

static const struct triga_value *lower_range(struct onnx_node *node)
{
	const struct triga_value *bounds[3];

	node_skip(node, "stash_type"); /* each element is rounded once, from a float64 */
	for (size_t i = 0; i < ARRAY_SIZE(bounds); i++)
		bounds[i] = emit_scalar(node->graph, node_input(node, i));
	return triga_graph_add_node(node->graph, TRIGA_OP_IOTA, NULL, 0, bounds, ARRAY_SIZE(bounds),
				    NULL);
}

static const struct triga_value *lower_eye_like(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, 2);
	const struct triga_value *k = EMIT_INTS(graph, node_int64(node, "k", 0));
	enum triga_type type = triga_value_type(x);

	if (node_has(node, "dtype"))
		type = onnx_type(graph, node_count(node, "dtype"));
	return emit_cast(graph, emit_binary(graph, TRIGA_EQUAL, emit_diagonals(graph, x), k), type);
}

static const struct triga_value *lower_trilu(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *k = emit_scalar(graph, node_optional(node, 1));
	const struct triga_value *place = emit_diagonals(graph, x);
	const struct triga_value *kept;

	if (!k)
		k = emit_like(graph, place, 0);
	if (node_flag(node, "upper", true))
		kept = emit_binary(graph, TRIGA_LESS_EQUAL, k, place);
	else
		kept = emit_binary(graph, TRIGA_LESS_EQUAL, place, k);
	return emit_select(graph, kept, x, emit_like(graph, x, 0));
}

static const struct triga_value *lower_one_hot(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *indices = node_input(node, 0);
	const struct triga_value *depth = emit_scalar(graph, node_input(node, 1));
	const struct triga_value *values = node_input(node, 2);
	const struct triga_value *off = emit_element(graph, values, 0);
	const struct triga_value *on = emit_element(graph, values, 1);

	depth = emit_cast(graph, depth, TRIGA_INT64);
	indices = emit_cast(graph, indices, TRIGA_INT64);
	if (node->opset >= 11) {
		const struct triga_value *wrapped = emit_binary(graph, TRIGA_ADD, indices, depth);

		indices = emit_select(graph, emit_with(graph, TRIGA_LESS, indices, 0), wrapped,
				      indices);
	}
	return emit_one_hot(graph, indices, node_int(node, "axis", -1), depth, on, off);
}

const struct onnx_op onnx_generator_ops[] = {
	{ "Constant", lower_constant },
	{ "ConstantOfShape", lower_constant_of_shape },
	{ "EyeLike", lower_eye_like },
	{ "OneHot", lower_one_hot },
	{ "Range", lower_range },
	{ "Shape", lower_shape },
	{ "Size", lower_size },
	{ "Trilu", lower_trilu },
	{ MICROSOFT "Trilu", lower_trilu },
	{ 0 },
};

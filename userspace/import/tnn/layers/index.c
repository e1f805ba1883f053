// SPDX-License-Identifier: MIT
/* Layers that take or make indices, shapes and constants. TNN's integers have 32 bits. */
#include "common/tf.h"
#include "tnn/net.h"

static const struct triga_value *narrow(struct tnn_layer *layer, const struct triga_value *x)
{
	return emit_cast(layer->graph, x, TRIGA_INT32);
}

static const struct triga_value *lower_shape(struct tnn_layer *layer)
{
	return narrow(layer, emit_shape(layer->graph, layer_input(layer, 0)));
}

static const struct triga_value *lower_size(struct tnn_layer *layer)
{
	return narrow(layer, emit_extent(layer->graph, layer_input(layer, 0), 0, TO_END));
}

static const struct triga_value *lower_nonzero(struct tnn_layer *layer)
{
	return narrow(layer, emit_nonzero(layer->graph, layer_input(layer, 0)));
}

static const struct triga_value *lower_const(struct tnn_layer *layer)
{
	size_t rank = param_count(layer, TRIGA_MAX_RANK);
	const struct triga_value *dims = param_vector(layer, rank);
	const struct triga_value *value = layer_weights(layer, 0);

	return rank ? emit_reshape(layer->graph, TRIGA_RESHAPE_TO, value, dims) : value;
}

static const struct triga_value *lower_constant_of_shape(struct tnn_layer *layer)
{
	const struct triga_value *shape = layer_input(layer, 0);

	return emit_broadcast(layer->graph, emit_scalar(layer->graph, layer_weights(layer, 0)),
			      shape);
}

static const struct triga_value *lower_range(struct tnn_layer *layer)
{
	const struct triga_value *start = layer_input(layer, 0);
	const struct triga_value *limit = layer_input(layer, 1);

	return tf_range(layer->graph, start, limit, layer_input(layer, 2));
}

/* Two further inputs, the depth and the pair of values, overrule the parameters. */
static const struct triga_value *lower_one_hot(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *indices = layer_input(layer, 0), *values[2];
	int axis = param_int(layer, -1);
	const struct triga_value *depth = EMIT_INTS(graph, param_int(layer, -1));

	for (int i = 0; i < 2; i++) {
		values[i] =
			triga_graph_add_scalar(graph, TRIGA_FLOAT32, param_float(layer, (float)i));
		if (layer->input_count > 1)
			values[i] = emit_element(graph, layer_input(layer, 2), i);
	}
	return emit_one_hot(graph, indices, axis, layer_operand(layer, 1) ?: depth, values[1],
			    values[0]);
}

/* Either of the data and the indices may be in the resource, and not among the inputs. */
static const struct triga_value *lower_gather(struct tnn_layer *layer)
{
	int axis = param_int(layer, 0);
	bool own_data = param_flag(layer, "data_in_resource", false);
	bool own_indices = param_flag(layer, "indices_in_resource", true);
	const struct triga_value *x = own_data ? layer_weights(layer, 0) : layer_input(layer, 0);
	const struct triga_value *indices = own_indices ? layer_weights(layer, 1) :
							  layer_input(layer, !own_data);

	if (triga_type_is_float(triga_value_type(indices)))
		indices = narrow(layer, indices);
	return emit_gather(layer->graph, x, axis, indices);
}

static const struct triga_value *lower_gather_nd(struct tnn_layer *layer)
{
	struct triga_gather_attrs attrs = { .mode = TRIGA_INDEX_ND };
	const struct triga_value *x = layer_input(layer, 0);

	param_only(layer, "batch_dims", 0);
	return TRIGA_ADD_NODE(layer->graph, TRIGA_OP_GATHER, &attrs, x, layer_input(layer, 1));
}

/* With two inputs, the indices are in the resource. */
static const struct triga_value *lower_scatter(struct tnn_layer *layer)
{
	struct triga_scatter_attrs attrs = { .mode = layer->op->kind };
	bool own_indices = layer->op->resource && layer->input_count < 3;
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *indices = own_indices ? layer_weights(layer, 0) :
							  layer_input(layer, 1);
	const struct triga_value *updates = layer_input(layer, own_indices ? 1 : 2);

	if (attrs.mode == TRIGA_INDEX_ELEMENTS)
		attrs.axis = param_int(layer, 0);
	if (!layer->op->resource && param_flag(layer, "the op", false))
		attrs.combine = TRIGA_ADD;
	return TRIGA_ADD_NODE(layer->graph, TRIGA_OP_SCATTER, &attrs, x, indices, updates);
}

const struct tnn_op tnn_index_ops[] = {
	{ "Const", lower_const, 0, RESOURCE_ONE },
	{ "ConstantOfShape", lower_constant_of_shape, 0, RESOURCE_ONE },
	{ "DynamicRangeQuantizedGather", lower_gather, 0, RESOURCE_GATHER },
	{ "Gather", lower_gather, 0, RESOURCE_GATHER },
	{ "GatherND", lower_gather_nd },
	{ "NonZero", lower_nonzero },
	{ "OneHot", lower_one_hot },
	{ "Range", lower_range },
	{ "Scatter", lower_scatter, TRIGA_INDEX_ELEMENTS, RESOURCE_SCATTER },
	{ "ScatterElements", lower_scatter, TRIGA_INDEX_ELEMENTS },
	{ "ScatterND", lower_scatter, TRIGA_INDEX_ND, RESOURCE_SCATTER },
	{ "Shape", lower_shape },
	{ "Size", lower_size },
	{ 0 },
};

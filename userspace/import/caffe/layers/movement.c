// SPDX-License-Identifier: MIT
/* Layers that move elements and compute nothing. */
#include "caffe/net.h"
#include "common/tf.h"

/* The field "axis", which once had the name @older. */
static int axis_or(struct caffe_layer *layer, const char *older, const struct triga_value *x)
{
	return layer_axis(layer, message_field(layer->param, older) ? older : "axis", 1, x);
}

/* @x with the @lengths in the place of its axes from @first up to @end; a 0 keeps a length. */
static const struct triga_value *replace_axes(struct caffe_layer *layer,
					      const struct triga_value *x, int first, int end,
					      const struct triga_shape *lengths)
{
	struct triga_graph *graph = layer->graph;
	int64_t dims[2 * TRIGA_MAX_RANK] = { 0 };
	const struct triga_value *shape;

	for (int i = 0; i < lengths->rank; i++)
		dims[first + i] = lengths->dims[i];
	shape = triga_graph_add_ints(graph, dims, first + lengths->rank);
	shape = EMIT_JOIN(graph, shape, emit_dims(graph, x, end, TO_END));
	return emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x, shape);
}

static const struct triga_value *lower_reshape(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	struct triga_shape lengths = message_shape(message_child(layer->param, "shape"));
	int rank = checked_rank(layer->graph, x, 0);
	int first = checked_axis(layer->graph, message_int(layer->param, "axis", 0), rank + 1);
	int count = message_int(layer->param, "num_axes", -1);

	if (count < -1 || count > rank - first)
		return layer_invalid(layer, "its bottom has no %d axes from axis %d on", count,
				     first);
	return replace_axes(layer, x, first, count < 0 ? rank : first + count, &lengths);
}

static const struct triga_value *lower_flatten(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	int first = layer_axis(layer, "axis", 1, x);
	int last = layer_axis(layer, "end_axis", -1, x);

	if (last < first)
		return layer_invalid(layer, "\"end_axis\" comes before \"axis\"");
	return replace_axes(layer, x, first, last + 1, TRIGA_SHAPE(-1));
}

static const struct triga_value *lower_concat(struct caffe_layer *layer)
{
	struct triga_concat_attrs attrs = { axis_or(layer, "concat_dim", layer_input(layer, 0)) };

	layer->inputs_read = layer->input_count;
	return triga_graph_add_node(layer->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs),
				    layer->inputs, layer->input_count, NULL);
}

static const struct triga_value *lower_slice(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	size_t points = message_count(layer->param, "slice_point");
	int axis = axis_or(layer, "slice_dim", x);
	int64_t start = 0, length = dim_of(x, axis);
	struct field *point = NULL;

	if (!points) {
		nchw_split(graph, x, axis, layer->output_count, layer->outputs);
		return layer->outputs[0];
	}
	if (points + 1 != layer->output_count)
		return layer_invalid(layer, "%zu slice points do not make %zu tops", points,
				     layer->output_count);
	for (size_t i = 0; i <= points; i++) {
		int64_t end = TO_END;

		if (i < points) {
			point = message_next(layer->param, "slice_point", point);
			end = field_int(graph, point, 1);
		}
		if (end <= start || (length != TRIGA_UNKNOWN && start >= length))
			return layer_invalid(layer, "its slice points must rise, within axis %d",
					     axis);
		layer->outputs[i] =
			emit_slice(graph, x, axis, EMIT_INTS(graph, start), EMIT_INTS(graph, end));
		start = end;
	}
	return layer->outputs[0];
}

static const struct triga_value *lower_split(struct caffe_layer *layer)
{
	for (size_t i = 1; i < layer->output_count; i++)
		layer->outputs[i] = layer_input(layer, 0);
	return layer_input(layer, 0);
}

/* To be read is all that keeps its bottoms from being outputs. */
static const struct triga_value *lower_silence(struct caffe_layer *layer)
{
	layer->inputs_read = layer->input_count;
	return NULL;
}

/* The closing reshape fails where the slice was cut short. */
static const struct triga_value *lower_crop(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *like = layer_input(layer, 1);
	int first = layer_axis(layer, "axis", 2, x), rank = checked_rank(graph, x, 1);
	const struct triga_value *sizes = emit_dims(graph, like, first, rank);
	const struct triga_value *starts, *ends, *axes = emit_axes(graph, first, rank);
	int32_t given[TRIGA_MAX_RANK] = { 0 };
	int count = message_ints(layer->param, "offset", 0, given, TRIGA_MAX_RANK);
	int64_t offsets[TRIGA_MAX_RANK];

	checked_rank(graph, like, rank);
	if (count > 1 && count != rank - first)
		return layer_invalid(layer, "it has %d offsets for %d axes", count, rank - first);
	for (int i = 0; i < TRIGA_MAX_RANK; i++)
		offsets[i] = given[count > 1 ? i : 0];
	starts = triga_graph_add_ints(graph, offsets, rank - first);
	ends = emit_binary(graph, TRIGA_ADD, starts, sizes);
	sizes = EMIT_JOIN(graph, emit_dims(graph, x, 0, first), sizes);
	x = triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				 TRIGA_INPUTS(x, starts, ends, axes), NULL);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x, sizes);
}

static const struct triga_value *lower_tile(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	int axis = layer_axis(layer, "axis", 1, x), rank = checked_rank(layer->graph, x, 1);
	int64_t tiles = message_size(layer->param, "tiles", 0), repeats[TRIGA_MAX_RANK];

	for (int i = 0; i < TRIGA_MAX_RANK; i++)
		repeats[i] = i == axis ? tiles : 1;
	return emit_tile(layer->graph, x, triga_graph_add_ints(layer->graph, repeats, rank));
}

static const struct triga_value *lower_permute(struct caffe_layer *layer)
{
	int32_t order[TRIGA_MAX_RANK];
	int count = message_ints(layer->param, "order", 0, order, TRIGA_MAX_RANK);

	return nchw_permute(layer->graph, layer_input(layer, 0), order, count);
}

/* Of ShuffleNet's fork. */
static const struct triga_value *lower_shuffle_channel(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);

	return nchw_shuffle(layer->graph, x, message_size(layer->param, "group", 1));
}

static const struct triga_value *lower_batch_reindex(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *indices = layer_input(layer, 1);

	if (rank_of(indices) != 1)
		return layer_invalid(layer, "its second bottom must be a vector");
	return tf_gather(layer->graph, x, emit_cast(layer->graph, indices, TRIGA_INT64), 0, 0);
}

/* The last bottom has a number for each sample of the others, which keep those that are not 0. */
static const struct triga_value *lower_filter(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *kept = layer_input(layer, layer->output_count);

	kept = emit_reshape(graph, TRIGA_RESHAPE_TO, kept,
			    emit_dim(graph, layer_input(layer, 0), 0));
	kept = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, emit_nonzero(graph, kept),
			    EMIT_INTS(graph, 0));
	for (size_t i = 0; i < layer->output_count; i++)
		layer->outputs[i] = emit_gather(graph, layer_input(layer, i), 0, kept);
	return layer->outputs[0];
}

const struct caffe_op caffe_movement_ops[] = {
	{ "BatchReindex", lower_batch_reindex },
	{ "Concat", lower_concat, "concat_param" },
	{ "Crop", lower_crop, "crop_param" },
	{ "Filter", lower_filter },
	{ "Flatten", lower_flatten, "flatten_param" },
	{ "Permute", lower_permute, "permute_param" },
	{ "Reshape", lower_reshape, "reshape_param" },
	{ "ShuffleChannel", lower_shuffle_channel, "shuffle_channel_param" },
	{ "Silence", lower_silence },
	{ "Slice", lower_slice, "slice_param" },
	{ "Split", lower_split },
	{ "Tile", lower_tile, "tile_param" },
	{ 0 },
};

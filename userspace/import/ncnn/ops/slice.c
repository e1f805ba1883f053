// SPDX-License-Identifier: MIT
/* Layers that take, replace or reverse a part of a blob. */
#include "ncnn/layer.h"

/* The parameters that Crop and CopyTo have for one axis. */
struct axis_keys {
	int offset;
	int length;
	int end_offset;
};

static const struct axis_keys *keys_of(int axis, int rank)
{
	static const struct axis_keys width = { 0, 3, 6 }, height = { 1, 4, 7 };
	static const struct axis_keys depth = { 13, 14, 15 }, channels = { 2, 5, 8 };

	if (axis >= rank - 2)
		return axis == rank - 1 ? &width : &height;
	return axis == 1 ? &channels : &depth;
}

/* A list that is an expression in parameter @text_key, or else an array in @key. */
static int read_list(struct ncnn_layer *layer, int key, int text_key,
		     const struct triga_value *list[NCNN_MAX_DIMS])
{
	struct triga_graph *graph = layer->graph;
	int64_t ints[NCNN_MAX_DIMS];
	int count = layer_ints(layer, key, ints, NCNN_MAX_DIMS);

	for (int i = 0; i < count; i++)
		list[i] = EMIT_INTS(graph, ints[i]);
	return layer_expression(layer, text_key, list, NCNN_MAX_DIMS) ?: count;
}

static const struct triga_value *replace(struct triga_graph *graph,
					 const struct triga_value *position, int64_t mark,
					 int64_t meaning)
{
	return emit_select(graph, emit_with(graph, TRIGA_EQUAL, position, (double)mark),
			   EMIT_INTS(graph, meaning), position);
}

/* Returns @x itself if the layer has no such lists. */
static const struct triga_value *crop_by_lists(struct ncnn_layer *layer,
					       const struct triga_value *x)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *starts[NCNN_MAX_DIMS], *ends[NCNN_MAX_DIMS], *axes[NCNN_MAX_DIMS];
	int count = read_list(layer, 9, 19, starts), end_count = read_list(layer, 10, 20, ends);
	int axis_count = read_list(layer, 11, 21, axes);

	if (count != end_count || (axis_count && axis_count != count))
		return layer_invalid(layer, "it has %d starts, %d ends and %d axes", count,
				     end_count, axis_count);
	for (int i = 0; i < count; i++) {
		const struct triga_value *end =
			replace(graph, replace(graph, ends[i], NCNN_UNSET, 0), 0, TO_END);
		int axis = axis_count ? tf_constant_int(graph, axes[i], "an axis") : i;

		x = emit_slice(graph, x, layer_axis(layer, x, axis),
			       replace(graph, starts[i], NCNN_UNSET, 0), end);
	}
	return x;
}

static const struct triga_value *lower_crop(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *input = layer_input(layer, 0), *x = crop_by_lists(layer, input);
	const struct triga_value *model;
	int rank;

	layer_skip(layer, 0, 8);
	layer_skip(layer, 13, 15);
	if (x != input)
		return x;
	rank = layer_rank(layer, x);
	model = layer->input_count > 1 ? layer_input(layer, 1) : NULL;
	if (layer_int(layer, 0, 0) == NCNN_UNSET)
		return layer_refuse(layer, "a region that comes as a blob is not supported");
	for (int axis = 1; axis < rank; axis++) {
		const struct axis_keys *keys = keys_of(axis, rank);
		int64_t start = layer_range(layer, keys->offset, 0, 0, INT32_MAX);
		int64_t length = layer_int(layer, keys->length, 0);
		int64_t margin = layer_range(layer, keys->end_offset, 0, 0, INT32_MAX);

		if (model) {
			bool has_axis = axis >= rank - 2 || layer_rank(layer, model) == rank;
			const struct triga_value *kept =
				emit_dim(graph, has_axis ? model : x, axis - rank);

			x = emit_slice(graph, x, axis, EMIT_INTS(graph, start),
				       emit_with(graph, TRIGA_ADD, kept, (double)start));
			continue;
		}
		if (length < 1 && length != NCNN_UNSET)
			return layer_invalid(layer, "parameter %d leaves nothing", keys->length);
		x = emit_slice(graph, x, axis, EMIT_INTS(graph, start),
			       EMIT_INTS(graph, margin ? -margin : TO_END));
		if (length != NCNN_UNSET)
			x = emit_slice(graph, x, axis, EMIT_INTS(graph, 0),
				       EMIT_INTS(graph, length));
	}
	return x;
}

static const struct triga_value *lower_copy_to(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *part = layer_input(layer, 1);
	const struct triga_value *before, *pads, *inside;
	int64_t starts[NCNN_MAX_DIMS], axes[NCNN_MAX_DIMS], offsets[TRIGA_MAX_RANK] = { 0 };
	int count = layer_ints(layer, 9, starts, NCNN_MAX_DIMS);
	int axis_count = layer_ints(layer, 11, axes, NCNN_MAX_DIMS), rank = layer_rank(layer, x);

	layer_skip(layer, 0, 2);
	layer_skip(layer, 13, 13);
	if (axis_count && axis_count != count)
		return layer_invalid(layer, "it has %d starts, but %d axes", count, axis_count);
	for (int axis = 1; axis < rank && !count; axis++)
		offsets[axis] = layer_range(layer, keys_of(axis, rank)->offset, 0, 0, INT32_MAX);
	for (int i = 0; i < count; i++)
		offsets[layer_axis(layer, x, axis_count ? axes[i] : i) & 7] =
			starts[i] == NCNN_UNSET ? 0 : starts[i];
	before = triga_graph_add_ints(graph, offsets, rank);
	before = emit_select(graph, emit_with(graph, TRIGA_LESS, before, 0),
			     emit_binary(graph, TRIGA_ADD, before, emit_shape(graph, x)), before);
	pads = EMIT_JOIN(graph, before,
			 emit_binary(graph, TRIGA_SUB,
				     emit_binary(graph, TRIGA_SUB, emit_shape(graph, x),
						 emit_shape(graph, part)),
				     before));
	inside = emit_broadcast(graph, triga_graph_add_scalar(graph, TRIGA_BOOL, 1),
				emit_shape(graph, part));
	inside = triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0, TRIGA_INPUTS(inside, pads),
				      NULL);
	part = triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0, TRIGA_INPUTS(part, pads), NULL);
	return emit_select(graph, inside, part, x);
}

/* A length that is not given is an equal share of what is left. */
static const struct triga_value *lower_slice(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	int axis = layer_axis(layer, x, layer_int(layer, 1, 0));
	size_t length_count, cut_count, parts = layer->output_count;
	const union ncnn_number *lengths = layer_array(layer, 0, &length_count);
	const union ncnn_number *cuts = layer_array(layer, 2, &cut_count);
	const struct triga_value *start = EMIT_INTS(graph, 0), *total = emit_dim(graph, x, axis),
				 *end;

	if (cut_count ? cut_count + 1 < parts : length_count < parts)
		return layer_invalid(layer, "it has too few lengths for its %zu outputs", parts);
	for (size_t i = 0; i < parts; i++, start = end) {
		if (cut_count)
			end = EMIT_INTS(graph, i + 1 < parts ? cuts[i].integer : TO_END);
		else if (lengths[i].integer == NCNN_UNSET)
			end = emit_binary(graph, TRIGA_ADD, start,
					  emit_with(graph, TRIGA_DIV,
						    emit_binary(graph, TRIGA_SUB, total, start),
						    (double)(parts - i)));
		else
			end = emit_with(graph, TRIGA_ADD, start, lengths[i].integer);
		layer->outputs[i] = emit_slice(graph, x, axis, start, end);
	}
	return layer->outputs[0];
}

static const struct triga_value *lower_glu(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *halves[2] = { 0 };
	int axis = layer_axis(layer, x, layer_int(layer, 0, 0));
	const struct triga_value *half = emit_with(graph, TRIGA_DIV, emit_dim(graph, x, axis), 2);

	halves[0] = emit_slice(graph, x, axis, EMIT_INTS(graph, 0), half);
	halves[1] = emit_slice(graph, x, axis, half, emit_with(graph, TRIGA_MUL, half, 2));
	return emit_binary(graph, TRIGA_MUL, halves[0],
			   emit_unary(graph, TRIGA_SIGMOID, halves[1]));
}

static const struct triga_value *lower_flip(struct ncnn_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0), *axes = layer_axes(layer, 0, x);

	return axes ? tf_reverse(layer->graph, x, axes) : x;
}

/* From a vector to the matrix that has it as a diagonal, or back. */
static const struct triga_value *lower_diag(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0), *pads;
	int64_t shift = layer_int(layer, 0, 0);
	int64_t row = shift < 0 ? -shift : 0, column = shift > 0 ? shift : 0;
	const struct triga_value *length, *places;

	if (layer_rank(layer, x) == 2) {
		pads = EMIT_INTS(graph, 0, row, column, 0, column, row);
		x = tf_set_diagonal(graph, NULL, x);
		return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0, TRIGA_INPUTS(x, pads),
					    NULL);
	}
	x = layer_input_of_dims(layer, 0, 2);
	length = emit_binary(graph, TRIGA_MIN,
			     emit_with(graph, TRIGA_SUB, emit_dim(graph, x, 1), (double)row),
			     emit_with(graph, TRIGA_SUB, emit_dim(graph, x, 2), (double)column));
	places = emit_positions(graph, emit_with(graph, TRIGA_MAX, length, 0), 0);
	places = emit_binary(graph, TRIGA_ADD,
			     emit_binary(graph, TRIGA_MUL,
					 emit_with(graph, TRIGA_ADD, places, (double)row),
					 emit_dim(graph, x, 2)),
			     emit_with(graph, TRIGA_ADD, places, (double)column));
	return emit_gather(graph,
			   emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, 1)), 1,
			   places);
}

const struct ncnn_op ncnn_slice_ops[] = {
	{ "CopyTo", lower_copy_to, TAKES_LIKE_OUTPUT },
	{ "Crop", lower_crop, TAKES_LIKE_OUTPUT },
	{ "Diag", lower_diag },
	{ "Flip", lower_flip, TAKES_SAME_BLOB },
	{ "GLU", lower_glu, TAKES_LIKE_OUTPUT },
	{ "Slice", lower_slice, TAKES_LIKE_OUTPUT },
	{ 0 },
};

// SPDX-License-Identifier: MIT
/* Ops that join, cut, pad, repeat or reorder. */
#include "mnn/node.h"

/* MNN passes over an empty input, whatever its shape. */
static const struct triga_value *lower_concat(struct mnn_node *node)
{
	struct triga_concat_attrs attrs = { flat_int(node->params, 0, 0) };
	size_t count = 0;

	node_input(node, 0);
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_value *x = node_input(node, i);

		if (elements_of(x) || (!count && i + 1 == node->input_count))
			node->inputs[count++] = x;
		else if (!triga_value_is_constant(x))
			node->import->needs_lengths = true;
	}
	return triga_graph_add_node(node->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs),
				    node->inputs, count, NULL);
}

static const struct triga_value *lower_pack(struct mnn_node *node)
{
	node_input(node, 0);
	node->inputs_read = node->input_count;
	return tf_pack(node->graph, node->inputs, node->input_count, flat_int(node->params, 1, 0));
}

/* The converter leaves out the last outputs of this op and the next if nothing reads them. */
static const struct triga_value *lower_unpack(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int32_t axis = flat_int(node->params, 0, 0);

	for (size_t i = 0; i < node->output_count; i++)
		node->outputs[i] = emit_gather(
			graph, x, axis, triga_graph_add_scalar(graph, TRIGA_INT64, (double)i));
	return node->outputs[0];
}

static const struct triga_value *split_evenly(struct mnn_node *node, int axis, int64_t parts)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *each;

	if (parts < 1 || (uint64_t)parts < node->output_count)
		return node_invalid(node, "it has %" PRId64 " parts for %zu outputs", parts,
				    node->output_count);
	each = emit_with(graph, TRIGA_DIV, emit_dim(graph, x, axis), (double)parts);
	x = tf_with_length(graph, x, axis, emit_with(graph, TRIGA_MUL, each, (double)parts));
	for (size_t i = 0; i < node->output_count; i++)
		node->outputs[i] = emit_slice(graph, x, axis,
					      emit_with(graph, TRIGA_MUL, each, (double)i),
					      emit_with(graph, TRIGA_MUL, each, (double)i + 1));
	return node->outputs[0];
}

/* Parts that have no output are cut off first. */
static const struct triga_value *split_by_lengths(struct mnn_node *node, int axis,
						  const struct triga_value *lengths)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int64_t count = (int64_t)node->output_count;

	lengths = tf_list(graph, lengths, "the list of sizes");
	if (elements_of(lengths) > count) {
		const struct triga_value *open = emit_with(graph, TRIGA_EQUAL, lengths, -1);
		const struct triga_value *rest = emit_binary(
			graph, TRIGA_SUB, emit_dim(graph, x, axis),
			emit_reduce(graph, TRIGA_REDUCE_SUM,
				    emit_with(graph, TRIGA_MAX, lengths, 0), NULL, true));

		lengths = emit_slice(graph, emit_select(graph, open, rest, lengths), 0,
				     EMIT_INTS(graph, 0), EMIT_INTS(graph, count));
		x = emit_slice(graph, x, axis, EMIT_INTS(graph, 0),
			       emit_reduce(graph, TRIGA_REDUCE_SUM, lengths, NULL, true));
	}
	tf_split(graph, x, axis, lengths, node->outputs, node->output_count);
	return node->outputs[0];
}

/*
 * From Caffe the points are where to cut. Else they are the lengths; but one alone is Torch's
 * length for all, or TensorFlow's number of parts.
 */
static const struct triga_value *lower_slice(struct mnn_node *node)
{
	enum {
		AXIS,
		POINTS,
		SOURCE
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *lengths = node_optional(node, 1);
	int32_t axis = flat_int(node->params, AXIS, 0);
	struct flat_vector points = flat_vector(node->params, POINTS, FLAT_I32);
	enum mnn_source source = flat_byte(node->params, SOURCE, FROM_CAFFE);
	int64_t start = 0, end;

	if (!lengths && points.count > 1 && source != FROM_CAFFE)
		lengths = node_vector(node, TRIGA_INT32,
				      (struct wire_span){ points.data,
							  points.count * sizeof(int32_t) });
	if (lengths)
		return split_by_lengths(node, axis, lengths);
	if (points.count && source == FROM_TENSORFLOW)
		return split_evenly(node, axis, flat_int_at(points, 0));
	if (!points.count || (source != FROM_CAFFE && source != FROM_TORCH))
		return split_evenly(node, axis, (int64_t)node->output_count);
	if (source == FROM_CAFFE && points.count + 1 < node->output_count)
		return node_invalid(node, "it has %zu points for %zu outputs", points.count,
				    node->output_count);
	for (size_t i = 0; i < node->output_count; i++, start = end) {
		if (source == FROM_CAFFE)
			end = i < points.count ? flat_int_at(points, i) : TO_END;
		else
			end = start + flat_int_at(points, 0);
		if (end < start)
			return node_invalid(node, "a part has a negative length");
		node->outputs[i] =
			emit_slice(graph, x, axis, EMIT_INTS(graph, start), EMIT_INTS(graph, end));
	}
	return node->outputs[0];
}

/* Unlike TensorFlow's, a start may count from the end. */
static const struct triga_value *lower_slice_tf(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *starts = tf_list(graph, node_input(node, 1), "the start");
	const struct triga_value *parts[TRIGA_MAX_RANK];
	int rank = tf_length(graph, starts, TRIGA_MAX_RANK, "the start");

	for (int axis = 0; axis < rank; axis++) {
		const struct triga_value *start = emit_element(graph, starts, axis);

		parts[axis] = tf_choose(
			graph, emit_with(graph, TRIGA_LESS, start, 0),
			emit_binary(graph, TRIGA_ADD, start, emit_dim(graph, x, axis)), start);
	}
	if (rank)
		starts = triga_graph_add_node(graph, TRIGA_OP_CONCAT, NULL, 0, parts, rank, NULL);
	return tf_slice(graph, x, starts, node_input(node, 2));
}

static const struct triga_value *lower_strided_slice(struct mnn_node *node)
{
	enum {
		BEGIN = 2,
		END,
		ELLIPSIS,
		NEW_AXIS,
		SHRINK,
		IS_ONNX
	};
	struct triga_graph *graph = node->graph;
	struct tf_slice_masks masks = {
		.begin = flat_int(node->params, BEGIN, 0),
		.end = flat_int(node->params, END, 0),
		.ellipsis = flat_int(node->params, ELLIPSIS, 0),
		.new_axis = flat_int(node->params, NEW_AXIS, 0),
		.shrink = flat_int(node->params, SHRINK, 0),
	};
	const struct triga_value *x = node_input(node, 0), *y;

	if (!node_choice(node, node->params, IS_ONNX, FLAT_I32, 1, "form"))
		return tf_strided_slice(graph, x, node_input(node, 1), node_input(node, 2),
					node_optional(node, 3), &masks);
	y = triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				 TRIGA_INPUTS(x, node_list(node, 1), node_list(node, 2),
					      node_list(node, 3), node_list(node, 4)),
				 NULL);
	if (masks.begin || masks.end || masks.ellipsis || masks.new_axis || masks.shrink)
		return node_refuse(node, "masks are not supported in ONNX's form");
	return y;
}

/* From the axis on, it cuts to the lengths of the second input. */
static const struct triga_value *lower_crop(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *model = node_input(node, 1);
	int rank = checked_rank(graph, x, 1),
	    first = checked_axis(graph, flat_int(node->params, 0, 2), rank);
	struct flat_vector offsets = flat_vector(node->params, 1, FLAT_I32);

	for (int axis = first; axis < rank; axis++) {
		int64_t start = flat_int_at(offsets, offsets.count > 1 ? axis - first : 0);
		const struct triga_value *length = emit_dim(graph, model, axis);

		x = emit_slice(graph, x, axis, EMIT_INTS(graph, start),
			       emit_with(graph, TRIGA_ADD, length, (double)start));
		x = tf_with_length(graph, x, axis, length);
	}
	return x;
}

static const struct triga_value *lower_padding(struct mnn_node *node)
{
	enum {
		EDGE = TF_PAD_SYMMETRIC + 1
	};
	struct triga_graph *graph = node->graph;
	struct triga_pad_attrs attrs = { TRIGA_PAD_EDGE };
	int mode = node_choice(node, node->params, 0, FLAT_I8, EDGE, "pad mode");
	const struct triga_value *x = node_input(node, 0), *value = node_optional(node, 2);
	const struct triga_value *pads =
		emit_reshape(graph, TRIGA_RESHAPE_TO, node_list(node, 1), EMIT_INTS(graph, -1, 2));

	if (mode == TF_PAD_SYMMETRIC)
		return tf_pad(graph, x, pads, TF_PAD_SYMMETRIC, NULL);
	if (mode != EDGE)
		attrs.mode = mode == TF_PAD_REFLECT ? TRIGA_PAD_REFLECT : TRIGA_PAD_CONSTANT;
	pads = emit_reshape(graph, TRIGA_RESHAPE_TO,
			    triga_graph_add_transpose(graph, pads, (const int32_t[]){ 1, 0 }, 2),
			    EMIT_INTS(graph, -1));
	value = value && !mode ? emit_scalar(graph, emit_cast_like(graph, value, x)) : NULL;
	return TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &attrs, x, pads, value);
}

static const struct triga_value *lower_permute(struct mnn_node *node)
{
	const struct triga_value *order = node_ints(node, 0);

	if (!order)
		return triga_graph_add_transpose(node->graph, node_input(node, 0), NULL, 0);
	return tf_transpose(node->graph, node_input(node, 0), order);
}

static const struct triga_value *lower_transpose(struct mnn_node *node)
{
	return tf_transpose(node->graph, node_input(node, 0), node_input(node, 1));
}

static const struct triga_value *lower_tile(struct mnn_node *node)
{
	return emit_tile(node->graph, node_input(node, 0), node_list(node, 1));
}

/* With an axis, the input's axes come first in the result. */
static const struct triga_value *lower_broadcast_to(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *shape = node_list(node, 1);

	if (flat_int(node->params, 0, 0)) {
		int rank = tf_length(graph, shape, TRIGA_MAX_RANK, "the shape");
		int own = checked_rank(graph, x, 0);

		if (own < rank)
			x = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x,
					 emit_axes(graph, own, rank));
	}
	return emit_broadcast(graph, x, shape);
}

static const struct triga_value *lower_reverse(struct mnn_node *node)
{
	return tf_reverse(node->graph, node_input(node, 0), node_input(node, 1));
}

static const struct triga_value *lower_reverse_sequence(struct mnn_node *node)
{
	enum {
		BATCH_AXIS,
		SEQUENCE_AXIS
	};
	struct triga_graph *graph = node->graph;

	return tf_reverse_sequence(graph, node_input(node, 0),
				   emit_cast(graph, node_input(node, 1), TRIGA_INT64),
				   flat_int(node->params, SEQUENCE_AXIS, 0),
				   flat_int(node->params, BATCH_AXIS, 0));
}

static const struct triga_value *lower_band_part(struct mnn_node *node)
{
	return tf_band_part(node->graph, node_input(node, 0), node_input(node, 1),
			    node_input(node, 2));
}

const struct mnn_op mnn_movement_ops[] = {
	{ "BroadcastTo", lower_broadcast_to, PARAMS_AXIS },
	{ "Concat", lower_concat, PARAMS_AXIS },
	{ "Crop", lower_crop, PARAMS_CROP },
	{ "MatrixBandPart", lower_band_part },
	{ "Pack", lower_pack, PARAMS_PACK },
	{ "Padding", lower_padding, PARAMS_PAD },
	{ "Permute", lower_permute, PARAMS_PERMUTE },
	{ "Reverse", lower_reverse },
	{ "ReverseSequence", lower_reverse_sequence, PARAMS_REVERSE_SEQUENCE },
	{ "Slice", lower_slice, PARAMS_SLICE },
	{ "SliceTf", lower_slice_tf },
	{ "StridedSlice", lower_strided_slice, PARAMS_STRIDED_SLICE },
	{ "Tile", lower_tile },
	{ "Transpose", lower_transpose },
	{ "Unpack", lower_unpack, PARAMS_AXIS },
	{ 0 },
};

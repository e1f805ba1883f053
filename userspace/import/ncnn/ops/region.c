// SPDX-License-Identifier: MIT
/* Faster R-CNN's proposals, and the pools over one region: the first four numbers of input 1. */
#include <math.h>

#include "ncnn/layer.h"

#define ANCHOR_RATIOS 3
#define ANCHOR_SCALES 3
#define ANCHORS (ANCHOR_RATIOS * ANCHOR_SCALES)

static const struct triga_value *part(struct triga_graph *graph, const struct triga_value *x,
				      int64_t first, int64_t end)
{
	return emit_slice(graph, x, -1, EMIT_INTS(graph, first), EMIT_INTS(graph, end));
}

static const struct triga_value *real_positions(struct triga_graph *graph,
						const struct triga_value *count, int trailing)
{
	return emit_cast(graph, emit_positions(graph, count, trailing), TRIGA_FLOAT32);
}

/* [anchors, 1, 1, 2]: the width and height of each. */
static const struct triga_value *anchor_sizes(struct triga_graph *graph, int32_t base)
{
	float sizes[ANCHORS][2];

	for (int i = 0; i < ANCHORS; i++) {
		float ratio = ldexpf(0.5f, i / ANCHOR_SCALES), scale = ldexpf(8, i % ANCHOR_SCALES);
		float width = roundf((float)base / sqrtf(ratio));

		sizes[i][0] = width * scale;
		sizes[i][1] = roundf(width * ratio) * scale;
	}
	return triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(ANCHORS, 1, 1, 2), sizes,
					0);
}

/* [anchors * cells, 4], within the image whose height and width start the @facts. */
static const struct triga_value *propose_boxes(struct ncnn_layer *layer,
					       const struct triga_value *facts)
{
	struct triga_graph *graph = layer->graph;
	struct triga_concat_attrs last = { .axis = -1 };
	int32_t base = layer_range(layer, 1, 16, 1, INT16_MAX);
	const struct triga_value *x = layer_input_of_dims(layer, 1, 3),
				 *sizes = anchor_sizes(graph, base);
	const struct triga_value *plane =
		EMIT_JOIN(graph, emit_dims(graph, x, 2, 4), EMIT_INTS(graph, 1));
	const struct triga_value *columns =
		emit_broadcast(graph, real_positions(graph, emit_dim(graph, x, 3), 1), plane);
	const struct triga_value *rows =
		emit_broadcast(graph, real_positions(graph, emit_dim(graph, x, 2), 2), plane);
	const struct triga_value *centres = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &last, columns,
							   rows),
				 *halves, *boxes;

	x = emit_layout(graph, TRIGA_NHWC,
			emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x,
				     EMIT_INTS(graph, ANCHORS, 4, 0, 0)),
			4);
	centres = emit_with(graph, TRIGA_ADD,
			    emit_with(graph, TRIGA_MUL, centres, layer_int(layer, 0, 16)),
			    base / 2.0);
	centres = emit_binary(graph, TRIGA_ADD, centres,
			      emit_binary(graph, TRIGA_MUL, sizes, part(graph, x, 0, 2)));
	halves = emit_with(graph, TRIGA_MUL,
			   emit_binary(graph, TRIGA_MUL, sizes,
				       emit_unary(graph, TRIGA_EXP, part(graph, x, 2, 4))),
			   0.5);
	boxes = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &last,
			       emit_binary(graph, TRIGA_SUB, centres, halves),
			       emit_binary(graph, TRIGA_ADD, centres, halves));
	boxes = emit_binary(graph, TRIGA_MIN, boxes,
			    emit_with(graph, TRIGA_SUB,
				      emit_gather(graph, facts, 0, EMIT_INTS(graph, 1, 0, 1, 0)),
				      1));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, emit_with(graph, TRIGA_MAX, boxes, 0),
			    EMIT_INTS(graph, -1, 4));
}

static const struct triga_value *lower_proposal(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_topk_attrs top = { 0 };
	int32_t candidates = layer_int(layer, 2, 6000);
	const struct triga_value *facts = emit_reshape(graph, TRIGA_RESHAPE_TO,
						       layer_input(layer, 2), EMIT_INTS(graph, -1)),
				 *boxes = propose_boxes(layer, facts);
	const struct triga_value *scores = emit_slice(graph, layer_input(layer, 0), 1,
						      EMIT_INTS(graph, ANCHORS),
						      EMIT_INTS(graph, 2 * ANCHORS));
	const struct triga_value *sides = emit_reduce(
		graph, TRIGA_REDUCE_MIN,
		emit_binary(graph, TRIGA_SUB, part(graph, boxes, 2, 4), part(graph, boxes, 0, 2)),
		EMIT_INTS(graph, 1), false);
	const struct triga_value *least =
		emit_with(graph, TRIGA_MUL, emit_element(graph, facts, 2), layer_int(layer, 5, 16));
	const struct triga_value *none = emit_like(graph, boxes, -INFINITY),
				 *count = emit_dim(graph, boxes, 0), *best[2] = { 0 }, *kept;

	scores = emit_select(
		graph,
		emit_binary(graph, TRIGA_LESS_EQUAL, least, emit_with(graph, TRIGA_ADD, sides, 1)),
		emit_reshape(graph, TRIGA_RESHAPE_TO, scores, EMIT_INTS(graph, -1)), none);
	triga_graph_add_node(graph, TRIGA_OP_TOPK, &top, sizeof(top),
			     TRIGA_INPUTS(scores, candidates > 0 ? emit_with(graph, TRIGA_MIN,
									     count, candidates) :
								   count),
			     best);
	boxes = emit_gather(graph, boxes, 0, best[1]);
	kept = tf_nms(graph, boxes, best[0],
		      EMIT_INTS(graph, layer_range(layer, 3, 300, 0, INT32_MAX)),
		      emit_like(graph, boxes, layer_float(layer, 4, 0.7f)), none, false, NULL);
	if (layer->output_count > 1)
		layer->outputs[1] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
						 emit_gather(graph, best[0], 0, kept),
						 EMIT_INTS(graph, 0, 2, 3));
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, emit_gather(graph, boxes, 0, kept),
			    EMIT_INTS(graph, 0, 2));
}

static const struct triga_value *read_region(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;

	return part(graph,
		    emit_reshape(graph, TRIGA_RESHAPE_TO, layer_input(layer, 1),
				 EMIT_INTS(graph, -1)),
		    0, 4);
}

/* [bins, length]: which places along @axis of @x lie in each bin of the @extent from @start. */
static const struct triga_value *bin_members(struct triga_graph *graph, const struct triga_value *x,
					     int axis, int32_t bins,
					     const struct triga_value *start,
					     const struct triga_value *extent)
{
	const struct triga_value *places = real_positions(graph, emit_dim(graph, x, axis), 0);
	const struct triga_value *numbers = real_positions(graph, EMIT_INTS(graph, bins), 1),
				 *width = emit_with(graph, TRIGA_DIV, extent, bins);
	const struct triga_value *first = emit_binary(graph, TRIGA_MUL, numbers, width),
				 *end = emit_binary(graph, TRIGA_MUL,
						    emit_with(graph, TRIGA_ADD, numbers, 1), width);

	first = emit_unary(graph, TRIGA_FLOOR, emit_binary(graph, TRIGA_ADD, start, first));
	end = emit_unary(graph, TRIGA_CEIL, emit_binary(graph, TRIGA_ADD, start, end));
	return emit_binary(graph, TRIGA_AND, emit_binary(graph, TRIGA_LESS_EQUAL, first, places),
			   emit_binary(graph, TRIGA_LESS, places, end));
}

static const struct triga_value *lower_roi_pooling(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_host_attrs attrs = {
		.function = "roi_pool",
		.ints = { layer_count(layer, 1), layer_count(layer, 0) },
		.floats = { layer_float(layer, 2, 1) },
	};
	const struct triga_value *x =
		emit_layout(graph, TRIGA_NHWC, layer_input_of_dims(layer, 0, 3), 4);
	const struct triga_value *image =
		triga_graph_add_reshape(graph, emit_like(graph, x, 0), TRIGA_SHAPE(1));
	const struct triga_value *region = EMIT_JOIN(graph, image, read_region(layer));

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, x,
			   triga_graph_add_reshape(graph, region, TRIGA_SHAPE(1, 5)));
	return emit_layout(graph, TRIGA_NCHW, x, 4);
}

/* Each bin is the mean over a channel of its own. */
static const struct triga_value *lower_ps_roi_pooling(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input_of_dims(layer, 0, 3), *shares[2];
	const struct triga_value *region = read_region(layer);
	float scale = layer_float(layer, 2, 0.0625f);
	int32_t bins[2];

	for (int side = 0; side < 2; side++) {
		const struct triga_value *start =
			emit_with(graph, TRIGA_MUL,
				  emit_round_away(graph, emit_element(graph, region, side)), scale);
		const struct triga_value *end = emit_with(
			graph, TRIGA_MUL,
			emit_round_away(graph, emit_with(graph, TRIGA_ADD,
							 emit_element(graph, region, side + 2), 1)),
			scale);

		bins[side] = layer_range(layer, side, 7, 1, INT32_MAX);
		shares[side] =
			bin_members(graph, x, 3 - side, bins[side], start,
				    emit_with(graph, TRIGA_MAX,
					      emit_binary(graph, TRIGA_SUB, end, start), 0.1f));
		shares[side] = emit_cast_like(graph, shares[side], x);
		shares[side] =
			emit_binary(graph, TRIGA_DIV, shares[side],
				    emit_with(graph, TRIGA_MAX,
					      emit_reduce(graph, TRIGA_REDUCE_SUM, shares[side],
							  EMIT_INTS(graph, 1), true),
					      1));
	}
	x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			 EMIT_JOIN(graph,
				   EMIT_INTS(graph, 1, layer_count(layer, 3), bins[1], bins[0]),
				   emit_dims(graph, x, 2, 4)));
	x = emit_reduce(graph, TRIGA_REDUCE_SUM,
			emit_binary(graph, TRIGA_MUL, x,
				    emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, shares[0],
						 EMIT_INTS(graph, 1))),
			EMIT_INTS(graph, -1), false);
	return emit_reduce(graph, TRIGA_REDUCE_SUM,
			   emit_binary(graph, TRIGA_MUL, x,
				       emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, shares[1],
						    EMIT_INTS(graph, 1))),
			   EMIT_INTS(graph, -1), false);
}

static const struct triga_value *lower_roi_align(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_host_attrs attrs = {
		.function = "roi_align",
		.ints = { layer_count(layer, 1), layer_count(layer, 0),
			  layer_range(layer, 3, 0, 0, INT32_MAX), false, !!layer_int(layer, 4, 0) },
		.floats = { layer_float(layer, 2, 1) },
	};
	const struct triga_value *x =
		emit_layout(graph, TRIGA_NHWC, layer_input_of_dims(layer, 0, 3), 4);

	if (layer_int(layer, 5, 0) != 1)
		return layer_refuse(layer, "only version 1 (parameter 5) is supported");
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, x,
			   emit_reshape(graph, TRIGA_RESHAPE_TO, read_region(layer),
					EMIT_INTS(graph, 1, 4)),
			   EMIT_INTS(graph, 0));
	return emit_layout(graph, TRIGA_NCHW, x, 4);
}

const struct ncnn_op ncnn_region_ops[] = {
	{ "PSROIPooling", lower_ps_roi_pooling, 3 },
	{ "Proposal", lower_proposal, 3 },
	{ "ROIAlign", lower_roi_align, 3 },
	{ "ROIPooling", lower_roi_pooling, 3 },
	{ 0 },
};

// SPDX-License-Identifier: MIT
/*
 * The detection post-process, round the host's "nms". The number of detections
 * becomes a mask and not a shape, so that the plan stays one static stage.
 */
#include <errno.h>
#include <math.h>

#include "common/postprocess.h"

/* Vectors with an entry for each detection, but for the count. Those not valid hold anything. */
struct found {
	const struct triga_value *boxes;
	const struct triga_value *classes;
	const struct triga_value *scores;
	const struct triga_value *count;
};

static const struct triga_value *columns(struct triga_graph *graph, const struct triga_value *x,
					 int64_t start, int64_t end)
{
	return emit_slice(graph, x, -1, EMIT_INTS(graph, start), EMIT_INTS(graph, end));
}

static const struct triga_value *reshape(struct triga_graph *graph, const struct triga_value *x,
					 const struct triga_shape *shape)
{
	return triga_graph_add_reshape(graph, x, shape);
}

/* Corners [N, 4], from centres and sizes that are relative to the anchors. */
static const struct triga_value *decode(struct triga_graph *graph, const float scales[4],
					const struct triga_value *encodings,
					const struct triga_value *anchors)
{
	const struct triga_value *divisors =
		triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(4), scales, 0);
	const struct triga_value *steps =
		emit_binary(graph, TRIGA_DIV, columns(graph, encodings, 0, 4), divisors);
	const struct triga_value *sizes = columns(graph, anchors, 2, 4);
	const struct triga_value *centres, *halves, *low, *high;
	struct triga_concat_attrs join = { .axis = 1 };

	centres = emit_binary(graph, TRIGA_MUL, columns(graph, steps, 0, 2), sizes);
	centres = emit_binary(graph, TRIGA_ADD, centres, columns(graph, anchors, 0, 2));
	halves = emit_unary(graph, TRIGA_EXP, columns(graph, steps, 2, 4));
	halves = emit_binary(graph, TRIGA_MUL, halves, emit_with(graph, TRIGA_MUL, sizes, 0.5));
	low = emit_binary(graph, TRIGA_SUB, centres, halves);
	high = emit_binary(graph, TRIGA_ADD, centres, halves);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &join, low, high);
}

/* @x with @count rows of zeros after its own. */
static const struct triga_value *extend(struct triga_graph *graph, const struct triga_value *x,
					int64_t count)
{
	const struct triga_value *pads = EMIT_INTS(graph, 0, count);
	const struct triga_value *axes = EMIT_INTS(graph, 0);

	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0, TRIGA_INPUTS(x, pads, NULL, axes),
				    NULL);
}

/* Exactly @count rows: the first of @x, then zeros. */
static const struct triga_value *first_rows(struct triga_graph *graph, const struct triga_value *x,
					    int64_t count)
{
	return emit_slice(graph, extend(graph, x, count), 0, EMIT_INTS(graph, 0),
			  EMIT_INTS(graph, count));
}

/* The rows of @x below @count, and @otherwise after them. */
static const struct triga_value *mask(struct triga_graph *graph, const struct triga_value *x,
				      const struct triga_value *count, double otherwise)
{
	const struct triga_value *rows =
		emit_positions(graph, emit_dim(graph, x, 0), rank_of(x) - 1);
	const struct triga_value *valid = emit_binary(graph, TRIGA_LESS, rows, count);

	return emit_select(graph, valid, x, emit_like(graph, x, otherwise));
}

/* Rows of (0, class, box) and their count, for @scores [1, classes, N]. */
static void suppress(struct triga_graph *graph, const struct postprocess *options,
		     const struct triga_value *boxes, const struct triga_value *scores,
		     int64_t most, const struct triga_value *kept[2])
{
	struct triga_host_attrs attrs = { .function = "nms" };
	const struct triga_value *inputs[5];

	inputs[0] = reshape(graph, boxes, TRIGA_SHAPE(1, -1, 4));
	inputs[1] = scores;
	inputs[2] = triga_graph_add_scalar(graph, TRIGA_INT64, (double)most);
	inputs[3] = emit_like(graph, boxes, options->nms_iou_threshold);
	/* Here a score that equals the threshold passes. */
	inputs[4] = emit_like(graph, boxes, nextafterf(options->nms_score_threshold, -INFINITY));
	triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs, 5, kept);
}

static const struct triga_value *column(struct triga_graph *graph, const struct triga_value *rows,
					int index)
{
	return reshape(graph, columns(graph, rows, index, index + 1), TRIGA_SHAPE(-1));
}

static void top(struct triga_graph *graph, const struct triga_value *x, int64_t count,
		const struct triga_value *best[2])
{
	struct triga_topk_attrs attrs = { .axis = -1 };
	const struct triga_value *k = EMIT_INTS(graph, count);

	triga_graph_add_node(graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs), TRIGA_INPUTS(x, k), best);
}

/* Each box competes with its best score, and those that are left name their best classes. */
static void find_fast(struct triga_graph *graph, const struct postprocess *options,
		      const struct triga_value *boxes, const struct triga_value *scores,
		      struct found *found)
{
	int64_t most = options->max_detections, each = options->max_classes_per_detection;
	const struct triga_value *best =
		emit_reduce(graph, TRIGA_REDUCE_MAX, scores, EMIT_INTS(graph, 1), false);
	const struct triga_value *kept[2] = { NULL }, *named[2] = { NULL }, *chosen;

	suppress(graph, options, boxes, reshape(graph, best, TRIGA_SHAPE(1, 1, -1)), most, kept);
	chosen = first_rows(graph, column(graph, kept[0], 2), most);
	top(graph, emit_gather(graph, scores, 0, chosen), each, named);
	boxes = emit_gather(graph, boxes, 0, emit_column(graph, chosen, 1));
	found->boxes = emit_broadcast(graph, boxes, EMIT_INTS(graph, most, each, 4));
	found->scores = named[0];
	found->classes = named[1];
	found->count = kept[1];
}

/* Each class is thinned out alone, and the best of all that are left remain. */
static void find_regular(struct triga_graph *graph, const struct postprocess *options,
			 const struct triga_value *boxes, const struct triga_value *scores,
			 struct found *found)
{
	int64_t most = options->max_detections;
	const struct triga_value *kept[2] = { NULL }, *best[2] = { NULL }, *rows;
	struct triga_gather_attrs pick = { .mode = TRIGA_INDEX_ND };

	scores = triga_graph_add_transpose(graph, scores, (const int32_t[]){ 1, 0 }, 2);
	scores = reshape(graph, scores, TRIGA_SHAPE(1, options->num_classes, -1));
	suppress(graph, options, boxes, scores,
		 options->detections_per_class < most ? options->detections_per_class : most, kept);
	rows = extend(graph, kept[0], most);
	scores = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &pick, scores, rows);
	top(graph, mask(graph, scores, kept[1], -INFINITY), most, best);
	rows = emit_gather(graph, rows, 0, best[1]);
	found->boxes = emit_gather(graph, boxes, 0, column(graph, rows, 2));
	found->classes = column(graph, rows, 1);
	found->scores = best[0];
	found->count = emit_with(graph, TRIGA_MIN, kept[1], (double)most);
}

static void check_options(struct triga_graph *graph, const struct postprocess *options)
{
	if (options->max_detections < 1 || options->max_classes_per_detection < 1 ||
	    options->num_classes < 1 ||
	    (options->use_regular_nms && options->detections_per_class < 1))
		triga_graph_fail(graph, -EINVAL,
				 "its numbers of classes and detections must be at least 1");
	if (!(options->nms_iou_threshold > 0 && options->nms_iou_threshold <= 1))
		triga_graph_fail(graph, -EINVAL,
				 "\"nms_iou_threshold\" is %g, but must be above 0 and at most 1",
				 options->nms_iou_threshold);
	if (!options->use_regular_nms && options->max_classes_per_detection > options->num_classes)
		triga_graph_fail(graph, -EOPNOTSUPP,
				 "\"max_classes_per_detection\" is above \"num_classes\"");
}

static void check_inputs(struct triga_graph *graph, const struct postprocess *options,
			 const struct triga_value *encodings, const struct triga_value *scores,
			 const struct triga_value *anchors)
{
	int64_t background = dim_of(scores, 2) - options->num_classes;
	char texts[3][TRIGA_SHAPE_TEXT];

	if (rank_of(encodings) == 3 && rank_of(scores) == 3 && rank_of(anchors) == 2 &&
	    (dim_of(encodings, 2) >= 4 || dim_of(encodings, 2) == TRIGA_UNKNOWN) &&
	    dim_of(anchors, 1) == 4 &&
	    (background == 0 || background == 1 || dim_of(scores, 2) == TRIGA_UNKNOWN) &&
	    !dims_differ(dim_of(encodings, 1), dim_of(anchors, 0)) &&
	    !dims_differ(dim_of(scores, 1), dim_of(anchors, 0)))
		return;
	triga_graph_fail(graph, -EINVAL, "boxes %s, scores %s and anchors %s do not fit %d classes",
			 triga_shape_text(triga_value_shape(encodings), texts[0]),
			 triga_shape_text(triga_value_shape(scores), texts[1]),
			 triga_shape_text(triga_value_shape(anchors), texts[2]),
			 options->num_classes);
}

/* @x without its batch, which must be 1. */
static const struct triga_value *only_image(struct triga_graph *graph, const struct triga_value *x)
{
	return emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, 0));
}

/* The valid entries of @x, in @rows rows of @width. */
static const struct triga_value *output(struct triga_graph *graph, const struct triga_value *x,
					const struct found *found, int64_t rows, int64_t width)
{
	x = mask(graph, emit_cast(graph, x, TRIGA_FLOAT32), found->count, 0);
	x = first_rows(graph, reshape(graph, x, TRIGA_SHAPE(-1, width)), rows);
	return reshape(graph, x, width > 1 ? TRIGA_SHAPE(1, rows, width) : TRIGA_SHAPE(1, rows));
}

void postprocess_emit(struct triga_graph *graph, const struct postprocess *options,
		      const struct triga_value *encodings, const struct triga_value *scores,
		      const struct triga_value *anchors, const struct triga_value *outputs[4])
{
	int64_t rows = (int64_t)options->max_detections * options->max_classes_per_detection;
	const struct triga_value *boxes;
	struct found found;

	check_options(graph, options);
	check_inputs(graph, options, encodings, scores, anchors);
	boxes = decode(graph, options->scales, only_image(graph, encodings), anchors);
	scores = columns(graph, only_image(graph, scores), -(int64_t)options->num_classes, TO_END);
	if (options->use_regular_nms)
		find_regular(graph, options, boxes, scores, &found);
	else
		find_fast(graph, options, boxes, scores, &found);
	outputs[0] = output(graph, found.boxes, &found, rows, 4);
	outputs[1] = output(graph, found.classes, &found, rows, 1);
	outputs[2] = output(graph, found.scores, &found, rows, 1);
	outputs[3] = emit_cast(graph, found.count, TRIGA_FLOAT32);
}

// SPDX-License-Identifier: MIT
/* The heads of SSD and YOLO, whose detections are (class, score, box), and GridSample. */
#include <math.h>

#include "common/ssd.h"
#include "ncnn/layer.h"

/* What YOLO has for each anchor before its classes: x, y, width, height and a score. */
#define YOLO_BOX_FIELDS 5

static void read_variances(struct ncnn_layer *layer, int first_key, float variances[4])
{
	for (int i = 0; i < 4; i++)
		variances[i] = layer_float(layer, first_key + i, i < 2 ? 0.1f : 0.2f);
}

static void read_prior_shapes(struct ncnn_layer *layer, struct ssd_priors *priors)
{
	size_t least_count, most_count, given_count, count = 0;
	const union ncnn_number *least = layer_array(layer, 0, &least_count);
	const union ncnn_number *most = layer_array(layer, 1, &most_count);
	const union ncnn_number *given = layer_array(layer, 2, &given_count);
	bool flip = layer_int(layer, 7, 1);
	float ratios[SSD_MAX_SHAPES];

	if ((most_count && most_count != least_count) || given_count > SSD_MAX_SHAPES / 2) {
		layer_invalid(layer,
			      "its lists of sizes differ in length, or it has too many ratios");
		return;
	}
	for (size_t i = 0; i < given_count; i++) {
		ratios[count++] = given[i].real;
		if (flip)
			ratios[count++] = 1 / given[i].real;
	}
	for (size_t i = 0; i < least_count; i++)
		ssd_add_shapes(priors, least[i].real, most_count ? most[i].real : 0, ratios, count);
}

/* A pair of the height and width: each is @stated, or else is taken from the other pair. */
static const struct triga_value *choose_pair(struct triga_graph *graph, float height, float width,
					     const struct triga_value *otherwise)
{
	const struct triga_value *stated = emit_ssd_pair(graph, height, width);

	if (height != NCNN_UNSET && width != NCNN_UNSET)
		return stated;
	return emit_select(graph, emit_with(graph, TRIGA_EQUAL, stated, NCNN_UNSET),
			   emit_cast(graph, otherwise, TRIGA_FLOAT32), stated);
}

/* MMDetection puts the first centre at offset * (step - 1). */
static const struct triga_value *centre_on_pixels(struct triga_graph *graph,
						  struct ssd_priors *priors)
{
	const struct triga_value *shift = emit_gather(
					 graph, emit_unary(graph, TRIGA_RECIPROCAL, priors->image),
					 0, EMIT_INTS(graph, 1, 0, 1, 0)),
				 *both, *boxes;
	bool clip = priors->clip;

	priors->clip = false;
	both = emit_reshape(graph, TRIGA_RESHAPE_TO, emit_ssd_priors(graph, priors),
			    EMIT_INTS(graph, 2, -1, 4));
	boxes = emit_binary(graph, TRIGA_SUB,
			    emit_slice(graph, both, 0, EMIT_INTS(graph, 0), EMIT_INTS(graph, 1)),
			    emit_with(graph, TRIGA_MUL, shift, priors->offset));
	if (clip)
		boxes = emit_activation(graph, TRIGA_CLIP, boxes, 0, 1);
	return emit_reshape(
		graph, TRIGA_RESHAPE_TO,
		EMIT_JOIN(graph, boxes,
			  emit_slice(graph, both, 0, EMIT_INTS(graph, 1), EMIT_INTS(graph, 2))),
		EMIT_INTS(graph, 1, 2, -1));
}

static const struct triga_value *lower_prior_box(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct ssd_priors priors = {
		.cells = emit_dims(graph, layer_input(layer, 0), -2, TO_END),
		.offset = layer_float(layer, 13, 0),
		.clip = layer_int(layer, 8, 0),
	};
	int32_t width = layer_int(layer, 9, 0), height = layer_int(layer, 10, 0);
	const struct triga_value *image = NULL, *step;

	if (layer->input_count > 1)
		image = emit_dims(graph, layer_input(layer, 1), -2, TO_END);
	else if (width == NCNN_UNSET || height == NCNN_UNSET)
		return layer_refuse(layer, "MXNet's form, without an image, is not supported");
	read_prior_shapes(layer, &priors);
	read_variances(layer, 3, priors.variances);
	priors.image = choose_pair(graph, (float)height, (float)width, image);
	step = emit_binary(graph, TRIGA_DIV, priors.image,
			   emit_cast(graph, priors.cells, TRIGA_FLOAT32));
	if (layer_int(layer, 14, 0))
		step = emit_unary(graph, TRIGA_CEIL, step);
	priors.step = choose_pair(graph, layer_float(layer, 12, NCNN_UNSET),
				  layer_float(layer, 11, NCNN_UNSET), step);
	return layer_int(layer, 15, 0) ? centre_on_pixels(graph, &priors) :
					 emit_ssd_priors(graph, &priors);
}

static const struct triga_value *lower_detection_output(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct ssd_detection detection = {
		.coding = SSD_CENTRE_SIZE,
		.classes = layer_int(layer, 0, 0),
		.most_overlap = layer_float(layer, 1, 0.05f),
		.candidates = layer_range(layer, 2, 300, 0, INT32_MAX),
		.keep = layer_range(layer, 3, 100, 0, INT32_MAX),
		.least_score = layer_float(layer, 4, 0.5f),
		.by_score = true,
	};
	const struct triga_value *rows;

	if (detection.classes == NCNN_UNSET)
		return layer_refuse(layer,
				    "MXNet's form, without a number of classes, is not supported");
	layer_skip(layer, 5, 8);
	rows = emit_ssd_detections(graph, &detection, layer_input(layer, 0), layer_input(layer, 1),
				   layer_input(layer, 2));
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
			    emit_slice(graph, rows, 1, EMIT_INTS(graph, 1),
				       EMIT_INTS(graph, TO_END)),
			    EMIT_INTS(graph, 0));
}

/* [anchors, 2, 1, 1]: the width and height of each anchor of input @index. */
static const struct triga_value *read_anchors(struct ncnn_layer *layer, size_t index,
					      int32_t anchors)
{
	struct triga_graph *graph = layer->graph;
	size_t size_count, mask_count = 0;
	const union ncnn_number *sizes = layer_array(layer, 4, &size_count);
	const union ncnn_number *mask = layer->op->kind ? layer_array(layer, 5, &mask_count) : NULL;
	float chosen[SSD_MAX_SHAPES][2];

	if (layer->op->kind && (index + 1) * anchors > mask_count)
		return layer_invalid(layer, "it has no mask for input %zu", index);
	for (int32_t i = 0; i < anchors; i++) {
		float place = mask ? mask[index * anchors + i].real : (float)i;

		if (!(place >= 0 && 2 * floorf(place) + 2 <= (float)size_count))
			return layer_invalid(layer, "it has no size for anchor %g", place);
		for (size_t side = 0; side < 2; side++)
			chosen[i][side] = sizes[2 * (size_t)place + side].real;
	}
	return triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(anchors, 2, 1, 1), chosen,
					0);
}

/* What anchors are fractions of: the @cells, or in version 3 the image's whole pixels. */
static const struct triga_value *image_size(struct ncnn_layer *layer, size_t index,
					    const struct triga_value *cells)
{
	const union ncnn_number *strides;
	size_t count;

	if (!layer->op->kind)
		return cells;
	strides = layer_array(layer, 6, &count);
	if (index >= count)
		return layer_invalid(layer, "it has no scale for input %zu", index);
	return emit_unary(layer->graph, TRIGA_FLOOR,
			  emit_with(layer->graph, TRIGA_MUL, cells, strides[index].real));
}

static const struct triga_value *fields(struct triga_graph *graph, const struct triga_value *x,
					int64_t first, int64_t end)
{
	return emit_slice(graph, x, 1, EMIT_INTS(graph, first), EMIT_INTS(graph, end));
}

/* [2, height, width]: the column and the row of each cell. */
static const struct triga_value *cell_places(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *plane =
		EMIT_JOIN(graph, EMIT_INTS(graph, 1), emit_dims(graph, x, 2, 4));
	const struct triga_value *columns =
		emit_broadcast(graph, emit_positions(graph, emit_dim(graph, x, 3), 0), plane);
	const struct triga_value *rows =
		emit_broadcast(graph, emit_positions(graph, emit_dim(graph, x, 2), 1), plane);

	return emit_cast_like(graph, EMIT_JOIN(graph, columns, rows), x);
}

/* Version 3 has the score that ncnn computes, which is not quite the product of two sigmoids. */
static const struct triga_value *score_boxes(struct ncnn_layer *layer,
					     const struct triga_value *presence,
					     const struct triga_value *classes)
{
	struct triga_graph *graph = layer->graph;
	struct triga_softmax_attrs softmax = { .axis = 1 };
	const struct triga_value *odds;

	if (!layer->op->kind) {
		classes = TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &softmax, classes);
		return emit_binary(graph, TRIGA_MUL, emit_unary(graph, TRIGA_SIGMOID, presence),
				   emit_reduce(graph, TRIGA_REDUCE_MAX, classes,
					       EMIT_INTS(graph, 1), true));
	}
	odds = emit_with(graph, TRIGA_ADD,
			 emit_unary(graph, TRIGA_EXP,
				    emit_unary(graph, TRIGA_NEG,
					       emit_reduce(graph, TRIGA_REDUCE_MAX, classes,
							   EMIT_INTS(graph, 1), true))),
			 1);
	return emit_unary(graph, TRIGA_RECIPROCAL,
			  emit_with(graph, TRIGA_ADD,
				    emit_binary(graph, TRIGA_MUL,
						emit_unary(graph, TRIGA_EXP,
							   emit_unary(graph, TRIGA_NEG, presence)),
						odds),
				    1));
}

/* A row of (class, score, box) for each anchor of each cell of input @index. */
static const struct triga_value *decode_head(struct ncnn_layer *layer, size_t index)
{
	struct triga_graph *graph = layer->graph;
	struct triga_concat_attrs join = { .axis = 1 };
	int64_t class_count = layer_range(layer, 0, 20, 1, INT32_MAX);
	int32_t anchors = layer_range(layer, 1, 5, 1, SSD_MAX_SHAPES);
	const struct triga_value *x = layer_input_of_dims(layer, index, 3), *cells, *centres,
				 *halves, *classes, *labels, *rows;

	x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			 EMIT_JOIN(graph, EMIT_INTS(graph, anchors, YOLO_BOX_FIELDS + class_count),
				   emit_dims(graph, x, 2, 4)));
	cells = emit_cast_like(
		graph,
		emit_column(graph, EMIT_JOIN(graph, emit_dim(graph, x, 3), emit_dim(graph, x, 2)),
			    2),
		x);
	centres = emit_binary(graph, TRIGA_DIV,
			      emit_binary(graph, TRIGA_ADD,
					  emit_unary(graph, TRIGA_SIGMOID, fields(graph, x, 0, 2)),
					  cell_places(graph, x)),
			      cells);
	halves = emit_binary(graph, TRIGA_MUL, emit_unary(graph, TRIGA_EXP, fields(graph, x, 2, 4)),
			     read_anchors(layer, index, anchors));
	halves = emit_binary(graph, TRIGA_DIV, halves,
			     emit_with(graph, TRIGA_MUL, image_size(layer, index, cells), 2));
	classes = fields(graph, x, YOLO_BOX_FIELDS, TO_END);
	labels = emit_with(graph, TRIGA_ADD,
			   emit_cast_like(graph,
					  emit_reduce(graph, TRIGA_REDUCE_ARGMAX, classes,
						      EMIT_INTS(graph, 1), true),
					  x),
			   1);
	rows = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &join, labels,
			      score_boxes(layer, fields(graph, x, 4, YOLO_BOX_FIELDS), classes),
			      emit_binary(graph, TRIGA_SUB, centres, halves),
			      emit_binary(graph, TRIGA_ADD, centres, halves));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, emit_layout(graph, TRIGA_NHWC, rows, 4),
			    EMIT_INTS(graph, -1, 6));
}

/* Boxes of all classes suppress each other. */
static const struct triga_value *lower_yolo(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_host_attrs nms = { .function = "nms" };
	const struct triga_value *rows = decode_head(layer, 0), *boxes, *scores, *overlap, *least,
				 *found[2] = { 0 };

	for (size_t i = 1; i < layer->input_count; i++)
		rows = EMIT_JOIN(graph, rows, decode_head(layer, i));
	boxes = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, fields(graph, rows, 2, 6),
			     EMIT_INTS(graph, 0));
	scores = emit_reshape(graph, TRIGA_RESHAPE_TO, fields(graph, rows, 1, 2),
			      EMIT_INTS(graph, 1, 1, -1));
	overlap = emit_like(graph, rows, layer_float(layer, 3, 0.45f));
	least = emit_like(graph, rows, nextafterf(layer_float(layer, 2, 0.01f), -INFINITY));
	triga_graph_add_node(graph, TRIGA_OP_HOST, &nms, sizeof(nms),
			     TRIGA_INPUTS(boxes, scores,
					  emit_scalar(graph, emit_dim(graph, rows, 0)), overlap,
					  least),
			     found);
	found[0] =
		fields(graph, emit_slice(graph, found[0], 0, EMIT_INTS(graph, 0), found[1]), 2, 3);
	return emit_gather(graph, rows, 0,
			   triga_graph_add_transpose(graph, found[0], (const int32_t[]){ 1, 0 },
						     2));
}

static const struct triga_value *lower_grid_sample(struct ncnn_layer *layer)
{
	static const enum triga_resize_mode modes[] = { TRIGA_RESIZE_LINEAR, TRIGA_RESIZE_NEAREST,
							TRIGA_RESIZE_CUBIC };
	struct triga_graph *graph = layer->graph;
	struct triga_grid_sample_attrs attrs = {
		.mode = modes[layer_range(layer, 0, 1, 1, 3) - 1],
		.outside = TRIGA_OUTSIDE_ZERO + layer_range(layer, 1, 1, 1, 3) - 1,
		.coordinates = layer_int(layer, 2, 0) ? TRIGA_COORDINATES_CENTRES :
							TRIGA_COORDINATES_EDGES,
	};
	const struct triga_value *x = layer_input(layer, 0), *grid = layer_input(layer, 1);
	int rank = layer_rank(layer, x);

	if (layer_int(layer, 3, 0))
		grid = emit_layout(graph, TRIGA_NHWC, grid, rank);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_GRID_SAMPLE, &attrs,
			   emit_layout(graph, TRIGA_NHWC, x, rank), grid);
	return emit_layout(graph, TRIGA_NCHW, x, rank);
}

const struct ncnn_op ncnn_detection_ops[] = {
	{ "DetectionOutput", lower_detection_output },
	{ "GridSample", lower_grid_sample, 3 },
	{ "PriorBox", lower_prior_box, 3 },

	{ "YoloDetectionOutput", lower_yolo, 3, false },
	{ "Yolov3DetectionOutput", lower_yolo, 3, true },
	{ 0 },
};

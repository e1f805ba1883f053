// SPDX-License-Identifier: MIT
/* The ops of detectors. */
#include <math.h>

#include "common/postprocess.h"
#include "common/ssd.h"
#include "mnn/node.h"

enum prior_field {
	PRIOR_LEAST_SIZES,
	PRIOR_MOST_SIZES,
	PRIOR_RATIOS,
	PRIOR_VARIANCES,
	PRIOR_FLIP,
	PRIOR_CLIP,
	PRIOR_IMAGE_WIDTH,
	PRIOR_STEP_WIDTH = 8,
	PRIOR_OFFSET = 10,
};

static void read_prior_shapes(struct mnn_node *node, struct ssd_priors *priors)
{
	struct flat_vector least = flat_vector(node->params, PRIOR_LEAST_SIZES, FLAT_F32);
	struct flat_vector most = flat_vector(node->params, PRIOR_MOST_SIZES, FLAT_F32);
	struct flat_vector list = flat_vector(node->params, PRIOR_RATIOS, FLAT_F32);
	float given[SSD_MAX_SHAPES], ratios[SSD_MAX_SHAPES];
	size_t count;

	if (list.count > SSD_MAX_SHAPES || least.count > SSD_MAX_SHAPES ||
	    (most.count && most.count != least.count)) {
		node_invalid(node, "its lists of sizes differ in length, or are too long");
		return;
	}
	for (size_t i = 0; i < list.count; i++)
		given[i] = flat_float_at(list, i);
	count = ssd_distinct_ratios(given, list.count, flat_bool(node->params, PRIOR_FLIP, false),
				    ratios);
	for (size_t i = 0; i < least.count; i++)
		ssd_add_shapes(priors, flat_float_at(least, i), flat_float_at(most, i), ratios,
			       count);
}

/* A height and a width, each stated from @width_field on, or else taken from @otherwise. */
static const struct triga_value *choose_pair(struct mnn_node *node, unsigned int width_field,
					     const struct triga_value *otherwise)
{
	struct triga_graph *graph = node->graph;
	int32_t width = flat_int(node->params, width_field, 0),
		height = flat_int(node->params, width_field + 1, 0);
	const struct triga_value *stated = emit_ssd_pair(graph, (float)height, (float)width);

	if (width > 0 && height > 0)
		return stated;
	return emit_select(graph, emit_with(graph, TRIGA_LESS_EQUAL, stated, 0),
			   emit_cast(graph, otherwise, TRIGA_FLOAT32), stated);
}

static const struct triga_value *lower_prior_box(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct flat_vector variances = flat_vector(node->params, PRIOR_VARIANCES, FLAT_F32);
	struct ssd_priors priors = {
		.cells = emit_dims(graph, node_image(node, TRIGA_NCHW, 4), 2, 4),
		.offset = flat_float(node->params, PRIOR_OFFSET, 0),
		.clip = flat_bool(node->params, PRIOR_CLIP, false),
	};
	const struct triga_value *image = node_optional(node, 1);

	if (variances.count != 4)
		return node_invalid(node, "it has %zu variances, but needs 4", variances.count);
	for (size_t i = 0; i < 4; i++)
		priors.variances[i] = flat_float_at(variances, i);
	read_prior_shapes(node, &priors);
	priors.image =
		choose_pair(node, PRIOR_IMAGE_WIDTH, image ? emit_dims(graph, image, 2, 4) : NULL);
	priors.step = choose_pair(node, PRIOR_STEP_WIDTH,
				  emit_binary(graph, TRIGA_DIV, priors.image,
					      emit_cast(graph, priors.cells, TRIGA_FLOAT32)));
	node->format = MNN_NC4HW4;
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, emit_ssd_priors(graph, &priors),
			    EMIT_INTS(graph, 3));
}

/* [1, 1, detections, 6]. Of Caffe's options MNN heeds only these. */
static const struct triga_value *lower_detection_output(struct mnn_node *node)
{
	enum {
		CLASSES,
		OVERLAP,
		CANDIDATES,
		KEEP,
		LEAST_SCORE
	};
	struct triga_graph *graph = node->graph;
	struct ssd_detection detection = {
		.coding = SSD_CENTRE_SIZE,
		.classes = flat_int(node->params, CLASSES, 0),
		.most_overlap = flat_float(node->params, OVERLAP, 0),
		.candidates = -1,
		.keep = flat_int(node->params, KEEP, 0),
		.least_score = flat_float(node->params, LEAST_SCORE, 0),
		.by_score = true,
	};
	const struct triga_value *rows = emit_ssd_detections(
		graph, &detection, node_input(node, 0), node_input(node, 1), node_input(node, 2));

	node->format = MNN_NC4HW4;
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
			    emit_slice(graph, rows, 1, EMIT_INTS(graph, 1),
				       EMIT_INTS(graph, TO_END)),
			    EMIT_INTS(graph, 0, 1));
}

static const struct triga_value *lower_post_process(struct mnn_node *node)
{
	enum {
		MOST,
		MOST_CLASSES,
		MOST_PER_CLASS,
		LEAST_SCORE,
		OVERLAP,
		CLASSES,
		BY_CLASS,
		SCALES
	};
	struct flat_table params = node->params;
	struct postprocess options = {
		.max_detections = flat_int(params, MOST, 0),
		.max_classes_per_detection = flat_int(params, MOST_CLASSES, 0),
		.detections_per_class = flat_int(params, MOST_PER_CLASS, 0),
		.num_classes = flat_int(params, CLASSES, 0),
		.use_regular_nms = flat_bool(params, BY_CLASS, false),
		.nms_score_threshold = flat_float(params, LEAST_SCORE, 0),
		.nms_iou_threshold = flat_float(params, OVERLAP, 0),
	};

	if (node->output_count != 4)
		return node_invalid(node, "it has %zu outputs, but needs 4", node->output_count);
	for (size_t i = 0; i < 4; i++)
		options.scales[i] = flat_float_at(flat_vector(params, SCALES, FLAT_F32), i);
	postprocess_emit(node->graph, &options, node_input(node, 0), node_input(node, 1),
			 node_input(node, 2), node->outputs);
	return node->outputs[0];
}

/* With scores by image and class it is ONNX's op, which gives (image, class, box). */
static const struct triga_value *lower_nms(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_host_attrs attrs = { .function = "nms" };
	const struct triga_value *boxes = node_input(node, 0), *scores = node_input(node, 1);
	const struct triga_value *most =
		emit_scalar(graph, tf_list(graph, node_input(node, 2), "the count"));
	const struct triga_value *overlap = node_optional(node, 3) ?: emit_like(graph, boxes, 0);
	const struct triga_value *none = emit_like(graph, boxes, -INFINITY);
	const struct triga_value *least = node_optional(node, 4) ?: none;
	const struct triga_value *found[2] = { 0 };

	if (checked_rank(graph, scores, 1) == 1)
		return emit_cast(graph,
				 tf_nms(graph, boxes, scores, most, overlap, least, false, NULL),
				 TRIGA_INT32);
	triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs),
			     TRIGA_INPUTS(boxes, scores, most, emit_scalar(graph, overlap),
					  emit_scalar(graph, least)),
			     found);
	return emit_cast(graph, emit_slice(graph, found[0], 0, EMIT_INTS(graph, 0), found[1]),
			 TRIGA_INT32);
}

static const struct triga_value *lower_crop_and_resize(struct mnn_node *node)
{
	enum {
		OUTSIDE,
		METHOD
	};
	bool nearest = node_choice(node, node->params, METHOD, FLAT_I8, 1, "method");

	return tf_crop_and_resize(node->graph, node_input(node, 0), node_input(node, 1),
				  node_input(node, 2), node_input(node, 3),
				  nearest ? TRIGA_RESIZE_NEAREST : TRIGA_RESIZE_LINEAR,
				  flat_float(node->params, OUTSIDE, 0));
}

/* Without a third input, each region starts with the index of its image. */
static const struct triga_value *lower_roi_align(struct mnn_node *node)
{
	enum {
		WIDTH,
		HEIGHT,
		SCALE,
		SAMPLES,
		ALIGNED,
		POOL_TYPE,
		GRADIENT
	};
	struct triga_graph *graph = node->graph;
	struct flat_table params = node->params;
	int32_t samples = flat_int(params, SAMPLES, -1);
	struct triga_host_attrs attrs = {
		.function = "roi_align",
		.ints = { flat_int(params, HEIGHT, 0), flat_int(params, WIDTH, 0),
			  samples > 0 ? samples : 0, !flat_byte(params, POOL_TYPE, 1),
			  flat_bool(params, ALIGNED, false) },
		.floats = { flat_float(params, SCALE, 0) },
	};
	const struct triga_value *regions = emit_reshape(graph, TRIGA_RESHAPE_FLATTEN,
							 node_input(node, 1), EMIT_INTS(graph, 1));
	const struct triga_value *images = node_optional(node, 2), *y;

	if (flat_bool(params, GRADIENT, false))
		return node_refuse(node, "its gradient is not supported");
	if (!images) {
		images = emit_slice(graph, regions, 1, EMIT_INTS(graph, 0), EMIT_INTS(graph, 1));
		regions = emit_slice(graph, regions, 1, EMIT_INTS(graph, 1),
				     EMIT_INTS(graph, TO_END));
	}
	images = emit_reshape(graph, TRIGA_RESHAPE_TO, emit_cast(graph, images, TRIGA_INT64),
			      EMIT_INTS(graph, -1));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, node_image(node, TRIGA_NHWC, 4), regions,
			   images);
	return node_image_result(node, TRIGA_NHWC, y, 4);
}

static const struct triga_value *lower_roi_pooling(struct mnn_node *node)
{
	enum {
		WIDTH,
		HEIGHT,
		SCALE
	};
	struct triga_graph *graph = node->graph;
	struct triga_host_attrs attrs = {
		.function = "roi_pool",
		.ints = { flat_int(node->params, HEIGHT, 0), flat_int(node->params, WIDTH, 0) },
		.floats = { flat_float(node->params, SCALE, 0) },
	};
	const struct triga_value *regions =
		triga_graph_add_reshape(graph, node_input(node, 1), TRIGA_SHAPE(-1, 5));
	const struct triga_value *y = TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs,
						     node_image(node, TRIGA_NHWC, 4), regions);

	return node_image_result(node, TRIGA_NHWC, y, 4);
}

const struct mnn_op mnn_detection_ops[] = {
	{ "CropAndResize", lower_crop_and_resize, PARAMS_CROP_AND_RESIZE },
	{ "DetectionOutput", lower_detection_output, PARAMS_DETECTION_OUTPUT },
	{ "DetectionPostProcess", lower_post_process, PARAMS_POST_PROCESS },
	{ "NonMaxSuppressionV2", lower_nms },
	{ "PriorBox", lower_prior_box, PARAMS_PRIOR_BOX },
	{ "ROIAlign", lower_roi_align, PARAMS_ROI },
	{ "ROIPooling", lower_roi_pooling, PARAMS_ROI },
	{ 0 },
};

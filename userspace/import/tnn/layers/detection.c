// SPDX-License-Identifier: MIT
/* The layers of detectors. */
#include <math.h>

#include "common/postprocess.h"
#include "common/ssd.h"
#include "tnn/net.h"

static size_t read_floats(struct tnn_layer *layer, float *floats, size_t room)
{
	size_t count = param_count(layer, room);

	for (size_t i = 0; i < count; i++)
		floats[i] = param_float(layer, 0);
	return count;
}

/* The converter has flipped the ratios already, and put a 1 among them. Returns the others. */
static size_t read_ratios(struct tnn_layer *layer, float ratios[SSD_MAX_SHAPES])
{
	size_t count = read_floats(layer, ratios, SSD_MAX_SHAPES), others = 0;

	for (size_t i = 0; i < count; i++) {
		if (fabsf(ratios[i] - 1) >= 1e-6f)
			ratios[others++] = ratios[i];
	}
	if (others + 1 != count)
		triga_graph_fail(layer->graph, -EINVAL,
				 "exactly one of its aspect ratios must be 1");
	return others;
}

/* A width and a height, of which TNN reads the whole part. */
static const struct triga_value *read_pair(struct tnn_layer *layer)
{
	float width = truncf(param_float(layer, 0));

	return emit_ssd_pair_if_set(layer->graph, truncf(param_float(layer, 0)), width);
}

static const struct triga_value *lower_prior_box(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *map = layer_input(layer, 0);
	float ratios[SSD_MAX_SHAPES];
	struct ssd_sizes sizes = { .ratios = ratios };
	struct ssd_priors priors = { .cells = emit_dims(graph, map, 2, 4) };

	sizes.least_count = read_floats(layer, sizes.least, SSD_MAX_SHAPES);
	sizes.most_count = read_floats(layer, sizes.most, SSD_MAX_SHAPES);
	priors.clip = param_flag(layer, "clip", false);
	param_flag(layer, "flip", false);
	sizes.variance_count = read_floats(layer, sizes.variances, 4);
	sizes.ratio_count = read_ratios(layer, ratios);
	ssd_set_sizes(graph, &priors, &sizes);
	priors.image = read_pair(layer);
	priors.step = read_pair(layer);
	priors.offset = param_float(layer, 0.5f);
	if (!priors.image)
		priors.image = emit_dims(graph, layer_input(layer, 1), 2, 4);
	else if (layer->input_count > 1)
		layer_input(layer, 1);
	return triga_graph_add_reshape(graph, emit_ssd_priors(graph, &priors),
				       TRIGA_SHAPE(1, 2, -1, 1));
}

static const struct triga_value *lower_detection_output(struct tnn_layer *layer)
{
	static const float ones[4] = { 1, 1, 1, 1 };
	struct triga_graph *graph = layer->graph;
	struct ssd_detection detection = { .mark_empty = true };
	const struct triga_value *inputs[3], *rows;

	for (size_t i = 0; i < 3; i++)
		inputs[i] = layer_input(layer, i);
	detection.classes = param_size(layer, "the number of classes", 0);
	detection.box_per_class = !param_flag(layer, "share_location", false);
	detection.background = param_int(layer, 0);
	detection.variances = param_flag(layer, "variance_encoded_in_target", false) ? ones : NULL;
	detection.coding = param_within(layer, "code_type", 0, SSD_CORNER, SSD_CORNER_SIZE);
	detection.keep = param_int(layer, 0);
	detection.least_score = param_float(layer, 0);
	detection.most_overlap = param_float(layer, 0);
	detection.candidates = param_int(layer, 0);
	if (param_float(layer, 1) < 1)
		return layer_refuse(layer, "an eta below 1 is not supported");
	rows = emit_ssd_detections(graph, &detection, inputs[0], inputs[1], inputs[2]);
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, rows, EMIT_INTS(graph, 0, 1));
}

/* Input @index, [1, numbers, boxes, 1], as [1, boxes, @count] with the numbers from @first on. */
static const struct triga_value *by_box(struct tnn_layer *layer, size_t index, int64_t first,
					int64_t count)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, index), *start = EMIT_INTS(graph, first);

	x = emit_slice(graph, x, 1, start, EMIT_INTS(graph, first < 0 ? TO_END : first + count));
	return triga_graph_add_reshape(graph, emit_layout(graph, TRIGA_NHWC, x, 4),
				       TRIGA_SHAPE(1, -1, count));
}

/* TFLite's op, with the anchors as its weights, and axes of length 1 up to rank 4. */
static const struct triga_value *lower_post_process(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *encodings = by_box(layer, 0, 0, 4), *scores;
	const struct triga_value *anchors = layer_weights(layer, 0), *results[4] = { 0 };
	struct postprocess options = { 0 };

	options.max_detections = param_size(layer, "max_detections", 0);
	options.max_classes_per_detection = param_size(layer, "max_classes_per_detection", 0);
	options.detections_per_class = param_int(layer, 0);
	options.use_regular_nms = param_flag(layer, "use_regular_nms", false);
	options.nms_score_threshold = param_float(layer, 0);
	options.nms_iou_threshold = param_float(layer, 0);
	options.num_classes = param_size(layer, "the number of classes", 0);
	for (size_t i = 0; i < 4; i++)
		options.scales[i] = param_float(layer, 0);
	param_flag(layer, "has_anchors", true);
	anchors = triga_graph_add_reshape(
		graph, anchors, TRIGA_SHAPE(param_size(layer, "the number of anchors", 0), 4));
	param_only(layer, "an anchor's length", 4);
	scores = by_box(layer, 1, -options.num_classes, options.num_classes);
	postprocess_emit(graph, &options, encodings, scores, anchors, results);
	for (size_t i = 0; i < 4 && i < layer->output_count && !triga_graph_status(graph); i++)
		layer->outputs[i] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, results[i],
						 emit_axes(graph, rank_of(results[i]), 4));
	return layer->outputs[0];
}

/* ONNX's op, with its three limits as parameters. */
static const struct triga_value *lower_nms(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_host_attrs attrs = { .function = "nms" };
	const struct triga_value *inputs[5], *found[2];

	for (size_t i = 0; i < 2; i++)
		inputs[i] = layer_input(layer, i);
	attrs.ints[0] = param_flag(layer, "center_point_box", false);
	inputs[2] = triga_graph_add_scalar(graph, TRIGA_INT64, param_int(layer, 0));
	for (size_t i = 3; i < 5; i++)
		inputs[i] = triga_graph_add_scalar(graph, TRIGA_FLOAT32, param_float(layer, 0));
	triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs, 5, found);
	return emit_slice(graph, emit_cast(graph, found[0], TRIGA_INT32), 0, EMIT_INTS(graph, 0),
			  found[1]);
}

static const struct triga_value *lower_roi_align(struct tnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_host_attrs attrs = { .function = "roi_align" };
	const struct triga_value *x = emit_layout(graph, TRIGA_NHWC, layer_input(layer, 0), 4);
	const struct triga_value *regions = layer_input(layer, 1);

	attrs.ints[3] = !param_flag(layer, "the mode", true);
	for (int i = 0; i < 3; i++)
		attrs.ints[i] = param_int(layer, 0);
	attrs.floats[0] = param_float(layer, 0);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, x, regions, layer_operand(layer, 2));
	return emit_layout(graph, TRIGA_NCHW, x, 4);
}

const struct tnn_op tnn_detection_ops[] = {
	{ "DetectionOutput", lower_detection_output },
	{ "DetectionPostProcess", lower_post_process, 0, RESOURCE_NAMED },
	{ "NonMaxSuppression", lower_nms },
	{ "PriorBox", lower_prior_box },
	{ "RoiAlign", lower_roi_align },
	{ 0 },
};

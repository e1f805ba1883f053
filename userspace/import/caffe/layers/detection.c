// SPDX-License-Identifier: MIT
/* The layers of the forks of SSD and Fast R-CNN. */
#include <float.h>

#include "caffe/net.h"
#include "common/ssd.h"

static const struct triga_value *lower_normalize(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	bool shared = message_flag(layer->param, "channel_shared", true);
	struct ssd_normalise normalise = { .across_channels = true };

	normalise.across_space = message_flag(layer->param, "across_spatial", true);
	normalise.epsilon = message_float(layer->param, "eps", 1e-10f);
	return emit_ssd_normalise(layer->graph, &normalise, x,
				  layer_weights(layer, TRIGA_SHAPE(shared ? 1 : dim_of(x, 1))));
}

/* From the field @both, or from @height and @width; NULL if one of the two is not above 0. */
static const struct triga_value *read_pair(struct caffe_layer *layer, const char *both,
					   const char *height, const char *width)
{
	float fallback = message_float(layer->param, both, 0);
	float first = message_float(layer->param, height, fallback);

	return emit_ssd_pair_if_set(layer->graph, first,
				    message_float(layer->param, width, fallback));
}

static const struct triga_value *lower_prior_box(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct message param = layer->param;
	float given[SSD_MAX_SHAPES], ratios[SSD_MAX_SHAPES];
	struct ssd_priors priors = { .offset = message_float(param, "offset", 0.5f) };
	struct ssd_sizes sizes = { .ratios = ratios };
	size_t count = message_floats(param, "aspect_ratio", given, SSD_MAX_SHAPES);

	sizes.ratio_count =
		ssd_distinct_ratios(given, count, message_flag(param, "flip", true), ratios);
	sizes.least_count = message_floats(param, "min_size", sizes.least, SSD_MAX_SHAPES);
	sizes.most_count = message_floats(param, "max_size", sizes.most, SSD_MAX_SHAPES);
	sizes.variance_count = message_floats(param, "variance", sizes.variances, 4);
	ssd_set_sizes(graph, &priors, &sizes);
	priors.clip = message_flag(param, "clip", false);
	priors.cells = emit_dims(graph, layer_input(layer, 0), 2, 4);
	priors.step = read_pair(layer, "step", "step_h", "step_w");
	priors.image = read_pair(layer, "img_size", "img_h", "img_w");
	if (!priors.image)
		priors.image = emit_dims(graph, layer_input(layer, 1), 2, 4);
	else if (layer->input_count > 1)
		layer_input(layer, 1);
	return emit_ssd_priors(graph, &priors);
}

/* What is saved or shown changes no result, and a fourth bottom is the image to show it on. */
static const struct triga_value *lower_detection_output(struct caffe_layer *layer)
{
	static const float ones[4] = { 1, 1, 1, 1 };
	struct triga_graph *graph = layer->graph;
	struct message param = layer->param, nms = message_child(param, "nms_param");
	struct ssd_detection detection = { .mark_empty = true };
	const struct triga_value *priors = layer_input(layer, 2), *rows;

	detection.classes = message_size(param, "num_classes", 0);
	detection.coding = message_enum(param, "code_type", "CORNER CENTER_SIZE CORNER_SIZE",
					SSD_CORNER, SSD_CORNER);
	detection.background = message_int(param, "background_label_id", 0);
	detection.box_per_class = !message_flag(param, "share_location", true);
	detection.variances = message_flag(param, "variance_encoded_in_target", false) ? ones :
											 NULL;
	detection.least_score = message_float(param, "confidence_threshold", -FLT_MAX);
	detection.keep = message_int(param, "keep_top_k", -1);
	detection.clip = message_flag(param, "clip", false); /* OpenCV's addition */
	detection.most_overlap = message_float(nms, "nms_threshold", 0.3f);
	detection.candidates = message_int(nms, "top_k", -1);
	if (message_float(nms, "eta", 1) != 1)
		return layer_refuse(layer, "an \"eta\" other than 1 is not supported");
	if (message_flag(param, "visualize", false) && layer->input_count > 3)
		layer_input(layer, 3);
	message_skip(param, "save_output_param visualize_threshold save_file");
	rows = emit_ssd_detections(graph, &detection, layer_input(layer, 0), layer_input(layer, 1),
				   priors);
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, rows, EMIT_INTS(graph, 0, 1));
}

/* A region is five numbers: its image, and two corners in pixels. */
static const struct triga_value *lower_roi_pooling(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_host_attrs attrs = { .function = "roi_pool" };
	const struct triga_value *x = emit_layout(graph, TRIGA_NHWC, layer_input(layer, 0), 4);
	const struct triga_value *regions =
		triga_graph_add_reshape(graph, layer_input(layer, 1), TRIGA_SHAPE(-1, 5));

	attrs.ints[0] = message_size(layer->param, "pooled_h", 0);
	attrs.ints[1] = message_size(layer->param, "pooled_w", 0);
	attrs.floats[0] = message_float(layer->param, "spatial_scale", 1);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, x, regions);
	return emit_layout(graph, TRIGA_NCHW, x, 4);
}

const struct caffe_op caffe_detection_ops[] = {
	{ "DetectionOutput", lower_detection_output, "detection_output_param" },
	{ "Normalize", lower_normalize, "norm_param" },
	{ "PriorBox", lower_prior_box, "prior_box_param" },
	{ "ROIPooling", lower_roi_pooling, "roi_pooling_param" },
	{ 0 },
};

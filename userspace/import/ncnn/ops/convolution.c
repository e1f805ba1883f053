// SPDX-License-Identifier: MIT
/* Convolutions over one to three axes, and the ops that share their windows. */
#include "ncnn/layer.h"

#define PAD_SAME_UPPER (-233)
#define PAD_SAME_LOWER (-234)

/* Of parameter 8. */
#define INT8_ONE_SCALE 2
#define INT8_REQUANTISED 100

/* An op's kind. */
enum {
	GROUPED = 1
};

/* The axes are in our order, with the width last. */
struct geometry {
	int spatial;
	int32_t kernel[TRIGA_MAX_SPATIAL];
	struct triga_window window;
	int32_t outputs;
	int32_t groups;
};

/* @keys are for width, height and depth. The width is the default of the others. */
static void read_sizes(struct ncnn_layer *layer, int spatial, const int keys[TRIGA_MAX_SPATIAL],
		       int32_t fallback, int32_t least, int32_t *sizes)
{
	for (int i = 0; i < spatial && i < TRIGA_MAX_SPATIAL; i++)
		sizes[spatial - 1 - i] = layer_range(
			layer, keys[i], i ? sizes[spatial - 1] : fallback, least, INT32_MAX);
}

static void read_pads(struct ncnn_layer *layer, int spatial, struct triga_window *window)
{
	int32_t mark;
	bool padded = false;

	read_sizes(layer, spatial, (const int[]){ 4, 14, 24 }, 0, PAD_SAME_LOWER, window->before);
	mark = window->before[spatial - 1];
	for (int axis = 0; axis < spatial; axis++) {
		int32_t before = window->before[axis];
		int32_t after = layer_int(layer, 15 + spatial - 1 - axis, before);

		if (mark <= PAD_SAME_UPPER ? before != mark || after != mark :
					     before < 0 || after < 0)
			layer_refuse(
				layer,
				"negative pads are supported only if all are -233, or all are -234");
		padded |= mark >= 0;
		window->after[axis] = after;
	}
	if (padded)
		return;
	window->padding = mark == PAD_SAME_UPPER ? TRIGA_PADDING_SAME_UPPER :
						   TRIGA_PADDING_SAME_LOWER;
	for (int axis = 0; axis < spatial; axis++) {
		window->before[axis] = 0;
		window->after[axis] = 0;
	}
}

static void read_window(struct ncnn_layer *layer, int spatial, struct geometry *geometry)
{
	*geometry = (struct geometry){ .spatial = spatial };
	read_sizes(layer, spatial, (const int[]){ 1, 11, 21 }, 1, 0, geometry->kernel);
	read_sizes(layer, spatial, (const int[]){ 2, 12, 22 }, 1, 1, geometry->window.dilations);
	read_sizes(layer, spatial, (const int[]){ 3, 13, 23 }, 1, 1, geometry->window.strides);
	read_pads(layer, spatial, &geometry->window);
}

static void read_geometry(struct ncnn_layer *layer, struct geometry *geometry)
{
	read_window(layer, layer->op->takes - 1, geometry);
	geometry->outputs = layer_int(layer, 0, 0);
	geometry->groups = layer->op->kind == GROUPED ? layer_range(layer, 7, 1, 1, INT32_MAX) : 1;
}

/* [outputs, inputs of one group, kernel...], with no inputs if the sizes do not fit. */
static struct triga_shape stored_shape(struct ncnn_layer *layer, const struct geometry *geometry)
{
	struct triga_shape shape = { .rank = geometry->spatial + 2,
				     .dims = { geometry->outputs, 1 } };
	int64_t count = layer_int(layer, 6, 0), slice;

	for (int axis = 0; axis < geometry->spatial; axis++)
		shape.dims[axis + 2] = geometry->kernel[axis];
	slice = triga_shape_elements(&shape);
	shape.dims[1] = slice > 0 && count > 0 && count % slice == 0 ? count / slice : 0;
	return shape;
}

static int64_t input_channels(struct ncnn_layer *layer)
{
	struct geometry geometry;

	read_geometry(layer, &geometry);
	return layer->input_count > 1 ? 0 :
					stored_shape(layer, &geometry).dims[1] * geometry.groups;
}

struct filters {
	const struct triga_value *weights;
	const struct triga_value *bias;
};

/* @dynamic_key: the parameter that makes them inputs. */
static struct filters read_filters(struct ncnn_layer *layer, const struct geometry *geometry,
				   int dynamic_key, bool int8)
{
	struct triga_graph *graph = layer->graph;
	struct triga_shape shape = stored_shape(layer, geometry);
	bool biased = layer_int(layer, 5, 0);
	struct filters filters = { 0 };

	if (geometry->spatial < TRIGA_MAX_SPATIAL && layer_int(layer, dynamic_key, 0)) {
		filters.weights = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE,
					       layer_input_of_dims(layer, 1, shape.rank),
					       EMIT_INTS(graph, 0));
		if (biased)
			filters.bias = emit_reshape(graph, TRIGA_RESHAPE_TO, layer_input(layer, 2),
						    EMIT_INTS(graph, -1));
		return filters;
	}
	if (!shape.dims[1] || geometry->outputs % geometry->groups)
		layer_invalid(layer, "%d weights do not fit its kernel, %d outputs and %d groups",
			      layer_int(layer, 6, 0), geometry->outputs, geometry->groups);
	filters.weights = int8 ? layer_weights_or_bytes(layer, &shape) :
				 layer_weights(layer, &shape);
	if (biased)
		filters.bias = layer_floats(layer, TRIGA_SHAPE(geometry->outputs));
	return filters;
}

/* The window itself pads with zeros only. */
static const struct triga_value *
pad_with_value(struct ncnn_layer *layer, const struct triga_value *x, struct geometry *geometry)
{
	struct triga_graph *graph = layer->graph;
	struct triga_window *window = &geometry->window;
	float value = layer_float(layer, 18, 0);
	int64_t pads[2 * TRIGA_MAX_SPATIAL];
	int spatial = geometry->spatial;

	if (!value)
		return x;
	if (window->padding != TRIGA_PADDING_EXPLICIT || layer_int(layer, 8, 0))
		return layer_refuse(layer,
				    "a pad value is not supported with SAME padding or int8");
	for (int axis = 0; axis < spatial; axis++) {
		pads[axis] = window->before[axis];
		pads[spatial + axis] = window->after[axis];
		window->before[axis] = 0;
		window->after[axis] = 0;
	}
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(x, triga_graph_add_ints(graph, pads, 2 * spatial),
						 emit_like(graph, x, value),
						 emit_axes(graph, 2, spatial + 2)),
				    NULL);
}

/* To ncnn, a matrix is also an image of one channel. */
static const struct triga_value *read_image(struct ncnn_layer *layer, int spatial)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);

	if (spatial == 2 && rank_of(x) == 3)
		return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 1));
	return layer_input_of_dims(layer, 0, spatial + 1);
}

static int32_t count_scales(struct ncnn_layer *layer, const struct geometry *geometry, int int8)
{
	if (layer->op->kind != GROUPED)
		return geometry->outputs;
	if (int8 % INT8_REQUANTISED < 1 || int8 % INT8_REQUANTISED > INT8_ONE_SCALE)
		layer_refuse(layer, "parameter 8 is %d, which is not supported", int8);
	return int8 % INT8_REQUANTISED == INT8_ONE_SCALE ? 1 : geometry->groups;
}

static const struct triga_value *lower_convolution(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_conv_attrs attrs = { 0 };
	struct geometry geometry;
	struct filters filters;
	const struct triga_value *x = layer_input(layer, 0);
	bool is_planar = layer->op->takes == 3;
	bool is_vector = is_planar && rank_of(x) == 2 && layer->op->kind != GROUPED;
	int int8 = is_planar ? layer_range(layer, 8, 0, 0, INT8_REQUANTISED + INT8_ONE_SCALE) : 0;

	read_geometry(layer, &geometry);
	filters = read_filters(layer, &geometry, 19, int8);
	is_vector &= geometry.kernel[0] == 1 && geometry.kernel[1] == 1;
	if (!is_vector)
		x = read_image(layer, geometry.spatial);
	if (int8) {
		const struct triga_value *scales =
			layer_floats(layer, TRIGA_SHAPE(count_scales(layer, &geometry, int8)));

		filters.weights = layer_scale_rows(layer, filters.weights, scales);
		x = layer_round_blob(layer, x);
	}
	if (is_vector) {
		x = emit_dense(graph, x,
			       emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, filters.weights,
					    EMIT_INTS(graph, 1)),
			       filters.bias);
	} else {
		x = pad_with_value(layer, x, &geometry);
		attrs.groups = geometry.groups;
		attrs.window = geometry.window;
		x = nchw_convolve(graph, TRIGA_OP_CONV, &attrs, sizeof(attrs), x, filters.weights,
				  filters.bias);
	}
	x = layer_activate(layer, x);
	return int8 > INT8_REQUANTISED ? layer_round_blob(layer, x) : x;
}

/* From [O, C / groups, kernel...] to [C, O / groups, kernel...]. */
static const struct triga_value *swap_channels(struct triga_graph *graph,
					       const struct triga_value *weights, int32_t groups)
{
	struct triga_shape shape = *triga_value_shape(weights);
	int64_t outputs = shape.dims[0] / groups, inputs = shape.dims[1];

	if (!weights)
		return NULL;
	weights = emit_reshape(graph, TRIGA_RESHAPE_TO, weights,
			       EMIT_INTS(graph, groups, outputs, inputs, -1));
	weights = triga_graph_add_transpose(graph, weights, (const int32_t[]){ 0, 2, 1, 3 }, 4);
	shape.dims[0] = inputs * groups;
	shape.dims[1] = outputs;
	return triga_graph_add_reshape(graph, weights, &shape);
}

/* ncnn cuts to the stated size only with SAME padding, and pads only then. */
static void read_output_size(struct ncnn_layer *layer, int spatial,
			     struct triga_deconv_attrs *attrs)
{
	static const int size_keys[2][TRIGA_MAX_SPATIAL] = { { 20, 21 }, { 25, 26, 27 } };
	int32_t size[TRIGA_MAX_SPATIAL];
	bool sized = true, padded = false;

	read_sizes(layer, spatial, (const int[]){ 18, 19, 20 }, 0, 0, attrs->extra);
	read_sizes(layer, spatial, size_keys[spatial == TRIGA_MAX_SPATIAL], 0, 0, size);
	for (int axis = 0; axis < spatial; axis++) {
		sized &= size[axis] > 0;
		padded |= attrs->window.before[axis] || attrs->window.after[axis];
	}
	if (!sized || padded) {
		attrs->window.padding = TRIGA_PADDING_EXPLICIT;
		return;
	}
	if (attrs->window.padding == TRIGA_PADDING_EXPLICIT)
		layer_invalid(layer, "it has an output size, but its pads are not -233 or -234");
	for (int axis = 0; axis < spatial; axis++)
		attrs->size[axis] = size[axis];
}

static const struct triga_value *lower_deconvolution(struct ncnn_layer *layer)
{
	struct triga_deconv_attrs attrs = { 0 };
	struct geometry geometry;
	struct filters filters;
	const struct triga_value *x;

	read_geometry(layer, &geometry);
	filters = read_filters(layer, &geometry, 28, false);
	if (layer->inputs_read < 2)
		filters.weights = swap_channels(layer->graph, filters.weights, geometry.groups);
	attrs.groups = geometry.groups;
	attrs.window = geometry.window;
	read_output_size(layer, geometry.spatial, &attrs);
	x = read_image(layer, geometry.spatial);
	x = nchw_convolve(layer->graph, TRIGA_OP_DECONV, &attrs, sizeof(attrs), x, filters.weights,
			  filters.bias);
	return layer_activate(layer, x);
}

/* [places, taps]: where along @axis each tap of each window lies. */
static const struct triga_value *tap_places(struct triga_graph *graph,
					    const struct geometry *geometry, int axis,
					    const struct triga_value *count)
{
	const struct triga_window *window = &geometry->window;
	const struct triga_value *starts =
		emit_with(graph, TRIGA_MUL, emit_positions(graph, count, 1), window->strides[axis]);
	const struct triga_value *taps =
		emit_with(graph, TRIGA_MUL,
			  emit_positions(graph, EMIT_INTS(graph, geometry->kernel[axis]), 0),
			  window->dilations[axis]);

	return emit_cast(graph,
			 emit_with(graph, TRIGA_SUB, emit_binary(graph, TRIGA_ADD, starts, taps),
				   window->before[axis]),
			 TRIGA_FLOAT32);
}

/* The taps are sampled as [places, taps, channels], and then weighted. */
static const struct triga_value *lower_deformable(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_grid_sample_attrs sample = { TRIGA_RESIZE_LINEAR,
						  .coordinates = TRIGA_COORDINATES_PIXELS };
	struct triga_concat_attrs last = { .axis = -1 };
	const struct triga_value *x =
		emit_layout(graph, TRIGA_NHWC, layer_input_of_dims(layer, 0, 3), 4);
	const struct triga_value *offsets =
		emit_layout(graph, TRIGA_NHWC, layer_input_of_dims(layer, 1, 3), 4);
	const struct triga_value *outer = emit_dims(graph, offsets, 0, 3), *grid[2], *form,
				 *weights;
	struct geometry geometry;
	struct filters filters;

	read_geometry(layer, &geometry);
	if (geometry.window.padding != TRIGA_PADDING_EXPLICIT || layer->params[19])
		return layer_invalid(layer, "it has negative pads, or weights that are inputs");
	filters = read_filters(layer, &geometry, 19, false);
	form = EMIT_INTS(graph, 1, -1, (int64_t)geometry.kernel[0] * geometry.kernel[1], 1);
	offsets = emit_reshape(
		graph, TRIGA_RESHAPE_TO, offsets,
		EMIT_JOIN(graph, outer,
			  EMIT_INTS(graph, geometry.kernel[0], geometry.kernel[1], 2)));
	for (int axis = 0; axis < 2; axis++) {
		const struct triga_value *places =
			tap_places(graph, &geometry, axis, emit_dim(graph, offsets, axis + 1));

		places = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, places,
				      axis ? EMIT_INTS(graph, 1, 3) : EMIT_INTS(graph, 1, 3, 4));
		grid[axis] = emit_binary(graph, TRIGA_ADD,
					 emit_slice(graph, offsets, -1, EMIT_INTS(graph, axis),
						    EMIT_INTS(graph, axis + 1)),
					 places);
		grid[axis] = emit_reshape(graph, TRIGA_RESHAPE_TO, grid[axis], form);
	}
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_GRID_SAMPLE, &sample, x,
			   TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &last, grid[1], grid[0]));
	if (layer->input_count > 2)
		x = emit_binary(
			graph, TRIGA_MUL, x,
			emit_reshape(graph, TRIGA_RESHAPE_TO,
				     emit_layout(graph, TRIGA_NHWC, layer_input(layer, 2), 4),
				     form));
	weights = emit_reshape(graph, TRIGA_RESHAPE_FLATTEN,
			       emit_layout(graph, TRIGA_NHWC, filters.weights, 4),
			       EMIT_INTS(graph, 1));
	x = emit_dense(graph,
		       emit_reshape(graph, TRIGA_RESHAPE_TO, x,
				    EMIT_JOIN(graph, outer, EMIT_INTS(graph, -1))),
		       weights, filters.bias);
	return layer_activate(layer, emit_layout(graph, TRIGA_NCHW, x, 4));
}

static const struct triga_value *lower_unfold(struct ncnn_layer *layer)
{
	struct geometry geometry;
	const struct triga_value *x;

	read_window(layer, 2, &geometry);
	x = pad_with_value(layer, read_image(layer, 2), &geometry);
	return emit_unfold(layer->graph, x, geometry.kernel, &geometry.window);
}

static const struct triga_value *lower_fold(struct ncnn_layer *layer)
{
	struct geometry geometry;
	int32_t size[2];

	read_window(layer, 2, &geometry);
	read_sizes(layer, 2, (const int[]){ 20, 21, 0 }, 0, 1, size);
	if (geometry.window.padding != TRIGA_PADDING_EXPLICIT)
		return layer_invalid(layer, "its pads are negative");
	return emit_fold(layer->graph, layer_input_of_dims(layer, 0, 2), geometry.kernel,
			 &geometry.window, (const int64_t[]){ size[0], size[1] });
}

const struct ncnn_op ncnn_convolution_ops[] = {
	{ "Convolution", lower_convolution, 3, 0, input_channels },
	{ "Convolution1D", lower_convolution, 2, 0, input_channels },
	{ "Convolution3D", lower_convolution, 4, 0, input_channels },
	{ "ConvolutionDepthWise", lower_convolution, 3, GROUPED, input_channels },
	{ "ConvolutionDepthWise1D", lower_convolution, 2, GROUPED, input_channels },
	{ "ConvolutionDepthWise3D", lower_convolution, 4, GROUPED, input_channels },
	{ "Deconvolution", lower_deconvolution, 3, 0, input_channels },
	{ "Deconvolution1D", lower_deconvolution, 2, 0, input_channels },
	{ "Deconvolution3D", lower_deconvolution, 4, 0, input_channels },
	{ "DeconvolutionDepthWise", lower_deconvolution, 3, GROUPED, input_channels },
	{ "DeconvolutionDepthWise1D", lower_deconvolution, 2, GROUPED, input_channels },
	{ "DeconvolutionDepthWise3D", lower_deconvolution, 4, GROUPED, input_channels },
	{ "DeformableConv2D", lower_deformable, 3 },
	{ "Fold", lower_fold, 2 },
	{ "Unfold", lower_unfold, 3 },
	{ 0 },
};

// SPDX-License-Identifier: MIT
/* Ops that read or write an image at computed places. */
#include "onnx/ops/shared.h"

#define MAX_IMAGE_AXES (TRIGA_MAX_RANK - 2)

/* How far apart neighbours are along each axis of a dense tensor of @dims. */
static const struct triga_value *strides_of(struct triga_graph *graph,
					    const struct triga_value *dims)
{
	struct triga_cumulate_attrs attrs = { .exclusive = true, .reverse = true, .product = true };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_CUMULATE, &attrs, dims, EMIT_INTS(graph, 0));
}

/* A row of coordinates for each element of a tensor of @dims. */
static const struct triga_value *coordinates_of(struct triga_graph *graph,
						const struct triga_value *dims)
{
	const struct triga_value *places = emit_positions(graph, product_of(graph, dims), 1);

	return emit_binary(graph, TRIGA_MOD, over(graph, places, strides_of(graph, dims)), dims);
}

/* A grid has the coordinate of the last of its @spatial axes first. */
static const struct triga_value *in_grid_order(struct triga_graph *graph,
					       const struct triga_value *coordinates, int spatial)
{
	return emit_gather(graph, coordinates, -1,
			   emit_with(graph, TRIGA_MUL, emit_axes(graph, 1, spatial + 1), -1));
}

/* The attribute @name as a vector of @count numbers, each of which is @least if it is absent. */
static const struct triga_value *list_of(struct onnx_node *node, const char *name, int32_t least,
					 int count)
{
	int32_t given[2 * MAX_IMAGE_AXES] = { 0 };
	int64_t numbers[2 * MAX_IMAGE_AXES];
	bool present = onnx_read_list(node, name, least, given, count);

	for (int i = 0; i < count; i++)
		numbers[i] = present ? given[i] : least;
	return triga_graph_add_ints(node->graph, numbers, count);
}

/* A window's attributes as vectors. @pads has all, and @padding the sum for each axis. */
struct steps {
	const struct triga_value *strides;
	const struct triga_value *dilations;
	const struct triga_value *pads;
	const struct triga_value *before;
	const struct triga_value *padding;
};

static struct steps read_steps(struct onnx_node *node, int spatial, bool dilates)
{
	struct triga_graph *graph = node->graph;
	struct steps steps;

	steps.strides = list_of(node, "strides", 1, spatial);
	steps.dilations = dilates ? list_of(node, "dilations", 1, spatial) : NULL;
	steps.pads = list_of(node, "pads", 0, 2 * spatial);
	steps.before = part_of(graph, steps.pads, 0, 0, spatial);
	steps.padding = plus(graph, steps.before, part_of(graph, steps.pads, 0, spatial, TO_END));
	return steps;
}

/* How many places a @kernel has along each axis of an image of @dims. */
static const struct triga_value *places_of(struct triga_graph *graph, const struct steps *steps,
					   const struct triga_value *dims,
					   const struct triga_value *kernel)
{
	const struct triga_value *span =
		times(graph, emit_with(graph, TRIGA_SUB, kernel, 1), steps->dilations);
	const struct triga_value *room = minus(graph, plus(graph, dims, steps->padding), span);

	return over(graph, plus(graph, emit_with(graph, TRIGA_SUB, room, 1), steps->strides),
		    steps->strides);
}

/* The coordinates in the padded image of each tap at each place, as [places, taps, axes]. */
static const struct triga_value *taps_of(struct triga_graph *graph, const struct steps *steps,
					 const struct triga_value *places,
					 const struct triga_value *kernel)
{
	const struct triga_value *corners =
		times(graph, coordinates_of(graph, places), steps->strides);
	const struct triga_value *offsets =
		times(graph, coordinates_of(graph, kernel), steps->dilations);

	return plus(graph, with_axis(graph, corners, 1), offsets);
}

/* The length of input @index, a vector that must have from @least to @most entries. */
static int known_length(struct onnx_node *node, size_t index, int least, int most)
{
	int64_t length = elements_of(node_input_of_rank(node, index, 1));

	if (length >= least && length <= most)
		return (int)length;
	node_refuse(node, "input %zu must be declared with %d to %d entries", index, least, most);
	return least;
}

static const struct triga_value *lower_grid_sample(struct onnx_node *node)
{
	static const struct onnx_choice modes[] = {
		{ "linear", TRIGA_RESIZE_LINEAR },   { "bilinear", TRIGA_RESIZE_LINEAR },
		{ "cubic", TRIGA_RESIZE_CUBIC },     { "bicubic", TRIGA_RESIZE_CUBIC },
		{ "nearest", TRIGA_RESIZE_NEAREST }, { 0 },
	};
	static const struct onnx_choice outsides[] = {
		{ "zeros", TRIGA_OUTSIDE_ZERO },
		{ "border", TRIGA_OUTSIDE_EDGE },
		{ "reflection", TRIGA_OUTSIDE_REFLECT },
		{ 0 },
	};
	struct triga_grid_sample_attrs attrs = {
		.mode = node_choice(node, "mode", modes),
		.outside = node_choice(node, "padding_mode", outsides),
		.coordinates = node_flag(node, "align_corners", false) ? TRIGA_COORDINATES_CENTRES :
									 TRIGA_COORDINATES_EDGES,
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int rank = node_rank(node, x, 3);
	const struct triga_value *grid = node_input_of_rank(node, 1, rank);
	const struct triga_value *y = emit_layout(graph, TRIGA_NHWC, emit_real(graph, x), rank);

	y = TRIGA_ADD_NODE(graph, TRIGA_OP_GRID_SAMPLE, &attrs, y, grid);
	return emit_cast_like(graph, emit_layout(graph, TRIGA_NCHW, y, rank), x);
}

static const struct triga_value *lower_affine_grid(struct onnx_node *node)
{
	struct triga_matmul_attrs transposed = { .transpose_b = true };
	struct triga_graph *graph = node->graph;
	const struct triga_value *theta = node_input_of_rank(node, 0, 3);
	const struct triga_value *size = node_input(node, 1);
	int spatial = dim_of(theta, 1) == 2 || dim_of(theta, 1) == 3 ?
			      (int)dim_of(theta, 1) :
			      known_length(node, 1, 4, 5) - 2;
	const struct triga_value *dims =
		RESHAPED(graph, part_of(graph, size, 0, 2, TO_END), EMIT_INTS(graph, spatial));
	const struct triga_value *last = emit_with(graph, TRIGA_SUB, dims, 1);
	const struct triga_value *span = node_flag(node, "align_corners", false) ?
						 emit_with(graph, TRIGA_MAX, last, 1) :
						 dims;
	const struct triga_value *y =
		minus(graph, emit_with(graph, TRIGA_MUL, coordinates_of(graph, dims), 2), last);

	y = over(graph, emit_real(graph, y), emit_real(graph, span));
	y = emit_cast_like(graph, in_grid_order(graph, y, spatial), theta);
	y = extended(graph, y, 1, EMIT_INTS(graph, 1), emit_like(graph, y, 1));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &transposed, y, theta);
	return RESHAPED(graph, y, emit_element(graph, size, 0), dims, EMIT_INTS(graph, spatial));
}

/* A deformable convolution. Each offset group of each sample is an image of its own. */
struct deformation {
	struct triga_graph *graph;
	const struct triga_value *batch;
	const struct triga_value *groups;
	const struct triga_value *places;
	const struct triga_value *taps;
};

/* The offsets or the mask, with @count numbers for each tap, as [images, places, taps, count]. */
static const struct triga_value *per_tap(const struct deformation *deformation,
					 const struct triga_value *x, int count)
{
	struct triga_graph *graph = deformation->graph;

	x = RESHAPED(graph, x, times(graph, deformation->batch, deformation->groups),
		     deformation->taps, EMIT_INTS(graph, count),
		     product_of(graph, deformation->places));
	return TRANSPOSED(graph, x, 0, 3, 1, 2);
}

/* What the taps read, as the image [batch, places, taps, channels]. */
static const struct triga_value *deformed_taps(struct onnx_node *node,
					       const struct deformation *deformation,
					       const struct triga_value *grid, int spatial)
{
	struct triga_grid_sample_attrs attrs = { .mode = TRIGA_RESIZE_LINEAR,
						 .coordinates = TRIGA_COORDINATES_PIXELS };
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, spatial + 2);
	const struct triga_value *mask = node_optional(node, 4);
	const struct triga_value *channels = emit_dim(graph, x, 1);
	const struct triga_value *members = over(graph, channels, deformation->groups);
	const struct triga_value *places = product_of(graph, deformation->places);

	x = RESHAPED(graph, x, times(graph, deformation->batch, deformation->groups), members,
		     emit_dims(graph, x, 2, TO_END));
	x = emit_layout(graph, TRIGA_NHWC, x, spatial + 2);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_GRID_SAMPLE, &attrs, x, grid);
	if (mask)
		x = times(graph, x, per_tap(deformation, mask, 1));
	x = RESHAPED(graph, x, deformation->batch, deformation->groups, places, deformation->taps,
		     members);
	return RESHAPED(graph, TRANSPOSED(graph, x, 0, 2, 3, 1, 4), deformation->batch, places,
			deformation->taps, channels);
}

static const struct triga_value *lower_deform_conv(struct onnx_node *node)
{
	struct triga_conv_attrs attrs = { .groups = node_optional_count(node, "group", 1) };
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *weights = node_input(node, 1);
	const struct triga_value *kernel = emit_dims(graph, weights, 2, TO_END);
	int spatial = onnx_spatial_axes(node, x, weights);
	struct steps steps = read_steps(node, spatial, true);
	struct deformation deformation = { graph };
	const struct triga_value *grid, *offsets, *y;

	deformation.batch = emit_dim(graph, x, 0);
	deformation.groups = EMIT_INTS(graph, node_optional_count(node, "offset_group", 1));
	deformation.places = places_of(graph, &steps, emit_dims(graph, x, 2, TO_END), kernel);
	deformation.taps = product_of(graph, kernel);
	offsets = emit_real(graph, per_tap(&deformation, node_input(node, 2), spatial));
	grid = minus(graph, taps_of(graph, &steps, deformation.places, kernel), steps.before);
	grid = plus(graph, offsets, emit_cast_like(graph, grid, offsets));
	y = deformed_taps(node, &deformation, in_grid_order(graph, grid, spatial), spatial);
	weights = RESHAPED(graph, weights, emit_dims(graph, weights, 0, 2), EMIT_INTS(graph, 1),
			   deformation.taps);
	weights = emit_layout(graph, TRIGA_NHWC, weights, 4);
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &attrs, y, weights, node_optional(node, 3));
	y = emit_layout(graph, TRIGA_NCHW, y, 4);
	return RESHAPED(graph, y, emit_dims(graph, y, 0, 2), deformation.places);
}

/* A tensor of @shape that is 0 but for the @updates, each of which has a row of @indices. */
static const struct triga_value *scattered(struct triga_graph *graph,
					   const struct triga_value *shape,
					   const struct triga_value *indices,
					   const struct triga_value *updates,
					   enum triga_binary combine)
{
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ND, .combine = combine };
	const struct triga_value *zeros =
		emit_broadcast(graph, emit_like(graph, updates, 0), shape);

	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, zeros, indices, updates);
}

/* The columns are summed into the padded image, with the batch and the channels last. */
static const struct triga_value *lower_col2im(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, 3);
	const struct triga_value *dims = node_input(node, 1);
	const struct triga_value *kernel = node_input(node, 2);
	int spatial = known_length(node, 1, 1, MAX_IMAGE_AXES);
	struct steps steps = read_steps(node, spatial, true);
	const struct triga_value *places = places_of(graph, &steps, dims, kernel);
	const struct triga_value *taps = product_of(graph, kernel);
	const struct triga_value *batch = emit_dim(graph, x, 0);
	const struct triga_value *channels = over(graph, emit_dim(graph, x, 1), taps);
	const struct triga_value *padded =
		EMIT_JOIN(graph, plus(graph, dims, steps.padding), batch, channels);
	const struct triga_value *crops = emit_unary(graph, TRIGA_NEG, steps.pads);
	const struct triga_value *axes = emit_axes(graph, 0, spatial);

	x = RESHAPED(graph, x, batch, channels, taps, product_of(graph, places));
	x = TRANSPOSED(graph, x, 3, 2, 0, 1);
	x = scattered(graph, padded, taps_of(graph, &steps, places, kernel), x,
		      triga_value_type(x) == TRIGA_BOOL ? TRIGA_OR : TRIGA_ADD);
	x = triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0, TRIGA_INPUTS(x, crops, NULL, axes),
				 NULL);
	return emit_move_axis(graph, emit_move_axis(graph, x, -1, 0), -1, 0);
}

/* A MaxPool's indices count through its input, whose shape is the one given here. */
static const struct triga_value *lower_max_unpool(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *indices = emit_column(graph, flat(graph, node_input(node, 1)), 1);
	const struct triga_value *wanted = node_optional(node, 2);
	int spatial = node_rank(node, x, 3) - 2;
	struct steps steps = read_steps(node, spatial, false);
	const struct triga_value *shape =
		emit_with(graph, TRIGA_SUB, emit_dims(graph, x, 2, TO_END), 1);

	node_require(node, "kernel_shape");
	shape = plus(graph, times(graph, shape, steps.strides),
		     list_of(node, "kernel_shape", 1, spatial));
	shape = EMIT_JOIN(graph, emit_dims(graph, x, 0, 2), minus(graph, shape, steps.padding));
	if (wanted)
		shape = RESHAPED(graph, wanted, emit_shape(graph, shape));
	x = scattered(graph, product_of(graph, shape), indices, flat(graph, x), TRIGA_BINARY_NONE);
	return RESHAPED(graph, x, shape);
}

const struct onnx_op onnx_sampling_ops[] = {
	{ "AffineGrid", lower_affine_grid },
	{ "Col2Im", lower_col2im },
	{ "DeformConv", lower_deform_conv },
	{ "GridSample", lower_grid_sample },
	{ "MaxUnpool", lower_max_unpool },
	{ MICROSOFT "GridSample", lower_grid_sample },
	{ 0 },
};

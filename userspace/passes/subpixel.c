// SPDX-License-Identifier: MIT
/*
 * A transposed convolution as a plain one. The outputs that lie alike within a stride, a phase,
 * meet the same taps. So a convolution gives each phase channels of its own, and a transpose
 * then deals those out among the pixels.
 */
#include "passes/subpixel.h"

/* Fewer output channels than this do not fill a vector, but all their phases may. */
#define FEW_CHANNELS 16

/* Taps and pixels that round the sizes up to whole strides may multiply the work by this. */
#define MAX_WASTE 1.25
#define MAX_NARROW_WASTE 4

/* A depthwise layer becomes a convolution for each phase. */
#define MAX_DEPTHWISE_PHASES 64

struct phases {
	int spatial;
	int64_t count;
	int64_t channels;
	int64_t strides[TRIGA_MAX_SPATIAL];
	int64_t taps[TRIGA_MAX_SPATIAL]; /* of each phase */
	int64_t pixels[TRIGA_MAX_SPATIAL];
	int64_t skipped[TRIGA_MAX_SPATIAL]; /* outputs before the first that is wanted */
	struct triga_conv_attrs conv;
	double waste;
};

static bool read_axis(const struct triga_node *node, int axis, struct phases *phases)
{
	const struct triga_window *window = &node->attrs.deconv.window;
	int64_t in = node->inputs[0]->shape.dims[1 + axis];
	int64_t kernel = node->inputs[1]->shape.dims[1 + axis];
	int64_t stride = window->strides[axis], before = window->before[axis];
	int64_t taps = (kernel - 1) / stride + 1, first = before / stride;
	int64_t end = (before + node->outputs[0]->shape.dims[1 + axis] - 1) / stride + 1;

	if (window->dilations[axis] != 1 || before < 0 || kernel < stride || first >= taps ||
	    end < in || max64(taps, end - in) > INT32_MAX)
		return false;
	phases->count *= stride;
	phases->strides[axis] = stride;
	phases->taps[axis] = taps;
	phases->pixels[axis] = end - first;
	phases->skipped[axis] = before % stride;
	phases->conv.window.before[axis] = (int32_t)(taps - 1 - first);
	phases->conv.window.after[axis] = (int32_t)(end - in);
	phases->waste *=
		(double)(taps * stride) / (double)kernel * (double)(end - first) / (double)in;
	return true;
}

static bool read_phases(const struct triga_node *node, struct phases *phases)
{
	const struct triga_shape *in = &node->inputs[0]->shape, *out = &node->outputs[0]->shape;

	*phases = (struct phases){ in->rank - 2, 1, out->dims[in->rank - 1], .waste = 1 };
	phases->conv.groups = node->attrs.deconv.groups;
	if (!node->inputs[1]->constant || !triga_shape_elements(in) || !triga_shape_elements(out))
		return false;
	for (int axis = 0; axis < phases->spatial; axis++) {
		if (!read_axis(node, axis, phases))
			return false;
	}
	return true;
}

static bool is_faster(const struct triga_node *node, const struct phases *phases)
{
	const struct triga_shape *in = &node->inputs[0]->shape;
	int64_t groups = phases->conv.groups;

	if (groups > 1)
		return groups == phases->channels && groups == in->dims[in->rank - 1] &&
		       phases->count <= MAX_DEPTHWISE_PHASES && phases->waste <= MAX_NARROW_WASTE;
	if (phases->channels < FEW_CHANNELS)
		return phases->waste <= MAX_NARROW_WASTE;
	/* Else it pays only where the phases need not be moved. */
	return phases->count == phases->strides[phases->spatial - 1] && phases->waste <= MAX_WASTE;
}

const struct triga_value *subpixel_slice(struct triga_graph *graph, const struct triga_value *x,
					 int64_t axis, int64_t start, int64_t end, int64_t step)
{
	const struct triga_value *starts = triga_graph_add_ints(graph, &start, 1);
	const struct triga_value *ends = triga_graph_add_ints(graph, &end, 1);
	const struct triga_value *axes = triga_graph_add_ints(graph, &axis, 1);
	const struct triga_value *steps = triga_graph_add_ints(graph, &step, 1);

	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, starts, ends, axes, steps), NULL);
}

/* From [C, kernel..., O] to [phases * O, taps..., C]; if depthwise, to [phases * C, taps..., 1]. */
static const struct triga_value *add_weights(struct triga_graph *graph, const struct phases *phases,
					     const struct triga_value *weights,
					     const struct triga_value *zero)
{
	const struct triga_shape *shape = &weights->shape;
	int spatial = phases->spatial, last = 2 * spatial + 1;
	struct triga_shape split = { .rank = last + 1 }, joined = *shape;
	int64_t pads[2 * TRIGA_MAX_RANK] = { 0 };
	struct triga_pad_attrs zeros = { 0 };
	int32_t perm[TRIGA_MAX_RANK];

	split.dims[0] = shape->dims[0];
	split.dims[last] = shape->dims[spatial + 1];
	for (int axis = 0; axis < spatial; axis++) {
		pads[shape->rank + 1 + axis] =
			phases->taps[axis] * phases->strides[axis] - shape->dims[1 + axis];
		split.dims[1 + 2 * axis] = phases->taps[axis];
		split.dims[2 + 2 * axis] = phases->strides[axis];
		joined.dims[1 + axis] = phases->taps[axis];
		perm[axis] = 2 + 2 * axis;
		perm[spatial + 1 + axis] = 1 + 2 * axis;
	}
	perm[spatial] = phases->conv.groups > 1 ? 0 : last;
	perm[last] = last - perm[spatial];
	joined.dims[0] = phases->count * phases->channels;
	joined.dims[spatial + 1] = split.dims[perm[last]];
	weights = TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &zeros, weights,
				 triga_graph_add_ints(graph, pads, 2 * (size_t)shape->rank), zero);
	weights = triga_graph_add_reshape(graph, weights, &split);
	weights = triga_graph_add_transpose(graph, weights, perm, split.rank);
	weights = triga_graph_add_reshape(graph, weights, &joined);
	for (int axis = 1; axis <= spatial; axis++)
		weights = subpixel_slice(graph, weights, axis, -1, INT64_MIN, -1);
	return weights;
}

/* A @vector of the channels, once for each phase. */
static const struct triga_value *repeat(struct triga_graph *graph, const struct phases *phases,
					const struct triga_value *vector)
{
	int64_t dims[] = { phases->count, phases->channels };

	vector = triga_graph_add_node(graph, TRIGA_OP_BROADCAST, NULL, 0,
				      TRIGA_INPUTS(vector, triga_graph_add_ints(graph, dims, 2)),
				      NULL);
	return triga_graph_add_reshape(graph, vector, TRIGA_SHAPE(-1));
}

static const struct triga_value *add_phases(struct triga_graph *graph, const struct phases *phases,
					    const struct triga_value *x,
					    const struct triga_value *weights,
					    const struct triga_value *bias)
{
	const struct triga_value *parts[MAX_DEPTHWISE_PHASES];
	struct triga_concat_attrs channels = { phases->spatial + 1 };
	int64_t each = phases->channels;

	if (phases->conv.groups > 1) {
		for (int64_t i = 0; i < phases->count; i++)
			parts[i] = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &phases->conv, x,
						  subpixel_slice(graph, weights, 0, i * each,
								 (i + 1) * each, 1),
						  bias);
		return triga_graph_add_node(graph, TRIGA_OP_CONCAT, &channels, sizeof(channels),
					    parts, phases->count, NULL);
	}
	if (bias)
		bias = repeat(graph, phases, bias);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &phases->conv, x, weights, bias);
}

/* From [N, pixels..., phases * O] to the output, whose shape is @wanted. */
static const struct triga_value *deal_out(struct triga_graph *graph, const struct phases *phases,
					  const struct triga_value *y,
					  const struct triga_shape *wanted)
{
	int spatial = phases->spatial, last = 2 * spatial + 1;
	struct triga_shape split = { .rank = last + 1 }, joined = *wanted;
	int32_t perm[TRIGA_MAX_RANK] = { 0 };

	split.dims[0] = wanted->dims[0];
	split.dims[last] = phases->channels;
	perm[last] = last;
	for (int axis = 0; axis < spatial; axis++) {
		split.dims[1 + axis] = phases->pixels[axis];
		split.dims[1 + spatial + axis] = phases->strides[axis];
		joined.dims[1 + axis] = phases->pixels[axis] * phases->strides[axis];
		perm[1 + 2 * axis] = 1 + axis;
		perm[2 + 2 * axis] = 1 + spatial + axis;
	}
	if (phases->count > phases->strides[spatial - 1])
		y = triga_graph_add_transpose(graph, triga_graph_add_reshape(graph, y, &split),
					      perm, split.rank);
	if (phases->count > 1)
		y = triga_graph_add_reshape(graph, y, &joined);
	for (int axis = 0; axis < spatial; axis++) {
		if (joined.dims[1 + axis] > wanted->dims[1 + axis])
			y = subpixel_slice(graph, y, 1 + axis, phases->skipped[axis],
					   phases->skipped[axis] + wanted->dims[1 + axis], 1);
	}
	return y;
}

const struct triga_value *subpixel_add(struct rewrite *rewrite, const struct triga_node *deconv)
{
	const struct triga_value *x = rewrite_value(rewrite, deconv->inputs[0]);
	const struct triga_value *weights = rewrite_value(rewrite, deconv->inputs[1]);
	const struct triga_value *bias = rewrite_value(rewrite, node_input(deconv, 2));
	struct triga_graph *graph = rewrite->graph;
	struct phases phases;

	if (!weights || !read_phases(deconv, &phases) || !is_faster(deconv, &phases))
		return NULL;
	x = add_phases(graph, &phases, x, add_weights(graph, &phases, weights, NULL), bias);
	return deal_out(graph, &phases, x, &deconv->outputs[0]->shape);
}

/* @x, taken as [-1, @first, @second, @run], with its middle axes exchanged, as this @shape. */
static const struct triga_value *exchange(struct triga_graph *graph, const struct triga_value *x,
					  int64_t first, int64_t second, int64_t run,
					  const struct triga_shape *shape)
{
	if (first > 1 && second > 1)
		x = triga_graph_add_transpose(
			graph,
			triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1, first, second, run)),
			(int32_t[]){ 0, 2, 1, 3 }, 4);
	return triga_graph_add_reshape(graph, x, shape);
}

/* An entry for each channel, as one for each phase of each group, along the first of @rank axes. */
static const struct triga_value *by_group(struct triga_graph *graph, const struct phases *phases,
					  int64_t groups, const struct triga_value *entries,
					  int rank)
{
	struct triga_shape column = { rank };

	if (!entries || !entries->shape.rank)
		return entries;
	for (int axis = 0; axis < rank; axis++)
		column.dims[axis] = axis ? 1 : -1;
	entries = repeat(graph, phases, triga_graph_add_reshape(graph, entries, TRIGA_SHAPE(-1)));
	return exchange(graph, entries, phases->count, groups, phases->channels / groups, &column);
}

static bool pads_kernel(const struct phases *phases, const struct triga_shape *weights)
{
	for (int axis = 0; axis < phases->spatial; axis++) {
		if (weights->dims[1 + axis] % phases->strides[axis])
			return true;
	}
	return false;
}

const struct triga_value *subpixel_add_stored(struct rewrite *rewrite,
					      const struct triga_node *deconv, struct stored stored)
{
	const struct triga_value *x = rewrite_value(rewrite, deconv->inputs[0]), *weights;
	const struct triga_value *bias = rewrite_value(rewrite, node_input(deconv, 2));
	const struct triga_value *filler = stored.zero;
	struct triga_shape shape = stored.shape;
	int64_t groups = deconv->attrs.deconv.groups, outputs = shape.dims[shape.rank - 1];
	struct triga_graph *graph = rewrite->graph;
	struct phases phases;

	if (!read_phases(deconv, &phases) || phases.waste > MAX_NARROW_WASTE)
		return NULL;
	if (filler && filler->shape.rank && pads_kernel(&phases, &shape))
		return NULL;
	/* The groups lie side by side, as the channels of one, until the phases are made. */
	shape.dims[0] /= groups;
	shape.dims[shape.rank - 1] *= groups;
	weights = exchange(graph, stored.integers, groups,
			   triga_shape_elements(&shape) / phases.channels, outputs, &shape);
	phases.conv.groups = 1;
	if (weights)
		weights = add_weights(graph, &phases, weights,
				      filler && filler->shape.rank ? NULL : filler);
	if (!weights)
		return NULL;
	stored.integers = exchange(graph, weights, phases.count, groups,
				   triga_shape_elements(&weights->shape) / phases.count / groups,
				   &weights->shape);
	stored.scale = by_group(graph, &phases, groups, stored.scale, shape.rank);
	stored.zero = by_group(graph, &phases, groups, stored.zero, shape.rank);
	phases.conv.groups = (int32_t)groups;
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &phases.conv, x, stored_dequantise(graph, &stored),
			   by_group(graph, &phases, groups, bias, 1));
	if (x && groups > 1)
		x = exchange(graph, x, groups, phases.count, outputs, &x->shape);
	return deal_out(graph, &phases, x, &deconv->outputs[0]->shape);
}

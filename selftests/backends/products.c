// SPDX-License-Identifier: MIT
/* Properties of the operators with windows or products: conv, pool, matmul and attention. */
#include <math.h>

#include "trial.h"

/* Random strides, dilations and pads, and an input that at least one window fits. */
static void pick_window(struct trial *trial, int axis, int64_t taps, int64_t most,
			struct triga_window *window, int64_t *length)
{
	int64_t reach;

	window->strides[axis] = one_in(trial, 2) ? 1 : (int32_t)pick(trial, 1, 3);
	window->dilations[axis] = one_in(trial, 4) ? (int32_t)pick(trial, 2, 3) : 1;
	window->before[axis] = (int32_t)(one_in(trial, 2) ? taps / 2 : pick(trial, 0, taps));
	window->after[axis] = (int32_t)(one_in(trial, 2) ? taps / 2 : pick(trial, 0, taps));
	reach = (taps - 1) * window->dilations[axis] + 1 - window->before[axis] -
		window->after[axis];
	*length = (reach > 1 ? reach : 1) + pick(trial, 0, most);
}

static int pick_spatial(struct trial *trial)
{
	if (one_in(trial, 5))
		return 3;
	return one_in(trial, 5) ? 1 : 2;
}

void pick_layer(struct trial *trial, struct layer *layer, int64_t groups, int64_t in_group,
		int64_t out_group, int64_t most_taps, int64_t most_length)
{
	int spatial = pick_spatial(trial);

	*layer = (struct layer){ .in.rank = spatial + 2, .weights.rank = spatial + 2 };
	layer->attrs.groups = (int32_t)groups;
	layer->in.dims[0] = one_in(trial, 3) ? pick(trial, 2, 3) : 1;
	layer->in.dims[spatial + 1] = groups * in_group;
	layer->weights.dims[0] = groups * out_group;
	layer->weights.dims[spatial + 1] = in_group;
	for (int axis = 0; axis < spatial; axis++) {
		bool is_small = spatial == 3 && axis < 2;

		layer->weights.dims[1 + axis] =
			pick(trial, 1, is_small && most_taps > 2 ? 2 : most_taps) |
			one_in(trial, 2);
		pick_window(trial, axis, layer->weights.dims[1 + axis], is_small ? 2 : most_length,
			    &layer->attrs.window, &layer->in.dims[1 + axis]);
	}
}

static trial_value pick_bias(struct trial *trial, int64_t length)
{
	if (one_in(trial, 4))
		return NULL;
	return one_in(trial, 6) ? add_source(trial, TRIGA_SHAPE(length)) :
				  add_constant(trial, TRIGA_SHAPE(length), 1);
}

void finish_product(struct trial *trial, trial_value y)
{
	struct triga_unary_attrs activation = pick_activation(trial);

	if (one_in(trial, 2))
		y = triga_graph_add_binary(trial->graph, TRIGA_ADD,
					   add_source(trial, triga_value_shape(y)), y);
	add_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_UNARY, &activation, y));
}

void add_layer(struct trial *trial, const struct layer *layer)
{
	int64_t depth = triga_shape_elements(&layer->weights) / layer->weights.dims[0];
	trial_value x = add_source(trial, &layer->in);
	trial_value weights = layer->late_weights ?
				      add_source(trial, &layer->weights) :
				      add_constant(trial, &layer->weights, 1 / sqrtf((float)depth));
	trial_value bias = pick_bias(trial, layer->weights.dims[0]);

	if (trial->scaled) {
		finish_product(trial,
			       add_scaled_conv(trial, &layer->attrs, x, &layer->weights, bias));
		return;
	}
	/* Run-time weights are not scaled, so the sums, and their errors, are larger. */
	if (layer->late_weights)
		trial->tolerance *= sqrt((double)depth);
	finish_product(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_CONV, &layer->attrs, x, weights,
					     bias));
}

static void direct_conv(struct trial *trial)
{
	int64_t groups = one_in(trial, 3) ? pick(trial, 2, 4) : 1;
	int64_t in_group = pick_length(trial, 24 / groups);
	struct layer layer;

	pick_layer(trial, &layer, groups, in_group, pick_length(trial, 48 / groups), 4, 12);
	layer.late_weights = one_in(trial, 6);
	trial->plain = true;
	add_layer(trial, &layer);
}

/* Sums that take several passes, and more columns than a strip. */
static void deep_conv(struct trial *trial)
{
	bool wide = one_in(trial, 3);
	int64_t channels = pick(trial, wide ? 20 : 60, wide ? 70 : 700);
	struct layer layer;

	pick_layer(trial, &layer, 1, channels,
		   wide ? pick(trial, 250, 300) : pick_length(trial, 24), 3, 2);
	trial->plain = true;
	add_layer(trial, &layer);
}

static void pointwise_conv(struct trial *trial)
{
	int64_t channels = pick_length(trial, 40);
	struct layer layer;

	pick_layer(trial, &layer, 1, channels, pick_length(trial, 70), 1, 24);
	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++) {
		layer.attrs.window.before[axis] = 0;
		layer.attrs.window.after[axis] = 0;
	}
	add_layer(trial, &layer);
}

static void depthwise_conv(struct trial *trial)
{
	struct layer layer;

	pick_layer(trial, &layer, pick_length(trial, 40) + 1, 1, 1, 7, 30);
	add_layer(trial, &layer);
}

static void winograd_conv(struct trial *trial)
{
	static const int64_t windows[] = { 3, 3, 3, 3, 5, 5, 7 };
	int64_t window = PICK_OF(trial, windows), channels = pick(trial, 9, 40);
	int64_t side = one_in(trial, 3) ? 60 / window : 8, images = one_in(trial, 4) ? 2 : 1;
	int64_t height = pick(trial, 1, side), width = pick(trial, 1, 2 * side);
	int64_t out_channels = pick(trial, 9, side > 8 ? 40 : 70);
	struct layer layer = {
		.in = *TRIGA_SHAPE(images, height + window - 1, width + window - 1, channels),
		.weights = *TRIGA_SHAPE(out_channels, window, window, channels),
	};

	for (int axis = 0; axis < 2; axis++) {
		int64_t before = pick(trial, 0, window / 2), after = pick(trial, 0, window / 2);

		layer.attrs.window.before[axis] = (int32_t)before;
		layer.attrs.window.after[axis] = (int32_t)after;
		layer.in.dims[1 + axis] -= before + after;
	}
	add_layer(trial, &layer);
}

/* The transpose of a layer: its input has the shape of that layer's output. */
static void deconv(struct trial *trial)
{
	int64_t groups = one_in(trial, 3) ? pick(trial, 2, 9) : 1;
	bool is_depthwise = groups > 1 && one_in(trial, 2);
	int64_t in_group = is_depthwise ? 1 : pick_length(trial, 40 / groups);
	int64_t out_group = is_depthwise ? 1 : pick_length(trial, 24 / groups);
	struct triga_deconv_attrs attrs = { .groups = (int32_t)groups };
	struct layer layer;
	trial_value x, weights;

	pick_layer(trial, &layer, groups, out_group, in_group, 4, 12);
	attrs.window = layer.attrs.window;
	for (int axis = 0; axis < layer.in.rank - 2; axis++) {
		int64_t span =
			(layer.weights.dims[1 + axis] - 1) * attrs.window.dilations[axis] + 1;
		int64_t room = layer.in.dims[1 + axis] + attrs.window.before[axis] +
			       attrs.window.after[axis] - span;

		layer.in.dims[1 + axis] = room / attrs.window.strides[axis] + 1;
		attrs.extra[axis] = (int32_t)(room % attrs.window.strides[axis]);
	}
	/* Its padding is negative where the kernel is shorter than the stride. */
	if (one_in(trial, 5)) {
		attrs = (struct triga_deconv_attrs){ .groups = attrs.groups };
		attrs.window.padding =
			pick(trial, TRIGA_PADDING_SAME_UPPER, TRIGA_PADDING_SAME_LOWER);
		for (int axis = 0; axis < layer.in.rank - 2; axis++)
			attrs.window.strides[axis] = layer.attrs.window.strides[axis];
	}
	layer.in.dims[layer.in.rank - 1] = groups * in_group;
	x = add_source(trial, &layer.in);
	weights = one_in(trial, 6) ? add_source(trial, &layer.weights) :
				     add_constant(trial, &layer.weights, 1);
	add_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_DECONV, &attrs, x, weights,
				       pick_bias(trial, groups * out_group)));
}

static void pool(struct trial *trial)
{
	struct triga_pool_attrs attrs = { .kind = pick(trial, 0, TRIGA_POOL_MEAN_PADDED) };
	int spatial = pick_spatial(trial);
	struct triga_shape in = { .rank = spatial + 2, .dims = { pick(trial, 1, 2) } };

	attrs.ceil = one_in(trial, 2);
	in.dims[spatial + 1] = pick_length(trial, 70);
	for (int axis = 0; axis < spatial; axis++) {
		attrs.kernel[axis] = (int32_t)pick(trial, 1, 5);
		pick_window(trial, axis, attrs.kernel[axis], spatial == 3 ? 5 : 20, &attrs.window,
			    &in.dims[1 + axis]);
	}
	trial->special = attrs.kind == TRIGA_POOL_MAX;
	add_sink(trial,
		 TRIGA_ADD_NODE(trial->graph, TRIGA_OP_POOL, &attrs, add_source(trial, &in)));
}

/* @batch with some axes dropped or of length 1, followed by a matrix. */
static struct triga_shape batched(struct trial *trial, const struct triga_shape *batch, bool thin,
				  int64_t rows, int64_t columns)
{
	struct triga_shape shape = { 0 };

	for (int64_t axis = thin ? pick(trial, 0, batch->rank) : 0; axis < batch->rank; axis++)
		shape.dims[shape.rank++] = thin && one_in(trial, 3) ? 1 : batch->dims[axis];
	shape.dims[shape.rank++] = rows;
	shape.dims[shape.rank++] = columns;
	return shape;
}

static struct triga_shape pick_batch(struct trial *trial)
{
	struct triga_shape batch = { .rank = (int32_t)pick(trial, 0, 2) };

	for (int axis = 0; axis < batch.rank; axis++)
		batch.dims[axis] = pick(trial, 1, 3);
	return batch;
}

static void matmul(struct trial *trial)
{
	struct triga_matmul_attrs attrs = { .transpose_b = one_in(trial, 2) };
	struct triga_shape batch = pick_batch(trial), a, b;
	int64_t longest = pick(trial, 0, 7);
	int64_t rows = pick_length(trial, longest == 0 ? 450 : 20);
	int64_t depth = pick_length(trial, longest == 1 ? 1300 : 40);
	int64_t columns = pick_length(trial, longest == 2 ? 600 : 40);
	trial_value x, weights;

	a = batched(trial, &batch, one_in(trial, 2), rows, depth);
	b = batched(trial, &batch, true, attrs.transpose_b ? columns : depth,
		    attrs.transpose_b ? depth : columns);
	x = add_source(trial, &a);
	if (one_in(trial, 2)) {
		weights = add_source(trial, &b);
		trial->tolerance *= sqrt((double)depth);
	} else {
		weights = add_constant(trial, &b, 1 / sqrtf((float)depth));
	}
	finish_product(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_MATMUL, &attrs, x, weights,
					     pick_bias(trial, columns)));
}

static void attention(struct trial *trial)
{
	struct triga_shape batch = pick_batch(trial), shape;
	int64_t queries = pick_length(trial, one_in(trial, 4) ? 2 : 110);
	int64_t keys = pick_length(trial, 50);
	int64_t depth = pick_length(trial, 24), width = pick_length(trial, 24);
	struct triga_attention_attrs attrs = { 1 / sqrtf((float)depth) };
	int64_t sizes[3][2] = { { queries, depth }, { keys, depth }, { keys, width } };
	trial_value inputs[4] = { NULL };

	for (int i = 0; i < 3; i++) {
		shape = batched(trial, &batch, false, sizes[i][0], sizes[i][1]);
		inputs[i] = add_source(trial, &shape);
	}
	shape = batched(trial, &batch, true, one_in(trial, 2) ? 1 : queries, keys);
	if (one_in(trial, 8))
		shape.dims[shape.rank - 1] = 1;
	if (one_in(trial, 2))
		inputs[3] = add_source(trial, &shape);
	add_sink(trial, triga_graph_add_node(trial->graph, TRIGA_OP_ATTENTION, &attrs,
					     sizeof(attrs), inputs, 4, NULL));
}

/* Exporters hide keys by a select, which is the same as a mask if its fill is low enough. */
static void selected_attention(struct trial *trial)
{
	int64_t queries = pick_length(trial, 60), keys = pick_length(trial, 40);
	struct triga_matmul_attrs by_rows = { .transpose_b = true }, plain = { 0 };
	struct triga_softmax_attrs last = { -1 };
	struct triga_graph *graph = trial->graph;
	trial_value fill =
		triga_graph_add_scalar(graph, TRIGA_FLOAT32, one_in(trial, 4) ? -3 : -3e38);
	trial_value hidden =
		add_number(trial, TRIGA_LESS,
			   add_source(trial, TRIGA_SHAPE(one_in(trial, 2) ? 1 : queries, keys)), 0);
	trial_value x = add_source(trial, TRIGA_SHAPE(2, queries, 8));
	bool fills_first = one_in(trial, 2);

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &by_rows, x,
			   add_source(trial, TRIGA_SHAPE(2, keys, 8)));
	x = add_number(trial, TRIGA_MUL, x, 0.25);
	x = triga_graph_add_node(
		graph, TRIGA_OP_SELECT, NULL, 0,
		TRIGA_INPUTS(hidden, fills_first ? fill : x, fills_first ? x : fill), NULL);
	if (one_in(trial, 2))
		x = triga_graph_add_binary(graph, TRIGA_ADD, x,
					   add_source(trial, TRIGA_SHAPE(keys)));
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &last, x);
	add_sink(trial, TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &plain, x,
				       add_source(trial, TRIGA_SHAPE(2, keys, 5))));
}

/* The judge rounds each step to 16 bits, and the session only the last. */
static void narrow_floats(struct trial *trial)
{
	enum triga_type type = one_in(trial, 3) ? TRIGA_BFLOAT16 : TRIGA_FLOAT16;
	int64_t rows = pick_length(trial, 20), depth = pick_length(trial, 40),
		columns = pick_length(trial, 40);
	struct triga_graph *graph = trial->graph;
	struct triga_matmul_attrs attrs = { 0 };
	trial_value x =
		triga_graph_add_cast(graph, add_source(trial, TRIGA_SHAPE(rows, depth)), type);
	trial_value weights = add_constant(trial, TRIGA_SHAPE(depth, columns), 0.3f);

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, x,
			   triga_graph_add_cast(graph, weights, type));
	if (one_in(trial, 2))
		add_sink(trial, triga_graph_add_cast(graph, x, TRIGA_FLOAT32));
	x = triga_graph_add_transpose(graph, add_concat(trial, 1, x, x), (int32_t[]){ 1, 0 }, 2);
	x = triga_graph_add_unary(graph, TRIGA_TANH, x);
	trial->tolerance = type == TRIGA_FLOAT16 ? 1e-3 : 1e-2;
	add_sink(trial, triga_graph_add_cast(graph, x, TRIGA_FLOAT32));
}

const struct property product_properties[] = {
	{ "direct conv", direct_conv, 150, { "conv direct" }, { "add", "silu" } },
	{ "deep conv", deep_conv, 25, { "conv direct" } },
	{ "pointwise conv", pointwise_conv, 80, { "conv gemm" } },
	{ "depthwise conv", depthwise_conv, 200, { "conv depthwise" }, { "add", "gelu" } },
	{ "winograd conv",
	  winograd_conv,
	  80,
	  { "conv winograd F(2,3)", "conv winograd F(4,3)", "conv winograd F(6,3)",
	    "conv winograd F(2,5)", "conv winograd F(4,5)", "conv winograd F(2,7)" } },
	{ "deconv", deconv, 200, { "deconv gemm", "conv direct", "conv depthwise" } },
	{ "pool", pool, 200, { "max_pool vector", "mean_pool vector" } },
	{ "matmul", matmul, 200, { "matmul gemm" }, { "add", "silu" } },
	{ "attention", attention, 80, { "attention fused" } },
	{ "selected attention", selected_attention, 30, { "attention fused", "softmax vector" } },
	{ "narrow floats", narrow_floats, 20, { "matmul gemm" } },
	{ NULL },
};

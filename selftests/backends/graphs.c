// SPDX-License-Identifier: MIT
/* Properties of whole graphs, which try the passes, the views and the reuse of memory. */
#include <math.h>

#include "trial.h"

#define MAX_VALUES 40
#define MAX_ELEMENTS 6000

struct growth {
	struct trial *trial;
	struct triga_graph *graph;
	trial_value values[MAX_VALUES];
	int count;
};

static int rank_of(trial_value x)
{
	return triga_value_shape(x)->rank;
}

static int64_t dim_of(trial_value x, int64_t axis)
{
	return triga_value_shape(x)->dims[axis];
}

static trial_value unary(struct trial *trial, enum triga_unary kind, trial_value x)
{
	return triga_graph_add_unary(trial->graph, kind, x);
}

static trial_value binary(struct trial *trial, enum triga_binary kind, trial_value a, trial_value b)
{
	bool swap = (kind == TRIGA_ADD || kind == TRIGA_MUL) && one_in(trial, 2);

	return triga_graph_add_binary(trial->graph, kind, swap ? b : a, swap ? a : b);
}

static trial_value permuted(struct trial *trial, trial_value x, const int32_t *perm)
{
	return triga_graph_add_transpose(trial->graph, x, perm, rank_of(x));
}

static trial_value product(struct trial *trial, trial_value a, trial_value b)
{
	return triga_graph_add_node(trial->graph, TRIGA_OP_MATMUL, NULL, 0, TRIGA_INPUTS(a, b),
				    NULL);
}

static trial_value softmax_along(struct trial *trial, trial_value x, int axis)
{
	struct triga_softmax_attrs attrs = { axis };

	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_SOFTMAX, &attrs, x);
}

/* As an importer of a channels-first format writes it. */
static trial_value conv_channels_first(struct trial *trial, trial_value x, int64_t channels,
				       int32_t window)
{
	struct triga_conv_attrs attrs = { .window.before = { window / 2, window / 2 },
					  .window.after = { window / 2, window / 2 } };
	trial_value weights = add_constant(trial,
					   TRIGA_SHAPE(channels, window, window, dim_of(x, 1)),
					   1 / sqrtf((float)(dim_of(x, 1) * window * window)));

	x = permuted(trial, x, (int32_t[]){ 0, 2, 3, 1 });
	x = TRIGA_ADD_NODE(trial->graph, TRIGA_OP_CONV, &attrs, x, weights);
	return permuted(trial, x, (int32_t[]){ 0, 3, 1, 2 });
}

/* An earlier value that has the shape of @x, but along @free_axis; @x if there is none. */
static trial_value partner_of(struct growth *growth, trial_value x, int64_t free_axis)
{
	for (int tries = 0; tries < 20; tries++) {
		trial_value other = growth->values[pick(growth->trial, 0, growth->count - 1)];
		bool same = other != x && rank_of(other) == rank_of(x);

		for (int axis = 0; same && axis < rank_of(x); axis++)
			same = axis == free_axis || dim_of(other, axis) == dim_of(x, axis);
		if (same)
			return other;
	}
	return x;
}

static trial_value grow_conv(struct growth *growth, trial_value x, int64_t axis)
{
	struct trial *trial = growth->trial;
	int64_t channels;

	if (rank_of(x) != 4)
		return unary(trial, TRIGA_TANH, x);
	channels = one_in(trial, 2) ? dim_of(x, 1) : pick(trial, 1, 10);
	return conv_channels_first(trial, x, channels, one_in(trial, 2) ? 1 : 3);
}

static trial_value grow_matmul(struct growth *growth, trial_value x, int64_t axis)
{
	int64_t depth = dim_of(x, rank_of(x) - 1);
	int64_t columns = depth < 20 ? depth : 5;

	if (rank_of(x) < 2)
		return x;
	return product(growth->trial, x,
		       add_constant(growth->trial, TRIGA_SHAPE(depth, columns),
				    1 / sqrtf((float)depth)));
}

static trial_value grow_constant(struct growth *growth, trial_value x, int64_t axis)
{
	static const enum triga_binary kinds[] = { TRIGA_ADD, TRIGA_SUB, TRIGA_MUL, TRIGA_MAX,
						   TRIGA_MIN };
	struct trial *trial = growth->trial;
	struct triga_shape shape = { .rank = rank_of(x) - (int32_t)axis };
	trial_value constant;

	for (int i = 0; i < shape.rank; i++)
		shape.dims[i] = one_in(trial, i ? 5 : 1) ? dim_of(x, axis + i) : 1;
	constant = add_constant(trial, one_in(trial, 4) ? &(struct triga_shape){ 0 } : &shape, 1);
	if (one_in(trial, 6))
		return binary(trial, TRIGA_DIV, x, add_number(trial, TRIGA_ADD, constant, 2));
	if (one_in(trial, 6))
		return binary(trial, TRIGA_SUB, constant, x);
	return binary(trial, PICK_OF(trial, kinds), x, constant);
}

static trial_value grow_sum(struct growth *growth, trial_value x, int64_t axis)
{
	return binary(growth->trial, TRIGA_ADD, x, partner_of(growth, x, -1));
}

static trial_value grow_activation(struct growth *growth, trial_value x, int64_t axis)
{
	struct triga_unary_attrs attrs = pick_activation(growth->trial);

	return TRIGA_ADD_NODE(growth->graph, TRIGA_OP_UNARY, &attrs, x);
}

static trial_value grow_concat(struct growth *growth, trial_value x, int64_t axis)
{
	return add_concat(growth->trial, (int)axis, x, partner_of(growth, x, axis));
}

static trial_value grow_slice(struct growth *growth, trial_value x, int64_t axis)
{
	int64_t start = pick(growth->trial, 0, dim_of(x, axis) / 2);

	if (one_in(growth->trial, 4))
		return add_slice(growth->trial, x, axis - rank_of(x), -1, INT64_MIN, -1);
	return add_slice(growth->trial, x, axis, start, INT64_MAX,
			 one_in(growth->trial, 4) ? 2 : 1);
}

static trial_value grow_gather(struct growth *growth, trial_value x, int64_t axis)
{
	struct triga_gather_attrs attrs = { TRIGA_INDEX_AXIS, (int32_t)axis };
	int64_t index = pick(growth->trial, -dim_of(x, axis), dim_of(x, axis) - 1);

	return TRIGA_ADD_NODE(growth->graph, TRIGA_OP_GATHER, &attrs, x,
			      triga_graph_add_scalar(growth->graph, TRIGA_INT64, (double)index));
}

static trial_value grow_transpose(struct growth *growth, trial_value x, int64_t axis)
{
	int32_t perm[TRIGA_MAX_RANK];

	pick_perm(growth->trial, rank_of(x), perm);
	return permuted(growth->trial, x, perm);
}

/* Join @axis with the next, or split it. */
static trial_value grow_reshape(struct growth *growth, trial_value x, int64_t axis)
{
	bool joins = axis + 1 < rank_of(x) && (rank_of(x) > 4 || one_in(growth->trial, 2));
	struct triga_shape shape = { 0 };

	for (int i = 0; i < rank_of(x); i++) {
		int64_t length = dim_of(x, i), factor = length % 2 ? (length % 3 ? 1 : 3) : 2;

		if (i == axis && joins) {
			length *= dim_of(x, ++i);
		} else if (i == axis && rank_of(x) < 6) {
			shape.dims[shape.rank++] = factor;
			length /= factor;
		}
		shape.dims[shape.rank++] = length;
	}
	return triga_graph_add_reshape(growth->graph, x, &shape);
}

static trial_value grow_pad(struct growth *growth, trial_value x, int64_t axis)
{
	struct triga_pad_attrs attrs = { one_in(growth->trial, 3) ? TRIGA_PAD_EDGE :
								    TRIGA_PAD_CONSTANT };
	trial_value filler = one_in(growth->trial, 3) ?
				     add_constant(growth->trial, &(struct triga_shape){ 0 }, 1) :
				     NULL;
	int64_t pads[2 * TRIGA_MAX_RANK] = { 0 };

	pads[axis] = pick(growth->trial, dim_of(x, axis) > 1 ? -1 : 0, 2);
	pads[axis + rank_of(x)] = pick(growth->trial, 0, 1);
	return TRIGA_ADD_NODE(growth->graph, TRIGA_OP_PAD, &attrs, x,
			      triga_graph_add_ints(growth->graph, pads, 2 * (size_t)rank_of(x)),
			      filler);
}

static trial_value grow_reduce(struct growth *growth, trial_value x, int64_t axis)
{
	uint32_t axes = 1u << axis | 1u << pick(growth->trial, 0, rank_of(x) - 1);
	trial_value mean =
		add_reduce(growth->trial, x, TRIGA_REDUCE_MEAN, axes, one_in(growth->trial, 2));

	return rank_of(mean) == rank_of(x) ? binary(growth->trial, TRIGA_SUB, x, mean) : mean;
}

static trial_value grow_softmax(struct growth *growth, trial_value x, int64_t axis)
{
	return softmax_along(growth->trial, x, (int)axis);
}

static trial_value grow_norm(struct growth *growth, trial_value x, int64_t axis)
{
	struct triga_norm_attrs attrs = { .axes = 1u << axis, .epsilon = 0.1f };

	return TRIGA_ADD_NODE(growth->graph, TRIGA_OP_NORM, &attrs, x);
}

static trial_value grow_resize(struct growth *growth, trial_value x, int64_t axis)
{
	struct triga_resize_attrs attrs = { .mode = TRIGA_RESIZE_LINEAR };
	struct triga_shape sizes = *triga_value_shape(x);

	sizes.dims[axis] += 2;
	return TRIGA_ADD_NODE(growth->graph, TRIGA_OP_RESIZE, &attrs, x,
			      triga_graph_add_ints(growth->graph, sizes.dims, sizes.rank));
}

static trial_value (*const growers[])(struct growth *growth, trial_value x, int64_t axis) = {
	grow_conv,   grow_conv,	  grow_conv,	   grow_matmul,	   grow_constant, grow_constant,
	grow_sum,    grow_sum,	  grow_activation, grow_concat,	   grow_concat,	  grow_slice,
	grow_gather, grow_reduce, grow_transpose,  grow_transpose, grow_reshape,  grow_reshape,
	grow_pad,    grow_norm,	  grow_softmax,	   grow_resize,
};

static void random_graph(struct trial *trial)
{
	struct growth growth = { trial, trial->graph };
	int64_t size = pick(trial, 3, MAX_VALUES);
	struct triga_shape shape = { .rank = 4 };

	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = pick(trial, 1, axis ? 8 : 2);
	growth.values[growth.count++] = add_input(trial, &shape);
	while (growth.count < size && !triga_graph_status(trial->graph)) {
		trial_value x = growth.values[one_in(trial, 4) ? pick(trial, 0, growth.count - 1) :
								 growth.count - 1];
		int64_t axis = pick(trial, 0, rank_of(x) - 1);
		trial_value y = PICK_OF(trial, growers)(&growth, x, axis);

		if (rank_of(y) > 0 && triga_shape_elements(triga_value_shape(y)) <= MAX_ELEMENTS)
			growth.values[growth.count++] = y;
	}
	for (int i = 0; i < growth.count; i++) {
		if (i == growth.count - 1 || !triga_value_readers(growth.values[i]) ||
		    one_in(trial, 12))
			triga_graph_add_output(trial->graph, growth.values[i]);
	}
	trial->tolerance = 1e-4;
}

/* Conv, batch norm, a residual and ReLU are one step, with no transpose between blocks. */
static void residual_blocks(struct trial *trial)
{
	struct triga_unary_attrs relu = { TRIGA_CLIP, 0, INFINITY };
	int64_t channels = pick(trial, 2, 12);
	trial_value x = add_input(trial, TRIGA_SHAPE(2, 6, 5, channels));

	x = permuted(trial, x, (int32_t[]){ 0, 3, 1, 2 });
	for (int block = 0; block < 3; block++) {
		trial_value y = conv_channels_first(trial, x, channels, 3);

		y = binary(trial, TRIGA_MUL, y,
			   add_constant(trial, TRIGA_SHAPE(channels, 1, 1), 2));
		y = binary(trial, TRIGA_ADD, y,
			   add_constant(trial, TRIGA_SHAPE(1, channels, 1, 1), 1));
		x = TRIGA_ADD_NODE(trial->graph, TRIGA_OP_UNARY, &relu,
				   binary(trial, TRIGA_ADD, y, x));
	}
	x = add_concat(trial, 1, x, conv_channels_first(trial, x, 3, 1));
	triga_graph_add_output(trial->graph, permuted(trial, x, (int32_t[]){ 0, 2, 3, 1 }));
}

/* 0.5 * x * (1 + @step), in any of its orders. */
static trial_value half_gate(struct trial *trial, trial_value x, trial_value step)
{
	trial_value gate = add_number(trial, TRIGA_ADD, step, 1);

	if (one_in(trial, 3))
		return add_number(trial, TRIGA_MUL, binary(trial, TRIGA_MUL, x, gate), 0.5);
	if (one_in(trial, 2))
		return binary(trial, TRIGA_MUL, add_number(trial, TRIGA_MUL, x, 0.5), gate);
	return binary(trial, TRIGA_MUL, x, add_number(trial, TRIGA_DIV, gate, 2));
}

/* With an @error in a constant it is another function, which no pass may take for this one. */
static trial_value spelled_activation(struct trial *trial, trial_value x, double error)
{
	struct triga_unary_attrs clip = { TRIGA_CLIP, 0, 6 };
	trial_value y;

	switch (pick(trial, 0, 4)) {
	case 0:
		return half_gate(trial, x,
				 unary(trial, TRIGA_ERF,
				       add_number(trial, TRIGA_DIV, x, M_SQRT2 + error)));
	case 1:
		y = one_in(trial, 2) ? add_number(trial, TRIGA_POW, x, 3) :
				       binary(trial, TRIGA_MUL, x, binary(trial, TRIGA_MUL, x, x));
		y = binary(trial, TRIGA_ADD, x, add_number(trial, TRIGA_MUL, y, 0.044715 + error));
		return half_gate(trial, x,
				 unary(trial, TRIGA_TANH,
				       add_number(trial, TRIGA_MUL, y, 0.79788456)));
	case 2:
		y = TRIGA_ADD_NODE(trial->graph, TRIGA_OP_UNARY, &clip,
				   add_number(trial, TRIGA_ADD, x, 3));
		return add_number(trial, TRIGA_DIV, binary(trial, TRIGA_MUL, x, y), 6 + error);
	case 3:
		y = unary(trial, TRIGA_TANH, unary(trial, TRIGA_SOFTPLUS, x));
		break;
	default:
		y = unary(trial, TRIGA_SIGMOID, x);
	}
	return binary(trial, TRIGA_MUL, error ? add_number(trial, TRIGA_MUL, x, 1 + error) : x, y);
}

static void activations(struct trial *trial)
{
	triga_graph_add_output(trial->graph,
			       spelled_activation(trial, add_input(trial, TRIGA_SHAPE(3, 50)), 0));
}

static void near_activations(struct trial *trial)
{
	triga_graph_add_output(trial->graph,
			       spelled_activation(trial, add_input(trial, TRIGA_SHAPE(3, 50)),
						  0.01));
}

static trial_value spelled_norm(struct trial *trial, trial_value x, uint32_t axes)
{
	struct triga_shape shape = *TRIGA_SHAPE(dim_of(x, rank_of(x) - 1));
	trial_value spread;

	if (!one_in(trial, 4))
		x = binary(trial, TRIGA_SUB, x,
			   add_reduce(trial, x, TRIGA_REDUCE_MEAN, axes, true));
	spread = one_in(trial, 2) ? add_number(trial, TRIGA_POW, x, 2) :
				    binary(trial, TRIGA_MUL, x, x);
	spread = add_reduce(trial, spread, TRIGA_REDUCE_MEAN, axes, true);
	spread = unary(trial, TRIGA_SQRT, add_number(trial, TRIGA_ADD, spread, 1e-2));
	x = one_in(trial, 2) ? binary(trial, TRIGA_DIV, x, spread) :
			       binary(trial, TRIGA_MUL, x, unary(trial, TRIGA_RECIPROCAL, spread));
	x = binary(trial, TRIGA_MUL, x, add_constant(trial, &shape, 1));
	return binary(trial, TRIGA_ADD, x, add_constant(trial, &shape, 1));
}

static trial_value spelled_softmax(struct trial *trial, trial_value x, uint32_t axes)
{
	x = binary(trial, TRIGA_SUB, x, add_reduce(trial, x, TRIGA_REDUCE_MAX, axes, true));
	x = unary(trial, TRIGA_EXP, x);
	return binary(trial, TRIGA_DIV, x, add_reduce(trial, x, TRIGA_REDUCE_SUM, axes, true));
}

static void norms(struct trial *trial)
{
	trial_value x = add_input(trial, TRIGA_SHAPE(3, 5, 11));

	x = spelled_softmax(trial, x, 1u << pick(trial, 0, 2));
	triga_graph_add_output(trial->graph, spelled_norm(trial, x, pick(trial, 1, 4)));
}

/* A transformer's attention as exporters write it: its heads must not be copied. */
static void encoder(struct trial *trial)
{
	static const int32_t by_head[] = { 0, 2, 1, 3 }, by_column[] = { 0, 2, 3, 1 };
	int64_t batch = pick(trial, 1, 2), tokens = pick(trial, 2, 20), heads = pick(trial, 1, 3);
	int64_t width = heads * pick(trial, 2, 9);
	trial_value x = add_input(trial, TRIGA_SHAPE(batch, tokens, width)), parts[3], y;
	bool scales_first = one_in(trial, 2);

	for (int i = 0; i < 3; i++) {
		y = product(trial, x, add_constant(trial, TRIGA_SHAPE(width, width), 0.3f));
		y = binary(trial, TRIGA_ADD, y, add_constant(trial, TRIGA_SHAPE(width), 1));
		y = triga_graph_add_reshape(trial->graph, y, TRIGA_SHAPE(batch, tokens, heads, -1));
		y = permuted(trial, y, i == 1 ? by_column : by_head);
		parts[i] = scales_first && i < 2 ? add_number(trial, TRIGA_MUL, y, 0.6) : y;
	}
	y = product(trial, parts[0], parts[1]);
	if (!scales_first)
		y = add_number(trial, TRIGA_DIV, y, 3);
	if (one_in(trial, 2))
		y = binary(trial, TRIGA_ADD, y, add_input(trial, TRIGA_SHAPE(batch, 1, 1, tokens)));
	y = permuted(trial, product(trial, softmax_along(trial, y, 3), parts[2]), by_head);
	y = triga_graph_add_reshape(trial->graph, y, triga_value_shape(x));
	y = product(trial, y, add_constant(trial, TRIGA_SHAPE(width, width), 0.3f));
	triga_graph_add_output(trial->graph,
			       spelled_norm(trial, binary(trial, TRIGA_ADD, x, y), 1 << 2));
}

const struct property graph_properties[] = {
	{ "random graphs", random_graph, 600, { "conv direct", "concat copy", "reshape copy" } },
	{ "residual blocks",
	  residual_blocks,
	  10,
	  { "conv gemm" },
	  { "transpose", "mul", "add", "relu", "concat" } },
	{ "spelled activations",
	  activations,
	  60,
	  { "gelu vector", "gelu_tanh vector", "hard_swish vector", "mish vector", "silu vector" },
	  { "mul", "add", "div" } },
	{ "near activations", near_activations, 30, { "mul vector" } },
	{ "spelled norms",
	  norms,
	  60,
	  { "norm vector", "softmax vector" },
	  { "reduce_mean", "reduce_sum", "mul", "add" } },
	{ "encoder",
	  encoder,
	  40,
	  { "attention fused" },
	  { "transpose", "reshape", "softmax", "add", "mul" } },
	{ NULL },
};

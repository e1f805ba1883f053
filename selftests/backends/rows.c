// SPDX-License-Identifier: MIT
/* Properties of the operators that work on elements and rows. */
#include <math.h>

#include "trial.h"

/* Each element is judged by its own size, over the whole range of floats. */
static void unary(struct trial *trial)
{
	struct triga_unary_attrs attrs = { .kind = pick(trial, TRIGA_IDENTITY, TRIGA_ATAN) };
	struct triga_shape shape = pick_shape(trial, 0, 4);
	bool ends_in_zero = attrs.kind == TRIGA_GELU || attrs.kind == TRIGA_GELU_TANH ||
			    attrs.kind == TRIGA_HARD_SIGMOID || attrs.kind == TRIGA_HARD_SWISH;

	attrs.alpha = 0.1f + fabsf(pick_float(trial));
	attrs.beta = attrs.alpha + fabsf(pick_float(trial));
	trial->special = true;
	trial->relative = 1e-6;
	trial->tolerance = ends_in_zero ? 2e-6 : 1e-35;
	add_sink(trial,
		 TRIGA_ADD_NODE(trial->graph, TRIGA_OP_UNARY, &attrs, add_source(trial, &shape)));
}

/* Near its zeros, a sine has only the digits that taking off whole turns has left. */
static void far_angles(struct trial *trial)
{
	trial_value x = add_input(trial, TRIGA_SHAPE(500));

	x = add_number(trial, TRIGA_MUL, x, pow(10, (double)pick(trial, 1, 5)));
	if (one_in(trial, 2))
		x = add_number(trial, TRIGA_MUL,
			       triga_graph_add_unary(trial->graph, TRIGA_ROUND, x), M_PI_2);
	trial->relative = 1e-6;
	trial->tolerance = 1e-35;
	add_sink(trial, triga_graph_add_unary(trial->graph, pick(trial, TRIGA_SIN, TRIGA_COS), x));
}

static trial_value pick_broadcast(struct trial *trial, const struct triga_shape *full, int chances)
{
	struct triga_shape shape = { 0 };

	for (int64_t axis = one_in(trial, chances) ? pick(trial, 0, full->rank) : 0;
	     axis < full->rank; axis++)
		shape.dims[shape.rank++] = one_in(trial, chances) ? 1 : full->dims[axis];
	return one_in(trial, 4) ? add_constant(trial, &shape, 1) : add_source(trial, &shape);
}

/* One rounding, so the result is exact. */
static void binary(struct trial *trial)
{
	enum triga_binary kind = pick(trial, TRIGA_ADD, TRIGA_PRELU);
	struct triga_shape shape = pick_shape(trial, 0, 5);
	trial_value a = pick_broadcast(trial, &shape, 6);
	trial_value b = one_in(trial, 10) ? a : pick_broadcast(trial, &shape, 3);

	trial->special = true;
	trial->tolerance = 0;
	add_sink(trial, triga_graph_add_binary(trial->graph, kind, a, b));
}

static struct triga_shape pick_rows(struct trial *trial)
{
	if (one_in(trial, 12))
		return *TRIGA_SHAPE(2, pick(trial, 1000, 5000));
	return pick_shape(trial, 1, 4);
}

static void softmax_of(struct trial *trial, struct triga_shape shape, int32_t axis)
{
	struct triga_softmax_attrs attrs = { .axis = axis };

	attrs.log = one_in(trial, 3);
	trial->special = one_in(trial, 3);
	trial->centre = 200 * pick_float(trial);
	trial->relative = 1e-5;
	trial->tolerance = attrs.log ? 1e-6 : 1e-35;
	add_sink(trial,
		 TRIGA_ADD_NODE(trial->graph, TRIGA_OP_SOFTMAX, &attrs, add_source(trial, &shape)));
}

static void softmax(struct trial *trial)
{
	struct triga_shape shape = pick_rows(trial);

	softmax_of(trial, shape, (int32_t)pick(trial, 0, shape.rank - 1));
}

static void softmax_of_few_classes(struct trial *trial)
{
	int64_t rows = pick(trial, 1, 300);

	softmax_of(trial, *TRIGA_SHAPE(rows, pick(trial, 1, 9)), 1);
}

static void norm(struct trial *trial)
{
	struct triga_shape shape = pick_rows(trial);
	struct triga_norm_attrs attrs = { .axes = 1, .rms = one_in(trial, 4), .epsilon = 1e-3f };
	trial_value x = add_source(trial, &shape);
	trial_value scale = one_in(trial, 4) ? NULL : pick_broadcast(trial, &shape, 2);
	trial_value bias = one_in(trial, 4) ? NULL : pick_broadcast(trial, &shape, 2);

	if (one_in(trial, 2))
		attrs.axes = pick(trial, 1, (1 << shape.rank) - 1);
	/* A mean far from zero is what a variance in one pass gets wrong. */
	trial->centre = one_in(trial, 3) ? 3000 : 0;
	add_sink(trial, TRIGA_ADD_NODE(trial->graph, TRIGA_OP_NORM, &attrs, x, scale, bias));
}

static void reduce(struct trial *trial)
{
	enum triga_reduce kind = pick(trial, TRIGA_REDUCE_SUM, TRIGA_REDUCE_MIN);
	struct triga_shape shape = pick_rows(trial);
	uint32_t axes = pick(trial, 1, (1 << shape.rank) - 1);
	trial_value x = add_source(trial, &shape);

	trial->special = kind >= TRIGA_REDUCE_MAX;
	trial->centre = 1;
	add_sink(trial, add_reduce(trial, x, kind, axes, one_in(trial, 2)));
}

static void resize(struct trial *trial)
{
	struct triga_resize_attrs attrs = { .cubic_a = -0.75f };
	struct triga_shape shape = { .rank = (int32_t)pick(trial, 1, 5) }, sizes;
	int64_t most = shape.rank > 3 ? 28 - 4 * shape.rank : 30;

	attrs.mode = pick(trial, TRIGA_RESIZE_NEAREST, TRIGA_RESIZE_CUBIC);
	attrs.grid = pick(trial, TRIGA_GRID_HALF_PIXEL, TRIGA_GRID_TF_HALF_PIXEL);
	attrs.rounding = pick(trial, TRIGA_ROUND_HALF_DOWN, TRIGA_ROUND_UP);
	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = pick_length(trial, axis || shape.rank < 3 ? most : 2);
	sizes = shape;
	for (int axis = shape.rank > 3; axis < shape.rank; axis++)
		sizes.dims[axis] = one_in(trial, 2) ? pick(trial, 1, most) : shape.dims[axis];
	add_sink(trial,
		 TRIGA_ADD_NODE(trial->graph, TRIGA_OP_RESIZE, &attrs, add_source(trial, &shape),
				triga_graph_add_ints(trial->graph, sizes.dims, sizes.rank)));
}

static void pad(struct trial *trial)
{
	struct triga_pad_attrs attrs = { pick(trial, TRIGA_PAD_CONSTANT, TRIGA_PAD_WRAP) };
	struct triga_shape shape = pick_shape(trial, 1, 4);
	trial_value x = add_source(trial, &shape);
	trial_value filler = one_in(trial, 2) ? NULL :
						add_constant(trial, &(struct triga_shape){ 0 }, 1);
	int64_t pads[2 * TRIGA_MAX_RANK];

	for (int i = 0; i < 2 * shape.rank; i++)
		pads[i] = one_in(trial, 2) ? 0 : pick(trial, 1, 3);
	trial->tolerance = 0;
	add_sink(trial,
		 TRIGA_ADD_NODE(trial->graph, TRIGA_OP_PAD, &attrs, x,
				triga_graph_add_ints(trial->graph, pads, 2 * (size_t)shape.rank),
				filler));
}

/* Copies of each element size. */
static void transpose(struct trial *trial)
{
	static const enum triga_type types[] = { TRIGA_FLOAT32, TRIGA_FLOAT32, TRIGA_INT8,
						 TRIGA_FLOAT16, TRIGA_FLOAT64 };
	struct triga_shape shape = pick_shape(trial, 2, 5);
	trial_value x = add_number(trial, TRIGA_MUL, add_source(trial, &shape), 60);
	int32_t perm[TRIGA_MAX_RANK];

	pick_perm(trial, shape.rank, perm);
	x = triga_graph_add_cast(trial->graph, x, PICK_OF(trial, types));
	x = triga_graph_add_transpose(trial->graph, x, perm, shape.rank);
	x = triga_graph_add_reshape(trial->graph, x, TRIGA_SHAPE(-1));
	trial->tolerance = 0;
	add_sink(trial, triga_graph_add_cast(trial->graph, x, TRIGA_FLOAT32));
}

const struct property row_properties[] = {
	{ "unary",
	  unary,
	  400,
	  { "gelu vector", "exp vector", "tanh vector", "erf vector", "mish vector",
	    "softplus vector", "elu vector", "silu vector" } },
	{ "far angles", far_angles, 30, { "sin vector", "cos vector" } },
	{ "binary", binary, 300, { "add vector", "div vector", "min vector", "prelu vector" } },
	{ "softmax", softmax, 150, { "softmax vector" } },
	{ "softmax of few classes", softmax_of_few_classes, 60, { "softmax vector" } },
	{ "norm", norm, 150, { "norm vector" } },
	{ "reduce",
	  reduce,
	  200,
	  { "reduce_mean vector", "reduce_max vector", "reduce_min vector" } },
	{ "resize", resize, 80, { "resize vector" } },
	{ "pad", pad, 160, { "pad copy" } },
	{ "transpose", transpose, 150, { "transpose copy" } },
	{ NULL },
};

// SPDX-License-Identifier: MIT
/* Quantise, dequantise, lookup and the integer binary. */
#include <math.h>

#include "axes.h"
#include "kernels/quantised.h"
#include "ops.h"
#include "quantised.h"

enum {
	RESULT,
	LEFT,
	RIGHT,
	SCALES,
	VIEWS
};

enum {
	INPUT_X,
	INPUT_SCALE,
	INPUT_ZERO
};

/* A launch in the making. An operand without storage is one of the arguments' numbers. */
struct pass {
	int op;
	int kind;
	struct gpu_tensor tensors[VIEWS];
	struct quantised_args args;
};

void quantised_bounds(float4 *bounds, const struct triga_unary_attrs *activation,
		      enum triga_type type)
{
	bool clips = activation && activation->kind == TRIGA_CLIP;

	/* A bound of NaN is no bound, which a kernel's compiler need not know. */
	SET4(*bounds, clips ? fmaxf(activation->alpha, -INFINITY) : -INFINITY,
	     clips ? fminf(activation->beta, INFINITY) : INFINITY, (float)gpu_lowest(type),
	     (float)gpu_highest(type));
}

static bool suits_quads(const struct gpu_axes *axes, const struct triga_view *views)
{
	for (int view = LEFT; view < VIEWS; view++) {
		if (axes->axis[0].strides[view] &&
		    !gpu_axes_have_quads(axes, view, views[view].offset))
			return false;
	}
	return gpu_axes_have_quads(axes, RESULT, views[RESULT].offset);
}

static void emit_pass(struct gpu_planner *planner, const struct triga_node *node, struct pass *pass)
{
	struct quantised_args *args = &pass->args;
	struct gpu_tensor *tensors = pass->tensors;
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_quantised,
		.name = triga_op_name(triga_node_op(node)),
		.constants[QUANTISED_OP] = pass->op,
		.constants[QUANTISED_KIND] = pass->kind,
		.constants[QUANTISED_FLOATS] = tensors[LEFT].type != planner->plan->real,
		.args = args,
		.args_bytes = sizeof(*args),
	};
	struct triga_view views[VIEWS];
	struct gpu_axes axes;

	tensors[RESULT] = gpu_output(planner, triga_node_output(node, 0));
	for (int view = 0; view < VIEWS; view++) {
		views[view] = gpu_broadcast(&tensors[view], &tensors[RESULT].shape).view;
		args->offsets[view] = tensors[view].storage ? (int)views[view].offset : -1;
		launch.slots[view] = &tensors[view];
	}
	axes = gpu_axes_of(&tensors[RESULT].shape, ALL_AXES, 0, views, VIEWS);
	launch.constants[QUANTISED_QUADS] = suits_quads(&axes, views);
	if (launch.constants[QUANTISED_QUADS])
		gpu_axes_widen(&axes);
	args->rank = gpu_axes_write(&axes, args->lengths, args->strides);
	args->items = (int)gpu_axes_elements(&axes);
	gpu_emit_items(planner, &launch, args->items);
}

/* Other forms run as their expansions. */
static int check_conversion(const struct gpu_traits *traits, const struct triga_node *node)
{
	enum triga_type real = triga_value_type(triga_node_input(node, INPUT_SCALE));
	const struct triga_value *stored = triga_node_op(node) == TRIGA_OP_QUANTISE ?
						   triga_node_output(node, 0) :
						   triga_node_input(node, INPUT_X);

	if (real != TRIGA_FLOAT32)
		return gpu_decline_type(real);
	if (!gpu_is_narrow(triga_value_type(stored)))
		return gpu_decline_type(triga_value_type(stored));
	return 0;
}

static bool has_varying_scale(const struct triga_node *node)
{
	return gpu_varies(triga_node_input(node, INPUT_SCALE));
}

static void set_parameters(struct gpu_planner *planner, const struct triga_node *node,
			   struct pass *pass)
{
	const struct triga_value *scale = triga_node_input(node, INPUT_SCALE);
	const struct triga_value *zero = triga_node_input(node, INPUT_ZERO);
	double zero_number = 0, scale_number = 0;

	if (zero && !triga_value_scalar(zero, &zero_number))
		pass->tensors[RIGHT] = gpu_value(planner, zero);
	if (!triga_value_scalar(scale, &scale_number))
		pass->tensors[SCALES] = gpu_raw_value(planner, scale);
	SET4(pass->args.numbers, (float)zero_number, (float)scale_number);
}

/* An input of the graph is read as it came, so that 16-bit storage does not round it first. */
static void lower_quantise(struct gpu_planner *planner, const struct triga_node *node)
{
	struct pass pass = { OP_QUANTISE };

	pass.tensors[LEFT] = gpu_raw_value(planner, triga_node_input(node, INPUT_X));
	set_parameters(planner, node, &pass);
	quantised_bounds(&pass.args.bounds, NULL, triga_value_type(triga_node_output(node, 0)));
	emit_pass(planner, node, &pass);
}

static void lower_dequantise(struct gpu_planner *planner, const struct triga_node *node)
{
	struct pass pass = { OP_DEQUANTISE };

	pass.tensors[LEFT] = gpu_value(planner, triga_node_input(node, INPUT_X));
	set_parameters(planner, node, &pass);
	emit_pass(planner, node, &pass);
}

static void lower_lookup(struct gpu_planner *planner, const struct triga_node *node)
{
	struct gpu_tensor table = gpu_value(planner, triga_node_input(node, 1));
	struct pass pass = { OP_LOOKUP };

	pass.tensors[LEFT] = gpu_value(planner, triga_node_input(node, 0));
	pass.tensors[RIGHT] = gpu_dense(planner, &table);
	/* The walk stays at its first entry. */
	pass.tensors[RIGHT].shape.rank = 0;
	emit_pass(planner, node, &pass);
}

static int check_binary(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct triga_integer_binary_attrs *attrs = triga_node_attrs(node);

	if (attrs->kind > TRIGA_MAX || attrs->kind == TRIGA_DIV ||
	    attrs->activation.kind > TRIGA_CLIP)
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this kind");
	return 0;
}

static void lower_binary(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_integer_binary_attrs *attrs = triga_node_attrs(node);
	struct pass pass = { OP_BINARY, (int)attrs->kind, .args.zero = (float)attrs->zero };

	pass.tensors[LEFT] = gpu_value(planner, triga_node_input(node, 0));
	pass.tensors[RIGHT] = gpu_value(planner, triga_node_input(node, 1));
	SET4(pass.args.sides, (float)attrs->zeros[0], (float)attrs->zeros[1], attrs->scales[0],
	     attrs->scales[1]);
	quantised_bounds(&pass.args.bounds, &attrs->activation, attrs->type);
	emit_pass(planner, node, &pass);
}

const struct gpu_op gpu_op_quantise = { check_conversion, lower_quantise,
					sizeof(struct triga_quantise_attrs), GPU_TYPES_HELD,
					.needs_float32 = has_varying_scale };

const struct gpu_op gpu_op_dequantise = { check_conversion, lower_dequantise, 0, GPU_TYPES_HELD,
					  .needs_float32 = has_varying_scale };

const struct gpu_op gpu_op_lookup = { NULL, lower_lookup, 0, GPU_TYPES_HELD };

const struct gpu_op gpu_op_integer_binary = { check_binary, lower_binary,
					      sizeof(struct triga_integer_binary_attrs),
					      GPU_TYPES_HELD };

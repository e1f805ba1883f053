// SPDX-License-Identifier: MIT
#include <math.h>

#include "kernels/pool.h"
#include "ops.h"
#include "quantised.h"
#include "rows.h"

/* One thread visits a whole window. */
#define MOST_TAPS (1 << 20)
/* From so many taps on, a whole group shares a few windows of an integer pool. */
#define SHARED_TAPS 256
#define WINDOWS_PER_GROUP 4
/* A bound on the trips of the loops that add its lanes and divide. */
#define MEAN_TRIPS 128

static bool is_integer(const struct triga_node *node)
{
	return triga_node_op(node) == TRIGA_OP_INTEGER_POOL;
}

/* Whether it runs as a reduction, whose sums would not do for an integer pool. */
static bool is_global(const struct triga_node *node)
{
	const struct triga_shape *source = triga_value_shape(triga_node_input(node, 0));
	const struct triga_shape *result = triga_value_shape(triga_node_output(node, 0));
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);

	for (int axis = 0; axis < source->rank - 2; axis++) {
		if (result->dims[1 + axis] != 1 || attrs->kernel[axis] != source->dims[1 + axis] ||
		    attrs->window.before[axis] || attrs->window.dilations[axis] > 1)
			return false;
	}
	return !is_integer(node);
}

static int check_pool(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct triga_shape *shape = triga_value_shape(triga_node_output(node, 0));
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);
	enum triga_type type = triga_value_type(triga_node_input(node, 0));
	const struct triga_window *window = &attrs->window;
	int64_t taps = 1;

	if (attrs->kind > TRIGA_POOL_MEAN_PADDED)
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this kind");
	if (attrs->kind != TRIGA_POOL_MAX && !is_integer(node) && !gpu_is_real(type))
		return gpu_decline_type(type);
	for (int axis = 0; axis < shape->rank - 2 && !is_global(node); axis++) {
		int64_t reach = shape->dims[1 + axis] * window->strides[axis] +
				(int64_t)attrs->kernel[axis] * window->dilations[axis];

		taps *= attrs->kernel[axis];
		if (taps > MOST_TAPS ||
		    reach + window->before[axis] + window->after[axis] > INT32_MAX / 2)
			return triga_fail(-EOPNOTSUPP, "the window is too large");
	}
	return 0;
}

static void describe_axis(struct pool_args *args, const struct triga_pool_attrs *attrs,
			  const struct gpu_tensor *source, const struct gpu_tensor *result,
			  int axis)
{
	int place = source->shape.rank - 3 - axis;
	bool padded = attrs->kind == TRIGA_POOL_MEAN_PADDED;

	args->size[place] = result->shape.dims[1 + axis];
	args->source_size[place] = source->shape.dims[1 + axis];
	args->counted_from[place] = padded ? -attrs->window.before[axis] : 0;
	args->counted_end[place] =
		args->source_size[place] + (padded ? attrs->window.after[axis] : 0);
	args->taps[place] = attrs->kernel[axis];
	args->steps[place] = attrs->window.strides[axis];
	args->dilations[place] = attrs->window.dilations[axis];
	args->before[place] = attrs->window.before[axis];
	args->result_strides[place] = result->view.strides[1 + axis];
	args->source_strides[place] = source->view.strides[1 + axis];
}

static void choose_lanes(const struct gpu_traits *traits, struct pool_args *args)
{
	int lanes = (int)max64(gpu_plain_threads(traits) / WINDOWS_PER_GROUP, 1);

	if (args->taps[0] * args->taps[1] * args->taps[2] < SHARED_TAPS)
		return;
	while (args->lanes[0] < lanes && 2 * args->lanes[0] <= args->taps[0])
		args->lanes[0] *= 2;
	args->lanes[1] = lanes / args->lanes[0];
}

/* @tensors, which the launch points to, receives the node's inputs after the first. */
static void set_integer(struct gpu_planner *planner, const struct triga_node *node,
			struct gpu_launch *launch, struct pool_args *args,
			struct gpu_tensor *tensors)
{
	launch->kernel = &gpu_kernel_integer_pool;
	for (int i = TRIGA_INTEGER_POOL_X_ZERO; i < TRIGA_INTEGER_POOL_INPUTS; i++) {
		const struct triga_value *input = triga_node_input(node, i);

		tensors[i] = i == TRIGA_INTEGER_POOL_DIVISOR ? gpu_raw_value(planner, input) :
							       gpu_value(planner, input);
		args->parameter_offsets[i - TRIGA_INTEGER_POOL_X_ZERO] = tensors[i].view.offset;
		launch->slots[1 + i] = &tensors[i];
	}
	choose_lanes(planner->traits, args);
	launch->constants[POOL_LANES] = args->lanes[0] * args->lanes[1];
}

static int64_t count_trips(const struct pool_args *args)
{
	int64_t across = DIV_ROUND_UP(args->taps[0], args->lanes[0]);
	int64_t down = DIV_ROUND_UP(args->taps[1], args->lanes[1]);

	return 3 + args->taps[2] * (3 + down * (2 + across));
}

static void slide(struct gpu_planner *planner, const struct triga_node *node,
		  const struct gpu_tensor *source, const struct gpu_tensor *result)
{
	enum triga_type type = triga_value_type(triga_node_output(node, 0));
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);
	struct gpu_tensor parameters[TRIGA_INTEGER_POOL_INPUTS];
	int last = source->shape.rank - 1;
	int width = gpu_has_quads(source) && gpu_has_quads(result) ? 4 : 1;
	struct pool_args args = {
		.size = { 1, 1, 1, 1 },
		.source_size = { 1, 1, 1, 1 },
		.counted_end = { 1, 1, 1, 1 },
		.taps = { 1, 1, 1, 1 },
		.steps = { 1, 1, 1, 1 },
		.result_strides = { 0, 0, 0, result->view.strides[0] },
		.source_strides = { 0, 0, 0, source->view.strides[0] },
		.lanes = { 1, 1 },
		.bounds = { [2] = -INFINITY },
		.result_offset = result->view.offset,
		.source_offset = source->view.offset,
		.channel_stride = source->view.strides[last],
		.columns = source->shape.dims[last] / width,
		.items = triga_shape_elements(&result->shape) / width,
	};
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_pool,
		.constants[POOL_MAX] = attrs->kind == TRIGA_POOL_MAX,
		.constants[POOL_QUADS] = width == 4,
		.args = &args,
		.args_bytes = sizeof(args),
		.slots = { result, source },
	};

	for (int axis = 0; axis < last - 1; axis++)
		describe_axis(&args, attrs, source, result, axis);
	if (gpu_is_narrow(type))
		quantised_bounds(&args.bounds, NULL, type);
	if (is_integer(node))
		set_integer(planner, node, &launch, &args, parameters);
	launch.trips = count_trips(&args) + (is_integer(node) ? MEAN_TRIPS : 0);
	gpu_emit_items(planner, &launch, (int64_t)args.items * args.lanes[0] * args.lanes[1]);
}

static void lower_pool(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);
	struct gpu_tensor source = gpu_value(planner, triga_node_input(node, 0));
	struct gpu_tensor result = gpu_output(planner, triga_node_output(node, 0));
	struct triga_reduce_attrs global = {
		attrs->kind == TRIGA_POOL_MAX ? TRIGA_REDUCE_MAX : TRIGA_REDUCE_MEAN,
		.keep_axes = 1,
	};

	if (is_global(node))
		gpu_reduce(planner, &global, (1u << (source.shape.rank - 1)) - 2, &source, &result);
	else
		slide(planner, node, &source, &result);
}

static bool has_varying_divisor(const struct triga_node *node)
{
	return gpu_varies(triga_node_input(node, TRIGA_INTEGER_POOL_DIVISOR));
}

const struct gpu_op gpu_op_pool = { check_pool, lower_pool, sizeof(struct triga_pool_attrs),
				    GPU_TYPES_HELD };

const struct gpu_op gpu_op_integer_pool = { check_pool, lower_pool, sizeof(struct triga_pool_attrs),
					    GPU_TYPES_HELD, .needs_float32 = has_varying_divisor };

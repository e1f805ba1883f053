// SPDX-License-Identifier: MIT
/* Resize, two axes at a time. */
#include "axes.h"
#include "kernels/resize.h"
#include "ops.h"

enum {
	RESULT,
	SOURCE,
	TABLES,
	VIEWS = TABLES + 2
};

struct tap {
	int32_t offset;
	float weight;
};

static const int tap_counts[] = {
	[TRIGA_RESIZE_NEAREST] = 1,
	[TRIGA_RESIZE_LINEAR] = 2,
	[TRIGA_RESIZE_CUBIC] = 4,
};

static int check_resize(const struct gpu_traits *traits, const struct triga_node *node)
{
	enum triga_type type = triga_value_type(triga_node_output(node, 0));
	const struct triga_resize_attrs *attrs = triga_node_attrs(node);

	if (attrs->mode != TRIGA_RESIZE_NEAREST && !gpu_is_real(type))
		return gpu_decline_type(type);
	if (attrs->mode >= ARRAY_SIZE(tap_counts))
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this mode");
	return 0;
}

static bool changes(const struct triga_node *node, int axis)
{
	int64_t length = triga_value_shape(triga_node_output(node, 0))->dims[axis];
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];

	if (length != triga_value_shape(triga_node_input(node, 0))->dims[axis])
		return true;
	for (int64_t position = 0; position < length; position++) {
		if (triga_node_resize_taps(node, axis, position, indices, weights) > 1 ||
		    indices[0] != position)
			return true;
	}
	return false;
}

static void list_taps(const struct triga_node *node, int axis, int64_t stride, int each,
		      struct tap *taps)
{
	int64_t length = triga_value_shape(triga_node_output(node, 0))->dims[axis];
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];

	for (int64_t position = 0; position < length; position++, taps += each) {
		unsigned int count = triga_node_resize_taps(node, axis, position, indices, weights);

		for (unsigned int i = 0; i < count; i++)
			taps[i] = (struct tap){ indices[i] * stride, weights[i] };
	}
}

/* The table begins with a position that changes nothing, which stands in for a second axis. */
static struct gpu_tensor make_table(struct gpu_planner *planner, const int *changed, int count,
				    int each, struct triga_view *views)
{
	const struct triga_shape *shape = triga_value_shape(triga_node_output(planner->node, 0));
	struct gpu_tensor table = { 0 };
	int64_t length = each;
	struct tap *taps;

	for (int i = 0; i < count; i++) {
		views[TABLES + i].offset = length;
		views[TABLES + i].strides[changed[i]] = each;
		length += each * shape->dims[changed[i]];
	}
	taps = calloc(length, sizeof(*taps));
	if (!taps) {
		gpu_fail(planner, gpu_out_of_memory());
		return table;
	}
	taps[0].weight = 1;
	for (int i = 0; i < count; i++) {
		list_taps(planner->node, changed[i], views[SOURCE].strides[changed[i]], each,
			  taps + views[TABLES + i].offset);
		views[SOURCE].strides[changed[i]] = 0;
	}
	table = gpu_table(planner, taps, length * sizeof(*taps));
	free(taps);
	return table;
}

static void emit_pass(struct gpu_planner *planner, const int *changed, int count,
		      const struct gpu_tensor *source, const struct gpu_tensor *result)
{
	const struct triga_resize_attrs *attrs = triga_node_attrs(planner->node);
	struct triga_view views[VIEWS] = { result->view, source->view };
	struct gpu_tensor table =
		make_table(planner, changed, count, tap_counts[attrs->mode], views);
	struct gpu_axes axes = gpu_axes_of(&result->shape, ALL_AXES, 0, views, VIEWS);
	bool in_quads = gpu_axes_have_quads(&axes, RESULT, result->view.offset) &&
			gpu_axes_have_quads(&axes, SOURCE, source->view.offset);
	struct resize_args args = { 0 };
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_resize,
		.name = "resize",
		.constants[RESIZE_TAPS] = tap_counts[attrs->mode],
		.args = &args,
		.args_bytes = sizeof(args),
		.slots = { result, source, &table },
	};

	for (int i = 0; i < count; i++)
		in_quads &= !(source->view.strides[changed[i]] % 4);
	if (in_quads)
		gpu_axes_widen(&axes);
	for (int view = 0; view < VIEWS; view++)
		args.offsets[view] = views[view].offset;
	launch.constants[RESIZE_QUADS] = in_quads;
	args.rank = gpu_axes_write(&axes, args.lengths, args.strides);
	args.items = gpu_axes_elements(&axes);
	gpu_emit_items(planner, &launch, gpu_axes_elements(&axes));
}

static void lower_resize(struct gpu_planner *planner, const struct triga_node *node)
{
	struct gpu_tensor source = gpu_value(planner, triga_node_input(node, 0));
	const struct triga_value *output = triga_node_output(node, 0);
	int changed[TRIGA_MAX_RANK];
	struct gpu_tensor result;
	int count = 0, done = 0;

	for (int axis = 0; axis < source.shape.rank; axis++) {
		if (changes(node, axis))
			changed[count++] = axis;
	}
	for (; count - done > 2; done += 2) {
		struct triga_shape shape = source.shape;

		for (int i = done; i < done + 2; i++)
			shape.dims[changed[i]] = triga_value_shape(output)->dims[changed[i]];
		result = gpu_temporary(planner, &shape);
		emit_pass(planner, changed + done, 2, &source, &result);
		source = result;
	}
	result = gpu_output(planner, output);
	emit_pass(planner, changed + done, count - done, &source, &result);
}

const struct gpu_op gpu_op_resize = { check_resize, lower_resize, sizeof(struct triga_resize_attrs),
				      GPU_TYPES_HELD };

// SPDX-License-Identifier: MIT
/* Movement that costs nothing where strides can express it. */
#include "ops.h"

static void lower_view(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_value *output = triga_node_output(node, 0);
	struct gpu_tensor tensor = gpu_value(planner, triga_node_input(node, 0));
	struct triga_view view;

	if (!triga_node_view(node, &tensor.view, &view)) {
		tensor = gpu_dense(planner, &tensor);
		triga_node_view(node, &tensor.view, &view);
	}
	tensor.shape = *triga_value_shape(output);
	tensor.view = view;
	gpu_define(planner, output, &tensor);
}

/* Transformers reshape their inputs of integers. Others stay on the device that made them. */
static int check_reshape(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct triga_value *input = triga_node_input(node, 0);
	enum triga_type type = triga_value_type(input);

	if (gpu_is_held(type) ||
	    ((type == TRIGA_INT32 || type == TRIGA_INT64) && !triga_value_producer(input)))
		return 0;
	return gpu_decline_type(type);
}

static void lower_reshape(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_value *output = triga_node_output(node, 0);
	struct gpu_tensor integers;

	if (gpu_is_held(triga_value_type(output))) {
		lower_view(planner, node);
		return;
	}
	integers = gpu_raw_value(planner, triga_node_input(node, 0));
	integers.shape = *triga_value_shape(output);
	triga_view_dense(&integers.shape, &integers.view);
	gpu_define(planner, output, &integers);
}

static void lower_concat(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_concat_attrs *attrs = triga_node_attrs(node);
	struct gpu_tensor part = gpu_output(planner, triga_node_output(node, 0));
	const struct triga_value *value;

	for (size_t i = 0; (value = triga_node_input(node, i)); i++) {
		struct gpu_tensor input = gpu_value(planner, value);

		part.shape = input.shape;
		if (input.storage && !gpu_same_tensor(&input, &part))
			gpu_copy(planner, &input, &part);
		part.view.offset += part.shape.dims[attrs->axis] * part.view.strides[attrs->axis];
	}
}

const struct gpu_op gpu_op_reshape = { check_reshape, lower_reshape,
				       sizeof(struct triga_reshape_attrs), GPU_TYPES_ANY };
const struct gpu_op gpu_op_transpose = { NULL, lower_view, sizeof(struct triga_transpose_attrs),
					 GPU_TYPES_HELD };
const struct gpu_op gpu_op_view = { NULL, lower_view, 0, GPU_TYPES_HELD };
const struct gpu_op gpu_op_concat = { NULL, lower_concat, sizeof(struct triga_concat_attrs),
				      GPU_TYPES_HELD };

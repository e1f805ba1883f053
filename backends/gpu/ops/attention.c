// SPDX-License-Identifier: MIT
#include "axes.h"
#include "kernels/attention.h"
#include "ops.h"

#define MOST_QUADS 4
#define GROUP_QUERIES (4 * ATTENTION_BANDS)
#define GROUP_COLUMNS (4 * ATTENTION_LANES)

enum {
	QUERIES,
	KEYS,
	VALUES,
	MASK,
	INPUTS
};

struct head {
	int64_t queries;
	int64_t keys;
	int64_t depth;
	int64_t width;
};

static struct head head_of(const struct triga_node *node)
{
	const struct triga_shape *queries = triga_value_shape(triga_node_input(node, QUERIES));
	const struct triga_shape *values = triga_value_shape(triga_node_input(node, VALUES));
	int rows = queries->rank - 2;

	return (struct head){ queries->dims[rows], values->dims[rows], queries->dims[rows + 1],
			      values->dims[rows + 1] };
}

/* As if no loop were unrolled. */
static int64_t count_trips(const struct head *head)
{
	int64_t quads = DIV_ROUND_UP(head->width, GROUP_COLUMNS);
	int64_t block = 6 * DIV_ROUND_UP(head->depth, 4) + ATTENTION_BLOCK * (3 + quads);

	return (DIV_ROUND_UP(head->keys, ATTENTION_BLOCK) + 1) * block;
}

static int check_attention(const struct gpu_traits *traits, const struct triga_node *node)
{
	struct head head = head_of(node);

	if (!head.keys || !head.depth)
		return triga_fail(-EOPNOTSUPP, "the keys are empty");
	if (head.width > MOST_QUADS * GROUP_COLUMNS)
		return triga_fail(-EOPNOTSUPP, "the values are wider than %d",
				  MOST_QUADS * GROUP_COLUMNS);
	if (head.queries < 4 && head.keys > 4 * ATTENTION_BLOCK)
		return triga_fail(-EOPNOTSUPP, "so few queries would leave the GPU idle");
	if (!gpu_allows_trips(traits, count_trips(&head)))
		return triga_fail(-EOPNOTSUPP, "it needs longer loops than the driver runs");
	return 0;
}

/* With a view that counts quads. Rows that are not whole quads are filled up with zeros. */
static struct gpu_tensor in_quads(struct gpu_planner *planner, const struct triga_value *value)
{
	struct gpu_tensor tensor = gpu_value(planner, value);

	if (!gpu_has_quads(&tensor)) {
		struct triga_shape shape = tensor.shape;

		shape.dims[shape.rank - 1] = ROUND_UP(shape.dims[shape.rank - 1], 4);
		tensor = gpu_duplicate(planner, &tensor, &shape);
	}
	tensor.view.offset /= 4;
	for (int axis = 0; axis < tensor.shape.rank; axis++)
		tensor.view.strides[axis] /= 4;
	return tensor;
}

/* The transpose that joins the heads again then finds its own result dense. */
static bool lay_out_for_reader(struct gpu_planner *planner, const struct triga_value *output,
			       struct gpu_tensor *result)
{
	const struct triga_node *reader = gpu_sole_reader(planner, output);
	const struct triga_shape *shape = triga_value_shape(output);
	const struct triga_transpose_attrs *attrs;
	struct gpu_tensor transposed;

	if (!reader || triga_node_op(reader) != TRIGA_OP_TRANSPOSE)
		return false;
	attrs = triga_node_attrs(reader);
	if (attrs->rank != shape->rank || attrs->perm[shape->rank - 1] != shape->rank - 1)
		return false;
	transposed = gpu_temporary(planner, triga_value_shape(triga_node_output(reader, 0)));
	*result = transposed;
	result->shape = *shape;
	for (int axis = 0; axis < shape->rank; axis++)
		result->view.strides[attrs->perm[axis]] = transposed.view.strides[axis];
	return true;
}

static void emit_attention(struct gpu_planner *planner, const struct triga_node *node,
			   const struct gpu_tensor *inputs, const struct gpu_tensor *result)
{
	const struct triga_attention_attrs *attrs = triga_node_attrs(node);
	int rows = result->shape.rank - 2;
	uint32_t leading = (1u << rows) - 1;
	struct head head = head_of(node);
	struct triga_view views[INPUTS];
	struct attention_args args = {
		.mask_stride = inputs[MASK].view.strides[rows + 1],
		.result_offset = result->view.offset,
		.result_stride = result->view.strides[rows],
		.queries = head.queries,
		.keys = head.keys,
		.depth_quads = DIV_ROUND_UP(head.depth, 4),
		.width = head.width,
		.scale = attrs->scale,
	};
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_attention,
		.name = "attention",
		.constants[GROUP_THREADS] = ATTENTION_BANDS * ATTENTION_LANES,
		.constants[ATTENTION_QUADS] = DIV_ROUND_UP(head.width, GROUP_COLUMNS),
		.args = &args,
		.args_bytes = sizeof(args),
		.slots[0] = result,
		.trips = count_trips(&head),
	};
	struct gpu_axes heads;

	for (int i = 0; i < INPUTS; i++) {
		views[i] = inputs[i].view;
		args.offsets[i] = inputs[i].storage ? views[i].offset : -1;
		args.row_strides[i] = views[i].strides[rows];
		launch.slots[1 + i] = &inputs[i];
	}
	heads = gpu_axes_of(&result->shape, leading, 0, views, INPUTS);
	args.head_rank = gpu_axes_write(&heads, args.lengths, args.strides);
	heads = gpu_axes_of(&result->shape, leading, 0, &result->view, 1);
	args.rank = args.head_rank + gpu_axes_write(&heads, args.lengths + args.head_rank,
						    args.strides + args.head_rank);
	launch.groups = gpu_axes_elements(&heads) * DIV_ROUND_UP(head.queries, GROUP_QUERIES);
	launch.flops = triga_node_flops(node);
	gpu_emit(planner, &launch);
}

static void lower_attention(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_value *output = triga_node_output(node, 0);
	struct triga_shape scores = *triga_value_shape(output);
	struct gpu_tensor inputs[INPUTS] = { 0 }, result;

	for (int i = QUERIES; i <= VALUES; i++)
		inputs[i] = in_quads(planner, triga_node_input(node, i));
	if (triga_node_input(node, MASK)) {
		struct gpu_tensor mask = gpu_value(planner, triga_node_input(node, MASK));

		scores.dims[scores.rank - 1] = head_of(node).keys;
		inputs[MASK] = gpu_broadcast(&mask, &scores);
	}
	if (lay_out_for_reader(planner, output, &result)) {
		emit_attention(planner, node, inputs, &result);
		gpu_define(planner, output, &result);
	} else {
		result = gpu_output(planner, output);
		emit_attention(planner, node, inputs, &result);
	}
}

const struct gpu_op gpu_op_attention = { check_attention, lower_attention,
					 sizeof(struct triga_attention_attrs) };

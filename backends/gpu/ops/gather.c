// SPDX-License-Identifier: MIT
#include "axes.h"
#include "kernels/gather.h"
#include "ops.h"

/* How many tuples, or reports, one thread of the search for a bad index looks at. */
#define SEARCH_SHARE 16

enum {
	RESULT,
	SOURCE,
	INDICES,
	VIEWS
};

/* @tuples is the shape of the indices, less the axis along which each tuple lies. */
struct picking {
	struct gpu_tensor source;
	struct gpu_tensor indices;
	struct triga_shape tuples;
	struct triga_view views[VIEWS]; /* by the result's axes */
	struct gather_args args;
	int bits; /* of a source of codes */
};

static int check_gather(const struct gpu_traits *traits, const struct triga_node *node)
{
	enum triga_type type = triga_value_type(triga_node_input(node, 1));
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);

	if (attrs->mode > TRIGA_INDEX_ND)
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this mode");
	if (type != TRIGA_INT32 && type != TRIGA_INT64)
		return triga_fail(-EOPNOTSUPP, "it takes indices of int32 and int64, not of %s",
				  triga_type_name(type));
	return 0;
}

static void describe(struct picking *picking, const struct triga_gather_attrs *attrs)
{
	const struct gpu_tensor *source = &picking->source, *indices = &picking->indices;
	int first = attrs->mode == TRIGA_INDEX_ND ? attrs->batch_axes : attrs->axis;
	int64_t *source_strides = picking->views[SOURCE].strides;
	struct gather_args *args = &picking->args;
	int tuples_from = attrs->mode == TRIGA_INDEX_AXIS ? first : 0;
	int slice_from;

	picking->tuples = indices->shape;
	args->depth = 1;
	if (attrs->mode == TRIGA_INDEX_ND) {
		picking->tuples.rank--;
		args->depth = indices->shape.dims[picking->tuples.rank];
		args->depth_stride = indices->view.strides[picking->tuples.rank];
	}
	args->wraps = !attrs->no_negatives;
	args->index_words = triga_type_bits(indices->type) / 32;
	for (int axis = 0; axis < picking->tuples.rank; axis++)
		picking->views[INDICES].strides[tuples_from + axis] = indices->view.strides[axis];
	slice_from = attrs->mode == TRIGA_INDEX_ELEMENTS ? first + 1 :
							   tuples_from + picking->tuples.rank;
	for (int axis = 0; axis < source->shape.rank; axis++) {
		int64_t stride = source->view.strides[axis];

		if (axis < first)
			source_strides[axis] = stride;
		else if (axis < first + args->depth)
			SET4(args->indexed[axis - first], source->shape.dims[axis], stride);
		else
			source_strides[slice_from++] = stride;
	}
}

static bool known_in_range(const struct triga_value *indices, const struct gather_args *args)
{
	int64_t known[TRIGA_SMALL_CONSTANT_BYTES / sizeof(int64_t)];
	int count = triga_value_ints(indices, known, ARRAY_SIZE(known));

	for (int i = 0; i < count; i++) {
		int length = args->indexed[i % args->depth][0];

		if (known[i] < (args->wraps ? -length : 0) || known[i] >= length)
			return false;
	}
	return count >= 0;
}

static void search_bad_index(struct gpu_planner *planner, const struct picking *picking)
{
	const struct triga_view views[VIEWS] = { [INDICES] = picking->indices.view };
	struct gpu_axes axes = gpu_axes_of(&picking->tuples, ALL_AXES, 0, views, VIEWS);
	struct gpu_tensor reports = { 0 }, earlier;
	struct gather_args args = picking->args;
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_bounds,
		.name = "bounds",
		.args = &args,
		.args_bytes = sizeof(args),
		.slots = { &reports, &picking->indices, &earlier },
	};

	args.rank = gpu_axes_write(&axes, args.lengths, args.strides);
	args.items = gpu_axes_elements(&axes);
	do {
		args.reports = args.searchers;
		args.searchers = DIV_ROUND_UP((int64_t)(args.reports ?: args.items), SEARCH_SHARE);
		earlier = reports;
		if (args.searchers > 1)
			reports = gpu_scratch(planner, args.searchers * sizeof(struct gpu_check));
		else
			reports = gpu_check(planner);
		gpu_emit_items(planner, &launch, args.searchers);
	} while (args.searchers > 1);
}

static void emit_gather(struct gpu_planner *planner, const struct picking *picking,
			const struct gpu_tensor *result)
{
	struct gpu_axes axes = gpu_axes_of(&result->shape, ALL_AXES, 0, picking->views, VIEWS);
	bool in_quads = gpu_axes_have_quads(&axes, RESULT, result->view.offset) &&
			gpu_axes_have_quads(&axes, SOURCE, picking->source.view.offset) &&
			!axes.axis[0].strides[INDICES];
	struct gather_args args = picking->args;
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_gather,
		.name = "gather",
		.args = &args,
		.args_bytes = sizeof(args),
		.slots = { result, &picking->indices, &picking->source },
	};

	for (int place = 0; place < args.depth; place++)
		in_quads &= !(args.indexed[place][1] % 4);
	if (in_quads)
		gpu_axes_widen(&axes);
	launch.constants[GATHER_QUADS] = in_quads;
	launch.constants[GATHER_BITS] = picking->bits;
	args.rank = gpu_axes_write(&axes, args.lengths, args.strides);
	args.items = gpu_axes_elements(&axes);
	gpu_emit_items(planner, &launch, gpu_axes_elements(&axes));
}

static void start_picking(struct gpu_planner *planner, const struct triga_node *node,
			  struct picking *picking, const struct triga_view *result)
{
	const struct triga_value *indices = triga_node_input(node, 1);

	picking->indices = gpu_raw_value(planner, indices);
	picking->views[RESULT] = *result;
	SET4(picking->args.offsets, result->offset, picking->source.view.offset,
	     picking->indices.view.offset);
	describe(picking, triga_node_attrs(node));
	if (picking->args.depth && !known_in_range(indices, &picking->args))
		search_bad_index(planner, picking);
}

static void lower_gather(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_value *source = triga_node_input(node, 0);
	struct picking picking = { .bits = gpu_code_bits(source) };
	struct gpu_tensor result = gpu_output(planner, triga_node_output(node, 0));

	if (picking.bits) {
		picking.source = gpu_pack_whole(planner, source, picking.bits);
		picking.args.lowest = (float)gpu_lowest(triga_value_type(source));
	} else {
		picking.source = gpu_value(planner, source);
	}
	start_picking(planner, node, &picking, &result.view);
	emit_gather(planner, &picking, &result);
}

static void lower_empty_gather(struct gpu_planner *planner, const struct triga_node *node)
{
	struct picking picking = { .source.shape = *triga_value_shape(triga_node_input(node, 0)) };

	if (triga_value_bytes(triga_node_input(node, 1)))
		start_picking(planner, node, &picking, &(struct triga_view){ 0 });
}

const struct gpu_op gpu_op_gather = { check_gather, lower_gather, sizeof(struct triga_gather_attrs),
				      GPU_TYPES_HELD, lower_empty_gather };

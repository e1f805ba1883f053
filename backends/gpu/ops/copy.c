// SPDX-License-Identifier: MIT
/* Strided copies, and pad. */
#include "axes.h"
#include "kernels/copy.h"
#include "ops.h"

_Static_assert(REPEAT_REFLECT == TRIGA_PAD_REFLECT && REPEAT_EDGE == TRIGA_PAD_EDGE &&
		       REPEAT_WRAP == TRIGA_PAD_WRAP,
	       "the kernel's modes are those of pad");

enum {
	RESULT,
	SOURCE
};

/* What lies round the source. It is filled with @filler if that is a tensor, else with @number. */
struct border {
	enum triga_pad_mode mode;
	int64_t before[TRIGA_MAX_RANK];
	struct gpu_tensor filler;
	double number;
};

static int choose_width(const struct gpu_axes *axes, uint32_t bordered,
			const struct gpu_tensor *from, const struct gpu_tensor *to)
{
	if (!gpu_axes_have_quads(axes, RESULT, to->view.offset))
		return COPY_ONE;
	if (bordered >> axes->axis[0].number & 1)
		return COPY_INTO_QUADS;
	return gpu_axes_have_quads(axes, SOURCE, from->view.offset) ? COPY_QUADS : COPY_INTO_QUADS;
}

static void copy(struct gpu_planner *planner, const struct gpu_tensor *from,
		 const struct gpu_tensor *to, const struct border *border)
{
	const struct triga_view views[] = { to->view, from->view };
	struct copy_args args = {
		.result_offset = to->view.offset,
		.source_offset = from->view.offset,
		.filler_offset = border->filler.storage ? border->filler.view.offset : -1,
		.filler = border->number,
		.mode = border->mode,
	};
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_copy,
		.name = "copy",
		.args = &args,
		.args_bytes = sizeof(args),
		.slots = { to, from, &border->filler },
	};
	uint32_t bordered = 0;
	struct gpu_axes axes;

	for (int number = 0; from->storage && number < to->shape.rank; number++)
		bordered |= (from->shape.dims[number] != to->shape.dims[number]) << number;
	axes = gpu_axes_of(&to->shape, ALL_AXES, bordered, views, ARRAY_SIZE(views));
	args.rank = gpu_axes_write(&axes, args.lengths, args.strides);
	for (int i = 0; from->storage && i < axes.rank; i++) {
		int number = axes.axis[i].number;
		bool has_border = bordered >> number & 1;

		args.lengths[i][1] = has_border ? from->shape.dims[number] : axes.axis[i].length;
		args.lengths[i][2] = has_border ? border->before[number] : 0;
	}
	if (bordered || !from->storage)
		launch.constants[COPY_BORDER] = border->mode ? BORDER_REPEAT : BORDER_FILL;
	launch.constants[COPY_WIDTH] =
		choose_width(&axes, from->storage ? bordered : ALL_AXES, from, to);
	if (launch.constants[COPY_WIDTH] != COPY_ONE)
		gpu_axes_widen(&axes);
	args.lengths[0][0] = axes.axis[0].length;
	args.items = gpu_axes_elements(&axes);
	gpu_emit_items(planner, &launch, gpu_axes_elements(&axes));
}

static struct border open_border(struct gpu_planner *planner, enum triga_pad_mode mode,
				 const struct triga_value *filler)
{
	struct border border = { mode };

	if (filler && !triga_value_scalar(filler, &border.number))
		border.filler = gpu_value(planner, filler);
	return border;
}

void gpu_copy_filled(struct gpu_planner *planner, const struct gpu_tensor *from,
		     const struct gpu_tensor *to, const struct triga_value *filler)
{
	struct border border = open_border(planner, TRIGA_PAD_CONSTANT, filler);

	copy(planner, from, to, &border);
}

void gpu_copy(struct gpu_planner *planner, const struct gpu_tensor *from,
	      const struct gpu_tensor *to)
{
	gpu_copy_filled(planner, from, to, NULL);
}

static int check_pad(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct triga_pad_attrs *attrs = triga_node_attrs(node);

	if (attrs->mode > TRIGA_PAD_WRAP)
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this mode");
	return 0;
}

static void lower_pad(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_pad_attrs *attrs = triga_node_attrs(node);
	struct gpu_tensor kept = gpu_value(planner, triga_node_input(node, 0));
	struct border border = open_border(planner, attrs->mode, triga_node_input(node, 2));
	int64_t after[TRIGA_MAX_RANK];
	struct gpu_tensor result;

	triga_node_pads(node, border.before, after);
	for (int axis = 0; axis < kept.shape.rank; axis++) {
		int64_t cropped = max64(-border.before[axis], 0);

		kept.shape.dims[axis] += min64(after[axis], 0) - cropped;
		if (kept.shape.dims[axis] <= 0)
			kept.storage = 0;
		else
			kept.view.offset += cropped * kept.view.strides[axis];
		border.before[axis] += cropped;
	}
	result = gpu_output(planner, triga_node_output(node, 0));
	copy(planner, &kept, &result, &border);
}

const struct gpu_op gpu_op_pad = { check_pad, lower_pad, sizeof(struct triga_pad_attrs),
				   GPU_TYPES_HELD };

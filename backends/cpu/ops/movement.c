// SPDX-License-Identifier: MIT
/* Views, concats and pads that could not be had for nothing: strided copies, of any type. */
#include "copy.h"

/* A reshape is a copy in the input's own shape, to dense memory. */
static bool COLD view_fits(const struct triga_node *node, size_t port,
			   const struct triga_shape *shape, const struct triga_view *view)
{
	return port != OUTPUT_PORT || triga_node_op(node) != TRIGA_OP_RESHAPE;
}

static int COLD view_prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_shape *shape = shape_of(step->outputs);
	struct triga_view to = step->outputs->view, from = step->inputs->view;

	step->state = compiler_alloc(compiler, 1, sizeof(struct copy));
	if (!step->state)
		return -ENOMEM;
	if (triga_node_op(step->node) == TRIGA_OP_RESHAPE) {
		shape = shape_of(step->inputs);
		triga_view_dense(shape, &to);
	} else {
		triga_node_view(step->node, &step->inputs->view, &from);
	}
	copy_plan(step->state, compiler->runtime, element_bytes(step->outputs->value), shape, &to,
		  &from);
	return 0;
}

static int view_run(const struct call *call)
{
	copy_run(call->step->state, call, call->outputs[0], call->inputs[0]);
	return 0;
}

const struct cpu_op view_op = {
	.name = "copy",
	.fits = view_fits,
	.prepare = view_prepare,
	.run = view_run,
};

static bool lies_at(const struct operand *part, const struct operand *whole,
		    const struct triga_view *view)
{
	return part->area == whole->area && part->index == whole->index &&
	       part->offset == whole->offset + view->offset * element_bytes(whole->value) &&
	       same_strides(shape_of(part), &part->view, view);
}

static int COLD concat_prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_concat_attrs *attrs = triga_node_attrs(step->node);
	struct copy *copies = compiler_alloc(compiler, step->input_count, sizeof(*copies));
	struct triga_view to = step->outputs->view;

	if (!copies)
		return -ENOMEM;
	for (size_t i = 0; i < step->input_count; i++) {
		const struct operand *part = &step->inputs[i];

		if (!lies_at(part, step->outputs, &to))
			copy_plan(&copies[i], compiler->runtime, element_bytes(part->value),
				  shape_of(part), &to, &part->view);
		to.offset += shape_of(part)->dims[attrs->axis] * to.strides[attrs->axis];
	}
	step->state = copies;
	return 0;
}

static int concat_run(const struct call *call)
{
	const struct copy *copies = call->step->state;

	for (size_t i = 0; i < call->step->input_count; i++)
		copy_run(&copies[i], call, call->outputs[0], call->inputs[i]);
	return 0;
}

const struct cpu_op concat_op = {
	.name = "copy",
	.fits = fits_anything,
	.prepare = concat_prepare,
	.run = concat_run,
};

static bool COLD pad_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_pad_attrs *attrs = triga_node_attrs(node);
	bool repeats = attrs->mode == TRIGA_PAD_REFLECT || attrs->mode == TRIGA_PAD_WRAP;
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];

	triga_node_pads(node, before, after);
	for (int axis = 0; axis < output_shape(node)->rank; axis++) {
		int64_t most =
			input_shape(node, 0)->dims[axis] - (attrs->mode == TRIGA_PAD_REFLECT);

		if (before[axis] < 0 || after[axis] < 0 ||
		    (repeats && max64(before[axis], after[axis]) > most))
			return false;
	}
	return attrs->mode <= TRIGA_PAD_WRAP;
}

static int COLD pad_prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_pad_attrs *attrs = triga_node_attrs(step->node);
	struct padded_copy *copy = compiler_alloc(compiler, 1, sizeof(*copy));
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];

	if (!copy)
		return -ENOMEM;
	copy->mode = attrs->mode;
	step->state = copy;
	triga_node_pads(step->node, before, after);
	return padded_copy_plan(copy, compiler, step->inputs, before, shape_of(step->outputs),
				&step->outputs->view);
}

static int pad_run(const struct call *call)
{
	padded_copy_run(call->step->state, call, call->outputs[0], call->inputs[0],
			call_input(call, 2));
	return 0;
}

const struct cpu_op pad_op = {
	.name = "copy",
	.takes = pad_takes,
	.fits = fits_anything,
	.prepare = pad_prepare,
	.run = pad_run,
};

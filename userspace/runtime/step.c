// SPDX-License-Identifier: MIT
/* A step's tensors, its callbacks and its accessors. */
#include "runtime/step.h"

static const struct triga_value *operand_of(const struct triga_step *step, bool output,
					    size_t index)
{
	return output ? triga_node_output(step->node, index) : node_input(step->node, index);
}

static int init_side(struct triga_step *step, bool output, struct tensor_owner *owner,
		     struct arena *arena)
{
	size_t operands = output ? step->node->output_count : step->node->input_count;
	struct step_side *side = output ? &step->outputs : &step->inputs;
	size_t shown = 0;

	for (size_t i = 0; i < operands; i++)
		shown += operand_of(step, output, i) && !operand_of(step, output, i)->constant;
	side->tensors = arena_alloc(arena, shown, sizeof(*side->tensors));
	side->by_operand = arena_alloc(arena, operands, sizeof(void *));
	if (!side->tensors || !side->by_operand)
		return -ENOMEM;
	for (size_t i = 0; i < operands; i++) {
		const struct triga_value *value = operand_of(step, output, i);
		struct triga_shape shape;

		if (!value || value->constant)
			continue;
		side->by_operand[i] = &side->tensors[side->count++];
		tensor_init(side->by_operand[i], owner, TENSOR_SHOWN, value);
		value_declared_shape(value, &shape);
		tensor_set_shape(side->by_operand[i], &shape);
	}
	return 0;
}

int step_init_tensors(struct triga_step *step, struct tensor_owner *owner, struct arena *arena)
{
	int err = init_side(step, false, owner, arena);

	return err ? err : init_side(step, true, owner, arena);
}

void step_show(struct triga_step *step, bool after, size_t operand, const void *data,
	       const struct triga_view *view)
{
	const struct triga_value *value = operand_of(step, after, operand);
	const struct triga_transpose_attrs *order;
	struct triga_tensor *tensor;
	struct triga_view dense;

	if (!value || value->constant || (!data && triga_value_bytes(value)))
		return;
	if (!view) {
		triga_view_dense(&value->shape, &dense);
		view = &dense;
	}
	tensor = (after ? &step->outputs : &step->inputs)->by_operand[operand];
	tensor->content = CONTENT_VALID;
	tensor->stored.data = (void *)data;
	tensor->stored.view = *view;
	order = &value->label.order;
	for (int axis = 0; axis < order->rank; axis++)
		tensor->stored.view.strides[axis] = view->strides[order->perm[axis]];
}

int step_report(struct triga_step *step, bool after, const struct step_callbacks *callbacks)
{
	triga_step_fn callback = after ? callbacks->after : callbacks->before;
	struct step_side *side = after ? &step->outputs : &step->inputs;
	bool stop = callback && callback(callbacks->user, step);

	for (size_t i = 0; i < side->count; i++) {
		side->tensors[i].content = CONTENT_NONE;
		side->tensors[i].stored.data = NULL;
	}
	if (stop)
		return triga_node_fail(step->node,
				       triga_fail(-ECANCELED, "a callback stopped the run"));
	return 0;
}

size_t triga_step_index(const struct triga_step *step)
{
	return *step->first + step->index;
}

const char *triga_step_name(const struct triga_step *step)
{
	const char *name = triga_node_name(step->node);

	if (!name[0])
		name = triga_value_name(step->node->outputs[0]);
	return name[0] ? name : triga_node_type(step->node);
}

const char *triga_step_type(const struct triga_step *step)
{
	return triga_node_type(step->node);
}

const char *triga_step_kernel(const struct triga_step *step)
{
	return step->kernel;
}

const char *triga_step_device(const struct triga_step *step)
{
	return step->device;
}

const char *triga_step_reason(const struct triga_step *step)
{
	return step->reason;
}

uint64_t triga_step_flops(const struct triga_step *step)
{
	return triga_node_flops(step->node);
}

int64_t triga_step_nanoseconds(const struct triga_step *step)
{
	return step->nanoseconds;
}

size_t triga_step_span(const struct triga_step *step)
{
	return step->span;
}

size_t triga_step_input_count(const struct triga_step *step)
{
	return step->inputs.count;
}

size_t triga_step_output_count(const struct triga_step *step)
{
	return step->outputs.count;
}

static const struct triga_tensor *tensor_at(const struct step_side *side, size_t index)
{
	if (index < side->count)
		return &side->tensors[index];
	triga_fail(-ENOENT, "the step has no tensor %zu on that side, only %zu", index,
		   side->count);
	return NULL;
}

const struct triga_tensor *triga_step_input(const struct triga_step *step, size_t index)
{
	return tensor_at(&step->inputs, index);
}

const struct triga_tensor *triga_step_output(const struct triga_step *step, size_t index)
{
	return tensor_at(&step->outputs, index);
}

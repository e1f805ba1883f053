// SPDX-License-Identifier: MIT
/* Tasks bound to memory, with a barrier wherever one touches bytes that another still may. */
#include "plan.h"

/* Bounds the search; more than a device runs at once. */
#define MAX_UNORDERED 64

static bool overlap(const struct gpu_binding *a, const struct gpu_binding *b)
{
	return a->buffer && a->buffer == b->buffer && a->offset < b->offset + b->bytes &&
	       b->offset < a->offset + a->bytes;
}

static bool conflict(const struct gpu_dispatch *a, const struct gpu_dispatch *b)
{
	for (int slot = 0; slot < GPU_SLOTS; slot++) {
		if (overlap(&a->slots[0], &b->slots[slot]) ||
		    overlap(&b->slots[0], &a->slots[slot]))
			return true;
	}
	return false;
}

void gpu_plan_dispatches(const struct gpu_plan *plan, const struct gpu_binding *places,
			 size_t first, size_t count, struct gpu_dispatch *dispatches)
{
	size_t unordered = 0;

	for (size_t i = 0; i < count; i++) {
		const struct gpu_task *task = &plan->tasks[first + i];
		struct gpu_dispatch *dispatch = &dispatches[i];

		*dispatch = (struct gpu_dispatch){ task->program, .uniforms = task->uniforms };
		for (int slot = 0; slot < GPU_SLOTS; slot++) {
			if (task->slots[slot])
				dispatch->slots[slot] = places[task->slots[slot]];
		}
		dispatch->barrier = i - unordered == MAX_UNORDERED;
		for (size_t k = unordered; k < i && !dispatch->barrier; k++)
			dispatch->barrier = conflict(&dispatches[k], dispatch);
		if (dispatch->barrier)
			unordered = i;
	}
}

size_t gpu_plan_piece(const struct gpu_plan *plan, size_t first, double piece_work)
{
	double work = 0;
	size_t end;

	for (end = first; end < plan->task_count; end++) {
		work += (double)plan->tasks[end].work;
		if (piece_work > 0 && work > piece_work && end > first)
			break;
	}
	return end - first;
}

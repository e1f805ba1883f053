// SPDX-License-Identifier: MIT
/* The gradient of a clip, by its output. */
#include "host.h"

#define TASK_FLOATS 16384

static void run_part(void *user, size_t task, unsigned int thread)
{
	const struct host_call *call = user;
	struct host_numbers numbers = host_numbers_of(call->node);
	struct slice part = {
		task * TASK_FLOATS,
		least((task + 1) * TASK_FLOATS, elements_of(result_of(call->node))),
	};

	call->kernels->clip_gradient(call->inputs[1], call->inputs[0], numbers.low, numbers.high,
				     part, call->outputs[0]);
}

int run_clip_gradient(const struct host_call *call)
{
	struct host_call job = *call;

	run_tasks(run_part, &job, divide_up(elements_of(result_of(call->node)), TASK_FLOATS));
	return 0;
}

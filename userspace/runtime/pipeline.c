// SPDX-License-Identifier: MIT
/*
 * Each job waits for the fence of the one before it, which is on another backend.
 * That one order is what lets values between partitions share memory, carries a
 * failure to the end, and keeps callbacks from running at the same time.
 */
#include "runtime/pipeline.h"

void pipeline_add(struct pipeline *pipeline, const struct execution *execution)
{
	if (execution->answer.scratch_bytes > pipeline->scratch_bytes)
		pipeline->scratch_bytes = execution->answer.scratch_bytes;
}

int pipeline_reserve(struct pipeline *pipeline)
{
	return backend_reserve_scratch(pipeline->backend, pipeline->scratch_bytes);
}

/* Errors stick to a timeline, so all must be idle before any is cleared. */
static void recover(struct pipeline *pipelines, size_t count)
{
	for (size_t i = 0; i < count; i++)
		timeline_settle(&pipelines[i].backend->timeline, pipelines[i].backend->submitted);
	for (size_t i = 0; i < count; i++)
		timeline_recover(&pipelines[i].backend->timeline);
}

static void listen_to(struct execution *last, struct fence_listener *listener)
{
	timeline_listen(&last->backend->timeline, last->backend->submitted + 1, listener);
}

int pipelines_run(struct pipeline *pipelines, size_t pipeline_count, struct execution *executions,
		  size_t execution_count, const struct step_callbacks *callbacks,
		  struct fence_listener *listener)
{
	bool listens = listener && execution_count && !steps_are_watched(callbacks) &&
		       execution_writes_in_place(&executions[execution_count - 1]);
	const struct triga_fence *previous = NULL;
	size_t submitted;
	int err = 0;

	for (submitted = 0; submitted < execution_count; submitted++) {
		if (listens && submitted + 1 == execution_count)
			listen_to(&executions[submitted], listener);
		err = execution_submit(&executions[submitted], previous, callbacks);
		if (err)
			break;
		previous = &executions[submitted].job.done;
	}
	for (size_t i = 0; i < submitted; i++) {
		int failure = triga_fence_wait(executions[i].job.done, -1);

		if (failure) {
			err = failure;
			break;
		}
	}
	if (err)
		recover(pipelines, pipeline_count);
	if (listens)
		listen_to(&executions[execution_count - 1], NULL);
	return err;
}

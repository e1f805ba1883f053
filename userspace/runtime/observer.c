// SPDX-License-Identifier: MIT
/* From a driver's reports to the callbacks and times of steps. */
#include "base/clock.h"
#include "runtime/observer.h"

static void show(struct triga_observer *observer, size_t step, bool after, size_t index,
		 const void *data, const struct triga_view *view)
{
	struct execution *execution = container_of(observer, struct execution, observer);

	if (step < execution->answer.step_count && (observer->flags & TRIGA_OBSERVE_TENSORS))
		step_show(&execution->steps[step], after, index, data, view);
}

/* NULL unless @value is an input or output of the job. */
static const void *find_port(const struct execution *execution, const struct triga_value *value)
{
	const struct triga_graph *graph = execution->graph;

	for (size_t i = 0; i < graph->input_count; i++) {
		if (graph->inputs[i] == value)
			return triga_tensor_data(execution->inputs[i]);
	}
	for (size_t i = 0; i < graph->output_count; i++) {
		if (graph->outputs[i] == value)
			return triga_tensor_data(execution->outputs[i]);
	}
	return NULL;
}

/* The CPU may not read a dma-buf that a device is using in place. */
static int report_with_ports(struct execution *execution, size_t step, bool after)
{
	const struct triga_node *node = execution->steps[step].node;
	size_t count = after ? node->output_count : node->input_count;

	for (size_t i = 0; i < count && !execution_takes_dmabufs(execution); i++) {
		const void *data = find_port(execution, after ? node->outputs[i] : node->inputs[i]);

		if (data)
			show(&execution->observer, step, after, i, data, NULL);
	}
	return step_report(&execution->steps[step], after, execution->callbacks);
}

/* All the work happens within the first step, and the others follow at once. */
static int report_as_one(struct execution *execution, bool after)
{
	int err = report_with_ports(execution, 0, after);

	for (size_t step = 1; after && step < execution->answer.step_count && !err; step++) {
		err = report_with_ports(execution, step, false);
		if (!err)
			err = report_with_ports(execution, step, true);
	}
	return err;
}

static bool has_own_time(const struct execution *execution, size_t step)
{
	return step < execution->answer.step_count && execution->steps[step].span;
}

static void take_time(struct triga_observer *observer, size_t step, uint64_t nanoseconds)
{
	struct execution *execution = container_of(observer, struct execution, observer);

	if (execution->callbacks->timing && has_own_time(execution, step))
		execution->steps[step].nanoseconds =
			nanoseconds < INT64_MAX ? (int64_t)nanoseconds : INT64_MAX;
}

static int report(struct triga_observer *observer, size_t step, bool after)
{
	struct execution *execution = container_of(observer, struct execution, observer);
	int err;

	if (!has_own_time(execution, step))
		return backend_fail(execution->backend,
				    triga_fail(-EPROTO, "it has no step %zu to report", step));
	if (after && execution->steps[step].nanoseconds < 0)
		take_time(observer, step, clock_now() - execution->step_began_ns);
	if (execution_runs_as_one(execution))
		err = report_as_one(execution, after);
	else
		err = step_report(&execution->steps[step], after, execution->callbacks);
	if (!after)
		execution->step_began_ns = clock_now();
	return err;
}

struct triga_observer *observer_begin(struct execution *execution,
				      const struct step_callbacks *callbacks)
{
	if (!steps_are_watched(callbacks))
		return NULL;
	for (size_t i = 0; callbacks->timing && i < execution->answer.step_count; i++)
		execution->steps[i].nanoseconds = -1;
	execution->callbacks = callbacks;
	execution->observer = (struct triga_observer){
		.size = sizeof(execution->observer),
		.show = show,
		.report = report,
		.time = take_time,
		.flags = callbacks->before || callbacks->after ? TRIGA_OBSERVE_TENSORS : 0,
	};
	return &execution->observer;
}

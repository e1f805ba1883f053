// SPDX-License-Identifier: MIT
/* Compiling a partition, and submitting its jobs. */
#include "passes/passes.h"
#include "runtime/execution.h"

int execution_compile(struct execution *execution, struct triga_weight_store *weights)
{
	struct backend *backend = execution->backend;
	int err = passes_fuse(&execution->graph, backend_accepts, backend);

	if (err)
		return err;
	execution->answer = (struct triga_compile){
		.size = sizeof(execution->answer),
		.graph = execution->graph,
		.weights = weights,
	};
	err = backend->device->ops->compile(backend->handle, &execution->answer,
					    &execution->handle);
	execution->compiled = !err;
	return err ? backend_fail(backend, err) : 0;
}

void execution_destroy(struct execution *execution)
{
	if (execution->compiled)
		execution->backend->device->ops->execution_destroy(execution->handle);
	triga_graph_destroy(execution->graph);
}

int execution_describe(struct execution *execution, struct triga_step *steps)
{
	const struct device *device = execution->backend->device;

	execution->steps = steps;
	for (size_t i = 0; i < execution->answer.step_count; i++) {
		struct triga_step_info info = { .size = sizeof(info) };

		device->ops->describe(execution->handle, i, &info);
		if (!info.node)
			return backend_fail(execution->backend,
					    triga_fail(-EPROTO, "step %zu has no node", i));
		steps[i].node = info.node;
		steps[i].kernel = info.kernel ? info.kernel : "";
		steps[i].device = device->name;
	}
	return 0;
}

static void show(struct triga_observer *observer, size_t step, bool after, size_t index,
		 const void *data, const struct triga_view *view)
{
	struct execution *execution = container_of(observer, struct execution, observer);

	if (step < execution->answer.step_count)
		step_show(&execution->steps[step], after, index, data, view);
}

static int report(struct triga_observer *observer, size_t step, bool after)
{
	struct execution *execution = container_of(observer, struct execution, observer);

	if (step >= execution->answer.step_count)
		return backend_fail(execution->backend,
				    triga_fail(-EPROTO, "it has no step %zu", step));
	return step_report(&execution->steps[step], after, execution->callbacks);
}

int execution_submit(struct execution *execution, const struct triga_fence *wait,
		     const struct step_callbacks *callbacks)
{
	struct backend *backend = execution->backend;
	int err;

	if (wait)
		execution->wait = *wait;
	execution->callbacks = callbacks;
	execution->observer = (struct triga_observer){ sizeof(execution->observer), show, report };
	execution->job = (struct triga_job){
		.size = sizeof(execution->job),
		.inputs = execution->inputs,
		.outputs = execution->outputs,
		.scratch = execution->answer.scratch_bytes ? &backend->scratch : NULL,
		.waits = &execution->wait,
		.wait_count = wait ? 1 : 0,
		.done = { &backend->timeline, backend->submitted + 1 },
		.observer = callbacks->before || callbacks->after ? &execution->observer : NULL,
	};
	err = backend->device->ops->submit(backend->handle, execution->handle, &execution->job);
	if (!err)
		backend->submitted++;
	return err;
}

// SPDX-License-Identifier: MIT
/* Compiling a partition, and submitting its jobs. */
#include "ir/footprint.h"
#include "passes/passes.h"
#include "runtime/execution.h"
#include "runtime/model.h"
#include "runtime/observer.h"
#include "runtime/program.h"

/* Linux would grant the memory, and kill the process once it is used. */
static int check_memory(const struct execution *execution)
{
	if (execution->backend->device->info.kind != TRIGA_DEVICE_CPU)
		return 0;
	return footprint_check_machine(execution->graph, execution->answer.scratch_bytes);
}

int execution_compile(struct execution *execution, struct triga_model *model,
		      const struct saved *saved)
{
	struct backend *backend = execution->backend;
	const struct triga_device_ops *ops = backend->device->ops;
	struct triga_weight_cache cache = { &saved->folder };
	bool is_program = program_find(execution->graph);
	int err = is_program ? 0 : passes_fuse(&execution->graph, backend_accepts, backend);

	if (err)
		return err;
	execution->answer = (struct triga_compile){
		.size = sizeof(execution->answer),
		.graph = execution->graph,
		.weights = &model->weights,
	};
	if (is_program)
		return program_load(execution);
	execution->compiled = ops->load && saved_load(saved, execution);
	if (execution->compiled)
		return 0;
	err = check_memory(execution);
	if (err)
		return err;
	execution->answer.cache = &cache;
	err = ops->compile(backend->handle, &execution->answer, &execution->handle);
	execution->answer.cache = NULL;
	execution->compiled = !err;
	/* A file that was written to meanwhile may have given other weights than the key's. */
	if (!err && ops->save && !graph_check_files(model->graph))
		saved_store(saved, execution);
	return err ? err : check_memory(execution);
}

void execution_destroy(struct execution *execution)
{
	if (execution->compiled)
		execution->backend->device->ops->execution_destroy(execution->handle);
	saved_release(execution);
	program_release(execution);
	triga_graph_destroy(execution->graph);
}

int execution_describe(struct execution *execution, struct triga_step *steps)
{
	const struct device *device = execution->backend->device;

	if (execution->answer.flags & ~(uint64_t)TRIGA_COMPILE_AS_ONE)
		return backend_fail(execution->backend,
				    triga_fail(-EPROTO,
					       "it answers with a flag that this library lacks"));
	execution->steps = steps;
	for (size_t i = 0; i < execution->answer.step_count; i++) {
		struct triga_step_info info = { .size = sizeof(info) };

		if (execution->part)
			info = (struct triga_step_info){ 0, execution->graph->nodes[0], "program" };
		else
			device->ops->describe(execution->handle, i, &info);
		if (!info.node)
			return backend_fail(execution->backend,
					    triga_fail(-EPROTO, "step %zu has no node", i));
		steps[i].node = info.node;
		steps[i].kernel = info.kernel ? info.kernel : "";
		steps[i].device = device->name;
		steps[i].nanoseconds = -1;
		steps[i].span = 1;
		if (execution_runs_as_one(execution))
			steps[i].span = i ? 0 : execution->answer.step_count;
	}
	return 0;
}

static int submit(struct execution *execution, const struct triga_fence *wait,
		  const struct step_callbacks *callbacks)
{
	struct backend *backend = execution->backend;
	int err;

	if (wait)
		execution->wait = *wait;
	execution->job = (struct triga_job){
		.size = sizeof(execution->job),
		.inputs = execution->inputs,
		.outputs = execution->outputs,
		.scratch = execution->answer.scratch_bytes ? &backend->scratch : NULL,
		.waits = &execution->wait,
		.wait_count = wait ? 1 : 0,
		.done = { &backend->timeline, backend->submitted + 1 },
		.observer = observer_begin(execution, callbacks),
		.gate = execution->gate,
		.tracer = trace_job_begin(execution),
	};
	err = backend->device->ops->submit(backend->handle, execution->handle, &execution->job);
	if (!err)
		backend->submitted++;
	else
		trace_job_refused(execution, err);
	return err;
}

bool execution_writes_in_place(const struct execution *execution)
{
	for (size_t i = 0; i < execution->graph->output_count; i++) {
		if (!execution->outputs[i]->home)
			return false;
	}
	return execution_takes_dmabufs(execution);
}

/* The inputs, then the outputs, then NULL. No tensor comes twice. */
static struct triga_tensor *tensor_at(const struct execution *execution, size_t index)
{
	size_t inputs = execution->graph->input_count;

	if (index < inputs)
		return execution->inputs[index];
	return index - inputs < execution->graph->output_count ?
		       execution->outputs[index - inputs] :
		       NULL;
}

/* A program cannot be compiled again for other strides. */
bool execution_takes_dmabufs(const struct execution *execution)
{
	const struct triga_tensor *tensor;

	for (size_t i = 0; execution->part && (tensor = tensor_at(execution, i)); i++) {
		if (tensor->strided)
			return false;
	}
	return execution->backend->device->ops->flags & TRIGA_DRIVER_DMABUF;
}

static bool has_dmabufs(const struct execution *execution)
{
	const struct triga_tensor *tensor;

	for (size_t i = 0; (tensor = tensor_at(execution, i)); i++) {
		if (tensor->home && !tensor->held)
			return true;
	}
	return false;
}

/* A plan holds all of its dma-bufs or none, and no job comes here in the first case. */
static void hold_tensors(const struct execution *execution, bool held)
{
	bool needed = execution->backend->device->ops->flags & TRIGA_DRIVER_DMABUF;
	struct triga_tensor *tensor;

	for (size_t i = 0; needed && (tensor = tensor_at(execution, i)); i++)
		tensor->held = held && tensor->home;
}

/*
 * A session's own dma-bufs are its own choice, and no fallback from what the user asked for. The
 * log hears once of each tensor, since a camera's frames are imported anew for each run.
 */
static int allow_copy(const struct execution *execution, struct triga_tensor *tensor)
{
	triga_fail_in(-EADDRNOTAVAIL, "device %s cannot reach its dma-buf",
		      execution->backend->device->name);
	tensor_fail(tensor, -EADDRNOTAVAIL);
	if (tensor->bound && tensor->owner->strict)
		return triga_fail(-EADDRNOTAVAIL, "%s; strict forbids a copy", triga_error());
	if (!tensor->told[tensor->bound])
		triga_log(tensor->bound ? TRIGA_LOG_WARNING : TRIGA_LOG_INFO, "%s; it is copied",
			  triga_error());
	tensor->told[tensor->bound] = true;
	return 0;
}

/* Whether the job is to run in host memory, or a negative errno. */
static int needs_host_memory(const struct execution *execution)
{
	const struct triga_device_ops *ops = execution->backend->device->ops;
	struct triga_tensor *tensor;
	bool copies = false;

	if (!(ops->flags & TRIGA_DRIVER_DMABUF))
		return has_dmabufs(execution);
	for (size_t i = 0; (tensor = tensor_at(execution, i)); i++) {
		struct triga_placement placement = { sizeof(placement) };
		int err;

		if (!tensor->home || !tensor_bytes(tensor) ||
		    !triga_tensor_placement(tensor, &placement))
			continue;
		if (execution->part && tensor->strided)
			err = triga_fail(-EADDRNOTAVAIL, "its program takes no tensor with gaps");
		else
			err = ops->reach ? ops->reach(execution->handle, i, &placement) : 0;
		if (err && err != -EADDRNOTAVAIL)
			return backend_fail(execution->backend, tensor_fail(tensor, err));
		if (err && allow_copy(execution, tensor))
			return err;
		copies |= err != 0;
	}
	return copies;
}

/*
 * The CPU's access must begin after the job before this one, and end before the next. It covers
 * whole dma-bufs, which tensors may share, so the device uses none in place meanwhile.
 */
static int run_in_host_memory(struct execution *execution, const struct triga_fence *wait,
			      const struct step_callbacks *callbacks)
{
	size_t inputs = execution->graph->input_count, begun = 0;
	int err = wait ? triga_fence_wait(*wait, -1) : 0;
	struct triga_gate *gate = execution->gate;
	struct triga_tensor *tensor;

	execution->gate = NULL;
	if (!err && gate)
		err = gate->wait(gate);
	while (!err && (tensor = tensor_at(execution, begun))) {
		if (tensor->home)
			err = tensor_begin_access(tensor, begun < inputs ? TRIGA_MAP_READ :
									   TRIGA_MAP_WRITE);
		if (err)
			tensor_fail(tensor, err);
		else
			begun++;
	}
	hold_tensors(execution, true);
	if (!err)
		err = submit(execution, wait, callbacks);
	if (!err)
		err = triga_fence_wait(execution->job.done, -1);
	hold_tensors(execution, false);
	for (size_t i = 0; i < begun; i++) {
		int ended = tensor_end_access(tensor_at(execution, i), !err && i >= inputs);

		if (ended)
			err = tensor_fail(tensor_at(execution, i), ended);
	}
	return err;
}

int execution_submit(struct execution *execution, const struct triga_fence *wait,
		     const struct step_callbacks *callbacks)
{
	const struct triga_tensor *tensor;
	int on_host;

	if (owner_check_cancel(execution->backend->scratch.owner))
		return -ECANCELED;
	for (size_t i = 0; (tensor = tensor_at(execution, i)); i++) {
		if (tensor_check_reach(tensor, execution->backend->device))
			return tensor_fail(tensor, -EXDEV);
	}
	on_host = needs_host_memory(execution);
	if (on_host < 0)
		return on_host;
	return (on_host ? run_in_host_memory : submit)(execution, wait, callbacks);
}

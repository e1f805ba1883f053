// SPDX-License-Identifier: MIT
/* A job: its tensors are copied through scratch, unless they have the device's form already. */
#include "execution.h"

struct run {
	const struct execution *execution;
	const struct triga_job *job;
	uintptr_t alignment;
	char *scratch;
	void **homes; /* by the tensor's index */
};

static void *data_of(const struct run *run, size_t port)
{
	size_t index = run->execution->ports[port].index;

	return triga_tensor_data(port < run->execution->graph.input_count ?
					 run->job->inputs[index] :
					 run->job->outputs[index]);
}

/* Of several ports of one tensor, the first decides where it lies. */
static void find_homes(const struct run *run)
{
	const struct execution *execution = run->execution;

	for (size_t i = execution->port_count; i-- > 0;) {
		const struct port *port = &execution->ports[i];
		void *data = data_of(run, i);

		if ((uintptr_t)data & (run->alignment - 1) ||
		    !tensor_lies_as(&port->tensor->public, port->strides))
			data = run->scratch + port->offset;
		run->homes[port->tensor->public.index] = data;
	}
	for (size_t i = 0; i < execution->graph.input_count + execution->graph.output_count; i++)
		execution->addresses[i] = run->homes[execution->ends[i]->index];
}

static void send_inputs(const struct run *run)
{
	int64_t start = triga_span_begin(run->job->tracer);

	for (size_t i = 0; i < run->execution->graph.input_count; i++) {
		const struct port *port = &run->execution->ports[i];
		const struct triga_kit_tensor *tensor = &port->tensor->public;
		void *home = run->homes[tensor->index];

		if (home == data_of(run, i))
			continue;
		if (tensor_has_gaps(tensor))
			memset(home, 0, tensor->bytes);
		copy_strided(tensor, home, tensor->strides, data_of(run, i), port->strides);
	}
	triga_span_end(run->job->tracer, TRIGA_SPAN_SEND, 0, start);
}

static void receive_outputs(const struct run *run)
{
	int64_t start = triga_span_begin(run->job->tracer);

	for (size_t i = run->execution->graph.input_count; i < run->execution->port_count; i++) {
		const struct port *port = &run->execution->ports[i];
		const struct triga_kit_tensor *tensor = &port->tensor->public;
		const void *home = run->homes[tensor->index];

		if (home != data_of(run, i))
			copy_strided(tensor, data_of(run, i), port->strides, home, tensor->strides);
	}
	triga_span_end(run->job->tracer, TRIGA_SPAN_RECEIVE, 0, start);
}

static int run_job(const struct backend *backend, const struct execution *execution,
		   const struct triga_job *job)
{
	const struct triga_kit_graph *graph = &execution->graph;
	uintptr_t alignment = backend->driver->form.alignment;
	char *scratch = triga_tensor_data(job->scratch);
	struct run run = { execution, job, alignment,
			   scratch + (-(uintptr_t)scratch & (alignment - 1)),
			   execution->addresses + graph->input_count + graph->output_count };
	struct triga_kit_job theirs = {
		.size = sizeof(theirs),
		.inputs = (const void *const *)execution->addresses,
		.outputs = execution->addresses + graph->input_count,
		.scratch = execution->has_own_scratch ? run.scratch + execution->own_offset : NULL,
		.tracer = job->tracer,
	};
	int err = 0;

	find_homes(&run);
	send_inputs(&run);
	if (execution->compiled)
		err = backend->driver->form.run(backend->handle, execution->handle, &theirs);
	if (!err)
		receive_outputs(&run);
	return err;
}

static int report(const struct triga_job *job, bool after)
{
	return job->observer ? job->observer->report(job->observer, 0, after) : 0;
}

int job_submit(void *backend, void *execution, const struct triga_job *job)
{
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err)
		err = report(job, false) ?: run_job(backend, execution, job);
	triga_fence_signal(job->done, err ?: report(job, true));
	return 0;
}

// SPDX-License-Identifier: MIT
/* Running an execution on a job's tensors, where they lie if that is in dma-bufs. */
#include "driver.h"

struct launch {
	struct execution *execution;
	const struct triga_job *job;
	size_t inputs, ports;
	struct triga_view views[NPU_MAX_PORTS];
	struct link_binding bindings[REFNPU_MAX_BINDINGS];
	uint64_t staged_bytes;
	bool stages_outputs;
};

static struct link *link_of(const struct launch *launch)
{
	return launch->execution->backend->runtime->link;
}

static struct triga_tensor *tensor_of(const struct launch *launch, size_t port)
{
	return port < launch->inputs ? launch->job->inputs[port] :
				       launch->job->outputs[port - launch->inputs];
}

static int keep_import(struct execution *execution, size_t port,
		       const struct triga_placement *placement)
{
	struct link *link = execution->backend->runtime->link;
	struct import *import = &execution->imports[port];

	if (import->buffer.bytes && import->id == placement->id)
		return 0;
	link_buffer_destroy(link, &import->buffer);
	import->id = placement->id;
	return link_buffer_import(link, placement->fd, &import->buffer);
}

int npu_reach(void *handle, size_t port, const struct triga_placement *placement)
{
	struct execution *execution = handle;

	if (!triga_value_readers(npu_port(execution->graph, port)))
		return 0;
	return keep_import(execution, port, placement);
}

static int bind_dmabuf(struct launch *launch, size_t port, const struct triga_placement *placement)
{
	const struct triga_shape *shape =
		triga_value_shape(npu_port(launch->execution->graph, port));
	struct link_binding *binding = &launch->bindings[NPU_BINDING_PORTS + port];

	for (int axis = 0; axis < shape->rank; axis++)
		if (shape->dims[axis] > 1)
			launch->views[port].strides[axis] = placement->strides[axis];
	binding->buffer = &launch->execution->imports[port].buffer;
	binding->offset = placement->offset;
	return keep_import(launch->execution, port, placement);
}

static int bind_ports(struct launch *launch)
{
	int err = 0;

	for (size_t port = 0; port < launch->ports && !err; port++) {
		const struct triga_value *value = npu_port(launch->execution->graph, port);
		struct link_binding *binding = &launch->bindings[NPU_BINDING_PORTS + port];
		struct triga_placement placement = { sizeof(placement) };

		launch->views[port] = launch->execution->plain.ports[port];
		binding->written = port >= launch->inputs;
		if (!triga_value_readers(value) || !triga_value_bytes(value))
			continue;
		if (triga_tensor_placement(tensor_of(launch, port), &placement)) {
			err = bind_dmabuf(launch, port, &placement);
			continue;
		}
		link_buffer_destroy(link_of(launch), &launch->execution->imports[port].buffer);
		binding->buffer = &launch->execution->backend->staging;
		binding->offset = launch->staged_bytes;
		launch->staged_bytes += (triga_value_bytes(value) + TRIGA_ALIGNMENT - 1) /
					TRIGA_ALIGNMENT * TRIGA_ALIGNMENT;
		launch->stages_outputs |= binding->written;
	}
	return err;
}

/* The chip tells only when a job ends, so a step has a time only if it has jobs of its own. */
static bool goes_stepwise(const struct triga_job *job)
{
	return job->observer || (job->tracer && (job->tracer->flags & TRIGA_TRACE_EACH_STEP));
}

static bool suits(const struct variant *variant, const struct launch *launch)
{
	return variant->programs && variant->stepwise == goes_stepwise(launch->job) &&
	       !memcmp(variant->ports, launch->views, launch->ports * sizeof(*launch->views));
}

/* Strides are part of the commands. A blob is given dense tensors, and has one step. */
static int choose_variant(const struct launch *launch, const struct variant **chosen)
{
	struct execution *execution = launch->execution;
	struct variant *special = &execution->special;
	int err;

	*chosen = !execution->compile || suits(&execution->plain, launch) ? &execution->plain :
									    special;
	if (!execution->compile || suits(*chosen, launch))
		return 0;
	err = triga_weights_check(execution->backend->model);
	if (err)
		return err;
	variant_free(execution, special);
	memcpy(special->ports, launch->views, sizeof(special->ports));
	special->stepwise = goes_stepwise(launch->job);
	return execution->compile(execution, special);
}

static int reserve(struct link *link, struct link_buffer *buffer, uint64_t bytes)
{
	if (bytes <= buffer->bytes)
		return 0;
	link_buffer_destroy(link, buffer);
	return link_buffer_create(link, bytes, buffer);
}

static int copy_staged(const struct launch *launch, bool to_device)
{
	const struct link_buffer *staging = &launch->execution->backend->staging;
	int64_t start_ns = triga_span_begin(launch->job->tracer);
	int err = 0;

	if (!(to_device ? launch->staged_bytes : launch->stages_outputs))
		return 0;
	if (!to_device)
		err = link_buffer_sync(link_of(launch), staging, false);
	for (size_t port = 0; port < launch->ports && !err; port++) {
		const struct link_binding *binding = &launch->bindings[NPU_BINDING_PORTS + port];
		char *staged = (char *)staging->host + binding->offset, *host;

		if (binding->buffer != staging || binding->written == to_device)
			continue;
		host = triga_tensor_data(tensor_of(launch, port));
		memcpy(to_device ? staged : host, to_device ? host : staged,
		       triga_value_bytes(npu_port(launch->execution->graph, port)));
	}
	if (to_device)
		err = link_buffer_sync(link_of(launch), staging, true);
	triga_span_end(launch->job->tracer, to_device ? TRIGA_SPAN_SEND : TRIGA_SPAN_RECEIVE, 0,
		       start_ns);
	return err;
}

/* Some jobs of an image, from @first on. */
struct batch {
	struct link_run run;
	const struct npu_image *image;
	size_t first;
};

static void note_piece(const struct link_run *run, size_t index, int64_t start_ns)
{
	const struct batch *batch = (const struct batch *)run;
	const struct npu_image *image = batch->image;
	size_t job = batch->first + index;
	int64_t now = run->tracer->now();
	const struct triga_span span = {
		.size = sizeof(span),
		.kind = TRIGA_SPAN_PIECE,
		.start_ns = start_ns ?: now,
		.end_ns = now,
		.step = image->nodes[job ? image->jobs[job - 1].end : 0],
		.last_step = image->nodes[image->jobs[job].end - 1],
		.tag = run->tag + index,
	};

	run->tracer->record(run->tracer, &span);
}

static int run_jobs(const struct launch *launch, const struct variant *variant, size_t first,
		    size_t end)
{
	const struct npu_image *image = &variant->image;
	struct triga_tracer *tracer = launch->job->tracer;
	struct batch batch = { .image = image,
			       .first = first,
			       .run = {
				       .programs = variant->programs + first,
				       .program_count = end - first,
				       .bindings = launch->bindings,
				       .binding_count = NPU_BINDING_PORTS + launch->ports,
				       .attach = launch->stages_outputs ||
								 goes_stepwise(launch->job) ?
							 NULL :
							 &launch->job->done,
				       .tag = (tracer ? tracer->tag : 0) + first,
				       .tracer = tracer,
				       .note = note_piece,
				       .failed_command = -1,
			       } };
	int err = link_run(launch->execution->backend->queue, &batch.run);
	size_t job = first + batch.run.failed;
	uint64_t command;

	if (!err)
		return 0;
	command = (job ? image->jobs[job - 1].end : 0) + batch.run.failed_command;
	if (batch.run.failed_command >= 0 && command < image->command_count)
		triga_node_fail(triga_graph_node(launch->execution->graph, image->nodes[command]),
				err);
	return triga_fail_in(err, "device %s", link_name);
}

static int run_step(const struct launch *launch, const struct variant *variant, size_t step,
		    size_t first, size_t end)
{
	struct triga_observer *observer = launch->job->observer;
	int err = observer ? observer->report(observer, step, false) : 0;

	if (!err && end > first) {
		int64_t start_ns = triga_span_begin(launch->job->tracer);

		err = run_jobs(launch, variant, first, end);
		triga_span_end(launch->job->tracer, TRIGA_SPAN_STEP, step, start_ns);
	}
	return err || !observer ? err : observer->report(observer, step, true);
}

static int run_steps(const struct launch *launch, const struct variant *variant)
{
	const struct npu_image *image = &variant->image;
	size_t end = 0;
	int err = 0;

	for (size_t step = 0; step < launch->execution->step_count && !err; step++) {
		size_t first = end;

		while (end < image->job_count && image->nodes[image->jobs[end].end - 1] == step)
			end++;
		err = run_step(launch, variant, step, first, end);
	}
	return err;
}

static int prepare(struct launch *launch, const struct variant **variant)
{
	struct backend *backend = launch->execution->backend;
	int err = bind_ports(launch);

	if (!err)
		err = choose_variant(launch, variant);
	if (!err)
		err = reserve(link_of(launch), &backend->arena, (*variant)->image.arena_bytes);
	if (!err)
		err = reserve(link_of(launch), &backend->staging, launch->staged_bytes);
	if (!err)
		err = copy_staged(launch, true);
	if (err)
		return triga_fail_in(err, "device %s", link_name);
	if ((*variant)->weights)
		launch->bindings[NPU_BINDING_WEIGHTS].buffer = &(*variant)->weights->buffer;
	launch->bindings[NPU_BINDING_ARENA] = (struct link_binding){ &backend->arena, 0, true };
	return 0;
}

int npu_submit(void *backend, void *handle, const struct triga_job *job)
{
	struct execution *execution = handle;
	struct launch launch = { execution, job, triga_graph_input_count(execution->graph),
				 npu_port_count(execution->graph) };
	const struct variant *variant = &execution->plain;
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err)
		err = prepare(&launch, &variant);
	if (!err)
		err = goes_stepwise(job) ? run_steps(&launch, variant) :
					   run_jobs(&launch, variant, 0, variant->image.job_count);
	if (!err)
		err = copy_staged(&launch, false);
	triga_fence_signal(job->done, err);
	return 0;
}

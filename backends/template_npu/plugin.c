// SPDX-License-Identifier: MIT
/* A plug-in to copy, for a device with a driver on triga.ko. Triga's driver.md explains it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "node.h"
#include "template_npu.h"

#define MAX_BINDINGS 64

struct runtime {
	unsigned int index;
	struct client client; /* only to allocate, which any thread may */
};

struct execution {
	struct client *client;
	const struct triga_graph *graph;
	uint32_t program; /* 0 if all tensors are empty */
	size_t binding_count;
	struct buffer buffers[MAX_BINDINGS]; /* a port has one once it was in host memory */
	uint64_t reached[MAX_BINDINGS]; /* the last placement that could be imported */
};

static int probe(unsigned int index, struct triga_device_info *info)
{
	struct client client = { 0 };
	int err = client_open(&client, index);

	if (err)
		return err;
	client_close(&client);
	snprintf(info->description, sizeof(info->description), "an NPU on a platform bus");
	snprintf(info->version, sizeof(info->version), "commands %u",
		 client.device.command_version);
	info->kind = TRIGA_DEVICE_NPU;
	info->units = 1;
	return 0;
}

static int open_runtime(unsigned int index, const struct triga_runtime_options *options,
			void **result)
{
	struct runtime *runtime = calloc(1, sizeof(*runtime));
	int err;

	if (!runtime)
		return triga_fail(-ENOMEM, "out of memory");
	runtime->index = index;
	err = client_open(&runtime->client, index);
	if (err)
		free(runtime);
	*result = err ? NULL : runtime;
	return err;
}

static void close_runtime(void *runtime)
{
	client_close(&((struct runtime *)runtime)->client);
	free(runtime);
}

static int allocate(void *runtime, uint64_t bytes)
{
	return client_allocate(&((struct runtime *)runtime)->client, bytes);
}

static int create_backend(void *runtime, const struct triga_backend_options *options, void **result)
{
	struct client *client = calloc(1, sizeof(*client));
	int err;

	if (!client)
		return triga_fail(-ENOMEM, "out of memory");
	client->priority = options->priority;
	err = client_open(client, ((struct runtime *)runtime)->index);
	if (!err) {
		err = client_make_queue(client);
		if (err)
			client_close(client);
	}
	if (err)
		free(client);
	*result = err ? NULL : client;
	return err;
}

static void destroy_backend(void *client)
{
	client_close(client);
	free(client);
}

static int supports(void *client, const struct triga_node *node, struct triga_cost *cost)
{
	return compiler_supports(node);
}

static void destroy_execution(void *handle)
{
	struct execution *execution = handle;

	for (size_t i = 0; i < execution->binding_count; i++)
		buffer_destroy(execution->client, &execution->buffers[i]);
	client_close_handle(execution->client, execution->program);
	free(execution);
}

static struct drm_triga_binding whole(const struct buffer *buffer, uint32_t access)
{
	return (struct drm_triga_binding){ buffer->handle, buffer->handle ? access : 0, 0,
					   buffer->bytes };
}

static int load(struct execution *execution, const struct compiled *compiled)
{
	struct buffer *weights = &execution->buffers[BINDING_WEIGHTS];
	struct client *client = execution->client;
	struct drm_triga_binding range;
	int err = buffer_create(client, compiled->weight_bytes, weights);

	if (!err && weights->handle) {
		memcpy(weights->data, compiled->weights, compiled->weight_bytes);
		range = whole(weights, DRM_TRIGA_ACCESS_READ);
		err = client_sync(client, &range, DRM_TRIGA_SYNC_TO_DEVICE);
	}
	if (!err)
		err = buffer_create(client, compiled->arena_bytes,
				    &execution->buffers[BINDING_ARENA]);
	if (err || !compiled->command_bytes)
		return err;
	return client_load(client, compiled->commands, compiled->command_bytes,
			   compiled->relocations, compiled->relocation_count, &execution->program);
}

static int compile(void *client, struct triga_compile *request, void **result)
{
	const struct triga_graph *graph = request->graph;
	size_t count =
		BINDING_PORTS + triga_graph_input_count(graph) + triga_graph_output_count(graph);
	struct execution *execution;
	struct compiled compiled;
	int err;

	if (count > MAX_BINDINGS || count > ((struct client *)client)->limits.bindings)
		return triga_fail(-EOPNOTSUPP, "the graph has too many inputs and outputs");
	execution = calloc(1, sizeof(*execution));
	if (!execution)
		return triga_fail(-ENOMEM, "out of memory");
	execution->client = client;
	execution->graph = graph;
	execution->binding_count = count;
	err = compiler_run(graph, &compiled);
	if (!err)
		err = load(execution, &compiled);
	compiled_free(&compiled);
	if (err)
		destroy_execution(execution);
	request->step_count = triga_graph_node_count(graph);
	request->flags = TRIGA_COMPILE_AS_ONE;
	*result = err ? NULL : execution;
	return err;
}

static void describe(void *handle, size_t index, struct triga_step_info *info)
{
	info->node = triga_graph_node(((struct execution *)handle)->graph, index);
	info->kernel = "command";
}

/* What is refused here with -EADDRNOTAVAIL comes to submit() in host memory. */
static int reach(void *handle, size_t port, const struct triga_placement *placement)
{
	struct execution *execution = handle;
	const struct triga_shape *shape = triga_value_shape(port_value(execution->graph, port));
	uint32_t imported;
	int64_t dense = 1;
	int err;

	for (int axis = shape->rank - 1; axis >= 0; dense *= shape->dims[axis--])
		if (shape->dims[axis] > 1 && placement->strides[axis] != dense)
			return triga_fail(-EADDRNOTAVAIL, "the tensor has gaps");
	if (placement->offset % execution->client->limits.alignment)
		return triga_fail(-EADDRNOTAVAIL, "the offset is no multiple of %u",
				  execution->client->limits.alignment);
	if (execution->reached[port] == placement->id)
		return 0;
	err = client_import(execution->client, placement->fd, &imported);
	if (err)
		return err;
	client_close_handle(execution->client, imported);
	execution->reached[port] = placement->id;
	return 0;
}

static struct triga_tensor *port_tensor(const struct execution *execution,
					const struct triga_job *job, size_t port)
{
	size_t inputs = triga_graph_input_count(execution->graph);

	return port < inputs ? job->inputs[port] : job->outputs[port - inputs];
}

static int bind_port(struct execution *execution, const struct triga_job *job, size_t port,
		     struct drm_triga_binding *binding)
{
	struct triga_tensor *tensor = port_tensor(execution, job, port);
	struct buffer *staging = &execution->buffers[BINDING_PORTS + port];
	struct triga_placement placement = { .size = sizeof(placement) };
	bool is_input = port < triga_graph_input_count(execution->graph);
	int err;

	binding->size = triga_value_bytes(port_value(execution->graph, port));
	if (!binding->size)
		return 0;
	binding->access = DRM_TRIGA_ACCESS_READ | (is_input ? 0 : DRM_TRIGA_ACCESS_WRITE);
	if (triga_tensor_placement(tensor, &placement)) {
		binding->offset = placement.offset;
		return client_import(execution->client, placement.fd, &binding->handle);
	}
	err = buffer_create(execution->client, binding->size, staging);
	binding->handle = staging->handle;
	if (!err && is_input)
		memcpy(staging->data, triga_tensor_data(tensor), binding->size);
	return err;
}

static int run(struct execution *execution, const struct triga_job *job)
{
	struct drm_triga_binding bindings[MAX_BINDINGS] = {
		[BINDING_WEIGHTS] =
			whole(&execution->buffers[BINDING_WEIGHTS], DRM_TRIGA_ACCESS_READ),
		[BINDING_ARENA] = whole(&execution->buffers[BINDING_ARENA],
					DRM_TRIGA_ACCESS_READ | DRM_TRIGA_ACCESS_WRITE),
	};
	int err = 0;

	for (size_t i = BINDING_PORTS; i < execution->binding_count && !err; i++)
		err = bind_port(execution, job, i - BINDING_PORTS, &bindings[i]);
	if (!err)
		err = client_run(execution->client, execution->program, bindings,
				 execution->binding_count, BINDING_PORTS,
				 job->tracer ? job->tracer->tag : 0);
	for (size_t i = BINDING_PORTS; i < execution->binding_count; i++) {
		if (bindings[i].handle != execution->buffers[i].handle)
			client_close_handle(execution->client, bindings[i].handle);
		else if (!err && bindings[i].access & DRM_TRIGA_ACCESS_WRITE)
			memcpy(triga_tensor_data(port_tensor(execution, job, i - BINDING_PORTS)),
			       execution->buffers[i].data, bindings[i].size);
	}
	return err;
}

static int report(const struct triga_job *job, bool after)
{
	return job->observer ? job->observer->report(job->observer, 0, after) : 0;
}

static int submit(void *client, void *handle, const struct triga_job *job)
{
	struct execution *execution = handle;
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err)
		err = report(job, false);
	if (!err && execution->program)
		err = run(execution, job);
	triga_fence_signal(job->done, err ? err : report(job, true));
	return 0;
}

static const struct triga_device_ops ops = {
	.size = sizeof(ops),
	.abi = TRIGA_DEVICE_ABI,
	/* Contiguous memory is scarce, so tensors go there only if the app asks. */
	.flags = TRIGA_DRIVER_DMABUF | TRIGA_DRIVER_ALLOCATE_ON_REQUEST,
	.name = TEMPLATE_NPU_NAME,
	.probe = probe,
	.open = open_runtime,
	.close = close_runtime,
	.backend_create = create_backend,
	.backend_destroy = destroy_backend,
	.supports = supports,
	.compile = compile,
	.execution_destroy = destroy_execution,
	.describe = describe,
	.submit = submit,
	.allocate = allocate,
	.reach = reach,
};

const struct triga_device_ops *triga_device_entry(void)
{
	return &ops;
}

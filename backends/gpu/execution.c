// SPDX-License-Identifier: MIT
/* An execution takes all its memory when it is made, since only then can work still move on. */
#include "driver.h"

/* For job_us, until an execution has been timed. */
#define GUESSED_WORK_PER_US 2e5
#define GUESSED_SOFTWARE_WORK_PER_US 1e4

static void release_arena(struct gpu_backend *backend)
{
	for (struct gpu_execution *user = backend->executions; user; user = user->next)
		gpu_scripts_drop(user);
	if (backend->arena)
		gpu_api.release(backend->device, backend->arena);
	backend->arena = NULL;
}

static int allocate(struct gpu_device *device, uint64_t bytes, enum gpu_memory memory,
		    struct gpu_buffer **result)
{
	struct gpu_buffer *buffer;
	int err = gpu_api.allocate(device, bytes, memory, &buffer);

	if (!err)
		*result = buffer;
	return err;
}

static uint64_t needed_arena_bytes(const struct gpu_backend *backend)
{
	uint64_t bytes = 0;

	for (const struct gpu_execution *user = backend->executions; user; user = user->next) {
		if (user->plan && user->plan->arena_bytes > bytes)
			bytes = user->plan->arena_bytes;
	}
	return bytes;
}

int gpu_arena_reserve(struct gpu_backend *backend)
{
	uint64_t bytes = needed_arena_bytes(backend);

	if (bytes <= (backend->arena ? backend->arena->bytes : 0))
		return 0;
	release_arena(backend);
	return allocate(backend->device, bytes, GPU_MEMORY_DEVICE, &backend->arena);
}

static int add_port(struct gpu_execution *execution, const struct gpu_storage *storage)
{
	struct gpu_port *port = &execution->ports[execution->port_count++];
	const struct triga_graph *graph = execution->plan->graph;

	port->storage = storage;
	if (storage->home == GPU_HOME_INPUT)
		port->value = triga_graph_input(graph, storage->index);
	else if (storage->home == GPU_HOME_OUTPUT)
		port->value = triga_graph_output(graph, storage->index);
	return allocate(execution->backend->device, storage->bytes,
			storage->home == GPU_HOME_INPUT ? GPU_MEMORY_INPUT : GPU_MEMORY_OUTPUT,
			&port->own);
}

static int make_ports(struct gpu_execution *execution)
{
	const struct gpu_plan *plan = execution->plan;
	bool *wanted = calloc(plan->storage_count, sizeof(*wanted));
	size_t count = 0;
	int err = 0;

	if (!wanted)
		return gpu_out_of_memory();
	for (size_t i = 0; i < plan->task_count * GPU_SLOTS; i++) {
		uint32_t used = plan->tasks[i / GPU_SLOTS].slots[i % GPU_SLOTS];
		enum gpu_home home = plan->storages[used].home;

		if (!used || wanted[used] || home == GPU_HOME_ARENA || home == GPU_HOME_WEIGHTS)
			continue;
		wanted[used] = true;
		count++;
	}
	execution->ports = calloc(count + 1, sizeof(*execution->ports));
	execution->task_ns = calloc(plan->task_count + 1, sizeof(*execution->task_ns));
	if (!execution->ports || !execution->task_ns)
		err = gpu_out_of_memory();
	for (size_t i = 0; i < plan->storage_count && !err; i++) {
		if (wanted[i])
			err = add_port(execution, &plan->storages[i]);
	}
	free(wanted);
	return err;
}

void gpu_execution_destroy(void *handle)
{
	struct gpu_execution *execution = handle;
	struct gpu_backend *backend = execution->backend;
	struct gpu_execution **link = &backend->executions;

	while (*link != execution)
		link = &(*link)->next;
	*link = execution->next;
	gpu_scripts_drop(execution);
	for (size_t i = 0; i < execution->port_count; i++) {
		if (execution->ports[i].own)
			gpu_api.release(backend->device, execution->ports[i].own);
		free(execution->ports[i].dense);
	}
	gpu_plan_destroy(execution->plan);
	free(execution->ports);
	free(execution->task_ns);
	free(execution);
	/* The others must then record again, which a small gain is not worth. */
	if (backend->arena && needed_arena_bytes(backend) <= backend->arena->bytes / 2)
		release_arena(backend);
	gpu_loans_sweep(backend, !backend->executions);
}

static int set_up(struct gpu_execution *execution, const struct triga_compile *request,
		  const void *data, size_t bytes)
{
	struct gpu_backend *backend = execution->backend;
	int err = gpu_check_alive(backend->driver);

	if (!err)
		err = gpu_plan_create(&backend->driver->runtime, &backend->options, request,
				      &execution->plan);
	if (!err)
		err = data ? gpu_plan_load(execution->plan, data, bytes) :
			     gpu_plan_tune(execution->plan, &backend->queue, execution->piece_work);
	if (!err)
		err = make_ports(execution);
	return err ? err : gpu_arena_reserve(backend);
}

/* Tunes, unless there is saved @data. */
int gpu_load(void *handle, struct triga_compile *request, const void *data, size_t bytes,
	     void **result)
{
	struct gpu_execution *execution = calloc(1, sizeof(*execution));
	struct gpu_backend *backend = handle;
	const struct gpu_plan *plan;
	int err;

	if (!execution)
		return gpu_out_of_memory();
	execution->backend = backend;
	execution->next = backend->executions;
	execution->piece_work =
		backend->options.job_us * (backend->device->traits.features & GPU_SOFTWARE ?
						   GUESSED_SOFTWARE_WORK_PER_US :
						   GUESSED_WORK_PER_US);
	backend->executions = execution;
	backend->model = request->weights;
	err = gpu_note_loss(backend->driver, set_up(execution, request, data, bytes));
	if (err) {
		gpu_execution_destroy(execution);
		/* An attempt to grow may have lost the arena of those before it. */
		gpu_arena_reserve(backend);
		return err == -ENOMEM ? -EOPNOTSUPP : err;
	}
	plan = execution->plan;
	request->step_count = plan->step_count;
	request->table_bytes = sizeof(*execution) + plan->task_count * sizeof(*plan->tasks) +
			       plan->storage_count * sizeof(*plan->storages) +
			       triga_graph_value_count(plan->graph) * sizeof(*plan->values);
	*result = execution;
	return 0;
}

int gpu_compile(void *backend, struct triga_compile *request, void **result)
{
	return gpu_load(backend, request, NULL, 0, result);
}

uint64_t gpu_backend_memory(void *handle)
{
	const struct gpu_backend *backend = handle;
	struct gpu_runtime *runtime = &backend->driver->runtime;
	uint64_t bytes = backend->arena ? backend->arena->bytes : 0;

	for (const struct gpu_execution *user = backend->executions; user; user = user->next) {
		for (size_t i = 0; i < user->port_count; i++)
			bytes += user->ports[i].own->bytes;
	}
	pthread_mutex_lock(&runtime->lock);
	for (const struct gpu_weights *held = runtime->weights; held; held = held->next) {
		if (held->model == backend->model)
			bytes += held->bytes;
	}
	pthread_mutex_unlock(&runtime->lock);
	return bytes;
}

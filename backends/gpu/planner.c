// SPDX-License-Identifier: MIT
/* From a graph to its tasks and its arena. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "planner.h"

void gpu_fail(struct gpu_planner *planner, int err)
{
	if (err && !planner->error)
		planner->error = planner->node ? triga_node_fail(planner->node, err) : err;
}

void gpu_refuse(struct gpu_planner *planner, const char *format, ...)
{
	char reason[256];
	va_list items;

	if (planner->error)
		return;
	va_start(items, format);
	vsnprintf(reason, sizeof(reason), format, items);
	va_end(items);
	gpu_fail(planner, triga_fail(-EOPNOTSUPP, "%s", reason));
}

/* An array's room is the power of two that its count needs. */
void *gpu_append(struct gpu_planner *planner, void **array, size_t *count, size_t size)
{
	if (planner->error)
		return NULL;
	if (!(*count & (*count - 1))) {
		void *larger = reallocarray(*array, *count ? 2 * *count : 1, size);

		if (!larger) {
			gpu_fail(planner, gpu_out_of_memory());
			return NULL;
		}
		*array = larger;
	}
	return memset((char *)*array + (*count)++ * size, 0, size);
}

int32_t gpu_plain_threads(const struct gpu_traits *traits)
{
	int32_t threads = traits->features & GPU_FAST_SHARED ? 128 : 64;

	while ((uint32_t)threads > traits->group_threads)
		threads /= 2;
	return threads;
}

const struct triga_node *gpu_sole_reader(const struct gpu_planner *planner,
					 const struct triga_value *value)
{
	return triga_value_readers(value) == 1 ? planner->last_readers[triga_value_index(value)] :
						 NULL;
}

void gpu_emit(struct gpu_planner *planner, const struct gpu_launch *launch)
{
	const struct gpu_traits *traits = planner->traits;
	struct gpu_plan *plan = planner->plan;
	struct gpu_task *task;

	if (!launch->groups && !launch->tuner)
		return;
	if (!gpu_allows_trips(traits, launch->trips))
		gpu_refuse(planner, "it needs longer loops than the driver's %u trips",
			   traits->loop_trips);
	if (launch->groups > GPU_MAX_ELEMENTS || launch->args_bytes > GPU_ARGS_BYTES)
		gpu_refuse(planner, "it is too large for one dispatch");
	task = GPU_APPEND(planner, plan->tasks, plan->task_count);
	if (!task)
		return;
	task->recipe.kernel = launch->kernel;
	task->recipe.variant = planner->variant;
	memcpy(task->recipe.constants, launch->constants, sizeof(launch->constants));
	task->uniforms.groups = (int32_t)launch->groups;
	memcpy(task->uniforms.args, launch->args, launch->args_bytes);
	snprintf(task->name, sizeof(task->name), "%s", launch->name ?: launch->kernel->name);
	task->work = launch->flops;
	for (int slot = 0; slot < GPU_SLOTS; slot++) {
		task->slots[slot] = launch->slots[slot] ? launch->slots[slot]->storage : 0;
		task->work += plan->storages[task->slots[slot]].bytes;
	}
	task->tuner = launch->tuner;
	if (task->tuner && !task->tuner(traits, task, 0))
		gpu_refuse(planner, "no tile of %s fits the device's limits", launch->kernel->name);
}

/* See that an output of the graph has reached its port. */
static void deliver(struct gpu_planner *planner, const struct triga_value *value)
{
	const struct gpu_tensor *port = &planner->ports[triga_value_index(value)];
	struct gpu_tensor tensor;

	if (!port->storage)
		return;
	tensor = gpu_raw_value(planner, value);
	if (gpu_same_tensor(&tensor, port))
		return;
	if (port->type == planner->plan->real) {
		gpu_copy(planner, &tensor, port);
		return;
	}
	if (tensor.view.offset || !gpu_is_dense(&tensor))
		tensor = gpu_duplicate(planner, &tensor, &tensor.shape);
	gpu_convert_out(planner, &tensor, port);
}

static void lower(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_value *output = triga_node_output(node, 0);
	const struct gpu_op *op = gpu_op_find(triga_node_op(node));
	struct gpu_plan *plan = planner->plan;
	size_t first = plan->task_count;
	struct gpu_step *step;

	planner->node = node;
	if (triga_value_bytes(output)) {
		op->lower(planner, node);
		deliver(planner, output);
	} else {
		gpu_output(planner, output);
		if (op->lower_empty)
			op->lower_empty(planner, node);
	}
	step = plan->task_count > first ? GPU_APPEND(planner, plan->steps, plan->step_count) : NULL;
	if (step)
		*step = (struct gpu_step){ node, first, plan->task_count - first };
}

static void open_ports(struct gpu_planner *planner)
{
	const struct triga_graph *graph = planner->plan->graph;
	const struct triga_value *value;

	for (size_t i = 0; (value = triga_graph_input(graph, i)); i++)
		planner->plan->values[triga_value_index(value)] =
			gpu_new_tensor(planner, GPU_HOME_INPUT, i, triga_value_type(value),
				       triga_value_shape(value));
	for (size_t i = 0; (value = triga_graph_output(graph, i)); i++)
		planner->ports[triga_value_index(value)] =
			gpu_new_tensor(planner, GPU_HOME_OUTPUT, i, triga_value_type(value),
				       triga_value_shape(value));
}

static void find_readers(struct gpu_planner *planner)
{
	const struct triga_node *node;

	for (size_t i = 0; (node = triga_graph_node(planner->plan->graph, i)); i++) {
		for (size_t k = 0; k < triga_node_input_count(node); k++) {
			const struct triga_value *input = triga_node_input(node, k);

			if (input)
				planner->last_readers[triga_value_index(input)] = node;
		}
	}
}

/* A storage lives from its first task to its last. */
static int place_arena(struct gpu_plan *plan, const struct gpu_traits *traits)
{
	struct triga_block *blocks = calloc(plan->storage_count, sizeof(*blocks));
	int err;

	if (!blocks)
		return gpu_out_of_memory();
	for (size_t i = 0; i < plan->task_count * GPU_SLOTS; i++) {
		uint32_t task = i / GPU_SLOTS, used = plan->tasks[task].slots[i % GPU_SLOTS];

		if (plan->storages[used].home != GPU_HOME_ARENA)
			continue;
		if (!blocks[used].bytes)
			blocks[used].first = task;
		blocks[used].bytes = plan->storages[used].bytes;
		blocks[used].last = task;
	}
	/* Whole cache lines, so that dispatches which run at once share none. */
	err = triga_blocks_place(blocks, plan->storage_count,
				 traits->alignment > 256 ? traits->alignment : 256,
				 &plan->arena_bytes);
	for (size_t i = 0; i < plan->storage_count; i++)
		plan->storages[i].offset = blocks[i].offset;
	free(blocks);
	if (!err && plan->arena_bytes > traits->buffer_bytes)
		return triga_fail(-EOPNOTSUPP,
				  "its inner tensors take %" PRIu64
				  " bytes, over the device's limit of %" PRIu64,
				  plan->arena_bytes, traits->buffer_bytes);
	return err;
}

static int build(struct gpu_planner *planner)
{
	struct gpu_plan *plan = planner->plan;
	const struct triga_node *node;

	/* Storage 0 stands for none. */
	GPU_APPEND(planner, plan->storages, plan->storage_count);
	find_readers(planner);
	open_ports(planner);
	gpu_choose_places(planner);
	for (size_t i = 0; !planner->error && (node = triga_graph_node(plan->graph, i)); i++)
		lower(planner, node);
	return planner->error ?: place_arena(plan, planner->traits);
}

static bool needs_float32(const struct triga_graph *graph)
{
	const struct triga_node *node;

	for (size_t i = 0; (node = triga_graph_node(graph, i)); i++) {
		const struct gpu_op *op = gpu_op_find(triga_node_op(node));

		if (op->needs_float32 && op->needs_float32(node))
			return true;
	}
	return false;
}

int gpu_plan_create(struct gpu_runtime *runtime, const struct triga_backend_options *options,
		    const struct triga_compile *request, struct gpu_plan **result)
{
	size_t values = triga_graph_value_count(request->graph);
	const struct gpu_traits *traits = &runtime->device->traits;
	bool halves = options->precision == TRIGA_PRECISION_LOW && !needs_float32(request->graph);
	uint32_t allowed = halves ? ~0u : GPU_SUBGROUPS;
	struct gpu_plan *plan = calloc(1, sizeof(*plan));
	struct gpu_planner planner = { plan, traits, request->weights, traits->variants & allowed };
	int err;

	if (!plan)
		return gpu_out_of_memory();
	planner.allows_winograd = options->precision != TRIGA_PRECISION_HIGH &&
				  options->memory != TRIGA_MEMORY_LOW;
	/* A CPU only emulates it. */
	if (traits->features & GPU_SOFTWARE)
		planner.variant &= ~GPU_HALF_MATH;
	plan->runtime = runtime;
	plan->graph = request->graph;
	plan->real = planner.variant & GPU_HALF ? TRIGA_FLOAT16 : TRIGA_FLOAT32;
	plan->values = calloc(values, sizeof(*plan->values));
	planner.last_readers = calloc(values, sizeof(const struct triga_node *));
	planner.ports = calloc(values, sizeof(*planner.ports));
	planner.places = calloc(values, sizeof(*planner.places));
	planner.converted = calloc(values, sizeof(*planner.converted));
	if (plan->values && planner.last_readers && planner.ports && planner.places &&
	    planner.converted)
		err = build(&planner);
	else
		err = gpu_out_of_memory();
	free(planner.last_readers);
	free(planner.ports);
	free(planner.places);
	free(planner.converted);
	if (err)
		gpu_plan_destroy(plan);
	else
		*result = plan;
	return err;
}

void gpu_plan_destroy(struct gpu_plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->storage_count; i++)
		gpu_weights_put(plan->runtime, plan->storages[i].weights);
	free(plan->storages);
	free(plan->tasks);
	free(plan->steps);
	free(plan->values);
	free(plan);
}

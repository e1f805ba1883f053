// SPDX-License-Identifier: MIT
/* Recording a plan once for each set of buffers that it runs on. */
#include "driver.h"

static void drop(struct gpu_execution *execution, struct gpu_script **slot)
{
	struct gpu_script *script = *slot;

	if (!script)
		return;
	for (size_t i = 0; i < script->piece_count; i++)
		gpu_api.destroy_recording(execution->backend->device, script->pieces[i].recording);
	for (size_t i = 0; script->loans && i < execution->port_count; i++) {
		if (script->loans[i])
			script->loans[i]->holders--;
	}
	free(script->places);
	free(script->loans);
	free(script->pieces);
	free(script);
	*slot = NULL;
}

void gpu_scripts_drop(struct gpu_execution *execution)
{
	for (size_t i = 0; i < GPU_SCRIPTS; i++)
		drop(execution, &execution->scripts[i]);
}

static size_t storage_of(const struct gpu_execution *execution, const struct gpu_port *port)
{
	return port->storage - execution->plan->storages;
}

static bool suits(const struct gpu_execution *execution, const struct gpu_script *script)
{
	for (size_t i = 0; i < execution->port_count; i++) {
		const struct gpu_port *port = &execution->ports[i];
		uint64_t offset = script->places[storage_of(execution, port)].offset;

		if (script->loans[i] != port->loan ||
		    (port->loan && offset != port->placement.offset))
			return false;
	}
	return true;
}

/* Each binding of an app's buffer has its own loan, so one that has gone never comes back. */
static bool is_stale(const struct gpu_execution *execution, const struct gpu_script *script)
{
	for (size_t i = 0; i < execution->port_count; i++) {
		const struct gpu_loan *loan = script->loans[i];

		if (loan && loan->source == GPU_FROM_APP && loan != execution->ports[i].loan)
			return true;
	}
	return execution->jobs - script->last_job > GPU_STALE_JOBS;
}

static void fill_places(const struct gpu_execution *execution, struct gpu_script *script)
{
	const struct gpu_plan *plan = execution->plan;

	for (size_t i = 1; i < plan->storage_count; i++) {
		const struct gpu_storage *storage = &plan->storages[i];
		struct gpu_binding *place = &script->places[i];

		place->bytes = storage->bytes;
		if (storage->home == GPU_HOME_WEIGHTS) {
			place->buffer = storage->weights->buffer;
		} else if (storage->home == GPU_HOME_ARENA) {
			place->buffer = execution->backend->arena;
			place->offset = storage->offset;
		}
	}
	for (size_t i = 0; i < execution->port_count; i++) {
		const struct gpu_port *port = &execution->ports[i];
		struct gpu_binding *place = &script->places[storage_of(execution, port)];

		place->buffer = port->loan ? port->loan->buffer : port->own;
		place->offset = port->loan ? port->placement.offset : 0;
		script->loans[i] = port->loan;
		if (port->loan)
			port->loan->holders++;
	}
}

/* How many tasks from @first on go into the script's next piece. A task is never cut. */
static size_t measure_piece(const struct gpu_execution *execution, const struct gpu_script *script,
			    size_t first)
{
	if (script->watch == GPU_WATCH_STEPS)
		return execution->plan->steps[script->piece_count].task_count;
	return gpu_plan_piece(execution->plan, first, execution->piece_work);
}

static int record_pieces(const struct gpu_execution *execution, struct gpu_script *script)
{
	const struct gpu_plan *plan = execution->plan;
	struct gpu_dispatch *dispatches = calloc(plan->task_count + 1, sizeof(*dispatches));
	int err = dispatches ? 0 : gpu_out_of_memory();

	for (size_t first = 0; first < plan->task_count && !err;) {
		struct gpu_piece *piece = &script->pieces[script->piece_count];

		*piece = (struct gpu_piece){ first, measure_piece(execution, script, first) };
		gpu_plan_dispatches(plan, script->places, first, piece->task_count, dispatches);
		err = gpu_api.record(execution->backend->device, dispatches, piece->task_count,
				     script->timed, &piece->recording);
		script->piece_count += !err;
		first += piece->task_count;
	}
	free(dispatches);
	return err;
}

static int record(struct gpu_execution *execution, enum gpu_watch watch, struct gpu_script **slot)
{
	struct gpu_script *script = calloc(1, sizeof(*script));
	const struct gpu_plan *plan = execution->plan;
	int err;

	if (!script)
		return gpu_out_of_memory();
	*slot = script;
	script->watch = watch;
	script->timed = watch != GPU_WATCH_NONE &&
			(execution->backend->device->traits.features & GPU_TIMESTAMPS);
	script->places = calloc(plan->storage_count, sizeof(*script->places));
	script->loans = calloc(execution->port_count + 1, sizeof(struct gpu_loan *));
	script->pieces = calloc(plan->task_count + 1, sizeof(*script->pieces));
	if (script->places && script->loans && script->pieces) {
		fill_places(execution, script);
		err = record_pieces(execution, script);
	} else {
		err = gpu_out_of_memory();
	}
	if (err)
		drop(execution, slot);
	return err;
}

int gpu_script_get(struct gpu_execution *execution, enum gpu_watch watch,
		   const struct gpu_script **result)
{
	struct gpu_script **found = NULL, **oldest = execution->scripts;
	int err;

	for (size_t i = 0; i < GPU_SCRIPTS; i++) {
		struct gpu_script **slot = &execution->scripts[i];

		if (*slot && (*slot)->watch == watch && suits(execution, *slot))
			found = slot;
		else if (*slot && is_stale(execution, *slot))
			drop(execution, slot);
		if (*oldest && (!*slot || (*slot)->last_job < (*oldest)->last_job))
			oldest = slot;
	}
	if (!found) {
		found = oldest;
		drop(execution, found);
		err = record(execution, watch, found);
		if (err)
			return err;
	}
	(*found)->last_job = execution->jobs;
	*result = *found;
	return 0;
}

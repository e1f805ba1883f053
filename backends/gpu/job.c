// SPDX-License-Identifier: MIT
/* Running an execution: each piece is one submission, in a turn of its own. */
#include <unistd.h>

#include "driver.h"

/* The first job is slow, since drivers compile and page memory in late. */
#define CALIBRATING_JOB 2

struct launch {
	struct gpu_execution *execution;
	struct gpu_backend *backend;
	const struct triga_job *job;
	const struct gpu_script *script;
	int after; /* the sync_file for the first piece to wait for, or -1 */
	uint64_t busy_ns;
};

/* Unless @last, the turn lasts until the next piece renews it, so that we keep our share. */
static int run_piece(struct launch *launch, size_t index, bool last)
{
	const struct gpu_piece *piece = &launch->script->pieces[index];
	struct gpu_device *device = launch->backend->device;
	struct gpu_queue *queue = &launch->backend->queue;
	bool attaches = last && !launch->job->observer && gpu_ports_finish_alone(launch->execution);
	struct triga_tracer *tracer = launch->job->tracer;
	int err = gpu_turn_begin(queue, (tracer ? tracer->tag : 0) + index), sync_file = -1;
	bool exports = (device->traits.features & GPU_SYNC_FILE_EXPORT) &&
		       (attaches || (last && queue->turn));
	uint64_t start = gpu_now_ns(), end;

	if (!err)
		err = gpu_api.submit(device, piece->recording, index ? -1 : launch->after,
				     exports ? &sync_file : NULL);
	if (!err && sync_file >= 0) {
		gpu_turn_end(queue, sync_file);
		if (attaches)
			triga_fence_attach(launch->job->done, sync_file);
		close(sync_file);
	}
	if (!err)
		err = gpu_api.wait(device, piece->recording);
	end = gpu_now_ns();
	launch->busy_ns += end - start;
	if (!err && launch->script->timed)
		err = gpu_api.times(device, piece->recording,
				    launch->execution->task_ns + piece->first_task);
	if (err || last)
		gpu_turn_end(queue, -1);
	if (!err && tracer)
		gpu_trace_piece(launch->execution, launch->script, tracer, index, (int64_t)start,
				(int64_t)end);
	return err;
}

static void tell_time(const struct launch *launch, size_t index)
{
	const struct gpu_step *step = &launch->execution->plan->steps[index];
	uint64_t ns = 0;

	for (size_t i = 0; i < step->task_count; i++)
		ns += launch->execution->task_ns[step->first_task + i];
	launch->job->observer->time(launch->job->observer, index, ns);
}

static int run_pieces(struct launch *launch)
{
	const struct gpu_script *script = launch->script;
	int err = 0;

	for (size_t i = 0; i < script->piece_count && !err; i++)
		err = run_piece(launch, i, i + 1 == script->piece_count);
	if (err || !script->timed || !launch->job->observer)
		return err;
	for (size_t i = 0; i < launch->execution->plan->step_count; i++)
		tell_time(launch, i);
	return 0;
}

/* No turn is held while a callback runs. */
static int run_step(struct launch *launch, size_t index)
{
	const struct gpu_execution *execution = launch->execution;
	struct triga_observer *observer = launch->job->observer;
	int err = gpu_report_step(execution, launch->script, observer, index, false);

	launch->busy_ns = 0;
	if (!err)
		err = run_piece(launch, index, true);
	if (!err)
		err = gpu_ports_check(execution, execution->plan->steps[index].node);
	if (err)
		return err;
	if (launch->script->timed)
		tell_time(launch, index);
	else
		observer->time(observer, index, launch->busy_ns);
	return gpu_report_step(execution, launch->script, observer, index, true);
}

static int run_steps(struct launch *launch)
{
	int err = 0;

	for (size_t i = 0; i < launch->script->piece_count && !err; i++)
		err = run_step(launch, i);
	return err;
}

/* No API tells how fast its device is, so the pieces of job_us are cut once more, by the clock. */
static int calibrate(struct launch *launch)
{
	struct gpu_execution *execution = launch->execution;
	double work = 0;

	if (!launch->backend->options.job_us || ++execution->plain_jobs != CALIBRATING_JOB)
		return 0;
	for (size_t i = 0; i < execution->plan->task_count; i++)
		work += (double)execution->plan->tasks[i].work;
	execution->piece_work =
		1000 * work * launch->backend->options.job_us / (double)(launch->busy_ns + 1);
	gpu_scripts_drop(execution);
	return gpu_script_get(execution, GPU_WATCH_NONE, &launch->script);
}

/* A trace gets the steps' times unasked only where they cost next to nothing. */
static enum gpu_watch choose_watch(const struct triga_job *job, uint32_t features, bool shows)
{
	bool each = job->observer || (job->tracer && (job->tracer->flags & TRIGA_TRACE_EACH_STEP));

	if (shows || !(features & GPU_TIMESTAMPS))
		return each ? GPU_WATCH_STEPS : GPU_WATCH_NONE;
	return each || (job->tracer && !(features & GPU_TIMING_STALLS)) ? GPU_WATCH_TIMES :
									  GPU_WATCH_NONE;
}

static int prepare(struct launch *launch)
{
	const struct triga_observer *observer = launch->job->observer;
	bool shows = observer && (observer->flags & TRIGA_OBSERVE_TENSORS);
	struct gpu_execution *execution = launch->execution;
	struct gpu_backend *backend = launch->backend;
	enum gpu_watch watch = choose_watch(launch->job, backend->device->traits.features, shows);
	int err = gpu_check_alive(backend->driver);

	backend->jobs++;
	execution->jobs++;
	if (!err && execution->plan->arena_bytes && !backend->arena)
		err = gpu_arena_reserve(backend);
	if (!err)
		err = gpu_ports_bind(execution, launch->job, shows);
	return err ? err : gpu_script_get(execution, watch, &launch->script);
}

/* A wait on the GPU would fall within the turn, and would count as work for job_us. */
static int meet_gate(struct launch *launch)
{
	const struct gpu_backend *backend = launch->backend;
	struct triga_gate *gate = launch->job->gate;

	if (!gate)
		return 0;
	if (!(backend->device->traits.features & GPU_SYNC_FILE_IMPORT) ||
	    backend->queue.node.fd >= 0 || backend->options.job_us ||
	    !launch->script->piece_count || !gpu_ports_start_alone(launch->execution))
		return gate->wait(gate);
	launch->after = gate->sync_file;
	return 0;
}

static int perform(struct launch *launch)
{
	const struct triga_job *job = launch->job;
	bool stepwise = launch->script->watch == GPU_WATCH_STEPS;
	int64_t start_ns = triga_span_begin(job->tracer);
	int err = gpu_ports_send(launch->execution);

	triga_span_end(job->tracer, TRIGA_SPAN_SEND, 0, start_ns);
	if (!err)
		err = stepwise && job->observer ? run_steps(launch) : run_pieces(launch);
	start_ns = triga_span_begin(job->tracer);
	err = gpu_ports_receive(launch->execution, err);
	triga_span_end(job->tracer, TRIGA_SPAN_RECEIVE, 0, start_ns);
	return err || job->observer || stepwise ? err : calibrate(launch);
}

/* For errors of our own; those of waits and callbacks pass as they are. */
static int blame_device(const struct launch *launch, int err)
{
	if (!err || err == -ECANCELED)
		return err;
	return triga_fail_in(gpu_note_loss(launch->backend->driver, err), "device %s",
			     gpu_api.name);
}

int gpu_submit(void *backend, void *handle, const struct triga_job *job)
{
	struct launch launch = { handle, backend, job, .after = -1 };
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err)
		err = blame_device(&launch, prepare(&launch));
	if (!err)
		err = meet_gate(&launch);
	if (!err)
		err = blame_device(&launch, perform(&launch));
	gpu_loans_sweep(backend, false);
	triga_fence_signal(job->done, err);
	return 0;
}

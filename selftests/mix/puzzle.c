// SPDX-License-Identifier: MIT
#include <math.h>

#include "puzzle.h"

#define BIT(index) (1u << (index))
#define INPUTS (BIT(PUZZLE_NODES) | BIT(PUZZLE_NODES + 1))

/* A run in the making. */
struct progress {
	unsigned int placed[PUPPETS]; /* the nodes of each device */
	unsigned int done;
	double free_at[PUPPETS];
	double ready_at[PUZZLE_VALUES];
	double last_start;
};

static const struct puzzle *current;

static double between(unsigned int *seed, double least, double most)
{
	return least + (most - least) * rand_r(seed) / RAND_MAX;
}

static void make_graph(struct puzzle *puzzle, unsigned int *seed)
{
	unsigned int inputs[PUZZLE_VALUES] = { [PUZZLE_NODES] = 1, [PUZZLE_NODES + 1] = 2 };
	char *text = puzzle->text;

	for (int node = 0; node < (int)puzzle->node_count; node++) {
		for (int left = 1 + rand_r(seed) % 2; left; left--) {
			int back = node - 1 - rand_r(seed) % 4;
			int value = back >= 0 ? back : PUZZLE_NODES + rand_r(seed) % 2;

			*text++ = back >= 0 ? 'a' + value : 'x' + value - PUZZLE_NODES;
			puzzle->reads[node] |= BIT(value);
			inputs[node] |= inputs[value];
		}
		*text++ = ' ';
	}
	/* A value has the axes of the inputs that it depends on. */
	for (int i = 0; i < PUZZLE_VALUES; i++)
		puzzle->bytes[i] = (inputs[i] & 1 ? 32 : 4) * (inputs[i] & 2 ? 32 : 1);
}

/* Devices differ in speed, also from node to node. One in three shares the host's memory. */
static void make_device(struct puzzle *puzzle, unsigned int device, unsigned int *seed)
{
	double slowness = between(seed, 1, 2.5);

	puzzle->devices[device].asynchronous = rand_r(seed) % 2;
	puzzle->devices[device].job_seconds = between(seed, 0, 1e-3);
	puzzle->devices[device].byte_seconds = rand_r(seed) % 3 ? between(seed, 0, 3e-6) : 0;
	for (unsigned int node = 0; node < puzzle->node_count; node++) {
		puzzle->seconds[node][device] *= slowness * between(seed, 0.6, 1.4);
		if (device != node % puzzle->device_count && rand_r(seed) % 12 == 0)
			puzzle->seconds[node][device] = -1;
	}
}

void puzzle_make(struct puzzle *puzzle, unsigned int seed)
{
	*puzzle = (struct puzzle){ .device_count = 2 + seed % 2 };
	puzzle->node_count = PUZZLE_NODES - seed % 2 - seed / 2 % 4;
	make_graph(puzzle, &seed);
	for (unsigned int node = 0; node < puzzle->node_count; node++) {
		double work = between(&seed, 0.5e-3, 6e-3);

		for (unsigned int device = 0; device < puzzle->device_count; device++)
			puzzle->seconds[node][device] = work;
	}
	for (unsigned int device = 0; device < puzzle->device_count; device++)
		make_device(puzzle, device, &seed);
}

static unsigned int read_by(const struct puzzle *puzzle, unsigned int nodes)
{
	unsigned int values = 0;

	for (; nodes; nodes &= nodes - 1)
		values |= puzzle->reads[__builtin_ctz(nodes)];
	return values;
}

static double job_seconds(const struct puzzle *puzzle, const struct progress *run,
			  unsigned int device, unsigned int nodes)
{
	unsigned int all = BIT(puzzle->node_count) - 1, here = run->placed[device];
	unsigned int leaving = read_by(puzzle, all & ~here) | ~read_by(puzzle, all);
	unsigned int moved = (read_by(puzzle, nodes) & ~here) | (nodes & leaving);
	double seconds = puzzle->devices[device].job_seconds;

	for (; nodes; nodes &= nodes - 1)
		seconds += puzzle->seconds[__builtin_ctz(nodes)][device];
	for (; moved; moved &= moved - 1)
		seconds +=
			puzzle->bytes[__builtin_ctz(moved)] * puzzle->devices[device].byte_seconds;
	return seconds;
}

static double latest(const struct progress *run, unsigned int values, double time)
{
	for (; values; values &= values - 1) {
		if (run->ready_at[__builtin_ctz(values)] > time)
			time = run->ready_at[__builtin_ctz(values)];
	}
	return time;
}

/* Gives @job its times; false if it reads a value that no job has written yet. */
static bool advance(const struct puzzle *puzzle, struct progress *run, struct puzzle_job *job)
{
	unsigned int needed = read_by(puzzle, job->nodes) & ~job->nodes & ~INPUTS;

	if (needed & ~run->done)
		return false;
	job->start = latest(run, needed, run->free_at[job->device]);
	job->seconds = job_seconds(puzzle, run, job->device, job->nodes);
	run->free_at[job->device] = job->start + job->seconds;
	run->last_start = job->start;
	run->done |= job->nodes;
	for (unsigned int nodes = job->nodes; nodes; nodes &= nodes - 1)
		run->ready_at[__builtin_ctz(nodes)] = run->free_at[job->device];
	return true;
}

/* No device ends sooner than with all its rest in one job, and no path sooner than its nodes. */
static double lower_bound(const struct puzzle *puzzle, struct progress run)
{
	double bound = 0;

	for (unsigned int node = 0; node < puzzle->node_count; node++) {
		unsigned int device = 0;

		while (!(run.placed[device] & BIT(node)))
			device++;
		if (!(run.done & BIT(node)))
			run.ready_at[node] =
				latest(&run, puzzle->reads[node], run.free_at[device]) +
				puzzle->seconds[node][device];
	}
	for (unsigned int device = 0; device < puzzle->device_count; device++) {
		unsigned int rest = run.placed[device] & ~run.done;

		if (rest)
			bound = fmax(bound,
				     run.free_at[device] + job_seconds(puzzle, &run, device, rest));
	}
	return latest(&run, BIT(puzzle->node_count) - 1, bound);
}

/* Every schedule can be listed by its jobs' starts, so other orders of the list are left out. */
static double try_jobs(const struct puzzle *puzzle, const struct progress *run, double best)
{
	double bound = lower_bound(puzzle, *run);

	if (bound >= best || run->done == BIT(puzzle->node_count) - 1)
		return fmin(bound, best);
	for (unsigned int device = 0; device < puzzle->device_count; device++) {
		unsigned int rest = run->placed[device] & ~run->done;

		for (unsigned int nodes = rest; nodes; nodes = (nodes - 1) & rest) {
			struct puzzle_job job = { device, nodes };
			struct progress next = *run;

			if (advance(puzzle, &next, &job) && job.start >= run->last_start)
				best = try_jobs(puzzle, &next, best);
		}
	}
	return best;
}

static double try_devices(const struct puzzle *puzzle, struct progress *run, unsigned int node,
			  double best)
{
	if (node == puzzle->node_count)
		return try_jobs(puzzle, run, best);
	for (unsigned int device = 0; device < puzzle->device_count; device++) {
		if (puzzle->seconds[node][device] < 0)
			continue;
		run->placed[device] ^= BIT(node);
		best = try_devices(puzzle, run, node + 1, best);
		run->placed[device] ^= BIT(node);
	}
	return best;
}

double puzzle_solve(const struct puzzle *puzzle)
{
	return try_devices(puzzle, &(struct progress){ 0 }, 0, INFINITY);
}

/* The best plan is that of whole nodes, so the puppets decline what splitting them would need. */
static double state_seconds(unsigned int device, const struct triga_node *node)
{
	if (triga_node_op(node) != TRIGA_OP_UNARY && triga_node_op(node) != TRIGA_OP_BINARY)
		return -1;
	return current->seconds[triga_node_name(node)[0] - 'a'][device];
}

struct play puzzle_open(const struct puzzle *puzzle)
{
	const char *devices = puzzle->device_count == 2 ? TWO_PUPPETS : THREE_PUPPETS;
	struct play play;

	current = puzzle;
	puppet.seconds = state_seconds;
	memcpy(puppet.devices, puzzle->devices, sizeof(puppet.devices));
	play = play_open(sketch_model(puzzle->text), ON(devices, .strict = 1, .trial_ms = -1));
	expect_success(triga_session_prepare(play.session));
	return play;
}

static struct puzzle_job read_job(const struct puzzle *puzzle, const struct triga_session *session,
				  size_t index)
{
	struct triga_schedule_job theirs = { sizeof(theirs) };
	struct puzzle_job job = { 0 };

	expect_success(triga_session_job(session, index, &theirs));
	job.device = puppet_index(theirs.device);
	assert_in_range(job.device, 0, puzzle->device_count - 1);
	for (size_t i = 0; i < theirs.step_count; i++) {
		const struct triga_step *step = triga_session_step(session, theirs.first_step + i);
		unsigned int node = triga_step_name(step)[0] - 'a';

		assert_in_range(node, 0, puzzle->node_count - 1);
		assert_string_equal(triga_step_device(step), theirs.device);
		assert_true(puzzle->seconds[node][job.device] > 0);
		job.nodes |= BIT(node);
	}
	return job;
}

void puzzle_simulate(const struct puzzle *puzzle, struct triga_session *session,
		     struct puzzle_plan *plan)
{
	struct triga_schedule schedule = { sizeof(schedule) };
	struct progress run = { 0 };

	expect_success(triga_session_predict(session));
	expect_success(triga_session_schedule(session, &schedule));
	plan->predicted = schedule.seconds;
	assert_int_equal(triga_session_step_count(session), puzzle->node_count);
	assert_in_range(schedule.job_count, 1, puzzle->node_count);
	plan->job_count = schedule.job_count;
	for (size_t i = 0; i < plan->job_count; i++) {
		plan->jobs[i] = read_job(puzzle, session, i);
		run.placed[plan->jobs[i].device] |= plan->jobs[i].nodes;
	}
	for (size_t i = 0; i < plan->job_count; i++)
		assert_true(advance(puzzle, &run, &plan->jobs[i]));
	assert_int_equal(run.done, BIT(puzzle->node_count) - 1);
	plan->makespan = latest(&run, run.done, 0);
}

// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <triga/pool.h>

#include "base/clock.h"
#include "runtime/crew.h"
#include "runtime/trial.h"

/* The first round only warms up, as a rule. */
#define FEWEST_ROUNDS 3
#define MOST_ROUNDS 16
#define MOST_UNSTEADY_ROUNDS 48
#define ROUNDS_NS 600000000
/* After the fewest rounds, a lead of this factor is no matter of chance. */
#define CLEAR_LEAD 1.3
/* Other work on the machine only ever slows a run. Runs this close together had none, or alike. */
#define STEADY 1.04
/* A plan so much slower than it has been shows that the machine is busy. */
#define DISTURBED 1.1
/* No noise makes up for such a lead. */
#define HOPELESS_LEAD 3
/* A relay whose busiest device has so much more to do than another will be cut anew. */
#define LOPSIDED 1.1

static int fill_stand_in(struct triga_tensor *stand_in, const struct triga_tensor *real,
			 const struct triga_shape *shape)
{
	int err;

	if (stand_in->owner)
		return 0;
	tensor_init(stand_in, real->owner, TENSOR_INNER, NULL);
	stand_in->name = real->name;
	stand_in->type = real->type;
	stand_in->stored.element_bytes = real->stored.element_bytes;
	stand_in->wants_dmabuf = real->wants_dmabuf;
	tensor_set_shape(stand_in, shape);
	err = tensor_reserve(stand_in);
	if (!err && !stand_in->home && tensor_bytes(stand_in))
		memset(stand_in->stored.data, 0, tensor_bytes(stand_in));
	return err;
}

/* @stand_ins has one for each of the workspace's tensors. */
static int fill_stand_ins(const struct plan *plan, struct triga_tensor *stand_ins)
{
	int err = 0;

	for (size_t i = 0; i < plan->end_count && !err; i++) {
		const struct triga_tensor *real = plan->ends[i];

		if (!real)
			continue;
		err = fill_stand_in(&stand_ins[real - plan->workspace->tensors], real,
				    i < plan->source_count ?
					    &real->stored.shape :
					    &plan->outputs[i - plan->source_count].shape);
	}
	return err;
}

static void replace_among(struct triga_tensor **tensors, size_t count,
			  const struct triga_tensor *old, struct triga_tensor *new, size_t links)
{
	for (size_t i = 0; i < count; i++) {
		size_t link = ((uintptr_t)tensors[i] - (uintptr_t)old) / sizeof(*old);

		if (link < links)
			tensors[i] = &new[link];
	}
}

static void replace_tensors(struct plan *plan, const struct triga_tensor *old,
			    struct triga_tensor *new)
{
	size_t links = plan->workspace->stages.link_count;

	replace_among(plan->ends, plan->end_count, old, new, links);
	for (size_t i = 0; i < plan->execution_count; i++) {
		struct execution *execution = &plan->executions[i];

		replace_among(execution->inputs, execution->graph->input_count, old, new, links);
		replace_among(execution->outputs, execution->graph->output_count, old, new, links);
	}
}

static double cpu_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Devices that share the host's cores cannot all be busy at once, so those bound the period too. */
static int time_run(struct trial *trial, int cores)
{
	struct plan *plan = trial->plan;
	double busy[MAX_MIXED] = { 0 }, cpu = cpu_seconds(), score;
	int64_t began = clock_now();
	int err = crew_run(plan->workspace->crew, plan, &(struct step_callbacks){ 0 });

	if (err)
		return err;
	score = 1e-9 * (double)(clock_now() - began);
	cpu = cpu_seconds() - cpu;
	for (size_t i = 0; i < plan->execution_count; i++)
		busy[plan->jobs.jobs[i].device] += 1e-9 * (double)plan->executions[i].nanoseconds;
	if (plan->workspace->wishes.goal == TRIGA_GOAL_THROUGHPUT) {
		score = fmin(score, cpu / cores);
		for (size_t i = 0; i < MAX_MIXED; i++)
			score = fmax(score, busy[i]);
	}
	for (size_t i = 0; i < MAX_MIXED; i++)
		trial->busy[i] = isinf(trial->score) ? busy[i] : fmin(trial->busy[i], busy[i]);
	trial->second = fmin(trial->second, fmax(trial->score, score));
	trial->score = fmin(trial->score, score);
	trial->record = trial->record ? fmin(trial->record, score) : score;
	return 0;
}

static int run_once(struct trial *trial, struct triga_tensor *stand_ins, int cores)
{
	struct plan *plan = trial->plan;

	trial->error = fill_stand_ins(plan, stand_ins) ?: plan_reserve_scratch(plan);
	if (trial->error)
		return trial->error;
	replace_tensors(plan, plan->workspace->tensors, stand_ins);
	trial->error = time_run(trial, cores);
	replace_tensors(plan, stand_ins, plan->workspace->tensors);
	return trial->error;
}

static bool is_steady(const struct trial *trial)
{
	return trial->second <= STEADY * trial->score && trial->score <= DISTURBED * trial->record;
}

static bool is_lopsided(const struct trial *trial)
{
	for (size_t i = 0; i < MAX_MIXED && trial->plan->strategy->method == METHOD_RELAY; i++) {
		if (trial->busy[i] > 0 && LOPSIDED * trial->busy[i] < trial->score)
			return true;
	}
	return false;
}

/* A verdict is kept for good, so a trial spends up to half of what is left on waiting for calm. */
static bool is_settled(struct trial *const *trials, size_t count, int rounds, int64_t spent,
		       int64_t budget_ns)
{
	const struct trial *first = trials[0], *last = trials[count - 1];
	double lead = fmax(first->score, last->score) / fmin(first->score, last->score);

	if (rounds < FEWEST_ROUNDS)
		return rounds > 1 && spent > budget_ns;
	if (count == 1 || lead > HOPELESS_LEAD || rounds == MOST_UNSTEADY_ROUNDS ||
	    is_lopsided(last))
		return true;
	if (!is_steady(first) || !is_steady(last))
		return spent > budget_ns / 2;
	return rounds >= MOST_ROUNDS || spent > min64(ROUNDS_NS, budget_ns) || lead > CLEAR_LEAD;
}

int trials_run(struct trial *const *trials, size_t count, int64_t *budget_ns)
{
	const struct workspace *workspace = trials[0]->plan->workspace;
	struct triga_tensor *stand_ins = calloc(workspace->stages.link_count, sizeof(*stand_ins));
	int cores = (int)max64(triga_pool_default_threads(NULL), 1), rounds = 0, err = 0;
	int64_t began = clock_now();

	if (!stand_ins)
		return out_of_memory();
	for (size_t i = 0; i < count; i++) {
		trials[i]->score = INFINITY;
		trials[i]->second = INFINITY;
	}
	do {
		for (size_t i = 0; i < count && !err; i++)
			err = run_once(trials[i], stand_ins, cores);
	} while (!err && !is_settled(trials, count, ++rounds, clock_now() - began, *budget_ns));
	*budget_ns -= clock_now() - began;
	for (size_t i = 0; i < workspace->stages.link_count; i++) {
		if (stand_ins[i].owner)
			tensor_release(&stand_ins[i]);
	}
	free(stand_ins);
	return err;
}

// SPDX-License-Identifier: MIT
/*
 * Layers are ranked by the error that each gives the outputs alone. How many of the first must stay
 * in float is found by doubling and then halving, and each guess is measured on all samples.
 */
#include <stdio.h>

#include "judge.h"

#define RANKING_SAMPLES 12

struct ranking {
	struct judge judge;
	struct layer **layers;
	size_t count;
};

static int by_falling_sensitivity(const void *first, const void *second)
{
	const struct layer *a = *(struct layer *const *)first, *b = *(struct layer *const *)second;

	if (a->sensitivity != b->sensitivity)
		return a->sensitivity > b->sensitivity ? -1 : 1;
	return (a > b) - (a < b);
}

static void hold_first(struct ranking *ranking, size_t count)
{
	for (size_t i = 0; i < ranking->count; i++)
		ranking->layers[i]->held = i < count;
}

static int rank_layers(struct job *job, struct ranking *ranking)
{
	size_t count = 0;
	int err = 0;

	ranking->layers = calloc(job->layer_count, sizeof(void *));
	if (!ranking->layers)
		return fail_no_memory();
	for_each_layer(layer, job) {
		if (layer_is_quantised(layer))
			ranking->layers[count++] = layer;
	}
	ranking->count = count;
	for (size_t i = 0; !err && i < count; i++) {
		struct layer *layer = ranking->layers[i];

		for (size_t other = 0; other < count; other++)
			ranking->layers[other]->held = other != i;
		err = judge_measure(&ranking->judge, RANKING_SAMPLES, NULL, &layer->sensitivity) ?:
			      job_progress(job, "ranking layers", i + 1, count);
	}
	if (!err)
		qsort(ranking->layers, count, sizeof(void *), by_falling_sensitivity);
	return err;
}

static int try_holding(struct ranking *ranking, size_t count, double *error)
{
	char stage[64];

	snprintf(stage, sizeof(stage), "trying %zu of %zu layers in float", count, ranking->count);
	hold_first(ranking, count);
	return judge_measure(&ranking->judge, SIZE_MAX, stage, error);
}

static int search(struct job *job, struct ranking *ranking)
{
	size_t too_few = 0, enough = ranking->count;
	double error = job->error;

	while (enough - too_few > 1) {
		size_t middle = (too_few + enough) / 2;
		size_t count = 2 * too_few + 1 < middle ? 2 * too_few + 1 : middle;
		int err = try_holding(ranking, count, &error);

		if (err)
			return err;
		if (error > job->options.max_error) {
			too_few = count;
			continue;
		}
		enough = count;
		job->error = error;
	}
	if (enough == ranking->count)
		return triga_fail(
			-ERANGE,
			"the error budget of %g leaves no layer to quantise: the error is %.2g with all of them, and %.2g with the least sensitive alone",
			job->options.max_error, job->error, error);
	hold_first(ranking, enough);
	return 0;
}

int budget_meet(struct job *job)
{
	struct ranking ranking = { 0 };
	int err = judge_open(&ranking.judge, job);

	if (!err && ranking.judge.probes.count)
		err = judge_measure(&ranking.judge, SIZE_MAX, "measuring outputs", &job->error);
	if (!err && job->error > job->options.max_error)
		err = rank_layers(job, &ranking) ?: search(job, &ranking);
	judge_close(&ranking.judge);
	free(ranking.layers);
	return err;
}

// SPDX-License-Identifier: MIT
/*
 * Layers are ranked by the error that each gives the outputs alone. How many of the first must stay
 * in float is found by doubling and then halving, and each guess is measured on all samples.
 */
#include <stdio.h>

#include "judge.h"

#define RANKING_SAMPLES 12
/* Weights with a smaller error need no test. */
#define EXACT_WEIGHTS 1e-6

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

static int list_layers(struct job *job, struct ranking *ranking)
{
	free(ranking->layers);
	ranking->layers = calloc(job->layer_count, sizeof(void *));
	if (!ranking->layers)
		return fail_no_memory();
	ranking->count = 0;
	for_each_layer(layer, job) {
		if (layer_is_quantised(layer))
			ranking->layers[ranking->count++] = layer;
	}
	return 0;
}

/* On a @few samples, or on all if the layer has no effect on those. */
static int measure_alone(struct ranking *ranking, size_t index, size_t few, double *error)
{
	int err;

	for (size_t i = 0; i < ranking->count; i++)
		ranking->layers[i]->held = i != index;
	err = judge_measure(&ranking->judge, few, NULL, error);
	if (!err && !(*error > 0) && few < ranking->judge.job->options.sample_count)
		err = judge_measure(&ranking->judge, SIZE_MAX, NULL, error);
	hold_first(ranking, 0);
	return err;
}

/* No budget can vouch for a layer in a branch that no sample takes, or one that only gets 0. */
static int leave_untried(struct job *job, struct ranking *ranking)
{
	int err = list_layers(job, ranking);

	for (size_t i = 0; !err && i < ranking->count; i++) {
		struct layer *layer = ranking->layers[i];
		double error;

		if (layer->integer || layer->error > 0 || layer->weights.error < EXACT_WEIGHTS)
			continue;
		err = measure_alone(ranking, i, 1, &error) ?:
			      job_progress(job, "trying layers", i + 1, ranking->count);
		if (!err && !(error > 0))
			layer_leave_in_float(layer, "no sample puts it to the test");
	}
	return err ?: layers_check_any(job);
}

static int rank_layers(struct job *job, struct ranking *ranking)
{
	int err = list_layers(job, ranking);

	for (size_t i = 0; !err && i < ranking->count; i++) {
		struct layer *layer = ranking->layers[i];

		err = measure_alone(ranking, i, RANKING_SAMPLES, &layer->sensitivity) ?:
			      job_progress(job, "ranking layers", i + 1, ranking->count);
	}
	if (!err)
		qsort(ranking->layers, ranking->count, sizeof(void *), by_falling_sensitivity);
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

static int enforce(struct job *job, struct ranking *ranking)
{
	const struct triga_value *never_finite = ranking->judge.never_finite;
	int err;

	if (never_finite && isfinite(job->options.max_error))
		return triga_fail(
			-EDOM,
			"the float model gives no finite number in \"%s\" on any sample, so its error cannot be measured",
			triga_value_name(never_finite));
	if (never_finite)
		job->error = NAN;
	if (isnan(job->error) || isinf(job->options.max_error))
		return 0;
	err = leave_untried(job, ranking);
	if (err || job->error <= job->options.max_error)
		return err;
	return rank_layers(job, ranking) ?: search(job, ranking);
}

int budget_meet(struct job *job)
{
	struct ranking ranking = { 0 };
	int err = judge_open(&ranking.judge, job);

	if (!err && ranking.judge.probes.count)
		err = judge_measure(&ranking.judge, SIZE_MAX, "measuring outputs", &job->error) ?:
			      enforce(job, &ranking);
	judge_close(&ranking.judge);
	free(ranking.layers);
	return err;
}

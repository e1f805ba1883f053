// SPDX-License-Identifier: MIT
/*
 * Each layer's own error, and bias correction (Finkelstein et al., "Fighting Quantization Bias
 * With Bias"). Beside each float layer runs its quantised twin, on the same input. What the twin
 * adds to a channel on average is taken out of its bias, so one pass serves all layers.
 */
#include "emit.h"
#include "product.h"

/* Of the twin's result less the float one, over all rows of one channel. */
struct moments {
	double sum;
	double squares;
};

struct tally {
	struct layer *layer;
	int64_t channels;
	struct moments *moments;
	double rows;
	double signal;
};

static void add_rows(struct tally *tally, const float *real, const float *twin, size_t count)
{
	for (size_t start = 0; start < count; start += tally->channels) {
		double signal = 0;

		for (int64_t i = 0; i < tally->channels; i++) {
			double number = real[start + i], difference = twin[start + i] - number;

			tally->moments[i].sum += difference;
			tally->moments[i].squares += difference * difference;
			signal += number * number;
		}
		tally->signal += signal;
		tally->rows++;
	}
}

static int compare_pair(struct tally *tally, struct triga_session *session, size_t first)
{
	struct triga_tensor *real, *twin;
	const float *real_numbers, *twin_numbers;
	size_t count;
	int err = output_floats(session, first, &real, &real_numbers, &count);

	if (err)
		return err;
	err = output_floats(session, first + 1, &twin, &twin_numbers, &count);
	if (!err) {
		add_rows(tally, real_numbers, twin_numbers, count);
		triga_tensor_unmap(twin);
	}
	triga_tensor_unmap(real);
	return err;
}

static int compare_all(struct job *job, const struct probes *probes, struct tally *tallies)
{
	size_t total = job->options.sample_count;
	struct triga_session *session = NULL;
	int err = emit_session(job, VARIANT_TWINS, probes, &session);

	for (size_t sample = 0; !err && sample < total; sample++) {
		err = samples_run(&job->samples, sample, session);
		for (size_t i = 0; !err && i < probes->count; i++)
			err = compare_pair(&tallies[i], session, 2 * i);
		if (!err)
			err = job_progress(job, "measuring layers", sample + 1, total);
	}
	triga_session_destroy(session);
	return err;
}

/* The mean, less as much of it as chance would explain: few rows must not add noise to the bias. */
static double shift_of(const struct moments *moments, double rows)
{
	double mean = moments->sum / rows;
	double chance = (moments->squares / rows - mean * mean) / (rows - 1);

	return rows > 1 && mean * mean > chance ? mean - chance / mean : 0;
}

static int conclude(const struct tally *tally, bool corrects)
{
	struct layer *layer = tally->layer;
	double noise = 0;

	if (!isfinite(tally->signal) || tally->rows == 0)
		return 0;
	if (corrects && !layer->bias)
		layer->bias = calloc(tally->channels, sizeof(float));
	if (corrects && !layer->bias)
		return fail_no_memory();
	for (int64_t i = 0; i < tally->channels; i++) {
		const struct moments *moments = &tally->moments[i];
		double shift = corrects ? shift_of(moments, tally->rows) : 0;

		noise += moments->squares - 2 * shift * moments->sum + tally->rows * shift * shift;
		if (corrects)
			layer->bias[i] = (float)(layer->bias[i] - shift);
	}
	layer->error = relative_error(fmax(noise, 0), tally->signal);
	return 0;
}

static int list_layers(struct job *job, struct probes *probes, struct tally *tallies)
{
	for_each_layer(layer, job) {
		struct tally *tally = &tallies[probes->count];

		if (!layer_is_quantised(layer) || !layer_is_measurable(layer))
			continue;
		tally->layer = layer;
		tally->channels = product_channels(layer->node);
		tally->moments = calloc(tally->channels, sizeof(*tally->moments));
		if (!tally->moments)
			return fail_no_memory();
		probes->values[probes->count++] = result_of(layer->node);
	}
	return 0;
}

int layers_correct(struct job *job)
{
	struct probes probes = { calloc(job->layer_count, sizeof(void *)) };
	struct tally *tallies = calloc(job->layer_count, sizeof(*tallies));
	int err = probes.values && tallies ? list_layers(job, &probes, tallies) : fail_no_memory();

	if (!err && probes.count)
		err = compare_all(job, &probes, tallies);
	for (size_t i = 0; i < probes.count; i++) {
		if (!err)
			err = conclude(&tallies[i], !job->options.no_bias_correction);
		free(tallies[i].moments);
	}
	free(tallies);
	free(probes.values);
	return err;
}

// SPDX-License-Identifier: MIT
#include "common/constants.h"
#include "deviation.h"
#include "judge.h"
#include "product.h"

static int read_biases(struct judge *judge)
{
	int err = 0;

	judge->biases = calloc(judge->probes.count, sizeof(*judge->biases));
	if (!judge->biases)
		return fail_no_memory();
	for (size_t i = 0; !err && i < judge->probes.count; i++) {
		const struct triga_node *node = triga_value_producer(judge->probes.values[i]);
		const struct triga_value *bias = triga_node_input(node, TRIGA_PRODUCT_BIAS);

		if (product_has_weights(node) && bias)
			err = constant_read_floats(bias, &judge->biases[i]);
	}
	return err;
}

int judge_open(struct judge *judge, struct job *job)
{
	int err;

	*judge = (struct judge){ job };
	err = judged_find(job, &judge->probes);
	if (err || !judge->probes.count)
		return err;
	err = read_biases(judge) ?:
		      shelf_open(&judge->truths, job->options.sample_count, judge->probes.count);
	return err ?: emit_session(job, VARIANT_FLOAT, &judge->probes, &judge->reference);
}

void judge_close(struct judge *judge)
{
	triga_session_destroy(judge->reference);
	shelf_close(&judge->truths);
	for (size_t i = 0; judge->biases && i < judge->probes.count; i++)
		free(judge->biases[i]);
	free(judge->biases);
	free(judge->probes.values);
}

static int compare(const struct judge *judge, const struct snapshot *truth,
		   struct triga_session *session, size_t probe, struct deviation *deviation)
{
	struct triga_tensor *output;
	const float *numbers;
	size_t count;
	int err = output_floats(session, probe, &output, &numbers, &count);

	if (err)
		return err;
	if (!triga_shape_equal(triga_tensor_shape(output), &truth->shape))
		numbers = NULL;
	*deviation = deviation_measure(truth, numbers, judge->biases[probe]);
	triga_tensor_unmap(output);
	return 0;
}

/* The probes' @deviations lie @stride apart. */
static int measure_sample(struct judge *judge, struct triga_session *session, size_t sample,
			  struct deviation *deviations, size_t stride)
{
	struct snapshot *truths = judge->truths.rows[sample];
	struct samples *samples = &judge->job->samples;
	int err = 0;

	if (!truths)
		err = samples_run(samples, sample, judge->reference) ?:
			      shelf_put(&judge->truths, sample, judge->reference,
					triga_session_output_at, &truths);
	if (!err)
		err = samples_run(samples, sample, session);
	for (size_t i = 0; !err && i < judge->probes.count; i++)
		err = compare(judge, &truths[i], session, i, &deviations[i * stride]);
	return err;
}

static double largest_error(struct judge *judge, struct deviation *deviations, size_t count)
{
	double largest = NAN;

	judge->never_finite = NULL;
	for (size_t i = 0; i < judge->probes.count; i++) {
		struct deviation *samples = &deviations[i * count];
		double error = deviation_average(samples, count);

		for (size_t sample = 0; isnan(error) && sample < count; sample++) {
			if (samples[sample].elements)
				judge->never_finite = judge->probes.values[i];
		}
		largest = fmax(largest, error);
	}
	return largest;
}

int judge_measure(struct judge *judge, size_t most, const char *stage, double *error)
{
	size_t all = judge->job->options.sample_count, count = most < all ? most : all;
	struct deviation *deviations = calloc(judge->probes.count, count * sizeof(*deviations));
	struct triga_session *session = NULL;
	int err = deviations ?
			  emit_session(judge->job, VARIANT_QUANTISED, &judge->probes, &session) :
			  fail_no_memory();

	for (size_t i = 0; !err && i < count; i++) {
		err = measure_sample(judge, session, (uint64_t)i * all / count, &deviations[i],
				     count);
		if (!err && stage)
			err = job_progress(judge->job, stage, i + 1, count);
	}
	*error = err ? NAN : largest_error(judge, deviations, count);
	triga_session_destroy(session);
	free(deviations);
	return err;
}

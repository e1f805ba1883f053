// SPDX-License-Identifier: MIT
/* Batch norm: a pass for sums over the rows, and one that uses them, both forward and back. */
#include "../formula.h"
#include "host.h"

enum {
	FACTOR,
	DRIFT,
	SLOPE,
	VECTORS
};

struct job {
	struct norm norm;
	size_t rows, slices;
	void (*kernel)(const struct norm *norm, struct slice rows, float *sums);
	struct partial_sums sums;
};

static struct job job_for(const struct host_call *call)
{
	const struct triga_value *x = triga_node_input(call->node, NORM_X);
	struct host_numbers numbers = host_numbers_of(call->node);
	size_t channels = dim_of(x, -1), rows = elements_of(x) / channels;

	return (struct job){
		.norm = { .channels = channels,
			  .x = call->inputs[NORM_X],
			  .mean = call->inputs[NORM_STATISTICS],
			  .bias = call->inputs[NORM_BIAS],
			  .out = call->outputs[0],
			  .clips = has_bounds(numbers),
			  .low = numbers.low,
			  .high = numbers.high },
		.rows = rows,
		.slices = slices_for(rows, channels),
	};
}

static void run_slice(void *user, size_t task, unsigned int thread)
{
	const struct job *job = user;

	job->kernel(&job->norm, slice_at(job->rows, job->slices, task),
		    job->sums.rows ? partial_sums_clear(&job->sums, task) : NULL);
}

/* The caller frees the sums. */
static int sum_slices(struct job *job)
{
	int err = partial_sums_create(&job->sums, job->slices, 2 * job->norm.channels);

	if (!err)
		run_tasks(run_slice, job, job->slices);
	return err;
}

static void join_moments(const struct job *job, float *statistics)
{
	size_t channels = job->norm.channels;
	double shares[MOST_SLICES];

	for (size_t i = 0; i < job->slices; i++) {
		struct slice rows = slice_at(job->rows, job->slices, i);

		shares[i] = (double)(rows.end - rows.first) / (double)job->rows;
	}
	for (size_t channel = 0; channel < channels; channel++) {
		const float *means = job->sums.rows + channel, *squares = means + channels;
		double mean = 0, within = 0, between = 0;

		for (size_t i = 0; i < job->slices; i++)
			mean += shares[i] * means[i * job->sums.stride];
		for (size_t i = 0; i < job->slices; i++) {
			double gap = means[i * job->sums.stride] - mean;

			within += squares[i * job->sums.stride];
			between += shares[i] * gap * gap;
		}
		statistics[channel] = (float)(job->norm.x[channel] + mean);
		statistics[channels + channel] = (float)(within / (double)job->rows + between);
	}
}

int run_statistics(const struct host_call *call)
{
	struct job job = job_for(call);
	int err;

	job.kernel = call->kernels->moments;
	err = sum_slices(&job);
	if (!err)
		join_moments(&job, call->outputs[0]);
	free(job.sums.rows);
	return err;
}

static float inverse_deviation(const struct host_call *call, size_t channels, size_t channel)
{
	return 1 / sqrtf(call->inputs[NORM_STATISTICS][channels + channel] +
			 host_numbers_of(call->node).epsilon);
}

/* Returns room for all vectors, which the caller frees, or NULL. */
static float *find_factors(const struct host_call *call, struct norm *norm)
{
	float *vectors = calloc(norm->channels, VECTORS * sizeof(float));

	for (size_t channel = 0; vectors && channel < norm->channels; channel++)
		vectors[channel] = call->inputs[NORM_SCALE][channel] *
				   inverse_deviation(call, norm->channels, channel);
	norm->factor = vectors;
	return vectors;
}

int run_normalise(const struct host_call *call)
{
	struct job job = job_for(call);
	float *vectors = find_factors(call, &job.norm);

	if (!vectors)
		return fail_no_memory();
	job.norm.residual = call->inputs[NORM_RESIDUAL];
	job.kernel = call->kernels->normalise;
	run_tasks(run_slice, &job, job.slices);
	free(vectors);
	return 0;
}

int run_batch_norm(const struct host_call *call)
{
	struct host_call first = *call, second = *call;

	first.outputs[0] = call->outputs[1];
	second.inputs[NORM_STATISTICS] = call->outputs[1];
	return run_statistics(&first) ?: run_normalise(&second);
}

static void find_slopes(const struct host_call *call, struct job *job, float *vectors)
{
	size_t channels = job->norm.channels;
	float *dbias = call->outputs[1], *dscale = dbias + channels;
	float *drift = vectors + DRIFT * channels, *slope = vectors + SLOPE * channels;

	partial_sums_add_up(&job->sums, call->kernels, dbias);
	for (size_t channel = 0; channel < channels; channel++) {
		float inverse = inverse_deviation(call, channels, channel);

		dscale[channel] *= inverse;
		drift[channel] = dbias[channel] / (float)job->rows;
		slope[channel] = dscale[channel] * inverse / (float)job->rows;
	}
	job->norm.drift = drift;
	job->norm.slope = slope;
}

int run_norm_gradient(const struct host_call *call)
{
	struct job job = job_for(call);
	float *vectors = find_factors(call, &job.norm);
	int err;

	job.norm.dy = call->inputs[NORM_DY];
	job.kernel = call->kernels->norm_sums;
	err = vectors ? sum_slices(&job) : fail_no_memory();
	if (!err) {
		find_slopes(call, &job, vectors);
		job.kernel = call->kernels->norm_gradient;
		run_tasks(run_slice, &job, job.slices);
	}
	free(job.sums.rows);
	free(vectors);
	return err;
}

const struct triga_value *tuned_batch_norm(struct triga_graph *graph, const struct triga_value *x,
					   const struct triga_value *scale,
					   const struct triga_value *bias, float epsilon,
					   const struct triga_value **statistics)
{
	struct host_numbers numbers = { epsilon, -INFINITY, INFINITY };
	const struct triga_value *outputs[2] = { NULL };

	host_add(graph, HOST_BATCH_NORM, &numbers, TRIGA_INPUTS(x, scale, bias), outputs);
	*statistics = outputs[1];
	return outputs[0];
}

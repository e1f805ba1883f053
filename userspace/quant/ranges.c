// SPDX-License-Identifier: MIT
/* Calibration: from the samples to a range for each tensor that may become bytes. */
#include "emit.h"

/* With ranges further apart, the narrowest part of a concat would be left under 4 bits. */
#define MOST_CONCAT_RATIO 16
/* A part that others read too gives up at most one bit, so as not to be rounded twice. */
#define MOST_SHARED_RATIO 2

float tensor_scale(const struct tensor *tensor)
{
	double span = range_span(tensor->leader->range);

	return span > 0 ? fmaxf((float)(span / BYTE_STEPS), LEAST_SCALE) : 1.0f / BYTE_STEPS;
}

int tensor_zero(const struct tensor *tensor)
{
	float below = rintf(-tensor->leader->range.low / tensor_scale(tensor));

	return INT8_MIN + (int)fminf(below, BYTE_STEPS);
}

static int watch(struct tensor *tensor, struct probes *probes)
{
	tensor = tensor->leader;
	if (tensor->histogram || tensor->role == ROLE_CONCAT)
		return 0;
	tensor->histogram = calloc(1, sizeof(*tensor->histogram));
	probes->values[probes->count++] = tensor->value;
	return tensor->histogram ? 0 : fail_no_memory();
}

/* Holding layers in float only takes tensors away, so these serve whichever layers are held. */
static int choose_watched(struct job *job, struct probes *probes)
{
	struct tensor *operand;
	int err = 0;

	for_each_tensor(tensor, job) {
		if (tensor->role == ROLE_MOVE && tensor_is_active(tensor))
			tensor->leader = tensor_operand(job, tensor, 0)->leader;
		if (!err && (tensor->entry || tensor_is_rounded(tensor)))
			err = watch(tensor, probes);
		for_each_operand(operand, job, tensor) {
			if (!err && tensor->role == ROLE_CONCAT)
				err = watch(operand, probes);
		}
	}
	return err;
}

static int gather_sample(struct job *job, const struct probes *probes,
			 struct triga_session *session)
{
	for (size_t i = 0; i < probes->count; i++) {
		struct triga_tensor *output;
		const float *numbers;
		size_t count;
		int err = output_floats(session, i, &output, &numbers, &count);

		if (err)
			return err;
		histogram_add(tensor_of(job, probes->values[i])->histogram, numbers, count);
		triga_tensor_unmap(output);
	}
	return 0;
}

static int gather(struct job *job, const struct probes *probes)
{
	size_t total = job->options.sample_count;
	struct triga_session *session = NULL;
	int err = emit_session(job, VARIANT_FLOAT, probes, &session);

	for (size_t i = 0; !err && i < total; i++) {
		err = samples_run(&job->samples, i, session) ?: gather_sample(job, probes, session);
		if (!err)
			err = job_progress(job, "calibrating", i + 1, total);
	}
	triga_session_destroy(session);
	return err;
}

/* A part that is always 0 loses nothing. */
static void join_parts(const struct job *job, struct tensor *concat)
{
	double narrowest = INFINITY;
	const struct tensor *part;

	for_each_operand(part, job, concat) {
		struct range range = part->leader->range;

		concat->range.low = fminf(concat->range.low, range.low);
		concat->range.high = fmaxf(concat->range.high, range.high);
		if (range_span(range) > 0)
			narrowest = fmin(narrowest, range_span(range));
	}
	concat->unfit = range_span(concat->range) > MOST_CONCAT_RATIO * narrowest;
}

static void choose_range(const struct job *job, struct tensor *tensor)
{
	const struct histogram *histogram = tensor->histogram;
	const struct tensor *operand;

	if (histogram && histogram->not_finite)
		tensor->unfit = true;
	else if (histogram)
		tensor->range =
			histogram_range(histogram, job->options.method, job->options.percentile);
	else if (tensor->role == ROLE_CONCAT)
		join_parts(job, tensor);
	if (tensor->role != ROLE_MOVE && tensor->role != ROLE_CONCAT && tensor->role != ROLE_MEAN &&
	    tensor->role != ROLE_MAP)
		return;
	for_each_operand(operand, job, tensor)
		tensor->unfit |= operand->unfit;
}

/* Parts that have the concat's range are written straight into it. */
static void share_range(const struct job *job, const struct tensor *concat)
{
	const struct tensor *part;

	for_each_operand(part, job, concat) {
		struct tensor *leader = part->leader;
		bool is_private = leader == part && part->readers == 1;

		if (leader->adopted ||
		    (!is_private &&
		     range_span(concat->range) > MOST_SHARED_RATIO * range_span(leader->range)))
			continue;
		leader->range = concat->range;
		leader->adopted = true;
	}
}

static void settle(struct job *job)
{
	for_each_tensor(tensor, job)
		choose_range(job, tensor);
	for_each_layer(layer, job) {
		if (!layer->integer || !layer_input(job, layer)->unfit)
			continue;
		layer->integer = false;
		layer->reason = "no one scale suits its input";
	}
	regions_mark(job);
	for (size_t i = job->tensor_count; i-- > 0;) {
		if (job->tensors[i].role == ROLE_CONCAT && tensor_is_active(&job->tensors[i]))
			share_range(job, &job->tensors[i]);
	}
}

int ranges_calibrate(struct job *job)
{
	struct probes probes = { calloc(job->tensor_count + 1, sizeof(void *)) };
	int err = probes.values ? 0 : fail_no_memory();

	regions_mark(job);
	if (!err)
		err = choose_watched(job, &probes);
	if (!err && probes.count)
		err = gather(job, &probes) ?: flats_trim(job);
	if (!err)
		settle(job);
	for_each_tensor(tensor, job) {
		free(tensor->histogram);
		tensor->histogram = NULL;
	}
	free(probes.values);
	return err;
}

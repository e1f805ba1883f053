// SPDX-License-Identifier: MIT
/* Calibration: from the samples to a range for each tensor that may become bytes. */
#include "common/constants.h"
#include "emit.h"

/* With ranges further apart, the narrowest part of a concat would be left under 4 bits. */
#define MOST_CONCAT_RATIO 16
/* A part that others read too gives up at most one bit, so as not to be rounded twice. */
#define MOST_SHARED_RATIO 2

float tensor_scale(const struct job *job, const struct tensor *tensor)
{
	struct range range = tensor->leader->range;
	float scale = (float)(range_span(range) / BYTE_STEPS);

	if (job->scheme.flags & TRIGA_SCHEME_SYMMETRIC_ACTIVATIONS)
		scale = fmaxf(range.low / INT8_MIN, range.high / INT8_MAX);
	return scheme_round_scale(&job->scheme, scale);
}

int tensor_zero(const struct job *job, const struct tensor *tensor)
{
	float below = rintf(-tensor->leader->range.low / tensor_scale(job, tensor));

	if (job->scheme.flags & TRIGA_SCHEME_SYMMETRIC_ACTIVATIONS)
		below = -INT8_MIN;
	return (job->scheme.activation_type == TRIGA_INT8 ? INT8_MIN : 0) +
	       (int)fminf(below, BYTE_STEPS);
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

/* One of floats that is in reach, whether or not it can work on bytes; else NULL. */
static const struct triga_node *concat_of(const struct tensor *tensor)
{
	const struct triga_node *node = triga_value_producer(tensor->value);

	if (!node || triga_node_op(node) != TRIGA_OP_CONCAT || triga_node_block(node))
		return NULL;
	return triga_value_type(tensor->value) == TRIGA_FLOAT32 ? node : NULL;
}

/* Holding layers in float only takes tensors away, so these serve whichever layers are held. */
static int choose_watched(struct job *job, struct probes *probes)
{
	int err = 0;

	for_each_tensor(tensor, job) {
		const struct triga_node *concat = concat_of(tensor);

		if (tensor->role == ROLE_MOVE && tensor_is_active(tensor))
			tensor->leader = tensor_operand(job, tensor, 0)->leader;
		if (!err && (tensor->entry || tensor_is_rounded(tensor)))
			err = watch(tensor, probes);
		for (size_t i = 0; !err && concat && i < triga_node_input_count(concat); i++) {
			if (is_computed(triga_node_input(concat, i)))
				err = watch(root_of(job, triga_node_input(concat, i)), probes);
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

static int range_of_part(const struct job *job, const struct triga_value *part, struct range *range)
{
	float *numbers;
	int err;

	*range = root_of(job, part)->leader->range;
	if (is_computed(part))
		return 0;
	err = constant_read_floats(part, &numbers);
	for (int64_t i = 0; !err && i < elements_of(part); i++)
		*range = range_union(*range, (struct range){ numbers[i], numbers[i] });
	free(numbers);
	return err;
}

/* A part that is always 0 loses nothing. */
static int join_parts(const struct job *job, struct tensor *concat)
{
	const struct triga_node *node = concat_of(concat);
	struct range whole = { 0 }, range;
	double narrowest = INFINITY;

	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		int err = range_of_part(job, triga_node_input(node, i), &range);

		if (err)
			return err;
		whole = range_union(whole, range);
		if (range_span(range) > 0)
			narrowest = fmin(narrowest, range_span(range));
	}
	if (concat->role == ROLE_CONCAT)
		concat->range = whole;
	concat->mixed = range_span(whole) > MOST_CONCAT_RATIO * narrowest;
	return 0;
}

/* Whether the result of @node is large where input @index is, and small where that is. */
static bool keeps_sizes(const struct triga_node *node, size_t index)
{
	switch (triga_node_op(node)) {
	case TRIGA_OP_CONCAT:
	case TRIGA_OP_BINARY:
	case TRIGA_OP_SELECT:
	case TRIGA_OP_SCATTER:
		return true;
	case TRIGA_OP_RESHAPE:
	case TRIGA_OP_TRANSPOSE:
	case TRIGA_OP_SLICE:
	case TRIGA_OP_BROADCAST:
	case TRIGA_OP_PAD:
	case TRIGA_OP_GATHER:
	case TRIGA_OP_UNARY:
	case TRIGA_OP_CAST:
	case TRIGA_OP_REDUCE:
	case TRIGA_OP_CUMULATE:
	case TRIGA_OP_POOL:
	case TRIGA_OP_RESIZE:
	case TRIGA_OP_GRID_SAMPLE:
		return !index;
	default:
		return false;
	}
}

static void inherit_unfitness(const struct job *job, struct tensor *tensor)
{
	const struct triga_node *node = triga_value_producer(tensor->value);
	const struct tensor *operand;

	if (!node || !triga_type_is_float(triga_value_type(tensor->value)))
		return;
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		if (triga_node_input(node, i) && keeps_sizes(node, i))
			tensor->mixed |= tensor_of(job, triga_node_input(node, i))->mixed;
	}
	tensor->unfit |= tensor->mixed;
	if (tensor->role != ROLE_MOVE && tensor->role != ROLE_CONCAT && tensor->role != ROLE_MEAN &&
	    tensor->role != ROLE_MAP)
		return;
	for_each_operand(operand, job, tensor)
		tensor->unfit |= operand->unfit;
}

static int choose_range(const struct job *job, struct tensor *tensor)
{
	const struct histogram *histogram = tensor->histogram;
	int err;

	if (histogram && histogram->not_finite)
		tensor->unfit = true;
	else if (histogram)
		tensor->range =
			histogram_range(histogram, job->options.method, job->options.percentile);
	err = concat_of(tensor) ? join_parts(job, tensor) : 0;
	inherit_unfitness(job, tensor);
	return err;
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

static void check_input(const struct job *job, struct layer *layer)
{
	const struct tensor *input = layer_input(job, layer);

	if (input->unfit) {
		layer->integer = false;
		layer->reason = "no one scale suits its input";
	} else if (range_span(input->leader->range) == 0) {
		layer_leave_in_float(layer, "its input is 0 or empty in every sample");
	}
}

/* A tensor that has only held 0 gives no range, and so is not rounded. */
static int settle(struct job *job)
{
	for_each_tensor(tensor, job) {
		int err = choose_range(job, tensor);

		if (err)
			return err;
	}
	for_each_layer(layer, job) {
		if (layer->integer)
			check_input(job, layer);
	}
	for_each_tensor(tensor, job)
		tensor->unfit |= tensor_is_rounded(tensor) &&
				 range_span(tensor->leader->range) == 0;
	regions_mark(job);
	for (size_t i = job->tensor_count; i-- > 0;) {
		if (job->tensors[i].role == ROLE_CONCAT && tensor_is_active(&job->tensors[i]))
			share_range(job, &job->tensors[i]);
	}
	return 0;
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
		err = settle(job);
	for_each_tensor(tensor, job) {
		free(tensor->histogram);
		tensor->histogram = NULL;
	}
	free(probes.values);
	return err;
}

// SPDX-License-Identifier: MIT
/*
 * An output that is picked or sorted, such as a class's index or the boxes that NMS leaves, jumps
 * at the least change. The tensors that it is picked from are judged in its place. So are the
 * parts of a concat of very different ranges, in which the small would not count.
 */
#include "judge.h"

struct trait {
	bool affected; /* by a layer */
	bool jumps;
	bool needed;
};

struct totals {
	double noise;
	double signal;
};

static struct trait trait_of(const struct job *job, const struct trait *traits,
			     const struct tensor *tensor)
{
	const struct triga_node *node = triga_value_producer(tensor->value);
	struct trait trait = { .affected = tensor->layer };
	enum triga_op op = node ? triga_node_op(node) : TRIGA_OP_NONE;

	if (!node || op == TRIGA_OP_SHAPE || tensor->layer)
		return trait;
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *input = triga_node_input(node, i);

		trait.affected |= input && traits[triga_value_index(input)].affected;
		trait.jumps |= input && op != TRIGA_OP_RESULT &&
			       traits[triga_value_index(input)].jumps;
	}
	trait.jumps |= trait.affected && !triga_type_is_float(triga_value_type(tensor->value));
	return trait;
}

/* The inputs of a branch's or loop's result are out of reach. */
static void choose_judged(struct judge *judge, struct trait *traits)
{
	const struct job *job = judge->job;

	for_each_tensor(tensor, job)
		traits[tensor - job->tensors] = trait_of(job, traits, tensor);
	for (size_t i = 0; i < triga_graph_output_count(job->graph); i++)
		traits[triga_value_index(triga_graph_output(job->graph, i))].needed = true;
	for (size_t index = job->tensor_count; index-- > 0;) {
		const struct tensor *tensor = &job->tensors[index];
		const struct triga_node *node = triga_value_producer(tensor->value);
		bool is_mixed = tensor->root->unfit && (tensor->root->role == ROLE_CONCAT ||
							tensor->root->role == ROLE_MOVE);

		if (!traits[index].needed || !traits[index].affected)
			continue;
		if (!traits[index].jumps && !is_mixed) {
			judge->probes.values[judge->probes.count++] = tensor->value;
			continue;
		}
		for (size_t i = 0; i < triga_node_input_count(node); i++) {
			if (triga_node_op(node) != TRIGA_OP_RESULT && triga_node_input(node, i))
				traits[triga_value_index(triga_node_input(node, i))].needed = true;
		}
	}
}

int judge_open(struct judge *judge, struct job *job)
{
	struct trait *traits = calloc(job->tensor_count + 1, sizeof(*traits));

	*judge = (struct judge){ job, { calloc(job->tensor_count + 1, sizeof(void *)) } };
	if (!traits || !judge->probes.values) {
		free(traits);
		return fail_no_memory();
	}
	choose_judged(judge, traits);
	free(traits);
	if (!judge->probes.count)
		return 0;
	return shelf_open(&judge->truths, job->options.sample_count, judge->probes.count) ?:
		       emit_session(job, VARIANT_FLOAT, &judge->probes, &judge->reference);
}

void judge_close(struct judge *judge)
{
	triga_session_destroy(judge->reference);
	shelf_close(&judge->truths);
	free(judge->probes.values);
}

/* A result of another shape is as wrong as zeros would be, and so is NaN or an infinity. */
static int compare(struct totals *totals, const struct snapshot *truth,
		   struct triga_session *session, size_t index)
{
	const float *expected = truth->data, *numbers;
	struct triga_tensor *output;
	size_t count;
	bool matches;
	int err = output_floats(session, index, &output, &numbers, &count);

	if (err)
		return err;
	matches = triga_shape_equal(triga_tensor_shape(output), &truth->shape);
	for (size_t i = 0; i < truth->bytes / sizeof(float); i++) {
		double number = matches && isfinite(numbers[i]) ? numbers[i] : 0;

		if (!isfinite(expected[i]))
			continue;
		totals->noise += (number - expected[i]) * (number - expected[i]);
		totals->signal += (double)expected[i] * expected[i];
	}
	triga_tensor_unmap(output);
	return 0;
}

static int measure_sample(struct judge *judge, struct triga_session *session, size_t sample,
			  struct totals *totals)
{
	const struct snapshot *truths = judge->truths.rows[sample];
	struct samples *samples = &judge->job->samples;
	int err = 0;

	if (!truths)
		err = samples_run(samples, sample, judge->reference) ?:
			      shelf_put(&judge->truths, sample, judge->reference,
					triga_session_output_at, &truths);
	if (!err)
		err = samples_run(samples, sample, session);
	for (size_t i = 0; !err && i < judge->probes.count; i++)
		err = compare(&totals[i], &truths[i], session, i);
	return err;
}

int judge_measure(struct judge *judge, size_t most, const char *stage, double *error)
{
	size_t all = judge->job->options.sample_count, count = most < all ? most : all;
	struct totals *totals = calloc(judge->probes.count, sizeof(*totals));
	struct triga_session *session = NULL;
	int err = totals ? emit_session(judge->job, VARIANT_QUANTISED, &judge->probes, &session) :
			   fail_no_memory();

	for (size_t i = 0; !err && i < count; i++) {
		err = measure_sample(judge, session, i * all / count, totals);
		if (!err && stage)
			err = job_progress(judge->job, stage, i + 1, count);
	}
	*error = 0;
	for (size_t i = 0; !err && i < judge->probes.count; i++)
		*error = fmax(*error, relative_error(totals[i].noise, totals[i].signal));
	triga_session_destroy(session);
	free(totals);
	return err;
}

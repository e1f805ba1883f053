// SPDX-License-Identifier: MIT
/* The property of recurrent cells, with every attribute and input. */
#include <math.h>

#include "trial.h"

#define MAX_BATCH 11

static void pick_attrs(struct trial *trial, struct triga_rnn_attrs *attrs, int gates)
{
	/* Bounded ones, so that errors do not grow from step to step. */
	static const struct triga_rnn_function functions[] = {
		{ TRIGA_RNN_SIGMOID },
		{ TRIGA_RNN_TANH },
		{ TRIGA_RNN_CLIP, 0, 1 },
		{ TRIGA_RNN_HARD_SIGMOID, 0.2f, 0.5f },
	};

	attrs->reverse = one_in(trial, 2);
	pick_perm(trial, gates, attrs->blocks);
	for (size_t i = 0; i < ARRAY_SIZE(attrs->functions); i++) {
		if (one_in(trial, 4))
			attrs->functions[i] = PICK_OF(trial, functions);
	}
	attrs->clip = one_in(trial, 4) ? 0.7f : 0;
	attrs->memory_clip = one_in(trial, 4) ? 0.6f : 0;
	attrs->projection_clip = one_in(trial, 2) ? 0.3f : 0;
	attrs->epsilon = 0.1f;
	if (attrs->cell == TRIGA_RNN_LSTM && one_in(trial, 2))
		attrs->coupling =
			pick(trial, TRIGA_RNN_FORGET_FROM_INPUT, TRIGA_RNN_INPUT_FROM_FORGET);
}

static trial_value add_weights(struct trial *trial, int64_t rows, int64_t depth)
{
	float scale = 1 / sqrtf((float)depth);

	if (one_in(trial, 4))
		return add_number(trial, TRIGA_MUL, add_source(trial, TRIGA_SHAPE(rows, depth)),
				  scale / 2);
	return add_constant(trial, TRIGA_SHAPE(rows, depth), scale);
}

static trial_value perhaps(struct trial *trial, bool allowed, const struct triga_shape *shape)
{
	if (!allowed || one_in(trial, 2))
		return NULL;
	return one_in(trial, 2) ? add_source(trial, shape) : add_constant(trial, shape, 1);
}

static trial_value pick_lengths(struct trial *trial, int64_t batch, int64_t steps)
{
	int64_t lengths[MAX_BATCH];

	for (int64_t i = 0; i < batch; i++)
		lengths[i] = pick(trial, 0, steps);
	return triga_graph_add_cast(trial->graph,
				    triga_graph_add_ints(trial->graph, lengths, batch),
				    one_in(trial, 2) ? TRIGA_INT32 : TRIGA_INT64);
}

static void recurrent(struct trial *trial)
{
	static const int gate_counts[] = { 1, 3, 3, 4, 4, 4 };
	int64_t way = pick(trial, 0, ARRAY_SIZE(gate_counts) - 1), gates = gate_counts[way];
	struct triga_rnn_attrs attrs = { .cell = gates == 4 ? TRIGA_RNN_LSTM : way };
	int64_t units = one_in(trial, 6) ? pick(trial, 100, 150) : pick_length(trial, 40);
	int64_t steps = pick(trial, 1, 4), batch = pick(trial, 1, one_in(trial, 2) ? 2 : MAX_BATCH);
	bool is_lstm = gates == 4, projects = is_lstm && one_in(trial, 3);
	int64_t width = projects ? pick_length(trial, 50) : units;
	trial_value inputs[TRIGA_RNN_INPUTS] = { NULL }, outputs[3];

	pick_attrs(trial, &attrs, (int)gates);
	inputs[TRIGA_RNN_TERMS] = add_source(trial, TRIGA_SHAPE(steps, batch, gates * units));
	inputs[TRIGA_RNN_RECURRENCE] = add_weights(trial, gates * units, width);
	inputs[TRIGA_RNN_STATE] = perhaps(trial, true, TRIGA_SHAPE(batch, width));
	inputs[TRIGA_RNN_MEMORY] = perhaps(trial, is_lstm, TRIGA_SHAPE(batch, units));
	inputs[TRIGA_RNN_LENGTHS] = one_in(trial, 2) ? pick_lengths(trial, batch, steps) : NULL;
	inputs[TRIGA_RNN_CARRY] = perhaps(trial, true, TRIGA_SHAPE(steps, batch));
	inputs[TRIGA_RNN_RESET_BIAS] = perhaps(trial, gates == 3, TRIGA_SHAPE(units));
	inputs[TRIGA_RNN_PEEPHOLES] = perhaps(trial, is_lstm, TRIGA_SHAPE(3 * units));
	inputs[TRIGA_RNN_PROJECTION] = projects ? add_weights(trial, width, units) : NULL;
	inputs[TRIGA_RNN_PROJECTION_BIAS] = perhaps(trial, projects, TRIGA_SHAPE(width));
	inputs[TRIGA_RNN_NORM_SCALE] = perhaps(trial, is_lstm, TRIGA_SHAPE(4 * units));
	inputs[TRIGA_RNN_NORM_BIAS] =
		perhaps(trial, inputs[TRIGA_RNN_NORM_SCALE], TRIGA_SHAPE(4 * units));
	triga_graph_add_node(trial->graph, TRIGA_OP_RNN, &attrs, sizeof(attrs), inputs,
			     TRIGA_RNN_INPUTS, outputs);
	trial->tolerance = 2e-5;
	for (int i = 0; i < 2 + is_lstm; i++)
		add_sink(trial, outputs[i]);
}

const struct property recurrent_properties[] = {
	{ "recurrent", recurrent, 120, { "rnn gemm", "gru gemm", "lstm gemm" } },
	{ NULL },
};

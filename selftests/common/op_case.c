// SPDX-License-Identifier: MIT
/* Checks of one node. */
#include <stdlib.h>
#include <string.h>

#include "op_case.h"

#define CASE_OUTPUTS 2
#define ATTR_WORDS 32
#define MUTATED_ELEMENTS 8

struct trial {
	enum triga_op op;
	int32_t attrs[ATTR_WORDS];
	size_t attrs_bytes;
	size_t input_count;
	struct notated inputs[CASE_INPUTS]; /* without a type where absent */
	struct notated outputs[CASE_OUTPUTS];
};

static void trial_init(struct trial *trial, struct case_op op, const char *const *inputs)
{
	memset(trial, 0, sizeof(*trial));
	trial->op = op.op;
	trial->attrs_bytes = op.attrs_bytes;
	if (op.attrs)
		memcpy(trial->attrs, op.attrs, op.attrs_bytes);
	for (size_t i = 0; i < CASE_INPUTS; i++) {
		if (!inputs[i])
			continue;
		notation_parse(inputs[i], &trial->inputs[i]);
		trial->input_count = i + 1;
	}
}

static void trial_add(struct triga_graph *graph, const struct trial *trial,
		      const struct triga_value **outputs)
{
	const struct triga_value *inputs[CASE_INPUTS] = { 0 };

	for (size_t i = 0; i < trial->input_count; i++) {
		if (trial->inputs[i].type)
			inputs[i] = notation_add(graph, &trial->inputs[i]);
	}
	triga_graph_add_node(graph, trial->op, trial->attrs, trial->attrs_bytes, inputs,
			     trial->input_count, outputs);
}

/* Fill in the outputs, and take over the canonical attributes if a node remains. */
static int trial_run(struct trial *trial)
{
	const struct triga_value *outputs[CASE_OUTPUTS] = { 0 };
	struct triga_graph *graph;
	int err;

	assert_int_equal(triga_graph_create(&graph), 0);
	trial_add(graph, trial, outputs);
	err = triga_graph_status(graph);
	for (int i = 0; i < CASE_OUTPUTS && !err; i++)
		notation_read(graph, outputs[i], &trial->outputs[i]);
	if (triga_value_producer(outputs[0]))
		memcpy(trial->attrs, triga_node_attrs(triga_value_producer(outputs[0])),
		       trial->attrs_bytes);
	triga_graph_destroy(graph);
	return err;
}

static bool trial_gives(struct trial *trial, const struct notated *expected)
{
	if (trial_run(trial)) {
		print_error("refused: %s\n", triga_error());
		return false;
	}
	return notation_agrees(&trial->outputs[0], &expected[0]) &&
	       (!expected[1].type || notation_agrees(&trial->outputs[1], &expected[1]));
}

static bool shape_allows(const struct triga_shape *claimed, const struct triga_shape *truth)
{
	for (int axis = 0; axis < claimed->rank; axis++) {
		if (claimed->rank != truth->rank ||
		    (claimed->dims[axis] >= 0 && claimed->dims[axis] != truth->dims[axis]))
			return false;
	}
	return claimed->rank || !truth->rank;
}

/* Hide the data of one input, and its rank (@axis -2), nothing more (-1) or one dimension. */
static bool holds_when_hidden(const struct trial *full, size_t input, int axis)
{
	struct trial trial = *full;
	char text[TRIGA_SHAPE_TEXT];

	trial.inputs[input].has_data = false;
	if (axis == -2)
		trial.inputs[input].shape.rank = TRIGA_UNKNOWN;
	else if (axis >= 0)
		trial.inputs[input].shape.dims[axis] = TRIGA_UNKNOWN;
	if (trial_run(&trial) || !shape_allows(&trial.outputs[0].shape, &full->outputs[0].shape)) {
		print_error("with input %zu hidden (%d), got %s; the last message is: %s\n", input,
			    axis, triga_shape_text(&trial.outputs[0].shape, text), triga_error());
		return false;
	}
	trial.inputs[input] = full->inputs[input];
	return trial_gives(&trial, full->outputs);
}

static void assert_survives(struct trial *trial)
{
	triga_fail(0, "%s", "");
	if (trial_run(trial))
		assert_string_not_equal(triga_error(), "");
	else
		assert_int_not_equal(trial->outputs[0].type, TRIGA_TYPE_NONE);
}

static void try_extremes(const struct trial *full)
{
	static const int32_t words[] = { INT32_MIN, -1, 0, 9, INT32_MAX };
	static const int64_t longs[] = { INT64_MIN, -(INT64_C(1) << 35), -1, 0, INT64_MAX };
	struct trial trial;

	for (size_t extreme = 0; extreme < ARRAY_SIZE(words); extreme++) {
		for (size_t word = 0; word < full->attrs_bytes / sizeof(int32_t); word++) {
			trial = *full;
			trial.attrs[word] = words[extreme];
			assert_survives(&trial);
		}
		for (size_t i = 0; i < full->input_count * MUTATED_ELEMENTS; i++) {
			const struct notated *input = &full->inputs[i / MUTATED_ELEMENTS];
			int64_t element = i % MUTATED_ELEMENTS;

			if (input->type != TRIGA_INT64 ||
			    element >= triga_shape_elements(&input->shape))
				continue;
			trial = *full;
			trial.inputs[i / MUTATED_ELEMENTS].ints[element] = longs[extreme];
			assert_survives(&trial);
		}
	}
}

bool case_gives(struct case_op op, const char *expected, const char *const inputs[CASE_INPUTS])
{
	const char *second = strchr(expected, ';');
	char *first = strndup(expected, strcspn(expected, ";"));
	struct notated outputs[CASE_OUTPUTS] = { 0 };
	struct trial trial;
	bool holds;

	assert_non_null(first);
	notation_parse(first, &outputs[0]);
	free(first);
	if (second)
		notation_parse(second + strspn(second, "; "), &outputs[1]);
	trial_init(&trial, op, inputs);
	holds = trial_gives(&trial, outputs);
	for (size_t i = 0; i < trial.input_count; i++) {
		for (int axis = -2; trial.inputs[i].type && axis < trial.inputs[i].shape.rank;
		     axis++)
			holds = holds && holds_when_hidden(&trial, i, axis);
	}
	if (holds)
		try_extremes(&trial);
	return holds;
}

bool case_fails(struct case_op op, const char *message, const char *const inputs[CASE_INPUTS])
{
	struct trial trial;

	trial_init(&trial, op, inputs);
	return trial_run(&trial) < 0 && message_holds(message);
}

const struct triga_value *case_add(struct triga_graph *graph, struct case_op op,
				   const char *const inputs[CASE_INPUTS])
{
	const struct triga_value *outputs[CASE_OUTPUTS] = { 0 };
	struct trial trial;

	trial_init(&trial, op, inputs);
	trial_add(graph, &trial, outputs);
	assert_non_null(outputs[0]);
	return outputs[0];
}

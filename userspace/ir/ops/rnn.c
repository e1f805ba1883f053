// SPDX-License-Identifier: MIT
/* Recurrent cells. The reference kernel takes one sequence after the other, in doubles. */
#include <math.h>
#include <string.h>

#include "ir/ops/elementwise.h"

#define MAX_GATES 4

/* The gates, as the attributes order them. */
enum {
	INPUT_GATE,
	OUTPUT_GATE,
	FORGET_GATE,
	NEW_MEMORY,
	UPDATE_GATE = 0,
	RESET_GATE,
	NEW_STATE
};

enum {
	FUNCTION_F,
	FUNCTION_G,
	FUNCTION_H
};

#define ALL_CELLS UINT8_MAX
#define GRU_CELLS (BIT(TRIGA_RNN_GRU) | BIT(TRIGA_RNN_GRU_RESET_AFTER))
#define LSTM_CELLS BIT(TRIGA_RNN_LSTM)

/* The lengths that inputs are made of. */
enum size {
	NO_AXIS,
	STEPS,
	BATCH,
	UNITS,
	WIDTH,
	ALL_GATES,
	THREE_GATES,
	SIZES
};

static const struct input_rule {
	const char *what;
	uint8_t cells;
	uint8_t axes[3];
} input_rules[TRIGA_RNN_INPUTS] = {
	{ "the tensor of terms", ALL_CELLS, { STEPS, BATCH, ALL_GATES } },
	{ "the recurrence", ALL_CELLS, { ALL_GATES, WIDTH } },
	{ "the first state", ALL_CELLS, { BATCH, WIDTH } },
	{ "the first memory", LSTM_CELLS, { BATCH, UNITS } },
	{ "the list of lengths", ALL_CELLS, { BATCH } },
	{ "the carry", ALL_CELLS, { STEPS, BATCH } },
	{ "the reset bias", GRU_CELLS, { UNITS } },
	{ "the peephole vector", LSTM_CELLS, { THREE_GATES } },
	{ "the projection", LSTM_CELLS, { WIDTH, UNITS } },
	{ "the projection's bias", LSTM_CELLS, { WIDTH } },
	{ "the norm's scale", LSTM_CELLS, { ALL_GATES } },
	{ "the norm's bias", LSTM_CELLS, { ALL_GATES } },
};

static int gate_count(uint32_t cell)
{
	if (cell == TRIGA_RNN_PLAIN)
		return 1;
	return cell == TRIGA_RNN_LSTM ? 4 : 3;
}

/* Makes the order of the gates, and the usual functions, explicit. */
static int check_attrs(struct triga_rnn_attrs *attrs)
{
	bool is_ordered = bytes_are_zero(attrs->blocks, sizeof(attrs->blocks));
	int err = check_range(attrs->cell, 0, TRIGA_RNN_LSTM, "the cell's number");
	uint32_t taken = 0;

	if (!err)
		err = check_range(attrs->coupling, 0,
				  attrs->cell == TRIGA_RNN_LSTM ? TRIGA_RNN_INPUT_FROM_FORGET : 0,
				  "the coupling");
	for (int gate = 0; !err && gate < gate_count(attrs->cell); gate++) {
		attrs->blocks[gate] = is_ordered ? gate : attrs->blocks[gate];
		err = check_range(attrs->blocks[gate], 0, gate_count(attrs->cell) - 1, "a block");
		if (!err && taken & BIT(attrs->blocks[gate]))
			err = triga_fail(-EINVAL, "two gates have block %d", attrs->blocks[gate]);
		taken |= err ? 0 : BIT(attrs->blocks[gate]);
	}
	for (int i = FUNCTION_F; !err && i <= FUNCTION_H; i++) {
		uint32_t *kind = &attrs->functions[i].kind;

		if (*kind == TRIGA_RNN_USUAL)
			*kind = i == FUNCTION_F ? TRIGA_RNN_SIGMOID : TRIGA_RNN_TANH;
		err = check_range(*kind, 0, TRIGA_RNN_SOFTSIGN, "a function's number");
	}
	if (!err && !(attrs->clip >= 0 && attrs->memory_clip >= 0 && attrs->projection_clip >= 0 &&
		      attrs->epsilon >= 0))
		return triga_fail(-EINVAL, "a clip or epsilon is negative, or no number");
	return err;
}

static void read_sizes(const struct triga_node *node, int64_t sizes[SIZES])
{
	struct triga_shape terms = shape_at_rank(node->inputs[TRIGA_RNN_TERMS], 3);
	struct triga_shape recurrence = shape_at_rank(node->inputs[TRIGA_RNN_RECURRENCE], 2);
	int gates = gate_count(node->attrs.rnn.cell);

	dim_merge(&recurrence.dims[0], terms.dims[2]);
	sizes[STEPS] = terms.dims[0];
	sizes[BATCH] = terms.dims[1];
	sizes[UNITS] = recurrence.dims[0] < 0 ? TRIGA_UNKNOWN : recurrence.dims[0] / gates;
	sizes[WIDTH] = node_input(node, TRIGA_RNN_PROJECTION) ? recurrence.dims[1] : sizes[UNITS];
	sizes[ALL_GATES] = dims_product((int64_t[]){ gates, sizes[UNITS] }, 2);
	sizes[THREE_GATES] = dims_product((int64_t[]){ 3, sizes[UNITS] }, 2);
}

static int check_input(const struct triga_node *node, int port, const int64_t sizes[SIZES])
{
	const struct input_rule *rule = &input_rules[port];
	const struct triga_value *input = node_input(node, port);
	bool is_bias = port == TRIGA_RNN_PROJECTION_BIAS || port == TRIGA_RNN_NORM_BIAS;
	struct triga_shape shape = { 0 };

	if (!input)
		return 0;
	if (!(rule->cells & BIT(node->attrs.rnn.cell)) || (is_bias && !node->inputs[port - 1]))
		return triga_fail(-EINVAL, "this cell has no use for %s", rule->what);
	for (; shape.rank < 3 && rule->axes[shape.rank]; shape.rank++)
		shape.dims[shape.rank] = sizes[rule->axes[shape.rank]];
	if (port == TRIGA_RNN_LENGTHS)
		return check_class(input, INTEGERS, rule->what) ?:
			       check_shape(input, &shape, rule->what);
	return check_type(input, node->inputs[0]->type, rule->what) ?:
		       check_shape(input, &shape, rule->what);
}

static int rnn_infer(struct triga_node *node)
{
	bool has_memory = node->attrs.rnn.cell == TRIGA_RNN_LSTM;
	int64_t sizes[SIZES];
	int err = check_attrs(&node->attrs.rnn);

	if (!err)
		err = check_class(node->inputs[0], FLOATS, input_rules[0].what);
	if (err)
		return err;
	read_sizes(node, sizes);
	for (int port = 0; port < TRIGA_RNN_INPUTS && !err; port++)
		err = check_input(node, port, sizes);
	for (size_t i = 0; i < node->output_count; i++)
		node->outputs[i]->type = node->inputs[0]->type;
	node->outputs[0]->shape = *TRIGA_SHAPE(sizes[STEPS], sizes[BATCH], sizes[WIDTH]);
	node->outputs[1]->shape = *TRIGA_SHAPE(sizes[BATCH], sizes[WIDTH]);
	node->outputs[2]->shape = *TRIGA_SHAPE(sizes[BATCH], has_memory ? sizes[UNITS] : 0);
	return err;
}

static const char *rnn_type(const struct triga_node *node)
{
	if (node->attrs.rnn.cell == TRIGA_RNN_PLAIN)
		return "rnn";
	return node->attrs.rnn.cell == TRIGA_RNN_LSTM ? "lstm" : "gru";
}

static uint64_t rnn_flops(const struct triga_node *node)
{
	int64_t sizes[SIZES];

	read_sizes(node, sizes);
	if (node_input(node, TRIGA_RNN_PROJECTION))
		sizes[ALL_GATES] += sizes[UNITS];
	return flops_times(node->outputs[0], 2 * sizes[ALL_GATES]);
}

/* h, c, the gates and one vector more. */
static uint64_t rnn_scratch_bytes(const struct triga_node *node)
{
	int64_t sizes[SIZES];

	read_sizes(node, sizes);
	if (!sizes[BATCH])
		return 0;
	return (sizes[WIDTH] + (MAX_GATES + 2) * sizes[UNITS]) * sizeof(union wide);
}

/* One sequence on its way. @terms: where those of the step in hand start. */
struct sequence {
	const struct triga_node *node;
	const struct triga_rnn_attrs *attrs;
	const void *const *inputs;
	enum triga_type type;
	int64_t units;
	int64_t width;
	int64_t terms;
	union wide *state;
	union wide *memory;
	union wide *gates[MAX_GATES];
	union wide *spare;
};

/* 0 if the input is absent. */
static double element_of(const struct sequence *sequence, int port, int64_t index)
{
	if (!node_input(sequence->node, port))
		return 0;
	return element_load_float(sequence->type, sequence->inputs[port], index);
}

static double row_times(const struct sequence *sequence, int port, int64_t row,
			const union wide *vector, int64_t length)
{
	union wide weights[CHUNK];
	double sum = 0;

	for (int64_t done = 0; done < length; done += CHUNK) {
		int64_t count = min64(length - done, CHUNK);

		elements_load(sequence->type, sequence->inputs[port], row * length + done, 1, count,
			      weights);
		for (int64_t i = 0; i < count; i++)
			sum += weights[i].real * vector[done + i].real;
	}
	return sum;
}

static double bounded(double x, float bound)
{
	return bound && fabs(x) > bound ? copysign(bound, x) : x;
}

static double activate(const struct sequence *sequence, int which, double number)
{
	static const uint8_t unary_kinds[TRIGA_RNN_SOFTSIGN + 1] = {
		[TRIGA_RNN_SIGMOID] = TRIGA_SIGMOID,
		[TRIGA_RNN_TANH] = TRIGA_TANH,
		[TRIGA_RNN_CLIP] = TRIGA_CLIP,
		[TRIGA_RNN_LEAKY_RELU] = TRIGA_LEAKY_RELU,
		[TRIGA_RNN_ELU] = TRIGA_ELU,
		[TRIGA_RNN_HARD_SIGMOID] = TRIGA_HARD_SIGMOID,
		[TRIGA_RNN_SOFTPLUS] = TRIGA_SOFTPLUS,
	};
	const struct triga_rnn_function *function = &sequence->attrs->functions[which];
	struct triga_unary_attrs unary = { unary_kinds[function->kind], function->alpha,
					   function->beta };
	union wide x = { which == FUNCTION_H ? number : bounded(number, sequence->attrs->clip) };

	switch (function->kind) {
	case TRIGA_RNN_AFFINE:
		return function->alpha * x.real + function->beta;
	case TRIGA_RNN_SCALED_TANH:
		return function->alpha * tanh(function->beta * x.real);
	case TRIGA_RNN_THRESHOLD:
		return x.real > function->alpha ? x.real : 0;
	case TRIGA_RNN_SOFTSIGN:
		return x.real / (1 + fabs(x.real));
	default:
		unary_apply(&unary, TRIGA_FLOAT64, &x, 1);
		return x.real;
	}
}

static void normalise(const struct sequence *sequence, union wide *sums, int64_t first)
{
	double units = (double)sequence->units, mean = 0, variance = sequence->attrs->epsilon;

	for (int64_t unit = 0; unit < sequence->units; unit++)
		mean += sums[unit].real / units;
	for (int64_t unit = 0; unit < sequence->units; unit++)
		variance += (sums[unit].real - mean) * (sums[unit].real - mean) / units;
	for (int64_t unit = 0; unit < sequence->units; unit++)
		sums[unit].real = (sums[unit].real - mean) / sqrt(variance) *
					  element_of(sequence, TRIGA_RNN_NORM_SCALE, first + unit) +
				  element_of(sequence, TRIGA_RNN_NORM_BIAS, first + unit);
}

/* Compute @gate from @state, with function @which. */
static void open_gate(const struct sequence *sequence, int gate, int which, const union wide *state)
{
	bool is_new_state = which == FUNCTION_G && gate == NEW_STATE;
	bool peeps = which == FUNCTION_F && node_input(sequence->node, TRIGA_RNN_PEEPHOLES);
	int64_t first = sequence->attrs->blocks[gate] * sequence->units;
	union wide *sums = sequence->gates[gate];

	for (int64_t unit = 0; unit < sequence->units; unit++) {
		double sum = row_times(sequence, TRIGA_RNN_RECURRENCE, first + unit, state,
				       sequence->width);

		if (is_new_state)
			sum += element_of(sequence, TRIGA_RNN_RESET_BIAS, unit);
		if (is_new_state && sequence->attrs->cell == TRIGA_RNN_GRU_RESET_AFTER)
			sum *= sequence->gates[RESET_GATE][unit].real;
		if (peeps)
			sum += sequence->memory[unit].real *
			       element_of(sequence, TRIGA_RNN_PEEPHOLES,
					  gate * sequence->units + unit);
		sums[unit].real =
			sum + element_of(sequence, TRIGA_RNN_TERMS, sequence->terms + first + unit);
	}
	if (node_input(sequence->node, TRIGA_RNN_NORM_SCALE))
		normalise(sequence, sums, first);
	for (int64_t unit = 0; unit < sequence->units; unit++)
		sums[unit].real = activate(sequence, which, sums[unit].real);
}

static void step_plain(const struct sequence *sequence)
{
	open_gate(sequence, 0, FUNCTION_G, sequence->state);
	memcpy(sequence->state, sequence->gates[0], sequence->units * sizeof(union wide));
}

static void step_gru(const struct sequence *sequence)
{
	union wide *const *gates = sequence->gates;
	union wide *state = sequence->state;

	open_gate(sequence, UPDATE_GATE, FUNCTION_F, state);
	open_gate(sequence, RESET_GATE, FUNCTION_F, state);
	for (int64_t unit = 0; unit < sequence->units; unit++)
		sequence->spare[unit].real = gates[RESET_GATE][unit].real * state[unit].real;
	open_gate(sequence, NEW_STATE, FUNCTION_G,
		  sequence->attrs->cell == TRIGA_RNN_GRU ? sequence->spare : state);
	for (int64_t unit = 0; unit < sequence->units; unit++) {
		double update = gates[UPDATE_GATE][unit].real;

		state[unit].real =
			(1 - update) * gates[NEW_STATE][unit].real + update * state[unit].real;
	}
}

static void step_lstm(const struct sequence *sequence)
{
	const struct triga_rnn_attrs *attrs = sequence->attrs;
	bool projects = node_input(sequence->node, TRIGA_RNN_PROJECTION);
	union wide *shown = projects ? sequence->spare : sequence->state;
	union wide *const *gates = sequence->gates;
	union wide *memory = sequence->memory;

	open_gate(sequence, INPUT_GATE, FUNCTION_F, sequence->state);
	open_gate(sequence, FORGET_GATE, FUNCTION_F, sequence->state);
	open_gate(sequence, NEW_MEMORY, FUNCTION_G, sequence->state);
	for (int64_t unit = 0; unit < sequence->units; unit++) {
		double input = gates[INPUT_GATE][unit].real, forget = gates[FORGET_GATE][unit].real;

		if (attrs->coupling == TRIGA_RNN_FORGET_FROM_INPUT)
			forget = 1 - input;
		else if (attrs->coupling == TRIGA_RNN_INPUT_FROM_FORGET)
			input = 1 - forget;
		memory[unit].real =
			bounded(forget * memory[unit].real + input * gates[NEW_MEMORY][unit].real,
				attrs->memory_clip);
	}
	open_gate(sequence, OUTPUT_GATE, FUNCTION_F, sequence->state);
	for (int64_t unit = 0; unit < sequence->units; unit++)
		shown[unit].real = gates[OUTPUT_GATE][unit].real *
				   activate(sequence, FUNCTION_H, memory[unit].real);
	for (int64_t row = 0; projects && row < sequence->width; row++)
		sequence->state[row].real = bounded(
			row_times(sequence, TRIGA_RNN_PROJECTION, row, shown, sequence->units) +
				element_of(sequence, TRIGA_RNN_PROJECTION_BIAS, row),
			attrs->projection_clip);
}

/* Take the step whose terms and state are row @place of their tensors. */
static void take_step(struct sequence *sequence, int64_t place, void *states)
{
	uint32_t cell = sequence->attrs->cell;

	/* The memory follows the state. */
	if (node_input(sequence->node, TRIGA_RNN_CARRY)) {
		for (int64_t i = 0; i < sequence->width + sequence->units; i++)
			sequence->state[i].real *= element_of(sequence, TRIGA_RNN_CARRY, place);
	}
	sequence->terms = place * gate_count(cell) * sequence->units;
	if (cell == TRIGA_RNN_PLAIN)
		step_plain(sequence);
	else if (cell == TRIGA_RNN_LSTM)
		step_lstm(sequence);
	else
		step_gru(sequence);
	elements_store(sequence->type, states, place * sequence->width, 1, sequence->width,
		       sequence->state);
}

static int run_sequence(struct sequence *sequence, int64_t index, void *const *outputs)
{
	const struct triga_node *node = sequence->node;
	const struct triga_value *lengths = node_input(node, TRIGA_RNN_LENGTHS);
	const int64_t *dims = node->outputs[0]->shape.dims;
	int64_t length = dims[0], kept = node->outputs[2]->shape.dims[1];
	int err;

	if (lengths)
		length =
			element_load_int(lengths->type, sequence->inputs[TRIGA_RNN_LENGTHS], index);
	err = check_range(length, 0, dims[0], "a sequence's length");
	if (err)
		return err;
	for (int64_t i = 0; i < sequence->width; i++)
		sequence->state[i].real =
			element_of(sequence, TRIGA_RNN_STATE, index * sequence->width + i);
	for (int64_t i = 0; i < sequence->units; i++)
		sequence->memory[i].real =
			element_of(sequence, TRIGA_RNN_MEMORY, index * sequence->units + i);
	for (int64_t done = 0; done < length; done++)
		take_step(sequence,
			  (sequence->attrs->reverse ? length - 1 - done : done) * dims[1] + index,
			  outputs[0]);
	elements_store(sequence->type, outputs[1], index * sequence->width, 1, sequence->width,
		       sequence->state);
	elements_store(sequence->type, outputs[2], index * kept, 1, kept, sequence->memory);
	return 0;
}

static int rnn_evaluate(const struct triga_node *node, const void *const *inputs,
			void *const *outputs, void *scratch)
{
	struct sequence sequence = { node, &node->attrs.rnn, inputs, node->outputs[0]->type };
	int64_t sizes[SIZES];
	int err = 0;

	read_sizes(node, sizes);
	sequence.units = sizes[UNITS];
	sequence.width = sizes[WIDTH];
	sequence.state = scratch;
	sequence.memory = sequence.state + sequence.width;
	sequence.spare = sequence.memory + sequence.units;
	for (int gate = 0; gate < MAX_GATES; gate++)
		sequence.gates[gate] = sequence.spare + (1 + gate) * sequence.units;
	if (value_elements(node->outputs[0]))
		memset(outputs[0], 0, triga_value_bytes(node->outputs[0]));
	for (int64_t index = 0; index < sizes[BATCH] && !err; index++)
		err = run_sequence(&sequence, index, outputs);
	return err;
}

const struct op_descriptor op_rnn = {
	.name = "rnn",
	.attrs_bytes = sizeof(struct triga_rnn_attrs),
	.min_inputs = 2,
	.max_inputs = TRIGA_RNN_INPUTS,
	.outputs = 3,
	.infer = rnn_infer,
	.type = rnn_type,
	.flops = rnn_flops,
	.scratch_bytes = rnn_scratch_bytes,
	.evaluate = rnn_evaluate,
};

// SPDX-License-Identifier: MIT
/* Integer binary ops, lookups, quantise and dequantise. */
#include "integer.h"

#define MOST_INPUTS 3

/* The work per element, where a copy of a float is 1. */
#define ELEMENT_COST 1

struct elementwise {
	struct sweep sweep;
	const struct byte_kernels *kernels;
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_value *x = triga_node_input(node, 0), *zero = triga_node_input(node, 2);
	bool has_floats = triga_value_type(triga_node_input(node, 1)) == TRIGA_FLOAT32;

	if (triga_node_op(node) == TRIGA_OP_QUANTISE)
		return has_floats && is_bytes(triga_node_output(node, 0)) &&
		       (!zero || triga_value_bytes(zero) == 1);
	if (triga_node_op(node) == TRIGA_OP_DEQUANTISE)
		return has_floats && (is_bytes(x) || (triga_value_type(x) == TRIGA_INT32 && !zero));
	return true;
}

static bool COLD fits(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		      const struct triga_view *view)
{
	return (triga_node_op(node) != TRIGA_OP_LOOKUP || port != 1) &&
	       fits_scattered_rows(node, port, shape, view);
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	struct elementwise *state = compiler_alloc(compiler, 1, sizeof(*state));
	const struct operand *operands[] = { step->outputs, step->inputs, step_input(step, 1),
					     step_input(step, 2) };
	const struct triga_shape *shape = shape_of(step->outputs);
	struct sweep *sweep;
	bool has_runs;

	if (!state)
		return -ENOMEM;
	step->state = state;
	state->kernels = compiler->runtime->byte_kernels;
	sweep = &state->sweep;
	nest_push_axes(&sweep->outer, shape, 0, shape->rank, operands,
		       triga_node_op(step->node) == TRIGA_OP_LOOKUP ? 2 : ARRAY_SIZE(operands));
	sweep->along = nest_pop(&sweep->outer);
	has_runs = sweep->along.strides[0] == 1;
	for (int i = 1; i <= MOST_INPUTS; i++)
		has_runs &= sweep->along.strides[i] == 0 || sweep->along.strides[i] == 1;
	sweep->rows = has_runs ? nest_pop(&sweep->outer) : sweep->along;
	if (!has_runs)
		sweep->along = (struct axis){ .length = 1 };
	sweep_plan(sweep, compiler->runtime, ELEMENT_COST, 0);
	return 0;
}

static void look_up(uint8_t *out, size_t length, const struct byte_run *inputs)
{
	const uint8_t *x = inputs[0].data, *table = inputs[1].data;
	size_t step = inputs[0].step;

#pragma GCC unroll 4
	for (size_t at = 0; at < length; at++)
		out[at] = table[x[at * step]];
}

static void run_block(const struct call *call, const void *user, const struct sweep_block *block)
{
	static const uint8_t absent;
	const struct byte_kernels *kernels = ((const struct elementwise *)user)->kernels;
	const struct triga_integer_binary_attrs *attrs = triga_node_attrs(call->step->node);
	const struct triga_value *output = call->step->outputs->value;
	const int64_t *strides = block->sweep->rows.strides;
	enum triga_op op = triga_node_op(call->step->node);
	char *out = (char *)call->outputs[0];
	int64_t out_bytes = (int64_t)element_bytes(output), bytes[MOST_INPUTS];
	struct byte_run runs[MOST_INPUTS];
	struct rounding rounding = { 0 };

	if (op == TRIGA_OP_INTEGER_BINARY)
		rounding = rounding_for(attrs->type, attrs->zero, &attrs->activation);
	else if (op == TRIGA_OP_QUANTISE)
		rounding = rounding_for(triga_value_type(output), byte_input(call, 2, 0), NULL);
	for (int i = 0; i < MOST_INPUTS; i++) {
		const struct triga_value *input = triga_node_input(call->step->node, i);

		bytes[i] = (int64_t)element_bytes(input);
		runs[i] = (struct byte_run){ &absent, block->sweep->along.strides[1 + i],
					     triga_value_type(input) };
	}
	for (int64_t row = 0; row < (int64_t)block->rows; row++) {
		void *to = out + (block->offsets[0] + row * strides[0]) * out_bytes;

		for (size_t i = 0; i < MOST_INPUTS && call_input(call, i); i++)
			runs[i].data = (const char *)call->inputs[i] +
				       (block->offsets[1 + i] + row * strides[1 + i]) * bytes[i];
		if (op == TRIGA_OP_INTEGER_BINARY)
			kernels->binary(to, block->length, runs, attrs, rounding);
		else if (op == TRIGA_OP_QUANTISE)
			kernels->quantise(to, block->length, runs, rounding);
		else if (op == TRIGA_OP_DEQUANTISE)
			kernels->dequantise(to, block->length, runs);
		else
			look_up(to, block->length, runs);
	}
}

static int run(const struct call *call)
{
	const struct elementwise *state = call->step->state;

	sweep_run(&state->sweep, call, run_block, state);
	return 0;
}

/* A result of another width than its input cannot lie on it. */
const struct cpu_op conversion_op = {
	.name = "vector",
	.takes = takes,
	.fits = fits,
	.prepare = prepare,
	.run = run,
};

const struct cpu_op byte_elementwise_op = {
	.name = "int8 vector",
	.fits = fits,
	.overwrites = 1 << 0,
	.prepare = prepare,
	.run = run,
};

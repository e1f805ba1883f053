// SPDX-License-Identifier: MIT
/* The recurrence of linear attention. Each head keeps a matrix that maps keys to values. */
#include <string.h>

#include "ir/ops/product.h"

enum {
	QUERIES,
	KEYS,
	VALUES,
	STATE,
	DECAY,
	RATE,
	RULE_INPUTS
};

struct sizes {
	int64_t batch;
	int64_t steps;
	int64_t heads;
	int64_t group;
	int64_t depth;
	int64_t width;
};

static struct sizes sizes_of(const struct triga_node *node)
{
	struct triga_shape q = shape_at_rank(node->inputs[QUERIES], 5);

	return (struct sizes){
		q.dims[0], q.dims[1], q.dims[2],
		q.dims[3], q.dims[4], shape_at_rank(node->inputs[VALUES], 4).dims[3]
	};
}

static bool keeps_all_states(const struct triga_node *node)
{
	return node->attrs.host.ints[0];
}

static int delta_rule_infer(struct triga_node *node)
{
	static const char *const names[RULE_INPUTS] = { "the query tensor", "the key tensor",
							"the value tensor", "the state",
							"the decay",	    "the rate" };
	struct sizes n = sizes_of(node);
	const struct triga_shape *keys = TRIGA_SHAPE(n.batch, n.steps, n.heads, n.depth);
	const struct triga_shape *shapes[RULE_INPUTS] = {
		[QUERIES] = TRIGA_SHAPE(n.batch, n.steps, n.heads, n.group, n.depth),
		[KEYS] = keys,
		[VALUES] = TRIGA_SHAPE(n.batch, n.steps, n.heads, n.width),
		[STATE] = TRIGA_SHAPE(n.batch, n.heads, n.depth, n.width),
		[DECAY] = keys,
		[RATE] = TRIGA_SHAPE(n.batch, n.steps, n.heads),
	};
	int err = check_rank(node->inputs[QUERIES], 5, 5, names[QUERIES]);

	for (int i = 0; i < RULE_INPUTS && !err; i++)
		err = check_type(node_input(node, i), TRIGA_FLOAT32, names[i]) ?:
			      check_shape(node_input(node, i), shapes[i], names[i]);
	output_like_input(node)->shape = *TRIGA_SHAPE(n.batch, n.steps, n.heads, n.group, n.width);
	node->outputs[1]->type = TRIGA_FLOAT32;
	node->outputs[1]->shape = *shapes[STATE];
	if (keeps_all_states(node))
		node->outputs[1]->shape = *TRIGA_SHAPE(
			n.batch, n.steps < 0 ? TRIGA_UNKNOWN : (int64_t)(n.steps + UINT64_C(1)),
			n.heads, n.depth, n.width);
	return err;
}

/* @vector times the @state. */
static void look_up(const struct sizes *n, const float *vector, const float *state,
		    union wide *sums)
{
	memset(sums, 0, n->width * sizeof(*sums));
	for (int64_t row = 0; row < n->depth; row++)
		product_add(TRIGA_FLOAT32, sums, (union wide){ vector[row] }, state, row * n->width,
			    n->width);
}

/* @at counts the heads of all steps. */
static void update(const struct sizes *n, const float *const *inputs, int64_t at, float *state,
		   union wide *change)
{
	const float *key = inputs[KEYS] + at * n->depth, *value = inputs[VALUES] + at * n->width;

	for (int64_t row = 0; inputs[DECAY] && row < n->depth; row++) {
		for (int64_t i = 0; i < n->width; i++)
			state[row * n->width + i] *= inputs[DECAY][at * n->depth + row];
	}
	if (inputs[RATE])
		look_up(n, key, state, change);
	for (int64_t i = 0; i < n->width; i++)
		change[i].real = inputs[RATE] ? inputs[RATE][at] * (value[i] - change[i].real) :
						value[i];
	for (int64_t row = 0; row < n->depth; row++) {
		for (int64_t i = 0; i < n->width; i++)
			state[row * n->width + i] += (float)(key[row] * change[i].real);
	}
}

static uint64_t delta_rule_flops(const struct triga_node *node)
{
	return flops_times(node->outputs[0], 6 * sizes_of(node).depth);
}

static uint64_t delta_rule_scratch_bytes(const struct triga_node *node)
{
	return sizes_of(node).width * sizeof(union wide);
}

/* One @step, counted through the whole batch, on the @states of all heads. */
static void take_step(const struct sizes *n, const float *const *inputs, int64_t step,
		      float *states, void *output, union wide *scratch)
{
	for (int64_t head = 0; head < n->heads; head++) {
		float *state = states + head * n->depth * n->width;
		int64_t at = step * n->heads + head;

		update(n, inputs, at, state, scratch);
		for (int64_t query = at * n->group; query < (at + 1) * n->group; query++) {
			look_up(n, inputs[QUERIES] + query * n->depth, state, scratch);
			elements_store(TRIGA_FLOAT32, output, query * n->width, 1, n->width,
				       scratch);
		}
	}
}

static int delta_rule_evaluate(const struct triga_node *node, const void *const *inputs,
			       void *const *outputs, void *scratch)
{
	const float *given[RULE_INPUTS] = { inputs[QUERIES], inputs[KEYS], inputs[VALUES] };
	struct sizes n = sizes_of(node);
	int64_t size = triga_shape_elements(TRIGA_SHAPE(n.heads, n.depth, n.width));
	float *states = outputs[1];

	if (!n.heads || (!size && !n.steps))
		return 0;
	for (size_t i = VALUES + 1; i < node->input_count; i++)
		given[i] = node->inputs[i] ? inputs[i] : NULL;
	for (int64_t item = 0; item < n.batch; item++, states += size) {
		elements_copy(sizeof(float), states, 0, inputs[STATE], item * size, size);
		for (int64_t step = item * n.steps; step < (item + 1) * n.steps; step++) {
			if (keeps_all_states(node)) {
				elements_copy(sizeof(float), states, size, states, 0, size);
				states += size;
			}
			take_step(&n, given, step, states, outputs[0], scratch);
		}
	}
	return 0;
}

const struct op_descriptor op_delta_rule = {
	.name = "delta_rule",
	.attrs_bytes = sizeof(struct triga_host_attrs),
	.min_inputs = DECAY,
	.max_inputs = RULE_INPUTS,
	.outputs = 2,
	.infer = delta_rule_infer,
	.flops = delta_rule_flops,
	.scratch_bytes = delta_rule_scratch_bytes,
	.evaluate = delta_rule_evaluate,
};

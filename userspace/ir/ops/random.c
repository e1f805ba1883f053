// SPDX-License-Identifier: MIT
/* Random numbers: a hash of each element's place, and Box and Muller's normal ones. */
#include <math.h>
#include <stdatomic.h>

#include <triga/device.h>

#include "base/clock.h"
#include "ir/ops/operand.h"

static int random_infer(struct triga_node *node)
{
	enum triga_type type = node->attrs.random.type;
	struct operand dims;
	int err = operand_read(node->inputs[0], TRIGA_MAX_RANK, "the shape", &dims);

	node->outputs[0]->type = type;
	if (type != TRIGA_FLOAT32 && type != TRIGA_FLOAT64)
		return triga_fail(-EINVAL, "random numbers are float32 or float64, not %s",
				  triga_type_name(type));
	return err ?: operand_to_shape(&dims, &node->outputs[0]->shape);
}

static uint64_t next_bits(uint64_t *state)
{
	return triga_hash((*state)++, NULL, 0);
}

/* With no more digits than the @type has, so that it cannot round up to 1. */
static double next_uniform(uint64_t *state, enum triga_type type)
{
	uint64_t bits = next_bits(state);

	return type == TRIGA_FLOAT32 ? (double)(bits >> 40) * 0x1p-24 :
				       (double)(bits >> 11) * 0x1p-53;
}

static double next_normal(uint64_t *state)
{
	double radius = sqrt(-2 * log(1 - next_uniform(state, TRIGA_FLOAT64)));

	return radius * cos(2 * M_PI * next_uniform(state, TRIGA_FLOAT64));
}

static int random_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	static atomic_size_t draws;
	const struct triga_random_attrs *attrs = &node->attrs.random;
	int64_t count = value_elements(node->outputs[0]);
	uint64_t state = attrs->seeded ? attrs->seed : atomic_fetch_add(&draws, 1);

	state = next_bits(&state) + (attrs->seeded ? 0 : clock_now());
	for (int64_t i = 0; i < count; i++) {
		union wide number = { attrs->normal ? next_normal(&state) :
						      next_uniform(&state, attrs->type) };

		elements_store(attrs->type, outputs[0], i, 1, 1, &number);
	}
	return 0;
}

const struct op_descriptor op_random = {
	.name = "random",
	.attrs_bytes = sizeof(struct triga_random_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.shape_operands = BIT(0),
	.varies = true,
	.infer = random_infer,
	.flops = flops_per_output,
	.evaluate = random_evaluate,
};

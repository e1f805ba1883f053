// SPDX-License-Identifier: MIT
/* The same bits as another type. It is also what unpacks the types of less than a byte. */
#include <string.h>

#include "ir/ops/ops.h"

static int bitcast_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];
	struct triga_value *output = output_like_input(node);
	struct triga_shape *shape = &output->shape;
	unsigned int from = triga_type_packed_bits(x->type);
	unsigned int to = triga_type_packed_bits(node->attrs.cast.type);
	int err;

	/* The builder checks the output's type. */
	output->type = node->attrs.cast.type;
	if (!to || to == from)
		return 0;
	if (from % to && to % from)
		return triga_fail(-EINVAL, "neither of the widths %u and %u divides the other",
				  from, to);
	if (shape->rank < 0)
		return 0;
	if (to < from) {
		err = check_rank(x, 0, TRIGA_MAX_RANK - 1, "the input");
		if (!err)
			shape->dims[shape->rank++] = from / to;
		return err;
	}
	err = check_rank(x, 1, TRIGA_MAX_RANK, "the input");
	if (err)
		return err;
	shape->dims[shape->rank - 1] = to / from;
	err = check_shape(x, shape, "the input");
	shape->dims[--shape->rank] = 0;
	return err;
}

/* Both sides are taken as bytes, each of which holds so many bits. */
static unsigned int bits_per_byte(enum triga_type type)
{
	return min64(triga_type_packed_bits(type), 8);
}

static int bitcast_evaluate(const struct triga_node *node, const void *const *inputs,
			    void *const *outputs, void *scratch)
{
	enum triga_type type = node->outputs[0]->type;
	unsigned int from = bits_per_byte(node->inputs[0]->type), to = bits_per_byte(type);
	unsigned int sign = triga_type_is_signed(type) && !triga_type_is_float(type);
	size_t bytes = triga_value_bytes(node->outputs[0]);
	unsigned int held = 0, held_bits = 0;
	const uint8_t *in = inputs[0];
	uint8_t *out = outputs[0];

	if (from == 8 && to == 8) {
		memcpy(out, in, bytes);
		return 0;
	}
	sign <<= to - 1;
	for (size_t i = 0; i < bytes; i++) {
		for (; held_bits < to; held_bits += from)
			held |= (*in++ & (BIT(from) - 1)) << held_bits;
		out[i] = ((held & (BIT(to) - 1)) ^ sign) - sign;
		held >>= to;
		held_bits -= to;
	}
	return 0;
}

const struct op_descriptor op_bitcast = {
	.name = "bitcast",
	.attrs_bytes = sizeof(struct triga_cast_attrs),
	.min_inputs = 1,
	.max_inputs = 1,
	.outputs = 1,
	.infer = bitcast_infer,
	.evaluate = bitcast_evaluate,
};

// SPDX-License-Identifier: MIT
#include <string.h>

#include "centring.h"

bool can_centre_weights(const struct triga_node *node)
{
	const struct triga_value *zero = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS_ZERO);

	return triga_value_is_constant(triga_node_input(node, PORT_WEIGHTS)) &&
	       (!zero || triga_value_peek(zero));
}

int COLD centring_prepare(const struct centring *first_part, pack_fn pack,
			  uint64_t (*measure)(const struct centring *recipe), struct ending *ending,
			  struct compiler *compiler, struct step *step)
{
	const struct triga_value *zero = triga_node_input(step->node, TRIGA_PRODUCT_WEIGHTS_ZERO);
	size_t recipe_bytes = sizeof(struct centring) + (zero ? triga_value_bytes(zero) : 1);
	struct centring *recipe = compiler_alloc(compiler, 1, recipe_bytes);
	struct operand *weights = &step->inputs[PORT_WEIGHTS];
	int err;

	if (!recipe)
		return -ENOMEM;
	*recipe = *first_part;
	recipe->channels = shape_of(weights)->dims[0];
	recipe->depth = triga_value_bytes(weights->value) / recipe->channels;
	recipe->is_signed = is_signed(weights);
	recipe->zero_step = zero && triga_value_shape(zero)->rank;
	if (zero)
		memcpy(recipe->zeros, triga_value_peek(zero), triga_value_bytes(zero));
	*ending = (struct ending){ 1, recipe->channels, round_up(recipe->channels, recipe->lanes),
				   recipe->depth, .is_centred = true };
	err = compiler_pack(compiler, weights, pack, recipe, recipe_bytes, measure(recipe),
			    (const void **)&ending->weight_sums);
	return err ?: ending_prepare(ending, compiler, step);
}

// SPDX-License-Identifier: MIT
/* What an execution holds: its tables, and its share of the packed weights. */
#include <inttypes.h>
#include <stdlib.h>

#include "cpu.h"

struct holding {
	struct holding *next;
	struct triga_weights *weights;
	max_align_t data[];
};

struct packing {
	const struct triga_value *value;
	pack_fn pack; /* NULL to keep the data as it is */
	const void *recipe;
};

void *compiler_alloc(struct compiler *compiler, size_t count, size_t bytes_each)
{
	struct holding *holding = NULL;
	size_t bytes;

	if (!__builtin_mul_overflow(count, bytes_each, &bytes) && bytes < SIZE_MAX / 2)
		holding = calloc(1, sizeof(*holding) + bytes);
	if (!holding) {
		out_of_memory();
		return NULL;
	}
	holding->next = compiler->holdings;
	compiler->holdings = holding;
	compiler->held_bytes += sizeof(*holding) + bytes;
	return holding->data;
}

void compiler_release(struct compiler *compiler)
{
	while (compiler->holdings) {
		struct holding *holding = compiler->holdings;

		compiler->holdings = holding->next;
		triga_weights_put(holding->weights);
		free(holding);
	}
}

static int fill(void *user, void *packed)
{
	const struct packing *packing = user;
	void *data;
	int err;

	if (!packing->pack)
		return triga_value_read(packing->value, packed);
	data = malloc(triga_value_bytes(packing->value));
	if (!data)
		return out_of_memory();
	err = triga_value_read(packing->value, data);
	if (!err)
		packing->pack(packing->recipe, data, packed);
	free(data);
	return err;
}

int compiler_pack(struct compiler *compiler, struct operand *constant, pack_fn pack,
		  const void *recipe, size_t recipe_bytes, uint64_t bytes, const void **packed)
{
	struct packing packing = { constant->value, pack, recipe };
	struct triga_weights *weights;
	int err;

	if (sizeof(size_t) < sizeof(bytes) && bytes > PTRDIFF_MAX)
		return triga_fail(-ENOMEM,
				  "its weights take %" PRIu64
				  " bytes when they are packed, which is too many for this process",
				  bytes);
	if (!compiler_alloc(compiler, 0, 0))
		return -ENOMEM;
	err = triga_weights_pack(compiler->request,
				 TRIGA_OPTIONS(triga_packing, .constant = constant->value,
					       .form = recipe, .form_bytes = recipe_bytes,
					       .bytes = bytes, .fill = fill, .user = &packing),
				 &weights);
	if (err)
		return err;
	compiler->holdings->weights = weights;
	*packed = triga_weights_data(weights);
	constant->area = AREA_NONE;
	return 0;
}

int compiler_load(struct compiler *compiler, struct operand *constant)
{
	static const char recipe[] = "dense";
	int err = 0;

	constant->constant = triga_value_peek(constant->value);
	if (!constant->constant)
		err = compiler_pack(compiler, constant, NULL, recipe, sizeof(recipe),
				    triga_value_bytes(constant->value), &constant->constant);
	constant->area = AREA_CONSTANT;
	return err;
}

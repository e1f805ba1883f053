// SPDX-License-Identifier: MIT
#include "palette.h"

#define MOST_ENTRIES (UINT8_MAX + 1)
#define SLOT_BITS 10
#define GOLDEN_RATIO 0x9e3779b9u

struct palette {
	uint32_t entries[MOST_ENTRIES];
	int count;
	uint16_t slots[1 << SLOT_BITS]; /* open addressing; an entry's number, from 1 */
};

/* The number of the entry with these @bits, which is added if it is new; -1 if there is no room. */
static int entry_for(struct palette *palette, uint32_t bits)
{
	size_t slot = bits * GOLDEN_RATIO >> (32 - SLOT_BITS);

	for (; palette->slots[slot]; slot = (slot + 1) % (1 << SLOT_BITS)) {
		if (palette->entries[palette->slots[slot] - 1] == bits)
			return palette->slots[slot] - 1;
	}
	if (palette->count == MOST_ENTRIES)
		return -1;
	palette->entries[palette->count] = bits;
	palette->slots[slot] = (uint16_t)++palette->count;
	return palette->count - 1;
}

const struct triga_value *palette_add(struct triga_graph *graph, const struct triga_shape *shape,
				      const void *data)
{
	struct triga_gather_attrs attrs = { .mode = TRIGA_INDEX_AXIS };
	int64_t count = triga_shape_elements(shape);
	const struct triga_value *table, *result = NULL;
	struct palette palette = { 0 };
	uint8_t *numbers = malloc(count);
	int entry = numbers ? 0 : -1;

	for (int64_t i = 0; i < count && entry >= 0; i++) {
		uint32_t bits;

		memcpy(&bits, (const char *)data + i * sizeof(bits), sizeof(bits));
		entry = entry_for(&palette, bits);
		numbers[i] = (uint8_t)entry;
	}
	if (entry >= 0) {
		table = triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(palette.count),
						 palette.entries, 0);
		result = triga_graph_add_constant(graph, TRIGA_UINT8, shape, numbers, 0);
		result = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, table, result);
	}
	free(numbers);
	return result;
}

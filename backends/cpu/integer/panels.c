// SPDX-License-Identifier: MIT
#include <string.h>

#include "panels.h"

#define SCAN_BYTES 256

/* Into a panel that is @width columns wide, and holds zeros. Returns the sum. */
static inline __attribute__((always_inline)) uint32_t pack_groups(const struct panels *panels,
								  const uint8_t *from,
								  size_t from_step, uint8_t *to,
								  size_t width, size_t group)
{
	uint8_t flip = (uint8_t)panels->flip;
	size_t left = panels->depth;
	uint32_t sum = 0;

	for (; left >= group; left -= group, to += width * group, from += from_step * group) {
#pragma GCC unroll 4
		for (size_t i = 0; i < group; i++) {
			to[i] = from[i * from_step] ^ flip;
			sum += (uint32_t)(int8_t)to[i];
		}
	}
	for (size_t i = 0; i < left; i++) {
		to[i] = from[i * from_step] ^ flip;
		sum += (uint32_t)(int8_t)to[i];
	}
	return sum;
}

static uint32_t pack_column(const struct panels *panels, const uint8_t *from, size_t from_step,
			    uint8_t *to, size_t width)
{
	if (panels->group == 4)
		return pack_groups(panels, from, from_step, to, width, 4);
	return pack_groups(panels, from, from_step, to, width, panels->group);
}

void panels_start(const struct panels *panels, void *packed)
{
	uint8_t one = 1 ^ (uint8_t)panels->flip;

	memset(packed, 0, panels_matrix_at(panels, 0));
	pack_column(panels, &one, 0, (uint8_t *)packed + panels_ones_at(panels), panels->lanes);
}

void panels_pack_matrix(const struct panels *panels, const void *data, void *packed, size_t matrix)
{
	size_t width = panels_width(panels), depth = panels->depth, columns = panels->columns;
	const uint8_t *from = (const uint8_t *)data + matrix * depth * columns;
	uint8_t *to = (uint8_t *)packed + panels_matrix_at(panels, matrix);
	uint32_t *sums = (uint32_t *)packed + matrix * width;

	memset(to, 0, width * panels_depth(panels));
	for (size_t first = 0; first < columns; first += panels->panel) {
		size_t end = min64(first + panels->panel, columns);

		for (size_t column = first; column < end; column++)
			sums[column] = pack_column(
				panels, from + column * (panels->is_transposed ? depth : 1),
				panels->is_transposed ? 1 : columns,
				to + (column - first) * panels->group,
				min64(panels->panel, width - first));
		to += (end - first) * panels_depth(panels);
	}
}

static bool are_small(const struct panels *panels, const uint8_t *weights)
{
	size_t count = panels->count * panels->depth * panels->columns, at = 0;
	uint8_t shift = (uint8_t)(panels->flip + SMALL_WEIGHT), largest = 0;

	/* A loop of a known length becomes vectors. */
	for (; at + SCAN_BYTES <= count && largest <= 2 * SMALL_WEIGHT; at += SCAN_BYTES) {
		for (size_t i = 0; i < SCAN_BYTES; i++) {
			uint8_t shifted = weights[at + i] + shift;

			largest = shifted > largest ? shifted : largest;
		}
	}
	for (; at < count && largest <= 2 * SMALL_WEIGHT; at++)
		largest = weights[at] + shift;
	return largest <= 2 * SMALL_WEIGHT;
}

void panels_pack(const void *recipe, const void *data, void *packed)
{
	struct panels panels = *(const struct panels *)recipe;
	size_t end = panels_group_at(panels), used;

	if (panels.small_group && are_small(&panels, data))
		panels.group = panels.small_group;
	panels_start(&panels, packed);
	for (size_t matrix = 0; matrix < panels.count; matrix++)
		panels_pack_matrix(&panels, data, packed, matrix);
	used = panels_matrix_at(&panels, panels.count);
	memset((char *)packed + used, (int)panels.group, end + 1 - used);
}

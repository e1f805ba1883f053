// SPDX-License-Identifier: MIT
#include <string.h>

#include "panels.h"

/* Into a panel that is @width columns wide. Returns the sum. */
static uint32_t pack_column(const struct panels *panels, const uint8_t *from, size_t from_step,
			    uint8_t *to, size_t width)
{
	size_t group = panels->group, depth = panels->depth;
	uint8_t flip = (uint8_t)panels->flip;
	uint32_t sum = 0;

	for (size_t k = 0; k < depth; k += group, to += width * group) {
		for (size_t i = 0; i < group && k + i < depth; i++) {
			uint8_t byte = from[(k + i) * from_step] ^ flip;

			to[i] = byte;
			sum += byte_value(byte, true);
		}
	}
	return sum;
}

void panels_pack(const void *recipe, const void *data, void *packed)
{
	const struct panels *panels = recipe;
	size_t width = panels_width(panels), depth = panels->depth, columns = panels->columns;
	uint8_t one = 1 ^ (uint8_t)panels->flip, *bytes = packed;
	uint32_t *sums = packed;

	memset(packed, 0, panels_matrix_at(panels, panels->count));
	pack_column(panels, &one, 0, bytes + panels_ones_at(panels), panels->lanes);
	for (size_t matrix = 0; matrix < panels->count; matrix++, sums += width) {
		const uint8_t *from = (const uint8_t *)data + matrix * depth * columns;

		for (size_t column = 0; column < columns; column++) {
			size_t first = column / panels->panel * panels->panel;
			size_t at = first * panels_depth(panels) + (column - first) * panels->group;

			sums[column] = pack_column(panels,
						   from + column * (panels->is_transposed ? depth : 1),
						   panels->is_transposed ? 1 : columns,
						   bytes + panels_matrix_at(panels, matrix) + at,
						   min64(panels->panel, width - first));
		}
	}
}

// SPDX-License-Identifier: MIT
#include "codec.h"

#define ENTRY_BYTES 12
#define ORIENTATION_TAG 0x0112
#define TYPE_LONG 4

/* An integer of @width bytes at @offset, in the structure's byte order; 0 past its end. */
static uint32_t integer_at(const uint8_t *exif, size_t bytes, uint64_t offset, size_t width)
{
	uint32_t integer = 0;

	for (size_t i = 0; offset + width <= bytes && i < width; i++)
		integer = integer << 8 | exif[offset + (exif[0] == 'M' ? i : width - 1 - i)];
	return integer;
}

uint32_t exif_orientation(const uint8_t *exif, size_t bytes)
{
	uint64_t directory = integer_at(exif, bytes, 4, 4);
	uint32_t count = integer_at(exif, bytes, directory, 2);

	for (uint64_t i = 0; i < count; i++) {
		uint64_t entry = directory + 2 + i * ENTRY_BYTES;
		bool is_long = integer_at(exif, bytes, entry + 2, 2) == TYPE_LONG;

		if (integer_at(exif, bytes, entry, 2) == ORIENTATION_TAG)
			return integer_at(exif, bytes, entry + 8, is_long ? 4 : 2);
	}
	return 0;
}

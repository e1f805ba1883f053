// SPDX-License-Identifier: MIT
/*
 * Reading FlexBuffers. A value lies in a slot whose width its container sets. Its type comes
 * in a byte, whose low two bits give the width of whatever the slot points back to.
 */
#include <string.h>

#include "common/flat.h"

enum flex_type {
	TYPE_NULL,
	TYPE_INT,
	TYPE_UINT,
	TYPE_FLOAT,
	TYPE_KEY,
	TYPE_STRING,
	TYPE_FAR_INT,
	TYPE_FAR_UINT,
	TYPE_FAR_FLOAT,
	TYPE_MAP,
	TYPE_VECTOR,
	TYPE_INTS,
	TYPE_UINTS,
	TYPE_FLOATS,
	TYPE_TWO_INTS = 16, /* then two uints, two floats, three ints, and so on */
	TYPE_FOUR_FLOATS = 24,
	TYPE_BLOB,
	TYPE_BOOL,
	TYPE_BOOLS = 36,
};

#define MAX_KEY_BYTES 1024

static const struct flex nothing;

static bool is_width(uint64_t width)
{
	return width == 1 || width == 2 || width == 4 || width == 8;
}

/* An @at that has wrapped round below 0 is past the end. */
static bool load(struct wire_span span, uint64_t at, unsigned int width, uint64_t *bits)
{
	*bits = 0;
	if (!is_width(width) || at > span.bytes || width > span.bytes - at)
		return false;
	for (unsigned int i = 0; i < width; i++)
		*bits |= (uint64_t)span.data[at + i] << (8 * i);
	return true;
}

static bool follow(struct wire_span span, uint64_t at, unsigned int width, uint64_t *target)
{
	uint64_t distance;

	if (!load(span, at, width, &distance) || distance > at)
		return false;
	*target = at - distance;
	return true;
}

static struct flex read_number(struct wire_span span, uint64_t at, unsigned int width,
			       unsigned int type)
{
	struct flex value = { .kind = FLEX_NUMBER };
	uint64_t bits, sign;
	uint32_t word;
	float single;

	if (!load(span, at, width, &bits) || (type == TYPE_FLOAT && width < 4))
		return nothing;
	sign = UINT64_C(1) << (8 * width - 1);
	word = (uint32_t)bits;
	memcpy(&single, &word, sizeof(single));
	if (type == TYPE_INT)
		value.number = (double)(int64_t)((bits ^ sign) - sign);
	else if (type != TYPE_FLOAT)
		value.number = (double)bits;
	else if (width == 4)
		value.number = single;
	else
		memcpy(&value.number, &bits, sizeof(bits));
	return value;
}

/* Elements without one type are followed by a byte each that gives theirs. */
static struct flex read_container(struct wire_span span, uint64_t at, unsigned int width,
				  unsigned int type)
{
	struct flex value = { .kind = FLEX_VECTOR, .span = span, .at = at, .width = width };
	bool fixed = type >= TYPE_TWO_INTS && type <= TYPE_FOUR_FLOATS;
	unsigned int element_bytes = width;
	uint64_t count = 0;

	if (!fixed && !load(span, at - width, width, &count))
		return nothing;
	if (fixed) {
		count = 2 + (type - TYPE_TWO_INTS) / 3;
		value.element_type = TYPE_INT + (type - TYPE_TWO_INTS) % 3;
	} else if (type == TYPE_STRING || type == TYPE_BLOB) {
		value.kind = FLEX_STRING;
		element_bytes = 1;
	} else if (type == TYPE_MAP || type == TYPE_VECTOR) {
		value.kind = type == TYPE_MAP ? FLEX_MAP : FLEX_VECTOR;
		element_bytes++;
	} else if (type >= TYPE_INTS && type <= TYPE_FLOATS) {
		value.element_type = TYPE_INT + type - TYPE_INTS;
	} else if (type == TYPE_BOOLS) {
		value.element_type = TYPE_BOOL;
	} else {
		return nothing;
	}
	if (count > (span.bytes - at) / element_bytes)
		return nothing;
	value.count = count;
	return value;
}

static struct flex read_slot(struct wire_span span, uint64_t at, unsigned int width,
			     unsigned int type_byte)
{
	unsigned int type = type_byte >> 2, far_width = 1u << (type_byte & 3);
	uint64_t target;

	if ((type >= TYPE_INT && type <= TYPE_FLOAT) || type == TYPE_BOOL)
		return read_number(span, at, width, type);
	if (!follow(span, at, width, &target))
		return nothing;
	if (type >= TYPE_FAR_INT && type <= TYPE_FAR_FLOAT)
		return read_number(span, target, far_width, TYPE_INT + type - TYPE_FAR_INT);
	return read_container(span, target, far_width, type);
}

struct flex flex_root(struct wire_span span)
{
	unsigned int width;

	if (span.bytes < 3)
		return nothing;
	width = span.data[span.bytes - 1];
	return read_slot(span, (uint64_t)span.bytes - 2 - width, width, span.data[span.bytes - 2]);
}

struct flex flex_at(struct flex vector, size_t index)
{
	size_t at = vector.at + index * vector.width;

	if (vector.kind < FLEX_VECTOR || index >= vector.count)
		return nothing;
	if (vector.element_type)
		return read_number(vector.span, at, vector.width, vector.element_type);
	return read_slot(vector.span, at, vector.width,
			 vector.span.data[vector.at + vector.count * vector.width + index]);
}

struct wire_span flex_text(struct flex string)
{
	if (string.kind != FLEX_STRING)
		return (struct wire_span){ 0 };
	return (struct wire_span){ string.span.data + string.at, string.count };
}

/* Before a map's count stand the way to its keys and their width. */
struct wire_span flex_key_at(struct flex map, size_t index)
{
	struct wire_span absent = { 0 };
	uint64_t keys, width, key, room;
	const uint8_t *end;

	if (map.kind != FLEX_MAP || index >= map.count ||
	    !follow(map.span, map.at - UINT64_C(3) * map.width, map.width, &keys) ||
	    !load(map.span, map.at - UINT64_C(2) * map.width, map.width, &width) ||
	    !is_width(width) || !follow(map.span, keys + index * width, width, &key))
		return absent;
	room = map.span.bytes - key;
	end = memchr(map.span.data + key, 0, room < MAX_KEY_BYTES ? room : MAX_KEY_BYTES);
	return end ? (struct wire_span){ map.span.data + key, end - (map.span.data + key) } :
		     absent;
}

struct flex flex_find(struct flex map, const char *key)
{
	for (size_t i = 0; i < map.count && i < FLEX_MAX_KEYS; i++) {
		struct wire_span found = flex_key_at(map, i);

		if (found.data && wire_equals(found, key))
			return flex_at(map, i);
	}
	return nothing;
}

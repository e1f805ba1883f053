// SPDX-License-Identifier: MIT
/* Reading FlatBuffers. */
#include <errno.h>
#include <string.h>

#include "common/flat.h"

/* A step opens a table, or reads an element of a vector or a byte of a string. */
#define STEPS_PER_BYTE 16
#define FREE_STEPS (1 << 18)

static const uint8_t widths[] = {
	[FLAT_I8] = 1,	[FLAT_U8] = 1,	[FLAT_I16] = 2, [FLAT_U16] = 2,	   [FLAT_I32] = 4,
	[FLAT_U32] = 4, [FLAT_I64] = 8, [FLAT_F32] = 4, [FLAT_OFFSET] = 4,
};

static int64_t load(const uint8_t *data, enum flat_type type)
{
	uint64_t bits = 0;

	for (unsigned int i = 0; i < widths[type]; i++)
		bits |= (uint64_t)data[i] << (8 * i);
	if (type == FLAT_I8 || type == FLAT_I16 || type == FLAT_I32) {
		uint64_t sign = UINT64_C(1) << (8 * widths[type] - 1);

		bits = (bits ^ sign) - sign;
	}
	return (int64_t)bits;
}

static float as_float(int64_t bits)
{
	uint32_t word = (uint32_t)bits;
	float number;

	memcpy(&number, &word, sizeof(number));
	return number;
}

static bool damage(struct flat_file *file, const char *what, uint64_t at, const char *fault)
{
	file->damaged = true;
	if (file->graph)
		triga_graph_fail(file->graph, -EINVAL,
				 "the file is truncated or damaged: %s at byte %llu %s", what,
				 (unsigned long long)at, fault);
	return false;
}

static bool holds(struct flat_file *file, uint64_t at, uint64_t bytes, const char *what)
{
	if (at <= file->span.bytes && bytes <= file->span.bytes - at)
		return true;
	return damage(file, what, at, "goes past the end");
}

bool flat_spend(struct flat_file *file, uint64_t steps)
{
	if (steps <= file->budget) {
		file->budget -= steps;
		return true;
	}
	file->budget = 0;
	file->damaged = true;
	if (file->graph)
		triga_graph_fail(file->graph, -E2BIG,
				 "the file uses its own parts over and over, past the limit");
	return false;
}

/* Where the offset at @at leads. */
static uint64_t follow(const struct flat_file *file, size_t at)
{
	return at + (uint64_t)load(file->span.data + at, FLAT_U32);
}

static struct flat_table open_table(struct flat_file *file, uint64_t at)
{
	struct flat_table absent = { 0 };
	int64_t list, bytes;

	if (!flat_spend(file, 1) || !holds(file, at, 4, "a table"))
		return absent;
	list = (int64_t)at - load(file->span.data + at, FLAT_I32);
	if (list < 0) {
		damage(file, "a table", at, "has its list of fields before the start");
		return absent;
	}
	if (!holds(file, list, 4, "a list of fields"))
		return absent;
	bytes = load(file->span.data + list, FLAT_U16);
	if (bytes < 4 || bytes % 2) {
		damage(file, "a list of fields", list, "has an impossible size");
		return absent;
	}
	if (!holds(file, list, bytes, "a list of fields"))
		return absent;
	return (struct flat_table){ file, at, list + 4, bytes / 2 - 2 };
}

struct flat_table flat_open(struct flat_file *file, struct wire_span span,
			    struct triga_graph *graph)
{
	*file = (struct flat_file){
		.span = span,
		.graph = graph,
		.budget = FREE_STEPS + (uint64_t)span.bytes * STEPS_PER_BYTE,
	};
	if (!holds(file, 0, 4, "the header"))
		return (struct flat_table){ 0 };
	return open_table(file, follow(file, 0));
}

/* Where a field of @bytes lies; 0 if it is absent. */
static size_t find_field(struct flat_table table, unsigned int field, size_t bytes)
{
	size_t offset;

	if (field >= table.slot_count)
		return 0;
	offset = load(table.file->span.data + table.slots_at + 2 * (size_t)field, FLAT_U16);
	return offset && holds(table.file, table.at + offset, bytes, "a field") ?
		       table.at + offset :
		       0;
}

bool flat_has(struct flat_table table, unsigned int field)
{
	return find_field(table, field, 1);
}

int64_t flat_number(struct flat_table table, unsigned int field, enum flat_type type,
		    int64_t fallback)
{
	size_t at = find_field(table, field, widths[type]);

	return at ? load(table.file->span.data + at, type) : fallback;
}

float flat_float(struct flat_table table, unsigned int field, float fallback)
{
	return flat_has(table, field) ? as_float(flat_number(table, field, FLAT_F32, 0)) : fallback;
}

struct flat_table flat_table(struct flat_table table, unsigned int field)
{
	size_t at = find_field(table, field, 4);

	return at ? open_table(table.file, follow(table.file, at)) : (struct flat_table){ 0 };
}

static struct flat_vector open_vector(struct flat_file *file, uint64_t at, enum flat_type type,
				      const char *what)
{
	struct flat_vector vector = { .type = type };
	uint64_t count;

	if (!holds(file, at, 4, what))
		return vector;
	count = load(file->span.data + at, FLAT_U32);
	if (!holds(file, at, 4 + count * widths[type], what))
		return vector;
	return (struct flat_vector){ file, file->span.data + at + 4, count, type };
}

static const char *open_string(struct flat_file *file, uint64_t at)
{
	struct flat_vector text = open_vector(file, at, FLAT_U8, "a string");

	if (!text.data || !flat_spend(file, text.count) ||
	    !holds(file, at, 5 + (uint64_t)text.count, "a string"))
		return "";
	if (memchr(text.data, 0, text.count + 1) == text.data + text.count)
		return (const char *)text.data;
	damage(file, "a string", at, "does not end at its first NUL");
	return "";
}

const char *flat_string(struct flat_table table, unsigned int field)
{
	size_t at = find_field(table, field, 4);

	return at ? open_string(table.file, follow(table.file, at)) : "";
}

struct flat_vector flat_vector(struct flat_table table, unsigned int field, enum flat_type type)
{
	size_t at = find_field(table, field, 4);

	if (!at)
		return (struct flat_vector){ .type = type };
	return open_vector(table.file, follow(table.file, at), type, "a vector");
}

struct wire_span flat_bytes(struct flat_table table, unsigned int field)
{
	struct flat_vector vector = flat_vector(table, field, FLAT_U8);

	return (struct wire_span){ vector.data, vector.count };
}

int64_t flat_int_at(struct flat_vector vector, size_t index)
{
	if (index >= vector.count || !flat_spend(vector.file, 1))
		return 0;
	return load(vector.data + index * widths[vector.type], vector.type);
}

float flat_float_at(struct flat_vector vector, size_t index)
{
	return as_float(flat_int_at(vector, index));
}

static uint64_t follow_element(struct flat_vector vector, size_t index)
{
	return follow(vector.file, vector.data - vector.file->span.data + 4 * index);
}

struct flat_table flat_table_at(struct flat_vector vector, size_t index)
{
	if (index >= vector.count || vector.type != FLAT_OFFSET)
		return (struct flat_table){ 0 };
	return open_table(vector.file, follow_element(vector, index));
}

const char *flat_string_at(struct flat_vector vector, size_t index)
{
	if (index >= vector.count || vector.type != FLAT_OFFSET || !flat_spend(vector.file, 1))
		return "";
	return open_string(vector.file, follow_element(vector, index));
}

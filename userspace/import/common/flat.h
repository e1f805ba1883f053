/* SPDX-License-Identifier: MIT */
/*
 * A reader of FlatBuffers and FlexBuffers that copies and allocates nothing.
 *
 * Each step is checked as it is taken. Damage makes the file's graph fail, and
 * the step then gives what an absent field gives: the fallback, or something
 * empty. So read freely, and stop loops once the graph has failed.
 *
 * Many offsets may lead to one object, so a small file can describe an enormous
 * tree. Reading therefore draws on a budget in proportion to the file's size.
 *
 * A field goes by its place in the schema's table, from 0. Deprecated fields
 * keep their places, and a union takes two: its type, then its table.
 */
#ifndef TRIGA_IMPORT_FLAT_H
#define TRIGA_IMPORT_FLAT_H

#include <triga/builder.h>

#include "common/wire.h"

/* The C types of numbers. A bool is FLAT_U8, and an enum has the type that it declares. */
enum flat_type {
	FLAT_I8,
	FLAT_U8,
	FLAT_I16,
	FLAT_U16,
	FLAT_I32,
	FLAT_U32,
	FLAT_I64, /* also ulong, of which the upper half comes out negative */
	FLAT_F32,
	FLAT_OFFSET, /* in a vector: tables or strings */
};

struct flat_file {
	struct wire_span span;
	struct triga_graph *graph;
	uint64_t budget;
	bool damaged;
};

/* All zeros is an absent table, all of whose fields are absent. */
struct flat_table {
	struct flat_file *file;
	size_t at;
	size_t slots_at;
	size_t slot_count;
};

/* data: @count elements, little-endian and at any alignment; NULL if the field is absent. */
struct flat_vector {
	struct flat_file *file;
	const uint8_t *data;
	size_t count;
	enum flat_type type;
};

/* Set up @file and give its root. With a NULL @graph, as for recognising, see @file->damaged. */
struct flat_table flat_open(struct flat_file *file, struct wire_span span,
			    struct triga_graph *graph);

/* Take @steps off the budget, for work that the reader does not see. False once it is spent. */
bool flat_spend(struct flat_file *file, uint64_t steps);

static inline bool flat_present(struct flat_table table)
{
	return table.file;
}

bool flat_has(struct flat_table table, unsigned int field);
int64_t flat_number(struct flat_table table, unsigned int field, enum flat_type type,
		    int64_t fallback);
float flat_float(struct flat_table table, unsigned int field, float fallback);

static inline int32_t flat_int(struct flat_table table, unsigned int field, int32_t fallback)
{
	return (int32_t)flat_number(table, field, FLAT_I32, fallback);
}

/* A byte, or an enum of that type. */
static inline int flat_byte(struct flat_table table, unsigned int field, int fallback)
{
	return (int)flat_number(table, field, FLAT_I8, fallback);
}

static inline bool flat_bool(struct flat_table table, unsigned int field, bool fallback)
{
	return flat_number(table, field, FLAT_U8, fallback);
}

struct flat_table flat_table(struct flat_table table, unsigned int field);

/* A string in the file, which is checked to end at its first NUL; "" if it is absent. */
const char *flat_string(struct flat_table table, unsigned int field);

struct flat_vector flat_vector(struct flat_table table, unsigned int field, enum flat_type type);

/* A vector of bytes. */
struct wire_span flat_bytes(struct flat_table table, unsigned int field);

/* Elements. Past the end they are 0, absent or "", which is no damage. */
int64_t flat_int_at(struct flat_vector vector, size_t index);
float flat_float_at(struct flat_vector vector, size_t index);
struct flat_table flat_table_at(struct flat_vector vector, size_t index);
const char *flat_string_at(struct flat_vector vector, size_t index);

/* FlexBuffers, in flex.c. These set no message: what is damaged or absent is FLEX_NOTHING. */
enum flex_kind {
	FLEX_NOTHING,
	FLEX_NUMBER, /* bools too */
	FLEX_STRING,
	FLEX_VECTOR,
	FLEX_MAP, /* also a vector of its values */
};

/* count: the elements of a vector or map, or the bytes of a string. The rest is private. */
struct flex {
	enum flex_kind kind;
	double number;
	size_t count;
	struct wire_span span;
	size_t at;
	unsigned int width;
	unsigned int element_type;
};

struct flex flex_root(struct wire_span span);
struct flex flex_at(struct flex vector, size_t index);

/* The text of a string, and the key of a map's entry. Their data is NULL if there is none. */
struct wire_span flex_text(struct flex string);
struct wire_span flex_key_at(struct flex map, size_t index);

/* The value of @key, among the first FLEX_MAX_KEYS. */
#define FLEX_MAX_KEYS 256
struct flex flex_find(struct flex map, const char *key);

#endif

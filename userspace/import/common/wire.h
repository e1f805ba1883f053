/* SPDX-License-Identifier: MIT */
/*
 * A reader of the protobuf wire format that copies and allocates nothing.
 *
 * wire_check() a file once against its schema. The other functions stay inside
 * their span on any bytes, but take damage for the end of the message.
 */
#ifndef TRIGA_WIRE_H
#define TRIGA_WIRE_H

#include <triga/base.h>

#define WIRE_MAX_DEPTH 100

/* A message, or the content of a field. The data of an absent field is NULL. */
struct wire_span {
	const uint8_t *data;
	size_t bytes;
};

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

/* value: the bits of a number, or the length that a WIRE_BYTES field claims. */
struct wire_field {
	uint32_t number;
	enum wire_type type;
	uint64_t value;
	struct wire_span span;
};

enum wire_status {
	WIRE_OK,
	WIRE_CUT, /* the field has what is there of it; its number is 0 if that is nothing */
	WIRE_DAMAGED,
};

/* Take the first field off @rest. */
enum wire_status wire_read(struct wire_span *rest, struct wire_field *field);

/* Take fields off @rest up to the next one with @number; false if there is none. */
bool wire_next(struct wire_span *rest, uint32_t number, struct wire_field *field);

size_t wire_count(struct wire_span message, uint32_t number);

/* Fields that are not repeated. As protobuf has it, the last occurrence counts. */
int64_t wire_int(struct wire_span message, uint32_t number, int64_t fallback);
float wire_float(struct wire_span message, uint32_t number);
struct wire_span wire_bytes(struct wire_span message, uint32_t number);

bool wire_equals(struct wire_span span, const char *text);
int wire_compare(struct wire_span a, struct wire_span b);

/* The numbers of a repeated field, packed or not. */
struct wire_numbers {
	struct wire_span rest;
	struct wire_span packed;
	uint32_t number;
	enum wire_type type;
};

struct wire_numbers wire_numbers(struct wire_span message, uint32_t number, enum wire_type type);
bool wire_numbers_next(struct wire_numbers *numbers, uint64_t *bits);
size_t wire_numbers_count(struct wire_numbers numbers);

#define WIRE_REPEATED (1u << 0)
#define WIRE_TEXT (1u << 1) /* holds no NUL, so that it survives as a C string */
#define WIRE_NODES (1u << 2) /* are counted first, so that too many are refused quickly */

/* A schema is an array of rules that ends with a number of 0. Other fields are skipped. */
struct wire_rule {
	uint32_t number;
	enum wire_type type;
	const char *name;
	unsigned int flags;
	const struct wire_rule *message;
};

/* The rule for @field; NULL if there is none, or if it is for another type. */
const struct wire_rule *wire_match(const struct wire_rule *schema, const struct wire_field *field);

/* Check all of @file, without reading plain bytes or packed floats. Sets the thread's message. */
int wire_check(struct wire_span file, const struct wire_rule *schema);

#endif

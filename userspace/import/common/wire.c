// SPDX-License-Identifier: MIT
/* Reading and checking the protobuf wire format. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include <triga/graph.h>

#include "common/wire.h"

#define MAX_FIELD_NUMBER ((1u << 29) - 1)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are used where they lie");

static struct wire_span take(struct wire_span *rest, uint64_t bytes)
{
	struct wire_span taken = { rest->data, bytes < rest->bytes ? bytes : rest->bytes };

	if (taken.bytes) {
		rest->data += taken.bytes;
		rest->bytes -= taken.bytes;
	}
	return taken;
}

static enum wire_status read_varint(struct wire_span *rest, uint64_t *value)
{
	*value = 0;
	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte;

		if (!rest->bytes)
			return WIRE_CUT;
		byte = *take(rest, 1).data;
		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return WIRE_OK;
	}
	return WIRE_DAMAGED;
}

static size_t fixed_bytes(enum wire_type type)
{
	return type == WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);
}

static enum wire_status read_number(struct wire_span *rest, enum wire_type type, uint64_t *value)
{
	size_t bytes = fixed_bytes(type);

	if (type == WIRE_VARINT)
		return read_varint(rest, value);
	if (type != WIRE_FIXED32 && type != WIRE_FIXED64)
		return WIRE_DAMAGED;
	if (rest->bytes < bytes)
		return WIRE_CUT;
	*value = 0;
	memcpy(value, take(rest, bytes).data, bytes);
	return WIRE_OK;
}

enum wire_status wire_read(struct wire_span *rest, struct wire_field *field)
{
	enum wire_status status;
	uint64_t tag;

	*field = (struct wire_field){ 0 };
	status = read_varint(rest, &tag);
	if (status)
		return status;
	if (!(tag >> 3) || tag >> 3 > MAX_FIELD_NUMBER)
		return WIRE_DAMAGED;
	field->number = tag >> 3;
	field->type = tag & 7;
	if (field->type != WIRE_BYTES)
		return read_number(rest, field->type, &field->value);
	status = read_varint(rest, &field->value);
	if (status)
		return status;
	field->span = take(rest, field->value);
	return field->span.bytes == field->value ? WIRE_OK : WIRE_CUT;
}

/* Loading spends much of its time here. Inlined, the reader keeps its place in registers. */
__attribute__((flatten)) bool wire_next(struct wire_span *rest, uint32_t number,
					struct wire_field *field)
{
	struct wire_span left = *rest;
	enum wire_status status;

	do
		status = wire_read(&left, field);
	while (status == WIRE_OK && field->number != number);
	*rest = left;
	return status == WIRE_OK;
}

size_t wire_count(struct wire_span message, uint32_t number)
{
	struct wire_field field;
	size_t count = 0;

	while (wire_next(&message, number, &field))
		count++;
	return count;
}

static struct wire_field find_last(struct wire_span message, uint32_t number)
{
	struct wire_field field, last = { 0 };

	while (wire_next(&message, number, &field))
		last = field;
	return last;
}

int64_t wire_int(struct wire_span message, uint32_t number, int64_t fallback)
{
	struct wire_field field = find_last(message, number);

	return field.number ? (int64_t)field.value : fallback;
}

float wire_float(struct wire_span message, uint32_t number)
{
	uint32_t bits = find_last(message, number).value;
	float real;

	memcpy(&real, &bits, sizeof(real));
	return real;
}

struct wire_span wire_bytes(struct wire_span message, uint32_t number)
{
	return find_last(message, number).span;
}

int wire_compare(struct wire_span a, struct wire_span b)
{
	if (a.bytes != b.bytes)
		return a.bytes < b.bytes ? -1 : 1;
	return a.bytes ? memcmp(a.data, b.data, a.bytes) : 0;
}

bool wire_equals(struct wire_span span, const char *text)
{
	return !wire_compare(span, (struct wire_span){ (const uint8_t *)text, strlen(text) });
}

struct wire_numbers wire_numbers(struct wire_span message, uint32_t number, enum wire_type type)
{
	return (struct wire_numbers){ .rest = message, .number = number, .type = type };
}

bool wire_numbers_next(struct wire_numbers *numbers, uint64_t *bits)
{
	struct wire_field field;

	while (!numbers->packed.bytes) {
		if (!wire_next(&numbers->rest, numbers->number, &field))
			return false;
		if (field.type != WIRE_BYTES) {
			*bits = field.value;
			return true;
		}
		numbers->packed = field.span;
	}
	return read_number(&numbers->packed, numbers->type, bits) == WIRE_OK;
}

size_t wire_numbers_count(struct wire_numbers numbers)
{
	size_t count = 0;
	uint64_t bits;

	while (wire_numbers_next(&numbers, &bits))
		count++;
	return count;
}

static const struct wire_rule *find_rule(const struct wire_rule *schema, uint32_t number)
{
	for (; schema->number; schema++) {
		if (schema->number == number)
			return schema;
	}
	return NULL;
}

const struct wire_rule *wire_match(const struct wire_rule *schema, const struct wire_field *field)
{
	const struct wire_rule *rule = find_rule(schema, field->number);

	if (!rule || rule->type == field->type)
		return rule;
	return field->type == WIRE_BYTES && (rule->flags & WIRE_REPEATED) ? rule : NULL;
}

static bool is_whole_pack(struct wire_span packed, enum wire_type type)
{
	uint64_t value;

	if (type != WIRE_VARINT)
		return packed.bytes % fixed_bytes(type) == 0;
	while (packed.bytes) {
		if (read_varint(&packed, &value))
			return false;
	}
	return true;
}

/* What is wrong with a field that has a rule, or NULL. Bit i of @seen stands for rule i. */
static const char *find_fault(const struct wire_rule *schema, const struct wire_field *field,
			      uint64_t *seen)
{
	const struct wire_rule *rule = wire_match(schema, field);
	uint64_t bit;

	if (!rule)
		return "has the wrong type";
	if (rule->type != field->type && !is_whole_pack(field->span, rule->type))
		return "holds a broken number";
	if ((rule->flags & WIRE_TEXT) && field->span.bytes &&
	    memchr(field->span.data, 0, field->span.bytes))
		return "holds a NUL character";
	/* Protobuf would merge the two, which takes a copy. No writer splits a message. */
	bit = UINT64_C(1) << (rule - schema);
	if (rule->message && !(rule->flags & WIRE_REPEATED) && (*seen & bit))
		return "appears twice";
	*seen |= bit;
	return NULL;
}

static int fail_truncated(struct wire_span file, const struct wire_field *field, const char *name)
{
	if (!field->span.data)
		return triga_fail(-EINVAL,
				  "the file is truncated: it ends inside a field, at byte %zu",
				  file.bytes);
	return triga_fail(-EINVAL,
			  "the file is truncated: %s has only %zu of its %" PRIu64 " bytes", name,
			  field->span.bytes, field->value);
}

static int check_message(struct wire_span file, struct wire_span rest,
			 const struct wire_rule *schema, unsigned int depth)
{
	bool counted = false;
	uint64_t seen = 0;
	int err = 0;

	if (depth > WIRE_MAX_DEPTH)
		return triga_fail(-E2BIG, "its messages nest deeper than the limit of %d",
				  WIRE_MAX_DEPTH);
	while (rest.bytes && !err) {
		size_t offset = rest.data - file.data;
		struct wire_field field;
		enum wire_status status = wire_read(&rest, &field);
		const struct wire_rule *rule = find_rule(schema, field.number);
		const char *name = rule ? rule->name : "a field";
		const char *fault = NULL;

		if (status == WIRE_CUT && !depth)
			return fail_truncated(file, &field, name);
		if (status)
			fault = status == WIRE_CUT ? "runs past what holds it" :
						     "cannot be decoded";
		else if (rule)
			fault = find_fault(schema, &field, &seen);
		if (fault)
			return triga_fail(-EINVAL, "the file is damaged at byte %zu: %s %s", offset,
					  name, fault);
		if (rule && (rule->flags & WIRE_NODES) && !counted) {
			counted = true;
			if (wire_count(rest, field.number) >= TRIGA_MAX_FILE_NODES)
				return triga_fail(-E2BIG, "the graph is past the limit of %d nodes",
						  TRIGA_MAX_FILE_NODES);
		}
		if (rule && rule->message)
			err = check_message(file, field.span, rule->message, depth + 1);
	}
	return err;
}

int wire_check(struct wire_span file, const struct wire_rule *schema)
{
	return check_message(file, file, schema, 0);
}

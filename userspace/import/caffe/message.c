// SPDX-License-Identifier: MIT
/* Reading the fields of a parsed prototxt as numbers, strings, enums and messages. */
#include <stdio.h>

#include "caffe/prototxt.h"

/* The field of @message itself that follows @after, or with NULL the first. */
static struct field *following(struct message message, struct field *after)
{
	struct field *next;

	if (!message.field)
		return NULL;
	next = after ? after + 1 + after->inside : message.field + 1;
	return next <= message.field + message.field->inside ? next : NULL;
}

struct field *message_next(struct message message, const char *name, struct field *after)
{
	struct wire_span wanted = span_of(name);

	for (struct field *field = following(message, after); field;
	     field = following(message, field)) {
		if (!wire_compare(field->name, wanted)) {
			field->read = true;
			return field;
		}
	}
	return NULL;
}

size_t message_count(struct message message, const char *name)
{
	size_t count = 0;

	message_for_each(field, message, name)
		count++;
	return count;
}

struct field *message_field(struct message message, const char *name)
{
	struct field *field = message_next(message, name, NULL);
	struct field *second = field ? message_next(message, name, field) : NULL;

	if (second)
		triga_graph_fail(message.graph, -EINVAL, "line %zu: \"%s\" is given twice",
				 second->line, name);
	return field;
}

/* The place of @word among @words; -1 if it has none. */
static int place_among(struct wire_span word, const char *words)
{
	struct wire_span rest = span_of(words), other;

	for (int place = 0; text_next_word(&rest, &other); place++) {
		if (!wire_compare(word, other))
			return place;
	}
	return -1;
}

void message_skip(struct message message, const char *names)
{
	for (struct field *field = following(message, NULL); field;
	     field = following(message, field)) {
		if (place_among(field->name, names) < 0)
			continue;
		for (size_t i = 0; i <= field->inside; i++)
			field[i].read = true;
	}
}

void message_finish(struct message message)
{
	for (size_t i = 1; message.field && i <= message.field->inside; i++) {
		const struct field *field = &message.field[i];

		if (field->read)
			continue;
		triga_graph_fail(message.graph, -EOPNOTSUPP,
				 "line %zu: the field \"%.*s\" is not supported here", field->line,
				 TEXT_ARGS(field->name, 100));
		return;
	}
}

static void needs(struct triga_graph *graph, const struct field *field, const char *what)
{
	const char *quote = field->kind == FIELD_STRING ? "\"" : "";

	triga_graph_fail(graph, -EINVAL, "line %zu: \"%.*s\" is %s%.*s%s, but must be %s",
			 field->line, TEXT_ARGS(field->name, 100),
			 field->kind == FIELD_MESSAGE ? "a message" : quote,
			 TEXT_ARGS(field->value, 100), quote, what);
}

struct message field_message(struct triga_graph *graph, struct field *field)
{
	if (field && field->kind != FIELD_MESSAGE)
		needs(graph, field, "a message in braces");
	return (struct message){ graph, field };
}

const char *field_string(struct triga_graph *graph, const struct field *field)
{
	if (field->kind == FIELD_STRING)
		return (const char *)field->value.data;
	needs(graph, field, "a string in quotes");
	return "";
}

/* A leading zero would make the number octal, which no writer means. */
static bool read_int(const struct field *field, int64_t *number)
{
	return field->kind == FIELD_WORD && text_int(field->value, number) &&
	       (field->value.data[0] != '0' || *number < 8);
}

int32_t field_int(struct triga_graph *graph, const struct field *field, int32_t least)
{
	char what[64] = "a decimal integer of 32 bits";
	int64_t number;

	if (read_int(field, &number) && number >= least && number <= INT32_MAX)
		return (int32_t)number;
	if (least > INT32_MIN)
		snprintf(what, sizeof(what), "a decimal integer from %d to %d", least, INT32_MAX);
	needs(graph, field, what);
	return least > 0 ? least : 0;
}

float field_float(struct triga_graph *graph, const struct field *field)
{
	struct wire_span word = field->value;
	float number = 0;

	if (field->kind == FIELD_WORD && text_float(word, &number))
		return number;
	/* C's suffix is allowed. */
	if (field->kind == FIELD_WORD && (word.data[--word.bytes] | 0x20) == 'f' &&
	    text_float(word, &number))
		return number;
	needs(graph, field, "a number");
	return 0;
}

struct message message_child(struct message message, const char *name)
{
	return field_message(message.graph, message_field(message, name));
}

const char *message_string(struct message message, const char *name)
{
	const struct field *field = message_field(message, name);

	return field ? field_string(message.graph, field) : "";
}

int32_t message_int(struct message message, const char *name, int32_t fallback)
{
	const struct field *field = message_field(message, name);

	return field ? field_int(message.graph, field, INT32_MIN) : fallback;
}

float message_float(struct message message, const char *name, float fallback)
{
	const struct field *field = message_field(message, name);

	return field ? field_float(message.graph, field) : fallback;
}

bool message_flag(struct message message, const char *name, bool fallback)
{
	const struct field *field = message_field(message, name);
	int place;

	if (!field)
		return fallback;
	place = place_among(field->value, "false true False True f t 0 1");
	if (place < 0 || field->kind != FIELD_WORD)
		needs(message.graph, field, "true or false");
	return place % 2;
}

int32_t message_size(struct message message, const char *name, int32_t fallback)
{
	const struct field *field = message_field(message, name);

	if (field)
		return field_int(message.graph, field, 1);
	if (!fallback)
		triga_graph_fail(message.graph, -EINVAL, "\"%s\" is missing", name);
	return fallback ? fallback : 1;
}

int message_enum(struct message message, const char *name, const char *words, int first,
		 int fallback)
{
	const struct field *field = message_field(message, name);
	int64_t number;
	char what[128];

	if (!field)
		return fallback;
	if (!read_int(field, &number))
		number = first + place_among(field->value, words);
	if (number >= first && number - first < (int64_t)text_count_words(span_of(words)))
		return (int)number;
	snprintf(what, sizeof(what), "one of %s", words);
	needs(message.graph, field, what);
	return fallback;
}

static bool has_room(struct message message, const struct field *field, int count, int room)
{
	if (count == room)
		triga_graph_fail(message.graph, -E2BIG,
				 "line %zu: \"%.*s\" is past the limit of %d values", field->line,
				 TEXT_ARGS(field->name, 100), room);
	return count < room;
}

int message_ints(struct message message, const char *name, int32_t least, int32_t *ints, int room)
{
	int count = 0;

	message_for_each(field, message, name) {
		if (!has_room(message, field, count, room))
			break;
		ints[count++] = field_int(message.graph, field, least);
	}
	return count;
}

int message_floats(struct message message, const char *name, float *floats, int room)
{
	int count = 0;

	message_for_each(field, message, name) {
		if (!has_room(message, field, count, room))
			break;
		floats[count++] = field_float(message.graph, field);
	}
	return count;
}

struct triga_shape message_shape(struct message message)
{
	struct triga_shape shape = { 0 };
	int32_t dims[TRIGA_MAX_RANK];

	shape.rank = message_ints(message, "dim", -1, dims, TRIGA_MAX_RANK);
	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = dims[axis];
	return shape;
}

/* SPDX-License-Identifier: MIT */
/*
 * Protobuf's text format, without a schema. A field remembers that it was read, so that one
 * which nothing reads can be refused. Every failure goes into the graph, where it sticks, so a
 * function here returns a harmless value and its caller goes on.
 */
#ifndef TRIGA_CAFFE_PROTOTXT_H
#define TRIGA_CAFFE_PROTOTXT_H

#include <errno.h>
#include <inttypes.h>

#include <triga/builder.h>

#include "common/text.h"

enum field_kind {
	FIELD_WORD,
	FIELD_STRING,
	FIELD_MESSAGE,
};

/**
 * struct field - One value. A list is a field for each of its items.
 * @value: a word as it stands; a string without its escapes, and followed by a NUL.
 * @inside: how many fields, at any depth, a message holds. They follow it in their array.
 */
struct field {
	struct wire_span name;
	struct wire_span value;
	size_t line;
	uint32_t inside;
	uint8_t kind;
	bool read;
};

/* The first field is the whole file. */
struct prototxt {
	struct field *fields;
	char *strings;
};

/* Returns the graph's status. Release @text even on failure. */
int prototxt_parse(struct prototxt *text, struct wire_span file, struct triga_graph *graph);
void prototxt_release(struct prototxt *text);

/* The name of the first field, if @file begins as this format does; else it is empty. */
struct wire_span prototxt_first_name(struct wire_span file);

/* Reading fields, in message.c. An absent message has a @field of NULL, and is empty. */
struct message {
	struct triga_graph *graph;
	struct field *field;
};

/* The field called @name that follows @after, or with NULL the first. It counts as read. */
struct field *message_next(struct message message, const char *name, struct field *after);

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared. */
#define message_for_each(item, message, name)                            \
	for (__auto_type item = message_next(message, name, NULL); item; \
	     item = message_next(message, name, item))
/* NOLINTEND(bugprone-macro-parentheses) */

size_t message_count(struct message message, const char *name);

/* A field that must not repeat; NULL if it is absent. */
struct field *message_field(struct message message, const char *name);

/* Accept the fields of these names, divided by spaces, which cannot change the result. */
void message_skip(struct message message, const char *names);

/* Refuse the first field, at any depth, that was not read. */
void message_finish(struct message message);

struct message field_message(struct triga_graph *graph, struct field *field);
const char *field_string(struct triga_graph *graph, const struct field *field);
int32_t field_int(struct triga_graph *graph, const struct field *field, int32_t least);
float field_float(struct triga_graph *graph, const struct field *field);

struct message message_child(struct message message, const char *name);

/* "" if it is absent. */
const char *message_string(struct message message, const char *name);
int32_t message_int(struct message message, const char *name, int32_t fallback);
float message_float(struct message message, const char *name, float fallback);
bool message_flag(struct message message, const char *name, bool fallback);

/* An integer of at least 1, which is required if @fallback is 0; 1 on failure. */
int32_t message_size(struct message message, const char *name, int32_t fallback);

/* The number of an enum whose @words, divided by spaces, count up from @first. */
int message_enum(struct message message, const char *name, const char *words, int first,
		 int fallback);

/* Up to @room numbers of a repeated field. Both return how many there are. */
int message_ints(struct message message, const char *name, int32_t least, int32_t *ints, int room);
int message_floats(struct message message, const char *name, float *floats, int room);

/* The "dim" fields of a BlobShape, which may be -1. */
struct triga_shape message_shape(struct message message);

static inline struct wire_span span_of(const char *text)
{
	return (struct wire_span){ (const uint8_t *)text, __builtin_strlen(text) };
}

#endif

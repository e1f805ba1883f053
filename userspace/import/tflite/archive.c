// SPDX-License-Identifier: MIT
/* The ZIP archive that follows a model with metadata, and holds its lists of labels. */
#include <string.h>

#include "tflite/import.h"

/* The fixed parts of the archive's end, of an entry of its directory, and of a file's header. */
#define END_BYTES 22
#define ENTRY_BYTES 46
#define HEADER_BYTES 30

#define MAX_COMMENT_BYTES 65535

static size_t number(const uint8_t *data, unsigned int bytes)
{
	size_t value = 0;

	while (bytes--)
		value = value << 8 | data[bytes];
	return value;
}

/* The record of @bytes at @at, if it starts with @magic. */
static const uint8_t *record(struct wire_span file, uint64_t at, size_t bytes, const char *magic)
{
	if (at > file.bytes || bytes > file.bytes - at || memcmp(file.data + at, magic, 4) != 0)
		return NULL;
	return file.data + at;
}

static const uint8_t *find_end(struct wire_span file)
{
	for (size_t comment = 0; comment <= MAX_COMMENT_BYTES; comment++) {
		const uint8_t *end = record(file, (uint64_t)file.bytes - END_BYTES - comment,
					    END_BYTES, "PK\5\6");

		if (end && number(end + 20, 2) == comment)
			return end;
	}
	return NULL;
}

static struct wire_span content(struct wire_span file, const uint8_t *entry, uint64_t origin)
{
	uint64_t at = origin + number(entry + 42, 4), bytes = number(entry + 20, 4);
	const uint8_t *header = record(file, at, HEADER_BYTES, "PK\3\4");
	bool compressed = number(entry + 10, 2);

	if (!header || compressed)
		return (struct wire_span){ 0 };
	at += HEADER_BYTES + number(header + 26, 2) + number(header + 28, 2);
	if (at + bytes > file.bytes)
		return (struct wire_span){ 0 };
	return (struct wire_span){ file.data + at, bytes };
}

struct wire_span tflite_packed_file(struct wire_span file, const char *name)
{
	const uint8_t *end = find_end(file), *entry;
	uint64_t at, origin;

	if (!end)
		return (struct wire_span){ 0 };
	/* Offsets count from the start of the model or of the archive, as the writer liked. */
	at = (uint64_t)(end - file.data) - number(end + 12, 4);
	origin = at - number(end + 16, 4);
	while ((entry = record(file, at, ENTRY_BYTES, "PK\1\2"))) {
		struct wire_span found = { entry + ENTRY_BYTES, number(entry + 28, 2) };

		at += ENTRY_BYTES + found.bytes + number(entry + 30, 2) + number(entry + 32, 2);
		if (at <= file.bytes && wire_equals(found, name))
			return content(file, entry, origin);
	}
	return (struct wire_span){ 0 };
}

// SPDX-License-Identifier: MIT
/* Files store this text, so it only ever grows at its end. Documentation/image.md describes it. */
#include <locale.h>
#include <stdio.h>

#include "note.h"

#define KEY_PREFIX "triga.frame:"
#define NOTE_TEXT "%s %ux%u %s, crop %ux%u+%u+%u, to %ux%u, back"
#define NOTE_PATTERN "%15s %7ux%7u %15[^,], crop %7ux%7u+%7u+%7u, to %7ux%7u, back%n"
#define NOTE_FIELDS 10
#define MATRIX_ENTRIES 9

static const char *const encodings[] = { "bt601", "bt601-full", "bt709", "bt709-full" };

const char *encoding_name(uint32_t encoding)
{
	return encodings[encoding];
}

char *note_plane_name(const char *input, const struct format *format, unsigned int plane)
{
	static const char *const components[] = { "y", "u", "v" };
	const char *suffix = components[format_leader(format, plane) - format->components];
	char *name;

	if (format_planes(format) == 1)
		suffix = "pixels";
	if (format_planes(format) == 2 && plane)
		suffix = "uv";
	return asprintf(&name, "%s.%s", input, suffix) < 0 ? NULL : name;
}

void note_write(struct triga_graph *graph, const struct note *note)
{
	const struct triga_mapping *mapping = &note->mapping;
	const struct triga_rect *crop = &mapping->source;
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), own;
	char text[512], *key;
	int length;

	if (!plain || asprintf(&key, KEY_PREFIX "%s", note->input) < 0) {
		triga_graph_fail(graph, -ENOMEM, "out of memory");
		return;
	}
	own = uselocale(plain);
	length = snprintf(text, sizeof(text), NOTE_TEXT, triga_format_name(note->frame.format),
			  note->frame.width, note->frame.height, encodings[note->frame.encoding],
			  crop->width, crop->height, crop->x, crop->y, mapping->width,
			  mapping->height);
	for (int i = 0; i < MATRIX_ENTRIES; i++)
		length += snprintf(text + length, sizeof(text) - length, " %.17g",
				   mapping->to_source.m[i / 3][i % 3]);
	uselocale(own);
	freelocale(plain);
	triga_graph_add_metadata(graph, key, text);
	free(key);
}

static bool parse_matrix(const char *text, struct triga_matrix *matrix)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	bool sound = plain;

	for (int i = 0; i < MATRIX_ENTRIES && sound; i++) {
		char *end;

		matrix->m[i / 3][i % 3] = strtod_l(text, &end, plain);
		sound = end != text && isfinite(matrix->m[i / 3][i % 3]);
		text = end;
	}
	if (plain)
		freelocale(plain);
	return sound;
}

static bool parse(const char *text, struct note *note)
{
	struct triga_mapping *mapping = &note->mapping;
	struct triga_rect *crop = &mapping->source;
	struct triga_image *frame = &note->frame;
	char format[16], encoding[16];
	int length = 0;

	/* NOLINTNEXTLINE(cert-err34-c): seven digits cannot overflow. */
	if (sscanf(text, NOTE_PATTERN, format, &frame->width, &frame->height, encoding,
		   &crop->width, &crop->height, &crop->x, &crop->y, &mapping->width,
		   &mapping->height, &length) != NOTE_FIELDS ||
	    !length)
		return false;
	frame->format = triga_format_find(format);
	while (frame->encoding < ARRAY_SIZE(encodings) &&
	       strcmp(encodings[frame->encoding], encoding) != 0)
		frame->encoding++;
	return frame->format && frame->encoding < ARRAY_SIZE(encodings) &&
	       !picture_check_size(frame->width, frame->height) &&
	       parse_matrix(text + length, &mapping->to_source);
}

int note_read(const struct triga_graph *graph, const char *input, struct note *note)
{
	const char *key, *text, *found = NULL;

	*note = (struct note){ .frame.size = sizeof(note->frame),
			       .mapping.size = sizeof(note->mapping) };
	for (size_t i = 0; triga_graph_metadata(graph, i, &key, &text); i++) {
		if (strncmp(key, KEY_PREFIX, strlen(KEY_PREFIX)) != 0 ||
		    (input && strcmp(key + strlen(KEY_PREFIX), input) != 0))
			continue;
		if (found && !input)
			return FAIL(-EINVAL, "several inputs take frames; name one, such as \"%s\"",
				    note->input);
		note->input = key + strlen(KEY_PREFIX);
		found = text;
	}
	if (!found && input)
		return FAIL(-ENOENT, "no preprocessing is attached to an input \"%s\"", input);
	if (!found)
		return FAIL(-ENOENT, "no preprocessing is attached");
	if (!parse(found, note))
		return FAIL(-EINVAL,
			    "the metadata \"" KEY_PREFIX "%s\" is damaged, or newer than Triga %s",
			    note->input, triga_version());
	return 0;
}

/* SPDX-License-Identifier: MIT */
/* What a model remembers of its attached preprocessing: a pair in its metadata for each input. */
#ifndef IMAGE_NOTE_H
#define IMAGE_NOTE_H

#include <triga/builder.h>

#include "route.h"

struct note {
	const char *input;
	struct triga_image frame; /* format, size and encoding */
	struct triga_mapping mapping;
};

void note_write(struct triga_graph *graph, const struct note *note);

/* A NULL @input means the only one that has a note. The name lives as long as @graph. */
int note_read(const struct triga_graph *graph, const char *input, struct note *note);

/* The name of the input that takes @plane, for the caller to free; NULL without memory. */
char *note_plane_name(const char *input, const struct format *format, unsigned int plane);

const char *encoding_name(uint32_t encoding);

#endif

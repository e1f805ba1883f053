/* SPDX-License-Identifier: MIT */
/* Showing untrusted text, such as a model's names, so that it stays text. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdio.h>

#define TEXT_GLYPH_BYTES 8

/* The length of the UTF-8 character at @text; 0 if it is not a valid one. */
size_t text_character_bytes(const char *text);

/*
 * Write the first character of @text to @glyph: itself, or an escape such as
 * \x1b if it is invalid or would control a terminal. Returns the rest of @text.
 */
const char *text_next_glyph(const char *text, char glyph[TEXT_GLYPH_BYTES]);

void text_print(FILE *stream, const char *text);

/* How many characters text_print() writes. */
size_t text_width(const char *text);

/* Write "triga: " @kind @message as one line to standard error. */
void text_complain(const char *kind, const char *message);

#endif

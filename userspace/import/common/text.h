/* SPDX-License-Identifier: MIT */
/*
 * A scanner for text formats that copies and allocates nothing. It takes a UTF-8 byte-order
 * mark, lines that end in LF, CRLF or CR, tabs, and comments from '#' to the end of the line.
 * Numbers have a decimal point, whatever the process's locale is.
 */
#ifndef TRIGA_IMPORT_TEXT_H
#define TRIGA_IMPORT_TEXT_H

#include "common/wire.h"

/* The two arguments for "%.*s" that print at most @most bytes of a span. */
#define TEXT_ARGS(span, most)                                 \
	(int)((span).bytes < (most) ? (span).bytes : (most)), \
		(span).data ? (const char *)(span).data : ""

/* line: where the start of @rest is, from 1; so also the line of what was last taken. */
struct text_scanner {
	struct wire_span rest;
	size_t line;
};

struct text_scanner text_open(struct wire_span file);

/* Pass white space, ends of lines and comments. Returns the next byte, or -1 at the end. */
int text_peek(struct text_scanner *scanner);

/* Take up to @bytes, which must not span the end of a line. */
struct wire_span text_take(struct text_scanner *scanner, size_t bytes);

/*
 * Take the next line that has content, without the white space round it and without a comment
 * whose '#' begins a word outside double quotes. False at the end of the file.
 */
bool text_next_line(struct text_scanner *scanner, struct wire_span *line);

/* Take the first run of bytes without white space off @rest; false if there is none. */
bool text_next_word(struct wire_span *rest, struct wire_span *word);
size_t text_count_words(struct wire_span text);

/* Take what is before the first @separator off @rest, or else all. False if @rest is empty. */
bool text_next_piece(struct wire_span *rest, char separator, struct wire_span *piece);

/* These are false unless all of @word is one decimal number. */
bool text_int(struct wire_span word, int64_t *number);

/* Also "inf", "infinity" and "nan". A number that is too large becomes infinite. */
bool text_float(struct wire_span word, float *number);

#endif

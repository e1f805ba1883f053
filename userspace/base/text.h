/* SPDX-License-Identifier: MIT */
/* Lists for messages, built without allocating. */
#ifndef TRIGA_BASE_TEXT_H
#define TRIGA_BASE_TEXT_H

#include <triga/base.h>

/* All zeros is an empty list. One that overflows ends in "...". */
struct text {
	size_t length;
	char chars[1024];
};

/* Append an item, after @separator unless it is the first. */
void text_add(struct text *text, const char *separator, const char *format, ...) TRIGA_PRINTF(3, 4);

#endif

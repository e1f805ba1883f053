// SPDX-License-Identifier: MIT
/* Appending to a list of bounded length. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void text_add(struct text *text, const char *separator, const char *format, ...)
{
	size_t room = sizeof(text->chars) - text->length;
	char item[sizeof(text->chars) + 1];
	va_list arguments;
	size_t length;

	if (!room)
		return;
	va_start(arguments, format);
	vsnprintf(item, sizeof(item), format, arguments);
	va_end(arguments);
	length = snprintf(text->chars + text->length, room, "%s%s", text->length ? separator : "",
			  item);
	text->length += length < room ? length : room;
	if (length >= room)
		memcpy(text->chars + sizeof(text->chars) - sizeof("..."), "...", sizeof("..."));
}

// SPDX-License-Identifier: MIT
/*
 * Each thread's last message. It hangs on a pthread key and not in a __thread
 * variable, because glibc aborts when it cannot allocate the latter.
 */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool have_key;

/* Stands in a thread's slot while there is no memory for its buffer. */
static const char no_buffer[] = "out of memory";

static void free_buffer(void *buffer)
{
	if (buffer != no_buffer)
		free(buffer);
}

static void make_key(void)
{
	have_key = !pthread_key_create(&key, free_buffer);
}

static void set_message(const char *text)
{
	char *buffer;

	pthread_once(&key_once, make_key);
	if (!have_key)
		return;
	buffer = pthread_getspecific(key);
	if (!buffer || buffer == no_buffer) {
		buffer = malloc(ERROR_TEXT_BYTES);
		if (!buffer || pthread_setspecific(key, buffer)) {
			free(buffer);
			pthread_setspecific(key, no_buffer);
			return;
		}
	}
	memcpy(buffer, text, strlen(text) + 1);
}

const char *triga_error(void)
{
	const char *buffer;

	pthread_once(&key_once, make_key);
	if (!have_key)
		return "no thread-specific key is left for the message";
	buffer = pthread_getspecific(key);
	return buffer ? buffer : "";
}

int triga_fail(int code, const char *format, ...)
{
	char text[ERROR_TEXT_BYTES]; /* an argument may be the old message */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	set_message(text);
	return code;
}

int triga_fail_in(int code, const char *format, ...)
{
	char place[ERROR_TEXT_BYTES / 4]; /* a long name must not push the cause out */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(place, sizeof(place), format, arguments);
	va_end(arguments);
	return triga_fail(code, "%s: %s", place, triga_error());
}

int system_fail(const char *what)
{
	int code = errno > 0 ? errno : EIO;
	char text[128];

	return triga_fail(-code, "%s: %s", what, strerror_r(code, text, sizeof(text)));
}

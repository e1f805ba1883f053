// SPDX-License-Identifier: MIT
/* The log callback, and the version. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/util.h"

#define QUOTE(word) #word
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

/* Guards the callback and is held round it, so that a replaced one is never still running. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static triga_log_fn callback;
static void *callback_user;

const char *triga_version(void)
{
	return VERSION_TEXT(TRIGA_VERSION_MAJOR, TRIGA_VERSION_MINOR, TRIGA_VERSION_PATCH);
}

void triga_set_log(triga_log_fn log, void *user)
{
	pthread_mutex_lock(&lock);
	callback = log;
	callback_user = user;
	pthread_mutex_unlock(&lock);
}

void triga_log(enum triga_log_level level, const char *format, ...)
{
	char text[ERROR_TEXT_BYTES];
	va_list arguments;

	pthread_mutex_lock(&lock);
	if (callback) {
		va_start(arguments, format);
		vsnprintf(text, sizeof(text), format, arguments);
		va_end(arguments);
		callback(callback_user, level, text);
	}
	pthread_mutex_unlock(&lock);
}

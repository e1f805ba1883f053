/* SPDX-License-Identifier: MIT */
/* Version, errors and the log. */
#ifndef TRIGA_BASE_H
#define TRIGA_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRIGA_VERSION_MAJOR 0
#define TRIGA_VERSION_MINOR 1
#define TRIGA_VERSION_PATCH 0

#ifdef __cplusplus
#define TRIGA_API extern "C" __attribute__((visibility("default")))
#else
#define TRIGA_API __attribute__((visibility("default")))
#endif

#define TRIGA_PRINTF(text, first) __attribute__((format(printf, text, first)))

/** TRIGA_OPTIONS() - Point to options of struct @type with the given fields set. */
#define TRIGA_OPTIONS(type, ...) (&(struct type){ .size = sizeof(struct type), __VA_ARGS__ })

/** triga_version() - The version of the library in use, such as "0.1.0". */
TRIGA_API const char *triga_version(void);

/**
 * triga_error() - Why the calling thread's last failing call failed.
 *
 * Return: never NULL. The text is valid until this thread's next call into the
 * library, and is cut at 4095 bytes.
 */
TRIGA_API const char *triga_error(void);

/**
 * triga_fail() - Set the calling thread's message; for plug-ins and callbacks.
 *
 * Return: @code, a negative errno.
 */
TRIGA_API int triga_fail(int code, const char *format, ...) TRIGA_PRINTF(2, 3);

/**
 * triga_fail_in() - Put a place and ": " in front of the calling thread's message.
 *
 * Return: @code.
 */
TRIGA_API int triga_fail_in(int code, const char *format, ...) TRIGA_PRINTF(2, 3);

enum triga_log_level {
	TRIGA_LOG_WARNING,
	TRIGA_LOG_INFO,
	TRIGA_LOG_DEBUG,
};

typedef void (*triga_log_fn)(void *user, enum triga_log_level level, const char *message);

/**
 * triga_set_log() - Receive the library's log. Without this it prints nothing.
 * @log: called on any thread, one call at a time; it must not call the library.
 *	NULL turns the log off.
 */
TRIGA_API void triga_set_log(triga_log_fn log, void *user);

/** triga_log() - Write one line to the log; for plug-ins. */
TRIGA_API void triga_log(enum triga_log_level level, const char *format, ...) TRIGA_PRINTF(2, 3);

#endif

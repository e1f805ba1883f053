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

/**
 * triga_options_read() - For plug-ins: copy a caller's struct that starts with its size.
 * @ours: of @bytes. What @theirs lacks becomes zero; it may be NULL.
 * @what: names the struct in messages.
 */
TRIGA_API int triga_options_read(void *ours, size_t bytes, const void *theirs, const char *what);

/** triga_options_write() - For plug-ins: fill in a caller's struct, which keeps its size. */
TRIGA_API int triga_options_write(void *theirs, const void *ours, size_t bytes, const char *what);

/**
 * triga_file_write() - Make a file that appears at @path whole or not at all.
 * @write: writes all of it to @fd, which it leaves open. If it fails, so does this.
 *
 * A link is followed, and a file that is replaced hands on its permissions.
 */
TRIGA_API int triga_file_write(const char *path, int (*write)(void *user, int fd), void *user);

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

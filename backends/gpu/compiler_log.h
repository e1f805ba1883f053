/* SPDX-License-Identifier: MIT */
/* For the APIs whose drivers compile source text. */
#ifndef GPU_COMPILER_LOG_H
#define GPU_COMPILER_LOG_H

#include <string.h>

#include "api.h"

/*
 * The kernels are valid, so a driver refuses one for its limits or its own faults. Another tile or
 * another device may do. @log is made into one line.
 */
static inline int gpu_fail_with_log(const char *action, char *log)
{
	size_t length = strlen(log);

	while (length && log[length - 1] == '\n')
		log[--length] = '\0';
	for (char *end = log; (end = strchr(end, '\n'));)
		*end = ' ';
	return triga_fail(-EOPNOTSUPP, "the driver cannot %s it: %s", action,
			  log + strspn(log, " "));
}

#endif

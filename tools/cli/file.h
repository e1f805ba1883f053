/* SPDX-License-Identifier: MIT */
/* The whole content of a file or pipe. */
#ifndef CLI_FILE_H
#define CLI_FILE_H

#include "util.h"

struct file {
	const char *path;
	uint8_t *data; /* read-only */
	size_t bytes;
	bool mapped;
};

/* An empty file is an error. On failure there is nothing to release. */
int file_load(const char *path, struct file *file);
void file_release(struct file *file);

bool file_starts_with(const struct file *file, const char *magic);

#endif

/* SPDX-License-Identifier: MIT */
/* The compile cache's folder: files that appear whole or not at all, up to a total size. */
#ifndef TRIGA_RUNTIME_FOLDER_H
#define TRIGA_RUNTIME_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/stamp.h"

/* Only files with this in their names are ever removed. */
#define ENTRY_SUFFIX ".triga-cache"

struct folder {
	const char *path; /* NULL if there is none */
	uint64_t limit; /* in bytes */
};

/* A file that nobody reads until it is committed. */
struct new_file {
	int fd;
	char path[PATH_MAX];
	struct digest stamp; /* once it is committed */
};

struct mapped_entry {
	void *data;
	size_t bytes;
	struct digest stamp;
};

/* Set the path to @chosen, or if that is NULL to what the environment says. */
int folder_find(struct folder *folder, const char *chosen, struct arena *arena);

int folder_name(const struct folder *folder, const char *kind, struct digest key,
		char path[PATH_MAX]);

/* Map the file @path, and count it as used now. */
int folder_map(const char *path, struct mapped_entry *entry);

/* Begin the file @path, making the folder if need be. Then commit or abandon it. */
int folder_begin(const struct folder *folder, const char *path, struct new_file *file);
int folder_write(struct new_file *file, const void *data, size_t bytes, uint64_t offset);
void folder_abandon(struct new_file *file);

/* Put it in place, and remove the least recently used others until the total fits. */
int folder_commit(const struct folder *folder, const char *path, struct new_file *file);

#endif

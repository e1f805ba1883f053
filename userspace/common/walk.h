/* SPDX-License-Identifier: MIT */
/* Walking folders. In a 32-bit program, fts(3) may take a large offset for a folder's end. */
#ifndef COMMON_WALK_H
#define COMMON_WALK_H

#include <stddef.h>
#include <sys/stat.h>

/* Links are followed, so @status is that of a link only if it leads to nothing. */
struct walk_entry {
	struct walk_entry *parent;
	const char *path;
	const char *name;
	struct stat status;
	size_t note; /* the caller's; 0 at first */
};

int walk_begin(struct walk_entry *top, const char *path);

/*
 * Visit what is in @folder, in the order of the names' bytes. Those that start with a dot are left
 * out, as are links to a folder above. @visit may walk on into a subfolder.
 */
int walk_folder(struct walk_entry *folder, int (*visit)(void *user, struct walk_entry *entry),
		void *user);

/* Fail unless @entry is a regular file. */
int walk_check_file(const struct walk_entry *entry);

#endif

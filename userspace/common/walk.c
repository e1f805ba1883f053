// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <stdio.h>

#include "util.h"
#include "walk.h"

static int fail_to_read(const char *path)
{
	int code = errno ?: EIO;

	return triga_fail(-code, "%s: cannot read: %s", path, strerror(code));
}

int walk_begin(struct walk_entry *top, const char *path)
{
	*top = (struct walk_entry){ .path = path };
	return stat(path, &top->status) ? fail_to_read(path) : 0;
}

static bool closes_a_circle(const struct walk_entry *entry)
{
	for (const struct walk_entry *above = entry->parent; above; above = above->parent) {
		if (above->status.st_dev == entry->status.st_dev &&
		    above->status.st_ino == entry->status.st_ino)
			return true;
	}
	return false;
}

static int is_shown(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

int walk_folder(struct walk_entry *folder, int (*visit)(void *user, struct walk_entry *entry),
		void *user)
{
	const char *slash = folder->path[strlen(folder->path) - 1] == '/' ? "" : "/";
	struct dirent **list;
	int count = scandir(folder->path, &list, is_shown, by_name), err = 0;

	if (count < 0)
		return fail_to_read(folder->path);
	for (int i = 0; i < count && !err; i++) {
		struct walk_entry entry = { .parent = folder, .name = list[i]->d_name };
		char *path;

		if (asprintf(&path, "%s%s%s", folder->path, slash, entry.name) < 0) {
			err = fail_no_memory();
			break;
		}
		entry.path = path;
		if (stat(path, &entry.status) && lstat(path, &entry.status))
			err = fail_to_read(path);
		else if (!closes_a_circle(&entry))
			err = visit(user, &entry);
		free(path);
	}
	for (int i = 0; i < count; i++)
		free(list[i]);
	free(list);
	return err;
}

int walk_check_file(const struct walk_entry *entry)
{
	if (S_ISREG(entry->status.st_mode))
		return 0;
	return triga_fail(-EINVAL, "%s: this is %s", entry->path,
			  S_ISLNK(entry->status.st_mode) ? "a link to nothing" :
							   "not a regular file");
}

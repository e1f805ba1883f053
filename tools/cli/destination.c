// SPDX-License-Identifier: MIT
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "destination.h"

static bool is_same_file(const char *path, const struct stat *status)
{
	struct stat own;

	return path && !stat(path, &own) && own.st_dev == status->st_dev &&
	       own.st_ino == status->st_ino;
}

static bool is_triga_file(const char *path)
{
	const char *suffix = strrchr(path, '.');
	struct file file;
	bool found;

	if (suffix && !strcmp(suffix, ".triga"))
		return true;
	if (file_load(path, &file))
		return false;
	found = file_starts_with(&file, "\x89TRIGA");
	file_release(&file);
	return found;
}

int destination_check_place(const char *flag, const char *file)
{
	struct stat status;
	char *path;
	int err;

	if (file[strlen(file) - 1] == '/')
		return triga_fail(-EINVAL, "%s takes the name of a file, not \"%s\"", flag, file);
	if (stat(file, &status) && errno != ENOENT)
		return fail_on_path(file, "make the file");
	path = strdup(file);
	if (!path)
		return fail_no_memory();
	err = access(dirname(path), W_OK) ? fail_on_path(file, "make the file") : 0;
	free(path);
	return err;
}

/* A file of another kind may be the model's weights. */
int destination_check(const struct args *args)
{
	int err = destination_check_place("-o", args->file);
	struct stat status;

	if (err || stat(args->file, &status))
		return err;
	if (is_same_file(args->operand, &status) || is_same_file(args->model.weights, &status))
		return triga_fail(
			-EINVAL,
			"%s: this is the model itself, or its weights; choose another name",
			args->file);
	if (!S_ISREG(status.st_mode) || (status.st_size && !is_triga_file(args->file)))
		return triga_fail(-EINVAL, "%s: this exists, and is no .triga file to replace",
				  args->file);
	return 0;
}

// SPDX-License-Identifier: MIT
/* A trace is written beside its file, and renamed into place. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"

struct output {
	const char *path;
	bool in_place;
	char target[PATH_MAX]; /* @path, or where its links lead */
	char draft[PATH_MAX + 16];
};

static int locate(struct output *output, const char *path)
{
	struct stat status;
	bool exists = !stat(path, &status);
	char copy[PATH_MAX];

	*output = (struct output){ path, exists && !S_ISREG(status.st_mode) };
	if (!exists && errno != ENOENT)
		return fail_on_path(path, "write");
	if (exists ? S_ISDIR(status.st_mode) : path[strlen(path) - 1] == '/') {
		errno = EISDIR;
		return fail_on_path(path, "write");
	}
	if (exists && access(path, W_OK))
		return fail_on_path(path, "write");
	if (!realpath(path, output->target))
		snprintf(output->target, sizeof(output->target), "%s", path);
	memcpy(copy, output->target, sizeof(copy));
	snprintf(output->draft, sizeof(output->draft), "%s/.triga-XXXXXX", dirname(copy));
	return 0;
}

int output_check(const char *path)
{
	struct output output;
	int err = locate(&output, path), fd;

	if (err || output.in_place)
		return err;
	fd = mkostemp(output.draft, O_CLOEXEC);
	if (fd < 0)
		return fail_on_path(path, "write");
	close(fd);
	unlink(output.draft);
	return 0;
}

/* Closes @fd. */
static int write_to(int fd, const struct output *output, const struct trace *trace)
{
	FILE *stream = fdopen(fd, "w");
	int err = stream ? json_write_trace(stream, trace) : fail_no_memory();

	if (!err && (fflush(stream) || ferror(stream)))
		err = fail_on_path(output->path, "write");
	if ((stream ? fclose(stream) : close(fd)) && !err)
		err = fail_on_path(output->path, "write");
	return err;
}

int output_save(const char *path, const struct trace *trace)
{
	struct output output;
	int err = locate(&output, path), fd;
	mode_t mask = umask(0);

	umask(mask);
	if (err)
		return err;
	/* Signals are held back, so we must not wait for a pipe's reader to come. */
	fd = output.in_place ? open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK) :
			       mkostemp(output.draft, O_CLOEXEC);
	if (fd < 0)
		return fail_on_path(path, "write");
	if (output.in_place) {
		fcntl(fd, F_SETFL, 0);
		return write_to(fd, &output, trace);
	}
	fchmod(fd, 0666 & ~mask);
	err = write_to(fd, &output, trace);
	if (!err && rename(output.draft, output.target))
		err = fail_on_path(path, "write");
	if (err)
		unlink(output.draft);
	return err;
}

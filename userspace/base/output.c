// SPDX-License-Identifier: MIT
/* Files that appear whole or not at all. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

/* Where the system allows it, the file has no name until it is whole, so a kill leaves nothing. */
struct output {
	int fd;
	bool named;
	char target[PATH_MAX];
	char draft[PATH_MAX];
};

/* A link is followed, and the file that is replaced hands on its permissions. */
static int output_begin(struct output *output, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);
	char folder[PATH_MAX];

	if (exists && !S_ISREG(old.st_mode))
		return triga_fail(-EINVAL, "this is a folder, a pipe or a device, not a file");
	if (!exists || !realpath(path, output->target))
		snprintf(output->target, PATH_MAX, "%s", path);
	memcpy(folder, output->target, PATH_MAX);
	if (strlen(path) >= PATH_MAX ||
	    snprintf(output->draft, PATH_MAX, "%s/.triga-%d-%llx", dirname(folder), (int)gettid(),
		     (long long)clock_now()) >= PATH_MAX)
		return triga_fail(-ENAMETOOLONG, "the path is too long");
	memcpy(folder, output->target, PATH_MAX);
	if (!access("/proc/self/fd", X_OK))
		output->fd = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	if (output->fd < 0) {
		output->fd = open(output->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
		output->named = output->fd >= 0;
	}
	if (output->fd < 0)
		return system_fail("cannot make the file");
	if (exists)
		fchmod(output->fd, old.st_mode & 0777);
	return 0;
}

static int output_commit(struct output *output)
{
	char link[32];

	if (fsync(output->fd))
		return system_fail("cannot write the file");
	snprintf(link, sizeof(link), "/proc/self/fd/%d", output->fd);
	if (!output->named)
		output->named = !linkat(AT_FDCWD, link, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW);
	if (!output->named || rename(output->draft, output->target))
		return system_fail("cannot put the file in place");
	output->named = false;
	return 0;
}

static void output_end(struct output *output)
{
	if (output->fd >= 0)
		close(output->fd);
	if (output->named)
		unlink(output->draft);
}

int triga_file_write(const char *path, int (*write)(void *user, int fd), void *user)
{
	struct output output = { .fd = -1 };
	int err;

	if (!path || !path[0] || !write)
		return triga_fail(-EINVAL, "the path is empty, or nothing is to write the file");
	err = output_begin(&output, path);
	if (!err)
		err = write(user, output.fd);
	if (!err)
		err = output_commit(&output);
	output_end(&output);
	return err;
}

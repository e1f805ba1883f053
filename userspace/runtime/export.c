// SPDX-License-Identifier: MIT
/* Saving a model: a .triga file that appears whole or not at all. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "ir/native.h"
#include "passes/passes.h"
#include "runtime/model.h"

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

static int write_model(const struct triga_model *model, bool keep_tensors, int fd)
{
	struct triga_graph *optimised = NULL;
	int err = graph_check_files(model->graph);

	if (!err && !keep_tensors)
		err = passes_for_storage(model->graph, &optimised);
	if (!err)
		err = native_write(optimised ?: model->graph, model->graph, keep_tensors, fd);
	triga_graph_destroy(optimised);
	return err ?: graph_check_files(model->graph);
}

int triga_model_save(const struct triga_model *model, const char *path,
		     const struct triga_save_options *theirs)
{
	struct output output = { .fd = -1 };
	struct triga_save_options options;
	int err;

	if (!model || !path || !path[0])
		return triga_fail(-EINVAL, "saving needs a model and a path");
	err = options_read(&options, sizeof(options), theirs, "save options");
	if (!err && options.reserved)
		err = triga_fail(-E2BIG, "save options: a reserved field is set");
	if (!err && strcmp(model->format, "triga") != 0 && graph_maps_path(model->graph, path))
		err = triga_fail(-EINVAL,
				 "this is the model itself, or its weights; choose another name");
	if (!err)
		err = output_begin(&output, path);
	if (!err)
		err = write_model(model, options.keep_tensors, output.fd);
	if (!err)
		err = output_commit(&output);
	output_end(&output);
	return err ? triga_fail_in(err, "%s: saving as %s", model->name, path) : 0;
}

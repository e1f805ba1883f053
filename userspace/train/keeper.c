// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "keeper.h"

#define TRIAL_STEPS 10
#define COPY_BYTES (1 << 30)

static int hold(const struct keeper *keeper, int *fd)
{
	*fd = open(keeper->path, O_RDONLY | O_CLOEXEC);
	return *fd < 0 ? triga_fail(-errno, "%s: cannot open: %s", keeper->path, strerror(errno)) :
			 0;
}

/* A first checkpoint shows at once whether the path can be written. */
int keeper_begin(struct keeper *keeper, struct triga_trainer *trainer, struct triga_loader *loader,
		 const char *path)
{
	int err;

	*keeper = (struct keeper){ trainer, loader, path, .proven_fd = -1, .trial_fd = -1 };
	if (!path)
		return 0;
	if (access(path, F_OK) && errno == ENOENT)
		err = triga_trainer_save(trainer, loader, path);
	else
		err = triga_trainer_load(trainer, loader, path);
	return err ?: hold(keeper, &keeper->proven_fd);
}

void keeper_end(struct keeper *keeper)
{
	if (keeper->proven_fd >= 0)
		close(keeper->proven_fd);
	if (keeper->trial_fd >= 0)
		close(keeper->trial_fd);
}

int keeper_note(struct keeper *keeper, bool is_due)
{
	uint64_t steps = keeper->trainer->steps;
	int err;

	if (keeper->trial_fd >= 0 && steps >= keeper->trial_steps + TRIAL_STEPS) {
		close(keeper->proven_fd);
		keeper->proven_fd = keeper->trial_fd;
		keeper->trial_fd = -1;
	}
	if (!keeper->path || !is_due || keeper->saved_steps == steps)
		return 0;
	err = triga_trainer_save(keeper->trainer, keeper->loader, keeper->path);
	if (err)
		return err;
	keeper->saved_steps = steps;
	if (keeper->trial_fd >= 0)
		return 0;
	keeper->trial_steps = steps;
	return hold(keeper, &keeper->trial_fd);
}

static int copy_proven(void *user, int fd)
{
	const struct keeper *keeper = user;
	off_t offset = 0;
	ssize_t copied;

	do {
		copied = sendfile(fd, keeper->proven_fd, &offset, COPY_BYTES);
	} while (copied > 0 || (copied && errno == EINTR));
	return copied ? triga_fail(-errno, "cannot write it: %s", strerror(errno)) : 0;
}

int keeper_fall_back(struct keeper *keeper)
{
	int err;

	if (!keeper->saved_steps || keeper->trainer->steps >= keeper->saved_steps + TRIAL_STEPS)
		return 0;
	err = triga_file_write(keeper->path, copy_proven, keeper);
	return err ? triga_fail_in(err, "the weights have diverged, and so may those in %s",
				   keeper->path) :
		     0;
}

// SPDX-License-Identifier: MIT
/* Rings are found in /proc/PID/fd, so the kernel decides who may trace whom. */
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "../cli/text.h"
#include "attach.h"

static int refuse(int32_t pid, int err)
{
	const char *cause = err == -EBUSY  ? "another tracer is attached to it" :
			    err == -EPROTO ? "it has another version of libtriga" :
					     strerror(-err);

	return triga_fail(err, "cannot trace process %d: %s", pid, cause);
}

static int attach(struct reader *reader, struct recorder *recorder, const char *path)
{
	int err;

	reader->fd = ring_open(path, &reader->ring);
	if (reader->fd < 0)
		return reader->fd;
	err = reader_start(reader, recorder);
	if (err) {
		ring_close(reader->ring, reader->fd);
		reader->ring = NULL;
		return err;
	}
	kernel_source_watch(recorder->kernel, reader->pid);
	return 0;
}

static int visit_ring(struct attachments *set, struct recorder *recorder, int32_t pid,
		      const char *path)
{
	struct attached *entry = set->list;
	struct stat status;
	int err;

	if (stat(path, &status))
		return 0;
	while (entry < set->list + set->count && entry->inode != status.st_ino)
		entry++;
	if (entry < set->list + set->count) {
		entry->seen = true;
		return 0;
	}
	if (set->count == MAX_ATTACHED) {
		err = set->overflowed ? 0 :
					triga_fail(-EMFILE, "only %d processes are traced at once",
						   MAX_ATTACHED);
		set->overflowed = true;
		return err;
	}
	*entry = (struct attached){ { .pid = pid }, status.st_ino, true };
	err = attach(&entry->reader, recorder, path);
	/* It is not sealed yet, or has just been closed. */
	if (err == -ENODATA || err == -ENOENT)
		return 0;
	set->count++;
	return err ? refuse(pid, err) : 0;
}

/* Returns 1 if we may not look into the process. */
static int search_process(struct attachments *set, struct recorder *recorder, int32_t pid)
{
	const struct dirent *file;
	char path[32 + NAME_MAX];
	DIR *folder;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	folder = opendir(path);
	if (!folder)
		return errno == ENOENT || errno == ESRCH ? 0 : 1;
	while (!err && (file = readdir(folder))) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%s", pid, file->d_name);
		errno = 0;
		if (ring_is_at(path))
			err = visit_ring(set, recorder, pid, path);
		else if (errno == EACCES)
			err = 1;
	}
	closedir(folder);
	return err;
}

static int search_all(struct attachments *set, struct recorder *recorder)
{
	DIR *folder = opendir("/proc");
	const struct dirent *entry;

	if (!folder)
		return fail_on_path("/proc", "read");
	while ((entry = readdir(folder))) {
		int32_t pid = (int32_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != getpid() && search_process(set, recorder, pid) < 0)
			text_complain("warning: ", triga_error());
	}
	closedir(folder);
	return 0;
}

void attachments_sweep(struct attachments *set, struct recorder *recorder)
{
	size_t kept = 0;

	for (struct attached *entry = set->list; entry < set->list + set->count; entry++) {
		if (entry->seen) {
			entry->seen = false;
			set->list[kept++] = *entry;
		} else if (entry->reader.ring) {
			reader_stop(&entry->reader, recorder);
		}
	}
	set->count = kept;
}

int attachments_search(struct attachments *set, struct recorder *recorder, int32_t pid)
{
	int err = pid ? search_process(set, recorder, pid) : search_all(set, recorder);

	attachments_sweep(set, recorder);
	return err > 0 ? refuse(pid, -EACCES) : err;
}

void attachments_poll(struct attachments *set, struct recorder *recorder)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->list[i].reader.ring)
			reader_poll(&set->list[i].reader, recorder);
	}
}

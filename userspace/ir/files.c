// SPDX-License-Identifier: MIT
/* The files that a graph's constants borrow from. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/stamp.h"
#include "ir/graph.h"

struct mapped_file {
	struct mapped_file *next;
	int fd; /* stays open to notice a write in place */
	void *data;
	size_t bytes;
	struct timespec modified;
	struct digest stamp;
};

static int map(struct mapped_file *file)
{
	struct stat status;

	if (fstat(file->fd, &status))
		return system_fail("cannot examine the file");
	if (S_ISDIR(status.st_mode))
		return triga_fail(-EISDIR, "this is a folder, not a file");
	if (!S_ISREG(status.st_mode))
		return triga_fail(-EINVAL, "this is a pipe or a device, not a regular file");
	if (!status.st_size)
		return triga_fail(-EINVAL, "the file is empty");
	if ((uint64_t)status.st_size > SIZE_MAX / 2)
		return triga_fail(-EFBIG, "the file is too large for this process");
	file->bytes = status.st_size;
	file->modified = status.st_mtim;
	file->stamp = stamp_of_file(file->fd, STAMP_CHANGED);
	file->data = mmap(NULL, file->bytes, PROT_READ, MAP_PRIVATE, file->fd, 0);
	return file->data == MAP_FAILED ? system_fail("cannot map the file") : 0;
}

int triga_graph_map_file(struct triga_graph *graph, const char *path, const void **data,
			 size_t *bytes)
{
	struct mapped_file *file;
	int err;

	if (graph->status)
		return graph->status;
	file = arena_alloc(&graph->arena, 1, sizeof(*file));
	if (!file)
		return -ENOMEM;
	/* O_NONBLOCK: opening a FIFO would wait for a writer. */
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0)
		return system_fail("cannot open the file");
	err = map(file);
	if (err) {
		close(file->fd);
		return err;
	}
	file->next = graph->files;
	graph->files = file;
	*data = file->data;
	*bytes = file->bytes;
	return 0;
}

static struct digest stamp_of_part(const struct mapped_file *file, size_t offset)
{
	struct digester digester = { 0 };

	if (!stamp_is_set(file->stamp))
		return file->stamp;
	digest_add(&digester, &file->stamp, sizeof(file->stamp));
	digest_number(&digester, offset);
	return digest_finish(&digester);
}

bool graph_maps(const struct triga_graph *graph, const void *data, size_t bytes,
		struct digest *stamp)
{
	for (const struct mapped_file *file = graph->files; file; file = file->next) {
		uintptr_t offset = (uintptr_t)data - (uintptr_t)file->data;

		if (offset > file->bytes || bytes > file->bytes - offset)
			continue;
		*stamp = stamp_of_part(file, offset);
		return true;
	}
	return false;
}

bool graph_maps_path(const struct triga_graph *graph, const char *path)
{
	struct stat named, own;

	if (stat(path, &named))
		return false;
	for (const struct mapped_file *file = graph->files; file; file = file->next) {
		if (!fstat(file->fd, &own) && own.st_dev == named.st_dev &&
		    own.st_ino == named.st_ino)
			return true;
	}
	return false;
}

bool graph_has_stamps(const struct triga_graph *graph)
{
	for (const struct mapped_file *file = graph->files; file; file = file->next) {
		if (stamp_is_set(file->stamp))
			return true;
	}
	return false;
}

void graph_flush_files(const struct triga_graph *graph)
{
	for (const struct mapped_file *file = graph->files; file; file = file->next) {
		if (stamp_is_set(file->stamp))
			fdatasync(file->fd);
	}
}

int graph_check_files(const struct triga_graph *graph)
{
	for (const struct mapped_file *file = graph->files; file; file = file->next) {
		struct stat status;

		if (fstat(file->fd, &status))
			return system_fail("cannot examine the file");
		if ((uint64_t)status.st_size != file->bytes ||
		    status.st_mtim.tv_sec != file->modified.tv_sec ||
		    status.st_mtim.tv_nsec != file->modified.tv_nsec)
			return triga_fail(
				-ESTALE, "the file has changed since it was opened; open it again");
	}
	return 0;
}

void graph_borrow_files(struct triga_graph *graph, const struct triga_graph *owner)
{
	struct mapped_file **end = &graph->files;

	while (*end)
		end = &(*end)->next;
	*end = owner->files;
	graph->borrowed_files = owner->files;
}

void graph_unmap_files(struct triga_graph *graph)
{
	for (struct mapped_file *file = graph->files; file != graph->borrowed_files;
	     file = file->next) {
		munmap(file->data, file->bytes);
		close(file->fd);
	}
	graph->files = NULL;
}

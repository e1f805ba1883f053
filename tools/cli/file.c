// SPDX-License-Identifier: MIT
/* Mapping a regular file, or reading anything else to its end. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"

#define MAX_STREAM_MIB 1024

static int read_stream(int fd, struct file *file)
{
	size_t room = 0;
	ssize_t got;

	do {
		if (file->bytes >> 20 >= MAX_STREAM_MIB)
			return triga_fail(-E2BIG, "%s: a pipe must hold less than %d MiB",
					  file->path, MAX_STREAM_MIB);
		if (file->bytes == room) {
			uint8_t *grown;

			room = room ? room * 2 : 65536;
			grown = realloc(file->data, room);
			if (!grown)
				return fail_no_memory();
			file->data = grown;
		}
		got = read(fd, file->data + file->bytes, room - file->bytes);
		if (got < 0)
			return fail_on_path(file->path, "read");
		file->bytes += got;
	} while (got);
	return file->bytes ? 0 : triga_fail(-EINVAL, "%s: the file is empty", file->path);
}

static bool map_regular(int fd, struct file *file)
{
	struct stat status;
	void *data;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_size > PTRDIFF_MAX)
		return false;
	data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return false;
	file->data = data;
	file->bytes = status.st_size;
	file->mapped = true;
	return true;
}

int file_load(const char *path, struct file *file)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int err;

	*file = (struct file){ .path = path };
	if (fd < 0)
		return fail_on_path(path, "open");
	err = map_regular(fd, file) ? 0 : read_stream(fd, file);
	close(fd);
	if (err)
		file_release(file);
	return err;
}

void file_release(struct file *file)
{
	if (file->mapped)
		munmap(file->data, file->bytes);
	else
		free(file->data);
	*file = (struct file){ 0 };
}

bool file_starts_with(const struct file *file, const char *magic)
{
	return file->bytes >= strlen(magic) && !memcmp(file->data, magic, strlen(magic));
}

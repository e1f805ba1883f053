// SPDX-License-Identifier: MIT
/*
 * Importing dma-bufs and apps' buffers. A camera's buffers come round again under new placement
 * ids, so a dma-buf is also known by its inode. An app's handle may be reused, and is not.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver.h"

static size_t whole_pages(uint64_t bytes)
{
	size_t page = sysconf(_SC_PAGESIZE);

	return (bytes + page - 1) / page * page;
}

static int import(struct gpu_device *device, struct gpu_loan *loan, const struct gpu_import *memory)
{
	struct gpu_buffer *buffer;
	int err = gpu_api.import(device, memory, &buffer);

	if (!err) {
		loan->buffer = buffer;
		loan->source = memory->source;
	}
	return err;
}

/* The library's mapping may end before the loan does. A read-only dma-buf fails here. */
static int import_mapping(struct gpu_device *device, struct gpu_loan *loan)
{
	struct gpu_import memory = { GPU_FROM_HOST, -1, .bytes = whole_pages(loan->bytes) };
	int err;

	memory.host = mmap(NULL, memory.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, loan->fd, 0);
	if (memory.host == MAP_FAILED)
		return triga_fail(-EOPNOTSUPP, "it cannot be mapped for writing");
	err = import(device, loan, &memory);
	if (err)
		munmap(memory.host, memory.bytes);
	else
		loan->mapping = memory.host;
	return err;
}

/* Only the loss of the device is an error, since a copy remains. */
static int import_dmabuf(struct gpu_device *device, struct gpu_loan *loan, int fd)
{
	int err = -EOPNOTSUPP;

	loan->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (loan->fd < 0)
		return 0;
	if (device->traits.features & GPU_DMABUF_IMPORT)
		err = import(device, loan,
			     &(struct gpu_import){ GPU_FROM_DMABUF, loan->fd,
						   .bytes = loan->bytes });
	if (err && err != -ENODEV && (device->traits.features & GPU_HOST_IMPORT))
		err = import_mapping(device, loan);
	if (!err)
		return 0;
	triga_log(TRIGA_LOG_DEBUG, "device %s cannot import a dma-buf: %s", gpu_api.name,
		  triga_error());
	close(loan->fd);
	loan->fd = -1;
	return err == -ENODEV ? err : 0;
}

static struct gpu_loan *find_known(const struct gpu_backend *backend, const struct gpu_loan *wanted)
{
	struct gpu_loan *loan;

	for (loan = backend->loans; loan; loan = loan->next) {
		if (loan->id == wanted->id ||
		    (wanted->inode && loan->inode == wanted->inode &&
		     loan->device == wanted->device && loan->bytes == wanted->bytes))
			break;
	}
	return loan;
}

static int add_loan(struct gpu_backend *backend, const struct triga_placement *placement,
		    const struct gpu_loan *wanted, struct gpu_loan **result)
{
	struct gpu_import lent = { GPU_FROM_APP, -1, NULL, placement->handle, wanted->bytes };
	struct gpu_loan *loan = malloc(sizeof(*loan));
	int err;

	if (!loan)
		return gpu_out_of_memory();
	*loan = *wanted;
	err = placement->fd < 0 ? import(backend->device, loan, &lent) :
				  import_dmabuf(backend->device, loan, placement->fd);
	if (err) {
		free(loan);
		return err;
	}
	loan->next = backend->loans;
	backend->loans = loan;
	*result = loan;
	return 0;
}

int gpu_loan_find(struct gpu_backend *backend, const struct triga_placement *placement,
		  struct gpu_loan **result)
{
	struct gpu_loan wanted = { .id = placement->id, .fd = -1 };
	struct gpu_loan *loan = find_known(backend, &wanted);
	struct stat status;
	int err;

	wanted.bytes = placement->offset + placement->bytes;
	if (!loan && placement->fd >= 0 && !fstat(placement->fd, &status)) {
		wanted.device = status.st_dev;
		wanted.inode = status.st_ino;
		loan = find_known(backend, &wanted);
	}
	if (!loan) {
		err = add_loan(backend, placement, &wanted, &loan);
		if (err)
			return err;
	}
	loan->id = placement->id;
	loan->last_job = backend->jobs;
	*result = loan->buffer ? loan : NULL;
	return 0;
}

void gpu_loans_sweep(struct gpu_backend *backend, bool all)
{
	struct gpu_loan **link = &backend->loans, *loan;

	while ((loan = *link)) {
		if (loan->holders ||
		    (!all && !loan->buffer && backend->jobs - loan->last_job < GPU_STALE_JOBS)) {
			link = &loan->next;
			continue;
		}
		*link = loan->next;
		if (loan->buffer)
			gpu_api.release(backend->device, loan->buffer);
		if (loan->mapping)
			munmap(loan->mapping, whole_pages(loan->bytes));
		if (loan->fd >= 0)
			close(loan->fd);
		free(loan);
	}
}

// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>

#include "base/dmabuf.h"
#include "base/text.h"
#include "base/util.h"

#define SYSTEM_HEAP "/dev/dma_heap/system"
#define UDMABUF "/dev/udmabuf"

uint64_t dmabuf_next_id(void)
{
	static atomic_size_t last;

	return atomic_fetch_add(&last, 1) + 1;
}

static int map(struct dmabuf *buffer, int fd)
{
	bool writable = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
	struct stat status;
	void *data;

	if (fstat(fd, &status))
		return system_fail("cannot examine the dma-buf");
	if (status.st_size <= 0 || (uint64_t)status.st_size > PTRDIFF_MAX / 2)
		return triga_fail(-EINVAL, "the file descriptor is not a dma-buf");
	data = mmap(NULL, status.st_size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd,
		    0);
	if (data == MAP_FAILED)
		return system_fail("cannot map the dma-buf");
	*buffer = (struct dmabuf){
		.data = data,
		.bytes = status.st_size,
		.id = dmabuf_next_id(),
		.device = status.st_dev,
		.inode = status.st_ino,
		.fd = fd,
		.writable = writable,
	};
	return 0;
}

int dmabuf_adopt(struct dmabuf *buffer, int fd)
{
	int err = map(buffer, fd);

	if (err)
		close(fd);
	return err;
}

void dmabuf_release(struct dmabuf *buffer)
{
	if (!buffer->data)
		return;
	while (buffer->users)
		dmabuf_end(buffer);
	munmap(buffer->data, buffer->bytes);
	close(buffer->fd);
	*buffer = (struct dmabuf){ 0 };
}

static int from_heap(uint64_t bytes)
{
	struct dma_heap_allocation_data request = { .len = bytes, .fd_flags = O_RDWR | O_CLOEXEC };
	int heap = open(SYSTEM_HEAP, O_RDONLY | O_CLOEXEC);
	int fd;

	if (heap < 0)
		return system_fail(SYSTEM_HEAP);
	fd = ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &request) ? system_fail(SYSTEM_HEAP) :
							   (int)request.fd;
	close(heap);
	return fd;
}

static int wrap_memory(int device, uint64_t bytes)
{
	int memory = memfd_create("triga", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct udmabuf_create request = { memory, UDMABUF_FLAGS_CLOEXEC, 0, bytes };
	int fd = -1;

	if (memory < 0)
		return system_fail(UDMABUF);
	if (!ftruncate(memory, (off_t)bytes) && !fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK))
		fd = ioctl(device, UDMABUF_CREATE, &request);
	if (fd < 0)
		fd = system_fail(UDMABUF);
	close(memory);
	return fd;
}

static int from_udmabuf(uint64_t bytes)
{
	int device = open(UDMABUF, O_RDWR | O_CLOEXEC);
	int fd;

	if (device < 0)
		return system_fail(UDMABUF);
	fd = wrap_memory(device, bytes);
	close(device);
	return fd;
}

int dmabuf_from_system(uint64_t bytes)
{
	struct text causes = { 0 };
	int heap = from_heap(bytes), fd;

	if (heap >= 0)
		return heap;
	text_add(&causes, "", "%s", triga_error());
	fd = from_udmabuf(bytes);
	if (fd >= 0)
		return fd;
	return triga_fail(heap == -ENOMEM || fd == -ENOMEM ? -ENOMEM : -ENODEV,
			  "no listed device makes dma-bufs, and nor does the system: %s; %s",
			  causes.chars, triga_error());
}

static int synchronise(const struct dmabuf *buffer, uint64_t phase, unsigned int access)
{
	struct dma_buf_sync request = { phase };

	if (access & TRIGA_MAP_READ)
		request.flags |= DMA_BUF_SYNC_READ;
	if (access & TRIGA_MAP_WRITE)
		request.flags |= DMA_BUF_SYNC_WRITE;
	while (ioctl(buffer->fd, DMA_BUF_IOCTL_SYNC, &request)) {
		/* Plain shared memory, such as a memfd, has no caches to maintain. */
		if (errno == ENOTTY)
			break;
		if (errno != EINTR && errno != EAGAIN)
			return system_fail("cannot synchronise the dma-buf");
	}
	return 0;
}

int dmabuf_begin(struct dmabuf *buffer, unsigned int access)
{
	int err = 0;

	if ((access & TRIGA_MAP_WRITE) && !buffer->writable)
		return triga_fail(-EACCES, "its dma-buf is read-only");
	if (access & ~buffer->access)
		err = synchronise(buffer, DMA_BUF_SYNC_START, access | buffer->access);
	if (err)
		return err;
	buffer->access |= access;
	buffer->users++;
	return 0;
}

int dmabuf_end(struct dmabuf *buffer)
{
	unsigned int access = buffer->access;

	if (--buffer->users)
		return 0;
	buffer->access = 0;
	return synchronise(buffer, DMA_BUF_SYNC_END, access);
}

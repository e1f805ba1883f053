// SPDX-License-Identifier: MIT
/* Reaching an image's pixels: its buffers, its fence, and the CPU's caches. */
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include <linux/dma-buf.h>
#include <linux/sync_file.h>

#include "picture.h"

#define DEFAULT_FENCE_MS 10000

static bool is_in_dmabufs(const struct picture *picture)
{
	return picture->image.flags & TRIGA_IMAGE_DMABUF;
}

static int measure_dmabuf(struct triga_plane *plane)
{
	struct stat status;

	if (fstat(plane->fd, &status))
		return fail_with_errno("cannot examine the dma-buf");
	if (status.st_size <= 0 || (uint64_t)status.st_size > PTRDIFF_MAX / 2)
		return FAIL(-EINVAL, "file descriptor %d is not a dma-buf", plane->fd);
	if (!plane->data || plane->bytes > (size_t)status.st_size)
		plane->bytes = status.st_size;
	return 0;
}

static int check_buffer(struct picture *picture, unsigned int index)
{
	struct triga_plane *plane = &picture->image.planes[index];
	uint64_t end = plane->offset + picture_extent(picture, index);
	int err = is_in_dmabufs(picture) ? measure_dmabuf(plane) : 0;

	if (err)
		return err;
	if (!is_in_dmabufs(picture) && !plane->data)
		return FAIL(-EINVAL, "its data is NULL");
	if (end > plane->bytes)
		return FAIL(-ENOSPC,
			    "%s of %ux%u with a stride of %" PRIu64 " needs %" PRIu64
			    " bytes, but the buffer has %zu",
			    picture->format->name, picture->image.width, picture->image.height,
			    plane->stride, end, plane->bytes);
	return 0;
}

int picture_check_buffers(struct picture *picture)
{
	for (unsigned int i = 0; i < picture->image.plane_count; i++) {
		int err = check_buffer(picture, i);

		if (err)
			return triga_fail_in(err, "plane %u", i);
	}
	return 0;
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int picture_wait(const struct picture *picture)
{
	int timeout = picture->image.fence_timeout_ms ?: DEFAULT_FENCE_MS, ready;
	struct pollfd fence = { picture->image.fence, POLLIN };
	struct sync_file_info info = { 0 };
	int64_t deadline;

	if (!(picture->image.flags & TRIGA_IMAGE_FENCE))
		return 0;
	if (fence.fd < 0)
		return FAIL(-EBADF, "its fence is %d, which is no file", fence.fd);
	deadline = now_ms() + timeout;
	do {
		ready = poll(&fence, 1, timeout < 0 ? -1 : (int)larger(deadline - now_ms(), 0));
	} while (ready < 0 && errno == EINTR);
	if (ready < 0)
		return fail_with_errno("cannot wait for its fence");
	if (!ready)
		return FAIL(-ETIMEDOUT, "its fence was not signalled in %d ms", timeout);
	if (!(fence.revents & POLLIN))
		return FAIL(-EBADF, "its fence is closed, or can no longer be signalled");
	/* The ioctl fails on other files that can be polled, which carry no error. */
	if (ioctl(fence.fd, SYNC_IOC_FILE_INFO, &info) || info.status >= 0)
		return 0;
	errno = -info.status;
	return fail_with_errno("the work before its fence has failed");
}

static bool shares_last_buffer(const struct picture *picture, unsigned int index)
{
	return index && picture->image.planes[index].fd == picture->image.planes[index - 1].fd;
}

static int synchronise(const struct picture *picture, unsigned int index, uint64_t phase)
{
	struct dma_buf_sync sync = { phase |
				     (picture->writes ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ) };

	if (shares_last_buffer(picture, index))
		return 0;
	/* Plain shared memory, such as a memfd, has no caches to maintain. */
	while (ioctl(picture->image.planes[index].fd, DMA_BUF_IOCTL_SYNC, &sync) &&
	       errno != ENOTTY) {
		if (errno != EINTR && errno != EAGAIN)
			return fail_with_errno("cannot synchronise the dma-buf");
	}
	return 0;
}

static int begin_dmabuf(struct picture *picture, unsigned int index)
{
	struct triga_plane *plane = &picture->image.planes[index];
	int err;

	if (!plane->data && shares_last_buffer(picture, index) && plane[-1].bytes == plane->bytes)
		plane->data = plane[-1].data;
	if (!plane->data) {
		void *data = mmap(NULL, plane->bytes,
				  PROT_READ | (picture->writes ? PROT_WRITE : 0), MAP_SHARED,
				  plane->fd, 0);

		if (data == MAP_FAILED)
			return fail_with_errno("cannot map the dma-buf");
		picture->mappings[index] = data;
		plane->data = data;
	}
	err = synchronise(picture, index, DMA_BUF_SYNC_START);
	picture->begun += !err;
	return err;
}

int picture_open(struct picture *picture, const struct triga_image *image, bool writes)
{
	int err = picture_describe(picture, image);

	picture->writes = writes;
	if (!err)
		err = picture_check_buffers(picture);
	if (!err)
		err = picture_wait(picture);
	for (unsigned int i = 0; !err && i < picture->image.plane_count; i++) {
		const struct triga_plane *plane = &picture->image.planes[i];

		err = is_in_dmabufs(picture) ? begin_dmabuf(picture, i) : 0;
		if (!err)
			picture->rows[i] = (uint8_t *)plane->data + plane->offset;
	}
	return err;
}

int picture_close(struct picture *picture, int err)
{
	for (unsigned int i = 0; i < picture->begun; i++) {
		int ended = synchronise(picture, i, DMA_BUF_SYNC_END);

		err = ended ?: err;
	}
	for (unsigned int i = 0; i < MAX_FORMAT_PLANES; i++) {
		if (picture->mappings[i])
			munmap(picture->mappings[i], picture->image.planes[i].bytes);
	}
	return err;
}

// SPDX-License-Identifier: MIT
/*
 * Stands between the camera example and the kernel. It saves each frame that the example takes,
 * spoils each that it gives back, and makes any mapping of one fault when it is touched. A dma-buf
 * has no read(), so that leaves the CPU no way to the pixels.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xf86drm.h>

#include "../conform/system.h"
#include "triga_accel.h"
#include "witness.h"

#define EXPORT __attribute__((visibility("default")))
#define MAX_PLANES 3
#define SPOILT 0x55

static struct plane {
	uint8_t *bytes; /* the witness's own mapping */
	struct stat status;
	atomic_uint handle; /* on the NPU */
} planes[VIDEO_MAX_FRAME * MAX_PLANES];

static struct witness *witness;
static int camera = -1;

static void *real_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	return (void *)syscall(SYS_mmap, address, bytes, protection, flags, fd, offset);
}

static void *map_shared(int fd, size_t bytes)
{
	void *memory = real_mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

static __attribute__((constructor)) void begin(void)
{
	witness = map_shared(open(WITNESS_FILE, O_RDWR), sizeof(*witness));
}

static struct plane *find_plane(int fd)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return NULL;
	for (size_t i = 0; i < COUNT(planes); i++) {
		if (planes[i].bytes && planes[i].status.st_ino == status.st_ino &&
		    planes[i].status.st_dev == status.st_dev)
			return &planes[i];
	}
	return NULL;
}

EXPORT void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	if (fd >= 0 && (fd == camera || find_plane(fd)) && !witness->cpu_may_read)
		protection = PROT_NONE;
	return real_mmap(address, bytes, protection, flags, fd, offset);
}

static void note_export(const struct v4l2_exportbuffer *request)
{
	struct plane *plane = &planes[request->index * MAX_PLANES + request->plane];

	REQUIRE(!fstat(request->fd, &plane->status));
	plane->bytes = map_shared(request->fd, plane->status.st_size);
}

static void spoil(const struct v4l2_buffer *buffer)
{
	const struct plane *plane = &planes[buffer->index * MAX_PLANES];

	for (int i = 0; i < MAX_PLANES && plane[i].bytes; i++)
		memset(plane[i].bytes, SPOILT, plane[i].status.st_size);
}

static void note_frame(struct v4l2_buffer *buffer)
{
	const struct plane *plane = &planes[buffer->index * MAX_PLANES];
	size_t header = witness->data_offset;

	for (unsigned int i = 0; i < MAX_PLANES && plane[i].bytes; i++) {
		char path[64];

		snprintf(path, sizeof(path), WITNESS_PLANE_FILE, buffer->sequence, i);
		REQUIRE(write_file(path, plane[i].bytes, plane[i].status.st_size) > 0);
		if (!header)
			continue;
		REQUIRE(buffer->m.planes[i].bytesused + header <= (size_t)plane[i].status.st_size);
		memmove(plane[i].bytes + header, plane[i].bytes, buffer->m.planes[i].bytesused);
		buffer->m.planes[i].bytesused += header;
		buffer->m.planes[i].data_offset = header;
	}
	if (witness->taken < witness->damaged) {
		buffer->flags |= V4L2_BUF_FLAG_ERROR;
		spoil(buffer);
	}
	REQUIRE(witness->taken < WITNESS_FRAMES);
	witness->sequences[witness->taken] = buffer->sequence;
	witness->taken++;
}

static void note_import(const struct drm_prime_handle *request)
{
	struct plane *plane = find_plane(request->fd);

	if (plane)
		plane->handle = request->handle;
}

static void forget_import(const struct drm_gem_close *request)
{
	for (size_t i = 0; i < COUNT(planes); i++) {
		if (planes[i].handle == request->handle)
			planes[i].handle = 0;
	}
}

static void note_job(const struct drm_triga_submit *job)
{
	const struct drm_triga_binding *bindings = (void *)(uintptr_t)job->bindings.pointer;
	bool on_frame = false;

	EVENTUALLY(witness->taken >= witness->stall);
	for (size_t i = 0; i < COUNT(planes); i++) {
		for (size_t j = 0; planes[i].handle && j < job->bindings.count; j++)
			on_frame |= bindings[j].handle == planes[i].handle;
	}
	witness->jobs_on_frames += on_frame;
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (request == VIDIOC_QUERYCAP)
		camera = fd;
	else if (request == VIDIOC_QBUF)
		spoil(argument);
	else if (request == DRM_IOCTL_GEM_CLOSE)
		forget_import(argument);
	else if (request == DRM_IOCTL_TRIGA_SUBMIT)
		note_job(argument);
	if (syscall(SYS_ioctl, fd, request, argument))
		return -1;
	if (request == VIDIOC_EXPBUF)
		note_export(argument);
	else if (request == VIDIOC_DQBUF)
		note_frame(argument);
	else if (request == DRM_IOCTL_PRIME_FD_TO_HANDLE)
		note_import(argument);
	return 0;
}

// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "copies.h"

#define LONGEST_CACHE_LINE 256
#define ALL_ADDRESSES ((1ULL << 52) - 1) /* that any CPU has */

/* Both are learnt from the first client, and outlast its node. */
static char device_folder[PATH_MAX];
static size_t slot_size;

static void learn_device(const struct client *client)
{
	uint32_t alignment = limits_of(client).alignment;
	struct stat status;
	char link[64];

	slot_size = alignment > LONGEST_CACHE_LINE ? alignment : LONGEST_CACHE_LINE;
	REQUIRE(!fstat(client->fd, &status));
	snprintf(link, sizeof(link), "/sys/dev/char/%u:%u/device", major(status.st_rdev),
		 minor(status.st_rdev));
	REQUIRE(realpath(link, device_folder));
}

struct client open_subject(int priority)
{
	struct client client = open_client(subject.name, priority);

	if (!slot_size)
		learn_device(&client);
	client.scratch = make_buffer(&client, 2 * slot_size);
	return client;
}

void close_subject(const struct client *client)
{
	REQUIRE(!munmap(client->scratch.words, client->scratch.size) && !close(client->fd));
}

const char *subject_file(const char *name)
{
	static char path[PATH_MAX + 64];

	snprintf(path, sizeof(path), "%s/%s", device_folder, name);
	return path;
}

bool subject_is_suspended(void)
{
	return file_has(subject_file("power/runtime_status"), "suspended");
}

uint32_t import_if_reachable(const struct client *client, int dmabuf)
{
	bool limited = info_of(client).flags & DRM_TRIGA_DEVICE_CONTIGUOUS ||
		       limits_of(client).dma_mask < ALL_ADDRESSES;
	struct drm_prime_handle prime = { .fd = dmabuf };
	int err = call(client, DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime);

	REQUIRE(!err || (err == EADDRNOTAVAIL && limited));
	return err ? 0 : prime.handle;
}

static uint32_t create_program(const struct client *client, struct drm_triga_program_create create)
{
	REQUIRE(!CALL(client, PROGRAM_CREATE, &create));
	return create.handle;
}

uint32_t make_copy(const struct client *client, uint32_t microseconds)
{
	return create_program(client, subject.copy(COPY_BYTES, microseconds));
}

uint32_t make_faulty(const struct client *client, const struct fault *fault)
{
	return fault->program ? create_program(client, fault->program()) : make_copy(client, 0);
}

int count_faults(void)
{
	int count = 0;

	REQUIRE(HANG->cause == DRM_TRIGA_CAUSE_TIMEOUT);
	while (count < MAX_FAULTS && subject.faults[count].cause)
		count++;
	return count;
}

int error_of(const struct fault *fault)
{
	static const int errors[] = {
		[DRM_TRIGA_CAUSE_TIMEOUT] = ETIMEDOUT,
		[DRM_TRIGA_CAUSE_MEMORY] = EFAULT,
		[DRM_TRIGA_CAUSE_COMMAND] = EINVAL,
		[DRM_TRIGA_CAUSE_DEVICE] = EIO,
	};

	REQUIRE(fault->cause < COUNT(errors));
	return errors[fault->cause];
}

bool needs_reset(const struct fault *fault)
{
	return fault->cause == DRM_TRIGA_CAUSE_TIMEOUT || fault->cause == DRM_TRIGA_CAUSE_DEVICE;
}

size_t slot_bytes(void)
{
	return slot_size;
}

struct drm_triga_binding slot(const struct buffer *buffer, int index, uint32_t access)
{
	return (struct drm_triga_binding){ buffer->handle, access, index * slot_size, COPY_BYTES };
}

uint32_t *slot_word(const struct buffer *buffer, int index)
{
	return buffer->words + index * slot_size / sizeof(*buffer->words);
}

static void sync_slot(const struct client *client, const struct buffer *buffer, int index,
		      uint32_t direction)
{
	struct drm_triga_bo_sync sync = { buffer->handle, direction, index * slot_size,
					  COPY_BYTES };

	REQUIRE(!CALL(client, BO_SYNC, &sync));
}

void write_slot(const struct client *client, const struct buffer *buffer, int index, uint32_t value)
{
	*slot_word(buffer, index) = value;
	sync_slot(client, buffer, index, DRM_TRIGA_SYNC_TO_DEVICE);
}

uint32_t read_slot(const struct client *client, const struct buffer *buffer, int index)
{
	sync_slot(client, buffer, index, DRM_TRIGA_SYNC_TO_CPU);
	return *slot_word(buffer, index);
}

struct buffer make_pair(const struct client *client, uint32_t value)
{
	struct buffer pair = make_buffer(client, 2 * slot_size);

	write_slot(client, &pair, 0, value);
	return pair;
}

static int start_on(const struct client *client, struct drm_triga_submit job,
		    const struct buffer *pair)
{
	job.bindings = SLOTS(pair ?: &client->scratch, 0, 1);
	return start_job(client, job);
}

int start_copy(const struct client *client, uint32_t program, const struct buffer *pair,
	       uint64_t tag)
{
	return start_on(client, (struct drm_triga_submit){ .program = program, .tag = tag }, pair);
}

int start_copy_after(const struct client *client, uint32_t program, const struct buffer *pair,
		     int sync_file)
{
	struct drm_triga_sync wait = wait_for(client, sync_file);
	struct drm_triga_submit job = { .program = program, .waits = ARRAY(&wait, 1) };

	return start_on(client, job, pair);
}

bool copies(const struct client *client)
{
	struct buffer pair = make_pair(client, 0x600d);
	uint32_t program = make_copy(client, 0);
	bool right = !finish(start_copy(client, program, &pair, 0)) &&
		     read_slot(client, &pair, 1) == 0x600d;

	free_buffer(client, &pair);
	REQUIRE(!drmCloseBufferHandle(client->fd, program));
	return right;
}

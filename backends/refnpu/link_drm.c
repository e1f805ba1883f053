// SPDX-License-Identifier: MIT
/* The chip behind a node of triga.ko. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include "link.h"
#include "link_absence.h"
#include "triga_accel.h"

#define CALL(fd, name, argument) (drmIoctl(fd, DRM_IOCTL_TRIGA_##name, argument) ? -errno : 0)

const char *const link_name = "npu";

/* DRM gives one handle for all imports of a dma-buf, and does not count them. */
struct link {
	int fd;
	pthread_mutex_t lock; /* guards @imports, and the making and closing of their handles */
	uint32_t *imports; /* counts, by handle */
	size_t import_room;
};

struct link_queue {
	struct link *link;
	int priority;
	uint32_t number; /* 0 after a failure has banned it */
	uint32_t syncobj;
};

static int fail(int err, const char *what)
{
	return triga_fail(err, "cannot %s: %s", what,
			  err == -EDQUOT ? "this client has used up what the module allows it" :
			  err == -ENODEV ? "the device is gone" :
					   strerror(-err));
}

static bool is_reference_npu(int fd, struct drm_triga_device_info *device)
{
	struct drm_triga_dev_query query = { .pointer = (uintptr_t)device,
					     .size = sizeof(*device) };
	drmVersionPtr version = drmGetVersion(fd);
	bool ours = version && !strcmp(version->name, "triga");

	drmFreeVersion(version);
	return ours && !CALL(fd, DEV_QUERY, &query) && !strcmp(device->name, REFNPU_NAME);
}

/* Returns the open node of the reference NPU with this index. libdrm does not list accel nodes. */
static int open_node(unsigned int index, struct drm_triga_device_info *device)
{
	unsigned int left = index;
	char path[TRIGA_NODE_PATH_BYTES];

	for (int minor = -1; (minor = triga_device_next_node(minor, path)) >= 0;) {
		int fd = open(path, O_RDWR | O_CLOEXEC);

		if (fd < 0)
			continue;
		if (is_reference_npu(fd, device) && !left--)
			return fd;
		close(fd);
	}
	return link_explain_absence(index);
}

int link_probe(unsigned int index, struct triga_device_info *info)
{
	struct drm_triga_device_info device = { 0 };
	int fd = open_node(index, &device);

	if (fd < 0)
		return fd;
	close(fd);
	snprintf(info->description, sizeof(info->description), "the reference NPU");
	snprintf(info->version, sizeof(info->version), "commands %u, firmware %.31s",
		 device.command_version, device.firmware);
	return 0;
}

int link_open(unsigned int index, unsigned int threads, struct link **result)
{
	struct drm_triga_device_info device;
	int fd = open_node(index, &device);

	if (fd < 0)
		return fd;
	*result = calloc(1, sizeof(**result));
	if (!*result) {
		close(fd);
		return triga_fail(-ENOMEM, "out of memory");
	}
	(*result)->fd = fd;
	pthread_mutex_init(&(*result)->lock, NULL);
	return 0;
}

void link_close(struct link *link)
{
	close(link->fd);
	pthread_mutex_destroy(&link->lock);
	free(link->imports);
	free(link);
}

/* Until the handle is closed nobody else can import it, so no lock is needed. */
static int allocate(struct link *link, uint64_t bytes)
{
	struct drm_triga_bo_create create = { bytes };
	int err = CALL(link->fd, BO_CREATE, &create), dmabuf = -1;

	if (err)
		return fail(err, "make a buffer");
	if (drmPrimeHandleToFD(link->fd, create.handle, DRM_CLOEXEC | DRM_RDWR, &dmabuf))
		err = fail(-errno, "export a buffer");
	drmCloseBufferHandle(link->fd, create.handle);
	return err ? err : dmabuf;
}

int (*const link_allocate)(struct link *link, uint64_t bytes) = allocate;

int link_buffer_create(struct link *link, uint64_t bytes, struct link_buffer *buffer)
{
	struct drm_triga_bo_create create = { bytes };
	int err = CALL(link->fd, BO_CREATE, &create);
	void *host;

	if (err)
		return fail(err, "make a buffer");
	host = mmap(NULL, create.size, PROT_READ | PROT_WRITE, MAP_SHARED, link->fd,
		    create.mmap_offset);
	if (host == MAP_FAILED) {
		err = fail(-errno, "map a buffer");
		drmCloseBufferHandle(link->fd, create.handle);
		return err;
	}
	*buffer = (struct link_buffer){ host, create.size, create.handle };
	return 0;
}

static int count_import(struct link *link, uint32_t handle)
{
	if (handle >= link->import_room) {
		size_t room = 2 * (size_t)handle;
		uint32_t *grown = reallocarray(link->imports, room, sizeof(*grown));

		if (!grown) {
			drmCloseBufferHandle(link->fd, handle);
			return -ENOMEM;
		}
		memset(grown + link->import_room, 0, (room - link->import_room) * sizeof(*grown));
		link->imports = grown;
		link->import_room = room;
	}
	link->imports[handle]++;
	return 0;
}

int link_buffer_import(struct link *link, int dmabuf, struct link_buffer *buffer)
{
	off_t bytes = lseek(dmabuf, 0, SEEK_END);
	uint32_t handle = 0;
	int err;

	pthread_mutex_lock(&link->lock);
	err = bytes < 0 || drmPrimeFDToHandle(link->fd, dmabuf, &handle) ?
		      -errno :
		      count_import(link, handle);
	pthread_mutex_unlock(&link->lock);
	if (err == -EADDRNOTAVAIL)
		return triga_fail(err, "it is misaligned, or beyond the device's addresses");
	if (err)
		return fail(err, "import a dma-buf");
	*buffer = (struct link_buffer){ .bytes = bytes, .handle = handle };
	return 0;
}

bool link_buffer_borrow(struct link *link, const void *data, uint64_t bytes,
			struct link_buffer *buffer)
{
	return false;
}

int link_program_create(struct link *link, const struct refnpu_command *commands, size_t count,
			struct link_buffer *program)
{
	struct drm_triga_program_create create = { (uintptr_t)commands, count * sizeof(*commands) };
	int err = CALL(link->fd, PROGRAM_CREATE, &create);

	if (err == -ENOEXEC)
		return triga_fail(err, "the kernel refuses command %zu",
				  create.fault_offset / sizeof(*commands));
	if (err)
		return fail(err, "load a program");
	*program = (struct link_buffer){ .bytes = create.size, .handle = create.handle };
	return 0;
}

void link_buffer_destroy(struct link *link, struct link_buffer *buffer)
{
	uint32_t handle = buffer->handle;

	if (buffer->host)
		munmap(buffer->host, buffer->bytes);
	pthread_mutex_lock(&link->lock);
	if (handle &&
	    (handle >= link->import_room || !link->imports[handle] || !--link->imports[handle]))
		drmCloseBufferHandle(link->fd, handle);
	pthread_mutex_unlock(&link->lock);
	*buffer = (struct link_buffer){ 0 };
}

int link_buffer_sync(struct link *link, const struct link_buffer *buffer, bool to_device)
{
	struct drm_triga_bo_sync sync = { buffer->handle,
					  to_device ? DRM_TRIGA_SYNC_TO_DEVICE :
						      DRM_TRIGA_SYNC_TO_CPU,
					  0, buffer->bytes };
	int err = CALL(link->fd, BO_SYNC, &sync);

	return err ? fail(err, "maintain the caches") : 0;
}

static int open_queue(struct link_queue *queue)
{
	struct drm_triga_queue_create create = { .priority = queue->priority };
	int err = CALL(queue->link->fd, QUEUE_CREATE, &create);

	if (err == -EACCES)
		return triga_fail(err, "high priority needs CAP_SYS_NICE");
	if (err)
		return fail(err, "make a queue");
	queue->number = create.queue;
	return 0;
}

static void close_queue(struct link_queue *queue)
{
	if (queue->number)
		drmIoctl(queue->link->fd, DRM_IOCTL_TRIGA_QUEUE_DESTROY,
			 &(struct drm_triga_queue_destroy){ queue->number });
	queue->number = 0;
}

int link_queue_create(struct link *link, int priority, struct link_queue **result)
{
	struct link_queue *queue = calloc(1, sizeof(*queue));
	int err;

	if (!queue)
		return triga_fail(-ENOMEM, "out of memory");
	*queue = (struct link_queue){ link, priority };
	err = drmSyncobjCreate(link->fd, 0, &queue->syncobj) ? fail(-errno, "make a syncobj") :
							       open_queue(queue);
	if (err)
		link_queue_destroy(queue);
	else
		*result = queue;
	return err;
}

void link_queue_destroy(struct link_queue *queue)
{
	close_queue(queue);
	if (queue->syncobj)
		drmSyncobjDestroy(queue->link->fd, queue->syncobj);
	free(queue);
}

static int wait_until_idle(struct link_queue *queue)
{
	return drmSyncobjWait(queue->link->fd, &queue->syncobj, 1, INT64_MAX, 0, NULL);
}

static int explain(const struct drm_triga_queue_query *status, struct link_run *run)
{
	static const char *const causes[] = {
		[DRM_TRIGA_CAUSE_TIMEOUT] = "the job did not end in time, and the device was reset",
		[DRM_TRIGA_CAUSE_MEMORY] = "the device could not reach memory",
		[DRM_TRIGA_CAUSE_COMMAND] = "the device refused a command",
		[DRM_TRIGA_CAUSE_DEVICE] = "the device or its firmware broke down, and was reset",
		[DRM_TRIGA_CAUSE_UNPLUGGED] = "the device is gone",
	};

	run->failed = status->tag - run->tag;
	if (status->cause == DRM_TRIGA_CAUSE_MEMORY || status->cause == DRM_TRIGA_CAUSE_COMMAND)
		run->failed_command = REFNPU_DETAIL_COMMAND(status->detail);
	return triga_fail(status->error, "%s",
			  status->cause <= DRM_TRIGA_CAUSE_UNPLUGGED ? causes[status->cause] :
								       "the job failed");
}

static int submit_all(struct link_queue *queue, const struct link_run *run, size_t *submitted)
{
	struct drm_triga_binding bindings[REFNPU_MAX_BINDINGS] = { 0 };
	struct drm_triga_sync signal = { queue->syncobj };
	struct drm_triga_submit job = {
		.queue = queue->number,
		.bindings = { (uintptr_t)bindings, run->binding_count, sizeof(*bindings) },
		.signals = { (uintptr_t)&signal, 1, sizeof(signal) },
	};
	int err = 0;

	for (size_t i = 0; i < run->binding_count; i++) {
		const struct link_binding *binding = &run->bindings[i];

		if (binding->buffer && binding->buffer->bytes)
			bindings[i] = (struct drm_triga_binding){
				binding->buffer->handle,
				DRM_TRIGA_ACCESS_READ |
					(binding->written ? DRM_TRIGA_ACCESS_WRITE : 0),
				binding->offset, binding->buffer->bytes - binding->offset
			};
	}
	while (*submitted < run->program_count && !err) {
		job.program = run->programs[*submitted].handle;
		job.tag = run->tag + *submitted;
		err = CALL(queue->link->fd, SUBMIT, &job);
		*submitted += !err;
		/* The client has all the jobs that it may, here or in other sessions' queues. */
		if (err == -EBUSY) {
			err = *submitted ? wait_until_idle(queue) : 0;
			usleep(100);
		}
	}
	return err;
}

int link_run(struct link_queue *queue, struct link_run *run)
{
	struct drm_triga_queue_query status = { 0 };
	int err = queue->number ? 0 : open_queue(queue), fd = queue->link->fd, sync_file, lost;
	size_t submitted = 0;

	if (err)
		return err;
	for (size_t i = 0; run->tracer && i < run->program_count; i++)
		run->note(run, i, 0);
	err = submit_all(queue, run, &submitted);
	if (!err && submitted && run->attach &&
	    !drmSyncobjExportSyncFile(fd, queue->syncobj, &sync_file)) {
		triga_fence_attach(*run->attach, sync_file);
		close(sync_file);
	}
	lost = submitted ? wait_until_idle(queue) : 0;
	status.queue = queue->number;
	if (!lost)
		lost = CALL(fd, QUEUE_QUERY, &status);
	if (lost || status.failed)
		close_queue(queue);
	if (status.failed)
		return explain(&status, run);
	return err || lost ? fail(err ? err : lost, "run a job") : 0;
}

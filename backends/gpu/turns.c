// SPDX-License-Identifier: MIT
/* Turns only order work: losing one, or the module, makes no result wrong, so runs go on. */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "api.h"
#include "triga_accel.h"
#include "turns.h"

static int call(int fd, unsigned long request, void *argument)
{
	while (ioctl(fd, request, argument)) {
		if (errno != EINTR && errno != EAGAIN)
			return -errno;
	}
	return 0;
}

static int fail(int err, const char *what)
{
	/* To our callers, -ENODEV means that the GPU is lost. */
	return triga_fail(err == -ENODEV ? -EIO : err, "triga_gpuq cannot %s: %s", what,
			  err == -EDQUOT ? "this client has used up what the module allows it" :
					   strerror(-err));
}

/* 0 unless the node hands out turns. */
static uint32_t count_engines(int fd)
{
	struct drm_triga_device_info info = { 0 };
	struct drm_triga_dev_query query = { .pointer = (uintptr_t)&info, .size = sizeof(info) };
	char name[8] = "";
	struct drm_version version = { .name_len = sizeof(name) - 1, .name = name };

	if (call(fd, DRM_IOCTL_VERSION, &version) || strcmp(name, "triga") != 0 ||
	    call(fd, DRM_IOCTL_TRIGA_DEV_QUERY, &query))
		return 0;
	return info.flags & DRM_TRIGA_DEVICE_TURNS ? info.engine_count : 0;
}

void gpu_node_open(struct gpu_node *node, unsigned int index)
{
	char path[TRIGA_NODE_PATH_BYTES];

	*node = (struct gpu_node){ -1 };
	for (int minor = -1; (minor = triga_device_next_node(minor, path)) >= 0;) {
		int fd = open(path, O_RDWR | O_CLOEXEC);
		uint32_t engines;

		if (fd < 0 && errno == EACCES)
			triga_log(TRIGA_LOG_INFO,
				  "device %s: no permission to ask %s for turns on the GPU",
				  gpu_api.name, path);
		if (fd < 0)
			continue;
		engines = count_engines(fd);
		if (engines) {
			*node = (struct gpu_node){ fd, index % engines };
			return;
		}
		close(fd);
	}
}

void gpu_node_close(struct gpu_node *node)
{
	if (node->fd >= 0)
		close(node->fd);
}

int gpu_node_allocate(const struct gpu_node *node, uint64_t bytes)
{
	struct drm_triga_bo_create create = { bytes };
	struct drm_prime_handle prime = { .flags = DRM_CLOEXEC | DRM_RDWR };
	int err;

	if (node->fd < 0)
		return triga_fail(-EOPNOTSUPP, "it makes no dma-bufs");
	err = call(node->fd, DRM_IOCTL_TRIGA_BO_CREATE, &create);
	if (err)
		return fail(err, "make a buffer");
	prime.handle = create.handle;
	err = call(node->fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime);
	call(node->fd, DRM_IOCTL_GEM_CLOSE, &(struct drm_gem_close){ create.handle });
	return err ? fail(err, "export a buffer") : prime.fd;
}

static int create_queue(struct gpu_queue *queue)
{
	struct drm_triga_queue_create create = { queue->node.engine, queue->priority };
	int err = call(queue->node.fd, DRM_IOCTL_TRIGA_QUEUE_CREATE, &create);

	if (!err)
		queue->number = create.queue;
	return err;
}

static int explain(struct gpu_queue *queue, int err, const char *what)
{
	if (err == -EACCES)
		return triga_fail(err, "high priority needs CAP_SYS_NICE");
	if (err != -ENODEV)
		return err ? fail(err, what) : 0;
	triga_log(TRIGA_LOG_WARNING, "device %s: triga_gpuq is gone, so work takes no more turns",
		  gpu_api.name);
	*queue = (struct gpu_queue){ .node.fd = -1 };
	return 0;
}

int gpu_queue_open(struct gpu_queue *queue, const struct gpu_node *node, int priority)
{
	*queue = (struct gpu_queue){ *node, priority };
	return node->fd < 0 ? 0 : explain(queue, create_queue(queue), "make a queue");
}

void gpu_queue_close(struct gpu_queue *queue)
{
	if (queue->number)
		call(queue->node.fd, DRM_IOCTL_TRIGA_QUEUE_DESTROY,
		     &(struct drm_triga_queue_destroy){ queue->number });
	queue->number = 0;
	queue->turn = 0;
}

/* A turn that lasted too long has got the queue banned. */
static void give_up_queue(struct gpu_queue *queue)
{
	triga_log(
		TRIGA_LOG_WARNING,
		"device %s: a submission outlasted its turn on the GPU; job_us makes shorter ones",
		gpu_api.name);
	gpu_queue_close(queue);
}

static int ask_for_turn(struct gpu_queue *queue, uint64_t tag)
{
	struct drm_triga_turn_begin begin = { .tag = tag, .turn = queue->turn };
	int err = queue->number ? 0 : create_queue(queue);

	begin.queue = queue->number;
	begin.flags = queue->turn ? DRM_TRIGA_TURN_RENEW : 0;
	if (!err)
		err = call(queue->node.fd, DRM_IOCTL_TRIGA_TURN_BEGIN, &begin);
	queue->turn = err ? 0 : begin.turn;
	return err;
}

int gpu_turn_begin(struct gpu_queue *queue, uint64_t tag)
{
	int err;

	if (queue->node.fd < 0)
		return 0;
	err = ask_for_turn(queue, tag);
	if (err == -ETIMEDOUT || err == -ECANCELED) {
		give_up_queue(queue);
		err = ask_for_turn(queue, tag);
	}
	if (err)
		gpu_queue_close(queue);
	return explain(queue, err, "give a turn");
}

void gpu_turn_end(struct gpu_queue *queue, int sync_file)
{
	struct drm_triga_turn_end end = { queue->number, .turn = queue->turn };
	int err;

	if (!queue->turn)
		return;
	if (sync_file >= 0) {
		end.flags = DRM_TRIGA_TURN_ON_FENCE;
		end.sync_file = sync_file;
	}
	err = call(queue->node.fd, DRM_IOCTL_TRIGA_TURN_END, &end);
	/* If the kernel refuses the file, the turn is to be ended again, after the wait. */
	if (err == -EINVAL && sync_file >= 0)
		return;
	queue->turn = 0;
	if (err == -ETIMEDOUT)
		give_up_queue(queue);
	else if (err)
		gpu_queue_close(queue);
}

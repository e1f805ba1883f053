// SPDX-License-Identifier: MIT
/* Running command buffers, and waiting for them. */
#include <fcntl.h>
#include <unistd.h>

#include "device.h"

/* Waking from a sleep takes up to 100 us. A card's host has power to spare, and a phone has not. */
#define DISCRETE_POLL_NS 2000000
#define INTEGRATED_POLL_NS 200000

#define SLEEP_NS 1000000000
#define WAIT_RETRIES 100
#define WAIT_RETRY_US 10000

/* @info has only its semaphores. After 0 the commands run, even if the device is lost by now. */
static int start(struct vk_device *device, struct vk_commands *commands, VkSubmitInfo *info)
{
	static const char action[] = "start the work";
	const struct triga_vulkan_context *app = &device->app;
	VkResult result = device->calls.ResetFences(device->handle, 1, &commands->fence);
	int err;

	if (result == VK_SUCCESS)
		result = device->calls.ResetEvent(device->handle, commands->ended);
	err = vk_check(device, result, action);
	if (err)
		return err;
	info->sType = VK_STRUCTURE_TYPE_SUBMIT_INFO;
	info->commandBufferCount = 1;
	info->pCommandBuffers = &commands->buffer;
	pthread_mutex_lock(&device->queue_lock);
	if (app->lock)
		app->lock(app->user, true);
	result = device->calls.QueueSubmit(device->queue, 1, info, commands->fence);
	if (app->lock)
		app->lock(app->user, false);
	pthread_mutex_unlock(&device->queue_lock);
	return result == VK_SUCCESS ? 0 : vk_check(device, result, action);
}

/*
 * Work that took long the last time is not worth polling for. A wait must follow in any case: only
 * there does Mesa ask the kernel whether it has reset the GPU.
 */
static void poll_fence(struct vk_device *device, const struct vk_commands *commands, uint64_t began)
{
	uint32_t features = device->base.traits.features;
	uint64_t limit = features & GPU_UNIFIED_MEMORY ? INTEGRATED_POLL_NS : DISCRETE_POLL_NS;
	VkResult result = VK_NOT_READY;

	if (device->base.never_spins || (features & GPU_SOFTWARE) ||
	    commands->waited_ns > 2 * limit)
		return;
	while (result == VK_NOT_READY && gpu_now_ns() - began < limit)
		result = device->calls.GetFenceStatus(device->handle, commands->fence);
}

/*
 * A wait can fail for lack of memory while the work goes on, and the caller would then free what
 * it uses. So it is tried again, and a device on which it keeps failing counts as lost.
 */
static VkResult wait_for_fence(struct vk_device *device, const struct vk_commands *commands)
{
	for (int failures = 0; failures < WAIT_RETRIES;) {
		VkResult result = device->calls.WaitForFences(device->handle, 1, &commands->fence,
							      VK_TRUE, SLEEP_NS);

		if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST)
			return result;
		if (device->lost)
			break;
		if (result < 0) {
			failures++;
			usleep(WAIT_RETRY_US);
		}
	}
	return VK_ERROR_DEVICE_LOST;
}

/* A lost device may signal the fence of work that it has not done, but leaves the event unset. */
static int finish(struct vk_device *device, struct vk_commands *commands)
{
	uint64_t began = gpu_now_ns();
	VkResult result;

	poll_fence(device, commands, began);
	result = wait_for_fence(device, commands);
	commands->waited_ns = gpu_now_ns() - began;
	if (result == VK_SUCCESS)
		result = device->calls.GetEventStatus(device->handle, commands->ended);
	if (result >= 0)
		result = result == VK_EVENT_SET ? VK_SUCCESS : VK_ERROR_DEVICE_LOST;
	return vk_check(device, result, "finish the work");
}

int vk_commands_run(struct vk_device *device, struct vk_commands *commands)
{
	VkSubmitInfo info = { 0 };

	return start(device, commands, &info) ?: finish(device, commands);
}

static int import_sync_file(struct vk_device *device, VkSemaphore semaphore, int fd)
{
	static const char action[] = "import a sync_file";
	VkImportSemaphoreFdInfoKHR info = {
		.sType = VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
		.semaphore = semaphore,
		.flags = VK_SEMAPHORE_IMPORT_TEMPORARY_BIT,
		.handleType = SYNC_FILE_HANDLE,
	};
	VkResult result;

	if (!semaphore)
		return triga_fail(-EOPNOTSUPP, "the Vulkan device imports no sync_files");
	/* An import that succeeds takes the fd. */
	info.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (info.fd < 0)
		return triga_fail(-errno, "Vulkan cannot %s: %m", action);
	result = device->calls.ImportSemaphoreFdKHR(device->handle, &info);
	if (result != VK_SUCCESS)
		close(info.fd);
	return vk_check(device, result, action);
}

/* The work is under way, so a failure only means that the caller must wait on the host. */
static int export_sync_file(struct vk_device *device, struct gpu_recording *recording)
{
	VkSemaphoreGetFdInfoKHR info = {
		.sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
		.semaphore = recording->done,
		.handleType = SYNC_FILE_HANDLE,
	};
	int fd;

	if (device->calls.GetSemaphoreFdKHR(device->handle, &info, &fd) != VK_SUCCESS) {
		recording->done_is_signalled = true;
		return -1;
	}
	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

int vk_submit(struct gpu_device *base, struct gpu_recording *recording, int after, int *done)
{
	static const VkPipelineStageFlags stages[2] = { VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
							VK_PIPELINE_STAGE_ALL_COMMANDS_BIT };
	struct vk_device *device = to_device(base);
	bool exports = done && recording->done;
	VkSemaphore waits[2];
	VkSubmitInfo info = {
		.pWaitSemaphores = waits,
		.pWaitDstStageMask = stages,
		.signalSemaphoreCount = exports,
		.pSignalSemaphores = &recording->done,
	};
	int err = 0;

	if (done)
		*done = -1;
	if (after >= 0) {
		err = import_sync_file(device, recording->after, after);
		waits[info.waitSemaphoreCount++] = recording->after;
	}
	/* Only an export or a wait lets a semaphore be signalled again. */
	if (recording->done_is_signalled)
		waits[info.waitSemaphoreCount++] = recording->done;
	if (!err)
		err = start(device, &recording->commands, &info);
	if (err)
		return err;
	recording->done_is_signalled = false;
	if (exports)
		*done = export_sync_file(device, recording);
	return 0;
}

int vk_wait(struct gpu_device *base, struct gpu_recording *recording)
{
	return finish(to_device(base), &recording->commands);
}

int vk_times(struct gpu_device *base, struct gpu_recording *recording, uint64_t *ns)
{
	struct vk_device *device = to_device(base);
	double period = device->physical.properties.limits.timestampPeriod;
	uint64_t *stamps = recording->stamps;
	uint32_t count = recording->count + 1;
	uint64_t mask;
	int err;

	if (!recording->queries)
		return triga_fail(-EINVAL, "the recording is not timed");
	mask = UINT64_MAX >> (64 - device->physical.timestamp_bits);
	err = vk_check(device,
		       device->calls.GetQueryPoolResults(device->handle, recording->queries, 0,
							 count, count * sizeof(*stamps), stamps,
							 sizeof(*stamps), VK_QUERY_RESULT_64_BIT),
		       "read its timestamps");
	for (size_t i = 0; !err && i < recording->count; i++)
		ns[i] = (uint64_t)((double)((stamps[i + 1] - stamps[i]) & mask) * period);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* SUBMIT: all that can fail comes first, and then the job is queued and its fence given out. */
#include <drm/drm_exec.h>
#include <drm/drm_syncobj.h>
#include <linux/dma-fence-chain.h>
#include <linux/dma-fence-unwrap.h>

#include "core.h"

struct signal {
	struct drm_syncobj *syncobj;
	struct dma_fence_chain *chain;
	u64 point;
};

static int read_sync(const struct drm_triga_array *array, u32 index, struct drm_triga_sync *sync)
{
	return triga_array_read(array, index, sync, sizeof(*sync)) ?: sync->flags ? -EINVAL : 0;
}

static int read_binding(struct drm_file *file, const struct drm_triga_array *array, u32 index,
			u32 alignment, struct triga_binding *binding)
{
	struct drm_triga_binding given;
	struct triga_bo *bo;
	int err = triga_array_read(array, index, &given, sizeof(given));

	if (err || !memchr_inv(&given, 0, sizeof(given)))
		return err;
	bo = triga_bo_lookup(file, given.handle, false);
	if (!bo)
		return -ENOENT;
	*binding = (struct triga_binding){ &bo->buffer, given.offset, given.size, given.access };
	if (!given.access || given.access & ~(DRM_TRIGA_ACCESS_READ | DRM_TRIGA_ACCESS_WRITE))
		return -EINVAL;
	if (!IS_ALIGNED(given.offset, alignment) ||
	    !triga_bo_contains(bo, given.offset, given.size))
		return -EINVAL;
	return 0;
}

static int bind_program(struct triga_run *run, struct drm_file *file,
			const struct drm_triga_submit *args, u32 alignment)
{
	struct triga_bo *program = triga_bo_lookup(file, args->program, true);
	struct triga_device *tdev = run->claim.queue->engine->tdev;

	if (!program)
		return -ENOENT;
	run->job.program = (struct triga_binding){ &program->buffer, 0, program->program_bytes,
						   DRM_TRIGA_ACCESS_READ };
	if (program->relocation_count)
		run->job.program.offset =
			run->job.engine * triga_program_stride(tdev, program->program_bytes);
	for (u32 i = 0; i < args->bindings.count; i++) {
		int err = read_binding(file, &args->bindings, i, alignment, &run->bindings[i]);

		if (err)
			return err;
	}
	if (args->bindings.count < program->need_count)
		return -ERANGE;
	for (u32 i = 0; i < program->need_count; i++) {
		if (program->needs[i].size > run->bindings[i].size)
			return -ERANGE;
		if (program->needs[i].access & ~run->bindings[i].access)
			return -EACCES;
	}
	return triga_relocations_check(&run->job);
}

/*
 * Waits are taken apart, since a timeline point signals a moment after the job behind it, and in
 * that moment the engine would go to someone else.
 */
static int watch_fences(struct triga_run *run, struct dma_fence *merged)
{
	u64 own_context = run->claim.queue->entity.fence_context + 1;
	struct dma_fence_unwrap cursor;
	struct dma_fence *fence;
	unsigned int count = 0;

	dma_fence_unwrap_for_each(fence, &cursor, merged)
		count++;
	run->waits = kcalloc(count, sizeof(*run->waits), GFP_KERNEL_ACCOUNT);
	if (!run->waits)
		return -ENOMEM;
	dma_fence_unwrap_for_each(fence, &cursor, merged) {
		struct triga_wait *wait = &run->waits[run->wait_count];

		if (fence->context == own_context)
			continue;
		INIT_LIST_HEAD(&wait->cb.node);
		wait->fence = dma_fence_get(fence);
		wait->run = run;
		run->wait_count++;
	}
	return 0;
}

static int merge_wait(struct drm_file *file, const struct drm_triga_array *waits, u32 index,
		      struct dma_fence **merged)
{
	struct dma_fence *fence, *both;
	struct drm_triga_sync sync;
	int err = read_sync(waits, index, &sync);

	err = err ?: drm_syncobj_find_fence(file, sync.handle, sync.point, 0, &fence);
	if (err)
		return err;
	both = dma_fence_unwrap_merge(*merged, fence);
	dma_fence_put(fence);
	dma_fence_put(*merged);
	*merged = both;
	return both ? 0 : -ENOMEM;
}

static int collect_waits(struct triga_run *run, struct drm_file *file,
			 const struct drm_triga_array *waits)
{
	struct dma_fence *merged;
	int err = 0;

	if (!waits->count)
		return 0;
	merged = dma_fence_get_stub();
	for (u32 i = 0; i < waits->count && !err; i++)
		err = merge_wait(file, waits, i, &merged);
	err = err ?: watch_fences(run, merged);
	dma_fence_put(merged);
	return err;
}

static int collect_signals(struct signal *signals, struct drm_file *file,
			   const struct drm_triga_array *array)
{
	for (u32 i = 0; i < array->count; i++) {
		struct drm_triga_sync sync;
		int err = read_sync(array, i, &sync);

		if (err)
			return err;
		signals[i].point = sync.point;
		signals[i].syncobj = drm_syncobj_find(file, sync.handle);
		if (!signals[i].syncobj)
			return -ENOENT;
		signals[i].chain = sync.point ? dma_fence_chain_alloc() : NULL;
		if (sync.point && !signals[i].chain)
			return -ENOMEM;
	}
	return 0;
}

static void free_signals(struct signal *signals, u32 count)
{
	for (u32 i = 0; signals && i < count && signals[i].syncobj; i++) {
		dma_fence_chain_free(signals[i].chain);
		drm_syncobj_put(signals[i].syncobj);
	}
	kfree(signals);
}

static int reserve_buffers(struct triga_run *run, struct drm_exec *exec)
{
	drm_exec_until_all_locked(exec) {
		for (u32 i = 0; i < run->job.binding_count; i++) {
			struct triga_buffer *buffer = run->bindings[i].buffer;
			int err;

			if (!buffer)
				continue;
			/* Each binding of a buffer adds a fence, and reservations do not add up. */
			err = drm_exec_prepare_obj(exec, &triga_buffer_bo(buffer)->shmem.base,
						   run->job.binding_count);
			drm_exec_retry_on_contention(exec);
			if (err)
				return err;
		}
	}
	return 0;
}

static void publish_fence(struct triga_run *run, struct signal *signals, u32 signal_count)
{
	struct dma_fence *fence = &run->base.s_fence->finished;

	for (u32 i = 0; i < run->job.binding_count; i++) {
		const struct triga_binding *binding = &run->bindings[i];
		enum dma_resv_usage usage = DMA_RESV_USAGE_BOOKKEEP;
		struct triga_bo *bo;

		if (!binding->buffer)
			continue;
		bo = triga_buffer_bo(binding->buffer);
		if (READ_ONCE(bo->exported) || bo->import)
			usage = binding->access & DRM_TRIGA_ACCESS_WRITE ? DMA_RESV_USAGE_WRITE :
									   DMA_RESV_USAGE_READ;
		dma_resv_add_fence(bo->shmem.base.resv, fence, usage);
	}
	for (u32 i = 0; i < signal_count; i++) {
		struct signal *signal = &signals[i];

		if (signal->chain)
			drm_syncobj_add_point(signal->syncobj, signal->chain, fence, signal->point);
		else
			drm_syncobj_replace_fence(signal->syncobj, fence);
		signal->chain = NULL;
	}
}

static int queue_run(struct triga_run *run, struct signal *signals, struct drm_triga_submit *args)
{
	struct triga_queue *queue = run->claim.queue;
	struct drm_exec exec;
	int err;

	mutex_lock(&queue->submit_lock);
	drm_exec_init(&exec, DRM_EXEC_INTERRUPTIBLE_WAIT | DRM_EXEC_IGNORE_DUPLICATES,
		      run->job.binding_count + 1);
	err = reserve_buffers(run, &exec);
	if (!err) {
		drm_sched_job_arm(&run->base);
		publish_fence(run, signals, args->signals.count);
	}
	/* First, since a job that is pushed can end at once and leave these references the last. */
	drm_exec_fini(&exec);
	if (!err)
		args->job = triga_run_push(run);
	mutex_unlock(&queue->submit_lock);
	return err;
}

/* From here until it ends, a job counts against its client and keeps the device powered. */
static int admit_run(struct triga_run *run, struct signal *signals, struct drm_triga_submit *args,
		     u32 job_limit)
{
	CLASS(triga_enter, section)(&run->claim.queue->engine->tdev->drm);
	struct triga_queue *queue = run->claim.queue;
	struct triga_device *tdev = queue->engine->tdev;
	int err;

	if (section < 0)
		return -ENODEV;
	err = atomic_inc_return(&queue->client->jobs) > job_limit ? -EBUSY : triga_power_get(tdev);
	if (!err) {
		err = queue_run(run, signals, args);
		if (err)
			triga_power_put(tdev);
	}
	if (err)
		atomic_dec(&queue->client->jobs);
	return err;
}

int triga_submit_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct triga_device *tdev = to_triga_device(drm);
	struct drm_triga_submit *args = data;
	struct triga_queue *queue __free(triga_queue) = triga_queue_lookup(file, args->queue);
	struct drm_triga_limits limits;
	struct signal *signals;
	struct triga_run *run;
	int err;

	if (tdev->turns)
		return -EOPNOTSUPP;
	if (triga_device_forbidden(tdev, true))
		return -EPERM;
	triga_device_limits(tdev, &limits);
	if (args->flags || args->pad || !triga_array_fits(&args->bindings, limits.bindings) ||
	    !triga_array_fits(&args->waits, limits.syncs) ||
	    !triga_array_fits(&args->signals, limits.syncs))
		return -EINVAL;
	if (!queue)
		return -ENOENT;
	if (READ_ONCE(queue->banned))
		return -ECANCELED;
	run = triga_run_alloc(queue, args->bindings.count, args->tag);
	if (!run)
		return -ENOMEM;

	signals = kcalloc(args->signals.count, sizeof(*signals), GFP_KERNEL);
	err = signals ? bind_program(run, file, args, limits.alignment) : -ENOMEM;
	err = err ?: collect_waits(run, file, &args->waits);
	err = err ?: collect_signals(signals, file, &args->signals);
	err = err ?: admit_run(run, signals, args, limits.jobs);
	if (err)
		triga_run_free(run);
	free_signals(signals, args->signals.count);
	return err;
}

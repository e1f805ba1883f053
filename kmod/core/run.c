// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A job's life: it waits, is granted its engine, runs or is cancelled, signals, and retires. */
#include <linux/wait_bit.h>

#include "trace.h"

/* A scheduler's fence holds this one and points into the engine, for as long as any sync_file. */
struct done_fence {
	struct dma_fence base;
	spinlock_t lock; /* the fence's */
	struct triga_engine *engine;
};

static const char *fence_name(struct dma_fence *fence)
{
	return "triga";
}

static void release_done_fence(struct dma_fence *fence)
{
	triga_engine_put(container_of(fence, struct done_fence, base)->engine);
	dma_fence_free(fence);
	module_put(THIS_MODULE);
}

static const struct dma_fence_ops grant_fence_ops = {
	.get_driver_name = fence_name,
	.get_timeline_name = fence_name,
};

static const struct dma_fence_ops done_fence_ops = {
	.get_driver_name = fence_name,
	.get_timeline_name = fence_name,
	.release = release_done_fence,
};

static int create_fences(struct triga_run *run, struct triga_engine *engine)
{
	struct done_fence *done = kzalloc(sizeof(*done), GFP_KERNEL_ACCOUNT);
	struct dma_fence *grant = kzalloc(sizeof(*grant), GFP_KERNEL_ACCOUNT);
	u64 context = dma_fence_context_alloc(2);

	if (!done || !grant) {
		kfree(done);
		kfree(grant);
		return -ENOMEM;
	}
	__module_get(THIS_MODULE);
	kref_get(&engine->ref);
	done->engine = engine;
	spin_lock_init(&done->lock);
	dma_fence_init(&done->base, &done_fence_ops, &done->lock, context, 1);
	dma_fence_init(grant, &grant_fence_ops, &engine->lock, context + 1, 1);
	run->done = &done->base;
	run->grant = grant;
	return drm_sched_job_add_dependency(&run->base, dma_fence_get(grant));
}

/* drm_sched frees jobs in the order of their start, which would be late for a cancelled one. */
static void release_buffers(struct work_struct *work)
{
	struct triga_run *run = container_of(work, struct triga_run, release);

	for (u32 i = 0; i < run->job.binding_count; i++)
		if (run->bindings[i].buffer)
			triga_bo_put(triga_buffer_bo(run->bindings[i].buffer));
	if (run->job.program.buffer)
		triga_bo_put(triga_buffer_bo(run->job.program.buffer));
}

void triga_run_free(struct triga_run *run)
{
	struct triga_queue *queue = run->claim.queue;

	if (run->claim.number)
		flush_work(&run->release);
	else
		release_buffers(&run->release);
	for (unsigned int i = 0; i < run->wait_count; i++) {
		dma_fence_remove_callback(run->waits[i].fence, &run->waits[i].cb);
		dma_fence_put(run->waits[i].fence);
	}
	if (run->base.s_fence)
		drm_sched_job_cleanup(&run->base);
	dma_fence_put(run->grant);
	dma_fence_put(run->done);
	kfree(run->waits);
	kfree(run);
	triga_queue_put(queue);
}

struct triga_run *triga_run_alloc(struct triga_queue *queue, u32 binding_count, u64 tag)
{
	struct triga_run *run;

	run = kzalloc(struct_size(run, bindings, binding_count), GFP_KERNEL_ACCOUNT);
	if (!run)
		return NULL;
	kref_get(&queue->ref);
	run->claim.queue = queue;
	run->claim.tag = tag;
	run->job.tag = tag;
	run->job.engine = queue->engine->index;
	run->job.client = queue->client->id;
	run->job.binding_count = binding_count;
	run->job.bindings = run->bindings;
	if (triga_sched_job_init(&run->base, &queue->entity, queue->client->id) ||
	    create_fences(run, queue->engine)) {
		triga_run_free(run);
		return NULL;
	}
	return run;
}

static void meet_wait(struct triga_run *run)
{
	struct triga_engine *engine = run->claim.queue->engine;
	unsigned long flags;

	if (!atomic_dec_and_test(&run->unmet))
		return;
	trace_triga_job_ready(&run->claim, 0);
	spin_lock_irqsave(&engine->lock, flags);
	run->claim.ready = true;
	triga_engine_dispatch(engine);
	spin_unlock_irqrestore(&engine->lock, flags);
}

static void wait_signalled(struct dma_fence *fence, struct dma_fence_cb *cb)
{
	meet_wait(container_of(cb, struct triga_wait, cb)->run);
}

/* Hands an armed job over, with its queue's submit_lock held, and returns its number. */
u64 triga_run_push(struct triga_run *run)
{
	struct triga_queue *queue = run->claim.queue;
	u64 number;

	atomic_inc(&queue->engine->tdev->runs);
	spin_lock_irq(&queue->engine->lock);
	number = ++queue->status.submitted;
	run->claim.number = number;
	triga_claim_add(&run->claim);
	spin_unlock_irq(&queue->engine->lock);
	trace_triga_job_submit(&run->claim, 0);

	atomic_set(&run->unmet, run->wait_count + 1);
	for (unsigned int i = 0; i < run->wait_count; i++)
		if (dma_fence_add_callback(run->waits[i].fence, &run->waits[i].cb, wait_signalled))
			meet_wait(run);
	drm_sched_entity_push_job(&run->base);
	meet_wait(run);
	return number;
}

void triga_run_grant(struct triga_claim *claim, bool cancelled)
{
	struct triga_run *run = container_of(claim, struct triga_run, claim);

	run->holds_engine = !cancelled;
	dma_fence_signal_locked(run->grant);
}

void triga_run_end(struct triga_run *run, const struct triga_result *result)
{
	static const struct triga_result cancelled = { .cause = DRM_TRIGA_CAUSE_CANCELLED };
	struct dma_fence *done = dma_fence_get(run->done);
	struct triga_queue *queue = run->claim.queue;
	struct triga_engine *engine = queue->engine;
	bool held = run->holds_engine;
	unsigned long flags;
	int err;

	/* Whoever the fence wakes must find the books in order. */
	spin_lock_irqsave(&engine->lock, flags);
	if (held && engine->start_ns)
		triga_engine_charge(engine, result->cycles);
	err = triga_claim_record(&run->claim,
				 queue->banned && !result->cause ? &cancelled : result);
	spin_unlock_irqrestore(&engine->lock, flags);
	atomic_dec(&queue->client->jobs);
	triga_power_put(engine->tdev);
	INIT_WORK(&run->release, release_buffers);
	queue_work(triga_wq, &run->release);
	trace_triga_job_done(&run->claim, err);

	/* This may free the job and its queue. It comes first so that jobs it readies compete. */
	if (err)
		dma_fence_set_error(done, err);
	dma_fence_signal(done);
	if (held) {
		spin_lock_irqsave(&engine->lock, flags);
		triga_engine_release(engine);
		spin_unlock_irqrestore(&engine->lock, flags);
	}
	dma_fence_put(done);
}

static struct dma_fence *run_job(struct drm_sched_job *job)
{
	struct triga_run *run = container_of(job, struct triga_run, base);
	struct triga_engine *engine = run->claim.queue->engine;

	if (READ_ONCE(engine->gone))
		triga_run_end(run, &(struct triga_result){ .cause = DRM_TRIGA_CAUSE_UNPLUGGED });
	else if (READ_ONCE(run->claim.queue->banned))
		triga_run_end(run, &(struct triga_result){ .cause = DRM_TRIGA_CAUSE_CANCELLED });
	else
		triga_engine_start_job(engine, run);
	return dma_fence_get(run->done);
}

static void retire_work(struct work_struct *work)
{
	triga_run_free(container_of(work, struct triga_run, retire));
}

/* Elsewhere, since freeing takes reservations and may destroy this very scheduler. */
static void free_job(struct drm_sched_job *job)
{
	struct triga_run *run = container_of(job, struct triga_run, base);
	struct triga_device *tdev = run->claim.queue->engine->tdev;

	INIT_WORK(&run->retire, retire_work);
	queue_work(triga_wq, &run->retire);
	if (atomic_dec_and_test(&tdev->runs))
		wake_up_var(&tdev->runs);
}

const struct drm_sched_backend_ops triga_sched_ops = {
	.run_job = run_job,
	.free_job = free_job,
};

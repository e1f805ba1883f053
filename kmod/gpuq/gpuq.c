// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Queues for GPUs that have a driver of their own, on a device node that needs no hardware.
 *
 * We cannot submit to such a GPU, so clients agree to use it in turns. A turn is never a
 * dma_fence, since userspace decides when it ends.
 */
#include <linux/dma-mapping.h>
#include <linux/platform_device.h>
#include <linux/sync_file.h>

#include "../core/trace.h"

static unsigned int gpus = 1;
module_param(gpus, uint, 0444);
MODULE_PARM_DESC(gpus, "How many GPUs to hand out turns on (1 to 8, default 1)");

struct gpu {
	/* Taken before the engine's lock by all who end a turn or set its fence. */
	struct mutex lock;
	struct triga_claim turn; /* has a queue, and a reference to it, while the turn lasts */
	unsigned long deadline;
	struct delayed_work check;
	struct dma_fence *fence; /* that will end the turn */
	struct dma_fence_cb cb;
};

struct waiter {
	struct triga_claim claim;
	wait_queue_head_t wake;
	int result; /* 1 while it waits */
};

static struct gpu gpu_states[TRIGA_MAX_ENGINES];
static struct platform_device *gpuq_device;

static struct gpu *queue_gpu(const struct triga_queue *queue)
{
	return &gpu_states[queue->engine->index];
}

static void gpuq_grant(struct triga_claim *claim, bool cancelled)
{
	struct waiter *waiter = container_of(claim, struct waiter, claim);
	struct triga_queue *queue = claim->queue;
	struct gpu *gpu = queue_gpu(queue);

	if (!cancelled) {
		unsigned long timeout = msecs_to_jiffies(triga_timeout_ms()) + 1;

		kref_get(&queue->ref);
		claim->number = ++queue->status.submitted;
		queue->engine->start_ns = ktime_get_ns();
		gpu->turn = *claim;
		gpu->deadline = jiffies + timeout;
		mod_delayed_work(system_highpri_wq, &gpu->check, timeout);
		trace_triga_turn_begin(claim, 0);
	}
	WRITE_ONCE(waiter->result, cancelled ? -ECANCELED : 0);
	wake_up(&waiter->wake);
}

static void add_waiter(struct waiter *waiter)
{
	waiter->claim.number = waiter->claim.queue->status.submitted + 1;
	trace_triga_turn_request(&waiter->claim, 0);
	triga_claim_add(&waiter->claim);
}

/* There must be a turn. @next, if any, competes for the one after it. */
static void end_turn(struct gpu *gpu, enum drm_triga_cause cause, struct waiter *next)
{
	const struct triga_result result = { .cause = cause };
	struct triga_queue *queue = gpu->turn.queue;
	struct triga_engine *engine = queue->engine;
	int err;

	lockdep_assert_held(&gpu->lock);
	if (gpu->fence) {
		dma_fence_remove_callback(gpu->fence, &gpu->cb);
		dma_fence_put(gpu->fence);
		gpu->fence = NULL;
	}
	spin_lock_irq(&engine->lock);
	cancel_delayed_work(&gpu->check);
	triga_engine_charge(engine, 0);
	err = triga_claim_record(&gpu->turn, &result);
	trace_triga_turn_end(&gpu->turn, err);
	gpu->turn.queue = NULL;
	if (next)
		add_waiter(next);
	triga_engine_release(engine);
	spin_unlock_irq(&engine->lock);
	triga_queue_put(queue);
}

/* A turn begins under the engine's lock alone, but ends only under gpu->lock. */
static struct triga_queue *turn_holder(struct gpu *gpu)
{
	struct triga_device *tdev = platform_get_drvdata(gpuq_device);
	struct triga_engine *engine = tdev->engines[gpu - gpu_states];
	struct triga_queue *holder;

	lockdep_assert_held(&gpu->lock);
	spin_lock_irq(&engine->lock);
	holder = gpu->turn.queue;
	spin_unlock_irq(&engine->lock);
	return holder;
}

static void check_work(struct work_struct *work)
{
	struct gpu *gpu = container_of(work, struct gpu, check.work);

	mutex_lock(&gpu->lock);
	if (turn_holder(gpu)) {
		if (gpu->fence && dma_fence_is_signaled(gpu->fence))
			end_turn(gpu, DRM_TRIGA_CAUSE_NONE, NULL);
		else if (time_after_eq(jiffies, gpu->deadline))
			end_turn(gpu, DRM_TRIGA_CAUSE_TIMEOUT, NULL);
	}
	mutex_unlock(&gpu->lock);
}

static void fence_signalled(struct dma_fence *fence, struct dma_fence_cb *cb)
{
	mod_delayed_work(system_highpri_wq, &container_of(cb, struct gpu, cb)->check, 0);
}

/* Whether a client may end this turn. */
static int check_turn(struct gpu *gpu, struct triga_queue *queue, u64 turn)
{
	if (turn_holder(gpu) == queue && gpu->turn.number == turn && !gpu->fence)
		return 0;
	if (queue->status.failed == turn && queue->status.cause == DRM_TRIGA_CAUSE_TIMEOUT)
		return -ETIMEDOUT;
	return -EINVAL;
}

static int request_turn(struct waiter *waiter, struct drm_triga_turn_begin *args)
{
	struct triga_queue *queue = waiter->claim.queue;
	struct gpu *gpu = queue_gpu(queue);
	int err;

	if (!(args->flags & DRM_TRIGA_TURN_RENEW)) {
		spin_lock_irq(&queue->engine->lock);
		add_waiter(waiter);
		triga_engine_dispatch(queue->engine);
		spin_unlock_irq(&queue->engine->lock);
		return 0;
	}
	mutex_lock(&gpu->lock);
	err = check_turn(gpu, queue, args->turn);
	if (!err) {
		end_turn(gpu, DRM_TRIGA_CAUSE_NONE, waiter);
		args->flags &= ~DRM_TRIGA_TURN_RENEW;
	}
	mutex_unlock(&gpu->lock);
	return err;
}

static int gpuq_begin(struct drm_file *file, struct drm_triga_turn_begin *args)
{
	struct triga_queue *queue __free(triga_queue) = triga_queue_lookup(file, args->queue);
	struct waiter waiter = {
		.claim = { .queue = queue, .tag = args->tag, .ready = true },
		.result = 1,
	};
	ktime_t patience = KTIME_MAX;
	int err;

	if (!queue)
		return -ENOENT;
	if (args->flags & ~DRM_TRIGA_TURN_RENEW || args->deadline_ns < 0)
		return -EINVAL;
	init_waitqueue_head(&waiter.wake);
	err = request_turn(&waiter, args);
	if (err)
		return err;
	if (args->deadline_ns)
		patience = max_t(s64, args->deadline_ns - ktime_get_ns(), 0);
	err = wait_event_interruptible_hrtimeout(waiter.wake, READ_ONCE(waiter.result) <= 0,
						 patience);

	/* The lock also keeps the waiter alive until gpuq_grant() is done with it. */
	spin_lock_irq(&queue->engine->lock);
	if (waiter.result > 0)
		triga_claim_remove(&waiter.claim);
	else
		err = waiter.result;
	spin_unlock_irq(&queue->engine->lock);
	if (!err)
		args->turn = waiter.claim.number;
	return err;
}

static int gpuq_end(struct drm_file *file, struct drm_triga_turn_end *args)
{
	struct triga_queue *queue __free(triga_queue) = triga_queue_lookup(file, args->queue);
	struct dma_fence *fence = NULL;
	struct gpu *gpu;
	int err;

	if (!queue)
		return -ENOENT;
	gpu = queue_gpu(queue);
	if (args->flags == DRM_TRIGA_TURN_ON_FENCE && !args->pad) {
		fence = sync_file_get_fence(args->sync_file);
		if (!fence)
			return -EINVAL;
	} else if (args->flags || args->sync_file || args->pad) {
		return -EINVAL;
	}

	mutex_lock(&gpu->lock);
	err = check_turn(gpu, queue, args->turn);
	if (!err && fence && !dma_fence_add_callback(fence, &gpu->cb, fence_signalled))
		gpu->fence = dma_fence_get(fence);
	else if (!err)
		end_turn(gpu, DRM_TRIGA_CAUSE_NONE, NULL);
	mutex_unlock(&gpu->lock);
	dma_fence_put(fence);
	return err;
}

static void gpuq_revoke(struct triga_queue *queue)
{
	struct gpu *gpu = queue_gpu(queue);

	mutex_lock(&gpu->lock);
	if (turn_holder(gpu) == queue)
		end_turn(gpu, DRM_TRIGA_CAUSE_CANCELLED, NULL);
	mutex_unlock(&gpu->lock);
}

static const struct triga_turn_ops gpuq_turn_ops = {
	.owner = THIS_MODULE,
	.begin = gpuq_begin,
	.end = gpuq_end,
	.revoke = gpuq_revoke,
	.grant = gpuq_grant,
};

static int gpuq_init(void *priv, struct triga_features *features)
{
	strscpy(features->name, "gpuq");
	features->flags = DRM_TRIGA_DEVICE_TURNS;
	for (unsigned int i = 0; i < gpus; i++) {
		snprintf(features->engines[i], sizeof(features->engines[i]), "gpu%u", i);
		mutex_init(&gpu_states[i].lock);
		INIT_DELAYED_WORK(&gpu_states[i].check, check_work);
	}
	return 0;
}

static void gpuq_fini(void *priv)
{
	for (unsigned int i = 0; i < gpus; i++)
		cancel_delayed_work_sync(&gpu_states[i].check);
}

static const struct triga_driver gpuq_table = {
	.init = gpuq_init,
	.fini = gpuq_fini,
};

static int gpuq_probe(struct platform_device *pdev)
{
	dma_set_max_seg_size(&pdev->dev, UINT_MAX);
	return triga_device_add(&pdev->dev, &gpuq_table, NULL, &gpuq_turn_ops);
}

static void gpuq_remove(struct platform_device *pdev)
{
	triga_device_unregister(&pdev->dev);
}

static struct platform_driver gpuq_driver = {
	.probe = gpuq_probe,
	.remove = gpuq_remove,
	.driver = { .name = KBUILD_MODNAME, .suppress_bind_attrs = true },
};

static int __init gpuq_module_init(void)
{
	const struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = PLATFORM_DEVID_NONE,
		.dma_mask = DMA_BIT_MASK(64),
	};
	int err;

	if (!gpus || gpus > TRIGA_MAX_ENGINES) {
		pr_err("triga_gpuq: gpus must be from 1 to %d\n", TRIGA_MAX_ENGINES);
		return -EINVAL;
	}
	gpuq_device = platform_device_register_full(&info);
	if (IS_ERR(gpuq_device))
		return PTR_ERR(gpuq_device);
	err = platform_driver_register(&gpuq_driver);
	if (err)
		platform_device_unregister(gpuq_device);
	return err;
}
module_init(gpuq_module_init);

static void __exit gpuq_module_exit(void)
{
	platform_driver_unregister(&gpuq_driver);
	platform_device_unregister(gpuq_device);
}
module_exit(gpuq_module_exit);

MODULE_DESCRIPTION("Turns on GPUs that have their own driver");
MODULE_LICENSE("Dual MIT/GPL");

// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An engine's hardware: starting a job, its interrupt, and recovery.
 *
 * drm_sched's timeout is not used. An engine has one job at a time, so recovery has no others to
 * stop and restart, and the watchdog shares the scheduler's ordered workqueue, so it needs no
 * lock against the start of a job.
 */
#include <drm/drm_managed.h>
#include <drm/drm_print.h>

#include "trace.h"

/* The job on the hardware, and a cancelled one passing by. */
#define CREDITS 2

static void reset_engine(struct triga_engine *engine, const struct triga_run *run)
{
	struct triga_device *tdev = engine->tdev;
	int err = tdev->driver->reset(tdev->priv, engine->index);

	trace_triga_job_reset(&run->claim, err);
	if (err)
		drm_err_ratelimited(&tdev->drm, "cannot reset %s: error %d\n", engine->name, err);
	engine->broken = err;
	spin_lock_irq(&engine->lock);
	engine->resets++;
	spin_unlock_irq(&engine->lock);
}

static void watchdog_work(struct work_struct *work)
{
	struct triga_engine *engine = container_of(work, struct triga_engine, watchdog.work);
	struct triga_result failure;
	struct triga_run *run;

	spin_lock_irq(&engine->lock);
	run = engine->gone ? NULL : engine->running;
	if (run)
		engine->running = NULL;
	failure = engine->failure;
	spin_unlock_irq(&engine->lock);
	if (!run)
		return;

	if (failure.cause == DRM_TRIGA_CAUSE_TIMEOUT)
		trace_triga_job_timeout(&run->claim, -ETIMEDOUT);
	triga_dump(run, &failure);
	reset_engine(engine, run);
	triga_run_end(run, &failure);
}

static void finish_job(struct triga_engine *engine, const struct triga_result *result)
{
	bool idle = result->cause == DRM_TRIGA_CAUSE_NONE ||
		    result->cause == DRM_TRIGA_CAUSE_MEMORY ||
		    result->cause == DRM_TRIGA_CAUSE_COMMAND;
	struct triga_run *run;
	unsigned long flags;

	spin_lock_irqsave(&engine->lock, flags);
	run = engine->running;
	if (run)
		trace_triga_job_interrupt(&run->claim, 0);
	if (run && idle) {
		engine->running = NULL;
		cancel_delayed_work(&engine->watchdog);
	} else if (run) {
		engine->failure = *result;
		if (result->cause != DRM_TRIGA_CAUSE_TIMEOUT)
			engine->failure.cause = DRM_TRIGA_CAUSE_DEVICE;
		mod_delayed_work(engine->sched.submit_wq, &engine->watchdog, 0);
	}
	spin_unlock_irqrestore(&engine->lock, flags);
	if (run && idle)
		triga_run_end(run, result);
}

void triga_job_done(struct device *dev, unsigned int engine, const struct triga_result *result)
{
	struct triga_device *tdev = dev_get_drvdata(dev);

	if (engine < tdev->engine_count)
		finish_job(tdev->engines[engine], result);
}
EXPORT_SYMBOL_GPL(triga_job_done);

void triga_engine_start_job(struct triga_engine *engine, struct triga_run *run)
{
	static const struct triga_result broken = { .cause = DRM_TRIGA_CAUSE_DEVICE };
	/* The present jiffy may be nearly over. */
	unsigned long timeout = msecs_to_jiffies(triga_timeout_ms()) + 1;
	struct triga_device *tdev = engine->tdev;

	if (engine->broken)
		reset_engine(engine, run);
	if (engine->broken) {
		triga_run_end(run, &broken);
		return;
	}
	triga_relocations_apply(&run->job);
	trace_triga_job_start(&run->claim, 0);
	spin_lock_irq(&engine->lock);
	engine->running = run;
	engine->failure = (struct triga_result){ .cause = DRM_TRIGA_CAUSE_TIMEOUT };
	engine->start_ns = ktime_get_ns();
	mod_delayed_work(engine->sched.submit_wq, &engine->watchdog, timeout);
	spin_unlock_irq(&engine->lock);
	if (tdev->driver->run(tdev->priv, &run->job))
		finish_job(engine, &broken);
}

/* After this, the engine calls the driver no more. */
void triga_engine_stop(struct triga_engine *engine)
{
	spin_lock_irq(&engine->lock);
	engine->gone = true;
	triga_engine_dispatch(engine);
	spin_unlock_irq(&engine->lock);
	if (!engine->tdev->turns)
		flush_workqueue(engine->sched.submit_wq);
}

/* The driver has stopped the hardware, so the memory of its last job is safe to let go. */
void triga_engine_drain(struct triga_engine *engine)
{
	static const struct triga_result unplugged = { .cause = DRM_TRIGA_CAUSE_UNPLUGGED };
	struct triga_run *run;

	cancel_delayed_work_sync(&engine->watchdog);
	spin_lock_irq(&engine->lock);
	run = engine->running;
	engine->running = NULL;
	spin_unlock_irq(&engine->lock);
	if (run)
		triga_run_end(run, &unplugged);
}

static void release_engine(struct kref *ref)
{
	kfree(container_of(ref, struct triga_engine, ref));
}

void triga_engine_put(struct triga_engine *engine)
{
	kref_put(&engine->ref, release_engine);
}

static void destroy_engine(struct drm_device *drm, void *data)
{
	struct triga_engine *engine = data;

	if (!engine->tdev->turns)
		drm_sched_fini(&engine->sched);
	triga_engine_put(engine);
}

int triga_engine_create(struct triga_device *tdev, unsigned int index)
{
	struct triga_engine *engine = kzalloc(sizeof(*engine), GFP_KERNEL);
	int err = 0;

	if (!engine)
		return -ENOMEM;
	kref_init(&engine->ref);
	engine->tdev = tdev;
	engine->index = index;
	engine->round = 1;
	strscpy(engine->name, tdev->features.engines[index]);
	spin_lock_init(&engine->lock);
	INIT_LIST_HEAD(&engine->queues);
	INIT_DELAYED_WORK(&engine->watchdog, watchdog_work);
	init_waitqueue_head(&engine->idle);
	if (!tdev->turns)
		err = triga_sched_init(&engine->sched, &triga_sched_ops, CREDITS, engine->name,
				       tdev->drm.dev);
	if (err) {
		kfree(engine);
		return err;
	}
	tdev->engines[index] = engine;
	return drmm_add_action_or_reset(&tdev->drm, destroy_engine, engine);
}

// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runtime and system suspend. Each unfinished job keeps the device powered. */
#include <linux/pci.h>
#include <linux/pm_runtime.h>

#include "trace.h"

#define AUTOSUSPEND_MS 1000

void triga_power_init(struct triga_device *tdev)
{
	struct device *dev = tdev->drm.dev;

	pm_runtime_set_autosuspend_delay(dev, AUTOSUSPEND_MS);
	pm_runtime_use_autosuspend(dev);
	pm_runtime_mark_last_busy(dev);
	/* PCI enables runtime PM, but forbids it and keeps a reference for the driver to drop. */
	if (dev_is_pci(dev)) {
		pm_runtime_allow(dev);
	} else {
		pm_runtime_get_noresume(dev);
		pm_runtime_set_active(dev);
		pm_runtime_enable(dev);
	}
	pm_runtime_put_autosuspend(dev);
}

/* Leaves the device powered, if it can be. */
void triga_power_fini(struct triga_device *tdev)
{
	struct device *dev = tdev->drm.dev;

	pm_runtime_get_sync(dev);
	pm_runtime_dont_use_autosuspend(dev);
	if (dev_is_pci(dev)) {
		pm_runtime_forbid(dev);
	} else {
		pm_runtime_disable(dev);
		pm_runtime_put_noidle(dev);
	}
}

int triga_power_get(struct triga_device *tdev)
{
	struct device *dev = tdev->drm.dev;

	if (!pm_runtime_resume_and_get(dev))
		return 0;
	pm_runtime_set_suspended(dev); /* forgets the error, so that the next job tries again */
	return -EIO;
}

void triga_power_put(struct triga_device *tdev)
{
	pm_runtime_mark_last_busy(tdev->drm.dev);
	pm_runtime_put_autosuspend(tdev->drm.dev);
}

static int power_off(struct device *dev)
{
	struct triga_device *tdev = dev_get_drvdata(dev);

	return tdev && tdev->driver->power ? tdev->driver->power(tdev->priv, false) : 0;
}

static int power_on(struct device *dev)
{
	struct triga_device *tdev = dev_get_drvdata(dev);
	u64 start_ns = ktime_get_ns();
	int err;

	if (!tdev || !tdev->driver->power)
		return 0;
	err = tdev->driver->power(tdev->priv, true);
	trace_triga_power_resume(tdev, ktime_get_ns() - start_ns, err);
	return err;
}

static void pause_engines(struct triga_device *tdev, bool paused)
{
	for (int i = 0; i < tdev->engine_count; i++) {
		struct triga_engine *engine = tdev->engines[i];

		spin_lock_irq(&engine->lock);
		engine->paused = paused;
		triga_engine_dispatch(engine);
		/* The watchdog bounds this. */
		wait_event_lock_irq(engine->idle, !paused || !engine->holder, engine->lock);
		spin_unlock_irq(&engine->lock);
	}
}

static int triga_suspend(struct device *dev)
{
	struct triga_device *tdev = dev_get_drvdata(dev);
	int err;

	pause_engines(tdev, true);
	err = pm_runtime_status_suspended(dev) ? 0 : power_off(dev);
	if (err)
		pause_engines(tdev, false);
	return err;
}

static int triga_resume(struct device *dev)
{
	struct triga_device *tdev = dev_get_drvdata(dev);
	int err = pm_runtime_status_suspended(dev) ? 0 : power_on(dev);

	for (int i = 0; i < tdev->engine_count && err; i++)
		tdev->engines[i]->broken = true;
	pause_engines(tdev, false);
	return err;
}

const struct dev_pm_ops triga_pm_ops = {
	.suspend = triga_suspend,
	.resume = triga_resume,
	.freeze = triga_suspend,
	.thaw = triga_resume,
	.poweroff = triga_suspend,
	.restore = triga_resume,
	.runtime_suspend = power_off,
	.runtime_resume = power_on,
};
EXPORT_SYMBOL_GPL(triga_pm_ops);

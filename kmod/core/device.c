// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A device's life, from registration to unplug. */
#include <drm/drm_managed.h>
#include <linux/log2.h>
#include <linux/wait_bit.h>

#include "core.h"

static int check_features(struct triga_device *tdev)
{
	const struct triga_features *features = &tdev->features;
	struct device *dev = tdev->drm.dev;

	if (!features->name[0] || !features->engines[0][0])
		return dev_err_probe(dev, -EINVAL, "the driver names no model or no engine\n");
	if (features->bindings > TRIGA_MAX_BINDINGS || !is_power_of_2(features->alignment ?: 1))
		return dev_err_probe(dev, -EINVAL, "the driver's bindings or alignment are bad\n");
	if (!(features->flags & DRM_TRIGA_DEVICE_ISOLATED) && !tdev->turns)
		return dev_err_probe(dev, -EINVAL, "the device does not isolate its clients\n");
	return 0;
}

static int create_engines(struct triga_device *tdev)
{
	for (int i = 0; i < TRIGA_MAX_ENGINES && tdev->features.engines[i][0]; i++) {
		int err = triga_engine_create(tdev, i);

		if (err)
			return err;
		tdev->engine_count++;
	}
	return 0;
}

int triga_device_add(struct device *dev, const struct triga_driver *driver, void *priv,
		     const struct triga_turn_ops *turns)
{
	struct triga_device *tdev;
	int err;

	tdev = devm_drm_dev_alloc(dev, &triga_drm_driver, struct triga_device, drm);
	if (IS_ERR(tdev))
		return PTR_ERR(tdev);
	tdev->driver = driver;
	tdev->priv = priv;
	tdev->turns = turns;
	INIT_LIST_HEAD(&tdev->bos);
	dev_set_drvdata(dev, tdev);

	err = drmm_mutex_init(&tdev->drm, &tdev->bo_lock) ?: driver->init(priv, &tdev->features);
	if (err)
		goto forget;
	err = check_features(tdev) ?: create_engines(tdev);
	if (err)
		goto stop;
	triga_power_init(tdev);
	err = drm_dev_register(&tdev->drm, 0);
	if (!err)
		return 0;

	triga_power_fini(tdev);
stop:
	driver->fini(priv);
forget:
	dev_set_drvdata(dev, NULL);
	return err;
}
EXPORT_SYMBOL_GPL(triga_device_add);

int triga_device_register(struct device *dev, const struct triga_driver *driver, void *priv)
{
	if (!driver->init || !driver->fini || !driver->validate || !driver->run || !driver->reset)
		return dev_err_probe(dev, -EINVAL, "the driver's table lacks a required entry\n");
	return triga_device_add(dev, driver, priv, NULL);
}
EXPORT_SYMBOL_GPL(triga_device_register);

void triga_device_unregister(struct device *dev)
{
	struct triga_device *tdev = dev_get_drvdata(dev);

	drm_dev_unplug(&tdev->drm);
	triga_power_fini(tdev);
	for (int i = 0; i < tdev->engine_count; i++)
		triga_engine_stop(tdev->engines[i]);
	tdev->driver->fini(tdev->priv);
	for (int i = 0; i < tdev->engine_count; i++)
		triga_engine_drain(tdev->engines[i]);
	wait_var_event(&tdev->runs, !atomic_read(&tdev->runs));
	flush_workqueue(triga_wq);

	triga_bo_unmap_all(tdev);
	dev_set_drvdata(dev, NULL);
}
EXPORT_SYMBOL_GPL(triga_device_unregister);

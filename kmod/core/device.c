// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A device's life, from registration to unplug. */
#include <drm/drm_managed.h>
#include <linux/log2.h>
#include <linux/wait_bit.h>

#include "core.h"

#define DRIVER_FLAGS                                                                           \
	(DRM_TRIGA_DEVICE_ISOLATED | DRM_TRIGA_DEVICE_COHERENT | DRM_TRIGA_DEVICE_CONTIGUOUS | \
	 DRM_TRIGA_DEVICE_OPAQUE)

static int check_features(struct triga_device *tdev)
{
	const struct triga_features *features = &tdev->features;
	bool opaque = features->flags & DRM_TRIGA_DEVICE_OPAQUE;
	struct device *dev = tdev->drm.dev;

	if (!features->name[0] || !features->engines[0][0])
		return dev_err_probe(dev, -EINVAL, "the driver names no model or no engine\n");
	if (features->bindings > TRIGA_MAX_BINDINGS || !is_power_of_2(features->alignment ?: 1))
		return dev_err_probe(dev, -EINVAL, "the driver's bindings or alignment are bad\n");
	if (tdev->turns)
		return 0;
	if (features->flags & ~DRIVER_FLAGS)
		return dev_err_probe(dev, -EINVAL, "the driver's flags are bad\n");
	if (opaque != !tdev->driver->validate)
		return dev_err_probe(dev, -EINVAL, "programs must be either validated or opaque\n");
	if (opaque && !(features->flags & DRM_TRIGA_DEVICE_CONTIGUOUS) && !tdev->driver->map)
		return dev_err_probe(dev, -EINVAL, "relocations need contiguous memory or a map\n");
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

/* By this file userspace tells our render nodes from a GPU's, without opening them. */
static ssize_t triga_device_show(struct device *node, struct device_attribute *attr, char *text)
{
	const struct drm_minor *minor = dev_get_drvdata(node);

	return sysfs_emit(text, "%s\n", to_triga_device(minor->dev)->features.name);
}

static DEVICE_ATTR_RO(triga_device);
static struct attribute *node_attrs[] = { &dev_attr_triga_device.attr, NULL };
ATTRIBUTE_GROUPS(node);

int triga_device_add(struct device *dev, const struct triga_driver *driver, void *priv,
		     const struct triga_turn_ops *turns)
{
	bool render = triga_uses_render_node();
	struct triga_device *tdev;
	struct drm_minor *node;
	int err;

	tdev = devm_drm_dev_alloc(dev, render ? &triga_render_driver : &triga_accel_driver,
				  struct triga_device, drm);
	if (IS_ERR(tdev))
		return PTR_ERR(tdev);
	node = render ? tdev->drm.render : tdev->drm.accel;
	node->kdev->groups = node_groups;
	tdev->number = node->index;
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
	if (!driver->init || !driver->fini || !driver->run || !driver->reset)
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

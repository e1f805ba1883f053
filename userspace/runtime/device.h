/* SPDX-License-Identifier: MIT */
/* The drivers of this process, and the names of their devices. */
#ifndef TRIGA_RUNTIME_DEVICE_H
#define TRIGA_RUNTIME_DEVICE_H

#include <triga/device.h>

/* The built-in drivers, from backends/. */
extern const struct triga_device_ops cpu_device_ops;
extern const struct triga_device_ops reference_device_ops;

#define DEVICE_NAME_BYTES sizeof(((struct triga_device_info *)NULL)->name)

/* @ops lives as long as the process. */
struct device {
	const struct triga_device_ops *ops;
	unsigned int index;
	char name[DEVICE_NAME_BYTES];
	struct triga_device_info info; /* only from device_probe() or device_adopt() */
	enum triga_cores cores; /* a cluster has one of these two */
	char cpus[DEVICE_NAME_BYTES];
};

static inline bool device_is_cluster(const struct device *device)
{
	return device->cores != TRIGA_CORES_ALL || device->cpus[0];
}

/* Find a driver by the first @length bytes of @name, and load only its plug-in. It may be NULL. */
int driver_load(const char *name, size_t length, const struct triga_device_ops **ops);

/* The same, but one of Triga's own that is not installed is an error. */
int driver_require(const char *name, size_t length, const struct triga_device_ops **ops);

/* Load all plug-ins but the files that @skips, which may be NULL. Faults are logged at @level. */
int drivers_load(bool (*skips)(const char *file), enum triga_log_level level);

/* Of the drivers that are not built in; NULL past the end. */
const struct triga_device_ops *driver_registered(size_t index);

/* The first device of "auto", and where a node goes that no listed device takes. */
void device_default(struct device *device);

/* Find the device that the first @length bytes of @name call for, if its driver is there. */
int device_find(const char *name, size_t length, struct device *device);

/* See that it exists, and get its info. */
int device_probe(struct device *device);

/* Find and probe a driver's device @unit. Past its last: -ENODEV, with its message, if any. */
int device_probe_unit(const struct triga_device_ops *ops, unsigned int unit, struct device *device);

/* Without a probe, let @device stand for that of an app's @context, and open that. */
int device_adopt(struct device *device, const struct triga_context *context,
		 const struct triga_runtime_options *options, void **runtime);

#endif

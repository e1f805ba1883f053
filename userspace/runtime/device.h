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
};

/* What "auto" means, and where a node goes that no listed device takes. */
void device_default(struct device *device);

/* Find the device that the first @length bytes of @name call for, if its driver is there. */
int device_find(const char *name, size_t length, struct device *device);

/* See that it exists, and get its info. */
int device_probe(struct device *device);

/* Instead let it stand for the device of an app's @context, and open that. */
int device_adopt(struct device *device, const struct triga_context *context,
		 const struct triga_runtime_options *options, void **runtime);

#endif

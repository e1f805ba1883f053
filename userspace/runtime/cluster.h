/* SPDX-License-Identifier: MIT */
/* Some of the CPU's cores as a device: "cpu@big", "cpu@little" or "cpu@0-3+6". */
#ifndef TRIGA_RUNTIME_CLUSTER_H
#define TRIGA_RUNTIME_CLUSTER_H

#include "runtime/device.h"

/* Make @device, which is the CPU, the cluster that the first @length bytes of @name call for. */
int cluster_select(struct device *device, const char *name, size_t length);

/* The same for cluster @index of those that the machine has by itself; false past the last. */
bool cluster_at(struct device *device, size_t index);

/* Narrow @options to the cores of @device, with at most a thread each. They borrow from it. */
int cluster_narrow(const struct device *device, struct triga_runtime_options *options);

#endif

/* SPDX-License-Identifier: MIT */
/* A runtime, as backends see it. */
#ifndef TRIGA_RUNTIME_RUNTIME_H
#define TRIGA_RUNTIME_RUNTIME_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "runtime/device.h"

struct runtime_device {
	struct device device;
	bool opened;
	bool adopted; /* it is that of an app's context */
	void *handle;
	pthread_mutex_t turn; /* held while a job of a mixed plan is on the device */
};

/* The @listed devices are open. A fallback after them is opened when a node first needs it. */
struct triga_runtime {
	atomic_size_t holders;
	pthread_mutex_t lock; /* guards the opening of devices, and the notes */
	struct arena arena;
	struct triga_runtime_options options;
	struct runtime_device *devices;
	size_t device_count;
	size_t listed;
	struct note **notes; /* see notes.c */
	size_t note_count;
	bool automatic; /* "auto" chose the devices */
};

/* Hold @runtime until triga_runtime_destroy(). */
struct triga_runtime *runtime_get(struct triga_runtime *runtime);

/* Get the driver's runtime for device @index. */
int runtime_open(struct triga_runtime *runtime, size_t index, void **handle);

/* Whether a listed device makes dma-bufs and uses them in place; never under "auto". */
bool runtime_prefers_dmabufs(const struct triga_runtime *runtime);

/* The fd of a new dma-buf: from a listed device that makes them, else from the system. */
int runtime_allocate(struct triga_runtime *runtime, uint64_t bytes);

#endif

/* SPDX-License-Identifier: MIT */
/* The devices that "auto" adds to the CPU. */
#ifndef TRIGA_RUNTIME_AUTO_H
#define TRIGA_RUNTIME_AUTO_H

#include "runtime/device.h"

/**
 * struct auto_search - Whom to offer the machine's real devices.
 * @root: stands before /dev and /sys: "" but in tests.
 * @has_gpu: a GPU has been taken, and no further API is to offer it again.
 * @take: gets a probed device, and returns 0 if it keeps it, 1 if not, or an error.
 */
struct auto_search {
	const char *root;
	bool has_gpu;
	int (*take)(void *user, const struct device *device);
	void *user;
};

/* The drivers that come with Triga as plug-ins; NULL past the last. */
const char *auto_known_name(size_t index);

/* For a driver that has no plug-in: fail, and say how to get it, if it is one of those. */
int auto_explain_absence(const char *name, size_t length);

/* Whether @device is a real GPU, by one of the APIs that reach the same ones. */
bool auto_is_gpu(const struct device *device);

/* A device that fails is logged and left out, so the only error is -ENOMEM. */
int auto_search(struct auto_search *search);

#endif

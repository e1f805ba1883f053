/* SPDX-License-Identifier: MIT */
/* A backend: one session's queue and scratch memory on one device of its runtime. */
#ifndef TRIGA_RUNTIME_BACKEND_H
#define TRIGA_RUNTIME_BACKEND_H

#include "base/digest.h"
#include "base/fence.h"
#include "runtime/runtime.h"
#include "runtime/tensor.h"

struct backend {
	struct triga_runtime *runtime;
	size_t index; /* among the runtime's devices */
	const struct device *device;
	struct triga_backend_options options;
	bool started;
	const char *misfit; /* why the model's programs are of no use for a node; or NULL */
	void *handle;
	struct triga_timeline timeline;
	uint64_t submitted; /* the point of the latest job */
	struct triga_tensor scratch; /* shared by all plans and stages, since jobs run in order */
};

void backend_init(struct backend *backend, struct triga_runtime *runtime, size_t index,
		  const struct triga_backend_options *options, struct tensor_owner *owner);

/* Have the driver make its backend, unless it has. */
int backend_start(struct backend *backend);
void backend_destroy(struct backend *backend);

/* What its driver says that it holds. */
uint64_t backend_device_bytes(const struct backend *backend);

/* For a candidate, and as an accepts_fn. @user is a backend, and they start it. */
int backend_supports(void *user, const struct triga_node *node, struct triga_cost *cost);
int backend_accepts(void *user, const struct triga_node *node);

/* Add its device and options, but no versions. */
void backend_digest(struct digester *digester, const struct backend *backend);

/* No job may be unfinished. */
int backend_reserve_scratch(struct backend *backend, uint64_t bytes);

/* Put the device's name in front of the message. Returns @code. */
int backend_fail(const struct backend *backend, int code);

#endif

/* SPDX-License-Identifier: MIT */
/* Tensors: a session's inputs and outputs, and all else that a job or a callback is handed. */
#ifndef TRIGA_RUNTIME_TENSOR_H
#define TRIGA_RUNTIME_TENSOR_H

#include <stdatomic.h>

#include <triga/tensor.h>

#include "base/dmabuf.h"
#include "base/pages.h"
#include "ir/graph.h"
#include "runtime/layout.h"
#include "runtime/tracing.h"

struct device;

enum progress {
	PROGRESS_IDLE,
	PROGRESS_RUNNING,
	PROGRESS_STARTED, /* the same, on the feeder's thread */
	PROGRESS_CANCELLED,
};

/* What tensors know of their session. */
struct tensor_owner {
	const char *name;
	struct triga_runtime *runtime;
	bool strict;
	bool running;
	bool started; /* from triga_session_start() to its wait */
	bool resized; /* an input's shape has changed since the last planning */
	atomic_int progress; /* these two are the fields that any thread may change */
	atomic_bool ending; /* the session is being destroyed */
	struct run_trace trace;
};

enum tensor_role {
	TENSOR_INPUT,
	TENSOR_OUTPUT,
	TENSOR_INNER,
	TENSOR_SHOWN, /* by a step, in the device's memory */
};

enum tensor_content {
	CONTENT_NONE,
	CONTENT_PENDING, /* the run in progress writes it */
	CONTENT_VALID,
};

struct triga_tensor {
	struct tensor_owner *owner;
	enum tensor_role role;
	enum tensor_content content;
	enum triga_type type;
	const char *name;
	const struct triga_shape *declared; /* a session's tensors: what the model says */
	struct stored stored; /* its data is in @pages, @home or bound memory, or is borrowed */
	uint64_t extent; /* the bytes from its first element to the end of its last */
	struct pages pages;
	size_t bound_bytes;
	bool bound; /* to memory or a dma-buf that the user knows of, and that cannot grow */
	unsigned int mapped; /* the access, while it is */

	struct dmabuf buffer;
	struct dmabuf *home; /* @buffer or one that it shares; NULL in host memory */
	uint64_t offset; /* in @home */
	int64_t strides[TRIGA_MAX_RANK]; /* of a bound dma-buf as they were given, in elements */
	bool told[2]; /* by @bound: the log has heard that a device cannot reach its dma-buf */
	bool wants_dmabuf; /* for its own storage */
	bool strided; /* not dense */
	bool staged; /* @pages holds a dense copy, for an access by the CPU */
	bool held; /* by the CPU for a whole plan, and so in host memory as far as jobs know */

	/* An app's buffer that it is bound to, from @offset on; it then has no data on the host. */
	struct {
		const struct device *device; /* NULL if there is none */
		uint64_t handle;
		uint64_t id;
	} lent;
};

/* A dense tensor like @value, without storage. It borrows the name. */
void tensor_init(struct triga_tensor *tensor, struct tensor_owner *owner, enum tensor_role role,
		 const struct triga_value *value);

void tensor_set_shape(struct triga_tensor *tensor, const struct triga_shape *shape);
size_t tensor_bytes(const struct triga_tensor *tensor);

/* The end of every public function that can fail. */
int tensor_result(const struct triga_tensor *tensor, int err);

/* Refuse to change or share the storage, unless it is an idle input's or output's. */
int tensor_check_detachable(const struct triga_tensor *tensor);

/* Put `input "NAME": ` or the like in front of the message. Returns @code. */
int tensor_fail(const struct triga_tensor *tensor, int code);

/* Refuse an input that has not been given its dynamic dimensions. */
int tensor_check_shape(const struct triga_tensor *tensor);

/* Refuse a call that would change the session during a run. */
int owner_check_idle(const struct tensor_owner *owner);

/* Refuse to look at what a started run is changing. */
int owner_check_collected(const struct tensor_owner *owner);

/* Refuse to go on with a run that is cancelled. */
int owner_check_cancel(const struct tensor_owner *owner);

/* Storage, in storage.c */

/* Work out the view and the extent, after a change of shape or storage. */
void tensor_lay_out(struct triga_tensor *tensor);

/* The size of its storage, be it bound or its own. */
size_t tensor_room(const struct triga_tensor *tensor);

/* Refuse bound storage that does not fit the present shape. */
int tensor_check_room(const struct triga_tensor *tensor);

/* Get storage for the present shape, or check that bound storage has the room. */
int tensor_reserve(struct triga_tensor *tensor);

/* Free its own storage, and let go of any that is bound. */
void tensor_release(struct triga_tensor *tensor);

/* Let it lie in @home; if that is empty, nowhere. */
void tensor_place(struct triga_tensor *tensor, struct dmabuf *home, uint64_t offset);

/* Refuse a tensor in an app's buffer that @device, or the host if that is NULL, cannot reach. */
int tensor_check_reach(const struct triga_tensor *tensor, const struct device *device);

bool tensors_overlap(const struct triga_tensor *a, const struct triga_tensor *b);

/*
 * Between these two, the CPU may use dense data at triga_tensor_data(). Without TRIGA_MAP_READ,
 * all of it must be written. They do not nest.
 */
int tensor_begin_access(struct triga_tensor *tensor, unsigned int access);
int tensor_end_access(struct triga_tensor *tensor, bool written);

/* Like pages_reserve(). */
int owner_reserve_dmabuf(const struct tensor_owner *owner, struct dmabuf *buffer, uint64_t bytes);

#endif

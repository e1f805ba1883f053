/* SPDX-License-Identifier: MIT */
/* Tensors: a session's inputs and outputs, and all else that a job or a callback is handed. */
#ifndef TRIGA_RUNTIME_TENSOR_H
#define TRIGA_RUNTIME_TENSOR_H

#include <triga/tensor.h>

#include "base/pages.h"
#include "ir/graph.h"
#include "runtime/layout.h"

/* What tensors know of their session. */
struct tensor_owner {
	const char *name;
	bool running;
	bool resized; /* an input's shape has changed since the last planning */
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
	struct stored stored; /* its data is @pages, bound memory, or borrowed */
	struct pages pages;
	size_t bound_bytes;
	bool bound;
	bool mapped;
};

/* A dense tensor like @value, without storage. It borrows the name. */
void tensor_init(struct triga_tensor *tensor, struct tensor_owner *owner, enum tensor_role role,
		 const struct triga_value *value);

void tensor_set_shape(struct triga_tensor *tensor, const struct triga_shape *shape);
size_t tensor_bytes(const struct triga_tensor *tensor);

/* The size of its storage, be it bound or its own. */
size_t tensor_room(const struct triga_tensor *tensor);

/* Get storage for the present shape, or check that bound memory has the room. */
int tensor_reserve(struct triga_tensor *tensor);

/* Free its own storage; it must not be bound. */
void tensor_release(struct triga_tensor *tensor);

/* Put `input "NAME": ` or the like in front of the message. Returns @code. */
int tensor_fail(const struct triga_tensor *tensor, int code);

/* Refuse an input that has not been given its dynamic dimensions. */
int tensor_check_shape(const struct triga_tensor *tensor);

/* Refuse a call from a callback that would change the session. */
int owner_check_idle(const struct tensor_owner *owner);

#endif

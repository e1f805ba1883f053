/* SPDX-License-Identifier: MIT */
/* Strided copies of any element size. */
#ifndef TRIGA_CPU_OPS_COPY_H
#define TRIGA_CPU_OPS_COPY_H

#include "ops.h"

/* Indices into the strides of a copy's axes. */
enum {
	COPY_TO,
	COPY_FROM
};

/* Copy @rows->length by @along->length elements, on this thread. */
void copy_block(size_t bytes_each, void *to, const void *from, const struct axis *rows,
		const struct axis *along);

/* A planned copy between two views, whose offsets count. All zeros copies nothing. */
struct copy {
	struct sweep sweep;
	size_t bytes_each;
	int64_t to_offset;
	int64_t from_offset;
};

void copy_plan(struct copy *copy, const struct cpu_runtime *runtime, size_t bytes_each,
	       const struct triga_shape *shape, const struct triga_view *to,
	       const struct triga_view *from);
void copy_run(const struct copy *copy, const struct call *call, void *to, const void *from);

/* A copy into the middle of a larger tensor, whose border gets one value, or parts of it. */
struct padded_copy {
	struct copy inside;
	struct copy *borders;
	size_t border_count;
	enum triga_pad_mode mode;
};

/* Set the mode first. A border that reflects or wraps must do so only once. */
int padded_copy_plan(struct padded_copy *copy, struct compiler *compiler,
		     const struct operand *from, const int64_t *before,
		     const struct triga_shape *padded, const struct triga_view *to);

/* @value: one element; NULL for zero. */
void padded_copy_run(const struct padded_copy *copy, const struct call *call, void *to,
		     const void *from, const void *value);

#endif

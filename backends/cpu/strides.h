/* SPDX-License-Identifier: MIT */
/* Questions about views, and loops over several of them at once. */
#ifndef TRIGA_CPU_STRIDES_H
#define TRIGA_CPU_STRIDES_H

#include "cpu.h"

/* The strides of axes of length 1 never matter. */
bool same_strides(const struct triga_shape *shape, const struct triga_view *a,
		  const struct triga_view *b);
bool is_dense(const struct triga_shape *shape, const struct triga_view *view);

/* If the view is contiguous rows along its last axis, evenly spaced, their stride; else -1. */
int64_t row_stride(const struct triga_shape *shape, const struct triga_view *view);

/* The same for an operand; 0 if it is absent. */
int64_t operand_row_stride(const struct step *step, size_t port);

/* For &struct cpu_op.fits: evenly spaced rows; contiguous rows anywhere; anything. */
bool fits_rows(const struct triga_node *node, size_t port, const struct triga_shape *shape,
	       const struct triga_view *view);
bool fits_scattered_rows(const struct triga_node *node, size_t port,
			 const struct triga_shape *shape, const struct triga_view *view);
bool fits_anything(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		   const struct triga_view *view);

/* Scattered rows, which may also be a broadcast that was never made. */
bool fits_broadcast_rows(const struct triga_node *node, size_t port,
			 const struct triga_shape *shape, const struct triga_view *view);

/* The stride of @operand, broadcast, along @axis of a shape of @rank; 0 if it is absent. */
int64_t broadcast_stride(const struct operand *operand, int rank, int axis);

#define NEST_OPERANDS 5

struct axis {
	int64_t length;
	int64_t strides[NEST_OPERANDS];
};

/* Nested loops, the outermost first. All zeros is a nest that runs once. */
struct nest {
	int depth;
	struct axis axes[TRIGA_MAX_RANK];
};

/* Add an inner loop. One of length 1 vanishes, and one that continues the last joins it. */
void nest_push(struct nest *nest, const struct axis *axis);

/* Push the axes from @first to @end of @shape, for @count operands, of which any may be NULL. */
void nest_push_axes(struct nest *nest, const struct triga_shape *shape, int first, int end,
		    const struct operand *const *operands, int count);

/* Take the innermost loop; one of length 1 if there is none. */
struct axis nest_pop(struct nest *nest);
size_t nest_count(const struct nest *nest);
void nest_offsets(const struct nest *nest, size_t index, int64_t offsets[NEST_OPERANDS]);

/* A nest cut into blocks of rows for kernels, and into tasks for threads. */
struct sweep {
	struct nest outer;
	struct axis rows;
	struct axis along;
	size_t block_rows;
	size_t block_length;
	size_t tasks;
};

struct sweep_block {
	const struct sweep *sweep;
	int64_t offsets[NEST_OPERANDS];
	size_t rows;
	size_t length;
};

typedef void (*sweep_fn)(const struct call *call, const void *user,
			 const struct sweep_block *block);

#define SWEEP_WHOLE_ROWS (1u << 0)
#define SWEEP_SQUARE_BLOCKS (1u << 1)

/* Cut a sweep whose loops are set. @cost: the work per element, where a copy is 1. */
void sweep_plan(struct sweep *sweep, const struct cpu_runtime *runtime, size_t cost,
		unsigned int flags);
void sweep_run(const struct sweep *sweep, const struct call *call, sweep_fn visit,
	       const void *user);

/* How many tasks pay for @work, counted in copied elements. */
size_t tasks_for(const struct cpu_runtime *runtime, double work);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Lowering nodes to tasks. An error sticks to the planner and makes all later calls harmless:
 * they give tensors of the right shape without storage. So an op's code checks nothing.
 */
#ifndef GPU_PLANNER_H
#define GPU_PLANNER_H

#include <stdlib.h>
#include <string.h>

#include "plan.h"

#define DIV_ROUND_UP(a, b) (((a) + (b)-1) / (b))
#define ROUND_UP(a, b) (DIV_ROUND_UP(a, b) * (b))

/* So that the kernels' 32-bit indices have room for a grid that is rounded up. */
#define GPU_MAX_ELEMENTS (1 << 30)

struct gpu_planner {
	struct gpu_plan *plan;
	const struct gpu_traits *traits;
	const struct triga_weight_store *model;
	uint32_t variant;
	bool allows_winograd;
	int error;
	const struct triga_node *node; /* being lowered */
	/* By value: */
	const struct triga_node **last_readers;
	struct gpu_tensor *ports; /* of the graph's outputs */
	struct gpu_tensor *places; /* where it should be written, if that is settled */
	struct gpu_tensor *converted; /* an input or constant as real numbers, once made */
};

/* What an op's first input and its output may be. */
enum gpu_types {
	GPU_TYPES_REAL, /* see gpu_is_real() */
	GPU_TYPES_HELD, /* see gpu_is_held() */
	GPU_TYPES_ANY,
};

/*
 * A row of ops/table.c.
 * @check: 0, or -EOPNOTSUPP with the reason; may be NULL. The table has checked the attributes'
 *	size and the @types.
 * @lower: emit the node's tasks, and see that its output gets gpu_output() or gpu_define(). It is
 *	not called if the output is empty, but inputs may be.
 * @lower_empty: emit the checks that a node with an empty output still makes; may be NULL.
 * @needs_float32: whether real numbers of 16 bits would spoil the node; may be NULL.
 */
struct gpu_op {
	int (*check)(const struct gpu_traits *traits, const struct triga_node *node);
	void (*lower)(struct gpu_planner *planner, const struct triga_node *node);
	size_t attrs_bytes;
	enum gpu_types types;
	void (*lower_empty)(struct gpu_planner *planner, const struct triga_node *node);
	bool (*needs_float32)(const struct triga_node *node);
};

const struct gpu_op *gpu_op_find(enum triga_op op);

/* Returns -EOPNOTSUPP. */
int gpu_decline_type(enum triga_type type);

/* planner.c */

/* Make the compile fail with -EOPNOTSUPP, so that the library splits the graph or falls back. */
void gpu_refuse(struct gpu_planner *planner, const char *format, ...) TRIGA_PRINTF(2, 3);
void gpu_fail(struct gpu_planner *planner, int err);

/* Appends an element of zeros, and gives it; or NULL. */
#define GPU_APPEND(planner, array, count) \
	gpu_append(planner, (void **)&(array), &(count), sizeof(*(array)))
void *gpu_append(struct gpu_planner *planner, void **array, size_t *count, size_t size);

/* A guess of a middling GPU, where the API does not tell. */
static inline int64_t gpu_units(const struct gpu_traits *traits)
{
	return traits->units ?: 16;
}

static inline bool gpu_allows_trips(const struct gpu_traits *traits, int64_t trips)
{
	return !traits->loop_trips || trips < traits->loop_trips;
}

/*
 * @groups: none emits nothing.
 * @trips: a bound on the trips of all loops in one thread, where that may be thousands. A loop
 *	takes one more to end, and in that one so does each loop inside it.
 * @flops: where they count for more than the bytes moved.
 * @tuner: if not NULL, it sets the constants that it chooses, the groups and the name.
 */
struct gpu_launch {
	const struct gpu_kernel *kernel;
	const char *name;
	int32_t constants[GPU_CONSTANTS];
	const void *args;
	size_t args_bytes;
	const struct gpu_tensor *slots[GPU_SLOTS];
	int64_t groups;
	int64_t trips;
	gpu_tuner *tuner;
	uint64_t flops;
};

/* A slot is bound to the start of its tensor's storage: the view's offset goes in the arguments. */
void gpu_emit(struct gpu_planner *planner, const struct gpu_launch *launch);

/* The node that is the only use of @value, which is then no output; else NULL. */
const struct triga_node *gpu_sole_reader(const struct gpu_planner *planner,
					 const struct triga_value *value);

/* The size of a group whose threads do not work together; a power of two. */
int32_t gpu_plain_threads(const struct gpu_traits *traits);

/* tensors.c */

/* The types that kernels compute in as real numbers: float32, float16 and bool. */
bool gpu_is_real(enum triga_type type);

/* Integers of 8, 4 and 2 bits, and the bounds of such a type. */
bool gpu_is_narrow(enum triga_type type);
int gpu_lowest(enum triga_type type);
int gpu_highest(enum triga_type type);

/* Whether inner tensors of @type are held as real numbers: it is real or narrow. */
bool gpu_is_held(enum triga_type type);

/* Whether @value is there, and comes only at run time. */
bool gpu_varies(const struct triga_value *value);

/* A value as real numbers, with any strides. NULL gives no tensor. */
struct gpu_tensor gpu_value(struct gpu_planner *planner, const struct triga_value *value);

/* An input or constant of the graph in its own type, or a reshape of one. */
struct gpu_tensor gpu_raw_value(struct gpu_planner *planner, const struct triga_value *value);

/* Where to write @value. It has rows: see gpu_row_stride(). Wider integers are dense. */
struct gpu_tensor gpu_output(struct gpu_planner *planner, const struct triga_value *value);

/* @value is what @tensor holds. */
void gpu_define(struct gpu_planner *planner, const struct triga_value *value,
		const struct gpu_tensor *tensor);

/* Dense real numbers that live from their first task to their last. */
struct gpu_tensor gpu_temporary(struct gpu_planner *planner, const struct triga_shape *shape);

/* 0, or -EOPNOTSUPP if a kernel cannot address so large a tensor. */
int gpu_check_size(const struct gpu_traits *traits, const struct triga_shape *shape,
		   enum triga_type type);

/* A dense tensor in a new storage. */
struct gpu_tensor gpu_new_tensor(struct gpu_planner *planner, enum gpu_home home, uint32_t index,
				 enum triga_type type, const struct triga_shape *shape);

/* A struct gpu_check for the current node. */
struct gpu_tensor gpu_check(struct gpu_planner *planner);

/* If the last axis is dense and all others are as one, the stride of that one; else -1. */
int64_t gpu_row_stride(const struct gpu_tensor *tensor);

/* Whether the last axis is dense, and it, the offset and all other strides are multiples of 4. */
bool gpu_has_quads(const struct gpu_tensor *tensor);

/* A dense copy in @shape, which is no smaller; the rest is 0. */
struct gpu_tensor gpu_duplicate(struct gpu_planner *planner, const struct gpu_tensor *tensor,
				const struct triga_shape *shape);

/* @tensor if it is dense, or has rows; else a dense copy. */
struct gpu_tensor gpu_dense(struct gpu_planner *planner, const struct gpu_tensor *tensor);
struct gpu_tensor gpu_rows(struct gpu_planner *planner, const struct gpu_tensor *tensor);

/* @tensor seen in @shape by NumPy's rule, with strides of 0. */
struct gpu_tensor gpu_broadcast(const struct gpu_tensor *tensor, const struct triga_shape *shape);

bool gpu_is_dense(const struct gpu_tensor *tensor);

/* Whether both are the same elements in the same order. */
bool gpu_same_tensor(const struct gpu_tensor *a, const struct gpu_tensor *b);

/* places.c: let nodes write straight into the outputs and concats that they end up in. */
void gpu_choose_places(struct gpu_planner *planner);

/* constants.c */

/* A copy of @data on the device, as a vector of int32. */
struct gpu_tensor gpu_table(struct gpu_planner *planner, const void *data, size_t bytes);

/* A constant in its own type. */
struct gpu_tensor gpu_raw_constant(struct gpu_planner *planner, const struct triga_value *value);

/* Real numbers that @fill works out from @value alone, in memory that holds zeros. */
struct gpu_tensor gpu_derive(struct gpu_planner *planner, const struct triga_value *value,
			     const struct triga_shape *shape, int (*fill)(void *user, void *data),
			     void *user);

/*
 * A @view of @shape [batch, y, x, terms, columns] into a constant of a held type, in the shape
 * [batch, panels, y, x, @terms, @panel], filled up with zeros. It becomes real numbers, or if @bits
 * is not 0, the codes of kernels/codes.h.
 */
struct gpu_packing {
	struct triga_shape shape;
	struct triga_view view;
	int64_t terms;
	int64_t panel;
	int64_t bits;
};

struct gpu_tensor gpu_pack(struct gpu_planner *planner, const struct triga_value *value,
			   const struct gpu_packing *packing);

/* The same for a whole constant in its own shape. */
struct gpu_tensor gpu_pack_whole(struct gpu_planner *planner, const struct triga_value *value,
				 int bits);

/* The bits of @value's codes if it is a narrow constant; else 0. */
int gpu_code_bits(const struct triga_value *value);

/* All of a constant of a held type, as float32 in memory from malloc(); NULL after a failure. */
float *gpu_read_floats(struct gpu_planner *planner, const struct triga_value *value);

/* ops/copy.c */

/*
 * Copy real numbers between tensors of one rank and any strides. Along an axis on which @to is
 * the longer, the rest becomes 0; @from may be empty, or no tensor if it is.
 */
void gpu_copy(struct gpu_planner *planner, const struct gpu_tensor *from,
	      const struct gpu_tensor *to);

/* The same, but the rest becomes the scalar @filler, unless that is NULL. */
void gpu_copy_filled(struct gpu_planner *planner, const struct gpu_tensor *from,
		     const struct gpu_tensor *to, const struct triga_value *filler);

/*
 * ops/convert.c: between whole dense storages: one of real numbers, and one of a graph's type.
 * Outwards, both may also be integers of one type.
 */
void gpu_convert_in(struct gpu_planner *planner, const struct gpu_tensor *raw,
		    const struct gpu_tensor *real);
void gpu_convert_out(struct gpu_planner *planner, const struct gpu_tensor *real,
		     const struct gpu_tensor *raw);

#endif

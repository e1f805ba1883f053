/* SPDX-License-Identifier: MIT */
/*
 * The graph compiler of the reference NPU.
 *
 * Each node becomes tasks, and each task tiles: load, compute, store. The commands are first
 * written as if they ran one after another. A later pass gives tensors their addresses, and each
 * command the waits that keep that meaning while all four units run at once.
 */
#ifndef NPU_COMPILER_H
#define NPU_COMPILER_H

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../image.h"
#include "engines/cycles.h"

/* A core's SRAM holds two tiles, so that one is loaded while the other is computed. */
#define TILE_BYTES (REFNPU_SRAM_BYTES >> 1)
/* What a tile's operands may add up to, with room for their alignment. */
#define TILE_BUDGET (TILE_BYTES - 1024)
#define TILE_LOADS 6
#define MAX_DIM UINT16_MAX
#define MAX_PROGRAM_COMMANDS (1 << 20)
/* Coordinates are float32, and need bits for their fraction. */
#define MAX_RESIZE_LENGTH 16384

enum home {
	HOME_NONE,
	HOME_ARENA,
	HOME_PORT,
	HOME_CONSTANT,
};

/* Memory that tensors lie in. A constant has a @value, or @data that the compiler made. */
struct storage {
	enum home home;
	enum refnpu_type type;
	uint32_t port;
	const struct triga_value *value;
	float *data;
	uint64_t id; /* the index of @value, or a hash of what @data is made from */
	struct triga_block block;
};

/* A tensor as a strided view of a storage, in elements. Storage 0 stands for no tensor. */
struct ref {
	uint32_t storage;
	struct triga_shape shape;
	struct triga_view view;
};

/* A part of a constant as a tile wants it in SRAM; it is packed in just that form. */
struct piece {
	struct ref source;
	enum refnpu_type type;
	uint64_t offset;
};

/* A command whose address in @storage is not final, and which has no waits yet. */
struct draft {
	struct refnpu_command command;
	uint32_t storage, task, node;
};

struct half {
	struct refnpu_command loads[TILE_LOADS]; /* of its last tile, which need not be repeated */
	uint32_t storages[TILE_LOADS];
	uint32_t task;
};

struct core {
	struct half halves[2];
	unsigned int tiles;
	struct draft store; /* held back until the next tile's loads are under way */
	uint64_t cycles[REFNPU_UNITS]; /* in this job, by estimate */
};

#define VECTOR(type)          \
	struct {              \
		type *at;     \
		size_t count; \
	}

struct compiler {
	const struct npu_request *request;
	int error; /* sticks, and makes all else harmless */
	struct ref *refs; /* by value */

	VECTOR(struct storage) storages;
	VECTOR(struct piece) pieces;
	VECTOR(struct draft) drafts;
	VECTOR(struct npu_job) jobs;
	uint64_t weight_bytes;

	uint32_t node, task;
	size_t first_piece; /* of this task */
	struct core cores[REFNPU_CORES];
	unsigned int core; /* of this tile, as are the rest */
	uint32_t sram_used, load_count;
};

/* Appends to a VECTOR(), and gives the new element, which is zero; or NULL. */
#define APPEND(compiler, vector)                                                       \
	((typeof((vector).at))append(compiler, (void **)&(vector).at, &(vector).count, \
				     sizeof(*(vector).at)))
void *append(struct compiler *compiler, void **array, size_t *count, size_t size);
void refuse(struct compiler *compiler, const char *reason);
void out_of_memory(struct compiler *compiler);

/* ref.c */
struct ref ref_of(struct compiler *compiler, const struct triga_value *value);
struct ref ref_new(struct compiler *compiler, const struct triga_shape *shape,
		   enum refnpu_type type);
/* Gives the node's output its memory: its port, or else new memory, in which a float has @type. */
struct ref ref_output(struct compiler *compiler, const struct triga_node *node,
		      enum refnpu_type type);
/* Takes @data over. Equal ids must mean equal data. */
struct ref ref_data(struct compiler *compiler, float *data, const struct triga_shape *shape,
		    uint64_t id);
struct ref ref_slice(struct ref ref, int axis, int64_t first, int64_t count);
struct ref ref_broadcast(struct ref ref, const struct triga_shape *shape);
/* Axis i of the result is axis @order[i], or a new one of length 1 where that is negative. */
struct ref ref_pick(struct ref ref, int rank, const int *order);
/* Joins the axes from @first up to @end into one, if strides allow; none give one of length 1. */
bool ref_join(struct ref *ref, int first, int end);
struct ref ref_dense_copy(struct compiler *compiler, struct ref ref);

static inline enum refnpu_type ref_type(const struct compiler *compiler, struct ref ref)
{
	return compiler->storages.at[ref.storage].type;
}

static inline bool ref_is_constant(const struct compiler *compiler, struct ref ref)
{
	return compiler->storages.at[ref.storage].home == HOME_CONSTANT;
}

/* REFNPU_ABSENT for no value, and for a type that the device lacks. */
enum refnpu_type type_of(const struct triga_value *value);

static inline bool is_byte(enum refnpu_type type)
{
	return type == REFNPU_INT8 || type == REFNPU_UINT8;
}

static inline int64_t type_bytes(enum refnpu_type type)
{
	return !type ? 0 : is_byte(type) ? 1 : type == REFNPU_FP16 ? 2 : 4;
}

static inline int64_t smaller(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline int64_t steps(int64_t count, int64_t step)
{
	return step > 0 ? (count + step - 1) / step : 0;
}

static inline uint32_t bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* tile.c. The refs here have rank 4. */
void task_begin(struct compiler *compiler);
void job_end(struct compiler *compiler);
void tile_begin(struct compiler *compiler);
/* A byte stands for itself, until its tensor is given another zero point or scale. */
struct refnpu_tensor tile_room(struct compiler *compiler, const uint16_t *dims,
			       enum refnpu_type type);
/* In its own type, unless @halves asks for fp16. No tensor gives an absent operand. */
struct refnpu_tensor tile_load(struct compiler *compiler, struct ref ref, bool halves);
struct refnpu_tensor tile_scalar(struct compiler *compiler, float value, const uint16_t *dims);
void tile_compute(struct compiler *compiler, struct refnpu_command command, uint64_t cycles);
void tile_store(struct compiler *compiler, struct ref ref, struct refnpu_tensor tensor);
struct refnpu_command unclamped(enum refnpu_opcode opcode, int function);
void dims_of(struct ref ref, uint16_t *dims);

/* unary.c */
int unary_check(const struct triga_unary_attrs *unary);
/* The SRAM that it takes beyond its input and output: for each element, and once. */
void unary_room(const struct triga_unary_attrs *unary, int64_t *each, int64_t *once);
/* Makes @command's clamp do the function, if it can. */
bool unary_clamps(const struct triga_unary_attrs *unary, struct refnpu_command *command);
void tile_unary(struct compiler *compiler, const struct triga_unary_attrs *unary,
		struct refnpu_tensor out, struct refnpu_tensor in);
/* A whole task, as exact as fp32, which takes nine times the commands of the table. */
void map_fine_exp(struct compiler *compiler, struct ref out, struct ref a);
void tile_apply(struct compiler *compiler, struct refnpu_command command, struct refnpu_tensor out,
		struct refnpu_tensor a, struct refnpu_tensor b);
void tile_binary(struct compiler *compiler, enum refnpu_elementwise function,
		 struct refnpu_tensor out, struct refnpu_tensor a, struct refnpu_tensor b);

enum map_operand {
	MAP_OUT,
	MAP_A,
	MAP_B,
	MAP_C,
	MAP_OPERANDS
};

/**
 * struct map - A task whose tensors have one shape, and meet element by element.
 * @refs: without MAP_A, @value stands for it.
 * @compute: makes the output's tile of the others. Without it, MAP_A is copied.
 * @each: the SRAM that @compute takes for each element...
 * @once: ...and besides.
 */
struct map {
	struct ref refs[MAP_OPERANDS];
	void (*compute)(struct compiler *compiler, const void *context,
			const struct refnpu_tensor *tile);
	const void *context;
	int64_t each, once;
	float value;
};

/* map.c */
void map_lower(struct compiler *compiler, struct map map);
void map_unary(struct compiler *compiler, const struct triga_unary_attrs *unary, struct ref out,
	       struct ref a);
void map_binary(struct compiler *compiler, enum refnpu_elementwise function, struct ref out,
		struct ref a, struct ref b);
void map_copy(struct compiler *compiler, struct ref out, struct ref in);
void map_fill(struct compiler *compiler, struct ref out, float value);

/* bytes.c: the zero point of a whole tensor, which is 0 for no @value; or why there is none. */
int zero_read(const struct triga_value *value, int16_t *zero);
/* That of input @index, which has passed zero_read(). */
int16_t zero_input(struct compiler *compiler, const struct triga_node *node, size_t index);

/* window.c: an op each of whose output pixels comes from a patch of the input. */
struct windowed {
	enum refnpu_opcode opcode;
	int function;
	struct ref out, in, weights, bias, scale, residual;
	int16_t out_zero, in_zero, weights_zero;
	float divisor; /* of an integer pool's result; else 0 */
	bool refined; /* a float product also takes what fp16 leaves of its factors */
	struct refnpu_window window;
	const float *coordinates[2]; /* of a resize, rising */
	struct triga_unary_attrs activation;
};

/* Whether one output fits a tile, if it comes from @taps in a @span of pixels of @depth values. */
bool window_fits(const struct triga_node *node, int64_t taps, int64_t span, int64_t depth);
void window_lower(struct compiler *compiler, const struct windowed *op);

/*
 * pools.c: run @op with the axes of its tensors joined: those before @first, those up to @middle,
 * those up to @end, and the rest.
 */
void window_lower_joined(struct compiler *compiler, struct windowed op, int first, int middle,
			 int end);

/**
 * struct lowering - An op that the NPU can run.
 * @check: declines what @lower cannot do, with -EOPNOTSUPP and the reason.
 */
struct lowering {
	const char *kernel;
	size_t attrs_bytes;
	int (*check)(const struct triga_node *node);
	void (*lower)(struct compiler *compiler, const struct triga_node *node);
};

extern const struct lowering lower_view, lower_concat, lower_pad, lower_unary, lower_binary,
	lower_cast, lower_gather, lower_reduce, lower_pool, lower_resize, lower_conv, lower_matmul;
extern const struct lowering lower_quantise, lower_dequantise, lower_lookup, lower_integer_binary,
	lower_integer_pool, lower_integer_conv, lower_integer_matmul;

#define DECLINE(...) triga_fail(-EOPNOTSUPP, __VA_ARGS__)

static inline const struct triga_shape *input_shape(const struct triga_node *node, size_t index)
{
	return triga_value_shape(triga_node_input(node, index));
}

static inline const struct triga_shape *output_shape(const struct triga_node *node)
{
	return triga_value_shape(triga_node_output(node, 0));
}

static inline enum refnpu_type input_type(const struct triga_node *node, size_t index)
{
	return type_of(triga_node_input(node, index));
}

static inline struct ref ref_input(struct compiler *compiler, const struct triga_node *node,
				   size_t index)
{
	return ref_of(compiler, triga_node_input(node, index));
}

/* Broadcast to the output's shape. */
static inline struct ref ref_operand(struct compiler *compiler, const struct triga_node *node,
				     size_t index)
{
	return ref_broadcast(ref_input(compiler, node, index), output_shape(node));
}

/* schedule.c: fills in all of @image but its weights. */
int schedule(struct compiler *compiler, struct npu_image *image);

/* pack.c */
uint64_t pack_key(const struct compiler *compiler);
int pack_weights(void *context, void *weights);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The CPU backend.
 *
 * A graph is compiled in three moves: each node gets an operator (ops/), each
 * value gets a place (places.c), and each operator prepares a step for the
 * strides that it was given. A job then only runs the steps in order.
 */
#ifndef TRIGA_CPU_CPU_H
#define TRIGA_CPU_CPU_H

#include <errno.h>

#include <triga/device.h>
#include <triga/pool.h>

#include "kernels.h"

/* For what runs once for a plan: it and its helpers are compiled for size. */
#define COLD __attribute__((cold))

#define OUTPUT_PORT SIZE_MAX
#define KERNEL_NAME_BYTES 40

struct cpu_runtime {
	struct triga_pool *pool;
	const struct kernels *kernels;
	const struct byte_kernels *byte_kernels;
	const struct paired_kernels *paired; /* may be NULL */
	size_t threads;
	size_t cache_bytes; /* of a core's second level */
	int64_t band_rows; /* of all chains that can be; 0 for none, and -1 to go by cost */
};

struct cpu_backend {
	const struct cpu_runtime *runtime;
	enum triga_precision precision;
	enum triga_memory memory;
};

enum area {
	AREA_NONE, /* absent, packed, or inside a chain */
	AREA_INPUT,
	AREA_OUTPUT,
	AREA_SCRATCH,
	AREA_CONSTANT,
};

/* An input or output of a step. The address that it gets has the view's offset in it. */
struct operand {
	const struct triga_value *value;
	struct triga_view view;
	enum area area;
	size_t index; /* of the job's tensor, or of the block of scratch */
	size_t offset; /* in bytes */
	const void *constant;
};

/**
 * struct step - One node, ready to run.
 * @state: the operator's, from compiler_alloc().
 * @shared_bytes, @thread_bytes: the working memory that it asks for, once and per thread.
 * @workspace, @thread_space, @thread_stride: where in the scratch memory it gets them.
 * @chain: NULL unless it runs in one.
 */
struct step {
	const struct triga_node *node;
	const struct cpu_op *op;
	char kernel[KERNEL_NAME_BYTES];
	size_t input_count;
	size_t output_count;
	struct operand *inputs;
	struct operand *outputs;
	void *state;
	uint64_t shared_bytes;
	uint64_t thread_bytes;
	size_t workspace;
	size_t thread_space;
	size_t thread_stride;
	const struct chain *chain;
};

/* One run of a step. */
struct call {
	const struct step *step;
	const struct kernels *kernels;
	struct triga_pool *pool;
	const void **inputs;
	void **outputs;
	char *shared;
	char *per_thread;
};

/* What an execution owns, and what operators need while it is compiled. */
struct compiler {
	const struct cpu_backend *backend;
	const struct cpu_runtime *runtime;
	const struct kernels *kernels;
	const struct triga_compile *request; /* only while it is compiled */
	struct holding *holdings;
	size_t held_bytes;
};

/**
 * struct banding - How a step on images runs a band of rows at a time.
 * @has_window: row y reads @span rows of input 0, from y * @stride - @before on. Else, and of
 *	the other inputs, it reads row y.
 * @ports: bit i is set if input i is read by rows like that.
 * @granule: a band starts at a multiple of this.
 * @cycles: of the whole step, were a vector one float.
 * @copied_bytes: of the whole input, which it copies first.
 * @work_bytes, @work_row_bytes: its working memory, once and for each row of the band.
 */
struct banding {
	bool has_window;
	int64_t span;
	int64_t stride;
	int64_t before;
	uint32_t ports;
	int64_t granule;
	double cycles;
	size_t weight_bytes;
	size_t copied_bytes;
	size_t work_bytes;
	size_t work_row_bytes;
};

/**
 * struct cpu_op - One way to compute nodes.
 * @name: the steps' kernel, unless @prepare says more.
 * @takes: whether it computes @node, in which no tensor is empty but a concat's parts.
 * @fits: whether it can use @view, which is not dense, for input @port or
 *	OUTPUT_PORT. NULL if it needs dense tensors.
 * @overwrites: bit i is set if the output may lie exactly on input i.
 * @banding: may be NULL. For a prepared step of rank 4: false if it has no bands, or else
 *	changes @banding from that of an elementwise op.
 * @run_band: compute rows of an @image on this thread, with @call->shared to work in.
 */
struct cpu_op {
	const char *name;
	bool (*takes)(const struct cpu_backend *backend, const struct triga_node *node);
	bool (*fits)(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		     const struct triga_view *view);
	uint32_t overwrites;
	int (*prepare)(struct compiler *compiler, struct step *step);
	int (*run)(const struct call *call);
	bool (*banding)(const struct step *step, struct banding *banding);
	void (*run_band)(const struct call *call, int64_t image, int64_t first, int64_t end);
};

/* Never NULL: the reference kernels take what is left. */
const struct cpu_op *op_choose(const struct cpu_backend *backend, const struct triga_node *node);
extern const struct cpu_op reference_op;

/* Zeroed memory that lives as long as the execution; on failure NULL, with a message. */
void *compiler_alloc(struct compiler *compiler, size_t count, size_t bytes_each);

/* Turns the dense data of a constant into all @bytes of its packed form. */
typedef void (*pack_fn)(const void *recipe, const void *data, void *packed);

/*
 * Get the packed form of @constant, which sessions share. The first @recipe_bytes of @recipe
 * start with a name for the form, hold all else that decides it, and have no padding or pointer.
 */
int compiler_pack(struct compiler *compiler, struct operand *constant, pack_fn pack,
		  const void *recipe, size_t recipe_bytes, uint64_t bytes, const void **packed);

/* Make @constant readable as it is. */
int compiler_load(struct compiler *compiler, struct operand *constant);
void compiler_release(struct compiler *compiler);

int cpu_execution_create(void *backend, struct triga_compile *request, void **execution);
void cpu_execution_destroy(void *execution);
void cpu_execution_describe(void *execution, size_t index, struct triga_step_info *info);
int cpu_execution_run(void *execution, const struct triga_job *job);

static inline int out_of_memory(void)
{
	triga_fail(-ENOMEM, "out of memory");
	return -ENOMEM;
}

static inline int64_t min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline size_t divide_up(size_t number, size_t divisor)
{
	return (number + divisor - 1) / divisor;
}

/* In 64 bits, as are sizes that come of it: padding may take a tensor past a 32-bit size_t. */
static inline uint64_t round_up(uint64_t number, size_t multiple)
{
	if (number > SIZE_MAX - multiple && sizeof(size_t) < sizeof(number))
		return (number + multiple - 1) / multiple * multiple;
	return (uint64_t)divide_up(number, multiple) * multiple;
}

/* Where part @index starts when @total is cut into @parts that differ by one at most. */
static inline size_t part_start(size_t total, size_t parts, size_t index)
{
	return total / parts * index + total % parts * index / parts;
}

static inline const struct triga_shape *input_shape(const struct triga_node *node, size_t index)
{
	return triga_value_shape(triga_node_input(node, index));
}

static inline const struct triga_shape *output_shape(const struct triga_node *node)
{
	return triga_value_shape(triga_node_output(node, 0));
}

static inline const struct triga_shape *shape_of(const struct operand *operand)
{
	return triga_value_shape(operand->value);
}

static inline size_t element_bytes(const struct triga_value *value)
{
	return triga_type_bits(triga_value_type(value)) / 8;
}

static inline const void *call_input(const struct call *call, size_t index)
{
	return index < call->step->input_count ? call->inputs[index] : NULL;
}

static inline void *call_thread_memory(const struct call *call, unsigned int thread)
{
	return call->per_thread + thread * call->step->thread_stride;
}

#endif

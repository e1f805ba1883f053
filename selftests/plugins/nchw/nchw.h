/* SPDX-License-Identifier: MIT */
/*
 * A device on the plug-in kit that knows only four-dimensional NCHW, and converts nothing.
 * Tests also build it for other forms, by defining the first five macros.
 */
#ifndef SELFTESTS_NCHW_H
#define SELFTESTS_NCHW_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <triga/kit.h>

#ifndef NAME
#define NAME "nchw"
#define CHANNELS_FIRST 1
#define RANK 4
#define ALIGNMENT 256
#define ROW_ALIGNMENT 0
#endif

#define CHANNELS (CHANNELS_FIRST ? 1 : RANK - 1)
#define FIRST_SPATIAL (CHANNELS_FIRST ? 2 : 1)
#define SPATIAL (RANK - 2)
#define MAX_OPERANDS 8

enum home {
	HOME_NONE,
	HOME_INPUT,
	HOME_OUTPUT,
	HOME_SCRATCH,
	HOME_PROGRAM,
};

/* @at is the number of an input or output, or else an offset. */
struct operand {
	uint32_t home;
	uint32_t type;
	uint64_t at;
	int64_t dims[RANK];
	int64_t strides[RANK];
};

struct command {
	uint32_t op;
	uint32_t axes;
	union {
		struct triga_transpose_attrs transpose;
		struct triga_concat_attrs concat;
		struct triga_pad_attrs pad;
		struct triga_gather_attrs gather;
		struct triga_unary_attrs unary;
		struct triga_binary_attrs binary;
		struct triga_reduce_attrs reduce;
		struct triga_pool_attrs pool;
		struct triga_matmul_attrs matmul;
		struct triga_conv_attrs conv;
		struct triga_deconv_attrs deconv;
		struct triga_resize_attrs resize;
		struct triga_softmax_attrs softmax;
		struct triga_norm_attrs norm;
		struct triga_quantise_attrs quantise;
		struct triga_integer_binary_attrs integer_binary;
	};
	int64_t starts[RANK];
	int64_t steps[RANK];
	int64_t before[RANK];
	float scales[RANK];
	struct operand inputs[MAX_OPERANDS];
	struct operand output;
};

/* It holds no pointer. The constants follow the commands. */
struct program {
	uint64_t bytes;
	uint64_t scratch_bytes;
	uint64_t count;
	struct command commands[];
};

/* accept.c: -EPROTO for a node in any other form, and -EOPNOTSUPP for one without a kernel. */
int node_accept(const struct triga_kit_node *node);
size_t attrs_bytes(enum triga_op op);

/* program.c. The caller frees it. */
int program_compile(const struct triga_kit_graph *graph, struct program **program);

/* kernels.c: -EPROTO for a buffer that is not aligned. */
int program_run(const struct program *program, const struct triga_kit_job *job);

/* Whether the environment's variable has @word among its words, which commas divide. */
bool has_word(const char *variable, const char *word);

#endif

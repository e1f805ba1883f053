/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The command set of the reference NPU. Documentation/refnpu-commands.md specifies it.
 *
 * A program is an array of commands. Each is whole in itself, and names memory by
 * binding and offset. All is little-endian, fields named *_bits hold a float32,
 * and what a command does not use must be zero.
 */
#ifndef REFNPU_COMMANDS_H
#define REFNPU_COMMANDS_H

#include <linux/types.h>

#define REFNPU_NAME "refnpu"
#define REFNPU_COMMAND_VERSION 1

#define REFNPU_CORES 2
#define REFNPU_SRAM_BYTES 0x100000U /* of each core */
#define REFNPU_MAX_BINDINGS 64
#define REFNPU_MAX_COMMANDS 65536
#define REFNPU_MAX_ELEMENTS 0x100000U /* of one tensor */

/* Each core has two units. A unit's commands form a stream, which runs in order. */
enum refnpu_unit {
	REFNPU_UNIT_DMA,
	REFNPU_UNIT_COMPUTE,
	REFNPU_UNITS,
};

#define REFNPU_STREAMS (REFNPU_CORES * REFNPU_UNITS)
#define REFNPU_STREAM(core, unit) (REFNPU_UNITS * (core) + (unit))

/* Those below REFNPU_OP_COMPUTE run on the DMA unit, which alone reaches bindings. */
enum refnpu_opcode {
	REFNPU_OP_COPY = 1,
	REFNPU_OP_FILL,
	REFNPU_OP_IMAGE,

	REFNPU_OP_COMPUTE = 16,
	REFNPU_OP_DELAY = REFNPU_OP_COMPUTE,
	REFNPU_OP_CONV,
	REFNPU_OP_DEPTHWISE,
	REFNPU_OP_MATMUL,
	REFNPU_OP_POOL,
	REFNPU_OP_ELEMENTWISE,
	REFNPU_OP_TABLE,
	REFNPU_OP_RESIZE,
};

/* &refnpu_command.function of the ops that have several. */
enum refnpu_image {
	REFNPU_IMAGE_RGB,
	REFNPU_IMAGE_NV12,
};

enum refnpu_pool {
	REFNPU_POOL_MAX,
	REFNPU_POOL_MEAN,
	REFNPU_POOL_MEAN_PADDED,
	REFNPU_POOL_SUM,
};

enum refnpu_elementwise {
	REFNPU_CONVERT,
	REFNPU_ADD,
	REFNPU_SUB,
	REFNPU_MUL,
	REFNPU_DIV,
	REFNPU_MIN,
	REFNPU_MAX,
	REFNPU_PRELU,
};

enum refnpu_resize {
	REFNPU_RESIZE_NEAREST,
	REFNPU_RESIZE_LINEAR,
};

enum refnpu_type {
	REFNPU_ABSENT,
	REFNPU_INT8,
	REFNPU_UINT8,
	REFNPU_FP16,
	REFNPU_FP32,
	REFNPU_INT32,
};

enum refnpu_axis {
	REFNPU_N,
	REFNPU_H,
	REFNPU_W,
	REFNPU_C,
	REFNPU_RANK,
};

#define REFNPU_SRAM 0
#define REFNPU_BINDING(index) (1 + (index))

/**
 * struct refnpu_tensor - An operand: all zeros if absent.
 * @offset: of its first element, in bytes.
 * @strides: in bytes, by &enum refnpu_axis.
 * @dims: each at least 1.
 * @type: an &enum refnpu_type.
 * @memory: REFNPU_SRAM of the command's core, or a REFNPU_BINDING().
 * @zero_point: an 8-bit element q stands for (q - @zero_point) * scale.
 * @scale_bits: that scale.
 */
struct refnpu_tensor {
	__u32 offset;
	__u32 strides[REFNPU_RANK];
	__u16 dims[REFNPU_RANK];
	__u8 type;
	__u8 memory;
	__s16 zero_point;
	__u32 scale_bits;
};

enum refnpu_operand {
	REFNPU_OUT,
	REFNPU_IN,
	REFNPU_SECOND, /* weights, a table, chroma, a resize's rows, or the other input */
	REFNPU_BIAS, /* or a mean and scale, or the columns of a resize */
	REFNPU_SCALE, /* or a colour matrix */
	REFNPU_ADDEND,
	REFNPU_OPERANDS,
};

/* Each field is for rows, then columns. What the window meets outside the input is padding. */
struct refnpu_window {
	__u16 size[2];
	__u16 stride[2];
	__u16 dilation[2];
	__u16 pad[2];
};

/**
 * struct refnpu_command - One command, of 288 bytes.
 * @opcode: an &enum refnpu_opcode.
 * @core: which core runs it.
 * @function: which variant of the op.
 * @pad: zero.
 * @value: FILL's element, or DELAY's microseconds.
 * @waits: by REFNPU_STREAM(), how many of that stream's commands must have ended
 *	before this starts. Only commands earlier in the program can be waited for.
 * @window: of a convolution or a pool.
 * @low_bits: results are clamped from this...
 * @high_bits: ...to this.
 * @operands: by &enum refnpu_operand.
 * @reserved: zero.
 */
struct refnpu_command {
	__u8 opcode;
	__u8 core;
	__u8 function;
	__u8 pad;
	__u32 value;
	__u32 waits[REFNPU_STREAMS];
	struct refnpu_window window;
	__u32 low_bits;
	__u32 high_bits;
	struct refnpu_tensor operands[REFNPU_OPERANDS];
	__u32 reserved[6];
};

#define REFNPU_QUERY_CHIP 0x10000

/**
 * struct refnpu_chip_info - The answer to DEV_QUERY of type REFNPU_QUERY_CHIP.
 * @revision: of the hardware.
 * @cores: how many it has.
 * @sram_bytes: of each.
 * @clock_khz: the rate at which it counts cycles.
 */
struct refnpu_chip_info {
	__u32 revision;
	__u32 cores;
	__u32 sram_bytes;
	__u32 clock_khz;
};

/* &drm_triga_queue_query.detail of a failed job: a &enum refnpu_fault, and a command's index. */
#define REFNPU_DETAIL(fault, command) ((__u64)(fault) << 32 | (command))
#define REFNPU_DETAIL_FAULT(detail) ((__u32)((detail) >> 32))
#define REFNPU_DETAIL_COMMAND(detail) ((__u32)(detail))

/**
 * enum refnpu_fault - What ended a job.
 * @REFNPU_FAULT_NONE: its last command.
 * @REFNPU_FAULT_COMMAND: a command that is not well formed.
 * @REFNPU_FAULT_SRAM: an operand that leaves the SRAM.
 * @REFNPU_FAULT_BOUNDS: an operand that leaves its binding.
 * @REFNPU_FAULT_ACCESS: a read or write that its binding does not allow.
 * @REFNPU_FAULT_BUS: a page that is not there.
 * @REFNPU_FAULT_FIRMWARE: the firmware crashed or fell silent. The driver reports this.
 */
enum refnpu_fault {
	REFNPU_FAULT_NONE,
	REFNPU_FAULT_COMMAND,
	REFNPU_FAULT_SRAM,
	REFNPU_FAULT_BOUNDS,
	REFNPU_FAULT_ACCESS,
	REFNPU_FAULT_BUS,
	REFNPU_FAULT_FIRMWARE,
};

/* A simulator that was started for tests gives a job with this tag that fault. */
#define REFNPU_INJECT_TAG(injection) (0xfa017ed000000000ULL | (injection))

enum refnpu_injection {
	REFNPU_INJECT_NOTHING,
	REFNPU_INJECT_HANG,
	REFNPU_INJECT_DMA_FAULT,
	REFNPU_INJECT_LOST_INTERRUPT,
	REFNPU_INJECT_FIRMWARE_CRASH,
	REFNPU_INJECT_BOOT_FAILURE, /* the job runs, and the next boot fails */
};

#endif

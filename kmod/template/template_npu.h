/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The device's registers and commands, for its driver and its plug-in. Put yours here. */
#ifndef TEMPLATE_NPU_H
#define TEMPLATE_NPU_H

#include <linux/types.h>

#define TEMPLATE_NPU_NAME "template_npu"
#define TEMPLATE_NPU_ALIGNMENT 64

#define TEMPLATE_NPU_REG_VERSION 0x00 /* of the commands */
#define TEMPLATE_NPU_REG_ADDRESS_BITS 0x04
#define TEMPLATE_NPU_REG_PROGRAM_LOW 0x08
#define TEMPLATE_NPU_REG_PROGRAM_HIGH 0x0c
#define TEMPLATE_NPU_REG_PROGRAM_BYTES 0x10
#define TEMPLATE_NPU_REG_CONTROL 0x14
#define TEMPLATE_NPU_REG_STATUS 0x18 /* writing a bit that interrupts clears it */
#define TEMPLATE_NPU_REG_POSITION 0x1c /* the offset of the last command that was begun */

#define TEMPLATE_NPU_CONTROL_START 0x1
#define TEMPLATE_NPU_CONTROL_STOP 0x2

#define TEMPLATE_NPU_STATUS_DONE 0x1
#define TEMPLATE_NPU_STATUS_BAD_COMMAND 0x2
#define TEMPLATE_NPU_STATUS_BUS_ERROR 0x4 /* an address where there is no memory */
#define TEMPLATE_NPU_STATUS_INTERRUPTS 0x7
#define TEMPLATE_NPU_STATUS_BUSY 0x100

/* On @count words of 32 bits, which arithmetic takes as floats. */
enum template_npu_op {
	TEMPLATE_NPU_DELAY = 1, /* for @value microseconds */
	TEMPLATE_NPU_FILL, /* out[i] = value */
	TEMPLATE_NPU_COPY, /* out[i] = a[i] */
	TEMPLATE_NPU_RELU, /* out[i] = max(a[i], 0) */
	TEMPLATE_NPU_ADD, /* out[i] = a[i] + b[i] */
	TEMPLATE_NPU_MULTIPLY, /* out[i] = a[i] * b[i] */
};

/* A program is an array of these. Addresses are multiples of 4, and come from relocations. */
struct template_npu_command {
	__u16 op;
	__u16 pad[3];
	__u32 count;
	__u32 value;
	__u64 out, a, b;
};

#endif

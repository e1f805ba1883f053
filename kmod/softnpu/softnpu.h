/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of the software device. */
#ifndef SOFTNPU_H
#define SOFTNPU_H

#include <linux/device.h>

#include "../template/template_npu.h"

#define SOFTNPU_BURST_WORDS 256

/* execute.c: returns a TEMPLATE_NPU_STATUS_*, or 0 if it was stopped. */
struct softnpu_job {
	u64 address, address_mask;
	u32 bytes, position;
	bool stop;
	wait_queue_head_t stopped;
};

u32 softnpu_execute(struct softnpu_job *job);

/* arithmetic.c: between kernel_fpu_begin() and kernel_fpu_end(). The result replaces @a. */
void softnpu_compute(enum template_npu_op op, void *a, const void *b, u32 count);

/* cache.c: false if this kernel lets no device have DMA operations of its own. */
bool softnpu_add_cache(struct device *dev);

#endif

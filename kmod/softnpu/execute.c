// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Programs, run on physical memory as by a device without an MMU. */
#include <linux/fpu.h>
#include <linux/highmem.h>
#include <linux/sched.h>
#include <linux/wait.h>

#include "softnpu.h"

static bool transfer(const struct softnpu_job *job, u64 address, void *data, size_t size,
		     bool write)
{
	while (size) {
		size_t offset = offset_in_page(address), bytes = min(size, PAGE_SIZE - offset);
		unsigned long pfn = address >> PAGE_SHIFT;

		if (address > job->address_mask || !pfn_valid(pfn) ||
		    PageReserved(pfn_to_page(pfn)))
			return false;
		if (write)
			memcpy_to_page(pfn_to_page(pfn), offset, data, bytes);
		else
			memcpy_from_page(data, pfn_to_page(pfn), offset, bytes);
		address += bytes;
		data += bytes;
		size -= bytes;
	}
	return true;
}

static bool run_burst(const struct softnpu_job *job, const struct template_npu_command *command,
		      u64 first, u32 count)
{
	static u32 a[SOFTNPU_BURST_WORDS], b[SOFTNPU_BURST_WORDS];
	size_t bytes = count * sizeof(u32);
	u64 offset = first * sizeof(u32);

	if (command->op == TEMPLATE_NPU_FILL)
		memset32(a, command->value, count);
	else if (!transfer(job, command->a + offset, a, bytes, false))
		return false;
	if (command->op >= TEMPLATE_NPU_ADD && !transfer(job, command->b + offset, b, bytes, false))
		return false;
	if (command->op >= TEMPLATE_NPU_RELU) {
		kernel_fpu_begin();
		softnpu_compute(command->op, a, b, count);
		kernel_fpu_end();
	}
	return transfer(job, command->out + offset, a, bytes, true);
}

static u32 run_command(struct softnpu_job *job, const struct template_npu_command *command)
{
	if (!command->op || command->op > TEMPLATE_NPU_MULTIPLY ||
	    !IS_ALIGNED(command->out | command->a | command->b, sizeof(u32)))
		return TEMPLATE_NPU_STATUS_BAD_COMMAND;
	if (command->op == TEMPLATE_NPU_DELAY) {
		ktime_t delay = ns_to_ktime((u64)command->value * NSEC_PER_USEC);

		wait_event_interruptible_hrtimeout(job->stopped, READ_ONCE(job->stop), delay);
		return TEMPLATE_NPU_STATUS_DONE;
	}
	for (u64 i = 0; i < command->count && !READ_ONCE(job->stop); i += SOFTNPU_BURST_WORDS) {
		if (!run_burst(job, command, i,
			       min_t(u64, command->count - i, SOFTNPU_BURST_WORDS)))
			return TEMPLATE_NPU_STATUS_BUS_ERROR;
		cond_resched();
	}
	return TEMPLATE_NPU_STATUS_DONE;
}

u32 softnpu_execute(struct softnpu_job *job)
{
	u32 status = TEMPLATE_NPU_STATUS_DONE;
	struct template_npu_command command;

	for (u32 at = 0; at < job->bytes && status == TEMPLATE_NPU_STATUS_DONE;
	     at += sizeof(command)) {
		WRITE_ONCE(job->position, at);
		if (job->bytes - at < sizeof(command))
			status = TEMPLATE_NPU_STATUS_BAD_COMMAND;
		else if (!transfer(job, job->address + at, &command, sizeof(command), false))
			status = TEMPLATE_NPU_STATUS_BUS_ERROR;
		else
			status = run_command(job, &command);
		if (READ_ONCE(job->stop))
			return 0;
	}
	return status;
}

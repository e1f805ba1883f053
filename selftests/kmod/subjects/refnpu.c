// SPDX-License-Identifier: MIT
/* The reference NPU, whose simulator brings a fault about when it sees a job's tag. */
#include "../npu.h"
#include "subject.h"

static struct drm_triga_program_create copy(uint32_t bytes, uint32_t microseconds)
{
	struct refnpu_tensor from =
		npu_dense(REFNPU_BINDING(0), 0, REFNPU_UINT8, 1, 1, bytes / COPY_BYTES, COPY_BYTES);
	static struct refnpu_command commands[2];
	size_t count = 0;

	if (microseconds)
		commands[count++] = npu_delay(microseconds);
	commands[count] = npu_after(npu_copy(npu_moved(from, REFNPU_BINDING(1), 0), from),
				    REFNPU_UNIT_COMPUTE, count);
	return (struct drm_triga_program_create){ (uintptr_t)commands,
						  (count + 1) * sizeof(*commands) };
}

static void unplug(void)
{
	write_text(NPU_FILE("remove"), "1");
}

static void replug(void)
{
	write_text("/sys/bus/pci/rescan", "1");
}

#define INJECTED(injection, fault)                           \
	.tag = REFNPU_INJECT_TAG(REFNPU_INJECT_##injection), \
	.detail_mask = REFNPU_DETAIL(UINT32_MAX, 0), .detail = REFNPU_DETAIL(fault, 0)

const struct subject subject = {
	.name = REFNPU_NAME,
	.copy = copy,
	.time_error_percent = 10,
	.has_power = true,
	.faults = {
		{ DRM_TRIGA_CAUSE_TIMEOUT, INJECTED(HANG, 0), .dumped = { "firmware started" } },
		{ DRM_TRIGA_CAUSE_MEMORY, INJECTED(DMA_FAULT, REFNPU_FAULT_BUS) },
		{ DRM_TRIGA_CAUSE_TIMEOUT, INJECTED(LOST_INTERRUPT, 0),
		  .dumped = { "firmware started" } },
		{ DRM_TRIGA_CAUSE_DEVICE, INJECTED(FIRMWARE_CRASH, REFNPU_FAULT_FIRMWARE),
		  .dumped = { "firmware started", "crash pc: 0xdead0000" } },
	},
	.unplug = unplug,
	.replug = replug,
};

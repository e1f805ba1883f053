// SPDX-License-Identifier: MIT
/* The template NPU, for the kselftests. Copy this for your device: subject.h says what it needs. */
#include <stddef.h>

#include "subject.h"
#include "template_npu.h"

static struct template_npu_command commands[2];
static struct drm_triga_relocation relocations[2];

static struct drm_triga_relocation relocate(size_t field, uint32_t binding, uint32_t access,
					    uint32_t bytes)
{
	return (struct drm_triga_relocation){
		sizeof(*commands) + field, DRM_TRIGA_RELOCATION_64, binding, access, 0, bytes
	};
}

static struct drm_triga_program_create copy_after(struct template_npu_command first, uint32_t bytes)
{
	commands[0] = first;
	commands[1] = (struct template_npu_command){ TEMPLATE_NPU_COPY, .count = bytes / 4 };
	relocations[0] = relocate(offsetof(struct template_npu_command, out), 1,
				  DRM_TRIGA_ACCESS_WRITE, bytes);
	relocations[1] =
		relocate(offsetof(struct template_npu_command, a), 0, DRM_TRIGA_ACCESS_READ, bytes);
	return (struct drm_triga_program_create){
		.commands = (uintptr_t)commands,
		.size = sizeof(commands),
		.relocations = { (uintptr_t)relocations, 2, sizeof(*relocations) },
	};
}

static struct drm_triga_program_create copy(uint32_t bytes, uint32_t microseconds)
{
	return copy_after(
		(struct template_npu_command){ TEMPLATE_NPU_DELAY, .value = microseconds }, bytes);
}

static struct drm_triga_program_create hang(void)
{
	return copy(COPY_BYTES, UINT32_MAX);
}

static struct drm_triga_program_create write_to_nowhere(void)
{
	struct template_npu_command fill = { TEMPLATE_NPU_FILL, .count = 1, .out = 1ULL << 63 };

	return copy_after(fill, COPY_BYTES);
}

static struct drm_triga_program_create unknown_command(void)
{
	return copy_after((struct template_npu_command){ UINT16_MAX }, COPY_BYTES);
}

const struct subject subject = {
	.name = TEMPLATE_NPU_NAME,
	.copy = copy,
	.time_error_percent = 10,
	.has_power = true,
	.faults = {
		{ DRM_TRIGA_CAUSE_TIMEOUT, hang, .dumped = { "position: 0" } },
		{ DRM_TRIGA_CAUSE_MEMORY, write_to_nowhere },
		{ DRM_TRIGA_CAUSE_COMMAND, unknown_command },
	},
};

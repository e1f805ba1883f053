// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Relocations: the addresses in an opaque program. SUBMIT checks them against a job's bindings,
 * and they are written as the job starts, into its engine's copy of the program. An engine runs
 * one job at a time, so jobs that wait need no copy of their own.
 */
#include <linux/highmem.h>
#include <linux/unaligned.h>

#include "core.h"

static u64 field_end(const struct drm_triga_relocation *relocation)
{
	return (u64)relocation->offset + (relocation->type == DRM_TRIGA_RELOCATION_64 ? 8 : 4);
}

/* Adds it to the program's needs, if it keeps the rules. */
static bool admit(struct triga_bo *program, struct drm_triga_relocation *relocation, u64 earliest)
{
	u32 bindings = to_triga_device(program->shmem.base.dev)->features.bindings;
	struct triga_need *need;
	u64 end;

	if (relocation->type > DRM_TRIGA_RELOCATION_HIGH_32 || relocation->offset < earliest ||
	    field_end(relocation) > program->program_bytes)
		return false;
	if (!relocation->size || check_add_overflow(relocation->start, relocation->size, &end))
		return false;
	if (relocation->binding == DRM_TRIGA_BINDING_PROGRAM)
		return relocation->access == DRM_TRIGA_ACCESS_READ && end <= program->program_bytes;
	if (relocation->binding >= bindings || !relocation->access ||
	    relocation->access & ~(DRM_TRIGA_ACCESS_READ | DRM_TRIGA_ACCESS_WRITE))
		return false;
	need = &program->needs[array_index_nospec(relocation->binding, bindings)];
	need->size = max(need->size, end);
	need->access |= relocation->access;
	return true;
}

int triga_relocations_read(struct triga_bo *program, struct drm_triga_program_create *args)
{
	u32 count = args->relocations.count;
	u64 earliest = 0;

	if (!count)
		return 0;
	program->relocations = kvcalloc(count, sizeof(*program->relocations), GFP_KERNEL_ACCOUNT);
	if (!program->relocations)
		return -ENOMEM;
	for (u32 i = 0; i < count; i++) {
		struct drm_triga_relocation *relocation = &program->relocations[i];
		int err = triga_array_read(&args->relocations, i, relocation, sizeof(*relocation));

		if (err)
			return err;
		if (!admit(program, relocation, earliest)) {
			args->fault_offset = relocation->offset;
			return -ENOEXEC;
		}
		earliest = field_end(relocation);
		cond_resched();
	}
	program->relocation_count = count;
	return 0;
}

static u64 target(const struct triga_job *job, const struct drm_triga_relocation *relocation)
{
	const struct triga_binding *binding = &job->program;

	if (relocation->binding != DRM_TRIGA_BINDING_PROGRAM)
		binding = &job->bindings[relocation->binding];
	return triga_binding_address(binding) + relocation->start;
}

/* For a job whose bindings meet its program's needs, so that each range is in a buffer. */
int triga_relocations_check(const struct triga_job *job)
{
	const struct triga_bo *program = triga_buffer_bo(job->program.buffer);

	for (u32 i = 0; i < program->relocation_count; i++) {
		const struct drm_triga_relocation *relocation = &program->relocations[i];

		if (relocation->type == DRM_TRIGA_RELOCATION_32 &&
		    target(job, relocation) + (relocation->size - 1) > U32_MAX)
			return -EOVERFLOW;
	}
	return 0;
}

void triga_relocations_apply(const struct triga_job *job)
{
	struct triga_bo *program = triga_buffer_bo(job->program.buffer);
	u8 *commands = program->commands + job->program.offset;

	if (!program->relocation_count)
		return;
	for (u32 i = 0; i < program->relocation_count; i++) {
		const struct drm_triga_relocation *relocation = &program->relocations[i];
		u64 address = target(job, relocation);
		u8 *field = commands + relocation->offset;

		if (relocation->type == DRM_TRIGA_RELOCATION_64)
			put_unaligned_le64(address, field);
		else if (relocation->type == DRM_TRIGA_RELOCATION_HIGH_32)
			put_unaligned_le32(upper_32_bits(address), field);
		else
			put_unaligned_le32(lower_32_bits(address), field);
	}
	flush_kernel_vmap_range(commands, job->program.size);
	triga_bo_sync(program, job->program.offset, job->program.size, true);
}

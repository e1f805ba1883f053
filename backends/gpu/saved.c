// SPDX-License-Identifier: MIT
/*
 * A plan in the compile cache: for each task its alternative, and its program's binary unless an
 * earlier task has that program. All else is made again from the graph.
 */
#include <stdlib.h>
#include <string.h>

#include "plan.h"

struct entry {
	uint64_t rank;
	uint64_t recipe; /* another build may rank the alternatives otherwise */
	uint64_t bytes;
};

static uint64_t hash_of(const struct gpu_recipe *recipe)
{
	uint64_t hash = triga_hash(recipe->variant, recipe->constants, sizeof(recipe->constants));

	return triga_hash(hash, recipe->kernel->name, strlen(recipe->kernel->name));
}

static bool first_with_program(const struct gpu_plan *plan, size_t index)
{
	for (size_t i = index; i-- > 0;) {
		if (plan->tasks[i].program == plan->tasks[index].program)
			return false;
	}
	return true;
}

int gpu_plan_save(const struct gpu_plan *plan, struct triga_writer *writer)
{
	int err = 0;

	for (size_t i = 0; i < plan->task_count && !err; i++) {
		const struct gpu_task *task = &plan->tasks[i];
		struct entry entry = { task->rank, hash_of(&task->recipe) };
		void *binary = NULL;
		size_t bytes = 0;

		if (first_with_program(plan, i))
			err = gpu_api.save_program(plan->runtime->device, task->program, &binary,
						   &bytes);
		entry.bytes = bytes;
		if (!err)
			err = writer->write(writer, &entry, sizeof(entry));
		if (!err && bytes)
			err = writer->write(writer, binary, bytes);
		free(binary);
	}
	return err;
}

static int misfit(void)
{
	return triga_fail(-EBADMSG, "it does not fit the graph");
}

int gpu_plan_load(struct gpu_plan *plan, const void *data, size_t bytes)
{
	const char *at = data, *end = at + bytes;

	for (size_t i = 0; i < plan->task_count; i++) {
		struct gpu_task *task = &plan->tasks[i];
		struct gpu_code binary;
		struct entry entry;
		int err;

		if ((size_t)(end - at) < sizeof(entry))
			return misfit();
		memcpy(&entry, at, sizeof(entry));
		at += sizeof(entry);
		if (entry.bytes > (size_t)(end - at) ||
		    !gpu_task_set_rank(&plan->runtime->device->traits, task, entry.rank) ||
		    entry.recipe != hash_of(&task->recipe))
			return misfit();
		binary = (struct gpu_code){ at, entry.bytes };
		at += entry.bytes;
		err = gpu_program_get(plan->runtime, &task->recipe, entry.bytes ? &binary : NULL,
				      &task->program);
		if (err)
			return err;
	}
	return at == end ? 0 : misfit();
}

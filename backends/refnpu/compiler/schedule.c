// SPDX-License-Identifier: MIT
/* Addresses in the arena, and the waits that let four units run what was written for one. */
#include "compiler.h"

/* A command is taken to conflict with what is so far behind it, which bounds the search. */
#define LOOK_BACK 64

struct extent {
	uint64_t start, end;
};

/* The commands of one stream in the job so far, and what its last one waited for. */
struct stream {
	const struct draft *recent[LOOK_BACK];
	uint32_t count;
	uint32_t waits[REFNPU_STREAMS];
};

static int place_arena(struct compiler *compiler, uint64_t *bytes)
{
	size_t count = compiler->storages.count;
	struct triga_block *blocks = calloc(count, sizeof(*blocks));
	int err;

	if (!blocks)
		return triga_fail(-ENOMEM, "out of memory");
	for (size_t i = 0; i < count; i++)
		if (compiler->storages.at[i].home == HOME_ARENA)
			blocks[i] = compiler->storages.at[i].block;
	err = triga_blocks_place(blocks, count, TRIGA_ALIGNMENT, bytes);
	if (!err && *bytes > INT32_MAX)
		err = DECLINE("a program has at most 2 GiB of inner tensors");
	for (size_t i = 0; i < compiler->drafts.count && !err; i++) {
		struct draft *draft = &compiler->drafts.at[i];

		for (int operand = REFNPU_OUT; operand <= REFNPU_IN; operand++)
			if (draft->command.operands[operand].memory ==
			    REFNPU_BINDING(NPU_BINDING_ARENA))
				draft->command.operands[operand].offset +=
					blocks[draft->storage].offset;
	}
	free(blocks);
	return err;
}

static struct extent extent_of(const struct refnpu_tensor *tensor)
{
	struct extent extent = { tensor->offset, tensor->offset + type_bytes(tensor->type) };

	for (int axis = 0; axis < REFNPU_RANK; axis++)
		extent.end += (tensor->dims[axis] - 1ULL) * tensor->strides[axis];
	return extent;
}

/* Whether what @writer writes may be among the bytes that @other touches. */
static bool clobbers(const struct draft *writer, const struct draft *other)
{
	const struct refnpu_tensor *written = &writer->command.operands[REFNPU_OUT];
	struct extent first = extent_of(written);

	/* A task's tiles only interleave in memory, and it does not read what it writes. */
	if (written->memory == REFNPU_SRAM ? writer->command.core != other->command.core :
					     writer->task == other->task)
		return false;
	for (int operand = 0; operand < REFNPU_OPERANDS; operand++) {
		const struct refnpu_tensor *touched = &other->command.operands[operand];
		struct extent second;

		if (!touched->type || touched->memory != written->memory)
			continue;
		second = extent_of(touched);
		if (first.start < second.end && second.start < first.end)
			return true;
	}
	return false;
}

/* How many commands of @other must end before @draft starts, given that @known already have. */
static uint32_t wait_for(const struct draft *draft, const struct stream *other, uint32_t known)
{
	uint32_t count = other->count;

	for (; count > known && other->count - count < LOOK_BACK; count--) {
		const struct draft *earlier = other->recent[(count - 1) % LOOK_BACK];

		if (clobbers(earlier, draft) || clobbers(draft, earlier))
			break;
	}
	return count;
}

static void add_waits(struct draft *drafts, size_t count)
{
	struct stream streams[REFNPU_STREAMS] = { 0 };

	for (struct draft *draft = drafts; draft < drafts + count; draft++) {
		int core = draft->command.core, unit = draft->command.opcode >= REFNPU_OP_COMPUTE;
		struct stream *own = &streams[REFNPU_STREAM(core, unit)];
		/* A core's units share its SRAM, and the DMA units share memory. */
		int neighbours[] = { REFNPU_STREAM(core, !unit),
				     REFNPU_STREAM(!core, REFNPU_UNIT_DMA) };

		for (int i = 0; i < (unit == REFNPU_UNIT_DMA ? 2 : 1); i++)
			own->waits[neighbours[i]] =
				wait_for(draft, &streams[neighbours[i]], own->waits[neighbours[i]]);
		memcpy(draft->command.waits, own->waits, sizeof(own->waits));
		own->recent[own->count++ % LOOK_BACK] = draft;
	}
}

int schedule(struct compiler *compiler, struct npu_image *image)
{
	struct draft *drafts = compiler->drafts.at;
	size_t count = compiler->drafts.count;
	int err = place_arena(compiler, &image->arena_bytes);

	if (err)
		return err;
	image->jobs = compiler->jobs.at;
	image->job_count = compiler->jobs.count;
	compiler->jobs.at = NULL;
	for (size_t job = 0, start = 0; job < image->job_count; start = image->jobs[job++].end)
		add_waits(drafts + start, image->jobs[job].end - start);

	image->command_count = count;
	image->commands = calloc(count + 1, sizeof(*image->commands));
	image->nodes = calloc(count + 1, sizeof(*image->nodes));
	if (!image->commands || !image->nodes)
		return triga_fail(-ENOMEM, "out of memory");
	for (size_t i = 0; i < count; i++) {
		image->commands[i] = drafts[i].command;
		image->nodes[i] = drafts[i].node;
	}
	return 0;
}

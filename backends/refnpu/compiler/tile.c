// SPDX-License-Identifier: MIT
/* Tiles: their SRAM, their DMA, the core that each goes to, and where a job may end. */
#include "compiler.h"

#define SRAM_ALIGNMENT 32
/* No tile has more. */
#define TILE_COMMANDS 512

static struct core *this_core(struct compiler *compiler)
{
	return &compiler->cores[compiler->core];
}

static struct half *this_half(struct compiler *compiler)
{
	return &this_core(compiler)->halves[this_core(compiler)->tiles % 2];
}

static uint64_t tensor_bytes(const struct refnpu_tensor *tensor)
{
	const uint16_t *dims = tensor->dims;

	return type_bytes(tensor->type) * dims[0] * dims[1] * dims[2] * dims[3];
}

static void emit(struct compiler *compiler, const struct draft *draft)
{
	struct draft *added;

	if (compiler->drafts.count == MAX_PROGRAM_COMMANDS)
		refuse(compiler, "it would take over a million commands");
	added = APPEND(compiler, compiler->drafts);
	if (added)
		*added = *draft;
}

/* A command of this tile, whose time counts towards the job's. */
static struct draft draft_of(struct compiler *compiler, struct refnpu_command command,
			     uint32_t storage, uint64_t cycles)
{
	struct triga_block *block = &compiler->storages.at[storage].block;

	block->first = smaller(block->first, compiler->task);
	block->last = compiler->task;
	this_core(compiler)->cycles[command.opcode >= REFNPU_OP_COMPUTE] += SETUP_CYCLES + cycles;
	command.core = compiler->core;
	return (struct draft){ command, storage, compiler->task, compiler->node };
}

static void flush_store(struct compiler *compiler, struct core *core)
{
	if (core->store.command.opcode)
		emit(compiler, &core->store);
	core->store.command.opcode = 0;
}

static void flush_earlier_tasks(struct compiler *compiler)
{
	for (int i = 0; i < REFNPU_CORES; i++)
		if (compiler->cores[i].store.task != compiler->task)
			flush_store(compiler, &compiler->cores[i]);
}

void task_begin(struct compiler *compiler)
{
	compiler->task++;
	compiler->first_piece = compiler->pieces.count;
}

static size_t job_start(const struct compiler *compiler)
{
	return compiler->jobs.count ? compiler->jobs.at[compiler->jobs.count - 1].end : 0;
}

void job_end(struct compiler *compiler)
{
	struct npu_job *job;

	for (int i = 0; i < REFNPU_CORES; i++) {
		flush_store(compiler, &compiler->cores[i]);
		compiler->cores[i] = (struct core){ 0 };
	}
	job = compiler->drafts.count > job_start(compiler) ? APPEND(compiler, compiler->jobs) :
							     NULL;
	if (job)
		job->end = compiler->drafts.count;
}

void tile_begin(struct compiler *compiler)
{
	uint64_t bound = (uint64_t)compiler->request->job_us * CYCLES_PER_US;
	const uint64_t *cycles;

	compiler->core = (compiler->core + 1) % REFNPU_CORES;
	cycles = this_core(compiler)->cycles;
	/* The units overlap only in part, and this tile is still to come. */
	if ((bound && cycles[REFNPU_UNIT_DMA] + cycles[REFNPU_UNIT_COMPUTE] > bound * 2 / 3) ||
	    compiler->drafts.count - job_start(compiler) > REFNPU_MAX_COMMANDS - TILE_COMMANDS)
		job_end(compiler);
	this_core(compiler)->tiles++;
	compiler->sram_used = 0;
	compiler->load_count = 0;
	if (this_half(compiler)->task != compiler->task)
		*this_half(compiler) = (struct half){ .task = compiler->task };
}

void dims_of(struct ref ref, uint16_t *dims)
{
	for (int axis = 0; axis < REFNPU_RANK; axis++)
		dims[axis] = ref.shape.dims[axis];
}

struct refnpu_tensor tile_room(struct compiler *compiler, const uint16_t *dims,
			       enum refnpu_type type)
{
	struct refnpu_tensor tensor = { .type = type,
					.scale_bits = is_byte(type) ? bits_of(1) : 0 };
	uint64_t bytes = type_bytes(type);

	for (int axis = REFNPU_C; axis >= 0; axis--) {
		tensor.dims[axis] = dims[axis];
		tensor.strides[axis] = bytes;
		bytes *= dims[axis];
	}
	if (compiler->sram_used + bytes > TILE_BYTES)
		refuse(compiler, "a tile does not fit the SRAM");
	tensor.offset = this_core(compiler)->tiles % 2 * TILE_BYTES + compiler->sram_used;
	compiler->sram_used += steps(bytes, SRAM_ALIGNMENT) * SRAM_ALIGNMENT;
	return tensor;
}

static struct refnpu_tensor in_memory(struct compiler *compiler, struct ref ref)
{
	const struct storage *storage = &compiler->storages.at[ref.storage];
	int64_t bytes = type_bytes(storage->type);
	struct refnpu_tensor tensor = { .offset = ref.view.offset * bytes, .type = storage->type };

	if (ref.view.offset * bytes > UINT32_MAX)
		refuse(compiler, "a tensor spans over 4 GiB");
	tensor.memory = REFNPU_BINDING(
		storage->home == HOME_PORT ? NPU_BINDING_PORTS + storage->port : NPU_BINDING_ARENA);
	dims_of(ref, tensor.dims);
	for (int axis = 0; axis < REFNPU_RANK; axis++) {
		if (tensor.dims[axis] > 1 && ref.view.strides[axis] * bytes > UINT32_MAX)
			refuse(compiler, "a tensor spans over 4 GiB");
		tensor.strides[axis] = tensor.dims[axis] > 1 ? ref.view.strides[axis] * bytes : 0;
	}
	return tensor;
}

/* Finds or adds the piece of the weights that holds a constant just like @local. */
static struct refnpu_tensor in_weights(struct compiler *compiler, struct ref ref,
				       struct refnpu_tensor local)
{
	uint64_t id = compiler->storages.at[ref.storage].id;
	struct piece *piece = NULL;

	for (size_t i = compiler->pieces.count; !piece && i > compiler->first_piece; i--) {
		struct piece *other = &compiler->pieces.at[i - 1];

		if (other->source.view.offset == ref.view.offset && other->type == local.type &&
		    compiler->storages.at[other->source.storage].id == id &&
		    triga_shape_equal(&other->source.shape, &ref.shape) &&
		    !memcmp(&other->source.view, &ref.view, sizeof(ref.view)))
			piece = other;
	}
	if (!piece) {
		piece = APPEND(compiler, compiler->pieces);
		if (!piece)
			return local;
		*piece = (struct piece){ ref, local.type, compiler->weight_bytes };
		compiler->weight_bytes +=
			steps(tensor_bytes(&local), SRAM_ALIGNMENT) * SRAM_ALIGNMENT;
		if (compiler->weight_bytes > INT32_MAX)
			refuse(compiler, "a program has at most 2 GiB of weights");
	}
	local.memory = REFNPU_BINDING(NPU_BINDING_WEIGHTS);
	local.offset = piece->offset;
	return local;
}

static uint64_t dma_cycles(const struct refnpu_tensor *tensor)
{
	uint64_t run = type_bytes(tensor->type);

	for (int axis = REFNPU_C;
	     axis >= 0 && (tensor->dims[axis] == 1 || tensor->strides[axis] == run); axis--)
		run *= tensor->dims[axis];
	return run ? tensor_bytes(tensor) / run * steps(run, DMA_BYTES_PER_CYCLE) : 0;
}

/* The tile before last had this half, and may have left the same data in the same place. */
static void load(struct compiler *compiler, struct refnpu_tensor local, struct refnpu_tensor source,
		 uint32_t storage)
{
	struct refnpu_command copy = { .opcode = REFNPU_OP_COPY, .operands = { local, source } };
	struct half *half = this_half(compiler);
	uint32_t slot = compiler->load_count++;
	struct draft draft;

	if (slot < TILE_LOADS) {
		if (half->storages[slot] == storage &&
		    !memcmp(&half->loads[slot], &copy, sizeof(copy)))
			return;
		half->loads[slot] = copy;
		half->storages[slot] = storage;
	}
	if (storage)
		flush_earlier_tasks(compiler);
	draft = draft_of(compiler, copy, storage, dma_cycles(&source));
	emit(compiler, &draft);
}

struct refnpu_tensor tile_load(struct compiler *compiler, struct ref ref, bool halves)
{
	bool constant = ref_is_constant(compiler, ref);
	struct refnpu_tensor local, narrowed;
	uint16_t dims[REFNPU_RANK];
	struct ref distinct = ref;

	if (!ref.storage)
		return (struct refnpu_tensor){ 0 };
	/* What is repeated along an axis is loaded once. */
	for (int axis = 0; axis < REFNPU_RANK; axis++)
		if (!ref.view.strides[axis])
			distinct.shape.dims[axis] = 1;
	dims_of(distinct, dims);
	local = tile_room(compiler, dims,
			  constant && halves ? REFNPU_FP16 : ref_type(compiler, ref));
	if (constant)
		load(compiler, local, in_weights(compiler, distinct, local), 0);
	else
		load(compiler, local, in_memory(compiler, distinct), ref.storage);
	if (halves && local.type != REFNPU_FP16) {
		narrowed = tile_room(compiler, dims, REFNPU_FP16);
		tile_binary(compiler, REFNPU_CONVERT, narrowed, local, (struct refnpu_tensor){ 0 });
		local = narrowed;
	}
	dims_of(ref, local.dims);
	for (int axis = 0; axis < REFNPU_RANK; axis++)
		if (local.dims[axis] != dims[axis])
			local.strides[axis] = 0;
	return local;
}

struct refnpu_tensor tile_scalar(struct compiler *compiler, float value, const uint16_t *dims)
{
	struct refnpu_tensor one = tile_room(compiler, (uint16_t[]){ 1, 1, 1, 1 }, REFNPU_FP32);
	struct refnpu_command fill = { REFNPU_OP_FILL, .value = bits_of(value),
				       .operands = { one } };
	struct draft draft = draft_of(compiler, fill, 0, 1);

	emit(compiler, &draft);
	memcpy(one.dims, dims, sizeof(one.dims));
	memset(one.strides, 0, sizeof(one.strides));
	return one;
}

struct refnpu_command unclamped(enum refnpu_opcode opcode, int function)
{
	return (struct refnpu_command){ .opcode = opcode,
					.function = function,
					.low_bits = bits_of(-INFINITY),
					.high_bits = bits_of(INFINITY) };
}

void tile_compute(struct compiler *compiler, struct refnpu_command command, uint64_t cycles)
{
	struct draft draft = draft_of(compiler, command, 0, cycles);

	emit(compiler, &draft);
}

void tile_store(struct compiler *compiler, struct ref ref, struct refnpu_tensor tensor)
{
	struct refnpu_command copy = { REFNPU_OP_COPY,
				       .operands = { in_memory(compiler, ref), tensor } };
	struct half *half = this_half(compiler);

	/* What this tile did not load, it may have overwritten. */
	for (uint32_t slot = compiler->load_count; slot < TILE_LOADS; slot++)
		half->loads[slot].opcode = 0;
	flush_earlier_tasks(compiler);
	flush_store(compiler, this_core(compiler));
	this_core(compiler)->store =
		draft_of(compiler, copy, ref.storage, dma_cycles(copy.operands));
}

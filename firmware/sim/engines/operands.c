// SPDX-License-Identifier: MIT
/* Between an operand, with its strides and type, and a dense array. */
#include "private.h"

/* A tensor as runs of contiguous bytes. */
struct runs {
	size_t bytes;
	uint32_t counts[REFNPU_RANK];
};

/* The part of a binding that was mapped last. */
struct mapping {
	uint64_t offset;
	size_t bytes;
	void *host;
};

static struct runs find_runs(const struct refnpu_tensor *tensor)
{
	struct runs runs = { element_bytes(tensor) };
	bool joined = true;

	for (int axis = REFNPU_C; axis >= 0; axis--) {
		joined &= tensor->dims[axis] == 1 || tensor->strides[axis] == runs.bytes;
		runs.counts[axis] = joined ? 1 : tensor->dims[axis];
		runs.bytes *= joined ? tensor->dims[axis] : 1;
	}
	return runs;
}

uint64_t dma_cycles(const struct refnpu_tensor *tensor)
{
	size_t run_bytes = find_runs(tensor).bytes;

	if (tensor->type == REFNPU_ABSENT)
		return 0;
	return element_count(tensor) * element_bytes(tensor) / run_bytes *
	       steps(run_bytes, DMA_BYTES_PER_CYCLE);
}

/* Moves one run. @reach is the end of its row, so that one mapping can serve the next runs. */
static void move_run(struct engine *engine, const struct refnpu_tensor *tensor,
		     struct mapping *mapped, uint64_t offset, uint64_t reach, uint8_t *dense,
		     size_t bytes)
{
	const struct engine_port *port = engine->port;
	bool write = tensor == operand_of(engine, REFNPU_OUT);

	while (bytes && !engine->fault) {
		uint8_t *memory;
		size_t part;

		if (offset - mapped->offset >= mapped->bytes) {
			mapped->offset = offset;
			engine->fault = port->map(port->context, tensor->memory - REFNPU_BINDING(0),
						  offset, reach - offset, write, &mapped->host,
						  &mapped->bytes);
			continue;
		}
		memory = (uint8_t *)mapped->host + (offset - mapped->offset);
		part = smaller(bytes, mapped->offset + mapped->bytes - offset);
		memcpy(write ? memory : dense, write ? dense : memory, part);
		dense += part;
		offset += part;
		bytes -= part;
	}
}

static void move(struct engine *engine, const struct refnpu_tensor *tensor, uint8_t *dense)
{
	const struct runs runs = find_runs(tensor);
	uint32_t rows = runs.counts[REFNPU_N] * runs.counts[REFNPU_H];
	const uint32_t *strides = tensor->strides;
	struct mapping mapped = { 0 };

	if (tensor->memory == REFNPU_SRAM)
		mapped = (struct mapping){ 0, REFNPU_SRAM_BYTES, engine->port->sram };
	for (uint64_t row = 0; row < rows && !engine->fault; row++) {
		uint64_t start = tensor->offset + row / runs.counts[REFNPU_H] * strides[REFNPU_N] +
				 row % runs.counts[REFNPU_H] * strides[REFNPU_H];
		uint64_t reach = start + (runs.counts[REFNPU_W] - 1ULL) * strides[REFNPU_W] +
				 (runs.counts[REFNPU_C] - 1ULL) * strides[REFNPU_C] + runs.bytes;

		for (uint64_t x = 0; x < runs.counts[REFNPU_W]; x++) {
			for (uint64_t c = 0; c < runs.counts[REFNPU_C]; c++) {
				uint64_t offset =
					start + x * strides[REFNPU_W] + c * strides[REFNPU_C];

				move_run(engine, tensor, &mapped, offset, reach, dense, runs.bytes);
				dense += runs.bytes;
			}
		}
	}
}

/* The tensor itself, if it is dense in SRAM. */
static uint8_t *in_place(const struct engine *engine, const struct refnpu_tensor *tensor)
{
	bool dense = find_runs(tensor).bytes == element_count(tensor) * element_bytes(tensor);

	return dense && tensor->memory == REFNPU_SRAM ? engine->port->sram + tensor->offset : NULL;
}

void copy_raw(struct engine *engine)
{
	const struct refnpu_tensor *in = operand_of(engine, REFNPU_IN);
	uint8_t *target = in_place(engine, operand_of(engine, REFNPU_OUT));

	if (target && in->memory != REFNPU_SRAM && !aborted(engine))
		move(engine, in, target);
	else
		store_raw(engine, load_raw(engine, REFNPU_IN));
}

const void *load_raw(struct engine *engine, enum refnpu_operand operand)
{
	const struct refnpu_tensor *tensor = operand_of(engine, operand);
	const uint8_t *there = in_place(engine, tensor);

	/* A COPY within the SRAM may overwrite its input. */
	if (there && (engine->command->opcode != REFNPU_OP_COPY ||
		      operand_of(engine, REFNPU_OUT)->memory != REFNPU_SRAM))
		return there;
	move(engine, tensor, engine->raw);
	if (engine->fault)
		memset(engine->raw, 0, element_count(tensor) * element_bytes(tensor));
	return engine->raw;
}

/* An op that was cut short has left what is in its arrays to an earlier command's data. */
void store_raw(struct engine *engine, const void *elements)
{
	if (!aborted(engine))
		move(engine, operand_of(engine, REFNPU_OUT), (uint8_t *)elements);
}

float *load_values(struct engine *engine, enum refnpu_operand operand, bool scaled)
{
	const struct refnpu_tensor *tensor = operand_of(engine, operand);
	float scale = scaled ? float_of(tensor->scale_bits) : 1;
	/* With its top bit flipped, an int8 is a uint8 that is 128 larger. */
	int flip = tensor->type == REFNPU_INT8 ? 0x80 : 0, zero = tensor->zero_point + flip;
	size_t count = element_count(tensor);
	float *values = engine->values[operand];
	const void *raw = load_raw(engine, operand);
	const uint8_t *bytes = raw;

	if (tensor->type == REFNPU_FP16)
		engine->loops->widen(values, raw, count);
	else if (tensor->type == REFNPU_FP32)
		memcpy(values, raw, count * sizeof(*values));
	else
		for (size_t i = 0; i < count; i++)
			values[i] = (float)((bytes[i] ^ flip) - zero) * scale;
	return values;
}

static void quantise(uint8_t *out, const float *values, const struct refnpu_tensor *tensor,
		     float scale)
{
	/* Floats of this size are whole numbers, so adding it rounds, with ties to even. */
	const float rounder = 0x1.8p23F;
	int zero = tensor->zero_point;
	float least = (tensor->type == REFNPU_INT8 ? INT8_MIN : 0) - zero;
	size_t count = element_count(tensor);

	for (size_t i = 0; i < count; i++) {
		float steps = clamp(values[i] / scale, least, least + UINT8_MAX);

		steps = __builtin_isnan(steps) ? 0 : steps;
		out[i] = (int)(steps + rounder - rounder) + zero;
	}
}

void store_values(struct engine *engine, bool scaled)
{
	const struct refnpu_tensor *tensor = operand_of(engine, REFNPU_OUT);
	float *values = engine->values[REFNPU_OUT], low = engine->low, high = engine->high;
	size_t count = element_count(tensor);

	for (size_t i = 0; i < count; i++)
		values[i] = clamp(values[i], low, high);
	if (tensor->type == REFNPU_FP16)
		engine->loops->narrow((void *)engine->raw, values, count);
	else if (tensor->type != REFNPU_FP32)
		quantise(engine->raw, values, tensor, scaled ? float_of(tensor->scale_bits) : 1);
	store_raw(engine, tensor->type == REFNPU_FP32 ? (void *)values : engine->raw);
}

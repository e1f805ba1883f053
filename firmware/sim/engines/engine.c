// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "engines.h"

struct engine {
	uint8_t element[4];
};

struct engine *engine_create(void)
{
	return calloc(1, sizeof(struct engine));
}

struct engine *engine_create_portable(void)
{
	return engine_create();
}

void engine_destroy(struct engine *engine)
{
	free(engine);
}

static enum refnpu_fault move(const struct engine_port *port, const struct refnpu_tensor *tensor,
			      uint32_t index, uint8_t *buffer, size_t bytes, bool write)
{
	uint64_t offset = tensor->offset;

	for (int axis = REFNPU_C; axis >= 0; axis--) {
		offset += (uint64_t)(index % tensor->dims[axis]) * tensor->strides[axis];
		index /= tensor->dims[axis];
	}
	while (bytes) {
		enum refnpu_fault fault = REFNPU_FAULT_NONE;
		size_t run = bytes;
		void *host = NULL;

		if (tensor->memory != REFNPU_SRAM)
			fault = port->map(port->context, tensor->memory - 1, offset, bytes, write,
					  &host, &run);
		else if (offset + bytes > REFNPU_SRAM_BYTES)
			fault = REFNPU_FAULT_SRAM;
		else
			host = port->sram + offset;
		if (fault)
			return fault;
		memcpy(write ? host : buffer, write ? buffer : host, run);
		buffer += run;
		offset += run;
		bytes -= run;
	}
	return REFNPU_FAULT_NONE;
}

enum refnpu_fault engine_execute(struct engine *engine, const struct refnpu_command *command,
				 const struct engine_port *port, struct engine_cost *cost)
{
	static const uint8_t sizes[] = { 0, 1, 1, 2, 4, 4 };
	const struct refnpu_tensor *out = &command->operands[REFNPU_OUT];
	const struct refnpu_tensor *in = &command->operands[REFNPU_IN];
	bool copy = command->opcode == REFNPU_OP_COPY;
	enum refnpu_fault fault = REFNPU_FAULT_NONE;
	uint64_t count = 1;

	*cost = (struct engine_cost){ 0 };
	if (command->opcode == REFNPU_OP_DELAY) {
		cost->cycles = (uint64_t)command->value * (ENGINE_CLOCK_KHZ / 1000);
		return REFNPU_FAULT_NONE;
	}
	for (int axis = 0; axis < REFNPU_RANK; axis++)
		count *= out->dims[axis];
	if ((!copy && command->opcode != REFNPU_OP_FILL) || !out->type ||
	    out->type > REFNPU_INT32 || !count || count > REFNPU_MAX_ELEMENTS)
		return REFNPU_FAULT_COMMAND;
	if (copy && (in->type != out->type || memcmp(in->dims, out->dims, sizeof(in->dims)) != 0))
		return REFNPU_FAULT_COMMAND;

	memcpy(engine->element, &command->value, sizeof(command->value));
	for (uint32_t i = 0; i < count && !fault; i++) {
		if (copy)
			fault = move(port, in, i, engine->element, sizes[out->type], false);
		if (!fault)
			fault = move(port, out, i, engine->element, sizes[out->type], true);
	}
	if (!fault)
		cost->cycles = 64 + count * sizes[out->type] / 32;
	return fault;
}

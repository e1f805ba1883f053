// SPDX-License-Identifier: MIT
/* The rules that hold for every command, and the table of ops. */
#include <math.h>
#include <stdlib.h>

#include "private.h"

static uint64_t run_delay(struct engine *engine, struct engine_cost *cost)
{
	return (uint64_t)engine->command->value * CYCLES_PER_US;
}

static const struct engine_op engine_delay = { .has_value = true, .run = run_delay };

static const struct engine_op *const ops[] = {
	[REFNPU_OP_COPY] = &engine_copy,
	[REFNPU_OP_FILL] = &engine_fill,
	[REFNPU_OP_IMAGE] = &engine_image,
	[REFNPU_OP_DELAY] = &engine_delay,
	[REFNPU_OP_CONV] = &engine_conv,
	[REFNPU_OP_DEPTHWISE] = &engine_depthwise,
	[REFNPU_OP_MATMUL] = &engine_matmul,
	[REFNPU_OP_POOL] = &engine_pool,
	[REFNPU_OP_ELEMENTWISE] = &engine_elementwise,
	[REFNPU_OP_TABLE] = &engine_table,
	[REFNPU_OP_RESIZE] = &engine_resize,
};

struct engine *engine_create(const struct engine_loops *loops)
{
	/* Pages that stay unused cost nothing. */
	struct engine *engine = aligned_alloc(_Alignof(struct engine), sizeof(*engine));

	if (engine)
		engine->loops = loops;
	return engine;
}

void engine_destroy(struct engine *engine)
{
	free(engine);
}

static bool is_zero(const void *memory, size_t bytes)
{
	static const struct refnpu_command zeros;

	return !memcmp(memory, &zeros, bytes);
}

static bool quantisation_is_valid(const struct refnpu_tensor *tensor)
{
	int least = tensor->type == REFNPU_INT8 ? INT8_MIN : 0;
	float scale = float_of(tensor->scale_bits);

	if (!has_type(tensor, EIGHT_BITS))
		return !tensor->zero_point && !tensor->scale_bits;
	return tensor->zero_point >= least && tensor->zero_point <= least + UINT8_MAX &&
	       isfinite(scale) && scale >= 0;
}

static enum refnpu_fault check_operand(const struct refnpu_tensor *tensor, uint32_t types, bool dma)
{
	uint64_t last = tensor->offset, misaligned = tensor->offset;

	if (tensor->type > REFNPU_INT32 || !has_type(tensor, types ? types : TYPE(ABSENT)))
		return REFNPU_FAULT_COMMAND;
	if (tensor->type == REFNPU_ABSENT)
		return is_zero(tensor, sizeof(*tensor)) ? REFNPU_FAULT_NONE : REFNPU_FAULT_COMMAND;
	if (!element_count(tensor) || element_count(tensor) > REFNPU_MAX_ELEMENTS ||
	    !quantisation_is_valid(tensor) || (tensor->memory != REFNPU_SRAM && !dma))
		return REFNPU_FAULT_COMMAND;
	for (int axis = 0; axis < REFNPU_RANK; axis++) {
		last += (uint64_t)(tensor->dims[axis] - 1) * tensor->strides[axis];
		misaligned |= tensor->strides[axis];
	}
	if (misaligned % element_bytes(tensor))
		return REFNPU_FAULT_COMMAND;
	if (tensor->memory == REFNPU_SRAM && last + element_bytes(tensor) > REFNPU_SRAM_BYTES)
		return REFNPU_FAULT_SRAM;
	return REFNPU_FAULT_NONE;
}

static bool fields_are_valid(const struct refnpu_command *command, const struct engine_op *op)
{
	if (command->pad || !is_zero(command->reserved, sizeof(command->reserved)))
		return false;
	if ((command->function && command->function >= op->functions) ||
	    (command->value && !op->has_value))
		return false;
	if (!op->has_window && !is_zero(&command->window, sizeof(command->window)))
		return false;
	if (!op->has_clamp)
		return !command->low_bits && !command->high_bits;
	return float_of(command->low_bits) <= float_of(command->high_bits);
}

enum refnpu_fault engine_execute(struct engine *engine, const struct refnpu_command *command,
				 const struct engine_port *port, struct engine_cost *cost)
{
	const struct engine_op *op = command->opcode <= REFNPU_OP_RESIZE ? ops[command->opcode] :
									   NULL;
	struct engine_cost counted = { 0 };

	*cost = counted;
	if (!op || !fields_are_valid(command, op))
		return REFNPU_FAULT_COMMAND;
	for (int i = 0; i < REFNPU_OPERANDS; i++) {
		enum refnpu_fault fault = check_operand(&command->operands[i], op->types[i],
							command->opcode < REFNPU_OP_COMPUTE);

		if (fault)
			return fault;
	}
	if (op->check && !op->check(command))
		return REFNPU_FAULT_COMMAND;

	engine->command = command;
	engine->port = port;
	engine->fault = REFNPU_FAULT_NONE;
	engine->low = float_of(command->low_bits);
	engine->high = float_of(command->high_bits);
	counted.cycles = SETUP_CYCLES + op->run(engine, &counted);
	if (!engine->fault)
		*cost = counted;
	return engine->fault;
}

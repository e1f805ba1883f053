// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What a program may touch. An engine reaches memory only through the dims and strides of a
 * command's operands, so those bound it whatever the op. Whether they make sense for the op is
 * for the engine to say.
 */
#include <linux/errno.h>

#include "validate.h"

/* Sets of operands. */
enum {
	OUT = 1 << REFNPU_OUT,
	IN = 1 << REFNPU_IN,
	SECOND = 1 << REFNPU_SECOND,
	BIAS = 1 << REFNPU_BIAS,
	SCALE = 1 << REFNPU_SCALE,
	ADDEND = 1 << REFNPU_ADDEND,
};

/* An opcode without functions does not exist. */
static const struct form {
	__u8 functions;
	__u8 required;
	__u8 optional;
} forms[] = {
	[REFNPU_OP_COPY] = { 1, OUT | IN },
	[REFNPU_OP_FILL] = { 1, OUT },
	[REFNPU_OP_IMAGE] = { REFNPU_IMAGE_NV12 + 1, OUT | IN | BIAS | SCALE, SECOND },
	[REFNPU_OP_DELAY] = { 1 },
	[REFNPU_OP_CONV] = { 1, OUT | IN | SECOND, BIAS | SCALE | ADDEND },
	[REFNPU_OP_DEPTHWISE] = { 1, OUT | IN | SECOND, BIAS | SCALE | ADDEND },
	[REFNPU_OP_MATMUL] = { 1, OUT | IN | SECOND, BIAS | SCALE | ADDEND },
	[REFNPU_OP_POOL] = { REFNPU_POOL_SUM + 1, OUT | IN },
	[REFNPU_OP_ELEMENTWISE] = { REFNPU_PRELU + 1, OUT | IN, SECOND },
	[REFNPU_OP_TABLE] = { 1, OUT | IN | SECOND },
	[REFNPU_OP_RESIZE] = { REFNPU_RESIZE_LINEAR + 1, OUT | IN | SECOND | BIAS },
};

static const __u8 element_bytes[] = {
	[REFNPU_INT8] = 1, [REFNPU_UINT8] = 1, [REFNPU_FP16] = 2,
	[REFNPU_FP32] = 4, [REFNPU_INT32] = 4,
};

static bool all_zero(const void *memory, size_t bytes)
{
	const __u8 *byte = memory;

	while (bytes && !byte[bytes - 1])
		bytes--;
	return !bytes;
}

/* One past its last byte, or 0 if it is malformed. Four 48-bit terms cannot overflow. */
static __u64 tensor_end(const struct refnpu_tensor *tensor)
{
	__u64 end = tensor->offset, elements = 1;

	if (tensor->type > REFNPU_INT32)
		return 0;
	for (int axis = 0; axis < REFNPU_RANK; axis++) {
		elements *= tensor->dims[axis];
		if (!elements || elements > REFNPU_MAX_ELEMENTS)
			return 0;
		end += (__u64)(tensor->dims[axis] - 1) * tensor->strides[axis];
	}
	return end + element_bytes[tensor->type];
}

static bool check_operand(const struct refnpu_command *command, enum refnpu_operand operand,
			  struct refnpu_needs *needs)
{
	const struct refnpu_tensor *tensor = &command->operands[operand];
	const struct form *form = &forms[command->opcode];
	unsigned int binding = tensor->memory - REFNPU_BINDING(0);
	__u64 end;

	if (tensor->type == REFNPU_ABSENT)
		return !(form->required & 1U << operand) && all_zero(tensor, sizeof(*tensor));
	end = tensor_end(tensor);
	if (!end || !((form->required | form->optional) & 1U << operand))
		return false;
	if (tensor->memory == REFNPU_SRAM)
		return end <= REFNPU_SRAM_BYTES;
	if (command->opcode >= REFNPU_OP_COMPUTE || binding >= REFNPU_MAX_BINDINGS)
		return false;
	if (end > needs->bytes[binding])
		needs->bytes[binding] = end;
	needs->access[binding] |= operand == REFNPU_OUT ? REFNPU_WRITE : REFNPU_READ;
	return true;
}

/* @earlier counts the commands of each stream so far; a wait for more could never end. */
static bool check_command(const struct refnpu_command *command, __u32 *earlier,
			  struct refnpu_needs *needs)
{
	int unit = command->opcode < REFNPU_OP_COMPUTE ? REFNPU_UNIT_DMA : REFNPU_UNIT_COMPUTE;

	if (command->opcode > REFNPU_OP_RESIZE ||
	    command->function >= forms[command->opcode].functions)
		return false;
	if (command->core >= REFNPU_CORES || command->pad ||
	    !all_zero(command->reserved, sizeof(command->reserved)))
		return false;
	for (int stream = 0; stream < REFNPU_STREAMS; stream++)
		if (command->waits[stream] > earlier[stream])
			return false;
	for (int operand = 0; operand < REFNPU_OPERANDS; operand++)
		if (!check_operand(command, operand, needs))
			return false;
	earlier[REFNPU_STREAM(command->core, unit)]++;
	return true;
}

int refnpu_validate(const struct refnpu_command *commands, size_t bytes, struct refnpu_needs *needs)
{
	size_t count = bytes / sizeof(*commands), good = 0;
	__u32 earlier[REFNPU_STREAMS] = { 0 };

	*needs = (struct refnpu_needs){ 0 };
	while (good < count && good < REFNPU_MAX_COMMANDS &&
	       check_command(&commands[good], earlier, needs))
		good++;
	if (good && good * sizeof(*commands) == bytes)
		return 0;
	needs->fault_offset = good * sizeof(*commands);
	return -ENOEXEC;
}

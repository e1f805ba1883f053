// SPDX-License-Identifier: MIT
#include "commands.h"

uint32_t bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

uint32_t npu_type_bytes(int type)
{
	return type >= REFNPU_FP32 ? 4 : type == REFNPU_FP16 ? 2 : 1;
}

struct refnpu_tensor npu_dense(int memory, uint32_t offset, int type, int n, int h, int w, int c)
{
	uint32_t bytes = npu_type_bytes(type);

	return (struct refnpu_tensor){
		.offset = offset,
		.strides = { h * w * c * bytes, w * c * bytes, c * bytes, bytes },
		.dims = { n, h, w, c },
		.type = type,
		.memory = memory,
	};
}

struct refnpu_tensor npu_words(int memory, uint32_t offset, int count)
{
	return npu_dense(memory, offset, REFNPU_INT32, 1, 1, 1, count);
}

struct refnpu_tensor npu_moved(struct refnpu_tensor tensor, int memory, uint32_t offset)
{
	tensor.memory = memory;
	tensor.offset = offset;
	return tensor;
}

struct refnpu_command npu_copy(struct refnpu_tensor out, struct refnpu_tensor in)
{
	return (struct refnpu_command){ .opcode = REFNPU_OP_COPY, .operands = { out, in } };
}

struct refnpu_command npu_fill(struct refnpu_tensor out, uint32_t value)
{
	return (struct refnpu_command){ .opcode = REFNPU_OP_FILL,
					.value = value,
					.operands = { out } };
}

struct refnpu_command npu_delay(uint32_t microseconds)
{
	return (struct refnpu_command){ .opcode = REFNPU_OP_DELAY, .value = microseconds };
}

struct refnpu_command npu_after(struct refnpu_command command, int unit, uint32_t count)
{
	command.waits[REFNPU_STREAM(0, unit)] = count;
	return command;
}

/* SplitMix64, by Steele, Lea and Flood. */
uint32_t npu_random(uint64_t *state, uint32_t bound)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return (mixed ^ mixed >> 31) % bound;
}

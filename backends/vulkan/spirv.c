// SPDX-License-Identifier: MIT
/*
 * A pipeline with more shared memory than the device has is undefined, and not an error. The size
 * depends on the constants, so it is worked out from the module's declarations: each id gets a
 * number, which is a constant's value or a type's bytes.
 */
#include "device.h"

#define HEADER_WORDS 5
#define HEADER_ID_BOUND 3
#define DECORATION_SPEC_ID 1
#define STORAGE_WORKGROUP 4

/* From the SPIR-V specification, "Instructions". */
enum opcode {
	OP_TYPE_INT = 21,
	OP_TYPE_FLOAT = 22,
	OP_TYPE_VECTOR = 23,
	OP_TYPE_ARRAY = 28,
	OP_TYPE_POINTER = 32,
	OP_CONSTANT_TRUE = 41,
	OP_CONSTANT = 43,
	OP_SPEC_CONSTANT_OP = 52,
	OP_FUNCTION = 54,
	OP_VARIABLE = 59,
	OP_DECORATE = 71,
	OP_ADD = 128,
	OP_SUBTRACT = 130,
	OP_MULTIPLY = 132,
	OP_DIVIDE = 135,
	OP_MODULO = 139,
	OP_OR = 166,
	OP_AND = 167,
	OP_NOT = 168,
	OP_SELECT = 169,
	OP_EQUAL = 170,
	OP_NOT_EQUAL = 171,
	OP_GREATER = 173,
	OP_GREATER_OR_EQUAL = 175,
	OP_LESS = 177,
	OP_LESS_OR_EQUAL = 179,
};

/* Any other operation gives 0, which leaves the matter to the planner's own count. */
static int64_t evaluate(uint32_t opcode, int64_t a, int64_t b, int64_t c)
{
	switch (opcode) {
	case OP_ADD:
		return a + b;
	case OP_SUBTRACT:
		return a - b;
	case OP_MULTIPLY:
		return a * b;
	case OP_DIVIDE:
		return b ? a / b : 0;
	case OP_MODULO:
		return b ? a % b : 0;
	case OP_OR:
		return a || b;
	case OP_AND:
		return a && b;
	case OP_NOT:
		return !a;
	case OP_SELECT:
		return a ? b : c;
	case OP_EQUAL:
		return a == b;
	case OP_NOT_EQUAL:
		return a != b;
	case OP_GREATER:
		return a > b;
	case OP_GREATER_OR_EQUAL:
		return a >= b;
	case OP_LESS:
		return a < b;
	case OP_LESS_OR_EQUAL:
		return a <= b;
	default:
		return 0;
	}
}

/* Returns the shared memory that the instruction at @word declares. */
static int64_t declare(const uint32_t *word, const int32_t *constants, int64_t *numbers,
		       uint32_t ids)
{
	uint32_t length = word[0] >> 16;
	int64_t operands[3] = { 0 };

	switch (word[0] & 0xffff) {
	case OP_DECORATE:
		if (word[2] == DECORATION_SPEC_ID && word[3] < GPU_CONSTANTS)
			numbers[word[1]] = constants[word[3]];
		break;
	case OP_TYPE_INT:
	case OP_TYPE_FLOAT:
		numbers[word[1]] = word[2] / 8;
		break;
	case OP_TYPE_VECTOR:
		numbers[word[1]] = numbers[word[2]] * word[3];
		break;
	case OP_TYPE_ARRAY:
		numbers[word[1]] = numbers[word[2]] * numbers[word[3]];
		break;
	case OP_TYPE_POINTER:
		numbers[word[1]] = numbers[word[3]];
		break;
	case OP_CONSTANT_TRUE:
		numbers[word[2]] = 1;
		break;
	case OP_CONSTANT:
		numbers[word[2]] = (int32_t)word[3];
		break;
	case OP_SPEC_CONSTANT_OP:
		for (uint32_t i = 0; i < ARRAY_SIZE(operands) && 4 + i < length; i++)
			operands[i] = word[4 + i] < ids ? numbers[word[4 + i]] : 0;
		numbers[word[2]] =
			(int32_t)evaluate(word[3], operands[0], operands[1], operands[2]);
		break;
	case OP_VARIABLE:
		return word[3] == STORAGE_WORKGROUP ? numbers[word[1]] : 0;
	default:
		break;
	}
	return 0;
}

int vk_shared_bytes(const struct gpu_code *code, const int32_t *constants, int64_t *bytes)
{
	const uint32_t *words = code->data;
	uint32_t ids = words[HEADER_ID_BOUND];
	int64_t *numbers = calloc(ids, sizeof(*numbers));

	if (!numbers)
		return gpu_out_of_memory();
	*bytes = 0;
	for (const uint32_t *word = words + HEADER_WORDS; (*word & 0xffff) != OP_FUNCTION;
	     word += *word >> 16)
		*bytes += declare(word, constants, numbers, ids);
	free(numbers);
	return 0;
}

// SPDX-License-Identifier: MIT
/*
 * SPIR-V as tools/scripts/embed-kernels.sh writes it, which gzip packs twice as well. Each number
 * takes 7 bits a byte. After the header, an instruction is its opcode, its length and its operands.
 * An operand that is near the latest result's id is stored as the difference, so that unrolled
 * code repeats its bytes.
 */
#include <stdlib.h>

#include "device.h"

#define HEADER_WORDS 5
#define NEAR 16
#define MORE_BIT 0x80

enum {
	OP_STORE = 62,
	OP_DECORATE = 71,
	OP_LOOP_MERGE = 246,
	OP_LABEL = 248,
	OP_SWITCH = 251,
};

static uint64_t next_number(const uint8_t **at)
{
	uint64_t number = 0;

	for (int shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;

		number |= (uint64_t)(byte & ~MORE_BIT) << shift;
		if (!(byte & MORE_BIT))
			return number;
	}
}

/* A guess, which the writer shares. */
static bool is_result(uint32_t opcode, uint32_t operand)
{
	if (opcode >= OP_LOOP_MERGE && opcode <= OP_SWITCH)
		return opcode == OP_LABEL;
	return operand == 2 && opcode != OP_STORE && opcode != OP_DECORATE;
}

int vk_expand_spirv(struct gpu_code *code)
{
	const uint8_t *at = code->data, *end = at + code->bytes;
	uint32_t *words = malloc(code->bytes * sizeof(*words)), latest = 0;
	size_t count = 0;

	if (!words)
		return gpu_out_of_memory();
	while (count < HEADER_WORDS)
		words[count++] = next_number(&at);
	while (at < end) {
		uint32_t opcode = next_number(&at), length = next_number(&at);

		words[count++] = length << 16 | opcode;
		for (uint32_t operand = 1; operand < length; operand++) {
			int64_t number = (int64_t)next_number(&at) - NEAR;
			bool is_near = number < NEAR;

			words[count] = is_near ? latest + number : number - NEAR;
			if ((is_near && number > 0) || is_result(opcode, operand))
				latest = words[count];
			count++;
		}
	}
	free((void *)code->data);
	*code = (struct gpu_code){ words, count * sizeof(*words) };
	return 0;
}

// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdbool.h>

#include "generate.h"
#include "reference.h"

struct draft {
	uint64_t *seed;
	struct refnpu_command command;
	uint32_t used; /* bytes of SRAM */
};

static int between(struct draft *draft, int least, int most)
{
	return least + (int)npu_random(draft->seed, most - least + 1);
}

static bool one_in(struct draft *draft, int chances)
{
	return !npu_random(draft->seed, chances);
}

static int any_byte_type(struct draft *draft)
{
	return between(draft, REFNPU_INT8, REFNPU_UINT8);
}

static int any_number_type(struct draft *draft)
{
	return between(draft, REFNPU_INT8, REFNPU_FP32);
}

/* Dense, or with gaps, two axes swapped, or one axis of an input repeated. */
static void add(struct draft *draft, enum refnpu_operand operand, int type, int n, int h, int w,
		int c)
{
	struct refnpu_tensor *tensor = &draft->command.operands[operand];
	uint32_t bytes = npu_type_bytes(type), stride = bytes;
	int order[REFNPU_RANK] = { REFNPU_C, REFNPU_W, REFNPU_H, REFNPU_N };

	*tensor = npu_dense(REFNPU_SRAM, draft->used + bytes * between(draft, 0, 3), type, n, h, w,
			    c);
	if (one_in(draft, 4)) {
		int other = between(draft, 1, 3);

		order[0] = order[other];
		order[other] = REFNPU_C;
	}
	for (int i = 0; i < REFNPU_RANK; i++) {
		stride += i && one_in(draft, 5) ? bytes : 0;
		tensor->strides[order[i]] = stride;
		stride *= tensor->dims[order[i]];
	}
	if (operand != REFNPU_OUT && one_in(draft, 8))
		tensor->strides[between(draft, 0, 3)] = 0;
	if (type <= REFNPU_UINT8) {
		tensor->zero_point = between(draft, 0, 255) - (type == REFNPU_INT8 ? 128 : 0);
		tensor->scale_bits = bits_of((float)between(draft, 1, 64) / 256);
	}
	draft->used = (tensor->offset + stride + 3) / 4 * 4;
}

static void add_like_out(struct draft *draft, enum refnpu_operand operand, int type)
{
	const uint16_t *dims = draft->command.operands[REFNPU_OUT].dims;

	add(draft, operand, type, dims[0], dims[1], dims[2], dims[3]);
}

static void add_any(struct draft *draft, enum refnpu_operand operand, int type, int n, int c)
{
	int rows = between(draft, 1, 9);

	add(draft, operand, type, n, rows, between(draft, 1, 9), c);
}

static void add_window(struct draft *draft, int most)
{
	struct refnpu_window *window = &draft->command.window;

	for (int axis = 0; axis < 2; axis++) {
		window->size[axis] = between(draft, most > 4 ? 16 : 1, most);
		window->stride[axis] = between(draft, 1, 3);
		window->dilation[axis] = between(draft, 1, 2);
		window->pad[axis] = between(draft, 0, most - 1);
	}
}

static void draft_product(struct draft *draft, int batch, int channels)
{
	const struct refnpu_command *command = &draft->command;
	const uint16_t *size = command->window.size, *out = command->operands[REFNPU_OUT].dims;
	bool integer = one_in(draft, 2), raw = one_in(draft, 4);
	int in_type = integer ? any_byte_type(draft) : REFNPU_FP16;
	int weight_type = integer ? any_byte_type(draft) : REFNPU_FP16;
	int sum_type = integer ? REFNPU_INT32 : REFNPU_FP32;
	int depth = between(draft, 1, one_in(draft, 3) ? 70 : 5);

	add_any(draft, REFNPU_OUT,
		raw	? sum_type :
		integer ? any_number_type(draft) :
			  REFNPU_FP16,
		batch, channels);
	if (command->opcode == REFNPU_OP_MATMUL) {
		depth *= out[REFNPU_H] * batch < 4 ? 9 : 1;
		add(draft, REFNPU_IN, in_type, batch, out[REFNPU_H], out[REFNPU_W], depth);
		add(draft, REFNPU_SECOND, weight_type, batch, out[REFNPU_H], depth, channels);
	} else if (command->opcode == REFNPU_OP_CONV) {
		add_window(draft, 4);
		add_any(draft, REFNPU_IN, in_type, batch, depth);
		add(draft, REFNPU_SECOND, weight_type, size[0], size[1], depth, channels);
	} else {
		add_window(draft, one_in(draft, 20) ? 18 : 4);
		add_any(draft, REFNPU_IN, in_type, batch, channels);
		add(draft, REFNPU_SECOND, weight_type, 1, size[0], size[1], channels);
	}
	if (one_in(draft, 2))
		add(draft, REFNPU_BIAS, sum_type, 1, 1, 1, channels);
	if (integer && !raw)
		add(draft, REFNPU_SCALE, REFNPU_FP32, 1, 1, 1, channels);
	if (one_in(draft, 3))
		add_like_out(draft, REFNPU_ADDEND, integer || raw ? sum_type : REFNPU_FP16);
}

static void draft_image(struct draft *draft)
{
	const uint16_t *out = draft->command.operands[REFNPU_OUT].dims;
	uint16_t *phase = draft->command.window.pad;
	bool nv12 = one_in(draft, 2);

	draft->command.function = nv12;
	add_any(draft, REFNPU_OUT, any_number_type(draft), 1, 3);
	add(draft, REFNPU_IN, REFNPU_UINT8, 1, out[REFNPU_H], out[REFNPU_W], nv12 ? 1 : 3);
	add(draft, REFNPU_BIAS, REFNPU_FP32, 1, 1, 2, 3);
	add(draft, REFNPU_SCALE, REFNPU_FP32, 1, 1, 3, 4);
	if (!nv12)
		return;
	phase[0] = between(draft, 0, 1);
	phase[1] = between(draft, 0, 1);
	add(draft, REFNPU_SECOND, REFNPU_UINT8, 1, (out[REFNPU_H] - 1 + phase[0]) / 2 + 1,
	    (out[REFNPU_W] - 1 + phase[1]) / 2 + 1, 2);
}

static void draft_vector(struct draft *draft, int batch, int channels)
{
	struct refnpu_command *command = &draft->command;
	const uint16_t *out = command->operands[REFNPU_OUT].dims;
	int type = any_number_type(draft), segments = 1 << between(draft, 0, 12);

	add_any(draft, REFNPU_OUT, any_number_type(draft), batch, channels);
	if (command->opcode == REFNPU_OP_POOL) {
		command->function = between(draft, 0, REFNPU_POOL_SUM);
		add_window(draft, 4);
		add_any(draft, REFNPU_IN, type, batch, channels);
	} else if (command->opcode == REFNPU_OP_RESIZE) {
		command->function = between(draft, 0, REFNPU_RESIZE_LINEAR);
		add_any(draft, REFNPU_IN, type, batch, channels);
		add(draft, REFNPU_SECOND, REFNPU_FP32, 1, 1, 1, out[REFNPU_H]);
		add(draft, REFNPU_BIAS, REFNPU_FP32, 1, 1, 1, out[REFNPU_W]);
	} else if (command->opcode == REFNPU_OP_TABLE) {
		bool halves = type > REFNPU_UINT8;

		add_like_out(draft, REFNPU_IN, halves ? REFNPU_FP16 : type);
		add(draft, REFNPU_SECOND, any_number_type(draft), 1, 1, halves ? segments : 256,
		    halves ? 2 : 1);
	} else {
		command->function = between(draft, 0, REFNPU_PRELU);
		add_like_out(draft, REFNPU_IN, type);
		if (command->function != REFNPU_CONVERT)
			add_like_out(draft, REFNPU_SECOND, any_number_type(draft));
	}
}

struct refnpu_command generate_command(uint64_t *seed, enum refnpu_opcode opcode)
{
	struct draft draft = { seed };
	int batch = between(&draft, 1, 2), channels = between(&draft, 1, 40);
	int type = between(&draft, REFNPU_INT8, REFNPU_INT32);
	bool clamped = one_in(&draft, 3);

	if (!opcode)
		opcode = one_in(&draft, 2) ? between(&draft, REFNPU_OP_COPY, REFNPU_OP_IMAGE) :
					     between(&draft, REFNPU_OP_CONV, REFNPU_OP_RESIZE);
	draft.command.opcode = opcode;
	draft.command.core = between(&draft, 0, 1);
	if (opcode <= REFNPU_OP_FILL) {
		add_any(&draft, REFNPU_OUT, type, batch, channels);
		if (opcode == REFNPU_OP_COPY)
			add_like_out(&draft, REFNPU_IN, type);
		else
			draft.command.value = npu_random(seed, -1) >>
					      8 * (4 - npu_type_bytes(type));
		return draft.command;
	}
	draft.command.low_bits = bits_of(clamped ? between(&draft, -3, 0) : -INFINITY);
	draft.command.high_bits = bits_of(clamped ? between(&draft, 0, 60) : INFINITY);
	if (opcode == REFNPU_OP_IMAGE)
		draft_image(&draft);
	else if (opcode <= REFNPU_OP_MATMUL)
		draft_product(&draft, batch, channels);
	else
		draft_vector(&draft, batch, channels);
	return draft.command;
}

struct refnpu_command generate_with_bindings(uint64_t *seed)
{
	struct refnpu_command command = generate_command(seed, 0);

	for (int i = 0; i < REFNPU_OPERANDS && command.opcode < REFNPU_OP_COMPUTE; i++)
		if (command.operands[i].type && npu_random(seed, 3))
			command.operands[i].memory = REFNPU_BINDING(npu_random(seed, 4) * 21);
	return command;
}

static double any_value(uint64_t *seed, const struct refnpu_command *command, int operand,
			bool wild)
{
	static const double extremes[] = { INFINITY, -INFINITY, NAN, 65504, -0.0, 3e-7, -3e38 };
	double unit = (double)npu_random(seed, 1 << 16) / (1 << 15) - 1;

	if (wild && !npu_random(seed, 30))
		return extremes[npu_random(seed, sizeof(extremes) / sizeof(*extremes))];
	if (command->opcode == REFNPU_OP_RESIZE && operand != REFNPU_IN)
		return round(unit * 24) / 4 + 4;
	return operand == REFNPU_SCALE && command->opcode != REFNPU_OP_IMAGE ? unit / 1024 :
									       unit * 4;
}

void generate_inputs(uint64_t *seed, const struct refnpu_command *command, uint8_t *sram)
{
	bool wild = !npu_random(seed, 5);

	for (int operand = REFNPU_IN; operand < REFNPU_OPERANDS; operand++) {
		const struct refnpu_tensor *tensor = &command->operands[operand];
		uint32_t farthest =
			tensor->zero_point < (tensor->type == REFNPU_INT8 ? 0 : 128) ? 255 : 0;

		for (size_t i = 0; i < reference_count(tensor); i++) {
			uint32_t bits = npu_random(seed, -1);

			if (tensor->type == REFNPU_FP16)
				bits = reference_half(any_value(seed, command, operand, wild));
			else if (tensor->type == REFNPU_FP32)
				bits = bits_of(any_value(seed, command, operand, wild));
			else if (tensor->type == REFNPU_INT32 && !wild)
				bits = bits % 20000 - 10000;
			else if (tensor->type != REFNPU_INT32 && wild)
				bits = farthest ^ (tensor->type == REFNPU_INT8 ? 0x80 : 0);
			memcpy(sram + reference_offset(tensor, i), &bits,
			       npu_type_bytes(tensor->type));
		}
	}
}

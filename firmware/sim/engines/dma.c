// SPDX-License-Identifier: MIT
/* COPY, FILL and IMAGE. */
#include <math.h>

#include "private.h"

#define ANY_TYPE (NUMBERS | TYPE(INT32))

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static bool check_copy(const struct refnpu_command *command)
{
	const struct refnpu_tensor *out = &command->operands[REFNPU_OUT];
	const struct refnpu_tensor *in = &command->operands[REFNPU_IN];

	return in->type == out->type && same_dims(in, out);
}

static uint64_t run_copy(struct engine *engine, struct engine_cost *cost)
{
	copy_raw(engine);
	return larger(dma_cycles(operand_of(engine, REFNPU_IN)),
		      dma_cycles(operand_of(engine, REFNPU_OUT)));
}

const struct engine_op engine_copy = {
	.types = { ANY_TYPE, ANY_TYPE },
	.check = check_copy,
	.run = run_copy,
};

static bool check_fill(const struct refnpu_command *command)
{
	return !((uint64_t)command->value >> 8 * element_bytes(&command->operands[REFNPU_OUT]));
}

static uint64_t run_fill(struct engine *engine, struct engine_cost *cost)
{
	const struct refnpu_tensor *out = operand_of(engine, REFNPU_OUT);
	size_t filled = element_bytes(out), bytes = element_count(out) * filled;

	memcpy(engine->raw, &engine->command->value, filled);
	for (; filled < bytes; filled *= 2)
		memcpy(engine->raw + filled, engine->raw, smaller(filled, bytes - filled));
	store_raw(engine, engine->raw);
	return dma_cycles(out);
}

const struct engine_op engine_fill = {
	.types = { ANY_TYPE },
	.has_value = true,
	.check = check_fill,
	.run = run_fill,
};

static bool check_image(const struct refnpu_command *command)
{
	const struct refnpu_tensor *operands = command->operands;
	int rows = operands[REFNPU_OUT].dims[REFNPU_H],
	    columns = operands[REFNPU_OUT].dims[REFNPU_W];
	bool nv12 = command->function == REFNPU_IMAGE_NV12;
	struct refnpu_window phase = { 0 };

	if (nv12)
		phase = (struct refnpu_window){ .pad = { command->window.pad[0] & 1,
							 command->window.pad[1] & 1 } };
	if (memcmp(&phase, &command->window, sizeof(phase)) != 0 ||
	    !has_dims(&operands[REFNPU_OUT], 1, rows, columns, 3) ||
	    !has_dims(&operands[REFNPU_IN], 1, rows, columns, nv12 ? 1 : 3) ||
	    !has_dims(&operands[REFNPU_SCALE], 1, 1, 3, 4) ||
	    !has_dims(&operands[REFNPU_BIAS], 1, 1, 2, 3))
		return false;
	if (!nv12)
		return operands[REFNPU_SECOND].type == REFNPU_ABSENT;
	return has_dims(&operands[REFNPU_SECOND], 1, (rows + phase.pad[0] + 1) / 2,
			(columns + phase.pad[1] + 1) / 2, 2);
}

static void convert_pixel(const struct engine *engine, const float *source, float *out)
{
	const float *mean = engine->values[REFNPU_BIAS], *scale = mean + 3;

	for (int channel = 0; channel < 3; channel++) {
		const float *row = engine->values[REFNPU_SCALE] + 4 * channel;
		float colour =
			row[0] * source[0] + row[1] * source[1] + row[2] * source[2] + row[3];

		out[channel] =
			(clamp(colour, engine->low, engine->high) - mean[channel]) * scale[channel];
	}
}

static void convert_nv12(struct engine *engine, const float *luma, float *out)
{
	size_t chroma_stride = 2 * operand_of(engine, REFNPU_SECOND)->dims[REFNPU_W];
	const uint16_t *dims = operand_of(engine, REFNPU_OUT)->dims;
	const float *chroma = load_values(engine, REFNPU_SECOND, false);
	const uint16_t *phase = engine->command->window.pad;

	for (size_t y = 0; y < dims[REFNPU_H]; y++) {
		for (size_t x = 0; x < dims[REFNPU_W]; x++, out += 3) {
			const float *pair = chroma + (y + phase[0]) / 2 * chroma_stride +
					    (x + phase[1]) / 2 * 2;

			convert_pixel(engine, (float[]){ *luma++, pair[0], pair[1] }, out);
		}
	}
}

static uint64_t run_image(struct engine *engine, struct engine_cost *cost)
{
	const struct refnpu_tensor *tensor = operand_of(engine, REFNPU_OUT);
	const float *in = load_values(engine, REFNPU_IN, false);
	float *out = engine->values[REFNPU_OUT];

	load_values(engine, REFNPU_SCALE, false);
	load_values(engine, REFNPU_BIAS, false);
	if (engine->command->function == REFNPU_IMAGE_NV12)
		convert_nv12(engine, in, out);
	else
		for (size_t i = 0; i < element_count(tensor); i += 3)
			convert_pixel(engine, in + i, out + i);

	/* The clamp was for the colours. */
	engine->low = -INFINITY;
	engine->high = INFINITY;
	store_values(engine, true);
	return dma_cycles(operand_of(engine, REFNPU_IN)) +
	       dma_cycles(operand_of(engine, REFNPU_SECOND)) + steps(pixel_count(tensor), 4);
}

const struct engine_op engine_image = {
	.types = { NUMBERS, TYPE(UINT8), TYPE(UINT8) | TYPE(ABSENT), TYPE(FP32), TYPE(FP32) },
	.functions = REFNPU_IMAGE_NV12 + 1,
	.has_window = true,
	.has_clamp = true,
	.check = check_image,
	.run = run_image,
};

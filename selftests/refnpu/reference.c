// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdbool.h>

#include "reference.h"

struct element {
	const struct refnpu_command *command;
	const uint8_t *sram;
	int n, y, x, c;
};

size_t reference_count(const struct refnpu_tensor *tensor)
{
	return (size_t)tensor->dims[0] * tensor->dims[1] * tensor->dims[2] * tensor->dims[3];
}

size_t reference_offset(const struct refnpu_tensor *tensor, size_t index)
{
	size_t offset = tensor->offset;

	for (int axis = REFNPU_C; axis >= 0; index /= tensor->dims[axis--])
		offset += index % tensor->dims[axis] * tensor->strides[axis];
	return offset;
}

uint16_t reference_half(double value)
{
	uint16_t sign = signbit(value) ? 0x8000 : 0;
	int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);

	if (isnan(value))
		return 0x7e00;
	if (fabs(value) >= 65520)
		return sign | 0x7c00;
	return sign | ((exponent + 14) * 1024 + (int)rint(ldexp(fabs(value), 10 - exponent)));
}

float reference_float(uint16_t half)
{
	int exponent = half >> 10 & 31, fraction = half & 1023;
	float magnitude = ldexpf(exponent ? 1024 + fraction : 2 * fraction, exponent - 25);

	if (exponent == 31)
		magnitude = fraction ? NAN : INFINITY;
	return half & 0x8000 ? -magnitude : magnitude;
}

static float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static uint32_t raw(const struct element *at, int operand, int n, int y, int x, int c)
{
	const struct refnpu_tensor *tensor = &at->command->operands[operand];
	const uint32_t *strides = tensor->strides;
	uint32_t bits = 0;

	if (tensor->type)
		memcpy(&bits,
		       at->sram + tensor->offset + n * strides[0] + y * strides[1] +
			       x * strides[2] + c * strides[3],
		       npu_type_bytes(tensor->type));
	return bits;
}

/* An 8-bit element less its zero point, or a float. */
static float unscaled(const struct element *at, int operand, int n, int y, int x, int c)
{
	const struct refnpu_tensor *tensor = &at->command->operands[operand];
	uint32_t bits = raw(at, operand, n, y, x, c);

	if (tensor->type == REFNPU_FP16)
		return reference_float(bits);
	if (tensor->type == REFNPU_FP32)
		return float_of(bits);
	return (float)((tensor->type == REFNPU_INT8 ? (int8_t)bits : (int)bits) -
		       tensor->zero_point);
}

static float real(const struct element *at, int operand, int n, int y, int x, int c)
{
	const struct refnpu_tensor *tensor = &at->command->operands[operand];
	float value = unscaled(at, operand, n, y, x, c);

	return tensor->type <= REFNPU_UINT8 ? value * float_of(tensor->scale_bits) : value;
}

static float clamped(const struct element *at, float value)
{
	if (value < float_of(at->command->low_bits))
		return float_of(at->command->low_bits);
	return value > float_of(at->command->high_bits) ? float_of(at->command->high_bits) : value;
}

static uint32_t stored(const struct element *at, float value, bool scaled)
{
	const struct refnpu_tensor *out = &at->command->operands[REFNPU_OUT];
	double least = out->type == REFNPU_INT8 ? -128 : 0, level;

	if (out->type == REFNPU_FP32)
		return bits_of(value);
	if (out->type == REFNPU_FP16)
		return reference_half(value);
	value = scaled ? value / float_of(out->scale_bits) : value;
	level = (isnan(value) ? 0 : rint(value)) + out->zero_point;
	return (uint8_t)(int)fmin(fmax(level, least), least + 255);
}

/* Finds a tap of the window, and says whether it is inside the input. */
static bool tap(const struct element *at, int row, int column, int *y, int *x)
{
	const struct refnpu_window *window = &at->command->window;
	const uint16_t *dims = at->command->operands[REFNPU_IN].dims;

	*y = at->y * window->stride[0] + row * window->dilation[0] - window->pad[0];
	*x = at->x * window->stride[1] + column * window->dilation[1] - window->pad[1];
	return *y >= 0 && *y < dims[REFNPU_H] && *x >= 0 && *x < dims[REFNPU_W];
}

static float term(const struct element *at, int index)
{
	int channels = at->command->operands[REFNPU_IN].dims[REFNPU_C];
	bool depthwise = at->command->opcode == REFNPU_OP_DEPTHWISE;
	int width = at->command->window.size[1], place = depthwise ? index : index / channels;
	int channel = depthwise ? at->c : index % channels, y, x;
	float input = 0;

	if (at->command->opcode == REFNPU_OP_MATMUL)
		return unscaled(at, REFNPU_IN, at->n, at->y, at->x, index) *
		       unscaled(at, REFNPU_SECOND, at->n, at->y, index, at->c);
	if (tap(at, place / width, place % width, &y, &x))
		input = unscaled(at, REFNPU_IN, at->n, y, x, channel);
	if (depthwise)
		return input * unscaled(at, REFNPU_SECOND, 0, place / width, place % width, at->c);
	return input * unscaled(at, REFNPU_SECOND, place / width, place % width, channel, at->c);
}

static uint32_t product(const struct element *at)
{
	const struct refnpu_tensor *operands = at->command->operands;
	const uint16_t *weights = operands[REFNPU_SECOND].dims;
	int terms = weights[2] *
		    (at->command->opcode == REFNPU_OP_MATMUL ? 1 : weights[0] * weights[1]);
	uint32_t total = raw(at, REFNPU_BIAS, 0, 0, 0, at->c) +
			 raw(at, REFNPU_ADDEND, at->n, at->y, at->x, at->c);
	float sum = 0;

	if (operands[REFNPU_IN].type == REFNPU_FP16) {
		for (int i = 0; i < terms; i++)
			sum += term(at, i);
		sum += unscaled(at, REFNPU_BIAS, 0, 0, 0, at->c);
		sum += unscaled(at, REFNPU_ADDEND, at->n, at->y, at->x, at->c);
		return stored(at, clamped(at, sum), false);
	}
	for (int i = 0; i < terms; i++)
		total += (int32_t)term(at, i);
	if (operands[REFNPU_OUT].type == REFNPU_INT32)
		return total;
	sum = (float)(int32_t)total * real(at, REFNPU_SCALE, 0, 0, 0, at->c);
	return stored(at, clamped(at, sum), false);
}

static float pool(const struct element *at)
{
	const uint16_t *size = at->command->window.size;
	float sum = 0, most = -INFINITY, inside = 0;
	int y, x;

	for (int i = 0; i < size[0] * size[1]; i++) {
		float value;

		if (!tap(at, i / size[1], i % size[1], &y, &x))
			continue;
		value = real(at, REFNPU_IN, at->n, y, x, at->c);
		most = isnan(most) || isnan(value) ? NAN : value >= most ? value : most;
		sum += value;
		inside++;
	}
	return (float[]){ most, inside ? sum / inside : 0, sum / (float)(size[0] * size[1]),
			  sum }[at->command->function];
}

static float elementwise(const struct element *at)
{
	float a = real(at, REFNPU_IN, at->n, at->y, at->x, at->c);
	float b = real(at, REFNPU_SECOND, at->n, at->y, at->x, at->c);
	bool unordered = isunordered(a, b);
	const float results[] = {
		[REFNPU_CONVERT] = a,
		[REFNPU_ADD] = a + b,
		[REFNPU_SUB] = a - b,
		[REFNPU_MUL] = a * b,
		[REFNPU_DIV] = a / b,
		[REFNPU_MIN] = unordered ? NAN :
			       b <= a	 ? b :
					   a,
		[REFNPU_MAX] = unordered ? NAN :
			       b >= a	 ? b :
					   a,
		[REFNPU_PRELU] = a < 0 ? a * b : a,
	};

	return results[at->command->function];
}

static float table(const struct element *at)
{
	int span = 65536 / at->command->operands[REFNPU_SECOND].dims[REFNPU_W];
	int bits = raw(at, REFNPU_IN, at->n, at->y, at->x, at->c), segment = bits / span;
	float base;

	if (at->command->operands[REFNPU_IN].type != REFNPU_FP16)
		return real(at, REFNPU_SECOND, 0, 0, bits, 0);
	base = real(at, REFNPU_SECOND, 0, 0, segment, 0);
	return bits % span ? base + real(at, REFNPU_SECOND, 0, 0, segment, 1) * (bits % span) :
			     base;
}

static float coordinate(const struct element *at, int operand, int index, int axis)
{
	float value = real(at, operand, 0, 0, 0, index);

	value = fminf(fmaxf(value, 0), at->command->operands[REFNPU_IN].dims[axis] - 1);
	return at->command->function == REFNPU_RESIZE_NEAREST ? floor(value + 0.5) : value;
}

static float along_row(const struct element *at, int y)
{
	float x = coordinate(at, REFNPU_BIAS, at->x, REFNPU_W), part = x - floorf(x);
	float left = real(at, REFNPU_IN, at->n, y, x, at->c);

	return part ? left * (1 - part) + real(at, REFNPU_IN, at->n, y, x + 1, at->c) * part : left;
}

static float resize(const struct element *at)
{
	float y = coordinate(at, REFNPU_SECOND, at->y, REFNPU_H), part = y - floorf(y);

	return part ? along_row(at, y) * (1 - part) + along_row(at, y + 1) * part :
		      along_row(at, y);
}

static float image(const struct element *at)
{
	const uint16_t *phase = at->command->window.pad;
	float colour = 0;

	for (int i = 0; i < 3; i++) {
		float source = at->command->function == REFNPU_IMAGE_NV12 && i ?
				       unscaled(at, REFNPU_SECOND, 0, (at->y + phase[0]) / 2,
						(at->x + phase[1]) / 2, i - 1) :
				       unscaled(at, REFNPU_IN, 0, at->y, at->x, i);
		float share = real(at, REFNPU_SCALE, 0, 0, at->c, i) * source;

		colour = i ? colour + share : share;
	}
	colour = clamped(at, colour + real(at, REFNPU_SCALE, 0, 0, at->c, 3));
	return (colour - real(at, REFNPU_BIAS, 0, 0, 0, at->c)) *
	       real(at, REFNPU_BIAS, 0, 0, 1, at->c);
}

uint32_t reference_element(const struct refnpu_command *command, const uint8_t *sram, size_t index)
{
	static float (*const vector_ops[])(const struct element *) = { pool, elementwise, table,
								       resize };
	const uint16_t *dims = command->operands[REFNPU_OUT].dims;
	size_t pixel = index / dims[3], row = pixel / dims[2];
	const struct element at = { command,	     sram,	     row / dims[1], row % dims[1],
				    pixel % dims[2], index % dims[3] };

	if (command->opcode == REFNPU_OP_COPY)
		return raw(&at, REFNPU_IN, at.n, at.y, at.x, at.c);
	if (command->opcode == REFNPU_OP_FILL)
		return command->value;
	if (command->opcode == REFNPU_OP_IMAGE)
		return stored(&at, image(&at), true);
	if (command->opcode < REFNPU_OP_POOL)
		return product(&at);
	return stored(&at, clamped(&at, vector_ops[command->opcode - REFNPU_OP_POOL](&at)), true);
}

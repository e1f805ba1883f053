// SPDX-License-Identifier: MIT
/* The vector unit: POOL, ELEMENTWISE, TABLE and RESIZE. */
#include <math.h>

#include "private.h"

/* NaN wins. */
static float maximum(float a, float b)
{
	return a > b || isnan(a) ? a : b;
}

static float minimum(float a, float b)
{
	return a < b || isnan(a) ? a : b;
}

static bool check_pool(const struct refnpu_command *command)
{
	return window_is_valid(&command->window) &&
	       same_images(&command->operands[REFNPU_IN], &command->operands[REFNPU_OUT]);
}

static void pool_pixel(const struct place *place, enum refnpu_pool function, float *out,
		       size_t channels)
{
	const uint16_t *size = place->window->size;
	uint32_t divisor = function == REFNPU_POOL_MEAN_PADDED ? (uint32_t)size[0] * size[1] : 0;

	for (size_t i = 0; i < channels; i++)
		out[i] = function == REFNPU_POOL_MAX ? -INFINITY : 0;
	for (uint32_t row = 0; row < size[0]; row++) {
		for (uint32_t column = 0; column < size[1]; column++) {
			const float *tap = tap_at(place, row, column);

			if (!tap)
				continue;
			divisor += function == REFNPU_POOL_MEAN;
			if (function == REFNPU_POOL_MAX)
				for (size_t i = 0; i < channels; i++)
					out[i] = maximum(out[i], tap[i]);
			else
				for (size_t i = 0; i < channels; i++)
					out[i] += tap[i];
		}
	}
	for (size_t i = 0; divisor && i < channels; i++)
		out[i] /= (float)divisor;
}

static uint64_t run_pool(struct engine *engine, struct engine_cost *cost)
{
	const struct refnpu_tensor *out = operand_of(engine, REFNPU_OUT);
	const struct refnpu_command *command = engine->command;
	const float *in = load_values(engine, REFNPU_IN, true);
	size_t channels = out->dims[REFNPU_C];

	for (size_t pixel = 0; pixel < pixel_count(out) && !aborted(engine); pixel++) {
		struct place place = place_window(&command->window, command, in, pixel);

		pool_pixel(&place, command->function, engine->values[REFNPU_OUT] + pixel * channels,
			   channels);
	}
	store_values(engine, true);
	return vector_cycles(out) * command->window.size[0] * command->window.size[1];
}

const struct engine_op engine_pool = {
	.types = { NUMBERS, NUMBERS },
	.functions = REFNPU_POOL_SUM + 1,
	.has_window = true,
	.has_clamp = true,
	.check = check_pool,
	.run = run_pool,
};

static bool check_elementwise(const struct refnpu_command *command)
{
	const struct refnpu_tensor *operands = command->operands;

	if (!same_dims(&operands[REFNPU_IN], &operands[REFNPU_OUT]))
		return false;
	if (command->function == REFNPU_CONVERT)
		return operands[REFNPU_SECOND].type == REFNPU_ABSENT;
	return same_dims(&operands[REFNPU_SECOND], &operands[REFNPU_OUT]);
}

/* One loop for each function, so that the compiler vectorises them. */
#define FOR_ELEMENTS(expression)                   \
	do {                                       \
		for (size_t i = 0; i < count; i++) \
			out[i] = (expression);     \
	} while (0)

static void combine(enum refnpu_elementwise function, float *restrict out, const float *a,
		    const float *b, size_t count)
{
	if (function == REFNPU_CONVERT)
		FOR_ELEMENTS(a[i]);
	else if (function == REFNPU_ADD)
		FOR_ELEMENTS(a[i] + b[i]);
	else if (function == REFNPU_SUB)
		FOR_ELEMENTS(a[i] - b[i]);
	else if (function == REFNPU_MUL)
		FOR_ELEMENTS(a[i] * b[i]);
	else if (function == REFNPU_DIV)
		FOR_ELEMENTS(a[i] / b[i]);
	else if (function == REFNPU_MIN)
		FOR_ELEMENTS(minimum(a[i], b[i]));
	else if (function == REFNPU_MAX)
		FOR_ELEMENTS(maximum(a[i], b[i]));
	else
		FOR_ELEMENTS(a[i] < 0 ? a[i] * b[i] : a[i]);
}

static uint64_t run_elementwise(struct engine *engine, struct engine_cost *cost)
{
	size_t count = element_count(operand_of(engine, REFNPU_OUT));
	enum refnpu_elementwise function = engine->command->function;

	load_values(engine, REFNPU_IN, true);
	if (function != REFNPU_CONVERT)
		load_values(engine, REFNPU_SECOND, true);
	combine(function, engine->values[REFNPU_OUT], engine->values[REFNPU_IN],
		engine->values[REFNPU_SECOND], count);
	store_values(engine, true);
	return steps(count, VECTOR_LANES);
}

const struct engine_op engine_elementwise = {
	.types = { NUMBERS, NUMBERS, NUMBERS | TYPE(ABSENT) },
	.functions = REFNPU_PRELU + 1,
	.has_clamp = true,
	.check = check_elementwise,
	.run = run_elementwise,
};

static bool check_table(const struct refnpu_command *command)
{
	const struct refnpu_tensor *operands = command->operands;
	int segments = operands[REFNPU_SECOND].dims[REFNPU_W];

	if (has_type(&operands[REFNPU_IN], EIGHT_BITS))
		segments = UINT8_MAX + 1;
	return same_dims(&operands[REFNPU_IN], &operands[REFNPU_OUT]) &&
	       !(segments & (segments - 1)) &&
	       has_dims(&operands[REFNPU_SECOND], 1, 1, segments,
			element_bytes(&operands[REFNPU_IN]));
}

static uint64_t run_table(struct engine *engine, struct engine_cost *cost)
{
	uint32_t segments = operand_of(engine, REFNPU_SECOND)->dims[REFNPU_W];
	size_t count = element_count(operand_of(engine, REFNPU_OUT));
	const float *table = load_values(engine, REFNPU_SECOND, true);
	const uint16_t *halves = load_raw(engine, REFNPU_IN);
	const uint8_t *bytes = (const void *)halves;
	int fraction_bits = 16 - __builtin_ctz(segments);
	float *out = engine->values[REFNPU_OUT];

	if (has_type(operand_of(engine, REFNPU_IN), EIGHT_BITS)) {
		FOR_ELEMENTS(table[bytes[i]]);
	} else {
		for (size_t i = 0; i < count; i++) {
			const float *segment = table + 2 * (halves[i] >> fraction_bits);
			uint32_t fraction = halves[i] & ((1U << fraction_bits) - 1);

			out[i] = fraction ? segment[0] + segment[1] * (float)fraction : segment[0];
		}
	}
	store_values(engine, true);
	return steps(count, VECTOR_LANES);
}

const struct engine_op engine_table = {
	.types = { NUMBERS, EIGHT_BITS | TYPE(FP16), NUMBERS },
	.has_clamp = true,
	.check = check_table,
	.run = run_table,
};

static bool check_resize(const struct refnpu_command *command)
{
	const struct refnpu_tensor *operands = command->operands;
	const uint16_t *out = operands[REFNPU_OUT].dims;

	return same_images(&operands[REFNPU_IN], &operands[REFNPU_OUT]) &&
	       has_dims(&operands[REFNPU_SECOND], 1, 1, 1, out[REFNPU_H]) &&
	       has_dims(&operands[REFNPU_BIAS], 1, 1, 1, out[REFNPU_W]);
}

/* A coordinate as an index, and the weight of the one after it, which is 0 at the last. */
struct sample {
	size_t index;
	float weight;
};

static struct sample locate(float coordinate, int length, enum refnpu_resize function)
{
	float inside = isnan(coordinate) ? 0 : clamp(coordinate, 0, length - 1);
	struct sample sample = { (size_t)inside };

	sample.weight = inside - (float)sample.index;
	if (function == REFNPU_RESIZE_NEAREST)
		return (struct sample){ sample.index + (sample.weight >= 0.5F) };
	return sample;
}

static float blend(const float *first, size_t stride, float weight)
{
	return weight > 0 ? *first * (1 - weight) + first[stride] * weight : *first;
}

static void resize_row(struct engine *engine, float *out, const float *image, struct sample row)
{
	const uint16_t *dims = operand_of(engine, REFNPU_IN)->dims;
	size_t channels = dims[REFNPU_C], row_stride = dims[REFNPU_W] * channels;

	for (size_t x = 0; x < operand_of(engine, REFNPU_OUT)->dims[REFNPU_W]; x++) {
		struct sample column = locate(engine->values[REFNPU_BIAS][x], dims[REFNPU_W],
					      engine->command->function);
		const float *corner = image + row.index * row_stride + column.index * channels;

		for (size_t i = 0; i < channels; i++) {
			float pair[2] = { blend(corner + i, channels, column.weight) };

			if (row.weight > 0)
				pair[1] = blend(corner + row_stride + i, channels, column.weight);
			*out++ = blend(pair, 1, row.weight);
		}
	}
}

static uint64_t run_resize(struct engine *engine, struct engine_cost *cost)
{
	const struct refnpu_tensor *out = operand_of(engine, REFNPU_OUT);
	const struct refnpu_tensor *in = operand_of(engine, REFNPU_IN);
	size_t image_size = element_count(in) / in->dims[REFNPU_N];
	size_t row_size = (size_t)out->dims[REFNPU_W] * out->dims[REFNPU_C];
	enum refnpu_resize function = engine->command->function;
	const float *images = load_values(engine, REFNPU_IN, true);
	const float *rows = load_values(engine, REFNPU_SECOND, false);
	float *row = engine->values[REFNPU_OUT];

	load_values(engine, REFNPU_BIAS, false);
	for (size_t n = 0; n < out->dims[REFNPU_N]; n++)
		for (size_t y = 0; y < out->dims[REFNPU_H]; y++, row += row_size)
			resize_row(engine, row, images + n * image_size,
				   locate(rows[y], in->dims[REFNPU_H], function));
	store_values(engine, true);
	return vector_cycles(out) * (function == REFNPU_RESIZE_LINEAR ? 4 : 1);
}

const struct engine_op engine_resize = {
	.types = { NUMBERS, NUMBERS, TYPE(FP32), TYPE(FP32) },
	.functions = REFNPU_RESIZE_LINEAR + 1,
	.has_clamp = true,
	.check = check_resize,
	.run = run_resize,
};

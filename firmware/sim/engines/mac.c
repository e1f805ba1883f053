// SPDX-License-Identifier: MIT
/*
 * The MAC array: CONV, DEPTHWISE and MATMUL.
 *
 * A product of two fp16 or two 9-bit numbers is exact in a float, so one float kernel serves both
 * kinds. Integer sums move to 32 bits after each BLOCK_DEPTH terms, while they are still exact.
 */
#include "private.h"

#define FACTORS (EIGHT_BITS | TYPE(FP16))
#define OPTIONAL(types) ((types) | TYPE(ABSENT))
#define MAC_TYPES                                                                            \
	{                                                                                    \
		NUMBERS | TYPE(INT32), FACTORS, FACTORS, OPTIONAL(TYPE(FP32) | TYPE(INT32)), \
			OPTIONAL(TYPE(FP32)), OPTIONAL(FLOATS | TYPE(INT32))                 \
	}

/* Some consecutive output pixels: patches of the input times one matrix of weights. */
struct product {
	const struct refnpu_window *window;
	const float *weights;
	size_t first, pixels, depth, columns;
};

static bool is_integer(const struct refnpu_command *command)
{
	return has_type(&command->operands[REFNPU_IN], EIGHT_BITS);
}

static bool check_epilogue(const struct refnpu_command *command)
{
	const struct refnpu_tensor *out = &command->operands[REFNPU_OUT];
	const struct refnpu_tensor *bias = &command->operands[REFNPU_BIAS];
	const struct refnpu_tensor *scale = &command->operands[REFNPU_SCALE];
	const struct refnpu_tensor *addend = &command->operands[REFNPU_ADDEND];
	bool integer = is_integer(command);
	uint32_t terms = OPTIONAL(integer ? TYPE(INT32) : FLOATS);
	uint32_t outputs = !integer ? FLOATS : scale->type ? NUMBERS : TYPE(INT32);

	if (has_type(&command->operands[REFNPU_SECOND], EIGHT_BITS) != integer ||
	    !has_type(bias, terms) || !has_type(addend, terms))
		return false;
	if (!has_type(out, outputs) || (scale->type && !integer))
		return false;
	return (!bias->type || has_dims(bias, 1, 1, 1, out->dims[REFNPU_C])) &&
	       (!scale->type || has_dims(scale, 1, 1, 1, out->dims[REFNPU_C])) &&
	       (!addend->type || same_dims(addend, out));
}

/* Integer sums wrap round. */
static void add_integers(struct engine *engine, enum refnpu_operand operand)
{
	size_t total = element_count(operand_of(engine, REFNPU_OUT));
	size_t count = element_count(operand_of(engine, operand));
	const uint32_t *terms = count ? load_raw(engine, operand) : NULL;

	for (size_t start = 0; count && start < total; start += count)
		for (size_t i = 0; i < count; i++)
			engine->sums[start + i] += terms[i];
}

static void add_floats(struct engine *engine, enum refnpu_operand operand)
{
	size_t total = element_count(operand_of(engine, REFNPU_OUT));
	size_t count = element_count(operand_of(engine, operand));
	const float *terms = count ? load_values(engine, operand, false) : NULL;

	for (size_t start = 0; count && start < total; start += count)
		for (size_t i = 0; i < count; i++)
			engine->values[REFNPU_OUT][start + i] += terms[i];
}

static void requantise(struct engine *engine)
{
	const struct refnpu_tensor *tensor = operand_of(engine, REFNPU_OUT);
	size_t total = element_count(tensor), channels = tensor->dims[REFNPU_C];
	const float *scales = load_values(engine, REFNPU_SCALE, false);
	float *out = engine->values[REFNPU_OUT];

	for (size_t start = 0; start < total; start += channels)
		for (size_t i = 0; i < channels; i++)
			out[start + i] = (float)engine->sums[start + i] * scales[i];
}

static void start_sums(struct engine *engine)
{
	size_t bytes = element_count(operand_of(engine, REFNPU_OUT)) * sizeof(float);

	load_values(engine, REFNPU_IN, false);
	load_values(engine, REFNPU_SECOND, false);
	memset(engine->values[REFNPU_OUT], 0, bytes);
	if (is_integer(engine->command))
		memset(engine->sums, 0, bytes);
}

static void bank_sums(struct engine *engine, size_t first, size_t count)
{
	float *partial = engine->values[REFNPU_OUT];

	if (!is_integer(engine->command))
		return;
	for (size_t i = first; i < first + count; i++) {
		engine->sums[i] += (uint32_t)(int32_t)partial[i];
		partial[i] = 0;
	}
}

/* Returns the cycles of the MAC array: @passes, each over @depth inputs and all output channels. */
static uint64_t finish_sums(struct engine *engine, uint64_t passes, uint64_t depth,
			    struct engine_cost *cost)
{
	const struct refnpu_tensor *out = operand_of(engine, REFNPU_OUT);
	bool integer = is_integer(engine->command);
	uint64_t rows = integer ? 2 * MAC_ROWS : MAC_ROWS;

	(integer ? add_integers : add_floats)(engine, REFNPU_BIAS);
	(integer ? add_integers : add_floats)(engine, REFNPU_ADDEND);
	if (out->type == REFNPU_INT32) {
		store_raw(engine, engine->sums);
	} else {
		if (integer)
			requantise(engine);
		store_values(engine, false);
	}
	cost->mac_cycles = steps(element_count(out) * passes * depth, rows * MAC_COLUMNS);
	return pixel_count(out) * passes * steps(depth, rows) *
	       steps(out->dims[REFNPU_C], MAC_COLUMNS);
}

static void pack_panels(float *panels, const float *weights, size_t depth, size_t columns)
{
	for (size_t step = 0; step < depth; step++) {
		for (size_t column = 0; column < columns; column += TILE_COLUMNS) {
			float *to = panels + column * depth + step * TILE_COLUMNS;
			const float *from = weights + step * columns + column;

			if (column + TILE_COLUMNS <= columns) {
				memcpy(to, from, TILE_COLUMNS * sizeof(*to));
			} else {
				memset(to, 0, TILE_COLUMNS * sizeof(*to));
				memcpy(to, from, (columns - column) * sizeof(*to));
			}
		}
	}
}

/* Some of the values under a window, which are ordered by row, column and channel. */
struct part {
	uint32_t row, column, channel; /* of the first */
	uint32_t last_column;
	uint32_t count;
	bool contiguous; /* in the input, unless it meets padding */
};

static struct part part_at(const struct refnpu_window *window, uint32_t channels, uint32_t start,
			   uint32_t count)
{
	uint32_t tap = start / channels, last = (start + count - 1) / channels,
		 width = window->size[1];

	return (struct part){
		tap / width,
		tap % width,
		start % channels,
		last % width,
		count,
		tap == last || (tap / width == last / width && window->dilation[1] == 1)
	};
}

/* Returns the part where it lies in the input, or else a copy of it in @room. */
static const float *find_patch(float *room, const struct place *place, struct part part)
{
	const float *first = tap_at(place, part.row, part.column);
	float *patch = room;

	if (first && part.contiguous && tap_at(place, part.row, part.last_column))
		return first + part.channel;
	while (part.count) {
		uint32_t length = smaller(part.count, place->in->dims[REFNPU_C] - part.channel);
		const float *tap = tap_at(place, part.row, part.column);

		/* A whole row at once, or a first layer would copy three values at a time. */
		if (tap && !part.column && place->window->dilation[1] == 1 &&
		    tap_at(place, part.row, place->window->size[1] - 1)) {
			part.column = place->window->size[1] - 1;
			length = smaller(part.count,
					 length + part.column * place->in->dims[REFNPU_C]);
		}
		if (tap)
			memcpy(patch, tap + part.channel, length * sizeof(*patch));
		else
			memset(patch, 0, length * sizeof(*patch));
		patch += length;
		part.count -= length;
		part.channel = 0;
		if (++part.column == place->window->size[1]) {
			part.column = 0;
			part.row++;
		}
	}
	return room;
}

static void multiply_block(struct engine *engine, float *sums, const float *const *patches,
			   size_t pixels, size_t depth, size_t columns)
{
	size_t pair = 2 * TILE_COLUMNS, paired_pixels = pixels - pixels % ROW_GROUP;
	size_t paired_columns = engine->loops->multiply_pair ? columns - columns % pair : 0;

	for (size_t column = 0; column < paired_columns; column += pair) {
		for (size_t pixel = 0; pixel < paired_pixels; pixel += ROW_GROUP)
			engine->loops->multiply_pair(sums + pixel * columns + column, columns,
						     patches + pixel,
						     engine->panels + column * depth, depth);
	}
	for (size_t column = 0; column < columns; column += TILE_COLUMNS) {
		size_t width = smaller(TILE_COLUMNS, columns - column);
		const float *panel = engine->panels + column * depth;
		size_t done = column < paired_columns ? paired_pixels : 0;

		for (size_t pixel = done; pixel < pixels; pixel += TILE_ROWS) {
			size_t rows = smaller(TILE_ROWS, pixels - pixel);
			size_t count = steps(rows, ROW_GROUP) * ROW_GROUP;
			float *tile = sums + pixel * columns + column;
			float edge[TILE_ROWS][TILE_COLUMNS];

			if (rows == count && width == TILE_COLUMNS) {
				engine->loops->multiply(tile, columns, patches + pixel, count,
							panel, depth);
				continue;
			}
			memset(edge, 0, sizeof(edge));
			for (size_t row = 0; row < rows; row++)
				memcpy(edge[row], tile + row * columns, width * sizeof(*tile));
			engine->loops->multiply(*edge, TILE_COLUMNS, patches + pixel, count, panel,
						depth);
			for (size_t row = 0; row < rows; row++)
				memcpy(tile + row * columns, edge[row], width * sizeof(*tile));
		}
	}
}

/* Parts end with the window's rows, where those are long, so that most need no gathering. */
static size_t part_depth(const struct product *product, size_t start)
{
	size_t row = product->depth / product->window->size[0];
	size_t left = row >= BLOCK_DEPTH / 2 ? row - start % row : product->depth - start;

	return steps(left, steps(left, BLOCK_DEPTH));
}

static void multiply(struct engine *engine, const struct product *product)
{
	size_t end = product->first + product->pixels, columns = product->columns, depth;
	const float *patches[BLOCK_PIXELS];

	for (size_t start = 0; start < product->depth; start += depth) {
		struct part part;

		depth = part_depth(product, start);
		part = part_at(product->window, operand_of(engine, REFNPU_IN)->dims[REFNPU_C],
			       start, depth);
		pack_panels(engine->panels, product->weights + start * columns, depth, columns);
		for (size_t first = product->first; first < end; first += BLOCK_PIXELS) {
			size_t pixels = smaller(BLOCK_PIXELS, end - first);

			if (aborted(engine))
				return;
			for (size_t i = 0; i < pixels; i++) {
				struct place place = place_window(product->window, engine->command,
								  engine->values[REFNPU_IN],
								  first + i);

				patches[i] = find_patch(engine->patches[i], &place, part);
			}
			for (size_t i = pixels; i < BLOCK_PIXELS; i++)
				patches[i] = patches[0];
			multiply_block(engine, engine->values[REFNPU_OUT] + first * columns,
				       patches, pixels, depth, columns);
			bank_sums(engine, first * columns, pixels * columns);
		}
	}
}

static bool check_conv(const struct refnpu_command *command)
{
	const uint16_t *out = command->operands[REFNPU_OUT].dims;
	const uint16_t *in = command->operands[REFNPU_IN].dims;
	const struct refnpu_window *window = &command->window;

	return window_is_valid(window) && in[REFNPU_N] == out[REFNPU_N] &&
	       has_dims(&command->operands[REFNPU_SECOND], window->size[0], window->size[1],
			in[REFNPU_C], out[REFNPU_C]) &&
	       check_epilogue(command);
}

static uint64_t run_conv(struct engine *engine, struct engine_cost *cost)
{
	const struct refnpu_tensor *weights = operand_of(engine, REFNPU_SECOND);
	const struct product product = {
		.window = &engine->command->window,
		.weights = engine->values[REFNPU_SECOND],
		.pixels = pixel_count(operand_of(engine, REFNPU_OUT)),
		.depth = pixel_count(weights),
		.columns = weights->dims[REFNPU_C],
	};
	uint64_t rows = product.window->size[0];

	start_sums(engine);
	multiply(engine, &product);
	return finish_sums(engine, rows, product.depth / rows, cost);
}

const struct engine_op engine_conv = {
	.types = MAC_TYPES,
	.has_window = true,
	.has_clamp = true,
	.check = check_conv,
	.run = run_conv,
};

static bool check_matmul(const struct refnpu_command *command)
{
	const uint16_t *out = command->operands[REFNPU_OUT].dims;
	int depth = command->operands[REFNPU_IN].dims[REFNPU_C];

	return has_dims(&command->operands[REFNPU_IN], out[REFNPU_N], out[REFNPU_H], out[REFNPU_W],
			depth) &&
	       has_dims(&command->operands[REFNPU_SECOND], out[REFNPU_N], out[REFNPU_H], depth,
			out[REFNPU_C]) &&
	       check_epilogue(command);
}

/* Each matrix is a 1x1 convolution of one row of pixels. */
static uint64_t run_matmul(struct engine *engine, struct engine_cost *cost)
{
	static const struct refnpu_window point = { { 1, 1 }, { 1, 1 }, { 1, 1 } };
	const struct refnpu_tensor *out = operand_of(engine, REFNPU_OUT);
	struct product product = {
		.window = &point,
		.weights = engine->values[REFNPU_SECOND],
		.pixels = out->dims[REFNPU_W],
		.depth = operand_of(engine, REFNPU_IN)->dims[REFNPU_C],
		.columns = out->dims[REFNPU_C],
	};

	start_sums(engine);
	for (; product.first < pixel_count(out); product.first += product.pixels) {
		multiply(engine, &product);
		product.weights += product.depth * product.columns;
	}
	return finish_sums(engine, 1, product.depth, cost);
}

const struct engine_op engine_matmul = {
	.types = MAC_TYPES,
	.has_clamp = true,
	.check = check_matmul,
	.run = run_matmul,
};

static bool check_depthwise(const struct refnpu_command *command)
{
	const struct refnpu_tensor *out = &command->operands[REFNPU_OUT];
	const struct refnpu_window *window = &command->window;

	return window_is_valid(window) && same_images(&command->operands[REFNPU_IN], out) &&
	       has_dims(&command->operands[REFNPU_SECOND], 1, window->size[0], window->size[1],
			out->dims[REFNPU_C]) &&
	       check_epilogue(command);
}

static void filter_pixel(struct engine *engine, size_t pixel, size_t channels)
{
	const struct refnpu_window *window = &engine->command->window;
	struct place place =
		place_window(window, engine->command, engine->values[REFNPU_IN], pixel);
	float *sums = engine->values[REFNPU_OUT] + pixel * channels;
	const float *weights = engine->values[REFNPU_SECOND];
	size_t taps = 0;

	for (uint32_t row = 0; row < window->size[0]; row++) {
		for (uint32_t column = 0; column < window->size[1]; column++) {
			const float *tap = tap_at(&place, row, column);

			/* Padding is 0, which an infinite weight still turns into NaN. */
			for (size_t i = 0; i < channels; i++)
				sums[i] += (tap ? tap[i] : 0) * weights[i];
			weights += channels;
			if (++taps % BLOCK_DEPTH == 0)
				bank_sums(engine, pixel * channels, channels);
		}
	}
	bank_sums(engine, pixel * channels, channels);
}

static uint64_t run_depthwise(struct engine *engine, struct engine_cost *cost)
{
	const struct refnpu_tensor *out = operand_of(engine, REFNPU_OUT);
	uint64_t taps = pixel_count(operand_of(engine, REFNPU_SECOND));

	start_sums(engine);
	for (size_t pixel = 0; pixel < pixel_count(out) && !aborted(engine); pixel++)
		filter_pixel(engine, pixel, out->dims[REFNPU_C]);
	return finish_sums(engine, 1, taps, cost);
}

const struct engine_op engine_depthwise = {
	.types = MAC_TYPES,
	.has_window = true,
	.has_clamp = true,
	.check = check_depthwise,
	.run = run_depthwise,
};

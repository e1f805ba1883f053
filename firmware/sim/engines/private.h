/* SPDX-License-Identifier: MIT */
/*
 * What the engines share. Each op loads its operands into dense arrays, computes, and stores its
 * output, so only operands.c touches SRAM or a binding.
 */
#ifndef REFNPU_ENGINES_PRIVATE_H
#define REFNPU_ENGINES_PRIVATE_H

#include <string.h>

#include "engines.h"

/* Sets of types. */
#define TYPE(name) (1U << REFNPU_##name)
#define EIGHT_BITS (TYPE(INT8) | TYPE(UINT8))
#define FLOATS (TYPE(FP16) | TYPE(FP32))
#define NUMBERS (EIGHT_BITS | FLOATS)

#define BLOCK_PIXELS 48
/* So many products of 9-bit numbers sum exactly in a float. */
#define BLOCK_DEPTH 256

struct engine {
	const struct engine_loops *loops;
	const struct refnpu_command *command;
	const struct engine_port *port;
	enum refnpu_fault fault; /* once set, loads give zeros and stores do nothing */
	float low, high;

	_Alignas(64) uint8_t raw[REFNPU_MAX_ELEMENTS * 4];
	float values[REFNPU_OPERANDS][REFNPU_MAX_ELEMENTS];
	int32_t sums[REFNPU_MAX_ELEMENTS];
	float panels[REFNPU_MAX_ELEMENTS + BLOCK_DEPTH * TILE_COLUMNS];
	float patches[BLOCK_PIXELS][BLOCK_DEPTH];
};

/**
 * struct engine_op - An opcode.
 * @types: by operand, the types that it may have; 0 if it must be absent.
 * @check: the rules that are the op's own. Its operands are well formed by then.
 * @run: returns the cycles that it takes after SETUP_CYCLES.
 */
struct engine_op {
	uint32_t types[REFNPU_OPERANDS];
	uint8_t functions;
	bool has_value, has_window, has_clamp;
	bool (*check)(const struct refnpu_command *command);
	uint64_t (*run)(struct engine *engine, struct engine_cost *cost);
};

extern const struct engine_op engine_copy, engine_fill, engine_image, engine_conv, engine_depthwise,
	engine_matmul, engine_pool, engine_elementwise, engine_table, engine_resize;

/* operands.c. What load_raw() returns is valid until the next load or store. */
const void *load_raw(struct engine *engine, enum refnpu_operand operand);
void store_raw(struct engine *engine, const void *elements);
void copy_raw(struct engine *engine);
/* Into engine->values. Without @scaled, 8-bit elements only lose their zero point. */
float *load_values(struct engine *engine, enum refnpu_operand operand, bool scaled);
/* Clamps and stores engine->values[REFNPU_OUT]. */
void store_values(struct engine *engine, bool scaled);
uint64_t dma_cycles(const struct refnpu_tensor *tensor);

static inline const struct refnpu_tensor *operand_of(const struct engine *engine,
						     enum refnpu_operand operand)
{
	return &engine->command->operands[operand];
}

static inline bool has_type(const struct refnpu_tensor *tensor, uint32_t types)
{
	return types >> tensor->type & 1;
}

static inline size_t element_bytes(const struct refnpu_tensor *tensor)
{
	return has_type(tensor, EIGHT_BITS) ? 1 : tensor->type == REFNPU_FP16 ? 2 : 4;
}

static inline uint64_t pixel_count(const struct refnpu_tensor *tensor)
{
	return (uint64_t)tensor->dims[REFNPU_N] * tensor->dims[REFNPU_H] * tensor->dims[REFNPU_W];
}

static inline uint64_t element_count(const struct refnpu_tensor *tensor)
{
	return pixel_count(tensor) * tensor->dims[REFNPU_C];
}

static inline bool has_dims(const struct refnpu_tensor *tensor, int n, int h, int w, int c)
{
	return tensor->dims[REFNPU_N] == n && tensor->dims[REFNPU_H] == h &&
	       tensor->dims[REFNPU_W] == w && tensor->dims[REFNPU_C] == c;
}

static inline bool same_dims(const struct refnpu_tensor *a, const struct refnpu_tensor *b)
{
	return !memcmp(a->dims, b->dims, sizeof(a->dims));
}

static inline bool same_images(const struct refnpu_tensor *a, const struct refnpu_tensor *b)
{
	return a->dims[REFNPU_N] == b->dims[REFNPU_N] && a->dims[REFNPU_C] == b->dims[REFNPU_C];
}

static inline float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline float clamp(float value, float low, float high)
{
	value = value < low ? low : value;
	return value > high ? high : value;
}

static inline uint64_t steps(uint64_t count, uint64_t step)
{
	return (count + step - 1) / step;
}

static inline size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline bool aborted(const struct engine *engine)
{
	return atomic_load_explicit(engine->port->abort, memory_order_relaxed);
}

/* The cycles of one pass of the vector unit over a tensor. */
static inline uint64_t vector_cycles(const struct refnpu_tensor *tensor)
{
	return pixel_count(tensor) * steps(tensor->dims[REFNPU_C], VECTOR_LANES);
}

/* Where a window lies for one output pixel. */
struct place {
	const struct refnpu_window *window;
	const struct refnpu_tensor *in;
	const float *image;
	int64_t top, left;
};

static inline struct place place_window(const struct refnpu_window *window,
					const struct refnpu_command *command, const float *in,
					uint32_t pixel)
{
	const struct refnpu_tensor *tensor = &command->operands[REFNPU_IN];
	const uint16_t *out = command->operands[REFNPU_OUT].dims;
	size_t image_size =
		(size_t)tensor->dims[REFNPU_H] * tensor->dims[REFNPU_W] * tensor->dims[REFNPU_C];
	uint32_t row = pixel / out[REFNPU_W];

	return (struct place){
		.window = window,
		.in = tensor,
		.image = in + row / out[REFNPU_H] * image_size,
		.top = (int64_t)(row % out[REFNPU_H]) * window->stride[0] - window->pad[0],
		.left = (int64_t)(pixel % out[REFNPU_W]) * window->stride[1] - window->pad[1],
	};
}

/* The channels under one tap of a window, or NULL in the padding. */
static inline const float *tap_at(const struct place *place, uint32_t row, uint32_t column)
{
	int64_t y = place->top + (int64_t)row * place->window->dilation[0];
	int64_t x = place->left + (int64_t)column * place->window->dilation[1];
	const uint16_t *dims = place->in->dims;

	if (y < 0 || y >= dims[REFNPU_H] || x < 0 || x >= dims[REFNPU_W])
		return NULL;
	return place->image + (y * dims[REFNPU_W] + x) * dims[REFNPU_C];
}

static inline bool window_is_valid(const struct refnpu_window *window)
{
	for (int axis = 0; axis < 2; axis++)
		if (!window->size[axis] || !window->stride[axis] || !window->dilation[axis])
			return false;
	return (uint32_t)window->size[0] * window->size[1] <= REFNPU_MAX_ELEMENTS;
}

#endif

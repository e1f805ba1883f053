// SPDX-License-Identifier: MIT
/*
 * Kernels multiply bytes with their zeros still in them. Over a depth of K,
 *
 *	sum (x - xz)(w - wz) = sum xw - wz * sum x - xz * (sum w - K * wz)
 *
 * and the last part joins the bias in an offset for each channel.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "integer.h"

#define TERM_COUNT 4

int32_t byte_input(const struct call *call, size_t port, size_t index)
{
	const struct operand *operand = step_input(call->step, port);
	const uint8_t *bytes = call_input(call, port);

	if (!operand)
		return 0;
	return byte_value(bytes[shape_of(operand)->rank ? index : 0], is_signed(operand));
}

static const struct triga_unary_attrs *activation_of(const struct triga_node *node)
{
	const struct triga_matmul_attrs *matmul = triga_node_attrs(node);
	const struct triga_conv_attrs *conv = triga_node_attrs(node);

	return triga_node_op(node) == TRIGA_OP_INTEGER_CONV ? &conv->activation :
							      &matmul->activation;
}

static uint8_t bound_of(float steps, int32_t zero)
{
	float bound = rintf(steps) + (float)zero;

	return bound < 0 ? 0 : (uint8_t)fminf(bound, UINT8_MAX);
}

struct rounding rounding_for(enum triga_type type, int32_t zero,
			     const struct triga_unary_attrs *clip)
{
	struct rounding rounding = { .high = UINT8_MAX, .flip = type == TRIGA_INT8 ? SIGN_BIT : 0 };

	rounding.zero = (uint8_t)(zero + rounding.flip);
	if (clip && clip->kind == TRIGA_CLIP) {
		rounding.low = bound_of(clip->alpha, rounding.zero);
		rounding.high = bound_of(clip->beta, rounding.zero);
	}
	return rounding;
}

bool COLD ending_takes(const struct triga_node *node)
{
	const struct triga_value *scale = triga_node_input(node, TRIGA_PRODUCT_SCALE);
	const struct triga_unary_attrs *clip = activation_of(node);
	const float *scales = triga_value_peek(scale);

	if (!is_bytes(triga_node_output(node, 0)) || clip->kind == TRIGA_IDENTITY ||
	    (rintf(clip->alpha) <= 0 && rintf(clip->beta) >= 0))
		return true;
	for (size_t i = 0; scales && i < triga_value_bytes(scale) / sizeof(float); i++) {
		if (!isfinite(scales[i]))
			return false;
	}
	return scales;
}

static struct channel_terms terms_at(const struct ending *ending, void *memory)
{
	size_t count = ending->matrices * ending->padded;
	int32_t *words = memory;

	return (struct channel_terms){ words, words + count, (float *)(words + 2 * count),
				       (float *)(words + 3 * count) };
}

/* Bytes saturate alike for an infinite scale and for the largest one, which cannot give NaN. */
static float scale_of(const struct ending *ending, const struct call *call, size_t channel)
{
	const struct operand *operand = step_input(call->step, TRIGA_PRODUCT_SCALE);
	const float *scales = call_input(call, TRIGA_PRODUCT_SCALE);
	float scale = operand ? scales[shape_of(operand)->rank ? channel : 0] : 1;

	if (ending->result != RESULT_BYTES || isfinite(scale))
		return scale;
	return isnan(scale) ? 0 : copysignf(FLT_MAX, scale);
}

static void fill_terms(const struct ending *ending, const struct call *call,
		       const int32_t *weight_sums, struct channel_terms terms)
{
	const struct operand *bias = step_input(call->step, TRIGA_PRODUCT_BIAS);
	bool is_real = bias && triga_value_type(bias->value) == TRIGA_FLOAT32;
	const float *biases = is_real ? call->inputs[TRIGA_PRODUCT_BIAS] : NULL;
	const uint32_t *offsets = bias && !is_real ? call->inputs[TRIGA_PRODUCT_BIAS] : NULL;
	uint32_t x_zero = byte_input(call, TRIGA_PRODUCT_X_ZERO, 0) + ending->x_shift;

	memset(terms.offsets, 0, TERM_COUNT * ending->matrices * ending->padded * sizeof(int32_t));
	for (size_t matrix = 0; matrix < ending->matrices; matrix++) {
		size_t channel = ending->per_matrix ? matrix * ending->columns : 0;
		size_t at = matrix * ending->padded;

		for (size_t end = at + ending->columns; at < end; at++, channel++) {
			uint32_t sum = weight_sums[at];

			if (ending->has_row_sums) {
				terms.zeros[at] =
					ending->weight_shift +
					byte_input(call, TRIGA_PRODUCT_WEIGHTS_ZERO, channel);
				sum -= (uint32_t)ending->depth * terms.zeros[at];
			}
			terms.offsets[at] =
				(int32_t)((offsets ? offsets[channel] : 0) - x_zero * sum);
			terms.scales[at] = scale_of(ending, call, channel);
			terms.biases[at] = biases ? biases[channel] : 0;
		}
	}
}

static bool needs_row_sums(const struct ending *ending, const struct triga_node *node)
{
	const struct triga_value *zero = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS_ZERO);
	double number = 0;

	if (ending->is_centred)
		return false;
	return (zero && !triga_value_scalar(zero, &number)) || number + ending->weight_shift != 0;
}

int COLD ending_prepare(struct ending *ending, struct compiler *compiler, struct step *step)
{
	static const size_t ports[] = { TRIGA_PRODUCT_BIAS, TRIGA_PRODUCT_SCALE,
					TRIGA_PRODUCT_WEIGHTS_ZERO, TRIGA_PRODUCT_X_ZERO };
	uint64_t bytes = (uint64_t)TERM_COUNT * ending->matrices * ending->padded * sizeof(int32_t);
	const void *inputs[TRIGA_PRODUCT_INPUTS] = { NULL };
	bool is_known = ending->weight_sums;

	ending->activation = activation_of(step->node);
	ending->has_row_sums = needs_row_sums(ending, step->node);
	ending->result = is_bytes(step->outputs->value) ? RESULT_BYTES : RESULT_FLOATS;
	if (!step_input(step, TRIGA_PRODUCT_SCALE))
		ending->result = RESULT_SUMS;
	for (size_t i = 0; i < ARRAY_SIZE(ports) && is_known; i++) {
		struct operand *operand = (struct operand *)step_input(step, ports[i]);
		int err = operand && operand->area == AREA_CONSTANT ?
				  compiler_load(compiler, operand) :
				  0;

		if (err)
			return err;
		inputs[ports[i]] = operand ? operand->constant : NULL;
		is_known = !operand || operand->constant;
	}
	if (!is_known) {
		step->shared_bytes = round_up(bytes, TRIGA_ALIGNMENT);
		return 0;
	}
	ending->terms = compiler_alloc(compiler, 1, min64(bytes + TRIGA_ALIGNMENT, PTRDIFF_MAX));
	if (!ending->terms)
		return -ENOMEM;
	ending->terms = (void *)(uintptr_t)round_up((uintptr_t)ending->terms, TRIGA_ALIGNMENT);
	fill_terms(ending, &(struct call){ step, .inputs = inputs }, ending->weight_sums,
		   terms_at(ending, ending->terms));
	return 0;
}

struct channel_terms ending_terms(const struct ending *ending, const struct call *call,
				  const int32_t *weight_sums)
{
	struct channel_terms terms = terms_at(ending, ending->terms ?: call->shared);

	if (!ending->terms)
		fill_terms(ending, call, weight_sums, terms);
	return terms;
}

struct rounding ending_rounding(const struct ending *ending, const struct call *call)
{
	return rounding_for(triga_value_type(call->step->outputs->value),
			    byte_input(call, TRIGA_PRODUCT_RESULT_ZERO, 0),
			    ending->result == RESULT_BYTES ? ending->activation : NULL);
}

void ending_activate(const struct ending *ending, const struct call *call, void *out, size_t rows,
		     size_t length, ptrdiff_t stride)
{
	struct rows_args args = { rows, length, out, stride, out, stride };

	if (ending->result == RESULT_FLOATS && ending->activation->kind != TRIGA_IDENTITY)
		call->kernels->unary(&args, ending->activation);
}

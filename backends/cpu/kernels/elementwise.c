// SPDX-License-Identifier: MIT
/* Unary and binary ops over rows. */
#include "functions.h"

SIMD_INLINE vec hard_sigmoid(vec x, float slope, float offset)
{
	return vec_clamp(vec_fma(x, vec_splat(slope), vec_splat(offset)), 0, 1);
}

/* (1 + tanh(y)) / 2 is sigmoid(2 y). */
SIMD_INLINE vec gelu_tanh(vec x)
{
	const float slope = 1.5957691216f; /* 2 sqrt(2 / pi) */

	return x * vec_sigmoid(x * vec_fma(x * x, vec_splat(0.044715f * slope), vec_splat(slope)));
}

/* Zeros and NaNs stay. They are told by their bits, since a set may compare a denormal as zero. */
SIMD_INLINE vec sign(vec x)
{
	ivec has_sign = (uvec)vec_abs(x) - 1 < (uvec)vec_splat(INFINITY);

	return vec_select(has_sign, vec_with_sign(vec_splat(1), x), x);
}

SIMD_INLINE vec apply_unary(enum triga_unary kind, vec x, float alpha, float beta)
{
	switch (kind) {
	case TRIGA_CLIP:
		return vec_clamp(x, alpha, beta);
	case TRIGA_LEAKY_RELU:
		return vec_select(x < 0, x * alpha, x);
	case TRIGA_ELU:
		return beta * vec_select(x < 0, alpha * vec_expm1_negative(-vec_abs(x)), x);
	case TRIGA_SIGMOID:
		return vec_sigmoid(x);
	case TRIGA_HARD_SIGMOID:
		return hard_sigmoid(x, alpha, beta);
	case TRIGA_SILU:
		return x * vec_sigmoid(x);
	case TRIGA_HARD_SWISH:
		return x * hard_sigmoid(x, alpha, beta);
	case TRIGA_GELU:
		return vec_gelu(x);
	case TRIGA_GELU_TANH:
		return gelu_tanh(x);
	case TRIGA_SOFTPLUS:
		return vec_softplus(x);
	case TRIGA_MISH:
		return vec_mish(x);
	case TRIGA_TANH:
		return vec_tanh(x);
	case TRIGA_ERF:
		return vec_erf(x);
	case TRIGA_EXP:
		return vec_exp(x);
	case TRIGA_SQRT:
		return vec_sqrt(x);
	case TRIGA_RECIPROCAL:
		return 1 / x;
	case TRIGA_SQUARE:
		return x * x;
	case TRIGA_ABS:
		return vec_abs(x);
	case TRIGA_NEG:
		return -x;
	case TRIGA_SIGN:
		return sign(x);
	case TRIGA_FLOOR:
		return vec_floor(x);
	case TRIGA_CEIL:
		return -vec_floor(-x);
	case TRIGA_ROUND:
		return vec_round(x);
	case TRIGA_SIN:
	case TRIGA_COS:
		return vec_sine(x, kind == TRIGA_COS);
	default:
		return x;
	}
}

SIMD_INLINE void map_rows(const struct rows_args *args, const struct triga_unary_attrs *function,
			  enum triga_unary kind)
{
	float alpha = function->alpha, beta = function->beta;
	size_t length = args->length;

	for (size_t row = 0; row < args->rows; row++) {
		const float *in = args->in + (ptrdiff_t)row * args->in_stride;
		float *out = args->out + (ptrdiff_t)row * args->out_stride;

		for (size_t at = 0; at < length; at += LANES) {
			vec x = vec_load_some(in + at, length - at);

			vec_store_some(out + at, apply_unary(kind, x, alpha, beta), length - at);
		}
	}
}

/* Kinds too rare in networks to earn a vector form. */
static float (*const scalar_functions[])(float) = {
	[TRIGA_LOG] = logf,
	[TRIGA_TAN] = tanf,
	[TRIGA_ATAN] = atanf,
};

static void map_scalars(const struct rows_args *args, float (*function)(float))
{
	for (ptrdiff_t row = 0; row < (ptrdiff_t)args->rows; row++) {
		for (ptrdiff_t at = 0; at < (ptrdiff_t)args->length; at++)
			args->out[row * args->out_stride + at] =
				function(args->in[row * args->in_stride + at]);
	}
}

void KERNEL(unary)(const struct rows_args *args, const struct triga_unary_attrs *function)
{
	if (function->kind < ARRAY_SIZE(scalar_functions) && scalar_functions[function->kind]) {
		map_scalars(args, scalar_functions[function->kind]);
		return;
	}
	if (ONE_LOOP) {
		map_rows(args, function, function->kind);
		return;
	}
	/* Unrolled, this is a switch with a loop of its own for each kind. */
	for_unrolled(enum triga_unary kind = TRIGA_IDENTITY; kind <= TRIGA_COS; kind++) {
		if (kind == function->kind)
			map_rows(args, function, kind);
	}
}

SIMD_INLINE vec apply_binary(enum triga_binary kind, vec a, vec b)
{
	switch (kind) {
	case TRIGA_ADD:
		return a + b;
	case TRIGA_SUB:
		return a - b;
	case TRIGA_MUL:
		return a * b;
	case TRIGA_DIV:
		return a / b;
	case TRIGA_MIN:
		return vec_min(a, b);
	case TRIGA_MAX:
		return vec_max(a, b);
	default:
		return vec_select(a < 0, a * b, a);
	}
}

SIMD_INLINE void zip_vector(enum triga_binary kind, const struct row_operand *a,
			    const struct row_operand *b, float *out, size_t row, size_t at,
			    size_t count)
{
	vec left = vec_load_operand(a, row, at, count);
	vec right = vec_load_operand(b, row, at, count);

	vec_store_some(out + at, apply_binary(kind, left, right), count);
}

/* The operands are copies, which cannot alias the output. */
SIMD_INLINE void zip_rows(const struct rows_args *args, enum triga_binary kind,
			  struct row_operand a, struct row_operand b)
{
	size_t length = args->length;

	for (size_t row = 0; row < args->rows; row++) {
		float *out = args->out + (ptrdiff_t)row * args->out_stride;
		size_t at = 0;

		for (; at + LANES <= length; at += LANES)
			zip_vector(kind, &a, &b, out, row, at, LANES);
		if (at < length)
			zip_vector(kind, &a, &b, out, row, at, length % LANES);
	}
}

void KERNEL(binary)(const struct rows_args *args, enum triga_binary kind,
		    const struct row_operand *a, const struct row_operand *b)
{
	if (ONE_LOOP) {
		zip_rows(args, kind, *a, *b);
		return;
	}
	for_unrolled(enum triga_binary each = TRIGA_ADD; each <= TRIGA_PRELU; each++) {
		if (each == kind)
			zip_rows(args, each, *a, *b);
	}
}

// SPDX-License-Identifier: MIT
/* Binary ops on bytes, quantising and dequantising. */
#include "bytes.h"

SIMD_INLINE ivec load_whole(const struct byte_run *run, size_t at, size_t count)
{
	const uint8_t *bytes = run->data;
	bool is_signed = run->type == TRIGA_INT8;

	if (!run->step)
		return ivec_splat(is_signed ? (*bytes ^ SIGN_BIT) - SIGN_BIT : *bytes);
	return ivec_load_bytes(bytes + at, count, is_signed);
}

SIMD_INLINE vec load_real(const struct byte_run *run, size_t at, size_t count)
{
	return vec_load_operand(&(struct row_operand){ run->data, 0, run->step }, 0, at, count);
}

SIMD_INLINE vec combine(uint32_t kind, vec a, vec b)
{
	if (kind == TRIGA_ADD)
		return a + b;
	if (kind == TRIGA_SUB)
		return a - b;
	if (kind == TRIGA_MUL)
		return a * b;
	return kind == TRIGA_MIN ? vec_at_most(a, b) : vec_at_least(a, b);
}

SIMD_INLINE vec binary_steps(const struct byte_run *inputs,
			     const struct triga_integer_binary_attrs *attrs, size_t at,
			     size_t count)
{
	vec a = vec_of(load_whole(&inputs[0], at, count) - attrs->zeros[0]) * attrs->scales[0];
	vec b = vec_of(load_whole(&inputs[1], at, count) - attrs->zeros[1]) * attrs->scales[1];

	return combine(attrs->kind, a, b);
}

/* The commonest case by far, a residual, in a loop without choices. */
SIMD_INLINE size_t add_panels(uint8_t *out, size_t length, const struct byte_run *inputs,
			      struct triga_integer_binary_attrs attrs, struct rounding rounding,
			      enum triga_type type)
{
	struct byte_run runs[] = { { inputs[0].data, 1, type }, { inputs[1].data, 1, type } };
	size_t at = 0;

	attrs.kind = TRIGA_ADD;
	for (; at + PANEL <= length; at += PANEL) {
		vec steps[PANEL_VECTORS];

		for_unrolled(int v = 0; v < PANEL_VECTORS; v++)
			steps[v] = binary_steps(runs, &attrs, at + (size_t)v * LANES, LANES);
		store_steps(out + at, steps, PANEL_VECTORS, PANEL, rounding);
	}
	return at;
}

void KERNEL(byte_binary)(uint8_t *out, size_t length, const struct byte_run *inputs,
			 const struct triga_integer_binary_attrs *shared, struct rounding rounding)
{
	struct byte_run runs[] = { inputs[0], inputs[1] };
	struct triga_integer_binary_attrs attrs = *shared;
	size_t at = 0;

	if (attrs.kind == TRIGA_ADD && runs[0].step && runs[1].step && runs[0].type == runs[1].type)
		at = runs[0].type == TRIGA_INT8 ?
			     add_panels(out, length, runs, attrs, rounding, TRIGA_INT8) :
			     add_panels(out, length, runs, attrs, rounding, TRIGA_UINT8);
	for (; at < length; at += LANES) {
		size_t count = length - at < LANES ? length - at : LANES;
		vec steps = binary_steps(runs, &attrs, at, count);

		store_steps(out + at, &steps, 1, count, rounding);
	}
}

void KERNEL(quantise)(uint8_t *out, size_t length, const struct byte_run *inputs,
		      struct rounding rounding)
{
	struct byte_run x = inputs[0], scale = inputs[1];
	float for_nan = (float)(rounding.flip - rounding.zero);
	size_t at = 0;

	for (; x.step && at + PANEL <= length; at += PANEL) {
		vec steps[PANEL_VECTORS];

		for_unrolled(size_t v = 0; v < PANEL_VECTORS; v++)
			steps[v] =
				vec_without_nan(vec_load((const float *)x.data + at + v * LANES) /
							load_real(&scale, at + v * LANES, LANES),
						for_nan);
		store_steps(out + at, steps, PANEL_VECTORS, PANEL, rounding);
	}
	for (; at < length; at += LANES) {
		size_t count = length - at < LANES ? length - at : LANES;
		vec steps = load_real(&x, at, count) / load_real(&scale, at, count);

		steps = vec_without_nan(steps, for_nan);
		store_steps(out + at, &steps, 1, count, rounding);
	}
}

void KERNEL(dequantise)(float *out, size_t length, const struct byte_run *inputs)
{
	struct byte_run x = inputs[0], scale = inputs[1], zero = inputs[2];

	for (size_t at = 0; at < length; at += LANES) {
		size_t count = length - at;
		ivec whole = x.type == TRIGA_INT32 ?
				     (ivec)load_real(&x, at, count) :
				     load_whole(&x, at, count) - load_whole(&zero, at, count);

		vec_store_some(out + at, vec_of(whole) * load_real(&scale, at, count), count);
	}
}

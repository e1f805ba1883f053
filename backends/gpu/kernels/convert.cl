// SPDX-License-Identifier: MIT
/* Between real numbers and a graph's types. A thread makes one number, or one word. */
#define ARGS convert_args
#define BUFFERS(X)                      \
	X(WRITE, 0, real, result)       \
	X(WRITE, 0, uint, result_words) \
	X(READ, 1, real, source)        \
	X(READ, 1, uint, source_words)

#include "dialect.h"
#include "convert.h"
#include "numbers.h"

CONSTANT(CONVERT_OUTWARDS, OUTWARDS);
DECLARE_KERNEL;

FUNCTION(float, read_long, int index)
{
	uint low = source_words[2 * index];
	uint high = source_words[2 * index + 1];
	bool negative = args.form == FORM_SIGNED && high >= SIGN_BIT;
	float size;

	if (negative) {
		low = 0u - low;
		high = low == 0u ? 0u - high : ~high;
	}
	size = to_float(high) * 4294967296.0f + to_float(low);
	return negative ? -size : size;
}

FUNCTION(float, read_element, int index)
{
	int width = args.width;
	int spread = 2 - args.size_shift;
	int first_bit = ((index & 3) * 8 << args.size_shift) % 32;
	uint top = source_words[index >> spread] << to_uint(32 - width - first_bit);
	uint bits = top >> to_uint(32 - width);

	if (args.form == FORM_FLOAT)
		return width == 32 ? as_float(bits) : unpack_halves(bits).x;
	if (args.form == FORM_BOOL)
		return to_float(bits != 0u);
	return args.form == FORM_SIGNED ? to_float(to_int(top) >> (32 - width)) : to_float(bits);
}

FUNCTION(uint, make_word, int first, int count)
{
	uint word = 0u;

	for (int i = 0; i < count; i++) {
		float x = load(source, first + i);
		uint bits = args.size_shift == 2 ? as_uint(x) : half_bits(x);

		if (args.form == FORM_BOOL)
			bits = to_uint(magnitude_bits(x) != 0u);
		else if (args.form != FORM_FLOAT)
			bits = to_uint(to_int(x)) & 255u;
		word |= bits << to_uint(i * 8 << args.size_shift);
	}
	return word;
}

KERNEL
{
	int each = OUTWARDS != 0 ? 4 >> args.size_shift : 1;
	int first = ITEM * each;

	if (first >= args.count)
		return;
	if (OUTWARDS != 0 && args.form == FORM_WORDS)
		result_words[ITEM] = source_words[ITEM];
	else if (OUTWARDS != 0)
		result_words[ITEM] = CALL(make_word, first, min(each, args.count - first));
	else if (args.size_shift == 3)
		store(result, first, CALL(read_long, first));
	else
		store(result, first, CALL(read_element, first));
}

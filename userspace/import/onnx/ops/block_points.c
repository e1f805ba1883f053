// SPDX-License-Identifier: MIT
/* GGUF's block formats in which a code picks four or eight elements from a codebook. */
#include "onnx/ops/blocks.h"
#include "onnx/ops/codebooks.h"

#define ELEMENTS 256
#define LARGEST_CODEBOOK (2048 * 8)
#define SIGN_CODES 128

/* @count words of @type, as uint32. */
static const struct triga_value *words_at(const struct blocks *b, int place, int count,
					  enum triga_type type)
{
	int length = count * (int)triga_type_bits(type) / 8;
	const struct triga_value *x = rows(b, bytes_at(b, place, length), count, length);

	return emit_cast(b->graph, rows(b, emit_bitcast(b->graph, x, type), 1, count),
			 TRIGA_UINT32);
}

/* From each of the @words, @count neighbouring fields of @bits, from the bit @first up. */
static const struct triga_value *fields(const struct blocks *b, const struct triga_value *words,
					int first, int bits, int count)
{
	struct triga_graph *graph = b->graph;
	const struct triga_value *x = emit_cast(graph, words, TRIGA_UINT32);
	uint32_t units[4];

	for (int i = 0; i < count; i++)
		units[i] = 1U << (first + i * bits);
	x = over(graph, with_axis(graph, x, 2),
		 triga_graph_add_constant(graph, TRIGA_UINT32, TRIGA_SHAPE(count), units, 0));
	return rows(b, emit_with(graph, TRIGA_MOD, x, 1 << bits), 1, dim_of(words, 1) * count);
}

/* Codes whose low bytes are at @place. */
static const struct triga_value *long_codes_at(const struct blocks *b, int place,
					       const struct triga_value *high)
{
	const struct triga_value *low = bytes_at(b, place, (int)dim_of(high, 1));

	return widened(b, emit_cast(b->graph, low, TRIGA_INT32), 8,
		       emit_cast(b->graph, high, TRIGA_INT32));
}

/* The rows of @table that @codes pick, end to end. */
static const struct triga_value *picked(const struct blocks *b, const int8_t *table, int count,
					int width, const struct triga_value *codes)
{
	struct triga_graph *graph = b->graph;
	const struct triga_value *x =
		triga_graph_add_constant(graph, TRIGA_INT8, TRIGA_SHAPE(count, width), table, 0);

	x = emit_gather(graph, x, 0, emit_cast(graph, codes, TRIGA_INT32));
	return real(b, rows(b, x, 1, ELEMENTS));
}

static const struct triga_value *points(const struct blocks *b, const struct codebook *book,
					const struct triga_value *codes)
{
	int8_t table[LARGEST_CODEBOOK], *next = table;

	for (int point = 0; point < book->point_count; point++) {
		int digits = book->points[point];

		for (int i = 0; i < book->width; i++, digits /= book->level_count)
			*next++ = book->levels[digits % book->level_count];
	}
	return picked(b, table, book->point_count, book->width, codes);
}

/* A code has the signs of seven elements. The eighth makes the number of minus signs even. */
static const struct triga_value *even_signs(const struct blocks *b, const struct triga_value *codes)
{
	int8_t table[SIGN_CODES * 8];

	for (int code = 0; code < SIGN_CODES; code++) {
		int minuses = code | __builtin_parity(code) << 7;

		for (int i = 0; i < 8; i++)
			table[code * 8 + i] = minuses >> i & 1 ? -1 : 1;
	}
	return picked(b, table, SIGN_CODES, 8, codes);
}

static const struct triga_value *signs_at(const struct blocks *b, int place)
{
	return looked_up(b, (const float[]){ 1, -1 }, 2, codes_at(b, place, ELEMENTS / 8, 1, 1));
}

/* Each share of @x is multiplied by the odd number that its code counts to, in @units. */
static const struct triga_value *by_odd_factors(const struct blocks *b, const struct triga_value *x,
						const struct triga_value *codes,
						const struct triga_value *units)
{
	const struct triga_value *even = emit_with(b->graph, TRIGA_MUL, real(b, codes), 2);

	return by_share(b, TRIGA_MUL, x,
			times(b->graph, emit_with(b->graph, TRIGA_ADD, even, 1), units));
}

static const struct triga_value *with_signs(const struct blocks *b, const struct triga_value *x,
					    const struct triga_value *signs,
					    const struct triga_value *factors, int divisor)
{
	return by_odd_factors(b, times(b->graph, x, signs), factors,
			      emit_with(b->graph, TRIGA_DIV, half_at(b, 0), divisor));
}

/* A word has the signs of 32 elements, and their factor in its top four bits. */
static const struct triga_value *with_words(const struct blocks *b, const struct triga_value *x,
					    const struct triga_value *words, int divisor)
{
	return with_signs(b, x, even_signs(b, fields(b, words, 0, 7, 4)),
			  fields(b, words, 28, 4, 1), divisor);
}

/* A word of four codes is followed by their word of signs. */
const struct triga_value *decode_iq2_xxs(const struct blocks *b)
{
	const struct triga_value *pairs = rows(b, words_at(b, 2, 16, TRIGA_UINT32), 8, 16);
	const struct triga_value *codes = rows(b, part_of(b->graph, pairs, 2, 0, 1), 1, 8);

	return with_words(b, points(b, &iq2_xxs_codebook, fields(b, codes, 0, 8, 4)),
			  rows(b, part_of(b->graph, pairs, 2, 1, 2), 1, 8), 8);
}

const struct triga_value *decode_iq2_xs(const struct blocks *b)
{
	const struct triga_value *words = words_at(b, 2, 32, TRIGA_UINT16);

	return with_signs(b, points(b, &iq2_xs_codebook, fields(b, words, 0, 9, 1)),
			  even_signs(b, fields(b, words, 9, 7, 1)), codes_at(b, 66, 8, 4, 1), 8);
}

const struct triga_value *decode_iq2_s(const struct blocks *b)
{
	const struct triga_value *codes = long_codes_at(b, 2, codes_at(b, 66, 8, 2, 1));

	return with_signs(b, points(b, &iq2_s_codebook, codes), signs_at(b, 34),
			  codes_at(b, 74, 8, 4, 1), 8);
}

const struct triga_value *decode_iq3_xxs(const struct blocks *b)
{
	return with_words(b, points(b, &iq3_xxs_codebook, bytes_at(b, 2, 64)),
			  words_at(b, 66, 8, TRIGA_UINT32), 4);
}

const struct triga_value *decode_iq3_s(const struct blocks *b)
{
	const struct triga_value *codes = long_codes_at(b, 2, codes_at(b, 66, 8, 1, 1));

	return with_signs(b, points(b, &iq3_s_codebook, codes), signs_at(b, 74),
			  codes_at(b, 106, 4, 4, 1), 1);
}

/* Points of -1, 0 and 1, of which each share is moved an eighth up or @down. */
static const struct triga_value *moved_points(const struct blocks *b,
					      const struct triga_value *codes,
					      const struct triga_value *down)
{
	return by_share(b, TRIGA_ADD, points(b, &iq1_codebook, codes),
			looked_up(b, (const float[]){ 0.125f, -0.125f }, 2, down));
}

const struct triga_value *decode_iq1_s(const struct blocks *b)
{
	const struct triga_value *words = words_at(b, 34, 8, TRIGA_UINT16);
	const struct triga_value *codes = long_codes_at(b, 2, fields(b, words, 0, 3, 4));

	return by_odd_factors(b, moved_points(b, codes, fields(b, words, 15, 1, 1)),
			      fields(b, words, 12, 3, 1), half_at(b, 0));
}

/* The half that is made of the top four bits of four @words. */
static const struct triga_value *scattered_half(const struct blocks *b,
						const struct triga_value *words)
{
	struct triga_graph *graph = b->graph;
	const struct triga_value *nibbles = fields(b, words, 12, 4, 1);
	const struct triga_value *bits = part_of(graph, nibbles, 1, 0, 1);

	for (int i = 1; i < 4; i++)
		bits = widened(b, bits, 4 * i, part_of(graph, nibbles, 1, i, i + 1));
	return real(b, emit_bitcast(graph, emit_cast(graph, bits, TRIGA_UINT16), TRIGA_FLOAT16));
}

const struct triga_value *decode_iq1_m(const struct blocks *b)
{
	const struct triga_value *nibbles = codes_at(b, 32, 16, 4, 1);
	const struct triga_value *words = words_at(b, 48, 4, TRIGA_UINT16);
	const struct triga_value *codes = long_codes_at(b, 0, fields(b, nibbles, 0, 3, 1));

	return by_odd_factors(b, moved_points(b, codes, fields(b, nibbles, 3, 1, 1)),
			      fields(b, words, 0, 3, 4), scattered_half(b, words));
}

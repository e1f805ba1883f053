// SPDX-License-Identifier: MIT
/*
 * DequantizePacked: the block formats of GGUF. A decoder is given a row of bytes for
 * each block, and gives a row of float32. Places in a block are counted in bytes.
 */
#include <math.h>

#include "common/quantise.h"
#include "onnx/ops/codebooks.h"
#include "onnx/ops/terms.h"

#define BYTE_VALUES 256

/* In some formats, a code picks four or eight of a block's elements from a codebook. */
#define CODEBOOK_BLOCK 256
#define LARGEST_CODEBOOK (2048 * 8)
#define SIGN_CODES 128

struct blocks {
	struct triga_graph *graph;
	const struct triga_value *bytes;
	int64_t count;
};

/* @x as a row for each block, whose @length is cut into @runs if there are several. */
static const struct triga_value *rows(const struct blocks *b, const struct triga_value *x,
				      int64_t runs, int64_t length)
{
	return triga_graph_add_reshape(b->graph, x,
				       runs == 1 ? TRIGA_SHAPE(b->count, length) :
						   TRIGA_SHAPE(b->count, runs, length / runs));
}

static const struct triga_value *bytes_at(const struct blocks *b, int place, int length)
{
	return part_of(b->graph, b->bytes, 1, place, place + length);
}

static const struct triga_value *real(const struct blocks *b, const struct triga_value *x)
{
	return emit_cast(b->graph, x, TRIGA_FLOAT32);
}

static const struct triga_value *number_at(const struct blocks *b, int place, enum triga_type type)
{
	const struct triga_value *x = bytes_at(b, place, (int)triga_type_bits(type) / 8);

	return real(b, rows(b, emit_bitcast(b->graph, x, type), 1, 1));
}

static const struct triga_value *half_at(const struct blocks *b, int place)
{
	return number_at(b, place, TRIGA_FLOAT16);
}

static const struct triga_value *signed_at(const struct blocks *b, int place, int length)
{
	return real(b, emit_bitcast(b->graph, bytes_at(b, place, length), TRIGA_INT8));
}

/* Codes of @bits, as uint8. Each @run of bytes gives all its lowest codes, then the next ones. */
static const struct triga_value *codes_at(const struct blocks *b, int place, int length, int bits,
					  int run)
{
	struct triga_graph *graph = b->graph;
	const struct triga_value *x = triga_graph_add_reshape(
		graph, bytes_at(b, place, length), TRIGA_SHAPE(b->count, length / run, 1, run));
	int planes = 8 / bits;
	uint8_t units[8];

	for (int i = 0; i < planes; i++)
		units[i] = 1 << (i * bits);
	x = over(graph, x,
		 triga_graph_add_constant(graph, TRIGA_UINT8, TRIGA_SHAPE(planes, 1), units, 0));
	return rows(b, emit_with(graph, TRIGA_MOD, x, 1 << bits), 1, (int64_t)length * planes);
}

/* Codes whose @low part has @bits. */
static const struct triga_value *widened(const struct blocks *b, const struct triga_value *low,
					 int bits, const struct triga_value *high)
{
	return plus(b->graph, low, emit_with(b->graph, TRIGA_MUL, high, 1 << bits));
}

static const struct triga_value *centred(const struct blocks *b, const struct triga_value *codes,
					 int zero)
{
	return emit_with(b->graph, TRIGA_SUB, real(b, codes), zero);
}

static const struct triga_value *looked_up(const struct blocks *b, const float *table, int length,
					   const struct triga_value *codes)
{
	struct triga_graph *graph = b->graph;

	return emit_gather(graph,
			   triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(length),
						    table, 0),
			   0, emit_cast(graph, codes, TRIGA_INT32));
}

/* Each of the @terms of a block goes with an equal share of its elements @x. */
static const struct triga_value *by_share(const struct blocks *b, enum triga_binary kind,
					  const struct triga_value *x,
					  const struct triga_value *terms)
{
	int64_t length = dim_of(x, 1), shares = dim_of(terms, 1);

	x = emit_binary(b->graph, kind, rows(b, real(b, x), shares, length),
			with_axis(b->graph, terms, 2));
	return rows(b, x, 1, length);
}

/* The @factors of a block's shares, times the half at @place. */
static const struct triga_value *scaled(const struct blocks *b, int place,
					const struct triga_value *factors)
{
	return times(b->graph, half_at(b, place), real(b, factors));
}

static const struct triga_value *five_bits_at(const struct blocks *b, int place)
{
	return widened(b, codes_at(b, place + 4, 16, 4, 16), 4, codes_at(b, place, 4, 1, 1));
}

static const struct triga_value *decode_q1_0(const struct blocks *b)
{
	return scaled(b, 0, looked_up(b, (const float[]){ -1, 1 }, 2, codes_at(b, 2, 16, 1, 1)));
}

static const struct triga_value *decode_q2_0(const struct blocks *b)
{
	return scaled(b, 0, centred(b, codes_at(b, 2, 16, 2, 1), 1));
}

static const struct triga_value *decode_q4_0(const struct blocks *b)
{
	return scaled(b, 0, centred(b, codes_at(b, 2, 16, 4, 16), 8));
}

static const struct triga_value *decode_q4_1(const struct blocks *b)
{
	return plus(b->graph, scaled(b, 0, codes_at(b, 4, 16, 4, 16)), half_at(b, 2));
}

static const struct triga_value *decode_q5_0(const struct blocks *b)
{
	return scaled(b, 0, centred(b, five_bits_at(b, 2), 16));
}

static const struct triga_value *decode_q5_1(const struct blocks *b)
{
	return plus(b->graph, scaled(b, 0, five_bits_at(b, 4)), half_at(b, 2));
}

static const struct triga_value *decode_q8_0(const struct blocks *b)
{
	return scaled(b, 0, signed_at(b, 2, 32));
}

static const struct triga_value *decode_q8_1(const struct blocks *b)
{
	return scaled(b, 0, signed_at(b, 4, 32));
}

static const struct triga_value *decode_q2_k(const struct blocks *b)
{
	const struct triga_value *both = codes_at(b, 0, 16, 4, 16);
	const struct triga_value *y = by_share(b, TRIGA_MUL, codes_at(b, 16, 64, 2, 32),
					       scaled(b, 80, part_of(b->graph, both, 1, 0, 16)));

	return by_share(b, TRIGA_SUB, y, scaled(b, 82, part_of(b->graph, both, 1, 16, 32)));
}

static const struct triga_value *decode_q3_k(const struct blocks *b)
{
	const struct triga_value *codes =
		widened(b, codes_at(b, 32, 64, 2, 32), 2, codes_at(b, 0, 32, 1, 32));
	const struct triga_value *factors =
		widened(b, codes_at(b, 96, 8, 4, 8), 4, codes_at(b, 104, 4, 2, 4));

	return by_share(b, TRIGA_MUL, centred(b, codes, 4),
			scaled(b, 108, centred(b, factors, 32)));
}

/*
 * Set 0 has eight factors of 6 bits for the codes, and set 1 for the offsets. Four fill the
 * low bits of the set's bytes, whose top bits join nibbles from further on to make the rest.
 */
static const struct triga_value *six_bit_factors(const struct blocks *b, int set)
{
	struct triga_graph *graph = b->graph;
	int first = 4 * set;
	const struct triga_value *own = bytes_at(b, 4 + first, 4);
	const struct triga_value *nibbles =
		part_of(graph, codes_at(b, 12, 4, 4, 4), 1, first, first + 4);
	const struct triga_value *rest =
		widened(b, nibbles, 4, emit_with(graph, TRIGA_DIV, own, 64));

	return scaled(b, 2 * set, JOINED(graph, 1, emit_with(graph, TRIGA_MOD, own, 64), rest));
}

static const struct triga_value *with_six_bit_factors(const struct blocks *b,
						      const struct triga_value *codes)
{
	const struct triga_value *y = by_share(b, TRIGA_MUL, codes, six_bit_factors(b, 0));

	return by_share(b, TRIGA_SUB, y, six_bit_factors(b, 1));
}

static const struct triga_value *decode_q4_k(const struct blocks *b)
{
	return with_six_bit_factors(b, codes_at(b, 16, 128, 4, 32));
}

static const struct triga_value *decode_q5_k(const struct blocks *b)
{
	return with_six_bit_factors(b, widened(b, codes_at(b, 48, 128, 4, 32), 4,
					       codes_at(b, 16, 32, 1, 32)));
}

static const struct triga_value *decode_q6_k(const struct blocks *b)
{
	const struct triga_value *codes =
		widened(b, codes_at(b, 0, 128, 4, 64), 4, codes_at(b, 128, 64, 2, 32));

	return by_share(b, TRIGA_MUL, centred(b, codes, 32), scaled(b, 208, signed_at(b, 192, 16)));
}

static const struct triga_value *decode_q8_k(const struct blocks *b)
{
	return times(b->graph, number_at(b, 0, TRIGA_FLOAT32), signed_at(b, 4, 256));
}

static const struct triga_value *uneven_steps_at(const struct blocks *b, int place, int length)
{
	static const float steps[] = { -127, -104, -83, -65, -49, -35, -22, -10,
				       1,    13,   25,	38,  53,  69,  89,  113 };

	return looked_up(b, steps, ARRAY_SIZE(steps), codes_at(b, place, length, 4, 16));
}

static const struct triga_value *decode_iq4_nl(const struct blocks *b)
{
	return scaled(b, 0, uneven_steps_at(b, 2, 16));
}

static const struct triga_value *decode_iq4_xs(const struct blocks *b)
{
	const struct triga_value *factors =
		widened(b, codes_at(b, 4, 4, 4, 1), 4, codes_at(b, 2, 2, 2, 1));

	return by_share(b, TRIGA_MUL, uneven_steps_at(b, 8, 128),
			scaled(b, 0, centred(b, factors, 32)));
}

/* A byte is a fraction of 256, whose first @digits in base 3 are codes. */
static const struct triga_value *trits_at(const struct blocks *b, int place, int length, int digits)
{
	static const int32_t powers[] = { 1, 3, 9, 27, 81 };
	struct triga_graph *graph = b->graph;
	const struct triga_value *x = emit_cast(graph, bytes_at(b, place, length), TRIGA_INT32);

	x = times(graph, with_axis(graph, x, 1),
		  triga_graph_add_constant(graph, TRIGA_INT32, TRIGA_SHAPE(digits, 1), powers, 0));
	x = emit_with(graph, TRIGA_MUL, emit_with(graph, TRIGA_MOD, x, BYTE_VALUES), 3);
	return rows(b, emit_with(graph, TRIGA_DIV, x, BYTE_VALUES), 1, (int64_t)length * digits);
}

static const struct triga_value *decode_tq1_0(const struct blocks *b)
{
	const struct triga_value *codes = JOINED(b->graph, 1, trits_at(b, 0, 32, 5),
						 trits_at(b, 32, 16, 5), trits_at(b, 48, 4, 4));

	return scaled(b, 52, centred(b, codes, 1));
}

static const struct triga_value *decode_tq2_0(const struct blocks *b)
{
	return scaled(b, 64, centred(b, codes_at(b, 0, 64, 2, 32), 1));
}

/* Twice the values of E2M1, with no negative zero. The scales that go with them are halved. */
static const struct triga_value *small_floats_at(const struct blocks *b, int place, int length,
						 int run)
{
	static const float values[] = { 0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12 };

	return looked_up(b, values, ARRAY_SIZE(values), codes_at(b, place, length, 4, run));
}

/* The scale is E8M0, but has no NaN. */
static const struct triga_value *decode_mxfp4(const struct blocks *b)
{
	float scales[BYTE_VALUES];

	for (int code = 0; code < BYTE_VALUES; code++)
		scales[code] = ldexpf(1, code - 128);
	return times(b->graph, looked_up(b, scales, BYTE_VALUES, bytes_at(b, 0, 1)),
		     small_floats_at(b, 1, 16, 16));
}

/* The scales are E4M3 without a sign, and its NaN is 0. */
static const struct triga_value *decode_nvfp4(const struct blocks *b)
{
	float scales[BYTE_VALUES];

	for (int code = 0; code < BYTE_VALUES; code++) {
		int exponent = code / 8 % 16, digits = code % 8 + (exponent ? 8 : 0);

		scales[code] = code == 0x7f ? 0 : ldexpf((float)digits, (exponent ?: 1) - 11);
	}
	return by_share(b, TRIGA_MUL, small_floats_at(b, 4, 32, 8),
			looked_up(b, scales, BYTE_VALUES, bytes_at(b, 0, 4)));
}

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
	return real(b, rows(b, x, 1, CODEBOOK_BLOCK));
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
	return looked_up(b, (const float[]){ 1, -1 }, 2,
			 codes_at(b, place, CODEBOOK_BLOCK / 8, 1, 1));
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
static const struct triga_value *decode_iq2_xxs(const struct blocks *b)
{
	const struct triga_value *pairs = rows(b, words_at(b, 2, 16, TRIGA_UINT32), 8, 16);
	const struct triga_value *codes = rows(b, part_of(b->graph, pairs, 2, 0, 1), 1, 8);

	return with_words(b, points(b, &iq2_xxs_codebook, fields(b, codes, 0, 8, 4)),
			  rows(b, part_of(b->graph, pairs, 2, 1, 2), 1, 8), 8);
}

static const struct triga_value *decode_iq2_xs(const struct blocks *b)
{
	const struct triga_value *words = words_at(b, 2, 32, TRIGA_UINT16);

	return with_signs(b, points(b, &iq2_xs_codebook, fields(b, words, 0, 9, 1)),
			  even_signs(b, fields(b, words, 9, 7, 1)), codes_at(b, 66, 8, 4, 1), 8);
}

static const struct triga_value *decode_iq2_s(const struct blocks *b)
{
	const struct triga_value *codes = long_codes_at(b, 2, codes_at(b, 66, 8, 2, 1));

	return with_signs(b, points(b, &iq2_s_codebook, codes), signs_at(b, 34),
			  codes_at(b, 74, 8, 4, 1), 8);
}

static const struct triga_value *decode_iq3_xxs(const struct blocks *b)
{
	return with_words(b, points(b, &iq3_xxs_codebook, bytes_at(b, 2, 64)),
			  words_at(b, 66, 8, TRIGA_UINT32), 4);
}

static const struct triga_value *decode_iq3_s(const struct blocks *b)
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

static const struct triga_value *decode_iq1_s(const struct blocks *b)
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

static const struct triga_value *decode_iq1_m(const struct blocks *b)
{
	const struct triga_value *nibbles = codes_at(b, 32, 16, 4, 1);
	const struct triga_value *words = words_at(b, 48, 4, TRIGA_UINT16);
	const struct triga_value *codes = long_codes_at(b, 0, fields(b, nibbles, 0, 3, 1));

	return by_odd_factors(b, moved_points(b, codes, fields(b, nibbles, 3, 1, 1)),
			      fields(b, words, 0, 3, 4), scattered_half(b, words));
}

static const struct format {
	const char *name;
	int elements;
	int bytes;
	const struct triga_value *(*decode)(const struct blocks *b);
} formats[] = {
	{ "gguf:iq1_m", 256, 56, decode_iq1_m },     { "gguf:iq1_s", 256, 50, decode_iq1_s },
	{ "gguf:iq2_s", 256, 82, decode_iq2_s },     { "gguf:iq2_xs", 256, 74, decode_iq2_xs },
	{ "gguf:iq2_xxs", 256, 66, decode_iq2_xxs }, { "gguf:iq3_s", 256, 110, decode_iq3_s },
	{ "gguf:iq3_xxs", 256, 98, decode_iq3_xxs }, { "gguf:iq4_nl", 32, 18, decode_iq4_nl },
	{ "gguf:iq4_xs", 256, 136, decode_iq4_xs },  { "gguf:mxfp4", 32, 17, decode_mxfp4 },
	{ "gguf:nvfp4", 64, 36, decode_nvfp4 },	     { "gguf:q1_0", 128, 18, decode_q1_0 },
	{ "gguf:q2_0", 64, 18, decode_q2_0 },	     { "gguf:q2_k", 256, 84, decode_q2_k },
	{ "gguf:q3_k", 256, 110, decode_q3_k },	     { "gguf:q4_0", 32, 18, decode_q4_0 },
	{ "gguf:q4_1", 32, 20, decode_q4_1 },	     { "gguf:q4_k", 256, 144, decode_q4_k },
	{ "gguf:q5_0", 32, 22, decode_q5_0 },	     { "gguf:q5_1", 32, 24, decode_q5_1 },
	{ "gguf:q5_k", 256, 176, decode_q5_k },	     { "gguf:q6_k", 256, 210, decode_q6_k },
	{ "gguf:q8_0", 32, 34, decode_q8_0 },	     { "gguf:q8_1", 32, 36, decode_q8_1 },
	{ "gguf:q8_k", 256, 292, decode_q8_k },	     { "gguf:tq1_0", 256, 54, decode_tq1_0 },
	{ "gguf:tq2_0", 256, 66, decode_tq2_0 },
};

static const struct format *read_format(struct onnx_node *node)
{
	struct wire_span name = node_string(node, "format");

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (wire_equals(name, formats[i].name))
			return &formats[i];
	}
	return node_refuse(node, "format = \"%.*s\" is not supported", NAME_ARGS(name));
}

static const struct triga_value *lower_dequantise_packed(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input_of_rank(node, 0, 1);
	enum triga_type type = node_type(node, "output_dtype", TRIGA_FLOAT32);
	const struct format *format = read_format(node);
	struct blocks blocks = { graph };
	int32_t dims[TRIGA_MAX_RANK];
	struct triga_shape shape = { node_ints(node, "shape", 0, dims, TRIGA_MAX_RANK) };

	if (!format || triga_graph_status(graph))
		return NULL;
	if (!shape.rank || dims[shape.rank - 1] % format->elements)
		return node_invalid(node, "its shape must end in a multiple of %d",
				    format->elements);
	if (triga_value_type(x) != TRIGA_UINT8 || !triga_type_is_float(type))
		return node_invalid(node, "it must take uint8 and give floats");
	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = dims[axis];
	blocks.count = triga_shape_elements(&shape) / format->elements;
	blocks.bytes = rows(&blocks, x, 1, format->bytes);
	if (!blocks.bytes)
		return NULL;
	return emit_cast(graph, triga_graph_add_reshape(graph, format->decode(&blocks), &shape),
			 type);
}

const struct onnx_op onnx_block_ops[] = {
	{ "DequantizePacked", lower_dequantise_packed },
	{ 0 },
};

// SPDX-License-Identifier: MIT
/* DequantizePacked, and those of GGUF's block formats that have a code for each element. */
#include <math.h>

#include "onnx/ops/blocks.h"

#define BYTE_VALUES 256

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

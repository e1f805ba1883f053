// SPDX-License-Identifier: MIT
/* Every gradient rule against finite differences, and every op without one. */
#include <math.h>
#include <stdio.h>

#include <triga/flow.h>
#include <triga/gradient.h>

#include "sessions.h"
#include "slopes.h"

#define RESHAPE(mode) NODE(RESHAPE, reshape, TRIGA_RESHAPE_##mode)
#define TRANSPOSE(...) NODE(TRANSPOSE, transpose, __VA_ARGS__)
#define CONCAT(axis) NODE(CONCAT, concat, axis)
#define PAD(mode) NODE(PAD, pad, TRIGA_PAD_##mode)
#define GATHER(...) NODE(GATHER, gather, TRIGA_INDEX_##__VA_ARGS__)
#define SCATTER(...) NODE(SCATTER, scatter, TRIGA_INDEX_##__VA_ARGS__)
#define UNARY(...) NODE(UNARY, unary, TRIGA_##__VA_ARGS__)
#define BINARY(kind) NODE(BINARY, binary, TRIGA_##kind)
#define CAST(type) NODE(CAST, cast, TRIGA_##type)
#define REDUCE(...) NODE(REDUCE, reduce, TRIGA_REDUCE_##__VA_ARGS__)
#define CUMULATE(...) NODE(CUMULATE, cumulate, __VA_ARGS__)
#define TOPK(...) NODE(TOPK, topk, __VA_ARGS__)
#define POOL(...) NODE(POOL, pool, TRIGA_POOL_##__VA_ARGS__)
#define MATMUL(...) NODE(MATMUL, matmul, __VA_ARGS__)
#define CONV(...) NODE(CONV, conv, __VA_ARGS__)
#define DECONV(...) NODE(DECONV, deconv, __VA_ARGS__)
#define RESIZE(mode, ...) NODE(RESIZE, resize, TRIGA_RESIZE_##mode, TRIGA_GRID_##__VA_ARGS__)
#define SOFTMAX(...) NODE(SOFTMAX, softmax, __VA_ARGS__)
#define NORM(...) NODE(NORM, norm, __VA_ARGS__)
#define ATTENTION(scale) NODE(ATTENTION, attention, scale)

#define ROW "[16] in -4 4"
#define CUBE "[2,3,4]"
#define IMAGE "[2,5,4,2]"
#define UPPER TRIGA_PADDING_SAME_UPPER
#define LOWER TRIGA_PADDING_SAME_LOWER

static const struct formula movement[] = {
	{ RESHAPE(TO), { CUBE, "int64[2] = -1 8" } },
	{ RESHAPE(TO), { "[1,1]", "int64[0] =" } },
	{ RESHAPE(KEEP_ZEROS), { CUBE, "int64[2] = 0 -1" } },
	{ RESHAPE(SQUEEZE), { "[1,3,1]" } },
	{ RESHAPE(UNSQUEEZE), { "[2,3]", "int64[2] = 0 -1" } },
	{ RESHAPE(FLATTEN), { CUBE, "int64[] = 2" } },
	{ TRANSPOSE(0), { CUBE } },
	{ TRANSPOSE(3, { 1, 2, 0 }), { CUBE } },
	{ TRANSPOSE(4, { 2, 0, 3, 1 }), { "[2,2,2,2]" } },

	{ PLAIN(SLICE), { CUBE, "int64[2] = 1 1", "int64[2] = 2 99" } },
	{ PLAIN(SLICE), { CUBE, "int64[1] = -3", "int64[1] = -1", "int64[1] = -1" } },
	{ PLAIN(SLICE), { "[9]", "int64[1] = 1", "int64[1] = 9", NULL, "int64[1] = 3" } },
	{ PLAIN(SLICE), { "[9]", "int64[1] = 2", "int64[1] = 7", NULL, "int64[1] = 99" } },
	{ PLAIN(SLICE), { "[9]", "int64[1] = -1", "int64[1] = -99", NULL, "int64[1] = -1" } },
	{ PLAIN(SLICE), { "[9]", "int64[1] = 7", "int64[1] = 0", NULL, "int64[1] = -3" } },
	{ PLAIN(SLICE), { "[9]", "int64[1] = 99", "int64[1] = 0", NULL, "int64[1] = -99" } },
	{ PLAIN(SLICE),
	  { "[3,5,4]", "int32[2] = 0 4", "int32[2] = 4 0", "int32[2] = 2 1", "int32[2] = 3 -2" } },
	{ PLAIN(SLICE), { "[1,5,1]", "int64[3] = 0 3 0", "int64[3] = 1 4 1" } },
	{ PLAIN(SLICE), { CUBE, "int64[2] = 0 2", "int64[2] = 2 2" } },
	{ PLAIN(SLICE), { "[9]", "int64[1] = 2", "int64[1] = 5", NULL, "int64[1] = -2" } },

	{ PLAIN(BROADCAST), { "[3,1]", "int64[3] = 2 1 4" } },
	{ PLAIN(BROADCAST), { "[2,1,3]", "int64[2] = 4 1" } },
	{ PLAIN(BROADCAST), { "[]", "int64[2] = 2 3" } },
	{ PLAIN(BROADCAST), { "[1,2]", "int64[2] = 0 2" } },
	{ CONCAT(0), { "[2,3]", "[1,3]", "[3,3]" } },
	{ CONCAT(-1), { "[2,1]", "[2,0]", "[2,3]", "[2,2]" } },
	{ CONCAT(1), { CUBE } },

	{ PAD(CONSTANT), { "[2,3]", "int64[4] = 1 0 2 1" } },
	{ PAD(CONSTANT), { "[2,3]", "int64[4] = 1 0 2 1", "[]" } },
	{ PAD(CONSTANT), { "[3,4]", "int64[4] = -1 2 1 -2", "[]" } },
	{ PAD(CONSTANT), { CUBE, "int64[2] = 2 1", "[1]", "int64[1] = -2" } },
	{ PAD(CONSTANT), { "[3]", "int64[2] = -3 2", "[]" } },
	{ PAD(CONSTANT), { "[3]", "int64[2] = -1 -1", "[]" } },
	{ PAD(REFLECT), { "[3,4]", "int64[4] = 2 1 1 3" } },
	{ PAD(REFLECT), { "[3]", "int64[2] = 5 7" } },
	{ PAD(REFLECT), { "[1,6]", "int64[4] = 2 -2 1 3", "[]" } },
	{ PAD(EDGE), { "[3,4]", "int64[4] = 2 0 1 3" } },
	{ PAD(EDGE), { "[4,4]", "int64[4] = -1 2 2 -2" } },
	{ PAD(WRAP), { "[3,2]", "int64[4] = 2 5 1 3" } },
	{ PAD(WRAP), { "[2,5]", "int64[2] = 3 -2", NULL, "int64[1] = 1" } },
};

static const struct formula indices[] = {
	{ GATHER(AXIS, 0), { "[5,3]", "int64[2,3] = 4 0 4 -1 2 -5" } },
	{ GATHER(AXIS, 1), { CUBE, "int32[2,2] = 2 2 -3 0" } },
	{ GATHER(AXIS, -1), { CUBE, "int64[] = -2" } },
	{ GATHER(AXIS, 1), { CUBE, "int64[] = 1" } },
	{ GATHER(AXIS, 0, 0, 1), { "[4]", "int64[3] = 3 3 1" } },
	{ GATHER(AXIS, 0), { "[4,2]", "int64[0] =" } },
	{ GATHER(ELEMENTS, 1), { "[2,3]", "int64[2,4] = 0 0 -1 2 1 -2 1 0" } },
	{ GATHER(ELEMENTS, 0), { "[3,4]", "int32[2,2] = 2 0 2 -1" } },
	{ GATHER(ND), { CUBE, "int64[3,2] = 1 2 0 -1 1 -1" } },
	{ GATHER(ND), { CUBE, "int64[3] = 1 -1 2" } },
	{ GATHER(ND, 0, 1), { CUBE, "int64[2,3,1] = 0 2 2 -1 1 1" } },
	{ GATHER(ND, 0, 1), { CUBE, "int32[2,2] = 2 -1 0 1" } },
	{ GATHER(ND, 0, 2), { CUBE, "int64[2,3,2,1] = 0 0 1 3 -1 3 2 1 0 -4 2 2" } },

	{ SCATTER(ELEMENTS, 1), { "[2,4]", "int64[2,2] = 3 0 -3 2", "[2,2]" } },
	{ SCATTER(ELEMENTS, -1), { "[2,4]", "int64[2,3] = 3 0 -1 2 2 2", "[2,3]" } },
	{ SCATTER(ELEMENTS, 0, TRIGA_ADD), { "[3,4]", "int32[3,2] = 2 0 2 -1 -1 1", "[3,2]" } },
	{ SCATTER(ND), { CUBE, "int64[2,2] = 1 2 0 -1", "[2,4]" } },
	{ SCATTER(ND), { "[4,2]", "int64[3,1] = 3 1 -1", "[3,2]" } },
	{ SCATTER(ND, 0, TRIGA_ADD), { CUBE, "int64[3,2] = 1 2 0 0 -1 -1", "[3,4]" } },
	{ SCATTER(ND, 0, TRIGA_ADD, 1), { "[3,2]", "int64[2] = 2 1", "[]" } },
};

static const struct formula unary[] = {
	{ UNARY(IDENTITY), { ROW } },
	{ UNARY(CLIP, 0, INFINITY), { ROW } },
	{ UNARY(CLIP, -1, 2), { ROW } },
	{ UNARY(CLIP, -INFINITY, 1), { ROW } },
	{ UNARY(CLIP, -INFINITY, INFINITY), { ROW } },
	{ UNARY(CLIP, 2, -1), { ROW } },
	{ UNARY(CLIP, NAN, 1), { ROW } },
	{ UNARY(LEAKY_RELU, 0.1f), { ROW } },
	{ UNARY(LEAKY_RELU, -1.5f), { ROW } },
	{ UNARY(ELU, 1, 1), { ROW } },
	{ UNARY(ELU, 1.67f, 1.05f), { ROW } },
	{ UNARY(ELU, -0.5f, -2), { ROW } },
	{ UNARY(SIGMOID), { ROW } },
	{ UNARY(HARD_SIGMOID, 0.2f, 0.5f), { ROW } },
	{ UNARY(HARD_SIGMOID, -0.5f, 0.25f), { ROW } },
	{ UNARY(SILU), { ROW } },
	{ UNARY(HARD_SWISH, 1.0f / 6, 0.5f), { ROW } },
	{ UNARY(HARD_SWISH, -0.4f, 0.3f), { ROW } },
	{ UNARY(GELU), { ROW } },
	{ UNARY(GELU_TANH), { ROW } },
	{ UNARY(SOFTPLUS), { ROW } },
	{ UNARY(MISH), { ROW } },
	{ UNARY(TANH), { ROW } },
	{ UNARY(ERF), { ROW } },
	{ UNARY(EXP), { ROW } },
	{ UNARY(LOG), { "[8] in 0.1 4" } },
	{ UNARY(SQRT), { "[8] in 0.1 4" } },
	{ UNARY(RECIPROCAL), { "[4] = -3 -0.25 0.5 2" } },
	{ UNARY(SQUARE), { ROW } },
	{ UNARY(ABS), { ROW } },
	{ UNARY(NEG), { "[]" } },
	{ UNARY(SIGN), { ROW } },
	{ UNARY(FLOOR), { ROW } },
	{ UNARY(CEIL), { ROW } },
	{ UNARY(ROUND), { ROW } },
	{ UNARY(SIN), { ROW } },
	{ UNARY(COS), { ROW } },
	{ UNARY(TAN), { "[8] in -1.4 1.4" } },
	{ UNARY(ATAN), { ROW } },
	{ UNARY(IS_NAN), { ROW } },
	{ UNARY(ERFC), { ROW } },
	{ UNARY(ERFINV), { "[8] in -0.95 0.95" } },
	{ UNARY(EXPM1), { ROW } },
	{ UNARY(LOG1P), { "[8] in -0.9 4" } },

	/* Far out, where an exponential is beyond float32. */
	{ UNARY(ELU, 1, 1), { "[2] = -200 200" } },
	{ UNARY(SIGMOID), { "[2] = -200 200" } },
	{ UNARY(SILU), { "[2] = -200 200" } },
	{ UNARY(GELU), { "[2] = -200 200" } },
	{ UNARY(GELU_TANH), { "[2] = -200 200" } },
	{ UNARY(SOFTPLUS), { "[2] = -200 200" } },
	{ UNARY(MISH), { "[2] = -200 200" } },
	{ UNARY(TANH), { "[2] = -200 200" } },
};

static const struct formula binary[] = {
	{ BINARY(ADD), { CUBE, CUBE } },
	{ BINARY(ADD), { "[2,1,4]", "[3,1]" } },
	{ BINARY(ADD), { "[0,3]", "[3]" } },
	{ BINARY(SUB), { "[3,1]", "[2,1,4]" } },
	{ BINARY(SUB), { "[]", "[1,1]" } },
	{ BINARY(MUL), { "[2,1,4]", "[3,1]" } },
	{ BINARY(MUL), { CUBE, "[]" } },
	{ BINARY(MUL), { IMAGE, "[2]" } },
	{ BINARY(DIV), { "[2,1,4]", "[3,1] in 0.5 2" } },
	{ BINARY(DIV), { "[2] = 0 1", "[3,2] in -2 -0.5" } },
	{ BINARY(MIN), { "[2,1,4]", "[3,1]" } },
	{ BINARY(MAX), { "[3,1]", "[2,1,4]" } },
	{ BINARY(PRELU), { CUBE, "[4]" } },
	{ BINARY(PRELU), { "[4]", "[3,1]" } },
	{ BINARY(POW), { "[2,1,4] in 0.2 2", "[3,1]" } },
	{ BINARY(POW), { "[4] = -2 0 0.5 3", "float32[] = 2" } },
	{ BINARY(POW), { "[4] = -2 0 0.5 3", "int64[3,1] = 0 1 3" } },
	{ BINARY(POW), { "[2] = -2 0.5", "int32[] = -2" } },
	{ BINARY(MOD), { "[2,1,4] in -4 4", "[3,1] = -1.25 0.75 1.5" } },
	{ BINARY(FMOD), { "[2,1,4] in -4 4", "[3,1] = -1.25 0.75 1.5" } },
	{ BINARY(EQUAL), { "[4]", "[3,1]" } },
	{ BINARY(LESS), { "[4]", "[3,1]" } },
	{ BINARY(LESS_EQUAL), { "[4]", "[3,1]" } },

	{ PLAIN(SELECT), { "bool[2,3] = 1 0 0 1 1 0", "[2,3]", "[2,3]" } },
	{ PLAIN(SELECT), { "bool[3,1] = 1 0 1", "[2,1,4]", "[]" } },
	{ PLAIN(SELECT), { "bool[] = 0", "[3]", "[2,1]" } },
	{ CAST(FLOAT32), { CUBE } },
	{ CAST(FLOAT64), { CUBE } },
	{ CAST(INT32), { ROW } },
	{ CAST(BOOL), { ROW } },
	{ PLAIN(SHAPE), { CUBE } },
	{ PLAIN(NONZERO), { "[2,2]" } },
};

static const struct formula reductions[] = {
	{ REDUCE(SUM), { CUBE } },
	{ REDUCE(SUM, 1), { CUBE, "int64[2] = -1 0" } },
	{ REDUCE(SUM), { CUBE, "int64[1] = 1" } },
	{ REDUCE(SUM), { CUBE, "int64[0] =" } },
	{ REDUCE(SUM), { "[2,0]", "int64[1] = 1" } },
	{ REDUCE(MEAN), { CUBE } },
	{ REDUCE(MEAN), { "[]" } },
	{ REDUCE(MEAN), { IMAGE, "int64[2] = 1 2" } },
	{ REDUCE(MEAN, 1), { CUBE, "int32[1] = -1" } },
	{ REDUCE(MAX), { CUBE } },
	{ REDUCE(MAX), { CUBE, "int64[2] = 0 2" } },
	{ REDUCE(MIN, 1), { CUBE, "int64[1] = 1" } },
	{ REDUCE(MIN), { CUBE, "int64[0] =" } },
	{ REDUCE(PRODUCT), { "[2,3]" } },
	{ REDUCE(PRODUCT), { CUBE, "int64[2] = 0 2" } },
	{ REDUCE(PRODUCT, 1), { "[4,3] = 2 3 -1 0 3 2 0 2 0 0 0 0", "int64[1] = 1" } },
	{ REDUCE(PRODUCT), { "[2,1] = 0 3", "int64[1] = 1" } },
	{ REDUCE(ARGMAX), { CUBE, "int64[1] = 1" } },
	{ REDUCE(ARGMIN), { CUBE, "int64[1] = 1" } },

	{ CUMULATE(0, 0), { CUBE, "int64[] = 1" } },
	{ CUMULATE(1, 0), { CUBE, "int64[] = -1" } },
	{ CUMULATE(0, 1), { CUBE, "int32[1] = 0" } },
	{ CUMULATE(1, 1), { CUBE, "int64[] = 2" } },
	{ TOPK(-1), { CUBE, "int64[1] = 2" } },
	{ TOPK(1, 1), { CUBE, "int64[1] = 3" } },
	{ TOPK(0), { "[5]", "int64[1] = 0" } },
};

static const struct formula pools[] = {
	{ POOL(MAX, 0, { 2, 2 }, { .strides = { 2, 2 } }), { IMAGE } },
	{ POOL(MAX, 0, { 3, 3 }, { 0, { 2, 2 }, { 0 }, { 1, 1 }, { 1, 1 } }), { IMAGE } },
	{ POOL(MAX, 1, { 2, 3 }, { .strides = { 2, 2 } }), { IMAGE } },
	{ POOL(MAX, 0, { 2 }, { LOWER, .dilations = { 3 } }), { "[2,7,2]" } },
	{ POOL(MAX, 0, { 2, 1, 2 }, { .after = { 1, 0, 1 } }), { "[1,3,2,3,2]" } },
	{ POOL(MAX, 0, { 5, 4 }), { IMAGE } },
	{ POOL(MEAN, 0, { 2, 2 }, { .strides = { 2, 2 } }), { IMAGE } },
	{ POOL(MEAN, 0, { 3, 3 }, { UPPER, { 2, 2 } }), { IMAGE } },
	{ POOL(MEAN, 1, { 3 }, { 0, { 3 }, { 2 }, { 1 }, { 0 } }), { "[2,8,2]" } },
	{ POOL(MEAN, 0, { 5, 4 }), { IMAGE } },
	{ POOL(MEAN_PADDED, 0, { 3, 2 }, { 0, { 1, 2 }, { 0 }, { 1, 1 }, { 2, 0 } }), { IMAGE } },
	{ POOL(MEAN_PADDED, 1, { 3, 3 }, { 0, { 3, 2 }, { 0 }, { 1, 1 }, { 1, 1 } }), { IMAGE } },
	{ POOL(MEAN_PADDED, 0, { 2, 2, 2 }, { LOWER }), { "[1,3,2,3,2]" } },
	{ NODE(POOL_INDICES, pool, TRIGA_POOL_MAX, 0, { 2 }), { "[1,4,2]" } },
};

static const struct formula products[] = {
	{ MATMUL(0), { "[3,4]", "[4,2]" } },
	{ MATMUL(1), { "[3,4]", "[2,4]", "[2]" } },
	{ MATMUL(0), { CUBE, "[2,4,2]", NULL, "[2,3,2]" } },
	{ MATMUL(0), { CUBE, "[4,2]", "[2]" } },
	{ MATMUL(1), { CUBE, "[2,4]" } },
	{ MATMUL(1), { CUBE, "[1,2,4]" } },
	{ MATMUL(0), { "[2,3]", CUBE, "[4]" } },
	{ MATMUL(0), { "[2,1,2,3]", "[3,3,2]" } },
	{ MATMUL(1), { "[3,2,3]", "[2,1,1,3]", "[1]", "[2,3,2,1]" } },
	{ MATMUL(0), { "[2,0]", "[0,3]", "[3]" } },
	{ MATMUL(0), { "[0,2]", "[2,3]", "[3]" } },

	{ CONV(0), { IMAGE, "[3,2,3,2]", "[3]" } },
	{ CONV(0), { IMAGE, "[3,1,1,2]", "[3]", "[2,5,4,3]" } },
	{ CONV(0, { .strides = { 2, 2 } }), { IMAGE, "[3,1,1,2]" } },
	{ CONV(0, { 0, { 0 }, { 0 }, { 1, 1 }, { 1, 1 } }), { IMAGE, "[2,3,3,2]" } },
	{ CONV(0, { 0, { 2, 2 }, { 0 }, { 1, 1 }, { 1, 1 } }), { IMAGE, "[2,3,3,2]" } },
	{ CONV(0, { 0, { 2, 1 }, { 1, 2 }, { 3, 0 }, { 0, 4 } }), { IMAGE, "[1,2,2,2]" } },
	{ CONV(0, { UPPER, { 2, 2 } }), { IMAGE, "[2,2,3,2]" } },
	{ CONV(0, { LOWER, { 1, 2 }, { 2, 1 } }), { IMAGE, "[2,2,3,2]" } },
	{ CONV(2, { UPPER }), { IMAGE, "[2,3,3,1]", "[2]" } },
	{ CONV(2, { UPPER, { 2, 2 } }), { IMAGE, "[6,3,3,1]" } },
	{ CONV(2, { .strides = { 3 } }), { "[2,7,4]", "[6,2,2]", "[6]" } },
	{ CONV(2, { 0, { 1, 2, 1 }, { 2 }, { 1, 0, 1 } }), { "[2,3,3,2,2]", "[4,2,2,2,1]" } },
	{ CONV(0, { .strides = { 4 }, .before = { 3 } }), { "[2,1,2]", "[2,1,2]", "[2]" } },
	{ CONV(0), { "[0,3,2]", "[2,2,2]", "[2]" } },

	{ DECONV(0), { "[2,3,2,2]", "[2,2,3,3]", "[3]" } },
	{ DECONV(0, { .strides = { 2, 2 } }), { "[2,3,2,2]", "[2,2,2,3]", "[3]" } },
	{ DECONV(0, { 0, { 2, 2 }, { 0 }, { 1, 1 }, { 1, 1 } }, { 1, 0 }),
	  { "[2,3,2,2]", "[2,3,3,1]" } },
	{ DECONV(0, { 0, { 3 }, { 2 }, { 2 }, { 0 } }, { 2 }), { "[2,3,2]", "[2,2,3]", "[3]" } },
	{ DECONV(2, { UPPER, { 2, 1 } }), { "[1,3,2,4]", "[4,3,2,3]", "[6]" } },
	{ DECONV(0, { LOWER, { 4 } }), { "[2,3,2]", "[2,1,2]", "[2]" } },
	{ DECONV(0, { UPPER, { 2 } }, { 0 }, { 9 }), { "[2,3,2]", "[2,2,2]", "[2]" } },
	{ DECONV(2, { 0, { 2, 1, 2 }, { 1, 2 }, { 1 } }), { "[2,2,2,2,2]", "[2,2,2,2,1]" } },
};

static const struct formula resizes[] = {
	{ RESIZE(NEAREST, ASYMMETRIC, TRIGA_ROUND_DOWN),
	  { "[2,3,2,2]", NULL, "float32[4] = 1 2 2 1" } },
	{ RESIZE(NEAREST, HALF_PIXEL), { "[5,3]", "int64[2] = 2 7" } },
	{ RESIZE(NEAREST, ALIGN_CORNERS, TRIGA_ROUND_HALF_UP), { "[3,4]", "int64[2] = 5 1" } },
	{ RESIZE(NEAREST, TF_HALF_PIXEL, TRIGA_ROUND_UP, 0, 0, TRIGA_ARITHMETIC_FIXED),
	  { "[3,4]", "int64[2] = 7 6" } },
	{ RESIZE(LINEAR, HALF_PIXEL), { "[2,3,2,2]", "int64[4] = 2 6 4 2" } },
	{ RESIZE(LINEAR, ALIGN_CORNERS), { "[2,5,3]", "int64[3] = 3 2 7" } },
	{ RESIZE(LINEAR, PYTORCH_HALF_PIXEL), { "[1,4]", "int64[2] = 3 1" } },
	{ RESIZE(LINEAR, HALF_PIXEL_SYMMETRIC), { "[5,3]", NULL, "float32[2] = 0.7 1.6" } },
	{ RESIZE(LINEAR, TF_HALF_PIXEL), { "[3,4]", "int64[2] = 3 4" } },
	{ RESIZE(LINEAR, HALF_PIXEL), { "[3,4]", NULL, "float32[2] = 1.3 1" } },
	{ RESIZE(CUBIC, HALF_PIXEL, 0, 0, -0.75f), { "[1,4,3,2]", "int64[4] = 1 7 2 2" } },
	{ RESIZE(CUBIC, ASYMMETRIC, 0, 1, -0.5f), { "[5]", NULL, "float32[1] = 2.5" } },
};

static const struct formula composites[] = {
	{ SOFTMAX(-1), { CUBE } },
	{ SOFTMAX(0), { CUBE } },
	{ SOFTMAX(1), { CUBE } },
	{ SOFTMAX(-1, 1), { CUBE } },
	{ SOFTMAX(1, 1), { CUBE } },
	{ SOFTMAX(0, 1), { "[3] = -200 0 200" } },

	{ NORM(1, 0, 1e-5f), { CUBE } },
	{ NORM(1, 0, 1e-5f), { CUBE, "[4]", "[4]" } },
	{ NORM(3, 0, 0.5f), { CUBE, "[3,4]" } },
	{ NORM(6, 0, 1e-3f), { IMAGE, "[2]", "[2]" } },
	{ NORM(5, 0, 1e-3f), { CUBE, NULL, "[3,1]" } },
	{ NORM(14, 0, 1e-5f), { IMAGE, "[2]", "[]" } },
	{ NORM(1, 1, 1e-5f), { CUBE, "[4]" } },
	{ NORM(2, 1, 0.25f), { CUBE, "[2,1,1]", CUBE } },

	{ ATTENTION(0.5f), { "[3,4]", "[2,4]", "[2,3]" } },
	{ ATTENTION(1), { "[2,2,3,2]", "[2,2,4,2]", "[2,2,4,1]", "[2,1,1,4]" } },
	{ ATTENTION(-0.7f), { "[2,3,2]", "[2,3,2]", "[2,3,2]", "[3,3]" } },
	{ ATTENTION(0.7f), { "[2,2]", "[3,2]", "[3,2]", "[2,3] = 0 -inf -inf 0 0 -inf" } },
};

static const struct triga_value *squared(struct triga_graph *graph,
					 const struct triga_value *const *x)
{
	return triga_graph_add_binary(graph, TRIGA_MUL, x[0], x[0]);
}

static const struct triga_value *diamond(struct triga_graph *graph,
					 const struct triga_value *const *x)
{
	const struct triga_value *top = triga_graph_add_binary(graph, TRIGA_MUL, x[0], x[1]);
	const struct triga_value *left = triga_graph_add_unary(graph, TRIGA_SIN, top);
	const struct triga_value *right = triga_graph_add_binary(graph, TRIGA_SUB, top, x[0]);

	return TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &(struct triga_concat_attrs){ 0 }, left,
			      right, top, left);
}

static const struct triga_value *self_attention(struct triga_graph *graph,
						const struct triga_value *const *x)
{
	return TRIGA_ADD_NODE(graph, TRIGA_OP_ATTENTION, &(struct triga_attention_attrs){ 0.5f },
			      x[0], x[0], x[0]);
}

static const struct triga_value *residual_block(struct triga_graph *graph,
						const struct triga_value *const *x)
{
	struct triga_conv_attrs conv = { 0, { UPPER }, { TRIGA_TANH } };
	const struct triga_value *inner = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &conv, x[0], x[1]);

	return TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &conv, inner, x[1], x[2], x[0]);
}

/* No gradient goes through the indices, but they come from a value that has one. */
static const struct triga_value *picked_by_rank(struct triga_graph *graph,
						const struct triga_value *const *x)
{
	const struct triga_value *top[2];

	triga_graph_add_node(graph, TRIGA_OP_TOPK, NULL, 0,
			     TRIGA_INPUTS(x[0], triga_graph_add_ints(graph, INTS(2))), top);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &(struct triga_gather_attrs){ 0 }, x[1],
			      top[1]);
}

static const struct triga_value *masked(struct triga_graph *graph,
					const struct triga_value *const *x)
{
	const struct triga_value *less = triga_graph_add_binary(graph, TRIGA_LESS, x[0], x[1]);

	return triga_graph_add_node(graph, TRIGA_OP_SELECT, NULL, 0,
				    TRIGA_INPUTS(triga_graph_add_unary(graph, TRIGA_NOT, less),
						 squared(graph, x), x[1]),
				    NULL);
}

static const struct formula graphs[] = {
	{ BUILT(squared), { CUBE } },
	{ BUILT(squared), { "[3]", "[2]" } },
	{ BUILT(diamond), { "[2,3]", "[3]" } },
	{ BUILT(self_attention), { CUBE } },
	{ BUILT(residual_block), { "[1,3,3,2]", "[2,3,3,2] in -0.5 0.5", "[2]" } },
	{ BUILT(picked_by_rank), { "[5]", "[5,2]" } },
	{ BUILT(masked), { ROW, "[]" } },
};

static void sine_or_negation(void *user, bool truth, const struct triga_value **results)
{
	const void *const *context = user;

	results[0] = triga_graph_add_unary((struct triga_graph *)context[0],
					   truth ? TRIGA_SIN : TRIGA_NEG, context[1]);
}

static const struct triga_value *branch(struct triga_graph *graph,
					const struct triga_value *const *x)
{
	const struct triga_value *result = NULL;

	triga_graph_add_if(graph, triga_graph_add_cast(graph, x[1], TRIGA_BOOL), sine_or_negation,
			   (const void *[]){ graph, x[0] }, &result, 1);
	return result;
}

static void take_sine(void *graph, struct triga_iteration *iteration)
{
	iteration->next[0] = triga_graph_add_unary(graph, TRIGA_SIN, iteration->carried[0]);
}

static const struct triga_value *loop(struct triga_graph *graph, const struct triga_value *const *x)
{
	const struct triga_value *result = NULL;

	triga_graph_add_loop(graph,
			     TRIGA_OPTIONS(triga_loop,
					   .trips = triga_graph_add_cast(graph, x[1], TRIGA_INT64),
					   .initial = x, .carried_count = 1, .body = take_sine,
					   .user = graph, .fixed_shapes = 1),
			     &result);
	return result;
}

/* The gradient of the first float operand is refused. */
static const struct formula refused[] = {
	{ SCATTER(ELEMENTS, 0, TRIGA_MUL), { "[3]", "int64[1] = 1", "[1]" } },
	{ SCATTER(ND, 0, TRIGA_MAX), { "[3]", "int64[1,1] = 1", "[1]" } },
	{ SCATTER(ND, 0, TRIGA_MIN), { "[3]", "int64[1,1] = 1", "[1]" } },
	{ CUMULATE(0, 0, 1), { "[3]", "int64[] = 0" } },
	{ NODE(HOST, host, "determinant"), { "[2,2]" } },
	{ NODE(RNN, rnn, TRIGA_RNN_PLAIN), { "[2,1,3]", "[3,3]" } },
	{ NODE(QUANTISE, quantise, TRIGA_INT8), { ROW, "[] = 0.5" } },
	{ PLAIN(DEQUANTISE), { "int8[2,3] = -3 ..", "[3]" } },
	{ NODE(BITCAST, cast, TRIGA_FLOAT16), { "[2]" } },
	{ NODE(GRID_SAMPLE, grid_sample, TRIGA_RESIZE_LINEAR), { IMAGE, "[2,3,3,2]" } },
	{ NODE(SCALED_MATMUL, matmul, 0), { "[2,3]", "int8[3,2] = 1 ..", NULL, NULL, "[1,2]" } },
	{ NODE(SCALED_CONV, conv, 0), { "[1,3,2]", "int8[2,1,2] = 1 ..", NULL, NULL, "[1,2]" } },
	{ BUILT(branch), { "[3]", "[]" } },
	{ BUILT(loop), { "[3]", "[]" } },
};

/* Ops and kinds with no case of their own. A kind of 0 stands for an op without kinds. */
static const struct {
	enum triga_op op;
	uint32_t kind;
} excused[] = {
	/* They read no floats that could have a gradient. */
	{ TRIGA_OP_UNARY, TRIGA_NOT },
	{ TRIGA_OP_BINARY, TRIGA_AND },
	{ TRIGA_OP_BINARY, TRIGA_OR },
	{ TRIGA_OP_BINARY, TRIGA_XOR },
	{ TRIGA_OP_RANDOM },
	{ TRIGA_OP_INTEGER_BINARY },
	{ TRIGA_OP_INTEGER_POOL },
	{ TRIGA_OP_LOOKUP },
	/* Its floats decide its length, and a gradient needs known shapes. */
	{ TRIGA_OP_IOTA },
	/* Only planning and compiling make them. */
	{ TRIGA_OP_INTEGER_MATMUL },
	{ TRIGA_OP_INTEGER_CONV },
	{ TRIGA_OP_PROGRAM },
	/* They are the parts of branch() and loop(). */
	{ TRIGA_OP_IF },
	{ TRIGA_OP_ELSE },
	{ TRIGA_OP_END_IF },
	{ TRIGA_OP_LOOP },
	{ TRIGA_OP_CARRY },
	{ TRIGA_OP_NEXT },
	{ TRIGA_OP_END_LOOP },
	{ TRIGA_OP_RESULT },
};

struct table {
	const char *name;
	const struct formula *formulas;
	size_t count;
};

#define TABLE(name) #name, name, ARRAY_SIZE(name)

/* The last has no gradients. */
static struct table tables[] = {
	{ TABLE(movement) },   { TABLE(indices) }, { TABLE(unary) },	{ TABLE(binary) },
	{ TABLE(reductions) }, { TABLE(pools) },   { TABLE(products) }, { TABLE(resizes) },
	{ TABLE(composites) }, { TABLE(graphs) },  { TABLE(refused) },
};

static void follows_differences(void **state)
{
	const struct table *table = *state;
	int wrong = 0;

	for (size_t i = 0; i < table->count; i++)
		wrong += !slopes_agree(&table->formulas[i]);
	assert_int_equal(wrong, 0);
}

static void a_refusal_names_the_node(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		const struct triga_value *operands[FORMULA_OPERANDS], *result, *gradient;
		const struct triga_value **first = operands + (*refused[i].operands[0] != '[');
		struct triga_graph *graph = new_graph();

		triga_graph_set_origin(graph, "culprit", "Strange");
		result = formula_add(graph, &refused[i], operands);
		triga_graph_set_origin(graph, NULL, NULL);
		expect_success(triga_graph_status(graph));
		expect_status_at(
			triga_graph_add_gradients(graph, result, first, 1, NULL, &gradient),
			-EOPNOTSUPP, "node \"culprit\" (Strange): ", __FILE__, refused[i].line);
		assert_true(message_holds("gradient"));
		assert_int_equal(triga_graph_status(graph), -EOPNOTSUPP);
		triga_graph_destroy(graph);
	}
}

/* Each activation that the builder takes, with sums at which all of them are defined. */
static void epilogues_follow_differences(void **state)
{
	int wrong = 0;

	for (size_t i = 0; i < ARRAY_SIZE(unary); i++) {
		const struct triga_unary_attrs *kind = unary[i].attrs;
		bool is_partial = kind->kind == TRIGA_LOG || kind->kind == TRIGA_SQRT ||
				  kind->kind == TRIGA_RECIPROCAL || kind->kind == TRIGA_TAN;
		const char *bias = is_partial ? "[3] in 0.6 0.9" : "[3] = -1.5 0.25 2.5";
		struct formula matmul = { MATMUL(1, *kind),
					  { "[2,2] in -0.3 0.3", "[3,2] in -0.3 0.3", bias,
					    "[2,3] in -0.3 0.3" } };
		struct formula conv = { CONV(0, { 0 }, *kind),
					{ "[1,3,1] in -0.3 0.3", "[3,2,1] in -0.3 0.3", bias,
					  "[1,2,3] in -0.3 0.3" } };

		matmul.line = unary[i].line;
		conv.line = unary[i].line;
		if (kind->kind < TRIGA_NOT)
			wrong += !slopes_agree(&matmul) + !slopes_agree(&conv);
	}
	assert_int_equal(wrong, 0);
}

/* Their first attribute is a kind or a mode. */
static bool has_kinds(enum triga_op op)
{
	return op == TRIGA_OP_RESHAPE || op == TRIGA_OP_PAD || op == TRIGA_OP_GATHER ||
	       op == TRIGA_OP_SCATTER || op == TRIGA_OP_UNARY || op == TRIGA_OP_BINARY ||
	       op == TRIGA_OP_REDUCE || op == TRIGA_OP_POOL || op == TRIGA_OP_RESIZE;
}

/* A negative @kind is any. */
static const struct formula *find_case(enum triga_op op, int kind)
{
	for (const struct table *table = tables; table < tables + ARRAY_SIZE(tables); table++) {
		for (size_t i = 0; i < table->count; i++) {
			const struct formula *formula = &table->formulas[i];

			if (formula->op == op && (kind < 0 || kind == *(const int *)formula->attrs))
				return formula;
		}
	}
	return NULL;
}

static bool is_excused(enum triga_op op, uint32_t kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(excused); i++) {
		if (excused[i].op == op && excused[i].kind == kind)
			return true;
	}
	return false;
}

/* The builder knows: it refuses other numbers as out of range. */
static bool kind_exists(const struct formula *sample, uint32_t kind)
{
	const struct triga_value *operands[FORMULA_OPERANDS];
	struct triga_graph *graph = new_graph();
	struct formula formula = *sample;
	uint32_t attrs[64];
	char words[64];
	bool exists;

	memcpy(attrs, sample->attrs, sample->attrs_bytes);
	attrs[0] = kind;
	formula.attrs = attrs;
	snprintf(words, sizeof(words), " is %u, but must be from ", kind);
	exists = formula_add(graph, &formula, operands) || !strstr(triga_error(), words);
	triga_graph_destroy(graph);
	return exists;
}

static void every_op_and_kind_has_a_case(void **state)
{
	enum triga_op op;

	for (op = TRIGA_OP_NONE + 1; strcmp(triga_op_name(op), "unknown") != 0; op++) {
		const struct formula *sample = find_case(op, -1);

		if (!sample && !is_excused(op, 0))
			fail_msg("%s has no case", triga_op_name(op));
		for (int kind = 0; sample && has_kinds(op) && kind < 64; kind++) {
			if (!find_case(op, kind) && !is_excused(op, kind) &&
			    kind_exists(sample, kind))
				fail_msg("kind %d of %s has no case", kind, triga_op_name(op));
		}
	}
	assert_true(op > TRIGA_OP_PROGRAM);
}

int main(void)
{
	struct CMUnitTest tests[ARRAY_SIZE(tables) + 2] = {
		cmocka_unit_test(every_op_and_kind_has_a_case),
		cmocka_unit_test(a_refusal_names_the_node),
		cmocka_unit_test(epilogues_follow_differences),
	};

	for (size_t i = 0; i + 1 < ARRAY_SIZE(tables); i++)
		tests[3 + i] = (struct CMUnitTest){ tables[i].name, follows_differences,
						    .initial_state = &tables[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}

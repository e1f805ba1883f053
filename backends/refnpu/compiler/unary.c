// SPDX-License-Identifier: MIT
/* Functions of one or two tiles in SRAM. */
#include <triga/builder.h>

#include "compiler.h"
#include "engines/loops.h"

#define SEGMENT_CODES 8
#define SEGMENTS (65536 / SEGMENT_CODES)
#define NEWTON_STEPS 68
#define EXP_DEGREE 6

enum method {
	DECLINED,
	CLAMP,
	ARITHMETIC,
	RAMP,
	TABLE,
	NEWTON,
};

/* A table sees its input as fp16, which would ruin steps, periods and the logarithm's range. */
static enum method method_of(const struct triga_unary_attrs *unary)
{
	switch (unary->kind) {
	case TRIGA_IDENTITY:
		return CLAMP;
	case TRIGA_CLIP:
		return unary->alpha <= unary->beta ? CLAMP : DECLINED;
	case TRIGA_LEAKY_RELU:
	case TRIGA_RECIPROCAL:
	case TRIGA_SQUARE:
	case TRIGA_ABS:
	case TRIGA_NEG:
		return ARITHMETIC;
	case TRIGA_HARD_SIGMOID:
	case TRIGA_HARD_SWISH:
		return RAMP;
	case TRIGA_SQRT:
		return NEWTON;
	case TRIGA_ATAN:
		return TABLE;
	default:
		return unary->kind >= TRIGA_ELU && unary->kind <= TRIGA_EXP ? TABLE : DECLINED;
	}
}

int unary_check(const struct triga_unary_attrs *unary)
{
	return method_of(unary) ? 0 : DECLINE("its tables are too coarse for this function");
}

void unary_room(const struct triga_unary_attrs *unary, int64_t *each, int64_t *once)
{
	enum method method = method_of(unary);

	*each = method == NEWTON ? 10 : method == RAMP ? 4 : method == TABLE ? 2 : 0;
	*once = method >= TABLE ? SEGMENTS * 2 * sizeof(float) : 0;
}

bool unary_clamps(const struct triga_unary_attrs *unary, struct refnpu_command *command)
{
	if (unary->kind == TRIGA_CLIP) {
		command->low_bits = bits_of(unary->alpha);
		command->high_bits = bits_of(unary->beta);
	}
	return method_of(unary) == CLAMP;
}

void tile_apply(struct compiler *compiler, struct refnpu_command command, struct refnpu_tensor out,
		struct refnpu_tensor a, struct refnpu_tensor b)
{
	int64_t count = (int64_t)out.dims[0] * out.dims[1] * out.dims[2] * out.dims[3];

	command.operands[REFNPU_OUT] = out;
	command.operands[REFNPU_IN] = a;
	command.operands[REFNPU_SECOND] = b;
	tile_compute(compiler, command, steps(count, VECTOR_LANES));
}

void tile_binary(struct compiler *compiler, enum refnpu_elementwise function,
		 struct refnpu_tensor out, struct refnpu_tensor a, struct refnpu_tensor b)
{
	tile_apply(compiler, unclamped(REFNPU_OP_ELEMENTWISE, function), out, a, b);
}

/* The function's values come from the library's reference kernel, at both ends of each segment. */
static int fill_table(const struct triga_unary_attrs *unary, float *table)
{
	float *ends = malloc(2 * SEGMENTS * sizeof(*ends));
	struct triga_graph *graph = NULL;
	int err = ends ? triga_graph_create(&graph) : -ENOMEM;

	if (!err) {
		const struct triga_value *x =
			triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(2 * SEGMENTS));

		triga_graph_add_output(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, unary, x));
		for (uint32_t i = 0; i < 2 * SEGMENTS; i += 2) {
			uint16_t first = i / 2 * SEGMENT_CODES;
			const uint16_t codes[] = { first, first + SEGMENT_CODES - 1 };

			engine_loops_portable.widen(ends + i, codes, 2);
		}
		err = triga_graph_status(graph);
	}
	if (!err)
		err = triga_graph_evaluate(graph, (const void *[]){ ends }, (void *[]){ table });
	for (size_t i = 0; i < 2 * SEGMENTS && !err; i += 2) {
		float slope = (table[i + 1] - table[i]) / (SEGMENT_CODES - 1);

		table[i + 1] = isfinite(slope) ? slope : 0;
	}
	triga_graph_destroy(graph);
	free(ends);
	return err;
}

static struct ref table_of(struct compiler *compiler, const struct triga_unary_attrs *unary)
{
	struct ref ref = { .shape = *TRIGA_SHAPE(1, 1, SEGMENTS, 2) };
	uint64_t id = triga_hash(SEGMENTS, unary, sizeof(*unary));
	float *table;

	triga_view_dense(&ref.shape, &ref.view);
	for (ref.storage = compiler->storages.count - 1; ref.storage; ref.storage--)
		if (compiler->storages.at[ref.storage].data &&
		    compiler->storages.at[ref.storage].id == id)
			return ref;
	table = malloc(2 * SEGMENTS * sizeof(*table));
	if (table && fill_table(unary, table))
		out_of_memory(compiler);
	return ref_data(compiler, table, &ref.shape, id);
}

static void look_up(struct compiler *compiler, const struct triga_unary_attrs *unary,
		    struct refnpu_command command, struct refnpu_tensor out,
		    struct refnpu_tensor in)
{
	struct refnpu_tensor table = tile_load(compiler, table_of(compiler, unary), false),
			     halves = in;

	if (in.type != REFNPU_FP16) {
		halves = tile_room(compiler, in.dims, REFNPU_FP16);
		tile_binary(compiler, REFNPU_CONVERT, halves, in, (struct refnpu_tensor){ 0 });
	}
	tile_apply(compiler, command, out, halves, table);
}

/*
 * A norm takes the root of a variance plus a tiny epsilon, far outside the range of fp16. So the
 * table only gives a first guess. Each of Newton's steps at least halves its error, and the root of
 * any float is within 2^63 of it.
 */
static void square_root(struct compiler *compiler, const struct triga_unary_attrs *unary,
			struct refnpu_tensor out, struct refnpu_tensor in)
{
	struct refnpu_command guess = unclamped(REFNPU_OP_TABLE, 0);
	struct refnpu_command add = unclamped(REFNPU_OP_ELEMENTWISE, REFNPU_ADD);
	struct refnpu_tensor root = tile_room(compiler, in.dims, REFNPU_FP32);
	struct refnpu_tensor other = tile_room(compiler, in.dims, REFNPU_FP32);
	struct refnpu_tensor half = tile_scalar(compiler, 0.5F, in.dims);

	guess.low_bits = bits_of(0x1p-12F);
	guess.high_bits = bits_of(256);
	add.high_bits = bits_of(0x1p127F);
	look_up(compiler, unary, guess, root, in);
	for (int step = 0; step < NEWTON_STEPS; step++) {
		tile_binary(compiler, REFNPU_DIV, other, in, root);
		tile_apply(compiler, add, other, other, root);
		tile_binary(compiler, REFNPU_MUL, root, other, half);
	}
	/* The same, but exact at 0 and infinity, which the steps never reach. */
	tile_binary(compiler, REFNPU_DIV, out, in, root);
}

/*
 * exp(x) = exp(near) * exp(x - near). The nearest multiple of a half starts a segment, where the
 * table is exact, and the second factor is a Taylor series.
 */
static void fine_exp(struct compiler *compiler, const void *unary, const struct refnpu_tensor *tile)
{
	static const float factorials[EXP_DEGREE + 1] = { 1, 1, 2, 6, 24, 120, 720 };
	static const struct triga_unary_attrs range = { TRIGA_CLIP, -104, 89 };
	struct refnpu_tensor out = tile[MAP_OUT], rest = tile_room(compiler, out.dims, REFNPU_FP32);
	struct refnpu_tensor series = tile_room(compiler, out.dims, REFNPU_FP32);
	struct refnpu_tensor near = tile_room(compiler, out.dims, REFNPU_FP16);
	struct refnpu_tensor rounder = tile_scalar(compiler, 0x1.8p22F, out.dims), sum;

	tile_unary(compiler, &range, rest, tile[MAP_A]);
	tile_binary(compiler, REFNPU_ADD, series, rest, rounder);
	tile_binary(compiler, REFNPU_SUB, near, series, rounder);
	tile_binary(compiler, REFNPU_SUB, rest, rest, near);
	sum = tile_scalar(compiler, 1 / factorials[EXP_DEGREE], out.dims);
	for (int power = EXP_DEGREE - 1; power >= 0; power--, sum = series) {
		tile_binary(compiler, REFNPU_MUL, series, sum, rest);
		tile_binary(compiler, REFNPU_ADD, series, series,
			    tile_scalar(compiler, 1 / factorials[power], out.dims));
	}
	look_up(compiler, unary, unclamped(REFNPU_OP_TABLE, 0), out, near);
	tile_binary(compiler, REFNPU_MUL, out, out, series);
}

void map_fine_exp(struct compiler *compiler, struct ref out, struct ref a)
{
	static const struct triga_unary_attrs unary = { TRIGA_EXP };
	struct map map = { { out, a }, fine_exp, &unary };

	unary_room(&unary, &map.each, &map.once);
	map.each += 2 * sizeof(float);
	map_lower(compiler, map);
}

/* These need no table, which would round their input. */
static void ramp(struct compiler *compiler, const struct triga_unary_attrs *unary,
		 struct refnpu_tensor out, struct refnpu_tensor in)
{
	struct refnpu_command add = unclamped(REFNPU_OP_ELEMENTWISE, REFNPU_ADD);
	struct refnpu_tensor gate = tile_room(compiler, in.dims, REFNPU_FP32);
	bool gates = unary->kind == TRIGA_HARD_SWISH;

	add.low_bits = bits_of(0);
	add.high_bits = bits_of(1);
	tile_binary(compiler, REFNPU_MUL, gate, in, tile_scalar(compiler, unary->alpha, in.dims));
	tile_apply(compiler, add, gates ? gate : out, gate,
		   tile_scalar(compiler, unary->beta, in.dims));
	if (gates)
		tile_binary(compiler, REFNPU_MUL, out, in, gate);
}

void tile_unary(struct compiler *compiler, const struct triga_unary_attrs *unary,
		struct refnpu_tensor out, struct refnpu_tensor in)
{
	struct refnpu_command convert = unclamped(REFNPU_OP_ELEMENTWISE, REFNPU_CONVERT);
	float factor = unary->kind == TRIGA_LEAKY_RELU ? unary->alpha : -1;

	if (unary_clamps(unary, &convert))
		tile_apply(compiler, convert, out, in, (struct refnpu_tensor){ 0 });
	else if (method_of(unary) == TABLE)
		look_up(compiler, unary, unclamped(REFNPU_OP_TABLE, 0), out, in);
	else if (method_of(unary) == RAMP)
		ramp(compiler, unary, out, in);
	else if (method_of(unary) == NEWTON)
		square_root(compiler, unary, out, in);
	else if (unary->kind == TRIGA_SQUARE)
		tile_binary(compiler, REFNPU_MUL, out, in, in);
	else if (unary->kind == TRIGA_RECIPROCAL)
		tile_binary(compiler, REFNPU_DIV, out, tile_scalar(compiler, 1, in.dims), in);
	else
		tile_binary(compiler, unary->kind == TRIGA_NEG ? REFNPU_MUL : REFNPU_PRELU, out, in,
			    tile_scalar(compiler, factor, in.dims));
}

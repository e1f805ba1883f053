// SPDX-License-Identifier: MIT
/* Zero points, the ways into and out of bytes, and tables of them. */
#include "compiler.h"

/* Floats of this size are whole numbers, so adding it rounds, with ties to even. */
#define ROUNDER 0x1.8p23F
#define TABLE_ENTRIES 256

int zero_read(const struct triga_value *value, int16_t *zero)
{
	size_t count = triga_value_bytes(value);
	uint8_t *zeros;
	int err;

	*zero = 0;
	if (!value)
		return 0;
	if (!triga_value_is_constant(value))
		return DECLINE("a zero point is part of a command, and cannot come at run time");
	zeros = malloc(count);
	if (!zeros)
		return triga_fail(-ENOMEM, "out of memory");
	err = triga_value_read(value, zeros);
	if (!err && memcmp(zeros, zeros + 1, count - 1) != 0)
		err = DECLINE("its weights have one zero point, not one for each channel");
	if (!err)
		*zero = (int16_t)(type_of(value) == REFNPU_INT8 ? (int8_t)*zeros : *zeros);
	free(zeros);
	return err;
}

int16_t zero_input(struct compiler *compiler, const struct triga_node *node, size_t index)
{
	int16_t zero = 0;

	if (!compiler->error)
		compiler->error = zero_read(triga_node_input(node, index), &zero);
	return zero;
}

/* The scale and zero point are tensors here, so they may vary along any axis, and at run time. */
static void lower_conversion(struct compiler *compiler, const struct triga_node *node,
			     struct map map)
{
	for (int i = MAP_A; i <= MAP_C; i++)
		map.refs[i] = ref_operand(compiler, node, i - MAP_A);
	map.refs[MAP_OUT] = ref_output(compiler, node, REFNPU_FP32);
	map.each = sizeof(float);
	map_lower(compiler, map);
}

static void quantise(struct compiler *compiler, const void *context,
		     const struct refnpu_tensor *tile)
{
	struct refnpu_tensor out = tile[MAP_OUT], scale = tile[MAP_B], zero = tile[MAP_C];
	struct refnpu_tensor quotient, rounder;

	if (!zero.type) {
		tile_binary(compiler, REFNPU_DIV, out, tile[MAP_A], scale);
		return;
	}
	quotient = tile_room(compiler, out.dims, REFNPU_FP32);
	rounder = tile_scalar(compiler, ROUNDER, out.dims);
	tile_binary(compiler, REFNPU_DIV, quotient, tile[MAP_A], scale);
	tile_binary(compiler, REFNPU_ADD, quotient, quotient, rounder);
	tile_binary(compiler, REFNPU_SUB, quotient, quotient, rounder);
	tile_binary(compiler, REFNPU_ADD, out, quotient, zero);
}

static void lower_as_quantise(struct compiler *compiler, const struct triga_node *node)
{
	lower_conversion(compiler, node, (struct map){ .compute = quantise });
}

const struct lowering lower_quantise = { "vector unit", sizeof(struct triga_quantise_attrs), NULL,
					 lower_as_quantise };

static void dequantise(struct compiler *compiler, const void *context,
		       const struct refnpu_tensor *tile)
{
	struct refnpu_tensor out = tile[MAP_OUT], scale = tile[MAP_B], zero = tile[MAP_C];
	struct refnpu_tensor level = tile[MAP_A];

	if (zero.type) {
		level = tile_room(compiler, out.dims, REFNPU_FP32);
		tile_binary(compiler, REFNPU_SUB, level, tile[MAP_A], zero);
	}
	tile_binary(compiler, REFNPU_MUL, out, level, scale);
}

static void lower_as_dequantise(struct compiler *compiler, const struct triga_node *node)
{
	lower_conversion(compiler, node, (struct map){ .compute = dequantise });
}

const struct lowering lower_dequantise = { "vector unit", 0, NULL, lower_as_dequantise };

static void look_up(struct compiler *compiler, const void *context,
		    const struct refnpu_tensor *tile)
{
	const struct ref *table = context;

	tile_apply(compiler, unclamped(REFNPU_OP_TABLE, 0), tile[MAP_OUT], tile[MAP_A],
		   tile_load(compiler, *table, false));
}

static void lower_as_lookup(struct compiler *compiler, const struct triga_node *node)
{
	struct ref table =
		ref_pick(ref_input(compiler, node, 1), REFNPU_RANK, (int[]){ -1, -1, 0, -1 });
	struct map map = { .compute = look_up, .context = &table, .once = TABLE_ENTRIES };

	map.refs[MAP_A] = ref_input(compiler, node, 0);
	map.refs[MAP_OUT] = ref_output(compiler, node, REFNPU_FP32);
	map_lower(compiler, map);
}

const struct lowering lower_lookup = { "int8 table", 0, NULL, lower_as_lookup };

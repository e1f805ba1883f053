// SPDX-License-Identifier: MIT
/* Pack and Unpack: codes make up groups, whose bits run through words, the lowest first. */
#include "onnx/ops/terms.h"

#define MAX_DIGITS 64

/* @size codes below @radix make a number of @width bits, which fits in @type. */
struct grouping {
	int32_t radix;
	int32_t size;
	int32_t width;
	enum triga_type type;
};

static struct grouping read_grouping(struct onnx_node *node)
{
	struct grouping group = { 2, 1 };
	int64_t limit = 1;

	if (node_has(node, "bits")) {
		int bits = node_count(node, "bits");

		group.radix = bits <= 8 ? 1 << bits : 0;
	} else {
		group.radix = node_count(node, "radix");
		group.size = node_count(node, "group_size");
	}
	for (int i = 0; i < group.size; i++) {
		if (group.radix < 2 || group.radix > 256 ||
		    __builtin_mul_overflow(limit, group.radix, &limit)) {
			node_invalid(node, "a code needs 1 to 8 bits, and a group at most 63");
			return (struct grouping){ 2, 1, 1, TRIGA_UINT8 };
		}
	}
	group.width = 64 - __builtin_clzll((uint64_t)limit - 1);
	group.type = group.width <= 8 ? TRIGA_UINT8 : TRIGA_INT64;
	return group;
}

/* The first @count powers of @radix, in the type of @x. */
static const struct triga_value *powers(struct triga_graph *graph, const struct triga_value *x,
					int radix, int count)
{
	int64_t numbers[MAX_DIGITS] = { 1 };

	for (int i = 1; i < count; i++)
		numbers[i] = numbers[i - 1] * radix;
	return emit_cast_like(graph, triga_graph_add_ints(graph, numbers, count), x);
}

/* How many runs of @count it takes to hold @length. */
static const struct triga_value *runs_for(struct triga_graph *graph,
					  const struct triga_value *length, int count)
{
	return emit_with(graph, TRIGA_DIV, emit_with(graph, TRIGA_ADD, length, count - 1), count);
}

/* Each number along the last axis becomes @count digits of uint8. */
static const struct triga_value *to_digits(struct triga_graph *graph, const struct triga_value *x,
					   int radix, int count)
{
	const struct triga_value *outer = emit_dims(graph, x, 0, -1);
	const struct triga_value *length =
		emit_with(graph, TRIGA_MUL, emit_dim(graph, x, -1), count);

	if (count > 1) {
		x = over(graph, with_axis(graph, x, -1), powers(graph, x, radix, count));
		x = RESHAPED(graph, emit_with(graph, TRIGA_MOD, x, radix), outer, length);
	}
	return emit_cast(graph, x, TRIGA_UINT8);
}

/* The reverse. Zeros fill up the last number. */
static const struct triga_value *from_digits(struct triga_graph *graph, const struct triga_value *x,
					     int radix, int count, enum triga_type type)
{
	const struct triga_value *outer = emit_dims(graph, x, 0, -1);
	const struct triga_value *length = runs_for(graph, emit_dim(graph, x, -1), count);

	x = fitted(graph, x, -1, emit_with(graph, TRIGA_MUL, length, count));
	x = RESHAPED(graph, emit_cast(graph, x, type), outer, length, EMIT_INTS(graph, count));
	return emit_reduce(graph, TRIGA_REDUCE_SUM, times(graph, x, powers(graph, x, radix, count)),
			   EMIT_INTS(graph, -1), false);
}

static int word_bits(struct onnx_node *node, enum triga_type type)
{
	if (type != TRIGA_UINT8 && type != TRIGA_UINT32)
		node_invalid(node, "its words must be uint8 or uint32");
	return type == TRIGA_UINT32 ? 32 : 8;
}

static const struct triga_value *lower_pack(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct grouping group = read_grouping(node);
	enum triga_type word = node_type(node, "output_type", TRIGA_UINT8);
	int axis = node_int(node, "axis", -1);
	const struct triga_value *x = emit_move_axis(graph, node_input(node, 0), axis, -1);

	x = from_digits(graph, x, group.radix, group.size, group.type);
	x = to_digits(graph, x, 2, group.width);
	return emit_move_axis(graph, from_digits(graph, x, 2, word_bits(node, word), word), -1,
			      axis);
}

static const struct triga_value *lower_unpack(struct onnx_node *node)
{
	struct triga_graph *graph = node->graph;
	struct grouping group = read_grouping(node);
	int axis = node_int(node, "axis", -1);
	const struct triga_value *x = emit_move_axis(graph, node_input(node, 0), axis, -1);
	const struct triga_value *count = node_input(node, 1) ? node_length(node, 1) : NULL;
	const struct triga_value *bits =
		emit_with(graph, TRIGA_MUL, runs_for(graph, count, group.size), group.width);
	int word = word_bits(node, triga_value_type(x));

	/* This fails unless there are just the words that the codes take. */
	x = RESHAPED(graph, x, emit_dims(graph, x, 0, -1), runs_for(graph, bits, word));
	x = fitted(graph, to_digits(graph, x, 2, word), -1, bits);
	x = to_digits(graph, from_digits(graph, x, 2, group.width, group.type), group.radix,
		      group.size);
	return emit_move_axis(graph, fitted(graph, x, -1, count), -1, axis);
}

const struct onnx_op onnx_packing_ops[] = {
	{ "Pack", lower_pack },
	{ "Unpack", lower_unpack },
	{ 0 },
};

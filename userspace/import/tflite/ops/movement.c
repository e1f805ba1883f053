// SPDX-License-Identifier: MIT
/* Ops that reshape, cut, join and pad. */
#include <stdlib.h>

#include "tflite/node.h"

/* Options of one field. */
enum {
	ONLY_FIELD,
	RESHAPE_OPTIONS = 17,
	SPACE_OPTIONS = 19,
	SQUEEZE_OPTIONS = 30,
	SPLIT_OPTIONS = 35,
	MIRROR_OPTIONS = 77,
	SPLIT_V_OPTIONS = 79,
	DEPTH_OPTIONS = 94,
};

enum {
	CONCAT_AXIS,
	CONCAT_ACTIVATION,
	CONCAT_FIELDS,
	CONCAT_OPTIONS = 10
};

enum {
	PACK_COUNT,
	PACK_AXIS,
	PACK_FIELDS,
	PACK_OPTIONS = 59,
	UNPACK_FIELDS = PACK_FIELDS,
	UNPACK_OPTIONS = 64
};

enum {
	STRIDED_BEGIN,
	STRIDED_END,
	STRIDED_ELLIPSIS,
	STRIDED_NEW_AXIS,
	STRIDED_SHRINK,
	STRIDED_OFFSET,
	STRIDED_FIELDS,
	STRIDED_OPTIONS = 32
};

/* Old converters wrote the shape of a scalar as [0]. */
static const struct triga_value *shape_in_options(struct tflite_node *node)
{
	struct flat_vector dims = flat_vector(node->options, ONLY_FIELD, FLAT_I32);
	int64_t count = dims.count == 1 && !flat_int_at(dims, 0) ? 0 : (int64_t)dims.count;

	if (count > TRIGA_MAX_RANK)
		return node_refuse(node, "the new rank is past the limit of %d", TRIGA_MAX_RANK);
	return triga_graph_add_constant(node->graph, TRIGA_INT32, TRIGA_SHAPE(count), dims.data, 0);
}

static const struct triga_value *lower_reshape(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *shape = node_optional(node, 1);

	if (!shape || dims_differ(rank_of(shape), 1))
		shape = shape_in_options(node);
	return emit_reshape(node->graph, TRIGA_RESHAPE_TO, x,
			    tf_list(node->graph, shape, "the shape"));
}

static const struct triga_value *lower_squeeze(struct tflite_node *node)
{
	struct flat_vector list = flat_vector(node->options, ONLY_FIELD, FLAT_I32);
	const struct triga_value *x = node_input(node, 0);
	int64_t axes[TRIGA_MAX_RANK];
	uint32_t chosen = 0;
	int count = 0;

	if (!list.count)
		return emit_reshape(node->graph, TRIGA_RESHAPE_SQUEEZE, x, NULL);
	for (size_t i = 0; i < list.count; i++)
		chosen |= 1u << tf_axis(node->graph, flat_int_at(list, i),
					tf_rank(node->graph, x, 1));
	for (int axis = 0; axis < TRIGA_MAX_RANK; axis++) {
		if (chosen >> axis & 1)
			axes[count++] = axis;
	}
	return emit_reshape(node->graph, TRIGA_RESHAPE_SQUEEZE, x,
			    triga_graph_add_ints(node->graph, axes, count));
}

/* Input 1 as a list, for an op whose input 0 has been read. */
static const struct triga_value *second_list(struct tflite_node *node, const char *what)
{
	return tf_list(node->graph, node_stored(node, 1), what);
}

static const struct triga_value *lower_expand_dims(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return emit_reshape(node->graph, TRIGA_RESHAPE_UNSQUEEZE, x, second_list(node, "the axis"));
}

static const struct triga_value *lower_broadcast(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return emit_broadcast(node->graph, x, second_list(node, "the shape"));
}

static const struct triga_value *lower_tile(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return emit_tile(node->graph, x, second_list(node, "the multiples"));
}

static const struct triga_value *lower_transpose(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return tf_transpose(node->graph, x, node_input(node, 1));
}

static const struct triga_value *lower_reverse(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return tf_reverse(node->graph, x, node_input(node, 1));
}

static const struct triga_value *lower_slice(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *begin = node_input(node, 1);

	return tf_slice(node->graph, x, begin, node_input(node, 2));
}

/* @begin, with the first place in the direction of the stride where @mask has a bit. */
static const struct triga_value *mask_starts(struct triga_graph *graph,
					     const struct triga_value *begin,
					     const struct triga_value *strides, uint32_t mask)
{
	const struct triga_value *zero = EMIT_INTS(graph, 0), *masked;
	const struct triga_value *first = emit_select(
		graph, emit_with(graph, TRIGA_LESS, strides, 0), EMIT_INTS(graph, -1), zero);
	int64_t bits[32];

	for (int i = 0; i < 32; i++)
		bits[i] = mask >> i & 1;
	masked = emit_slice(graph, triga_graph_add_ints(graph, bits, 32), 0, zero,
			    emit_dim(graph, begin, 0));
	return emit_select(graph, emit_cast(graph, masked, TRIGA_BOOL), first, begin);
}

/* A start that counts from the end must not come round to the axis' beginning by its offset. */
static const struct triga_value *hold_offsets(struct triga_graph *graph,
					      const struct triga_value *begin,
					      const struct triga_value *offsets)
{
	const struct triga_value *inside =
		emit_with(graph, TRIGA_LESS, emit_binary(graph, TRIGA_ADD, begin, offsets), 0);
	const struct triga_value *wraps = emit_binary(graph, TRIGA_AND,
						      emit_with(graph, TRIGA_LESS, begin, 0),
						      emit_unary(graph, TRIGA_NOT, inside));

	return emit_select(graph, wraps, EMIT_INTS(graph, UINT32_MAX), offsets);
}

/* Unlike TensorFlow's, its mask of starts also counts for an axis that shrinks. */
static const struct triga_value *lower_strided_slice(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	struct tf_slice_masks masks = {
		.begin = flat_int(node->options, STRIDED_BEGIN, 0),
		.end = flat_int(node->options, STRIDED_END, 0),
		.ellipsis = flat_int(node->options, STRIDED_ELLIPSIS, 0),
		.new_axis = flat_int(node->options, STRIDED_NEW_AXIS, 0),
		.shrink = flat_int(node->options, STRIDED_SHRINK, 0),
		.offset = flat_bool(node->options, STRIDED_OFFSET, false),
	};
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *begin = tf_list(graph, node_input(node, 1), "the list of starts");
	const struct triga_value *end = tf_list(graph, node_input(node, 2), "the list of ends");
	const struct triga_value *strides =
		tf_list(graph, node_input(node, 3), "the list of strides");

	if (masks.offset ? masks.begin : masks.begin & masks.shrink)
		begin = mask_starts(graph, begin, strides, masks.begin);
	if (masks.offset)
		end = hold_offsets(graph, begin, end);
	return tf_strided_slice(graph, x, begin, end, strides, &masks);
}

/* To free(); NULL on failure. */
static const struct triga_value **all_inputs(struct tflite_node *node)
{
	const struct triga_value **parts =
		tflite_alloc(node->scope->import, node->inputs.count, sizeof(void *));

	for (size_t i = 0; parts && (!i || i < node->inputs.count); i++)
		parts[i] = node_input(node, i);
	return parts;
}

static const struct triga_value *lower_concat(struct tflite_node *node)
{
	struct triga_concat_attrs attrs = { .axis = flat_int(node->options, CONCAT_AXIS, 0) };
	const struct triga_value **parts = all_inputs(node), *joined;

	if (!parts)
		return NULL;
	if (!rank_of(parts[0]) && !attrs.axis)
		joined = tf_pack(node->graph, parts, node->inputs.count, 0);
	else
		joined = triga_graph_add_node(node->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs),
					      parts, node->inputs.count, NULL);
	free(parts);
	return node_activate(node, flat_byte(node->options, CONCAT_ACTIVATION, 0), joined);
}

static void check_count(struct tflite_node *node, size_t count)
{
	int32_t declared = flat_int(node->options, PACK_COUNT, 0);

	if (!count || (size_t)declared != count)
		triga_graph_fail(node->graph, -EINVAL, "it has %zu parts, but its options say %d",
				 count, declared);
}

static const struct triga_value *lower_pack(struct tflite_node *node)
{
	const struct triga_value **parts, *packed;

	check_count(node, node->inputs.count);
	parts = all_inputs(node);
	if (!parts)
		return NULL;
	packed = tf_pack(node->graph, parts, node->inputs.count,
			 flat_int(node->options, PACK_AXIS, 0));
	free(parts);
	return packed;
}

enum cut {
	CUT_UNPACK,
	CUT_EQUAL,
	CUT_SIZED,
};

static void cut(struct tflite_node *node, const struct triga_value **parts)
{
	const struct triga_value *x = node_input(node, node->op->kind == CUT_EQUAL), *sizes = NULL;

	if (node->op->kind == CUT_UNPACK) {
		tf_unpack(node->graph, x, flat_int(node->options, PACK_AXIS, 0), parts,
			  node->output_count);
		return;
	}
	if (node->op->kind == CUT_SIZED)
		sizes = node_input(node, 1);
	tf_split(node->graph, x, node_constant(node, sizes ? 2 : 0, "the axis"), sizes, parts,
		 node->output_count);
}

static const struct triga_value *lower_cut(struct tflite_node *node)
{
	const struct triga_value **parts;

	check_count(node, node->output_count);
	parts = tflite_alloc(node->scope->import, node->output_count, sizeof(void *));
	if (!parts)
		return NULL;
	cut(node, parts);
	for (size_t i = 0; i < node->output_count; i++)
		node_give(node, i, parts[i]);
	free(parts);
	return NULL;
}

static const struct triga_value *lower_pad(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *paddings = node_input(node, 1);

	return tf_pad(node->graph, x, paddings, TF_PAD_CONSTANT, node_optional(node, 2));
}

static const struct triga_value *lower_mirror_pad(struct tflite_node *node)
{
	int mode = flat_byte(node->options, ONLY_FIELD, 0);
	const struct triga_value *x = node_input(node, 0);

	if (mode != 0 && mode != 1)
		return node_invalid(node, "its mode is %d", mode);
	return tf_pad(node->graph, x, node_input(node, 1), mode ? TF_PAD_SYMMETRIC : TF_PAD_REFLECT,
		      NULL);
}

/* The kind says whether the batch grows. */
static const struct triga_value *lower_batch_blocks(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *block = node_input(node, 1);

	return (node->op->kind ? tf_space_to_batch : tf_batch_to_space)(node->graph, x, block,
									node_input(node, 2));
}

/* The kind says whether the depth grows. */
static const struct triga_value *lower_depth_blocks(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = emit_layout(graph, TRIGA_NCHW, node_input(node, 0), 4);

	x = (node->op->kind ? emit_space_to_depth : emit_depth_to_space)(
		graph, x, flat_int(node->options, ONLY_FIELD, 0), BLOCKS_DEPTH_LAST);
	return emit_layout(graph, TRIGA_NHWC, x, 4);
}

/* Those that are not marked as moves fill in zeros, or join parts of different scales. */
const struct tflite_op tflite_movement_ops[] = {
	{ "BATCH_TO_SPACE_ND", lower_batch_blocks, false, .moves = true },
	{ "BROADCAST_TO", lower_broadcast, .moves = true },
	{ "CONCATENATION", lower_concat, OPTIONS(CONCAT) },
	{ "DEPTH_TO_SPACE", lower_depth_blocks, false, DEPTH_OPTIONS, 1, .moves = true },
	{ "EXPAND_DIMS", lower_expand_dims, .moves = true },
	{ "MIRROR_PAD", lower_mirror_pad, 0, MIRROR_OPTIONS, 1, .moves = true },
	{ "PACK", lower_pack, OPTIONS(PACK), .moves = true },
	{ "PAD", lower_pad },
	{ "PADV2", lower_pad },
	{ "RESHAPE", lower_reshape, 0, RESHAPE_OPTIONS, 1, .moves = true },
	{ "REVERSE_V2", lower_reverse, .moves = true },
	{ "SLICE", lower_slice, .moves = true },
	{ "SPACE_TO_BATCH_ND", lower_batch_blocks, true },
	{ "SPACE_TO_DEPTH", lower_depth_blocks, true, SPACE_OPTIONS, 1, .moves = true },
	{ "SPLIT", lower_cut, CUT_EQUAL, SPLIT_OPTIONS, 1, .moves = true },
	{ "SPLIT_V", lower_cut, CUT_SIZED, SPLIT_V_OPTIONS, 1, .moves = true },
	{ "SQUEEZE", lower_squeeze, 0, SQUEEZE_OPTIONS, 1, .moves = true },
	{ "STRIDED_SLICE", lower_strided_slice, OPTIONS(STRIDED), .moves = true },
	{ "TILE", lower_tile, .moves = true },
	{ "TRANSPOSE", lower_transpose, .moves = true },
	{ "UNPACK", lower_cut, CUT_UNPACK, OPTIONS(UNPACK), .moves = true },
	{ 0 },
};

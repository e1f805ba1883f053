// SPDX-License-Identifier: MIT
/* Ops that rearrange a tensor's elements. */
#include <stdlib.h>

#include "tensorflow/node.h"

static const struct triga_value *lower_reshape(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return emit_reshape(node->graph, node->kind, x, node_list(node, 1));
}

static const struct triga_value *lower_squeeze(struct node *node)
{
	int32_t axes[TRIGA_MAX_RANK];
	int64_t count = node_ints(node, "squeeze_dims", axes, TRIGA_MAX_RANK);
	const struct triga_value *list = count ? triga_graph_add_constant(node->graph, TRIGA_INT32,
									  TRIGA_SHAPE(count), axes,
									  0) :
						 NULL;

	return emit_reshape(node->graph, TRIGA_RESHAPE_SQUEEZE, node_input(node, 0), list);
}

static const struct triga_value *lower_transpose(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return tf_transpose(node->graph, x, node_input(node, 1));
}

/* The kind says whether the axis is the first input, or the last. */
static const struct triga_value *lower_concat(struct node *node)
{
	size_t count = node->input_count - 1;
	const struct triga_value **parts = node_inputs(node, node->kind, count);
	struct triga_concat_attrs attrs = {
		.axis = node_constant(node, node->kind ? 0 : count, "the axis"),
	};
	const struct triga_value *y = NULL;

	if (parts)
		y = triga_graph_add_node(node->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs), parts,
					 count, NULL);
	free(parts);
	return y;
}

static const struct triga_value *lower_pack(struct node *node)
{
	const struct triga_value **parts = node_inputs(node, 0, node->input_count);
	const struct triga_value *y = NULL;

	if (parts)
		y = tf_pack(node->graph, parts, node->input_count, node_int(node, "axis", 0));
	free(parts);
	return y;
}

enum parting {
	UNPACK,
	SPLIT,
	SPLIT_BY_SIZES
};

static const struct triga_value *lower_parts(struct node *node)
{
	int32_t count = node->kind == UNPACK ? node_int(node, "num", -1) :
					       node_count(node, "num_split");
	const struct triga_value *x = node_input(node, node->kind == SPLIT);
	const struct triga_value **parts;

	if (count < 0 || count > MAX_OUTPUTS)
		return node_invalid(node, "it must have from 0 to %d outputs", MAX_OUTPUTS);
	parts = import_alloc(node->import, count, sizeof(void *));
	if (!parts)
		return NULL;
	if (node->kind == UNPACK)
		tf_unpack(node->graph, x, node_int(node, "axis", 0), parts, count);
	else if (node->kind == SPLIT)
		tf_split(node->graph, x, node_constant(node, 0, "the axis"), NULL, parts, count);
	else
		tf_split(node->graph, x, node_constant(node, 2, "the axis"), node_input(node, 1),
			 parts, count);
	node_give(node, parts, count);
	free(parts);
	return NULL;
}

static const struct triga_value *lower_slice(struct node *node)
{
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *begin = node_input(node, 1);

	return tf_slice(node->graph, x, begin, node_input(node, 2));
}

static const struct triga_value *lower_strided_slice(struct node *node)
{
	struct tf_slice_masks masks = {
		.begin = (uint32_t)node_int64(node, "begin_mask", 0),
		.end = (uint32_t)node_int64(node, "end_mask", 0),
		.ellipsis = (uint32_t)node_int64(node, "ellipsis_mask", 0),
		.new_axis = (uint32_t)node_int64(node, "new_axis_mask", 0),
		.shrink = (uint32_t)node_int64(node, "shrink_axis_mask", 0),
	};

	return tf_strided_slice(node->graph, node_input(node, 0), node_input(node, 1),
				node_input(node, 2), node_input(node, 3), &masks);
}

static const struct triga_value *lower_reverse(struct node *node)
{
	return tf_reverse(node->graph, node_input(node, 0), node_input(node, 1));
}

/* Input 1 says of each axis whether it is reversed. */
static const struct triga_value *lower_reverse_flagged(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *flags = tf_with_rank(graph, node_input(node, 1), 1);
	const struct triga_value *back = EMIT_INTS(graph, -1), *x = node_input(node, 0);
	const struct triga_value *starts = emit_select(graph, flags, back, EMIT_INTS(graph, 0));
	const struct triga_value *ends =
		emit_select(graph, flags, EMIT_INTS(graph, INT64_MIN), EMIT_INTS(graph, TO_END));
	const struct triga_value *steps = emit_select(graph, flags, back, EMIT_INTS(graph, 1));

	if (elements_of(flags) != TRIGA_UNKNOWN)
		x = tf_with_rank(graph, x,
				 tf_length(graph, flags, TRIGA_MAX_RANK, "the list of flags"));
	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, starts, ends, NULL, steps), NULL);
}

static const struct triga_value *lower_reverse_sequence(struct node *node)
{
	return tf_reverse_sequence(node->graph, node_input(node, 0), node_input(node, 1),
				   node_int(node, "seq_dim", 0), node_int(node, "batch_dim", 0));
}

static const struct triga_value *lower_tile(struct node *node)
{
	const struct triga_value *repeats = node_list(node, 1);
	int rank = tf_length(node->graph, repeats, TRIGA_MAX_RANK, "the list of multiples");

	return emit_tile(node->graph, tf_with_rank(node->graph, node_input(node, 0), rank),
			 repeats);
}

static const struct triga_value *lower_broadcast(struct node *node)
{
	const struct triga_value *shape = node_list(node, 1);

	/* The reshape fails where Triga would let a 1 in the shape give way. */
	return emit_reshape(node->graph, TRIGA_RESHAPE_TO,
			    emit_broadcast(node->graph, node_input(node, 0), shape), shape);
}

/* The kind says whether there is a value to pad with. */
static const struct triga_value *lower_pad(struct node *node)
{
	return tf_pad(node->graph, node_input(node, 0), node_input(node, 1), TF_PAD_CONSTANT,
		      node->kind ? node_input(node, 2) : NULL);
}

const struct triga_value *node_mirror_pad(struct node *node, const struct triga_value *x,
					  size_t paddings)
{
	static const struct choice_row modes[] = {
		{ "REFLECT", TF_PAD_REFLECT },
		{ "SYMMETRIC", TF_PAD_SYMMETRIC },
		{ 0 },
	};

	return tf_pad(node->graph, x, node_input(node, paddings), node_choice(node, "mode", modes),
		      NULL);
}

static const struct triga_value *lower_mirror_pad(struct node *node)
{
	return node_mirror_pad(node, node_input(node, 0), 1);
}

enum direction {
	TO_SPACE,
	FROM_SPACE
};

static const struct triga_value *move_batch(struct node *node, const struct triga_value *block,
					    size_t margins)
{
	return (node->kind == TO_SPACE ? tf_batch_to_space : tf_space_to_batch)(
		node->graph, node_input(node, 0), block, node_input(node, margins));
}

static const struct triga_value *lower_batch(struct node *node)
{
	return move_batch(node, node_input(node, 1), 2);
}

static const struct triga_value *lower_square_batch(struct node *node)
{
	int64_t side = node_count(node, "block_size");

	return move_batch(node, EMIT_INTS(node->graph, side, side), 1);
}

/* Input 3 holds the crops of the BatchToSpaceND; see dilation.c. */
static const struct triga_value *lower_dilated_padding(struct node *node)
{
	struct triga_graph *graph = node->graph;
	int spatial = tf_length(graph, node_input(node, 1), TRIGA_MAX_SPATIAL, "the block");
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *pads = node_list(node, 2);

	pads = emit_binary(graph, TRIGA_SUB, pads, node_list(node, 3));
	pads = triga_graph_add_reshape(graph, pads, TRIGA_SHAPE(spatial, 2));
	pads = triga_graph_add_transpose(graph, pads, (const int32_t[]){ 1, 0 }, 2);
	pads = tf_list(graph, pads, "the padding");
	return triga_graph_add_node(graph, TRIGA_OP_PAD, NULL, 0,
				    TRIGA_INPUTS(x, pads, NULL, emit_axes(graph, 1, spatial + 1)),
				    NULL);
}

static const struct triga_value *lower_dilated_end(struct node *node)
{
	node->inputs_read = node->input_count;
	return node_input(node, 0);
}

const struct op dilated_padding_op = { "SpaceToBatchND", lower_dilated_padding };
const struct op dilated_end_op = { "BatchToSpaceND", lower_dilated_end };

static const struct triga_value *lower_depth(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 4);
	int32_t side = node_count(node, "block_size");

	if (!node_channels_first(node))
		return (node->kind == TO_SPACE ? tf_depth_to_space : tf_space_to_depth)(graph, x,
											side);
	return (node->kind == TO_SPACE ? emit_depth_to_space :
					 emit_space_to_depth)(graph, x, side, BLOCKS_DEPTH_LAST);
}

const struct op movement_ops[] = {
	{ "BatchToSpace", lower_square_batch, TO_SPACE },
	{ "BatchToSpaceND", lower_batch, TO_SPACE },
	{ "BroadcastTo", lower_broadcast },
	{ "Concat", lower_concat, true },
	{ "ConcatV2", lower_concat, false },
	{ "DepthToSpace", lower_depth, TO_SPACE },
	{ "ExpandDims", lower_reshape, TRIGA_RESHAPE_UNSQUEEZE },
	{ "MirrorPad", lower_mirror_pad },
	{ "Pack", lower_pack },
	{ "Pad", lower_pad, false },
	{ "PadV2", lower_pad, true },
	{ "Reshape", lower_reshape, TRIGA_RESHAPE_TO },
	{ "Reverse", lower_reverse_flagged },
	{ "ReverseSequence", lower_reverse_sequence },
	{ "ReverseV2", lower_reverse },
	{ "Slice", lower_slice },
	{ "SpaceToBatch", lower_square_batch, FROM_SPACE },
	{ "SpaceToBatchND", lower_batch, FROM_SPACE },
	{ "SpaceToDepth", lower_depth, FROM_SPACE },
	{ "Split", lower_parts, SPLIT },
	{ "SplitV", lower_parts, SPLIT_BY_SIZES },
	{ "Squeeze", lower_squeeze },
	{ "StridedSlice", lower_strided_slice },
	{ "Tile", lower_tile },
	{ "Transpose", lower_transpose },
	{ "Unpack", lower_parts, UNPACK },
	{ 0 },
};

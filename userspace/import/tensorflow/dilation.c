// SPDX-License-Identifier: MIT
/*
 * TensorFlow writes a dilated convolution as SpaceToBatchND, a plain convolution and
 * BatchToSpaceND. Here the first becomes a padding less what the last would crop, the
 * convolution gets the block as its dilations, and the last does nothing. A convolution
 * over one axis also stands between ExpandDims and Squeeze.
 */
#include <string.h>

#include "tensorflow/node.h"

/* The producer of input 0, if it is an @op that nothing else reads; else NULL. */
static struct vertex *sole_producer(const struct vertex *vertex, const char *op, size_t inputs)
{
	struct vertex *from = vertex && vertex->input_count ? vertex->edges[0].from : NULL;

	if (!from || !from->op || strcmp(from->op->name, op) != 0 || from->readers != 1)
		return NULL;
	return from->input_count == inputs ? from : NULL;
}

static bool is_word(const struct vertex *vertex, const char *name, const char *word)
{
	return wire_equals(wire_bytes(vertex_attribute(vertex, name), VALUE_STRING), word);
}

static struct wire_numbers ints_of(const struct vertex *vertex, const char *name)
{
	return wire_numbers(wire_bytes(vertex_attribute(vertex, name), VALUE_LIST), VALUE_INT,
			    WIRE_VARINT);
}

static bool is_all_ones(const struct vertex *vertex, const char *name)
{
	struct wire_numbers numbers = ints_of(vertex, name);
	uint64_t number;

	while (wire_numbers_next(&numbers, &number)) {
		if (number != 1)
			return false;
	}
	return true;
}

static bool is_plain(const struct vertex *conv)
{
	return is_word(conv, "padding", "VALID") && is_all_ones(conv, "strides") &&
	       is_all_ones(conv, "dilations") && !is_word(conv, "data_format", "NCHW") &&
	       !is_word(conv, "data_format", "NCDHW");
}

static bool is_height(int64_t axis)
{
	return axis == 1 || axis == -3;
}

static bool adds_and_drops_height(const struct vertex *expand, const struct vertex *squeeze)
{
	struct wire_numbers axes = ints_of(squeeze, "squeeze_dims");
	uint64_t dropped;
	int64_t added;

	return constant_ints(edge_origin(expand->edges[1]).from, &added, 1) == 1 &&
	       is_height(added) && wire_numbers_count(axes) == 1 &&
	       wire_numbers_next(&axes, &dropped) && is_height((int64_t)dropped);
}

/* The constant with the block that both have, over @spatial axes; else NULL. */
static const struct vertex *common_block(const struct vertex *to_batch,
					 const struct vertex *to_space, int spatial)
{
	const struct vertex *block = edge_origin(to_batch->edges[1]).from;
	int64_t first[TRIGA_MAX_SPATIAL], second[TRIGA_MAX_SPATIAL];

	if (constant_ints(block, first, spatial) != spatial ||
	    constant_ints(edge_origin(to_space->edges[1]).from, second, spatial) != spatial)
		return NULL;
	for (int axis = 0; axis < spatial; axis++) {
		if (first[axis] != second[axis] || first[axis] < 1 || first[axis] > INT32_MAX)
			return NULL;
	}
	return block;
}

static void fold(struct vertex *to_space)
{
	struct vertex *squeeze = sole_producer(to_space, "Squeeze", 1);
	struct vertex *after = squeeze ?: to_space;
	struct vertex *volume = squeeze ? NULL : sole_producer(after, "Conv3D", 2);
	struct vertex *conv = volume ?: sole_producer(after, "Conv2D", 2);
	struct vertex *expand, *to_batch;

	conv = conv ?: sole_producer(after, "DepthwiseConv2dNative", 2);
	expand = squeeze ? sole_producer(conv, "ExpandDims", 2) : NULL;
	to_batch = sole_producer(squeeze ? expand : conv, "SpaceToBatchND", 3);
	if (!conv || !to_batch || !is_plain(conv) ||
	    (expand && !adds_and_drops_height(expand, squeeze)))
		return;
	conv->block = common_block(to_batch, to_space, squeeze ? 1 : volume ? 3 : 2);
	if (!conv->block)
		return;
	to_batch->op = &dilated_padding_op;
	to_batch->edges[to_batch->edge_count++] = to_batch->edges[3];
	to_batch->edges[to_batch->input_count++] = to_space->edges[2];
	to_space->op = &dilated_end_op;
	for (struct vertex *vertex = to_space; vertex != to_batch;) {
		vertex = vertex->edges[0].from;
		vertex->nameless = true;
	}
}

void body_fold_dilations(struct body *body)
{
	for (size_t i = 0; i < body->vertex_count; i++) {
		struct vertex *vertex = &body->vertices[i];

		if (vertex->op && vertex->input_count == 3 &&
		    !strcmp(vertex->op->name, "BatchToSpaceND"))
			fold(vertex);
	}
}

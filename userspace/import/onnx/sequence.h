/* SPDX-License-Identifier: MIT */
/*
 * Sequences. The graph has only tensors, so a sequence is a list that the importer keeps,
 * as long as it knows the length. Where only a run does, it has a head before that list.
 * Sequences never change, and live as long as the import. All functions take the NULL of
 * a failed graph.
 */
#ifndef TRIGA_ONNX_SEQUENCE_H
#define TRIGA_ONNX_SEQUENCE_H

#include "onnx/node.h"

/* The rank of the items of a sequence that has none. */
#define NO_RANK (-2)

/**
 * struct onnx_sequence - At most one kind of head, and then a list.
 * @rank: of all items; TRIGA_UNKNOWN if they may differ.
 * @elements: a packed head: a vector of the elements of all its items.
 * @shapes: with that, a row for each item: its dimensions, filled up with ones, and its rank.
 * @whole: a split head: the tensor whose pieces along @axis are its items.
 * @bounds: where each piece starts, and the last ends; NULL if each has length 1.
 * @drops_axis: such pieces lack @axis.
 * @list: may be longer than @count, since a sequence shares it with those that extend it.
 */
struct onnx_sequence {
	enum triga_type type;
	int rank;
	const struct triga_value *elements;
	const struct triga_value *shapes;
	const struct triga_value *whole;
	const struct triga_value *bounds;
	int axis;
	bool drops_axis;
	struct onnx_list *list;
	size_t count;
};

static inline int ranks_join(int a, int b)
{
	if (a == NO_RANK || b == NO_RANK)
		return a == NO_RANK ? b : a;
	return a == b ? a : TRIGA_UNKNOWN;
}

/* A lasting copy of @like. */
const struct onnx_sequence *sequence_make(struct onnx_node *node, struct onnx_sequence like);
const struct onnx_sequence *sequence_empty(struct onnx_node *node, enum triga_type type);
const struct onnx_sequence *sequence_append(struct onnx_node *node,
					    const struct onnx_sequence *sequence,
					    const struct triga_value *item);

/* An int64 scalar. */
const struct triga_value *sequence_length(struct onnx_node *node,
					  const struct onnx_sequence *sequence);

/* A @position is one integer, and counts from the end if it is negative. */
const struct triga_value *sequence_at(struct onnx_node *node, const struct onnx_sequence *sequence,
				      const struct triga_value *position);

/* Put @item before @position; or if it is NULL, take away the item that is there. */
const struct onnx_sequence *sequence_splice(struct onnx_node *node,
					    const struct onnx_sequence *sequence,
					    const struct triga_value *position,
					    const struct triga_value *item);

/* The same items in a packed head alone. */
const struct onnx_sequence *sequence_pack(struct onnx_node *node,
					  const struct onnx_sequence *sequence);

/* The items joined along @axis, which with @stack is a new one. */
const struct triga_value *sequence_concat(struct onnx_node *node,
					  const struct onnx_sequence *sequence, int64_t axis,
					  bool stack);

/* In ops/flow.c: @x, but a run fails with @cause unless @condition holds. */
const struct triga_value *node_check(struct onnx_node *node, const struct triga_value *condition,
				     const struct triga_value *x, const char *cause);

/* In ops/flow.c: @x with its first axis moved to @axis. */
const struct triga_value *node_move_first_axis(struct onnx_node *node, const struct triga_value *x,
					       int64_t axis);

/* In ops/sequence.c: what an optional holds; a run fails if that is nothing. */
struct onnx_object node_unwrap(struct onnx_node *node, struct onnx_object object);

#endif

// SPDX-License-Identifier: MIT
#include <triga/flow.h>

#include "onnx/sequence.h"

#define ROW_LENGTH (TRIGA_MAX_RANK + 1)

/* Each costs about this much when it is made or packed, as onnx_spend() counts. */
#define ITEM_COST 512

/* A split head of more pieces is packed by a loop. */
#define MOST_LISTED_PIECES 1024

struct onnx_list {
	size_t count;
	size_t room;
	const struct triga_value *items[];
};

const struct onnx_sequence *sequence_make(struct onnx_node *node, struct onnx_sequence like)
{
	struct onnx_sequence *sequence = onnx_alloc(&node->import->lasting, 1, sizeof(*sequence));

	if (sequence)
		*sequence = like;
	return sequence;
}

const struct onnx_sequence *sequence_empty(struct onnx_node *node, enum triga_type type)
{
	return sequence_make(node, (struct onnx_sequence){ type, NO_RANK });
}

static bool has_head(const struct onnx_sequence *sequence)
{
	return sequence->elements || sequence->whole;
}

/* Add to a sequence that is still being made. */
static void push(struct onnx_node *node, struct onnx_sequence *sequence,
		 const struct triga_value *item)
{
	struct onnx_list *list = sequence->list;
	size_t count = sequence->count;

	if (triga_value_type(item) != sequence->type)
		node_invalid(node, "a sequence of %s cannot take %s",
			     triga_type_name(sequence->type),
			     triga_type_name(triga_value_type(item)));
	if (!list || list->count != count || list->room == count) {
		size_t room = 2 * count + 4;

		onnx_spend(node->import, room * sizeof(void *));
		list = onnx_alloc(&node->import->lasting, 1, sizeof(*list) + room * sizeof(void *));
		if (!list)
			return;
		list->room = room;
		for (size_t i = 0; i < count; i++)
			list->items[i] = sequence->list->items[i];
	}
	list->items[count] = item;
	list->count = count + 1;
	sequence->list = list;
	sequence->count = count + 1;
	sequence->rank = ranks_join(sequence->rank, rank_of(item));
}

const struct onnx_sequence *sequence_append(struct onnx_node *node,
					    const struct onnx_sequence *sequence,
					    const struct triga_value *item)
{
	struct onnx_sequence longer;

	if (!sequence)
		return NULL;
	longer = *sequence;
	push(node, &longer, item);
	return sequence_make(node, longer);
}

static const struct triga_value *cut(struct triga_graph *graph, const struct triga_value *x,
				     int axis, int64_t start, int64_t end)
{
	return emit_slice(graph, x, axis, EMIT_INTS(graph, start), EMIT_INTS(graph, end));
}

static const struct triga_value *as_vector(struct triga_graph *graph, const struct triga_value *x)
{
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_INTS(graph, -1));
}

static const struct triga_value *running_sums(struct triga_graph *graph,
					      const struct triga_value *x, bool exclusive)
{
	struct triga_cumulate_attrs attrs = { .exclusive = exclusive };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_CUMULATE, &attrs, x, EMIT_INTS(graph, 0));
}

/* A vector of length 1. */
static const struct triga_value *head_length(struct triga_graph *graph,
					     const struct onnx_sequence *sequence)
{
	if (sequence->bounds)
		return emit_with(graph, TRIGA_SUB, emit_dim(graph, sequence->bounds, 0), 1);
	if (sequence->whole)
		return emit_dim(graph, sequence->whole, sequence->axis);
	return sequence->shapes ? emit_dim(graph, sequence->shapes, 0) : EMIT_INTS(graph, 0);
}

const struct triga_value *sequence_length(struct onnx_node *node,
					  const struct onnx_sequence *sequence)
{
	struct triga_graph *graph = node->graph;

	if (!sequence)
		return NULL;
	return emit_scalar(graph, emit_with(graph, TRIGA_ADD, head_length(graph, sequence),
					    (double)sequence->count));
}

/* A gather where that will do, since each start of a slice needs a plan of its own. */
static const struct triga_value *piece_at(struct triga_graph *graph,
					  const struct onnx_sequence *sequence,
					  const struct triga_value *position)
{
	const struct triga_value *starts, *ends;

	position = sequence->drops_axis ? emit_scalar(graph, position) : as_vector(graph, position);
	if (!sequence->bounds)
		return emit_gather(graph, sequence->whole, sequence->axis, position);
	starts = cut(graph, sequence->bounds, 0, 0, -1);
	ends = cut(graph, sequence->bounds, 0, 1, TO_END);
	return emit_slice(graph, sequence->whole, sequence->axis,
			  emit_gather(graph, starts, 0, position),
			  emit_gather(graph, ends, 0, position));
}

static const struct triga_value *row_of(struct triga_graph *graph, const struct triga_value *item)
{
	const struct triga_value *dims = emit_shape(graph, item);
	const struct triga_value *ones =
		emit_broadcast(graph, EMIT_INTS(graph, 1), EMIT_INTS(graph, TRIGA_MAX_RANK));
	const struct triga_value *filled =
		cut(graph, EMIT_JOIN(graph, dims, ones), 0, 0, TRIGA_MAX_RANK);

	return triga_graph_add_reshape(graph, EMIT_JOIN(graph, filled, emit_shape(graph, dims)),
				       TRIGA_SHAPE(1, ROW_LENGTH));
}

/* The number of elements of each item of a packed head. */
static const struct triga_value *sizes_of(struct triga_graph *graph,
					  const struct triga_value *shapes)
{
	return emit_reduce(graph, TRIGA_REDUCE_PRODUCT, cut(graph, shapes, 1, 0, TRIGA_MAX_RANK),
			   EMIT_INTS(graph, 1), false);
}

static void start_packed(struct triga_graph *graph, enum triga_type type,
			 const struct triga_value *head[2])
{
	head[0] = triga_graph_add_constant(graph, type, TRIGA_SHAPE(0), NULL, 0);
	head[1] = triga_graph_add_constant(graph, TRIGA_INT64, TRIGA_SHAPE(0, ROW_LENGTH), NULL, 0);
}

struct packing {
	struct triga_graph *graph;
	const struct onnx_sequence *sequence;
};

static void pack_piece(void *user, struct triga_iteration *iteration)
{
	const struct packing *packing = user;
	const struct triga_value *piece =
		piece_at(packing->graph, packing->sequence, iteration->number);

	iteration->appended[0] = as_vector(packing->graph, piece);
	iteration->appended[1] = row_of(packing->graph, piece);
}

/* The same items with no split head: in the list if their number is known, and else packed. */
static struct onnx_sequence without_split(struct onnx_node *node,
					  const struct onnx_sequence *sequence)
{
	struct onnx_sequence plain = { sequence->type, sequence->rank };
	struct packing packing = { node->graph, sequence };
	const struct triga_value *length, *empty[2], *head[2];
	struct triga_graph *graph = node->graph;
	int64_t count;

	if (!sequence->whole)
		return *sequence;
	length = head_length(graph, sequence);
	if (triga_value_ints(length, &count, 1) == 1 && count <= MOST_LISTED_PIECES) {
		onnx_spend(node->import, count * ITEM_COST);
		for (int64_t i = 0; i < count; i++)
			push(node, &plain, piece_at(graph, sequence, EMIT_INTS(graph, i)));
	} else {
		start_packed(graph, sequence->type, empty);
		triga_graph_add_loop(graph,
				     TRIGA_OPTIONS(triga_loop, .trips = length, .initial = empty,
						   .carried_count = 2, .body = pack_piece,
						   .user = &packing),
				     head);
		plain.elements = head[0];
		plain.shapes = head[1];
	}
	for (size_t i = 0; i < sequence->count; i++)
		push(node, &plain, sequence->list->items[i]);
	return plain;
}

static const struct triga_value *join_all(struct triga_graph *graph, int axis,
					  const struct triga_value *const *parts, size_t count)
{
	struct triga_concat_attrs attrs = { axis };

	return triga_graph_add_node(graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs), parts, count,
				    NULL);
}

const struct onnx_sequence *sequence_pack(struct onnx_node *node,
					  const struct onnx_sequence *sequence)
{
	const struct triga_value **vectors, **rows, *head[2];
	struct triga_graph *graph = node->graph;
	struct onnx_sequence plain;

	if (!sequence || (sequence->elements && !sequence->count))
		return sequence;
	plain = without_split(node, sequence);
	onnx_spend(node->import, plain.count * ITEM_COST);
	vectors = onnx_alloc(&node->import->scratch, plain.count + 1, sizeof(void *));
	rows = onnx_alloc(&node->import->scratch, plain.count + 1, sizeof(void *));
	if (!vectors || !rows)
		return NULL;
	start_packed(graph, plain.type, head);
	vectors[0] = plain.elements ?: head[0];
	rows[0] = plain.shapes ?: head[1];
	for (size_t i = 0; i < plain.count; i++) {
		vectors[i + 1] = as_vector(graph, plain.list->items[i]);
		rows[i + 1] = row_of(graph, plain.list->items[i]);
	}
	return sequence_make(node,
			     (struct onnx_sequence){ plain.type, plain.rank,
						     join_all(graph, 0, vectors, plain.count + 1),
						     join_all(graph, 0, rows, plain.count + 1) });
}

static const struct triga_value *packed_at(struct onnx_node *node,
					   const struct onnx_sequence *packed,
					   const struct triga_value *position)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *sizes = sizes_of(graph, packed->shapes);
	const struct triga_value *row = emit_gather(graph, packed->shapes, 0, position);
	const struct triga_value *rank = emit_element(graph, row, TRIGA_MAX_RANK);
	const struct triga_value *start =
		emit_gather(graph, running_sums(graph, sizes, true), 0, position);
	const struct triga_value *places =
		emit_positions(graph, emit_gather(graph, sizes, 0, position), 0);

	/* A loop's body takes the items to have the rank of those that the loop began with. */
	if (packed->rank >= 0) {
		row = node_check(node, emit_with(graph, TRIGA_EQUAL, rank, packed->rank),
				 triga_graph_add_reshape(graph, row, TRIGA_SHAPE(ROW_LENGTH)),
				 "a loop has changed the rank of the sequence's items");
		rank = EMIT_INTS(graph, packed->rank);
	}
	places = emit_binary(graph, TRIGA_ADD, places, start);
	return emit_reshape(graph, TRIGA_RESHAPE_TO,
			    emit_gather(graph, packed->elements, 0, places),
			    emit_slice(graph, row, 0, EMIT_INTS(graph, 0), rank));
}

/* A constant @position in a list, which may be up to @last, from the start; else -1. */
static int64_t place_in_list(struct onnx_node *node, const struct onnx_sequence *sequence,
			     const struct triga_value *position, int64_t last)
{
	int64_t count = (int64_t)sequence->count, place;

	if (triga_value_ints(position, &place, 1) != 1 || has_head(sequence))
		return -1;
	if (place >= -count && place <= last)
		return place < 0 ? place + count : place;
	node_invalid(node, "position %" PRId64 " is out of range for a sequence of %" PRId64, place,
		     count);
	return -1;
}

static const struct triga_value *as_position(struct onnx_node *node,
					     const struct triga_value *position)
{
	enum triga_type type = triga_value_type(position);

	if (type != TRIGA_INT32 && type != TRIGA_INT64)
		return node_invalid(node, "the position has type %s, but needs int32 or int64",
				    triga_type_name(type));
	return emit_cast(node->graph, emit_scalar(node->graph, position), TRIGA_INT64);
}

const struct triga_value *sequence_at(struct onnx_node *node, const struct onnx_sequence *sequence,
				      const struct triga_value *position)
{
	int64_t place;

	position = as_position(node, position);
	if (!sequence || !position)
		return NULL;
	if (sequence->whole && !sequence->count)
		return piece_at(node->graph, sequence, position);
	if (triga_value_ints(position, &place, 1) == 1 && place < 0 &&
	    place >= -(int64_t)sequence->count)
		return sequence->list->items[sequence->count + place];
	place = place_in_list(node, sequence, position, (int64_t)sequence->count - 1);
	if (place >= 0)
		return sequence->list->items[place];
	sequence = sequence_pack(node, sequence);
	return sequence ? packed_at(node, sequence, position) : NULL;
}

/* The rows of @x before @start, then @middle unless it is NULL, then those from @end on. */
static const struct triga_value *replace_rows(struct triga_graph *graph,
					      const struct triga_value *x,
					      const struct triga_value *start,
					      const struct triga_value *end,
					      const struct triga_value *middle)
{
	const struct triga_value *before = emit_slice(graph, x, 0, EMIT_INTS(graph, 0), start);
	const struct triga_value *after = emit_slice(graph, x, 0, end, EMIT_INTS(graph, TO_END));

	return middle ? EMIT_JOIN(graph, before, middle, after) : EMIT_JOIN(graph, before, after);
}

static const struct onnx_sequence *splice_packed(struct onnx_node *node,
						 struct onnx_sequence packed,
						 const struct triga_value *position,
						 const struct triga_value *item)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *length = emit_dim(graph, packed.shapes, 0);
	const struct triga_value *zero = EMIT_INTS(graph, 0);
	const struct triga_value *offsets =
		running_sums(graph, EMIT_JOIN(graph, zero, sizes_of(graph, packed.shapes)), false);
	const struct triga_value *first =
		emit_select(graph, emit_with(graph, TRIGA_LESS, position, 0),
			    emit_binary(graph, TRIGA_ADD, length, position), position);
	const struct triga_value *inside = emit_binary(
		graph, TRIGA_AND, emit_binary(graph, TRIGA_LESS_EQUAL, zero, first),
		emit_binary(graph, item ? TRIGA_LESS_EQUAL : TRIGA_LESS, first, length));
	const struct triga_value *end;

	first = node_check(node, inside, first, "the position is out of range for the sequence");
	end = emit_with(graph, TRIGA_ADD, first, item ? 0 : 1);
	packed.elements = replace_rows(graph, packed.elements,
				       emit_gather(graph, offsets, 0, first),
				       emit_gather(graph, offsets, 0, end),
				       item ? as_vector(graph, item) : NULL);
	packed.shapes =
		replace_rows(graph, packed.shapes, first, end, item ? row_of(graph, item) : NULL);
	packed.rank = ranks_join(packed.rank, item ? rank_of(item) : NO_RANK);
	return sequence_make(node, packed);
}

const struct onnx_sequence *sequence_splice(struct onnx_node *node,
					    const struct onnx_sequence *sequence,
					    const struct triga_value *position,
					    const struct triga_value *item)
{
	struct onnx_sequence plain, spliced;
	int64_t place;

	position = as_position(node, position);
	if (!sequence || !position)
		return NULL;
	plain = without_split(node, sequence);
	place = place_in_list(node, &plain, position, (int64_t)plain.count - !item);
	if (place < 0) {
		sequence = sequence_pack(node, &plain);
		return sequence ? splice_packed(node, *sequence, position, item) : NULL;
	}
	spliced = (struct onnx_sequence){ plain.type, NO_RANK };
	for (size_t i = 0; i <= plain.count; i++) {
		if (item && i == (size_t)place)
			push(node, &spliced, item);
		if (i < plain.count && (item || i != (size_t)place))
			push(node, &spliced, plain.list->items[i]);
	}
	return sequence_make(node, spliced);
}

/* The first row of a packed head, if all others equal it but in @free_column, which may be -1. */
static const struct triga_value *common_row(struct onnx_node *node,
					    const struct onnx_sequence *packed, int free_column)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *first = emit_gather(
		graph, packed->shapes, 0, triga_graph_add_scalar(graph, TRIGA_INT64, 0));
	const struct triga_value *row = EMIT_JOIN(graph, cut(graph, first, 0, 0, TRIGA_MAX_RANK),
						  EMIT_INTS(graph, packed->rank));
	const struct triga_value *gaps =
		emit_unary(graph, TRIGA_ABS, emit_binary(graph, TRIGA_SUB, packed->shapes, row));
	int64_t counts[ROW_LENGTH];

	for (int i = 0; i < ROW_LENGTH; i++)
		counts[i] = i != free_column;
	gaps = emit_binary(graph, TRIGA_MUL, gaps, triga_graph_add_ints(graph, counts, ROW_LENGTH));
	gaps = emit_reduce(graph, TRIGA_REDUCE_SUM, gaps, NULL, false);
	return node_check(node, emit_with(graph, TRIGA_EQUAL, gaps, 0),
			  triga_graph_add_reshape(graph, row, TRIGA_SHAPE(ROW_LENGTH)),
			  "the shapes of the sequence's items do not fit together");
}

/*
 * Item i is a block of @outer times lengths[i] rows. Give, for each of @outer and each place
 * along the joined axis, the number of its row among those of all blocks.
 */
static const struct triga_value *interleave(struct triga_graph *graph,
					    const struct triga_value *lengths,
					    const struct triga_value *outer,
					    const struct triga_value *total)
{
	struct triga_scatter_attrs count = { TRIGA_INDEX_ELEMENTS, 0, TRIGA_ADD };
	const struct triga_value *zeros =
		emit_broadcast(graph, EMIT_INTS(graph, 0), emit_with(graph, TRIGA_ADD, total, 1));
	const struct triga_value *ones =
		emit_broadcast(graph, EMIT_INTS(graph, 1), emit_shape(graph, lengths));
	const struct triga_value *ends = TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &count, zeros,
							running_sums(graph, lengths, false), ones);
	/* A place is in the item that has as many ends before it. */
	const struct triga_value *items = cut(graph, running_sums(graph, ends, false), 0, 0, -1);
	const struct triga_value *starts =
		emit_gather(graph, running_sums(graph, lengths, true), 0, items);
	const struct triga_value *first_rows = emit_binary(
		graph, TRIGA_ADD, emit_positions(graph, total, 0),
		emit_binary(graph, TRIGA_MUL, starts, emit_with(graph, TRIGA_SUB, outer, 1)));

	return emit_binary(graph, TRIGA_ADD, first_rows,
			   emit_binary(graph, TRIGA_MUL, emit_positions(graph, outer, 1),
				       emit_gather(graph, lengths, 0, items)));
}

static const struct triga_value *product_of(struct triga_graph *graph,
					    const struct triga_value *vector)
{
	return emit_reduce(graph, TRIGA_REDUCE_PRODUCT, vector, NULL, true);
}

static const struct triga_value *concat_packed(struct onnx_node *node,
					       const struct onnx_sequence *packed, int axis)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *row = common_row(node, packed, axis);
	const struct triga_value *before = cut(graph, row, 0, 0, axis);
	const struct triga_value *after = cut(graph, row, 0, axis + 1, packed->rank);
	const struct triga_value *lengths =
		as_vector(graph, cut(graph, packed->shapes, 1, axis, axis + 1));
	const struct triga_value *total = emit_reduce(graph, TRIGA_REDUCE_SUM, lengths, NULL, true);
	const struct triga_value *joined = packed->elements;

	if (axis) {
		const struct triga_value *outer = product_of(graph, before);
		const struct triga_value *matrix =
			EMIT_JOIN(graph, emit_binary(graph, TRIGA_MUL, outer, total),
				  product_of(graph, after));

		joined = emit_gather(graph, emit_reshape(graph, TRIGA_RESHAPE_TO, joined, matrix),
				     0, interleave(graph, lengths, outer, total));
	}
	return emit_reshape(graph, TRIGA_RESHAPE_TO, joined,
			    EMIT_JOIN(graph, before, total, after));
}

static const struct triga_value *stack_packed(struct onnx_node *node,
					      const struct onnx_sequence *packed, int64_t axis)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *dims =
		cut(graph, common_row(node, packed, -1), 0, 0, packed->rank);
	const struct triga_value *shape =
		EMIT_JOIN(graph, emit_dim(graph, packed->shapes, 0), dims);

	return node_move_first_axis(
		node, emit_reshape(graph, TRIGA_RESHAPE_TO, packed->elements, shape), axis);
}

static const struct triga_value *
concat_list(struct onnx_node *node, const struct onnx_sequence *sequence, int64_t axis, bool stack)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value **parts;

	onnx_spend(node->import, sequence->count * (stack ? ITEM_COST : sizeof(void *)));
	parts = onnx_alloc(&node->import->scratch, sequence->count, sizeof(void *));
	for (size_t i = 0; parts && i < sequence->count; i++) {
		parts[i] = sequence->list->items[i];
		if (stack)
			parts[i] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, parts[i],
						EMIT_INTS(graph, axis));
	}
	return parts ? join_all(graph, (int)axis, parts, sequence->count) : NULL;
}

const struct triga_value *sequence_concat(struct onnx_node *node,
					  const struct onnx_sequence *sequence, int64_t axis,
					  bool stack)
{
	struct onnx_sequence plain;

	if (!sequence)
		return NULL;
	plain = without_split(node, sequence);
	if (!has_head(&plain) && !plain.count)
		return node_invalid(node, "the sequence is empty");
	if (!has_head(&plain))
		return concat_list(node, &plain, axis, stack);
	if (plain.rank < 0)
		return node_refuse(
			node, "the rank of the items must follow from the model's declared inputs");
	sequence = sequence_pack(node, &plain);
	if (!sequence)
		return NULL;
	return stack ? stack_packed(node, sequence, axis) :
		       concat_packed(node, sequence, node_axis(node, axis, plain.rank));
}

// SPDX-License-Identifier: MIT
/*
 * TensorList and TensorArray, in which loops take and leave their steps. A list is one
 * tensor with the elements along its first axis. Until the first element shows their
 * shape, what is not known of it is 0 long.
 *
 * If the elements are split or concatenated later, the list is ragged: their first axes may
 * differ. They are then padded to the longest, and the list's notes hold one more than the length
 * of each; 0 if it has not been written. The notes of any other list only tell empty elements from
 * none: they are 0 long until the shape of the elements is settled, and 1 long from then on.
 *
 * A TensorArray's content goes with its flow, which the graph threads through all its
 * ops to order them; the handle stands for nothing.
 */
#include <string.h>

#include "tensorflow/node.h"

static struct item node_list_item(struct node *node, size_t index)
{
	struct item list = node_item(node, index);

	if (list.kind != ITEM_LIST)
		triga_graph_fail(node->graph, -EOPNOTSUPP,
				 "input %zu must come from an op that makes a list", index);
	node_skip(node, "element_dtype shape_type dtype element_shape");
	return list;
}

static struct item as_list(struct triga_graph *graph, const struct triga_value *value)
{
	return (struct item){ ITEM_LIST, .value = value, .notes = EMIT_INTS(graph, 0) };
}

/* @count elements of zeros, in what is known of their shape: @dims, with -1 for the rest. */
static struct item reserve(struct node *node, enum triga_type type, const struct triga_value *count,
			   const struct triga_value *dims)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *zero = triga_graph_add_scalar(graph, type, 0);
	struct item list = as_list(graph, NULL);
	const struct triga_value *settled;
	int64_t known[TRIGA_MAX_RANK];
	int rank = triga_value_ints(dims, known, TRIGA_MAX_RANK);

	list.ragged = node->vertex->joined && (rank < 0 || (rank && known[0] < 0));
	dims = emit_with(graph, TRIGA_MAX, dims, 0);
	settled = emit_reduce(graph, TRIGA_REDUCE_MIN, EMIT_JOIN(graph, dims, EMIT_INTS(graph, 1)),
			      NULL, true);
	list.notes = emit_broadcast(graph, list.notes, list.ragged ? count : settled);
	list.value = emit_broadcast(graph, zero, EMIT_JOIN(graph, count, dims));
	return list;
}

/* 1 if @list has elements and not this @shape; else 0. */
static const struct triga_value *conflicts(struct triga_graph *graph,
					   const struct triga_value *list,
					   const struct triga_value *shape)
{
	const struct triga_value *most = EMIT_INTS(graph, TRIGA_MAX_RANK);
	const struct triga_value *own = tf_fit(graph, emit_shape(graph, list), 0, most);
	const struct triga_value *gaps =
		emit_binary(graph, TRIGA_SUB, own, tf_fit(graph, shape, 0, most));

	gaps = emit_reduce(graph, TRIGA_REDUCE_MAX, emit_unary(graph, TRIGA_ABS, gaps), NULL, true);
	return emit_with(graph, TRIGA_MIN,
			 emit_binary(graph, TRIGA_MIN, gaps, emit_dim(graph, list, 0)), 1);
}

/*
 * Let the elements of @item take the shape @dims. If they have settled on another, the reshape
 * fails; it gets one number too many in case both shapes hold as many.
 */
static const struct triga_value *shape_elements(struct triga_graph *graph, struct item item,
						const struct triga_value *dims)
{
	const struct triga_value *shape = EMIT_JOIN(graph, emit_dim(graph, item.value, 0), dims);
	const struct triga_value *flat =
		triga_graph_add_reshape(graph, item.value, TRIGA_SHAPE(-1));
	const struct triga_value *held = emit_dim(graph, flat, 0);
	const struct triga_value *wanted =
		emit_reduce(graph, TRIGA_REDUCE_PRODUCT, shape, NULL, true);
	const struct triga_value *settled = item.ragged ? held : emit_dim(graph, item.notes, 0);
	const struct triga_value *missing =
		emit_select(graph, emit_binary(graph, TRIGA_EQUAL, held, wanted),
			    conflicts(graph, item.value, shape), EMIT_INTS(graph, 0));

	missing = emit_select(graph, emit_with(graph, TRIGA_EQUAL, settled, 0), wanted, missing);
	flat = tf_fit(graph, flat, 0, emit_binary(graph, TRIGA_ADD, held, missing));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, flat, shape);
}

static struct item resize(struct triga_graph *graph, struct item list,
			  const struct triga_value *count)
{
	list.value = tf_fit(graph, list.value, 0, count);
	if (list.ragged)
		list.notes = tf_fit(graph, list.notes, 0, count);
	return list;
}

/* Give the elements of @list and the @rows one shape. Returns the rows. */
static const struct triga_value *match_shapes(struct triga_graph *graph, struct item *list,
					      const struct triga_value *rows)
{
	const struct triga_value *longest;

	if (!list->ragged) {
		list->value = shape_elements(graph, *list, emit_dims(graph, rows, 1, TO_END));
		list->notes = EMIT_INTS(graph, 0);
		return rows;
	}
	longest = emit_dim(graph, list->value, 1);
	list->value = shape_elements(graph, *list,
				     EMIT_JOIN(graph, longest, emit_dims(graph, rows, 2, TO_END)));
	longest = emit_binary(graph, TRIGA_MAX, longest, emit_dim(graph, rows, 1));
	list->value = tf_fit(graph, list->value, 1, longest);
	return tf_fit(graph, rows, 1, longest);
}

/* What a ragged list's notes hold for the @rows. */
static const struct triga_value *noted_lengths(struct triga_graph *graph,
					       const struct triga_value *rows)
{
	const struct triga_value *length = emit_with(graph, TRIGA_ADD, emit_dim(graph, rows, 1), 1);

	return emit_broadcast(graph, length, emit_dim(graph, rows, 0));
}

/* The length of each element. One that has not been written is as long as the others. */
static const struct triga_value *element_lengths(struct triga_graph *graph, struct item list)
{
	const struct triga_value *longest = emit_dim(graph, list.value, 1), *lengths;

	if (!list.ragged)
		return emit_broadcast(graph, longest, emit_dim(graph, list.value, 0));
	lengths = emit_with(graph, TRIGA_SUB, list.notes, 1);
	return emit_select(graph, emit_with(graph, TRIGA_LESS, lengths, 0), longest, lengths);
}

/* Write the @rows along the first axis to the places in the vector @indices. */
static struct item write_rows(struct triga_graph *graph, struct item list,
			      const struct triga_value *indices, const struct triga_value *rows)
{
	const struct triga_value *matched = match_shapes(graph, &list, rows);

	if (list.grows) {
		const struct triga_value *count =
			emit_reduce(graph, TRIGA_REDUCE_MAX, indices, NULL, true);

		count = emit_with(graph, TRIGA_ADD, emit_with(graph, TRIGA_MAX, count, -1), 1);
		count = emit_binary(graph, TRIGA_MAX, count, emit_dim(graph, list.value, 0));
		list = resize(graph, list, count);
	}
	indices = emit_column(graph, indices, 1);
	list.value = tf_scatter_into(graph, list.value, indices, matched, TRIGA_BINARY_NONE);
	if (list.ragged)
		list.notes = tf_scatter_into(graph, list.notes, indices, noted_lengths(graph, rows),
					     TRIGA_BINARY_NONE);
	return list;
}

static const struct triga_value *as_row(struct node *node, size_t index)
{
	return emit_reshape(node->graph, TRIGA_RESHAPE_UNSQUEEZE, node_input(node, index),
			    EMIT_INTS(node->graph, 0));
}

/* The rest of the inputs only repeat the shape of the elements. */
static const struct triga_value *content(struct node *node, size_t index)
{
	node->inputs_read = node->input_count;
	return node_list_item(node, index).value;
}

/* The kind says whether input 1 is the number of elements, or only a bound. */
static const struct triga_value *lower_reserve(struct node *node)
{
	const struct triga_value *count = node_list(node, 1);

	node_skip(node, "shape_type");
	return node_give_item(node, reserve(node, node_type(node, "element_dtype", 0),
					    node->kind ? count : EMIT_INTS(node->graph, 0),
					    node_list(node, 0)));
}

static const struct triga_value *lower_from_tensor(struct node *node)
{
	node_skip(node, "element_dtype shape_type");
	node_input(node, 1);
	return node_give_item(node, as_list(node->graph, node_input(node, 0)));
}

/* The elements of @list at @indices, without the padding that all of them have. */
static const struct triga_value *read_rows(struct triga_graph *graph, struct item list,
					   const struct triga_value *indices)
{
	const struct triga_value *rows = tf_gather(graph, list.value, indices, 0, 0);
	const struct triga_value *zero = EMIT_INTS(graph, 0), *lengths;

	if (!list.ragged)
		return rows;
	lengths = tf_gather(graph, element_lengths(graph, list),
			    tf_list(graph, indices, "the index"), 0, 0);
	lengths = emit_reduce(graph, TRIGA_REDUCE_MAX, EMIT_JOIN(graph, lengths, zero), NULL, true);
	return emit_slice(graph, rows, tf_rank(graph, indices, 0), zero, lengths);
}

static const struct triga_value *lower_stack(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct item list = node_list_item(node, 0);
	const struct triga_value *rows = content(node, 0);
	int32_t count = node_int(node, "num_elements", -1);

	if (list.ragged)
		rows = read_rows(graph, list, emit_positions(graph, emit_dim(graph, rows, 0), 0));
	return count < 0 ? rows : tf_with_length(graph, rows, 0, EMIT_INTS(graph, count));
}

/* Here and below, the kind is the input that has the list. */
static const struct triga_value *lower_gather(struct node *node)
{
	content(node, node->kind);
	return read_rows(node->graph, node_list_item(node, node->kind), node_list(node, 1));
}

static const struct triga_value *lower_read(struct node *node)
{
	content(node, node->kind);
	return read_rows(node->graph, node_list_item(node, node->kind),
			 emit_scalar(node->graph, node_input(node, 1)));
}

static const struct triga_value *lower_length(struct node *node)
{
	const struct triga_value *length = emit_dim(node->graph, content(node, node->kind), 0);

	return emit_cast(node->graph, emit_scalar(node->graph, length), TRIGA_INT32);
}

static const struct triga_value *lower_write(struct node *node)
{
	struct item list = node_list_item(node, node->kind);
	bool grows = list.grows;

	list.grows |= node_flag(node, "resize_if_index_out_of_bounds", false);
	list = write_rows(node->graph, list, node_list(node, 1), as_row(node, 2));
	list.grows = grows;
	return node_give_item(node, list);
}

static const struct triga_value *lower_scatter(struct node *node)
{
	return node_give_item(node, write_rows(node->graph, node_list_item(node, node->kind),
					       node_list(node, 1), node_input(node, 2)));
}

static const struct triga_value *lower_push(struct node *node)
{
	struct item list = node_list_item(node, 0);
	const struct triga_value *row = as_row(node, 1);
	const struct triga_value *matched = match_shapes(node->graph, &list, row);

	list.value = EMIT_JOIN(node->graph, list.value, matched);
	if (list.ragged)
		list.notes = EMIT_JOIN(node->graph, list.notes, noted_lengths(node->graph, row));
	return node_give_item(node, list);
}

static const struct triga_value *lower_pop(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct item list = node_list_item(node, 0);
	const struct triga_value *last =
		emit_with(graph, TRIGA_SUB, emit_dim(graph, content(node, 0), 0), 1);
	struct item *items = result_items(node->import, node->result, 2);

	if (!items)
		return NULL;
	items[0] = resize(graph, list, last);
	items[1] = (struct item){ ITEM_TENSOR,
				  .value = read_rows(graph, list, emit_scalar(graph, last)) };
	return NULL;
}

/* The parts of @x that have the @lengths, each run on to the @longest. */
static const struct triga_value *padded_parts(struct triga_graph *graph,
					      const struct triga_value *x,
					      const struct triga_value *lengths,
					      const struct triga_value *longest)
{
	struct triga_cumulate_attrs attrs = { .exclusive = true };
	const struct triga_value *last = emit_with(graph, TRIGA_SUB, emit_dim(graph, x, 0), 1);
	const struct triga_value *places = TRIGA_ADD_NODE(graph, TRIGA_OP_CUMULATE, &attrs, lengths,
							  emit_like(graph, lengths, 0));

	places = emit_binary(graph, TRIGA_ADD, emit_column(graph, places, 1),
			     emit_positions(graph, longest, 0));
	return tf_gather(graph, x, emit_binary(graph, TRIGA_MIN, places, last), 0, 0);
}

static const struct triga_value *lower_split(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct item list = node_list_item(node, node->kind);
	const struct triga_value *lengths =
		tf_not_negative(graph, node_list(node, 2), "the list of lengths");
	const struct triga_value *count = emit_dim(graph, lengths, 0);
	const struct triga_value *longest =
		emit_reduce(graph, TRIGA_REDUCE_MAX, EMIT_JOIN(graph, lengths, EMIT_INTS(graph, 0)),
			    NULL, true);
	const struct triga_value *x =
		tf_with_length(graph, node_input(node, 1), 0,
			       emit_reduce(graph, TRIGA_REDUCE_SUM, lengths, NULL, true));

	if (list.ragged)
		x = padded_parts(graph, x, lengths, longest);
	else
		x = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
				 EMIT_JOIN(graph, count, longest, emit_dims(graph, x, 1, TO_END)));
	list = write_rows(graph, list, emit_positions(graph, count, 0), x);
	list.value = tf_with_length(graph, list.value, 0, count);
	if (list.ragged)
		list.notes = emit_with(graph, TRIGA_ADD, lengths, 1);
	return node_give_item(node, list);
}

static const struct triga_value *lower_array(struct node *node)
{
	struct item *items = result_items(node->import, node->result, 2);
	struct triga_shape shape;

	node_skip(node, "clear_after_read identical_element_shapes tensor_array_name");
	shape_read(node->graph, node_bytes(node, "element_shape", VALUE_SHAPE), &shape);
	if (shape.rank == TRIGA_UNKNOWN)
		shape = *TRIGA_SHAPE(TRIGA_UNKNOWN);
	if (!items)
		return NULL;
	items[0].kind = ITEM_HANDLE;
	items[1] = reserve(node, node_type(node, "dtype", 0), node_list(node, 0),
			   triga_graph_add_ints(node->graph, shape.dims, shape.rank));
	items[1].grows = node_flag(node, "dynamic_size", false);
	return NULL;
}

static const struct triga_value *lower_concat(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct item list = node_list_item(node, node->kind);
	const struct triga_value *x = content(node, node->kind), *outputs[2];
	const struct triga_value *rows = emit_extent(graph, x, 0, 2);

	node_skip(node, "element_shape_except0");
	outputs[1] = element_lengths(graph, list);
	if (list.ragged) {
		rows = emit_positions(graph, emit_dim(graph, x, 1), 0);
		rows = emit_binary(graph, TRIGA_LESS, rows, emit_column(graph, outputs[1], 1));
		outputs[0] = tf_gather_nd(graph, x, tf_where(graph, rows));
	} else {
		outputs[0] = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
					  EMIT_JOIN(graph, rows, emit_dims(graph, x, 2, TO_END)));
	}
	return node_give(node, outputs, node_wants(node, 1) ? 2 : 1);
}

static const struct triga_value *lower_resize(struct node *node)
{
	struct item list = node_list_item(node, 0);

	return node_give_item(node, resize(node->graph, list, node_list(node, 1)));
}

static const struct triga_value *lower_scatter_into_list(struct node *node)
{
	struct item list = node_list_item(node, 0);

	list.grows = true;
	list = write_rows(node->graph, list, node_list(node, 2), node_input(node, 1));
	list.grows = false;
	return node_give_item(node, list);
}

/* Whether each output of @vertex goes back to the input of its own number. */
static bool keeps_ports(const struct vertex *vertex)
{
	return role_of(vertex) == ROLE_FORWARD || !strcmp(vertex->op->name, "While") ||
	       !strcmp(vertex->op->name, "StatelessWhile");
}

/* All other ops that hand a list or a handle on take it first, as a Merge takes its Enter. */
static void mark_joined(struct import *import, struct edge edge)
{
	while (edge.from->op && import_spend(import, 1)) {
		struct vertex *vertex = edge.from;
		size_t input = keeps_ports(vertex) ? edge.port : 0;

		if (input >= vertex->input_count || (vertex->joined && !keeps_ports(vertex)))
			return;
		vertex->joined = true;
		if (vertex->op->lower == lower_reserve || vertex->op->lower == lower_array ||
		    vertex->op->lower == lower_from_tensor)
			return;
		edge = vertex->edges[input];
	}
}

void body_find_joined_lists(struct import *import, struct body *body)
{
	for (size_t i = 0; i < body->vertex_count; i++) {
		const struct vertex *vertex = &body->vertices[i];

		if (vertex->needed && vertex->op && vertex->input_count &&
		    (vertex->op->lower == lower_concat || vertex->op->lower == lower_split))
			mark_joined(import, vertex->edges[0]);
	}
}

const struct op list_ops[] = {
	{ "EmptyTensorList", lower_reserve, false },
	{ "TensorArrayCloseV3", .role = ROLE_EFFECT },
	{ "TensorArrayConcatV3", lower_concat, 1, .outputs = "value lengths" },
	{ "TensorArrayGatherV3", lower_gather, 2 },
	{ "TensorArrayReadV3", lower_read, 2 },
	{ "TensorArrayScatterV3", lower_scatter, 3 },
	{ "TensorArraySizeV3", lower_length, 1 },
	{ "TensorArraySplitV3", lower_split, 3 },
	{ "TensorArrayV3", lower_array, .outputs = "handle flow" },
	{ "TensorArrayWriteV3", lower_write, 3 },
	{ "TensorListConcat", lower_concat, 0, .outputs = "tensor lengths" },
	{ "TensorListConcatV2", lower_concat, 0, .outputs = "tensor lengths" },
	{ "TensorListFromTensor", lower_from_tensor },
	{ "TensorListGather", lower_gather, 0 },
	{ "TensorListGetItem", lower_read, 0 },
	{ "TensorListLength", lower_length, 0 },
	{ "TensorListPopBack", lower_pop, .outputs = "output_handle tensor" },
	{ "TensorListPushBack", lower_push },
	{ "TensorListReserve", lower_reserve, true },
	{ "TensorListResize", lower_resize },
	{ "TensorListScatterIntoExistingList", lower_scatter_into_list },
	{ "TensorListSetItem", lower_write, 0 },
	{ "TensorListStack", lower_stack },
	{ 0 },
};

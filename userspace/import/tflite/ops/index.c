// SPDX-License-Identifier: MIT
/* Ops that take or give indices. */
#include "tflite/node.h"

enum {
	GATHER_AXIS,
	GATHER_BATCH_AXES,
	GATHER_FIELDS,
	GATHER_OPTIONS = 23
};

enum {
	SEQUENCE_AXIS,
	SEQUENCE_BATCH_AXIS,
	SEQUENCE_FIELDS,
	SEQUENCE_OPTIONS = 87
};

enum {
	HLO_OFFSET_AXES,
	HLO_COLLAPSED_AXES,
	HLO_START_AXES,
	HLO_VECTOR_AXIS,
	HLO_SIZES,
	HLO_SORTED,
	HLO_FIELDS,
	HLO_OPTIONS = MORE_OPTIONS + 16
};

enum {
	SCATTER_WINDOW_AXES = 1,
	SCATTER_INSERTED_AXES,
	SCATTER_START_AXES,
	SCATTER_VECTOR_AXIS,
	SCATTER_BODY = 6,
	SCATTER_FIELDS,
	SCATTER_OPTIONS = MORE_OPTIONS + 7
};

static const struct triga_value *lower_gather(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return tf_gather(node->graph, x, node_input(node, 1),
			 flat_int(node->options, GATHER_AXIS, 0),
			 flat_int(node->options, GATHER_BATCH_AXES, 0));
}

static const struct triga_value *lower_gather_nd(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return tf_gather_nd(node->graph, x, node_input(node, 1));
}

/* The scales or zero points of the rows @ids of @table. */
static const struct triga_value *of_rows(struct triga_graph *graph, const struct triga_value *x,
					 const struct triga_value *table,
					 const struct triga_value *ids)
{
	return x && rank_of(x) == rank_of(table) ? tf_gather(graph, x, ids, 0, 0) : x;
}

/* Only the rows that are looked up are dequantised. */
static const struct triga_value *lower_embedding(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	struct flat_table declaration = node_input_declaration(node, 1);
	const struct triga_value *ids = tf_with_rank(graph, node_stored(node, 0), 1);
	const struct triga_value *table = node_stored(node, 1);
	const struct triga_value *rows = tf_gather(graph, table, ids, 0, 0);
	struct quantisation quantisation;

	if (!triga_type_is_float(tensor_type(node->scope, node_output_declaration(node, 0))))
		return rows;
	if (!tensor_is_quantised(node->scope, declaration))
		return triga_type_is_float(triga_value_type(rows)) ? node_as_output(node, 0, rows) :
								     rows;
	quantisation = tensor_quantisation(node->scope, declaration);
	if (tensor_type(node->scope, declaration) == TRIGA_UINT8) {
		/* They are int8, as in all float ops of old converters. */
		rows = emit_cast(graph, rows, TRIGA_INT8);
		quantisation.zero = NULL;
	}
	quantisation.scale = of_rows(graph, quantisation.scale, table, ids);
	quantisation.zero = of_rows(graph, quantisation.zero, table, ids);
	return node_as_output(node, 0, tflite_dequantise(graph, rows, quantisation));
}

static const struct triga_value *lower_scatter_nd(struct tflite_node *node)
{
	const struct triga_value *indices = node_input(node, 0);
	const struct triga_value *updates = node_input(node, 1);

	return tf_scatter_nd(node->graph, indices, updates, node_input(node, 2));
}

static const struct triga_value *lower_sparse_to_dense(struct tflite_node *node)
{
	const struct triga_value *indices = node_input(node, 0);
	const struct triga_value *shape = node_input(node, 1);
	const struct triga_value *values = node_input(node, 2);

	return tf_sparse_to_dense(node->graph, indices, shape, values, node_input(node, 3));
}

static const struct triga_value *lower_where(struct tflite_node *node)
{
	return tf_where(node->graph, node_stored(node, 0));
}

static const struct triga_value *lower_unique(struct tflite_node *node)
{
	const struct triga_value *places = NULL;
	const struct triga_value *values = tf_unique(node->graph, node_stored(node, 0), &places);

	node_give(node, 1, node_as_output(node, 1, places));
	return values;
}

static const struct triga_value *lower_reverse_sequence(struct tflite_node *node)
{
	const struct triga_value *x = node_input(node, 0);

	return tf_reverse_sequence(node->graph, x, node_input(node, 1),
				   flat_int(node->options, SEQUENCE_AXIS, 0),
				   flat_int(node->options, SEQUENCE_BATCH_AXIS, 0));
}

/* @starts, moved so that slices of @sizes lie inside @lengths. */
static const struct triga_value *clamp_starts(struct triga_graph *graph,
					      const struct triga_value *starts,
					      const struct triga_value *lengths,
					      const struct triga_value *sizes)
{
	const struct triga_value *last = emit_binary(graph, TRIGA_SUB, lengths, sizes);

	starts = emit_binary(graph, TRIGA_MIN, emit_cast(graph, starts, TRIGA_INT64), last);
	return emit_with(graph, TRIGA_MAX, starts, 0);
}

/* A scatter by the coordinates of the leading axes, after which the update is whole. */
static const struct triga_value *lower_update_slice(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int rank = tf_rank(graph, x, 0), leading = rank;
	const struct triga_value *update = tf_with_rank(graph, node_input(node, 1), rank);
	const struct triga_value *starts = tf_list(graph, node_input(node, 2), "the start");
	const struct triga_value *coordinates[TRIGA_MAX_RANK], *grid;
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ND };

	while (leading && dim_of(x, leading - 1) != TRIGA_UNKNOWN &&
	       dim_of(x, leading - 1) == dim_of(update, leading - 1))
		leading--;
	if (!leading)
		return update;
	grid = emit_dims(graph, update, 0, leading);
	for (int axis = 0; axis < leading; axis++) {
		const struct triga_value *size = emit_dim(graph, update, axis);
		const struct triga_value *start = emit_element(graph, starts, axis), *places;

		start = clamp_starts(graph, start, emit_dim(graph, x, axis), size);
		places = emit_positions(graph, size, leading - 1 - axis);
		coordinates[axis] =
			emit_broadcast(graph, emit_binary(graph, TRIGA_ADD, places, start), grid);
	}
	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, x,
			      tf_pack(graph, coordinates, leading, leading), update);
}

/* The set of the axes below @rank that a field lists, each once, and in order if @rising. */
static uint32_t read_axes(struct tflite_node *node, struct flat_vector list, int rank, bool rising)
{
	uint32_t axes = 0;

	for (size_t i = 0; i < list.count; i++) {
		int64_t axis = flat_int_at(list, i);

		if (axis < 0 || axis >= rank || (axes >> axis & (rising ? ~0u : 1))) {
			triga_graph_fail(node->graph, -EINVAL,
					 "axis %" PRId64 " in its options is out of range or order",
					 axis);
			return 0;
		}
		axes |= 1u << axis;
	}
	return axes;
}

/* Fill in the @starts of the axes of @x that @axes_field lists, from the indices in input 1. */
static void read_starts(struct tflite_node *node, const struct triga_value *x,
			unsigned int axes_field, unsigned int vector_field,
			const struct triga_value *starts[TRIGA_MAX_RANK])
{
	struct triga_graph *graph = node->graph;
	struct flat_vector axes = flat_vector(node->options, axes_field, FLAT_I64);
	int64_t vector_axis = flat_number(node->options, vector_field, FLAT_I64, 0);
	const struct triga_value *indices = tf_integers(graph, node_input(node, 1), "the indices");

	read_axes(node, axes, rank_of(x), false);
	if (vector_axis == tf_rank(graph, indices, 0))
		indices =
			emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, indices, EMIT_INTS(graph, -1));
	vector_axis = tf_axis(graph, vector_axis, rank_of(indices));
	if (!axes.count || dims_differ(dim_of(indices, (int)vector_axis), (int64_t)axes.count))
		triga_graph_fail(graph, -EINVAL, "its indices do not fit the axes that they start");
	for (size_t i = 0; i < axes.count && !triga_graph_status(graph); i++) {
		const struct triga_value *which =
			triga_graph_add_scalar(graph, TRIGA_INT64, (double)i);

		starts[flat_int_at(axes, i)] = emit_gather(graph, indices, (int)vector_axis, which);
	}
}

static const struct triga_value *with_new_axes(struct triga_graph *graph,
					       const struct triga_value *x, struct flat_vector axes)
{
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x,
			    triga_graph_add_constant(graph, TRIGA_INT64,
						     TRIGA_SHAPE((int64_t)axes.count), axes.data,
						     0));
}

/* The flat place in @x at which each slice starts. */
static const struct triga_value *slice_starts(struct tflite_node *node, const struct triga_value *x,
					      struct flat_vector sizes)
{
	const struct triga_value *starts[TRIGA_MAX_RANK] = { NULL }, *sum = NULL;
	struct triga_graph *graph = node->graph;

	read_starts(node, x, HLO_START_AXES, HLO_VECTOR_AXIS, starts);
	for (int axis = 0; axis < rank_of(x); axis++) {
		const struct triga_value *start = starts[axis];
		const struct triga_value *size =
			emit_scalar(graph, EMIT_INTS(graph, flat_int_at(sizes, axis)));

		if (!start)
			continue;
		start = clamp_starts(graph, start, emit_scalar(graph, emit_dim(graph, x, axis)),
				     size);
		start = emit_binary(graph, TRIGA_MUL, start,
				    emit_scalar(graph, emit_extent(graph, x, axis + 1, TO_END)));
		sum = sum ? emit_binary(graph, TRIGA_ADD, sum, start) : start;
	}
	return sum;
}

/* To the start of each slice comes each element's place in it, and the sum picks from flat x. */
static const struct triga_value *lower_hlo_gather(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	struct flat_vector offsets = flat_vector(node->options, HLO_OFFSET_AXES, FLAT_I64);
	struct flat_vector dropped = flat_vector(node->options, HLO_COLLAPSED_AXES, FLAT_I64);
	struct flat_vector sizes = flat_vector(node->options, HLO_SIZES, FLAT_I64);
	const struct triga_value *x = node_input(node, 0), *places;
	int rank = tf_rank(graph, x, 1);
	uint32_t collapsed = read_axes(node, dropped, rank, false);
	size_t next = 0;

	if (sizes.count != (size_t)rank || offsets.count + dropped.count != (size_t)rank)
		return node_invalid(node, "its options do not fit an input of rank %d", rank);
	read_axes(node, offsets, TRIGA_MAX_RANK, true);
	places = with_new_axes(graph, slice_starts(node, x, sizes), offsets);
	for (int axis = 0; axis < rank && places; axis++) {
		int64_t size = flat_int_at(sizes, axis);
		const struct triga_value *steps;

		if (size < 0 || size > dim_of(x, axis))
			return node_refuse(node, "its slices must fit a static input");
		if (collapsed >> axis & 1)
			continue;
		steps = emit_positions(graph, EMIT_INTS(graph, size),
				       rank_of(places) - 1 - (int)flat_int_at(offsets, next++));
		steps = emit_binary(graph, TRIGA_MUL, steps,
				    emit_extent(graph, x, axis + 1, TO_END));
		places = emit_binary(graph, TRIGA_ADD, places, steps);
	}
	return emit_gather(graph, triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1)), 0, places);
}

/* The flat place in @x of each update, in a shape that broadcasts to theirs; -1 if outside. */
static const struct triga_value *update_places(struct tflite_node *node,
					       const struct triga_value *x,
					       const struct triga_value *updates)
{
	struct triga_graph *graph = node->graph;
	struct flat_vector window = flat_vector(node->options, SCATTER_WINDOW_AXES, FLAT_I64);
	struct flat_vector dropped = flat_vector(node->options, SCATTER_INSERTED_AXES, FLAT_I64);
	const struct triga_value *zero = triga_graph_add_scalar(graph, TRIGA_INT64, 0);
	const struct triga_value *inside = triga_graph_add_scalar(graph, TRIGA_BOOL, true);
	const struct triga_value *starts[TRIGA_MAX_RANK] = { NULL }, *places = zero;
	int rank = tf_rank(graph, x, 1), update_rank = tf_rank(graph, updates, 0);
	uint32_t inserted = read_axes(node, dropped, rank, false);
	size_t next = 0;

	if (window.count + dropped.count != (size_t)rank)
		return node_invalid(node, "its options do not fit an input of rank %d", rank);
	read_axes(node, window, update_rank, true);
	read_starts(node, x, SCATTER_START_AXES, SCATTER_VECTOR_AXIS, starts);
	for (int axis = 0; axis < rank && !triga_graph_status(graph); axis++) {
		const struct triga_value *length = emit_scalar(graph, emit_dim(graph, x, axis));
		const struct triga_value *at =
			starts[axis] ? with_new_axes(graph, starts[axis], window) : zero;

		if (!(inserted >> axis & 1)) {
			int own = (int)flat_int_at(window, next++);
			const struct triga_value *size = emit_dim(graph, updates, own);

			at = emit_binary(graph, TRIGA_ADD, at,
					 emit_positions(graph, size, update_rank - 1 - own));
		}
		inside = emit_binary(graph, TRIGA_AND, inside,
				     emit_binary(graph, TRIGA_LESS_EQUAL, zero, at));
		inside = emit_binary(graph, TRIGA_AND, inside,
				     emit_binary(graph, TRIGA_LESS, at, length));
		places = emit_binary(graph, TRIGA_MUL, places, length);
		places = emit_binary(graph, TRIGA_ADD, places, at);
	}
	return emit_select(graph, inside, places, emit_like(graph, places, -1));
}

/* Updates that fall outside go to a spare element at the end. */
static const struct triga_value *lower_hlo_scatter(struct tflite_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_scatter_attrs attrs = {
		.mode = TRIGA_INDEX_ELEMENTS,
		.combine = node_body(node, SCATTER_BODY),
	};
	const struct triga_value *x = node_input(node, 0), *updates = node_input(node, 2);
	const struct triga_value *places = update_places(node, x, updates);
	const struct triga_value *count = emit_extent(graph, x, 0, TO_END);
	const struct triga_value *flat = triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1));

	places = emit_broadcast(graph, places, emit_dims(graph, updates, 0, TO_END));
	places = triga_graph_add_reshape(graph, places, TRIGA_SHAPE(-1));
	updates = triga_graph_add_reshape(graph, updates, TRIGA_SHAPE(-1));
	flat = tf_fit(graph, flat, 0, emit_with(graph, TRIGA_ADD, count, 1));
	flat = TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, flat, places, updates);
	flat = emit_slice(graph, flat, 0, EMIT_INTS(graph, 0), count);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, flat, emit_dims(graph, x, 0, TO_END));
}

const struct tflite_op tflite_index_ops[] = {
	{ "DYNAMIC_UPDATE_SLICE", lower_update_slice, .moves = true },
	{ "EMBEDDING_LOOKUP", lower_embedding },
	{ "GATHER", lower_gather, OPTIONS(GATHER), .moves = true },
	{ "GATHER_ND", lower_gather_nd, .moves = true },
	{ "REVERSE_SEQUENCE", lower_reverse_sequence, OPTIONS(SEQUENCE), .moves = true },
	{ "SCATTER_ND", lower_scatter_nd, .moves = true },
	{ "SPARSE_TO_DENSE", lower_sparse_to_dense, .moves = true },
	{ "STABLEHLO_GATHER", lower_hlo_gather, OPTIONS(HLO), .moves = true },
	{ "STABLEHLO_SCATTER", lower_hlo_scatter, OPTIONS(SCATTER) },
	{ "UNIQUE", lower_unique },
	{ "WHERE", lower_where },
	{ 0 },
};

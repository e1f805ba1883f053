// SPDX-License-Identifier: MIT
/*
 * Sparse constants. The values are the leaves of a tree that has a level for each axis, and
 * then one for each axis of a block. A level is dense, or lists the children of each parent
 * as compressed rows do. The result is a scatter into zeros, which stays a recipe.
 */
#include <stdlib.h>

#include "tflite/import.h"

#define MAX_LEVELS (2 * TRIGA_MAX_RANK)

enum {
	SPARSITY_ORDER,
	SPARSITY_BLOCK_AXES,
	SPARSITY_LEVELS,
};

enum {
	LEVEL_FORMAT,
	LEVEL_DENSE_SIZE,
	LEVEL_SEGMENTS_TYPE,
	LEVEL_INDICES_TYPE = 4,
};

/* stride: how far a step along the level goes in the dense tensor. */
struct level {
	bool compressed;
	int64_t length;
	int64_t stride;
	struct flat_vector segments;
	struct flat_vector indices;
};

/* places: receives the dense place of each value. */
struct tree {
	struct flat_file *file;
	struct level levels[MAX_LEVELS];
	size_t depth;
	int64_t *places;
	size_t count;
	size_t room;
};

static struct flat_vector index_vector(struct flat_table level, unsigned int type_field)
{
	static const enum flat_type types[] = { FLAT_I32, FLAT_U16, FLAT_U8 };
	int type = flat_byte(level, type_field, 0);

	if (type < 1 || type > 3)
		return (struct flat_vector){ 0 };
	return flat_vector(flat_table(level, type_field + 1), 0, types[type - 1]);
}

/* The inner levels come first, as each takes its length out of an axis of @outer. */
static bool read_levels(struct tree *tree, struct flat_table sparsity, struct triga_shape outer)
{
	struct flat_vector order = flat_vector(sparsity, SPARSITY_ORDER, FLAT_I32);
	struct flat_vector block_axes = flat_vector(sparsity, SPARSITY_BLOCK_AXES, FLAT_I32);
	struct flat_vector tables = flat_vector(sparsity, SPARSITY_LEVELS, FLAT_OFFSET);
	struct triga_view view;
	uint32_t seen = 0;

	tree->depth = outer.rank + block_axes.count;
	if (tree->depth > ARRAY_SIZE(tree->levels) || order.count != tree->depth ||
	    tables.count != tree->depth)
		return false;
	triga_view_dense(&outer, &view);
	for (size_t i = tree->depth; i--;) {
		struct flat_table table = flat_table_at(tables, i);
		struct level *level = &tree->levels[i];
		int64_t axis = flat_int_at(order, i);
		bool inner = i >= (size_t)outer.rank;

		if ((uint64_t)axis >= tree->depth || (seen >> axis & 1))
			return false;
		if (inner ? axis < outer.rank : axis >= outer.rank)
			return false;
		seen |= 1u << axis;
		if (inner)
			axis = flat_int_at(block_axes, axis - outer.rank);
		if (axis < 0 || axis >= outer.rank)
			return false;
		level->compressed = flat_byte(table, LEVEL_FORMAT, 0);
		level->segments = index_vector(table, LEVEL_SEGMENTS_TYPE);
		level->indices = index_vector(table, LEVEL_INDICES_TYPE);
		level->length = level->compressed && !inner ? outer.dims[axis] :
							      flat_int(table, LEVEL_DENSE_SIZE, 0);
		level->stride = view.strides[axis];
		if (level->length < 1 || outer.dims[axis] % level->length ||
		    (!inner && level->length != outer.dims[axis]))
			return false;
		outer.dims[axis] /= level->length;
		view.strides[axis] *= level->length;
	}
	return true;
}

/* Visit the children of the @parent-th node of the level above @depth. */
static bool walk(struct tree *tree, size_t depth, int64_t parent, int64_t place)
{
	const struct level *level = &tree->levels[depth];
	int64_t first, end;

	if (depth == tree->depth) {
		if (tree->count == tree->room)
			return false;
		tree->places[tree->count++] = place;
		return true;
	}
	if (!level->compressed) {
		first = parent * level->length;
		end = first + level->length;
	} else {
		first = flat_int_at(level->segments, parent);
		end = flat_int_at(level->segments, parent + 1);
		if ((uint64_t)parent + 1 >= level->segments.count || first < 0 || end < first ||
		    end - first > level->length || (uint64_t)end > level->indices.count ||
		    first > parent * level->length)
			return false;
	}
	for (int64_t child = first; child < end; child++) {
		int64_t step = level->compressed ? flat_int_at(level->indices, child) :
						   child - first;

		if (step < 0 || step >= level->length || !flat_spend(tree->file, 1) ||
		    !walk(tree, depth + 1, child, place + step * level->stride))
			return false;
	}
	return true;
}

static const struct triga_value *spread(struct triga_graph *graph, const struct tree *tree,
					enum triga_type type, const struct triga_shape *shape,
					struct wire_span data)
{
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ELEMENTS };
	const struct triga_value *values =
		tflite_dense(graph, type, TRIGA_SHAPE((int64_t)tree->count), data);
	const struct triga_value *places = triga_graph_add_ints(graph, tree->places, tree->count);
	const struct triga_value *zero = emit_like(graph, values, 0);
	const struct triga_value *dense =
		emit_broadcast(graph, zero, EMIT_INTS(graph, triga_shape_elements(shape)));

	dense = TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &attrs, dense, places, values);
	return triga_graph_add_reshape(graph, dense, shape);
}

const struct triga_value *tflite_sparse(struct tflite_import *import, struct flat_table sparsity,
					enum triga_type type, const struct triga_shape *shape,
					struct wire_span data)
{
	struct tree tree = {
		.file = &import->file,
		.room = data.bytes * 8 / triga_type_packed_bits(type),
	};
	int64_t elements = triga_shape_elements(shape);
	const struct triga_value *dense = NULL;

	tree.places = tflite_alloc(import, tree.room, sizeof(*tree.places));
	if (tree.places && elements > 0 && elements <= TRIGA_MAX_TENSOR_BYTES &&
	    read_levels(&tree, sparsity, *shape) && walk(&tree, 0, 0, 0))
		dense = spread(import->graph, &tree, type, shape, data);
	else
		triga_graph_fail(import->graph, -EINVAL,
				 "its sparse layout does not fit its shape and data");
	free(tree.places);
	return dense;
}

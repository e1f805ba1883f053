// SPDX-License-Identifier: MIT
/* Ops that pick elements: each gradient goes back to where its element came from. */
#include "rules.h"
#include "train/nodes.h"

void reshape_rule(struct backward *back)
{
	give(back, 0, shaped_like(back->graph, back->dy, back->x));
}

void transpose_rule(struct backward *back)
{
	const struct triga_transpose_attrs *attrs = back->attrs;
	int32_t inverse[TRIGA_MAX_RANK];
	int rank = rank_of(back->x);

	for (int axis = 0; axis < rank; axis++)
		inverse[attrs->rank ? axis_of(back, attrs->perm[axis]) : rank - 1 - axis] = axis;
	give(back, 0, triga_graph_add_transpose(back->graph, back->dy, inverse, rank));
}

/* @x as [outer, @axis, inner]. */
static const struct triga_value *as_rows(struct triga_graph *graph, const struct triga_value *x,
					 int axis)
{
	return triga_graph_add_reshape(graph, x,
				       TRIGA_SHAPE(extent_of(x, 0, axis), dim_of(x, axis),
						   extent_of(x, axis + 1, rank_of(x))));
}

/* Put @step - 1 zeros after each element along @axis. */
static const struct triga_value *thinned(struct triga_graph *graph, const struct triga_value *x,
					 int axis, int64_t step)
{
	struct triga_shape shape = *triga_value_shape(x);
	int64_t outer = extent_of(x, 0, axis + 1), inner = extent_of(x, axis + 1, shape.rank);

	shape.dims[axis] *= step;
	x = triga_graph_add_reshape(graph, x, TRIGA_SHAPE(outer, 1, inner));
	x = padded(graph, x, (int64_t[]){ 0, 0, 0 }, (int64_t[]){ 0, step - 1, 0 });
	return triga_graph_add_reshape(graph, x, &shape);
}

void slice_rule(struct backward *back)
{
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];
	const struct triga_value *dx = back->dy;

	for (int axis = 0; axis < rank_of(back->x); axis++) {
		int64_t count = dim_of(back->y, axis), start, step;

		slice_along(back->node, axis, &start, &step);
		before[axis] = step > 0 ? start : start + (count - 1) * step;
		after[axis] = dim_of(back->x, axis) - before[axis] - count * llabs(step);
		if (step < 0)
			dx = reversed(back->graph, dx, axis);
		if (dx && llabs(step) > 1)
			dx = thinned(back->graph, dx, axis, llabs(step));
	}
	give(back, 0, padded(back->graph, dx, before, after));
}

void broadcast_rule(struct backward *back)
{
	give(back, 0, back->dy);
}

void concat_rule(struct backward *back)
{
	int axis = axis_of(back, ((const struct triga_concat_attrs *)back->attrs)->axis);
	int64_t start = 0;

	for (size_t i = 0; i < triga_node_input_count(back->node); i++) {
		int64_t end = start + dim_of(input_of(back, i), axis);

		if (end > start)
			give(back, i, sliced(back->graph, back->dy, axis, start, end));
		start = end;
	}
}

static const struct triga_value *scatter(struct triga_graph *graph,
					 const struct triga_scatter_attrs *attrs,
					 const struct triga_value *x,
					 const struct triga_value *indices,
					 const struct triga_value *updates)
{
	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, attrs, x, indices, updates);
}

static const struct triga_value *zeros(struct triga_graph *graph, const struct triga_value *like,
				       int64_t first, int64_t second, int64_t third)
{
	return triga_graph_add_node(
		graph, TRIGA_OP_BROADCAST, NULL, 0,
		TRIGA_INPUTS(number_like(graph, like, 0), INTS(graph, first, second, third)), NULL);
}

const struct triga_value *summed_by_index(struct triga_graph *graph, const struct triga_value *rows,
					  const struct triga_value *indices, int64_t length)
{
	struct triga_scatter_attrs attrs = { .mode = TRIGA_INDEX_ND, .combine = TRIGA_ADD };
	const struct triga_value *sums =
		zeros(graph, rows, length, dim_of(rows, 0), dim_of(rows, 2));

	indices = triga_graph_add_reshape(graph, indices, TRIGA_SHAPE(dim_of(rows, 1), 1));
	sums = scatter(graph, &attrs, sums, indices, swapped(graph, rows, 0, 1));
	return swapped(graph, sums, 0, 1);
}

const struct triga_value *summed_by_element(struct triga_graph *graph, const struct triga_value *dy,
					    const struct triga_value *indices, int axis,
					    const struct triga_value *like)
{
	struct triga_scatter_attrs attrs = { TRIGA_INDEX_ELEMENTS, axis, TRIGA_ADD };

	return scatter(graph, &attrs, zeros_like(graph, like), indices, dy);
}

/* Each element's place in @x, as int64. */
static const struct triga_value *positions_in(struct triga_graph *graph,
					      const struct triga_value *x)
{
	const struct triga_value *count =
		triga_graph_add_scalar(graph, TRIGA_INT64, (double)elements_of(x));

	return shaped_like(graph, counting(graph, count), x);
}

/* For any such op: on the positions of x's elements, it tells where each of its own is from. */
static void give_by_positions(struct backward *back, size_t attrs_bytes)
{
	struct triga_graph *graph = back->graph;
	const struct triga_value *inputs[] = {
		positions_in(graph, back->x),
		input_of(back, 1),
		NULL,
		input_of(back, 3),
	};
	const struct triga_value *positions = triga_graph_add_node(graph, triga_node_op(back->node),
								   back->attrs, attrs_bytes, inputs,
								   inputs[3] ? 4 : 2, NULL);
	const struct triga_value *rows =
		triga_graph_add_reshape(graph, back->dy, TRIGA_SHAPE(1, elements_of(back->y), 1));

	rows = summed_by_index(graph, rows, positions, elements_of(back->x));
	give(back, 0, shaped_like(graph, rows, back->x));
}

void pad_rule(struct backward *back)
{
	const struct triga_pad_attrs *attrs = back->attrs;
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];
	struct triga_graph *graph = back->graph;
	const struct triga_value *dx, *all, *inner;

	if (attrs->mode != TRIGA_PAD_CONSTANT) {
		give_by_positions(back, sizeof(*attrs));
		return;
	}
	triga_node_pads(back->node, before, after);
	for (int axis = 0; axis < rank_of(back->x); axis++) {
		before[axis] = -before[axis];
		after[axis] = -after[axis];
	}
	dx = padded(graph, back->dy, before, after);
	give(back, 0, dx);
	all = collapsed(graph, TRIGA_REDUCE_SUM, back->dy, all_axes(back->dy));
	inner = collapsed(graph, TRIGA_REDUCE_SUM, dx, all_axes(dx));
	give(back, 2, subtract(graph, all, inner));
}

void gather_rule(struct backward *back)
{
	const struct triga_gather_attrs *attrs = back->attrs;
	const struct triga_value *indices = input_of(back, 1), *x = back->x, *rows;
	struct triga_graph *graph = back->graph;
	int axis = axis_of(back, attrs->axis);

	if (wants(back, 1)) {
		refuse(back);
	} else if (attrs->mode == TRIGA_INDEX_ELEMENTS) {
		give(back, 0, summed_by_element(graph, back->dy, indices, axis, x));
	} else if (attrs->mode == TRIGA_INDEX_ND) {
		give_by_positions(back, sizeof(*attrs));
	} else {
		rows = triga_graph_add_reshape(graph, back->dy,
					       TRIGA_SHAPE(extent_of(x, 0, axis),
							   elements_of(indices),
							   extent_of(x, axis + 1, rank_of(x))));
		rows = summed_by_index(graph, rows, indices, dim_of(x, axis));
		give(back, 0, shaped_like(graph, rows, x));
	}
}

/* Of the updates that replace one element, only the last counts. */
static const struct triga_value *lasting_updates(struct backward *back,
						 const struct triga_gather_attrs *picking)
{
	const struct triga_value *indices = input_of(back, 1), *updates = input_of(back, 2);
	struct triga_graph *graph = back->graph;
	const struct triga_value *numbers = positions_in(graph, updates);
	const struct triga_value *owners =
		spread_like(graph, number_like(graph, numbers, 0), back->x);

	owners = scatter(graph, back->attrs, owners, indices, numbers);
	owners = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, picking, owners, indices);
	return triga_graph_add_binary(graph, TRIGA_EQUAL, owners, numbers);
}

void scatter_rule(struct backward *back)
{
	const struct triga_scatter_attrs *attrs = back->attrs;
	struct triga_gather_attrs picking = { attrs->mode, attrs->axis };
	const struct triga_value *indices = input_of(back, 1), *dx = back->dy, *updates;
	struct triga_graph *graph = back->graph;

	if (wants(back, 1) || (attrs->combine && attrs->combine != TRIGA_ADD)) {
		refuse(back);
		return;
	}
	updates = TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &picking, back->dy, indices);
	if (!attrs->combine) {
		dx = scatter(graph, attrs, dx, indices, zeros_like(graph, updates));
		updates = choose(graph, lasting_updates(back, &picking), updates,
				 number_like(graph, updates, 0));
	}
	give(back, 0, dx);
	give(back, 2, updates);
}

/* The taps of a resize along one axis, as many for each output as the one with the most has. */
struct taps {
	int64_t *indices;
	double *weights;
	int64_t each;
	bool move;
};

static void read_taps(const struct backward *back, int axis, struct taps *taps)
{
	int64_t count = dim_of(back->y, axis), indices[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];

	taps->move = count != dim_of(back->x, axis);
	for (int64_t i = 0; i < count; i++) {
		int64_t used = triga_node_resize_taps(back->node, axis, i, indices, weights);

		taps->each = used > taps->each ? used : taps->each;
		for (int64_t tap = 0; tap < used; tap++) {
			taps->indices[tap * count + i] = indices[tap];
			taps->weights[tap * count + i] = weights[tap];
			taps->move |= indices[tap] == i ? weights[tap] != 1 : weights[tap] != 0;
		}
	}
}

static const struct triga_value *resized_back(struct backward *back, const struct triga_value *dy,
					      int axis, const struct taps *taps)
{
	struct triga_graph *graph = back->graph;
	struct triga_shape shape = *triga_value_shape(dy);
	const struct triga_value *rows = as_rows(graph, dy, axis), *weights;
	int64_t outer = dim_of(rows, 0), count = dim_of(rows, 1), inner = dim_of(rows, 2);

	weights = triga_graph_add_constant(graph, TRIGA_FLOAT64, TRIGA_SHAPE(taps->each, count, 1),
					   taps->weights, 0);
	rows = triga_graph_add_reshape(graph, rows, TRIGA_SHAPE(outer, 1, count, inner));
	rows = multiply(graph, rows, triga_graph_add_cast(graph, weights, triga_value_type(dy)));
	rows = triga_graph_add_reshape(graph, rows, TRIGA_SHAPE(outer, taps->each * count, inner));
	shape.dims[axis] = dim_of(back->x, axis);
	rows = summed_by_index(graph, rows,
			       triga_graph_add_ints(graph, taps->indices, taps->each * count),
			       shape.dims[axis]);
	return triga_graph_add_reshape(graph, rows, &shape);
}

void resize_rule(struct backward *back)
{
	const struct triga_value *dx = back->dy;

	for (int axis = 0; dx && axis < rank_of(back->x); axis++) {
		size_t room = dim_of(back->y, axis) * TRIGA_MAX_RESIZE_TAPS;
		struct taps taps = { calloc(room, sizeof(int64_t)), calloc(room, sizeof(double)) };

		if (taps.indices && taps.weights)
			read_taps(back, axis, &taps);
		else
			triga_graph_fail(back->graph, -ENOMEM, "out of memory");
		if (taps.move)
			dx = resized_back(back, dx, axis, &taps);
		free(taps.indices);
		free(taps.weights);
	}
	give(back, 0, dx);
}

// SPDX-License-Identifier: MIT
/* Random numbers, shapes and pieces of graphs. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "trial.h"

int64_t pick(struct trial *trial, int64_t low, int64_t high)
{
	/* Knuth's MMIX generator; its high bits are the good ones. */
	trial->state = trial->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return low + (int64_t)((trial->state >> 33) % (uint64_t)(high - low + 1));
}

bool one_in(struct trial *trial, int chances)
{
	return pick(trial, 1, chances) == 1;
}

float pick_float(struct trial *trial)
{
	return (float)pick(trial, -(1 << 22), 1 << 22) / (1 << 22);
}

void pick_bytes(struct trial *trial, uint8_t *bytes, size_t count)
{
	static const uint8_t extremes[] = { 0x00, 0x7f, 0x80, 0xff };
	int64_t kind = pick(trial, 0, 7);
	uint8_t first = PICK_OF(trial, extremes);

	for (size_t i = 0; i < count; i++) {
		if (kind == 0)
			bytes[i] = first;
		else
			bytes[i] = kind < 3 ? PICK_OF(trial, extremes) :
					      (uint8_t)pick(trial, 0, 255);
	}
}

int64_t pick_length(struct trial *trial, int64_t most)
{
	int64_t length = 8 * pick(trial, 1, most / 8 + 1) + pick(trial, -1, 1);

	if (one_in(trial, 3))
		length = pick(trial, 1, 9);
	else if (one_in(trial, 2))
		length = pick(trial, 1, most);
	return length < most ? length : most;
}

struct triga_shape pick_shape(struct trial *trial, int least_rank, int most_rank)
{
	struct triga_shape shape = { .rank = (int32_t)pick(trial, least_rank, most_rank) };
	int64_t room = one_in(trial, 8) ? 60000 : 3000;

	for (int axis = shape.rank - 1; axis >= 0; axis--) {
		int64_t most = axis == shape.rank - 1 || one_in(trial, 2) ? 150 : 5;

		shape.dims[axis] = pick_length(trial, most < room ? most : room);
		room /= shape.dims[axis];
	}
	return shape;
}

void pick_perm(struct trial *trial, int rank, int32_t *perm)
{
	for (int axis = 0; axis < rank; axis++) {
		int64_t other = pick(trial, 0, axis);

		perm[axis] = axis;
		perm[axis] = perm[other];
		perm[other] = axis;
	}
}

struct triga_unary_attrs pick_activation(struct trial *trial)
{
	static const struct triga_unary_attrs activations[] = {
		{ TRIGA_IDENTITY },
		{ TRIGA_IDENTITY },
		{ TRIGA_CLIP, 0, INFINITY },
		{ TRIGA_CLIP, -0.5f, 1 },
		{ TRIGA_LEAKY_RELU, 0.1f },
		{ TRIGA_SILU },
		{ TRIGA_GELU },
		{ TRIGA_COS },
	};

	return PICK_OF(trial, activations);
}

trial_value add_input(struct trial *trial, const struct triga_shape *shape)
{
	char name[32];

	snprintf(name, sizeof(name), "input%zu", triga_graph_input_count(trial->graph));
	return triga_graph_add_input(trial->graph, name, TRIGA_FLOAT32, shape);
}

trial_value add_constant(struct trial *trial, const struct triga_shape *shape, float scale)
{
	int64_t count = triga_shape_elements(shape);
	float *data = malloc((count + 1) * sizeof(float));
	trial_value constant;

	for (int64_t i = 0; i < count; i++)
		data[i] = pick_float(trial) * scale;
	constant = triga_graph_add_constant(trial->graph, TRIGA_FLOAT32, shape, data, 0);
	free(data);
	return constant;
}

trial_value add_slice(struct trial *trial, trial_value x, int64_t axis, int64_t start, int64_t end,
		      int64_t step)
{
	struct triga_graph *graph = trial->graph;

	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, triga_graph_add_ints(graph, &start, 1),
						 triga_graph_add_ints(graph, &end, 1),
						 triga_graph_add_ints(graph, &axis, 1),
						 triga_graph_add_ints(graph, &step, 1)),
				    NULL);
}

trial_value add_concat(struct trial *trial, int axis, trial_value a, trial_value b)
{
	struct triga_concat_attrs attrs = { axis };

	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_CONCAT, &attrs, a, b);
}

trial_value add_number(struct trial *trial, enum triga_binary kind, trial_value x, double number)
{
	return triga_graph_add_binary(trial->graph, kind, x,
				      triga_graph_add_scalar(trial->graph, TRIGA_FLOAT32, number));
}

trial_value add_reduce(struct trial *trial, trial_value x, enum triga_reduce kind, uint32_t axes,
		       bool keep)
{
	struct triga_reduce_attrs attrs = { kind, keep };
	int64_t listed[TRIGA_MAX_RANK];
	size_t count = 0;

	for (int axis = 0; axis < TRIGA_MAX_RANK; axis++) {
		if (axes >> axis & 1)
			listed[count++] = axis;
	}
	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_REDUCE, &attrs, x,
			      triga_graph_add_ints(trial->graph, listed, count));
}

static int pick_axis(struct trial *trial, int rank)
{
	return one_in(trial, 3) ? (int)pick(trial, 0, rank - 1) : rank - 1;
}

trial_value add_source(struct trial *trial, const struct triga_shape *shape)
{
	int64_t way = pick(trial, 0, shape->rank ? 7 : 1), start = pick(trial, 0, 3);
	int axis = shape->rank ? pick_axis(trial, shape->rank) : 0;
	struct triga_shape other = *shape;
	int32_t perm[TRIGA_MAX_RANK];

	switch (way) {
	case 1:
	case 2:
		return triga_graph_add_unary(trial->graph, TRIGA_NEG, add_input(trial, shape));
	case 3:
		other.dims[axis] += start + pick(trial, 0, 2);
		return add_slice(trial, add_input(trial, &other), axis, start,
				 start + shape->dims[axis], 1);
	case 4:
		other.dims[axis] *= 2;
		if (one_in(trial, 2))
			return add_slice(trial, add_input(trial, &other), axis, -1, INT64_MIN, -2);
		return add_slice(trial, add_input(trial, &other), axis, 0, INT64_MAX, 2);
	case 5:
		pick_perm(trial, shape->rank, perm);
		for (int i = 0; i < shape->rank; i++)
			other.dims[perm[i]] = shape->dims[i];
		return triga_graph_add_transpose(trial->graph, add_input(trial, &other), perm,
						 shape->rank);
	case 6:
		other.dims[axis] = one_in(trial, 2) ? 1 : shape->dims[axis];
		return triga_graph_add_node(
			trial->graph, TRIGA_OP_BROADCAST, NULL, 0,
			TRIGA_INPUTS(add_input(trial, &other),
				     triga_graph_add_ints(trial->graph, shape->dims, shape->rank)),
			NULL);
	default:
		return add_input(trial, shape);
	}
}

void add_sink(struct trial *trial, trial_value x)
{
	struct triga_shape other = *triga_value_shape(x);
	int64_t way = pick(trial, 0, other.rank > 0 ? 4 : 1);
	int32_t perm[TRIGA_MAX_RANK];

	if (way == 1) {
		x = add_reduce(trial, x, TRIGA_REDUCE_SUM, 0, true);
	} else if (way == 2 || way == 3) {
		int axis = pick_axis(trial, other.rank);
		trial_value filler;

		other.dims[axis] = pick(trial, 1, 3);
		filler = add_constant(trial, &other, 1e-3f);
		x = way == 2 ? add_concat(trial, axis, filler, x) :
			       add_concat(trial, axis, x, filler);
	} else if (way == 4 && one_in(trial, 2)) {
		pick_perm(trial, other.rank, perm);
		x = triga_graph_add_transpose(trial->graph, x, perm, other.rank);
	}
	triga_graph_add_output(trial->graph, x);
}

// SPDX-License-Identifier: MIT
/* The short forms that a front is built of. */
#include "front.h"

void *front_allocate(const struct front *front, size_t count, size_t bytes_each)
{
	void *memory = calloc(count ?: 1, bytes_each);

	if (!memory)
		triga_graph_fail(front->graph, -ENOMEM, "out of memory");
	return memory;
}

static const struct triga_value *one_int(struct triga_graph *graph, int64_t number)
{
	return triga_graph_add_ints(graph, &number, 1);
}

const struct triga_value *front_take(const struct front *front, const struct triga_value *x,
				     int axis, const int32_t *indices, size_t count)
{
	struct triga_gather_attrs gather = { TRIGA_INDEX_AXIS, axis };
	int64_t step = count > 1 ? indices[1] - indices[0] : 1;
	struct triga_graph *graph = front->graph;
	bool even = step > 0;

	for (size_t i = 1; i < count; i++)
		even &= indices[i] - indices[i - 1] == step;
	if (!even)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &gather, x,
				      triga_graph_add_constant(graph, TRIGA_INT32,
							       TRIGA_SHAPE((int64_t)count), indices,
							       0));
	if (triga_value_shape(x)->dims[axis] == (int64_t)count)
		return x;
	/* A slice is a mere view on most devices. */
	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, one_int(graph, indices[0]),
						 one_int(graph, indices[count - 1] + 1),
						 one_int(graph, axis), one_int(graph, step)),
				    NULL);
}

const struct triga_value *front_by_channel(const struct front *front, enum triga_binary kind,
					   const struct triga_value *x, const float *numbers)
{
	int64_t channels = front->colours.channels;
	bool changes = triga_value_shape(x)->dims[0] != channels;

	for (int i = 0; i < channels; i++)
		changes |= numbers[i] != (kind == TRIGA_MUL ? 1.f : 0.f);
	if (!changes)
		return x;
	return triga_graph_add_binary(front->graph, kind, x,
				      triga_graph_add_constant(front->graph, TRIGA_FLOAT32,
							       TRIGA_SHAPE(channels, 1, 1), numbers,
							       0));
}

const struct triga_value *front_clip(const struct front *front, const struct triga_value *x,
				     float low, float high)
{
	struct triga_unary_attrs clip = { TRIGA_CLIP, low, high };

	return TRIGA_ADD_NODE(front->graph, TRIGA_OP_UNARY, &clip, x);
}

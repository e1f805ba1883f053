// SPDX-License-Identifier: MIT
/* The nodes that resample, fill and normalise. They follow the taps that job.c uses. */
#include "front.h"
#include "taps.h"

/* Each tap is three nodes. */
#define MOST_TAPS 1024

/* List the pixels that @taps read, and let its indices count in that list. */
static void list_picks(const struct front *front, struct taps *taps, struct picks *picks)
{
	size_t span = taps->highest + 1 - taps->lowest, total = taps->count * taps->pitch;
	int32_t *places = front_allocate(front, span, sizeof(*places));

	picks->at = front_allocate(front, span, sizeof(*picks->at));
	if (places && picks->at) {
		for (size_t i = 0; i < total; i++)
			places[taps->indices[i] - taps->lowest] = 1;
		for (size_t i = 0; i < span; i++) {
			if (!places[i])
				continue;
			places[i] = (int32_t)picks->count;
			picks->at[picks->count++] = taps->lowest + (int32_t)i;
		}
		for (size_t i = 0; i < total; i++)
			taps->indices[i] = places[taps->indices[i] - taps->lowest];
	}
	free(places);
}

static const struct triga_value *blend(const struct front *front, const struct triga_value *x,
				       int axis, const struct taps *taps)
{
	struct triga_shape shape = { .rank = 3, .dims = { 1, 1, 1 } };
	struct triga_graph *graph = front->graph;
	const struct triga_value *sum = NULL;

	shape.dims[axis] = (int64_t)taps->outputs;
	for (size_t at = 0; at < taps->count * taps->pitch; at += taps->pitch) {
		const struct triga_value *term =
			front_take(front, x, axis, taps->indices + at, taps->outputs);

		if (taps->count > 1)
			term = triga_graph_add_binary(
				graph, TRIGA_MUL, term,
				triga_graph_add_constant(graph, TRIGA_FLOAT32, &shape,
							 taps->weights + at, 0));
		sum = sum ? triga_graph_add_binary(graph, TRIGA_ADD, sum, term) : term;
	}
	return sum;
}

static const struct triga_value *reorder(const struct front *front, const struct triga_value *x,
					 int32_t first, int32_t second, int32_t third)
{
	return triga_graph_add_transpose(front->graph, x, (int32_t[]){ first, second, third }, 3);
}

/* A pad has one value for all channels, so the fill is made zero for it. */
static const struct triga_value *add_margins(const struct front *front, const struct triga_value *x)
{
	const struct axis *axes = front->route.axes;
	int64_t pads[6] = { 0 };

	if (axes[X].count == axes[X].size && axes[Y].count == axes[Y].size)
		return x;
	for (int i = 0; i < AXES; i++) {
		pads[2 - i] = axes[i].before;
		pads[5 - i] = axes[i].size - axes[i].count - axes[i].before;
	}
	x = front_by_channel(front, TRIGA_SUB, x, front->route.how.fill);
	x = TRIGA_ADD_NODE(front->graph, TRIGA_OP_PAD, &(struct triga_pad_attrs){ 0 }, x,
			   triga_graph_add_ints(front->graph, pads, ARRAY_SIZE(pads)));
	return front_by_channel(front, TRIGA_ADD, x, front->route.how.fill);
}

static const struct triga_value *resample(const struct front *front)
{
	struct picks picks[AXES] = { 0 };
	struct taps taps[AXES] = { 0 };
	const struct triga_value *x = NULL;

	for (int i = 0; i < AXES && !triga_graph_status(front->graph); i++) {
		int err = taps_make(&taps[i], route_along(&front->route, i),
				    front->route.how.sampling);

		if (!err && taps[i].count > MOST_TAPS)
			err = FAIL(-E2BIG,
				   "a pixel would blend %zu of a row or column; the limit is %d",
				   taps[i].count, MOST_TAPS);
		if (err)
			triga_graph_fail(front->graph, err, "%s", triga_error());
		else
			list_picks(front, &taps[i], &picks[i]);
	}
	if (!triga_graph_status(front->graph))
		x = blend(front, blend(front, front_read(front, picks), 1, &taps[Y]), 2, &taps[X]);
	for (int i = 0; i < AXES; i++) {
		taps_free(&taps[i]);
		free(picks[i].at);
	}
	return add_margins(front, front->route.transposed ? reorder(front, x, 0, 2, 1) : x);
}

const struct triga_value *front_build(const struct front *front, enum triga_type type)
{
	const struct triga_preprocess *how = &front->route.how;
	const struct triga_value *x = how->warp ? front_warp(front) : resample(front);
	struct triga_graph *graph = front->graph;

	if (how->sampling == TRIGA_SAMPLING_CUBIC || how->sampling == TRIGA_SAMPLING_SMOOTH_CUBIC)
		x = front_clip(front, x, 0, WHITE);
	x = front_by_channel(front, TRIGA_SUB, x, how->mean);
	x = front_by_channel(front, TRIGA_MUL, x, how->scale);
	if (!triga_type_is_float(type))
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_QUANTISE, &(struct triga_quantise_attrs){ type },
				   x, triga_graph_add_scalar(graph, TRIGA_FLOAT32, 1));
	else if (type != TRIGA_FLOAT32)
		x = triga_graph_add_cast(graph, x, type);
	if (front->input.array.layout == TRIGA_NHWC)
		x = reorder(front, x, 1, 2, 0);
	return triga_graph_add_reshape(graph, x, &front->input.shape);
}

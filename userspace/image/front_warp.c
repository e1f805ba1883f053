// SPDX-License-Identifier: MIT
/* A warp as a weighted sum of gathered pixels. Unlike a grid's sampling, GPUs take that. */
#include "front.h"
#include "taps.h"

/* Each takes up to 20 bytes of constants. */
#define MOST_TAPS (1 << 24)

/* The taps of all target pixels: first tap 0 of each, and so on. */
struct samples {
	struct picks points[AXES];
	float *weights;
};

/* Tap @tap along @axis of the source, for the point at @place. Outside, it may have no weight. */
static double find_tap(const struct route *route, int axis, double place, int tap, int32_t *index)
{
	const struct axis *crop = route_along(route, axis);
	int64_t first = crop->first, last = first + crop->length - 1, pixel;
	int taps = route_warp_taps(route);
	double distance;

	place = fmin(fmax(place, (double)(first - taps)), (double)(last + taps));
	pixel = (int64_t)floor(place + (taps == 1 ? 0.5 : 0)) - (taps == 4) + tap;
	/* A tie goes to the later pixel of the mirrored picture, as in kernels/warp.c. */
	pixel -= taps == 1 && crop->mirrored && place + 0.5 == (double)pixel;
	distance = fabs(place - (double)pixel);
	*index = (int32_t)within(pixel, first, last);
	if (*index != pixel && route->how.border == TRIGA_BORDER_FILL)
		return 0;
	if (taps == 4)
		return cubic_weight(distance, OPENCV_CUBIC);
	return taps == 2 ? 1 - distance : 1;
}

static void find_samples(const struct route *route, const struct samples *samples)
{
	size_t width = route->axes[X].size, pixels = width * route->axes[Y].size;
	int taps = route_warp_taps(route);

	for (size_t i = 0; i < pixels; i++) {
		size_t row = i / width;
		struct triga_point point = { (double)(i % width), (double)row };

		triga_matrix_apply(&route->mapping.to_source, &point, 1);
		for (int tap = 0; tap < taps * taps; tap++) {
			size_t at = tap * pixels + i;
			double along =
				find_tap(route, X, point.x, tap % taps, &samples->points[X].at[at]);
			double down =
				find_tap(route, Y, point.y, tap / taps, &samples->points[Y].at[at]);

			samples->weights[at] = (float)(along * down);
		}
	}
}

/* With the fill taken off, what lies outside is zero. */
static const struct triga_value *add_up(const struct front *front, const struct samples *samples)
{
	const struct route *route = &front->route;
	int64_t height = route->axes[Y].size, width = route->axes[X].size;
	int64_t count = (int64_t)samples->points[X].count, channels = front->colours.channels;
	const struct triga_value *x = front_read_points(front, samples->points);
	struct triga_reduce_attrs sum = { TRIGA_REDUCE_SUM };
	struct triga_graph *graph = front->graph;

	x = triga_graph_add_binary(
		graph, TRIGA_MUL, front_by_channel(front, TRIGA_SUB, x, route->how.fill),
		triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(count), samples->weights,
					 0));
	x = triga_graph_add_reshape(graph, x,
				    TRIGA_SHAPE(channels, count / height / width, height, width));
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &sum, x,
			   triga_graph_add_ints(graph, &(int64_t){ 1 }, 1));
	return front_by_channel(front, TRIGA_ADD, x, route->how.fill);
}

const struct triga_value *front_warp(const struct front *front)
{
	const struct route *route = &front->route;
	uint64_t taps = route_warp_taps(route);
	uint64_t count = taps * taps * route->axes[X].size * route->axes[Y].size;
	const struct triga_value *x = NULL;
	struct samples samples;

	if (count > MOST_TAPS) {
		triga_graph_fail(front->graph, -E2BIG,
				 "the warp has %" PRIu64 " taps in all; the limit is %d", count,
				 MOST_TAPS);
		return NULL;
	}
	for (int i = 0; i < AXES; i++)
		samples.points[i] =
			(struct picks){ front_allocate(front, count, sizeof(int32_t)), count };
	samples.weights = front_allocate(front, count, sizeof(*samples.weights));
	if (samples.points[X].at && samples.points[Y].at && samples.weights) {
		find_samples(route, &samples);
		x = add_up(front, &samples);
	}
	free(samples.points[X].at);
	free(samples.points[Y].at);
	free(samples.weights);
	return x;
}

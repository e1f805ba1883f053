// SPDX-License-Identifier: MIT
/* A row of a warp: each lane finds its own place in the source. */
#include <endian.h>

#include "../route.h"
#include "simd.h"

#define MOST_TAPS 4

/* No tap from so far outside the crop reaches it. */
#define FAR_OUTSIDE 4

/* The taps of a vector of pixels along one axis of the source. */
struct side {
	ivec indices[MOST_TAPS]; /* within the crop */
	ivec inside[MOST_TAPS];
	vec weights[MOST_TAPS];
};

SIMD_INLINE void weigh(vec fraction, int taps, vec weights[MOST_TAPS])
{
	vec rest = 1 - fraction;

	weights[0] = taps == 1 ? vec_splat(1) : rest;
	weights[1] = fraction;
	if (taps < 4)
		return;
	/* Keys' cubic, with a coefficient of -0.75. */
	weights[0] = -0.75f * fraction * rest * rest;
	weights[1] = (1.25f * fraction - 2.25f) * fraction * fraction + 1;
	weights[2] = (1.25f * rest - 2.25f) * rest * rest + 1;
	weights[3] = -0.75f * rest * fraction * fraction;
}

/* Places are doubles, since a float has too few bits left for the fraction in a large image. */
SIMD_INLINE void place(const struct triga_matrix *matrix, int32_t x, double y,
		       double places[AXES][LANES])
{
	const double(*m)[3] = matrix->m;

	for (int lane = 0; lane < LANES; lane++) {
		double column = x + lane, scale = 1 / (m[2][0] * column + (m[2][1] * y + m[2][2]));

		places[X][lane] = (m[X][0] * column + (m[X][1] * y + m[X][2])) * scale;
		places[Y][lane] = (m[Y][0] * column + (m[Y][1] * y + m[Y][2])) * scale;
	}
}

SIMD_INLINE void locate(const double places[LANES], const struct axis *axis, int taps,
			struct side *side)
{
	int32_t first = (int32_t)axis->first, last = first + (int32_t)axis->length - 1;
	double origin = first - FAR_OUTSIDE, reach = axis->length + 2.0 * FAR_OUTSIDE;
	int32_t wholes[LANES];
	float fractions[LANES];
	ivec index;

	for (int lane = 0; lane < LANES; lane++) {
		double at = places[lane] + (taps == 1 ? 0.5 : 0) - origin;

		at = at > 0 ? at : 0; /* also for a NaN */
		at = at < reach ? at : reach;
		wholes[lane] = (int32_t)at;
		fractions[lane] = (float)(at - wholes[lane]);
	}
	memcpy(&index, wholes, sizeof(index));
	index += first - FAR_OUTSIDE - (taps == 4);
	/* A tie goes to the later pixel of the mirrored picture. A true lane is -1. */
	if (taps == 1 && axis->mirrored)
		index += vec_load(fractions) == 0;
	weigh(vec_load(fractions), taps, side->weights);
	for_unrolled(int tap = 0; tap < taps; tap++, index += 1) {
		side->indices[tap] =
			ivec_min(ivec_max(index, (ivec){ 0 } + first), (ivec){ 0 } + last);
		side->inside[tap] = side->indices[tap] == index;
	}
}

/*
 * Four bytes from the start of each lane's sample on, in which all its components of that plane
 * lie. At the plane's end the load starts earlier.
 */
SIMD_INLINE uvec load_samples(const struct plane_words *plane, ivec columns, ivec rows)
{
	uvec wanted = (uvec)(rows >> plane->y_shift) * plane->stride +
		      (uvec)(columns >> plane->x_shift) * plane->step;
	uvec offsets = (uvec)ivec_select(wanted < plane->last, (ivec)wanted,
					 (ivec)((uvec){ 0 } + plane->last));
	uvec words = { 0 };

	for_unrolled(int lane = 0; lane < LANES; lane++) {
		uint32_t word;

		memcpy(&word, plane->data + offsets[lane], sizeof(word));
		words[lane] = le32toh(word);
	}
	return words >> (wanted - offsets) * 8;
}

SIMD_INLINE void load_pixels(const struct warp_source *source, bool has_chroma, ivec columns,
			     ivec rows, uvec components[TRIGA_MAX_CHANNELS])
{
	uvec samples = { 0 };

	for_unrolled(int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
		if (!i || (has_chroma && i < COLOURS && source->loads[i].data))
			samples = load_samples(&source->loads[i], columns, rows);
		components[i] = samples >> source->shifts[i];
	}
}

SIMD_INLINE void warp_row(struct warp_source source, const struct route *route,
			  struct colours colours, bool has_chroma, uint32_t y, int taps,
			  float *line, size_t pitch)
{
	const struct triga_matrix matrix = route->mapping.to_source;
	int32_t repeats_edge = -(route->how.border == TRIGA_BORDER_EDGE);
	ivec fills[TRIGA_MAX_CHANNELS];

	for_unrolled(int i = 0; i < TRIGA_MAX_CHANNELS; i++)
		fills[i] = (ivec)vec_splat(route->how.fill[channel_of(&colours, i)]);
	for (int32_t x = 0; x < (int32_t)route->axes[X].size; x += LANES) {
		vec sums[TRIGA_MAX_CHANNELS] = { 0 }, channels[TRIGA_MAX_CHANNELS];
		uvec components[TRIGA_MAX_CHANNELS];
		double places[AXES][LANES];
		struct side sides[AXES];

		place(&matrix, x, y, places);
		for_unrolled(int axis = 0; axis < AXES; axis++)
			locate(places[axis], route_along(route, axis), taps, &sides[axis]);
		for (int tap = 0; tap < taps * taps; tap++) {
			int along = tap % taps, down = tap / taps;
			ivec inside = (sides[X].inside[along] & sides[Y].inside[down]) |
				      repeats_edge;
			vec weight = sides[X].weights[along] * sides[Y].weights[down];

			load_pixels(&source, has_chroma, sides[X].indices[along],
				    sides[Y].indices[down], components);
			to_channels(&colours, has_chroma, false, components, channels);
			for_unrolled(int i = 0; i < TRIGA_MAX_CHANNELS; i++)
				sums[i] = vec_fma((vec)ivec_select(inside, (ivec)channels[i],
								   fills[i]),
						  weight, sums[i]);
		}
		store_channels(&colours, false, sums, line + x, pitch);
	}
}

void KERNEL(image_warp)(const struct warp_source *source, const struct route *route,
			const struct colours *colours, uint32_t y, float *line, size_t pitch)
{
	if (route_warp_taps(route) == 1)
		warp_row(*source, route, *colours, colours->has_chroma, y, 1, line, pitch);
	else if (route_warp_taps(route) == 4)
		warp_row(*source, route, *colours, colours->has_chroma, y, 4, line, pitch);
	else if (colours->has_chroma)
		warp_row(*source, route, *colours, true, y, 2, line, pitch);
	else
		warp_row(*source, route, *colours, false, y, 2, line, pitch);
}

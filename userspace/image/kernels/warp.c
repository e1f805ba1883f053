// SPDX-License-Identifier: MIT
/* A row of a warp: each lane finds its own place in the source. */
#include "../route.h"
#include "simd.h"

#define MOST_TAPS 4

/* No tap from so far outside the crop reaches it. */
#define FAR_OUTSIDE 4

typedef VECTOR_OF(uint32_t) uvec;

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
SIMD_INLINE void locate(const double places[LANES], const struct axis *axis, int taps,
			struct side *side)
{
	int32_t first = (int32_t)axis->first, last = first + (int32_t)axis->length - 1;
	double origin = first - FAR_OUTSIDE, reach = axis->length + 2.0 * FAR_OUTSIDE;
	int32_t wholes[LANES];
	float fractions[LANES];
	ivec index;

	for (int lane = 0; lane < LANES; lane++) {
		double place = places[lane] + (taps == 1 ? 0.5 : 0) - origin;

		place = place > 0 ? place : 0; /* also for a NaN */
		place = place < reach ? place : reach;
		wholes[lane] = (int32_t)place;
		fractions[lane] = (float)(place - wholes[lane]);
	}
	memcpy(&index, wholes, sizeof(index));
	index += first - FAR_OUTSIDE - (taps == 4);
	weigh(vec_load(fractions), taps, side->weights);
	for_unrolled(int tap = 0; tap < taps; tap++, index += 1) {
		ivec zeros = { 0 }, before = index<first, after = index> last;

		side->inside[tap] = ~(before | after);
		side->indices[tap] =
			ivec_select(before, zeros + first, ivec_select(after, zeros + last, index));
	}
}

SIMD_INLINE ivec pick_words(const struct format *format, const uint8_t *rows[LANES][4],
			    ivec columns, bool with_alpha)
{
	const struct component *components = format->components;
	ivec firsts = columns * components[0].step;
	ivec seconds = (columns >> components[1].x_shift) * components[1].step;
	uvec words = { 0 };

	for_unrolled(int lane = 0; lane < LANES; lane++) {
		const uint8_t **row = rows[lane];

		words[lane] = row[0][firsts[lane]] | row[1][seconds[lane]] << 8 |
			      row[2][seconds[lane]] << 16 |
			      (with_alpha ? (uint32_t)row[3][firsts[lane]] << 24 : 0);
	}
	return (ivec)words;
}

SIMD_INLINE void sample(const struct picture *source, const struct route *route,
			const struct colours *colours, const struct side sides[AXES], int taps,
			vec sums[TRIGA_MAX_CHANNELS])
{
	int32_t repeats_edge = -(route->how.border == TRIGA_BORDER_EDGE);

	for (int down = 0; down < taps; down++) {
		const uint8_t *rows[LANES][TRIGA_MAX_CHANNELS];

		for_unrolled(int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
			for (int lane = 0; lane < LANES; lane++)
				rows[lane][i] =
					picture_row(source, i, sides[Y].indices[down][lane]);
		}
		for (int along = 0; along < taps; along++) {
			ivec inside = (sides[X].inside[along] & sides[Y].inside[down]) |
				      repeats_edge;
			vec weight = sides[X].weights[along] * sides[Y].weights[down];
			vec channels[TRIGA_MAX_CHANNELS];

			unpack_words(colours,
				     pick_words(source->format, rows, sides[X].indices[along],
						colours->has_alpha),
				     channels);
			for_unrolled(int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
				ivec fill = (ivec)vec_splat(route->how.fill[i]);

				sums[i] = vec_fma((vec)ivec_select(inside, (ivec)channels[i], fill),
						  weight, sums[i]);
			}
		}
	}
}

SIMD_INLINE void warp_row(const struct picture *source, const struct route *route,
			  const struct colours *colours, uint32_t y, int taps, float *line,
			  size_t pitch)
{
	const struct triga_matrix matrix = route->mapping.to_source;

	for (int32_t x = 0; x < (int32_t)route->axes[X].size; x += LANES) {
		vec sums[TRIGA_MAX_CHANNELS] = { 0 };
		double places[AXES][LANES];
		struct side sides[AXES];

		for (int lane = 0; lane < LANES; lane++) {
			double column = x + lane, point[3];

			for_unrolled(int i = 0; i < 3; i++)
				point[i] = matrix.m[i][0] * column +
					   (matrix.m[i][1] * y + matrix.m[i][2]);
			places[X][lane] = point[0] / point[2];
			places[Y][lane] = point[1] / point[2];
		}
		for_unrolled(int axis = 0; axis < AXES; axis++)
			locate(places[axis], route_along(route, axis), taps, &sides[axis]);
		sample(source, route, colours, sides, taps, sums);
		store_channels(line + x, pitch, colours->channels, sums);
	}
}

void KERNEL(image_warp)(const struct picture *source, const struct route *route,
			const struct colours *colours, uint32_t y, float *line, size_t pitch)
{
	if (route_warp_taps(route) == 1)
		warp_row(source, route, colours, y, 1, line, pitch);
	else if (route_warp_taps(route) == 2)
		warp_row(source, route, colours, y, 2, line, pitch);
	else
		warp_row(source, route, colours, y, 4, line, pitch);
}

// SPDX-License-Identifier: MIT
#include "kernels.h"
#include "taps.h"

/* The pixels from @first to before @end, round @centre. A pixel's edges are whole numbers. */
struct footprint {
	int64_t first, end;
	double centre;
};

static double step_of(const struct axis *axis)
{
	return axis->span / axis->count;
}

/* The distance that a filter takes for 1. */
static double unit_of(const struct axis *axis, enum triga_sampling sampling)
{
	return sampling >= TRIGA_SAMPLING_SMOOTH_LINEAR ? fmax(step_of(axis), 1) : 1;
}

static struct footprint footprint_of(const struct axis *axis, enum triga_sampling sampling,
				     size_t output)
{
	double step = step_of(axis), centre = axis->start + ((double)output + 0.5) * step;
	bool cubic = sampling == TRIGA_SAMPLING_CUBIC || sampling == TRIGA_SAMPLING_SMOOTH_CUBIC;
	double reach = (cubic ? 2 : 1) * unit_of(axis, sampling);
	int64_t first = (int64_t)floor(centre - reach + 0.5);
	int64_t end = (int64_t)floor(centre + reach + 0.5);

	switch (sampling) {
	case TRIGA_SAMPLING_NEAREST:
		/* OpenCV's roundings, which decide where a product is nearly whole. */
		first = (int64_t)(axis->start + (double)output * (1 / (axis->count / axis->span)));
		return (struct footprint){ first, first + 1 };
	case TRIGA_SAMPLING_CENTRE:
		return (struct footprint){ (int64_t)centre, (int64_t)centre + 1 };
	case TRIGA_SAMPLING_AREA:
		return (struct footprint){ (int64_t)floor(centre - step / 2 + 1e-9),
					   (int64_t)ceil(centre + step / 2 - 1e-9), centre };
	case TRIGA_SAMPLING_LINEAR:
	case TRIGA_SAMPLING_CUBIC:
		return (struct footprint){ first, first + (cubic ? 4 : 2), centre };
	default:
		/* Pillow leaves out what is past the edge, where OpenCV repeats the edge. */
		return (struct footprint){ larger(first, 0), smaller(end, axis->length), centre };
	}
}

double cubic_weight(double distance, double a)
{
	if (distance < 1)
		return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
	return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

static double weight_of(const struct axis *axis, enum triga_sampling sampling,
			const struct footprint *footprint, int64_t pixel)
{
	double distance = fabs((double)pixel + 0.5 - footprint->centre) / unit_of(axis, sampling);

	if (pixel >= footprint->end)
		return 0;
	switch (sampling) {
	case TRIGA_SAMPLING_LINEAR:
	case TRIGA_SAMPLING_SMOOTH_LINEAR:
		return distance < 1 ? 1 - distance : 0;
	case TRIGA_SAMPLING_CUBIC:
		return cubic_weight(distance, OPENCV_CUBIC);
	case TRIGA_SAMPLING_SMOOTH_CUBIC:
		return cubic_weight(distance, PILLOW_CUBIC);
	case TRIGA_SAMPLING_AREA:
		return fmin((step_of(axis) + 1) / 2 - distance, fmin(step_of(axis), 1));
	default:
		return 1;
	}
}

static void fill_output(struct taps *taps, const struct axis *axis, enum triga_sampling sampling,
			size_t output)
{
	struct footprint footprint = footprint_of(axis, sampling, smaller(output, axis->count - 1));
	double total = 0;

	for (size_t tap = 0; tap < taps->count; tap++) {
		int64_t pixel = footprint.first + (int64_t)tap, last = axis->length - 1;
		double weight = weight_of(axis, sampling, &footprint, pixel);
		int32_t index;

		pixel = within(pixel, 0, last);
		index = (int32_t)(axis->first + (axis->mirrored ? last - pixel : pixel));
		taps->indices[tap * taps->pitch + output] = index;
		taps->weights[tap * taps->pitch + output] = (float)weight;
		taps->lowest = (int32_t)smaller(taps->lowest, index);
		taps->highest = (int32_t)larger(taps->highest, index);
		total += weight;
	}
	for (size_t tap = 0; tap < taps->count; tap++)
		taps->weights[tap * taps->pitch + output] /= (float)total;
}

int taps_make(struct taps *taps, const struct axis *axis, enum triga_sampling sampling)
{
	bool varies;

	*taps = (struct taps){ 1, axis->count, whole_vectors(axis->count), .lowest = INT32_MAX };
	if (axis->span == axis->count && axis->start == floor(axis->start))
		sampling = TRIGA_SAMPLING_CENTRE;
	/* Only these vary in their number of taps. */
	varies = sampling >= TRIGA_SAMPLING_AREA && sampling != TRIGA_SAMPLING_CENTRE;
	for (size_t i = 0; i < (varies ? taps->outputs : 1); i++) {
		struct footprint footprint = footprint_of(axis, sampling, i);

		taps->count = larger((int64_t)taps->count, footprint.end - footprint.first);
	}
	taps->count += taps->count == FEW_TAPS - 1; /* the kernels take 1, 2 or 4 */
	taps->indices = reallocarray(NULL, taps->count * taps->pitch, sizeof(*taps->indices));
	taps->weights = reallocarray(NULL, taps->count * taps->pitch, sizeof(*taps->weights));
	if (!taps->indices || !taps->weights)
		return NO_MEMORY();
	for (size_t i = 0; i < taps->pitch; i++)
		fill_output(taps, axis, sampling, i);
	return 0;
}

void taps_free(struct taps *taps)
{
	free(taps->indices);
	free(taps->weights);
}

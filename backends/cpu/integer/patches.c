// SPDX-License-Identifier: MIT
/* Where the taps of windows lie, and copying windows into rows. */
#include "integer.h"

/* The outputs from *@first to *@end have their @tap inside the input. */
static void tap_inside(const struct extent *extent, int64_t tap, int64_t *first, int64_t *end)
{
	int64_t start = extent_at(extent, 0, tap);

	*end = min64((int64_t)divide_up(max64(extent->in - start, 0), extent->stride), extent->out);
	*first = min64((int64_t)divide_up(max64(-start, 0), extent->stride), *end);
}

void extent_inside(const struct extent *extent, int64_t *first, int64_t *end)
{
	int64_t unused;

	tap_inside(extent, 0, first, &unused);
	tap_inside(extent, extent->window - 1, &unused, end);
	*end = max64(*end, *first);
}

int64_t input_line(const struct geometry *geometry, int64_t line, int64_t tap)
{
	const struct extent *depth = &geometry->depth, *height = &geometry->height;
	int64_t plane = line / height->out;
	int64_t y = extent_at(height, line % height->out, tap % height->window);
	int64_t z = extent_at(depth, plane % depth->out, tap / height->window);

	if (y < 0 || y >= height->in || z < 0 || z >= depth->in)
		return -1;
	return (plane / depth->out * depth->in + z) * height->in + y;
}

/**
 * struct strip - One row of the windows of some neighbouring outputs.
 * @line: the input's; NULL in the padding.
 * @to: where that row of output @first goes.
 */
struct strip {
	const struct patches *patches;
	const uint8_t *line;
	int64_t channels;
	int64_t first;
	uint8_t *to;
};

/* For the outputs from @first to @end, copy @taps from @tap on, or else padding. */
static void copy_taps(const struct strip *strip, int64_t first, int64_t end, int64_t tap,
		      int64_t taps, bool is_inside)
{
	const struct patches *patches = strip->patches;
	const struct extent *width = &patches->geometry->width;
	struct byte_copy_args args = {
		.rows = end - first,
		.length = taps * strip->channels,
		.from = patches->padding,
		.to_stride = patches->row_bytes,
		.flip = patches->flip,
	};

	if (first >= end || !taps)
		return;
	args.to = strip->to + (first - strip->first) * patches->row_bytes +
		  tap * strip->channels * (int64_t)patches->kernels->a_bytes;
	if (is_inside) {
		args.from = strip->line + extent_at(width, first, tap) * patches->pixel_stride;
		args.from_stride = width->stride * patches->pixel_stride;
	}
	patches->kernels->copy(&args);
}

static void copy_by_taps(const struct strip *strip, int64_t first, int64_t end)
{
	const struct extent *width = &strip->patches->geometry->width;

	for (int64_t tap = 0; tap < width->window; tap++) {
		int64_t low, high;

		tap_inside(width, tap, &low, &high);
		low = min64(max64(low, first), end);
		high = min64(max64(high, low), end);
		copy_taps(strip, first, low, tap, 1, false);
		copy_taps(strip, low, high, tap, 1, true);
		copy_taps(strip, high, end, tap, 1, false);
	}
}

/* Where a window's taps are one run of memory. */
static void copy_by_windows(const struct strip *strip, int64_t first, int64_t end)
{
	const struct extent *width = &strip->patches->geometry->width;
	int64_t low, high;

	for (int64_t x = first; x < end; x++) {
		extent_taps(width, x, &low, &high);
		copy_taps(strip, x, x + 1, 0, low, false);
		copy_taps(strip, x, x + 1, low, high - low, true);
		copy_taps(strip, x, x + 1, high, width->window - high, false);
	}
}

void patches_copy(const struct patches *patches, int64_t first_pixel, int64_t count, uint8_t *to)
{
	const struct geometry *geometry = patches->geometry;
	const struct extent *width = &geometry->width;
	struct strip strip = { patches, .channels = geometry->in_channels / geometry->groups };
	int64_t strip_bytes = width->window * strip.channels * (int64_t)patches->kernels->a_bytes;
	bool taps_join = width->dilation * patches->pixel_stride == strip.channels;
	int64_t first_inside, end_inside;

	extent_inside(width, &first_inside, &end_inside);
	strip.first = first_pixel % width->out;
	for (int64_t line = first_pixel / width->out; count > 0; line++, strip.first = 0) {
		int64_t end = min64(strip.first + count, width->out);
		int64_t low = min64(max64(first_inside, strip.first), end);
		int64_t high = min64(max64(end_inside, low), end);

		for (int64_t row = 0; row < geometry->depth.window * geometry->height.window;
		     row++) {
			int64_t source = input_line(geometry, line, row);

			strip.to = to + row * strip_bytes;
			strip.line = source < 0 ? NULL :
						  patches->in + source * width->in *
									patches->pixel_stride;
			if (!strip.line) {
				copy_taps(&strip, strip.first, end, 0, width->window, false);
			} else if (!taps_join) {
				copy_by_taps(&strip, strip.first, end);
			} else {
				copy_by_windows(&strip, strip.first, low);
				copy_taps(&strip, low, high, 0, width->window, true);
				copy_by_windows(&strip, high, end);
			}
		}
		to += (end - strip.first) * patches->row_bytes;
		count -= end - strip.first;
	}
}

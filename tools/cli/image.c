// SPDX-License-Identifier: MIT
/* Images in memory: their orientation and their resampling. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "image.h"

#define EXIF_ENTRY_BYTES 12
#define EXIF_ORIENTATION_TAG 0x0112

int image_allocate(struct image *image, int64_t width, int64_t height)
{
	if (width < 1 || height < 1 || width > IMAGE_MAX_PIXELS / height)
		return triga_fail(-E2BIG,
				  "an image of %" PRId64 "x%" PRId64
				  " is outside the limit of 1 to %d pixels",
				  width, height, IMAGE_MAX_PIXELS);
	image->memory = malloc(width * height * IMAGE_COLOURS);
	image->origin = image->memory;
	image->width = width;
	image->height = height;
	image->x_stride = IMAGE_COLOURS;
	image->y_stride = width * IMAGE_COLOURS;
	return image->memory ? 0 : fail_no_memory();
}

static void transpose(struct image *image)
{
	struct image before = *image;

	image->width = before.height;
	image->height = before.width;
	image->x_stride = before.y_stride;
	image->y_stride = before.x_stride;
}

static void mirror(struct image *image)
{
	image->origin += (image->width - 1) * image->x_stride;
	image->x_stride = -image->x_stride;
}

/* An integer of @width bytes at @offset, in the structure's byte order; 0 past its end. */
static uint32_t exif_integer(const uint8_t *exif, size_t bytes, uint64_t offset, size_t width)
{
	uint32_t integer = 0;

	for (size_t i = 0; offset + width <= bytes && i < width; i++)
		integer = integer << 8 | exif[offset + (exif[0] == 'M' ? i : width - 1 - i)];
	return integer;
}

static uint32_t exif_orientation(const uint8_t *exif, size_t bytes)
{
	uint64_t directory = exif_integer(exif, bytes, 4, 4);
	uint32_t count = exif_integer(exif, bytes, directory, 2);

	for (uint64_t i = 0; i < count; i++) {
		uint64_t entry = directory + 2 + i * EXIF_ENTRY_BYTES;
		bool is_long = exif_integer(exif, bytes, entry + 2, 2) == 4;

		if (exif_integer(exif, bytes, entry, 2) == EXIF_ORIENTATION_TAG)
			return exif_integer(exif, bytes, entry + 8, is_long ? 4 : 2);
	}
	return 0;
}

void image_apply_exif(struct image *image, const uint8_t *exif, size_t bytes)
{
	/* For each orientation, the moves that undo it: m to mirror, t to transpose. */
	static const char *const undo[] = { "", "", "m", "mtmt", "tmt", "t", "tm", "mtm", "mt" };
	uint32_t orientation = exif_orientation(exif, bytes);

	if (orientation >= ARRAY_SIZE(undo))
		return;
	for (const char *move = undo[orientation]; *move; move++) {
		if (*move == 'm')
			mirror(image);
		else
			transpose(image);
	}
}

/*
 * Set @pixel to the mean of a row's pixels under a triangle round @centre. Its
 * @radius grows with the reduction, so that every pixel counts and nothing aliases.
 */
static void filter_pixel(const struct image *image, int64_t y, double centre, double radius,
			 uint8_t *pixel)
{
	int64_t first = (int64_t)fmax(centre - radius + 0.5, 0);
	int64_t end = (int64_t)fmin(centre + radius + 0.5, (double)image->width);
	double sums[IMAGE_COLOURS] = { 0 };
	double total = 0;

	for (int64_t x = first; x < end; x++) {
		const uint8_t *source = image->origin + x * image->x_stride + y * image->y_stride;
		double weight = radius - fabs((double)x + 0.5 - centre);

		total += weight;
		for (int colour = 0; colour < IMAGE_COLOURS; colour++)
			sums[colour] += weight * source[colour];
	}
	for (int colour = 0; colour < IMAGE_COLOURS; colour++)
		pixel[colour] = (uint8_t)lround(sums[colour] / total);
}

/* Bring the middle @span pixels of each row to @width. */
static int resize_rows(struct image *image, double span, int64_t width)
{
	double start = ((double)image->width - span) / 2;
	double step = span / (double)width;
	struct image result = { 0 };
	int err;

	if (width == image->width && start == 0)
		return 0;
	err = image_allocate(&result, width, image->height);
	if (err)
		return err;
	for (int64_t y = 0; y < result.height; y++) {
		for (int64_t x = 0; x < width; x++)
			filter_pixel(image, y, start + ((double)x + 0.5) * step, fmax(step, 1),
				     result.origin + x * result.x_stride + y * result.y_stride);
	}
	free(image->memory);
	*image = result;
	return 0;
}

int image_resize(struct image *image, int64_t width, int64_t height, bool crop)
{
	double x_span = (double)image->width;
	double y_span = (double)image->height;
	int err;

	if (crop) {
		x_span = fmin(x_span, (double)image->height * (double)width / (double)height);
		y_span = fmin(y_span, (double)image->width * (double)height / (double)width);
	}
	err = resize_rows(image, x_span, width);
	transpose(image);
	if (!err)
		err = resize_rows(image, y_span, height);
	transpose(image);
	return err;
}

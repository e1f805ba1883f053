/* SPDX-License-Identifier: MIT */
/* Decoding a photo, and turning it into a model's input. Messages do not name the file. */
#ifndef CLI_IMAGE_H
#define CLI_IMAGE_H

#include "array.h"
#include "file.h"

#define IMAGE_MAX_PIXELS 250000000
#define IMAGE_COLOURS 3

#define IMAGE_PNG_MAGIC "\x89PNG"
#define IMAGE_JPEG_MAGIC "\xff\xd8\xff"

/*
 * 8-bit RGB. Pixel (x, y) is at origin + x * x_stride + y * y_stride, so turning
 * an image moves no data. The caller frees @memory, also after a failure.
 */
struct image {
	uint8_t *memory;
	uint8_t *origin;
	int64_t width;
	int64_t height;
	ptrdiff_t x_stride;
	ptrdiff_t y_stride;
};

/* One number for all channels or one for each; @count is 0 if none was given. */
struct channel_numbers {
	int count;
	double numbers[IMAGE_COLOURS];
};

struct image_options {
	struct triga_shape size; /* width and height; rank 0 if not given */
	struct channel_numbers mean;
	struct channel_numbers scale;
	struct channel_numbers std;
	uint32_t bgr;
	uint32_t crop;
};

/* Rows are dense, from the top. */
int image_allocate(struct image *image, int64_t width, int64_t height);

int image_read_png(const struct file *file, struct image *image);
int image_read_jpeg(const struct file *file, struct image *image);

/* Turn @image upright by the TIFF structure @exif. A damaged one changes nothing. */
void image_apply_exif(struct image *image, const uint8_t *exif, size_t bytes);

/* With @crop, keep the aspect ratio and take the centre. */
int image_resize(struct image *image, int64_t width, int64_t height, bool crop);

/* Fill @array for input @tensor. @shape is its shape as far as known. @image is changed. */
int image_to_array(struct image *image, const struct image_options *options,
		   const struct triga_tensor *tensor, const struct triga_shape *shape,
		   struct array *array);

#endif

/* SPDX-License-Identifier: MIT */
/* An image as the library sees it: checked, with each plane spelt out. */
#ifndef IMAGE_PICTURE_H
#define IMAGE_PICTURE_H

#include "format.h"

struct picture {
	struct triga_image image; /* has all planes, and their strides */
	const struct format *format;

	/* From picture_open() on */
	uint8_t *rows[MAX_FORMAT_PLANES]; /* the first one of each plane */
	void *mappings[MAX_FORMAT_PLANES];
	unsigned int begun; /* the planes that have been made ready for the CPU */
	bool writes;
};

int picture_check_size(uint64_t width, uint64_t height);

/* Check all but the buffers. */
int picture_describe(struct picture *picture, const struct triga_image *image);

/* Find the size of each dma-buf, and refuse buffers that are missing or short. */
int picture_check_buffers(struct picture *picture);

/* The bytes from a plane's first pixel to the end of its last. */
uint64_t picture_extent(const struct picture *picture, unsigned int plane);

int picture_wait(const struct picture *picture);

/* All of the above; then the CPU may use the pixels. Close it, also after a failure. */
int picture_open(struct picture *picture, const struct triga_image *image, bool writes);

/* Returns @err, or else its own failure. A picture of zeros may be closed too. */
int picture_close(struct picture *picture, int err);

/* Where component @index of the pixel (0, @y) lies. */
static inline uint8_t *picture_row(const struct picture *picture, unsigned int index, uint32_t y)
{
	const struct component *component = &picture->format->components[index];

	return picture->rows[component->plane] + component->offset +
	       (y >> component->y_shift) * picture->image.planes[component->plane].stride;
}

#endif

/* SPDX-License-Identifier: MIT */
/* What the codecs share. Their messages do not name the file. */
#ifndef CODEC_CODEC_H
#define CODEC_CODEC_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <triga/codec.h>

/* A file's bytes, and what a decoder makes of them. The caller frees the image, also on failure. */
struct decoding {
	const uint8_t *data;
	size_t bytes;
	struct triga_image *image;
	uint32_t orientation; /* EXIF's number; 0 if there is none */
};

int decode_png(struct decoding *decoding);
int decode_jpeg(struct decoding *decoding);

/* @image is from triga_image_create(): grey or RGB, or for PNG also RGBA. */
int encode_png(const struct triga_image *image, FILE *file);
int encode_jpeg(const struct triga_image *image, FILE *file);

/* From the TIFF structure @exif. A damaged one gives 0. */
uint32_t exif_orientation(const uint8_t *exif, size_t bytes);

static inline uint8_t *image_row(const struct triga_image *image, uint32_t y)
{
	return (uint8_t *)image->planes[0].data + y * image->planes[0].stride;
}

static inline int fail_no_memory(void)
{
	triga_fail(-ENOMEM, "out of memory");
	return -ENOMEM;
}

static inline int fail_to(const char *action)
{
	int code = errno ? -errno : -EIO;

	triga_fail(code, "cannot %s: %m", action);
	return code;
}

#endif

/* SPDX-License-Identifier: MIT */
/* PNG and JPEG files; link with libtriga-codec, which needs libpng and libjpeg. */
#ifndef TRIGA_CODEC_H
#define TRIGA_CODEC_H

#include <triga/image.h>

/**
 * triga_image_decode() - Make an image of the bytes of a PNG or JPEG file.
 * @image: for triga_image_destroy(). It is upright by its EXIF orientation, has 8 bits, and is
 *	TRIGA_FORMAT_RGBA if the file has transparency, else TRIGA_FORMAT_GREY or TRIGA_FORMAT_RGB.
 *
 * Return: -ENOEXEC if the bytes are of neither format; -EINVAL if they are cut short or damaged.
 */
TRIGA_API int triga_image_decode(const void *data, size_t bytes, struct triga_image **image);

/** triga_image_open() - The same for a file or pipe of under 1 GiB, whatever its name. */
TRIGA_API int triga_image_open(const char *path, struct triga_image **image);

/**
 * triga_image_save() - Write an image of any format as PNG or JPEG, as the end of @path says.
 *
 * The file appears whole or not at all. JPEG has a quality of 90, and drops alpha.
 */
TRIGA_API int triga_image_save(const struct triga_image *image, const char *path);

#endif

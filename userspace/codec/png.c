// SPDX-License-Identifier: MIT
/* Decoding PNG with libpng. Alpha is dropped, and gamma and colour profiles are ignored. */
#include <png.h>

#include "image.h"

struct reader {
	const struct file *file;
	size_t offset;
};

static void on_error(png_structp png, png_const_charp message)
{
	triga_fail(-EINVAL, "cannot decode the PNG image: %s", message);
	png_longjmp(png, 1);
}

/* libpng warns of flaws that leave the pixels whole, such as a bad colour profile. */
static void on_warning(png_structp png, png_const_charp message)
{
	triga_log(TRIGA_LOG_INFO, "libpng: %s", message);
}

static void on_read(png_structp png, png_bytep data, size_t bytes)
{
	struct reader *reader = png_get_io_ptr(png);

	if (bytes > reader->file->bytes - reader->offset)
		png_error(png, "the file is truncated");
	memcpy(data, reader->file->data + reader->offset, bytes);
	reader->offset += bytes;
}

static int decode(png_structp png, png_infop info, struct image *image)
{
	png_uint_32 exif_bytes;
	png_bytep exif;
	int passes;
	int err;

	png_read_info(png, info);
	err = image_allocate(image, png_get_image_width(png, info),
			     png_get_image_height(png, info));
	if (err)
		return err;
	png_set_expand(png);
	png_set_scale_16(png);
	png_set_strip_alpha(png);
	png_set_gray_to_rgb(png);
	passes = png_set_interlace_handling(png);
	png_read_update_info(png, info);

	/* By default a wrong checksum of the pixels can pass with a warning. */
	png_set_benign_errors(png, 0);
	for (int pass = 0; pass < passes; pass++) {
		for (int64_t y = 0; y < image->height; y++)
			png_read_row(png, image->origin + y * image->y_stride, NULL);
	}
	png_set_benign_errors(png, 1);
	png_read_end(png, info);
	if (png_get_eXIf_1(png, info, &exif_bytes, &exif))
		image_apply_exif(image, exif, exif_bytes);
	return 0;
}

static int decode_guarded(png_structp png, png_infop info, struct image *image)
{
	if (setjmp(png_jmpbuf(png)))
		return -EINVAL;
	return decode(png, info, image);
}

int image_read_png(const struct file *file, struct image *image)
{
	png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
	png_infop info = png_create_info_struct(png);
	struct reader reader = { .file = file };
	int err;

	png_set_read_fn(png, &reader, on_read);
	err = info ? decode_guarded(png, info, image) : fail_no_memory();
	png_destroy_read_struct(&png, &info, NULL);
	return err;
}

// SPDX-License-Identifier: MIT
/* PNG, with libpng. Gamma and colour profiles are ignored. */
#include <png.h>

#include "codec.h"

struct reader {
	struct decoding *decoding;
	size_t offset;
};

static void on_error(png_structp png, png_const_charp message)
{
	triga_fail(-EINVAL, "cannot %s the PNG image: %s", (const char *)png_get_error_ptr(png),
		   message);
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

	if (bytes > reader->decoding->bytes - reader->offset)
		png_error(png, "the file is truncated");
	memcpy(data, reader->decoding->data + reader->offset, bytes);
	reader->offset += bytes;
}

/* libpng's own are lower than an image's, and its message does not name them. */
static void lift_limits(png_structp png)
{
	png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
}

static uint32_t choose_format(png_structp png, png_infop info)
{
	int kind = png_get_color_type(png, info);

	png_set_expand(png);
	png_set_scale_16(png);
	if (kind & PNG_COLOR_MASK_ALPHA || png_get_valid(png, info, PNG_INFO_tRNS)) {
		png_set_gray_to_rgb(png);
		return TRIGA_FORMAT_RGBA;
	}
	return kind & PNG_COLOR_MASK_COLOR ? TRIGA_FORMAT_RGB : TRIGA_FORMAT_GREY;
}

static int decode(png_structp png, png_infop info, struct decoding *decoding)
{
	png_uint_32 exif_bytes;
	png_bytep exif;
	int passes;
	int err;

	lift_limits(png);
	png_read_info(png, info);
	err = triga_image_create(choose_format(png, info), png_get_image_width(png, info),
				 png_get_image_height(png, info), &decoding->image);
	if (err)
		return err;
	passes = png_set_interlace_handling(png);
	png_read_update_info(png, info);
	if (png_get_rowbytes(png, info) != decoding->image->planes[0].stride)
		png_error(png, "its channels contradict each other");

	/* By default a wrong checksum of the pixels can pass with a warning. */
	png_set_benign_errors(png, 0);
	for (int pass = 0; pass < passes; pass++) {
		for (uint32_t y = 0; y < decoding->image->height; y++)
			png_read_row(png, image_row(decoding->image, y), NULL);
	}
	png_set_benign_errors(png, 1);
	png_read_end(png, info);
	if (png_get_eXIf_1(png, info, &exif_bytes, &exif))
		decoding->orientation = exif_orientation(exif, exif_bytes);
	return 0;
}

static int decode_guarded(png_structp png, png_infop info, struct decoding *decoding)
{
	if (setjmp(png_jmpbuf(png)))
		return -EINVAL;
	return decode(png, info, decoding);
}

int decode_png(struct decoding *decoding)
{
	png_structp png =
		png_create_read_struct(PNG_LIBPNG_VER_STRING, "decode", on_error, on_warning);
	png_infop info = png_create_info_struct(png);
	struct reader reader = { .decoding = decoding };
	int err;

	png_set_read_fn(png, &reader, on_read);
	err = info ? decode_guarded(png, info, decoding) : fail_no_memory();
	png_destroy_read_struct(&png, &info, NULL);
	return err;
}

static void encode(png_structp png, png_infop info, const struct triga_image *image)
{
	int kind = image->format == TRIGA_FORMAT_RGBA ? PNG_COLOR_TYPE_RGBA : PNG_COLOR_TYPE_RGB;

	lift_limits(png);
	png_set_IHDR(png, info, image->width, image->height, 8,
		     image->format == TRIGA_FORMAT_GREY ? PNG_COLOR_TYPE_GRAY : kind,
		     PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
	png_write_info(png, info);
	for (uint32_t y = 0; y < image->height; y++)
		png_write_row(png, image_row(image, y));
	png_write_end(png, info);
}

static int encode_guarded(png_structp png, png_infop info, const struct triga_image *image)
{
	if (setjmp(png_jmpbuf(png)))
		return -EINVAL;
	encode(png, info, image);
	return 0;
}

int encode_png(const struct triga_image *image, FILE *file)
{
	png_structp png =
		png_create_write_struct(PNG_LIBPNG_VER_STRING, "write", on_error, on_warning);
	png_infop info = png_create_info_struct(png);
	int err;

	png_init_io(png, file);
	err = info ? encode_guarded(png, info, image) : fail_no_memory();
	png_destroy_write_struct(&png, &info);
	return err;
}

// SPDX-License-Identifier: MIT
/* Decoding JPEG with libjpeg-turbo. */
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>
#include <jerror.h>

#include "image.h"

#define EXIF_MARKER (JPEG_APP0 + 1)
#define EXIF_PREFIX "Exif\0"

/* Each scan of a progressive file costs a pass over the image. Encoders write about ten. */
#define MAX_SCANS 500

struct decoder {
	struct jpeg_decompress_struct jpeg;
	struct jpeg_error_mgr errors;
	struct jpeg_progress_mgr progress;
	jmp_buf escape;
};

static void on_error(j_common_ptr jpeg)
{
	struct decoder *decoder = jpeg->client_data;
	char message[JMSG_LENGTH_MAX];

	jpeg->err->format_message(jpeg, message);
	triga_fail(-EINVAL, "cannot decode the JPEG image: %s",
		   jpeg->err->msg_code == JWRN_JPEG_EOF ? "the file is truncated" : message);
	longjmp(decoder->escape, 1);
}

/* After a warning, which has a negative level, libjpeg would make up the missing pixels. */
static void on_message(j_common_ptr jpeg, int level)
{
	if (level < 0)
		on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg)
{
	struct decoder *decoder = jpeg->client_data;

	if (decoder->jpeg.input_scan_number <= MAX_SCANS)
		return;
	triga_fail(-E2BIG, "the JPEG image is past the limit of %d scans", MAX_SCANS);
	longjmp(decoder->escape, 1);
}

/* Files hold the inks inverted, as Adobe's programs write them: 255 is no ink. */
static void cmyk_to_rgb(const uint8_t *inks, uint8_t *rgb, int64_t width)
{
	for (int64_t x = 0; x < width; x++, inks += 4) {
		for (int colour = 0; colour < IMAGE_COLOURS; colour++)
			*rgb++ = (inks[colour] * inks[3] + 127) / 255;
	}
}

static void read_rows(j_decompress_ptr jpeg, struct image *image)
{
	JSAMPARRAY inks = NULL;

	if (jpeg->out_color_space == JCS_CMYK)
		inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE,
					       jpeg->output_width * 4, 1);
	while (jpeg->output_scanline < jpeg->output_height) {
		JSAMPROW row = image->origin + jpeg->output_scanline * image->y_stride;

		jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
		if (inks)
			cmyk_to_rgb(inks[0], row, image->width);
	}
}

static void turn_upright(j_decompress_ptr jpeg, struct image *image)
{
	const size_t prefix = sizeof(EXIF_PREFIX);

	for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
		if (marker->data_length >= prefix && !memcmp(marker->data, EXIF_PREFIX, prefix)) {
			image_apply_exif(image, marker->data + prefix,
					 marker->data_length - prefix);
			return;
		}
	}
}

static int decode(struct decoder *decoder, const struct file *file, struct image *image)
{
	j_decompress_ptr jpeg = &decoder->jpeg;
	int err;

	jpeg_create_decompress(jpeg);
	jpeg->progress = &decoder->progress;
	jpeg_mem_src(jpeg, file->data, file->bytes);
	jpeg_save_markers(jpeg, EXIF_MARKER, 0xffff);
	jpeg_read_header(jpeg, TRUE);
	err = image_allocate(image, jpeg->image_width, jpeg->image_height);
	if (err)
		return err;
	if (jpeg->out_color_space != JCS_CMYK)
		jpeg->out_color_space = JCS_RGB;
	jpeg_start_decompress(jpeg);
	read_rows(jpeg, image);
	turn_upright(jpeg, image);
	jpeg_finish_decompress(jpeg);
	return 0;
}

static int decode_guarded(struct decoder *decoder, const struct file *file, struct image *image)
{
	if (setjmp(decoder->escape))
		return -EINVAL;
	return decode(decoder, file, image);
}

int image_read_jpeg(const struct file *file, struct image *image)
{
	struct decoder decoder = { .progress.progress_monitor = on_progress };
	int err;

	decoder.jpeg.err = jpeg_std_error(&decoder.errors);
	decoder.jpeg.client_data = &decoder;
	decoder.errors.error_exit = on_error;
	decoder.errors.emit_message = on_message;
	err = decode_guarded(&decoder, file, image);
	jpeg_destroy_decompress(&decoder.jpeg);
	return err;
}

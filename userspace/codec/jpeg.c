// SPDX-License-Identifier: MIT
/* JPEG, with libjpeg-turbo. */
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>
#include <jerror.h>

#include "codec.h"

#define EXIF_MARKER (JPEG_APP0 + 1)
#define EXIF_PREFIX "Exif\0"

/* Each scan of a progressive file costs a pass over the image. Encoders write about ten. */
#define MAX_SCANS 500

/* Webcams leave so many bytes of any value before a marker. */
#define MAX_SLACK 8

#define QUALITY 90

struct coder {
	union {
		struct jpeg_decompress_struct in;
		struct jpeg_compress_struct out;
	};
	struct jpeg_error_mgr errors;
	struct jpeg_progress_mgr progress;
	const uint8_t *data;
	jmp_buf escape;
};

static void on_error(j_common_ptr jpeg)
{
	struct coder *coder = jpeg->client_data;
	char message[JMSG_LENGTH_MAX];

	jpeg->err->format_message(jpeg, message);
	triga_fail(-EINVAL, "cannot %s the JPEG image: %s",
		   jpeg->is_decompressor ? "decode" : "write",
		   jpeg->err->msg_code == JWRN_JPEG_EOF ? "the file is truncated" : message);
	longjmp(coder->escape, 1);
}

/* Other bytes that are left over after pixels show that damage has put the decoder out of step. */
static bool skipped_padding(const struct coder *coder, size_t count)
{
	const uint8_t *end = coder->in.src->next_input_byte;

	if (!coder->in.input_scan_number)
		return true;
	while (count > MAX_SLACK && end > coder->data && !*--end)
		count--;
	return count <= MAX_SLACK;
}

/* Cameras write such flaws. After any other, libjpeg would make up pixels. */
static bool leaves_pixels_whole(j_common_ptr jpeg)
{
	switch (jpeg->err->msg_code) {
	case JWRN_EXTRANEOUS_DATA:
		return skipped_padding(jpeg->client_data, jpeg->err->msg_parm.i[0]);
	case JWRN_JFIF_MAJOR:
	case JWRN_NOT_SEQUENTIAL:
		return true;
	default:
		return false;
	}
}

/* A warning has a negative level. */
static void on_message(j_common_ptr jpeg, int level)
{
	if (level < 0 && !leaves_pixels_whole(jpeg))
		on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg)
{
	struct coder *coder = jpeg->client_data;

	if (coder->in.input_scan_number <= MAX_SCANS)
		return;
	triga_fail(-E2BIG, "the JPEG image is past the limit of %d scans", MAX_SCANS);
	longjmp(coder->escape, 1);
}

/* Files hold the inks inverted, as Adobe's programs write them: 255 is no ink. */
static void cmyk_to_rgb(const uint8_t *inks, uint8_t *rgb, uint32_t width)
{
	for (uint32_t x = 0; x < width; x++, inks += 4) {
		for (int colour = 0; colour < 3; colour++)
			*rgb++ = (inks[colour] * inks[3] + 127) / 255;
	}
}

static void read_rows(j_decompress_ptr jpeg, const struct triga_image *image)
{
	JSAMPARRAY inks = NULL;

	if (jpeg->out_color_space == JCS_CMYK)
		inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE,
					       jpeg->output_width * 4, 1);
	while (jpeg->output_scanline < jpeg->output_height) {
		JSAMPROW row = image_row(image, jpeg->output_scanline);

		jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
		if (inks)
			cmyk_to_rgb(inks[0], row, image->width);
	}
}

static uint32_t find_orientation(j_decompress_ptr jpeg)
{
	const size_t prefix = sizeof(EXIF_PREFIX);

	for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
		if (marker->data_length >= prefix && !memcmp(marker->data, EXIF_PREFIX, prefix))
			return exif_orientation(marker->data + prefix,
						marker->data_length - prefix);
	}
	return 0;
}

static int decode(struct coder *coder, struct decoding *decoding)
{
	j_decompress_ptr jpeg = &coder->in;
	bool grey;
	int err;

	jpeg_create_decompress(jpeg);
	jpeg->progress = &coder->progress;
	jpeg_mem_src(jpeg, decoding->data, decoding->bytes);
	jpeg_save_markers(jpeg, EXIF_MARKER, 0xffff);
	jpeg_read_header(jpeg, TRUE);
	grey = jpeg->out_color_space == JCS_GRAYSCALE;
	err = triga_image_create(grey ? TRIGA_FORMAT_GREY : TRIGA_FORMAT_RGB, jpeg->image_width,
				 jpeg->image_height, &decoding->image);
	if (err)
		return err;
	if (!grey && jpeg->out_color_space != JCS_CMYK)
		jpeg->out_color_space = JCS_RGB;
	jpeg_start_decompress(jpeg);
	read_rows(jpeg, decoding->image);
	decoding->orientation = find_orientation(jpeg);
	jpeg_finish_decompress(jpeg);
	return 0;
}

static void encode(j_compress_ptr jpeg, const struct triga_image *image, FILE *file)
{
	bool grey = image->format == TRIGA_FORMAT_GREY;

	jpeg_create_compress(jpeg);
	jpeg_stdio_dest(jpeg, file);
	jpeg->image_width = image->width;
	jpeg->image_height = image->height;
	jpeg->input_components = grey ? 1 : 3;
	jpeg->in_color_space = grey ? JCS_GRAYSCALE : JCS_RGB;
	jpeg_set_defaults(jpeg);
	jpeg_set_quality(jpeg, QUALITY, TRUE);
	jpeg_start_compress(jpeg, TRUE);
	while (jpeg->next_scanline < image->height)
		jpeg_write_scanlines(jpeg, &(JSAMPROW){ image_row(image, jpeg->next_scanline) }, 1);
	jpeg_finish_compress(jpeg);
}

static void prepare(struct coder *coder, j_common_ptr jpeg)
{
	jpeg->err = jpeg_std_error(&coder->errors);
	jpeg->client_data = coder;
	coder->errors.error_exit = on_error;
	coder->errors.emit_message = on_message;
	coder->progress.progress_monitor = on_progress;
}

/* These two own nothing that a jump could lose. */
static int decode_guarded(struct coder *coder, struct decoding *decoding)
{
	if (setjmp(coder->escape))
		return -EINVAL;
	return decode(coder, decoding);
}

static int encode_guarded(struct coder *coder, const struct triga_image *image, FILE *file)
{
	if (setjmp(coder->escape))
		return -EINVAL;
	encode(&coder->out, image, file);
	return 0;
}

int decode_jpeg(struct decoding *decoding)
{
	struct coder coder = { .data = decoding->data };
	int err;

	prepare(&coder, (j_common_ptr)&coder.in);
	err = decode_guarded(&coder, decoding);
	jpeg_destroy_decompress(&coder.in);
	return err;
}

int encode_jpeg(const struct triga_image *image, FILE *file)
{
	struct coder coder = { .out = { 0 } };
	int err;

	prepare(&coder, (j_common_ptr)&coder.out);
	err = encode_guarded(&coder, image, file);
	jpeg_destroy_compress(&coder.out);
	return err;
}

// SPDX-License-Identifier: MIT
#include "colours.h"

/* The shares of red and blue in luma, by ITU-R BT.601 and BT.709, and the levels in use. */
static const struct encoding {
	double red, blue;
	int black, luma_levels, chroma_levels;
} encodings[] = {
	[TRIGA_BT601] = { 0.299, 0.114, 16, 219, 224 },
	[TRIGA_BT601_FULL] = { 0.299, 0.114, 0, 255, 255 },
	[TRIGA_BT709] = { 0.2126, 0.0722, 16, 219, 224 },
	[TRIGA_BT709_FULL] = { 0.2126, 0.0722, 0, 255, 255 },
};

unsigned int colours_count(uint32_t order, unsigned int fallback)
{
	switch (order) {
	case TRIGA_FORMAT_NONE:
		return fallback;
	case TRIGA_FORMAT_GREY:
		return 1;
	case TRIGA_FORMAT_RGB:
	case TRIGA_FORMAT_BGR:
		return COLOURS;
	case TRIGA_FORMAT_RGBA:
	case TRIGA_FORMAT_BGRA:
	case TRIGA_FORMAT_RGBX:
	case TRIGA_FORMAT_BGRX:
		return TRIGA_MAX_CHANNELS;
	default:
		return 0;
	}
}

static void decode_by(struct colours *colours, const struct encoding *encoding)
{
	double green = 1 - encoding->red - encoding->blue;
	double to_blue = 2 * (1 - encoding->blue) * WHITE / encoding->chroma_levels;
	double to_red = 2 * (1 - encoding->red) * WHITE / encoding->chroma_levels;

	colours->black = encoding->black;
	colours->gain = (float)WHITE / (float)encoding->luma_levels;
	/* A target of grey gets the luma alone. */
	if (colours->channels == 1)
		return;
	colours->red_factors[0] = (float)to_red;
	colours->red_factors[1] = (float)(-to_red * encoding->red / green);
	colours->blue_factors[1] = (float)(-to_blue * encoding->blue / green);
	colours->blue_factors[2] = (float)to_blue;
}

int colours_choose(struct colours *colours, const struct picture *source, uint32_t order,
		   int64_t channels)
{
	if (!colours_count(order, 1))
		return FAIL(-EINVAL, "the channels must be rgb, bgr, rgba, bgra or grey");
	if (channels != 1 && channels != COLOURS && channels != TRIGA_MAX_CHANNELS)
		return FAIL(-EINVAL, "a picture has 1, 3 or 4 channels, not %" PRId64, channels);
	if (colours_count(order, channels) != channels)
		return FAIL(-EINVAL, "it has %" PRId64 " channel%s, but %s has %u", channels,
			    channels == 1 ? "" : "s", triga_format_name(order),
			    colours_count(order, 0));
	*colours = (struct colours){
		.channels = channels,
		.blue_first = order && format_get(order)->components[0].offset,
		.has_alpha = source->format->component_count > COLOURS,
		.has_chroma = format_has_chroma(source->format),
	};
	decode_by(colours, &encodings[source->image.encoding]);
	return 0;
}

static double luma_of(const struct encoding *encoding, const double *rgb)
{
	return rgb[1] + encoding->red * (rgb[0] - rgb[1]) + encoding->blue * (rgb[2] - rgb[1]);
}

static void put(const struct picture *target, unsigned int index, uint32_t x, uint32_t y,
		double level)
{
	const struct component *component = &target->format->components[index];

	picture_row(target, index, y)[(size_t)(x >> component->x_shift) * component->step] =
		(uint8_t)within(lrint(level), 0, WHITE);
}

/* The pixels from (@left, @top) on that share their chroma, which is their mean. */
static void encode_block(const struct picture *rgb, const struct picture *target, uint32_t left,
			 uint32_t top, uint32_t rows)
{
	const struct encoding *encoding = &encodings[target->image.encoding];
	uint32_t columns = smaller(2, rgb->image.width - left);
	double mean[COLOURS] = { 0 }, luma, range = encoding->chroma_levels / (2.0 * WHITE);

	for (uint32_t y = top; y < top + rows; y++) {
		for (uint32_t x = left; x < left + columns; x++) {
			const uint8_t *bytes = picture_row(rgb, 0, y) + (size_t)x * COLOURS;
			const double pixel[COLOURS] = { bytes[0], bytes[1], bytes[2] };

			for (int i = 0; i < COLOURS; i++)
				mean[i] += pixel[i] / (rows * columns);
			luma = luma_of(encoding, pixel) * encoding->luma_levels / WHITE;
			put(target, 0, x, y, encoding->black + luma);
		}
	}
	luma = luma_of(encoding, mean);
	put(target, 1, left, top, NO_CHROMA + (mean[2] - luma) / (1 - encoding->blue) * range);
	put(target, 2, left, top, NO_CHROMA + (mean[0] - luma) / (1 - encoding->red) * range);
}

void colours_encode(const struct picture *rgb, const struct picture *target)
{
	uint32_t rows = 1u << target->format->components[1].y_shift;

	for (uint32_t y = 0; y < rgb->image.height; y += rows) {
		for (uint32_t x = 0; x < rgb->image.width; x += 2)
			encode_block(rgb, target, x, y, smaller(rows, rgb->image.height - y));
	}
}

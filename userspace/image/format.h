/* SPDX-License-Identifier: MIT */
/* Pixel formats, each as the places of its components. */
#ifndef IMAGE_FORMAT_H
#define IMAGE_FORMAT_H

#include "util.h"

#define MAX_FORMAT_PLANES 3

/* Pixel (x, y) has it at byte @offset + (x >> @x_shift) * @step of row y >> @y_shift of @plane. */
struct component {
	uint8_t plane;
	uint8_t offset;
	uint8_t step;
	uint8_t x_shift;
	uint8_t y_shift;
};

/*
 * The components are luma, blue chroma and red chroma; or red, green, blue and perhaps alpha. Grey
 * is three times the same. The second and third have one step and the same shifts.
 */
struct format {
	uint32_t fourcc;
	const char *name;
	unsigned int component_count;
	struct component components[TRIGA_MAX_CHANNELS];
};

/* NULL, with a message, if there is none. */
const struct format *format_get(uint32_t fourcc);

static inline bool format_has_chroma(const struct format *format)
{
	return format->components[1].x_shift;
}

unsigned int format_planes(const struct format *format);

/* The first component that lies in @plane. */
const struct component *format_leader(const struct format *format, unsigned int plane);

uint32_t format_row_bytes(const struct format *format, unsigned int plane, uint32_t width);
uint32_t format_rows(const struct format *format, unsigned int plane, uint32_t height);

#endif

/* SPDX-License-Identifier: MIT */
/* From a source's components to a target's channels, and from RGB to luma and chroma. */
#ifndef IMAGE_COLOURS_H
#define IMAGE_COLOURS_H

#include "picture.h"

/* Grey is luma by BT.601, as in OpenCV and Pillow. */
#define GREY_RED 0.299f
#define GREY_BLUE 0.114f

#define NO_CHROMA 128

/*
 * With chroma, a level is (max(luma, @black) - @black) * @gain, plus each chroma less NO_CHROMA
 * times its factor for that colour, and then clamped from 0 to 255.
 */
struct colours {
	unsigned int channels;
	bool blue_first;
	bool has_alpha;
	bool has_chroma;
	int32_t black;
	float gain;
	float blue_factors[COLOURS], red_factors[COLOURS];
};

/* How many channels the format @order has, or @fallback for none; 0 if it is no order. */
unsigned int colours_count(uint32_t order, unsigned int fallback);

/* @order is a format, or none for the default of so many @channels. */
int colours_choose(struct colours *colours, const struct picture *source, uint32_t order,
		   int64_t channels);

/* Write @target, which has chroma, from an RGB picture of its size. */
void colours_encode(const struct picture *rgb, const struct picture *target);

#endif

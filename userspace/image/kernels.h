/* SPDX-License-Identifier: MIT */
/*
 * The inner loops, which kernels/ has once for all instruction sets.
 *
 * A "word" holds a pixel's components, the first in its lowest byte. A "line" has a run of floats
 * for each channel, a pitch apart. Both have room for whole vectors, which the kernels may touch.
 */
#ifndef IMAGE_KERNELS_H
#define IMAGE_KERNELS_H

#include "colours.h"

#define MOST_LANES 8

/* One shuffle of 16 bytes makes the words of so many pixels. */
#define GROUP_PIXELS 4
#define GROUP_BYTES 16
#define NO_BYTE 0x80

static inline size_t whole_vectors(size_t count)
{
	return (count + MOST_LANES - 1) / MOST_LANES * MOST_LANES;
}

/* How one plane's bytes reach the words: a group's start @step after those of the one before. */
struct spreading {
	const uint8_t *from;
	size_t step;
	uint8_t order[GROUP_BYTES];
};

struct taps;
struct route;

/**
 * struct image_kernels - One instruction set's.
 * @spread: make the words of @count neighbouring pixels, a multiple of MOST_LANES.
 * @unpack: words to a line.
 * @add_scaled: @sum gets @weight times @in; with @adds, on top of what it has.
 * @blend: resample one channel. Tap t of output i is at its index in @in; or without @indexed, at
 *	its own place in the tables.
 * @warp: a line for row @y of the target.
 * @normalise: one channel: (level - @mean) * @scale, with the level clamped from 0 to 255.
 * @interleave: a line of 3 or 4 channels to pixels.
 * @narrow: exactly @count floats to bytes or to floats of 16 bits.
 */
struct image_kernels {
	void (*spread)(const struct spreading *planes, unsigned int plane_count, size_t count,
		       uint32_t *words);
	void (*unpack)(const struct colours *colours, const uint32_t *words, size_t count,
		       float *line, size_t pitch);
	void (*add_scaled)(float *sum, const float *in, size_t count, float weight, bool adds);
	void (*blend)(const struct taps *taps, bool indexed, const float *in, float *out);
	void (*warp)(const struct picture *source, const struct route *route,
		     const struct colours *colours, uint32_t y, float *line, size_t pitch);
	void (*normalise)(const float *in, size_t count, float mean, float scale, float *out);
	void (*interleave)(const float *line, size_t pitch, unsigned int channels, size_t count,
			   float *pixels);
	void (*narrow)(const float *in, size_t count, enum triga_type type, void *out);
};

extern const struct image_kernels image_kernels_avx2, image_kernels_neon, image_kernels_portable;

#endif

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

#define MOST_LANES 16

/* One shuffle of 16 bytes makes the words of so many pixels. */
#define GROUP_PIXELS 4
#define GROUP_BYTES 16
#define NO_BYTE 0x80

static inline size_t whole_vectors(size_t count)
{
	return (count + MOST_LANES - 1) / MOST_LANES * MOST_LANES;
}

/* The most taps along a row that are blended as the row is read. */
#define FEW_TAPS 4

/*
 * One shuffle for each group of words: of the bytes at its offset in @row, in its order. The
 * shuffles of all planes add up to the words. @ahead leads to a row that is soon read.
 */
struct spreading {
	unsigned int plane;
	const uint8_t *row, *ahead;
	uint32_t *offsets;
	uint8_t *orders;
};

/* A plane as a warp reads it: four bytes at a time, from offsets up to @last. */
struct plane_words {
	const uint8_t *data;
	uint32_t stride, step, x_shift, y_shift, last;
};

/* A component lies at its shift in its own load; or if that has no data, in the one before. */
struct warp_source {
	struct plane_words loads[COLOURS];
	uint32_t shifts[TRIGA_MAX_CHANNELS];
	uint32_t tiny_planes[COLOURS]; /* copies of those that have under four bytes */
};

struct taps;
struct route;

/**
 * struct image_kernels - One instruction set's.
 * @spread: make @count words.
 * @unpack: words to a line of @count pixels, each the sum of 1, 2 or 4 neighbouring words by the
 *	weights of @taps.
 * @add_two: @sum gets a weighted sum of two runs; with @adds, on top of what it has.
 * @blend: resample one channel, with any number of taps.
 * @warp: a line for row @y of the target.
 * @normalise: exactly @count of one channel: (level - @mean) * @scale, for levels from 0 to 255.
 * @interleave: a line of 3 or 4 channels to pixels.
 * @pack: normalise and interleave in one, to exactly @count pixels of bytes.
 * @narrow: exactly @count floats to bytes or to floats of 16 bits.
 */
struct image_kernels {
	void (*spread)(const struct spreading *spreadings, size_t spreading_count, size_t count,
		       uint32_t *words);
	void (*unpack)(const struct colours *colours, const uint32_t *words, size_t words_each,
		       const struct taps *taps, size_t count, float *line, size_t pitch);
	void (*add_two)(float *sum, const float *const in[2], const float weights[2], size_t count,
			bool adds);
	void (*blend)(const struct taps *taps, const float *in, float *out);
	void (*warp)(const struct warp_source *source, const struct route *route,
		     const struct colours *colours, uint32_t y, float *line, size_t pitch);
	void (*normalise)(const float *in, size_t count, float mean, float scale, float *out);
	void (*interleave)(const float *line, size_t pitch, unsigned int channels, size_t count,
			   float *pixels);
	void (*pack)(const float *line, size_t pitch, unsigned int channels, size_t count,
		     const struct triga_preprocess *how, bool is_signed, uint8_t *out);
	void (*narrow)(const float *in, size_t count, enum triga_type type, void *out);
};

extern const struct image_kernels image_kernels_avx512, image_kernels_avx2;
extern const struct image_kernels image_kernels_neon, image_kernels_portable;

#endif

/* SPDX-License-Identifier: MIT */
/* Random frames and preprocessings, and a scalar reference for what they give. */
#ifndef SELFTESTS_SCENE_H
#define SELFTESTS_SCENE_H

#include <triga/image.h>

/* Each plane ends with its last pixel, so a sanitizer sees any read past that. */
struct scene {
	struct triga_image frame;
	struct triga_preprocess how;
	struct triga_matrix warp, unwarp;
	uint32_t width, height, channels;
};

void scene_seed(uint64_t seed);
uint32_t scene_below(uint32_t end);

/* A frame of noise, with a buffer for each plane, and a target of its size. */
void scene_frame(struct scene *scene, uint32_t format, uint32_t width, uint32_t height,
		 uint32_t padding);

/* Any format, size and preprocessing. */
void scene_random(struct scene *scene, bool warps);
void scene_free(struct scene *scene);
void scene_print(const struct scene *scene);

/* The target's @channel at (@x, @y); NaN where roundings decide which pixel is the nearest. */
double scene_expect(const struct scene *scene, uint32_t x, uint32_t y, uint32_t channel);

/* The largest error of floats [channels, height, width], in levels of 0 to 255. */
double scene_error(const struct scene *scene, const float *planes);

extern const uint32_t scene_formats[13];

#endif

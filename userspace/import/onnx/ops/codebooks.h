/* SPDX-License-Identifier: MIT */
#ifndef TRIGA_ONNX_OPS_CODEBOOKS_H
#define TRIGA_ONNX_OPS_CODEBOOKS_H

#include <stdint.h>

/* A point is @width digits in the base @level_count, lowest first. Each digit picks a level. */
struct codebook {
	int width;
	int level_count;
	int point_count;
	const int8_t *levels;
	const uint16_t *points;
};

extern const struct codebook iq1_codebook;
extern const struct codebook iq2_xxs_codebook;
extern const struct codebook iq2_xs_codebook;
extern const struct codebook iq2_s_codebook;
extern const struct codebook iq3_xxs_codebook;
extern const struct codebook iq3_s_codebook;

#endif

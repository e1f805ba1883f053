/* SPDX-License-Identifier: MIT */
/* A model that shows the picture that it gets, and what that should be. */
#ifndef TRIGA_TEST_CAMERA_MODEL_H
#define TRIGA_TEST_CAMERA_MODEL_H

#include <triga/image.h>
#include <triga/triga.h>

#include "../conform/system.h"
#include "vivid.h"

#define COLUMNS 11
#define ROWS 7
#define VALUES (3 * ROWS * COLUMNS)
#define NORMALISATION "--mean", "120,110,100", "--scale", "0.5,1,2"

#define CHECK(call) ((call) ? give_up(__FILE__, __LINE__, triga_error()) : (void)0)

/* From [1, 3, @rows, @columns] to its negative. */
struct triga_model *negating_model(int rows, int columns);

/* The same for NV12 frames, which it stretches and gives the NORMALISATION. */
struct triga_model *nv12_model(const struct setting *frames, int rows, int columns);

/* Whether @values are those of a frame, by the standards' formulas. Later @planes may be NULL. */
bool shows_frame(const float values[VALUES], const struct setting *frames,
		 const uint8_t *const planes[3]);

#endif

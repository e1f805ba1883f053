/* SPDX-License-Identifier: MIT */
/* The quantisation scheme: the default, or the one that suits some devices. */
#ifndef QUANT_SCHEME_H
#define QUANT_SCHEME_H

#include <triga/device.h>

#include "common/util.h"

/* The product of two scales is then a normal float32. */
#define LEAST_SCALE 0x1p-56f

extern const struct triga_scheme scheme_default;

/* @devices may be NULL. */
int scheme_find(const char *devices, struct triga_scheme *scheme);

/* The least scale from @scale up that is allowed. */
float scheme_round_scale(const struct triga_scheme *scheme, float scale);

#endif

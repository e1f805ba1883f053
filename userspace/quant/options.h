/* SPDX-License-Identifier: MIT */
#ifndef QUANT_OPTIONS_H
#define QUANT_OPTIONS_H

#include <triga/quantize.h>

/* Check the caller's options, which may be NULL, and fill in @ours with the defaults worked out. */
int options_take(struct triga_quantize_options *ours, const struct triga_quantize_options *theirs);

#endif

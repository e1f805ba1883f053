/* SPDX-License-Identifier: MIT */
/* Winograd's convolution: the choice of its tile, and its packed weights. */
#ifndef TRIGA_CPU_OPS_WINOGRAD_H
#define TRIGA_CPU_OPS_WINOGRAD_H

#include "geometry.h"

/* The side of the input tile that is fastest for this layer; 0 if direct convolution is. */
int winograd_choose(const struct cpu_runtime *runtime, const struct geometry *geometry);

/*
 * The packed weights are cut into strips of output channels. A strip holds, for
 * each point of the tile, its panels: the order in which they are read.
 */
struct winograd_recipe {
	char name[8];
	size_t size;
	size_t window;
	size_t in_channels;
	size_t out_channels;
	size_t panel;
	size_t strip;
};

void winograd_pack(const void *recipe, const void *data, void *packed);

#endif

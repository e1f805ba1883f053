/* SPDX-License-Identifier: MIT */
/* The packed weights of Winograd's convolution. */
#ifndef TRIGA_CPU_OPS_WINOGRAD_H
#define TRIGA_CPU_OPS_WINOGRAD_H

#include "cpu.h"
#include "paired_kernels.h"

/*
 * The packed weights are cut into strips of output channels. A strip holds, for
 * each point of the tile, its panels: the order in which they are read. For the
 * paired product a strip is one panel, and the factors of all points come first.
 */
struct winograd_recipe {
	char name[8];
	size_t size;
	size_t window;
	size_t in_channels;
	size_t out_channels;
	size_t panel;
	size_t strip;
	size_t panel_rows;
	const struct paired_kernels *paired; /* may be NULL; this is no part of the form */
};

static inline size_t winograd_factor_floats(const struct winograd_recipe *recipe)
{
	return recipe->paired ? recipe->size * recipe->size * paired_pitch(recipe->in_channels) : 0;
}

void winograd_pack(const void *recipe, const void *data, void *packed);

#endif

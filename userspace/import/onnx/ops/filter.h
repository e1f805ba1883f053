/* SPDX-License-Identifier: MIT */
/* The forms of Resize that the graph's op lacks: any filter width, scale and crop. */
#ifndef TRIGA_ONNX_OPS_FILTER_H
#define TRIGA_ONNX_OPS_FILTER_H

#include "onnx/ops/terms.h"

/* Takes the place of an enum triga_resize_grid. */
#define GRID_CROP 1000

/* The values are vectors of one float64. @start and @end: of a crop, from 0 to 1. */
struct filter {
	struct triga_graph *graph;
	struct triga_resize_attrs attrs;
	bool antialias;
	float outside;
	int axis;
	const struct triga_value *input;
	const struct triga_value *output;
	const struct triga_value *scale;
	const struct triga_value *start;
	const struct triga_value *end;
};

/* Resize @x, of a known rank, along one axis. Unless the mode is nearest, it holds floats. */
const struct triga_value *filter_apply(const struct filter *filter, const struct triga_value *x);

#endif

// SPDX-License-Identifier: MIT
/* How each kind of head encodes a box. All treat x and y alike, so each decodes one axis. */
#include "detect.h"

/**
 * struct code - One axis of a candidate's box.
 * @first: its first value, which is @index among the candidate's. @second is two further on.
 */
struct code {
	const struct head *head;
	const struct output *output;
	size_t start, index, candidate;
	const struct cell *cell;
	int axis;
	double first, second;
};

struct span {
	double from, to;
};

static struct span around(double centre, double size)
{
	return (struct span){ centre - size / 2, centre + size / 2 };
}

static double cell_place(const struct code *code)
{
	return code->axis ? code->cell->y : code->cell->x;
}

static struct span from_corners(const struct code *code)
{
	return (struct span){ code->first, code->second };
}

static struct span from_centre(const struct code *code)
{
	return around(code->first, code->second);
}

static struct span from_prior(const struct code *code)
{
	const struct triga_head *how = &code->head->how;
	double shift = code->first * how->variances[code->axis];
	double growth = code->second * how->variances[2 + code->axis];
	float prior[BOX_VALUES];

	head_prior(code->head, code->candidate, prior);
	if (!(how->flags & TRIGA_HEAD_LINEAR_SIZES))
		growth = exp(growth);
	return around(prior[code->axis] + shift * prior[2 + code->axis],
		      growth * prior[2 + code->axis]);
}

static struct span from_anchor(const struct code *code)
{
	const struct triga_level *level = &code->cell->grid->level;
	double shift = (head_squash(code->head, code->first) - 0.5) * level->reach + 0.5;
	double growth = code->head->how.kind == TRIGA_HEAD_YOLO_V3_GRIDS ?
				exp(code->second) :
				pow(2.0 * head_squash(code->head, code->second), 2);

	return around((cell_place(code) + shift) * level->stride,
		      growth * level->anchors[2 * code->cell->anchor + code->axis]);
}

static struct span from_cell(const struct code *code)
{
	double stride = code->cell->grid->level.stride;

	return around((cell_place(code) + code->first) * stride, exp(code->second) * stride);
}

/* The mean of the bins' numbers, weighted by the softmax of their values. */
static double distance(const struct code *code, size_t side)
{
	size_t bins = code->head->how.bins;
	double peak = -INFINITY, total = 0, moment = 0;

	if (bins == 1)
		return output_value(code->output, code->start, side);
	for (size_t i = 0; i < bins; i++)
		peak = fmax(peak, output_value(code->output, code->start, side * bins + i));
	for (size_t i = 0; i < bins; i++) {
		double share = exp(output_value(code->output, code->start, side * bins + i) - peak);

		total += share;
		moment += share * i;
	}
	return moment / total;
}

static struct span from_distances(const struct code *code)
{
	double centre = cell_place(code) + 0.5, stride = code->cell->grid->level.stride;

	return (struct span){ (centre - distance(code, code->index)) * stride,
			      (centre + distance(code, code->index + 2)) * stride };
}

static struct span (*const decoders[])(const struct code *code) = {
	[TRIGA_HEAD_CORNERS] = from_corners,
	[TRIGA_HEAD_CENTRES] = from_centre,
	[TRIGA_HEAD_SSD] = from_prior,
	[TRIGA_HEAD_YOLO_V5] = from_centre,
	[TRIGA_HEAD_YOLO_V8] = from_centre,
	[TRIGA_HEAD_YOLO_V10] = from_corners,
	[TRIGA_HEAD_YOLO_V3_GRIDS] = from_anchor,
	[TRIGA_HEAD_YOLO_V5_GRIDS] = from_anchor,
	[TRIGA_HEAD_YOLOX_GRIDS] = from_cell,
	[TRIGA_HEAD_YOLO_V8_GRIDS] = from_distances,
	[TRIGA_HEAD_DETECTIONS] = from_corners,
};

void box_place(const struct head *head, const struct output *output, size_t start,
	       const struct cell *cell, struct triga_box *box)
{
	const struct triga_head *how = &head->how;

	for (int axis = 0; axis < 2; axis++) {
		size_t index = axis ^ !!(how->flags & TRIGA_HEAD_Y_FIRST);
		struct code code = { .head = head,
				     .output = output,
				     .start = start,
				     .index = index,
				     .candidate = box->candidate,
				     .cell = cell,
				     .axis = axis,
				     .first = output_value(output, start, index),
				     .second = output_value(output, start, index + 2) };
		struct span span = decoders[how->kind](&code);
		bool swapped = span.from > span.to;
		double unit = 1;

		if (how->flags & TRIGA_HEAD_NORMALISED)
			unit = axis ? how->height : how->width;
		*(axis ? &box->top : &box->left) = (swapped ? span.to : span.from) * unit;
		*(axis ? &box->bottom : &box->right) = (swapped ? span.from : span.to) * unit;
	}
}

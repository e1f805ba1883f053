// SPDX-License-Identifier: MIT
/* The weight transform that goes with the points of kernels/winograd.c. */
#include "winograd.h"

#define MAX_WINDOW (MAX_WINOGRAD_SIZE - 1)
#define GROUP 4 /* output channels at a time; a panel is a whole number of groups */

typedef float weight_lanes
	__attribute__((vector_size(GROUP * sizeof(float)), aligned(4), may_alias));

struct transform {
	float at[MAX_WINOGRAD_SIZE][MAX_WINDOW];
};

/* Row j evaluates the filter at point j, divided by the product of its distances to the others. */
static void make_transform(size_t size, size_t window, struct transform *transform)
{
	static const double points[MAX_WINOGRAD_SIZE - 1] = { 0, 1, -1, 2, -2, 0.5, -0.5 };

	*transform = (struct transform){ 0 };
	for (size_t j = 0; j + 1 < size; j++) {
		double entry = 1;

		for (size_t other = 0; other + 1 < size; other++)
			entry /= other == j ? 1 : points[j] - points[other];
		for (size_t tap = 0; tap < window; tap++) {
			transform->at[j][tap] = (float)entry;
			entry *= points[j];
		}
	}
	transform->at[size - 1][window - 1] = 1;
}

/* Transform one input channel's filters for the output channels from @first on. */
static void pack_group(const struct winograd_recipe *recipe, const struct transform *transform,
		       const float *weights, size_t first, float *to, size_t point_stride)
{
	size_t window = recipe->window, taps = window * window;
	weight_lanes filter[MAX_WINDOW * MAX_WINDOW], line[MAX_WINDOW];

	for (size_t tap = 0; tap < taps; tap++) {
		weight_lanes lanes = { 0 };

		for (size_t lane = 0; lane < GROUP && first + lane < recipe->out_channels; lane++)
			lanes[lane] = weights[((first + lane) * taps + tap) * recipe->in_channels];
		filter[tap] = lanes;
	}
	for (size_t y = 0; y < recipe->size; y++) {
		for (size_t column = 0; column < window; column++) {
			weight_lanes sum = { 0 };

			for (size_t row = 0; row < window; row++)
				sum += transform->at[y][row] * filter[row * window + column];
			line[column] = sum;
		}
		for (size_t x = 0; x < recipe->size; x++, to += point_stride) {
			weight_lanes sum = { 0 };

			for (size_t column = 0; column < window; column++)
				sum += transform->at[x][column] * line[column];
			*(weight_lanes *)to = sum;
		}
	}
}

void winograd_pack(const void *user, const void *data, void *packed)
{
	const struct winograd_recipe *recipe = user;
	size_t columns = round_up(recipe->out_channels, recipe->panel), rows = recipe->panel_rows;
	size_t depth = recipe->in_channels, points = recipe->size * recipe->size;
	float *factors = packed, *strips = factors + winograd_factor_floats(recipe);
	size_t first_row = recipe->paired ? PAIRED_EXTRAS : 0;
	struct transform transform;

	make_transform(recipe->size, recipe->window, &transform);
	for (size_t column = 0; column < columns; column += recipe->panel) {
		size_t strip_start = column / recipe->strip * recipe->strip;
		size_t strip = min64(recipe->strip, columns - strip_start);
		float *row = strips + (strip_start * points + column - strip_start) * rows +
			     first_row * recipe->panel;

		for (size_t channel = 0; channel < depth; channel++, row += recipe->panel) {
			for (size_t lane = 0; lane < recipe->panel; lane += GROUP)
				pack_group(recipe, &transform, (const float *)data + channel,
					   column + lane, row + lane, strip * rows);
		}
	}
	for (size_t point = 0; recipe->paired && point < points; point++)
		recipe->paired->balance_weights(strips + point * rows * recipe->panel,
						columns / recipe->panel,
						points * rows * recipe->panel, depth,
						factors + point * paired_pitch(depth));
}

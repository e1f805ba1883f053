// SPDX-License-Identifier: MIT
#include "input.h"

#define PICTURE_AXES 3

static bool counts_channels(int64_t dim)
{
	return dim == 1 || dim == COLOURS || dim == TRIGA_MAX_CHANNELS;
}

/* In most files the layout is only a default, so the dimensions can overrule it. */
static bool has_channels_last(const int64_t *dims, enum triga_layout layout)
{
	bool first = counts_channels(dims[0]), last = counts_channels(dims[2]);

	return first == last ? layout == TRIGA_NHWC : last;
}

/* A side that is open takes the picture's, at the scale of the other side. */
static void settle_sides(int64_t *const sides[AXES], const struct route *route)
{
	const uint32_t asked[AXES] = { route->how.width, route->how.height };

	for (int i = 0; i < AXES; i++)
		*sides[i] = asked[i] ?: *sides[i];
	for (int i = 0; i < AXES; i++) {
		double scale = *sides[!i] < 0 ? 1 : (double)*sides[!i] / route->axes[!i].length;

		if (*sides[i] < 0)
			*sides[i] = (int64_t)fmin(fmax(nearbyint(route->axes[i].length * scale), 1),
						  UINT32_MAX);
	}
}

static int refuse_shape(const struct triga_shape *shape)
{
	char text[TRIGA_SHAPE_TEXT];

	return FAIL(-EINVAL, "it is %s, which is no image of 1, 3 or 4 channels",
		    triga_shape_text(shape, text));
}

int input_settle(struct image_input *input, const struct triga_shape *shape,
		 enum triga_layout layout, struct route *route, const struct picture *source,
		 struct colours *colours)
{
	int64_t *dims, *channels, *sides[AXES];
	bool last;
	int err;

	input->shape = shape->rank == TRIGA_UNKNOWN ? *TRIGA_SHAPE(1, -1, -1, -1) : *shape;
	if (input->shape.rank < PICTURE_AXES)
		return refuse_shape(shape);
	input->items = 1;
	dims = input->shape.dims;
	for (int i = PICTURE_AXES; i < input->shape.rank; i++, dims++) {
		*dims = *dims < 0 ? 1 : *dims;
		input->items *= *dims;
	}
	last = has_channels_last(dims, layout);
	channels = &dims[last ? 2 : 0];
	sides[Y] = &dims[!last];
	sides[X] = sides[Y] + 1;
	if (*channels < 0)
		*channels = colours_count(route->how.channels, COLOURS) ?: COLOURS;
	if (!counts_channels(*channels))
		return refuse_shape(shape);
	settle_sides(sides, route);
	err = picture_check_size(*sides[X], *sides[Y]);
	if (err)
		return err;
	input->array = (struct triga_array){ .layout = last ? TRIGA_NHWC : TRIGA_NCHW,
					     .channels = *channels,
					     .height = *sides[Y],
					     .width = *sides[X] };
	return route_end(route, *sides[X], *sides[Y]) ?:
		       colours_choose(colours, source, route->how.channels, *channels);
}

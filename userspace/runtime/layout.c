// SPDX-License-Identifier: MIT
/* Each conversion is a strided copy between two views of one shape. */
#include <string.h>

#include "base/util.h"
#include "ir/strided.h"
#include "runtime/layout.h"

#define LANES 4 /* of NC4HW4 */

enum direction {
	TO_BUFFER,
	TO_TENSOR,
};

int layout_check(enum triga_layout layout, int rank)
{
	if ((unsigned int)layout > TRIGA_NC4HW4)
		return triga_fail(-EINVAL, "%d is not a layout", (int)layout);
	if (layout == TRIGA_NC4HW4 && rank < 2)
		return triga_fail(-EINVAL, "NC4HW4 needs rank 2 or more, not %d", rank);
	return 0;
}

static int channel_axis(enum triga_layout layout, int rank)
{
	return layout == TRIGA_NHWC ? rank - 1 : 1;
}

static void move_item(int64_t *items, int from, int to)
{
	int64_t item = items[from];
	int step = from < to ? 1 : -1;

	for (int i = from; i != to; i += step)
		items[i] = items[i + step];
	items[to] = item;
}

/* The same elements, with the axes in the order that @layout gives them. */
static struct stored reordered(const struct stored *tensor, enum triga_layout layout)
{
	struct stored result = *tensor;
	int from = channel_axis(tensor->layout, tensor->shape.rank);
	int to = channel_axis(layout, tensor->shape.rank);

	if (layout != TRIGA_LAYOUT_DECLARED && tensor->shape.rank >= 3) {
		move_item(result.shape.dims, from, to);
		move_item(result.view.strides, from, to);
	}
	return result;
}

size_t layout_bytes(const struct stored *tensor, enum triga_layout layout)
{
	struct triga_shape shape = tensor->shape;

	if (layout == TRIGA_NC4HW4) {
		int64_t *channels = &shape.dims[channel_axis(tensor->layout, shape.rank)];

		*channels = align_up(*channels, LANES);
	}
	return triga_shape_elements(&shape) * tensor->element_bytes;
}

static bool is_dense(const struct stored *tensor, const struct triga_view *dense)
{
	for (int axis = 0; axis < tensor->shape.rank; axis++) {
		if (tensor->shape.dims[axis] != 1 &&
		    tensor->view.strides[axis] != dense->strides[axis])
			return false;
	}
	return !tensor->view.offset;
}

static void copy(const struct stored *tensor, void *buffer, const struct triga_view *view,
		 enum direction direction)
{
	if (direction == TO_BUFFER)
		strided_copy(&tensor->shape, tensor->element_bytes, buffer, view, tensor->data,
			     &tensor->view);
	else
		strided_copy(&tensor->shape, tensor->element_bytes, tensor->data, &tensor->view,
			     buffer, view);
}

/* Lane by lane, since an axis for the lanes could be one past the largest rank. */
static void copy_lanes(const struct stored *nchw, void *buffer, enum direction direction)
{
	int64_t channels = nchw->shape.dims[1];
	struct stored lane = *nchw;
	struct triga_view view;

	lane.shape.dims[1] = (channels + LANES - 1) / LANES;
	triga_view_dense(&lane.shape, &view);
	for (int axis = 0; axis < lane.shape.rank; axis++)
		view.strides[axis] *= LANES;
	lane.view.strides[1] *= LANES;
	for (int64_t i = 0; i < min64(LANES, channels); i++) {
		lane.shape.dims[1] = (channels - i + LANES - 1) / LANES;
		lane.view.offset = nchw->view.offset + i * nchw->view.strides[1];
		view.offset = i;
		copy(&lane, buffer, &view, direction);
	}
}

static int convert(const struct stored *stored, void *buffer, enum triga_layout layout,
		   enum direction direction)
{
	struct stored tensor = reordered(stored, layout);
	size_t bytes = layout_bytes(stored, layout);
	struct triga_view dense;

	if (!bytes)
		return 0;
	triga_view_dense(&tensor.shape, &dense);
	if (layout != TRIGA_NC4HW4 && is_dense(&tensor, &dense)) {
		if (direction == TO_BUFFER)
			memmove(buffer, tensor.data, bytes);
		else
			memmove(tensor.data, buffer, bytes);
		return 0;
	}
	if (ranges_overlap(buffer, bytes, tensor.data, layout_bytes(stored, TRIGA_LAYOUT_DECLARED)))
		return triga_fail(-EINVAL, "the layout cannot be converted in place");
	if (layout != TRIGA_NC4HW4) {
		copy(&tensor, buffer, &dense, direction);
		return 0;
	}
	if (direction == TO_BUFFER && tensor.shape.dims[1] % LANES)
		memset(buffer, 0, bytes);
	copy_lanes(&tensor, buffer, direction);
	return 0;
}

int layout_read(const struct stored *tensor, void *buffer, enum triga_layout layout)
{
	return convert(tensor, buffer, layout, TO_BUFFER);
}

int layout_write(const struct stored *tensor, const void *buffer, enum triga_layout layout)
{
	return convert(tensor, (void *)buffer, layout, TO_TENSOR);
}

// SPDX-License-Identifier: MIT
/* Which of the device's axes each axis of a value becomes. */
#include "conversion.h"

static const struct order nowhere = { { NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS, NO_AXIS,
					NO_AXIS, NO_AXIS } };

uint32_t long_axes(const struct triga_value *value, int rank)
{
	uint32_t axes = 0;

	for (int axis = 0; axis < rank_of(value); axis++) {
		if (dim_of(value, axis) != 1)
			axes |= 1u << (axis + rank - rank_of(value));
	}
	return axes;
}

/* Of too many axes, the first that are not needed go. Returns how many stay. */
static int keep_axes(struct conversion *conversion, int rank, uint32_t needed, int *kept)
{
	int excess = rank - conversion->rank, count = 0;

	if (__builtin_popcount(needed) > conversion->rank) {
		conversion_decline(conversion, "it needs %d axes, and the device has %d",
				   __builtin_popcount(needed), conversion->rank);
		return 0;
	}
	for (int axis = 0; axis < rank; axis++) {
		if (excess > 0 && !(needed >> axis & 1))
			excess--;
		else
			kept[count++] = axis;
	}
	return count;
}

struct order order_plain(struct conversion *conversion, int rank, uint32_t needed)
{
	int kept[TRIGA_MAX_RANK], count = keep_axes(conversion, rank, needed, kept);
	struct order order = nowhere;

	for (int i = 0; i < count; i++)
		order.of[kept[i]] = conversion->rank - count + i;
	return order;
}

struct order order_image(struct conversion *conversion, int rank, uint32_t needed)
{
	bool channels_first = conversion->backend->driver->form.layout == TRIGA_NCHW;
	int kept[TRIGA_MAX_RANK], count = keep_axes(conversion, rank, needed, kept);
	struct order order = nowhere;

	for (int i = 0; i < count; i++) {
		if (i == count - 1)
			order.of[kept[i]] = channels_first ? 1 : conversion->rank - 1;
		else
			order.of[kept[i]] = i ? conversion->rank - count + i + channels_first : 0;
	}
	return order;
}

struct order order_extend(const struct conversion *conversion, const struct place *place,
			  uint32_t needed)
{
	int rank = rank_of(place->value);
	struct order order = nowhere;
	uint32_t taken = 0;

	for (int axis = 0; axis < rank; axis++) {
		if (needed >> axis & 1 && place->order.of[axis] != NO_AXIS) {
			order.of[axis] = place->order.of[axis];
			taken |= 1u << order.of[axis];
		}
	}
	for (int axis = 0; axis < rank; axis++) {
		if (needed >> axis & 1 && order.of[axis] == NO_AXIS) {
			order.of[axis] = __builtin_ctz(~taken);
			taken |= 1u << order.of[axis];
		}
	}
	return order;
}

struct order order_of_operand(const struct order *frame, int rank, const struct triga_value *value)
{
	struct order order = nowhere;

	for (int axis = 0; axis < rank_of(value); axis++)
		order.of[axis] = frame->of[axis + rank - rank_of(value)];
	return order;
}

bool orders_agree(const struct order *a, const struct order *b, const struct triga_value *value)
{
	for (int axis = 0; axis < rank_of(value); axis++) {
		for (int other = 0; other < axis; other++) {
			int agreement = (a->of[axis] - a->of[other]) * (b->of[axis] - b->of[other]);

			if (dim_of(value, axis) != 1 && dim_of(value, other) != 1 && agreement < 0)
				return false;
		}
	}
	return true;
}

struct triga_shape order_shape(const struct conversion *conversion, const struct order *order,
			       const struct triga_value *value)
{
	struct triga_shape shape = { .rank = conversion->rank };

	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = 1;
	for (int axis = 0; axis < rank_of(value); axis++) {
		if (order->of[axis] != NO_AXIS)
			shape.dims[order->of[axis]] = dim_of(value, axis);
	}
	return shape;
}

void order_strides(const struct order *order, const struct triga_value *value,
		   const int64_t *strides, int64_t result[TRIGA_MAX_RANK])
{
	memset(result, 0, TRIGA_MAX_RANK * sizeof(*result));
	for (int axis = 0; axis < rank_of(value); axis++) {
		if (dim_of(value, axis) != 1)
			result[order->of[axis]] = strides[axis];
	}
}

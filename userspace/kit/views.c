// SPDX-License-Identifier: MIT
/* Transpose and reshape, which often only change what the axes of a tensor stand for. */
#include "conversion.h"

static struct order plain_order_of(struct conversion *conversion, const struct triga_value *value)
{
	return order_plain(conversion, rank_of(value), long_axes(value, rank_of(value)));
}

/* The place of the transpose's result, in the data of @input. */
static struct place relabel(const struct triga_node *node, const struct place *input)
{
	const struct triga_transpose_attrs *attrs = triga_node_attrs(node);
	struct place place = *input;

	place.value = triga_node_output(node, 0);
	for (int axis = 0; axis < rank_of(place.value); axis++) {
		place.order.of[axis] = input->order.of[attrs->perm[axis]];
		place.view.strides[axis] = input->view.strides[attrs->perm[axis]];
	}
	return place;
}

static void transpose_on_device(struct conversion *conversion)
{
	struct place from = { .value = triga_node_input(conversion->source, 0) };
	struct place to = { .value = triga_node_output(conversion->source, 0) };

	from.order = plain_order_of(conversion, from.value);
	from.tensor = fetch(conversion, from.value, &from.order);
	from = relabel(conversion->source, &from);
	to.order = plain_order_of(conversion, to.value);
	to.tensor = fetch_transposed(conversion, &from, &to.order);
	place_add(conversion, &to);
}

/*
 * The data moves only once a reader needs that, and so the transposes round a channels-first model
 * cost nothing. One that stands alone is the device's work, unless it declines.
 */
void view_transpose(struct conversion *conversion)
{
	const struct triga_value *x = triga_node_input(conversion->source, 0);
	struct mark mark = conversion_mark(conversion);
	struct place place = place_first(conversion, x);

	plain_order_of(conversion, x);
	if (conversion->status)
		return;
	if (conversion->alone || triga_value_is_constant(x)) {
		transpose_on_device(conversion);
		if (conversion->status != -EOPNOTSUPP || triga_value_is_constant(x))
			return;
		conversion_rewind(conversion, mark);
	}
	place = relabel(conversion->source, &place);
	place_add(conversion, &place);
}

/* If the reshape only splits and joins axes that are neighbours in @from, the result's order. */
static bool order_in_place(struct conversion *conversion, const struct place *from,
			   struct order *order)
{
	const struct triga_value *result = triga_node_output(conversion->source, 0);
	struct triga_view dense, input = { 0 }, output;

	triga_view_dense(&from->tensor->public.shape, &dense);
	for (int axis = 0; axis < rank_of(from->value); axis++) {
		if (dim_of(from->value, axis) != 1)
			input.strides[axis] = dense.strides[from->order.of[axis]];
	}
	if (!triga_node_view(conversion->source, &input, &output))
		return false;
	for (int axis = 0; axis < rank_of(result); axis++) {
		order->of[axis] = dim_of(result, axis) == 1 ? NO_AXIS : conversion->rank - 1;
		for (int other = 0; other < rank_of(result) && dim_of(result, axis) != 1; other++)
			order->of[axis] -= dim_of(result, other) != 1 &&
					   output.strides[other] < output.strides[axis];
	}
	return true;
}

void view_reshape(struct conversion *conversion)
{
	const struct triga_value *x = triga_node_input(conversion->source, 0);
	const struct triga_value *result = triga_node_output(conversion->source, 0);
	struct place from = place_first(conversion, x), to = { .value = result };
	struct order plain = plain_order_of(conversion, x);
	struct order image =
		order_image(conversion, rank_of(result), long_axes(result, rank_of(result)));
	struct triga_shape shape;

	to.order = plain_order_of(conversion, result);
	if (conversion->status)
		return;
	if (from.origin || !order_in_place(conversion, &from, &to.order))
		from.tensor = fetch(conversion, x, &plain);
	if (!from.tensor || conversion->status)
		return;
	if (rank_of(result) >= conversion->rank && orders_agree(&to.order, &image, result))
		to.order = image;
	shape = order_shape(conversion, &to.order, result);
	if (!from.origin && triga_shape_equal(&shape, &from.tensor->public.shape))
		to.tensor = from.tensor;
	else
		to.tensor = fetch_reshaped(conversion, from.tensor, &shape);
	place_add(conversion, &to);
}

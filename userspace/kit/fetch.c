// SPDX-License-Identifier: MIT
/* Bringing a value into the order of axes that a node needs. */
#include "conversion.h"

static bool lies_in(const struct place *place, const struct order *order)
{
	for (int axis = 0; place->tensor && axis < rank_of(place->value); axis++) {
		if (dim_of(place->value, axis) != 1 && place->order.of[axis] != order->of[axis])
			return false;
	}
	return place->tensor;
}

/* Once it has its origin's strides. */
static void set_origin(struct tensor *tensor, const struct triga_value *origin)
{
	struct triga_kit_tensor *public = &tensor->public;
	struct triga_view dense = { 0 };

	tensor->origin = origin;
	if (!triga_value_is_constant(origin))
		return;
	triga_view_dense(&public->shape, &dense);
	memcpy(public->strides, dense.strides, public->shape.rank * sizeof(*dense.strides));
	public->constant = 1;
	public->bytes = triga_value_bytes(tensor->origin);
	public->id = triga_hash(triga_value_id(tensor->origin), tensor->origin_strides,
				sizeof(tensor->origin_strides));
	public->id = triga_hash(public->id, &public->shape, sizeof(public->shape));
}

/* Inputs and constants are copied anyway, so the host gives them in each order that is wanted. */
static const struct tensor *from_host(struct conversion *conversion, const struct place *from,
				      const struct order *order)
{
	struct triga_shape shape = order_shape(conversion, order, from->value);
	struct tensor *tensor = tensor_add(conversion, triga_value_type(from->value), &shape);

	if (!tensor)
		return NULL;
	order_strides(order, from->value, from->view.strides, tensor->origin_strides);
	set_origin(tensor, from->origin);
	return tensor;
}

const struct tensor *fetch_reshaped(struct conversion *conversion, const struct tensor *tensor,
				    const struct triga_shape *shape)
{
	struct node *node = node_add(conversion, TRIGA_OP_RESHAPE, 1);

	if (!node)
		return NULL;
	node->inputs[0] = &tensor->public;
	return node_offer(conversion, node, tensor_add(conversion, tensor->public.type, shape));
}

const struct tensor *fetch_transposed(struct conversion *conversion, const struct place *from,
				      const struct order *order)
{
	struct triga_shape shape = order_shape(conversion, order, from->value);
	struct node *node = node_add(conversion, TRIGA_OP_TRANSPOSE, 1);
	uint32_t read = 0;
	int32_t *perm;

	if (!node)
		return NULL;
	node->inputs[0] = &from->tensor->public;
	node->attrs.transpose.rank = shape.rank;
	perm = node->attrs.transpose.perm;
	for (int axis = 0; axis < rank_of(from->value); axis++) {
		if (dim_of(from->value, axis) != 1) {
			perm[order->of[axis]] = from->order.of[axis];
			read |= 1u << from->order.of[axis];
		}
	}
	for (int axis = 0; axis < shape.rank; axis++) {
		if (shape.dims[axis] == 1) {
			perm[axis] = __builtin_ctz(~read);
			read |= 1u << perm[axis];
		}
	}
	return node_offer(conversion, node,
			  tensor_add(conversion, triga_value_type(from->value), &shape));
}

/* Where no element moves, a reshape will do. */
static const struct tensor *from_device(struct conversion *conversion, const struct place *first,
					const struct order *order)
{
	struct triga_shape shape = order_shape(conversion, order, first->value);
	const struct place *place = NULL;

	while ((place = place_next(conversion, first->value, place))) {
		if (orders_agree(&place->order, order, place->value))
			return fetch_reshaped(conversion, place->tensor, &shape);
	}
	return fetch_transposed(conversion, first, order);
}

const struct tensor *fetch(struct conversion *conversion, const struct triga_value *value,
			   const struct order *order)
{
	const struct place *known = NULL;
	struct place place;

	if (conversion->status || !value)
		return NULL;
	while ((known = place_next(conversion, value, known))) {
		if (lies_in(known, order))
			return known->tensor;
	}
	place = place_first(conversion, value);
	place.tensor = place.origin ? from_host(conversion, &place, order) :
				      from_device(conversion, &place, order);
	place.order = *order;
	place_add(conversion, &place);
	return conversion->status ? NULL : place.tensor;
}

const struct tensor *fetch_list(struct conversion *conversion, const struct triga_value *value)
{
	uint32_t axes = long_axes(value, rank_of(value));
	struct order order = order_plain(conversion, rank_of(value), axes);
	struct triga_shape shape = { .rank = conversion->rank };
	int last = shape.rank - 1;
	struct tensor *tensor;

	if (__builtin_popcount(axes) <= 1) {
		for (int axis = 0; axis < rank_of(value); axis++)
			order.of[axis] = axes >> axis & 1 ? last : NO_AXIS;
		return fetch(conversion, value, &order);
	}
	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = axis < last ? 1 : triga_shape_elements(triga_value_shape(value));
	if (place_first(conversion, value).origin != value)
		return fetch_reshaped(conversion, fetch(conversion, value, &order), &shape);
	tensor = tensor_add(conversion, triga_value_type(value), &shape);
	if (tensor) {
		tensor->origin_strides[last] = 1;
		set_origin(tensor, value);
	}
	return tensor;
}

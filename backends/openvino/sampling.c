// SPDX-License-Identifier: MIT
/* Gather, and resize as a weighted sum of gathers. */
#include <stdlib.h>

#include "translate.h"

int gather_check_indices(const struct triga_node *node, const void *indices, int code)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);
	bool narrow = triga_value_type(triga_node_input(node, 1)) == TRIGA_INT32;
	int64_t count = triga_shape_elements(input_shape(node, 1));
	int64_t length = input_shape(node, 0)->dims[attrs->axis];

	for (int64_t i = 0; i < count; i++) {
		int64_t index = narrow ? ((const int32_t *)indices)[i] :
					 ((const int64_t *)indices)[i];

		if (index < (attrs->no_negatives ? 0 : -length) || index >= length)
			return triga_fail(code,
					  "index %" PRId64
					  " is out of range for axis %d, which has %" PRId64,
					  index, attrs->axis, length);
	}
	return 0;
}

int gather_emit(struct ir *ir, int x, int indices, int axis)
{
	return IR_LAYER(ir, "Gather", 8, "batch_dims='0'", x, indices, ir_int(ir, axis));
}

static int check_gather(const struct triga_node *node)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *indices = triga_node_input(node, 1);
	enum triga_type type = triga_value_type(indices);

	if (attrs->mode != TRIGA_INDEX_AXIS)
		return decline("it gathers only whole slices along an axis");
	if (type != TRIGA_INT32 && type != TRIGA_INT64)
		return decline("it takes indices of int32 or int64, not %s", triga_type_name(type));
	if (triga_value_peek(indices))
		return gather_check_indices(node, triga_value_peek(indices), -EOPNOTSUPP);
	return 0;
}

/* These cannot be read before the graph is compiled. */
static int check_large_constant(const struct triga_node *node)
{
	const struct triga_value *indices = triga_node_input(node, 1);
	void *data = malloc(triga_value_bytes(indices));
	int err;

	if (!data)
		return triga_fail(-ENOMEM, "out of memory");
	err = triga_value_read(indices, data) ?: gather_check_indices(node, data, -EOPNOTSUPP);
	free(data);
	return err ? triga_node_fail(node, err) : 0;
}

static void emit_gather(struct ir *ir, const struct triga_node *node)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *indices = triga_node_input(node, 1);
	struct order order = order_plain(output_shape(node)->rank);
	int x = ir_get_plain(ir, triga_node_input(node, 0));

	if (!ir->error && triga_value_is_constant(indices) && !triga_value_peek(indices))
		ir->error = check_large_constant(node);
	ir_put(ir, node, gather_emit(ir, x, ir_get_plain(ir, indices), attrs->axis), &order);
}

const struct translator translate_gather = { sizeof(struct triga_gather_attrs), 1, check_gather,
					     emit_gather };

/*
 * The SDK's Interpolate rounds coordinates in its own way, and lacks some grids. Triga's
 * taps give the same pixels as on every other device.
 */
struct taps {
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];
};

/* Makes up @count taps by halving the last, since a weight of 0 would turn infinity into NaN. */
static struct taps taps_at(const struct triga_node *node, int axis, int64_t position,
			   unsigned int count)
{
	struct taps taps;
	unsigned int i = triga_node_resize_taps(node, axis, position, taps.indices, taps.weights);

	for (; i < count; i++) {
		taps.indices[i] = taps.indices[i - 1];
		taps.weights[i - 1] /= 2;
		taps.weights[i] = taps.weights[i - 1];
	}
	return taps;
}

/* The most taps of any position along @axis; 0 if the axis is left as it is. */
static unsigned int count_taps(const struct triga_node *node, int axis)
{
	int64_t length = output_shape(node)->dims[axis];
	bool same = length == input_shape(node, 0)->dims[axis];
	unsigned int most = 0;
	struct taps taps;

	for (int64_t position = 0; position < length; position++) {
		most = max64(most, triga_node_resize_taps(node, axis, position, taps.indices,
							  taps.weights));
		same &= taps.indices[0] == position;
	}
	return same && most == 1 ? 0 : most;
}

static int emit_tap(struct ir *ir, const struct triga_node *node, const struct order *order,
		    int place, int x, unsigned int tap, unsigned int count)
{
	struct triga_shape column = { .rank = order->rank };
	int axis = order->axes[place], table, factors = 0;
	int64_t length = output_shape(node)->dims[axis];
	float *weights = NULL;
	int64_t *indices;

	for (int i = 0; i < column.rank; i++)
		column.dims[i] = i == place ? length : 1;
	table = ir_constant(ir, TRIGA_INT64, TRIGA_SHAPE(length), (void **)&indices);
	if (count > 1)
		factors = ir_constant(ir, TRIGA_FLOAT32, &column, (void **)&weights);
	for (int64_t position = 0; indices && position < length; position++) {
		struct taps taps = taps_at(node, axis, position, count);

		indices[position] = taps.indices[tap];
		if (weights)
			weights[position] = (float)taps.weights[tap];
	}
	x = gather_emit(ir, x, table, place);
	return factors ? ir_binary(ir, "Multiply", x, factors) : x;
}

static void emit_resize(struct ir *ir, const struct triga_node *node)
{
	struct order order = ir_order(ir, triga_node_input(node, 0));
	int x = ir_get(ir, triga_node_input(node, 0), &order);

	/* The inner axes first: gathers along them are slow, so they should have the least data. */
	for (int place = order.rank - 1; place >= 0; place--) {
		unsigned int count = count_taps(node, order.axes[place]);
		int sum = x;

		for (unsigned int tap = 0; tap < count; tap++) {
			int term = emit_tap(ir, node, &order, place, x, tap, count);

			sum = tap ? ir_binary(ir, "Add", sum, term) : term;
		}
		x = sum;
	}
	ir_put(ir, node, x, &order);
}

const struct translator translate_resize = { sizeof(struct triga_resize_attrs), 1, NULL,
					     emit_resize };

// SPDX-License-Identifier: MIT
/* Reshape, transpose, slice, broadcast, concat and pad. */
#include <stdlib.h>

#include "translate.h"

static void emit_reshape(struct ir *ir, const struct triga_node *node)
{
	struct order order = order_plain(output_shape(node)->rank);
	int x = ir_get_plain(ir, triga_node_input(node, 0));

	ir_put(ir, node, ir_reshape(ir, x, output_shape(node)), &order);
}

const struct translator translate_reshape = { sizeof(struct triga_reshape_attrs), 1, NULL,
					      emit_reshape };

/* It needs no layer: the same tensor is the output, in another order. */
static void emit_transpose(struct ir *ir, const struct triga_node *node)
{
	const struct triga_transpose_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *x = triga_node_input(node, 0);
	struct order from = ir_order(ir, x), to = from;

	for (int axis = 0; axis < to.rank; axis++)
		to.axes[order_find(&from, attrs->rank ? attrs->perm[axis] : to.rank - 1 - axis)] =
			axis;
	ir_put(ir, node, ir_get(ir, x, &from), &to);
}

const struct translator translate_transpose = { sizeof(struct triga_transpose_attrs), 1, NULL,
						emit_transpose };

int cut_emit(struct ir *ir, int x, int rank, const struct cut *cut)
{
	int starts = ir_ints(ir, cut->starts, rank);
	int ends = ir_ints(ir, cut->ends, rank);
	int steps = ir_ints(ir, cut->steps, rank);

	return rank ? IR_LAYER(ir, "Slice", 8, "", x, starts, ends, steps) : x;
}

static void emit_slice(struct ir *ir, const struct triga_node *node)
{
	const struct triga_value *x = triga_node_input(node, 0);
	const struct triga_shape *shape = triga_value_shape(x);
	struct order order = ir_order(ir, x);
	struct triga_view dense, view;
	struct cut cut;

	triga_view_dense(shape, &dense);
	triga_node_view(node, &dense, &view);
	for (int i = 0; i < order.rank; i++) {
		int64_t axis = order.axes[i], count = output_shape(node)->dims[axis];

		cut.starts[i] = view.offset / dense.strides[axis] % shape->dims[axis];
		cut.steps[i] = count > 1 ? view.strides[axis] / dense.strides[axis] : 1;
		cut.ends[i] =
			cut.starts[i] + (count - 1) * cut.steps[i] + (cut.steps[i] > 0 ? 1 : -1);
		/* An end of -1 would mean the last element. */
		if (cut.ends[i] < 0)
			cut.ends[i] -= shape->dims[axis];
	}
	ir_put(ir, node, cut_emit(ir, ir_get(ir, x, &order), order.rank, &cut), &order);
}

const struct translator translate_slice = { 0, 1, NULL, emit_slice };

static void emit_broadcast(struct ir *ir, const struct triga_node *node)
{
	const struct triga_shape *shape = output_shape(node);
	struct order order = order_plain(shape->rank);
	int x = ir_get(ir, triga_node_input(node, 0), &order);

	if (shape->rank)
		x = IR_LAYER(ir, "Broadcast", 3, "mode='numpy'", x,
			     ir_ints(ir, shape->dims, shape->rank));
	ir_put(ir, node, x, &order);
}

const struct translator translate_broadcast = { 0, 1, NULL, emit_broadcast };

static void emit_concat(struct ir *ir, const struct triga_node *node)
{
	const struct triga_concat_attrs *attrs = triga_node_attrs(node);
	struct order order = ir_order(ir, triga_node_input(node, 0));
	size_t count = triga_node_input_count(node);
	int *parts = calloc(count + 1, sizeof(*parts));
	char attributes[32];

	if (!parts) {
		ir->error = triga_fail(-ENOMEM, "out of memory");
		return;
	}
	for (size_t i = 0; i < count; i++)
		parts[i] = ir_get(ir, triga_node_input(node, i), &order);
	snprintf(attributes, sizeof(attributes), "axis='%d'", order_find(&order, attrs->axis));
	ir_put(ir, node, ir_layer(ir, "Concat", 1, attributes, parts), &order);
	free(parts);
}

const struct translator translate_concat = { sizeof(struct triga_concat_attrs), ALL_INPUTS, NULL,
					     emit_concat };

int pad_emit(struct ir *ir, int x, int rank, const int64_t *before, const int64_t *after,
	     float value)
{
	int starts, ends;
	bool any = false;

	for (int axis = 0; axis < rank; axis++)
		any |= before[axis] || after[axis];
	if (!any)
		return x;
	starts = ir_ints(ir, before, rank);
	ends = ir_ints(ir, after, rank);
	return IR_LAYER(ir, "Pad", 1, "pad_mode='constant'", x, starts, ends, ir_float(ir, value));
}

static int check_pad(const struct triga_node *node)
{
	const struct triga_pad_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *value = triga_node_input(node, 2);
	const struct triga_shape *shape = input_shape(node, 0);
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];

	if (attrs->mode > TRIGA_PAD_WRAP)
		return decline("it has no padding mode number %u", attrs->mode);
	if (value && !triga_value_is_constant(value))
		return decline("the padding value is not a constant");
	triga_node_pads(node, before, after);
	for (int axis = 0; axis < shape->rank; axis++) {
		if (max64(-before[axis], 0) + max64(-after[axis], 0) >= shape->dims[axis])
			return decline("the pads crop all of axis %d", axis);
	}
	return 0;
}

/* Which of @length elements a mode other than the constant one has at @position. */
static int64_t pad_source(uint32_t mode, int64_t position, int64_t length)
{
	int64_t period = mode == TRIGA_PAD_WRAP ? length : max64(2 * length - 2, 1);

	if (mode == TRIGA_PAD_EDGE)
		return position < length ? max64(position, 0) : length - 1;
	position = (position % period + period) % period;
	return position < length ? position : period - position;
}

/* The SDK's Pad neither wraps nor reflects more than once, but a gather does. */
static int emit_repeats(struct ir *ir, int x, uint32_t mode, int axis, int64_t length,
			int64_t before, int64_t after)
{
	int64_t count = before + length + after, *indices;
	int table = ir_constant(ir, TRIGA_INT64, TRIGA_SHAPE(count), (void **)&indices);

	for (int64_t i = 0; indices && i < count; i++)
		indices[i] = pad_source(mode, i - before, length);
	return gather_emit(ir, x, table, axis);
}

static void emit_pad(struct ir *ir, const struct triga_node *node)
{
	const struct triga_pad_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *input = triga_node_input(node, 0);
	int64_t pads[2][TRIGA_MAX_RANK], before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];
	struct order order = ir_order(ir, input);
	int x = ir_get(ir, input, &order);
	bool crops = false;
	double value = 0;
	struct cut cut;

	triga_node_pads(node, pads[0], pads[1]);
	for (int i = 0; i < order.rank; i++) {
		int64_t axis = order.axes[i];

		before[i] = max64(pads[0][axis], 0);
		after[i] = max64(pads[1][axis], 0);
		cut.starts[i] = max64(-pads[0][axis], 0);
		cut.ends[i] = input_shape(node, 0)->dims[axis] - max64(-pads[1][axis], 0);
		cut.steps[i] = 1;
		crops |= pads[0][axis] < 0 || pads[1][axis] < 0;
	}
	if (crops)
		x = cut_emit(ir, x, order.rank, &cut);
	if (triga_node_input(node, 2))
		triga_value_scalar(triga_node_input(node, 2), &value);
	if (attrs->mode == TRIGA_PAD_CONSTANT)
		x = pad_emit(ir, x, order.rank, before, after, (float)value);
	for (int i = 0; attrs->mode != TRIGA_PAD_CONSTANT && i < order.rank; i++) {
		if (before[i] || after[i])
			x = emit_repeats(ir, x, attrs->mode, i, cut.ends[i] - cut.starts[i],
					 before[i], after[i]);
	}
	ir_put(ir, node, x, &order);
}

const struct translator translate_pad = { sizeof(struct triga_pad_attrs), 1, check_pad, emit_pad };

// SPDX-License-Identifier: MIT
/* Pad. Cropping comes first, so that what is cropped is not reflected or wrapped. */
#include <string.h>

#include "ir/ops/operand.h"

struct pads {
	int rank;
	uint32_t unknown; /* the axes whose pads are not known */
	int64_t before[TRIGA_MAX_RANK];
	int64_t after[TRIGA_MAX_RANK];
};

static int read_lists(const struct triga_node *node, struct operand *amounts, struct operand *axes)
{
	int rank = node->inputs[0]->shape.rank;
	uint32_t mask;
	int err = operand_read(node->inputs[1], MAX_OPERAND_LENGTH, "the list of pads", amounts);

	if (!err)
		err = operand_read_axes(node_input(node, 3), rank, axes, &mask);
	for (int i = 0; i < amounts->length && !err; i++) {
		if (operand_knows(amounts, i))
			err = check_range(amounts->ints[i], -TRIGA_MAX_TENSOR_BYTES,
					  TRIGA_MAX_TENSOR_BYTES, "a pad");
	}
	if (err)
		return err;
	if (!node_input(node, 3))
		operand_fill(axes, rank < 0 && amounts->length >= 0 ? amounts->length / 2 : rank, 0,
			     1);
	if (amounts->length >= 0 && axes->length >= 0 && amounts->length != 2 * axes->length)
		return triga_fail(-EINVAL, "there are %d pads, but %d axes need %d",
				  amounts->length, axes->length, 2 * axes->length);
	return 0;
}

static int read_pads(const struct triga_node *node, struct pads *pads)
{
	struct operand amounts, axes;
	int err = read_lists(node, &amounts, &axes);

	*pads = (struct pads){ .rank = node->inputs[0]->shape.rank, .unknown = UINT32_MAX };
	if (err || !axes.complete)
		return err;
	if (!node_input(node, 3))
		pads->rank = axes.length;
	pads->unknown = 0;
	for (int i = 0; i < axes.length; i++) {
		if (!operand_knows(&amounts, i) || !operand_knows(&amounts, axes.length + i))
			pads->unknown |= BIT(axes.ints[i]);
		pads->before[axes.ints[i]] = amounts.ints[i];
		pads->after[axes.ints[i]] = amounts.ints[axes.length + i];
	}
	return 0;
}

void triga_node_pads(const struct triga_node *node, int64_t before[TRIGA_MAX_RANK],
		     int64_t after[TRIGA_MAX_RANK])
{
	struct pads pads = { 0 };

	if (node->op == TRIGA_OP_PAD)
		read_pads(node, &pads);
	memcpy(before, pads.before, sizeof(pads.before));
	memcpy(after, pads.after, sizeof(pads.after));
}

/* How much of an axis of length @dim survives cropping. */
static int64_t kept_length(const struct pads *pads, int axis, int64_t dim)
{
	return max64(dim + min64(pads->before[axis], 0) + min64(pads->after[axis], 0), 0);
}

static int pad_axis(const struct pads *pads, uint32_t mode, int axis, int64_t *dim)
{
	int64_t padded = *dim + pads->before[axis] + pads->after[axis];

	if (padded < 0)
		return triga_fail(-EINVAL,
				  "the pads crop %" PRId64 " from axis %d, which has only %" PRId64,
				  *dim - padded, axis, *dim);
	if (mode != TRIGA_PAD_CONSTANT && padded && !kept_length(pads, axis, *dim))
		return triga_fail(-EINVAL, "axis %d has no elements to make its padding from",
				  axis);
	*dim = padded;
	return 0;
}

static int pad_infer(struct triga_node *node)
{
	struct triga_value *output = output_like_input(node);
	uint32_t mode = node->attrs.pad.mode;
	struct pads pads;
	int err = check_range(mode, 0, TRIGA_PAD_WRAP, "the mode");

	if (!err)
		err = check_type(node_input(node, 2), output->type, "the padding value");
	if (!err)
		err = check_single(node_input(node, 2), "the padding value");
	if (!err)
		err = read_pads(node, &pads);
	if (err)
		return err;
	output->shape = shape_at_rank(node->inputs[0], pads.rank);
	for (int axis = 0; axis < pads.rank && !err; axis++) {
		if (pads.unknown & BIT(axis))
			output->shape.dims[axis] = TRIGA_UNKNOWN;
		else if (output->shape.dims[axis] >= 0)
			err = pad_axis(&pads, mode, axis, &output->shape.dims[axis]);
	}
	return err;
}

/* Which of @length elements stands at @position, which is outside them. */
static int64_t source_of(uint32_t mode, int64_t position, int64_t length)
{
	int64_t period = mode == TRIGA_PAD_WRAP ? length : max64(2 * (length - 1), 1);
	int64_t phase = (position % period + period) % period;

	if (mode == TRIGA_PAD_EDGE)
		return position < 0 ? 0 : length - 1;
	return phase < length ? phase : period - phase;
}

/* Grow the @filled part of the output, which lies at @view, to the whole of one axis. */
static void extend(const struct triga_node *node, void *data, struct triga_shape *filled,
		   struct triga_view *view, int axis, int64_t before)
{
	const struct triga_value *output = node->outputs[0];
	int64_t length = filled->dims[axis];
	struct triga_view from = *view, to = *view;

	filled->dims[axis] = 1;
	for (int64_t at = -before; at < output->shape.dims[axis] - before; at++) {
		if (at >= 0 && at < length)
			continue;
		from.offset = view->offset +
			      source_of(node->attrs.pad.mode, at, length) * view->strides[axis];
		to.offset = view->offset + at * view->strides[axis];
		strided_copy(filled, element_size(output->type), data, &to, data, &from);
	}
	filled->dims[axis] = output->shape.dims[axis];
	view->offset -= before * view->strides[axis];
}

static int pad_evaluate(const struct triga_node *node, const void *const *inputs,
			void *const *outputs, void *scratch)
{
	static const uint64_t zero;
	const struct triga_value *output = node->outputs[0];
	bool constant = node->attrs.pad.mode == TRIGA_PAD_CONSTANT;
	struct triga_shape kept = node->inputs[0]->shape;
	size_t size = element_size(output->type);
	struct triga_view from = { 0 }, to;
	struct pads pads;

	read_pads(node, &pads);
	triga_view_dense(&output->shape, &to);
	if (constant)
		strided_copy(&output->shape, size, outputs[0], &to,
			     node_input(node, 2) ? inputs[2] : &zero, &from);
	triga_view_dense(&kept, &from);
	for (int axis = 0; axis < kept.rank; axis++) {
		kept.dims[axis] = kept_length(&pads, axis, kept.dims[axis]);
		if (!kept.dims[axis])
			return 0;
		from.offset += max64(-pads.before[axis], 0) * from.strides[axis];
		to.offset += max64(pads.before[axis], 0) * to.strides[axis];
	}
	strided_copy(&kept, size, outputs[0], &to, inputs[0], &from);
	for (int axis = kept.rank - 1; axis >= 0 && !constant; axis--)
		extend(node, outputs[0], &kept, &to, axis, max64(pads.before[axis], 0));
	return 0;
}

const struct op_descriptor op_pad = {
	.name = "pad",
	.attrs_bytes = sizeof(struct triga_pad_attrs),
	.min_inputs = 2,
	.max_inputs = 4,
	.outputs = 1,
	.shape_operands = BIT(1) | BIT(3),
	.infer = pad_infer,
	.evaluate = pad_evaluate,
};

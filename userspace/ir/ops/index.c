// SPDX-License-Identifier: MIT
/* Gather and scatter, which move the same slices in opposite directions. */
#include "ir/ops/elementwise.h"

static int append_dims(struct triga_shape *shape, const struct triga_shape *from, int first,
		       int end)
{
	for (int axis = first; axis < end; axis++) {
		if (shape->rank == TRIGA_MAX_RANK)
			return triga_fail(-EINVAL, "the result's rank is past the limit of %d",
					  TRIGA_MAX_RANK);
		shape->dims[shape->rank++] = from->dims[axis];
	}
	return 0;
}

static COLD int infer_axis(const struct triga_node *node, int32_t *axis, struct triga_shape *picked)
{
	const struct triga_shape *x = &node->inputs[0]->shape;
	const struct triga_shape *indices = &node->inputs[1]->shape;
	int err = axis_resolve(axis, x->rank);

	if (err || x->rank < 0 || indices->rank < 0)
		return err;
	picked->rank = 0;
	append_dims(picked, x, 0, *axis);
	err = append_dims(picked, indices, 0, indices->rank);
	return err ?: append_dims(picked, x, *axis + 1, x->rank);
}

static int indices_do_not_fit(const struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];

	return triga_fail(-EINVAL, "indices of shape %s do not fit %s, which has shape %s",
			  shape_phrase(&node->inputs[1]->shape).text, input_phrase(x).text,
			  shape_phrase(&x->shape).text);
}

static COLD int infer_elements(const struct triga_node *node, int32_t *along,
			       struct triga_shape *picked)
{
	const struct triga_shape *x = &node->inputs[0]->shape;
	int err;

	*picked = shape_at_rank(node->inputs[1], x->rank);
	if (x->rank >= 0 && x->rank != picked->rank)
		return indices_do_not_fit(node);
	err = axis_resolve(along, picked->rank);
	for (int axis = 0; axis < x->rank && !err; axis++) {
		if (axis != *along && x->dims[axis] >= 0 && picked->dims[axis] > x->dims[axis])
			err = indices_do_not_fit(node);
	}
	return err;
}

static COLD int infer_nd(const struct triga_node *node, int batch_axes, struct triga_shape *picked)
{
	const struct triga_shape *x = &node->inputs[0]->shape;
	struct triga_shape indices = node->inputs[1]->shape;
	int64_t depth;
	int err = check_range(batch_axes, 0, TRIGA_MAX_RANK - 1, "the number of batch axes");

	if (!err)
		err = check_rank(node->inputs[1], batch_axes + 1, TRIGA_MAX_RANK,
				 "the index tensor");
	if (err || x->rank < 0 || indices.rank < 0)
		return err;
	depth = indices.dims[indices.rank - 1];
	if (batch_axes + max64(depth, 0) > x->rank)
		return indices_do_not_fit(node);
	for (int axis = 0; axis < batch_axes; axis++) {
		if (!dim_merge(&indices.dims[axis], x->dims[axis]))
			return indices_do_not_fit(node);
	}
	if (depth < 0)
		return 0;
	picked->rank = 0;
	append_dims(picked, &indices, 0, indices.rank - 1);
	return append_dims(picked, x, batch_axes + depth, x->rank);
}

/* The shape of all that the indices pick: a gather's output, or a scatter's updates. */
static COLD int infer_picked(const struct triga_node *node, uint32_t mode, int32_t *axis,
			     int batch_axes, struct triga_shape *picked)
{
	int err = check_class(node->inputs[1], INTEGERS, "the index tensor");

	shape_unknown(picked, TRIGA_UNKNOWN);
	if (err)
		return err;
	if (mode == TRIGA_INDEX_ND)
		return infer_nd(node, batch_axes, picked);
	if (batch_axes)
		return triga_fail(-EINVAL, "only indices that hold coordinates have batch axes");
	if (mode == TRIGA_INDEX_ELEMENTS)
		return infer_elements(node, axis, picked);
	return infer_axis(node, axis, picked);
}

static COLD int gather_infer(struct triga_node *node)
{
	struct triga_gather_attrs *attrs = &node->attrs.gather;
	int err;

	node->outputs[0]->type = node->inputs[0]->type;
	err = check_range(attrs->mode, 0, TRIGA_INDEX_ND, "the mode");
	return err   ?:
		       infer_picked(node, attrs->mode, &attrs->axis, attrs->batch_axes,
				    &node->outputs[0]->shape);
}

static COLD int scatter_infer(struct triga_node *node)
{
	struct triga_scatter_attrs *attrs = &node->attrs.scatter;
	struct triga_value *output = output_like_input(node);
	struct triga_shape picked;
	int err = check_range(attrs->mode, TRIGA_INDEX_ELEMENTS, TRIGA_INDEX_ND, "the mode");

	if (!err)
		err = infer_picked(node, attrs->mode, &attrs->axis, 0, &picked);
	if (!err && attrs->combine)
		err = binary_check_combiner(attrs->combine, node->inputs[0]);
	if (err)
		return err;
	if (attrs->mode == TRIGA_INDEX_ELEMENTS)
		output->shape = shape_at_rank(node->inputs[0], picked.rank);
	err = check_type(node->inputs[2], output->type, "the update tensor");
	return err ?: check_shape(node->inputs[2], &picked, "the update tensor");
}

enum {
	IN_X,
	IN_INDICES
};

/*
 * The slices of x that the indices pick, in order. Each has @slice elements, and lies
 * where the walk stands in x, moved along @depth axes from @axis by as many indices.
 */
struct picks {
	struct walk walk;
	struct triga_view dense;
	int axis;
	int depth;
	int64_t slice;
};

static void picks_start(struct picks *picks, const struct triga_node *node, uint32_t mode, int axis,
			int batch_axes)
{
	const struct triga_shape *x = &node->inputs[0]->shape;
	struct triga_shape shape = node->inputs[1]->shape;
	struct triga_view views[2] = { 0 };
	int end;

	triga_view_dense(x, &picks->dense);
	triga_view_dense(&shape, &views[IN_INDICES]);
	picks->axis = mode == TRIGA_INDEX_ND ? batch_axes : axis;
	picks->depth = mode == TRIGA_INDEX_ND ? shape.dims[--shape.rank] : 1;
	end = picks->axis + picks->depth;
	picks->slice = dims_product(x->dims + end, x->rank - end);
	if (mode == TRIGA_INDEX_AXIS) {
		/* Of an empty tensor nothing is copied, but each index is checked, once. */
		if (!triga_shape_elements(x))
			picks->slice = 0;
		shape = *TRIGA_SHAPE(picks->slice ? dims_product(x->dims, axis) : 1,
				     triga_shape_elements(&shape));
		views[IN_X].strides[0] = x->dims[axis] * picks->slice;
		views[IN_INDICES] = (struct triga_view){ .strides = { 0, 1 } };
	} else if (mode == TRIGA_INDEX_ELEMENTS) {
		views[IN_X] = picks->dense;
		views[IN_X].strides[axis] = 0;
		picks->slice = 1;
	} else {
		for (int i = 0; i < batch_axes; i++)
			views[IN_X].strides[i] = picks->dense.strides[i];
	}
	walk_start(&picks->walk, &shape, views, ARRAY_SIZE(views), 1);
}

/* The place along @axis that element @at of the @indices picks; else a negative errno. */
static int64_t read_index(const struct triga_node *node, const void *indices, int64_t at, int axis)
{
	enum triga_type type = node->inputs[1]->type;
	int64_t index = element_load_int(type, indices, at);
	int64_t length = node->inputs[0]->shape.dims[axis];
	bool negative = index < 0 && type != TRIGA_UINT64;
	bool wraps = !(node->op == TRIGA_OP_GATHER ? node->attrs.gather.no_negatives :
						     node->attrs.scatter.no_negatives);

	if (index >= 0 && index < length)
		return index;
	if (negative && wraps && index >= -length)
		return index + length;
	return triga_fail(-EINVAL,
			  "index %s%" PRIu64 " is out of range: axis %d of %s has length %" PRId64,
			  negative ? "-" : "", negative ? -(uint64_t)index : (uint64_t)index, axis,
			  input_phrase(node->inputs[0]).text, length);
}

/* Where the current slice starts in x; else a negative errno. */
static int64_t picks_locate(const struct picks *picks, const struct triga_node *node,
			    const void *indices)
{
	int64_t offset = picks->walk.offsets[IN_X];

	for (int i = 0; i < picks->depth; i++) {
		int64_t place = read_index(node, indices, picks->walk.offsets[IN_INDICES] + i,
					   picks->axis + i);

		if (place < 0)
			return place;
		offset += place * picks->dense.strides[picks->axis + i];
	}
	return offset;
}

static int gather_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	const struct triga_gather_attrs *attrs = &node->attrs.gather;
	size_t size = element_size(node->inputs[0]->type);
	struct picks picks;

	picks_start(&picks, node, attrs->mode, attrs->axis, attrs->batch_axes);
	while (walk_next(&picks.walk)) {
		int64_t offset = picks_locate(&picks, node, inputs[1]);

		if (offset < 0)
			return (int)offset;
		elements_copy(size, outputs[0], picks.walk.done * picks.slice, inputs[0], offset,
			      picks.slice);
	}
	return 0;
}

static int update(const struct triga_node *node, void *data, int64_t offset, const void *updates,
		  int64_t first, int64_t count)
{
	enum triga_type type = node->inputs[0]->type;
	union wide old[CHUNK], given[CHUNK];
	int err = 0;

	if (!node->attrs.scatter.combine) {
		elements_copy(element_size(type), data, offset, updates, first, count);
		return 0;
	}
	for (int64_t done = 0; done < count && !err; done += CHUNK) {
		int64_t length = min64(count - done, CHUNK);

		elements_load(type, data, offset + done, 1, length, old);
		elements_load(type, updates, first + done, 1, length, given);
		err = binary_apply(node->attrs.scatter.combine, type, old, given, length);
		elements_store(type, data, offset + done, 1, length, old);
	}
	return err;
}

static int scatter_evaluate(const struct triga_node *node, const void *const *inputs,
			    void *const *outputs, void *scratch)
{
	struct picks picks;
	int err = 0;

	elements_copy(1, outputs[0], 0, inputs[0], 0, triga_value_bytes(node->inputs[0]));
	picks_start(&picks, node, node->attrs.scatter.mode, node->attrs.scatter.axis, 0);
	while (!err && walk_next(&picks.walk)) {
		int64_t offset = picks_locate(&picks, node, inputs[1]);

		if (offset < 0)
			return (int)offset;
		err = update(node, outputs[0], offset, inputs[2], picks.walk.done * picks.slice,
			     picks.slice);
	}
	return err;
}

const struct op_descriptor op_gather = {
	.name = "gather",
	.attrs_bytes = sizeof(struct triga_gather_attrs),
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 1,
	.infer = gather_infer,
	.evaluate = gather_evaluate,
};

const struct op_descriptor op_scatter = {
	.name = "scatter",
	.attrs_bytes = sizeof(struct triga_scatter_attrs),
	.min_inputs = 3,
	.max_inputs = 3,
	.outputs = 1,
	.infer = scatter_infer,
	.evaluate = scatter_evaluate,
};

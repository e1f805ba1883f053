// SPDX-License-Identifier: MIT
/*
 * Letting a model for one sample take a batch. That works if each tensor has the batch for its
 * first axis and is else as it was, and if no node reads across that axis.
 */
#include "adopt.h"

static bool is_first_axis(const struct triga_node *node, int64_t axis)
{
	return !axis || axis == -rank_of(triga_node_input(node, 0));
}

static bool is_variable(const struct triga_node *node, size_t input)
{
	return is_computed(triga_node_input(node, input));
}

/* Broadcasting would put the first axis of a lower rank against another one. */
static bool ranks_agree(const struct triga_node *node)
{
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		if (is_variable(node, i) &&
		    rank_of(triga_node_input(node, i)) != rank_of(result_of(node)))
			return false;
	}
	return true;
}

/* Whether just the inputs from @first to before @end are computed. */
static bool has_variables(const struct triga_node *node, size_t first, size_t end)
{
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		if (is_variable(node, i) != (i >= first && i < end))
			return false;
	}
	return true;
}

static bool gathers_by_sample(const struct triga_node *node)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);

	if (attrs->mode == TRIGA_INDEX_AXIS && is_first_axis(node, attrs->axis))
		return has_variables(node, 1, 2);
	if (attrs->mode == TRIGA_INDEX_AXIS)
		return has_variables(node, 0, 1);
	if (attrs->mode == TRIGA_INDEX_ND)
		return has_variables(node, 0, 2) && attrs->batch_axes > 0;
	return has_variables(node, 0, 2) && !is_first_axis(node, attrs->axis);
}

static bool transposes_by_sample(const struct triga_node *node)
{
	const struct triga_transpose_attrs *attrs = triga_node_attrs(node);

	return attrs->rank && is_first_axis(node, attrs->perm[0]);
}

static bool pads_by_sample(const struct triga_node *node)
{
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];

	if (!has_variables(node, 0, 1))
		return false;
	triga_node_pads(node, before, after);
	return !before[0] && !after[0];
}

static bool works_by_sample(const struct triga_node *node)
{
	const struct triga_value *operand = triga_node_input(node, 1);
	const float *scales = triga_value_peek(triga_node_input(node, 2));
	const void *attrs = triga_node_attrs(node);
	bool is_alone = has_variables(node, 0, 1);
	int rank = rank_of(result_of(node));
	int64_t axis;

	switch (triga_node_op(node)) {
	case TRIGA_OP_RESHAPE:
	case TRIGA_OP_SLICE:
	case TRIGA_OP_POOL:
	case TRIGA_OP_POOL_INDICES:
	case TRIGA_OP_DECONV:
		return is_alone;
	case TRIGA_OP_TRANSPOSE:
		return transposes_by_sample(node);
	case TRIGA_OP_BROADCAST:
		return is_alone && ranks_agree(node);
	case TRIGA_OP_UNARY:
	case TRIGA_OP_BINARY:
	case TRIGA_OP_SELECT:
	case TRIGA_OP_CAST:
	case TRIGA_OP_QUANTISE:
	case TRIGA_OP_DEQUANTISE:
		return ranks_agree(node);
	case TRIGA_OP_CONCAT:
		return has_variables(node, 0, SIZE_MAX) &&
		       !is_first_axis(node, ((const struct triga_concat_attrs *)attrs)->axis);
	case TRIGA_OP_PAD:
		return pads_by_sample(node);
	case TRIGA_OP_GATHER:
		return gathers_by_sample(node);
	case TRIGA_OP_REDUCE:
		return is_alone && !(triga_node_axes(node) & AXIS_BIT(0));
	case TRIGA_OP_NORM:
		return ranks_agree(node) && !(triga_node_axes(node) & AXIS_BIT(0));
	case TRIGA_OP_CUMULATE:
		return triga_value_ints(operand, &axis, 1) == 1 && !is_first_axis(node, axis);
	case TRIGA_OP_TOPK:
		return is_alone &&
		       !is_first_axis(node, ((const struct triga_topk_attrs *)attrs)->axis);
	case TRIGA_OP_SOFTMAX:
		return !is_first_axis(node, ((const struct triga_softmax_attrs *)attrs)->axis);
	case TRIGA_OP_MATMUL:
	case TRIGA_OP_SCALED_MATMUL:
		return ranks_agree(node) && (!is_computed(operand) || rank > 2);
	case TRIGA_OP_CONV:
	case TRIGA_OP_SCALED_CONV:
		return ranks_agree(node) && !is_computed(operand);
	case TRIGA_OP_ATTENTION:
		return ranks_agree(node) && rank > 2 &&
		       (has_variables(node, 0, 3) || has_variables(node, 0, 4));
	case TRIGA_OP_RESIZE:
		return is_alone && (!scales || scales[0] == 1);
	case TRIGA_OP_GRID_SAMPLE:
		return has_variables(node, 0, 2);
	default:
		return false;
	}
}

bool batch_can_grow(const struct triga_node *node)
{
	return elements_of(result_of(node)) > 0 && dim_of(result_of(node), 0) == 1 &&
	       works_by_sample(node);
}

static const struct triga_value *
reshape_each(struct triga_graph *graph, const struct triga_node *node, const struct triga_value *x)
{
	struct triga_shape shape = *triga_value_shape(result_of(node));

	shape.dims[0] = 0;
	return reshaped_by(graph, TRIGA_RESHAPE_KEEP_ZEROS, x,
			   triga_graph_add_ints(graph, shape.dims, shape.rank));
}

static const struct triga_value *
slice_each(struct triga_graph *graph, const struct triga_node *node, const struct triga_value *x)
{
	for (int axis = 1; axis < rank_of(result_of(node)); axis++) {
		int64_t count = dim_of(result_of(node), axis), start, step, end;

		slice_along(node, axis, &start, &step);
		end = start + count * step;
		if (step != 1 || count != dim_of(x, axis))
			x = stepped(graph, x, axis, start, end < 0 ? INT64_MIN : end, step);
	}
	return x;
}

static const struct triga_value *resize_each(struct copy *copy, const struct triga_node *node,
					     const struct triga_value *x)
{
	const struct triga_shape *shape = triga_value_shape(result_of(node));
	struct triga_graph *graph = copy->graph;
	const struct triga_value *sizes =
		triga_graph_add_node(graph, TRIGA_OP_SHAPE, NULL, 0, TRIGA_INPUTS(x), NULL);

	sizes = triga_graph_add_node(
		graph, TRIGA_OP_CONCAT, NULL, 0,
		TRIGA_INPUTS(sliced(graph, sizes, 0, 0, 1),
			     triga_graph_add_ints(graph, shape->dims + 1, shape->rank - 1)),
		NULL);
	return copy_node(copy, node, TRIGA_INPUTS(x, sizes), NULL);
}

const struct triga_value *batch_rewrite(struct copy *copy, const struct triga_node *node)
{
	switch (triga_node_op(node)) {
	case TRIGA_OP_RESHAPE:
		return reshape_each(copy->graph, node, copy->inputs[0]);
	case TRIGA_OP_SLICE:
		return slice_each(copy->graph, node, copy->inputs[0]);
	case TRIGA_OP_RESIZE:
		return copy->inputs[1] ? resize_each(copy, node, copy->inputs[0]) : NULL;
	default:
		return NULL;
	}
}

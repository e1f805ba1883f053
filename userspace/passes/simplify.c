// SPDX-License-Identifier: MIT
/* Drops nodes that do nothing, and gives some others a cheaper or more usual form. */
#include <math.h>

#include "passes/pattern.h"

static bool is_idle_view(const struct triga_node *node)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	struct triga_view dense, view;

	triga_view_dense(shape, &dense);
	if (!triga_node_view(node, &dense, &view) || view.offset)
		return false;
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] != 1 && view.strides[axis] != dense.strides[axis])
			return false;
	}
	return true;
}

static bool pads_nothing(const struct triga_node *node)
{
	int64_t before[TRIGA_MAX_RANK] = { 0 }, after[TRIGA_MAX_RANK] = { 0 };

	triga_node_pads(node, before, after);
	return bytes_are_zero(before, sizeof(before));
}

static bool does_nothing(const struct triga_node *node)
{
	const struct triga_value *input = node_input(node, 0);

	if (!input || input->type != node->outputs[0]->type ||
	    !triga_shape_equal(&input->shape, &node->outputs[0]->shape))
		return false;
	if (node->op == TRIGA_OP_CAST || node->op == TRIGA_OP_CONCAT)
		return true;
	if (node->op == TRIGA_OP_SCATTER)
		return !triga_value_bytes(node->inputs[1]) && !triga_value_bytes(node->inputs[2]);
	if (node->op == TRIGA_OP_PAD)
		return pads_nothing(node);
	return is_idle_view(node);
}

static const struct triga_value *merge_reshapes(struct rewrite *rewrite,
						const struct triga_node *node)
{
	const struct triga_value *input = rewrite_value(rewrite, node->inputs[0]);
	const struct triga_node *before = made_by(input, TRIGA_OP_RESHAPE);
	const struct triga_shape *shape = &node->outputs[0]->shape;

	if (!before)
		return NULL;
	if (triga_shape_equal(&before->inputs[0]->shape, shape))
		return before->inputs[0];
	return triga_graph_add_reshape(rewrite->graph, before->inputs[0], shape);
}

/* One constant index is a slice, which a device can take as a view. */
static const struct triga_value *gather_to_slice(struct rewrite *rewrite,
						 const struct triga_node *node)
{
	struct triga_graph *graph = rewrite->graph;
	int64_t axis = node->attrs.gather.axis;
	const struct triga_value *inputs[4];
	int64_t start, end, length;

	if (node->attrs.gather.mode != TRIGA_INDEX_AXIS ||
	    triga_value_ints(node->inputs[1], &start, 1) != 1)
		return NULL;
	length = node->inputs[0]->shape.dims[axis];
	if (start < 0 && triga_type_is_signed(node->inputs[1]->type) &&
	    !node->attrs.gather.no_negatives)
		start += length;
	if (start < 0 || start >= length)
		return NULL;
	end = start + 1;
	inputs[0] = rewrite_value(rewrite, node->inputs[0]);
	inputs[1] = triga_graph_add_ints(graph, &start, 1);
	inputs[2] = triga_graph_add_ints(graph, &end, 1);
	inputs[3] = triga_graph_add_ints(graph, &axis, 1);
	return triga_graph_add_reshape(
		graph, triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0, inputs, 4, NULL),
		&node->outputs[0]->shape);
}

static const struct triga_value *add_clip(struct rewrite *rewrite, const struct triga_value *old,
					  float low, float high)
{
	struct triga_unary_attrs clip = { TRIGA_CLIP, low, high };
	const struct triga_value *input = rewrite_value(rewrite, old);
	const struct triga_node *before = made_by_unary(input, TRIGA_CLIP);

	/* Two ranges that overlap clip as their intersection does. */
	if (before && old->readers == 1) {
		float both_low = fmaxf(low, before->attrs.unary.alpha);
		float both_high = fminf(high, before->attrs.unary.beta);

		if (both_low <= both_high) {
			clip.alpha = both_low;
			clip.beta = both_high;
			input = before->inputs[0];
		}
	}
	return TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_UNARY, &clip, input);
}

static const struct triga_value *binary_to_unary(struct rewrite *rewrite,
						 const struct triga_node *node)
{
	const struct triga_value *x = node->inputs[0];
	enum triga_binary kind = node->attrs.binary.kind;
	struct triga_unary_attrs unary = { 0 };
	double number;

	if (x->type != TRIGA_FLOAT32 || !triga_value_scalar(node->inputs[1], &number) ||
	    isnan(number) || !triga_shape_equal(&x->shape, &node->outputs[0]->shape))
		return NULL;
	if (kind == TRIGA_MAX)
		return add_clip(rewrite, x, (float)number, INFINITY);
	if (kind == TRIGA_MIN)
		return add_clip(rewrite, x, -INFINITY, (float)number);
	if (kind == TRIGA_POW && number == 2)
		unary.kind = TRIGA_SQUARE;
	else if (kind == TRIGA_PRELU)
		unary = (struct triga_unary_attrs){ TRIGA_LEAKY_RELU, (float)number };
	else
		return NULL;
	return TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_UNARY, &unary, rewrite_value(rewrite, x));
}

/* A group norm's scale and bias, which change within a row but not at each element, go after it. */
static const struct triga_value *split_norm(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct triga_value *scale = node_input(node, 1), *bias = node_input(node, 2), *y;

	if (node->outputs[0]->type != TRIGA_FLOAT32 ||
	    (suits_rows(node, scale) && suits_rows(node, bias)))
		return NULL;
	y = TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_NORM, &node->attrs.norm,
			   rewrite_value(rewrite, node->inputs[0]));
	if (scale)
		y = triga_graph_add_binary(rewrite->graph, TRIGA_MUL, y,
					   rewrite_value(rewrite, scale));
	return bias ? triga_graph_add_binary(rewrite->graph, TRIGA_ADD, y,
					     rewrite_value(rewrite, bias)) :
		      y;
}

static const struct triga_value *simplify(struct rewrite *rewrite, const struct triga_node *node)
{
	if (does_nothing(node))
		return rewrite_value(rewrite, node->inputs[0]);
	if (node->op == TRIGA_OP_RESHAPE)
		return merge_reshapes(rewrite, node);
	if (node->op == TRIGA_OP_GATHER)
		return gather_to_slice(rewrite, node);
	if (node->op == TRIGA_OP_NORM)
		return split_norm(rewrite, node);
	if (node->op == TRIGA_OP_BINARY)
		return binary_to_unary(rewrite, node);
	return NULL;
}

const struct pass simplify_pass = { .visit = simplify };

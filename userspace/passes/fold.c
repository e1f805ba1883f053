// SPDX-License-Identifier: MIT
/*
 * Folds into a node's constants what is done per channel after it, which is
 * how batch norm and biases arrive, and into a convolution the zeros before it.
 */
#include <math.h>

#include "passes/pattern.h"

enum {
	WEIGHTS = 1,
	BIAS = 2,
	RESIDUAL = 3
};

/* Whether @constant varies along the last axis of @value at most. */
static bool is_per_channel(const struct triga_value *constant, const struct triga_value *value)
{
	const struct triga_shape *shape = &constant->shape;
	int64_t elements = triga_shape_elements(shape);

	return elements == 1 || (elements == shape->dims[shape->rank - 1] &&
				 elements == value->shape.dims[value->shape.rank - 1]);
}

/* Moved into a sum, an infinite factor would turn infinities into NaN. */
static bool is_safe_factor(const struct triga_value *constant, enum triga_binary kind)
{
	const float *numbers = triga_value_peek(constant);
	int64_t count = triga_shape_elements(&constant->shape);

	for (int64_t i = 0; numbers && i < count; i++) {
		if (!isfinite(kind == TRIGA_DIV ? 1 / numbers[i] : numbers[i]))
			return false;
	}
	return numbers;
}

/* The axis of the weights that holds the output channels; -1 if there is no one such axis. */
static int channel_axis(const struct draft *draft)
{
	int rank = draft->inputs[WEIGHTS]->shape.rank;

	if (draft->node.op == TRIGA_OP_CONV)
		return 0;
	if (draft->node.op == TRIGA_OP_DECONV)
		return draft->node.attrs.deconv.groups <= 1 ? rank - 1 : -1;
	return draft->node.attrs.matmul.transpose_b ? rank - 2 : rank - 1;
}

static bool ends_linearly(const struct draft *draft)
{
	const union node_attrs *attrs = &draft->node.attrs;

	if (draft->inputs[RESIDUAL] || (draft->inputs[BIAS] && !draft->inputs[BIAS]->constant))
		return false;
	if (draft->node.op == TRIGA_OP_CONV)
		return attrs->conv.activation.kind == TRIGA_IDENTITY;
	if (draft->node.op == TRIGA_OP_MATMUL)
		return attrs->matmul.activation.kind == TRIGA_IDENTITY;
	return draft->node.op == TRIGA_OP_DECONV || draft->node.op == TRIGA_OP_NORM;
}

/* Apply an addition or subtraction of @constant to a bias that may be absent. */
static const struct triga_value *shift(struct triga_graph *graph, const struct triga_value *bias,
				       enum triga_binary kind, const struct triga_value *constant)
{
	if (bias)
		return triga_graph_add_binary(graph, kind, bias, constant);
	return kind == TRIGA_SUB ? triga_graph_add_unary(graph, TRIGA_NEG, constant) : constant;
}

static bool fold_into_product(struct triga_graph *graph, struct draft *draft,
			      enum triga_binary kind, const struct triga_value *constant)
{
	const struct triga_value *output = draft->node.outputs[0];
	const struct triga_value **inputs = draft->inputs;
	int64_t channels = output->shape.dims[output->shape.rank - 1];
	int64_t count = triga_shape_elements(&constant->shape);
	struct triga_shape along = inputs[WEIGHTS]->shape;
	int axis = channel_axis(draft);

	if (!is_per_channel(constant, output))
		return false;
	if (kind == TRIGA_ADD || kind == TRIGA_SUB) {
		const struct triga_value *vector[] = {
			triga_graph_add_reshape(graph, constant, TRIGA_SHAPE(count)),
			triga_graph_add_ints(graph, &channels, 1),
		};

		constant =
			triga_graph_add_node(graph, TRIGA_OP_BROADCAST, NULL, 0, vector, 2, NULL);
		inputs[BIAS] = shift(graph, inputs[BIAS], kind, constant);
		return true;
	}
	if (axis < 0 || !inputs[WEIGHTS]->constant || !is_safe_factor(constant, kind))
		return false;
	for (int i = 0; i < along.rank; i++)
		along.dims[i] = i == axis ? count : 1;
	inputs[WEIGHTS] = triga_graph_add_binary(graph, kind, inputs[WEIGHTS],
						 triga_graph_add_reshape(graph, constant, &along));
	if (inputs[BIAS])
		inputs[BIAS] = triga_graph_add_binary(graph, kind, inputs[BIAS],
						      triga_graph_add_reshape(graph, constant,
									      TRIGA_SHAPE(count)));
	return true;
}

bool fold_into_draft(struct triga_graph *graph, struct draft *draft, enum triga_binary kind,
		     const struct triga_value *constant)
{
	return ends_linearly(draft) && fold_into_product(graph, draft, kind, constant);
}

static bool fold_into_norm(struct triga_graph *graph, struct draft *draft, enum triga_binary kind,
			   const struct triga_value *constant)
{
	const struct triga_value **inputs = draft->inputs;

	if (!suits_rows(&draft->node, constant))
		return false;
	if (kind == TRIGA_ADD || kind == TRIGA_SUB) {
		inputs[BIAS] = shift(graph, inputs[BIAS], kind, constant);
		return true;
	}
	if (kind != TRIGA_MUL || inputs[WEIGHTS] || inputs[BIAS])
		return false;
	inputs[WEIGHTS] = constant;
	return true;
}

static const struct triga_value *fold_binary(struct rewrite *rewrite, const struct triga_node *node)
{
	enum triga_binary kind = node->attrs.binary.kind;
	bool commutes = kind == TRIGA_ADD || kind == TRIGA_MUL;
	int side = commutes && node->inputs[0]->constant ? 1 : 0;
	const struct triga_value *constant = node->inputs[1 - side];
	struct draft draft;
	bool folded;

	if ((!commutes && kind != TRIGA_SUB && kind != TRIGA_DIV) || !constant->constant ||
	    !triga_shape_equal(&node->inputs[side]->shape, &node->outputs[0]->shape) ||
	    !draft_producer(rewrite, node->inputs[side], &draft) || !ends_linearly(&draft))
		return NULL;
	constant = rewrite_value(rewrite, constant);
	if (!constant)
		return NULL;
	if (draft.node.op == TRIGA_OP_NORM)
		folded = fold_into_norm(rewrite->graph, &draft, kind, constant);
	else
		folded = fold_into_product(rewrite->graph, &draft, kind, constant);
	return folded ? draft_add(rewrite, &draft) : NULL;
}

static const struct triga_value *fold_padding(struct rewrite *rewrite,
					      const struct triga_node *node)
{
	const struct triga_node *pad = made_by(node->inputs[0], TRIGA_OP_PAD);
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];
	int last = node->inputs[0]->shape.rank - 1;
	const struct triga_value **inputs;
	struct triga_node conv = *node;
	double fill = 0;

	if (!pad || pad->attrs.pad.mode != TRIGA_PAD_CONSTANT ||
	    (node_input(pad, 2) && !triga_value_scalar(pad->inputs[2], &fill)) || fill != 0)
		return NULL;
	triga_node_pads(pad, before, after);
	if (before[0] || after[0] || before[last] || after[last] ||
	    triga_shape_elements(&pad->inputs[0]->shape) == 0)
		return NULL;
	for (int axis = 1; axis < last; axis++) {
		struct triga_window *window = &conv.attrs.conv.window;

		if (before[axis] < 0 || after[axis] < 0 ||
		    __builtin_add_overflow(before[axis], window->before[axis - 1],
					   &window->before[axis - 1]) ||
		    __builtin_add_overflow(after[axis], window->after[axis - 1],
					   &window->after[axis - 1]))
			return NULL;
	}
	inputs = rewrite_inputs(rewrite, node);
	inputs[0] = rewrite_value(rewrite, pad->inputs[0]);
	return graph_copy_node(rewrite->graph, &conv, inputs, NULL, false);
}

static const struct triga_value *fold(struct rewrite *rewrite, const struct triga_node *node)
{
	/* Scaled weights could overflow a narrower float. */
	if (node->outputs[0]->type != TRIGA_FLOAT32)
		return NULL;
	if (node->op == TRIGA_OP_BINARY)
		return fold_binary(rewrite, node);
	return node->op == TRIGA_OP_CONV ? fold_padding(rewrite, node) : NULL;
}

const struct pass fold_pass = { .visit = fold };

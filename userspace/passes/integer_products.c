// SPDX-License-Identifier: MIT
/*
 * A matmul or conv of dequantised bytes first becomes an integer product with the same result.
 * That then takes in the nodes after it, one by one, up to a quantise.
 */
#include <math.h>

#include "passes/integers.h"
#include "passes/stored.h"

#define MAX_MOVES 4

/* By how much of a result's step a bias may move, to become an integer. */
#define BIAS_TOLERANCE (1.0 / 16)

static int channel_axis(const struct triga_node *node)
{
	int rank = node->inputs[TRIGA_PRODUCT_WEIGHTS]->shape.rank;

	if (node->op == TRIGA_OP_CONV)
		return 0;
	return rank - (node->attrs.matmul.transpose_b ? 2 : 1);
}

/* How far from 0 the sum of products can be. */
static double largest_sum(const struct triga_node *node, const struct triga_value *const *inputs)
{
	bool is_symmetric = inputs[TRIGA_PRODUCT_WEIGHTS]->type == TRIGA_INT8 &&
			    !inputs[TRIGA_PRODUCT_WEIGHTS_ZERO];

	return (double)product_depth(node) * UINT8_MAX * (is_symmetric ? -INT8_MIN : UINT8_MAX);
}

static const struct triga_value *widened_bytes(struct triga_graph *graph,
					       const struct triga_value *value)
{
	const struct triga_node *cast = made_by(value, TRIGA_OP_CAST);
	struct stored stored;

	if (stored_read(graph, value, &stored))
		return stored.scale || stored.zero ? NULL : stored.integers;
	return cast ? cast->inputs[0] : NULL;
}

static bool difference_read(struct triga_graph *graph, const struct triga_value *value,
			    struct affine *centred)
{
	const struct triga_node *difference = made_by_binary(value, TRIGA_SUB);
	const struct triga_value *zero;

	*centred =
		(struct affine){ widened_bytes(graph, difference ? difference->inputs[0] : value) };
	if (!is_byte(triga_value_type(centred->bytes)) ||
	    !triga_shape_equal(&centred->bytes->shape, &value->shape))
		return false;
	if (!difference)
		return true;
	zero = difference->inputs[1];
	for (int moves = 0; moves < MAX_MOVES && made_by(zero, TRIGA_OP_RESHAPE); moves++)
		zero = zero->producer->inputs[0];
	zero = widened_bytes(graph, zero);
	if (triga_value_type(zero) != centred->bytes->type || value_elements(zero) != 1)
		return false;
	centred->zero = as_scalar(graph, zero);
	return true;
}

/* The int32 @value as bytes, less a zero. It may have been transposed or reshaped since. */
static bool centred_read(struct triga_graph *graph, const struct triga_value *value,
			 struct affine *centred, int moves)
{
	const struct triga_node *move = made_by(value, TRIGA_OP_TRANSPOSE) ?:
						made_by(value, TRIGA_OP_RESHAPE);

	if (!move || moves == MAX_MOVES)
		return difference_read(graph, value, centred);
	if (!centred_read(graph, move->inputs[0], centred, moves + 1))
		return false;
	centred->bytes = graph_copy_node(
		graph, move, (const struct triga_value *[]){ centred->bytes, node_input(move, 1) },
		NULL, false);
	return centred->bytes;
}

static bool operand_read(struct triga_graph *graph, const struct triga_value *value,
			 struct affine *operand)
{
	if (value->type == TRIGA_INT32)
		return centred_read(graph, value, operand, 0);
	return affine_read(graph, value, operand);
}

/* Make a scale or zero of the weights of @node a scalar or a vector. */
static bool per_channel(struct triga_graph *graph, const struct triga_node *node,
			const struct triga_value **parameter)
{
	if (!*parameter || value_elements(*parameter) == 1) {
		*parameter = as_scalar(graph, *parameter);
		return true;
	}
	*parameter = stored_by_channel(graph, *parameter, channel_axis(node), product_width(node));
	return *parameter;
}

static bool weights_read(struct triga_graph *graph, const struct triga_node *node,
			 const struct triga_value *value, struct affine *weights)
{
	struct stored stored;

	if (!stored_read(graph, value, &stored))
		return operand_read(graph, value, weights);
	*weights = (struct affine){ stored.integers, stored.scale, stored.zero };
	return is_byte(stored.integers->type) && per_channel(graph, node, &weights->scale) &&
	       per_channel(graph, node, &weights->zero);
}

static const struct triga_value *times(struct triga_graph *graph, const struct triga_value *scale,
				       const struct triga_value *factor)
{
	double number;

	if (!factor || (triga_value_scalar(factor, &number) && number == 1))
		return scale ?: factor;
	return scale ? triga_graph_add_binary(graph, TRIGA_MUL, scale, factor) : factor;
}

static const struct triga_value *add_integer(struct rewrite *rewrite, struct draft draft)
{
	const struct triga_value **inputs = draft.inputs;
	const struct triga_node *node = &draft.node;
	struct triga_graph *graph = rewrite->graph;
	struct affine x, weights;

	if (!operand_read(graph, inputs[TRIGA_PRODUCT_X], &x) ||
	    !weights_read(graph, node, inputs[TRIGA_PRODUCT_WEIGHTS], &weights))
		return NULL;
	inputs[TRIGA_PRODUCT_X] = x.bytes;
	inputs[TRIGA_PRODUCT_X_ZERO] = x.zero;
	inputs[TRIGA_PRODUCT_WEIGHTS] = weights.bytes;
	inputs[TRIGA_PRODUCT_WEIGHTS_ZERO] = weights.zero;
	inputs[TRIGA_PRODUCT_SCALE] = times(graph, x.scale, weights.scale);
	/* Real numbers do not wrap round. */
	if (x.scale ? largest_sum(node, inputs) > INT32_MAX :
		      inputs[TRIGA_PRODUCT_RESIDUAL] || node_activation(&draft.node)->kind)
		return NULL;
	draft.node.op = node->op == TRIGA_OP_CONV ? TRIGA_OP_INTEGER_CONV : TRIGA_OP_INTEGER_MATMUL;
	return draft_add(rewrite, &draft);
}

const struct triga_value *product_narrow(struct rewrite *rewrite, const struct triga_node *node)
{
	enum triga_type type = node->outputs[0]->type;
	struct draft draft = { *node };

	for (size_t i = 0; i < node->input_count; i++)
		draft.inputs[i] = rewrite_value(rewrite, node->inputs[i]);
	if (rewrite->graph->status || !draft.inputs[TRIGA_PRODUCT_X] ||
	    !draft.inputs[TRIGA_PRODUCT_WEIGHTS] ||
	    (type != TRIGA_FLOAT32 && type != TRIGA_INT32) || !triga_node_flops(node))
		return NULL;
	return add_integer(rewrite, draft) ?: product_add_scaled(rewrite, draft);
}

/* Draft the integer product behind @old, if it has done nothing yet after its scale and bias. */
static bool draft_open_product(struct rewrite *rewrite, const struct triga_value *old,
			       struct draft *draft)
{
	enum triga_op op = draft_producer(rewrite, old, draft);

	return (op == TRIGA_OP_INTEGER_CONV || op == TRIGA_OP_INTEGER_MATMUL) &&
	       !draft->inputs[TRIGA_PRODUCT_RESIDUAL] &&
	       !draft->inputs[TRIGA_PRODUCT_RESULT_ZERO] && !node_activation(&draft->node)->kind;
}

/* The new value of @old as a scalar or [@channels], if it lies along the last axis. */
static const struct triga_value *along_channels(struct rewrite *rewrite,
						const struct triga_value *old, int64_t channels)
{
	const struct triga_value *value = rewrite_value(rewrite, old);

	if (value_elements(old) == 1)
		return as_scalar(rewrite->graph, value);
	if (value_elements(old) != channels || old->shape.dims[old->shape.rank - 1] != channels)
		return NULL;
	if (old->shape.rank == 1)
		return value;
	return triga_graph_add_reshape(rewrite->graph, value, TRIGA_SHAPE(channels));
}

static bool extend(struct rewrite *rewrite, const struct triga_node *node, int side,
		   struct draft *draft)
{
	const struct triga_value **scale = &draft->inputs[TRIGA_PRODUCT_SCALE];
	const struct triga_value **bias = &draft->inputs[TRIGA_PRODUCT_BIAS], *operand;
	bool is_real = node->outputs[0]->type == TRIGA_FLOAT32;
	enum triga_binary kind = node->op == TRIGA_OP_BINARY ? node->attrs.binary.kind : TRIGA_MUL;

	if (node->op == TRIGA_OP_CAST) {
		*scale = *scale ?: triga_graph_add_scalar(rewrite->graph, TRIGA_FLOAT32, 1);
		return is_real;
	}
	if ((kind != TRIGA_ADD && kind != TRIGA_MUL) || node_input(node, 2))
		return false;
	operand = along_channels(rewrite, node->inputs[1 - side], product_width(node));
	if (!operand)
		return false;
	if (kind == TRIGA_ADD) {
		if (*bias || !operand->shape.rank || !operand->constant)
			return false;
		*bias = operand;
		return true;
	}
	if (!is_real || triga_value_type(*bias) == TRIGA_FLOAT32)
		return false;
	*scale = times(rewrite->graph, *scale, operand);
	return true;
}

const struct triga_value *product_extend(struct rewrite *rewrite, const struct triga_node *node)
{
	struct draft draft;

	for (int side = 0; side < (node->op == TRIGA_OP_BINARY ? 2 : 1); side++) {
		if (triga_shape_equal(&node->inputs[side]->shape, &node->outputs[0]->shape) &&
		    draft_open_product(rewrite, node->inputs[side], &draft) &&
		    extend(rewrite, node, side, &draft))
			return draft_add(rewrite, &draft);
	}
	return NULL;
}

static const float *read_floats(struct rewrite *rewrite, const struct triga_value *constant)
{
	float *numbers;
	int err;

	if (!constant->constant || triga_value_peek(constant))
		return triga_value_peek(constant);
	numbers = rewrite_alloc(rewrite, 1, triga_value_bytes(constant));
	err = numbers ? triga_value_read(constant, numbers) : -ENOMEM;
	return err ? graph_abandon(rewrite->graph, err) : numbers;
}

/* The float32 bias of @draft as a part of its sum, if that moves no result by much of a @step. */
static const struct triga_value *integer_bias(struct rewrite *rewrite, const struct draft *draft,
					      float step)
{
	const struct triga_value *bias = draft->inputs[TRIGA_PRODUCT_BIAS];
	const struct triga_value *scale = draft->inputs[TRIGA_PRODUCT_SCALE];
	const float *biases = read_floats(rewrite, bias), *scales = read_floats(rewrite, scale);
	double room = INT32_MAX - largest_sum(&draft->node, draft->inputs);
	int32_t *sums = rewrite_alloc(rewrite, value_elements(bias), sizeof(*sums));

	if (!biases || !scales || !sums)
		return NULL;
	for (int64_t i = value_elements(bias); i--;) {
		double unit = scales[scale->shape.rank ? i : 0];
		double sum = biases[i] ? rint(biases[i] / unit) : 0;

		if (!(fabs(sum) <= room && fabs(sum * unit - biases[i]) <= BIAS_TOLERANCE * step))
			return NULL;
		sums[i] = (int32_t)sum;
	}
	return triga_graph_add_constant(rewrite->graph, TRIGA_INT32, &bias->shape, sums, 0);
}

const struct triga_value *product_requantise(struct rewrite *rewrite, const struct triga_value *old,
					     const struct grid *grid,
					     const struct triga_unary_attrs *clip)
{
	struct triga_graph *graph = rewrite->graph;
	struct draft draft;
	const struct triga_value **inputs = draft.inputs;

	if (!draft_open_product(rewrite, old, &draft) || !inputs[TRIGA_PRODUCT_SCALE]->constant)
		return NULL;
	if (triga_value_type(inputs[TRIGA_PRODUCT_BIAS]) == TRIGA_FLOAT32) {
		inputs[TRIGA_PRODUCT_BIAS] = integer_bias(rewrite, &draft, grid->scale);
		if (!inputs[TRIGA_PRODUCT_BIAS])
			return NULL;
	}
	inputs[TRIGA_PRODUCT_SCALE] =
		triga_graph_add_binary(graph, TRIGA_DIV, inputs[TRIGA_PRODUCT_SCALE],
				       triga_graph_add_scalar(graph, TRIGA_FLOAT32, grid->scale));
	inputs[TRIGA_PRODUCT_RESULT_ZERO] = grid_zero(graph, grid);
	*node_activation(&draft.node) = *clip;
	return draft_add(rewrite, &draft);
}

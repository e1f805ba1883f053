// SPDX-License-Identifier: MIT
/* Recognises norms, softmax and attention that arrive as several nodes. */
#include <math.h>

#include "passes/pattern.h"

/* The input of the reduction of @kind that makes @value and keeps its axes; else NULL. */
static const struct triga_value *reduced_from(const struct triga_value *value,
					      enum triga_reduce kind, uint32_t *axes)
{
	const struct triga_node *node = made_by(value, TRIGA_OP_REDUCE);

	if (!node || node->attrs.reduce.kind != kind || !node->attrs.reduce.keep_axes)
		return NULL;
	*axes = triga_node_axes(node);
	return node->inputs[0];
}

/* If @value is x - reduction(x) over @axes, return x; else NULL. */
static const struct triga_value *before_centring(const struct triga_value *value,
						 enum triga_reduce kind, uint32_t axes)
{
	const struct triga_node *subtract = made_by_binary(value, TRIGA_SUB);
	uint32_t found = 0;

	if (!subtract || reduced_from(subtract->inputs[1], kind, &found) != subtract->inputs[0])
		return NULL;
	return found == axes ? subtract->inputs[0] : NULL;
}

/* If @value is 1 / x, return x; else NULL. */
static const struct triga_value *inverse_of(const struct triga_value *value)
{
	const struct triga_node *divide = made_by_binary(value, TRIGA_DIV);
	double number;

	if (divide && triga_value_scalar(divide->inputs[0], &number) && number == 1)
		return divide->inputs[1];
	return argument_of(value, TRIGA_RECIPROCAL);
}

/* Read @node as a division that keeps the shape of *above. Returns the divisor, else NULL. */
static const struct triga_value *read_quotient(const struct triga_node *node,
					       const struct triga_value **above)
{
	const struct triga_value *below = NULL;

	*above = node->inputs[0];
	if (node->attrs.binary.kind == TRIGA_DIV) {
		below = node->inputs[1];
	} else if (node->attrs.binary.kind == TRIGA_MUL) {
		below = inverse_of(node->inputs[1]);
		if (!below) {
			*above = node->inputs[1];
			below = inverse_of(node->inputs[0]);
		}
	}
	return triga_shape_equal(&(*above)->shape, &node->outputs[0]->shape) ? below : NULL;
}

static const struct triga_value *squared(const struct triga_value *value)
{
	const struct triga_node *multiply = made_by_binary(value, TRIGA_MUL);

	if (multiply && multiply->inputs[0] == multiply->inputs[1])
		return multiply->inputs[0];
	return argument_of(value, TRIGA_SQUARE);
}

/* above / sqrt(mean(above^2) + epsilon), where above may be x - mean(x). */
static const struct triga_value *recognise_norm(struct rewrite *rewrite,
						const struct triga_value *above,
						const struct triga_value *below)
{
	struct triga_norm_attrs attrs = { 0 };
	const struct triga_value *spread, *x;
	double epsilon = 0;
	uint32_t axes = 0;

	spread = without_offset(argument_of(below, TRIGA_SQRT), &epsilon);
	spread = squared(reduced_from(spread, TRIGA_REDUCE_MEAN, &axes));
	if (!spread || !axes || epsilon < 0)
		return NULL;
	x = before_centring(above, TRIGA_REDUCE_MEAN, axes);
	/* Some exporters subtract the mean twice, once for each use. */
	if (spread != above && (!x || x != before_centring(spread, TRIGA_REDUCE_MEAN, axes)))
		return NULL;
	attrs.rms = !x;
	attrs.epsilon = (float)epsilon;
	for (int axis = 0; axis < above->shape.rank; axis++)
		attrs.axes |= (axes >> axis & 1) << (above->shape.rank - 1 - axis);
	return TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_NORM, &attrs,
			      rewrite_value(rewrite, x ? x : above));
}

/* exp(x - max(x)) / sum(the same). Without the maximum it overflows, so it is no softmax. */
static const struct triga_value *recognise_softmax(struct rewrite *rewrite,
						   const struct triga_value *above,
						   const struct triga_value *below)
{
	struct triga_softmax_attrs attrs = { 0 };
	const struct triga_value *x;
	uint32_t axes = 0;

	if (reduced_from(below, TRIGA_REDUCE_SUM, &axes) != above || __builtin_popcount(axes) != 1)
		return NULL;
	x = before_centring(argument_of(above, TRIGA_EXP), TRIGA_REDUCE_MAX, axes);
	if (!x)
		return NULL;
	attrs.axis = __builtin_ctz(axes);
	return TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_SOFTMAX, &attrs, rewrite_value(rewrite, x));
}

static const struct triga_node *plain_matmul(const struct triga_value *value)
{
	const struct triga_node *node = made_by(value, TRIGA_OP_MATMUL);

	if (!node || node->input_count > 2 || node->attrs.matmul.activation.kind != TRIGA_IDENTITY)
		return NULL;
	return node;
}

/* Added to any ordinary score, this or less gives itself. */
#define ABSORBING_FILL (-1e30)

/* Scores: @scale times a matmul, some perhaps replaced by a select, and then plus a @mask. */
struct scores {
	const struct triga_node *matmul;
	const struct triga_node *select;
	const struct triga_value *mask;
	int kept; /* the select's input that is not the fill */
	double scale;
};

/* The input of @select that stays, if the other is a number that adding would also give; else 0. */
static int kept_by(const struct triga_node *select)
{
	double fill;

	for (int side = 1; select && side <= 2; side++) {
		if (triga_value_scalar(select->inputs[3 - side], &fill) && fill <= ABSORBING_FILL)
			return side;
	}
	return 0;
}

/* Read a @value that only the attention reads, as scores before their mask. */
static bool read_scores(const struct triga_value *value, const struct triga_shape *shape,
			struct scores *scores)
{
	const struct triga_value *unscaled;

	*scores = (struct scores){ .select = made_by(value, TRIGA_OP_SELECT), .scale = 1 };
	scores->kept = kept_by(scores->select);
	if (scores->kept && value->readers == 1)
		value = scores->select->inputs[scores->kept];
	unscaled = without_scale(value, &scores->scale);
	if (value->readers == 1 && unscaled->readers == 1 &&
	    triga_shape_equal(&value->shape, shape))
		scores->matmul = plain_matmul(unscaled);
	return scores->matmul;
}

static bool read_masked_scores(const struct triga_value *value, struct scores *scores)
{
	const struct triga_node *masking = made_by_binary(value, TRIGA_ADD);

	for (int side = 0; masking && side < 2; side++) {
		if (read_scores(masking->inputs[side], &value->shape, scores)) {
			scores->mask = masking->inputs[1 - side];
			return true;
		}
	}
	return read_scores(value, &value->shape, scores);
}

/* The select then picks between its fill and zero, and joins the mask. */
static const struct triga_value *add_mask(struct rewrite *rewrite, const struct scores *scores)
{
	const struct triga_value *mask = rewrite_value(rewrite, scores->mask), *fills;
	const struct triga_value **inputs;

	if (!scores->kept)
		return mask;
	inputs = rewrite_inputs(rewrite, scores->select);
	inputs[scores->kept] =
		triga_graph_add_scalar(rewrite->graph, scores->select->outputs[0]->type, 0);
	fills = triga_graph_add_node(rewrite->graph, TRIGA_OP_SELECT, NULL, 0, inputs, 3, NULL);
	return mask ? triga_graph_add_binary(rewrite->graph, TRIGA_ADD, fills, mask) : fills;
}

static bool same_batch(const struct triga_value *a, const struct triga_value *b)
{
	for (int axis = 0; axis < a->shape.rank - 2; axis++) {
		if (a->shape.dims[axis] != b->shape.dims[axis])
			return false;
	}
	return a->shape.rank == b->shape.rank;
}

/* The right operand of @matmul as rows of length K, or with @by_column of length N. */
static const struct triga_value *right_operand(struct rewrite *rewrite,
					       const struct triga_node *matmul,
					       const struct triga_value *old, bool by_column)
{
	const struct triga_value *value = rewrite_value(rewrite, old);
	int rank = old->shape.rank;
	int32_t perm[TRIGA_MAX_RANK];

	if (!matmul->attrs.matmul.transpose_b == by_column)
		return value;
	for (int axis = 0; axis < rank; axis++)
		perm[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
	return triga_graph_add_transpose(rewrite->graph, value, perm, rank);
}

static const struct triga_value *recognise_attention(struct rewrite *rewrite,
						     const struct triga_node *mix)
{
	const struct triga_value *weights = mix->inputs[0];
	const struct triga_node *softmax = made_by(weights, TRIGA_OP_SOFTMAX);
	const struct triga_value *inputs[4], *query, *key;
	struct triga_attention_attrs attrs;
	struct scores scores;

	if (!plain_matmul(mix->outputs[0]) || !softmax || weights->readers != 1 ||
	    softmax->attrs.softmax.log || softmax->attrs.softmax.axis != weights->shape.rank - 1 ||
	    softmax->inputs[0]->readers != 1 || !read_masked_scores(softmax->inputs[0], &scores))
		return NULL;
	query = without_scale(scores.matmul->inputs[0], &scores.scale);
	key = without_scale(scores.matmul->inputs[1], &scores.scale);
	attrs.scale = (float)scores.scale;
	if (!same_batch(query, key) || !same_batch(query, mix->inputs[1]) ||
	    !isnormal(attrs.scale) || triga_shape_elements(&weights->shape) == 0)
		return NULL;
	inputs[0] = rewrite_value(rewrite, query);
	inputs[1] = right_operand(rewrite, scores.matmul, key, false);
	inputs[2] = right_operand(rewrite, mix, mix->inputs[1], true);
	inputs[3] = add_mask(rewrite, &scores);
	return triga_graph_add_node(rewrite->graph, TRIGA_OP_ATTENTION, &attrs, sizeof(attrs),
				    inputs, 4, NULL);
}

static const struct triga_value *recognise(struct rewrite *rewrite, const struct triga_node *node)
{
	const struct triga_value *above, *below, *norm;

	if (!triga_type_is_float(node->outputs[0]->type))
		return NULL;
	if (node->op == TRIGA_OP_MATMUL)
		return recognise_attention(rewrite, node);
	below = node->op == TRIGA_OP_BINARY ? read_quotient(node, &above) : NULL;
	if (!below)
		return NULL;
	norm = recognise_norm(rewrite, above, below);
	return norm ? norm : recognise_softmax(rewrite, above, below);
}

const struct pass composites_pass = { .visit = recognise };

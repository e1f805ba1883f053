// SPDX-License-Identifier: MIT
/* Quantise and dequantise. */
#include <math.h>

#include "ir/minifloat.h"
#include "ir/ops/composite.h"
#include "ir/ops/elementwise.h"

enum {
	INPUT_X,
	INPUT_SCALE,
	INPUT_ZERO,
	QUANTISE_INPUTS
};

static int check_parameters(const struct triga_node *node, enum triga_type real,
			    enum triga_type stored)
{
	const struct triga_shape *shape = &node->inputs[INPUT_X]->shape;
	int err = check_class(node->inputs[INPUT_SCALE], FLOATS, "the scale");

	if (!err)
		err = check_broadcasts(node->inputs[INPUT_SCALE], real, shape, "the scale");
	if (err)
		return err;
	return check_broadcasts(node_input(node, INPUT_ZERO), stored, shape, "the zero point");
}

static int quantise_infer(struct triga_node *node)
{
	enum triga_type type = node->attrs.quantise.type;

	output_like_input(node)->type = type;
	if (type_class_of(type) != INTEGERS && (!is_minifloat(type) || type == TRIGA_FLOAT8_E8M0))
		return triga_fail(-EINVAL, "%s is not a quantised type", triga_type_name(type));
	return check_parameters(node, node->inputs[INPUT_X]->type, type);
}

static int dequantise_infer(struct triga_node *node)
{
	const struct triga_value *x = node->inputs[INPUT_X];
	enum triga_type type = node->inputs[INPUT_SCALE]->type;

	output_like_input(node)->type = type;
	return check_class(x, NUMBERS, "the input") ?: check_parameters(node, type, x->type);
}

/* The current run of each input, as real numbers. */
static void load_reals(const struct triga_node *node, const void *const *inputs,
		       const struct walk *walk, union wide runs[QUANTISE_INPUTS][CHUNK])
{
	for (size_t i = 0; i < node->input_count; i++) {
		int64_t count = walk->steps[i] ? walk->length : 1;

		elements_load(node->inputs[i]->type, inputs[i], walk->offsets[i], walk->steps[i],
			      count, runs[i]);
		elements_convert(node->inputs[i]->type, TRIGA_FLOAT64, runs[i], count);
		for (; count < walk->length; count++)
			runs[i][count] = runs[i][0];
	}
}

static void round_to(enum triga_type type, union wide *reals, int64_t count)
{
	union wide room[CHUNK];

	elements_store(type, room, 0, 1, count, reals);
	elements_load(type, room, 0, 1, count, reals);
}

/* What brings a quotient of @node to the stored type, but for the zero point and the cast. */
static struct triga_unary_attrs rounding_of(const struct triga_node *node)
{
	bool is_float = triga_type_is_float(node->attrs.quantise.type);

	return (struct triga_unary_attrs){ is_float ? TRIGA_IDENTITY : TRIGA_ROUND };
}

static struct triga_unary_attrs saturation_of(const struct triga_node *node)
{
	const struct triga_quantise_attrs *attrs = &node->attrs.quantise;
	float largest;

	if (attrs->overflow || !is_minifloat(attrs->type))
		return (struct triga_unary_attrs){ TRIGA_IDENTITY };
	largest = (float)minifloat_largest(attrs->type);
	return (struct triga_unary_attrs){ TRIGA_CLIP, -largest, largest };
}

static int quantise_evaluate(const struct triga_node *node, const void *const *inputs,
			     void *const *outputs, void *scratch)
{
	struct triga_unary_attrs rounding = rounding_of(node), saturation = saturation_of(node);
	union wide runs[QUANTISE_INPUTS][CHUNK], *x = runs[INPUT_X];
	enum triga_type type = node->outputs[0]->type;
	struct walk walk;

	walk_output(node, &walk);
	while (walk_next(&walk)) {
		load_reals(node, inputs, &walk, runs);
		binary_apply(TRIGA_DIV, TRIGA_FLOAT64, x, runs[INPUT_SCALE], walk.length);
		round_to(node->inputs[INPUT_X]->type, x, walk.length);
		unary_apply(&rounding, TRIGA_FLOAT64, x, walk.length);
		if (node_input(node, INPUT_ZERO))
			binary_apply(TRIGA_ADD, TRIGA_FLOAT64, x, runs[INPUT_ZERO], walk.length);
		unary_apply(&saturation, TRIGA_FLOAT64, x, walk.length);
		elements_convert(TRIGA_FLOAT64, type, x, walk.length);
		elements_store(type, outputs[0], walk.done, 1, walk.length, x);
	}
	return 0;
}

static int dequantise_evaluate(const struct triga_node *node, const void *const *inputs,
			       void *const *outputs, void *scratch)
{
	union wide runs[QUANTISE_INPUTS][CHUNK], *x = runs[INPUT_X];
	struct walk walk;

	walk_output(node, &walk);
	while (walk_next(&walk)) {
		load_reals(node, inputs, &walk, runs);
		if (node_input(node, INPUT_ZERO))
			binary_apply(TRIGA_SUB, TRIGA_FLOAT64, x, runs[INPUT_ZERO], walk.length);
		round_to(expansion_type(node), x, walk.length);
		binary_apply(TRIGA_MUL, TRIGA_FLOAT64, x, runs[INPUT_SCALE], walk.length);
		elements_store(node->outputs[0]->type, outputs[0], walk.done, 1, walk.length, x);
	}
	return 0;
}

/* A float type that holds every number of the @stored type. */
static enum triga_type exact_type(enum triga_type stored)
{
	return triga_type_bits(stored) > 16 ? TRIGA_FLOAT64 : TRIGA_FLOAT32;
}

static const struct triga_value *quantise_expand(struct triga_graph *graph,
						 const struct triga_node *node,
						 const struct triga_value *const *inputs)
{
	struct triga_unary_attrs rounding = rounding_of(node), saturation = saturation_of(node);
	enum triga_type type = node->outputs[0]->type;
	enum triga_type work = node->inputs[INPUT_X]->type == TRIGA_FLOAT64 ? TRIGA_FLOAT64 :
									      exact_type(type);
	const struct triga_value *x =
		triga_graph_add_binary(graph, TRIGA_DIV, inputs[INPUT_X], inputs[INPUT_SCALE]);

	x = expand_cast(graph, x, work);
	if (rounding.kind)
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &rounding, x);
	if (node_input(node, INPUT_ZERO))
		x = triga_graph_add_binary(graph, TRIGA_ADD, x,
					   expand_cast(graph, inputs[INPUT_ZERO], work));
	if (saturation.kind)
		x = TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &saturation, x);
	return expand_cast(graph, x, type);
}

static const struct triga_value *dequantise_expand(struct triga_graph *graph,
						   const struct triga_node *node,
						   const struct triga_value *const *inputs)
{
	enum triga_type exact = exact_type(node->inputs[INPUT_X]->type);
	enum triga_type type = expansion_type(node);
	const struct triga_value *x = inputs[INPUT_X];

	if (node_input(node, INPUT_ZERO))
		x = triga_graph_add_binary(graph, TRIGA_SUB, expand_cast(graph, x, exact),
					   expand_cast(graph, inputs[INPUT_ZERO], exact));
	x = expand_cast(graph, x, type);
	x = triga_graph_add_binary(graph, TRIGA_MUL, x,
				   expand_cast(graph, inputs[INPUT_SCALE], type));
	return expand_cast(graph, x, node->outputs[0]->type);
}

const struct op_descriptor op_quantise = {
	.name = "quantise",
	.attrs_bytes = sizeof(struct triga_quantise_attrs),
	.min_inputs = 2,
	.max_inputs = QUANTISE_INPUTS,
	.outputs = 1,
	.infer = quantise_infer,
	.flops = flops_per_output,
	.evaluate = quantise_evaluate,
	.expand = quantise_expand,
};

const struct op_descriptor op_dequantise = {
	.name = "dequantise",
	.min_inputs = 2,
	.max_inputs = QUANTISE_INPUTS,
	.outputs = 1,
	.infer = dequantise_infer,
	.flops = flops_per_output,
	.evaluate = dequantise_evaluate,
	.expand = dequantise_expand,
};

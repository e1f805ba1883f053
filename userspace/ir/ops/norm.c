// SPDX-License-Identifier: MIT
/* Normalisation. The variance takes a second pass, as mean(x^2) - mean(x)^2 cancels badly. */
#include <math.h>

#include "ir/ops/composite.h"
#include "ir/ops/elementwise.h"

enum {
	INPUT_X,
	INPUT_SCALE,
	INPUT_BIAS,
	NORM_INPUTS
};

/* Sum, subtract, square and sum, divide. */
#define STATISTICS_FLOPS 5

static enum triga_binary applied_by(int input)
{
	return input == INPUT_SCALE ? TRIGA_MUL : TRIGA_ADD;
}

static int norm_infer(struct triga_node *node)
{
	const struct triga_norm_attrs *attrs = &node->attrs.norm;
	const struct triga_value *x = output_like_input(node);
	int rank = x->shape.rank < 0 ? TRIGA_MAX_RANK : x->shape.rank;
	int err = check_class(node->inputs[INPUT_X], FLOATS, "the input");

	if (err)
		return err;
	if (attrs->axes >> rank)
		return triga_fail(-EINVAL, "%s has shape %s, and so no axis -%d",
				  input_phrase(node->inputs[INPUT_X]).text,
				  shape_phrase(&x->shape).text, 32 - __builtin_clz(attrs->axes));
	if (!isfinite(attrs->epsilon) || attrs->epsilon < 0)
		return triga_fail(-EINVAL, "epsilon is %g, but must be finite and not negative",
				  attrs->epsilon);
	err = check_broadcasts(node_input(node, INPUT_SCALE), x->type, &x->shape, "the scale");
	return err   ?:
		       check_broadcasts(node_input(node, INPUT_BIAS), x->type, &x->shape,
					"the bias");
}

static uint64_t norm_flops(const struct triga_node *node)
{
	return flops_times(node->outputs[0], STATISTICS_FLOPS + !!node_input(node, INPUT_SCALE) +
						     !!node_input(node, INPUT_BIAS));
}

/* @kept stands at a group of elements with common statistics, and @group walks it. */
struct groups {
	enum triga_type type;
	const void *const *inputs;
	struct walk kept;
	struct walk group;
};

static void load_run(const struct groups *groups, int input, union wide *items)
{
	const struct walk *group = &groups->group;

	elements_load(groups->type, groups->inputs[input],
		      groups->kept.offsets[input] + group->offsets[input], group->steps[input],
		      group->length, items);
}

/* The mean of x - @centre, or of its square. */
static double moment(struct groups *groups, double centre, bool squared)
{
	union wide items[CHUNK];
	double sum = 0, count = 0;

	while (walk_next(&groups->group)) {
		load_run(groups, INPUT_X, items);
		for (int64_t i = 0; i < groups->group.length; i++) {
			double distance = items[i].real - centre;

			sum += squared ? distance * distance : distance;
		}
		count += (double)groups->group.length;
	}
	return sum / count;
}

static void normalise_group(const struct triga_node *node, struct groups *groups, void *output)
{
	double mean = node->attrs.norm.rms ? 0 : moment(groups, 0, false);
	double deviation = sqrt(moment(groups, mean, true) + node->attrs.norm.epsilon);
	const struct walk *group = &groups->group;
	union wide items[CHUNK], terms[CHUNK];

	while (walk_next(&groups->group)) {
		load_run(groups, INPUT_X, items);
		for (int64_t i = 0; i < group->length; i++)
			items[i].real = (items[i].real - mean) / deviation;
		for (int input = INPUT_SCALE; input <= INPUT_BIAS; input++) {
			if (!node_input(node, input))
				continue;
			load_run(groups, input, terms);
			binary_apply(applied_by(input), groups->type, items, terms, group->length);
		}
		elements_store(groups->type, output,
			       groups->kept.offsets[INPUT_X] + group->offsets[INPUT_X],
			       group->steps[INPUT_X], group->length, items);
	}
}

static int norm_evaluate(const struct triga_node *node, const void *const *inputs,
			 void *const *outputs, void *scratch)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	struct groups groups = { node->outputs[0]->type, inputs };
	struct triga_view views[NORM_INPUTS] = { 0 };
	uint32_t axes = triga_node_axes(node);

	for (int i = 0; i < NORM_INPUTS; i++) {
		if (node_input(node, i))
			view_dense_broadcast(&node->inputs[i]->shape, shape->rank, &views[i]);
	}
	walk_start_axes(&groups.kept, shape, ~axes, views, NORM_INPUTS, 1);
	walk_start_axes(&groups.group, shape, axes, views, NORM_INPUTS, CHUNK);
	while (walk_next(&groups.kept))
		normalise_group(node, &groups, outputs[0]);
	return 0;
}

static const struct triga_value *norm_expand(struct triga_graph *graph,
					     const struct triga_node *node,
					     const struct triga_value *const *inputs)
{
	enum triga_type type = expansion_type(node);
	const struct triga_value *x = expand_cast(graph, inputs[INPUT_X], type);
	uint32_t axes = triga_node_axes(node);
	const struct triga_value *spread;

	if (!node->attrs.norm.rms)
		x = triga_graph_add_binary(graph, TRIGA_SUB, x,
					   expand_reduce(graph, TRIGA_REDUCE_MEAN, x, axes));
	spread = triga_graph_add_unary(graph, TRIGA_SQUARE, x);
	spread = expand_reduce(graph, TRIGA_REDUCE_MEAN, spread, axes);
	spread = triga_graph_add_binary(graph, TRIGA_ADD, spread,
					triga_graph_add_scalar(graph, type,
							       node->attrs.norm.epsilon));
	spread = triga_graph_add_unary(graph, TRIGA_SQRT, spread);
	x = triga_graph_add_binary(graph, TRIGA_DIV, x, spread);
	for (int input = INPUT_SCALE; input <= INPUT_BIAS; input++) {
		if (node_input(node, input))
			x = triga_graph_add_binary(graph, applied_by(input), x,
						   expand_cast(graph, inputs[input], type));
	}
	return expand_cast(graph, x, node->outputs[0]->type);
}

const struct op_descriptor op_norm = {
	.name = "norm",
	.attrs_bytes = sizeof(struct triga_norm_attrs),
	.min_inputs = 1,
	.max_inputs = NORM_INPUTS,
	.outputs = 1,
	.infer = norm_infer,
	.flops = norm_flops,
	.evaluate = norm_evaluate,
	.expand = norm_expand,
};

// SPDX-License-Identifier: MIT
/* Spells some float32 nodes as several, for which the CPU has faster kernels. */
#include "passes/subpixel.h"

/* Of the axes that @node reduces, the lowest run of neighbours. Those of length 1 are no gap. */
static uint32_t first_run(const struct triga_node *node, uint32_t axes)
{
	const struct triga_shape *shape = &node->inputs[0]->shape;
	uint32_t run = 0;

	for (int axis = 0; axis < shape->rank; axis++) {
		if (axes >> axis & 1)
			run |= 1u << axis;
		else if (run && shape->dims[axis] != 1)
			break;
	}
	return run;
}

static bool reduces_apart(const struct triga_node *node)
{
	return node->op == TRIGA_OP_REDUCE && node->attrs.reduce.kind <= TRIGA_REDUCE_MIN &&
	       triga_shape_elements(&node->inputs[0]->shape) &&
	       first_run(node, triga_node_axes(node)) != triga_node_axes(node);
}

static const struct triga_value *reduce_by_runs(struct rewrite *rewrite,
						const struct triga_node *node)
{
	struct triga_reduce_attrs attrs = { node->attrs.reduce.kind, .keep_axes = true };
	const struct triga_value *x = rewrite_value(rewrite, node->inputs[0]);

	for (uint32_t left = triga_node_axes(node); left;) {
		uint32_t run = first_run(node, left);
		int64_t axes[TRIGA_MAX_RANK];
		size_t count = 0;

		for (left -= run; run; run &= run - 1)
			axes[count++] = __builtin_ctz(run);
		x = TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_REDUCE, &attrs, x,
				   triga_graph_add_ints(rewrite->graph, axes, count));
	}
	return triga_graph_add_reshape(rewrite->graph, x, &node->outputs[0]->shape);
}

static bool is_cube(const struct triga_node *node)
{
	double exponent;

	return made_by_binary(node->outputs[0], TRIGA_POW) &&
	       triga_value_scalar(node->inputs[1], &exponent) && exponent == 3 &&
	       triga_shape_equal(&node->inputs[0]->shape, &node->outputs[0]->shape);
}

static const struct triga_value *multiply_thrice(struct rewrite *rewrite,
						 const struct triga_node *node)
{
	const struct triga_value *x = rewrite_value(rewrite, node->inputs[0]);

	return triga_graph_add_binary(rewrite->graph, TRIGA_MUL, x,
				      triga_graph_add_unary(rewrite->graph, TRIGA_SQUARE, x));
}

typedef const struct triga_value *(*spell_fn)(struct rewrite *rewrite,
					      const struct triga_node *node);

static spell_fn spelling_for(const struct triga_node *node)
{
	if (node->outputs[0]->type != TRIGA_FLOAT32)
		return NULL;
	if (node->op == TRIGA_OP_DECONV)
		return subpixel_add;
	if (reduces_apart(node))
		return reduce_by_runs;
	return is_cube(node) ? multiply_thrice : NULL;
}

static const struct triga_value *tailor(struct rewrite *rewrite, const struct triga_node *node)
{
	spell_fn spell = spelling_for(node);

	return spell ? spell(rewrite, node) : NULL;
}

int passes_tailor(struct triga_graph **graph)
{
	static const struct pass pass = { .visit = tailor };
	const struct triga_node *node;

	for_each_node(node, *graph) {
		if (spelling_for(node))
			return rewrite_run(graph, &pass, NULL);
	}
	return 0;
}

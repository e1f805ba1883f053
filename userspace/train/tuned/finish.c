// SPDX-License-Identifier: MIT
/* Host ops for the forward nodes. One that joins a later node is left unread, to be pruned. */
#include "common/copy.h"

#include "../formula.h"
#include "host.h"

struct finish {
	struct copy copy;
	const struct triga_node **choosers; /* by the old index of what they pool */
};

static void split_batch_norm(struct copy *copy, const struct triga_node *node,
			     const struct triga_value **outputs)
{
	const struct triga_value **inputs = copy->inputs;
	struct host_numbers numbers = host_numbers_of(node);

	outputs[1] = host_add(copy->graph, HOST_STATISTICS, NULL, inputs, 1, NULL);
	outputs[0] = host_add(copy->graph, HOST_NORMALISE, &numbers,
			      TRIGA_INPUTS(inputs[NORM_X], inputs[NORM_SCALE], inputs[NORM_BIAS],
					   outputs[1]),
			      NULL);
}

/* The new batch norm without a clip whose result only input @index of the old @node reads. */
static const struct triga_node *open_norm(struct copy *copy, const struct triga_node *node,
					  size_t index)
{
	const struct triga_node *norm = triga_value_producer(copy->inputs[index]);

	if (host_op_of(norm) != HOST_NORMALISE || has_bounds(host_numbers_of(norm)) ||
	    triga_value_readers(triga_node_input(node, index)) != 1)
		return NULL;
	return norm;
}

static const struct triga_value *extend_norm(struct triga_graph *graph,
					     const struct triga_node *norm,
					     const struct triga_value *residual, float low,
					     float high)
{
	struct host_numbers numbers = { host_numbers_of(norm).epsilon, low, high };
	const struct triga_value *inputs[MOST_HOST_INPUTS] = { [NORM_RESIDUAL] = residual };

	for (size_t i = 0; i < NORM_RESIDUAL; i++)
		inputs[i] = triga_node_input(norm, i);
	return host_add(graph, HOST_NORMALISE, &numbers, inputs, MOST_HOST_INPUTS, NULL);
}

static const struct triga_value *join_clip(struct copy *copy, const struct triga_node *node)
{
	const struct triga_unary_attrs *clip = triga_node_attrs(node);
	const struct triga_node *norm = open_norm(copy, node, 0);

	if (!norm)
		return NULL;
	return extend_norm(copy->graph, norm, triga_node_input(norm, NORM_RESIDUAL),
			   lower_bound(clip), upper_bound(clip));
}

static const struct triga_value *join_residual(struct copy *copy, const struct triga_node *node)
{
	if (!triga_shape_equal(triga_value_shape(copy->inputs[0]),
			       triga_value_shape(copy->inputs[1])))
		return NULL;
	for (size_t side = 0; side < 2; side++) {
		const struct triga_node *norm = open_norm(copy, node, side);

		if (norm && !triga_node_input(norm, NORM_RESIDUAL))
			return extend_norm(copy->graph, norm, copy->inputs[1 - side], -INFINITY,
					   INFINITY);
	}
	return NULL;
}

/* The CPU has kernels of its own for constant weights. */
static const struct triga_value *conv(struct copy *copy, const struct triga_node *node,
				      const struct window *window)
{
	const struct triga_value *bias =
		copy_value(copy, triga_node_input(node, TRIGA_PRODUCT_BIAS));
	const struct triga_value *x = copy->inputs[0], *weights = copy->inputs[1], *y;
	const struct triga_conv_attrs *attrs = triga_node_attrs(node);
	struct triga_graph *graph = copy->graph;

	if (!is_computed(weights) || attrs->activation.kind ||
	    triga_node_input(node, TRIGA_PRODUCT_RESIDUAL))
		return NULL;
	if (winograd_pays(window)) {
		y = host_add_window(graph, HOST_WINOGRAD, window,
				    TRIGA_INPUTS(x, swapped(graph, weights, 0, -1)), NULL);
		return bias ? add(graph, y, bias) : y;
	}
	if (!is_depthwise(window))
		return NULL;
	y = host_add_window(graph, HOST_DEPTHWISE, window,
			    TRIGA_INPUTS(x, weights_by_tap(graph, window, weights), bias), NULL);
	return shaped_like(graph, y, result_of(node));
}

/* If a gradient needs the pool's choices they are found now, so that its input need not be kept. */
static const struct triga_value *max_pool(struct finish *finish, const struct triga_node *node,
					  const struct window *window)
{
	const struct triga_node *chooser =
		finish->choosers[triga_value_index(triga_node_input(node, 0))];
	const struct triga_value *outputs[2] = { NULL };
	struct copy *copy = &finish->copy;

	if (!chooser ||
	    memcmp(triga_value_peek(triga_node_input(chooser, 0)), window, sizeof(*window)) != 0)
		return NULL;
	host_add_window(copy->graph, HOST_MAX_POOL, window, copy->inputs, 1, outputs);
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++)
		copy->map[triga_value_index(triga_node_output(chooser, i))] = outputs[i];
	return outputs[0];
}

/* NULL if the node is to stay as it is. */
static const struct triga_value *replace(struct finish *finish, const struct triga_node *node)
{
	struct window window;

	if (is_clip(node))
		return join_clip(&finish->copy, node);
	if (triga_node_op(node) == TRIGA_OP_BINARY && binary_kind(node) == TRIGA_ADD)
		return join_residual(&finish->copy, node);
	if (!window_read(node, &window))
		return NULL;
	if (triga_node_op(node) == TRIGA_OP_POOL)
		return max_pool(finish, node, &window);
	return conv(&finish->copy, node, &window);
}

static void visit(struct finish *finish, const struct triga_node *node)
{
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };
	struct copy *copy = &finish->copy;

	if (copy->map[triga_value_index(result_of(node))])
		return;
	copy_inputs(copy, node);
	if (host_op_of(node) == HOST_BATCH_NORM)
		split_batch_norm(copy, node, outputs);
	else
		outputs[0] = replace(finish, node);
	if (!outputs[0])
		copy_node(copy, node, copy->inputs, triga_node_input_count(node), outputs);
	for (size_t i = 0; i < triga_node_output_count(node); i++)
		copy_bind(copy, triga_node_output(node, i), outputs[i]);
}

static void copy_all(struct finish *finish)
{
	struct copy *copy = &finish->copy;
	const struct triga_value *output;
	const struct triga_node *node;

	for_each_node(node, copy->old) {
		if (host_op_of(node) == HOST_MAX_POOL)
			finish->choosers[triga_value_index(triga_node_input(node, 1))] = node;
	}
	for_each_node(node, copy->old)
		visit(finish, node);
	for (size_t i = 0; (output = triga_graph_output(copy->old, i)); i++)
		copy_output(copy, output, copy_value(copy, output));
}

int tuned_finish(struct triga_graph *graph, const char *name, struct triga_model **model)
{
	struct finish finish = { .choosers = calloc(triga_graph_value_count(graph) + 1,
						    sizeof(void *)) };
	int err = triga_graph_status(graph);

	if (!err)
		err = finish.choosers ? copy_begin(&finish.copy, graph) : fail_no_memory();
	if (!err) {
		copy_all(&finish);
		err = copy_finish(&finish.copy, name, model);
	}
	free(finish.choosers);
	triga_graph_destroy(graph);
	return err;
}

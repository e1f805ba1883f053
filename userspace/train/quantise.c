// SPDX-License-Identifier: MIT
/*
 * A copy of a net with marks wherever its int8 model will round: on the weights and inputs of its
 * layers, and on the results of the ops between those that can run in integers.
 */
#include "net.h"
#include "nodes.h"

#define RANGE_MOMENTUM 0.05f

struct tensor {
	const struct triga_node *reader; /* the first */
	const struct triga_value *range; /* if its new value is rounded */
	const struct triga_value *rounded; /* for layers, if its new value is not */
	bool feeds_layer;
	bool is_due; /* it ends an integer op, whose result is still to be rounded */
	bool is_folded; /* a batch norm's, which the layer before it has taken in */
};

struct quantiser {
	const struct triga_net *old;
	struct triga_net *net;
	struct copy copy;
	struct tensor *tensors; /* by the old index */
	size_t layers;
};

static struct tensor *tensor_of(const struct quantiser *quantiser, const struct triga_value *old)
{
	return &quantiser->tensors[triga_value_index(old)];
}

static const struct parameter *old_parameter(const struct quantiser *quantiser,
					     const struct triga_node *node, size_t input)
{
	return net_parameter_of(quantiser->old, triga_node_input(node, input));
}

static bool is_layer(const struct quantiser *quantiser, const struct triga_node *node)
{
	return is_product(node) && old_parameter(quantiser, node, TRIGA_PRODUCT_WEIGHTS);
}

static void survey(struct quantiser *quantiser)
{
	const struct triga_node *node;

	for_each_node_reverse(node, quantiser->copy.old) {
		bool feeds_layer = is_layer(quantiser, node) ||
				   tensor_of(quantiser, result_of(node))->feeds_layer;

		for (size_t i = 0; i < triga_node_input_count(node); i++) {
			const struct triga_value *input = triga_node_input(node, i);

			if (!input || triga_node_op(node) == TRIGA_OP_SHAPE)
				continue;
			tensor_of(quantiser, input)->reader = node;
			tensor_of(quantiser, input)->feeds_layer |= feeds_layer;
		}
	}
}

static const struct triga_node *sole_reader(const struct quantiser *quantiser,
					    const struct triga_value *old)
{
	return triga_value_readers(old) == 1 ? tensor_of(quantiser, old)->reader : NULL;
}

/* Parameters are copied when they are first read. Statistics that are left no longer change. */
static const struct triga_value *value_for(struct quantiser *quantiser,
					   const struct triga_value *old)
{
	const struct parameter *source = net_parameter_of(quantiser->old, old);
	struct parameter *parameter;

	if (!source || quantiser->copy.map[triga_value_index(old)])
		return copy_value(&quantiser->copy, old);
	parameter = net_add(quantiser->net, source->name, "", triga_value_shape(old));
	if (!parameter)
		return NULL;
	memcpy(parameter->data, source->data, source->count * sizeof(float));
	parameter->is_statistic = source->is_statistic;
	parameter->is_frozen = source->is_frozen || source->is_statistic;
	quantiser->copy.map[triga_value_index(old)] = parameter->value;
	return parameter->value;
}

static const struct triga_value *add_range(struct quantiser *quantiser,
					   const struct triga_value *old)
{
	const struct triga_node *producer = triga_value_producer(old);
	const char *name = producer ? triga_node_name(producer) : triga_value_name(old);
	char *layer = net_free_name(quantiser->net,
				    name[0]  ? name :
				    producer ? triga_node_type(producer) :
					       "input",
				    ".range");
	struct parameter *range = net_add(quantiser->net, layer, ".range", TRIGA_SHAPE(2));

	free(layer);
	if (!range)
		return NULL;
	range->is_statistic = true;
	range->data[0] = 1;
	return range->value;
}

static const struct triga_value *add_rounding(struct quantiser *quantiser, enum mark_kind kind,
					      const struct triga_value *x,
					      const struct triga_value *range)
{
	return mark_add(quantiser->net->graph, (struct mark){ kind, .rate = RANGE_MOMENTUM },
			TRIGA_INPUTS(x, range));
}

static const struct triga_value *rounded_input(struct quantiser *quantiser,
					       const struct triga_value *old)
{
	const struct triga_value *x = value_for(quantiser, old);
	struct tensor *tensor = tensor_of(quantiser, old);

	if (!tensor->range && !tensor->rounded)
		tensor->rounded =
			add_rounding(quantiser, MARK_ROUNDING, x, add_range(quantiser, old));
	return tensor->rounded ?: x;
}

/* The axis of a layer's weights that counts its results, or those of a group. */
static int channel_axis(const struct triga_node *node)
{
	int rank = rank_of(triga_node_input(node, TRIGA_PRODUCT_WEIGHTS));

	if (triga_node_op(node) == TRIGA_OP_MATMUL)
		return rank - 1 -
		       !!((const struct triga_matmul_attrs *)triga_node_attrs(node))->transpose_b;
	return triga_node_op(node) == TRIGA_OP_CONV ? 0 : rank - 1;
}

static bool is_unshared(const struct quantiser *quantiser, const struct triga_node *node,
			size_t input)
{
	return old_parameter(quantiser, node, input) &&
	       triga_value_readers(triga_node_input(node, input)) == 1;
}

/* The batch norm that the layer @node can take in; else NULL. */
static const struct triga_node *norm_after(const struct quantiser *quantiser,
					   const struct triga_node *node)
{
	const struct triga_node *norm = sole_reader(quantiser, result_of(node));
	const struct triga_value *weights = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS);

	if (mark_of(norm).kind != MARK_BATCH_NORM || activation_of(node).kind != TRIGA_IDENTITY ||
	    triga_node_input(node, TRIGA_PRODUCT_RESIDUAL) ||
	    !is_unshared(quantiser, node, TRIGA_PRODUCT_WEIGHTS) ||
	    dim_of(weights, channel_axis(node)) != dim_of(result_of(node), -1))
		return NULL;
	if (triga_node_input(node, TRIGA_PRODUCT_BIAS) &&
	    !is_unshared(quantiser, node, TRIGA_PRODUCT_BIAS))
		return NULL;
	return norm;
}

/* The norm's bias becomes the layer's, under its own name. */
static void fold_norm(struct quantiser *quantiser, const struct triga_node *node,
		      const struct triga_node *norm)
{
	const struct parameter *own_bias = old_parameter(quantiser, node, TRIGA_PRODUCT_BIAS);
	const float *scales = old_parameter(quantiser, norm, BATCH_NORM_SCALE)->data;
	const float *means = old_parameter(quantiser, norm, BATCH_NORM_MEAN)->data;
	const float *variances = old_parameter(quantiser, norm, BATCH_NORM_VARIANCE)->data;
	const struct triga_value **inputs = quantiser->copy.inputs;
	struct parameter *weights, *bias;
	size_t run;

	inputs[TRIGA_PRODUCT_BIAS] = value_for(quantiser, triga_node_input(norm, BATCH_NORM_BIAS));
	weights = net_parameter_of(quantiser->net, inputs[TRIGA_PRODUCT_WEIGHTS]);
	bias = net_parameter_of(quantiser->net, inputs[TRIGA_PRODUCT_BIAS]);
	if (!weights || !bias)
		return;
	run = extent_of(weights->value, channel_axis(node) + 1, rank_of(weights->value));
	for (size_t channel = 0; channel < bias->count; channel++) {
		float factor = scales[channel] / sqrtf(variances[channel] + mark_of(norm).epsilon);

		bias->data[channel] +=
			factor * ((own_bias ? own_bias->data[channel] : 0) - means[channel]);
		for (size_t at = channel * run; at < weights->count; at += bias->count * run) {
			for (size_t i = 0; i < run; i++)
				weights->data[at + i] *= factor;
		}
	}
	tensor_of(quantiser, result_of(norm))->is_folded = true;
}

static const struct triga_value *add_layer(struct quantiser *quantiser,
					   const struct triga_node *node)
{
	const struct triga_node *norm = norm_after(quantiser, node);
	const struct triga_value **inputs = quantiser->copy.inputs, *weights;
	struct mark mark = { MARK_WEIGHTS };

	inputs[TRIGA_PRODUCT_X] = rounded_input(quantiser, triga_node_input(node, TRIGA_PRODUCT_X));
	for (size_t i = TRIGA_PRODUCT_WEIGHTS; i <= TRIGA_PRODUCT_RESIDUAL; i++)
		inputs[i] = norm && i == TRIGA_PRODUCT_BIAS ?
				    NULL :
				    value_for(quantiser, triga_node_input(node, i));
	if (norm)
		fold_norm(quantiser, node, norm);
	weights = inputs[TRIGA_PRODUCT_WEIGHTS];
	mark.axes = all_axes(weights) & ~AXIS_BIT(channel_axis(node));
	inputs[TRIGA_PRODUCT_WEIGHTS] =
		mark_add(quantiser->net->graph, mark, TRIGA_INPUTS(weights));
	quantiser->layers++;
	return copy_node(&quantiser->copy, node, inputs,
			 TRIGA_PRODUCT_RESIDUAL + !!inputs[TRIGA_PRODUCT_RESIDUAL], NULL);
}

static bool is_max_pool(const struct triga_node *node)
{
	return triga_node_op(node) == TRIGA_OP_POOL &&
	       ((const struct triga_pool_attrs *)triga_node_attrs(node))->kind == TRIGA_POOL_MAX;
}

static bool only_moves(const struct triga_node *node)
{
	enum triga_op op = triga_node_op(node);

	return op == TRIGA_OP_RESHAPE || op == TRIGA_OP_TRANSPOSE || op == TRIGA_OP_SLICE ||
	       is_max_pool(node) || mark_of(node).kind == MARK_DROPOUT;
}

static bool runs_in_integers(const struct quantiser *quantiser, const struct triga_node *node)
{
	size_t count = triga_node_input_count(node);

	switch (triga_node_op(node)) {
	case TRIGA_OP_REDUCE:
		if (((const struct triga_reduce_attrs *)triga_node_attrs(node))->kind !=
		    TRIGA_REDUCE_MEAN)
			return false;
		count = 1;
		break;
	case TRIGA_OP_BINARY:
		if (binary_kind(node) > TRIGA_MUL)
			return false;
		break;
	case TRIGA_OP_POOL:
	case TRIGA_OP_CONCAT:
		break;
	default:
		return false;
	}
	while (count && tensor_of(quantiser, triga_node_input(node, count - 1))->range)
		count--;
	return !count;
}

/* Whether @node becomes part of the integer op before it. */
static bool is_absorbed(const struct quantiser *quantiser, const struct triga_node *node)
{
	if (triga_node_op(node) == TRIGA_OP_UNARY)
		return unary_kind(node) == TRIGA_CLIP;
	if (triga_node_op(node) == TRIGA_OP_BINARY)
		return binary_kind(node) == TRIGA_ADD &&
		       (old_parameter(quantiser, node, 0) || old_parameter(quantiser, node, 1));
	return tensor_of(quantiser, result_of(node))->is_folded;
}

/* What no layer reads afterwards stays float. */
static const struct triga_value *rounded_result(struct quantiser *quantiser,
						const struct triga_node *node,
						const struct triga_value *y)
{
	struct tensor *tensor = tensor_of(quantiser, result_of(node));
	const struct triga_node *reader = sole_reader(quantiser, result_of(node));

	if (!tensor->feeds_layer)
		return y;
	if (only_moves(node)) {
		tensor->range = tensor_of(quantiser, triga_node_input(node, 0))->range;
		return tensor->range ? add_rounding(quantiser, MARK_ROUNDED, y, tensor->range) : y;
	}
	if (!tensor->is_due && !is_layer(quantiser, node) && !runs_in_integers(quantiser, node))
		return y;
	if (reader && is_absorbed(quantiser, reader)) {
		tensor_of(quantiser, result_of(reader))->is_due = true;
		return y;
	}
	tensor->range = add_range(quantiser, result_of(node));
	return add_rounding(quantiser, MARK_ROUNDING, y, tensor->range);
}

static void add_node(struct quantiser *quantiser, const struct triga_node *node)
{
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };
	size_t count = triga_node_input_count(node);
	struct copy *copy = &quantiser->copy;

	copy_origin(copy, node);
	if (mark_of(node).kind == MARK_WEIGHTS) {
		triga_graph_fail(copy->graph, -EALREADY, "it is quantised already");
	} else if (is_layer(quantiser, node)) {
		outputs[0] = add_layer(quantiser, node);
	} else if (tensor_of(quantiser, result_of(node))->is_folded) {
		outputs[0] = value_for(quantiser, triga_node_input(node, 0));
	} else {
		for (size_t i = 0; i < count; i++)
			copy->inputs[i] = value_for(quantiser, triga_node_input(node, i));
		copy_node(copy, node, copy->inputs, count, outputs);
	}
	outputs[0] = rounded_result(quantiser, node, outputs[0]);
	for (size_t i = 0; i < triga_node_output_count(node); i++)
		copy_bind(copy, triga_node_output(node, i), outputs[i]);
}

static int add_all(struct quantiser *quantiser)
{
	struct copy *copy = &quantiser->copy;
	const struct triga_value *old;
	const struct triga_node *node;

	survey(quantiser);
	copy_notes(copy, NULL);
	for (size_t i = 0; (old = triga_graph_input(copy->old, i)); i++) {
		if (!net_parameter_of(quantiser->old, old))
			copy_input(copy, old, triga_value_shape(old));
	}
	for_each_node(node, copy->old) {
		if (!triga_graph_status(copy->graph))
			add_node(quantiser, node);
	}
	triga_graph_set_origin(copy->graph, NULL, NULL);
	for (size_t i = 0; (old = triga_graph_output(copy->old, i)); i++)
		copy_output(copy, old, value_for(quantiser, old));
	quantiser->net->loss = value_for(quantiser, quantiser->old->loss);
	if (!quantiser->layers)
		triga_graph_fail(copy->graph, -EOPNOTSUPP, "it has no layer to quantise");
	copy_end(copy);
	return triga_graph_status(copy->graph);
}

int triga_net_quantize(struct triga_net *net, struct triga_net **result)
{
	struct quantiser quantiser = { net };
	int err = net_check(net) ?: net_create(net->seed, net->name, &quantiser.net);

	*result = NULL;
	if (err)
		return err;
	quantiser.tensors = calloc(triga_graph_value_count(net->graph) + 1, sizeof(struct tensor));
	err = quantiser.tensors ? copy_into(&quantiser.copy, net->graph, quantiser.net->graph) ?:
				  add_all(&quantiser) :
				  fail_no_memory();
	free(quantiser.tensors);
	if (err) {
		triga_net_destroy(quantiser.net);
		return triga_fail_in(err, "%s", net->name);
	}
	*result = quantiser.net;
	return 0;
}

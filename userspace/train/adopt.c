// SPDX-License-Identifier: MIT
/* Copying a model's nodes: weights become parameters, and the batch grows. */
#include <float.h>
#include <stdio.h>

#include <triga/importer.h>

#include "adopt.h"
#include "common/constants.h"

/* A constant with a number this large is a mask, and no bias. */
#define LEAST_MASK 1e4f

static bool is_float_constant(const struct triga_value *value)
{
	return triga_value_type(value) == TRIGA_FLOAT32 && triga_value_is_constant(value) &&
	       elements_of(value) > 0;
}

/* Whether it has a number for each of several channels, as a bias or a scale does. */
static bool is_by_channel(const struct triga_value *constant)
{
	int64_t count = elements_of(constant);
	bool is_vector = false;
	float *numbers = NULL;

	for (int axis = 0; axis < rank_of(constant); axis++)
		is_vector |= count > 1 && dim_of(constant, axis) == count;
	is_vector = is_vector && !constant_read_floats(constant, &numbers);
	for (int64_t i = 0; is_vector && i < count; i++)
		is_vector = fabsf(numbers[i]) < LEAST_MASK;
	free(numbers);
	return is_vector;
}

/* Those on a model's own input are its preprocessing. */
static const char *elementwise_suffix(const struct adoption *adoption,
				      const struct triga_node *node, size_t input)
{
	const struct triga_value *constant = triga_node_input(node, input);

	if (!adopted_of(adoption, triga_node_input(node, 1 - input))->learns)
		return NULL;
	if (binary_kind(node) == TRIGA_PRELU)
		return input == 1 ? ".weight" : NULL;
	if ((binary_kind(node) != TRIGA_ADD && binary_kind(node) != TRIGA_MUL) ||
	    !is_by_channel(constant))
		return NULL;
	return binary_kind(node) == TRIGA_ADD ? ".bias" : ".weight";
}

/* How the name of the parameter for an input ends; NULL if that stays as it is. */
static const char *suffix_of(const struct adoption *adoption, const struct triga_node *node,
			     size_t input)
{
	const struct triga_value *value = triga_node_input(node, input);
	enum triga_op op = triga_node_op(node);

	if (!adoption->trains || !is_float_constant(value))
		return NULL;
	if (op == TRIGA_OP_BINARY)
		return elementwise_suffix(adoption, node, input);
	if (op == TRIGA_OP_GATHER)
		return rank_of(value) > 1 ? ".weight" : NULL;
	if (!is_product(node) && op != TRIGA_OP_NORM)
		return NULL;
	if (input == 1 || (input == 0 && op == TRIGA_OP_MATMUL))
		return ".weight";
	return input == 2 ? ".bias" : NULL;
}

/* The node's name, or else the first that a result of the file's node has, or else its op. */
static char *layer_name(struct adoption *adoption, const struct triga_node *node,
			const char *suffix)
{
	const char *name = triga_node_name(node);
	const struct triga_node *part = node;

	while (!name[0] && part && triga_node_source_index(part) == triga_node_source_index(node)) {
		name = triga_value_name(result_of(part));
		part = triga_graph_node(adoption->copy.old, triga_node_index(part) + 1);
	}
	return net_free_name(adoption->net, name[0] ? name : triga_node_type(node), suffix);
}

static bool is_transpose(const struct parameter *known, const struct triga_value *constant,
			 const float *numbers)
{
	size_t rows = dim_of(constant, 0), columns = dim_of(constant, 1), at = 0;

	if (rank_of(constant) != 2 ||
	    !triga_shape_equal(triga_value_shape(known->value), TRIGA_SHAPE(columns, rows)))
		return false;
	while (at < known->count && numbers[at] == known->data[at % columns * rows + at / columns])
		at++;
	return at == known->count;
}

/*
 * Exporters and importers give each reader of tied weights a copy in its own order, so they are
 * known by their numbers. Vectors, and weights that are all one number, may be equal by chance.
 */
static const struct triga_value *find_tie(struct triga_net *net, const struct triga_value *constant,
					  const float *numbers)
{
	size_t count = elements_of(constant);

	if (!memcmp(numbers, numbers + 1, (count - 1) * sizeof(*numbers)))
		return NULL;
	for (size_t i = 0; i < net->parameter_count; i++) {
		const struct parameter *known = &net->parameters[i];

		if (triga_shape_equal(triga_value_shape(known->value),
				      triga_value_shape(constant)) &&
		    !memcmp((const void *)known->data, numbers, count * sizeof(*numbers)))
			return known->value;
		if (is_transpose(known, constant, numbers))
			return swapped(net->graph, known->value, 0, 1);
	}
	return NULL;
}

static const struct triga_value *add_parameter(struct adoption *adoption,
					       const struct triga_node *node,
					       const struct triga_value *constant,
					       const char *suffix)
{
	const struct triga_value *tied = NULL;
	struct parameter *parameter = NULL;
	float *numbers;

	if (copy_check(&adoption->copy, constant_read_floats(constant, &numbers))) {
		free(numbers);
		return NULL;
	}
	if (rank_of(constant) > 1 && (is_product(node) || triga_node_op(node) == TRIGA_OP_GATHER))
		tied = find_tie(adoption->net, constant, numbers);
	if (!tied) {
		char *layer = layer_name(adoption, node, suffix);

		parameter = net_add(adoption->net, layer, suffix, triga_value_shape(constant));
		free(layer);
	}
	if (parameter)
		memcpy(parameter->data, numbers, parameter->count * sizeof(*numbers));
	free(numbers);
	return parameter ? parameter->value : tied;
}

static bool is_near(float a, float b, float size)
{
	return fabsf(a - b) <= 1e-5f * fabsf(size) + FLT_MIN;
}

/* A graph that was joined to another keeps the names of @parts, but not the indices in them. */
static bool is_made_of(const struct adoption *adoption, const struct triga_node *product,
		       const struct triga_value *const *parts, int64_t channels)
{
	enum {
		FACTOR = TRIGA_BATCH_NORM_PARTS,
		SHIFT,
		COUNT
	};
	const struct triga_node *sum =
		triga_graph_node(adoption->copy.old, triga_node_index(product) + 1);
	const struct triga_value *constants[COUNT];
	float *numbers[COUNT] = { NULL };
	bool agrees = sum && triga_node_op(sum) == TRIGA_OP_BINARY &&
		      binary_kind(sum) == TRIGA_ADD &&
		      triga_node_input(sum, 0) == result_of(product);

	for (int i = 0; agrees && i < COUNT; i++) {
		constants[i] = i < FACTOR ? parts[i] :
					    triga_node_input(i == FACTOR ? product : sum, 1);
		agrees =
			is_float_constant(constants[i]) &&
			(elements_of(constants[i]) == 1 || elements_of(constants[i]) == channels) &&
			!constant_read_floats(constants[i], &numbers[i]);
	}
	for (int64_t channel = 0; agrees && channel < channels; channel++) {
		float at[COUNT], factor, moved;

		for (int i = 0; i < COUNT; i++)
			at[i] = numbers[i][channel % elements_of(constants[i])];
		factor = at[TRIGA_BATCH_NORM_SCALE] /
			 sqrtf(at[TRIGA_BATCH_NORM_VARIANCE] + at[TRIGA_BATCH_NORM_EPSILON]);
		moved = at[TRIGA_BATCH_NORM_MEAN] * factor;
		agrees = is_near(at[FACTOR], factor, factor) &&
			 is_near(at[SHIFT], at[TRIGA_BATCH_NORM_BIAS] - moved,
				 fabsf(at[SHIFT]) + fabsf(moved));
	}
	for (int i = 0; i < COUNT; i++)
		free(numbers[i]);
	return agrees;
}

/* Finds the numbers of the batch norm whose product is @node, and the axis of its channels. */
static int find_batch_norm(const struct adoption *adoption, const struct triga_node *node,
			   const struct triga_value *parts[TRIGA_BATCH_NORM_PARTS])
{
	const struct triga_value *x = triga_node_input(node, 0);
	int axis = rank_of(x) - rank_of(triga_node_input(node, 1));
	char name[64];

	if (!adoption->trains || triga_node_op(node) != TRIGA_OP_BINARY ||
	    binary_kind(node) != TRIGA_MUL || rank_of(x) < 2 || axis < 1 ||
	    triga_value_readers(result_of(node)) != 1 || triga_value_name(result_of(node))[0])
		return -1;
	for (int part = 0; part < TRIGA_BATCH_NORM_PARTS; part++) {
		snprintf(name, sizeof(name), TRIGA_BATCH_NORM_NAME,
			 triga_value_index(result_of(node)), part);
		parts[part] = triga_graph_find(adoption->copy.old, name);
		if (!parts[part])
			return -1;
	}
	return dim_of(x, axis) > 0 && is_made_of(adoption, node, parts, dim_of(x, axis)) ? axis :
											   -1;
}

/* A missing scale or bias is one number for all channels. */
static void fill_channels(struct adoption *adoption, const struct triga_value *value,
			  const struct triga_value *constant)
{
	struct parameter *parameter = net_parameter_of(adoption->net, value);

	if (!parameter || copy_check(&adoption->copy, triga_value_read(constant, parameter->data)))
		return;
	for (size_t i = elements_of(constant); i < parameter->count; i++)
		parameter->data[i] = parameter->data[0];
}

static bool add_batch_norm(struct adoption *adoption, const struct triga_node *node)
{
	const struct triga_value *parts[TRIGA_BATCH_NORM_PARTS], *inputs[BATCH_NORM_INPUTS];
	const struct triga_value *x = triga_node_input(node, 0);
	int channels = find_batch_norm(adoption, node, parts), rank = rank_of(x);
	struct mark mark = { MARK_BATCH_NORM, .rate = USUAL_MOMENTUM };
	int32_t order[TRIGA_MAX_RANK];
	double epsilon;
	char *layer;

	if (channels < 0 || !triga_value_scalar(parts[TRIGA_BATCH_NORM_EPSILON], &epsilon))
		return false;
	mark.epsilon = (float)epsilon;
	for (int axis = 0; axis < rank; axis++)
		order[axis] = axis == channels ? rank - 1 : axis - (axis > channels);
	inputs[0] = turned_to(adoption, x, NULL, order, rank);
	layer = layer_name(adoption, node, ".weight");
	net_add_batch_norm_inputs(adoption->net, layer, dim_of(x, channels), inputs);
	free(layer);
	for (int part = TRIGA_BATCH_NORM_SCALE; part <= TRIGA_BATCH_NORM_VARIANCE; part++)
		fill_channels(adoption, inputs[BATCH_NORM_SCALE + part], parts[part]);
	turned_bind(adoption, result_of(node),
		    mark_add(adoption->copy.graph, mark, inputs, BATCH_NORM_INPUTS), order);
	adopted_of(adoption, result_of(node))->has_shift = true;
	return true;
}

static bool skip_shift(struct adoption *adoption, const struct triga_node *node)
{
	const struct triga_value *x = triga_node_input(node, 0);
	const struct triga_value **map = adoption->copy.map;

	if (!x || !adopted_of(adoption, x)->has_shift)
		return false;
	*adopted_of(adoption, result_of(node)) =
		(struct adopted){ adopted_of(adoption, x)->turned, .learns = true };
	map[triga_value_index(result_of(node))] = map[triga_value_index(x)];
	return true;
}

static void add_plainly(struct adoption *adoption, const struct triga_node *node)
{
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };
	struct copy *copy = &adoption->copy;

	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		if (!copy->inputs[i])
			copy->inputs[i] = turned_back(adoption, triga_node_input(node, i));
	}
	if (adoption->batch != 1)
		outputs[0] = batch_rewrite(copy, node);
	if (!outputs[0])
		copy_unfused(copy, node, outputs);
	for (size_t i = 0; i < triga_node_output_count(node); i++)
		copy->map[triga_value_index(triga_node_output(node, i))] = outputs[i];
}

static void add_node(struct adoption *adoption, const struct triga_node *node)
{
	struct copy *copy = &adoption->copy;
	bool learns = false;

	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *input = triga_node_input(node, i);
		const char *suffix = suffix_of(adoption, node, i);

		copy->inputs[i] = suffix ? add_parameter(adoption, node, input, suffix) : NULL;
		learns |= suffix || (input && adopted_of(adoption, input)->learns);
	}
	if (!turned_add(adoption, node))
		add_plainly(adoption, node);
	/* What is computed from a shape or an index has no gradient, and may decide a shape. */
	adopted_of(adoption, result_of(node))->learns =
		learns && triga_type_is_float(triga_value_type(result_of(node)));
}

void adopt_nodes(struct adoption *adoption)
{
	struct copy *copy = &adoption->copy;
	const struct triga_node *node;

	adoption->turns = adoption->trains;
	for_each_node(node, copy->old)
		adoption->turns &= !is_flow(node);
	for_each_node(node, copy->old) {
		if (triga_graph_status(copy->graph) || !needs_node(adoption->needs, node))
			continue;
		copy_origin(copy, node);
		if (mark_of(node).kind)
			triga_graph_fail(copy->graph, -EINVAL, "only a net may have this op");
		else if (adoption->batch != 1 && !batch_can_grow(node))
			triga_graph_fail(
				copy->graph, -EINVAL,
				"it holds the model to its batch of 1; export that with a dynamic one");
		else if (!add_batch_norm(adoption, node) && !skip_shift(adoption, node))
			add_node(adoption, node);
	}
	triga_graph_set_origin(copy->graph, NULL, NULL);
}

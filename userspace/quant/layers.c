// SPDX-License-Identifier: MIT
/* The nodes with weights, and the types that those get. */
#include <stdio.h>

#include "common/constants.h"
#include "job.h"
#include "product.h"

#define LEAST_BLOCK 16
#define LEAST_BASIS_TAPS 64
#define MOST_PHASES_WITH_GAPS 9
/* Rounding to float16 gives a twentieth of this, unless weights are beyond its range. */
#define MOST_HALF_ERROR 0.005

static const struct triga_value *weights_of(const struct layer *layer)
{
	return triga_node_input(layer->node, weights_input(layer->node));
}

bool layer_is_measurable(const struct layer *layer)
{
	return product_has_weights(layer->node) && !triga_node_block(layer->node);
}

static bool is_plain_matmul(const struct layer *layer)
{
	return triga_node_op(layer->node) == TRIGA_OP_MATMUL && product_has_weights(layer->node) &&
	       rank_of(weights_of(layer)) == 2;
}

/* Planning can spell such a transposed convolution as an ordinary one, without much waste. */
static bool is_plain_deconv(const struct layer *layer)
{
	const struct triga_shape *shape = triga_value_shape(weights_of(layer));
	const struct triga_deconv_attrs *attrs = triga_node_attrs(layer->node);
	bool has_gaps = false;
	double phases = 1;

	if (triga_node_op(layer->node) != TRIGA_OP_DECONV)
		return false;
	for (int axis = 0; axis < shape->rank - 2; axis++) {
		has_gaps |= attrs->window.dilations[axis] > 1 ||
			    attrs->window.strides[axis] > shape->dims[1 + axis];
		phases *= attrs->window.strides[axis];
	}
	return !has_gaps || phases <= MOST_PHASES_WITH_GAPS;
}

/*
 * Long filters over one signal, as of a Fourier transform or its inverse. Rounding them leaks the
 * loud bands into the quiet ones, which matter as much.
 */
static bool is_filter_bank(const struct layer *layer)
{
	const struct triga_shape *shape = triga_value_shape(weights_of(layer));
	const struct triga_deconv_attrs *deconv = triga_node_attrs(layer->node);
	const struct triga_conv_attrs *conv = triga_node_attrs(layer->node);
	int64_t taps = triga_shape_elements(shape) / shape->dims[0];
	enum triga_op op = triga_node_op(layer->node);

	if ((op != TRIGA_OP_CONV || conv->groups > 1) &&
	    (op != TRIGA_OP_DECONV || deconv->groups > 1))
		return false;
	for (int axis = 1; axis < shape->rank - 1; axis++) {
		if (shape->dims[axis] == taps)
			return taps >= LEAST_BASIS_TAPS;
	}
	return false;
}

/* A table computes nothing, so its narrow weights are all that the mode asks. */
static void choose_integer(struct layer *layer)
{
	enum triga_op op = triga_node_op(layer->node);

	if (op == TRIGA_OP_GATHER)
		return;
	if (op != TRIGA_OP_CONV && !is_plain_deconv(layer) && !is_plain_matmul(layer))
		layer->reason = "only its weights have an integer form";
	else if (triga_node_block(layer->node))
		layer->reason = "it is in a branch or a loop";
	else
		layer->integer = true;
}

static void choose_int4(struct layer *layer, int64_t block)
{
	const int64_t *dims = triga_value_shape(weights_of(layer))->dims;

	if (!is_plain_matmul(layer)) {
		layer->reason = "only a matmul by a matrix takes int4";
		return;
	}
	while (block >= LEAST_BLOCK && dims[1] % block)
		block /= 2;
	if (block < LEAST_BLOCK) {
		layer->reason = "its depth is no multiple of 16";
		return;
	}
	layer->weights.type = TRIGA_INT4;
	layer->weights.grouping =
		(struct grouping){ *TRIGA_SHAPE(dims[0], dims[1] / block, block), 2, 3 };
}

static void choose_types(const struct job *job, struct layer *layer)
{
	const struct triga_shape *shape = triga_value_shape(weights_of(layer));

	layer->weights.type = TRIGA_INT8;
	layer->weights.grouping = weights_grouping(layer->node);
	if (triga_node_op(layer->node) == TRIGA_OP_CONV)
		layer->weights.taps = elements_of(weights_of(layer)) / shape->dims[0] /
				      shape->dims[shape->rank - 1];
	if (job->options.mode != TRIGA_QUANTIZE_WEIGHTS_FP16 && is_filter_bank(layer))
		layer_leave_in_float(layer, "it is a bank of long filters, such as an STFT");
	else if (job->options.mode == TRIGA_QUANTIZE_INT8)
		choose_integer(layer);
	else if (job->options.mode == TRIGA_QUANTIZE_WEIGHTS_INT4)
		choose_int4(layer, job->options.block_size);
	else if (job->options.mode == TRIGA_QUANTIZE_WEIGHTS_FP16)
		layer->weights.type = TRIGA_FLOAT16;
}

void layer_leave_in_float(struct layer *layer, const char *reason)
{
	layer->weights.type = TRIGA_FLOAT32;
	layer->integer = false;
	layer->reason = reason;
}

/* The layer that makes @value, perhaps by way of tensors without names; else NULL. */
static struct layer *layer_behind(const struct job *job, const struct triga_value *value)
{
	while (!tensor_of(job, value)->layer && triga_value_producer(value)) {
		value = triga_node_input(triga_value_producer(value), 0);
		if (!value || triga_value_name(value)[0])
			return NULL;
	}
	return tensor_of(job, value)->layer;
}

static void name_layers(struct job *job)
{
	for_each_tensor(tensor, job) {
		const char *name = triga_value_name(tensor->value);
		struct layer *layer = name[0] ? layer_behind(job, tensor->value) : NULL;

		if (layer && !layer->name[0])
			layer->name = name;
	}
}

static bool is_label_taken(const struct job *job, const struct layer *layer)
{
	for (const struct layer *other = job->layers; other < layer; other++) {
		if (!strcmp(other->label, layer->label))
			return true;
	}
	return false;
}

/* One node of the model's file may give several layers, as an LSTM does. */
static int label_layer(const struct job *job, struct layer *layer)
{
	const char *part = triga_node_op(layer->node) == TRIGA_OP_RNN ? ":recurrence" : "";
	size_t room = strlen(layer->name) + strlen(part) + sizeof("#18446744073709551615");
	size_t length;

	layer->label = malloc(room);
	if (!layer->label)
		return fail_no_memory();
	length = snprintf(layer->label, room, "%s%s", layer->name, part);
	for (size_t number = 2; is_label_taken(job, layer); number++)
		snprintf(layer->label + length, room - length, "#%zu", number);
	return 0;
}

static int keep_named(struct job *job, const char *name)
{
	bool found = false;

	for_each_tensor(tensor, job) {
		struct layer *layer = tensor->layer;

		if (!layer || (strcmp(layer->name, name) != 0 && strcmp(layer->label, name) != 0))
			continue;
		layer_leave_in_float(layer, "it was asked for");
		found = true;
	}
	return found ? 0 : triga_fail(-ENOENT, "no layer with weights is called \"%s\"", name);
}

int layers_find(struct job *job)
{
	const struct triga_node *node;
	int err = 0;

	job->layers = calloc(triga_graph_node_count(job->graph) + 1, sizeof(*job->layers));
	if (!job->layers)
		return fail_no_memory();
	job->layer_count = 0;
	for_each_node(node, job->graph) {
		struct layer *layer = &job->layers[job->layer_count];

		if (weights_input(node) < 0)
			continue;
		*layer = (struct layer){ .node = node,
					 .name = triga_node_name(node),
					 .reason = "",
					 .weights.error = NAN,
					 .error = NAN,
					 .sensitivity = NAN };
		choose_types(job, layer);
		tensor_of(job, result_of(node))->layer = layer;
		job->layer_count++;
	}
	if (!job->layer_count)
		return triga_fail(-EOPNOTSUPP, "it has no layer with float weights to quantise");
	name_layers(job);
	for_each_layer(layer, job)
		err = err ?: label_layer(job, layer);
	for (const char *const *name = job->options.keep_float; !err && name && *name; name++)
		err = keep_named(job, *name);
	return err;
}

static bool all_finite(const float *numbers, int64_t count)
{
	for (int64_t i = 0; i < count; i++) {
		if (!isfinite(numbers[i]))
			return false;
	}
	return true;
}

static int narrow_layer(const struct job *job, struct layer *layer, const float *weights)
{
	const struct triga_value *bias = product_has_weights(layer->node) ?
						 triga_node_input(layer->node, TRIGA_PRODUCT_BIAS) :
						 NULL;
	struct integer_bias bound = { 0 };
	int err = bias ? constant_read_floats(bias, &layer->bias) : 0;

	if (err)
		return err;
	if (!all_finite(weights, elements_of(weights_of(layer))) ||
	    (bias && !all_finite(layer->bias, elements_of(bias)))) {
		layer_leave_in_float(layer, "its weights are not finite");
		return 0;
	}
	if (layer->integer) {
		bound = (struct integer_bias){ layer->bias,
					       tensor_scale(job, layer_input(job, layer)) };
		layer->weights.type = job->scheme.weights_type;
		layer->weights.scheme = &job->scheme;
	}
	err = weights_narrow(&layer->weights, weights, bound.numbers ? &bound : NULL);
	if (!err && layer->weights.type == TRIGA_FLOAT16 && layer->weights.error > MOST_HALF_ERROR)
		layer_leave_in_float(layer, "its weights are beyond the range of float16");
	return err;
}

int layers_check_any(const struct job *job)
{
	for_each_layer(layer, job) {
		if (layer_is_quantised(layer))
			return 0;
	}
	return triga_fail(-EOPNOTSUPP, "every layer stays in float; the first, because %s",
			  job->layers[0].reason);
}

int layers_narrow(struct job *job)
{
	for_each_layer(layer, job) {
		float *weights = NULL;
		int err = 0;

		if (layer_is_quantised(layer))
			err = constant_read_floats(weights_of(layer), &weights) ?:
				      narrow_layer(job, layer, weights);
		free(weights);
		err = err   ?:
			      job_progress(job, "narrowing weights", layer - job->layers + 1,
					   job->layer_count);
		if (err)
			return err;
	}
	return layers_check_any(job);
}

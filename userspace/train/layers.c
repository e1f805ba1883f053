// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "net.h"
#include "random.h"

#define USUAL_EPSILON 1e-5f

struct layer {
	struct triga_net *net;
	struct triga_graph *graph;
	const char *name;
	struct triga_layer_options options;
	int64_t channels; /* of the input */
	int spatial;
};

static const struct triga_value *end(struct layer *layer, const struct triga_value *result)
{
	triga_graph_set_origin(layer->graph, NULL, NULL);
	return triga_graph_status(layer->graph) ? NULL : result;
}

static bool check_input(struct layer *layer, const struct triga_value *x, int least, int most)
{
	char text[TRIGA_SHAPE_TEXT];

	layer->channels = dim_of(x, -1);
	layer->spatial = rank_of(x) - 2;
	if (triga_value_type(x) != TRIGA_FLOAT32 || rank_of(x) < least || rank_of(x) > most ||
	    layer->channels < 1)
		triga_graph_fail(
			layer->graph, -EINVAL,
			"the input is %s %s, but must be float32 with %d to %d axes, and known channels last",
			triga_type_name(triga_value_type(x)),
			triga_shape_text(triga_value_shape(x), text), least, most);
	return !triga_graph_status(layer->graph);
}

/* Whatever it returns, end() follows. */
static bool begin(struct layer *layer, struct triga_net *net, const char *name, const char *type,
		  const struct triga_layer_options *given)
{
	struct triga_layer_options *options = &layer->options;
	int err;

	*layer = (struct layer){ net, net->graph, name };
	if (triga_graph_status(net->graph))
		return false;
	triga_graph_set_origin(net->graph, name ?: "", type);
	err = triga_options_read(options, sizeof(*options), given, "layer options");
	if (err)
		triga_graph_fail(net->graph, err, "%s", triga_error());
	else if (options->reserved)
		triga_graph_fail(net->graph, -E2BIG, "layer options: a reserved field is set");
	else if (options->channels < 0 || options->groups < 0 || options->heads < 0)
		triga_graph_fail(net->graph, -EINVAL, "the channels, groups or heads are negative");
	else if (!(options->epsilon >= 0 && options->momentum >= 0 && options->momentum <= 1))
		triga_graph_fail(net->graph, -EINVAL,
				 "epsilon is negative, or the momentum is not from 0 to 1");
	return !triga_graph_status(net->graph);
}

const struct triga_value *triga_net_add_parameter(struct triga_net *net, const char *name,
						  const struct triga_shape *shape,
						  const float *data, float deviation)
{
	struct parameter *parameter = net_add(net, name, "", shape);

	if (!parameter)
		return NULL;
	if (data)
		memcpy(parameter->data, data, parameter->count * sizeof(float));
	else if (deviation != 0)
		random_normal(random_key(net->seed, name), parameter->data, parameter->count,
			      deviation);
	return parameter->value;
}

/* @terms: how many the layer sums for each result. */
static const struct triga_value *add_uniform(struct layer *layer, const char *suffix,
					     const struct triga_shape *shape, int64_t terms)
{
	struct parameter *parameter = net_add(layer->net, layer->name, suffix, shape);

	if (!parameter)
		return NULL;
	random_uniform(random_key(layer->net->seed, parameter->name), parameter->data,
		       parameter->count, 1 / sqrtf((float)terms));
	return parameter->value;
}

static const struct triga_value *add_product(struct layer *layer, enum triga_op op,
					     const void *attrs, size_t bytes,
					     const struct triga_value *x,
					     const struct triga_shape *shape)
{
	int64_t terms = triga_shape_elements(shape) / (shape->dims[0] ?: 1);
	const struct triga_value *weights, *bias = NULL;

	if (!layer->options.channels)
		triga_graph_fail(layer->graph, -EINVAL, "the number of channels is missing");
	weights = add_uniform(layer, ".weight", shape, terms);
	if (!layer->options.no_bias)
		bias = add_uniform(layer, ".bias", TRIGA_SHAPE(layer->options.channels), terms);
	return triga_graph_add_node(layer->graph, op, attrs, bytes, TRIGA_INPUTS(x, weights, bias),
				    NULL);
}

static int32_t along(const int32_t *sizes, int axis)
{
	return sizes[axis] ?: sizes[0] ?: 1;
}

static struct triga_window window_of(struct layer *layer)
{
	const struct triga_layer_options *options = &layer->options;
	struct triga_window window = { 0 };

	for (int axis = 0; axis < layer->spatial; axis++) {
		int64_t reach = (along(options->kernel, axis) - INT64_C(1)) *
				along(options->dilation, axis);

		if (options->kernel[axis] < 0 || (options->same && options->padding[axis]))
			triga_graph_fail(layer->graph, -EINVAL,
					 "the kernel is negative, or \"same\" comes with padding");
		window.strides[axis] = along(options->stride, axis);
		window.dilations[axis] = along(options->dilation, axis);
		window.before[axis] = options->same ? (int32_t)(reach / 2) : options->padding[axis];
		window.after[axis] = window.before[axis];
	}
	return window;
}

/* [@first, kernel..., @last / groups] */
static struct triga_shape filters_of(struct layer *layer, int64_t first, int64_t last)
{
	struct triga_shape shape = { .rank = layer->spatial + 2, .dims = { first } };
	int32_t groups = layer->options.groups ?: 1;

	if (first % groups || last % groups)
		triga_graph_fail(layer->graph, -EINVAL,
				 "%" PRId64 " and %d channels do not make %d equal groups",
				 layer->channels, layer->options.channels, groups);
	for (int axis = 0; axis < layer->spatial; axis++)
		shape.dims[1 + axis] = along(layer->options.kernel, axis);
	shape.dims[shape.rank - 1] = last / groups;
	return shape;
}

static bool check_image(struct layer *layer, const struct triga_value *x)
{
	return check_input(layer, x, 3, TRIGA_MAX_SPATIAL + 2);
}

static const struct triga_value *add_conv(struct layer *layer, const struct triga_value *x)
{
	struct triga_conv_attrs attrs = { layer->options.groups, window_of(layer) };
	struct triga_shape shape = filters_of(layer, layer->options.channels, layer->channels);

	return add_product(layer, TRIGA_OP_CONV, &attrs, sizeof(attrs), x, &shape);
}

const struct triga_value *triga_net_add_conv(struct triga_net *net, const char *name,
					     const struct triga_value *x,
					     const struct triga_layer_options *options)
{
	struct layer layer;

	if (!begin(&layer, net, name, "conv", options) || !check_image(&layer, x))
		return end(&layer, NULL);
	return end(&layer, add_conv(&layer, x));
}

const struct triga_value *triga_net_add_depthwise(struct triga_net *net, const char *name,
						  const struct triga_value *x,
						  const struct triga_layer_options *options)
{
	struct layer layer;

	if (!begin(&layer, net, name, "depthwise", options) || !check_image(&layer, x))
		return end(&layer, NULL);
	layer.options.groups = (int32_t)layer.channels;
	layer.options.channels = layer.options.channels ?: layer.options.groups;
	return end(&layer, add_conv(&layer, x));
}

const struct triga_value *triga_net_add_deconv(struct triga_net *net, const char *name,
					       const struct triga_value *x,
					       const struct triga_layer_options *options)
{
	struct triga_deconv_attrs attrs;
	struct triga_shape shape;
	struct layer layer;

	if (!begin(&layer, net, name, "deconv", options) || !check_image(&layer, x))
		return end(&layer, NULL);
	attrs = (struct triga_deconv_attrs){ layer.options.groups, window_of(&layer) };
	memcpy(attrs.extra, layer.options.extra, sizeof(attrs.extra));
	shape = filters_of(&layer, layer.channels, layer.options.channels);
	return end(&layer, add_product(&layer, TRIGA_OP_DECONV, &attrs, sizeof(attrs), x, &shape));
}

const struct triga_value *triga_net_add_linear(struct triga_net *net, const char *name,
					       const struct triga_value *x,
					       const struct triga_layer_options *options)
{
	struct triga_matmul_attrs attrs = { .transpose_b = true };
	struct layer layer;

	if (!begin(&layer, net, name, "linear", options) ||
	    !check_input(&layer, x, 2, TRIGA_MAX_RANK))
		return end(&layer, NULL);
	return end(&layer, add_product(&layer, TRIGA_OP_MATMUL, &attrs, sizeof(attrs), x,
				       TRIGA_SHAPE(layer.options.channels, layer.channels)));
}

const struct triga_value *triga_net_add_embedding(struct triga_net *net, const char *name,
						  const struct triga_value *indices, int64_t rows,
						  int64_t channels)
{
	struct triga_gather_attrs attrs = { .no_negatives = true };
	struct parameter *table;
	struct layer layer;

	begin(&layer, net, name, "embedding", NULL);
	table = net_add(net, name, ".weight", TRIGA_SHAPE(rows, channels));
	if (!table)
		return end(&layer, NULL);
	random_normal(random_key(net->seed, table->name), table->data, table->count, 1);
	return end(&layer,
		   TRIGA_ADD_NODE(net->graph, TRIGA_OP_GATHER, &attrs, table->value, indices));
}

const struct triga_value *triga_net_add_batch_norm(struct triga_net *net, const char *name,
						   const struct triga_value *x,
						   const struct triga_layer_options *options)
{
	const struct triga_value *inputs[BATCH_NORM_INPUTS] = { x };
	struct mark mark = { MARK_BATCH_NORM };
	struct layer layer;

	if (!begin(&layer, net, name, "batch_norm", options) ||
	    !check_input(&layer, x, 2, TRIGA_MAX_RANK))
		return end(&layer, NULL);
	mark.rate = layer.options.momentum != 0 ? layer.options.momentum : USUAL_MOMENTUM;
	mark.epsilon = layer.options.epsilon != 0 ? layer.options.epsilon : USUAL_EPSILON;
	net_add_batch_norm_inputs(net, name, layer.channels, inputs);
	return end(&layer, mark_add(net->graph, mark, inputs, BATCH_NORM_INPUTS));
}

static const struct triga_value *add_filled(struct layer *layer, const char *suffix, float number)
{
	struct parameter *parameter =
		net_add(layer->net, layer->name, suffix, TRIGA_SHAPE(layer->channels));

	for (size_t i = 0; parameter && i < parameter->count; i++)
		parameter->data[i] = number;
	return parameter ? parameter->value : NULL;
}

const struct triga_value *triga_net_add_layer_norm(struct triga_net *net, const char *name,
						   const struct triga_value *x,
						   const struct triga_layer_options *options)
{
	struct triga_norm_attrs attrs = { .axes = 1 };
	const struct triga_value *scale, *bias;
	struct layer layer;

	if (!begin(&layer, net, name, "layer_norm", options) ||
	    !check_input(&layer, x, 1, TRIGA_MAX_RANK))
		return end(&layer, NULL);
	attrs.epsilon = layer.options.epsilon != 0 ? layer.options.epsilon : USUAL_EPSILON;
	scale = add_filled(&layer, ".weight", 1);
	bias = layer.options.no_bias ? NULL : add_filled(&layer, ".bias", 0);
	return end(&layer, TRIGA_ADD_NODE(net->graph, TRIGA_OP_NORM, &attrs, x, scale, bias));
}

/* One of an attention's linear layers. */
static const struct triga_value *project(struct layer *layer, const char *part,
					 const struct triga_value *x)
{
	char *name;

	if (asprintf(&name, "%s.%s", layer->name, part) < 0) {
		triga_graph_fail(layer->graph, -ENOMEM, "out of memory");
		return NULL;
	}
	x = triga_net_add_linear(layer->net, name, x,
				 TRIGA_LAYER(.channels = (int32_t)layer->channels,
					     .no_bias = layer->options.no_bias));
	free(name);
	triga_graph_set_origin(layer->graph, layer->name, "attention");
	return x;
}

static const struct triga_value *project_heads(struct layer *layer, const char *part,
					       const struct triga_value *x)
{
	int32_t heads = layer->options.heads;

	x = reshaped_by(layer->graph, TRIGA_RESHAPE_KEEP_ZEROS, project(layer, part, x),
			INTS(layer->graph, 0, 0, heads, layer->channels / heads));
	return swapped(layer->graph, x, 1, 2);
}

static const struct triga_value *positions_of(struct triga_graph *graph,
					      const struct triga_value *x)
{
	const struct triga_value *shape =
		triga_graph_add_node(graph, TRIGA_OP_SHAPE, NULL, 0, TRIGA_INPUTS(x), NULL);

	return counting(graph, triga_graph_add_reshape(graph, sliced(graph, shape, 0, 1, 2),
						       &(struct triga_shape){ 0 }));
}

static const struct triga_value *causal_mask(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *context)
{
	const struct triga_value *rows =
		reshaped_by(graph, TRIGA_RESHAPE_UNSQUEEZE, positions_of(graph, x), INTS(graph, 1));

	return choose(graph,
		      triga_graph_add_binary(graph, TRIGA_LESS, rows, positions_of(graph, context)),
		      number_like(graph, x, -INFINITY), number_like(graph, x, 0));
}

const struct triga_value *triga_net_add_attention(struct triga_net *net, const char *name,
						  const struct triga_value *x,
						  const struct triga_value *context,
						  const struct triga_value *mask,
						  const struct triga_layer_options *options)
{
	const struct triga_value *queries, *keys, *values, *y;
	struct triga_graph *graph = net->graph;
	struct triga_attention_attrs attrs;
	struct layer layer;

	context = context ?: x;
	if (!begin(&layer, net, name, "attention", options) ||
	    !check_input(&layer, context, 3, 3) || !check_input(&layer, x, 3, 3))
		return end(&layer, NULL);
	layer.options.heads = layer.options.heads ?: 1;
	if (!name || !name[0] || layer.channels % layer.options.heads) {
		triga_graph_fail(graph, -EINVAL,
				 "it needs a name, and heads that divide its %" PRId64 " channels",
				 layer.channels);
		return end(&layer, NULL);
	}
	attrs.scale = sqrtf((float)layer.options.heads / (float)layer.channels);
	queries = project_heads(&layer, "query", x);
	keys = project_heads(&layer, "key", context);
	values = project_heads(&layer, "value", context);
	if (layer.options.causal) {
		y = causal_mask(graph, x, context);
		mask = mask ? add(graph, mask, y) : y;
	}
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_ATTENTION, &attrs, queries, keys, values, mask);
	y = reshaped_by(graph, TRIGA_RESHAPE_KEEP_ZEROS, swapped(graph, y, 1, 2),
			INTS(graph, 0, 0, layer.channels));
	return end(&layer, project(&layer, "output", y));
}

const struct triga_value *triga_net_add_pool(struct triga_net *net, enum triga_pool_kind kind,
					     const struct triga_value *x,
					     const struct triga_layer_options *options)
{
	struct triga_pool_attrs attrs = { kind };
	struct layer layer;

	if (!begin(&layer, net, NULL, "pool", options) || !check_image(&layer, x))
		return end(&layer, NULL);
	attrs.window = window_of(&layer);
	for (int axis = 0; axis < layer.spatial; axis++) {
		attrs.kernel[axis] = along(layer.options.kernel, axis);
		if (!layer.options.stride[0] && !layer.options.stride[axis])
			attrs.window.strides[axis] = attrs.kernel[axis];
	}
	return end(&layer, TRIGA_ADD_NODE(net->graph, TRIGA_OP_POOL, &attrs, x));
}

const struct triga_value *triga_net_add_global_pool(struct triga_net *net,
						    const struct triga_value *x)
{
	struct layer layer;

	if (!begin(&layer, net, NULL, "global_pool", NULL) ||
	    !check_input(&layer, x, 3, TRIGA_MAX_RANK))
		return end(&layer, NULL);
	return end(&layer, collapsed(net->graph, TRIGA_REDUCE_MEAN, x, all_axes(x) >> 2 << 1));
}

const struct triga_value *triga_net_add_flatten(struct triga_net *net, const struct triga_value *x)
{
	return reshaped_by(net->graph, TRIGA_RESHAPE_FLATTEN, x, INTS(net->graph, 1));
}

const struct triga_value *triga_net_add_activation(struct triga_net *net, const char *kind,
						   const struct triga_value *x)
{
	static const struct {
		const char *kind;
		struct triga_unary_attrs attrs;
	} functions[] = {
		{ "relu", { TRIGA_CLIP, 0, INFINITY } },
		{ "relu6", { TRIGA_CLIP, 0, 6 } },
		{ "leaky_relu", { TRIGA_LEAKY_RELU, 0.01f } },
		{ "elu", { TRIGA_ELU, 1, 1 } },
		{ "sigmoid", { TRIGA_SIGMOID } },
		{ "hard_sigmoid", { TRIGA_HARD_SIGMOID, 1.0f / 6, 0.5f } },
		{ "silu", { TRIGA_SILU } },
		{ "hard_swish", { TRIGA_HARD_SWISH, 1.0f / 6, 0.5f } },
		{ "gelu", { TRIGA_GELU } },
		{ "gelu_tanh", { TRIGA_GELU_TANH } },
		{ "softplus", { TRIGA_SOFTPLUS } },
		{ "mish", { TRIGA_MISH } },
		{ "tanh", { TRIGA_TANH } },
	};

	kind = kind ?: "";
	if (!strcmp(kind, "softmax") || !strcmp(kind, "log_softmax"))
		return softmax(net->graph, x, kind[0] == 'l');
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (!strcmp(kind, functions[i].kind))
			return TRIGA_ADD_NODE(net->graph, TRIGA_OP_UNARY, &functions[i].attrs, x);
	}
	triga_graph_fail(net->graph, -EINVAL, "there is no activation \"%s\"", kind);
	return NULL;
}

const struct triga_value *triga_net_add_dropout(struct triga_net *net, const struct triga_value *x,
						float rate)
{
	if (triga_value_type(x) != TRIGA_FLOAT32 || !(rate >= 0 && rate < 1))
		triga_graph_fail(net->graph, -EINVAL,
				 "dropout needs float32, and a rate from 0 to below 1");
	return mark_add(net->graph, (struct mark){ MARK_DROPOUT, .rate = rate }, TRIGA_INPUTS(x));
}

const struct triga_value *triga_net_add_stop_gradient(struct triga_net *net,
						      const struct triga_value *x)
{
	if (!x)
		triga_graph_fail(net->graph, -EINVAL,
				 "the value to stop the gradient at is missing");
	return mark_add(net->graph, (struct mark){ MARK_STOP }, TRIGA_INPUTS(x));
}

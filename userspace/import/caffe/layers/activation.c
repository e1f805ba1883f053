// SPDX-License-Identifier: MIT
/* Layers that work on each element alone. */
#include <math.h>

#include "caffe/net.h"

static const struct triga_value *lower_unary(struct caffe_layer *layer)
{
	return emit_unary(layer->graph, layer->op->kind, layer_input(layer, 0));
}

static const struct triga_value *activate(struct caffe_layer *layer, enum triga_unary kind,
					  float alpha, float beta)
{
	return emit_activation(layer->graph, kind, layer_input(layer, 0), alpha, beta);
}

static const struct triga_value *lower_relu(struct caffe_layer *layer)
{
	float slope = message_float(layer->param, "negative_slope", 0);

	if (slope)
		return activate(layer, TRIGA_LEAKY_RELU, slope, 0);
	return activate(layer, TRIGA_CLIP, 0, INFINITY);
}

static const struct triga_value *lower_relu6(struct caffe_layer *layer)
{
	return activate(layer, TRIGA_CLIP, 0, 6);
}

static const struct triga_value *lower_clip(struct caffe_layer *layer)
{
	float low = message_float(layer->param, "min", NAN);
	float high = message_float(layer->param, "max", NAN);

	if (!islessequal(low, high))
		return layer_invalid(layer, "it needs a \"min\", and a \"max\" that is no less");
	return activate(layer, TRIGA_CLIP, low, high);
}

static const struct triga_value *lower_elu(struct caffe_layer *layer)
{
	return activate(layer, TRIGA_ELU, message_float(layer->param, "alpha", 1), 1);
}

static const struct triga_value *lower_prelu(struct caffe_layer *layer)
{
	const struct triga_value *x = layer_input(layer, 0);
	bool shared = message_flag(layer->param, "channel_shared", false);

	return nchw_apply(layer->graph, TRIGA_PRELU, x,
			  layer_weights(layer, TRIGA_SHAPE(shared ? 1 : dim_of(x, 1))));
}

static const struct triga_value *lower_swish(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	float beta = message_float(layer->param, "beta", 1);

	if (beta == 1)
		return emit_unary(graph, TRIGA_SILU, x);
	return emit_binary(graph, TRIGA_MUL, x,
			   emit_unary(graph, TRIGA_SIGMOID, emit_with(graph, TRIGA_MUL, x, beta)));
}

static const struct triga_value *lower_threshold(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, 0);
	const struct triga_value *bound =
		emit_like(graph, x, message_float(layer->param, "threshold", 0));

	return emit_cast_like(graph, emit_binary(graph, TRIGA_LESS, bound, x), x);
}

/* (scale * x + shift) ^ @power */
static const struct triga_value *inner_power(struct caffe_layer *layer, float power)
{
	float scale = message_float(layer->param, "scale", 1);
	float shift = message_float(layer->param, "shift", 0);

	return nchw_power(layer->graph, layer_input(layer, 0), scale, shift, power);
}

static const struct triga_value *lower_power(struct caffe_layer *layer)
{
	return inner_power(layer, message_float(layer->param, "power", 1));
}

/* A base of -1 stands for e. */
static const struct triga_value *lower_exp_or_log(struct caffe_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	float base = message_float(layer->param, "base", -1);
	float logarithm = base == -1 ? 1 : logf(base);
	const struct triga_value *x = inner_power(layer, 1);

	if (!isfinite(logarithm) || (layer->op->kind == TRIGA_LOG && !logarithm))
		return layer_invalid(layer, "%g cannot be its base", base);
	if (layer->op->kind == TRIGA_EXP)
		return emit_unary(graph, TRIGA_EXP, nchw_power(graph, x, logarithm, 0, 1));
	return nchw_power(graph, emit_unary(graph, TRIGA_LOG, x), 1 / logarithm, 0, 1);
}

/* "scale_train" is of Faster R-CNN's fork: if training has not scaled the values, the test must. */
static const struct triga_value *lower_dropout(struct caffe_layer *layer)
{
	float ratio = message_float(layer->param, "dropout_ratio", 0.5f);
	bool scaled = message_flag(layer->param, "scale_train", true);

	if (layer->training)
		return layer_refuse(layer, "the phase TRAIN, which is random, is not supported");
	return nchw_power(layer->graph, layer_input(layer, 0), scaled ? 1 : 1 - ratio, 0, 1);
}

const struct caffe_op caffe_activation_ops[] = {
	{ "AbsVal", lower_unary, NULL, TRIGA_ABS },
	{ "BNLL", lower_unary, NULL, TRIGA_SOFTPLUS },
	{ "Clip", lower_clip, "clip_param" },
	{ "Dropout", lower_dropout, "dropout_param" },
	{ "ELU", lower_elu, "elu_param" },
	{ "Exp", lower_exp_or_log, "exp_param", TRIGA_EXP },
	{ "Log", lower_exp_or_log, "log_param", TRIGA_LOG },
	{ "PReLU", lower_prelu, "prelu_param" },
	{ "Power", lower_power, "power_param" },
	{ "ReLU", lower_relu, "relu_param" },
	{ "ReLU6", lower_relu6 },
	{ "Sigmoid", lower_unary, "sigmoid_param", TRIGA_SIGMOID },
	{ "Swish", lower_swish, "swish_param" },
	{ "TanH", lower_unary, "tanh_param", TRIGA_TANH },
	{ "Threshold", lower_threshold, "threshold_param" },
	{ 0 },
};

/* SPDX-License-Identifier: MIT */
/*
 * Layers and losses for a net; link with libtriga-train. They take and give values of its graph, so
 * they mix with <triga/builder.h>, and failure is as sticky: ask triga_graph_status() once.
 *
 * Tensors are float32 with their channels last, whose number must be known. Other axes may be
 * dynamic. A layer called NAME has the parameters "NAME.weight" and "NAME.bias", which start as in
 * PyTorch. A name that is taken fails with -EEXIST.
 */
#ifndef TRIGA_LAYERS_H
#define TRIGA_LAYERS_H

#include <triga/net.h>

/**
 * triga_net_add_parameter() - Add a parameter, for a layer of your own.
 * @data: is copied. If it is NULL, the numbers are normal ones times @deviation.
 */
TRIGA_API const struct triga_value *triga_net_add_parameter(struct triga_net *net, const char *name,
							    const struct triga_shape *shape,
							    const float *data, float deviation);

/**
 * struct triga_layer_options - The sizes of a layer. Each layer says which it reads.
 * @channels: of the output.
 * @groups: default: 1.
 * @kernel: by spatial axis. Here and in the next two, 0 means "as the first axis", and there 1.
 * @stride: see @kernel. For a pool the default is its kernel.
 * @dilation: see @kernel.
 * @padding: by spatial axis, at both of its ends.
 * @extra: by spatial axis: what a transposed convolution's output has more at the end.
 * @same: in place of @padding, half of the dilated kernel at each end, rounded down.
 * @no_bias: leave out "NAME.bias".
 * @heads: default: 1.
 * @causal: no position attends to a later one.
 * @epsilon: added to the variance. Default: 1e-5.
 * @momentum: the share that each batch has in the stored statistics. Default: 0.1.
 * @reserved: zero.
 */
struct triga_layer_options {
	size_t size;
	int32_t channels;
	int32_t groups;
	int32_t kernel[TRIGA_MAX_SPATIAL];
	int32_t stride[TRIGA_MAX_SPATIAL];
	int32_t dilation[TRIGA_MAX_SPATIAL];
	int32_t padding[TRIGA_MAX_SPATIAL];
	int32_t extra[TRIGA_MAX_SPATIAL];
	uint32_t same;
	uint32_t no_bias;
	int32_t heads;
	uint32_t causal;
	float epsilon;
	float momentum;
	uint32_t reserved;
};

/** TRIGA_LAYER() - Point to a layer's options with the given fields set. */
#define TRIGA_LAYER(...) TRIGA_OPTIONS(triga_layer_options, __VA_ARGS__)

/** triga_net_add_conv() - Over 1 to 3 axes. The weight is [channels, kernel..., C / groups]. */
TRIGA_API const struct triga_value *triga_net_add_conv(struct triga_net *net, const char *name,
						       const struct triga_value *x,
						       const struct triga_layer_options *options);

/** triga_net_add_depthwise() - The same with a group for each channel; by default as many out. */
TRIGA_API const struct triga_value *
triga_net_add_depthwise(struct triga_net *net, const char *name, const struct triga_value *x,
			const struct triga_layer_options *options);

/** triga_net_add_deconv() - Transposed, with a weight [C, kernel..., channels / groups]. */
TRIGA_API const struct triga_value *triga_net_add_deconv(struct triga_net *net, const char *name,
							 const struct triga_value *x,
							 const struct triga_layer_options *options);

/** triga_net_add_linear() - On the last axis, by channels and no_bias. Weight: [channels, C]. */
TRIGA_API const struct triga_value *triga_net_add_linear(struct triga_net *net, const char *name,
							 const struct triga_value *x,
							 const struct triga_layer_options *options);

/** triga_net_add_embedding() - The rows @indices of a weight [@rows, @channels]. */
TRIGA_API const struct triga_value *triga_net_add_embedding(struct triga_net *net, const char *name,
							    const struct triga_value *indices,
							    int64_t rows, int64_t channels);

/**
 * triga_net_add_batch_norm() - Normalise each channel over all other axes, by epsilon and momentum.
 *
 * Evaluation uses the statistics "NAME.mean" and "NAME.variance", which is unbiased.
 */
TRIGA_API const struct triga_value *
triga_net_add_batch_norm(struct triga_net *net, const char *name, const struct triga_value *x,
			 const struct triga_layer_options *options);

/** triga_net_add_layer_norm() - Normalise over the last axis, by epsilon and no_bias. */
TRIGA_API const struct triga_value *
triga_net_add_layer_norm(struct triga_net *net, const char *name, const struct triga_value *x,
			 const struct triga_layer_options *options);

/**
 * triga_net_add_attention() - From @x [N, T, C] to @context [N, S, any], by heads, causal, no_bias.
 * @context: NULL means @x.
 * @mask: may be NULL. It is added to the scores, and broadcasts to [N, heads, T, S].
 *
 * It has the linear layers "NAME.query", "NAME.key", "NAME.value" and "NAME.output".
 */
TRIGA_API const struct triga_value *
triga_net_add_attention(struct triga_net *net, const char *name, const struct triga_value *x,
			const struct triga_value *context, const struct triga_value *mask,
			const struct triga_layer_options *options);

/** triga_net_add_pool() - By kernel, stride, dilation, padding and same. */
TRIGA_API const struct triga_value *triga_net_add_pool(struct triga_net *net,
						       enum triga_pool_kind kind,
						       const struct triga_value *x,
						       const struct triga_layer_options *options);

/** triga_net_add_global_pool() - From [N, spatial..., C] to its means [N, C]. */
TRIGA_API const struct triga_value *triga_net_add_global_pool(struct triga_net *net,
							      const struct triga_value *x);

/** triga_net_add_flatten() - Join all axes but the first. */
TRIGA_API const struct triga_value *triga_net_add_flatten(struct triga_net *net,
							  const struct triga_value *x);

/**
 * triga_net_add_activation() - Apply a function, with PyTorch's usual constants.
 * @kind: "relu", "relu6", "leaky_relu", "elu", "sigmoid", "hard_sigmoid", "silu", "hard_swish",
 *	"gelu", "gelu_tanh", "softplus", "mish" or "tanh"; or, over the last axis, "softmax" or
 *	"log_softmax".
 */
TRIGA_API const struct triga_value *
triga_net_add_activation(struct triga_net *net, const char *kind, const struct triga_value *x);

/** triga_net_add_dropout() - In training, zero a share @rate of @x, and scale up the rest. */
TRIGA_API const struct triga_value *triga_net_add_dropout(struct triga_net *net,
							  const struct triga_value *x, float rate);

/** triga_net_add_stop_gradient() - @x, through which no gradient goes. */
TRIGA_API const struct triga_value *triga_net_add_stop_gradient(struct triga_net *net,
								const struct triga_value *x);

/**
 * triga_net_add_model() - Add all of @model with weights that stay as they are, such as a teacher.
 * @inputs: one for each of the model's, in the layout that it declares, and with its fixed lengths.
 *	A batch of 1 is free, as in triga_net_import().
 * @outputs: receives all of the model's, unless it is NULL.
 *
 * Return: the first output.
 */
TRIGA_API const struct triga_value *triga_net_add_model(struct triga_net *net,
							struct triga_model *model,
							const struct triga_value *const *inputs,
							size_t input_count,
							const struct triga_value **outputs);

/**
 * triga_net_add_cross_entropy() - The mean cross-entropy of @logits [..., classes].
 * @labels: integers [...] from 0 to below the classes, or probabilities of the logits' shape.
 * @smoothing: the share of each label that is spread over all classes.
 *
 * Many models end in a softmax. Given its result, this and triga_net_add_kl() take its logits.
 */
TRIGA_API const struct triga_value *triga_net_add_cross_entropy(struct triga_net *net,
								const struct triga_value *logits,
								const struct triga_value *labels,
								float smoothing);

/** triga_net_add_mse() - The mean squared difference of two tensors of one shape. */
TRIGA_API const struct triga_value *triga_net_add_mse(struct triga_net *net,
						      const struct triga_value *x,
						      const struct triga_value *target);

/**
 * triga_net_add_kl() - The mean Kullback-Leibler divergence of @logits from the @teacher's logits.
 * @temperature: divides both, and its square multiplies the result, as distillation has it.
 *
 * No gradient goes to the teacher.
 */
TRIGA_API const struct triga_value *triga_net_add_kl(struct triga_net *net,
						     const struct triga_value *logits,
						     const struct triga_value *teacher,
						     float temperature);

#endif

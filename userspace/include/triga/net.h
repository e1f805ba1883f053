/* SPDX-License-Identifier: MIT */
/*
 * A net is a graph under construction whose weights can change; link with libtriga-train.
 * One thread at a time may use a net and its trainers.
 */
#ifndef TRIGA_NET_H
#define TRIGA_NET_H

#include <triga/builder.h>
#include <triga/model.h>

#define TRIGA_MAX_PARAMETERS 16384

struct triga_net;

/**
 * struct triga_net_options - How to start a net.
 * @seed: with a parameter's name, it decides the random numbers that it starts from.
 * @output: to import: the name of a tensor to end at. Default: the model's outputs.
 * @classes: to import: replace the last layer that has weights, and all after it, by a new linear
 *	layer "head" with so many logits. Features that are an image are averaged first.
 */
struct triga_net_options {
	size_t size;
	uint64_t seed;
	const char *output;
	uint64_t classes;
};

/** triga_net_create() - Make an empty net. */
TRIGA_API int triga_net_create(const struct triga_net_options *options, struct triga_net **net);

/**
 * triga_net_import() - Make a net of @model, on which it does not depend afterwards.
 *
 * Float32 weights become parameters, named after their node: "NODE.weight" and "NODE.bias", and for
 * a batch norm also "NODE.mean" and "NODE.variance". A batch that is fixed at 1 becomes dynamic if
 * it is the first axis of every tensor, and no node reads across it.
 */
TRIGA_API int triga_net_import(struct triga_model *model, const struct triga_net_options *options,
			       struct triga_net **net);

/**
 * triga_net_quantize() - Make a copy of @net that trains with int8's rounding, and exports int8.
 *
 * Batch norms are folded into the layers before them, or keep their statistics. Each tensor between
 * layers gets a statistic "NAME.range", which follows the batches while it is not frozen.
 */
TRIGA_API int triga_net_quantize(struct triga_net *net, struct triga_net **result);

/** triga_net_destroy() - Let go of @net. It lives on until its last trainer ends. */
TRIGA_API void triga_net_destroy(struct triga_net *net);

/**
 * triga_net_graph() - The graph, which stays the net's, to add inputs, outputs and any nodes to.
 *
 * Its parameters are among its inputs, without names.
 */
TRIGA_API struct triga_graph *triga_net_graph(struct triga_net *net);

/** triga_net_set_loss() - Say what training makes small: the mean of float32 @loss's elements. */
TRIGA_API int triga_net_set_loss(struct triga_net *net, const struct triga_value *loss);

/**
 * triga_net_export() - Make a model of the outputs as they are in evaluation, to run or to save.
 *
 * It has only the inputs that they need, and does not depend on @net.
 */
TRIGA_API int triga_net_export(struct triga_net *net, struct triga_model **model);

/**
 * struct triga_parameter - An array of a net that training changes.
 * @name: lives as long as the net, as does @data.
 * @data: float32, dense.
 * @value: what stands for it in the graph.
 * @is_statistic: it follows the batches, and has no gradient.
 * @is_frozen: training leaves it alone.
 * @shape: of @data.
 */
struct triga_parameter {
	size_t size;
	const char *name;
	const float *data;
	const struct triga_value *value;
	uint32_t is_statistic;
	uint32_t is_frozen;
	struct triga_shape shape;
};

TRIGA_API size_t triga_net_parameter_count(const struct triga_net *net);

/** triga_net_parameter() - Describe parameter @index. The caller sets @parameter->size. */
TRIGA_API int triga_net_parameter(const struct triga_net *net, size_t index,
				  struct triga_parameter *parameter);

/** triga_net_find() - The index of the parameter called @name, or -ENOENT. */
TRIGA_API int triga_net_find(const struct triga_net *net, const char *name);

/** triga_net_write() - Give a parameter new numbers. @bytes must be its size. */
TRIGA_API int triga_net_write(struct triga_net *net, const char *name, const float *data,
			      size_t bytes);

/**
 * triga_net_freeze() - Freeze or thaw the parameters whose names match @pattern, as in the shell.
 *
 * A batch norm whose mean is frozen uses its stored statistics in training too.
 *
 * Return: how many match; -ENOENT if none does.
 */
TRIGA_API int triga_net_freeze(struct triga_net *net, const char *pattern, bool frozen);

#endif

/* SPDX-License-Identifier: MIT */
/* Differentiating a graph; link with libtriga-train. */
#ifndef TRIGA_GRADIENT_H
#define TRIGA_GRADIENT_H

#include <triga/builder.h>

/**
 * struct triga_surrogate - A way round a node, for the gradient alone.
 * @value: its gradient does not go through the node that makes it.
 * @surrogate: an earlier value of the same shape, which gets that gradient. NULL: none does.
 */
struct triga_surrogate {
	const struct triga_value *value;
	const struct triga_value *surrogate;
};

/**
 * struct triga_gradient_options - How to differentiate.
 * @surrogates: @surrogate_count of them.
 * @surrogate_count: see @surrogates.
 */
struct triga_gradient_options {
	size_t size;
	const struct triga_surrogate *surrogates;
	size_t surrogate_count;
};

/**
 * triga_graph_add_gradients() - Add the nodes that differentiate the sum of @loss's elements.
 * @values: @count float values of @graph that are no constants, such as inputs.
 * @gradients: receives one for each, of its type and shape; zeros if @loss does not depend on it.
 *
 * Only primitives and composites are added, so the graph runs on any device. All shapes between
 * @values and @loss must be known. As in <triga/builder.h>, failure is sticky.
 *
 * Return: -EOPNOTSUPP if the gradient would have to pass a node that has none.
 */
TRIGA_API int triga_graph_add_gradients(struct triga_graph *graph, const struct triga_value *loss,
					const struct triga_value *const *values, size_t count,
					const struct triga_gradient_options *options,
					const struct triga_value **gradients);

#endif

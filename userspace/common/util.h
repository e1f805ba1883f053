/* SPDX-License-Identifier: MIT */
/* Small things that the quantiser and training use. */
#ifndef COMMON_UTIL_H
#define COMMON_UTIL_H

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <triga/builder.h>
#include <triga/flow.h>
#include <triga/triga.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define for_each_node(node, graph) \
	for (size_t node##_at = 0; ((node) = triga_graph_node(graph, node##_at)); node##_at++)

#define for_each_node_reverse(node, graph)                         \
	for (size_t node##_at = triga_graph_node_count(graph) - 1; \
	     ((node) = triga_graph_node(graph, node##_at)); node##_at--)

static inline int fail_no_memory(void)
{
	triga_fail(-ENOMEM, "out of memory");
	return -ENOMEM;
}

static inline const struct triga_value *result_of(const struct triga_node *node)
{
	return triga_node_output(node, 0);
}

static inline enum triga_binary binary_kind(const struct triga_node *node)
{
	return ((const struct triga_binary_attrs *)triga_node_attrs(node))->kind;
}

static inline enum triga_unary unary_kind(const struct triga_node *node)
{
	return ((const struct triga_unary_attrs *)triga_node_attrs(node))->kind;
}

static inline int rank_of(const struct triga_value *value)
{
	return triga_value_shape(value)->rank;
}

static inline int64_t elements_of(const struct triga_value *value)
{
	return triga_shape_elements(triga_value_shape(value));
}

static inline bool is_computed(const struct triga_value *value)
{
	return value && !triga_value_is_constant(value);
}

/* From the sums of squares of the differences and of the true numbers. */
static inline double relative_error(double noise, double signal)
{
	return noise == 0 ? 0 : sqrt(noise / signal);
}

#endif

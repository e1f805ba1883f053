/* SPDX-License-Identifier: MIT */
/* Ordering the nodes of a placed graph. */
#ifndef TRIGA_SCHED_ORDER_H
#define TRIGA_SCHED_ORDER_H

#include "ir/graph.h"

/*
 * Renumber the nodes of @graph, and @device_of with them, if that lets the
 * @device_count devices take turns less often.
 */
int order_nodes(struct triga_graph *graph, uint32_t *device_of, size_t device_count);

#endif

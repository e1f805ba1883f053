/* SPDX-License-Identifier: MIT */
/* Which of a model's nodes the user has tied to a device. */
#ifndef TRIGA_SCHED_PINS_H
#define TRIGA_SCHED_PINS_H

#include <triga/session.h>

#include "ir/graph.h"

#define NOT_PINNED UINT32_MAX

/* By origin, so that it holds for every graph that is made from the model's. Zeros is no pin. */
struct pins {
	uint32_t *devices;
	size_t count;
};

/* Tie the nodes of the model's @graph that @pin names to @device, a number of the caller's. */
int pins_add(struct pins *pins, const struct triga_graph *graph, const struct triga_pin *pin,
	     uint32_t device, struct arena *arena);

static inline uint32_t pins_device(const struct pins *pins, const struct triga_node *node)
{
	return node->origin.index < pins->count ? pins->devices[node->origin.index] : NOT_PINNED;
}

#endif

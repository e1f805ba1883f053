/* SPDX-License-Identifier: MIT */
/*
 * Host ops that do parts of a training step faster than the CPU does their primitives. They are
 * for static float32 graphs, and give the same bits however the threads share the work.
 */
#ifndef TRAIN_TUNED_H
#define TRAIN_TUNED_H

#include "common/util.h"

/* Call it before the others; any threads may, and often. */
int tuned_register(void);

/*
 * Normalise @x over all axes but the last, by its own statistics. Those go to @statistics as
 * [2, channels]: the means, and the biased variances. No gradient comes back through them.
 */
const struct triga_value *tuned_batch_norm(struct triga_graph *graph, const struct triga_value *x,
					   const struct triga_value *scale,
					   const struct triga_value *bias, float epsilon,
					   const struct triga_value **statistics);

/*
 * Offered each node before its rule is, with the gradient @dy of its first output; that of a
 * product is from before its epilogue. Bit i of @wanted asks for @gradients[i], which start as
 * NULL. Those that stay so are left to the rule. The node of tuned_batch_norm() has none.
 */
void tuned_gradients(struct triga_graph *graph, const struct triga_node *node,
		     const struct triga_value *dy, uint32_t wanted,
		     const struct triga_value **gradients);

/*
 * Make a model of the finished @graph, which is consumed, with the same inputs and outputs in their
 * order. It has host ops for forward nodes too, and joins neighbours. Its constants are copies.
 */
int tuned_finish(struct triga_graph *graph, const char *name, struct triga_model **model);

#endif

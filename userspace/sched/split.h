/* SPDX-License-Identifier: MIT */
/* Splitting large ops by rows, channels or batch, so that several devices share each. */
#ifndef TRIGA_SCHED_SPLIT_H
#define TRIGA_SCHED_SPLIT_H

#include "ir/graph.h"

#define MAX_LANES 8
#define NO_LANE UINT32_MAX

/*
 * A lane is a device's part of the work.
 * @shares: of each lane; all are positive, and they add up to 1.
 * @least_flops: a product with fewer, counting the time to fetch its weights, stays whole
 *	unless the ops round it are split.
 * @seed: 0 chooses the best axis for each op; others choose at random, for tests.
 * @may_split: whether every lane can run pieces of the old graph's @node.
 */
struct split_request {
	size_t lane_count;
	const double *shares;
	uint64_t least_flops;
	uint32_t seed;
	bool (*may_split)(void *user, const struct triga_node *node);
	void *user;
};

/*
 * A pass, as in passes/passes.h. @lane_of, in @arena, has for each new node the lane that it was
 * made for, or NO_LANE. A piece, and the slices and concats that serve it, keep the op's origin.
 */
int split_graph(struct triga_graph **graph, const struct split_request *request,
		struct arena *arena, uint32_t **lane_of);

#endif

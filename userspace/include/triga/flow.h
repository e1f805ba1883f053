/* SPDX-License-Identifier: MIT */
/*
 * Branches and loops. Their nodes lie in the one graph, in blocks that the ops of
 * control flow in <triga/ops.h> open and close. A callback builds each block with the
 * ordinary builder, and may read any value from round it. Its own values are out of
 * reach afterwards, unless they are constants: they leave only as results.
 *
 * As in <triga/builder.h>, failure is sticky. The results are then NULL.
 */
#ifndef TRIGA_FLOW_H
#define TRIGA_FLOW_H

#include <triga/builder.h>

/* Of blocks in blocks. */
#define TRIGA_MAX_NESTING 64

/* Build the branch for a condition that is @truth, and fill in @results, which start as NULL. */
typedef void (*triga_branch_fn)(void *user, bool truth, const struct triga_value **results);

/**
 * triga_graph_add_if() - Add a choice between two branches.
 * @condition: one bool, at any rank. If it is a constant, only its branch is built,
 *	and not in a block.
 * @results: receives @count values. The branches must agree on the type of each, but
 *	not on its shape. One that both leave NULL is NULL.
 *
 * If one branch makes the graph fail with -EINVAL or -EDOM, as when it does not suit
 * the shapes, the graph recovers, and only a run that takes that branch fails.
 */
TRIGA_API void triga_graph_add_if(struct triga_graph *graph, const struct triga_value *condition,
				  triga_branch_fn build, void *user,
				  const struct triga_value **results, size_t count);

/**
 * struct triga_iteration - What a loop's body is given, and what it gives.
 * @number: an int64 scalar, from 0.
 * @carried: the variables as the iteration finds them.
 * @next: to fill in: each variable for the next iteration. NULL leaves it as it is.
 * @appended: to fill in instead of @next: rows that join the variable along axis 0, at
 *	a cost that does not grow with it. A variable without rows takes their shape.
 * @stacked: to fill in: values of one shape in all iterations. A NULL has a NULL result.
 * @condition: to fill in: one bool that says whether to go on. NULL does.
 */
struct triga_iteration {
	size_t size;
	const struct triga_value *number;
	const struct triga_value *const *carried;
	const struct triga_value **next;
	const struct triga_value **appended;
	const struct triga_value **stacked;
	const struct triga_value *condition;
};

/**
 * struct triga_loop - A body that runs while a condition holds, at most so many times.
 * @trips: one integer, at any rank. Default: no bound.
 * @condition: one bool that says whether to begin. Default: true.
 * @initial: the first value of each variable. A NULL stays NULL throughout.
 * @carried_count: their number.
 * @stacked_count: the number of values that are kept from every iteration.
 * @body: builds one iteration. It is shown variables of their first rank and unknown
 *	dimensions, and is called up to three times if it turns out to change a rank.
 * @user: for @body.
 * @fixed_shapes: show @body the variables' first shapes; a run that changes one fails.
 * @reserved: zero.
 */
struct triga_loop {
	size_t size;
	const struct triga_value *trips;
	const struct triga_value *condition;
	const struct triga_value *const *initial;
	size_t carried_count;
	size_t stacked_count;
	void (*body)(void *user, struct triga_iteration *iteration);
	void *user;
	uint32_t fixed_shapes;
	uint32_t reserved;
};

/**
 * triga_graph_add_loop() - Add a loop.
 * @results: receives the last value of each variable, and then each stacked value with
 *	a new first axis for the iterations. Without any, unknown dimensions are 0.
 */
TRIGA_API void triga_graph_add_loop(struct triga_graph *graph, const struct triga_loop *loop,
				    const struct triga_value **results);

/** triga_node_block() - The if, else or loop node whose block holds @node; else NULL. */
TRIGA_API const struct triga_node *triga_node_block(const struct triga_node *node);

/** triga_node_block_end() - The node that closes the block which @node opens; else NULL. */
TRIGA_API const struct triga_node *triga_node_block_end(const struct triga_node *node);

#endif

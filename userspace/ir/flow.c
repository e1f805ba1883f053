// SPDX-License-Identifier: MIT
/* Building whole branches and loops from the ops of control flow. */
#include <string.h>

#include "ir/flow.h"

#define MOST_PASSES 3
/* A pass builds the loops within it anew, so the work is a power of this. */
#define MOST_REPEATS 6

static const struct triga_value **new_values(struct triga_graph *graph, struct arena *arena,
					     size_t count)
{
	const struct triga_value **values = arena_alloc(arena, count, sizeof(void *));

	return values ? values : graph_abandon(graph, -ENOMEM);
}

static const struct triga_value *add_plain(struct triga_graph *graph, enum triga_op op,
					   const struct triga_value *const *inputs, size_t count)
{
	return triga_graph_add_node(graph, op, NULL, 0, inputs, count, NULL);
}

/*
 * Build and close the block that @mark has opened. A failure becomes the closing node's text.
 * Returns that node's mark, and the failure's code in @failure.
 */
static const struct triga_value *build_branch(struct triga_graph *graph,
					      const struct triga_value *mark, triga_branch_fn build,
					      void *user, const struct triga_value **values,
					      int *failure)
{
	struct origin origin = graph->origin;
	const struct triga_value *text = NULL;
	bool truth;

	if (!mark)
		return NULL;
	truth = mark->producer->op == TRIGA_OP_IF;
	build(user, truth, values);
	graph->origin = origin;
	*failure = graph->status;
	if (*failure == -EINVAL || *failure == -EDOM) {
		graph->status = 0;
		text = triga_graph_add_constant(graph, TRIGA_UINT8,
						TRIGA_SHAPE((int64_t)strlen(triga_error())),
						triga_error(), 0);
	}
	return add_plain(graph, truth ? TRIGA_OP_ELSE : TRIGA_OP_END_IF, TRIGA_INPUTS(mark, text));
}

static void build_branches(struct triga_graph *graph, const struct triga_value *condition,
			   triga_branch_fn build, void *user, const struct triga_value **results,
			   size_t count)
{
	struct arena arena = { 0 };
	const struct triga_value **others = new_values(graph, &arena, count);
	const struct triga_value *mark = add_plain(graph, TRIGA_OP_IF, TRIGA_INPUTS(condition));
	int failures[2] = { 0 };

	mark = build_branch(graph, mark, build, user, results, &failures[0]);
	mark = build_branch(graph, mark, build, user, others, &failures[1]);
	if (failures[0] && failures[1])
		graph_abandon(graph, failures[1]);
	for (size_t i = 0; i < count && !graph->status; i++) {
		const struct triga_value *yes = failures[0] ? NULL : results[i];
		const struct triga_value *no = failures[1] ? NULL : others[i];

		results[i] =
			yes || no ? add_plain(graph, TRIGA_OP_RESULT, TRIGA_INPUTS(mark, yes, no)) :
				    NULL;
	}
	arena_free(&arena);
}

static void clear(const struct triga_value **values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = NULL;
}

void triga_graph_add_if(struct triga_graph *graph, const struct triga_value *condition,
			triga_branch_fn build, void *user, const struct triga_value **results,
			size_t count)
{
	struct origin origin = graph->origin;
	double number;

	clear(results, count);
	if (graph->status)
		return;
	if (triga_value_type(condition) == TRIGA_BOOL && triga_value_scalar(condition, &number))
		build(user, number != 0, results);
	else
		build_branches(graph, condition, build, user, results, count);
	graph->origin = origin;
	if (graph->status)
		clear(results, count);
}

/* One attempt at a loop. The arrays but @ends and @any_rank are the iteration's. */
struct attempt {
	struct triga_graph *graph;
	const struct triga_loop *loop;
	const struct triga_value *trips; /* an int64 scalar, or NULL */
	const struct triga_value **variables; /* the carried ones, then the stacks */
	struct triga_iteration iteration;
	const struct triga_value **ends; /* the inputs of the closing node */
	size_t end_count;
	bool *any_rank;
};

static const struct triga_value *add_carry(struct triga_graph *graph,
					   const struct triga_value *initial, uint32_t fixed_axes,
					   bool any_rank)
{
	struct triga_carry_attrs attrs = { fixed_axes, any_rank };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_CARRY, &attrs, initial);
}

static void add_next(struct attempt *attempt, const struct triga_value *variable,
		     const struct triga_value *value, bool append)
{
	struct triga_next_attrs attrs = { append };
	const struct triga_value *next =
		TRIGA_ADD_NODE(attempt->graph, TRIGA_OP_NEXT, &attrs, variable, value);

	if (next)
		attempt->ends[attempt->end_count++] = next;
}

static const struct triga_value *add_stack(struct attempt *attempt, const struct triga_value *item)
{
	struct triga_reshape_attrs attrs = { TRIGA_RESHAPE_UNSQUEEZE };
	struct triga_graph *graph = attempt->graph;
	const struct triga_value *axes = triga_graph_add_ints(graph, &(int64_t){ 0 }, 1);
	const struct triga_value *row = TRIGA_ADD_NODE(graph, TRIGA_OP_RESHAPE, &attrs, item, axes);
	const struct triga_shape *shape = triga_value_shape(row);
	struct triga_shape empty = { .rank = (int32_t)max64(shape->rank, 1) };
	const struct triga_value *stack;
	uint32_t fixed_axes = 0;

	for (int axis = 1; axis < min64(shape->rank, TRIGA_MAX_RANK); axis++) {
		empty.dims[axis] = max64(shape->dims[axis], 0);
		fixed_axes |= (uint32_t)(shape->dims[axis] >= 0) << axis;
	}
	stack = triga_graph_add_constant(graph, triga_value_type(row), &empty, NULL, 0);
	stack = add_carry(graph, stack, fixed_axes, shape->rank < 0);
	add_next(attempt, stack, row, true);
	return stack;
}

/* Whether iteration @number is to run, if the loop has come so far. */
static const struct triga_value *goes_on(const struct attempt *attempt,
					 const struct triga_value *condition,
					 const struct triga_value *number)
{
	struct triga_graph *graph = attempt->graph;
	const struct triga_value *below;
	double truth = 0;

	if (!attempt->trips)
		return condition ?: triga_graph_add_scalar(graph, TRIGA_BOOL, 1);
	below = triga_graph_add_binary(graph, TRIGA_LESS, number, attempt->trips);
	if (!condition || (triga_value_scalar(condition, &truth) && truth != 0))
		return below;
	return triga_graph_add_binary(graph, TRIGA_AND, condition, below);
}

/* Returns the condition for the next iteration. */
static const struct triga_value *pass_on(struct attempt *attempt)
{
	const struct triga_iteration *iteration = &attempt->iteration;
	const struct triga_value *number = iteration->number;
	const struct triga_loop *loop = attempt->loop;
	struct triga_graph *graph = attempt->graph;

	for (size_t i = 0; i < loop->carried_count; i++) {
		const struct triga_value *variable = attempt->variables[i];

		if (iteration->next[i] && iteration->next[i] != variable)
			add_next(attempt, variable, iteration->next[i], false);
		if (iteration->appended[i])
			add_next(attempt, variable, iteration->appended[i], true);
	}
	for (size_t i = 0; i < loop->stacked_count && !graph->status; i++) {
		if (iteration->stacked[i])
			attempt->variables[loop->carried_count + i] =
				add_stack(attempt, iteration->stacked[i]);
	}
	if (attempt->trips || triga_value_readers(number)) {
		number = triga_graph_add_binary(graph, TRIGA_ADD, number,
						triga_graph_add_scalar(graph, TRIGA_INT64, 1));
		add_next(attempt, iteration->number, number, false);
	}
	return goes_on(attempt, iteration->condition, number);
}

/* Even after a failure, from which a branch round the loop may recover. */
static const struct triga_value *close_loop(struct attempt *attempt)
{
	struct triga_graph *graph = attempt->graph;
	const struct triga_value *end =
		add_plain(graph, TRIGA_OP_END_LOOP, attempt->ends, attempt->end_count);
	int failure = graph->status;

	if (end || !attempt->ends[0])
		return end;
	graph->status = 0;
	attempt->ends[1] = triga_graph_add_scalar(graph, TRIGA_BOOL, 0);
	add_plain(graph, TRIGA_OP_END_LOOP, attempt->ends, 2);
	return graph_abandon(graph, failure);
}

/* Returns the mark of the loop's end. */
static const struct triga_value *build_loop(struct attempt *attempt)
{
	struct triga_iteration *iteration = &attempt->iteration;
	const struct triga_loop *loop = attempt->loop;
	struct triga_graph *graph = attempt->graph;
	const struct triga_value *zero = triga_graph_add_scalar(graph, TRIGA_INT64, 0);
	const struct triga_value *begins = goes_on(attempt, loop->condition, zero);
	struct origin origin = graph->origin;

	attempt->ends[0] = add_plain(graph, TRIGA_OP_LOOP, TRIGA_INPUTS(begins));
	attempt->end_count = 2;
	iteration->number = add_carry(graph, zero, 0, false);
	iteration->condition = NULL;
	clear(attempt->variables, loop->carried_count + loop->stacked_count);
	clear(iteration->next, 2 * loop->carried_count + loop->stacked_count);
	for (size_t i = 0; i < loop->carried_count; i++) {
		if (loop->initial[i])
			attempt->variables[i] = add_carry(graph, loop->initial[i],
							  loop->fixed_shapes ? UINT32_MAX : 0,
							  attempt->any_rank[i]);
	}
	if (!graph->status)
		loop->body(loop->user, iteration);
	graph->origin = origin;
	attempt->ends[1] = pass_on(attempt);
	return close_loop(attempt);
}

/* Once one rank is known to change, a rank that is unknown may well follow from it. */
static bool widen_ranks(struct attempt *attempt, bool doubt)
{
	bool widened = false;

	for (size_t i = 0; i < attempt->loop->carried_count; i++) {
		const struct triga_value *next = attempt->iteration.next[i];
		int rank = triga_value_shape(attempt->variables[i])->rank;

		if (next && rank >= 0 && next->shape.rank != rank &&
		    (next->shape.rank >= 0 || doubt)) {
			attempt->any_rank[i] = true;
			widened = true;
		}
	}
	return widened;
}

static const struct triga_value *build_loop_again(struct attempt *attempt)
{
	struct triga_graph *graph = attempt->graph;
	const struct triga_value *end;

	if (graph->repeats == MOST_REPEATS) {
		triga_graph_fail(graph, -E2BIG,
				 "loops that change a variable's rank nest past the limit of %d",
				 MOST_REPEATS);
		return NULL;
	}
	graph->repeats++;
	end = build_loop(attempt);
	graph->repeats--;
	return end;
}

/* An attempt that is given up stays in the graph, where nothing needs it. */
static void add_loop(struct triga_graph *graph, const struct triga_loop *loop, struct arena *arena,
		     const struct triga_value **results)
{
	size_t carried = loop->carried_count, count = carried + loop->stacked_count;
	const struct triga_value **given = new_values(graph, arena, carried + count);
	struct attempt attempt = {
		graph,
		loop,
		.variables = new_values(graph, arena, count),
		.ends = new_values(graph, arena, count + 3),
		.any_rank = arena_alloc(arena, carried, sizeof(bool)),
	};
	const struct triga_value *end;
	int passes = 0;

	if (!given || !attempt.variables || !attempt.ends || !attempt.any_rank) {
		graph_abandon(graph, -ENOMEM);
		return;
	}
	attempt.iteration = (struct triga_iteration){
		sizeof(attempt.iteration), NULL, attempt.variables, given, given + carried,
		given + 2 * carried,
	};
	if (loop->trips)
		attempt.trips = triga_graph_add_cast(
			graph,
			triga_graph_add_reshape(graph, loop->trips, &(struct triga_shape){ 0 }),
			TRIGA_INT64);
	end = build_loop(&attempt);
	while (end && !loop->fixed_shapes && ++passes < MOST_PASSES &&
	       widen_ranks(&attempt, passes > 1))
		end = build_loop_again(&attempt);
	for (size_t i = 0; i < count; i++) {
		if (attempt.variables[i])
			results[i] = add_plain(graph, TRIGA_OP_RESULT,
					       TRIGA_INPUTS(end, attempt.variables[i]));
	}
}

void triga_graph_add_loop(struct triga_graph *graph, const struct triga_loop *theirs,
			  const struct triga_value **results)
{
	struct arena arena = { 0 };
	struct triga_loop loop = { 0 };
	int err = triga_options_read(&loop, sizeof(loop), theirs, "the loop");

	if (err) {
		graph_abandon(graph, err);
		return;
	}
	if (!loop.body || loop.reserved || (loop.carried_count && !loop.initial))
		triga_graph_fail(graph, -EINVAL,
				 "a loop needs a body, its initial values and no reserved field");
	clear(results, loop.carried_count + loop.stacked_count);
	if (!graph->status)
		add_loop(graph, &loop, &arena, results);
	if (graph->status)
		clear(results, loop.carried_count + loop.stacked_count);
	arena_free(&arena);
}

// SPDX-License-Identifier: MIT
/*
 * Building the graph that a split plan describes. The order of the nodes suits the cutting into
 * jobs: a lane slices what others need as soon as it has it, and joins what it needs of theirs
 * as late as it can, but never between a product and its epilogue.
 */
#include <string.h>

#include "passes/rewrite.h"
#include "sched/split_plan.h"

/* How far a search of memos goes. One that it misses is only made again. */
#define MOST_MEMOS 32

/* What a lane has made of an old value: a @span of its piece or, if @joined, of all pieces. */
struct memo {
	struct span span;
	bool joined;
	const struct triga_value *value;
	struct memo *next;
};

/* A lane's part of an old value. */
struct holding {
	const struct triga_value *piece;
	struct memo *memos;
};

struct splitter {
	struct split_plan plan;
	struct rewrite *rewrite;
	struct holding *holdings; /* by old value, then by lane */
	uint32_t *lane_of;
	size_t node_count;
};

static struct holding *holding_of(const struct splitter *splitter, const struct triga_value *old,
				  uint32_t lane)
{
	return &splitter->holdings[old->index * splitter->plan.request->lane_count + lane];
}

/* Give the nodes that are new since the last call to @lane. */
static void claim(struct splitter *splitter, uint32_t lane)
{
	struct triga_graph *graph = splitter->rewrite->graph;

	while (splitter->node_count < graph->node_count) {
		uint32_t *lane_of = arena_grow(splitter->plan.arena, splitter->lane_of,
					       splitter->node_count, sizeof(*lane_of));

		if (!lane_of) {
			graph_abandon(graph, -ENOMEM);
			return;
		}
		lane_of[splitter->node_count++] = lane;
		splitter->lane_of = lane_of;
	}
}

static const struct triga_value *recall(const struct holding *holding, struct span span,
					bool joined)
{
	const struct memo *memo = holding->memos;

	for (int i = 0; memo && i < MOST_MEMOS; i++, memo = memo->next) {
		if (memo->joined == joined && span_equal(memo->span, span))
			return memo->value;
	}
	return NULL;
}

static const struct triga_value *remember(struct splitter *splitter, struct holding *holding,
					  struct span span, bool joined,
					  const struct triga_value *value)
{
	struct memo *memo = rewrite_alloc(splitter->rewrite, 1, sizeof(*memo));

	if (memo) {
		*memo = (struct memo){ span, joined, value, holding->memos };
		holding->memos = memo;
	}
	return value;
}

/* @span of @value, which is what @lane has of @old. A constant's slice is a recipe. */
static const struct triga_value *slice(struct splitter *splitter, const struct triga_value *old,
				       uint32_t lane, const struct triga_value *value,
				       struct span span)
{
	struct triga_graph *graph = splitter->rewrite->graph;
	struct holding *holding = holding_of(splitter, old, lane);
	const struct triga_value *inputs[4] = { value }, *part;
	int64_t operands[] = { span.first, span.end, span.axis };

	if (!value || span_equal(span, span_of_axis(value, span.axis)))
		return value;
	part = recall(holding, span, false);
	if (part)
		return part;
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++)
		inputs[1 + i] = triga_graph_add_ints(graph, &operands[i], 1);
	part = triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0, inputs, 4, NULL);
	claim(splitter, lane);
	return remember(splitter, holding, span, false, part);
}

/* The lane to take @position from: the @reader if it has it, else the one with most after it. */
static uint32_t owner_of(const struct split_plan *plan, const struct division *division,
			 uint32_t reader, int64_t position)
{
	uint32_t owner = 0;
	int64_t end = 0;

	for_each_lane(lane, plan) {
		struct span span = division->spans[lane];

		if (span.first > position || span.end <= position)
			continue;
		if (lane == reader)
			return lane;
		if (span.end > end) {
			owner = lane;
			end = span.end;
		}
	}
	return owner;
}

/*
 * The parts that make up @span of the split value @old, in order, each sliced in its own lane.
 * With @foreign, only those that @reader gets from others.
 */
static size_t collect(struct splitter *splitter, const struct triga_value *old, uint32_t reader,
		      struct span span, bool foreign, const struct triga_value *parts[MAX_LANES])
{
	const struct division *division = division_of(&splitter->plan, old);
	int axis = division_axis(&splitter->plan, division);
	struct span rest = span.axis == axis ? span : span_of_axis(old, axis);
	size_t count = 0;

	while (rest.first < rest.end) {
		uint32_t lane = owner_of(&splitter->plan, division, reader, rest.first);
		const struct triga_value *part = holding_of(splitter, old, lane)->piece;
		struct span own = division->spans[lane];
		int64_t end = min64(own.end, rest.end);
		struct span inside = { axis, rest.first - own.first, end - own.first };

		if (!foreign || lane != reader)
			parts[count++] =
				slice(splitter, old, lane, part,
				      span.axis == axis || span.axis == NO_AXIS ? inside : span);
		rest.first = end;
	}
	return count;
}

static const struct triga_value *join(struct splitter *splitter, const struct triga_value *old,
				      uint32_t lane, struct span span)
{
	const struct split_plan *plan = &splitter->plan;
	struct triga_concat_attrs attrs = { division_axis(plan, division_of(plan, old)) };
	const struct triga_value *parts[MAX_LANES] = { NULL }, *joined;
	size_t count = collect(splitter, old, lane, span, false, parts);

	if (count == 1)
		return parts[0];
	joined = triga_graph_add_node(splitter->rewrite->graph, TRIGA_OP_CONCAT, &attrs,
				      sizeof(attrs), parts, count, NULL);
	claim(splitter, lane);
	return joined;
}

/* @span of @old, for a node in @lane. */
static const struct triga_value *fetch(struct splitter *splitter, const struct triga_value *old,
				       uint32_t lane, struct span span)
{
	struct holding *holding;

	if (!old)
		return NULL;
	if (!division_of(&splitter->plan, old))
		return slice(splitter, old, lane, rewrite_value(splitter->rewrite, old), span);
	if (span_equal(span, span_of_axis(old, span.axis)))
		span = WHOLE_SPAN;
	holding = holding_of(splitter, old, lane);
	return recall(holding, span, true) ?:
		       remember(splitter, holding, span, true, join(splitter, old, lane, span));
}

static const struct triga_value *whole(struct rewrite *rewrite, const struct triga_value *old)
{
	struct splitter *splitter = rewrite->user;

	if (division_of(&splitter->plan, old) && !rewrite->map[old->index]) {
		rewrite->graph->origin = old->producer->origin;
		rewrite_replace(rewrite, old, join(splitter, old, NO_LANE, WHOLE_SPAN));
	}
	return rewrite_value(rewrite, old);
}

static void add_whole(struct splitter *splitter, const struct triga_node *node)
{
	const struct triga_value *outputs[MAX_NODE_OUTPUTS];
	struct rewrite *rewrite = splitter->rewrite;

	for (size_t port = 0; port < node->input_count; port++)
		rewrite->inputs[port] = whole(rewrite, node->inputs[port]);
	graph_copy_node(rewrite->graph, node, rewrite->inputs, outputs, false);
	claim(splitter, NO_LANE);
	for (size_t i = 0; i < node->output_count; i++)
		rewrite_replace(rewrite, node->outputs[i], outputs[i]);
}

/* What the node after a product lacks of its other operand would else part the two. */
static void fetch_residual(struct splitter *splitter, const struct triga_node *node, uint32_t lane,
			   struct span span)
{
	const struct split_plan *plan = &splitter->plan;
	const struct triga_value *residual = residual_of(plan, node);
	const struct division *sum;

	if (!division_of(plan, residual))
		return;
	sum = division_of(plan, plan->readings[node->outputs[0]->index]->node->outputs[0]);
	if (sum && span_equal(sum->spans[lane], span))
		fetch(splitter, residual, lane, span);
}

static void add_piece(struct splitter *splitter, const struct triga_node *node, uint32_t lane,
		      struct span span)
{
	struct rewrite *rewrite = splitter->rewrite;

	fetch_residual(splitter, node, lane, span);
	for (size_t port = 0; port < node->input_count; port++)
		rewrite->inputs[port] =
			fetch(splitter, node->inputs[port], lane, piece_reads(node, span, port));
	holding_of(splitter, node->outputs[0], lane)->piece =
		piece_add(rewrite->graph, node, span, rewrite->inputs);
	claim(splitter, lane);
}

static void slice_for_readers(struct splitter *splitter, const struct triga_value *old)
{
	const struct split_plan *plan = &splitter->plan;
	const struct triga_value *parts[MAX_LANES];

	for (const struct reading *at = plan->readings[old->index]; at; at = at->next) {
		splitter->rewrite->graph->origin = at->node->origin;
		for_each_lane(lane, plan) {
			struct span span = lane_reads(plan, at->node, lane, at->port);

			if (span_length(span))
				collect(splitter, old, lane, span, true, parts);
		}
	}
}

static const struct triga_value *add_partial(struct splitter *splitter,
					     const struct triga_node *node, uint32_t lane,
					     struct span span)
{
	struct triga_graph *graph = splitter->rewrite->graph;
	const struct triga_value *inputs[] = {
		fetch(splitter, node->inputs[0], lane, span),
		rewrite_value(splitter->rewrite, node_input(node, 1)),
	};
	const struct triga_value *partial = graph_copy_node(graph, node, inputs, NULL, false);
	double weight = span_fraction(node->inputs[0], span);

	if (node->attrs.reduce.kind == TRIGA_REDUCE_MEAN)
		partial = triga_graph_add_binary(graph, TRIGA_MUL, partial,
						 triga_graph_add_scalar(graph, TRIGA_FLOAT32,
									weight));
	claim(splitter, lane);
	return partial;
}

static const struct triga_value *combine(struct splitter *splitter, const struct triga_node *node,
					 uint32_t lane, const struct triga_value *const *partials)
{
	const struct triga_value *total = NULL;

	for_each_lane(other, &splitter->plan) {
		if (partials[other] && total)
			total = triga_graph_add_binary(splitter->rewrite->graph,
						       partials_combiner(node), total,
						       partials[other]);
		else if (partials[other])
			total = partials[other];
	}
	claim(splitter, lane);
	return total;
}

/* Each lane reduces its own piece, and each that needs the result combines theirs. */
static void add_reduction(struct splitter *splitter, const struct triga_node *node)
{
	const struct triga_value *output = node->outputs[0], *partials[MAX_LANES] = { NULL };
	const struct split_plan *plan = &splitter->plan;
	const struct division *division = division_of(plan, output);

	for_each_lane(lane, plan) {
		if (span_length(partials_of(plan, node)->spans[lane]))
			partials[lane] = add_partial(splitter, node, lane,
						     partials_of(plan, node)->spans[lane]);
	}
	if (!division) {
		rewrite_replace(splitter->rewrite, output,
				combine(splitter, node, NO_LANE, partials));
		return;
	}
	for_each_lane(lane, plan) {
		if (span_length(division->spans[lane]))
			holding_of(splitter, output, lane)->piece =
				combine(splitter, node, lane, partials);
	}
}

static const struct triga_value *visit(struct rewrite *rewrite, const struct triga_node *node)
{
	struct splitter *splitter = rewrite->user;
	const struct division *division = division_of(&splitter->plan, node->outputs[0]);

	if (partials_of(&splitter->plan, node)) {
		add_reduction(splitter, node);
		return NULL;
	}
	if (!division) {
		add_whole(splitter, node);
		return NULL;
	}
	for_each_lane(lane, &splitter->plan) {
		if (span_length(division->spans[lane]))
			add_piece(splitter, node, lane, division->spans[lane]);
	}
	slice_for_readers(splitter, node->outputs[0]);
	return NULL;
}

static void start(struct rewrite *rewrite)
{
	struct splitter *splitter = rewrite->user;

	splitter->rewrite = rewrite;
	splitter->holdings =
		rewrite_alloc(rewrite, rewrite->old->value_count,
			      splitter->plan.request->lane_count * sizeof(struct holding));
}

static void pruned(void *user, const bool *live)
{
	struct splitter *splitter = user;
	size_t count = 0;

	for (size_t i = 0; i < splitter->node_count; i++) {
		if (live[i])
			splitter->lane_of[count++] = splitter->lane_of[i];
	}
	splitter->node_count = count;
}

int split_graph(struct triga_graph **graph, const struct split_request *request,
		struct arena *arena, uint32_t **lane_of)
{
	static const struct pass pass = { visit, start, whole, pruned };
	struct arena scratch = { 0 };
	struct splitter splitter = { .plan = { request, &scratch } };
	int err = split_plan_make(&splitter.plan, *graph);

	if (!err)
		err = split_plan_spare(&splitter.plan, *graph);
	if (!err)
		err = rewrite_run(graph, &pass, &splitter);
	if (!err) {
		*lane_of = arena_alloc(arena, splitter.node_count, sizeof(**lane_of));
		err = *lane_of ? 0 : -ENOMEM;
	}
	if (!err && splitter.node_count)
		memcpy(*lane_of, splitter.lane_of, splitter.node_count * sizeof(**lane_of));
	arena_free(&scratch);
	return err;
}

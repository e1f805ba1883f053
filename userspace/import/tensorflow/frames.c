// SPDX-License-Identifier: MIT
/*
 * The loops of TensorFlow 1, into which freezing also turns those of TensorFlow 2.
 * A variable comes in by an Enter, and a Merge joins that with its NextIteration. A
 * Switch on the LoopCond then sends it to the body or to an Exit.
 */
#include <stdlib.h>

#include "tensorflow/walk.h"

/* From an Exit back to an Enter. */
#define MAX_STEPS 8

struct entrance {
	struct wire_span frame_name;
	struct vertex *vertex;
};

static int compare_entrances(const void *a, const void *b)
{
	return wire_compare(((const struct entrance *)a)->frame_name,
			    ((const struct entrance *)b)->frame_name);
}

static void join(struct frame *frame, struct vertex **list, struct vertex *vertex)
{
	vertex->frame = frame;
	vertex->sibling = *list;
	*list = vertex;
}

static void group_enters(struct import *import, struct body *body, size_t count)
{
	struct entrance *entrances = import_alloc(import, count, sizeof(*entrances));
	struct frame *frame = entrances ? import_alloc(import, count, sizeof(*frame)) : NULL;

	body->frames = frame;
	for (size_t i = 0, used = 0; frame && i < body->vertex_count; i++) {
		struct vertex *vertex = &body->vertices[i];

		if (vertex->reached && role_of(vertex) == ROLE_ENTER)
			entrances[used++] = (struct entrance){
				wire_bytes(vertex_attribute(vertex, "frame_name"), VALUE_STRING),
				vertex
			};
	}
	if (frame)
		qsort(entrances, count, sizeof(*entrances), compare_entrances);
	for (size_t i = 0; frame && i < count; i++) {
		if (i && compare_entrances(&entrances[i - 1], &entrances[i]))
			frame++;
		join(frame, &frame->enters, entrances[i].vertex);
	}
	free(entrances);
}

/* The input of a Merge that has @role; NULL if there is none. */
static struct vertex *merged(const struct vertex *merge, enum role role)
{
	for (size_t i = 0; i < merge->input_count; i++) {
		if (role_of(merge->edges[i].from) == role)
			return merge->edges[i].from;
	}
	return NULL;
}

static void add_merge(struct import *import, struct vertex *merge)
{
	struct vertex *enter = merged(merge, ROLE_ENTER);

	if (!merged(merge, ROLE_NEXT_ITERATION))
		return;
	if (enter && merge->input_count == 2)
		join(enter->frame, &enter->frame->merges, merge);
	else
		vertex_fail(import, merge, -EOPNOTSUPP,
			    "it must join one Enter and one NextIteration");
}

static void add_exit(struct import *import, struct vertex *exit)
{
	struct vertex *vertex = edge_origin(exit->edges[0]).from, *condition = NULL;
	struct frame *frame = NULL;

	if (role_of(vertex) == ROLE_SWITCH)
		condition = edge_origin(vertex->edges[1]).from;
	for (int step = 0; step < MAX_STEPS && !frame && vertex->input_count; step++) {
		vertex = edge_origin(vertex->edges[0]).from;
		frame = role_of(vertex) == ROLE_EXIT ? NULL : vertex->frame;
	}
	if (!frame || !condition || role_of(condition) != ROLE_LOOP_CONDITION ||
	    (frame->condition && frame->condition != condition)) {
		vertex_fail(import, exit, -EOPNOTSUPP,
			    "it must follow a Switch of a loop's variable on its LoopCond");
		return;
	}
	frame->condition = condition;
	join(frame, &frame->exits, exit);
}

void body_find_frames(struct import *import, struct body *body)
{
	struct vertex *end = body->vertices + body->vertex_count;
	size_t count = 0;

	if (triga_graph_status(import->graph))
		return;
	for (struct vertex *vertex = body->vertices; vertex < end; vertex++)
		count += vertex->reached && role_of(vertex) == ROLE_ENTER;
	group_enters(import, body, count);
	if (!body->frames)
		return;
	for (struct vertex *vertex = body->vertices; vertex < end; vertex++) {
		if (vertex->reached && role_of(vertex) == ROLE_MERGE)
			add_merge(import, vertex);
	}
	for (struct vertex *vertex = body->vertices; vertex < end; vertex++) {
		if (vertex->reached && role_of(vertex) == ROLE_EXIT)
			add_exit(import, vertex);
	}
}

/* The loop's variables are the frame's Merges. Those that are not needed have no item. */
struct frame_loop {
	struct loop loop;
	const struct scope *scope;
	const struct vertex *exit;
	const struct frame *frame;
};

static void begin(const struct frame_loop *loop, const struct item *items, struct scope *scope)
{
	*scope = scope_open(loop->scope);
	scope->frame = loop->frame;
	for (struct vertex *merge = loop->frame->merges; merge; merge = merge->sibling)
		scope_set(scope, merge, *items++);
}

/* Begin a scope in which the loop's condition has turned out as @truth. */
static void begin_with(const struct frame_loop *loop, const struct item *items, bool truth,
		       struct scope *scope)
{
	begin(loop, items, scope);
	scope->predicate.from = loop->frame->condition;
	scope->way = truth;
	scope->ways = 2;
	scope_set(scope, loop->frame->condition,
		  (struct item){ ITEM_TENSOR, .value = triga_graph_add_scalar(scope->import->graph,
									      TRIGA_BOOL, truth) });
}

static void end(const struct frame_loop *loop, struct scope *scope)
{
	scope_close(scope);
	set_origin(scope->import, loop->exit);
}

static const struct triga_value *test(void *user, const struct item *items)
{
	const struct frame_loop *loop = user;
	struct scope scope;
	struct item truth;

	begin(loop, items, &scope);
	truth = scope_require(&scope, loop->frame->condition->edges[0]);
	end(loop, &scope);
	return item_tensor(scope.import->graph, truth);
}

static void step(void *user, const struct item *items, struct item *next)
{
	const struct frame_loop *loop = user;
	struct scope scope;
	size_t i = 0;

	begin_with(loop, items, true, &scope);
	for (struct vertex *merge = loop->frame->merges; merge; merge = merge->sibling, i++) {
		if (!loop->loop.fixed[i])
			next[i] = scope_require(
				&scope, (struct edge){ merged(merge, ROLE_NEXT_ITERATION) });
	}
	end(loop, &scope);
}

/* Whether the body only hands the variable on, as it does with weights. */
static bool is_fixed(const struct vertex *merge)
{
	struct edge next = edge_origin(merged(merge, ROLE_NEXT_ITERATION)->edges[0]);

	return role_of(next.from) == ROLE_SWITCH && edge_origin(next.from->edges[0]).from == merge;
}

static void leave(struct frame_loop *loop, struct scope *outer)
{
	struct scope scope;
	struct item *items;
	size_t count = 0;

	for (const struct vertex *exit = loop->frame->exits; exit; exit = exit->sibling)
		count++;
	items = import_alloc(outer->import, count, sizeof(*items));
	if (!items)
		return;
	begin_with(loop, loop->loop.items, false, &scope);
	count = 0;
	for (const struct vertex *exit = loop->frame->exits; exit; exit = exit->sibling, count++) {
		if (exit->needed)
			items[count] = scope_require(&scope, exit->edges[0]);
	}
	scope_close(&scope);
	count = 0;
	for (struct vertex *exit = loop->frame->exits; exit; exit = exit->sibling)
		scope_set(outer, exit, items[count++]);
	free(items);
}

void frame_lower(struct scope *scope, struct vertex *exit)
{
	struct frame_loop loop = {
		{ .test = test, .step = step, .user = &loop }, scope, exit, exit->frame
	};
	const struct vertex *merge;
	size_t count = 0;

	for (merge = loop.frame->merges; merge; merge = merge->sibling)
		count++;
	if (loop_init(&loop.loop, scope->import, count)) {
		count = 0;
		for (merge = loop.frame->merges; merge; merge = merge->sibling, count++) {
			loop.loop.fixed[count] = !merge->needed || is_fixed(merge);
			if (merge->needed)
				loop.loop.items[count] =
					scope_require(scope, merged(merge, ROLE_ENTER)->edges[0]);
		}
		loop_add(&loop.loop);
		leave(&loop, scope);
	}
	loop_release(&loop.loop);
}

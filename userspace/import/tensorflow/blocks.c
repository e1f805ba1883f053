// SPDX-License-Identifier: MIT
/* Triga's branches and loops, over items. */
#include <stdlib.h>

#include <triga/flow.h>

#include "tensorflow/walk.h"

const struct triga_value *item_tensor(struct triga_graph *graph, struct item item)
{
	if (item.kind == ITEM_TENSOR)
		return item.value;
	triga_graph_fail(graph, -EOPNOTSUPP, "it is given %s, which is not supported here",
			 item.kind == ITEM_COMPLEX ? "a complex tensor" : "a list of tensors");
	return NULL;
}

/* What stands for @item at the edge of a block. */
static const struct triga_value *carried_value(struct triga_graph *graph, struct item item)
{
	return item.kind == ITEM_COMPLEX ? item_tensor(graph, item) : item.value;
}

static bool kinds_differ(struct item a, struct item b)
{
	return a.kind != b.kind || a.ragged != b.ragged;
}

/* A block takes and gives the values of all items, and then their notes. */
static void take_values(struct item *item, const struct triga_value *const *values, size_t index,
			size_t count)
{
	item->value = values[index];
	item->notes = values[count + index];
}

/* items: those of the branches that were built, for their kinds. */
struct choice {
	struct import *import;
	void (*build)(void *user, bool truth, struct item *items);
	void *user;
	struct item *items;
	size_t count;
};

static void build_branch(void *user, bool truth, const struct triga_value **results)
{
	struct choice *choice = user;
	struct triga_graph *graph = choice->import->graph;
	struct item *items = import_alloc(choice->import, choice->count, sizeof(*items));

	if (!items)
		return;
	choice->build(choice->user, truth, items);
	for (size_t i = 0; i < choice->count && !triga_graph_status(graph); i++) {
		if (choice->items[i].kind && kinds_differ(choice->items[i], items[i]))
			triga_graph_fail(graph, -EOPNOTSUPP,
					 "the branches differ in the kind of result %zu", i);
		choice->items[i] = items[i];
		results[i] = carried_value(graph, items[i]);
		results[choice->count + i] = items[i].notes;
	}
	free(items);
}

void add_choice(struct import *import, const struct triga_value *condition,
		void (*build)(void *user, bool truth, struct item *items), void *user,
		struct item *items, size_t count)
{
	struct choice choice = { import, build, user, items, count };
	const struct triga_value **results = import_alloc(import, 2 * count, sizeof(void *));

	if (!results)
		return;
	triga_graph_add_if(import->graph, condition, build_branch, &choice, results, 2 * count);
	for (size_t i = 0; i < count; i++)
		take_values(&items[i], results, i, count);
	free(results);
}

bool loop_init(struct loop *loop, struct import *import, size_t count)
{
	loop->import = import;
	loop->count = count;
	loop->items = import_alloc(import, count, sizeof(*loop->items));
	loop->fixed = import_alloc(import, count, sizeof(*loop->fixed));
	return loop->items && loop->fixed;
}

void loop_release(struct loop *loop)
{
	free(loop->items);
	free(loop->fixed);
}

/* The variables before and after an iteration. */
struct turn {
	const struct loop *loop;
	struct item *now;
	struct item *next;
};

static void build_iteration(void *user, struct triga_iteration *iteration)
{
	const struct turn *turn = user;
	const struct loop *loop = turn->loop;

	for (size_t i = 0; i < loop->count; i++) {
		turn->now[i] = loop->items[i];
		if (!loop->fixed[i])
			take_values(&turn->now[i], iteration->carried, i, loop->count);
		turn->next[i] = turn->now[i];
	}
	loop->step(loop->user, turn->now, turn->next);
	for (size_t i = 0; i < loop->count; i++) {
		if (kinds_differ(turn->next[i], turn->now[i]))
			triga_graph_fail(loop->import->graph, -EOPNOTSUPP,
					 "the loop changes the kind of variable %zu", i);
		if (loop->fixed[i])
			continue;
		iteration->next[i] = turn->next[i].value;
		iteration->next[loop->count + i] = turn->next[i].notes;
	}
	iteration->condition = loop->test(loop->user, turn->next);
}

/* A list that entered without elements has the rank that the body gives it. */
static const struct triga_value *last_value(struct triga_graph *graph,
					    const struct triga_value *value, struct item next)
{
	if (next.kind != ITEM_LIST || rank_of(next.value) == TRIGA_UNKNOWN)
		return value;
	return tf_with_rank(graph, value, rank_of(next.value));
}

void loop_add(struct loop *loop)
{
	struct triga_graph *graph = loop->import->graph;
	size_t count = loop->count;
	const struct triga_value **values = import_alloc(loop->import, 4 * count, sizeof(void *));
	struct turn turn = { loop, import_alloc(loop->import, 2 * count, sizeof(*turn.now)) };
	struct triga_loop options = {
		.size = sizeof(options),
		.initial = values,
		.carried_count = 2 * count,
		.body = build_iteration,
		.user = &turn,
	};

	if (values && turn.now) {
		turn.next = turn.now + count;
		for (size_t i = 0; i < count; i++) {
			if (loop->fixed[i])
				continue;
			values[i] = carried_value(graph, loop->items[i]);
			values[count + i] = loop->items[i].notes;
		}
		options.condition = loop->test(loop->user, loop->items);
		triga_graph_add_loop(graph, &options, values + 2 * count);
		for (size_t i = 0; i < count; i++) {
			struct item *item = &loop->items[i];

			if (loop->fixed[i])
				continue;
			take_values(item, values + 2 * count, i, count);
			item->value = last_value(graph, item->value, turn.next[i]);
		}
	}
	free(turn.now);
	free(values);
}

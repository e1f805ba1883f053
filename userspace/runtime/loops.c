// SPDX-License-Identifier: MIT
/*
 * The stage before a body writes the first value of each variable to its tensor, and the body
 * writes the next value to another. Between iterations the two trade their storage.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "ir/flow.h"
#include "runtime/loops.h"

/* @link_of: for each output of a node that steers a loop. */
static int add_to_junction(struct workspace *workspace, size_t link, const size_t *link_of,
			   struct arena *arena)
{
	const struct link *links = workspace->stages.links;
	const struct triga_node *node = links[link].value->producer;
	const struct triga_node *loop = node->op == TRIGA_OP_LOOP ? node : node->block;
	size_t before = links[link_of[loop->outputs[0]->index]].writer;
	size_t last = links[link_of[loop->partner->outputs[0]->index]].writer;
	struct junction *end = &workspace->junctions[last];

	workspace->tensors[link].wants_dmabuf = false;
	if (node->op == TRIGA_OP_LOOP) {
		workspace->junctions[before] = (struct junction){ node, link, last + 1 };
	} else if (node->op == TRIGA_OP_END_LOOP) {
		end->node = node;
		end->condition = link;
		end->target = before + 1;
	} else if (node->op == TRIGA_OP_NEXT) {
		end->handovers = arena_grow(arena, end->handovers, end->handover_count,
					    sizeof(*end->handovers));
		if (!end->handovers)
			return -ENOMEM;
		end->handovers[end->handover_count++] =
			(struct handover){ node, link, link_of[node->inputs[0]->index] };
	}
	return 0;
}

int loops_find(struct workspace *workspace, struct arena *arena)
{
	const struct cut *stages = &workspace->stages;
	size_t *link_of = calloc(stages->parts[0].graph->value_count, sizeof(*link_of));
	int err = 0;

	workspace->junctions = arena_alloc(arena, stages->part_count, sizeof(struct junction));
	if (!link_of || !workspace->junctions) {
		free(link_of);
		return out_of_memory();
	}
	for (size_t i = 0; i < stages->link_count; i++)
		link_of[stages->links[i].value->index] = i;
	for (size_t i = 0; i < stages->link_count && !err; i++) {
		if (value_steers_loop(stages->links[i].value))
			err = add_to_junction(workspace, i, link_of, arena);
	}
	free(link_of);
	return err;
}

static int wrong_shape(const struct triga_shape *shape, const struct triga_shape *wanted)
{
	char texts[2][TRIGA_SHAPE_TEXT];

	return triga_fail(-EINVAL, "an iteration gives the shape %s where the loop needs %s",
			  triga_shape_text(shape, texts[0]), triga_shape_text(wanted, texts[1]));
}

/* The body was built for what the variable declares. */
static int reshape(struct triga_tensor *variable, const struct triga_shape *shape)
{
	if (!shape_agrees(variable->declared, shape))
		return wrong_shape(shape, variable->declared);
	if (!triga_shape_equal(shape, &variable->stored.shape))
		tensor_set_shape(variable, shape);
	return 0;
}

static int replace(struct triga_tensor *variable, struct triga_tensor *next)
{
	struct pages pages = variable->pages;

	variable->pages = next->pages;
	variable->stored.data = next->pages.data;
	next->pages = pages;
	next->stored.data = pages.data;
	return reshape(variable, &next->stored.shape);
}

/* The room doubles, so that the time is linear. */
static int make_room(struct triga_tensor *variable, size_t used, size_t more)
{
	struct pages larger = { 0 };
	int err;

	if (variable->pages.bytes >= used + more)
		return 0;
	err = pages_reserve(&larger, 2 * (uint64_t)used + more);
	if (err)
		return err;
	memcpy(larger.data, variable->pages.data, used);
	pages_release(&variable->pages);
	variable->pages = larger;
	variable->stored.data = larger.data;
	return 0;
}

static int append(struct triga_tensor *variable, const struct triga_tensor *rows)
{
	struct triga_shape wanted = variable->stored.shape, shape = rows->stored.shape;
	size_t used = tensor_bytes(variable), more = tensor_bytes(rows);
	int64_t before = wanted.dims[0];
	int err;

	wanted.dims[0] = TRIGA_UNKNOWN;
	if (!shape.rank || !wanted.rank || (before && !shape_agrees(&wanted, &shape)))
		return wrong_shape(&shape, &wanted);
	shape.dims[0] += before;
	err = tensor_check(variable->type, &shape) ?: make_room(variable, used, more);
	if (err)
		return err;
	memcpy((char *)variable->pages.data + used, rows->pages.data, more);
	return reshape(variable, &shape);
}

static int hand_over(struct workspace *workspace, const struct junction *junction)
{
	int err = 0;

	for (size_t i = 0; i < junction->handover_count && !err; i++) {
		const struct handover *handover = &junction->handovers[i];
		struct triga_tensor *variable = &workspace->tensors[handover->to];
		struct triga_tensor *next = &workspace->tensors[handover->from];

		err = handover->next->attrs.next.append ? append(variable, next) :
							  replace(variable, next);
	}
	return err;
}

static int check_may_repeat(const struct workspace *workspace)
{
	if (atomic_load(&workspace->owner.ending))
		return triga_fail(-ECANCELED, "the session has ended");
	if (workspace->loop_timeout_ns > 0 && clock_now() > workspace->loop_deadline)
		return triga_fail(-ETIMEDOUT, "the loop has not ended in time");
	return owner_check_cancel(&workspace->owner);
}

int loops_advance(struct workspace *workspace, size_t done, size_t *next)
{
	const struct junction *junction = &workspace->junctions[done];
	const struct triga_tensor *condition = &workspace->tensors[junction->condition];
	bool ends, goes_on;
	int err;

	*next = done + 1;
	if (!junction->node)
		return 0;
	ends = junction->node->op == TRIGA_OP_END_LOOP;
	/* It is empty in a branch that is not taken. */
	goes_on = tensor_bytes(condition) && *(const char *)condition->pages.data;
	if (goes_on == ends)
		*next = junction->target;
	err = hand_over(workspace, junction);
	if (!err && goes_on && ends)
		err = check_may_repeat(workspace);
	return err ? triga_node_fail(junction->node, err) : 0;
}

// SPDX-License-Identifier: MIT
/*
 * A depth-first walk lowers each vertex after its inputs.
 *
 * TensorFlow 1 has no blocks: a Switch sends a value one of two ways, whatever reads
 * the other is dead, and a Merge takes the input that lives. With a constant predicate
 * the walk does just that. With any other it defers what follows the Switch. At the
 * Merge it then opens a scope for each value of the predicate, and walks those vertices
 * again in each. The vertices between a loop's Enters and Exits are deferred likewise.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/walk.h"

/* Of calls, branches and loops in each other. */
#define MAX_SCOPE_DEPTH 64

struct scope scope_open(const struct scope *parent)
{
	if (parent->depth >= MAX_SCOPE_DEPTH)
		triga_graph_fail(parent->import->graph, -E2BIG,
				 "calls, branches and loops nest deeper than the limit of %d",
				 MAX_SCOPE_DEPTH);
	return (struct scope){ parent->import, parent, parent->depth + 1 };
}

void scope_close(struct scope *scope)
{
	while (scope->results) {
		struct result *result = scope->results;

		scope->results = result->next;
		result->vertex->result = result->shadowed;
		free(result->items);
		free(result);
	}
}

static struct result *add_result(struct scope *scope, struct vertex *vertex)
{
	struct result *result = import_spend(scope->import, 1 + vertex->edge_count) ?
					import_alloc(scope->import, 1, sizeof(*result)) :
					NULL;

	if (!result)
		return NULL;
	*result = (struct result){ vertex, scope, vertex->result, scope->results };
	if (role_of(vertex) == ROLE_EXIT)
		result->enter = vertex->frame->enters;
	vertex->result = result;
	scope->results = result;
	return result;
}

struct item *result_items(struct import *import, struct result *result, size_t count)
{
	if (count > MAX_OUTPUTS)
		triga_graph_fail(import->graph, -E2BIG, "it has %zu outputs, but the limit is %d",
				 count, MAX_OUTPUTS);
	free(result->items);
	result->items = import_spend(import, count) ?
				import_alloc(import, count, sizeof(*result->items)) :
				NULL;
	result->item_count = result->items ? count : 0;
	return result->items;
}

/* The name of @vertex, with room for a port after it. */
static char *copy_name(struct import *import, const struct vertex *vertex)
{
	char *name = import_alloc(import, vertex->name.bytes + sizeof(":65536"), 1);

	return name ? memcpy(name, vertex->name.data, vertex->name.bytes) : NULL;
}

void set_origin(struct import *import, const struct vertex *vertex)
{
	char *name = import_spend(import, vertex->name.bytes / 64) ? copy_name(import, vertex) :
								     NULL;

	if (name)
		triga_graph_set_origin(import->graph, name, vertex->op->name);
	import->origin = vertex;
	free(name);
}

static void name_items(const struct scope *scope, struct result *result)
{
	const struct vertex *vertex = result->vertex;
	char *name;

	if (scope->parent || vertex->nameless || !vertex->needed || !result->item_count)
		return;
	import_spend(scope->import, result->item_count * (vertex->name.bytes / 64));
	if (scope->import->origin != vertex)
		set_origin(scope->import, vertex);
	name = copy_name(scope->import, vertex);
	for (size_t i = 0; name && i < result->item_count; i++) {
		struct item *item = &result->items[i];

		if (i)
			snprintf(name + vertex->name.bytes, sizeof(":65536"), ":%u", (uint16_t)i);
		if (item->kind == ITEM_TENSOR)
			item->value = triga_graph_name(scope->import->graph, item->value, name);
	}
	free(name);
}

static void give(struct import *import, struct result *result, struct item item)
{
	if (result_items(import, result, 1))
		result->items[0] = item;
}

void scope_set(struct scope *scope, struct vertex *vertex, struct item item)
{
	struct result *result = add_result(scope, vertex);

	if (!result)
		return;
	result->state = STATE_DONE;
	give(scope->import, result, item);
	name_items(scope, result);
}

enum state edge_state(struct edge edge)
{
	const struct result *result = edge.from->result;

	if (edge.port < result->item_count && result->items[edge.port].kind == ITEM_DEAD)
		return STATE_DEAD;
	return result->state;
}

struct item edge_item(struct import *import, struct edge edge)
{
	const struct result *result = edge.from->result;

	if (edge.port < result->item_count && result->items[edge.port].kind != ITEM_NONE)
		return result->items[edge.port];
	vertex_fail(import, edge.from, -EOPNOTSUPP,
		    "output %u is read, but does not exist or is not supported", edge.port);
	return (struct item){ 0 };
}

static bool is_back_edge(const struct vertex *vertex, size_t index)
{
	return role_of(vertex) == ROLE_MERGE && index < vertex->input_count &&
	       role_of(vertex->edges[index].from) == ROLE_NEXT_ITERATION;
}

static void inherit(struct result *result, enum state state, const struct result *input)
{
	if (state > result->state)
		result->state = state;
	if (state == STATE_DEFERRED && input->depth > result->depth) {
		result->depth = input->depth;
		result->guard = input->guard;
	}
}

static void inherit_all(struct result *result)
{
	const struct vertex *vertex = result->vertex;

	for (size_t i = 0; i < vertex->edge_count; i++) {
		const struct result *input = vertex->edges[i].from->result;
		bool control = i >= vertex->input_count;
		enum state state = control ? input->state : edge_state(vertex->edges[i]);

		/* That a value is missing matters only to what computes with it. */
		if (state != STATE_UNSUPPORTED || (!control && vertex->needed))
			inherit(result, state, input);
	}
}

static void defer(struct result *result)
{
	if (!result->depth++)
		result->guard = result->vertex;
	result->state = STATE_DEFERRED;
}

static void forward(struct scope *scope, struct result *result, struct edge edge)
{
	if (result->state == STATE_DONE && result->vertex->needed)
		give(scope->import, result, edge_item(scope->import, edge));
}

/* Whether the Switch @vertex is known in @scope to take one *@way. Its last is also the default. */
static bool is_decided(const struct scope *scope, const struct vertex *vertex, uint32_t *way)
{
	struct import *import = scope->import;
	struct edge edge = vertex->edges[1], origin = edge_origin(edge);
	double number;

	for (; scope; scope = scope->parent) {
		*way = scope->way;
		if (scope->predicate.from == origin.from && scope->predicate.port == origin.port &&
		    scope->ways == vertex->ways)
			return true;
	}
	if (edge_state(edge) != STATE_DONE ||
	    !triga_value_scalar(edge_item(import, edge).value, &number))
		return false;
	*way = number >= 0 && number < vertex->ways ? (uint32_t)number : vertex->ways - 1;
	return true;
}

static void settle_switch(struct scope *scope, struct result *result)
{
	const struct vertex *vertex = result->vertex;
	struct edge predicate = vertex->edges[1];
	bool of_loop = role_of(edge_origin(predicate).from) == ROLE_LOOP_CONDITION;
	uint32_t way;

	if (result->state == STATE_DEAD || (result->state == STATE_DEFERRED && of_loop))
		return;
	if (result->state == STATE_DEFERRED || !is_decided(scope, vertex, &way)) {
		defer(result);
		return;
	}
	if (!result_items(scope->import, result, vertex->ways))
		return;
	for (uint32_t i = 0; i < vertex->ways; i++)
		result->items[i].kind = i == way ? ITEM_NONE : ITEM_DEAD;
	if (result->state == STATE_DONE && vertex->needed)
		result->items[way] = edge_item(scope->import, vertex->edges[0]);
}

/* way: the output of the Switch @guard that is tested, against the value of its predicate. */
struct merge {
	const struct scope *scope;
	struct vertex *vertex;
	const struct vertex *guard;
	const struct triga_value *predicate;
	uint32_t way;
};

static struct item take_way(const struct merge *merge)
{
	struct scope branch = scope_open(merge->scope);
	struct item item;

	branch.predicate = edge_origin(merge->guard->edges[1]);
	branch.way = merge->way;
	branch.ways = merge->guard->ways;
	item = scope_require(&branch, (struct edge){ merge->vertex });
	scope_close(&branch);
	return item;
}

static void build_branch(void *user, bool truth, struct item *items);

/* Each way is a choice between itself and the rest. */
static void choose_from(struct merge *merge, struct item *item)
{
	struct import *import = merge->scope->import;

	set_origin(import, merge->vertex);
	if (merge->way == merge->guard->ways - 1)
		*item = take_way(merge);
	else
		add_choice(import,
			   emit_with(import->graph, TRIGA_EQUAL, merge->predicate, merge->way),
			   build_branch, merge, item, 1);
}

static void build_branch(void *user, bool truth, struct item *items)
{
	struct merge rest = *(const struct merge *)user;

	rest.way++;
	if (truth)
		items[0] = take_way(user);
	else
		choose_from(&rest, items);
}

static void lower_choice(struct scope *scope, struct result *result)
{
	struct import *import = scope->import;
	struct merge merge = { scope, result->vertex, result->guard };
	struct edge predicate = merge.guard->edges[1];

	if (edge_state(predicate) == STATE_UNSUPPORTED) {
		result->state = STATE_UNSUPPORTED;
		return;
	}
	set_origin(import, result->vertex);
	merge.predicate = item_tensor(import->graph, edge_item(import, predicate));
	/* Until it is done, each branch makes its own result of the Merge. */
	result->state = STATE_VISITING;
	if (result_items(import, result, 1))
		choose_from(&merge, result->items);
	result->state = STATE_DONE;
}

static void settle_merge(struct scope *scope, struct result *result)
{
	const struct vertex *vertex = result->vertex;
	size_t living = 0, deferred = 0, taken = 0;

	for (size_t i = 0; i < vertex->input_count; i++) {
		enum state state = is_back_edge(vertex, i) ? STATE_DEAD :
							     edge_state(vertex->edges[i]);

		if (state == STATE_DEAD)
			continue;
		inherit(result, state, vertex->edges[i].from->result);
		living++;
		deferred += state == STATE_DEFERRED;
		taken = i;
	}
	if (!living) {
		result->state = STATE_DEAD;
	} else if (result->state == STATE_UNSUPPORTED) {
		return;
	} else if (living > 1 && deferred < living) {
		vertex_fail(scope->import, vertex, -EOPNOTSUPP,
			    "no Switch decides between its inputs");
	} else if (!deferred) {
		forward(scope, result, vertex->edges[taken]);
	} else if (!vertex->frame && !--result->depth) {
		result->state = STATE_DONE;
		if (role_of(result->guard) != ROLE_SWITCH)
			vertex_fail(scope->import, vertex, -EOPNOTSUPP,
				    "no Switch decides between its inputs");
		else if (vertex->needed)
			lower_choice(scope, result);
	}
}

static void settle_enter(struct scope *scope, struct result *result)
{
	const struct vertex *vertex = result->vertex;

	for (const struct scope *outer = scope; outer; outer = outer->parent) {
		if (outer->frame == vertex->frame) {
			forward(scope, result, vertex->edges[0]);
			return;
		}
	}
	if (result->state != STATE_DEAD)
		defer(result);
}

static void settle_exit(struct scope *scope, struct result *result)
{
	if (result->state == STATE_DEAD || (result->state == STATE_DEFERRED && --result->depth))
		return;
	result->state = STATE_DONE;
	if (result->vertex->needed)
		frame_lower(scope, result->vertex);
}

static void settle(struct scope *scope, struct result *result)
{
	const struct vertex *vertex = result->vertex;
	enum role role = role_of(vertex);

	result->state = STATE_DONE;
	if (role != ROLE_MERGE)
		inherit_all(result);
	if (role == ROLE_MERGE)
		settle_merge(scope, result);
	else if (role == ROLE_SWITCH)
		settle_switch(scope, result);
	else if (role == ROLE_ENTER)
		settle_enter(scope, result);
	else if (role == ROLE_EXIT)
		settle_exit(scope, result);
	else if (role == ROLE_NEXT_ITERATION || role == ROLE_LOOP_CONDITION)
		forward(scope, result, vertex->edges[0]);
	else if (result->state == STATE_DONE && !vertex->op)
		result->state = STATE_UNSUPPORTED;
	else if (result->state == STATE_DONE && vertex->needed && vertex->op->lower)
		node_lower(scope, result);
	name_items(scope, result);
}

/* What a scope round this one has deferred, or is waiting for, is new in here. */
static bool is_new(const struct scope *scope, const struct vertex *vertex)
{
	const struct result *result = vertex->result;

	return !result || (result->scope != scope &&
			   (result->state == STATE_DEFERRED || result->state == STATE_VISITING));
}

/* The next vertex that @result waits for, or NULL. An Exit waits for all that enters its loop. */
static struct vertex *next_input(struct result *result)
{
	const struct vertex *vertex = result->vertex;
	struct vertex *enter = result->enter;

	while (result->cursor < vertex->edge_count) {
		size_t index = result->cursor++;

		if (!is_back_edge(vertex, index))
			return vertex->edges[index].from;
	}
	if (enter)
		result->enter = enter->sibling;
	return enter;
}

const struct result *scope_demand(struct scope *scope, struct vertex *vertex)
{
	struct result *result = is_new(scope, vertex) ? add_result(scope, vertex) : NULL;

	while (result && import_spend(scope->import, 1)) {
		struct vertex *input = next_input(result);
		struct result *caller = result;

		if (!input) {
			settle(scope, result);
			result = result->caller;
		} else if (is_new(scope, input)) {
			result = add_result(scope, input);
			if (result)
				result->caller = caller;
		} else if (input->result->state == STATE_VISITING) {
			vertex_fail(scope->import, input, -EINVAL,
				    "the graph has a cycle: this node depends on itself");
		}
	}
	return triga_graph_status(scope->import->graph) ? NULL : vertex->result;
}

struct item scope_require(struct scope *scope, struct edge edge)
{
	if (!scope_demand(scope, edge.from))
		return (struct item){ 0 };
	if (edge_state(edge) == STATE_DONE)
		return edge_item(scope->import, edge);
	if (edge_state(edge) == STATE_UNSUPPORTED)
		report_unsupported(scope->import);
	vertex_fail(scope->import, edge.from, -EOPNOTSUPP,
		    "it is needed outside its branch or loop");
	return (struct item){ 0 };
}

/* SPDX-License-Identifier: MIT */
/* Lowering vertices on demand, and the branches and loops between them. */
#ifndef TRIGA_TENSORFLOW_WALK_H
#define TRIGA_TENSORFLOW_WALK_H

#include "tensorflow/import.h"

enum item_kind {
	ITEM_NONE,
	ITEM_TENSOR,
	ITEM_COMPLEX, /* the value is the real part */
	ITEM_LIST, /* the value holds the elements along its first axis; see ops/list.c */
	ITEM_HANDLE, /* of a TensorArray, whose content goes with its flow; it has no value */
	ITEM_DEAD, /* the output of a Switch that is not taken */
};

/**
 * struct item - What an edge carries.
 * @grows: a list that may be written past its end.
 * @ragged: a list whose elements may differ in length.
 * @notes: what a list remembers of its writes; see ops/list.c.
 */
struct item {
	enum item_kind kind;
	bool grows;
	bool ragged;
	const struct triga_value *value;
	const struct triga_value *imaginary;
	const struct triga_value *notes;
};

/* Of several inputs, the one with the later state decides that of their reader. */
enum state {
	STATE_VISITING,
	STATE_DONE,
	STATE_UNSUPPORTED, /* it depends on an op that has no lowering */
	STATE_DEFERRED, /* it is in a branch or a loop that has not begun */
	STATE_DEAD, /* it is in a branch that is not taken */
};

/**
 * struct result - What one scope has made of one vertex.
 * @shadowed: what a scope round it has.
 * @next: the scope's previous result.
 * @depth: if deferred, how many branches and loops lie between it and the scope.
 * @guard: the Switch or Enter that begins the outermost of those.
 * @caller: while it is visited, the result that waits for it.
 * @cursor: its next edge to visit.
 * @enter: for an Exit, the next Enter of its frame to visit.
 */
struct result {
	struct vertex *vertex;
	const struct scope *scope;
	struct result *shadowed;
	struct result *next;
	enum state state;
	size_t depth;
	const struct vertex *guard;
	struct item *items;
	size_t item_count;
	struct result *caller;
	size_t cursor;
	struct vertex *enter;
};

/**
 * struct scope - The graph, one call of a function, one branch, or one part of a loop.
 * @predicate: in here it chooses output @way of a Switch that has @ways. Its vertex may be NULL.
 * @frame: the loop that has begun; may be NULL.
 * @results: they go when the scope ends.
 */
struct scope {
	struct import *import;
	const struct scope *parent;
	int depth;
	struct edge predicate;
	uint32_t way;
	uint32_t ways;
	const struct frame *frame;
	struct result *results;
};

/* walk.c */

/* It must be closed, even if the graph fails. */
struct scope scope_open(const struct scope *parent);
void scope_close(struct scope *scope);

/* Give @vertex the one output @item. In the graph's own scope it gets its name. */
void scope_set(struct scope *scope, struct vertex *vertex, struct item item);

/* Lower @vertex and all that it depends on. NULL if the graph has failed. */
const struct result *scope_demand(struct scope *scope, struct vertex *vertex);

/* The same for a value that must be there, which it is unless the graph fails. */
struct item scope_require(struct scope *scope, struct edge edge);

/* These two look at an edge whose vertex has been lowered. */
enum state edge_state(struct edge edge);
struct item edge_item(struct import *import, struct edge edge);

/* Room for the outputs of @result; NULL on failure. */
struct item *result_items(struct import *import, struct result *result, size_t count);

/* Let what follows, and any failure, go by the name of @vertex. */
void set_origin(struct import *import, const struct vertex *vertex);

/* blocks.c */

/* The value of a tensor; any other item fails. */
const struct triga_value *item_tensor(struct triga_graph *graph, struct item item);

/* Add a choice between the @count items that @build gives for each truth. */
void add_choice(struct import *import, const struct triga_value *condition,
		void (*build)(void *user, bool truth, struct item *items), void *user,
		struct item *items, size_t count);

/**
 * struct loop - A while loop.
 * @items: the variables: their first values, and afterwards their last.
 * @fixed: for each, whether no iteration changes it.
 * @test: whether to run an iteration on @items.
 * @step: fill in the @next of each variable that is not fixed.
 */
struct loop {
	struct import *import;
	struct item *items;
	bool *fixed;
	size_t count;
	const struct triga_value *(*test)(void *user, const struct item *items);
	void (*step)(void *user, const struct item *items, struct item *next);
	void *user;
};

/* Allocate the two arrays; false on failure. It must be released in any case. */
bool loop_init(struct loop *loop, struct import *import, size_t count);
void loop_add(struct loop *loop);
void loop_release(struct loop *loop);

/* frames.c */

/* Lower the loop that @exit leaves, and give each of its Exits a result in @scope. */
void frame_lower(struct scope *scope, struct vertex *exit);

/* node.c */

/* Call the lowering of a vertex whose inputs are done. */
void node_lower(struct scope *scope, struct result *result);

#endif

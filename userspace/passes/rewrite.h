/* SPDX-License-Identifier: MIT */
/*
 * How passes work: they visit the old graph's nodes in order and build a new
 * graph. Nothing is changed in place, so a rewrite that ignores a second reader
 * can only waste work, never change that reader's input.
 */
#ifndef TRIGA_PASSES_REWRITE_H
#define TRIGA_PASSES_REWRITE_H

#include "passes/passes.h"

struct rewrite {
	const struct triga_graph *old;
	struct triga_graph *graph;
	struct arena arena; /* lives as long as the pass */
	const struct triga_value **map; /* by the old value's index */
	const struct triga_value **inputs; /* room for any old node's inputs, or a draft's */
	void *user;
};

/**
 * struct pass - One rewrite.
 * @visit: returns what takes the place of the node's only output, or NULL to
 *	keep the node. Failure is the new graph's status.
 * @start, @output: optional, for a pass that keeps its own map of values; its
 *	@visit builds everything itself.
 * @pruned: optional; learns which of the nodes that the pass built are left.
 */
struct pass {
	const struct triga_value *(*visit)(struct rewrite *rewrite, const struct triga_node *node);
	void (*start)(struct rewrite *rewrite);
	const struct triga_value *(*output)(struct rewrite *rewrite, const struct triga_value *old);
	void (*pruned)(void *user, const bool *live);
};

int rewrite_run(struct triga_graph **graph, const struct pass *pass, void *user);

/* The same, but @graph stays. */
int rewrite_copy(const struct triga_graph *graph, const struct pass *pass,
		 struct triga_graph **result);

/* Drop the nodes that no output needs. */
int rewrite_prune(struct triga_graph **graph);

/* Zeroed memory; on failure NULL, and the new graph has failed. */
void *rewrite_alloc(struct rewrite *rewrite, size_t count, size_t bytes_each);

/* The new graph's value for @old; NULL for NULL. */
const struct triga_value *rewrite_value(struct rewrite *rewrite, const struct triga_value *old);

/* Let @value stand for @old, and take its label. */
void rewrite_replace(struct rewrite *rewrite, const struct triga_value *old,
		     const struct triga_value *value);

/* Fills rewrite->inputs with the new values for the inputs of @node. */
const struct triga_value **rewrite_inputs(struct rewrite *rewrite, const struct triga_node *node);

#define DRAFT_INPUTS TRIGA_PRODUCT_INPUTS

/* A node of the new graph, to be changed and added again. */
struct draft {
	struct triga_node node;
	const struct triga_value *inputs[DRAFT_INPUTS];
};

/*
 * Draft the node that now computes @old, if the node being visited is its only
 * reader and so may absorb it. Returns its op, else TRIGA_OP_NONE.
 */
enum triga_op draft_producer(struct rewrite *rewrite, const struct triga_value *old,
			     struct draft *draft);
const struct triga_value *draft_add(struct rewrite *rewrite, struct draft *draft);

/* The node that writes @value, if it has that op and kind; else NULL. All take NULL. */
const struct triga_node *made_by(const struct triga_value *value, enum triga_op op);
const struct triga_node *made_by_unary(const struct triga_value *value, enum triga_unary kind);
const struct triga_node *made_by_binary(const struct triga_value *value, enum triga_binary kind);

/*
 * Fold into a drafted conv, deconv or matmul the binary op of @kind with @constant, which is one
 * number or lies along the last axis. False if that cannot be done.
 */
bool fold_into_draft(struct triga_graph *graph, struct draft *draft, enum triga_binary kind,
		     const struct triga_value *constant);

/* Make the integer and scaled ops, in a graph whose layout is settled. */
int passes_find_integers(struct triga_graph **graph);

extern const struct pass simplify_pass;
extern const struct pass activations_pass;
extern const struct pass composites_pass;
extern const struct pass layout_pass;
extern const struct pass fold_pass;

#endif

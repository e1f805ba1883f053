/* SPDX-License-Identifier: MIT */
/* Bringing a model's nodes into a net. */
#ifndef TRAIN_ADOPT_H
#define TRAIN_ADOPT_H

#include "net.h"
#include "nodes.h"

/* The old value is @value transposed by @order, which is put off for as long as can be. */
struct turned {
	const struct triga_value *value;
	int32_t order[TRIGA_MAX_RANK];
};

struct adopted {
	struct turned turned; /* its value may be NULL */
	bool learns; /* it depends on a parameter */
	bool has_shift; /* it is a batch norm's product, whose new value is the whole norm */
};

struct adoption {
	struct triga_net *net;
	struct copy copy;
	struct adopted *values; /* by the old index */
	bool *needs;
	bool trains; /* weights become parameters */
	bool turns; /* transposes are put off */
	int64_t batch; /* what stands for the model's batch of 1; 1 if that stays */
};

static inline struct adopted *adopted_of(const struct adoption *adoption,
					 const struct triga_value *old)
{
	return &adoption->values[triga_value_index(old)];
}

/* Add the needed nodes. The inputs are in the copy's map. */
void adopt_nodes(struct adoption *adoption);

/* Whether @node, whose computed inputs have a batch of 1, would keep the samples of more apart. */
bool batch_can_grow(const struct triga_node *node);

/* Add such a node on copy->inputs, if its operands name the batch's length. Else NULL. */
const struct triga_value *batch_rewrite(struct copy *copy, const struct triga_node *node);

/* The new value for @old, in the old order of axes. */
const struct triga_value *turned_back(struct adoption *adoption, const struct triga_value *old);

/* Let @value, transposed by @order, stand for @old. */
void turned_bind(struct adoption *adoption, const struct triga_value *old,
		 const struct triga_value *value, const int32_t *order);

/* What @order transposes into @old, whose rank is known. A @stand_in is used for @old. */
const struct triga_value *turned_to(struct adoption *adoption, const struct triga_value *old,
				    const struct triga_value *stand_in, const int32_t *order,
				    int rank);

/*
 * Add @node without the transposes before it, if it can do without. copy.inputs has the parameters
 * that stand in for its inputs, and NULL for the others.
 */
bool turned_add(struct adoption *adoption, const struct triga_node *node);

#endif

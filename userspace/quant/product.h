/* SPDX-License-Identifier: MIT */
/* Folding into a conv, deconv or matmul what is done per channel after it. */
#ifndef QUANT_PRODUCT_H
#define QUANT_PRODUCT_H

#include "common/copy.h"

/* What becomes of a value of the old graph. Nodes that take only its shape are no @readers. */
struct use {
	bool needed;
	bool is_output;
	size_t readers;
	const struct triga_node *sole_reader; /* NULL for an output */
	bool rescaled; /* a later node is folded in before it, so its name would mislead */
	const struct triga_value
		*folded_from; /* its node is folded away, and only passes this on */
};

/* Whether @node multiplies an input by constant float weights, and so can have a bias. */
bool product_has_weights(const struct triga_node *node);

/* The length of the last axis of its result. */
int64_t product_channels(const struct triga_node *node);

/*
 * Add the old @node, with its epilogue as nodes of their own. All its inputs but the weights are
 * in copy->inputs. Marks what is folded in @uses, which is by the old value's index.
 */
const struct triga_value *product_fold(struct copy *copy, const struct triga_node *node,
				       struct use *uses);

#endif

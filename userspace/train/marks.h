/* SPDX-License-Identifier: MIT */
/*
 * A mark is a node of a net's graph that stands for different ones in training, in evaluation and
 * in an export. Its result is like its first input.
 */
#ifndef TRAIN_MARKS_H
#define TRAIN_MARKS_H

#include "common/util.h"

#define USUAL_MOMENTUM 0.1f

enum mark_kind {
	MARK_NONE,
	MARK_BATCH_NORM, /* x, scale, bias, mean, variance */
	MARK_DROPOUT, /* x */
	MARK_STOP, /* x */
	MARK_TARGET, /* the target of a loss, or its labels; what is compared with that */
	MARK_ROUNDING, /* x, its range: the lowest and highest number, reversed until one is seen */
	MARK_ROUNDED, /* x, the range of a rounding before it, whose numbers it has only moved */
	MARK_WEIGHTS, /* weights, to be rounded */
};

enum batch_norm_input {
	BATCH_NORM_SCALE = 1,
	BATCH_NORM_BIAS,
	BATCH_NORM_MEAN,
	BATCH_NORM_VARIANCE,
	BATCH_NORM_INPUTS
};

struct mark {
	enum mark_kind kind;
	uint32_t axes; /* of weights: a bit for each that one scale spans */
	float rate; /* of dropout, or the momentum of statistics */
	float epsilon;
};

int marks_register(void);

const struct triga_value *mark_add(struct triga_graph *graph, struct mark mark,
				   const struct triga_value *const *inputs, size_t count);

/* Its kind is MARK_NONE for any other node, and for NULL. */
struct mark mark_of(const struct triga_node *node);

#endif

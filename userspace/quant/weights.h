/* SPDX-License-Identifier: MIT */
/* Weights, the groups in which they share a scale, and their narrow forms. */
#ifndef QUANT_WEIGHTS_H
#define QUANT_WEIGHTS_H

#include "scheme.h"

/* Weights of @shape, in which a group spans the axes from @first to before @end. */
struct grouping {
	struct triga_shape shape;
	int first;
	int end;
};

/* The same as [outer, length, inner]: weight (o, l, i) is in group o * inner + i. */
struct extents {
	int64_t outer;
	int64_t length;
	int64_t inner;
};

struct narrow_weights {
	enum triga_type type;
	struct grouping grouping;
	int64_t taps; /* of a conv's kernel; else 0 */
	const struct triga_scheme *scheme; /* of bytes; NULL for the default */
	void *data; /* int4: two to a byte, the first in the low bits */
	float *scales; /* by group; NULL for float16 */
	int8_t *zeros; /* by group, of @type; NULL if all are 0 */
	double error;
};

/* A bias that joins an int32 sum. Scales are widened where it would not fit. */
struct integer_bias {
	const float *numbers; /* by group */
	float input_scale;
};

/* Which input of @node is constant weights; -1 if none is. */
int weights_input(const struct triga_node *node);

/* A group for each channel of the result. With leading axes, a matmul has that for each matrix. */
struct grouping weights_grouping(const struct triga_node *node);

struct extents grouping_extents(const struct grouping *grouping);

/* Fill in @narrow, which has its type, grouping, taps and scheme. @bias may be NULL. */
int weights_narrow(struct narrow_weights *narrow, const float *weights,
		   const struct integer_bias *bias);
void weights_release(struct narrow_weights *narrow);

#endif

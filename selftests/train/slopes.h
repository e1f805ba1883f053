/* SPDX-License-Identifier: MIT */
/*
 * The gradients of a small formula against its finite differences. An operand is text:
 *
 *	[2,3]			seeded floats from -2 to 2
 *	[2,3] in 0.5 4		the same, between other bounds
 *	[3] = 1 0 2		given floats
 *	int64[2] = 0 1		anything else, in the words of notation.h; it has no gradient
 */
#ifndef SELFTESTS_TRAIN_SLOPES_H
#define SELFTESTS_TRAIN_SLOPES_H

#include "notation.h"

#define FORMULA_OPERANDS 5

typedef const struct triga_value *(*formula_fn)(struct triga_graph *graph,
						const struct triga_value *const *operands);

/* One node, or else what @build makes. */
struct formula {
	int line;
	enum triga_op op;
	const void *attrs;
	size_t attrs_bytes;
	formula_fn build;
	const char *operands[FORMULA_OPERANDS];
};

/* These begin a formula, whose operands follow. */
#define PLAIN(name) __LINE__, TRIGA_OP_##name, NULL, 0, NULL
#define NODE(name, lower, ...)                                                           \
	__LINE__, TRIGA_OP_##name, &(const struct triga_##lower##_attrs){ __VA_ARGS__ }, \
		sizeof(struct triga_##lower##_attrs), NULL
#define BUILT(function) __LINE__, TRIGA_OP_NONE, NULL, 0, function

/*
 * The loss is a seeded weighted sum of the result. Its central differences in float64 must agree
 * with the gradients that come from:
 *
 * - the reference kernels in float64, for all operands together, and for each among constants;
 * - a session on the CPU in float32;
 * - a trainer, which takes the tuned kernels.
 *
 * If not, it prints how.
 */
bool slopes_agree(const struct formula *formula);

/* Add @formula to @graph, on new float32 inputs, which go to @operands. It may fail. */
const struct triga_value *formula_add(struct triga_graph *graph, const struct formula *formula,
				      const struct triga_value *operands[FORMULA_OPERANDS]);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * One node as one line of a test, with tensors in the words of notation.h and NULL for an
 * absent input.
 *
 * A case that succeeds proves more than its own result:
 *
 * - With any input hidden, wholly or in part, the node is still accepted, what is then
 *   claimed of its shape is true, and its canonical attributes give the same result.
 * - With any attribute or int64 element set to an extreme, the node is computed or refused
 *   with a message, and the sanitizers have nothing to say.
 */
#ifndef TRIGA_SELFTESTS_OP_CASE_H
#define TRIGA_SELFTESTS_OP_CASE_H

#include "notation.h"

#define CASE_INPUTS 5

struct case_op {
	enum triga_op op;
	const void *attrs;
	size_t attrs_bytes;
};

#define PLAIN_OP(name) ((struct case_op){ TRIGA_OP_##name })
#define OP(name, lower, ...)                                                                \
	((struct case_op){ TRIGA_OP_##name, &(struct triga_##lower##_attrs){ __VA_ARGS__ }, \
			   sizeof(struct triga_##lower##_attrs) })

/* @expected has the outputs, with ";" between them. */
bool case_gives(struct case_op op, const char *expected, const char *const inputs[CASE_INPUTS]);
bool case_fails(struct case_op op, const char *message, const char *const inputs[CASE_INPUTS]);

/* Add the node to @graph, and return its first output. */
const struct triga_value *case_add(struct triga_graph *graph, struct case_op op,
				   const char *const inputs[CASE_INPUTS]);

#define CASE_LIST(...) ((const char *const[CASE_INPUTS]){ __VA_ARGS__ })
#define assert_gives(op, expected, ...) \
	assert_true(case_gives(op, expected, CASE_LIST(__VA_ARGS__)))
#define assert_fails(op, message, ...) assert_true(case_fails(op, message, CASE_LIST(__VA_ARGS__)))

#endif

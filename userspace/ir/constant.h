/* SPDX-License-Identifier: MIT */
/*
 * The content of constants: immutable, counted, and shared among graphs.
 *
 * A large constant that is derived from others is kept as a recipe and computed
 * only when somebody reads it. Transposed or batch-norm-folded weights thus take
 * no memory, and a second plan, which finds their packed form by id, no time.
 */
#ifndef TRIGA_IR_CONSTANT_H
#define TRIGA_IR_CONSTANT_H

#include "base/digest.h"
#include "ir/graph.h"

#define MAX_RECIPE_INPUTS 5

enum constant_source {
	CONSTANT_COPY,
	CONSTANT_BORROW,
	CONSTANT_MAPPED, /* borrowed from a file, whose pages can be dropped after a read */
};

/* These return NULL, with a message, when memory runs out. */
struct constant *constant_create(const void *data, size_t bytes, enum constant_source source);
struct constant *constant_get(struct constant *constant);
void constant_put(struct constant *constant);

/* The first read of a new, large @constant checks @bytes from its start, which may be more. */
void constant_expect(struct constant *constant, size_t bytes, uint64_t checksum);

/* Check the bytes, and find where they lie: NULL if they have to be computed. */
int constant_locate(struct constant *constant, const void **data);

/* Equal ids mean equal bytes, in this process. */
uint64_t constant_id(const struct constant *constant);

/*
 * The node, outside any graph, that computes @constant, or NULL. A small constant has data, and
 * keeps its recipe only if it is widened from narrower numbers.
 */
const struct triga_node *constant_recipe(const struct constant *constant);

/* What constant_fold() would compute at once, in bytes and operations. */
uint64_t constant_fold_work(const struct triga_node *node);

/* Give the outputs of a static @node on constants their content. */
int constant_fold(const struct triga_node *node);

enum identity {
	BY_CONTENT,
	BY_STAMP, /* of its place in a file, where it has one; that holds for one boot */
};

void constant_set_stamp(struct constant *constant, struct digest stamp);

/* Equal digests mean equal content, in any process. It reads data once, and runs no recipe. */
struct digest constant_digest(struct constant *constant, enum identity identity);

#endif

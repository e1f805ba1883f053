/* SPDX-License-Identifier: MIT */
/* A model, as sessions see it. */
#ifndef TRIGA_RUNTIME_MODEL_H
#define TRIGA_RUNTIME_MODEL_H

#include <stdatomic.h>

#include <triga/ahead.h>

#include "base/pages.h"
#include "runtime/weights.h"

/* Only @holders and @weights change once it is made. */
struct triga_model {
	atomic_size_t holders;
	struct triga_graph *graph;
	struct triga_model *base; /* held, since the graph borrows from it; or NULL */
	const char *format;
	const char **labels; /* in the graph's arena */
	size_t label_count;
	struct pages
		copy; /* of a caller's bytes, or a new compiled form; constants borrow from it */
	struct triga_compiled *compiled; /* one for each file that the graph carries */
	size_t compiled_count;
	struct triga_weight_store weights;
	char name[];
};

/* Hold @model until triga_model_destroy(). */
struct triga_model *model_get(struct triga_model *model);

/* Take the names of classes from the metadata, if it has them. */
int model_find_labels(struct triga_model *model);

/* Unless @err is 0, put the model's name in front of the message. Returns @err. */
int model_result(const struct triga_model *model, int err);

#endif

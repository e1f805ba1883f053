/* SPDX-License-Identifier: MIT */
/* Refusing a graph that is too large before any of its memory is taken. */
#ifndef TRIGA_IR_FOOTPRINT_H
#define TRIGA_IR_FOOTPRINT_H

#include "ir/graph.h"

/* -E2BIG if the constants in use, the inputs and the outputs are past TRIGA_MAX_MODEL_BYTES. */
int footprint_check_limit(const struct triga_graph *graph);

/* -ENOMEM if those, unless @graph is NULL, and @scratch_bytes pass the memory and swap. */
int footprint_check_machine(const struct triga_graph *graph, uint64_t scratch_bytes);

#endif

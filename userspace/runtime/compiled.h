/* SPDX-License-Identifier: MIT */
/* A model's compiled forms: reading them, and choosing one for a session. */
#ifndef TRIGA_RUNTIME_COMPILED_H
#define TRIGA_RUNTIME_COMPILED_H

#include <triga/ahead.h>

#include "runtime/plan.h"

/* The metadata of a compiled form. */
#define COMPILED_TARGET "target"
#define COMPILED_PRECISION "precision"

const char *compiled_precision_name(uint32_t precision);

/* Read the files that the model's graph carries. One that is too new only has a problem. */
int compiled_open(struct triga_model *model, bool verify);
void compiled_close(struct triga_model *model);

/* Whether the model, or a compiled form of it, has a program in the driver's format. */
bool compiled_is_for(const struct triga_model *model, const struct triga_device_ops *ops);

/*
 * Find the @graph that a session is to run: the first compiled form that fits, or else the
 * model's own. Backends are told why theirs do not fit, in words that live in @arena.
 */
int compiled_choose(struct workspace *workspace, const struct triga_session_options *options,
		    struct arena *arena, const struct triga_graph **graph);

#endif

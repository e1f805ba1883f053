/* SPDX-License-Identifier: MIT */
/* Stages: the parts of a model that are planned one by one, since shapes depend on data. */
#ifndef TRIGA_SCHED_STAGES_H
#define TRIGA_SCHED_STAGES_H

#include "sched/cut.h"

/*
 * Cut the nodes that the results need into one stage or more. A stage becomes
 * static given the shapes of its inputs, and the content of those that are
 * folded or decide a shape.
 */
int stages_cut(const struct ends *ends, struct arena *arena, struct cut *cut);

#endif

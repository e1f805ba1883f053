/* SPDX-License-Identifier: MIT */
/* Finding the best way to use several devices. */
#ifndef TRIGA_RUNTIME_CONTEST_H
#define TRIGA_RUNTIME_CONTEST_H

#include "runtime/plan.h"

/*
 * Plan @stage by the best strategy.
 * @models: of the workspace's candidates.
 * @budget_ns: for trials; 0 trusts the models.
 * @sound: false if an alternative failed, and the choice should not be kept.
 */
int contest_hold(struct workspace *workspace, const struct subgraph *stage,
		 const struct device_model *models, int64_t budget_ns, bool *sound,
		 struct plan **result);

#endif

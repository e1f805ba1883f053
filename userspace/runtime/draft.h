/* SPDX-License-Identifier: MIT */
/* A plan in the making: its graph, and the place of each node. Nothing is compiled yet. */
#ifndef TRIGA_RUNTIME_DRAFT_H
#define TRIGA_RUNTIME_DRAFT_H

#include "runtime/plan.h"

struct draft {
	struct plan *plan; /* owned, until somebody takes it */
	struct arena arena; /* for what the plan does not keep */
	struct triga_graph *graph;
	struct candidates candidates; /* in the strategy's order */
	struct ends ends; /* of @graph; a result is NULL where no node writes it */
	struct placement placement;
	bool has_pieces; /* of ops that were split */
};

/* Make the optimised graph of @stage, for its inputs as they are now. */
int draft_begin(struct draft *draft, struct workspace *workspace, const struct subgraph *stage);

/* Lower, split and place it. */
int draft_place(struct draft *draft, const struct strategy *strategy);

/* Give the plan a job for each part of @cut, which is made from the placement. */
int draft_make_jobs(struct draft *draft, const struct cut *cut);

/* After draft_begin(), even if that has failed. */
void draft_end(struct draft *draft);

/* What the models of @strategy expect of a plan by it. */
int draft_forecast(struct workspace *workspace, const struct subgraph *stage,
		   const struct strategy *strategy, struct forecast *forecast);

#endif

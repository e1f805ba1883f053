// SPDX-License-Identifier: MIT
/* A short list, searched from the plan that was used last. */
#include "runtime/cache.h"

static void take_out(struct plan_cache *cache, struct plan *plan)
{
	*(plan->newer ? &plan->newer->older : &cache->newest) = plan->older;
	*(plan->older ? &plan->older->newer : &cache->oldest) = plan->newer;
	cache->count--;
}

static void put_first(struct plan_cache *cache, struct plan *plan)
{
	plan->newer = NULL;
	plan->older = cache->newest;
	*(plan->older ? &plan->older->newer : &cache->oldest) = plan;
	cache->newest = plan;
	cache->count++;
}

int cache_select(struct plan_cache *cache, struct workspace *workspace,
		 const struct subgraph *stage, size_t limit)
{
	struct plan *plan = cache->newest;
	int err = 0;

	while (plan && !plan_fits(plan))
		plan = plan->older;
	if (plan) {
		take_out(cache, plan);
	} else {
		trace_planning_begin(workspace);
		err = plan_choose(workspace, stage, &plan);
		trace_planning_end(workspace, err);
	}
	if (err)
		return err;
	put_first(cache, plan);
	/* Only now, so that the new plan has found the old ones' packed weights. */
	cache_shrink(cache, limit);
	return 0;
}

void cache_shrink(struct plan_cache *cache, size_t count)
{
	while (cache->oldest && cache->count > count) {
		struct plan *plan = cache->oldest;

		take_out(cache, plan);
		plan_destroy(plan);
	}
}

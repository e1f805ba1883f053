// SPDX-License-Identifier: MIT
/* A binary heap. Unlike qsort(), it allocates nothing, and sorts no more than is taken. */
#include "ir/ops/ranking.h"

static bool precedes(const struct ranking *ranking, struct ranked a, struct ranked b)
{
	int order = wide_compare(ranking->type, a.key, b.key);

	if (!order)
		return a.index < b.index;
	return ranking->smallest ? order < 0 : order > 0;
}

/* Put @item at @place, or as far below it as it belongs. */
static void sink(struct ranking *ranking, int64_t place, struct ranked item)
{
	struct ranked *items = ranking->items;

	for (int64_t child = 2 * place + 1; child < ranking->count; child = 2 * place + 1) {
		if (child + 1 < ranking->count && precedes(ranking, items[child + 1], items[child]))
			child++;
		if (!precedes(ranking, items[child], item))
			break;
		items[place] = items[child];
		place = child;
	}
	items[place] = item;
}

void ranking_order(struct ranking *ranking)
{
	for (int64_t place = ranking->count / 2 - 1; place >= 0; place--)
		sink(ranking, place, ranking->items[place]);
}

struct ranked ranking_take(struct ranking *ranking)
{
	struct ranked first = ranking->items[0];

	ranking->count--;
	sink(ranking, 0, ranking->items[ranking->count]);
	return first;
}

// SPDX-License-Identifier: MIT
/* Keeping the best boxes in the room that the caller has. */
#include "detect.h"

static bool is_worse(const struct triga_box *a, const struct triga_box *b)
{
	if (a->score != b->score)
		return a->score < b->score;
	if (a->output != b->output)
		return a->output > b->output;
	return a->candidate != b->candidate ? a->candidate > b->candidate : a->label > b->label;
}

/* Put @box into the hole at @place of @heap, or below it. */
static void sink(struct triga_box *heap, size_t count, size_t place, struct triga_box box)
{
	for (size_t child = 2 * place + 1; child < count; child = 2 * place + 1) {
		child += child + 1 < count && is_worse(&heap[child + 1], &heap[child]);
		if (!is_worse(&heap[child], &box))
			break;
		heap[place] = heap[child];
		place = child;
	}
	heap[place] = box;
}

static void make_heap(struct ranking *ranking)
{
	for (size_t i = ranking->count / 2; i-- > 0;)
		sink(ranking->boxes, ranking->count, i, ranking->boxes[i]);
}

void ranking_add(struct ranking *ranking, const struct triga_box *box)
{
	if (ranking->count < ranking->room) {
		ranking->boxes[ranking->count++] = *box;
		if (ranking->count == ranking->room)
			make_heap(ranking);
		return;
	}
	ranking->dropped++;
	if (ranking->room && is_worse(&ranking->boxes[0], box))
		sink(ranking->boxes, ranking->count, 0, *box);
}

void ranking_sort(struct ranking *ranking)
{
	make_heap(ranking);
	for (size_t count = ranking->count; count-- > 1;) {
		struct triga_box last = ranking->boxes[count];

		ranking->boxes[count] = ranking->boxes[0];
		sink(ranking->boxes, count, 0, last);
	}
}

/* SPDX-License-Identifier: MIT */
/* Taking items in the order of their keys, from a binary heap in the caller's memory. */
#ifndef TRIGA_IR_OPS_RANKING_H
#define TRIGA_IR_OPS_RANKING_H

#include "ir/element.h"

struct ranked {
	union wide key;
	int64_t index;
};

/* The largest key comes first, or the @smallest; of equal keys, the lowest index. */
struct ranking {
	struct ranked *items;
	int64_t count;
	enum triga_type type;
	bool smallest;
};

/* Call it once the items are filled in. */
void ranking_order(struct ranking *ranking);

/* Remove the first item; there must be one. */
struct ranked ranking_take(struct ranking *ranking);

#endif

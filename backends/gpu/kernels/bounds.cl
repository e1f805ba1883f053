// SPDX-License-Identifier: MIT
/*
 * Looks for an index out of range. Each searcher takes every args.searchers-th tuple, or report
 * of the dispatch before, and writes a report: a struct gpu_check. The last dispatch has one
 * searcher.
 */
#define ARGS gather_args
#define BUFFERS(X)                 \
	X(WRITE, 0, int4, reports) \
	X(READ, 1, int, indices)   \
	X(READ, 2, int4, earlier)

#include "dialect.h"
#include "gather.h"

DECLARE_KERNEL;

#include "indices.h"
#include "walk.h"

KERNEL
{
	int4 report = make_int4(0);

	if (ITEM >= args.searchers)
		return;
	for (int i = ITEM; i < args.reports; i += args.searchers) {
		int4 other = earlier[i];

		report = report.x != 0 ? report : other;
	}
	for (int i = ITEM; args.reports == 0 && i < args.items; i += args.searchers) {
		int tuple_at = args.offsets.z + CALL(offsets_of, i, 0, args.rank).z;

		for (int place = 0; place < args.depth; place++) {
			if (CALL(picked_position, tuple_at, place) < 0 && report.x == 0)
				report = make_int4(1, CALL(load_index, tuple_at, place),
						   args.indexed[place].x);
		}
	}
	reports[ITEM] = report;
}

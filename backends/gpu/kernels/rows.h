/* SPDX-License-Identifier: MIT */
#ifndef GPU_KERNELS_ROWS_H
#define GPU_KERNELS_ROWS_H

#include "shared.h"

#define ROWS_KIND 1
#define ROWS_SUM 0
#define ROWS_PRODUCT 1
#define ROWS_MAX 2
#define ROWS_FIND 3 /* the maximum's index, as an int64 */
#define ROWS_SOFTMAX 4
#define ROWS_NORM 5

#define ROWS_TEAM 2
#define TEAM_ALONE 0
#define TEAM_LANES 1
#define TEAM_GROUP 2

#define ROWS_PHASE 3
#define PHASE_WHOLE 0
#define PHASE_PIECES 1 /* writes each piece's statistics to slot 0 */
#define PHASE_JOIN 2 /* reads them from slot 4 */

/* An item of a row is four elements, which are dense in the source and the result. */
#define ROWS_QUADS 4

/* The tensors are the result, the source, the scale and the bias. */
struct rows_args {
	int4 lengths[9]; /* the axes that a row spans, and then those that count the rows */
	int4 strides[9];
	int4 offsets; /* -1 for an absent scale or bias */
	int row_rank;
	int rank;
	int rows;
	int items; /* of a row */
	int pieces; /* of a row */
	int piece_items;
	int teams;
	int lanes; /* threads of a team */
	int spacing; /* between their numbers */
	float polarity; /* -1 turns a maximum into a minimum */
	float factor; /* of a reduction; -1 finds the first index and 1 the last */
	float epsilon;
	int variant; /* log-softmax, or a norm about zero */
};

#endif

// SPDX-License-Identifier: MIT
/* Dealing rows out to threads: see kernels/rows.cl. */
#include <math.h>

#include "rows.h"

#define MOST_THREADS 256

/* So many neighbouring threads should read neighbouring memory. */
#define COALESCED 32

/* A thread's share of a piece. The bound above also keeps the error of its sum small. */
#define FEWEST_ITEMS 16
#define MOST_ITEMS 2048

/* How many threads keep the device busy. Where it does not tell its size, guess from its kind. */
static int64_t busy_threads(const struct gpu_traits *traits)
{
	if (traits->features & GPU_SOFTWARE)
		return 4096;
	return 1024 * (int64_t)(traits->units ?: traits->features & GPU_UNIFIED_MEMORY ? 16 : 128);
}

static int power_of_two_within(int64_t limit)
{
	return 1 << (63 - __builtin_clzll(max64(min64(limit, MOST_THREADS), 1)));
}

static int choose_lanes(const struct gpu_traits *traits, const struct rows_args *args, int threads,
			bool side_by_side)
{
	int64_t busy = busy_threads(traits);
	int64_t wanted = DIV_ROUND_UP(busy, args->rows);

	/* Here barriers cost more than idle threads do. */
	if (!(traits->features & GPU_FAST_SHARED) && args->rows >= busy / 64)
		return 1;
	if (side_by_side)
		return power_of_two_within(min64(min64(wanted, args->items / 4),
						 threads / min64(args->rows, COALESCED)));
	if (args->items < 8)
		return 1;
	wanted = max64(max64(wanted, COALESCED), args->items / FEWEST_ITEMS);
	return power_of_two_within(min64(min64(wanted, args->items / 2), threads));
}

static void choose_pieces(const struct gpu_traits *traits, struct rows_args *args)
{
	int64_t wanted = DIV_ROUND_UP(busy_threads(traits), (int64_t)args->rows * args->lanes);
	int64_t share = DIV_ROUND_UP(args->items, wanted * args->lanes);

	args->pieces = 1;
	args->piece_items = args->items;
	/* A second dispatch must be worth its start. */
	if (args->items <= 4 * FEWEST_ITEMS * args->lanes)
		return;
	share = min64(max64(share, FEWEST_ITEMS), MOST_ITEMS);
	/* Each piece's team may read the statistics of all pieces. */
	share = max64(share, (int64_t)sqrt(args->items) / args->lanes);
	args->piece_items = min64(share * args->lanes, args->items);
	args->pieces = DIV_ROUND_UP((int64_t)args->items, args->piece_items);
}

static void form_teams(const struct gpu_planner *planner, struct rows_args *args, bool side_by_side,
		       int32_t *constants)
{
	int threads = power_of_two_within(planner->traits->group_threads);

	args->lanes = choose_lanes(planner->traits, args, threads, side_by_side);
	args->spacing = side_by_side ? threads / args->lanes : 1;
	constants[GROUP_THREADS] = threads;
	constants[ROWS_TEAM] = TEAM_LANES;
	if (args->lanes == 1) {
		constants[GROUP_THREADS] = gpu_plain_threads(planner->traits);
		constants[ROWS_TEAM] = TEAM_ALONE;
	} else if (args->spacing == 1 && args->lanes >= COALESCED &&
		   planner->variant & GPU_SUBGROUPS) {
		constants[GROUP_THREADS] = args->lanes;
		constants[ROWS_TEAM] = TEAM_GROUP;
	}
	choose_pieces(planner->traits, args);
}

static bool have_quads(const struct gpu_row_work *work, const struct gpu_axes *row,
		       const struct gpu_axes *rows)
{
	int first = work->kind >= ROWS_SOFTMAX ? ROWS_RESULT : ROWS_SOURCE;

	for (int i = first; i <= ROWS_SOURCE; i++) {
		if (!gpu_axes_have_quads(row, i, work->tensors[i].view.offset) ||
		    !gpu_axes_aligned(rows, 0, i))
			return false;
	}
	return work->kind != ROWS_FIND;
}

static void emit_phase(struct gpu_planner *planner, struct gpu_launch *launch,
		       struct rows_args *args, int phase, int64_t teams)
{
	int64_t share = DIV_ROUND_UP(max64(args->piece_items, args->pieces), args->lanes);

	args->teams = teams;
	launch->constants[ROWS_PHASE] = phase;
	launch->groups = DIV_ROUND_UP(teams * args->lanes, launch->constants[GROUP_THREADS]);
	launch->trips = 3 * share * (1 + args->row_rank) + MOST_THREADS;
	gpu_emit(planner, launch);
}

static void emit_phases(struct gpu_planner *planner, struct gpu_launch *launch,
			struct gpu_row_work *work)
{
	struct rows_args *args = &work->args;
	int64_t teams = (int64_t)args->rows * args->pieces;
	struct gpu_launch pieces = *launch, join = *launch;
	struct gpu_tensor partial;

	if (args->pieces == 1) {
		emit_phase(planner, launch, args, PHASE_WHOLE, teams);
		return;
	}
	partial = gpu_scratch(planner, teams * sizeof(float[2]));
	pieces.slots[ROWS_RESULT] = &partial;
	emit_phase(planner, &pieces, args, PHASE_PIECES, teams);
	join.slots[ROWS_TENSORS] = &partial;
	emit_phase(planner, &join, args, PHASE_JOIN,
		   work->kind >= ROWS_SOFTMAX ? teams : args->rows);
}

void gpu_emit_rows(struct gpu_planner *planner, struct gpu_row_work *work)
{
	const struct triga_shape *shape = &work->tensors[ROWS_SOURCE].shape;
	struct triga_view views[ROWS_TENSORS];
	struct rows_args *args = &work->args;
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_rows,
		.name = work->name,
		.constants[ROWS_KIND] = work->kind,
		.args = args,
		.args_bytes = sizeof(*args),
	};
	struct gpu_axes row, rows;
	bool side_by_side;

	for (int i = 0; i < ROWS_TENSORS; i++) {
		views[i] = work->tensors[i].view;
		args->offsets[i] = work->tensors[i].storage ? views[i].offset : -1;
		launch.slots[i] = &work->tensors[i];
	}
	row = gpu_axes_of(shape, work->axes, 0, views, ROWS_TENSORS);
	rows = gpu_axes_of(shape, ~work->axes, 0, views, ROWS_TENSORS);
	side_by_side = rows.axis[0].length > 1 && llabs(rows.axis[0].strides[ROWS_SOURCE]) <
							  llabs(row.axis[0].strides[ROWS_SOURCE]);
	launch.constants[ROWS_QUADS] = have_quads(work, &row, &rows);
	if (launch.constants[ROWS_QUADS])
		gpu_axes_widen(&row);
	args->row_rank = gpu_axes_write(&row, args->lengths, args->strides);
	args->rank = row.rank +
		     gpu_axes_write(&rows, args->lengths + row.rank, args->strides + row.rank);
	args->rows = gpu_axes_elements(&rows);
	args->items = gpu_axes_elements(&row);
	form_teams(planner, args, side_by_side, launch.constants);
	emit_phases(planner, &launch, work);
}

// SPDX-License-Identifier: MIT
/*
 * The matrix product behind convolutions, matmuls and attention.
 *
 * A tile of the output stays in registers while one panel of B and a few rows
 * of A stream past. A is not packed: broadcasting from six rows costs no more
 * than from one. While a panel is in use the next is fetched, a share in each
 * tile, so weights that come from memory arrive behind the arithmetic.
 */
#include "simd.h"

#ifdef MULTIPLIES_BY_LANE
#define STEPS_PER_FETCH LANES
#else
#define STEPS_PER_FETCH 2
#endif

/* So many lines in those steps bring the next panel in three tiles, if it is as wide as this. */
SIMD_INLINE size_t fetches_for(size_t vectors)
{
	return (STEPS_PER_FETCH * vectors * sizeof(vec) / CACHE_LINE + 2) / 3;
}

/* Where the walk down the rows of one panel stands. */
struct walk {
	const float *a;
	size_t line_left;
	const float *b;
	size_t columns; /* of this panel */
	const float *bias;
	const float *residual;
	float *out;
	uintptr_t fetch;
	size_t fetch_step;
};

/*
 * A panel of one vector gives a tile too few sums to fill the pipes. So within a line it takes
 * twice the rows, and finds the second half by its distance from the first: pointers would spill.
 */
#if FEW_VARIANTS || defined(MULTIPLIES_BY_LANE) || defined(HAS_FEW_POINTERS)
#define HAS_TALL_TILE false
#else
#define HAS_TALL_TILE true
#endif
#define TALL_ROWS (2 * TILE_ROWS)

typedef vec tile_sums[TALL_ROWS][PANEL_VECTORS];

struct rows {
	const float *starts[TILE_ROWS];
	ptrdiff_t second_half;
};

SIMD_INLINE void multiply_step(tile_sums sums, const struct rows *a, size_t k, const float *b,
			       int rows, int vectors)
{
	vec weights[PANEL_VECTORS];

	for_unrolled(int v = 0; v < vectors; v++)
		weights[v] = vec_load(b + (size_t)v * LANES);
	for_unrolled(int row = 0; row < rows; row++) {
		vec factor =
			vec_splat(a->starts[row % TILE_ROWS][k + row / TILE_ROWS * a->second_half]);

		for_unrolled(int v = 0; v < vectors; v++)
			sums[row][v] = vec_accumulate(sums[row][v], factor, weights[v]);
	}
}

#ifdef MULTIPLIES_BY_LANE
/* One load serves a row for all steps. */
SIMD_INLINE void multiply_steps(tile_sums sums, const struct rows *a, size_t k, const float *b,
				int rows, int vectors)
{
	vec factors[TILE_ROWS];

	for_unrolled(int row = 0; row < rows; row++)
		factors[row] = vec_load_lanes(a->starts[row] + k);
	for_unrolled(int step = 0; step < LANES; step++, b += PANEL) {
		for_unrolled(int v = 0; v < vectors; v++) {
			vec weights = vec_load(b + (size_t)v * LANES);

			for_unrolled(int row = 0; row < rows; row++)
				sums[row][v] = vec_accumulate(
					sums[row][v], vec_splat(factors[row][step]), weights);
		}
	}
}
#else
SIMD_INLINE void multiply_steps(tile_sums sums, const struct rows *a, size_t k, const float *b,
				int rows, int vectors)
{
	multiply_step(sums, a, k, b, rows, vectors);
	multiply_step(sums, a, k + 1, b + PANEL, rows, vectors);
}
#endif

/* @last: how many lanes of the last vector are columns. */
SIMD_INLINE void finish_tile(const struct gemm_args *args, struct walk *walk, tile_sums sums,
			     int rows, int vectors, size_t last)
{
	const struct epilogue *epilogue = &args->epilogue;
	ptrdiff_t out_stride = args->out_stride;
	float *out = walk->out;

	if (walk->residual) {
		for_unrolled(int row = 0; row < rows; row++) {
			const float *residual = walk->residual + row * epilogue->residual_stride;

			for_unrolled(int v = 0; v < vectors; v++)
				sums[row][v] += vec_load_last(residual + (size_t)v * LANES,
							      v == vectors - 1 ? last : LANES);
		}
		walk->residual += rows * epilogue->residual_stride;
	}
	if (epilogue->clamps) {
		for_unrolled(int row = 0; row < rows; row++) {
			for_unrolled(int v = 0; v < vectors; v++)
				sums[row][v] =
					vec_clamp(sums[row][v], epilogue->low, epilogue->high);
		}
	}
	for_unrolled(int row = 0; row < rows; row++, out += out_stride) {
		for_unrolled(int v = 0; v < vectors; v++)
			vec_store_last(out + (size_t)v * LANES, sums[row][v],
				       v == vectors - 1 ? last : LANES);
	}
	walk->out = out;
}

SIMD_INLINE void next_rows(const struct gemm_args *args, struct walk *walk, const float **starts,
			   int rows)
{
	const float *a = walk->a;
	size_t left = walk->line_left;

	if (rows > TILE_ROWS || left > (size_t)rows) {
		for_unrolled(int row = 0; row < rows; row++, a += args->a_stride) {
			if (row < TILE_ROWS)
				starts[row] = a;
		}
		left -= rows;
	} else {
		for_unrolled(int row = 0; row < rows; row++) {
			starts[row] = a;
			a += args->a_stride;
			if (!--left) {
				a += args->line_gap;
				left = args->line_rows;
			}
		}
	}
	walk->a = a;
	walk->line_left = left;
}

SIMD_INLINE void multiply_tile(const struct gemm_args *args, struct walk *walk, int rows,
			       int vectors)
{
	size_t last = walk->columns - (size_t)(vectors - 1) * LANES;
	size_t depth = args->depth, fetch_step = walk->fetch_step;
	tile_sums sums;
	struct rows a = { .second_half = TILE_ROWS * args->a_stride };
	uintptr_t fetch = walk->fetch;
	const float *b = walk->b;

	next_rows(args, walk, a.starts, rows);
	if (rows >= TILE_ROWS - 1)
		fetch_tile(args, walk->out, walk->residual, rows, vectors);
	for_unrolled(int row = 0; row < rows; row++) {
		for_unrolled(int v = 0; v < vectors; v++)
			sums[row][v] = vec_load(walk->bias + (size_t)v * LANES);
	}
	for (size_t segment = 0; segment < args->segments; segment++) {
		size_t k = args->segment_offsets[segment];
		size_t end = k + depth;

		for (size_t odd = depth % STEPS_PER_FETCH; odd; odd--) {
			multiply_step(sums, &a, k++, b, rows, vectors);
			b += PANEL;
		}
		for (; k != end; k += STEPS_PER_FETCH, b += STEPS_PER_FETCH * PANEL) {
			for_unrolled(size_t i = 0; i < fetches_for(vectors);
				     i++, fetch += fetch_step)
				__builtin_prefetch((const void *)fetch, 0, 2);
			multiply_steps(sums, &a, k, b, rows, vectors);
		}
	}
	walk->fetch = fetch;
	/* Only products of few rows have low tiles, which so need no second copy of their end. */
	if (HAS_WHOLE_VARIANTS && rows >= TILE_ROWS - 1 && last == LANES)
		finish_tile(args, walk, sums, rows, vectors, LANES);
	else
		finish_tile(args, walk, sums, rows, vectors, last);
}

SIMD_INLINE bool has_tile(int rows, int vectors)
{
	if (vectors > PANEL_VECTORS)
		return false;
	if (ONE_LOOP)
		return rows == 1 || (rows == TILE_ROWS && vectors == PANEL_VECTORS);
	return rows <= TILE_ROWS || (HAS_TALL_TILE && rows == TALL_ROWS);
}

SIMD_INLINE void multiply_tiles(const struct gemm_args *args, struct walk *shared, size_t count,
				int rows, int vectors)
{
	struct walk walk = *shared;

	if (!has_tile(rows, vectors))
		return;
	for (; count; count--)
		multiply_tile(args, &walk, rows, vectors);
	*shared = walk;
}

typedef void (*tiles_fn)(const struct gemm_args *args, struct walk *walk, size_t count);

#define DEFINE_TILES(rows, vectors)                                                           \
	static void tiles_##rows##x##vectors(const struct gemm_args *args, struct walk *walk, \
					     size_t count)                                    \
	{                                                                                     \
		multiply_tiles(args, walk, count, rows, vectors);                             \
	}
#define DEFINE_ROW(rows) \
	DEFINE_TILES(rows, 1) DEFINE_TILES(rows, 2) DEFINE_TILES(rows, 3) DEFINE_TILES(rows, 4)
#define TABLE_ROW(rows)                                                                \
	{                                                                              \
		tiles_##rows##x1, tiles_##rows##x2, tiles_##rows##x3, tiles_##rows##x4 \
	}

DEFINE_ROW(1)
DEFINE_ROW(2)
DEFINE_ROW(3)
DEFINE_ROW(4)
DEFINE_ROW(5)
DEFINE_ROW(6)
DEFINE_TILES(12, 1)

/* By rows and vectors, less one. Those beyond this set's tile are empty. */
static const tiles_fn tile_functions[6][4] = {
	TABLE_ROW(1), TABLE_ROW(2), TABLE_ROW(3), TABLE_ROW(4), TABLE_ROW(5), TABLE_ROW(6),
};

_Static_assert(TILE_ROWS <= 6 && PANEL_VECTORS <= 4, "the table lacks this set's tile");
_Static_assert(!HAS_TALL_TILE || TALL_ROWS == 12, "there is no such tall tile");
_Static_assert(MAX_PANEL % PANEL == 0, "strips of columns would cut this set's panels");

/* A whole panel's bias, so that tiles need not look where it ends or whether there is one. */
SIMD_INLINE const float *panel_bias(const float *bias, size_t column, size_t columns,
				    float spare[PANEL])
{
	static const float zeros[PANEL];

	if (!bias)
		return zeros;
	if (columns == PANEL)
		return bias + column;
	memset(spare, 0, PANEL * sizeof(float));
	return memcpy(spare, bias + column, columns * sizeof(float));
}

/* Rows are dealt evenly: 49 are 4 * 6 + 5 * 5, so every tile can fill the pipes. */
SIMD_INLINE void multiply_rows(const struct gemm_args *args, struct walk *walk, size_t rows,
			       size_t vectors)
{
	size_t tiles = (rows + TILE_ROWS - 1) / TILE_ROWS;
	size_t short_rows = (rows + tiles - 1) / tiles - 1, tall_tiles = rows - short_rows * tiles;

	tile_functions[short_rows][vectors - 1](args, walk, tall_tiles);
	if (tall_tiles < tiles)
		tile_functions[short_rows - 1][vectors - 1](args, walk, tiles - tall_tiles);
}

/* For a set that has only whole tiles and single rows. */
SIMD_INLINE void multiply_rows_plainly(const struct gemm_args *args, struct walk *walk,
				       size_t vectors)
{
	size_t rows = args->rows, whole = vectors == PANEL_VECTORS ? rows / TILE_ROWS : 0;

	tile_functions[TILE_ROWS - 1][PANEL_VECTORS - 1](args, walk, whole);
	tile_functions[0][vectors - 1](args, walk, rows - whole * TILE_ROWS);
}

static void multiply_lines(const struct gemm_args *args, struct walk *walk)
{
	for (size_t left = args->rows, rows; left; left -= rows) {
		rows = left < walk->line_left ? left : walk->line_left;
		tiles_12x1(args, walk, rows / TALL_ROWS);
		if (rows % TALL_ROWS) {
			multiply_rows(args, walk, rows % TALL_ROWS, 1);
		} else if (!walk->line_left) {
			walk->a += args->line_gap;
			walk->line_left = args->line_rows;
		}
	}
}

void KERNEL(gemm)(const struct gemm_args *args)
{
	size_t tiles = (args->rows + TILE_ROWS - 1) / TILE_ROWS;
	size_t next_bytes = args->b_next_bytes ? args->b_next_bytes : PANEL * sizeof(float);
	size_t fetches = fetches_for(PANEL_VECTORS) * tiles;
	size_t fetch_step = (STEPS_PER_FETCH * next_bytes + fetches - 1) / fetches;
	const float *residual = args->epilogue.residual;
	const float *b = args->b;
	float spare[PANEL];

	for (size_t column = 0; column < args->columns; column += PANEL, b += args->panel_stride) {
		bool is_last = column + PANEL >= args->columns;
		size_t columns = is_last ? args->columns - column : PANEL;
		size_t vectors = (columns + LANES - 1) / LANES;
		struct walk walk = {
			.a = args->a,
			.line_left = args->line_rows - args->line_start,
			.b = b,
			.columns = columns,
			.bias = panel_bias(args->epilogue.bias, column, columns, spare),
			.residual = residual ? residual + column : NULL,
			.out = args->out + column,
			.fetch = (uintptr_t)(is_last ? args->b_next : b + args->panel_stride),
			.fetch_step = fetch_step < CACHE_LINE ? fetch_step : CACHE_LINE,
		};

		/* A lone tile waits for memory all the time, and a second stream would slow it. */
		if (tiles == 1 && !args->b_next_bytes) {
			walk.fetch = (uintptr_t)b + LOOK_AHEAD_BYTES;
			walk.fetch_step = fetch_step;
		}
		if (HAS_TALL_TILE && vectors == 1 && args->line_rows >= TALL_ROWS)
			multiply_lines(args, &walk);
		else if (ONE_LOOP)
			multiply_rows_plainly(args, &walk, vectors);
		else
			multiply_rows(args, &walk, args->rows, vectors);
	}
}

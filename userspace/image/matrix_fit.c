// SPDX-License-Identifier: MIT
/*
 * Fitting a matrix to pairs of points. Each pair gives two linear equations in the matrix's free
 * entries, which are solved by their normal equations. Both sets of points are first centred and
 * scaled to a size of 1, without which those would lose half their digits.
 */
#include "util.h"

#define MOST_UNKNOWNS 8
#define LEAST_PIVOT 1e-12

/* The last column is the right side. */
struct system {
	int unknowns;
	double rows[MOST_UNKNOWNS][MOST_UNKNOWNS + 1];
};

static struct triga_matrix normaliser(const struct triga_point *points, size_t count)
{
	struct triga_point mean = { 0 };
	struct triga_matrix matrix;
	double spread = 0;

	for (size_t i = 0; i < count; i++) {
		mean.x += points[i].x / (double)count;
		mean.y += points[i].y / (double)count;
	}
	for (size_t i = 0; i < count; i++)
		spread += hypot(points[i].x - mean.x, points[i].y - mean.y) / (double)count;
	triga_matrix_identity(&matrix);
	triga_matrix_translate(&matrix, -mean.x, -mean.y);
	triga_matrix_scale(&matrix, 1 / spread, 1 / spread);
	return matrix;
}

static void add_equation(struct system *system, const double factors[MOST_UNKNOWNS], double result)
{
	for (int i = 0; i < system->unknowns; i++) {
		for (int j = 0; j < system->unknowns; j++)
			system->rows[i][j] += factors[i] * factors[j];
		system->rows[i][MOST_UNKNOWNS] += factors[i] * result;
	}
}

static void add_pair(struct system *system, enum triga_warp kind, struct triga_point from,
		     struct triga_point to)
{
	double x = from.x, y = from.y;

	if (kind == TRIGA_WARP_SIMILARITY) {
		add_equation(system, (double[MOST_UNKNOWNS]){ x, -y, 1, 0 }, to.x);
		add_equation(system, (double[MOST_UNKNOWNS]){ y, x, 0, 1 }, to.y);
	} else {
		add_equation(system, (double[]){ x, y, 1, 0, 0, 0, -x * to.x, -y * to.x }, to.x);
		add_equation(system, (double[]){ 0, 0, 0, x, y, 1, -x * to.y, -y * to.y }, to.y);
	}
}

/* Gauss and Jordan's elimination; normal equations need no choice of pivots. */
static bool solve(struct system *system, double least_pivot, double solution[MOST_UNKNOWNS])
{
	for (int i = 0; i < system->unknowns; i++) {
		const double *pivot_row = system->rows[i];

		if (!(pivot_row[i] > least_pivot))
			return false;
		for (int other = 0; other < system->unknowns; other++) {
			double factor = other == i ? 0 : system->rows[other][i] / pivot_row[i];

			for (int j = 0; j <= MOST_UNKNOWNS; j++)
				system->rows[other][j] -= factor * pivot_row[j];
		}
	}
	for (int i = 0; i < system->unknowns; i++)
		solution[i] = system->rows[i][MOST_UNKNOWNS] / system->rows[i][i];
	return true;
}

static struct triga_matrix matrix_of(enum triga_warp kind, const double *s)
{
	if (kind == TRIGA_WARP_SIMILARITY)
		return (struct triga_matrix){
			{ { s[0], -s[1], s[2] }, { s[1], s[0], s[3] }, { 0, 0, 1 } }
		};
	return (struct triga_matrix){
		{ { s[0], s[1], s[2] }, { s[3], s[4], s[5] }, { s[6], s[7], 1 } }
	};
}

/* Make the last entry 1, as other libraries do, unless that would divide by nothing. */
static void rescale(struct triga_matrix *matrix)
{
	double last = matrix->m[2][2];

	for (int i = 0; i < 9 && fabs(last) > LEAST_PIVOT; i++)
		matrix->m[i / 3][i % 3] /= last;
}

int triga_matrix_fit(struct triga_matrix *matrix, enum triga_warp kind,
		     const struct triga_point *from, const struct triga_point *to, size_t count)
{
	struct system system = { .unknowns = 4 + 2 * (int)(kind & 3) };
	double solution[MOST_UNKNOWNS] = { 0 };
	struct triga_matrix first, last, fitted, inverse;

	if ((unsigned int)kind > TRIGA_WARP_PERSPECTIVE)
		return FAIL(-EINVAL, "the kind of warp is unknown");
	if (!from || !to || count < (size_t)system.unknowns / 2)
		return FAIL(-EINVAL, "this kind of warp needs at least %d pairs of points",
			    system.unknowns / 2);
	first = normaliser(from, count);
	last = normaliser(to, count);
	for (size_t i = 0; i < count; i++) {
		struct triga_point pair[] = { from[i], to[i] };

		triga_matrix_apply(&first, &pair[0], 1);
		triga_matrix_apply(&last, &pair[1], 1);
		add_pair(&system, kind, pair[0], pair[1]);
	}
	if (solve(&system, LEAST_PIVOT * (double)count, solution)) {
		fitted = matrix_of(kind, solution);
		inverse = fitted;
		if (!triga_matrix_invert(&inverse) && !triga_matrix_invert(&last)) {
			triga_matrix_then(&first, &fitted);
			triga_matrix_then(&first, &last);
			rescale(&first);
			*matrix = first;
			return 0;
		}
	}
	return FAIL(-EDOM,
		    "the points decide no warp: they coincide, lie on a line or are not finite");
}

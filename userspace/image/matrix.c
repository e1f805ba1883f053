// SPDX-License-Identifier: MIT
/* Building matrices from steps, and using them. */
#include "util.h"

/* A determinant that is so small beside its terms is only their rounding. */
#define SINGULAR 1e-13

void triga_matrix_identity(struct triga_matrix *matrix)
{
	*matrix = (struct triga_matrix){ { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } } };
}

void triga_matrix_then(struct triga_matrix *matrix, const struct triga_matrix *next)
{
	struct triga_matrix product = { 0 };

	for (int row = 0; row < 3; row++) {
		for (int column = 0; column < 3; column++) {
			for (int k = 0; k < 3; k++)
				product.m[row][column] += next->m[row][k] * matrix->m[k][column];
		}
	}
	*matrix = product;
}

void triga_matrix_translate(struct triga_matrix *matrix, double x, double y)
{
	triga_matrix_then(matrix,
			  &(struct triga_matrix){ { { 1, 0, x }, { 0, 1, y }, { 0, 0, 1 } } });
}

void triga_matrix_scale(struct triga_matrix *matrix, double x, double y)
{
	triga_matrix_then(matrix,
			  &(struct triga_matrix){ { { x, 0, 0 }, { 0, y, 0 }, { 0, 0, 1 } } });
}

void triga_matrix_rotate(struct triga_matrix *matrix, double degrees, double x, double y)
{
	double radians = fmod(degrees, 360) * M_PI / 180, sine = sin(radians),
	       cosine = cos(radians);

	if (fmod(degrees, 90) == 0) {
		sine = nearbyint(sine);
		cosine = nearbyint(cosine);
	}
	triga_matrix_translate(matrix, -x, -y);
	triga_matrix_then(matrix,
			  &(struct triga_matrix){
				  { { cosine, -sine, x }, { sine, cosine, y }, { 0, 0, 1 } } });
}

int triga_matrix_invert(struct triga_matrix *matrix)
{
	double determinant = 0, terms = 0;
	struct triga_matrix inverse;
	bool finite = true;

	for (int row = 0; row < 3; row++) {
		const double *next = matrix->m[(row + 1) % 3], *last = matrix->m[(row + 2) % 3];

		for (int column = 0; column < 3; column++)
			inverse.m[column][row] = next[(column + 1) % 3] * last[(column + 2) % 3] -
						 next[(column + 2) % 3] * last[(column + 1) % 3];
		determinant += matrix->m[row][0] * inverse.m[0][row];
		terms += fabs(matrix->m[row][0]) *
			 (fabs(next[1] * last[2]) + fabs(next[2] * last[1]));
	}
	for (int row = 0; row < 3; row++) {
		for (int column = 0; column < 3; column++) {
			inverse.m[row][column] /= determinant;
			finite &= !!isfinite(inverse.m[row][column]);
		}
	}
	if (!finite || !(fabs(determinant) > SINGULAR * terms))
		return FAIL(-EDOM, "the matrix is not finite, or has no inverse");
	*matrix = inverse;
	return 0;
}

void triga_matrix_apply(const struct triga_matrix *matrix, struct triga_point *points, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		double moved[3];

		for (int row = 0; row < 3; row++)
			moved[row] = matrix->m[row][0] * points[i].x +
				     matrix->m[row][1] * points[i].y + matrix->m[row][2];
		points[i] = (struct triga_point){ moved[0] / moved[2], moved[1] / moved[2] };
	}
}

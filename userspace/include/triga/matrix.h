/* SPDX-License-Identifier: MIT */
/*
 * Matrices for warps; link with libtriga-image. As in OpenCV, x runs to the right and y down, and
 * the centre of pixel (i, j) is the point (i, j).
 */
#ifndef TRIGA_MATRIX_H
#define TRIGA_MATRIX_H

#include <triga/base.h>

struct triga_point {
	double x;
	double y;
};

/** struct triga_matrix - Takes (x, y) to (u / w, v / w), where (u, v, w) is @m times (x, y, 1). */
struct triga_matrix {
	double m[3][3];
};

/** triga_matrix_identity() - Make @matrix leave each point where it is. */
TRIGA_API void triga_matrix_identity(struct triga_matrix *matrix);

/** triga_matrix_then() - Let @next follow what @matrix does. Both may be the same. */
TRIGA_API void triga_matrix_then(struct triga_matrix *matrix, const struct triga_matrix *next);

/** triga_matrix_translate() - Let a shift follow what @matrix does. */
TRIGA_API void triga_matrix_translate(struct triga_matrix *matrix, double x, double y);

/** triga_matrix_scale() - Let a scaling about (0, 0) follow what @matrix does. */
TRIGA_API void triga_matrix_scale(struct triga_matrix *matrix, double x, double y);

/** triga_matrix_rotate() - Let a clockwise turn about (@x, @y) follow what @matrix does. */
TRIGA_API void triga_matrix_rotate(struct triga_matrix *matrix, double degrees, double x, double y);

/**
 * triga_matrix_invert() - Replace @matrix by the one that undoes it.
 *
 * Return: -EDOM if there is none; @matrix is then unchanged.
 */
TRIGA_API int triga_matrix_invert(struct triga_matrix *matrix);

/** triga_matrix_apply() - Move @count @points, in place. */
TRIGA_API void triga_matrix_apply(const struct triga_matrix *matrix, struct triga_point *points,
				  size_t count);

/**
 * enum triga_warp - What a fitted matrix may do.
 * @TRIGA_WARP_SIMILARITY: shift, turn and scale evenly, as to align a face. From 2 points on.
 * @TRIGA_WARP_AFFINE: also stretch, shear and mirror. From 3 points on.
 * @TRIGA_WARP_PERSPECTIVE: also tilt. From 4 points on.
 */
enum triga_warp {
	TRIGA_WARP_SIMILARITY,
	TRIGA_WARP_AFFINE,
	TRIGA_WARP_PERSPECTIVE,
};

/**
 * triga_matrix_fit() - Find the matrix that takes @from to @to, by least squares.
 *
 * Return: -EDOM if the points do not decide it, as when they lie on one line.
 */
TRIGA_API int triga_matrix_fit(struct triga_matrix *matrix, enum triga_warp kind,
			       const struct triga_point *from, const struct triga_point *to,
			       size_t count);

#endif

// SPDX-License-Identifier: MIT
/*
 * The way back to the source. Each side of a box is a line in the source too, so the source's
 * rectangle is cut by the four (Sutherland and Hodgman). Moving the corners instead would fail for
 * a box across a perspective's horizon, and give too large a box where a turned one is clipped.
 */
#include "detect.h"

/* A cut adds one corner to a convex polygon. With rounding, it may add one for every two. */
#define MAX_CORNERS 20
/* In pixels: what is narrower is only the rounding of a box that touches the source. */
#define SLIVER 1e-6

struct polygon {
	struct triga_point corners[MAX_CORNERS];
	size_t count;
};

/* The matrices have pixel edges at whole numbers, unlike the mapping's. */
struct way {
	struct triga_matrix to_source, to_target;
	struct triga_rect source;
};

static int way_read(struct way *way, const struct triga_mapping *theirs)
{
	struct triga_mapping mapping;
	int err = triga_options_read(&mapping, sizeof(mapping), theirs, "the mapping");

	if (err)
		return err;
	if (!mapping.source.width || !mapping.source.height)
		return FAIL(-EINVAL, "the mapping is NULL, or has not been filled in");
	way->source = mapping.source;
	triga_matrix_identity(&way->to_source);
	triga_matrix_translate(&way->to_source, -0.5, -0.5);
	triga_matrix_then(&way->to_source, &mapping.to_source);
	triga_matrix_translate(&way->to_source, 0.5, 0.5);
	way->to_target = way->to_source;
	if (triga_matrix_invert(&way->to_target))
		return FAIL(-EDOM, "the mapping's matrix is not finite, or has no inverse");
	return 0;
}

static double product(const double row[3], struct triga_point point)
{
	return row[0] * point.x + row[1] * point.y + row[2];
}

/* Keep the part of @polygon where, in the target, @sign * w * (coordinate @axis - @side) >= 0. */
static void cut(struct polygon *polygon, const struct triga_matrix *to_target, int axis,
		double side, double sign)
{
	struct polygon whole = *polygon;
	double line[3];

	for (int i = 0; i < 3; i++)
		line[i] = sign * (to_target->m[axis][i] - side * to_target->m[2][i]);
	polygon->count = 0;
	for (size_t i = 0; i < whole.count; i++) {
		struct triga_point from = whole.corners[i],
				   to = whole.corners[(i + 1) % whole.count];
		double here = product(line, from), there = product(line, to);
		bool inside = here >= 0, next_inside = there >= 0;

		if (inside)
			polygon->corners[polygon->count++] = from;
		if (inside != next_inside) {
			double part = here / (here - there);

			polygon->corners[polygon->count++] =
				(struct triga_point){ from.x + part * (to.x - from.x),
						      from.y + part * (to.y - from.y) };
		}
	}
}

/* Returns whether anything is left of @box. */
static bool move_box(const struct way *way, struct triga_box *box)
{
	double x = way->source.x, y = way->source.y;
	double end_x = x + way->source.width, end_y = y + way->source.height;
	double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;

	if (!box_is_finite(box) || box->left >= box->right || box->top >= box->bottom)
		return false;
	/* A matrix means the same as its negative, and a warp samples both sides of its horizon. */
	for (int sign = -1; sign <= 1; sign += 2) {
		struct polygon part = { { { x, y }, { end_x, y }, { end_x, end_y }, { x, end_y } },
					4 };

		cut(&part, &way->to_target, 0, box->left, sign);
		cut(&part, &way->to_target, 0, box->right, -sign);
		cut(&part, &way->to_target, 1, box->top, sign);
		cut(&part, &way->to_target, 1, box->bottom, -sign);
		for (size_t i = 0; i < part.count; i++) {
			left = fmin(left, part.corners[i].x);
			top = fmin(top, part.corners[i].y);
			right = fmax(right, part.corners[i].x);
			bottom = fmax(bottom, part.corners[i].y);
		}
	}
	box->left = fmax(left, x);
	box->top = fmax(top, y);
	box->right = fmin(right, end_x);
	box->bottom = fmin(bottom, end_y);
	return box->right - box->left > SLIVER && box->bottom - box->top > SLIVER;
}

int triga_boxes_to_source(const struct triga_mapping *mapping, struct triga_box *boxes,
			  size_t *count)
{
	size_t kept = 0;
	struct way way;
	int err = boxes_check(boxes, count);

	if (!err)
		err = way_read(&way, mapping);
	if (err)
		return err;
	for (size_t i = 0; i < *count; i++) {
		struct triga_box box = boxes[i];

		if (move_box(&way, &box))
			boxes[kept++] = box;
	}
	*count = kept;
	return 0;
}

int triga_points_to_source(const struct triga_mapping *mapping, struct triga_point *points,
			   size_t count)
{
	struct way way;
	int err = way_read(&way, mapping);

	if (err)
		return err;
	if (count && !points)
		return FAIL(-EINVAL, "the points are NULL");
	triga_matrix_apply(&way.to_source, points, count);
	return 0;
}

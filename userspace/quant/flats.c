// SPDX-License-Identifier: MIT
/*
 * Far below 0, SiLU, GELU and hard swish are flat, and a sigmoid is so at both ends. A tensor that
 * only such functions read needs no steps there. To find that part of its range, its readers are
 * copied onto a constant of points along it, where the builder folds them.
 */
#include "common/copy.h"
#include "palette.h"
#include "job.h"

#define POINTS 2048
/* An eighth of a step of the function's result. */
#define FLATNESS (1.0f / 2048)

/* How many of the points at each end of a range give the same as that end. */
struct flat {
	int below;
	int above;
};

static bool may_trim(const struct tensor *tensor)
{
	return tensor->histogram && !tensor->histogram->not_finite && tensor->source == tensor &&
	       tensor_is_rounded(tensor) && tensor->map_readers == tensor->readers;
}

static float point_at(struct range range, int index)
{
	return (float)(range.low + range_span(range) * index / (POINTS - 1));
}

static const struct triga_value *add_points(struct copy *copy, struct range range)
{
	float points[POINTS];

	for (int i = 0; i < POINTS; i++)
		points[i] = point_at(range, i);
	return copy_data(copy, TRIGA_FLOAT32, TRIGA_SHAPE(POINTS), points);
}

static void narrow_flat(struct flat *flat, const float *results)
{
	float lowest = INFINITY, highest = -INFINITY, tolerance;
	int below = 0, above = 0;

	for (int i = 0; i < POINTS; i++) {
		lowest = fminf(lowest, results[i]);
		highest = fmaxf(highest, results[i]);
	}
	tolerance = isfinite(highest - lowest) ? (highest - lowest) * FLATNESS : 0;
	while (below < flat->below && fabsf(results[below + 1] - results[0]) <= tolerance)
		below++;
	while (above < flat->above &&
	       fabsf(results[POINTS - 2 - above] - results[POINTS - 1]) <= tolerance)
		above++;
	*flat = (struct flat){ below, above };
}

static void follow(const struct job *job, struct copy *copy, const struct tensor *tensor,
		   struct flat *flats)
{
	const struct triga_node *node = triga_value_producer(tensor->value);
	const struct triga_value **value = &copy->map[tensor - job->tensors];

	if (may_trim(tensor)) {
		*value = add_points(copy, tensor->histogram->seen);
		flats[tensor - job->tensors] = (struct flat){ POINTS - 1, POINTS - 1 };
	} else if (tensor->role == ROLE_ALIAS) {
		*value = copy->map[tensor->root - job->tensors];
	} else if (tensor->role == ROLE_MAP && may_trim(tensor->source)) {
		*value = copy_node(copy, node, copy_inputs(copy, node),
				   triga_node_input_count(node), NULL);
		if (*value && !tensor->inner)
			narrow_flat(&flats[tensor->source - job->tensors],
				    triga_value_peek(*value));
	}
}

static void trim(struct range *range, const struct flat *flat)
{
	struct range whole = *range;

	if (flat->below + flat->above >= POINTS - 1)
		return;
	range->low = fminf(point_at(whole, flat->below), 0);
	range->high = fmaxf(point_at(whole, POINTS - 1 - flat->above), 0);
}

int flats_trim(struct job *job)
{
	struct flat *flats = calloc(job->tensor_count + 1, sizeof(*flats));
	struct copy copy;
	int err = flats ? palette_begin_copy(&copy, job->graph) : fail_no_memory();

	if (!err) {
		for_each_tensor(tensor, job)
			follow(job, &copy, tensor, flats);
		err = copy_finish(&copy, NULL, NULL);
	}
	for_each_tensor(tensor, job) {
		if (!err && may_trim(tensor))
			trim(&tensor->histogram->seen, &flats[tensor - job->tensors]);
	}
	free(flats);
	return err;
}

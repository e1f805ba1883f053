// SPDX-License-Identifier: MIT
/* SSD's prior boxes, detection output and normalisation, made of primitives. */
#include <errno.h>
#include <math.h>

#include "common/emit.h"
#include "common/ssd.h"

#define SAME_RATIO 1e-6f
#define USUAL_VARIANCE 0.1f
#define ROW_LENGTH 7

#define JOIN_ON(graph, along, ...)                                                              \
	TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &(struct triga_concat_attrs){ .axis = (along) }, \
		       __VA_ARGS__)

static const struct triga_value *shaped(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *dims)
{
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x, dims);
}

static const struct triga_value *part(struct triga_graph *graph, const struct triga_value *x,
				      int axis, int64_t start, int64_t end)
{
	return emit_slice(graph, x, axis, EMIT_INTS(graph, start), EMIT_INTS(graph, end));
}

static const struct triga_value *as_float(struct triga_graph *graph, const struct triga_value *x)
{
	return emit_cast(graph, x, TRIGA_FLOAT32);
}

static const struct triga_value *floats(struct triga_graph *graph, const float *numbers,
					const struct triga_shape *shape)
{
	return triga_graph_add_constant(graph, TRIGA_FLOAT32, shape, numbers, 0);
}

void ssd_add_shape(struct ssd_priors *priors, float height, float width)
{
	if (priors->shape_count < SSD_MAX_SHAPES) {
		priors->shapes[priors->shape_count][0] = height;
		priors->shapes[priors->shape_count][1] = width;
	}
	priors->shape_count++;
}

void ssd_add_shapes(struct ssd_priors *priors, float least, float most, const float *ratios,
		    size_t ratio_count)
{
	ssd_add_shape(priors, least, least);
	if (most)
		ssd_add_shape(priors, sqrtf(least * most), sqrtf(least * most));
	for (size_t i = 0; i < ratio_count; i++)
		ssd_add_shape(priors, least / sqrtf(ratios[i]), least * sqrtf(ratios[i]));
}

size_t ssd_distinct_ratios(const float *given, size_t count, bool flip,
			   float ratios[SSD_MAX_SHAPES])
{
	size_t found = 0;

	for (size_t i = 0; i < count && found + flip < SSD_MAX_SHAPES; i++) {
		bool seen = fabsf(given[i] - 1) < SAME_RATIO;

		for (size_t other = 0; other < found; other++)
			seen |= fabsf(given[i] - ratios[other]) < SAME_RATIO;
		if (seen)
			continue;
		ratios[found++] = given[i];
		if (flip)
			ratios[found++] = 1 / given[i];
	}
	return found;
}

const struct triga_value *emit_ssd_pair(struct triga_graph *graph, float height, float width)
{
	return floats(graph, (const float[]){ height, width }, TRIGA_SHAPE(2));
}

const struct triga_value *emit_ssd_pair_if_set(struct triga_graph *graph, float height, float width)
{
	return height > 0 && width > 0 ? emit_ssd_pair(graph, height, width) : NULL;
}

static bool are_positive(const float *numbers, size_t count)
{
	while (count && numbers[count - 1] > 0)
		count--;
	return !count;
}

void ssd_set_sizes(struct triga_graph *graph, struct ssd_priors *priors,
		   const struct ssd_sizes *sizes)
{
	size_t variances = sizes->variance_count;

	if (sizes->most_count && sizes->most_count != sizes->least_count)
		triga_graph_fail(graph, -EINVAL, "it has %zu minimal sizes, but %zu maximal ones",
				 sizes->least_count, sizes->most_count);
	if (variances > 1 && variances != 4)
		triga_graph_fail(graph, -EINVAL, "it has %zu variances, but needs 1 or 4",
				 variances);
	if (!are_positive(sizes->least, sizes->least_count) ||
	    !are_positive(sizes->most, sizes->most_count) ||
	    !are_positive(sizes->ratios, sizes->ratio_count))
		triga_graph_fail(graph, -EINVAL, "its sizes and aspect ratios must be above 0");
	for (size_t i = 0; i < sizes->least_count; i++)
		ssd_add_shapes(priors, truncf(sizes->least[i]),
			       i < sizes->most_count ? truncf(sizes->most[i]) : 0, sizes->ratios,
			       sizes->ratio_count);
	for (size_t i = 0; i < 4; i++)
		priors->variances[i] = variances ? sizes->variances[i % variances] : USUAL_VARIANCE;
}

static const struct triga_value *within_image(struct triga_graph *graph,
					      const struct triga_value *boxes)
{
	return emit_with(graph, TRIGA_MIN, emit_with(graph, TRIGA_MAX, boxes, 0), 1);
}

/* The cells' centres along one side, in the places of a box that are on that side: 0 elsewhere. */
static const struct triga_value *centres(struct triga_graph *graph, const struct ssd_priors *priors,
					 const struct triga_value *step, int side)
{
	static const float places[2][4] = { { 0, 1, 0, 1 }, { 1, 0, 1, 0 } };
	const struct triga_value *x =
		emit_positions(graph, emit_element(graph, priors->cells, side), 3 - side);

	x = emit_with(graph, TRIGA_ADD, as_float(graph, x), priors->offset);
	x = emit_binary(graph, TRIGA_MUL, x, emit_element(graph, step, side));
	return emit_binary(graph, TRIGA_MUL, x, floats(graph, places[side], TRIGA_SHAPE(4)));
}

const struct triga_value *emit_ssd_priors(struct triga_graph *graph,
					  const struct ssd_priors *priors)
{
	const struct triga_value *image = as_float(graph, priors->image);
	const struct triga_value *row = EMIT_INTS(graph, 1, 1, -1);
	const struct triga_value *step, *boxes, *variances;
	float corners[SSD_MAX_SHAPES][4];

	if (!priors->shape_count || priors->shape_count > SSD_MAX_SHAPES) {
		triga_graph_fail(graph, -EINVAL, "it has %zu boxes a cell, but needs 1 to %d",
				 priors->shape_count, SSD_MAX_SHAPES);
		return NULL;
	}
	for (size_t i = 0; i < priors->shape_count; i++) {
		for (int place = 0; place < 4; place++)
			corners[i][place] =
				priors->shapes[i][!(place % 2)] / (place < 2 ? -2.f : 2.f);
	}
	if (priors->step)
		step = as_float(graph, priors->step);
	else
		step = emit_binary(graph, TRIGA_DIV, image, as_float(graph, priors->cells));
	boxes = centres(graph, priors, step, 0);
	boxes = emit_binary(graph, TRIGA_ADD, boxes, centres(graph, priors, step, 1));
	boxes = emit_binary(graph, TRIGA_ADD, boxes,
			    floats(graph, corners[0], TRIGA_SHAPE(priors->shape_count, 4)));
	boxes = emit_binary(graph, TRIGA_DIV, boxes,
			    emit_gather(graph, image, 0, EMIT_INTS(graph, 1, 0, 1, 0)));
	if (priors->clip)
		boxes = within_image(graph, boxes);
	variances = floats(graph, priors->variances, TRIGA_SHAPE(4));
	variances = emit_broadcast(graph, variances, emit_shape(graph, boxes));
	boxes = shaped(graph, boxes, row);
	return JOIN_ON(graph, 1, boxes, shaped(graph, variances, row));
}

/* From @offsets [..., priors, 4], which have met their variances, and @priors [1, priors, 4]. */
static const struct triga_value *decode(struct triga_graph *graph, enum ssd_coding coding,
					const struct triga_value *offsets,
					const struct triga_value *priors)
{
	const struct triga_value *low = part(graph, priors, -1, 0, 2);
	const struct triga_value *high = part(graph, priors, -1, 2, 4);
	const struct triga_value *size = emit_binary(graph, TRIGA_SUB, high, low);
	const struct triga_value *centre, *shift, *half;

	if (coding == SSD_CORNER_SIZE)
		offsets = emit_binary(graph, TRIGA_MUL, offsets, JOIN_ON(graph, -1, size, size));
	if (coding != SSD_CENTRE_SIZE)
		return emit_binary(graph, TRIGA_ADD, offsets, priors);
	centre = emit_with(graph, TRIGA_MUL, emit_binary(graph, TRIGA_ADD, low, high), 0.5);
	shift = emit_binary(graph, TRIGA_MUL, part(graph, offsets, -1, 0, 2), size);
	centre = emit_binary(graph, TRIGA_ADD, shift, centre);
	half = emit_unary(graph, TRIGA_EXP, part(graph, offsets, -1, 2, 4));
	half = emit_binary(graph, TRIGA_MUL, half, emit_with(graph, TRIGA_MUL, size, 0.5));
	low = emit_binary(graph, TRIGA_SUB, centre, half);
	return JOIN_ON(graph, -1, low, emit_binary(graph, TRIGA_ADD, centre, half));
}

/* [images, 1 or classes, priors, 4] */
static const struct triga_value *find_boxes(struct triga_graph *graph,
					    const struct ssd_detection *detection,
					    const struct triga_value *offsets,
					    const struct triga_value *priors,
					    const struct triga_value *images_and_priors)
{
	const struct triga_value *rest =
		EMIT_INTS(graph, detection->box_per_class ? detection->classes : 1, 4);
	const struct triga_value *variances;

	offsets = shaped(graph, offsets, EMIT_JOIN(graph, images_and_priors, rest));
	offsets = triga_graph_add_transpose(graph, offsets, (const int32_t[]){ 0, 2, 1, 3 }, 4);
	rest = emit_element(graph, images_and_priors, 1);
	rest = EMIT_JOIN(graph, rest, EMIT_INTS(graph, 4));
	priors = shaped(graph, priors,
			EMIT_JOIN(graph, EMIT_INTS(graph, detection->variances ? -1 : 2), rest));
	if (detection->variances)
		variances = floats(graph, detection->variances, TRIGA_SHAPE(4));
	else
		variances = part(graph, priors, 0, 1, 2);
	offsets = emit_binary(graph, TRIGA_MUL, offsets, variances);
	return decode(graph, detection->coding, offsets, part(graph, priors, 0, 0, 1));
}

/* The first @most along the last axis, or all if that is negative: values and indices. */
static void take_top(struct triga_graph *graph, const struct triga_value *x, int64_t most,
		     bool smallest, const struct triga_value *top[2])
{
	struct triga_topk_attrs attrs = { .axis = -1, .smallest = smallest };
	const struct triga_value *count = emit_dim(graph, x, -1);

	if (most >= 0)
		count = emit_with(graph, TRIGA_MIN, count, (double)most);
	triga_graph_add_node(graph, TRIGA_OP_TOPK, &attrs, sizeof(attrs), TRIGA_INPUTS(x, count),
			     top);
}

/* The best boxes of each class but the background: [images, classes, candidates, ROW_LENGTH]. */
static const struct triga_value *list_candidates(struct triga_graph *graph,
						 const struct ssd_detection *detection,
						 const struct triga_value *boxes,
						 const struct triga_value *scores)
{
	bool has_background = detection->background >= 0 &&
			      detection->background < detection->classes;
	const struct triga_value *classes =
		emit_positions(graph, EMIT_INTS(graph, detection->classes - has_background), 0);
	const struct triga_value *images = emit_positions(graph, emit_dim(graph, scores, 0), 2);
	const struct triga_value *top[2], *places, *form, *labels;

	if (has_background) {
		places = emit_with(graph, TRIGA_LESS, classes, detection->background);
		classes = emit_select(graph, places, classes,
				      emit_with(graph, TRIGA_ADD, classes, 1));
	}
	take_top(graph, emit_gather(graph, scores, 1, classes), detection->candidates, false, top);
	classes = emit_column(graph, classes, 1);
	places = images;
	if (detection->box_per_class)
		places = emit_binary(graph, TRIGA_ADD,
				     emit_with(graph, TRIGA_MUL, images, detection->classes),
				     classes);
	places = emit_binary(graph, TRIGA_MUL, places, emit_dim(graph, scores, 2));
	places = emit_binary(graph, TRIGA_ADD, places, top[1]);
	boxes = emit_gather(graph, shaped(graph, boxes, EMIT_INTS(graph, -1, 4)), 0, places);
	scores = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, top[0], EMIT_INTS(graph, 3));
	form = emit_shape(graph, scores);
	images = shaped(graph, as_float(graph, images), EMIT_INTS(graph, -1, 1, 1, 1));
	images = emit_broadcast(graph, images, form);
	labels = emit_broadcast(graph, emit_column(graph, as_float(graph, classes), 1), form);
	return JOIN_ON(graph, 3, images, labels, scores, boxes);
}

/* A vector that has 1 for each candidate that no better one of its class hides, else 0. */
static const struct triga_value *suppress(struct triga_graph *graph,
					  const struct ssd_detection *detection,
					  const struct triga_value *candidates)
{
	struct triga_host_attrs attrs = { .function = "nms" };
	struct triga_scatter_attrs marking = { TRIGA_INDEX_ELEMENTS, .combine = TRIGA_MAX };
	const struct triga_value *each = emit_dim(graph, candidates, 2);
	const struct triga_value *lists = emit_extent(graph, candidates, 0, 2);
	const struct triga_value *all = emit_extent(graph, candidates, 0, 3);
	const struct triga_value *overlap = emit_like(graph, candidates, detection->most_overlap);
	const struct triga_value *least = emit_like(graph, candidates, detection->least_score);
	const struct triga_value *low, *high, *boxes, *scores, *found[2], *places, *marks;

	candidates = shaped(graph, candidates,
			    EMIT_JOIN(graph, lists, each, EMIT_INTS(graph, ROW_LENGTH)));
	/* A box that is inside out overlaps nothing. */
	low = part(graph, candidates, 2, 3, 5);
	high = emit_binary(graph, TRIGA_MAX, low, part(graph, candidates, 2, 5, 7));
	boxes = JOIN_ON(graph, 2, low, high);
	scores = part(graph, candidates, 2, 2, 3);
	scores = shaped(graph, scores, EMIT_JOIN(graph, lists, EMIT_INTS(graph, 1), each));
	triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs),
			     TRIGA_INPUTS(boxes, scores, emit_scalar(graph, each), overlap, least),
			     found);
	places = emit_binary(graph, TRIGA_MUL, part(graph, found[0], 1, 0, 1), each);
	places = emit_binary(graph, TRIGA_ADD, places, part(graph, found[0], 1, 2, 3));
	places = shaped(graph, places, all);
	marks = emit_binary(graph, TRIGA_LESS, emit_positions(graph, all, 0), found[1]);
	marks = as_float(graph, marks);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_SCATTER, &marking,
			      emit_broadcast(graph, emit_like(graph, marks, 0), all), places,
			      marks);
}

/* The numbers of the @rows that each image keeps if they are @marked, in their final order. */
static const struct triga_value *rank_rows(struct triga_graph *graph,
					   const struct ssd_detection *detection,
					   const struct triga_value *rows,
					   const struct triga_value *marked,
					   const struct triga_value *images)
{
	const struct triga_value *flat = EMIT_INTS(graph, -1);
	const struct triga_value *scores = shaped(graph, part(graph, rows, 1, 2, 3), flat);
	const struct triga_value *top[2], *firsts;

	marked = emit_cast(graph, marked, TRIGA_BOOL);
	scores = emit_select(graph, marked, scores, emit_like(graph, scores, -INFINITY));
	scores = shaped(graph, scores, EMIT_JOIN(graph, images, flat));
	take_top(graph, scores, detection->keep, false, top);
	if (detection->by_score)
		top[0] = top[1];
	else
		take_top(graph, top[1], -1, true, top);
	firsts = emit_positions(graph, images, 1);
	firsts = emit_binary(graph, TRIGA_MUL, firsts, emit_dim(graph, scores, 1));
	return shaped(graph, emit_binary(graph, TRIGA_ADD, top[0], firsts), flat);
}

/* The first @count of the @rows; if that is 0, (image, -1, ...) for each of the @images. */
static const struct triga_value *cut_or_mark(struct triga_graph *graph,
					     const struct triga_value *rows,
					     const struct triga_value *count,
					     const struct triga_value *images)
{
	const struct triga_value *numbers = as_float(graph, emit_positions(graph, images, 1));
	const struct triga_value *form = EMIT_JOIN(graph, images, EMIT_INTS(graph, ROW_LENGTH - 1));
	const struct triga_value *blank = emit_broadcast(graph, emit_like(graph, rows, -1), form);
	const struct triga_value *start = emit_with(graph, TRIGA_MIN, count, 1);

	rows = JOIN_ON(graph, 0, JOIN_ON(graph, 1, numbers, blank), rows);
	start = emit_binary(graph, TRIGA_MUL, start, images);
	return emit_slice(graph, rows, 0, start, emit_binary(graph, TRIGA_ADD, count, images));
}

/* Every step has a fixed size but the last, so that only that is planned during a run. */
const struct triga_value *emit_ssd_detections(struct triga_graph *graph,
					      const struct ssd_detection *detection,
					      const struct triga_value *offsets,
					      const struct triga_value *scores,
					      const struct triga_value *priors)
{
	const struct triga_value *images = emit_dim(graph, scores, 0);
	const struct triga_value *boxes, *rows, *marked, *order, *found[2];

	if (detection->classes < 1 || (detection->classes == 1 && !detection->background))
		triga_graph_fail(graph, -EINVAL, "it has no class but the background");
	if (detection->coding < SSD_CORNER || detection->coding > SSD_CORNER_SIZE)
		triga_graph_fail(graph, -EINVAL, "%d is not a coding of boxes", detection->coding);
	if (triga_graph_status(graph))
		return NULL;
	scores = shaped(graph, scores,
			EMIT_JOIN(graph, images, EMIT_INTS(graph, -1, detection->classes)));
	boxes = find_boxes(graph, detection, offsets, priors, emit_dims(graph, scores, 0, 2));
	if (detection->clip)
		boxes = within_image(graph, boxes);
	scores = triga_graph_add_transpose(graph, scores, (const int32_t[]){ 0, 2, 1 }, 3);
	rows = list_candidates(graph, detection, boxes, scores);
	marked = suppress(graph, detection, rows);
	rows = shaped(graph, rows, EMIT_INTS(graph, -1, ROW_LENGTH));
	if (detection->keep >= 0 || detection->by_score) {
		order = rank_rows(graph, detection, rows, marked, images);
		rows = emit_gather(graph, rows, 0, order);
		marked = emit_gather(graph, marked, 0, order);
	}
	triga_graph_add_node(graph, TRIGA_OP_NONZERO, NULL, 0, TRIGA_INPUTS(marked), found);
	rows = emit_gather(graph, rows, 0, shaped(graph, found[0], emit_shape(graph, marked)));
	if (detection->mark_empty)
		return cut_or_mark(graph, rows, found[1], images);
	return emit_slice(graph, rows, 0, EMIT_INTS(graph, 0), found[1]);
}

const struct triga_value *emit_ssd_normalise(struct triga_graph *graph,
					     const struct ssd_normalise *normalise,
					     const struct triga_value *x,
					     const struct triga_value *scale)
{
	int rank = rank_of(x);
	const struct triga_value *axes = emit_axes(graph, normalise->across_channels ? 1 : 2,
						   normalise->across_space ? rank : 2);
	const struct triga_value *norm = emit_unary(graph, TRIGA_SQUARE, x);

	if (rank < 2)
		triga_graph_fail(graph, -EINVAL, "its input needs a known rank of at least 2");
	norm = emit_reduce(graph, TRIGA_REDUCE_SUM, norm, axes, true);
	if (normalise->guard == SSD_ROOT_OF_SUM_PLUS_EPSILON)
		norm = emit_with(graph, TRIGA_ADD, norm, normalise->epsilon);
	if (normalise->guard == SSD_ROOT_OF_SUM_AT_LEAST_EPSILON)
		norm = emit_with(graph, TRIGA_MAX, norm, normalise->epsilon);
	norm = emit_unary(graph, TRIGA_SQRT, norm);
	if (normalise->guard == SSD_ROOT_AT_LEAST_EPSILON)
		norm = emit_with(graph, TRIGA_MAX, norm, normalise->epsilon);
	x = emit_binary(graph, TRIGA_DIV, x, norm);
	if (!scale)
		return x;
	scale = emit_column(graph, shaped(graph, scale, EMIT_INTS(graph, -1)), rank - 2);
	return emit_binary(graph, TRIGA_MUL, x, scale);
}

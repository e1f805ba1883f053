/* SPDX-License-Identifier: MIT */
/*
 * The layers of the Single Shot Detector (Liu et al., 2016), which the formats that descend from
 * Caffe share. All is float32, boxes are (x, y) of the low corner and then of the high one, and
 * any dimension may be dynamic. Failures go into the graph.
 */
#ifndef TRIGA_IMPORT_SSD_H
#define TRIGA_IMPORT_SSD_H

#include <triga/builder.h>

#define SSD_MAX_SHAPES 256

/**
 * struct ssd_priors - The boxes round each cell of a feature map. Pairs are height, then width.
 * @shapes: in pixels. ssd_add_shapes() fills them in the usual order.
 * @cells: the int64 pair of the feature map's size.
 * @image: the pair of the image's size, of any type.
 * @step: the pair of pixels from cell to cell, of any type; NULL for @image / @cells.
 * @offset: the centre of cell i is (i + offset) * step.
 * @clip: keep the corners within the image.
 */
struct ssd_priors {
	float shapes[SSD_MAX_SHAPES][2];
	size_t shape_count;
	const struct triga_value *cells;
	const struct triga_value *image;
	const struct triga_value *step;
	float offset;
	float variances[4];
	bool clip;
};

/* Past SSD_MAX_SHAPES it only counts, and emit_ssd_priors() fails. */
void ssd_add_shape(struct ssd_priors *priors, float height, float width);

/*
 * Add a square of side @least; if @most is not 0, one of side sqrt(least * most); then for each
 * of @ratios, which are width over height, a shape with the area of the first square.
 */
void ssd_add_shapes(struct ssd_priors *priors, float least, float most, const float *ratios,
		    size_t ratio_count);

/*
 * Caffe's @ratios for ssd_add_shapes(), from the @given ones: without 1 and without repeats, and
 * with @flip each is followed by its reciprocal. Returns their number, at most SSD_MAX_SHAPES.
 */
size_t ssd_distinct_ratios(const float *given, size_t count, bool flip,
			   float ratios[SSD_MAX_SHAPES]);

/* Caffe's lists: a @most for each @least or none, and 4 variances, 1 for all, or none for 0.1. */
struct ssd_sizes {
	float least[SSD_MAX_SHAPES];
	size_t least_count;
	float most[SSD_MAX_SHAPES];
	size_t most_count;
	const float *ratios;
	size_t ratio_count;
	float variances[4];
	size_t variance_count;
};

/* Set the shapes and variances of @priors. As in Caffe, sizes are cut to whole pixels. */
void ssd_set_sizes(struct triga_graph *graph, struct ssd_priors *priors,
		   const struct ssd_sizes *sizes);

/* A float32 vector, for @image and @step. */
const struct triga_value *emit_ssd_pair(struct triga_graph *graph, float height, float width);

/* The same, but NULL unless both are above 0. */
const struct triga_value *emit_ssd_pair_if_set(struct triga_graph *graph, float height,
					       float width);

/* [1, 2, cells * shapes * 4]: the boxes, as fractions of the image, and then their variances. */
const struct triga_value *emit_ssd_priors(struct triga_graph *graph,
					  const struct ssd_priors *priors);

/* What the four offsets of a box mean. The numbers are Caffe's. */
enum ssd_coding {
	SSD_CORNER = 1,
	SSD_CENTRE_SIZE,
	SSD_CORNER_SIZE,
};

/**
 * struct ssd_detection - How to pick detections.
 * @background: the class to leave out; none if it is not one of the @classes.
 * @box_per_class: each class has offsets of its own.
 * @variances: four that replace those of the priors, which then need none; else NULL.
 * @least_score: a detection's score is above it.
 * @most_overlap: a box that overlaps a better one of its class by more is dropped.
 * @candidates: how many of the best boxes of each class compete; negative for all.
 * @keep: how many of the best detections of each image remain; negative for all.
 * @by_score: order an image's detections by score, not by class and then score.
 * @mark_empty: if there is none at all, give (image, -1, ...) for each image.
 * @clip: keep the corners within the image, before overlaps are measured.
 */
struct ssd_detection {
	enum ssd_coding coding;
	int32_t classes;
	int32_t background;
	bool box_per_class;
	const float *variances;
	float least_score;
	float most_overlap;
	int32_t candidates;
	int32_t keep;
	bool by_score;
	bool mark_empty;
	bool clip;
};

/*
 * Rows of (image, class, score, box): [detections, 7], whose length depends on the data.
 * Whatever their ranks, @offsets is read as [images, priors, (classes,) 4], @scores as
 * [images, priors, classes], and @priors as [2, priors, 4], or [priors, 4] with own variances.
 */
const struct triga_value *emit_ssd_detections(struct triga_graph *graph,
					      const struct ssd_detection *detection,
					      const struct triga_value *offsets,
					      const struct triga_value *scores,
					      const struct triga_value *priors);

/* The divisor, from the sum of the squares. The numbers are ncnn's. */
enum ssd_guard {
	SSD_ROOT_OF_SUM_PLUS_EPSILON,
	SSD_ROOT_AT_LEAST_EPSILON,
	SSD_ROOT_OF_SUM_AT_LEAST_EPSILON,
};

struct ssd_normalise {
	bool across_channels;
	bool across_space;
	enum ssd_guard guard;
	float epsilon;
};

/*
 * @x [N, C, space...], of a known rank, divided by its Euclidean norm and multiplied by @scale,
 * which has 1 or C elements in any shape, or is NULL.
 */
const struct triga_value *emit_ssd_normalise(struct triga_graph *graph,
					     const struct ssd_normalise *normalise,
					     const struct triga_value *x,
					     const struct triga_value *scale);

#endif

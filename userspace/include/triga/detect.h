/* SPDX-License-Identifier: MIT */
/*
 * From a detector's outputs to boxes in the source picture; link with libtriga-image. Decode, then
 * suppress, then go back to the source. The functions keep no state.
 *
 * Pixel (i, j) here reaches from (i, j) to (i + 1, j + 1), as detectors have it.
 */
#ifndef TRIGA_DETECT_H
#define TRIGA_DETECT_H

#include <triga/image.h>

#define TRIGA_MAX_LEVELS 16

/**
 * struct triga_box - One thing found, in pixels.
 * @label: its class: the place among the scores, in which a background counts.
 * @output: which of the outputs has its box.
 * @candidate: its row or column there, which also has its masks or keypoints. In an output of one
 *	grid, in any layout, it is (anchor * rows + y) * columns + x.
 * @user: zero when decoded, and then carried along.
 */
struct triga_box {
	float left;
	float top;
	float right;
	float bottom;
	float score;
	uint32_t label;
	uint32_t output;
	uint32_t candidate;
	uint64_t user;
};

/**
 * enum triga_head_kind - What a detector's outputs mean. N counts candidates, and C classes.
 * @TRIGA_HEAD_CORNERS: [N, 4] of left, top, right and bottom; then [N, C] of scores. As UltraFace.
 * @TRIGA_HEAD_CENTRES: the same with centre x and y, width and height. As DETR.
 * @TRIGA_HEAD_SSD: the same with offsets from priors.
 * @TRIGA_HEAD_YOLO_V5: [N, 5 + C] of centre, size, objectness and scores. Also v6 and v7.
 * @TRIGA_HEAD_YOLO_V8: [4 + C, N] of centre, size and scores. Also v9 and v11.
 * @TRIGA_HEAD_YOLO_V10: [N, 6] of corners, score and class.
 * @TRIGA_HEAD_YOLO_V3_GRIDS: 5 + C raw values for each anchor of each cell; the size is the
 *	anchor's times an exponential. Also v4, and v2 with TRIGA_SCORES_SOFTMAX.
 * @TRIGA_HEAD_YOLO_V5_GRIDS: the same, but times a squared sigmoid. Also v7.
 * @TRIGA_HEAD_YOLOX_GRIDS: 5 + C for each cell, without anchors.
 * @TRIGA_HEAD_YOLO_V8_GRIDS: for each cell, the bins of the distances to four sides, then C scores.
 * @TRIGA_HEAD_DETECTIONS: finished ones, as TFLite's SSD and torchvision give them: [N, 4] of
 *	corners, [N] of classes, [N] of scores, and optionally [1], how many of them count. The
 *	outputs after the first may also be int32 or int64.
 *
 * Grids are one output [N, values] of all levels in turn, or an output for each level with a batch
 * axis and then: [anchors * values, rows, columns], [rows, columns, anchors * values],
 * [anchors, rows, columns, values] or [rows, columns, anchors, values].
 */
enum triga_head_kind {
	TRIGA_HEAD_NONE,
	TRIGA_HEAD_CORNERS,
	TRIGA_HEAD_CENTRES,
	TRIGA_HEAD_SSD,
	TRIGA_HEAD_YOLO_V5,
	TRIGA_HEAD_YOLO_V8,
	TRIGA_HEAD_YOLO_V10,
	TRIGA_HEAD_YOLO_V3_GRIDS,
	TRIGA_HEAD_YOLO_V5_GRIDS,
	TRIGA_HEAD_YOLOX_GRIDS,
	TRIGA_HEAD_YOLO_V8_GRIDS,
	TRIGA_HEAD_DETECTIONS,
};

/**
 * enum triga_scores - What is left to do to the scores.
 * @TRIGA_SCORES_USUAL: SIGMOID for the grids of v3, v5 and v8; else READY.
 * @TRIGA_SCORES_READY: nothing. In a grid, the box's sigmoids have then been applied too.
 * @TRIGA_SCORES_SOFTMAX: over the classes. Objectness takes a sigmoid.
 */
enum triga_scores {
	TRIGA_SCORES_USUAL,
	TRIGA_SCORES_READY,
	TRIGA_SCORES_SIGMOID,
	TRIGA_SCORES_SOFTMAX,
};

/**
 * struct triga_level - One grid, whose cells cover the model's input.
 * @stride: the side of a cell, in pixels. The numbers of rows and columns are rounded up.
 * @anchor_count: of each cell. Kinds without anchors have none.
 * @anchors: a width and a height for each, in pixels of the input.
 * @reach: Darknet's scale_x_y. Default: 1 for the grids of v3, and 2 for those of v5.
 */
struct triga_level {
	size_t size;
	uint32_t stride;
	uint32_t anchor_count;
	const float *anchors;
	float reach;
	uint32_t reserved;
};

/* The outputs' boxes run from 0 to 1, not in pixels. SSD's always do; grids never. */
#define TRIGA_HEAD_NORMALISED (1u << 0)
/* The outputs have y before x, and height before width, as TensorFlow's do. Not for grids. */
#define TRIGA_HEAD_Y_FIRST (1u << 1)
/* The first class, or the last, is no object and gives no box. */
#define TRIGA_HEAD_BACKGROUND_FIRST (1u << 2)
#define TRIGA_HEAD_BACKGROUND_LAST (1u << 3)
/* A candidate gives a box for each class that passes, not only for its best. */
#define TRIGA_HEAD_EVERY_CLASS (1u << 4)
/* SSD's sizes are multiples of the prior's, not logarithms, as in BlazeFace. */
#define TRIGA_HEAD_LINEAR_SIZES (1u << 5)
/* The cells of priors divide the input evenly, as TensorFlow's do, rather than by the stride. */
#define TRIGA_HEAD_SPREAD_PRIORS (1u << 6)
/* The centres and sizes of priors that are made from levels are at most 1, as UltraFace's are. */
#define TRIGA_HEAD_CLAMP_PRIORS (1u << 7)

/**
 * struct triga_head - How to read a detector's outputs.
 * @kind: an &enum triga_head_kind.
 * @flags: TRIGA_HEAD_*.
 * @scores: an &enum triga_scores.
 * @threshold: a box's score, times its objectness if it has one, must be above this. So must the
 *	objectness alone.
 * @width: of the model's input, as is @height. Needed for grids and for what is normalised.
 * @classes: with any background. Default: all values that are left.
 * @extras: how many more values end each candidate in the output with its box.
 * @item: which picture of the batch.
 * @bins: for each side, in the grids of v8. Default: 16. With 1, that is the distance itself.
 * @levels: for grids, in the order of the outputs; and for SSD without @priors.
 * @priors: for SSD, the centre x and y, width and height of each candidate, from 0 to 1.
 * @variances: what SSD's offsets of x, y, width and height are multiplied by.
 *	Default: 0.1, 0.1, 0.2 and 0.2.
 */
struct triga_head {
	size_t size;
	uint32_t kind;
	uint32_t flags;
	uint32_t scores;
	float threshold;
	uint32_t width;
	uint32_t height;
	uint32_t classes;
	uint32_t extras;
	uint32_t item;
	uint32_t bins;
	const struct triga_level *levels;
	size_t level_count;
	const float *priors;
	size_t prior_count;
	float variances[4];
};

/**
 * struct triga_head_output - One output of a detector: a session's tensor, or dense memory.
 * @tensor: which must not be mapped. It stands for @data, @bytes, @shape and @type. If neither it
 *	nor they are given, that is taken as a failed look-up, as in <triga/tensor.h>.
 * @data: aligned to its element type.
 * @shape: two axes may have a batch axis before them, and then an axis of 1 between them. They may
 *	be in the other order than the kind's, if only that fits the head's classes.
 * @type: TRIGA_FLOAT32, the default; TRIGA_FLOAT16; or TRIGA_INT8 or TRIGA_UINT8 with a @scale.
 * @layout: where the shape fits both: TRIGA_NCHW if the values or anchors come before the
 *	candidates or cells, and TRIGA_NHWC if after them.
 * @scale: an integer stands for (integer - @zero_point) * @scale.
 */
struct triga_head_output {
	size_t size;
	struct triga_tensor *tensor;
	const void *data;
	size_t bytes;
	struct triga_shape shape;
	uint32_t type;
	uint32_t layout;
	float scale;
	int32_t zero_point;
};

/**
 * triga_boxes_decode() - Make boxes, in pixels of the model's input, of the candidates that pass.
 * @outputs: an array, whose elements are all of the first one's size, as are a head's levels.
 * @boxes: receives the best @room of them, best first; ties go by output, candidate and label.
 * @count: receives their number.
 * @dropped: receives how many more passed. If that is not 0 and this is NULL, the call fails with
 *	-EOVERFLOW, though @boxes and @count are as good.
 *
 * A box with a score or a side that is not finite is left out. Swapped sides are put in order.
 *
 * Return: -EINVAL if a shape does not fit @head; -ENOSPC if a buffer is too short for its shape.
 */
TRIGA_API int triga_boxes_decode(const struct triga_head *head,
				 const struct triga_head_output *outputs, size_t output_count,
				 struct triga_box *boxes, size_t room, size_t *count,
				 size_t *dropped);

/**
 * triga_head_priors() - Write the priors that an SSD head's levels give, as to decode landmarks.
 * @priors: four floats for each of @room; by level, row, column and anchor. NULL only counts them.
 * @count: receives how many there are, even if the call fails with -ENOSPC.
 */
TRIGA_API int triga_head_priors(const struct triga_head *head, float *priors, size_t room,
				size_t *count);

/* A box also suppresses those of other classes. */
#define TRIGA_SUPPRESS_ACROSS_CLASSES (1u << 0)

/**
 * struct triga_suppression - Options of non-maximum suppression.
 * @overlap: a box goes if its intersection over union with a better one that stays is above this.
 *	At most 1. Default: 0.5.
 * @flags: TRIGA_SUPPRESS_*.
 * @limit: the most boxes to keep. Default: all.
 */
struct triga_suppression {
	size_t size;
	float overlap;
	uint32_t flags;
	size_t limit;
};

/**
 * triga_boxes_suppress() - Keep the best of each group of boxes that overlap, in place.
 * @count: of @boxes, before and after.
 *
 * They end best first, and of equal scores the earlier is the better. Boxes with a score or a side
 * that is not finite are removed. One without area overlaps nothing.
 */
TRIGA_API int triga_boxes_suppress(const struct triga_suppression *how, struct triga_box *boxes,
				   size_t *count);

/**
 * triga_boxes_to_source() - Move boxes from pixels of the model's input to those of the source.
 * @count: of @boxes, before and after. They keep their order.
 *
 * Each becomes the upright box around as much of it as lies in @mapping's part of the source. One
 * that has no area there, or a side that is not finite, is removed.
 *
 * Return: -EDOM if @mapping's matrix has no inverse.
 */
TRIGA_API int triga_boxes_to_source(const struct triga_mapping *mapping, struct triga_box *boxes,
				    size_t *count);

/** triga_points_to_source() - The same for keypoints, which are neither clipped nor removed. */
TRIGA_API int triga_points_to_source(const struct triga_mapping *mapping,
				     struct triga_point *points, size_t count);

#endif

/* SPDX-License-Identifier: MIT */
/* What the parts of box decoding share. */
#ifndef IMAGE_DETECT_H
#define IMAGE_DETECT_H

#include <triga/detect.h>

#include "util.h"

#define BOX_VALUES 4

/* The outputs of finished detections. */
enum list {
	LIST_BOXES,
	LIST_CLASSES,
	LIST_SCORES,
	LIST_COUNT
};

/**
 * struct head_kind - What sets one &enum triga_head_kind apart.
 * @flags: those of a head that mean something to it.
 * @apart: the scores are in an output of their own.
 * @labelled: a score and a class stand in place of the scores of the classes.
 * @listed: these two are in outputs of their own, by &enum list.
 * @columns: a candidate is usually a column, not a row.
 * @logits: the scores usually need a sigmoid.
 * @reach: the default of a level's.
 */
struct head_kind {
	const char *name;
	uint32_t flags;
	bool apart, labelled, listed, columns, objectness, logits, grids, anchors;
	float reach;
};

struct grid {
	struct triga_level level;
	size_t rows, columns;
	/* Of each cell: its anchors, or 1. */
	size_t depth;
	size_t candidates;
};

/**
 * struct head - A caller's head, checked and with its defaults, but for the classes.
 * @candidates: that the levels or priors give; 0 if there are neither.
 * @first_score: the number of values before the scores, in an output that has both.
 */
struct head {
	struct triga_head how;
	const struct head_kind *kind;
	struct grid grids[TRIGA_MAX_LEVELS];
	size_t candidates;
	size_t first_score;
};

/**
 * struct output - One picture's part of an output. Steps count elements.
 * @values: of each candidate.
 * @anchor_step: only in an output of one grid, whose @candidate_step is then that of a cell.
 */
struct output {
	struct triga_head_output given;
	bool mapped;
	size_t start;
	size_t candidates, values;
	size_t candidate_step, value_step, anchor_step;
};

/* The best boxes so far, as a heap with the worst on top once it is full. */
struct ranking {
	struct triga_box *boxes;
	size_t room, count, dropped;
};

/* Where a candidate of a grid lies. */
struct cell {
	const struct grid *grid;
	size_t x, y, anchor;
};

int head_read(struct head *head, const struct triga_head *theirs);
void head_prior(const struct head *head, size_t candidate, float prior[BOX_VALUES]);

/* @outputs start as zeros, and need closing even after a failure. This sets the head's classes. */
int outputs_open(struct head *head, const struct triga_head_output *theirs, struct output *outputs,
		 size_t count);
void outputs_close(struct output *outputs, size_t count);
float output_narrow_value(const struct output *output, size_t element);

/* Set the sides of @box from the candidate whose first element is @start. */
void box_place(const struct head *head, const struct output *output, size_t start,
	       const struct cell *cell, struct triga_box *box);

void ranking_add(struct ranking *ranking, const struct triga_box *box);
void ranking_sort(struct ranking *ranking);

/* Copy element @index of an array of structs that start with their size. */
static inline int element_read(void *ours, size_t bytes, const void *array, size_t index,
			       const char *what)
{
	size_t size = *(const size_t *)array;
	const void *theirs = (const char *)array + index * size;

	if (size % sizeof(size_t))
		return FAIL(-EINVAL, "%s has a size of %zu, which no such struct has", what, size);
	if (*(const size_t *)theirs != size)
		return FAIL(-EINVAL, "%s has another size than the first of its array", what);
	return triga_options_read(ours, bytes, theirs, what);
}

static inline float output_value(const struct output *output, size_t start, size_t index)
{
	size_t element = start + index * output->value_step;

	if (output->given.type == TRIGA_FLOAT32)
		return ((const float *)output->given.data)[element];
	return output_narrow_value(output, element);
}

/* A value that wants a sigmoid, unless the model has applied it. */
static inline float head_squash(const struct head *head, float value)
{
	return head->how.scores == TRIGA_SCORES_READY ? value : 1 / (1 + expf(-value));
}

static inline bool box_is_finite(const struct triga_box *box)
{
	return isfinite(box->left) && isfinite(box->top) && isfinite(box->right) &&
	       isfinite(box->bottom);
}

static inline int boxes_check(const struct triga_box *boxes, const size_t *count)
{
	return !count || (*count && !boxes) ? FAIL(-EINVAL, "the boxes or their count are NULL") :
					      0;
}

#endif

// SPDX-License-Identifier: MIT
/* Scoring a head's candidates. Only those that pass get their box decoded. */
#include "detect.h"

/**
 * struct walk - A decoding under way, and the candidate that it is at.
 * @classes: the output with its scores, which begin at the element @scores.
 * @first_class: with @end_class, those that are no background.
 * @start: its first element in @output.
 */
struct walk {
	const struct head *head;
	const struct output *output, *classes;
	size_t first_class, end_class;
	size_t start, scores;
	struct cell cell;
	struct triga_box box;
	struct ranking ranking;
};

/* What turns the values of one candidate's classes into scores. */
struct scoring {
	float objectness;
	float peak, total;
};

static float class_value(const struct walk *walk, size_t label)
{
	return output_value(walk->classes, walk->scores, label);
}

/* The first of the highest. Every kind of scoring keeps the order, so the raw values tell. */
static size_t best_class(const struct walk *walk)
{
	size_t best = walk->first_class;
	float peak = -INFINITY;

	for (size_t label = best; label < walk->end_class; label++) {
		float value = class_value(walk, label);

		if (value > peak) {
			peak = value;
			best = label;
		}
	}
	return best;
}

static void sum_softmax(const struct walk *walk, float best, struct scoring *scoring)
{
	size_t classes = walk->head->how.classes;
	double total = 0;

	scoring->peak = fmaxf(best, fmaxf(class_value(walk, 0), class_value(walk, classes - 1)));
	for (size_t label = 0; label < classes; label++)
		total += expf(class_value(walk, label) - scoring->peak);
	scoring->total = total;
}

static float score_of(const struct walk *walk, const struct scoring *scoring, size_t label)
{
	float value = class_value(walk, label);

	if (walk->head->how.scores == TRIGA_SCORES_SOFTMAX)
		return scoring->objectness * expf(value - scoring->peak) / scoring->total;
	return scoring->objectness * head_squash(walk->head, value);
}

static bool passes(const struct walk *walk, float score)
{
	return score > walk->head->how.threshold && isfinite(score);
}

static bool place(struct walk *walk)
{
	box_place(walk->head, walk->output, walk->start, &walk->cell, &walk->box);
	return box_is_finite(&walk->box);
}

static void add(struct walk *walk, size_t label, float score)
{
	walk->box.label = label;
	walk->box.score = score;
	ranking_add(&walk->ranking, &walk->box);
}

static void visit_scored(struct walk *walk)
{
	const struct head *head = walk->head;
	struct scoring scoring = { .objectness = 1, .total = 1 };
	size_t best;
	float score;

	if (head->kind->objectness) {
		scoring.objectness =
			head_squash(head, output_value(walk->output, walk->start, BOX_VALUES));
		if (!passes(walk, scoring.objectness))
			return;
	}
	best = best_class(walk);
	if (head->how.scores == TRIGA_SCORES_SOFTMAX)
		sum_softmax(walk, class_value(walk, best), &scoring);
	score = score_of(walk, &scoring, best);
	if (!(score > head->how.threshold) || !place(walk))
		return;
	if (!(head->how.flags & TRIGA_HEAD_EVERY_CLASS)) {
		if (isfinite(score))
			add(walk, best, score);
		return;
	}
	for (size_t label = walk->first_class; label < walk->end_class; label++) {
		score = score_of(walk, &scoring, label);
		if (passes(walk, score))
			add(walk, label, score);
	}
}

/* @label is a value of the walk's classes. */
static int visit_labelled(struct walk *walk, float raw_score, float label)
{
	const struct triga_head *how = &walk->head->how;
	float score = head_squash(walk->head, raw_score), whole = nearbyintf(label);
	/* Quantisation moves a class by up to half a step. */
	float slack = walk->classes->given.scale / 2;

	if (!passes(walk, score) || !place(walk))
		return 0;
	if (!(fabsf(label - whole) <= slack) || whole < 0 ||
	    whole >= (how->classes ? how->classes : (double)UINT32_MAX))
		return FAIL(-EINVAL, "candidate %u has %g where a head of %s has its class",
			    walk->box.candidate, label, walk->head->kind->name);
	add(walk, whole, score);
	return 0;
}

static int walk_table(struct walk *walk)
{
	const struct output *output = walk->output, *classes = walk->classes;
	size_t skipped = classes == output ? walk->head->first_score * output->value_step : 0;
	int err = 0;

	for (size_t i = 0; i < output->candidates && !err; i++) {
		walk->box.candidate = i;
		walk->start = output->start + i * output->candidate_step;
		walk->scores = classes->start + i * classes->candidate_step + skipped;
		if (walk->head->kind->labelled)
			err = visit_labelled(walk, class_value(walk, 0), class_value(walk, 1));
		else
			visit_scored(walk);
	}
	return err;
}

static float list_value(const struct output *list, size_t index)
{
	return output_value(list, list->start, index);
}

static int walk_lists(struct walk *walk, const struct output *outputs, size_t count)
{
	size_t used = outputs[LIST_BOXES].candidates;
	int err = 0;

	if (count > LIST_COUNT) {
		float said = nearbyintf(list_value(&outputs[LIST_COUNT], 0));

		if (!(said >= 0 && said <= (double)used))
			return FAIL(-EINVAL, "output %d counts %g of %zu detections", LIST_COUNT,
				    said, used);
		used = said;
	}
	walk->output = &outputs[LIST_BOXES];
	walk->classes = &outputs[LIST_CLASSES];
	for (size_t i = 0; i < used && !err; i++) {
		walk->box.candidate = i;
		walk->start = walk->output->start + i * walk->output->candidate_step;
		err = visit_labelled(walk, list_value(&outputs[LIST_SCORES], i),
				     list_value(walk->classes, i));
	}
	return err;
}

/* @first is the number of the grid's first candidate in its output. */
static void walk_grid(struct walk *walk, const struct grid *grid, size_t first)
{
	const struct output *output = walk->output;
	size_t cells = grid->rows * grid->columns, step = output->candidate_step;
	size_t anchor_step = output->anchor_step ? output->anchor_step : cells * step;
	struct cell *cell = &walk->cell;

	cell->grid = grid;
	walk->box.candidate = first;
	for (cell->anchor = 0; cell->anchor < grid->depth; cell->anchor++) {
		walk->start = output->start + first * step + cell->anchor * anchor_step;
		for (cell->y = 0; cell->y < grid->rows; cell->y++) {
			for (cell->x = 0; cell->x < grid->columns; cell->x++) {
				walk->scores =
					walk->start + walk->head->first_score * output->value_step;
				visit_scored(walk);
				walk->start += step;
				walk->box.candidate++;
			}
		}
	}
}

static int walk_outputs(struct walk *walk, const struct output *outputs, size_t count)
{
	const struct head *head = walk->head;
	size_t first = 0;

	if (head->kind->listed)
		return walk_lists(walk, outputs, count);
	walk->first_class = !!(head->how.flags & TRIGA_HEAD_BACKGROUND_FIRST);
	walk->end_class = head->how.classes - !!(head->how.flags & TRIGA_HEAD_BACKGROUND_LAST);
	if (!head->kind->grids) {
		walk->output = &outputs[0];
		walk->classes = &outputs[head->kind->apart];
		return walk_table(walk);
	}
	for (size_t i = 0; i < head->how.level_count; i++) {
		walk->box.output = count > 1 ? i : 0;
		walk->output = &outputs[walk->box.output];
		walk->classes = walk->output;
		walk_grid(walk, &head->grids[i], count > 1 ? 0 : first);
		first += head->grids[i].candidates;
	}
	return 0;
}

int triga_boxes_decode(const struct triga_head *how, const struct triga_head_output *theirs,
		       size_t output_count, struct triga_box *boxes, size_t room, size_t *count,
		       size_t *dropped)
{
	struct output outputs[TRIGA_MAX_LEVELS] = { 0 };
	struct head head;
	struct walk walk = { .head = &head, .ranking = { boxes, room } };
	int err;

	if (dropped)
		*dropped = 0;
	if (count)
		*count = 0;
	if (!count || (room && !boxes))
		return FAIL(-EINVAL, "the boxes or their count are NULL");
	err = head_read(&head, how);
	if (!err)
		err = outputs_open(&head, theirs, outputs, output_count);
	if (!err)
		err = walk_outputs(&walk, outputs, output_count);
	outputs_close(outputs, ARRAY_SIZE(outputs));
	if (err)
		return err;
	ranking_sort(&walk.ranking);
	*count = walk.ranking.count;
	if (dropped)
		*dropped = walk.ranking.dropped;
	else if (walk.ranking.dropped)
		return FAIL(-EOVERFLOW, "%zu boxes pass the threshold, but there is room for %zu",
			    room + walk.ranking.dropped, room);
	return 0;
}

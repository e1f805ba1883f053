// SPDX-License-Identifier: MIT
/*
 * Decoding. A trial draws the values of each candidate, works out its boxes with the formulas of
 * the head's authors, and only then lays the values out in one of the forms that the kind allows.
 */
#include <triga/detect.h>

#include "testing.h"

#define HEAD(...) TRIGA_OPTIONS(triga_head, __VA_ARGS__)
#define OUTPUT(...) TRIGA_OPTIONS(triga_head_output, __VA_ARGS__)
#define LEVEL(...) TRIGA_OPTIONS(triga_level, __VA_ARGS__)
#define TABLE(array, ...) \
	OUTPUT(.data = (array), .bytes = sizeof(array), .shape = *TRIGA_SHAPE(__VA_ARGS__))

#define LEVELS 3
#define ANCHORS 3
#define VALUES 32
#define CANDIDATES 1024
#define BOXES (CANDIDATES * 6)
/* A score that is nearer to the threshold may round to either side of it. */
#define DOUBT 1e-5

enum form {
	ROWS,
	COLUMNS,
	PLANES,
	PIXELS,
	ANCHORS_OUTSIDE,
	ANCHORS_INSIDE,
	FORMS
};

struct candidate {
	float values[VALUES];
	float prior[4];
	uint32_t level, x, y, anchor, output, index;
};

static struct trial {
	struct triga_head head;
	struct triga_level levels[LEVELS];
	float anchors[LEVELS][2 * ANCHORS];
	float priors[CANDIDATES][4];
	struct candidate candidates[CANDIDATES];
	size_t count;
	uint32_t classes, batch, first_score, values;
	bool apart, objectness, grids;
	enum form form;
	struct triga_head_output outputs[LEVELS];
	size_t output_count;
} trial;

static struct triga_box boxes[BOXES], expected[BOXES];

static float between(float low, float high)
{
	return low + (high - low) * scene_below(1 << 20) / (1 << 20);
}

static uint32_t maybe(uint32_t flag)
{
	return scene_below(2) ? flag : 0;
}

static uint32_t cells_along(uint32_t length, uint32_t level)
{
	return ceil((double)length / trial.levels[level].stride);
}

static uint32_t depth_of(uint32_t level)
{
	return trial.levels[level].anchor_count ? trial.levels[level].anchor_count : 1;
}

static void draw_levels(bool anchors)
{
	trial.head.levels = trial.levels;
	trial.head.level_count = 1 + scene_below(LEVELS);
	for (size_t i = 0; i < trial.head.level_count; i++) {
		trial.levels[i] = *LEVEL(.stride = 8 << i);
		if (!anchors)
			continue;
		trial.levels[i].anchors = trial.anchors[i];
		trial.levels[i].anchor_count = 1 + scene_below(ANCHORS);
		trial.levels[i].reach = trial.grids && scene_below(2) ? between(1, 1.2f) : 0;
		for (int j = 0; j < 2 * ANCHORS; j++)
			trial.anchors[i][j] = between(4, 90);
	}
}

static void draw_head(uint32_t kind)
{
	static const uint32_t backgrounds[] = { 0, TRIGA_HEAD_BACKGROUND_FIRST,
						TRIGA_HEAD_BACKGROUND_LAST };
	struct triga_head *head = &trial.head;
	bool labelled = kind == TRIGA_HEAD_YOLO_V10;

	trial.apart = kind <= TRIGA_HEAD_SSD;
	trial.grids = kind >= TRIGA_HEAD_YOLO_V3_GRIDS;
	trial.objectness = kind == TRIGA_HEAD_YOLO_V5 ||
			   (trial.grids && kind != TRIGA_HEAD_YOLO_V8_GRIDS);
	trial.classes = 2 + scene_below(5);
	trial.batch = 1 + scene_below(2);
	*head = *HEAD(.kind = kind, .classes = trial.classes);
	head->width = 9 + scene_below(70);
	head->height = 9 + scene_below(70);
	head->extras = scene_below(3);
	head->item = scene_below(trial.batch);
	head->threshold = between(0, 0.7f);
	head->scores = scene_below(labelled ? 3 : 4);
	if (!labelled)
		head->flags = backgrounds[scene_below(3)] | maybe(TRIGA_HEAD_EVERY_CLASS);
	if (!trial.grids)
		head->flags |= maybe(TRIGA_HEAD_NORMALISED) | maybe(TRIGA_HEAD_Y_FIRST);
	if (kind == TRIGA_HEAD_SSD) {
		head->flags |= maybe(TRIGA_HEAD_LINEAR_SIZES) | maybe(TRIGA_HEAD_SPREAD_PRIORS) |
			       maybe(TRIGA_HEAD_CLAMP_PRIORS);
		for (int i = 0; i < 4; i++)
			head->variances[i] = scene_below(2) ? between(0.05f, 0.5f) : 0;
	}
	if (kind == TRIGA_HEAD_YOLO_V8_GRIDS)
		head->bins = 1 + scene_below(5);
	if (trial.grids || kind == TRIGA_HEAD_SSD)
		draw_levels(kind < TRIGA_HEAD_YOLOX_GRIDS);
	trial.first_score = (head->bins ? 4 * head->bins : 4) + trial.objectness;
	trial.values = trial.first_score + (labelled ? 2 : trial.classes) + head->extras;
	trial.form = scene_below(trial.grids ? FORMS : PLANES);
}

static void work_out_prior(struct candidate *at)
{
	const struct triga_head *head = &trial.head;
	double stride = trial.levels[at->level].stride;

	at->prior[0] = (at->x + 0.5) * stride / head->width;
	at->prior[1] = (at->y + 0.5) * stride / head->height;
	if (head->flags & TRIGA_HEAD_SPREAD_PRIORS) {
		at->prior[0] = (at->x + 0.5) / cells_along(head->width, at->level);
		at->prior[1] = (at->y + 0.5) / cells_along(head->height, at->level);
	}
	at->prior[2] = trial.anchors[at->level][2 * at->anchor] / head->width;
	at->prior[3] = trial.anchors[at->level][2 * at->anchor + 1] / head->height;
	for (int i = 0; i < 4; i++) {
		if ((head->flags & TRIGA_HEAD_CLAMP_PRIORS) && at->prior[i] > 1)
			at->prior[i] = 1;
	}
}

static void draw_candidates(void)
{
	const struct triga_head *head = &trial.head;

	trial.count = head->level_count ? 0 : scene_below(40);
	for (uint32_t level = 0; level < head->level_count; level++) {
		uint32_t columns = cells_along(head->width, level), depth = depth_of(level);
		uint32_t cells = columns * cells_along(head->height, level);

		for (uint32_t i = 0; i < cells * depth; i++) {
			uint32_t cell = trial.grids ? i % cells : i / depth;
			struct candidate *at = &trial.candidates[trial.count++];

			*at = (struct candidate){ .level = level,
						  .x = cell % columns,
						  .y = cell / columns,
						  .anchor = trial.grids ? i / cells : i % depth,
						  .output = level,
						  .index = i };
			work_out_prior(at);
		}
	}
	for (size_t i = 0; i < trial.count; i++) {
		struct candidate *at = &trial.candidates[i];

		for (uint32_t j = 0; j < trial.values; j++)
			at->values[j] = between(-2, 2);
		if (head->kind == TRIGA_HEAD_YOLO_V10)
			at->values[5] = scene_below(trial.classes);
		if (trial.form < PLANES) {
			at->output = 0;
			at->index = i;
		}
		memcpy(trial.priors[i], at->prior, sizeof(at->prior));
	}
}

/* Other pictures of the batch would give boxes, if they were read. */
static float *add_output(const struct triga_shape *shape, bool values_first)
{
	size_t elements = triga_shape_elements(shape);
	float *data = malloc(elements * sizeof(float) + !elements);

	for (size_t i = 0; i < elements; i++)
		data[i] = 3;
	trial.outputs[trial.output_count++] =
		*OUTPUT(.data = data, .bytes = elements * sizeof(float), .shape = *shape,
			.layout = values_first ? TRIGA_NCHW : TRIGA_NHWC);
	return data + elements / trial.batch * trial.head.item;
}

/* The values from @first on, less the @gap that follow the box. */
static void lay_out_table(uint32_t first, uint32_t gap, uint32_t values)
{
	bool columns = trial.form == COLUMNS;
	int64_t down = columns ? values : trial.count, across = columns ? trial.count : values;
	struct triga_shape shapes[] = { *TRIGA_SHAPE(trial.batch, down, across),
					*TRIGA_SHAPE(down, across) };
	float *data = add_output(&shapes[trial.batch == 1 && scene_below(2)], columns);

	for (size_t i = 0; i < trial.count; i++) {
		for (uint32_t j = 0; j < values; j++)
			data[columns ? j * trial.count + i : i * values + j] =
				trial.candidates[i].values[first + j + (j < 4 ? 0 : gap)];
	}
}

static void lay_out_grid(uint32_t level)
{
	int64_t h = cells_along(trial.head.height, level), w = cells_along(trial.head.width, level);
	int64_t a = depth_of(level), v = trial.values, n = trial.batch;
	const struct triga_shape shapes[] = {
		[PLANES] = *TRIGA_SHAPE(n, a * v, h, w),
		[PIXELS] = *TRIGA_SHAPE(n, h, w, a * v),
		[ANCHORS_OUTSIDE] = *TRIGA_SHAPE(n, a, h, w, v),
		[ANCHORS_INSIDE] = *TRIGA_SHAPE(n, h, w, a, v),
	};
	float *data = add_output(&shapes[trial.form],
				 trial.form == PLANES || trial.form == ANCHORS_OUTSIDE);

	/* The cells alone tell the layout, unless three axes are alike. */
	if (h != w)
		trial.outputs[level].layout = 0;
	for (const struct candidate *at = trial.candidates; at < trial.candidates + trial.count;
	     at++) {
		for (int j = 0; j < v && at->level == level; j++) {
			int64_t place = ((at->y * w + at->x) * a + at->anchor) * v + j;

			if (trial.form == PLANES)
				place = ((at->anchor * v + j) * h + at->y) * w + at->x;
			if (trial.form == ANCHORS_OUTSIDE)
				place = ((at->anchor * h + at->y) * w + at->x) * v + j;
			data[place] = at->values[j];
		}
	}
}

static void lay_out(void)
{
	struct triga_head *head = &trial.head;

	trial.output_count = 0;
	if (trial.apart) {
		lay_out_table(0, trial.classes, 4 + head->extras);
		lay_out_table(4, 0, trial.classes);
	} else if (trial.form < PLANES) {
		lay_out_table(0, 0, trial.values);
	}
	for (uint32_t i = 0; i < head->level_count && trial.form >= PLANES; i++)
		lay_out_grid(i);
	if (scene_below(2))
		head->classes = 0;
	else if (!trial.apart && trial.form < PLANES && trial.count != trial.values)
		trial.outputs[0].layout = 0;
	if (head->kind == TRIGA_HEAD_SSD && scene_below(2)) {
		head->level_count = 0;
		head->priors = trial.priors[0];
		head->prior_count = trial.count;
	}
}

static uint32_t scoring(void)
{
	bool raw = trial.grids && trial.head.kind != TRIGA_HEAD_YOLOX_GRIDS;

	if (trial.head.scores)
		return trial.head.scores;
	return raw ? TRIGA_SCORES_SIGMOID : TRIGA_SCORES_READY;
}

static double logistic(double x)
{
	return scoring() == TRIGA_SCORES_READY ? x : (1 + tanh(x / 2)) / 2;
}

static double softmax(const float *values, uint32_t count, uint32_t index)
{
	double total = 0;

	for (uint32_t i = 0; i < count; i++)
		total += exp(values[i]);
	return exp(values[index]) / total;
}

/* Each of these turns @t into centre x and y, width and height. */
static void apply_prior(const struct candidate *at, double t[4])
{
	for (int i = 0; i < 4; i++) {
		double usual = i < 2 ? 0.1 : 0.2;

		t[i] *= trial.head.variances[i] != 0 ? trial.head.variances[i] : usual;
		if (i < 2)
			t[i] = t[i] * at->prior[i + 2] + at->prior[i];
		else if (trial.head.flags & TRIGA_HEAD_LINEAR_SIZES)
			t[i] *= at->prior[i];
		else
			t[i] = exp(t[i]) * at->prior[i];
	}
}

static void apply_cell(const struct candidate *at, double t[4])
{
	const struct triga_level *level = &trial.levels[at->level];
	double cell[] = { at->x, at->y }, stride = level->stride;
	bool version5 = trial.head.kind == TRIGA_HEAD_YOLO_V5_GRIDS;
	double scale = level->reach != 0 ? level->reach : 1 + version5;

	for (int i = 0; i < 2; i++) {
		double anchor = trial.anchors[at->level][2 * at->anchor + i];

		if (trial.head.kind == TRIGA_HEAD_YOLOX_GRIDS) {
			t[i] = (t[i] + cell[i]) * stride;
			t[i + 2] = exp(t[i + 2]) * stride;
			continue;
		}
		t[i] = (logistic(t[i]) * scale - 0.5 * (scale - 1) + cell[i]) * stride;
		t[i + 2] =
			(version5 ? 4 * logistic(t[i + 2]) * logistic(t[i + 2]) : exp(t[i + 2])) *
			anchor;
	}
}

static void apply_bins(const struct candidate *at, double t[4])
{
	double stride = trial.levels[at->level].stride, sides[4] = { 0 };
	uint32_t bins = trial.head.bins;

	for (uint32_t i = 0; i < 4 * bins; i++) {
		uint32_t side = i / bins, bin = i % bins;

		sides[side] += bins == 1 ? t[i] :
					   bin * softmax(at->values + side * bins, bins, bin);
	}
	t[0] = (at->x + 0.5 + (sides[2] - sides[0]) / 2) * stride;
	t[1] = (at->y + 0.5 + (sides[3] - sides[1]) / 2) * stride;
	t[2] = (sides[0] + sides[2]) * stride;
	t[3] = (sides[1] + sides[3]) * stride;
}

static struct triga_box work_out_box(const struct candidate *at)
{
	const struct triga_head *head = &trial.head;
	bool normalised = head->kind == TRIGA_HEAD_SSD || (head->flags & TRIGA_HEAD_NORMALISED);
	double across = normalised ? head->width : 1, down = normalised ? head->height : 1;
	int swap = !!(head->flags & TRIGA_HEAD_Y_FIRST);
	double t[4];

	for (int i = 0; i < 4; i++)
		t[i] = at->values[i ^ swap];
	if (head->kind == TRIGA_HEAD_CORNERS || head->kind == TRIGA_HEAD_YOLO_V10) {
		for (int i = 0; i < 2; i++) {
			t[i + 2] -= t[i];
			t[i] += t[i + 2] / 2;
		}
	} else if (head->kind == TRIGA_HEAD_SSD) {
		apply_prior(at, t);
	} else if (head->kind == TRIGA_HEAD_YOLO_V8_GRIDS) {
		apply_bins(at, t);
	} else if (trial.grids) {
		apply_cell(at, t);
	}
	return (struct triga_box){ (t[0] - fabs(t[2]) / 2) * across,
				   (t[1] - fabs(t[3]) / 2) * down,
				   (t[0] + fabs(t[2]) / 2) * across,
				   (t[1] + fabs(t[3]) / 2) * down,
				   .output = at->output,
				   .candidate = at->index };
}

static bool is_above(double score, bool *doubtful)
{
	*doubtful |= fabs(score - trial.head.threshold) < DOUBT;
	return score > trial.head.threshold;
}

static size_t work_out_boxes(const struct candidate *at, struct triga_box *found, bool *doubtful)
{
	const float *values = at->values + trial.first_score;
	double objectness = trial.objectness ? logistic(at->values[4]) : 1;
	uint32_t flags = trial.head.flags, first = !!(flags & TRIGA_HEAD_BACKGROUND_FIRST);
	uint32_t end = trial.classes - !!(flags & TRIGA_HEAD_BACKGROUND_LAST), best = first;
	bool labelled = trial.head.kind == TRIGA_HEAD_YOLO_V10;
	size_t count = 0;

	if (trial.objectness && !is_above(objectness, doubtful))
		return 0;
	for (uint32_t i = first; i < end && !labelled; i++)
		best = values[i] > values[best] ? i : best;
	for (uint32_t i = first; i < end; i++) {
		double score = objectness * (scoring() == TRIGA_SCORES_SOFTMAX ?
						     softmax(values, trial.classes, i) :
						     logistic(values[i]));

		if ((i == best || (flags & TRIGA_HEAD_EVERY_CLASS)) && is_above(score, doubtful)) {
			found[count] = work_out_box(at);
			found[count].score = score;
			found[count++].label = labelled ? (uint32_t)values[1] : i;
		}
	}
	return count;
}

static int compare_origins(const void *left, const void *right)
{
	const struct triga_box *a = left, *b = right;

	if (a->output != b->output)
		return (int)a->output - (int)b->output;
	return a->candidate != b->candidate ? (int)a->candidate - (int)b->candidate :
					      (int)a->label - (int)b->label;
}

static void expect_box(const struct triga_box *box, double left, double top, double right,
		       double bottom, double score, uint32_t label)
{
	assert_int_equal(box->label, label);
	assert_true(fabs(box->score - score) < DOUBT);
	assert_true(fabs(box->left - left) < 1e-3 && fabs(box->right - right) < 1e-3);
	assert_true(fabs(box->top - top) < 1e-3 && fabs(box->bottom - bottom) < 1e-3);
}

static void expect_the_best_in_less_room(size_t all)
{
	size_t room = scene_below(all + 1), count, dropped;
	struct triga_box *best = malloc(room * sizeof(*best) + !room);

	expect_success(triga_boxes_decode(&trial.head, trial.outputs, trial.output_count, best,
					  room, &count, &dropped));
	assert_int_equal(count, room);
	assert_int_equal(dropped, all - room);
	assert_memory_equal(best, boxes, room * sizeof(*best));
	free(best);
}

/* Returns the number of boxes that were compared. */
static size_t run_trial(void)
{
	size_t wanted = 0, count;
	bool doubtful = false;

	for (size_t i = 0; i < trial.count; i++)
		wanted += work_out_boxes(&trial.candidates[i], expected + wanted, &doubtful);
	expect_success(triga_boxes_decode(&trial.head, trial.outputs, trial.output_count, boxes,
					  BOXES, &count, NULL));
	for (size_t i = 1; i < count; i++)
		assert_true(boxes[i - 1].score >= boxes[i].score);
	expect_the_best_in_less_room(count);
	if (doubtful)
		return 0;
	assert_int_equal(count, wanted);
	qsort(boxes, count, sizeof(*boxes), compare_origins);
	for (size_t i = 0; i < count; i++) {
		const struct triga_box *box = &expected[i];

		assert_int_equal(compare_origins(&boxes[i], box), 0);
		expect_box(&boxes[i], box->left, box->top, box->right, box->bottom, box->score,
			   box->label);
	}
	return count;
}

static void every_kind_agrees_with_its_formulas(void **state)
{
	scene_seed(1);
	for (uint32_t kind = TRIGA_HEAD_CORNERS; kind <= TRIGA_HEAD_YOLO_V8_GRIDS; kind++) {
		size_t compared = 0;

		for (int i = 0; i < 300; i++) {
			draw_head(kind);
			draw_candidates();
			lay_out();
			compared += run_trial();
			for (size_t j = 0; j < trial.output_count; j++)
				free((void *)trial.outputs[j].data);
		}
		assert_true(compared > 1000);
	}
}

static void priors_go_by_level_row_column_and_anchor(void **state)
{
	static float priors[CANDIDATES][4];
	size_t count;

	scene_seed(2);
	for (int i = 0; i < 50; i++) {
		draw_head(TRIGA_HEAD_SSD);
		draw_candidates();
		expect_success(triga_head_priors(&trial.head, NULL, 0, &count));
		assert_int_equal(count, trial.count);
		expect_failure(triga_head_priors(&trial.head, priors[0], count - 1, &count),
			       -ENOSPC, "room for");
		expect_success(triga_head_priors(&trial.head, priors[0], count, &count));
		assert_true(floats_are_close(priors[0], trial.priors[0], 4 * count));
	}
	expect_failure(triga_head_priors(HEAD(.kind = TRIGA_HEAD_YOLO_V5), NULL, 0, &count),
		       -EINVAL, "no priors");
}

static int decode(const struct triga_head *head, const struct triga_head_output *output,
		  size_t *count)
{
	return triga_boxes_decode(head, output, 1, boxes, BOXES, count, NULL);
}

static void a_full_room_is_told_and_ties_go_by_place(void **state)
{
	const struct triga_head *head =
		HEAD(.kind = TRIGA_HEAD_YOLO_V5, .classes = 2, .flags = TRIGA_HEAD_EVERY_CLASS);
	float rows[3][7] = { { 5, 5, 2, 2, 1, 0.5f, 0.5f },
			     { 6, 6, 2, 2, 1, 0.5f, 0.5f },
			     { 7, 7, 2, 4, 1, 0, 0.75f } };
	size_t count;

	expect_failure(triga_boxes_decode(head, TABLE(rows, 3, 7), 1, boxes, 3, &count, NULL),
		       -EOVERFLOW, "5 boxes pass the threshold, but there is room for 3");
	assert_int_equal(count, 3);
	expect_box(&boxes[0], 6, 5, 8, 9, 0.75, 1);
	expect_box(&boxes[1], 4, 4, 6, 6, 0.5, 0);
	expect_box(&boxes[2], 4, 4, 6, 6, 0.5, 1);
}

static void grids_tie_by_output_and_need_one_each(void **state)
{
	const struct triga_level levels[] = { *LEVEL(.stride = 8), *LEVEL(.stride = 16) };
	const struct triga_head *head = HEAD(.kind = TRIGA_HEAD_YOLOX_GRIDS, .width = 16,
					     .height = 8, .levels = levels, .level_count = 2);
	float fine[] = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1 }, coarse[] = { 0, 0, 0, 0, 1, 1 };
	struct triga_head_output outputs[] = { *TABLE(fine, 1, 1, 2, 6),
					       *TABLE(coarse, 1, 1, 1, 6) };
	size_t count;

	expect_success(triga_boxes_decode(head, outputs, 2, boxes, BOXES, &count, NULL));
	assert_int_equal(count, 2);
	expect_box(&boxes[0], 4, -4, 12, 4, 1, 0);
	expect_box(&boxes[1], -8, -8, 8, 8, 1, 0);
	expect_failure(triga_boxes_decode(head, outputs, 99, boxes, BOXES, &count, NULL), -EINVAL,
		       "that many outputs or one, not 99");
}

static void what_is_not_finite_gives_no_box(void **state)
{
	float rows[][7] = {
		{ NAN, 5, 2, 2, 1, 1, 0 },	 { 5, 5, INFINITY, 2, 1, 1, 0 },
		{ 3e38f, 5, 3e38f, 2, 1, 1, 0 }, { 5, 5, 2, 2, NAN, 1, 0 },
		{ 5, 5, 2, 2, 1, NAN, NAN },	 { 5, 5, 2, 2, 1, NAN, 0.5f },
		{ 5, 5, 2, 2, 1, INFINITY, 0 },	 { 5, 5, 2, 2, 1, -INFINITY, -INFINITY },
	};
	struct triga_head head = *HEAD(.kind = TRIGA_HEAD_YOLO_V5);
	double objectness = 1 / (1 + exp(-1));
	size_t count;

	expect_success(decode(&head, TABLE(rows, 8, 7), &count));
	assert_int_equal(count, 1);
	expect_box(&boxes[0], 4, 4, 6, 6, 0.5, 1);
	head.scores = TRIGA_SCORES_SIGMOID;
	expect_success(decode(&head, TABLE(rows, 8, 7), &count));
	assert_int_equal(count, 2);
	expect_box(&boxes[0], 4, 4, 6, 6, objectness, 0);
	head.scores = TRIGA_SCORES_SOFTMAX;
	expect_success(decode(&head, TABLE(rows, 8, 7), &count));
	assert_int_equal(count, 0);
}

static void a_softmax_takes_large_logits(void **state)
{
	const struct triga_head *head = HEAD(.kind = TRIGA_HEAD_YOLO_V8, .classes = 3,
					     .scores = TRIGA_SCORES_SOFTMAX,
					     .flags = TRIGA_HEAD_BACKGROUND_FIRST);
	float column[] = { 5, 5, 2, 2, 1001, -INFINITY, 1000 };
	size_t count;

	expect_success(decode(head, TABLE(column, 1, 7, 1), &count));
	assert_int_equal(count, 1);
	expect_box(&boxes[0], 4, 4, 6, 6, 1 / (1 + M_E), 2);
}

static void narrow_types_are_read(void **state)
{
	/* -2, the least number above 0, 1.5, 640, 0.75 and 3; then a row with an infinite side. */
	uint16_t halves[] = {
		0xc000, 1, 0x3e00, 0x6100, 0x3a00, 0x4200, 0, 0, 0x7c00, 1, 0x3c00, 0
	};
	int8_t signed_bytes[] = { -128, -100, 0, 127, -97, -88 };
	uint8_t bytes[] = { 0, 28, 128, 255, 31, 40 };
	const struct triga_head *head = HEAD(.kind = TRIGA_HEAD_YOLO_V10);
	struct triga_head_output output = *TABLE(halves, 2, 6);
	size_t count;

	output.type = TRIGA_FLOAT16;
	expect_success(decode(head, &output, &count));
	assert_int_equal(count, 1);
	expect_box(&boxes[0], -2, 0, 1.5, 640, 0.75, 3);
	assert_true(boxes[0].top == 0x1p-24f);
	for (int is_signed = 0; is_signed < 2; is_signed++) {
		output = is_signed ? *TABLE(signed_bytes, 1, 6) : *TABLE(bytes, 1, 6);
		output.type = is_signed ? TRIGA_INT8 : TRIGA_UINT8;
		expect_failure(decode(head, &output, &count), -EINVAL, "needs a scale");
		output.scale = 0.26f;
		output.zero_point = is_signed ? -100 : 28;
		expect_success(decode(head, &output, &count));
		assert_int_equal(count, 1);
		expect_box(&boxes[0], -7.28, 0, 26, 59.02, 0.78, 3);
	}
	output.type = TRIGA_INT32;
	expect_failure(decode(head, &output, &count), -EOPNOTSUPP, "int32");
}

static void finished_detections_are_listed(void **state)
{
	const struct triga_head *head = HEAD(.kind = TRIGA_HEAD_DETECTIONS, .width = 200,
					     .height = 100, .item = 1,
					     .flags = TRIGA_HEAD_NORMALISED | TRIGA_HEAD_Y_FIRST);
	float sides[2][3][4] = {
		[1] = { { 0.1f, 0.2f, 0.3f, 0.4f }, { 0, 0, 1, 0.5f }, { 0, 0, 1, 1 } }
	};
	int64_t classes[] = { 9, 9, 9, 17, 0, 4 };
	float scores[] = { 1, 1, 1, 0.6f, 0.8f, 0.9f }, used[] = { 3, 2 };
	struct triga_head_output outputs[] = { *TABLE(sides, 2, 3, 4), *TABLE(classes, 2, 3),
					       *TABLE(scores, 2, 3), *TABLE(used, 2) };
	size_t count;

	outputs[1].type = TRIGA_INT64;
	expect_success(triga_boxes_decode(head, outputs, 4, boxes, 3, &count, NULL));
	assert_int_equal(count, 2);
	expect_box(&boxes[0], 0, 0, 100, 100, 0.8, 0);
	expect_box(&boxes[1], 40, 10, 80, 30, 0.6, 17);
	expect_success(triga_boxes_decode(head, outputs, 3, boxes, 3, &count, NULL));
	assert_int_equal(count, 3);
	expect_box(&boxes[0], 0, 0, 200, 100, 0.9, 4);

	expect_failure(triga_boxes_decode(head, outputs, 2, boxes, 3, &count, NULL), -EINVAL,
		       "boxes, classes, scores");
	used[1] = 4;
	expect_failure(triga_boxes_decode(head, outputs, 4, boxes, 3, &count, NULL), -EINVAL,
		       "counts 4 of 3");
	outputs[1] = outputs[2];
	expect_failure(triga_boxes_decode(head, outputs, 3, boxes, 3, &count, NULL), -EINVAL,
		       "has 0.6 where");
	outputs[2] = outputs[3];
	expect_failure(triga_boxes_decode(head, outputs, 3, boxes, 3, &count, NULL), -EINVAL,
		       "output 2: [2] is not 3 values for each of 2 pictures");
}

static void a_tensor_is_read_and_let_go(void **state)
{
	const struct triga_shape *shape = TRIGA_SHAPE(1, 1, 1, 6);
	struct triga_session *session = session_of(copying_model(TRIGA_FLOAT32, shape), NULL);
	const struct triga_head_output *output =
		OUTPUT(.tensor = triga_session_output(session, "y"));
	const struct triga_head *head = HEAD(.kind = TRIGA_HEAD_YOLO_V10);
	size_t count;

	assert_int_equal(decode(head, output, &count), -ENODATA);
	feed_floats(session, "x", NULL, FLOATS(1, 2, 3, 4, 0.5f, 7));
	expect_success(triga_session_run(session));
	expect_failure(decode(HEAD(.kind = TRIGA_HEAD_YOLO_V10, .extras = 1), output, &count),
		       -EINVAL, "[1, 1, 1, 6] is not N candidates of 7 values");
	expect_success(decode(head, output, &count));
	assert_int_equal(count, 1);
	expect_box(&boxes[0], 1, 2, 3, 4, 0.5, 7);
	expect_success(triga_session_run(session));
	expect_failure(decode(head, OUTPUT(.tensor = triga_session_output(session, "nought")),
			      &count),
		       -ENOENT, "nought");
	triga_session_destroy(session);
}

static void expect_refusal(const struct triga_head *head, const struct triga_head_output *output,
			   int code, const char *text)
{
	size_t count = 1;

	expect_failure(decode(head, output, &count), code, text);
	assert_int_equal(count, 0);
}

static void outputs_that_do_not_fit_are_refused(void **state)
{
	static float data[6 * 6 * 6];
	const struct triga_head *columns = HEAD(.kind = TRIGA_HEAD_YOLO_V8);
	const struct triga_head *grid = HEAD(.kind = TRIGA_HEAD_YOLOX_GRIDS, .width = 48,
					     .height = 48, .levels = LEVEL(.stride = 8),
					     .level_count = 1);
	struct triga_head_output pair[] = { *TABLE(data, 9, 4), *TABLE(data, 8, 2) };
	const struct triga_head *corners = HEAD(.kind = TRIGA_HEAD_CORNERS);
	float scores_not_classes[] = { 1, 2, 3, 4, 0.9f, 0.6f };
	size_t count;

	expect_refusal(columns, TABLE(data, 1, 7, 31), -ENOSPC, "864 bytes are too few");
	expect_refusal(columns, TABLE(data, 1 << 30, 1 << 30, 1 << 30), -ENOSPC, "too few");
	expect_refusal(columns, TABLE(data, 1, 7, -1), -EINVAL, "length of -1");
	expect_refusal(columns, TABLE(data, 7), -EINVAL, "1 axes");
	expect_refusal(columns, TABLE(data, 0, 7, 9), -EINVAL, "has no item 0");
	expect_refusal(columns, TABLE(data, 1, 30, 7), -EINVAL, "give the classes");
	expect_refusal(columns, TABLE(data, 1, 4, 30), -EINVAL, "leave no class");
	expect_refusal(columns, TABLE(data, 1, 5, 2, 9), -EINVAL, "is not N candidates");
	expect_refusal(columns, OUTPUT(.bytes = 999, .shape = *TRIGA_SHAPE(5, 9)), -EINVAL, "NULL");
	expect_refusal(HEAD(.kind = TRIGA_HEAD_YOLO_V8, .classes = 2), TABLE(data, 1, 7, 30),
		       -EINVAL, "output 0: [1, 7, 30] is not N candidates of 6 values");
	expect_refusal(grid, TABLE(data, 1, 35, 6), -EINVAL, "is not 36 candidates");
	expect_refusal(grid, TABLE(data, 1, 7, 5, 5), -EINVAL, "is not 6 rows and 6 columns");
	expect_refusal(grid, TABLE(data, 1, 6, 6, 6), -EINVAL, "give its layout");
	expect_refusal(HEAD(.kind = TRIGA_HEAD_YOLO_V10), TABLE(scores_not_classes, 1, 6), -EINVAL,
		       "has 0.6 where a head of YOLOv10 has its class");
	expect_refusal(corners, pair, -EINVAL, "two outputs");
	expect_failure(triga_boxes_decode(corners, pair, 2, boxes, 1, &count, NULL), -EINVAL,
		       "output 1: [8, 2] is not 9 candidates");
	pair[1].size = 0;
	expect_failure(triga_boxes_decode(corners, pair, 2, boxes, 1, &count, NULL), -EINVAL,
		       "another size");
}

static void heads_that_make_no_sense_are_refused(void **state)
{
	static float data[36 * 6];
	const struct triga_head_output *output = TABLE(data, 36, 6);
	struct triga_level level = *LEVEL(.stride = 8);
	struct triga_head grid = *HEAD(.kind = TRIGA_HEAD_YOLO_V5_GRIDS, .width = 48, .height = 48);

	expect_refusal(NULL, output, -EINVAL, "no head of kind 0");
	expect_refusal(HEAD(.kind = 99), output, -EINVAL, "no head of kind 99");
	expect_refusal(HEAD(.kind = TRIGA_HEAD_YOLO_V5, .threshold = NAN), output, -EINVAL,
		       "threshold");
	expect_refusal(HEAD(.kind = TRIGA_HEAD_YOLO_V5, .flags = TRIGA_HEAD_NORMALISED), output,
		       -EINVAL, "width and height");
	expect_refusal(HEAD(.kind = TRIGA_HEAD_YOLO_V5, .flags = TRIGA_HEAD_LINEAR_SIZES), output,
		       -EINVAL, "no flag 0x20");
	expect_refusal(HEAD(.kind = TRIGA_HEAD_SSD, .width = 9, .height = 9), output, -EINVAL,
		       "levels or priors");
	expect_refusal(&grid, output, -EINVAL, "needs levels");
	grid.levels = &level;
	grid.level_count = 1;
	expect_refusal(&grid, output, -EINVAL, "level 0: a head of YOLOv5 grids needs anchors");
	level = *LEVEL(.stride = 8, .anchor_count = 1, .anchors = (float[]){ 3, NAN });
	expect_refusal(&grid, output, -EINVAL, "anchor 0 has a side of nan");
	level = *LEVEL(.anchor_count = 1, .anchors = (float[]){ 3, 3 });
	expect_refusal(&grid, output, -EINVAL, "stride is 0");
	level.stride = 1;
	grid.width = UINT32_MAX;
	expect_refusal(&grid, output, -EINVAL, "too many candidates");
	grid.level_count = TRIGA_MAX_LEVELS + 1;
	expect_refusal(&grid, output, -EINVAL, "17 levels");
}

static void arrays_from_a_newer_header_are_read(void **state)
{
	float corners[] = { 1, 2, 3, 4 }, scores[] = { 0.5f };
	struct {
		struct triga_head_output output;
		uint64_t later;
	} newer[] = { { *TABLE(corners, 1, 4) }, { *TABLE(scores, 1, 1) } };
	const struct triga_head *head = HEAD(.kind = TRIGA_HEAD_CORNERS);
	size_t count;

	for (int i = 0; i < 2; i++)
		newer[i].output.size = sizeof(newer[i]);
	expect_success(triga_boxes_decode(head, &newer[0].output, 2, boxes, 1, &count, NULL));
	assert_int_equal(count, 1);
	expect_box(&boxes[0], 1, 2, 3, 4, 0.5, 0);
	newer[1].later = 1;
	expect_failure(triga_boxes_decode(head, &newer[0].output, 2, boxes, 1, &count, NULL),
		       -E2BIG, "output 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_agrees_with_its_formulas),
		cmocka_unit_test(priors_go_by_level_row_column_and_anchor),
		cmocka_unit_test(a_full_room_is_told_and_ties_go_by_place),
		cmocka_unit_test(grids_tie_by_output_and_need_one_each),
		cmocka_unit_test(what_is_not_finite_gives_no_box),
		cmocka_unit_test(a_softmax_takes_large_logits),
		cmocka_unit_test(narrow_types_are_read),
		cmocka_unit_test(finished_detections_are_listed),
		cmocka_unit_test(a_tensor_is_read_and_let_go),
		cmocka_unit_test(outputs_that_do_not_fit_are_refused),
		cmocka_unit_test(heads_that_make_no_sense_are_refused),
		cmocka_unit_test(arrays_from_a_newer_header_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

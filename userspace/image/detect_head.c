// SPDX-License-Identifier: MIT
/* Checking the description of a head, and the priors that its levels give. */
#include "detect.h"

#define DEFAULT_BINS 16
#define BACKGROUNDS (TRIGA_HEAD_BACKGROUND_FIRST | TRIGA_HEAD_BACKGROUND_LAST)
#define CLASS_FLAGS (BACKGROUNDS | TRIGA_HEAD_EVERY_CLASS)
#define BOX_FLAGS (TRIGA_HEAD_NORMALISED | TRIGA_HEAD_Y_FIRST)
#define SSD_FLAGS (TRIGA_HEAD_LINEAR_SIZES | TRIGA_HEAD_SPREAD_PRIORS | TRIGA_HEAD_CLAMP_PRIORS)

static const struct head_kind kinds[] = {
	[TRIGA_HEAD_CORNERS] = { "corners", BOX_FLAGS | CLASS_FLAGS, .apart = true },
	[TRIGA_HEAD_CENTRES] = { "centres", BOX_FLAGS | CLASS_FLAGS, .apart = true },
	[TRIGA_HEAD_SSD] = { "SSD", BOX_FLAGS | CLASS_FLAGS | SSD_FLAGS, .apart = true,
			     .anchors = true },
	[TRIGA_HEAD_YOLO_V5] = { "YOLOv5", BOX_FLAGS | CLASS_FLAGS, .objectness = true },
	[TRIGA_HEAD_YOLO_V8] = { "YOLOv8", BOX_FLAGS | CLASS_FLAGS, .columns = true },
	[TRIGA_HEAD_YOLO_V10] = { "YOLOv10", BOX_FLAGS, .labelled = true },
	[TRIGA_HEAD_YOLO_V3_GRIDS] = { "YOLOv3 grids", CLASS_FLAGS, .objectness = true,
				       .logits = true, .grids = true, .anchors = true, .reach = 1 },
	[TRIGA_HEAD_YOLO_V5_GRIDS] = { "YOLOv5 grids", CLASS_FLAGS, .objectness = true,
				       .logits = true, .grids = true, .anchors = true, .reach = 2 },
	[TRIGA_HEAD_YOLOX_GRIDS] = { "YOLOX grids", CLASS_FLAGS, .objectness = true,
				     .grids = true },
	[TRIGA_HEAD_YOLO_V8_GRIDS] = { "YOLOv8 grids", CLASS_FLAGS, .logits = true, .grids = true },
	[TRIGA_HEAD_DETECTIONS] = { "detections", BOX_FLAGS, .labelled = true, .listed = true },
};

static bool is_positive(float x)
{
	return x > 0 && isfinite(x);
}

static int check_anchors(const struct head_kind *kind, const struct triga_level *level)
{
	if (kind->anchors && (!level->anchor_count || !level->anchors))
		return FAIL(-EINVAL, "a head of %s needs anchors", kind->name);
	if (!kind->anchors && level->anchor_count)
		return FAIL(-EINVAL, "a head of %s has no anchors", kind->name);
	for (size_t i = 0; i < 2 * (size_t)level->anchor_count; i++) {
		if (!is_positive(level->anchors[i]))
			return FAIL(-EINVAL, "anchor %zu has a side of %g", i / 2,
				    level->anchors[i]);
	}
	return 0;
}

static int read_grid(struct head *head, size_t index)
{
	struct grid *grid = &head->grids[index];
	struct triga_level *level = &grid->level;
	int err = element_read(level, sizeof(*level), head->how.levels, index, "the level");

	if (!err)
		err = check_anchors(head->kind, level);
	if (err)
		return err;
	if (level->reserved)
		return FAIL(-E2BIG, "a reserved field is set");
	if (!level->stride)
		return FAIL(-EINVAL, "its stride is 0");
	if (level->reach != 0 && (!is_positive(level->reach) || head->kind->reach == 0))
		return FAIL(-EINVAL, "a head of %s cannot have a reach of %g", head->kind->name,
			    level->reach);
	if (level->reach == 0)
		level->reach = head->kind->reach;
	grid->rows = (head->how.height - 1) / level->stride + 1;
	grid->columns = (head->how.width - 1) / level->stride + 1;
	grid->depth = larger(level->anchor_count, 1);
	if ((uint64_t)grid->rows * grid->columns > (UINT32_MAX - head->candidates) / grid->depth)
		return FAIL(-EINVAL, "it has too many candidates");
	grid->candidates = grid->rows * grid->columns * grid->depth;
	head->candidates += grid->candidates;
	return 0;
}

static int read_candidates(struct head *head)
{
	const struct triga_head *how = &head->how;
	const char *name = head->kind->name;
	bool ssd = how->kind == TRIGA_HEAD_SSD;

	if ((how->level_count && !how->levels) || (how->prior_count && !how->priors))
		return FAIL(-EINVAL, "the head's levels or priors are NULL");
	if (ssd && !how->level_count == !how->prior_count)
		return FAIL(-EINVAL, "a head of SSD needs either levels or priors");
	if (!ssd && how->prior_count)
		return FAIL(-EINVAL, "a head of %s has no priors", name);
	if (!ssd && head->kind->grids != !!how->level_count)
		return FAIL(-EINVAL, "a head of %s %s levels", name,
			    head->kind->grids ? "needs" : "has no");
	if (how->level_count > TRIGA_MAX_LEVELS)
		return FAIL(-EINVAL, "the head has %zu levels; the most is %d", how->level_count,
			    TRIGA_MAX_LEVELS);
	head->candidates = how->prior_count;
	for (size_t i = 0; i < how->level_count; i++) {
		int err = read_grid(head, i);

		if (err) {
			triga_fail_in(err, "level %zu", i);
			return err;
		}
	}
	return 0;
}

static int check_choices(const struct triga_head *how, const struct head_kind *kind)
{
	bool sized = kind->grids || how->kind == TRIGA_HEAD_SSD ||
		     (how->flags & TRIGA_HEAD_NORMALISED);

	if (how->flags & ~kind->flags)
		return FAIL(-EINVAL, "a head of %s has no flag %#x", kind->name,
			    how->flags & ~kind->flags);
	if (how->scores > (kind->labelled ? TRIGA_SCORES_SIGMOID : TRIGA_SCORES_SOFTMAX))
		return FAIL(-EINVAL, "a head of %s has no scores of kind %u", kind->name,
			    how->scores);
	if (isnan(how->threshold))
		return FAIL(-EINVAL, "the threshold is not a number");
	if (sized && (!how->width || !how->height))
		return FAIL(-EINVAL, "this head needs the width and height of the model's input");
	if (how->bins > (how->kind == TRIGA_HEAD_YOLO_V8_GRIDS ? UINT16_MAX : 0))
		return FAIL(-EINVAL, "a head of %s cannot have %u bins", kind->name, how->bins);
	for (int i = 0; i < BOX_VALUES; i++) {
		if (how->variances[i] != 0 &&
		    (!is_positive(how->variances[i]) || how->kind != TRIGA_HEAD_SSD))
			return FAIL(-EINVAL, "a head of %s cannot have a variance of %g",
				    kind->name, how->variances[i]);
	}
	return 0;
}

int head_read(struct head *head, const struct triga_head *theirs)
{
	static const float variances[BOX_VALUES] = { 0.1f, 0.1f, 0.2f, 0.2f };
	struct triga_head *how = &head->how;
	int err = triga_options_read(how, sizeof(*how), theirs, "the head");

	if (err)
		return err;
	if (!how->kind || how->kind >= ARRAY_SIZE(kinds))
		return FAIL(-EINVAL, "there is no head of kind %u", how->kind);
	head->kind = &kinds[how->kind];
	err = check_choices(how, head->kind);
	if (err)
		return err;
	if (!how->scores)
		how->scores = head->kind->logits ? TRIGA_SCORES_SIGMOID : TRIGA_SCORES_READY;
	if (!how->bins)
		how->bins = how->kind == TRIGA_HEAD_YOLO_V8_GRIDS ? DEFAULT_BINS : 1;
	if (how->kind == TRIGA_HEAD_SSD)
		how->flags |= TRIGA_HEAD_NORMALISED;
	for (int i = 0; i < BOX_VALUES; i++)
		how->variances[i] = how->variances[i] != 0 ? how->variances[i] : variances[i];
	head->first_score = BOX_VALUES * how->bins + head->kind->objectness;
	return read_candidates(head);
}

void head_prior(const struct head *head, size_t candidate, float prior[BOX_VALUES])
{
	const struct triga_head *how = &head->how;
	const struct grid *grid = head->grids;
	bool spread = how->flags & TRIGA_HEAD_SPREAD_PRIORS;
	const float *anchor;
	size_t x, y;

	if (how->prior_count) {
		memcpy(prior, how->priors + BOX_VALUES * candidate, BOX_VALUES * sizeof(float));
		return;
	}
	for (; candidate >= grid->candidates; grid++)
		candidate -= grid->candidates;
	anchor = grid->level.anchors + 2 * (candidate % grid->depth);
	x = candidate / grid->depth % grid->columns;
	y = candidate / grid->depth / grid->columns;
	prior[0] = (x + 0.5) / (spread ? grid->columns : (double)how->width / grid->level.stride);
	prior[1] = (y + 0.5) / (spread ? grid->rows : (double)how->height / grid->level.stride);
	prior[2] = anchor[0] / how->width;
	prior[3] = anchor[1] / how->height;
	for (int i = 0; i < BOX_VALUES && (how->flags & TRIGA_HEAD_CLAMP_PRIORS); i++)
		prior[i] = fminf(prior[i], 1);
}

int triga_head_priors(const struct triga_head *theirs, float *priors, size_t room, size_t *count)
{
	struct head head;
	int err;

	if (!count)
		return FAIL(-EINVAL, "the count is NULL");
	*count = 0;
	err = head_read(&head, theirs);
	if (err)
		return err;
	if (head.how.kind != TRIGA_HEAD_SSD)
		return FAIL(-EINVAL, "a head of %s has no priors", head.kind->name);
	*count = head.candidates;
	if (priors && room < head.candidates)
		return FAIL(-ENOSPC, "there are %zu priors, but room for %zu", *count, room);
	for (size_t i = 0; priors && i < head.candidates; i++)
		head_prior(&head, i, priors + BOX_VALUES * i);
	return 0;
}

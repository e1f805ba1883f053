// SPDX-License-Identifier: MIT
/*
 * Greedy non-maximum suppression. The overlap of two boxes is at most that of their ranges of x, so
 * in a line that is sorted by class and left side, a box can only suppress its neighbours.
 * Where the boxes have more room along y, the line holds them with x and y swapped.
 */
#include "detect.h"

#define DEFAULT_OVERLAP 0.5f
/* Keeps rounding from ending the neighbourhood early. */
#define MARGIN 1.001

struct entry {
	struct triga_box box;
	uint32_t group;
	bool settled;
};

/* @key sorts as the order wanted does, and @index breaks ties. */
struct rank {
	uint64_t key;
	size_t index;
};

/* A number that sorts as @x does, with both zeros alike. */
static uint32_t float_key(float x)
{
	uint32_t bits;

	x += 0.0f;
	memcpy(&bits, &x, sizeof(bits));
	return bits >> 31 ? ~bits : bits | 1u << 31;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

static double shared_length(float from, float to, float other_from, float other_to)
{
	return (double)(to < other_to ? to : other_to) - (from > other_from ? from : other_from);
}

static double area(const struct triga_box *box)
{
	return ((double)box->right - box->left) * ((double)box->bottom - box->top);
}

static bool overlap_exceeds(const struct triga_box *a, const struct triga_box *b, double overlap)
{
	double height = shared_length(a->top, a->bottom, b->top, b->bottom), width;

	if (height <= 0)
		return false;
	width = shared_length(a->left, a->right, b->left, b->right);
	return width > 0 && width * height > overlap * (area(a) + area(b) - width * height);
}

static void suppress_neighbours(struct entry *line, size_t count, size_t place, double overlap)
{
	const struct triga_box *box = &line[place].box;
	double width = (double)box->right - box->left;
	double lowest = box->right - width / overlap * MARGIN;
	double highest = box->right - width * overlap / MARGIN;
	uint32_t group = line[place].group;

	for (size_t i = place; i-- > 0 && line[i].group == group && line[i].box.left >= lowest;)
		line[i].settled = line[i].settled || overlap_exceeds(box, &line[i].box, overlap);
	for (size_t i = place;
	     ++i < count && line[i].group == group && line[i].box.left <= highest;)
		line[i].settled = line[i].settled || overlap_exceeds(box, &line[i].box, overlap);
}

static bool is_sound(const struct triga_box *box)
{
	return box_is_finite(box) && isfinite(box->score);
}

static bool has_more_room_along_y(const struct triga_box *boxes, size_t count)
{
	double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
	double widths = 0, heights = 0;

	for (const struct triga_box *box = boxes; box < boxes + count; box++) {
		if (!is_sound(box))
			continue;
		left = fmin(left, box->left);
		top = fmin(top, box->top);
		right = fmax(right, box->right);
		bottom = fmax(bottom, box->bottom);
		widths += (double)box->right - box->left;
		heights += (double)box->bottom - box->top;
	}
	return (bottom - top) * widths > (right - left) * heights;
}

static struct triga_box transposed(struct triga_box box)
{
	struct triga_box result = box;

	result.left = box.top;
	result.top = box.left;
	result.right = box.bottom;
	result.bottom = box.right;
	return result;
}

/* Fill @line with the sound ones of @boxes, and @places with where each went. Returns how many. */
static size_t line_up(const struct triga_box *boxes, size_t count, bool across, bool swap,
		      struct rank *ranks, struct entry *line, size_t *places)
{
	size_t sound = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t group = across ? 0 : boxes[i].label;
		uint32_t side = float_key(swap ? boxes[i].top : boxes[i].left);

		if (is_sound(&boxes[i]))
			ranks[sound++] = (struct rank){ group << 32 | side, i };
	}
	qsort(ranks, sound, sizeof(*ranks), compare_ranks);
	for (size_t i = 0; i < sound; i++) {
		struct triga_box box = boxes[ranks[i].index];

		line[i] = (struct entry){ swap ? transposed(box) : box, ranks[i].key >> 32 };
		places[ranks[i].index] = i;
	}
	return sound;
}

static size_t suppress(const struct triga_suppression *how, struct triga_box *boxes, size_t count,
		       struct rank *ranks, struct entry *line, size_t *places)
{
	bool across = how->flags & TRIGA_SUPPRESS_ACROSS_CLASSES;
	bool swap = has_more_room_along_y(boxes, count);
	size_t sound = line_up(boxes, count, across, swap, ranks, line, places), kept = 0;

	for (size_t i = 0; i < sound; i++)
		ranks[i].key = ~float_key(line[i].box.score);
	qsort(ranks, sound, sizeof(*ranks), compare_ranks);
	for (size_t i = 0; i < sound && kept < how->limit; i++) {
		size_t place = places[ranks[i].index];

		if (line[place].settled)
			continue;
		line[place].settled = true;
		boxes[kept++] = swap ? transposed(line[place].box) : line[place].box;
		suppress_neighbours(line, sound, place, how->overlap);
	}
	return kept;
}

int triga_boxes_suppress(const struct triga_suppression *theirs, struct triga_box *boxes,
			 size_t *count)
{
	struct triga_suppression how;
	struct entry *line;
	struct rank *ranks;
	size_t *places;
	int err = triga_options_read(&how, sizeof(how), theirs, "the suppression");

	if (!err)
		err = boxes_check(boxes, count);
	if (err)
		return err;
	if (!(how.overlap >= 0 && how.overlap <= 1))
		return FAIL(-EINVAL, "the overlap is %g, not from 0 to 1", how.overlap);
	if (how.flags & ~TRIGA_SUPPRESS_ACROSS_CLASSES)
		return FAIL(-EINVAL, "the suppression has unknown flags: %#x", how.flags);
	if (!*count)
		return 0;
	how.overlap = how.overlap != 0 ? how.overlap : DEFAULT_OVERLAP;
	how.limit = how.limit ? how.limit : SIZE_MAX;
	line = calloc(*count, sizeof(*line));
	ranks = calloc(*count, sizeof(*ranks));
	places = calloc(*count, sizeof(*places));
	if (line && ranks && places)
		*count = suppress(&how, boxes, *count, ranks, line, places);
	else
		err = NO_MEMORY();
	free(places);
	free(ranks);
	free(line);
	return err;
}

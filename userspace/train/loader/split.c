// SPDX-License-Identifier: MIT
/* Each sample gets a random ticket, and in each class those with the lowest ones are drawn. */
#include <inttypes.h>

#include "chance.h"
#include "dataset.h"
#include "../number.h"

#define LABEL_FIELD 1

struct entry {
	double label;
	uint64_t ticket;
	uint64_t place;
};

static int by_label_and_ticket(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->label != b->label)
		return a->label < b->label ? -1 : 1;
	return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

static int by_size(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static int check_split(const struct triga_dataset *dataset,
		       const struct triga_split_options *options)
{
	if (!dataset)
		return triga_fail(-EINVAL, "there is no data set to split");
	if (options->reserved)
		return triga_fail(-EINVAL, "triga_split_options: what is reserved must be zero");
	if (options->count ? options->share != 0 : !(options->share > 0 && options->share < 1))
		return triga_fail(-EINVAL, "a split takes a count, or a share above 0 and below 1");
	if (options->by_class &&
	    (!is_whole_type(dataset->fields[LABEL_FIELD].type) ||
	     triga_shape_elements(&dataset->fields[LABEL_FIELD].shape) != (int64_t)dataset->count ||
	     !dataset_peek(dataset, LABEL_FIELD, 0)))
		return triga_fail(
			-EINVAL,
			"a split by class needs an array of one integer for each sample as the second field");
	if (dataset->count > UINT32_MAX)
		return triga_fail(-E2BIG, "at most %u samples can be split", UINT32_MAX);
	return 0;
}

static void rank_samples(const struct triga_dataset *dataset,
			 const struct triga_split_options *options, struct entry *entries)
{
	uint64_t key = chance_key(options->seed, CHANCE_SPLIT, 0);

	for (uint64_t place = 0; place < dataset->count; place++) {
		uint64_t index = dataset_index(dataset, place);

		entries[place] = (struct entry){ .ticket = random_at(key, place), .place = place };
		if (options->by_class)
			entries[place].label = number_at(dataset->fields[LABEL_FIELD].type,
							 dataset_peek(dataset, LABEL_FIELD, index),
							 0);
	}
	qsort(entries, dataset->count, sizeof(*entries), by_label_and_ticket);
}

/* The drawn samples go to the start of @places and the others to its end, each in order. */
static int deal(const struct entry *entries, size_t count,
		const struct triga_split_options *options, uint64_t *places, size_t *drawn)
{
	size_t rest = count, members;

	for (const struct entry *first = entries; first < entries + count; first += members) {
		uint64_t wanted = options->count;

		members = 1;
		while (first + members < entries + count && first[members].label == first->label)
			members++;
		if (!wanted)
			wanted = (uint64_t)fmin(fmax(round(options->share * (double)members), 1),
						(double)members - 1);
		if (wanted > members) {
			triga_fail(-ERANGE, "%" PRIu64 " samples cannot be drawn from %zu", wanted,
				   members);
			return options->by_class ?
				       triga_fail_in(-ERANGE, "class %.0f", first->label) :
				       -ERANGE;
		}
		for (size_t i = 0; i < members; i++)
			places[i < wanted ? (*drawn)++ : --rest] = first[i].place;
	}
	qsort(places, *drawn, sizeof(*places), by_size);
	qsort(places + rest, count - rest, sizeof(*places), by_size);
	return 0;
}

static int make_parts(struct triga_dataset *dataset, const uint64_t *places, size_t count,
		      struct triga_dataset **drawn, struct triga_dataset **rest)
{
	int err;

	if (!count || (rest && count == dataset->count))
		return triga_fail(-ERANGE, "there are too few samples to have some on each side");
	err = triga_dataset_subset(dataset, places, count, drawn);
	if (!err && rest)
		err = triga_dataset_subset(dataset, places + count, dataset->count - count, rest);
	if (err) {
		triga_dataset_destroy(*drawn);
		*drawn = NULL;
	}
	return err;
}

int triga_dataset_split(struct triga_dataset *dataset, const struct triga_split_options *given,
			struct triga_dataset **drawn, struct triga_dataset **rest)
{
	struct triga_split_options options;
	struct entry *entries;
	uint64_t *places;
	size_t count = 0;
	int err = triga_options_read(&options, sizeof(options), given, "triga_split_options") ?:
			  check_split(dataset, &options);

	*drawn = NULL;
	if (rest)
		*rest = NULL;
	if (err)
		return err;
	entries = calloc(dataset->count, sizeof(*entries));
	places = calloc(dataset->count, sizeof(*places));
	if (entries && places) {
		rank_samples(dataset, &options, entries);
		err = deal(entries, dataset->count, &options, places, &count) ?:
			      make_parts(dataset, places, count, drawn, rest);
	} else {
		err = fail_no_memory();
	}
	free(places);
	free(entries);
	return err;
}

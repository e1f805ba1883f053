/* SPDX-License-Identifier: MIT */
/* What a loader's options make of a data set: each batch, from its number alone. */
#ifndef LOADER_RECIPE_H
#define LOADER_RECIPE_H

#include "dataset.h"

/* From one element of a picture to the next along each axis, in elements. */
struct picture_steps {
	ptrdiff_t row, column, channel;
};

/* Nothing here changes once it is settled. */
struct recipe {
	struct triga_dataset *dataset;
	struct triga_loader_options options;
	uint64_t batches; /* in an epoch */
	size_t field_count;
	struct triga_field fields[TRIGA_MAX_FIELDS]; /* of a full batch, without data */
	size_t sample_bytes[TRIGA_MAX_FIELDS];

	/* The first field. */
	ptrdiff_t height, width, channels;
	struct picture_steps from, to;
	bool moves, normalises, by_channel;
};

/* @recipe has its data set, and is zeros otherwise. */
int recipe_settle(struct recipe *recipe, const struct triga_loader_options *options);

/*
 * transform.c: from the fields of a @sample as it was read to those in a batch. @spare has room for
 * the first field as it was read.
 */
int recipe_transform(const struct recipe *recipe, const struct triga_sample *sample, uint64_t key,
		     void *spare, void *const *fields);

#endif

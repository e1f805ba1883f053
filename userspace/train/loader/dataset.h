/* SPDX-License-Identifier: MIT */
#ifndef LOADER_DATASET_H
#define LOADER_DATASET_H

#include <stdatomic.h>

#include <triga/loader.h>

#include "common/util.h"

#define SAMPLE_NAME_BYTES 32

struct triga_dataset {
	atomic_size_t references;
	uint64_t count;
	uint64_t identity; /* differs where the same places are known to hold other samples */
	struct triga_field fields[TRIGA_MAX_FIELDS];
	size_t sample_bytes[TRIGA_MAX_FIELDS];
	struct triga_dataset_options source;

	/* Of a folder. */
	uint32_t layout;
	char *const *classes;
	size_t class_count;

	/* Of a subset: the first data set, which it holds, and where its samples are in that. */
	struct triga_dataset *whole;
	uint64_t *indices;
};

static inline bool is_too_large(uint64_t bytes)
{
	return bytes > TRIGA_MAX_TENSOR_BYTES;
}

static inline struct triga_dataset *dataset_hold(struct triga_dataset *dataset)
{
	atomic_fetch_add(&dataset->references, 1);
	return dataset;
}

/* Where sample @place is in the first data set. The functions below take such an index. */
static inline uint64_t dataset_index(const struct triga_dataset *dataset, uint64_t place)
{
	return dataset->indices ? dataset->indices[place] : place;
}

/* NULL if a function reads the field. */
const void *dataset_peek(const struct triga_dataset *dataset, size_t field, uint64_t index);

int dataset_read(const struct triga_dataset *dataset, const struct triga_sample *sample);

const char *dataset_name(const struct triga_dataset *dataset, uint64_t index,
			 char text[SAMPLE_NAME_BYTES]);

/* Call a user's function, and make sure that a failure is a negative one. */
int sample_call(triga_loader_fn function, void *user, const struct triga_sample *sample);

#endif

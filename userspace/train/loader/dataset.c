// SPDX-License-Identifier: MIT
/* Data sets of arrays and functions, which all others are made of, and their subsets. */
#include <inttypes.h>
#include <stdio.h>

#include "chance.h"
#include "dataset.h"

static int check_field(const struct triga_field *field, int64_t count, size_t *sample_bytes)
{
	const struct triga_shape *shape = &field->shape;
	size_t element = triga_type_bits(field->type) / 8, bytes = element, all;
	char text[TRIGA_SHAPE_TEXT];

	if (field->reserved || shape->reserved)
		return triga_fail(-EINVAL, "what is reserved must be zero");
	if (!element)
		return triga_fail(-EINVAL, "%u is not a type", field->type);
	if (shape->rank < 1 || shape->rank > TRIGA_MAX_RANK)
		return triga_fail(-EINVAL, "it must have 1 to %d axes, and has %d", TRIGA_MAX_RANK,
				  shape->rank);
	triga_shape_text(shape, text);
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] < 1)
			return triga_fail(-EINVAL, "it is %s, which is empty or unknown", text);
		if (axis && (__builtin_mul_overflow(bytes, shape->dims[axis], &bytes) ||
			     is_too_large(bytes)))
			return triga_fail(-E2BIG, "it is %s, and a sample is too large", text);
	}
	if (shape->dims[0] != count)
		return triga_fail(-EINVAL, "it has %" PRId64 " samples, but the first has %" PRId64,
				  shape->dims[0], count);
	if (field->data && __builtin_mul_overflow(bytes, count, &all))
		return triga_fail(-E2BIG, "it is %s, which no memory holds", text);
	if ((uintptr_t)field->data % element)
		return triga_fail(-EINVAL, "its data is not aligned to its type");
	*sample_bytes = bytes;
	return 0;
}

static int take_fields(struct triga_dataset *dataset)
{
	const struct triga_dataset_options *source = &dataset->source;
	bool all_there = true;

	if (!source->fields || !source->field_count || source->field_count > TRIGA_MAX_FIELDS)
		return triga_fail(-EINVAL, "a data set takes 1 to %d fields", TRIGA_MAX_FIELDS);
	for (size_t i = 0; i < source->field_count; i++) {
		const struct triga_field *field = &source->fields[i];
		int err = check_field(field, source->fields[0].shape.dims[0],
				      &dataset->sample_bytes[i]);

		if (err)
			return triga_fail_in(err, "field %zu", i);
		dataset->fields[i] = *field;
		all_there &= !!field->data;
	}
	if (!all_there && !source->read)
		return triga_fail(-EINVAL, "a field has no data, and no function reads it");
	dataset->count = source->fields[0].shape.dims[0];
	return 0;
}

int triga_dataset_create(const struct triga_dataset_options *options, struct triga_dataset **result)
{
	struct triga_dataset *dataset = calloc(1, sizeof(*dataset));
	int err;

	*result = NULL;
	if (!dataset)
		return fail_no_memory();
	err = triga_options_read(&dataset->source, sizeof(dataset->source), options,
				 "triga_dataset_options");
	if (!err)
		err = take_fields(dataset);
	if (err) {
		free(dataset);
		return err;
	}
	dataset->source.fields = dataset->fields;
	*result = dataset_hold(dataset);
	return 0;
}

int triga_dataset_subset(struct triga_dataset *dataset, const uint64_t *indices, size_t count,
			 struct triga_dataset **result)
{
	struct triga_dataset *subset;
	uint64_t *places;

	*result = NULL;
	if (!dataset || !indices || !count)
		return triga_fail(-EINVAL, "a subset needs a data set, and at least one sample");
	for (size_t i = 0; i < count; i++) {
		if (indices[i] >= dataset->count)
			return triga_fail(-ERANGE, "there is no sample %" PRIu64 " among %" PRIu64,
					  indices[i], dataset->count);
	}
	subset = malloc(sizeof(*subset));
	places = calloc(count, sizeof(*places));
	if (!subset || !places) {
		free(subset);
		free(places);
		return fail_no_memory();
	}
	*subset = (struct triga_dataset){ .count = count,
					  .identity = dataset->identity,
					  .source = dataset->source,
					  .layout = dataset->layout,
					  .classes = dataset->classes,
					  .class_count = dataset->class_count,
					  .whole = dataset_hold(dataset->whole ?: dataset),
					  .indices = places };
	subset->source.fields = subset->whole->fields;
	for (size_t i = 0; i < dataset->source.field_count; i++) {
		subset->fields[i] = dataset->fields[i];
		subset->fields[i].shape.dims[0] = (int64_t)count;
		subset->fields[i].data = NULL;
		subset->sample_bytes[i] = dataset->sample_bytes[i];
	}
	for (size_t i = 0; i < count; i++) {
		places[i] = dataset_index(dataset, indices[i]);
		subset->identity = random_at(subset->identity, places[i]);
	}
	*result = dataset_hold(subset);
	return 0;
}

void triga_dataset_destroy(struct triga_dataset *dataset)
{
	while (dataset && atomic_fetch_sub(&dataset->references, 1) == 1) {
		struct triga_dataset *whole = dataset->whole;

		if (!whole && dataset->source.release)
			dataset->source.release(dataset->source.user);
		free(dataset->indices);
		free(dataset);
		dataset = whole;
	}
}

uint64_t triga_dataset_count(const struct triga_dataset *dataset)
{
	return dataset->count;
}

const struct triga_field *triga_dataset_field(const struct triga_dataset *dataset, size_t index)
{
	return index < dataset->source.field_count ? &dataset->fields[index] : NULL;
}

const char *triga_dataset_class(const struct triga_dataset *dataset, size_t label)
{
	return label < dataset->class_count ? dataset->classes[label] : NULL;
}

const void *dataset_peek(const struct triga_dataset *dataset, size_t field, uint64_t index)
{
	const uint8_t *data = dataset->source.fields[field].data;

	return data ? data + index * dataset->sample_bytes[field] : NULL;
}

int sample_call(triga_loader_fn function, void *user, const struct triga_sample *sample)
{
	int err = function ? function(user, sample) : 0;

	return err > 0 ? triga_fail(-EINVAL, "the function has returned %d, and not 0", err) : err;
}

int dataset_read(const struct triga_dataset *dataset, const struct triga_sample *sample)
{
	for (size_t i = 0; i < dataset->source.field_count; i++) {
		const void *data = dataset_peek(dataset, i, sample->index);

		/* What a function leaves out must not depend on the sample before. */
		if (data)
			memcpy(sample->fields[i], data, dataset->sample_bytes[i]);
		else
			memset(sample->fields[i], 0, dataset->sample_bytes[i]);
	}
	return sample_call(dataset->source.read, dataset->source.user, sample);
}

const char *dataset_name(const struct triga_dataset *dataset, uint64_t index,
			 char text[SAMPLE_NAME_BYTES])
{
	const struct triga_dataset_options *source = &dataset->source;
	const char *name = source->name ? source->name(source->user, index) : NULL;

	if (name)
		return name;
	snprintf(text, SAMPLE_NAME_BYTES, "sample %" PRIu64, index);
	return text;
}

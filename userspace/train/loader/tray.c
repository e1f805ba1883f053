// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "chance.h"
#include "tray.h"

static const char *name_item(void *user, size_t item)
{
	struct tray *tray = user;

	if (item >= (uint64_t)tray->fields[0].shape.dims[0])
		return NULL;
	return dataset_name(tray->recipe->dataset, tray->indices[item], tray->name);
}

int tray_init(struct tray *tray, const struct recipe *recipe)
{
	const size_t *stored_bytes = recipe->dataset->sample_bytes;

	tray->recipe = recipe;
	tray->batch = (struct triga_batch){ .size = sizeof(tray->batch),
					    .fields = tray->fields,
					    .field_count = recipe->field_count,
					    .name = name_item,
					    .user = tray };
	for (size_t i = 0; i < recipe->field_count; i++) {
		tray->data[i] = calloc(recipe->options.batch_size, recipe->sample_bytes[i]);
		tray->stored[i] = malloc(stored_bytes[i]);
		if (!tray->data[i] || !tray->stored[i])
			return fail_no_memory();
		tray->fields[i] = recipe->fields[i];
		tray->fields[i].data = tray->data[i];
	}
	tray->spare = malloc(stored_bytes[0]);
	tray->indices = calloc(recipe->options.batch_size, sizeof(*tray->indices));
	return tray->spare && tray->indices ? 0 : fail_no_memory();
}

void tray_release(struct tray *tray)
{
	for (size_t i = 0; i < TRIGA_MAX_FIELDS; i++) {
		free(tray->data[i]);
		free(tray->stored[i]);
	}
	free(tray->spare);
	free(tray->indices);
}

static int make_item(struct tray *tray, size_t item, uint64_t epoch, uint64_t place)
{
	const struct recipe *recipe = tray->recipe;
	const struct triga_loader_options *options = &recipe->options;
	uint64_t picture_key = random_at(chance_key(options->seed, CHANCE_PICTURE, epoch), place);
	struct triga_sample sample = {
		.size = sizeof(sample),
		.fields = tray->stored,
		.index = dataset_index(recipe->dataset, place),
		.epoch = epoch,
		.seed = random_at(chance_key(options->seed, CHANCE_USER, epoch), place),
	};
	void *fields[TRIGA_MAX_FIELDS] = { NULL };
	int err;

	tray->indices[item] = sample.index;
	for (size_t i = 0; i < recipe->field_count; i++)
		fields[i] = tray->data[i] + item * recipe->sample_bytes[i];
	err = dataset_read(recipe->dataset, &sample) ?:
		      recipe_transform(recipe, &sample, picture_key, tray->spare, fields);
	/* The two functions must not draw the same numbers. */
	sample.seed = random_at(sample.seed, 0);
	sample.fields = fields;
	return err ?: sample_call(options->transform, options->user, &sample);
}

void tray_fill(struct tray *tray, uint64_t serial, const atomic_bool *abandon)
{
	const struct recipe *recipe = tray->recipe;
	const struct triga_loader_options *options = &recipe->options;
	uint64_t epoch = serial / recipe->batches, all = recipe->dataset->count;
	uint64_t first = serial % recipe->batches * options->batch_size;
	uint64_t key = chance_key(options->seed, CHANCE_ORDER, epoch);
	size_t count = all - first < options->batch_size ? all - first : options->batch_size;

	for (size_t i = 0; i < recipe->field_count; i++)
		tray->fields[i].shape.dims[0] = (int64_t)count;
	tray->err = 0;
	triga_fail(-EIO, "the function has failed, and has not said why");
	for (size_t item = 0; item < count && !tray->err && !atomic_load(abandon); item++) {
		uint64_t place = first + item;

		tray->failed_item = item;
		tray->err = make_item(tray, item, epoch,
				      options->shuffle ? chance_shuffle(key, place, all) : place);
	}
	if (tray->err)
		snprintf(tray->message, sizeof(tray->message), "%s", triga_error());
}

int tray_status(struct tray *tray)
{
	const char *name;
	size_t length;

	if (!tray->err)
		return 0;
	name = name_item(tray, tray->failed_item);
	length = strlen(name);
	if (!strncmp(tray->message, name, length) && tray->message[length] == ':')
		return triga_fail(tray->err, "%s", tray->message);
	return triga_fail(tray->err, "%s: %s", name, tray->message);
}

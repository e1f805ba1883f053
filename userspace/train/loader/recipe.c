// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "../number.h"
#include "recipe.h"

#define DEFAULT_BATCH_SIZE 32
#define ALL_FLIPS (TRIGA_FLIP_HORIZONTAL | TRIGA_FLIP_VERTICAL)

static int settle_batches(struct recipe *recipe)
{
	struct triga_loader_options *options = &recipe->options;
	uint64_t count = recipe->dataset->count;

	options->batch_size = options->batch_size ?: DEFAULT_BATCH_SIZE;
	if (options->threads > TRIGA_MAX_LOADER_THREADS)
		return triga_fail(-EINVAL, "a loader has at most %d threads, and not %u",
				  TRIGA_MAX_LOADER_THREADS, options->threads);
	if (options->batch_size > count && options->drop_last)
		return triga_fail(-EINVAL, "%" PRIu64 " samples fill no batch of %u", count,
				  options->batch_size);
	if (options->batch_size > count)
		options->batch_size = count;
	recipe->batches = count / options->batch_size;
	recipe->batches += !options->drop_last && count % options->batch_size;
	return 0;
}

static int settle_numbers(struct recipe *recipe)
{
	struct triga_loader_options *options = &recipe->options;
	float *mean = options->mean, *scale = options->scale;
	bool several = false;

	for (int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
		if (!isfinite(mean[i]) || !isfinite(scale[i]))
			return triga_fail(-EINVAL, "the mean and the scale must be finite");
		if (mean[i] != 0 || scale[i] != 0) {
			recipe->normalises = true;
			several |= i > 0;
		}
		scale[i] = scale[i] != 0 ? scale[i] : 1;
		recipe->by_channel |= mean[i] != mean[0] || scale[i] != scale[0];
	}
	recipe->by_channel &= several;
	if (!recipe->normalises)
		return 0;
	options->types[0] = options->types[0] ?: TRIGA_FLOAT32;
	if (options->types[0] != TRIGA_FLOAT32)
		return triga_fail(-EINVAL, "a mean or a scale makes float32, and not %s",
				  triga_type_name(options->types[0]));
	return 0;
}

static int settle_field(struct recipe *recipe, size_t index)
{
	const struct triga_field *stored = &recipe->dataset->fields[index];
	uint32_t type = recipe->options.types[index] ?: stored->type;
	size_t elements, bytes;

	if (index >= recipe->field_count)
		return type ? triga_fail(-EINVAL, "it has a type, but the data set lacks it") : 0;
	if (type != stored->type &&
	    (!is_number_type(stored->type) ||
	     (type != TRIGA_FLOAT32 && type != TRIGA_INT32 && type != TRIGA_INT64)))
		return triga_fail(-EINVAL, "%s cannot become %s", triga_type_name(stored->type),
				  triga_type_name(type));
	elements = recipe->dataset->sample_bytes[index] / (triga_type_bits(stored->type) / 8);
	if (__builtin_mul_overflow(elements, triga_type_bits(type) / 8,
				   &recipe->sample_bytes[index]) ||
	    __builtin_mul_overflow(recipe->sample_bytes[index], recipe->options.batch_size,
				   &bytes) ||
	    is_too_large(bytes))
		return triga_fail(-E2BIG, "a batch of %u is past the limit of %" PRId64 " GiB",
				  recipe->options.batch_size, TRIGA_MAX_TENSOR_BYTES >> 30);
	recipe->fields[index] = (struct triga_field){ .type = type, .shape = stored->shape };
	recipe->fields[index].shape.dims[0] = recipe->options.batch_size;
	return 0;
}

static struct picture_steps steps_in(const struct recipe *recipe, uint32_t layout)
{
	if (layout == TRIGA_NCHW)
		return (struct picture_steps){ recipe->width, 1, recipe->height * recipe->width };
	return (struct picture_steps){ recipe->width * recipe->channels, recipe->channels, 1 };
}

static int check_picture(const struct recipe *recipe)
{
	const struct triga_loader_options *options = &recipe->options;
	const struct triga_dataset *dataset = recipe->dataset;
	const struct triga_shape *shape = &dataset->fields[0].shape;
	char text[TRIGA_SHAPE_TEXT];

	if (options->layout > TRIGA_NHWC || options->stored_layout > TRIGA_NHWC)
		return triga_fail(-EINVAL, "a layout must be TRIGA_NCHW or TRIGA_NHWC");
	if (options->stored_layout && dataset->layout && options->stored_layout != dataset->layout)
		return triga_fail(-EINVAL,
				  "the stored layout is not that of the folder's pictures");
	if (options->flip & ~ALL_FLIPS)
		return triga_fail(-EINVAL, "%#x is not made of TRIGA_FLIP_*", options->flip);
	if (shape->rank != 3 && shape->rank != 4)
		return triga_fail(
			-EINVAL,
			"a flip, a shift, a layout and numbers by channel need pictures, but the first field is %s",
			triga_shape_text(shape, text));
	return 0;
}

static int settle_picture(struct recipe *recipe)
{
	const struct triga_loader_options *options = &recipe->options;
	uint32_t stored = options->stored_layout ?: recipe->dataset->layout;
	struct triga_shape *shape = &recipe->fields[0].shape;
	bool first = shape->rank == 4 && stored == TRIGA_NCHW;
	int err;

	if (!options->stored_layout && !options->flip && !options->shift && !options->layout &&
	    !recipe->by_channel)
		return 0;
	err = check_picture(recipe);
	if (err)
		return err;
	recipe->channels = shape->rank == 3 ? 1 : shape->dims[first ? 1 : 3];
	recipe->height = shape->dims[1 + first];
	recipe->width = shape->dims[2 + first];
	if (recipe->by_channel && recipe->channels > TRIGA_MAX_CHANNELS)
		return triga_fail(-EINVAL, "numbers by channel are for up to %d, and not for %td",
				  TRIGA_MAX_CHANNELS, recipe->channels);
	if (options->shift >= (uint64_t)recipe->height || options->shift >= (uint64_t)recipe->width)
		return triga_fail(-EINVAL, "a shift of %u may leave nothing of pictures of %tdx%td",
				  options->shift, recipe->width, recipe->height);
	recipe->from = steps_in(recipe, stored);
	recipe->to = steps_in(recipe, options->layout ?: stored);
	recipe->moves = options->flip || options->shift ||
			(recipe->channels > 1 && recipe->from.column != recipe->to.column);
	if (options->layout == TRIGA_NCHW)
		*shape = *TRIGA_SHAPE(shape->dims[0], recipe->channels, recipe->height,
				      recipe->width);
	if (options->layout == TRIGA_NHWC)
		*shape = *TRIGA_SHAPE(shape->dims[0], recipe->height, recipe->width,
				      recipe->channels);
	return 0;
}

int recipe_settle(struct recipe *recipe, const struct triga_loader_options *options)
{
	int err = triga_options_read(&recipe->options, sizeof(recipe->options), options,
				     "triga_loader_options");

	if (err)
		return err;
	recipe->field_count = recipe->dataset->source.field_count;
	err = settle_batches(recipe) ?: settle_numbers(recipe);
	for (size_t i = 0; i < TRIGA_MAX_FIELDS && !err; i++) {
		err = settle_field(recipe, i);
		if (err)
			triga_fail_in(err, "field %zu", i);
	}
	return err ?: settle_picture(recipe);
}

// SPDX-License-Identifier: MIT
/* Flips, shifts, layouts and types. */
#include "chance.h"
#include "../number.h"
#include "recipe.h"

/* From here on a double may have rounded the integer that it was made of. */
#define FIRST_INEXACT 0x1p53

/* How one axis of a picture moves: @count places, from @source by @direction, to @target on. */
struct move {
	ptrdiff_t source, direction, target, count;
};

static struct move draw_move(uint64_t key, ptrdiff_t length, bool may_flip, uint64_t most)
{
	ptrdiff_t shift = (ptrdiff_t)(random_at(key, 0) % (2 * most + 1) - most);
	ptrdiff_t skipped = shift < 0 ? -shift : 0, target = shift > 0 ? shift : 0;
	bool flips = may_flip && random_at(key, 1) & 1;

	return (struct move){ .source = flips ? length - 1 - skipped : skipped,
			      .direction = flips ? -1 : 1,
			      .target = target,
			      .count = length - skipped - target };
}

static inline void copy_line(uint8_t *to, ptrdiff_t to_step, const uint8_t *from,
			     ptrdiff_t from_step, ptrdiff_t count, ptrdiff_t bytes)
{
	for (ptrdiff_t i = 0; i < count; i++)
		memcpy(to + i * to_step * bytes, from + i * from_step * bytes, bytes);
}

static void move_picture(const struct recipe *recipe, uint64_t key, const uint8_t *source,
			 uint8_t *target)
{
	const struct triga_loader_options *options = &recipe->options;
	const struct picture_steps *from = &recipe->from, *to = &recipe->to;
	struct move rows = draw_move(random_at(key, 0), recipe->height,
				     options->flip & TRIGA_FLIP_VERTICAL, options->shift);
	struct move columns = draw_move(random_at(key, 1), recipe->width,
					options->flip & TRIGA_FLIP_HORIZONTAL, options->shift);
	ptrdiff_t bytes = triga_type_bits(recipe->dataset->fields[0].type) / 8;
	ptrdiff_t step = columns.direction * from->column;

	memset(target, 0, recipe->dataset->sample_bytes[0]);
	source += (rows.source * from->row + columns.source * from->column) * bytes;
	target += (rows.target * to->row + columns.target * to->column) * bytes;
	for (ptrdiff_t line = 0; line < rows.count * recipe->channels; line++) {
		ptrdiff_t row = line / recipe->channels, channel = line % recipe->channels;
		const uint8_t *in =
			source +
			(row * rows.direction * from->row + channel * from->channel) * bytes;
		uint8_t *out = target + (row * to->row + channel * to->channel) * bytes;

		/* With a constant size, a copy is one instruction. */
		if (bytes == 1)
			copy_line(out, to->column, in, step, columns.count, 1);
		else if (bytes == sizeof(float))
			copy_line(out, to->column, in, step, columns.count, sizeof(float));
		else
			copy_line(out, to->column, in, step, columns.count, bytes);
	}
}

static void normalise(const struct recipe *recipe, float *numbers, size_t count)
{
	size_t channels = recipe->by_channel ? recipe->channels : 1;
	size_t run = count / channels, step = recipe->by_channel ? recipe->to.column : 1;

	for (size_t channel = 0; channel < channels; channel++) {
		float mean = recipe->options.mean[channel], scale = recipe->options.scale[channel];
		float *first = numbers + channel * recipe->to.channel;

		for (size_t i = 0; i < run; i++)
			first[i * step] = (first[i * step] - mean) * scale;
	}
}

static void make_floats(enum triga_type stored, const void *source, float *target, size_t count)
{
	if (stored == TRIGA_UINT8) {
		for (size_t i = 0; i < count; i++)
			target[i] = ((const uint8_t *)source)[i];
		return;
	}
	for (size_t i = 0; i < count; i++)
		target[i] = (float)number_at(stored, source, i);
}

static int make_integers(enum triga_type stored, const void *source, enum triga_type type,
			 void *target, size_t count)
{
	double most = type == TRIGA_INT32 ? INT32_MAX : FIRST_INEXACT - 1;
	double least = type == TRIGA_INT32 ? INT32_MIN : -most;

	for (size_t i = 0; i < count; i++) {
		double number = number_at(stored, source, i);

		if (!(number >= least && number <= most && number == trunc(number)))
			return triga_fail(-ERANGE, "%.17g cannot become %s", number,
					  triga_type_name(type));
		if (type == TRIGA_INT32)
			((int32_t *)target)[i] = (int32_t)number;
		else
			((int64_t *)target)[i] = (int64_t)number;
	}
	return 0;
}

int recipe_transform(const struct recipe *recipe, const struct triga_sample *sample, uint64_t key,
		     void *spare, void *const *fields)
{
	for (size_t i = 0; i < recipe->field_count; i++) {
		enum triga_type stored = recipe->dataset->fields[i].type;
		enum triga_type type = recipe->fields[i].type;
		size_t count = recipe->sample_bytes[i] / (triga_type_bits(type) / 8);
		const void *source = sample->fields[i];

		if (!i && recipe->moves) {
			move_picture(recipe, key, source, spare);
			source = spare;
		}
		if (type == stored)
			memcpy(fields[i], source, recipe->sample_bytes[i]);
		else if (type == TRIGA_FLOAT32)
			make_floats(stored, source, fields[i], count);
		else if (make_integers(stored, source, type, fields[i], count))
			return triga_fail_in(-ERANGE, "field %zu", i);
		if (!i && recipe->normalises)
			normalise(recipe, fields[i], count);
	}
	return 0;
}

// SPDX-License-Identifier: MIT
/* How the values of the image flags are read. */
#include <math.h>
#include <stdio.h>

#include "flags.h"

#define QUARTER_TURN 90

/* Step over a number of pixels, and over the character @next. */
static bool take_pixels(const char **text, uint32_t *pixels, char next)
{
	int64_t count = take_count(text);

	*pixels = count;
	if (count < 0 || count > TRIGA_MAX_IMAGE_SIDE || **text != next)
		return false;
	*text += !!next;
	return true;
}

int parse_crop(const struct flag *flag, const char *text, void *field)
{
	struct triga_rect *crop = field;

	if (take_pixels(&text, &crop->width, 'x') && take_pixels(&text, &crop->height, '+') &&
	    take_pixels(&text, &crop->x, '+') && take_pixels(&text, &crop->y, '\0') &&
	    crop->width && crop->height)
		return 0;
	return triga_fail(-EINVAL, "a size and its top left corner, such as 640x480+100+0");
}

int parse_divisors(const struct flag *flag, const char *text, void *field)
{
	const struct channel_numbers *list = field;
	int err = parse_numbers(flag, text, field);

	for (int i = 0; !err && i < list->count; i++) {
		if (!isfinite(1 / list->numbers[i]))
			err = triga_fail(-EINVAL, "numbers other than 0");
	}
	return err;
}

int parse_fit(const struct flag *flag, const char *text, void *field)
{
	static const struct flag fits = { .value = "stretch|crop|letterbox|corner" };

	return parse_choice(&fits, text, field);
}

int parse_frame(const struct flag *flag, const char *text, void *field)
{
	static const struct flag encodings = { .value = "bt601|bt601-full|bt709|bt709-full" };
	struct image_options *options = field;
	struct triga_image *frame = &options->frame;
	const char *equals = strrchr(text, '='), *size;
	char format[16];

	options->frame_input = text;
	options->frame_input_bytes = equals ? equals - text : 0;
	text = equals ? equals + 1 : text;
	size = strchrnul(text, ':');
	snprintf(format, sizeof(format), "%.*s", (int)(size - text), text);
	*frame = (struct triga_image){ sizeof(*frame), triga_format_find(format) };
	if (!frame->format)
		return triga_fail(-EINVAL, "a format and a size (%s)", triga_error());
	if (!*size++ || !take_pixels(&size, &frame->width, 'x') ||
	    !take_pixels(&size, &frame->height, strchr(size, ':') ? ':' : '\0') || !frame->width ||
	    !frame->height)
		return triga_fail(-EINVAL, "a format and a size, such as nv12:1920x1080");
	if (size[-1] == ':' && parse_choice(&encodings, size, &frame->encoding))
		return fail_more(" after the size");
	return 0;
}

int parse_rotation(const struct flag *flag, const char *text, void *field)
{
	int err = parse_choice(flag, text, field);

	*(uint32_t *)field *= QUARTER_TURN;
	return err;
}

int parse_sampling(const struct flag *flag, const char *text, void *field)
{
	static const struct flag kinds = {
		.value = "linear|nearest|cubic|area|smooth-linear|smooth-cubic|centre"
	};
	struct image_options *options = field;

	options->sampling_given = true;
	return parse_choice(&kinds, text, &options->how.sampling);
}

int parse_size(const struct flag *flag, const char *text, void *field)
{
	struct triga_shape *size = field;
	int64_t pixels = read_dims(text, size) && size->rank == 2 ? triga_shape_elements(size) : 0;

	if (pixels < 1 || pixels > TRIGA_MAX_IMAGE_PIXELS)
		return triga_fail(-EINVAL, "a width and height such as 320x240, of 1 to %d pixels",
				  TRIGA_MAX_IMAGE_PIXELS);
	return 0;
}

// SPDX-License-Identifier: MIT
/* Fitting an image to a model's input: axes, size, channels and range. */
#include <inttypes.h>

#include "image.h"

/* The input's shape, ending in channels, height and width, or with the channels last. */
struct target {
	struct triga_shape shape;
	bool channels_last;
	int64_t channels;
	int64_t height;
	int64_t width;
};

static bool is_channel_count(int64_t dim)
{
	return dim == 1 || dim == IMAGE_COLOURS;
}

/* The layout is only a default in most files, so a dimension of 1 or 3 overrules it. */
static bool find_channels(struct target *target, enum triga_layout layout)
{
	const int64_t *dims = target->shape.dims + target->shape.rank - 3;
	int64_t declared = dims[layout == TRIGA_NHWC ? 2 : 0];
	int64_t other = dims[layout == TRIGA_NHWC ? 0 : 2];

	target->channels_last = layout == TRIGA_NHWC;
	target->channels = declared == TRIGA_UNKNOWN ? IMAGE_COLOURS : declared;
	if (!is_channel_count(declared) && is_channel_count(other)) {
		target->channels_last = !target->channels_last;
		target->channels = other;
	}
	return is_channel_count(target->channels);
}

static bool set_single_image(struct triga_shape *shape)
{
	for (int axis = 0; axis < shape->rank - 3; axis++) {
		if (shape->dims[axis] != 1 && shape->dims[axis] != TRIGA_UNKNOWN)
			return false;
		shape->dims[axis] = 1;
	}
	return true;
}

/* Set a dynamic @dim. False if it is fixed and contradicts --size, which gave @asked. */
static bool choose_side(int64_t *dim, int64_t asked, int64_t own)
{
	if (*dim == TRIGA_UNKNOWN)
		*dim = asked ? asked : own;
	return *dim > 0 && (!asked || *dim == asked);
}

static int find_target(const struct image *image, const struct triga_shape *size,
		       const struct triga_tensor *tensor, struct target *target)
{
	struct triga_shape *shape = &target->shape;
	char text[TRIGA_SHAPE_TEXT];
	int64_t *sides;

	triga_shape_text(shape, text);
	if (shape->rank == TRIGA_UNKNOWN)
		*shape = *TRIGA_SHAPE(1, TRIGA_UNKNOWN, TRIGA_UNKNOWN, TRIGA_UNKNOWN);
	if (shape->rank < 3 || !find_channels(target, triga_tensor_layout(tensor)) ||
	    !set_single_image(shape))
		return triga_fail(-EINVAL,
				  "input \"%s\" is %s, which is not one image of 1 or 3 channels",
				  triga_tensor_name(tensor), text);
	shape->dims[shape->rank - (target->channels_last ? 1 : 3)] = target->channels;
	sides = shape->dims + shape->rank - (target->channels_last ? 3 : 2);
	if (!choose_side(&sides[0], size->dims[1], image->height) ||
	    !choose_side(&sides[1], size->dims[0], image->width))
		return triga_fail(-EINVAL,
				  "input \"%s\" is %s, which does not fit a size of %" PRId64
				  "x%" PRId64,
				  triga_tensor_name(tensor), text, size->dims[0], size->dims[1]);
	target->height = sides[0];
	target->width = sides[1];
	return 0;
}

static int check_range(const struct image_options *options, const struct triga_tensor *tensor,
		       int64_t channels)
{
	/* Each count is 0, 1 or 3, so this is the largest. */
	int numbers = options->mean.count | options->scale.count | options->std.count;
	enum triga_type type = triga_tensor_type(tensor);
	const char *name = triga_tensor_name(tensor);

	if (!triga_type_is_float(type) && type != TRIGA_UINT8)
		return triga_fail(-EINVAL, "input \"%s\" is %s, but an image gives floats or uint8",
				  name, triga_type_name(type));
	if (type == TRIGA_UINT8 && numbers)
		return triga_fail(-EINVAL,
				  "input \"%s\" is uint8, which takes no --mean, --scale or --std",
				  name);
	if (numbers > channels)
		return triga_fail(
			-EINVAL,
			"input \"%s\" has 1 channel, so --mean, --scale and --std take 1 number",
			name);
	return 0;
}

/* Luma by ITU-R BT.601, in 16-bit fixed point. */
static void make_grey(struct image *image)
{
	uint8_t *pixel = image->memory;

	for (int64_t i = 0; i < image->width * image->height; i++, pixel += IMAGE_COLOURS)
		memset(pixel, (19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16,
		       IMAGE_COLOURS);
}

static double number_for(const struct channel_numbers *given, int channel, double fallback)
{
	return given->count ? given->numbers[channel % given->count] : fallback;
}

static void write_channel(const struct image *image, const struct image_options *options,
			  const struct target *target, int channel, float *data)
{
	const uint8_t *source = image->origin + (options->bgr ? 2 - channel : channel);
	double mean = number_for(&options->mean, channel, 0);
	double scale =
		number_for(&options->scale, channel, 1) / number_for(&options->std, channel, 1);
	int64_t stride = target->channels_last ? target->channels : 1;

	data += target->channels_last ? channel : channel * target->width * target->height;
	for (int64_t y = 0; y < target->height; y++) {
		for (int64_t x = 0; x < target->width; x++) {
			uint8_t pixel = source[x * image->x_stride + y * image->y_stride];

			data[(y * target->width + x) * stride] = (float)((pixel - mean) * scale);
		}
	}
}

int image_to_array(struct image *image, const struct image_options *options,
		   const struct triga_tensor *tensor, const struct triga_shape *shape,
		   struct array *array)
{
	struct target target = { .shape = *shape };
	int err = find_target(image, &options->size, tensor, &target);

	if (!err)
		err = check_range(options, tensor, target.channels);
	if (err)
		return err;
	if (target.channels == 1)
		make_grey(image);
	err = image_resize(image, target.width, target.height, options->crop);
	if (!err)
		err = array_allocate(array, TRIGA_FLOAT32, &target.shape);
	if (err)
		return err;
	for (int channel = 0; channel < target.channels; channel++)
		write_channel(image, options, &target, channel, array->data);
	return array_cast(array, triga_tensor_type(tensor));
}

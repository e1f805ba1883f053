// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include <triga/graph.h>

#include "images.h"
#include "util.h"

bool file_is_photo(const struct file *file)
{
	return file_starts_with(file, "\x89PNG") || file_starts_with(file, "\xff\xd8\xff");
}

static double number_for(const struct channel_numbers *given, int channel, double fallback)
{
	if (!given->count || channel >= (given->count == 1 ? TRIGA_MAX_CHANNELS : given->count))
		return fallback;
	return given->numbers[channel % given->count];
}

static bool has_channels(const struct triga_shape *shape, int64_t channels)
{
	return shape->rank >= 3 && (shape->dims[shape->rank - 3] == channels ||
				    shape->dims[shape->rank - 1] == channels);
}

/* Of an input with @shape, which is a picture if anything is. */
static int channels_of(const struct triga_shape *shape)
{
	if (has_channels(shape, IMAGE_COLOURS))
		return IMAGE_COLOURS;
	if (has_channels(shape, 1))
		return 1;
	return has_channels(shape, TRIGA_MAX_CHANNELS) ? TRIGA_MAX_CHANNELS : IMAGE_COLOURS;
}

static int spell_out(const struct image_options *options, const char *name, enum triga_type type,
		     const struct triga_shape *shape, struct triga_preprocess *how)
{
	/* Each count is 0, 1 or 3, so this is the largest. */
	int numbers = options->fill.count | options->mean.count | options->scale.count |
		      options->std.count;
	bool normalises = options->mean.count || options->scale.count || options->std.count;
	int channels = options->order == ORDER_GREY ? 1 : channels_of(shape);
	/* Without a mean, the brighter half of all levels would become 127. */
	int usual_mean = type == TRIGA_INT8 && !normalises ? -INT8_MIN : 0;

	/* Such an input takes the pixels themselves, and --std 255 would leave it only 0 and 1. */
	if (type == TRIGA_UINT8 && normalises)
		return triga_fail(-EINVAL,
				  "input \"%s\" is uint8, which takes no --mean, --scale or --std",
				  name);
	if (numbers > channels)
		return triga_fail(
			-EINVAL,
			"input \"%s\" has 1 channel, so --fill, --mean, --scale and --std take 1 number",
			name);
	*how = options->how;
	how->size = sizeof(*how);
	how->width = options->size.dims[0];
	how->height = options->size.dims[1];
	if (options->order == ORDER_GREY)
		how->channels = TRIGA_FORMAT_GREY;
	if (options->order == ORDER_BGR && channels > 1)
		how->channels = channels == IMAGE_COLOURS ? TRIGA_FORMAT_BGR : TRIGA_FORMAT_BGRA;
	for (int i = 0; i < TRIGA_MAX_CHANNELS; i++) {
		how->fill[i] = (float)number_for(&options->fill, i, 0);
		how->mean[i] = (float)number_for(&options->mean, i, usual_mean);
		how->scale[i] = (float)(number_for(&options->scale, i, 1) /
					number_for(&options->std, i, 1));
		if (how->scale[i] == 0)
			return triga_fail(-EINVAL, "the scale is 0, or too small for a float");
	}
	return 0;
}

static int count_open_sides(const struct triga_shape *shape)
{
	int count = shape->rank < 0 ? 2 : 0;

	for (int axis = shape->rank - 1; axis >= 0 && axis >= shape->rank - 3; axis--)
		count += shape->dims[axis] == TRIGA_UNKNOWN;
	return count;
}

/* What else @shape leaves open stays as it is, for the conversion to settle. */
static int hold_one_image(struct triga_tensor *tensor, const struct triga_shape *shape)
{
	const struct triga_shape *present = triga_tensor_shape(tensor);
	struct triga_shape wanted = *shape;
	char text[TRIGA_SHAPE_TEXT];

	for (int axis = 0; axis < shape->rank; axis++) {
		bool is_batch = axis < shape->rank - 3;

		if (is_batch && shape->dims[axis] > 1)
			return triga_fail(-EINVAL, "input \"%s\" is %s, which is not one image",
					  triga_tensor_name(tensor), triga_shape_text(shape, text));
		if (shape->dims[axis] == TRIGA_UNKNOWN && present->rank == shape->rank)
			wanted.dims[axis] = is_batch ? 1 : present->dims[axis];
	}
	return triga_shape_elements(&wanted) >= 0 ? triga_tensor_resize(tensor, &wanted) : 0;
}

int images_write_photo(const struct image_options *options, const struct file *file,
		       struct triga_tensor *tensor, const struct triga_shape *shape)
{
	struct triga_image *photo = NULL;
	struct triga_preprocess how;
	int err = spell_out(options, triga_tensor_name(tensor), triga_tensor_type(tensor), shape,
			    &how);

	if (!err)
		err = hold_one_image(tensor, shape);
	if (!err)
		err = triga_image_decode(file->data, file->bytes, &photo);
	if (err)
		return err;
	if (!options->sampling_given)
		how.sampling = TRIGA_SAMPLING_SMOOTH_LINEAR;
	/* The tensor may still have the size of an earlier photo. */
	if (!how.width && count_open_sides(shape) >= 2) {
		const uint32_t sides[] = { how.crop.width ?: photo->width,
					   how.crop.height ?: photo->height };

		how.width = sides[how.rotate % 180 != 0];
		how.height = sides[how.rotate % 180 == 0];
	}
	err = triga_image_to_tensor(photo, &how, tensor, 0, NULL);
	triga_image_destroy(photo);
	return err;
}

static bool counts_channels(int64_t dim)
{
	return dim == 1 || dim == IMAGE_COLOURS || dim == TRIGA_MAX_CHANNELS;
}

static int settle_size(const char *name, const int64_t sides[2], struct triga_preprocess *how)
{
	if (!how->width && (sides[0] < 0 || sides[1] < 0))
		return triga_fail(-EINVAL, "input \"%s\" leaves the size open; give --size WxH",
				  name);
	how->height = how->height ?: sides[0];
	how->width = how->width ?: sides[1];
	if ((sides[0] >= 0 && sides[0] != how->height) || (sides[1] >= 0 && sides[1] != how->width))
		return triga_fail(-EINVAL, "input \"%s\" has a fixed size, which is not %ux%u",
				  name, how->width, how->height);
	return 0;
}

/* The axes are told apart as by triga_image_to_tensor(). */
int images_describe(const struct image_options *options, const struct triga_value *input,
		    struct triga_preprocess *how, enum triga_layout *layout)
{
	const struct triga_shape *shape = triga_value_shape(input);
	const char *name = triga_value_name(input);
	bool first = counts_channels(shape->dims[1]), last = counts_channels(shape->dims[3]);
	char text[TRIGA_SHAPE_TEXT];
	int64_t channels;
	int err;

	last = first == last ? triga_value_layout(input) == TRIGA_NHWC : last;
	channels = shape->dims[last ? 3 : 1];
	if (shape->rank != 4 || (channels >= 0 && !counts_channels(channels)))
		return triga_fail(-EINVAL, "input \"%s\" is %s, which is no batch of images", name,
				  triga_shape_text(shape, text));
	err = spell_out(options, name, triga_value_type(input), shape, how);
	if (err)
		return err;
	if (!options->sampling_given)
		how->sampling = TRIGA_SAMPLING_SMOOTH_LINEAR;
	if (!how->channels && channels == 1)
		how->channels = TRIGA_FORMAT_GREY;
	if (!how->channels)
		how->channels = channels == TRIGA_MAX_CHANNELS ? TRIGA_FORMAT_RGBA :
								 TRIGA_FORMAT_RGB;
	*layout = last ? TRIGA_NHWC : TRIGA_NCHW;
	return settle_size(name, &shape->dims[last ? 1 : 2], how);
}

int images_attach(const struct image_options *options, struct triga_model **model)
{
	const struct triga_graph *graph = triga_model_graph(*model);
	const struct triga_value *input;
	struct triga_model *result = NULL;
	struct triga_preprocess how;
	char *name = NULL;
	int err;

	if (!options->frame.format)
		return 0;
	if (options->frame_input_bytes) {
		name = strndup(options->frame_input, options->frame_input_bytes);
		if (!name)
			return fail_no_memory();
	}
	input = name ? triga_graph_look_up(graph, name) : triga_graph_input(graph, 0);
	err = spell_out(options, triga_value_name(input), triga_value_type(input),
			triga_value_shape(input), &how);
	if (!err)
		err = triga_model_attach(*model, name, &options->frame, &how, &result);
	free(name);
	if (err)
		return triga_fail_in(err, "--frame");
	triga_model_destroy(*model);
	*model = result;
	return 0;
}

static int fill_frame(const struct file *file, const struct triga_image *frame)
{
	const struct triga_plane *whole = &frame->planes[0];
	struct triga_image *photo;
	int err;

	if (file->bytes == whole->bytes && !file_starts_with(file, "\x89PNG\r\n")) {
		memcpy(whole->data, file->data, whole->bytes);
		return 0;
	}
	if (!file_is_photo(file))
		return triga_fail(
			-EINVAL,
			"this is no PNG or JPEG, and has %zu bytes where a raw %s frame of %ux%u has %zu",
			file->bytes, triga_format_name(frame->format), frame->width, frame->height,
			whole->bytes);
	err = triga_image_decode(file->data, file->bytes, &photo);
	if (!err)
		err = triga_image_convert(photo,
					  TRIGA_OPTIONS(triga_preprocess,
							.sampling = TRIGA_SAMPLING_SMOOTH_LINEAR),
					  frame, NULL);
	triga_image_destroy(photo);
	return err;
}

int images_write_frame(const struct file *file, struct triga_session *session, const char *input)
{
	struct triga_image wanted = { sizeof(wanted) }, *frame = NULL;
	int err = triga_model_frame(triga_session_model(session), input, &wanted, NULL);

	if (!err)
		err = triga_image_create(wanted.format, wanted.width, wanted.height, &frame);
	if (err)
		return err;
	frame->encoding = wanted.encoding;
	err = fill_frame(file, frame) ?: triga_session_set_frame(session, input, frame);
	triga_image_destroy(frame);
	return err;
}

char *images_input_of_plane(const struct triga_model *model, const char *name)
{
	const char *dot = strrchr(name, '.');
	char *input = dot ? strndup(name, dot - name) : NULL;

	if (input && !triga_model_frame(model, input, NULL, NULL))
		return input;
	free(input);
	return NULL;
}

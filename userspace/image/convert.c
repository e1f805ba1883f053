// SPDX-License-Identifier: MIT
/* The three kinds of target: an image, an array and a session's input. */
#include <triga/tensor.h>

#include "input.h"
#include "job.h"

static int aim(struct job *job, uint32_t width, uint32_t height, uint32_t order, int64_t channels)
{
	const struct triga_preprocess *how = &job->route.how;

	if ((how->width && how->width != width) || (how->height && how->height != height))
		return FAIL(-EINVAL, "it is %ux%u, but the preprocessing asks for %ux%u", width,
			    height, how->width ?: width, how->height ?: height);
	return route_end(&job->route, width, height) ?:
		       colours_choose(&job->colours, &job->source, order, channels);
}

static int to_packed(struct job *job, const struct picture *target)
{
	const struct triga_image *image = &target->image;
	unsigned int channels = colours_count(image->format, 0);

	job->target = (struct target){
		target->rows[0], TRIGA_UINT8, channels, { channels, image->planes[0].stride }, 1
	};
	return aim(job, image->width, image->height, image->format, channels) ?: job_run(job);
}

static int to_chroma(struct job *job, const struct picture *target)
{
	struct picture rgb = { 0 };
	struct triga_image *image;
	int err = triga_image_create(TRIGA_FORMAT_RGB, target->image.width, target->image.height,
				     &image);

	if (!err)
		err = picture_open(&rgb, image, true);
	if (!err)
		err = to_packed(job, &rgb);
	if (!err)
		colours_encode(&rgb, target);
	triga_image_destroy(image);
	return err;
}

static bool overlaps_source(const struct job *job, const void *data, uint64_t bytes)
{
	for (unsigned int i = 0; i < job->source.image.plane_count; i++) {
		uintptr_t source = (uintptr_t)job->source.rows[i], target = (uintptr_t)data;

		if (source - target < bytes || target - source < picture_extent(&job->source, i))
			return true;
	}
	return false;
}

static int to_image(struct job *job, const struct triga_image *image)
{
	struct picture target;
	int err = picture_open(&target, image, true);

	if (!err && job->route.how.channels && job->route.how.channels != target.image.format)
		err = FAIL(-EINVAL, "it is %s, but the preprocessing asks for other channels",
			   target.format->name);
	for (unsigned int i = 0; !err && i < target.image.plane_count; i++) {
		if (overlaps_source(job, target.rows[i], picture_extent(&target, i)))
			err = FAIL(-EINVAL, "it overlaps the source");
	}
	if (!err)
		err = format_has_chroma(target.format) ? to_chroma(job, &target) :
							 to_packed(job, &target);
	err = picture_close(&target, err);
	return err ? triga_fail_in(err, "the target") : 0;
}

int triga_image_convert(const struct triga_image *source, const struct triga_preprocess *how,
			const struct triga_image *target, struct triga_mapping *mapping)
{
	struct job job;

	return job_end(&job, mapping, job_begin(&job, source, how) ?: to_image(&job, target));
}

static int write_array(struct job *job, const struct triga_array *array)
{
	const struct target *target = &job->target;
	int err = target_from_array(&job->target, array);

	if (err)
		return err;
	if (overlaps_source(job, target->data,
			    larger((int64_t)target->strides[Y] * array->height,
				   (int64_t)target->channel_stride * array->channels)))
		return FAIL(-EINVAL, "it overlaps the source");
	return job_run(job);
}

static int to_array(struct job *job, const struct triga_array *theirs)
{
	struct triga_array array;
	int err = triga_options_read(&array, sizeof(array), theirs, "its struct");

	if (!err && (!theirs || array.reserved))
		err = FAIL(-EINVAL, "it is NULL, or a reserved field is set");
	if (!err)
		err = aim(job, array.width, array.height, job->route.how.channels, array.channels);
	if (!err)
		err = write_array(job, &array);
	return err ? triga_fail_in(err, "the array") : 0;
}

int triga_image_to_array(const struct triga_image *source, const struct triga_preprocess *how,
			 const struct triga_array *target, struct triga_mapping *mapping)
{
	struct job job;

	return job_end(&job, mapping, job_begin(&job, source, how) ?: to_array(&job, target));
}

static int to_tensor(struct job *job, struct triga_tensor *tensor, size_t item)
{
	struct image_input input;
	void *data;
	int err = target_check_type(triga_tensor_type(tensor));

	if (!err)
		err = input_settle(&input, triga_tensor_shape(tensor), triga_tensor_layout(tensor),
				   &job->route, &job->source, &job->colours);
	if (!err && item >= (uint64_t)input.items)
		err = FAIL(-EINVAL, "it has a batch of %" PRId64 ", and so no item %zu",
			   input.items, item);
	if (err)
		return triga_fail_in(err, "input \"%s\"", triga_tensor_name(tensor));
	err = triga_tensor_resize(tensor, &input.shape) ?:
		      triga_tensor_map(tensor, TRIGA_MAP_WRITE, &data);
	if (err)
		return err;
	input.array.type = triga_tensor_type(tensor);
	input.array.bytes = triga_tensor_bytes(tensor, TRIGA_LAYOUT_DECLARED) / input.items;
	input.array.data = (char *)data + item * input.array.bytes;
	err = write_array(job, &input.array);
	triga_tensor_unmap(tensor);
	return err ? triga_fail_in(err, "input \"%s\"", triga_tensor_name(tensor)) : 0;
}

int triga_image_to_tensor(const struct triga_image *source, const struct triga_preprocess *how,
			  struct triga_tensor *tensor, size_t item, struct triga_mapping *mapping)
{
	struct job job;

	if (!tensor)
		return -ENOENT;
	return job_end(&job, mapping,
		       job_begin(&job, source, how) ?: to_tensor(&job, tensor, item));
}

// SPDX-License-Identifier: MIT
/* From lines of levels to a target of any layout and type. */
#include "job.h"

int target_check_type(enum triga_type type)
{
	if (type > TRIGA_TYPE_NONE && type < TRIGA_BOOL)
		return 0;
	return FAIL(-EINVAL,
		    "it is %s, but an image gives integers of 8 to 64 bits or floats of 16 to 64",
		    triga_type_name(type));
}

static size_t element_bytes(const struct target *target)
{
	return triga_type_bits(target->type) / 8;
}

int target_from_array(struct target *target, const struct triga_array *array)
{
	bool planar = array->layout == TRIGA_NCHW;
	uint64_t needed;
	size_t element;
	int err = target_check_type(array->type);

	if (err)
		return err;
	if (array->layout < TRIGA_NCHW || array->layout > TRIGA_NC4HW4)
		return FAIL(-EINVAL, "its layout must be NCHW, NHWC or NC4HW4");
	*target = (struct target){ array->data, array->type,
				   array->layout == TRIGA_NC4HW4 ? 4 : array->channels };
	element = element_bytes(target);
	needed = (uint64_t)array->width * array->height * target->stored_channels * element;
	if (!array->data || (uintptr_t)array->data % element)
		return FAIL(-EINVAL, "its data is NULL, or not aligned to %zu bytes", element);
	if (needed > array->bytes)
		return FAIL(-ENOSPC, "%ux%u pixels of %u %s take %" PRIu64 " bytes, but it has %zu",
			    array->width, array->height, target->stored_channels,
			    triga_type_name(array->type), needed, array->bytes);
	target->strides[X] = planar ? element : target->stored_channels * element;
	target->strides[Y] = target->strides[X] * array->width;
	target->channel_stride = planar ? target->strides[Y] * array->height : element;
	return 0;
}

int sink_create(struct sink *sink, const struct job *job, int axis)
{
	size_t floats;

	*sink = (struct sink){ job, axis, job->route.axes[axis].size };
	/* A caller may start anywhere in its line, and write whole vectors from there. */
	sink->pitch = whole_vectors(sink->length) + MOST_LANES;
	floats = TRIGA_MAX_CHANNELS * sink->pitch;
	sink->line = calloc(floats, 3 * sizeof(float) + sizeof(double));
	if (!sink->line)
		return NO_MEMORY();
	sink->normalised = sink->line + floats;
	sink->pixels = sink->normalised + floats;
	sink->elements = (uint8_t *)(sink->pixels + floats);
	return 0;
}

void sink_destroy(struct sink *sink)
{
	free(sink->line);
}

/* The bits of the nearest integer of @type. */
static uint64_t saturate(float number, enum triga_type type)
{
	unsigned int bits = triga_type_bits(type) - triga_type_is_signed(type);
	double end = ldexp(1, (int)bits), whole = nearbyintf(number);

	if (whole >= end)
		return UINT64_MAX >> (64 - bits);
	if (whole >= 0)
		return (uint64_t)whole;
	return triga_type_is_signed(type) ? (uint64_t)(int64_t)fmax(whole, -end) : 0;
}

/* Few models take these types. */
static void widen(const float *in, size_t count, enum triga_type type, void *out)
{
	for (size_t i = 0; i < count; i++) {
		if (type == TRIGA_FLOAT64)
			((double *)out)[i] = in[i];
		else if (triga_type_bits(type) == 16)
			((uint16_t *)out)[i] = saturate(in[i], type);
		else if (triga_type_bits(type) == 32)
			((uint32_t *)out)[i] = saturate(in[i], type);
		else
			((uint64_t *)out)[i] = saturate(in[i], type);
	}
}

static void convert(const struct job *job, const float *in, size_t count, void *out)
{
	enum triga_type type = job->target.type;

	if (type == TRIGA_FLOAT32)
		memcpy(out, in, count * sizeof(*in));
	else if (triga_type_bits(type) == 8 || type == TRIGA_FLOAT16 || type == TRIGA_BFLOAT16)
		job->kernels->narrow(in, count, type, out);
	else
		widen(in, count, type, out);
}

static inline void scatter(const struct sink *sink, size_t bytes, uint8_t *out)
{
	size_t stride = sink->job->target.strides[sink->axis], length = sink->length;
	const uint8_t *in = sink->elements;

	for (size_t i = 0; i < length; i++)
		memcpy(out + i * stride, in + i * bytes, bytes);
}

/* Where a line is to be made whose pixels take @bytes each: at @out, unless it has gaps there. */
static uint8_t *place_for(const struct sink *sink, size_t bytes, uint8_t *out)
{
	return sink->job->target.strides[sink->axis] == bytes ? out : sink->elements;
}

static void deliver(const struct sink *sink, size_t bytes, uint8_t *out)
{
	if (place_for(sink, bytes, out) == out)
		return;
	/* The usual sizes get a loop without a call. */
	if (bytes == 3)
		scatter(sink, 3, out);
	else if (bytes == 4)
		scatter(sink, 4, out);
	else if (bytes == 12)
		scatter(sink, 12, out);
	else
		scatter(sink, bytes, out);
}

/* Write a line whose pixels have @depth neighbouring elements each. */
static void store(const struct sink *sink, const float *in, size_t depth, uint8_t *out)
{
	size_t bytes = depth * element_bytes(&sink->job->target);

	convert(sink->job, in, sink->length * depth, place_for(sink, bytes, out));
	deliver(sink, bytes, out);
}

void sink_write(const struct sink *sink, uint32_t index, const float *line, size_t pitch)
{
	const struct job *job = sink->job;
	const struct triga_preprocess *how = &job->route.how;
	const struct target *target = &job->target;
	unsigned int depth = target->stored_channels;
	bool interleaves = depth > 1 && target->channel_stride < target->strides[X];
	uint8_t *out = target->data + index * target->strides[!sink->axis];

	if (interleaves && depth == job->colours.channels && target->strides[X] == depth) {
		job->kernels->pack(line, pitch, depth, sink->length, how,
				   target->type == TRIGA_INT8, place_for(sink, depth, out));
		deliver(sink, depth, out);
		return;
	}
	for (unsigned int i = 0; i < job->colours.channels; i++) {
		uint8_t *plane = out + i * target->channel_stride;
		bool direct = !interleaves && target->type == TRIGA_FLOAT32 &&
			      place_for(sink, sizeof(float), plane) == plane;
		float *normalised = direct ? (float *)plane : sink->normalised + i * sink->pitch;

		job->kernels->normalise(line + i * pitch, sink->length, how->mean[i], how->scale[i],
					normalised);
		if (!interleaves && !direct)
			store(sink, normalised, 1, plane);
	}
	if (!interleaves)
		return;
	job->kernels->interleave(sink->normalised, sink->pitch, depth, sink->length, sink->pixels);
	store(sink, sink->pixels, depth, out);
}

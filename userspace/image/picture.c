// SPDX-License-Identifier: MIT
/* What an image's description means, and images in new memory. */
#include "picture.h"

/* With it, no sum of planes overflows. */
#define MAX_STRIDE (UINT64_C(1) << 32)
#define MAX_OFFSET (UINT64_C(1) << 60)

int picture_check_size(uint64_t width, uint64_t height)
{
	if (width && height && width <= TRIGA_MAX_IMAGE_SIDE && height <= TRIGA_MAX_IMAGE_SIDE &&
	    width * height <= TRIGA_MAX_IMAGE_PIXELS)
		return 0;
	return FAIL(width && height ? -E2BIG : -EINVAL,
		    "an image of %" PRIu64 "x%" PRIu64
		    " is outside the limit of 1 to %d pixels, and %d on a side",
		    width, height, TRIGA_MAX_IMAGE_PIXELS, TRIGA_MAX_IMAGE_SIDE);
}

uint64_t picture_extent(const struct picture *picture, unsigned int plane)
{
	const struct triga_image *image = &picture->image;

	return (format_rows(picture->format, plane, image->height) - 1) *
		       image->planes[plane].stride +
	       format_row_bytes(picture->format, plane, image->width);
}

/* Place plane @index after the one before it, in the same buffer. */
static void follow_on(struct picture *picture, unsigned int index)
{
	struct triga_plane *planes = picture->image.planes;
	uint64_t rows = format_rows(picture->format, index - 1, picture->image.height);

	planes[index] = planes[index - 1];
	planes[index].offset += rows * planes[index - 1].stride;
	planes[index].stride =
		(planes[0].stride + 1) / 2 * format_leader(picture->format, index)->step;
	if (format_planes(picture->format) == 2 && planes[0].stride > picture->image.width)
		planes[index].stride = planes[0].stride;
}

static int settle_plane(struct picture *picture, unsigned int index)
{
	uint32_t row_bytes = format_row_bytes(picture->format, index, picture->image.width);
	struct triga_plane *plane = &picture->image.planes[index];

	if (plane->reserved)
		return FAIL(-E2BIG, "plane %u: a reserved field is set", index);
	plane->stride = plane->stride ?: row_bytes;
	if (plane->stride < row_bytes)
		return FAIL(-EINVAL,
			    "plane %u has a stride of %" PRIu64
			    ", but a row of %u %s pixels takes %u bytes",
			    index, plane->stride, picture->image.width, picture->format->name,
			    row_bytes);
	if (plane->stride > MAX_STRIDE || plane->offset > MAX_OFFSET)
		return FAIL(-ENOSPC,
			    "plane %u: a stride of %" PRIu64 " from offset %" PRIu64
			    " fits no buffer",
			    index, plane->stride, plane->offset);
	return 0;
}

static int check_fields(const struct picture *picture)
{
	const struct triga_image *image = &picture->image;
	unsigned int planes = format_planes(picture->format);

	if (image->modifier)
		return FAIL(-EOPNOTSUPP,
			    "the modifier is 0x%016" PRIx64
			    ", but only DRM_FORMAT_MOD_LINEAR can be read",
			    image->modifier);
	if (image->flags & ~(TRIGA_IMAGE_DMABUF | TRIGA_IMAGE_FENCE))
		return FAIL(-EINVAL, "the flags %#x have one that is unknown", image->flags);
	if (image->encoding > TRIGA_BT709_FULL)
		return FAIL(-EINVAL, "the encoding %u is unknown", image->encoding);
	if (image->plane_count > 1 && image->plane_count != planes)
		return FAIL(-EINVAL, "%u planes are given, but %s has %u", image->plane_count,
			    picture->format->name, planes);
	if (image->plane_count <= 1 && planes > 1 &&
	    (image->planes[1].data || image->planes[1].offset || image->planes[1].fd))
		return FAIL(-EINVAL, "a second plane is given, but the plane count is not %u",
			    planes);
	return picture_check_size(image->width, image->height);
}

int picture_describe(struct picture *picture, const struct triga_image *image)
{
	int err;

	*picture = (struct picture){ 0 };
	if (!image)
		return FAIL(-EINVAL, "it is NULL");
	err = triga_options_read(&picture->image, sizeof(picture->image), image, "its struct");
	if (err)
		return err;
	picture->format = format_get(picture->image.format);
	if (!picture->format)
		return -EOPNOTSUPP;
	err = check_fields(picture);
	for (unsigned int i = 0; i < format_planes(picture->format) && !err; i++) {
		if (i && picture->image.plane_count <= 1)
			follow_on(picture, i);
		err = settle_plane(picture, i);
	}
	picture->image.plane_count = format_planes(picture->format);
	return err;
}

static void paint_black(const struct picture *picture)
{
	static const uint8_t black[][TRIGA_MAX_CHANNELS] = { { 0, 0, 0, WHITE }, { 16, 128, 128 } };
	const struct format *format = picture->format;

	for (unsigned int i = 0; i < format->component_count; i++) {
		const struct component *component = &format->components[i];
		uint8_t level = black[format_has_chroma(format)][i];
		uint64_t end = picture_extent(picture, component->plane);

		for (uint64_t at = component->offset; level && at < end; at += component->step)
			picture->rows[component->plane][at] = level;
	}
}

int triga_image_create(uint32_t format, uint32_t width, uint32_t height, struct triga_image **image)
{
	struct triga_image described = { sizeof(described), format, width, height };
	struct triga_plane *whole = &described.planes[0];
	struct picture picture;
	unsigned int last;
	int err = picture_describe(&picture, &described);

	*image = NULL;
	if (err)
		return err;
	last = picture.image.plane_count - 1;
	whole->bytes = picture.image.planes[last].offset + picture_extent(&picture, last);
	whole->stride = picture.image.planes[0].stride;
	*image = calloc(1, sizeof(described) + whole->bytes);
	if (!*image)
		return NO_MEMORY();
	whole->data = *image + 1;
	**image = described;
	for (unsigned int i = 0; i <= last; i++)
		picture.rows[i] = (uint8_t *)whole->data + picture.image.planes[i].offset;
	paint_black(&picture);
	return 0;
}

void triga_image_destroy(struct triga_image *image)
{
	free(image);
}

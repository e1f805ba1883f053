// SPDX-License-Identifier: MIT
/* Giving a frame's planes to the inputs that attached preprocessing has made for them. */
#include <triga/triga.h>

#include "note.h"

static int check_frame(const struct triga_image *wanted, const struct picture *picture)
{
	const struct triga_image *given = &picture->image;

	if (given->format == wanted->format && given->width == wanted->width &&
	    given->height == wanted->height &&
	    (given->encoding == wanted->encoding || !format_has_chroma(picture->format)))
		return 0;
	return FAIL(-EINVAL, "it is %s of %ux%u in %s, but the model takes %s of %ux%u in %s",
		    picture->format->name, given->width, given->height,
		    encoding_name(given->encoding), triga_format_name(wanted->format),
		    wanted->width, wanted->height, encoding_name(wanted->encoding));
}

/* The bytes in each of the tensor's rows, which may include padding. */
static uint64_t row_room(const struct triga_tensor *tensor)
{
	const struct triga_shape *shape = triga_tensor_shape(tensor);

	return shape->dims[2] * shape->dims[3];
}

static int find_tensor(struct triga_session *session, const char *input,
		       const struct picture *frame, unsigned int plane,
		       struct triga_tensor **tensor)
{
	char *name = note_plane_name(input, frame->format, plane);
	const struct triga_shape *shape;

	if (!name)
		return NO_MEMORY();
	*tensor = triga_session_input(session, name);
	free(name);
	shape = triga_tensor_shape(*tensor);
	if (*tensor && triga_tensor_type(*tensor) == TRIGA_UINT8 && shape->rank == 4 &&
	    triga_shape_elements(shape) > 0 && shape->dims[0] == 1 &&
	    shape->dims[1] == format_rows(frame->format, plane, frame->image.height) &&
	    row_room(*tensor) >= format_row_bytes(frame->format, plane, frame->image.width))
		return 0;
	return FAIL(-EINVAL, "the model has no input that fits it, though its metadata says so");
}

static int import_plane(struct triga_tensor *tensor, const struct triga_plane *plane)
{
	if (plane->stride < row_room(tensor))
		return FAIL(-EINVAL,
			    "its stride is %" PRIu64
			    ", but the preprocessing was attached for %" PRIu64,
			    plane->stride, row_room(tensor));
	return triga_tensor_import(tensor, TRIGA_OPTIONS(triga_dmabuf, .fd = plane->fd,
							 .offset = plane->offset,
							 .strides = { 0, (int64_t)plane->stride }));
}

static int copy_plane(struct triga_tensor *tensor, const struct picture *frame, unsigned int plane)
{
	uint32_t bytes = format_row_bytes(frame->format, plane, frame->image.width);
	void *data;
	int err = triga_tensor_bind(tensor, NULL, 0) ?:
			  triga_tensor_map(tensor, TRIGA_MAP_WRITE, &data);

	if (err)
		return err;
	for (int64_t y = 0; y < triga_tensor_shape(tensor)->dims[1]; y++)
		memcpy((char *)data + y * row_room(tensor),
		       frame->rows[plane] + y * frame->image.planes[plane].stride, bytes);
	triga_tensor_unmap(tensor);
	return 0;
}

static int set_planes(struct triga_session *session, const char *input, struct picture *frame)
{
	bool imports = frame->image.flags & TRIGA_IMAGE_DMABUF;
	struct triga_tensor *tensors[MAX_FORMAT_PLANES] = { NULL };
	int err = picture_check_buffers(frame) ?: picture_wait(frame);

	for (unsigned int i = 0; i < frame->image.plane_count && !err; i++) {
		const struct triga_plane *plane = &frame->image.planes[i];

		frame->rows[i] = imports ? NULL : (uint8_t *)plane->data + plane->offset;
		err = find_tensor(session, input, frame, i, &tensors[i]);
		if (!err)
			err = imports ? import_plane(tensors[i], plane) :
					copy_plane(tensors[i], frame, i);
		if (!err)
			continue;
		/* No run is to mix the planes of two frames. */
		if (i && imports)
			triga_tensor_bind(tensors[0], NULL, 0);
		triga_fail_in(err, "plane %u", i);
	}
	return err;
}

int triga_session_set_frame(struct triga_session *session, const char *input,
			    const struct triga_image *image)
{
	const struct triga_model *model;
	struct picture frame;
	struct note note;
	int err;

	if (!session)
		return FAIL(-EINVAL, "the session is NULL");
	model = triga_session_model(session);
	err = note_read(triga_model_graph(model), input, &note);
	if (err)
		return triga_fail_in(err, "%s", triga_model_name(model));
	err = picture_describe(&frame, image);
	if (!err)
		err = check_frame(&note.frame, &frame);
	if (!err)
		err = set_planes(session, note.input, &frame);
	return err ? triga_fail_in(err, "the frame for \"%s\"", note.input) : 0;
}

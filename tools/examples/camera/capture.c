// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <triga/device.h>

#include "capture.h"

/* One to fill, and one to go on with. */
#define DRIVER_BUFFERS 2

static int call(const struct capture *capture, unsigned long request, void *argument,
		const char *action)
{
	while (ioctl(capture->fd, request, argument)) {
		if (errno != EINTR)
			return triga_fail(-errno, "%s: cannot %s: %s", capture->path, action,
					  strerror(errno));
	}
	return 0;
}

static bool is_multiplanar(const struct capture *capture)
{
	return V4L2_TYPE_IS_MULTIPLANAR(capture->type);
}

static int find_type(struct capture *capture)
{
	struct v4l2_capability device = { 0 };
	int err = call(capture, VIDIOC_QUERYCAP, &device, "use it as a V4L2 device");

	if (err)
		return err;
	if (!(device.device_caps & (V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE)) ||
	    !(device.device_caps & V4L2_CAP_STREAMING))
		return triga_fail(-ENODEV, "%s does not stream video; try another --camera",
				  capture->path);
	capture->type = device.device_caps & V4L2_CAP_VIDEO_CAPTURE ?
				V4L2_BUF_TYPE_VIDEO_CAPTURE :
				V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
	return 0;
}

static bool suits(const struct format *format, const struct wish *wish)
{
	if (wish->format)
		return format == wish->format;
	return format && (!wish->like || format->triga == wish->like);
}

/* The @present format if it suits, else the first of the driver's that does. */
static int choose_format(struct capture *capture, const struct wish *wish, uint32_t present)
{
	struct v4l2_fmtdesc offer = { .type = capture->type };

	capture->format = format_by_fourcc(present);
	for (; !suits(capture->format, wish); offer.index++) {
		if (ioctl(capture->fd, VIDIOC_ENUM_FMT, &offer))
			return triga_fail(-EOPNOTSUPP, "%s does not offer %s", capture->path,
					  wish->format ? wish->format->name :
					  wish->like   ? triga_format_name(wish->like) :
							 "any format of those in --help");
		capture->format = format_by_fourcc(offer.pixelformat);
	}
	return 0;
}

/* Size, pixel format and field lie alike in both kinds of format, so `pix` serves for both. */
static int set_format(struct capture *capture, const struct wish *wish)
{
	struct v4l2_format format = { .type = capture->type };
	struct v4l2_pix_format *pix = &format.fmt.pix;
	uint32_t width, height;
	int err = call(capture, VIDIOC_G_FMT, &format, "get its format");

	if (!err)
		err = choose_format(capture, wish, pix->pixelformat);
	if (err)
		return err;
	width = wish->width ? wish->width : pix->width;
	height = wish->height ? wish->height : pix->height;
	if (pix->pixelformat != capture->format->v4l2 || pix->width != width ||
	    pix->height != height) {
		/* With zeros, the driver chooses strides and colours. */
		memset(&format.fmt, 0, sizeof(format.fmt));
		pix->width = width;
		pix->height = height;
		pix->pixelformat = capture->format->v4l2;
		pix->field = V4L2_FIELD_NONE;
		err = call(capture, VIDIOC_S_FMT, &format, "set its format");
	}
	if (err)
		return err;
	if (wish->width && (pix->width != width || pix->height != height))
		return triga_fail(-EINVAL, "%s does not offer %ux%u; its nearest size is %ux%u",
				  capture->path, width, height, pix->width, pix->height);
	capture->format = format_by_fourcc(pix->pixelformat);
	err = format_describe(&format, &capture->layout);
	return err ? triga_fail_in(err, "%s", capture->path) : 0;
}

int capture_open(struct capture *capture, const char *path, const struct wish *wish)
{
	int err;

	*capture = (struct capture){ .path = path, .fd = triga_device_open_node(path) };
	if (capture->fd < 0)
		return capture->fd;
	fcntl(capture->fd, F_SETFL, O_NONBLOCK);
	err = find_type(capture);
	return err ? err : set_format(capture, wish);
}

/* Closing the camera stops it. A buffer lives until its last user has let go. */
void capture_close(struct capture *capture)
{
	for (unsigned int i = 0; i < capture->frame_count; i++) {
		const struct triga_image *image = &capture->frames[i].image;

		for (unsigned int plane = 0; plane < image->plane_count; plane++)
			close(image->planes[plane].fd);
	}
	if (capture->fd >= 0)
		close(capture->fd);
}

static int add_frame(struct capture *capture)
{
	unsigned int index = capture->frame_count++;
	struct triga_image *image = &capture->frames[index].image;

	*image = capture->layout;
	for (image->plane_count = 0; image->plane_count < capture->layout.plane_count;
	     image->plane_count++) {
		/* Nothing writes it, but some GPUs import only what is writable. */
		struct v4l2_exportbuffer request = { .type = capture->type,
						     .index = index,
						     .plane = image->plane_count,
						     .flags = O_RDWR | O_CLOEXEC };
		int err = call(capture, VIDIOC_EXPBUF, &request, "export a buffer as a dma-buf");

		if (err)
			return err;
		image->planes[request.plane].fd = request.fd;
	}
	return capture_give_back(capture, &capture->frames[index]);
}

int capture_start(struct capture *capture, unsigned int held)
{
	struct v4l2_requestbuffers request = { .count = held + DRIVER_BUFFERS,
					       .type = capture->type,
					       .memory = V4L2_MEMORY_MMAP };
	int err = call(capture, VIDIOC_REQBUFS, &request, "get buffers");

	if (!err && request.count <= held)
		return triga_fail(-ENOMEM, "%s has only %u buffers; try a lower --in-flight",
				  capture->path, request.count);
	while (!err && capture->frame_count < request.count &&
	       capture->frame_count < VIDEO_MAX_FRAME)
		err = add_frame(capture);
	return err ? err : call(capture, VIDIOC_STREAMON, &capture->type, "start");
}

static struct v4l2_buffer describe_buffer(const struct capture *capture, struct v4l2_plane *planes)
{
	struct v4l2_buffer buffer = { .type = capture->type, .memory = V4L2_MEMORY_MMAP };

	if (is_multiplanar(capture)) {
		buffer.m.planes = planes;
		buffer.length = capture->layout.plane_count;
	}
	return buffer;
}

int capture_take(struct capture *capture, struct frame **result)
{
	struct v4l2_plane planes[TRIGA_MAX_PLANES] = { 0 };
	struct v4l2_buffer buffer = describe_buffer(capture, planes);
	int err = call(capture, VIDIOC_DQBUF, &buffer, "get a frame");
	struct frame *frame;

	*result = NULL;
	if (err)
		return err == -EAGAIN ? 0 : err;
	frame = &capture->frames[buffer.index];
	frame->sequence = buffer.sequence;
	frame->damaged = buffer.flags & V4L2_BUF_FLAG_ERROR;
	/* A multi-planar driver may put a header before the pixels, and says so frame by frame. */
	for (unsigned int i = 0; i < frame->image.plane_count; i++)
		frame->image.planes[i].offset = planes[i].data_offset;
	*result = frame;
	return 0;
}

int capture_give_back(struct capture *capture, const struct frame *frame)
{
	struct v4l2_plane planes[TRIGA_MAX_PLANES] = { 0 };
	struct v4l2_buffer buffer = describe_buffer(capture, planes);

	buffer.index = frame - capture->frames;
	return call(capture, VIDIOC_QBUF, &buffer, "queue a buffer");
}

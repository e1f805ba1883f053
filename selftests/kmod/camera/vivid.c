// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../programs.h"
#include "../conform/system.h"
#include "vivid.h"

#define FRAMES_A_SECOND 25

/* The driver's own controls are in no header. */
static void set_control(const struct vivid *vivid, const char *name, int value)
{
	struct v4l2_queryctrl query = { 0 };

	do {
		query.id |= V4L2_CTRL_FLAG_NEXT_CTRL;
		REQUIRE(!ioctl(vivid->fd, VIDIOC_QUERYCTRL, &query));
	} while (strcmp((const char *)query.name, name) != 0);
	REQUIRE(!ioctl(vivid->fd, VIDIOC_S_CTRL, &(struct v4l2_control){ query.id, value }));
}

static void set_format(struct vivid *vivid)
{
	struct setting *setting = &vivid->setting;
	struct v4l2_format format = { .type = vivid->type };
	uint32_t stride = setting->stride;

	setting->width = setting->width ?: 320;
	setting->height = setting->height ?: 180;
	if (setting->multiplanar)
		format.fmt.pix_mp = (struct v4l2_pix_format_mplane){
			setting->width, setting->height, setting->fourcc,
			.plane_fmt = { { .bytesperline = stride }, { .bytesperline = stride } }
		};
	else
		format.fmt.pix = (struct v4l2_pix_format){ setting->width, setting->height,
							   setting->fourcc,
							   .bytesperline = stride };
	REQUIRE(!ioctl(vivid->fd, VIDIOC_S_FMT, &format));
	setting->stride = setting->multiplanar ? format.fmt.pix_mp.plane_fmt[0].bytesperline :
						 format.fmt.pix.bytesperline;
	REQUIRE(format.fmt.pix.pixelformat == setting->fourcc &&
		format.fmt.pix.width == setting->width && (!stride || setting->stride == stride));
}

struct vivid vivid_open(struct setting setting)
{
	struct vivid vivid = {
		.path = setting.multiplanar ? MULTI_PLANAR : SINGLE_PLANAR,
		.type = setting.multiplanar ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE :
					      V4L2_BUF_TYPE_VIDEO_CAPTURE,
		.setting = setting,
	};
	struct v4l2_streamparm rate = { vivid.type,
					.parm.capture.timeperframe = { 1, FRAMES_A_SECOND } };

	if (access(MULTI_PLANAR, F_OK))
		REQUIRE(!RUN("modprobe", "vivid", "n_devs=2", "multiplanar=1,2", "node_types=1,1",
			     "num_inputs=1,1", "input_types=0,0")
				 .status);
	vivid.fd = open(vivid.path, O_RDWR | O_CLOEXEC);
	set_control(&vivid, "Test Pattern", 4); /* coloured squares */
	set_control(&vivid, "OSD Text Mode", 2); /* none */
	set_control(&vivid, "Horizontal Movement", 6);
	set_control(&vivid, "Vertical Movement", 5);
	set_control(&vivid, "Colorspace", setting.colorspace ? (int)setting.colorspace - 1 : 2);
	set_control(&vivid, "Quantization", setting.range);
	set_format(&vivid);
	REQUIRE(!ioctl(vivid.fd, VIDIOC_S_PARM, &rate));
	return vivid;
}

void vivid_film(const struct vivid *vivid, int *dmabufs, unsigned int count)
{
	struct v4l2_requestbuffers request = { count, vivid->type, V4L2_MEMORY_MMAP };
	struct v4l2_buffer buffer = { .type = vivid->type, .memory = V4L2_MEMORY_MMAP };

	REQUIRE(!ioctl(vivid->fd, VIDIOC_REQBUFS, &request) && request.count >= count);
	for (buffer.index = 0; buffer.index < request.count; buffer.index++)
		REQUIRE(!ioctl(vivid->fd, VIDIOC_QBUF, &buffer));
	REQUIRE(!ioctl(vivid->fd, VIDIOC_STREAMON, &vivid->type));
	for (unsigned int i = 0; i < count; i++) {
		struct v4l2_exportbuffer export = { vivid->type, i, .flags = O_RDWR | O_CLOEXEC };

		REQUIRE(!ioctl(vivid->fd, VIDIOC_DQBUF, &buffer) && buffer.index == i);
		REQUIRE(!ioctl(vivid->fd, VIDIOC_EXPBUF, &export));
		dmabufs[i] = export.fd;
	}
	REQUIRE(!ioctl(vivid->fd, VIDIOC_STREAMOFF, &vivid->type));
}

void vivid_disconnect(const struct vivid *vivid)
{
	set_control(vivid, "Disconnect", 1);
}

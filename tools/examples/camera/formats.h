/* SPDX-License-Identifier: MIT */
/* V4L2's names for pixel formats and colours, in Triga's terms. */
#ifndef CAMERA_FORMATS_H
#define CAMERA_FORMATS_H

#include <linux/videodev2.h>

#include <triga/image.h>

struct format {
	const char *name;
	uint32_t v4l2;
	enum triga_format triga;
	enum {
		RGB,
		GREY,
		YUV
	} colours;
};

/* Each returns NULL if there is no such format. */
const struct format *format_at(size_t index);
const struct format *format_by_name(const char *name);
const struct format *format_by_fourcc(uint32_t v4l2);

/* Describe the frames of a driver's format, but for where their planes lie. */
int format_describe(const struct v4l2_format *theirs, struct triga_image *image);

#endif

/* SPDX-License-Identifier: MIT */
/* The kernel's virtual cameras. All of this ends the test if it fails. */
#ifndef TRIGA_TEST_VIVID_H
#define TRIGA_TEST_VIVID_H

#include <linux/videodev2.h>
#include <stdbool.h>
#include <stdint.h>

#define SINGLE_PLANAR "/dev/video0"
#define MULTI_PLANAR "/dev/video1"

/* Zeros are 320x180 without gaps, on the single-planar camera, in sRGB's defaults. */
struct setting {
	uint32_t fourcc;
	bool multiplanar;
	uint32_t width, height;
	uint32_t stride; /* of the first plane */
	enum {
		SMPTE170M = 1,
		REC709,
		BT2020 = 5
	} colorspace; /* by vivid's menu */
	enum v4l2_quantization range;
};

struct vivid {
	const char *path;
	int fd;
	enum v4l2_buf_type type;
	struct setting setting; /* with the size and stride that the driver gave */
};

/* Set a camera to a moving pattern. The module is loaded if need be. */
struct vivid vivid_open(struct setting setting);

/* Fill @count buffers of the single-planar camera, and keep them. */
void vivid_film(const struct vivid *vivid, int *dmabufs, unsigned int count);

/* As if its cable were pulled, until its last file is closed. */
void vivid_disconnect(const struct vivid *vivid);

#endif

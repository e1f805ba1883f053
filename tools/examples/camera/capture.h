/* SPDX-License-Identifier: MIT */
/* A V4L2 camera, single- or multi-planar, whose buffers are dma-bufs. No pixel is mapped here. */
#ifndef CAMERA_CAPTURE_H
#define CAMERA_CAPTURE_H

#include "formats.h"

/* One of the camera's buffers. It is ours from capture_take() to capture_give_back(). */
struct frame {
	struct triga_image image;
	uint32_t sequence; /* the driver's count, which skips the frames that it has lost */
	bool damaged;
};

/* What to ask of the camera. Zeros keep what it is set to. */
struct wish {
	const struct format *format;
	uint32_t like; /* without a @format: any that is this &enum triga_format */
	uint32_t width, height;
};

struct capture {
	const char *path;
	int fd; /* readable when there is a frame to take */
	enum v4l2_buf_type type;
	const struct format *format;
	struct triga_image layout; /* of every frame */
	struct frame frames[VIDEO_MAX_FRAME];
	unsigned int frame_count;
};

/* Call capture_close() even if this fails. */
int capture_open(struct capture *capture, const char *path, const struct wish *wish);
void capture_close(struct capture *capture);

/* Start filming, with enough buffers for the caller to keep @held of them. */
int capture_start(struct capture *capture, unsigned int held);

/* Get the oldest frame that is ready, or NULL. */
int capture_take(struct capture *capture, struct frame **frame);

/* From here on the camera may overwrite it. */
int capture_give_back(struct capture *capture, const struct frame *frame);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef CAMERA_LOOP_H
#define CAMERA_LOOP_H

#include <triga/triga.h>

#include "options.h"

/*
 * Start the camera and run its frames, until the count is reached or Ctrl-C is pressed. After a
 * failure frames may still be in flight, so destroy @stream before closing @capture.
 */
int loop_run(struct capture *capture, struct triga_stream *stream, const struct options *options);

#endif

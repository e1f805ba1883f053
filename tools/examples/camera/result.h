/* SPDX-License-Identifier: MIT */
/* What is done with a frame's result. A program of your own starts here. */
#ifndef CAMERA_RESULT_H
#define CAMERA_RESULT_H

#include <triga/triga.h>

/* Print a line with the @top largest values of the first output, and their indices or labels. */
int result_print(struct triga_session *session, uint32_t sequence, uint32_t top);

#endif

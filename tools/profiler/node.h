/* SPDX-License-Identifier: MIT */
/* The kernel knows a device by its node's number. Those of render nodes start at 128. */
#ifndef PROFILER_NODE_H
#define PROFILER_NODE_H

#include <stdint.h>

#define FIRST_RENDER_NODE 128

/* What stands before the number in the node's name. */
static inline const char *node_prefix(uint32_t device)
{
	return device < FIRST_RENDER_NODE ? "accel" : "renderD";
}

#endif

/* SPDX-License-Identifier: MIT */
#ifndef NPU_LINK_ABSENCE_H
#define NPU_LINK_ABSENCE_H

#define MAX_NODES 64
#define NODE_FORMAT "/dev/accel/accel%d"

/* Fail with the reason why no node of the NPU with this index could be opened. */
int link_explain_absence(unsigned int index);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef NPU_LINK_ABSENCE_H
#define NPU_LINK_ABSENCE_H

/* Fail with the reason why no node of the NPU with this index could be opened. */
int link_explain_absence(unsigned int index);

#endif

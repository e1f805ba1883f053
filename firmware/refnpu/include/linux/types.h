/* SPDX-License-Identifier: MIT */
/* What the uapi headers need of Linux's, on a CPU that has no Linux. */
#ifndef FIRMWARE_LINUX_TYPES_H
#define FIRMWARE_LINUX_TYPES_H

#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are Linux's */
typedef uint8_t __u8;
typedef uint16_t __u16;
typedef int16_t __s16;
typedef uint32_t __u32;
typedef uint64_t __u64;
/* NOLINTEND(bugprone-reserved-identifier) */

#endif

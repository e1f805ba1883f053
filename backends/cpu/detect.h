/* SPDX-License-Identifier: MIT */
/* What this CPU is and can do. */
#ifndef TRIGA_CPU_DETECT_H
#define TRIGA_CPU_DETECT_H

#include "integer/byte_kernels.h"
#include "paired_kernels.h"

/* The best instruction set, or the one that the variable TRIGA_CPU_KERNELS names. */
int detect_kernels(const struct kernels **kernels);
int detect_byte_kernels(const struct kernels *floats, const struct byte_kernels **kernels);
/* The float16 arithmetic that goes with @kernels on this processor; NULL if it has none. */
const struct half_kernels *detect_half_kernels(const struct kernels *kernels);
/* Likewise the paired product, if it is faster here or TRIGA_CPU_PAIRING is "on". */
int detect_paired_kernels(const struct kernels *kernels, const struct paired_kernels **paired);
size_t detect_cache_bytes(void);
/* What TRIGA_CPU_BAND_ROWS says; -1 if nothing. */
int detect_band_rows(int64_t *rows);
void detect_name(char *name, size_t room);

#endif

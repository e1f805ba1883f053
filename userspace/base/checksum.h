/* SPDX-License-Identifier: MIT */
/* The checksum of stored files. Unlike a digest, it can never change. */
#ifndef TRIGA_BASE_CHECKSUM_H
#define TRIGA_BASE_CHECKSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* XXH64 with a seed of 0. */
uint64_t checksum_of(const void *data, size_t bytes);

static inline bool checksum_holds(const void *data, size_t bytes, uint64_t checksum)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	checksum = checksum_of(data, bytes);
#endif
	return checksum_of(data, bytes) == checksum;
}

#endif

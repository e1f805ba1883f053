/* SPDX-License-Identifier: MIT */
/*
 * Telling that a file is unchanged without reading it. Within one boot, equal stamps mean equal
 * content. A stamp of zeros says nothing.
 */
#ifndef TRIGA_BASE_STAMP_H
#define TRIGA_BASE_STAMP_H

#include <stdbool.h>

#include "base/digest.h"

/* A file last changed so long ago has a stamp on any file system that gives them. */
#define STAMP_SETTLE_SECONDS 2

enum stamp_time {
	STAMP_CHANGED, /* the time that no program can set */
	STAMP_MODIFIED, /* for our own files, whose other times we set at each use */
};

struct digest stamp_of_file(int fd, enum stamp_time time);
struct digest stamp_of_boot(void);

static inline bool stamp_is_set(struct digest stamp)
{
	return stamp.words[0] || stamp.words[1];
}

static inline bool stamps_match(struct digest a, struct digest b)
{
	return stamp_is_set(a) && a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

#endif

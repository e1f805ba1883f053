/* SPDX-License-Identifier: MIT */
/* A fast, wide hash of much data, in any number of pieces. Not for secrets. */
#ifndef TRIGA_BASE_DIGEST_H
#define TRIGA_BASE_DIGEST_H

#include <stddef.h>
#include <stdint.h>

#define DIGEST_LANES 8

struct digest {
	uint64_t words[2];
};

/* All zeros has taken nothing. */
struct digester {
	uint64_t lanes[DIGEST_LANES];
	uint64_t bytes;
	unsigned char pending[DIGEST_LANES * sizeof(uint64_t)];
};

void digest_add(struct digester *digester, const void *data, size_t bytes);
void digest_number(struct digester *digester, uint64_t number);
void digest_text(struct digester *digester, const char *text);
struct digest digest_finish(const struct digester *digester);

#endif

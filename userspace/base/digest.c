// SPDX-License-Identifier: MIT
/*
 * Words go in turn to independent lanes, which keeps the multiplier busy. A lane's step is the
 * multiply, rotate and multiply of xxHash64: a bijection of both the lane and the word, so a
 * change of one word always reaches the end.
 */
#include <string.h>

#include <triga/device.h>

#include "base/digest.h"

#define BLOCK_BYTES (DIGEST_LANES * sizeof(uint64_t))
#define PREFETCH_BYTES 2048

static uint64_t step(uint64_t lane, uint64_t word)
{
	/* The constant keeps a lane of zero from staying so over zeros. */
	lane += word * UINT64_C(0xbf58476d1ce4e5b9) + UINT64_C(0x9e3779b97f4a7c15);
	return (lane << 31 | lane >> 33) * UINT64_C(0x94d049bb133111eb);
}

static void add_blocks(struct digester *digester, const unsigned char *data, size_t count)
{
	uint64_t lanes[DIGEST_LANES];

	memcpy(lanes, digester->lanes, sizeof(lanes));
	for (; count; count--, data += BLOCK_BYTES) {
		/* The hardware does not prefetch across pages. */
		if (count > PREFETCH_BYTES / BLOCK_BYTES)
			__builtin_prefetch(data + PREFETCH_BYTES);
#pragma GCC unroll 8
		for (size_t i = 0; i < DIGEST_LANES; i++) {
			uint64_t word;

			memcpy(&word, data + i * sizeof(word), sizeof(word));
			lanes[i] = step(lanes[i], word);
		}
	}
	memcpy(digester->lanes, lanes, sizeof(lanes));
}

void digest_add(struct digester *digester, const void *data, size_t bytes)
{
	const unsigned char *at = data;

	while (bytes) {
		size_t held = digester->bytes % BLOCK_BYTES, taken;

		if (!held && bytes >= BLOCK_BYTES) {
			taken = bytes - bytes % BLOCK_BYTES;
			add_blocks(digester, at, taken / BLOCK_BYTES);
		} else {
			taken = bytes < BLOCK_BYTES - held ? bytes : BLOCK_BYTES - held;
			memcpy(digester->pending + held, at, taken);
			if (held + taken == BLOCK_BYTES)
				add_blocks(digester, digester->pending, 1);
		}
		digester->bytes += taken;
		at += taken;
		bytes -= taken;
	}
}

void digest_number(struct digester *digester, uint64_t number)
{
	digest_add(digester, &number, sizeof(number));
}

void digest_text(struct digester *digester, const char *text)
{
	digest_add(digester, text, strlen(text) + 1);
}

struct digest digest_finish(const struct digester *digester)
{
	struct digest digest;

	for (size_t i = 0; i < 2; i++) {
		uint64_t seed = triga_hash(2 * digester->bytes + i, digester->pending,
					   digester->bytes % BLOCK_BYTES);

		digest.words[i] = triga_hash(seed, digester->lanes, sizeof(digester->lanes));
	}
	return digest;
}

// SPDX-License-Identifier: MIT
/* The texts of a trace, each kept once. The table is large, but only its used pages take memory. */
#include <stdlib.h>

#include <triga/device.h>

#include "events.h"

#define BUCKETS (1 << 19)
#define MAX_PROBES 64

struct texts {
	uint32_t buckets[BUCKETS]; /* one more than a text's place in @bytes */
	size_t used;
	char bytes[32 << 20];
};

const char *trace_text(struct trace *trace, const char *text)
{
	struct texts *texts = trace->texts ?: (trace->texts = calloc(1, sizeof(*texts)));
	size_t bytes = text ? strlen(text) + 1 : 1;
	uint64_t hash;

	if (bytes == 1)
		return "";
	hash = triga_hash(0, text, bytes);
	for (int probe = 0; texts && probe < MAX_PROBES; probe++) {
		uint32_t *bucket = &texts->buckets[(hash + probe) % BUCKETS];

		if (!*bucket && bytes <= sizeof(texts->bytes) - texts->used) {
			memcpy(texts->bytes + texts->used, text, bytes);
			*bucket = texts->used + 1;
			texts->used += bytes;
		}
		if (*bucket && !strcmp(texts->bytes + *bucket - 1, text))
			return texts->bytes + *bucket - 1;
	}
	return "?";
}

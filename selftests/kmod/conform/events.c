// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "events.h"

const char *next_event(const char *trace, const char *event, const char *text)
{
	while (trace && (trace = strstr(trace, event))) {
		const char *end = strchr(trace, '\n'), *found = strstr(trace, text);

		if (found && found < end)
			return end;
		trace = end;
	}
	printf("# no %s with \"%s\" in its place\n", event, text);
	return NULL;
}

bool traced_in_order(const char *trace, const char *const *events, const char *text)
{
	for (; *events && trace; events++)
		trace = next_event(trace, *events, text);
	return trace;
}

const char *claim_text(const struct client *client, int job, uint64_t tag)
{
	static char text[128];

	snprintf(text, sizeof(text),
		 " engine=0 client=%" PRIu64 " queue=%u job=%d tag=0x%" PRIx64 " ", client->id,
		 client->queue, job, tag);
	return text;
}

/* SPDX-License-Identifier: MIT */
/* Looking for tracepoints in the text of stop_trace(). */
#ifndef TRIGA_TEST_EVENTS_H
#define TRIGA_TEST_EVENTS_H

#include "client.h"

#define EVENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Finds the next line of an event that has this text, and returns what follows, or NULL. */
const char *next_event(const char *trace, const char *event, const char *text);
bool traced_in_order(const char *trace, const char *const *events, const char *text);
/* The text that names a job or turn, which is valid until the next call. */
const char *claim_text(const struct client *client, int job, uint64_t tag);

#endif

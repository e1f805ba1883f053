/* SPDX-License-Identifier: MIT */
/*
 * Jobs on the device under test. Each copies from one slot of a buffer to another: a slot starts
 * at the device's alignment, and shares no cache line. Its value is its first word.
 */
#ifndef TRIGA_TEST_COPIES_H
#define TRIGA_TEST_COPIES_H

#include "client.h"
#include "subject.h"

#define HANG (&subject.faults[0])

struct client open_subject(int priority);
/* The scratch's mapping would keep the file open. */
void close_subject(const struct client *client);
/* The path of a file in the device's folder of sysfs. It is valid until the next call. */
const char *subject_file(const char *name);
bool subject_is_suspended(void);
/* Returns a handle; or 0 if the device refuses for a reason that it has declared. */
uint32_t import_if_reachable(const struct client *client, int dmabuf);

uint32_t make_copy(const struct client *client, uint32_t microseconds);
uint32_t make_faulty(const struct client *client, const struct fault *fault);
int count_faults(void);
int error_of(const struct fault *fault);
bool needs_reset(const struct fault *fault);

size_t slot_bytes(void);
struct drm_triga_binding slot(const struct buffer *buffer, int index, uint32_t access);
uint32_t *slot_word(const struct buffer *buffer, int index);
/* The bindings of a job, which live to the end of the block. */
#define SLOTS(buffer, from, to)                                                                    \
	ARRAY(((struct drm_triga_binding[]){ slot(buffer, from, READ), slot(buffer, to, WRITE) }), \
	      2)
/* These two maintain the caches. */
void write_slot(const struct client *client, const struct buffer *buffer, int index,
		uint32_t value);
uint32_t read_slot(const struct client *client, const struct buffer *buffer, int index);
/* A buffer with @value in slot 0, and 0 in slot 1. */
struct buffer make_pair(const struct client *client, uint32_t value);

/* As start_job(), from slot 0 to slot 1 of @pair, or of the client's scratch if that is NULL. */
int start_copy(const struct client *client, uint32_t program, const struct buffer *pair,
	       uint64_t tag);
int start_copy_after(const struct client *client, uint32_t program, const struct buffer *pair,
		     int sync_file);
/* Whether a new job on the client's queue does what it should. */
bool copies(const struct client *client);

#endif

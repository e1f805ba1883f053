/* SPDX-License-Identifier: MIT */
/*
 * The ring through which the library tells `triga trace` what it does. It is a sealed memfd,
 * which the other side opens through /proc. Any threads and processes write, and one reads.
 * This folder is linked into both, and its functions set no error message.
 */
#ifndef TRIGA_TRACE_RING_H
#define TRIGA_TRACE_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Rises with every change to this file's structs. */
#define RING_VERSION 1
#define RING_SLOTS 16384
#define RING_TEXT_BYTES 280
/* The path of a tracer's own ring, for the processes that it starts; or "off". */
#define RING_VARIABLE "TRIGA_TRACE"

/* With their texts, and their numbers. */
enum record_kind {
	RECORD_RUN, /* model, program */
	RECORD_PLANNING, /* model, program */
	RECORD_WAIT, /* what for */
	RECORD_HAND_OVER, /* the same, but the run has no sync_files */
	RECORD_JOB, /* first op, last op, device; ops, ready, submit, after */
	RECORD_PIECE, /* first op, last op, device; ops, tag */
	RECORD_STEP, /* op, kernel, device, type */
	RECORD_COPY, /* direction, nothing, device */
	RECORD_MEMORY, /* weights, scratch, tensors, plans, device */
	RECORD_KINDS,
};

#define RECORD_TEXTS 4

/* Times are of CLOCK_MONOTONIC. @text has RECORD_TEXTS strings, one after the other. */
struct record {
	uint32_t kind;
	int32_t pid;
	int32_t tid;
	int32_t error;
	int64_t start_ns;
	int64_t end_ns;
	uint64_t session;
	uint64_t run;
	uint64_t job;
	uint64_t numbers[5];
	char text[RING_TEXT_BYTES];
};

struct ring_slot {
	_Atomic uint64_t number; /* one more than its place in the stream, once it is written */
	struct record record;
};

/**
 * struct ring - The whole file.
 * @flags: TRIGA_TRACE_*.
 * @until_ns: runs are traced up to this time, which the reader keeps putting off. So tracing
 *	ends even if the reader is killed.
 * @tail: the reader's place in the stream. A writer that would overtake it counts in @lost.
 */
struct ring {
	uint32_t version;
	_Atomic uint32_t flags;
	_Atomic int64_t until_ns;

	_Alignas(64) _Atomic uint64_t tail;
	_Alignas(64) _Atomic uint64_t head;
	_Atomic uint64_t lost;

	_Alignas(64) struct ring_slot slots[RING_SLOTS];
};

/* Whether @path, in /proc/PID/fd, has a ring's name. If it cannot be read, errno tells why. */
bool ring_is_at(const char *path);

/* These two return the ring's fd, or a negative errno. */
int ring_create(struct ring **ring);

/* -ENODATA means that @path is no ring, -EPROTO one of another version. */
int ring_open(const char *path, struct ring **ring);

/* Map all pages now, where the kernel can, so that no record has to wait for a page fault. */
void ring_populate(struct ring *ring);

/* @fd may be -1. */
void ring_close(struct ring *ring, int fd);

/* Write @record with @texts, which may be NULL and are cut to fit. It never waits. */
void ring_put(struct ring *ring, const struct record *record,
	      const char *const texts[RECORD_TEXTS]);

#endif

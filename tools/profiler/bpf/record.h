/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the BPF programs put into their ring buffer. */
#ifndef PROFILER_RECORD_H
#define PROFILER_RECORD_H

#include <linux/types.h>

#define RECORD_NAME_BYTES 16

enum record_kind {
	/* Of a claim, which is a job or a turn. */
	RECORD_SUBMIT,
	RECORD_READY,
	RECORD_START,
	RECORD_INTERRUPT,
	RECORD_TIMEOUT,
	RECORD_RESET,
	RECORD_DONE,
	/* Of a buffer. */
	RECORD_CREATE,
	RECORD_IMPORT,
	RECORD_SYNC,
	RECORD_FREE,
	/* Spans, which end at the record's time. */
	RECORD_RESUME,
	RECORD_WOKEN,
	RECORD_PREEMPTED,
};

/**
 * struct record - One tracepoint's fields, or one wait for a core.
 * @number: of a claim or a buffer.
 * @amount: a buffer's bytes, or a span's nanoseconds.
 * @device: N of accelN, or the core.
 * @pid: 0 if unknown.
 * @tid: 0 unless the tracepoint is in the client's own call. So for @name, the process's.
 * @other_pid: of the task that had the core; @name is then that task's.
 */
struct record {
	__u64 ns;
	__u64 client;
	__u64 number;
	__u64 tag;
	__u64 amount;
	__u16 kind;
	__u16 is_turn;
	__u32 device;
	__u32 engine;
	__u32 queue;
	__s32 error;
	__s32 pid;
	__s32 tid;
	__s32 other_pid;
	char name[RECORD_NAME_BYTES];
};

#endif

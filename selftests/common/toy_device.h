/* SPDX-License-Identifier: MIT */
/* The driver "toy": two devices that take only some ops, and run jobs on threads of their own. */
#ifndef SELFTESTS_TOY_DEVICE_H
#define SELFTESTS_TOY_DEVICE_H

#include <stdatomic.h>

#include <triga/device.h>

enum toy_fault {
	TOY_WORKS,
	TOY_FAILS_OPEN,
	TOY_FAILS_COMPILE,
	TOY_FAILS_SUBMIT,
	TOY_FAILS_JOB,
};

struct toy_state {
	_Atomic enum toy_fault fault;
	atomic_int runtimes; /* these three count what is alive */
	atomic_int backends;
	atomic_int executions;
	atomic_int jobs; /* ever submitted */
	struct triga_weight_store *_Atomic store; /* of the last compile */
	atomic_uint threads; /* the last options that it was given */
	atomic_uint precision;
	atomic_uint memory;

	/* Optional. It runs on the device's thread, before each job. */
	void (*before_job)(const struct triga_job *job);
};

extern struct toy_state toy;

/* It takes unary ops, reductions and every binary op but addition. */
extern const struct triga_device_ops toy_device_ops;

/* A group set-up for cmocka. */
int toy_register(void **state);

#endif

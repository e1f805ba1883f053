/* SPDX-License-Identifier: MIT */
/* The driver "puppet": devices whose costs, delays, refusals and faults a test decides. */
#ifndef SELFTESTS_PUPPET_H
#define SELFTESTS_PUPPET_H

#include <stdatomic.h>

#include <triga/device.h>

#define PUPPETS 4
#define PUPPET_SCRATCH_BYTES 256
#define TWO_PUPPETS "puppet,puppet:1"
#define THREE_PUPPETS TWO_PUPPETS ",puppet:2"
#define ALL_PUPPETS THREE_PUPPETS ",puppet:3"

struct puppet_device {
	bool asynchronous; /* its jobs run on a thread of its own, not in submit */
	double job_seconds;
	double byte_seconds;
};

/* Each function is optional, and its error is that of the driver's entry or of the job. */
struct puppet_state {
	struct puppet_device devices[PUPPETS];

	/* What the device states: 0 is no estimate, and less declines. Default: a millisecond. */
	double (*seconds)(unsigned int device, const struct triga_node *node);
	int (*compile)(unsigned int device, const struct triga_graph *graph);
	int (*submit)(unsigned int device, const struct triga_graph *graph,
		      const struct triga_job *job);
	/* It runs once the job's waits have passed and its outputs have been spoilt. */
	int (*work)(unsigned int device, const struct triga_graph *graph);

	atomic_int executions; /* alive */
	atomic_int unfinished; /* jobs */
	atomic_int started; /* jobs that got past their waits */
};

extern struct puppet_state puppet;
extern const char *const puppet_names[PUPPETS];

/* The index of the puppet called @name, or -1. */
int puppet_index(const char *name);
void sleep_seconds(double seconds);

/* For cmocka: register "puppet", "toy" and "card"; and after a test, check and clear them. */
int puppet_register(void **state);
int puppet_reset(void **state);

#define puppet_test(test) cmocka_unit_test_teardown(test, puppet_reset)

#endif

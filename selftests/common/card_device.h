/* SPDX-License-Identifier: MIT */
/*
 * The driver "card", which behaves like one with a kernel driver: it reaches tensors through
 * their fds, its submit blocks, and it saves what it compiles. Its dma-bufs are memfds and its
 * sync_files are eventfds. It takes every op but addition.
 */
#ifndef SELFTESTS_CARD_DEVICE_H
#define SELFTESTS_CARD_DEVICE_H

#include <stdatomic.h>

#include <triga/device.h>

struct card_state {
	atomic_int executions; /* alive */
	atomic_int compiles; /* these five count successes */
	atomic_int loads;
	atomic_int allocations;
	atomic_int placed_tensors;
	atomic_int host_tensors;
	const char *version;
	const char *refused_type; /* no graph with such a node compiles */
	size_t most_nodes; /* in a graph, unless it is 0 */
	bool fails_load;
	bool fails_save;
	bool fails_allocate;

	/* Optional. It runs once the job is queued, and its error is the job's. */
	int (*while_queued)(void);
};

extern struct card_state card;
extern const struct triga_device_ops card_device_ops;

/* A memfd of @bytes. */
int fake_dmabuf(size_t bytes);

/* For cmocka: register "toy" and "card"; and after a test, check and clear both. */
int card_register(void **state);
int card_reset(void **state);

#define card_test(test) cmocka_unit_test_teardown(test, card_reset)

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The memory that the jobs of one run touch, as puppets see it, and a check of it that owes the
 * library's planner nothing. A job happens before the later ones of its device, before those that
 * read its outputs, and before all that these happen before.
 */
#ifndef SELFTESTS_LEDGER_H
#define SELFTESTS_LEDGER_H

#include <triga/device.h>

#define LEDGER_JOBS 1024
#define LEDGER_USES 8192

enum ledger_role {
	LEDGER_READ,
	LEDGER_WRITTEN,
	LEDGER_SCRATCH,
};

/* A value is known by its tensor, and not by its address, which is under test. */
struct ledger_use {
	const struct triga_tensor *tensor;
	enum ledger_role role;
	size_t job;
	uintptr_t address;
	size_t bytes;
};

struct ledger {
	size_t job_count;
	size_t use_count;
	unsigned int devices[LEDGER_JOBS];
	struct ledger_use uses[LEDGER_USES];
};

/* Counts of pairs of values that share bytes. */
struct ledger_audit {
	size_t reuses; /* all uses of one happen before the other is written */
	size_t clashes;
};

/* From any thread, in the order of submission. */
void ledger_add(struct ledger *ledger, unsigned int device, const struct triga_graph *graph,
		const struct triga_job *job);

/* Every job of the run must be in @ledger. */
struct ledger_audit ledger_audit(const struct ledger *ledger, struct triga_session *session);

#endif

/* SPDX-License-Identifier: MIT */
/* Runs the cases in child processes, so that a device which crashes or hangs gets a report. */
#ifndef CLI_CONFORM_SUPERVISOR_H
#define CLI_CONFORM_SUPERVISOR_H

#include "suite.h"

/* The results of one check, whose cases from @next to before @end are still to run. */
struct tally {
	unsigned int next;
	unsigned int end;
	unsigned int passed;
	unsigned int declined;
	unsigned int idle;
	unsigned int failed;
	uint32_t types; /* bit t is set if a case of type t has passed */
	char refusal[SAMPLE_TEXT_BYTES]; /* the first */
	unsigned int failed_case; /* the first */
	char failure[SAMPLE_TEXT_BYTES];
	char graph[SAMPLE_TEXT_BYTES];
};

struct findings {
	struct triga_device_info device; /* its size is 0 if it could not be opened */
	char fault[SAMPLE_TEXT_BYTES]; /* in opening or closing it */
};

/* Run what @tallies, one for each check, have left. A device's faults are findings, not errors. */
int supervise(const struct args *args, struct tally *tallies, struct findings *findings);

#endif

/* SPDX-License-Identifier: MIT */
/* A command that is started in order to be traced. */
#ifndef PROFILER_CHILD_H
#define PROFILER_CHILD_H

#include <signal.h>

#include "reader.h"

struct child {
	struct reader reader; /* of the ring for it and all that it starts */
	const char *name;
	pid_t pid;
	int status; /* from waitpid(), once it has ended */
	int stop_signal; /* with which the user has asked it to end, or 0 */
};

/* @mask is its signal mask. After success, its reader is to be stopped. */
int child_start(struct child *child, struct recorder *recorder, char *const *words,
		const sigset_t *mask);

bool child_has_ended(struct child *child);

/* Pass on a signal that we got, unless the terminal has sent it to both of us. */
void child_interrupt(struct child *child, const siginfo_t *signal);

/* Fail if it has failed, other than by the user's signal. */
int child_judge(const struct child *child);

#endif

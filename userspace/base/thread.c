// SPDX-License-Identifier: MIT
#include <signal.h>

#include "base/thread.h"
#include "base/util.h"

int thread_start(pthread_t *thread, void *(*function)(void *user), void *user)
{
	sigset_t blocked, old;
	int code;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGFPE);
	sigdelset(&blocked, SIGILL);
	pthread_sigmask(SIG_BLOCK, &blocked, &old);
	code = pthread_create(thread, NULL, function, user);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	errno = code;
	return code ? system_fail("cannot start a thread") : 0;
}

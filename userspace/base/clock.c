// SPDX-License-Identifier: MIT
#include "base/clock.h"
#include "base/util.h"

#define NS_PER_SECOND 1000000000
#define NEVER INT64_MAX

int64_t clock_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

int64_t clock_deadline(int64_t timeout_ns)
{
	int64_t deadline;

	if (timeout_ns < 0 || __builtin_add_overflow(clock_now(), timeout_ns, &deadline))
		return NEVER;
	return deadline;
}

struct timespec clock_timespec(int64_t ns)
{
	return (struct timespec){ min64(ns / NS_PER_SECOND, INT32_MAX), ns % NS_PER_SECOND };
}

void clock_init_condition(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline)
{
	struct timespec time = clock_timespec(deadline);

	/* NOLINTBEGIN(bugprone-spuriously-wake-up-functions): the callers loop. */
	if (deadline == NEVER)
		return !pthread_cond_wait(condition, lock);
	return !pthread_cond_timedwait(condition, lock, &time);
	/* NOLINTEND(bugprone-spuriously-wake-up-functions) */
}

/* SPDX-License-Identifier: MIT */
/* Deadlines, in nanoseconds of CLOCK_MONOTONIC. */
#ifndef TRIGA_BASE_CLOCK_H
#define TRIGA_BASE_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

int64_t clock_now(void);

/* A negative @timeout_ns gives one that never comes. */
int64_t clock_deadline(int64_t timeout_ns);

struct timespec clock_timespec(int64_t ns);

/* For clock_wait(). */
void clock_init_condition(pthread_cond_t *condition);

/* Like pthread_cond_wait(), but false once @deadline has passed. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline);

#endif

/* SPDX-License-Identifier: MIT */
/* The library's own threads. */
#ifndef TRIGA_BASE_THREAD_H
#define TRIGA_BASE_THREAD_H

#include <pthread.h>

/* The application's signals are not for this thread; those of a fault are. */
int thread_start(pthread_t *thread, void *(*function)(void *user), void *user);

#endif

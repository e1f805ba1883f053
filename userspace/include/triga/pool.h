/* SPDX-License-Identifier: MIT */
/* A pool of threads for parallel loops, for devices that compute on the host. */
#ifndef TRIGA_POOL_H
#define TRIGA_POOL_H

#include <triga/runtime.h>

struct triga_pool;

/* @thread is below triga_pool_threads(), and unique among the tasks of a loop that run at once. */
typedef void (*triga_task_fn)(void *user, size_t task, unsigned int thread);

/** triga_pool_default_threads() - How many threads @options come to; else a negative errno. */
TRIGA_API int triga_pool_default_threads(const struct triga_runtime_options *options);

/**
 * triga_pool_create() - Start the threads that @options ask for, less the caller's.
 *
 * Unless they wait by sleeping, the pool has no more of them than can run at once.
 */
TRIGA_API int triga_pool_create(const struct triga_runtime_options *options,
				struct triga_pool **pool);
TRIGA_API void triga_pool_destroy(struct triga_pool *pool);
TRIGA_API unsigned int triga_pool_threads(const struct triga_pool *pool);

/**
 * triga_pool_hold() - Call @work, which runs loops, with the pool's threads awake.
 *
 * Callers take turns, so the pool's cores are never oversubscribed; a pool of one
 * thread makes nobody wait. If the pool is tied to certain cores, so is the
 * caller meanwhile. @work may hold the same pool again.
 *
 * Return: what @work returns.
 */
TRIGA_API int triga_pool_hold(struct triga_pool *pool, int (*work)(void *user), void *user);

/**
 * triga_pool_held() - The pool that the calling thread is holding, or NULL.
 *
 * So the kernel of a custom op finds the CPU's threads, to run loops on. It has none on constants.
 */
TRIGA_API struct triga_pool *triga_pool_held(void);

/**
 * triga_pool_run() - Run tasks 0 to @count - 1 and wait for them; inside triga_pool_hold().
 *
 * Thread i starts on the i-th share of the tasks, so that loops over the same
 * data find it in the same cache, and then helps the others.
 */
TRIGA_API void triga_pool_run(struct triga_pool *pool, triga_task_fn task, void *user,
			      size_t count);

#endif

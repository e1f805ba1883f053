// SPDX-License-Identifier: MIT
/*
 * The thread pool.
 *
 * A loop deals its tasks into one share per thread. A thread takes from the
 * front of its own share, then from the back of the others'. The caller waits
 * for tasks and not for threads, so a worker that the kernel has not scheduled
 * delays nobody: its share is taken over.
 */
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <triga/pool.h>

#include "base/cpus.h"
#include "base/util.h"

#define CACHE_LINE 128 /* pairs of lines are fetched together */
#define SPINS_PER_CLOCK 256
#define MAX_ROUND_TASKS (1u << 30)

static const int64_t spin_ns_of[] = {
	[TRIGA_WAIT_ADAPTIVE] = 1000000,
	[TRIGA_WAIT_SLEEP] = 0,
	[TRIGA_WAIT_SPIN] = 100000000,
};

/* A number that threads can wait to change. */
struct beacon {
	_Alignas(CACHE_LINE) atomic_uint number;
	atomic_uint sleepers;
};

struct worker {
	/* The tasks left in its share: the first in the low half, the end in the high half. */
	_Alignas(CACHE_LINE) _Atomic uint64_t share;
	struct triga_pool *pool;
	pthread_t thread;
};

struct triga_pool {
	struct beacon rounds; /* counts calls to work */
	struct beacon finished; /* counts the tasks of this loop that are done */

	/* The loop. A thread reads these only after it has claimed a task. */
	_Alignas(CACHE_LINE) triga_task_fn task;
	void *user;
	size_t first_task;

	atomic_bool closing;
	unsigned int threads;
	unsigned int started;
	int64_t spin_ns;
	pid_t process;
	bool ties_callers; /* even if @cpus is all that its creator had */
	struct cpu_choice cpus;
	pthread_mutex_t holder;
	struct worker workers[]; /* the first is the caller */
};

static _Thread_local struct triga_pool *held;

static inline void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

static int64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static bool spin_for_change(struct beacon *beacon, unsigned int seen, int64_t spin_ns)
{
	int64_t deadline = 0;

	while (spin_ns) {
		for (int spin = 0; spin < SPINS_PER_CLOCK; spin++) {
			if (atomic_load_explicit(&beacon->number, memory_order_acquire) != seen)
				return true;
			relax();
		}
		if (!deadline)
			deadline = now_ns() + spin_ns;
		else if (now_ns() > deadline)
			break;
		/* The thread that we wait for may need this very core. */
		sched_yield();
	}
	return false;
}

static void beacon_wait(struct beacon *beacon, unsigned int seen, int64_t spin_ns)
{
	if (spin_for_change(beacon, seen, spin_ns))
		return;
	atomic_fetch_add(&beacon->sleepers, 1);
	while (atomic_load(&beacon->number) == seen)
		syscall(SYS_futex, &beacon->number, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
	atomic_fetch_sub(&beacon->sleepers, 1);
}

static void beacon_add(struct beacon *beacon, unsigned int amount)
{
	atomic_fetch_add(&beacon->number, amount);
	if (atomic_load(&beacon->sleepers))
		syscall(SYS_futex, &beacon->number, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static bool claim(struct worker *owner, bool from_front, uint32_t *task)
{
	uint64_t share = atomic_load_explicit(&owner->share, memory_order_relaxed);
	uint64_t rest;

	do {
		uint32_t first = (uint32_t)share;
		uint32_t end = share >> 32;

		if (first == end)
			return false;
		*task = from_front ? first : end - 1;
		rest = from_front ? share + 1 : share - (UINT64_C(1) << 32);
	} while (!atomic_compare_exchange_weak_explicit(
		&owner->share, &share, rest, memory_order_acquire, memory_order_relaxed));
	return true;
}

static void run_tasks(struct triga_pool *pool, unsigned int thread)
{
	unsigned int done = 0;
	uint32_t task;

	for (unsigned int step = 0; step < pool->threads; step++) {
		struct worker *owner = &pool->workers[(thread + step) % pool->threads];

		for (; claim(owner, step == 0, &task); done++)
			pool->task(pool->user, pool->first_task + task, thread);
	}
	if (done)
		beacon_add(&pool->finished, done);
}

static void *serve(void *argument)
{
	struct worker *worker = argument;
	struct triga_pool *pool = worker->pool;

	pthread_setname_np(pthread_self(), "triga-cpu");
	for (;;) {
		unsigned int round = atomic_load(&pool->rounds.number);

		if (atomic_load(&pool->closing))
			return NULL;
		run_tasks(pool, worker - pool->workers);
		beacon_wait(&pool->rounds, round, pool->spin_ns);
	}
}

static void run_round(struct triga_pool *pool, uint32_t count)
{
	unsigned int done;

	atomic_store_explicit(&pool->finished.number, 0, memory_order_relaxed);
	for (uint64_t thread = 0; thread < pool->threads; thread++) {
		uint64_t first = (count * thread + pool->threads - 1) / pool->threads;
		uint64_t end = (count * (thread + 1) + pool->threads - 1) / pool->threads;

		atomic_store_explicit(&pool->workers[thread].share, end << 32 | first,
				      memory_order_release);
	}
	beacon_add(&pool->rounds, 1);
	run_tasks(pool, 0);
	while ((done = atomic_load(&pool->finished.number)) != count)
		beacon_wait(&pool->finished, done, pool->spin_ns);
}

void triga_pool_run(struct triga_pool *pool, triga_task_fn task, void *user, size_t count)
{
	if (pool->threads == 1 || count == 1) {
		for (size_t i = 0; i < count; i++)
			task(user, i, 0);
		return;
	}
	pool->task = task;
	pool->user = user;
	for (size_t first = 0; first < count; first += MAX_ROUND_TASKS) {
		pool->first_task = first;
		run_round(pool, count - first < MAX_ROUND_TASKS ? count - first : MAX_ROUND_TASKS);
	}
}

/* Returns whether the calling thread is to get the affinity @before back. */
static bool tie_caller(const struct triga_pool *pool, cpu_set_t *before)
{
	return pool->ties_callers && !sched_getaffinity(0, sizeof(*before), before) &&
	       !CPU_EQUAL(before, &pool->cpus.set) &&
	       !sched_setaffinity(0, sizeof(pool->cpus.set), &pool->cpus.set);
}

int triga_pool_hold(struct triga_pool *pool, int (*work)(void *user), void *user)
{
	struct triga_pool *outer = held;
	cpu_set_t before;
	bool tied;
	int result;

	if (pool->threads > 1) {
		pthread_mutex_lock(&pool->holder);
		if (pool->spin_ns)
			beacon_add(&pool->rounds, 1);
	}
	tied = tie_caller(pool, &before);
	held = pool;
	result = work(user);
	held = outer;
	if (tied)
		sched_setaffinity(0, sizeof(before), &before);
	if (pool->threads > 1)
		pthread_mutex_unlock(&pool->holder);
	return result;
}

struct triga_pool *triga_pool_held(void)
{
	return held;
}

/* Returns the number of threads. */
static int resolve(const struct triga_runtime_options *given, struct triga_runtime_options *options,
		   struct cpu_choice *cpus)
{
	int err = triga_options_read(options, sizeof(*options), given, "runtime options");
	cpu_set_t allowed;

	if (err)
		return err;
	if (options->threads > TRIGA_MAX_THREADS)
		return triga_fail(-EINVAL, "threads: %u is past the limit of %d", options->threads,
				  TRIGA_MAX_THREADS);
	if (options->wait >= ARRAY_SIZE(spin_ns_of))
		return triga_fail(-EINVAL, "wait: %u is not a way to wait", options->wait);
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return triga_fail(-ERANGE, "cannot read the affinity mask; the limit is %d CPUs",
				  CPU_SETSIZE);
	err = cpus_choose("", &allowed, options, cpus);
	if (err)
		return err;
	return options->threads ? (int)options->threads :
				  (int)min64(cpus->cores, TRIGA_MAX_THREADS);
}

int triga_pool_default_threads(const struct triga_runtime_options *options)
{
	struct triga_runtime_options full;
	struct cpu_choice cpus;

	return resolve(options, &full, &cpus);
}

/* Workers start with all signals blocked: handlers belong on the application's threads. */
static int start_workers(struct triga_pool *pool)
{
	sigset_t all, before;
	char text[128];
	int err = 0;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (pool->started < pool->threads && !err) {
		struct worker *worker = &pool->workers[pool->started];

		worker->pool = pool;
		err = pthread_create(&worker->thread, NULL, serve, worker);
		if (err)
			break;
		pool->started++;
		if (pool->cpus.narrowed)
			err = pthread_setaffinity_np(worker->thread, sizeof(pool->cpus.set),
						     &pool->cpus.set);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		return triga_fail(-err, "cannot start %u threads: %s", pool->threads,
				  strerror_r(err, text, sizeof(text)));
	return 0;
}

int triga_pool_create(const struct triga_runtime_options *options, struct triga_pool **created)
{
	struct triga_runtime_options full;
	struct triga_pool *pool;
	struct cpu_choice cpus = { 0 };
	int threads = resolve(options, &full, &cpus);
	size_t bytes;
	int err;

	*created = NULL;
	if (threads < 0)
		return threads;
	/* With more threads than can run, one that spins would take the time of one that works. */
	if (full.wait != TRIGA_WAIT_SLEEP && threads > (int)cpus.room) {
		triga_log(TRIGA_LOG_INFO, "starting %u of %d threads, as no more can run at once",
			  cpus.room, threads);
		threads = (int)cpus.room;
	}
	bytes = sizeof(*pool) + threads * sizeof(pool->workers[0]);
	pool = aligned_alloc(CACHE_LINE, bytes);
	if (!pool)
		return out_of_memory();
	memset(pool, 0, bytes);
	pool->threads = threads;
	pool->started = 1;
	pool->cpus = cpus;
	pool->ties_callers = full.cpus || full.cores != TRIGA_CORES_ALL;
	pool->spin_ns = spin_ns_of[full.wait];
	pool->process = getpid();
	pool->holder = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	err = start_workers(pool);
	if (err) {
		triga_pool_destroy(pool);
		return err;
	}
	*created = pool;
	return 0;
}

void triga_pool_destroy(struct triga_pool *pool)
{
	if (!pool)
		return;
	atomic_store(&pool->closing, true);
	beacon_add(&pool->rounds, 1);
	/* The child of a fork has no workers; there the caller has been doing all tasks. */
	for (unsigned int i = 1; i < pool->started && pool->process == getpid(); i++)
		pthread_join(pool->workers[i].thread, NULL);
	pthread_mutex_destroy(&pool->holder);
	free(pool);
}

unsigned int triga_pool_threads(const struct triga_pool *pool)
{
	return pool->threads;
}

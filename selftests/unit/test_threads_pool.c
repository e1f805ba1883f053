// SPDX-License-Identifier: MIT
/* The thread pool. */
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include <triga/pool.h>

#include "sessions.h"

#define MAX_TASKS 50
#define LOOPS 300

/* Nothing here is atomic: the sanitizer judges whether the pool orders it. */
struct tally {
	struct triga_pool *pool;
	int runs[MAX_TASKS];
	long by_thread[TRIGA_MAX_THREADS];
};

static void count_task(void *user, size_t task, unsigned int thread)
{
	struct tally *tally = user;

	tally->runs[task]++;
	tally->by_thread[thread]++;
}

/* Returns the number of mistakes. */
static int run_loops(void *user)
{
	struct tally *tally = user;
	int mistakes = 0;

	for (size_t loop = 0; loop < LOOPS; loop++) {
		size_t count = loop * 7 % MAX_TASKS;

		memset(tally->runs, 0, sizeof(tally->runs));
		triga_pool_run(tally->pool, count_task, tally, count);
		for (size_t task = 0; task < MAX_TASKS; task++)
			mistakes += tally->runs[task] != (task < count);
	}
	for (size_t thread = triga_pool_threads(tally->pool); thread < TRIGA_MAX_THREADS; thread++)
		mistakes += tally->by_thread[thread] != 0;
	return mistakes;
}

static void *hold_and_run(void *pool)
{
	struct tally tally = { pool };

	return triga_pool_hold(pool, run_loops, &tally) ? pool : NULL;
}

static void each_task_runs_once_while_callers_share_the_pool(void **state)
{
	for (uint32_t wait = TRIGA_WAIT_ADAPTIVE; wait <= TRIGA_WAIT_SPIN; wait++) {
		for (uint32_t threads = 1; threads <= 5; threads++) {
			struct triga_pool *pool;
			pthread_t other;
			void *failed;

			expect_success(triga_pool_create(
				RUNTIME_OPTIONS(.threads = threads, .wait = wait), &pool));
			assert_int_equal(pthread_create(&other, NULL, hold_and_run, pool), 0);
			assert_null(hold_and_run(pool));
			assert_int_equal(pthread_join(other, &failed), 0);
			assert_null(failed);
			triga_pool_destroy(pool);
		}
	}
}

/* Tasks that end only when all have started, and so need a thread each. */
struct meeting {
	struct triga_pool *pool;
	pthread_barrier_t barrier;
	int cpu;
	atomic_int elsewhere;
};

static void meet(void *user, size_t task, unsigned int thread)
{
	struct meeting *meeting = user;
	cpu_set_t set;

	pthread_barrier_wait(&meeting->barrier);
	sched_getaffinity(0, sizeof(set), &set);
	meeting->elsewhere += CPU_COUNT(&set) != 1 || !CPU_ISSET(meeting->cpu, &set);
}

static int hold_meeting(void *user)
{
	struct meeting *meeting = user;
	unsigned int threads = triga_pool_threads(meeting->pool);

	pthread_barrier_init(&meeting->barrier, NULL, threads);
	triga_pool_run(meeting->pool, meet, meeting, threads);
	return pthread_barrier_destroy(&meeting->barrier);
}

static void all_threads_keep_to_the_chosen_cpu_and_the_caller_gets_its_own_back(void **state)
{
	struct meeting meeting = { .cpu = sched_getcpu() };
	cpu_set_t before, after;
	char list[16];

	snprintf(list, sizeof(list), "%d", meeting.cpu);
	assert_int_equal(sched_getaffinity(0, sizeof(before), &before), 0);
	expect_success(triga_pool_create(RUNTIME_OPTIONS(.cpus = list, .threads = 3,
							 .wait = TRIGA_WAIT_SLEEP),
					 &meeting.pool));
	expect_success(triga_pool_hold(meeting.pool, hold_meeting, &meeting));
	assert_int_equal(meeting.elsewhere, 0);
	assert_int_equal(sched_getaffinity(0, sizeof(after), &after), 0);
	assert_true(CPU_EQUAL(&before, &after));
	triga_pool_destroy(meeting.pool);
}

static void only_threads_that_sleep_may_outnumber_the_cpus(void **state)
{
	char list[16];

	snprintf(list, sizeof(list), "%d", sched_getcpu());
	for (uint32_t wait = TRIGA_WAIT_ADAPTIVE; wait <= TRIGA_WAIT_SPIN; wait++) {
		struct triga_pool *pool;

		expect_success(triga_pool_create(
			RUNTIME_OPTIONS(.cpus = list, .threads = 3, .wait = wait), &pool));
		assert_int_equal(triga_pool_threads(pool), wait == TRIGA_WAIT_SLEEP ? 3 : 1);
		triga_pool_destroy(pool);
	}
}

static void the_default_follows_the_affinity_mask(void **state)
{
	cpu_set_t before, one;

	assert_int_equal(sched_getaffinity(0, sizeof(before), &before), 0);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	assert_int_equal(triga_pool_default_threads(NULL), 1);
	assert_int_equal(sched_setaffinity(0, sizeof(before), &before), 0);
}

static size_t sleeping_workers(void)
{
	size_t count = 0;
	glob_t found;

	assert_int_equal(glob("/proc/self/task/*/stat", 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");
		char line[64];

		count += file && fgets(line, sizeof(line), file) && strstr(line, "(triga-cpu) S");
		if (file)
			fclose(file);
	}
	globfree(&found);
	return count;
}

static void idle_workers_fall_asleep(void **state)
{
	for (uint32_t wait = TRIGA_WAIT_ADAPTIVE; wait <= TRIGA_WAIT_SPIN; wait++) {
		struct meeting meeting = { 0 };

		expect_success(triga_pool_create(RUNTIME_OPTIONS(.threads = 2, .wait = wait),
						 &meeting.pool));
		expect_success(triga_pool_hold(meeting.pool, hold_meeting, &meeting));
		for (int patience = 3000; patience && !sleeping_workers(); patience--)
			usleep(10000);
		assert_int_equal(sleeping_workers(), 1);
		triga_pool_destroy(meeting.pool);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_task_runs_once_while_callers_share_the_pool),
		cmocka_unit_test(
			all_threads_keep_to_the_chosen_cpu_and_the_caller_gets_its_own_back),
		cmocka_unit_test(only_threads_that_sleep_may_outnumber_the_cpus),
		cmocka_unit_test(the_default_follows_the_affinity_mask),
		cmocka_unit_test(idle_workers_fall_asleep),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

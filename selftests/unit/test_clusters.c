// SPDX-License-Identifier: MIT
/* CPU clusters as devices. This program defines open(), to make up the cores' speeds. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sessions.h"

static cpu_set_t allowed;
static int first_cpu, last_cpu;
static int little_cpu = -1;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int open(const char *path, int flags, ...)
{
	char little[64];
	int fd;

	if (!strstr(path, "/cpu_capacity"))
		return (int)syscall(SYS_openat, AT_FDCWD, path, flags, 0600);
	snprintf(little, sizeof(little), "/cpu%d/cpu_capacity", little_cpu);
	fd = memfd_create("capacity", MFD_CLOEXEC);
	return pwrite(fd, strstr(path, little) ? "300" : "900", 3, 0) == 3 ? fd : -1;
}

static int find_cpus(void **state)
{
	int err = sched_getaffinity(0, sizeof(allowed), &allowed);

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		last_cpu = CPU_ISSET(cpu, &allowed) ? cpu : last_cpu;
	while (!err && !CPU_ISSET(first_cpu, &allowed))
		first_cpu++;
	return err;
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	assert_int_equal(sched_setaffinity(0, sizeof(set), &set), 0);
}

static bool is_tied_to(int cpu)
{
	cpu_set_t set;

	return !sched_getaffinity(0, sizeof(set), &set) && CPU_COUNT(&set) == 1 &&
	       CPU_ISSET(cpu, &set);
}

static int restore(void **state)
{
	little_cpu = -1;
	return sched_setaffinity(0, sizeof(allowed), &allowed);
}

static int stop_elsewhere(void *cpu, const struct triga_step *step)
{
	return !is_tied_to(*(int *)cpu) || sched_getcpu() != *(int *)cpu;
}

static struct triga_session *session_on(int *cpu)
{
	struct triga_session *session;
	char name[32];

	snprintf(name, sizeof(name), "cpu@%d", *cpu);
	session = session_of(convnet_model(), ON(name, .strict = 1));
	triga_session_set_callbacks(session, stop_elsewhere, stop_elsewhere, cpu);
	return session;
}

static void a_job_moves_its_thread_and_gives_it_back(void **state)
{
	struct triga_session *session = session_on(&last_cpu);

	move_to(first_cpu);
	assert_true(convnet_agrees(session, 9, 9));
	assert_true(is_tied_to(first_cpu));
	assert_non_null(strstr(triga_step_device(triga_session_step(session, 0)), "cpu@"));
	expect_success(triga_session_start(session, NULL));
	expect_success(triga_session_wait(session, -1));
	triga_session_destroy(session);
}

static void it_holds_even_if_its_maker_had_no_other_cores(void **state)
{
	struct triga_session *session;

	move_to(last_cpu);
	session = session_on(&last_cpu);
	move_to(first_cpu);
	assert_true(convnet_agrees(session, 5, 5));
	triga_session_destroy(session);
}

static void clusters_are_distinct_devices(void **state)
{
	struct triga_device_info info = { .size = sizeof(info) }, all = info;
	struct triga_runtime *runtime;
	char list[128];

	snprintf(list, sizeof(list), "cpu,cpu@%d,cpu@0-1023,cpu@%d,cpu@%d+1023", first_cpu,
		 first_cpu, last_cpu);
	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = list), &runtime));
	expect_success(triga_runtime_device(runtime, 0, &all));
	for (unsigned int i = 1; i < 4; i++) {
		expect_success(triga_runtime_device(runtime, i, &info));
		assert_non_null(strstr(list, info.name));
		assert_string_equal(info.features, all.features);
		assert_int_equal(info.units, i == 2 ? all.units : 1);
	}
	expect_failure(triga_runtime_device(runtime, 4, &info), -ENODEV, "only 4 devices");
	triga_runtime_destroy(runtime);
}

static int count_threads(const char *devices, uint32_t threads)
{
	struct triga_runtime *runtime;
	char line[256];
	long count = 0;
	FILE *status;

	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = devices, .threads = threads),
					    &runtime));
	status = fopen("/proc/self/status", "re");
	while (fgets(line, sizeof(line), status))
		count = strncmp(line, "Threads:", 8) ? count : strtol(line + 8, NULL, 10);
	fclose(status);
	triga_runtime_destroy(runtime);
	return (int)count;
}

/* The first test, since a thread that has been joined is counted for a moment longer. */
static void threads_are_limited_by_the_option_and_the_cores(void **state)
{
	struct triga_device_info all = { .size = sizeof(all) };
	int alone = count_threads("cpu", 1);

	expect_success(triga_device_query(0, &all));
	assert_int_equal(count_threads("cpu@0-1023", 1), alone);
	assert_int_equal(count_threads("cpu@0-1023", TRIGA_MAX_THREADS), alone + all.units - 1);
}

static void weights_are_shared_with_the_cpu(void **state)
{
	struct triga_session *whole, *part;
	struct triga_model *model = convnet_model();
	uint64_t bytes;
	char name[32];

	snprintf(name, sizeof(name), "cpu@%d", first_cpu);
	expect_success(triga_session_create(model, ON("cpu"), &whole));
	part = session_of(model, ON(name));
	assert_true(convnet_agrees(whole, 24, 24));
	bytes = memory_of(whole).weights;
	assert_true(bytes > 0 && convnet_agrees(part, 24, 24));
	assert_int_equal(memory_of(part).weights, bytes);
	triga_session_destroy(whole);
	triga_session_destroy(part);
}

static void big_and_little_are_listed_where_they_differ(void **state)
{
	struct triga_device_info info = { .size = sizeof(info) };
	struct triga_session *session;

	expect_success(triga_device_query(1, &info));
	assert_string_equal(info.name, "reference");
	little_cpu = last_cpu;
	expect_success(triga_device_query(1, &info));
	assert_string_equal(info.name, first_cpu == last_cpu ? "reference" : "cpu@big");
	if (first_cpu != last_cpu) {
		expect_success(triga_device_query(2, &info));
		assert_string_equal(info.name, "cpu@little");
		assert_int_equal(info.units, 1);
	}
	session = session_of(convnet_model(), ON("cpu@little"));
	triga_session_set_callbacks(session, stop_elsewhere, NULL, &little_cpu);
	assert_true(convnet_agrees(session, 5, 5));
	triga_session_destroy(session);
}

static void bad_names_are_explained(void **state)
{
	static const char *const malformed[] = { "cpu@",     "cpu@huge", "cpu@3-1", "cpu@0+",
						 "cpu@1024", "cpu@0:1",	 "cpu@0\n", "cpu@@0" };
	static const struct {
		const char *name;
		int code;
		const char *text;
	} others[] = {
		{ "reference@0", -ENODEV, "\"reference@0\": only cpu has clusters" },
		{ "cpu@0+1+2+3+4+5+6+7+8+9+10+11+12", -ENODEV, "at most 31 bytes" },
		{ "cpu@1023", -EINVAL, "device cpu@1023: cpus: this process may use none" },
	};
	struct triga_runtime *runtime;

	for (size_t i = 0; i < LENGTH(malformed); i++)
		expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.devices = malformed[i]),
						    &runtime),
			       -ENODEV, "such as 0-3+6");
	for (size_t i = 0; i < LENGTH(others); i++)
		expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.devices = others[i].name),
						    &runtime),
			       others[i].code, others[i].text);
}

#define TEST(name) cmocka_unit_test_teardown(name, restore)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(threads_are_limited_by_the_option_and_the_cores),
		TEST(a_job_moves_its_thread_and_gives_it_back),
		TEST(it_holds_even_if_its_maker_had_no_other_cores),
		TEST(clusters_are_distinct_devices),
		TEST(weights_are_shared_with_the_cpu),
		TEST(big_and_little_are_listed_where_they_differ),
		TEST(bad_names_are_explained),
	};

	return cmocka_run_group_tests(tests, find_cpus, NULL);
}

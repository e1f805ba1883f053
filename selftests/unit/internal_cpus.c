// SPDX-License-Identifier: MIT
/* The choice of CPUs, against made-up /proc and /sys trees. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cpus.h"
#include "sessions.h"

#define CPUS 8

static char root[64];

static int make_root(void **state)
{
	snprintf(root, sizeof(root), "/tmp/triga-cpus-XXXXXX");
	return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int remove_root(void **state)
{
	return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", root, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static void put_for_cpu(int cpu, const char *name, const char *text)
{
	char path[128];

	snprintf(path, sizeof(path), "sys/devices/system/cpu/cpu%d/%s", cpu, name);
	put(path, text);
}

static int choose(unsigned int mask, const struct triga_runtime_options *options,
		  struct cpu_choice *choice)
{
	cpu_set_t allowed;

	CPU_ZERO(&allowed);
	for (int cpu = 0; cpu < CPUS; cpu++) {
		if (mask >> cpu & 1)
			CPU_SET(cpu, &allowed);
	}
	return cpus_choose(root, &allowed, options, choice);
}

static unsigned int default_cores(unsigned int mask)
{
	struct cpu_choice choice;

	expect_success(choose(mask, RUNTIME_OPTIONS(), &choice));
	assert_false(choice.narrowed);
	return choice.cores;
}

static unsigned int chosen_mask(unsigned int mask, const struct triga_runtime_options *options)
{
	struct cpu_choice choice;
	unsigned int chosen = 0;

	expect_success(choose(mask, options, &choice));
	for (int cpu = 0; cpu < CPUS; cpu++)
		chosen |= CPU_ISSET(cpu, &choice.set) ? 1u << cpu : 0;
	assert_int_equal(choice.narrowed, chosen != mask);
	return chosen;
}

static void the_affinity_mask_limits_the_cores(void **state)
{
	assert_int_equal(default_cores(0xff), 8);
	assert_int_equal(default_cores(0x29), 3);
}

static void two_threads_of_a_core_count_once(void **state)
{
	static const char *const siblings[] = { "0,4\n", "1,5\n", "2,6\n", "3,7\n" };

	for (int cpu = 0; cpu < CPUS; cpu++)
		put_for_cpu(cpu, "topology/thread_siblings_list", siblings[cpu % 4]);
	assert_int_equal(default_cores(0xff), 4);
	assert_int_equal(default_cores(0x31), 2);
}

static void the_tightest_ancestor_sets_the_quota(void **state)
{
	put("proc/self/cgroup", "0::/pods/app\n");
	put("sys/fs/cgroup/pods/app/cpu.max", "max 100000\n");
	assert_int_equal(default_cores(0xff), 8);
	put("sys/fs/cgroup/pods/cpu.max", "350000 100000\n");
	assert_int_equal(default_cores(0xff), 3);
	assert_int_equal(default_cores(0x03), 2);
	put("sys/fs/cgroup/pods/app/cpu.max", "20000 100000\n");
	assert_int_equal(default_cores(0xff), 1);
}

static void a_container_finds_its_version_1_quota_at_the_top(void **state)
{
	put("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/12ab\n0::/\n");
	put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
	put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
	assert_int_equal(default_cores(0xff), 8);
	put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
	assert_int_equal(default_cores(0xff), 2);
}

static void big_cores_are_all_but_the_slowest_kind(void **state)
{
	static const char *const capacities[CPUS] = { "250", "250", "260", "260",
						      "800", "800", "800", "1024" };

	for (int cpu = 0; cpu < CPUS; cpu++)
		put_for_cpu(cpu, "cpu_capacity", capacities[cpu]);
	assert_int_equal(chosen_mask(0xff, RUNTIME_OPTIONS(.cores = TRIGA_CORES_BIG)), 0xf0);
	assert_int_equal(chosen_mask(0xfe, RUNTIME_OPTIONS(.cores = TRIGA_CORES_LITTLE)), 0x0e);
}

static void among_equal_cores_big_means_all(void **state)
{
	for (int cpu = 0; cpu < CPUS; cpu++)
		put_for_cpu(cpu, "cpufreq/cpuinfo_max_freq", cpu ? "4600000\n" : "4800000\n");
	assert_int_equal(chosen_mask(0xff, RUNTIME_OPTIONS(.cores = TRIGA_CORES_BIG)), 0xff);
}

static void a_list_picks_among_the_allowed_cpus(void **state)
{
	static const char *const bad[] = { "", "1,", "3-1", "-1", "1 2", "two", "99999" };
	struct cpu_choice choice;

	assert_int_equal(chosen_mask(0x7e, RUNTIME_OPTIONS(.cpus = "0-2,6,7")), 0x46);
	expect_failure(choose(0x0f, RUNTIME_OPTIONS(.cpus = "4-7"), &choice), -EINVAL, "none of");
	for (size_t i = 0; i < LENGTH(bad); i++)
		expect_failure(choose(0xff, RUNTIME_OPTIONS(.cpus = bad[i]), &choice), -EINVAL,
			       "not a list");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_affinity_mask_limits_the_cores),
		TEST(two_threads_of_a_core_count_once),
		TEST(the_tightest_ancestor_sets_the_quota),
		TEST(a_container_finds_its_version_1_quota_at_the_top),
		TEST(big_cores_are_all_but_the_slowest_kind),
		TEST(among_equal_cores_big_means_all),
		TEST(a_list_picks_among_the_allowed_cpus),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

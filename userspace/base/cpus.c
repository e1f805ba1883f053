// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/util.h"

#define TEXT_BYTES 4096

/* Cores within this many percent of the slowest are its kind: clocks vary among equals. */
#define SAME_KIND_PERCENT 10

/* Not through stdio, whose failure to allocate would look like a missing file. */
static TRIGA_PRINTF(2, 3) bool read_text(char text[TEXT_BYTES], const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	ssize_t bytes;
	int fd;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	bytes = read(fd, text, TEXT_BYTES - 1);
	close(fd);
	text[bytes > 0 ? bytes : 0] = '\0';
	return bytes > 0;
}

static bool parse_cpu(const char **text, long *cpu)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*cpu = strtol(*text, &end, 10);
	*text = end;
	return *cpu < CPU_SETSIZE;
}

bool cpus_parse(const char *text, cpu_set_t *set)
{
	CPU_ZERO(set);
	for (;; text++) {
		long first, last;

		if (!parse_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!parse_cpu(&text, &last) || last < first)
				return false;
		}
		for (long cpu = first; cpu <= last; cpu++)
			CPU_SET(cpu, set);
		if (*text != ',')
			return !*text || !strcmp(text, "\n");
	}
}

/* Whole CPUs' worth of time that one cgroup allows; INT_MAX if it sets no limit. */
static long group_quota(const char *root, const char *group, bool unified)
{
	char text[TEXT_BYTES];
	long quota, period;
	char *rest;

	if (unified) {
		if (!read_text(text, "%s/sys/fs/cgroup%s/cpu.max", root, group))
			return INT_MAX;
		quota = strtol(text, &rest, 10);
		period = strtol(rest, NULL, 10);
	} else {
		if (!read_text(text, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group))
			return INT_MAX;
		quota = strtol(text, NULL, 10);
		if (!read_text(text, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group))
			return INT_MAX;
		period = strtol(text, NULL, 10);
	}
	/* Rounded down: one more thread would get all of them throttled in the middle of a run. */
	return quota > 0 && period > 0 ? max64(quota / period, 1) : INT_MAX;
}

/*
 * Every ancestor limits a group too. Going up also finds the limit in a
 * container, where the mount starts at the group and the full path is absent.
 */
static long hierarchy_quota(const char *root, char *group, bool unified)
{
	long quota = INT_MAX;

	for (;;) {
		char *slash = strrchr(group, '/');

		quota = min64(quota, group_quota(root, group, unified));
		if (!slash)
			return quota;
		*slash = '\0';
	}
}

static bool lists_cpu_controller(char *controllers)
{
	for (char *name; (name = strsep(&controllers, ","));) {
		if (!strcmp(name, "cpu"))
			return true;
	}
	return false;
}

static long process_quota(const char *root)
{
	char text[TEXT_BYTES];
	char *lines = text;
	long quota = INT_MAX;

	if (!read_text(text, "%s/proc/self/cgroup", root))
		return quota;
	/* Each line is NUMBER:CONTROLLERS:PATH, with no controllers for version 2. */
	for (char *line; (line = strsep(&lines, "\n"));) {
		char *controllers;
		bool unified;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (!line)
			continue;
		unified = !controllers[0];
		if (unified || lists_cpu_controller(controllers))
			quota = min64(quota, hierarchy_quota(root, line, unified));
	}
	return quota;
}

static long cpu_speed(const char *root, int cpu)
{
	char text[TEXT_BYTES];

	if (read_text(text, "%s/sys/devices/system/cpu/cpu%d/cpu_capacity", root, cpu) ||
	    read_text(text, "%s/sys/devices/system/cpu/cpu%d/cpufreq/cpuinfo_max_freq", root, cpu))
		return strtol(text, NULL, 10);
	return 0;
}

static void keep_kind(const char *root, cpu_set_t *set, bool little)
{
	long slowest = LONG_MAX;
	cpu_set_t kept;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, set))
			slowest = min64(slowest, cpu_speed(root, cpu));
	}
	CPU_ZERO(&kept);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, set) &&
		    little == (cpu_speed(root, cpu) - slowest <= slowest / 100 * SAME_KIND_PERCENT))
			CPU_SET(cpu, &kept);
	}
	if (CPU_COUNT(&kept))
		*set = kept;
}

bool cpus_differ(void)
{
	cpu_set_t allowed, big;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return false;
	big = allowed;
	keep_kind("", &big, false);
	return !CPU_EQUAL(&big, &allowed);
}

/* Two threads of one core share its vector units, so they count once. */
static unsigned int count_cores(const char *root, const cpu_set_t *set)
{
	unsigned int cores = 0;
	char text[TEXT_BYTES];
	cpu_set_t counted, siblings;

	CPU_ZERO(&counted);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, set) || CPU_ISSET(cpu, &counted))
			continue;
		cores++;
		if (read_text(text, "%s/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
			      root, cpu) &&
		    cpus_parse(text, &siblings))
			CPU_OR(&counted, &counted, &siblings);
	}
	return cores;
}

int cpus_choose(const char *root, const cpu_set_t *allowed,
		const struct triga_runtime_options *options, struct cpu_choice *choice)
{
	long quota = process_quota(root);

	choice->set = *allowed;
	if (options->cores > TRIGA_CORES_LITTLE)
		return triga_fail(-EINVAL, "cores: %u is not a kind of core", options->cores);
	if (options->cpus) {
		if (!cpus_parse(options->cpus, &choice->set))
			return triga_fail(-EINVAL, "cpus: \"%s\" is not a list such as \"0-3,6\"",
					  options->cpus);
		CPU_AND(&choice->set, &choice->set, allowed);
		if (!CPU_COUNT(&choice->set))
			return triga_fail(-EINVAL, "cpus: this process may use none of \"%s\"",
					  options->cpus);
	} else if (options->cores != TRIGA_CORES_ALL) {
		keep_kind(root, &choice->set, options->cores == TRIGA_CORES_LITTLE);
	}
	choice->narrowed = !CPU_EQUAL(&choice->set, allowed);
	choice->cores = min64(count_cores(root, &choice->set), quota);
	choice->room = min64(CPU_COUNT(&choice->set), quota);
	return 0;
}

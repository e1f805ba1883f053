// SPDX-License-Identifier: MIT
/* A cluster is the CPU's driver, opened once more with options that name its cores. */
#include <stdio.h>
#include <string.h>

#include <triga/pool.h>

#include "base/cpus.h"
#include "base/util.h"
#include "runtime/cluster.h"

static const struct {
	const char *name;
	enum triga_cores cores;
} kinds[] = {
	{ "cpu@big", TRIGA_CORES_BIG },
	{ "cpu@little", TRIGA_CORES_LITTLE },
};

static int read_cores(struct device *device)
{
	const char *cores = strchr(device->name, '@') + 1;
	cpu_set_t set;

	if (strncmp(device->name, "cpu@", strlen("cpu@")) != 0)
		return triga_fail(-ENODEV, "only cpu has clusters");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strcmp(device->name, kinds[i].name)) {
			device->cores = kinds[i].cores;
			return 0;
		}
	}
	/* A comma would end the name in a list of devices. */
	for (size_t i = 0; cores[i]; i++)
		device->cpus[i] = (char)(cores[i] == '+' ? ',' : cores[i]);
	if (!cpus_parse(device->cpus, &set) || strchr(cores, '\n'))
		return triga_fail(-ENODEV,
				  "after \"@\" comes big, little, or CPUs below %d such as 0-3+6",
				  CPU_SETSIZE);
	return 0;
}

int cluster_select(struct device *device, const char *name, size_t length)
{
	int err;

	snprintf(device->name, sizeof(device->name), "%.*s", (int)min64(length, 100), name);
	err = length < sizeof(device->name) ?
		      read_cores(device) :
		      triga_fail(-ENODEV, "a name has at most %zu bytes", sizeof(device->name) - 1);
	if (err)
		return triga_fail_in(err, "there is no device \"%.*s\"", (int)min64(length, 100),
				     name);
	return 0;
}

bool cluster_at(struct device *device, size_t index)
{
	return index < ARRAY_SIZE(kinds) && cpus_differ() &&
	       !cluster_select(device, kinds[index].name, strlen(kinds[index].name));
}

int cluster_narrow(const struct device *device, struct triga_runtime_options *options)
{
	uint32_t most = options->threads ? options->threads : TRIGA_MAX_THREADS;
	int cores;

	options->cores = device->cores;
	options->cpus = device->cpus[0] ? device->cpus : NULL;
	options->threads = 0;
	cores = triga_pool_default_threads(options);
	if (cores < 0)
		return cores;
	options->threads = min64(most, cores);
	return 0;
}

/* SPDX-License-Identifier: MIT */
/*
 * A runtime holds opened devices and their threads. A session makes its own
 * unless it is given one; sessions on any threads can share a runtime.
 */
#ifndef TRIGA_RUNTIME_H
#define TRIGA_RUNTIME_H

#include <triga/base.h>

#define TRIGA_MAX_THREADS 256

struct triga_runtime;

enum triga_device_kind {
	TRIGA_DEVICE_CPU,
	TRIGA_DEVICE_GPU,
	TRIGA_DEVICE_NPU,
};

/* A simulator or checker, which "auto" never picks. */
#define TRIGA_DEVICE_SOFTWARE (1u << 0)
/* It computes float32 graphs in 16 bits. */
#define TRIGA_DEVICE_LOW_PRECISION (1u << 1)
/* With that: it runs the integer ops, which "auto" may give it at any precision. */
#define TRIGA_DEVICE_INTEGERS (1u << 2)

/**
 * struct triga_device_info - One device of this machine.
 * @name: for a list of devices; "NAME:N" from the second device of a kind on.
 * @description: the hardware, for people.
 * @features: words divided by spaces, such as "avx2 fma".
 * @kind: an &enum triga_device_kind.
 * @units: the cores that it would use by default.
 * @version: of all that decides what the device compiles: hardware, firmware, SDK and plug-in.
 */
struct triga_device_info {
	size_t size;
	char name[32];
	char description[128];
	char features[128];
	uint32_t kind;
	uint32_t flags;
	uint32_t units;
	uint32_t reserved;
	char version[128];
};

/**
 * triga_device_query() - Describe device @index, counted from 0.
 * @info: the caller sets @info->size.
 *
 * Return: -ENODEV past the last device.
 */
TRIGA_API int triga_device_query(unsigned int index, struct triga_device_info *info);

/**
 * struct triga_missing_device - A device that triga_device_query() does not list.
 * @name: that it would have.
 * @reason: why it is missing, and what to do, for people. The words may change.
 */
struct triga_missing_device {
	size_t size;
	char name[32];
	char reason[1024];
};

/**
 * triga_device_missing() - Describe missing device @index, counted from 0.
 * @missing: the caller sets @missing->size.
 *
 * There is one for each of Triga's own plug-ins that is not installed, each plug-in that cannot be
 * loaded, and each driver that has no device or knows of a further one that it cannot reach.
 *
 * Return: -ENODEV past the last one.
 */
TRIGA_API int triga_device_missing(unsigned int index, struct triga_missing_device *missing);

/**
 * enum triga_cores - Which cores to use, of those that the process may use.
 * @TRIGA_CORES_BIG: all but the slowest kind.
 * @TRIGA_CORES_LITTLE: the slowest kind. Where all are alike, both mean all.
 */
enum triga_cores {
	TRIGA_CORES_ALL,
	TRIGA_CORES_BIG,
	TRIGA_CORES_LITTLE,
};

/**
 * enum triga_wait - How threads wait for work.
 * @TRIGA_WAIT_ADAPTIVE: spin between the ops of a run; sleep soon after it.
 * @TRIGA_WAIT_SLEEP: never spin. The least power.
 * @TRIGA_WAIT_SPIN: also spin for 100 ms after a run. The least latency.
 */
enum triga_wait {
	TRIGA_WAIT_ADAPTIVE,
	TRIGA_WAIT_SLEEP,
	TRIGA_WAIT_SPIN,
};

/**
 * struct triga_context - The start of the handles that an app gives a driver: see <triga/gpu.h>.
 * @size: of the whole struct.
 * @driver: such as "vulkan".
 */
struct triga_context {
	size_t size;
	const char *driver;
};

/**
 * struct triga_runtime_options - Which devices to open, and how.
 * @devices: names divided by commas, the preferred one first. Default: "auto", which is the
 *	CPU and all real GPUs and NPUs. "cpu@big", "cpu@little" and "cpu@0-3+6" are devices of
 *	those cores, whatever @cpus and @cores say, with at most one thread for each.
 * @cpus: the CPUs to run on, such as "0-3,6", in place of @cores.
 * @threads: counting the caller's. Default: one per core that the affinity
 *	mask, the cgroup's CPU quota, @cores and @cpus leave. Unless @wait is
 *	TRIGA_WAIT_SLEEP, the CPU starts no more than those let run at once.
 * @cores: an &enum triga_cores.
 * @wait: an &enum triga_wait.
 * @contexts: NULL-terminated; at most one for each driver, of which @devices must name one
 *	device. That name then stands for the app's device. The structs need not outlive the call.
 */
struct triga_runtime_options {
	size_t size;
	const char *devices;
	const char *cpus;
	uint32_t threads;
	uint32_t cores;
	uint32_t wait;
	uint32_t reserved;
	const struct triga_context *const *contexts;
};

/** triga_runtime_create() - Open devices, for sessions to share. */
TRIGA_API int triga_runtime_create(const struct triga_runtime_options *options,
				   struct triga_runtime **runtime);

/** triga_runtime_destroy() - Let go of @runtime. It lives on until its last session ends. */
TRIGA_API void triga_runtime_destroy(struct triga_runtime *runtime);

/** triga_runtime_threads() - The number of CPU threads, with the default worked out. */
TRIGA_API unsigned int triga_runtime_threads(const struct triga_runtime *runtime);

/**
 * triga_runtime_device() - Describe listed device @index, such as one that "auto" has chosen.
 * @info: the caller sets @info->size.
 *
 * Return: -ENODEV past the last one.
 */
TRIGA_API int triga_runtime_device(const struct triga_runtime *runtime, unsigned int index,
				   struct triga_device_info *info);

#endif

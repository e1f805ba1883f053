/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The members that the programs read. libbpf finds their offsets in the running kernel's BTF. */
#ifndef PROFILER_KERNEL_TYPES_H
#define PROFILER_KERNEL_TYPES_H

#include "record.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct {
	int pid;
	int tgid;
	struct task_struct *group_leader;
	char comm[RECORD_NAME_BYTES];
};

struct drm_device;

struct drm_gem_object {
	struct drm_device *dev;
};

struct drm_gem_shmem_object {
	struct drm_gem_object base;
};

struct triga_device {
	__u32 number;
};

struct triga_client {
	__u64 id;
};

struct triga_engine {
	struct triga_device *tdev;
	unsigned int index;
};

struct triga_queue {
	struct triga_client *client;
	struct triga_engine *engine;
	__u32 id;
};

struct triga_claim {
	struct triga_queue *queue;
	__u64 number, tag;
};

struct triga_bo {
	struct drm_gem_shmem_object shmem;
	struct triga_client *payer;
	__u64 id;
};

#pragma clang attribute pop

#endif

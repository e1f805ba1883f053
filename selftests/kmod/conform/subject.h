/* SPDX-License-Identifier: MIT */
/*
 * All that the tests must be told of a device. They ask DEV_QUERY for the rest.
 *
 * A program is given as the argument of PROGRAM_CREATE. It may point to static memory, which needs
 * to stay as it is only until the next program is asked for.
 */
#ifndef TRIGA_TEST_SUBJECT_H
#define TRIGA_TEST_SUBJECT_H

#include <stdbool.h>
#include <stdint.h>

#include "triga_accel.h"

#define COPY_BYTES 64
#define MAX_FAULTS 8

/**
 * struct fault - A way to make a job fail. It gets the bindings of a copy of COPY_BYTES.
 * @cause: what the driver must report. A timeout and DRM_TRIGA_CAUSE_DEVICE must reset the engine.
 * @program: its program; or NULL for a copy, if @tag brings the fault about.
 * @tag: its tag.
 * @detail_mask: the bits of the job's detail to compare.
 * @detail: what those must be.
 * @dumped: texts, if any, that the driver must add to the report of the reset.
 */
struct fault {
	enum drm_triga_cause cause;
	struct drm_triga_program_create (*program)(void);
	uint64_t tag;
	uint64_t detail_mask, detail;
	const char *dumped[2];
};

/**
 * struct subject - The device under test, of which engine 0 is used.
 * @name: as DEV_QUERY gives it.
 * @copy: a program that keeps the engine busy for @microseconds, from 0 to 20 seconds, and then
 *	copies @bytes from binding 0 to binding 1. They are a multiple of COPY_BYTES, up to 128 KiB.
 * @time_error_percent: by how much a job of 200 ms may be longer or shorter than that.
 * @has_power: whether the driver's table has `power`.
 * @faults: first a job that never ends; then any others that the device can be made to have.
 * @unplug: optional, takes the device away. Without it the driver is unbound through sysfs.
 * @replug: brings it back, if there is @unplug.
 */
struct subject {
	const char *name;
	struct drm_triga_program_create (*copy)(uint32_t bytes, uint32_t microseconds);
	unsigned int time_error_percent;
	bool has_power;
	struct fault faults[MAX_FAULTS];
	void (*unplug)(void);
	void (*replug)(void);
};

/* Your file defines this. */
extern const struct subject subject;

#endif

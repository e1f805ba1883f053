/* SPDX-License-Identifier: MIT */
/* What a test and the witness, which is preloaded into the camera example, tell each other. */
#ifndef TRIGA_TEST_WITNESS_H
#define TRIGA_TEST_WITNESS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define WITNESS_FILE "/tmp/witness"
#define WITNESS_PLANE_FILE "/tmp/frame-%u-%u" /* by sequence and plane */
#define WITNESS_FRAMES 4096

struct witness {
	/* From the test. */
	uint32_t stall; /* no job reaches the NPU before so many frames have been taken */
	uint32_t data_offset; /* play a driver that puts a header before each plane */
	uint32_t damaged; /* play one that spoils so many frames first */
	bool cpu_may_read;

	/* To the test. */
	atomic_uint taken;
	uint32_t sequences[WITNESS_FRAMES];
	atomic_uint jobs_on_frames; /* that were bound to a buffer of the camera's */
};

#endif

// SPDX-License-Identifier: MIT
/* The NPU's validator must survive any bytes, and the chip must not fault on what it accepts. */
#include <stdio.h>
#include <stdlib.h>

#include "../refnpu/generate.h"
#include "../refnpu/rig.h"
#include "fuzzer.h"

#define JOB_MS 30

static struct rig *rig;
static unsigned long refused, malformed, ran;

static void report(void)
{
	fprintf(stderr, "%lu refused by the validator, %lu by an engine, %lu ran\n", refused,
		malformed, ran);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	rig = rig_create(1);
	return atexit(report);
}

/* Random bytes are almost never a command, so valid ones are mixed in. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t most, unsigned int seed)
{
	const size_t size = sizeof(struct refnpu_command);
	uint64_t state = seed;
	size_t count = bytes / size, slot = npu_random(&state, count + 1);
	uint32_t choice = npu_random(&state, 16);

	if ((!choice || !count) && (slot + 1) * size <= most) {
		struct refnpu_command command = generate_with_bindings(&state);

		memcpy(data + slot * size, &command, size);
		return (slot + 1) * size;
	}
	if (choice == 1 || !count)
		return LLVMFuzzerMutate(data, bytes, most);
	LLVMFuzzerMutate(data + slot % count * size + npu_random(&state, size / 4) * 4, 4, 4);
	return count * size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	int fault = rig_try(rig, (const void *)data, bytes, JOB_MS);

	if (fault > REFNPU_FAULT_COMMAND) {
		fprintf(stderr, "a valid program ended with fault %d\n", fault);
		abort();
	}
	refused += fault < 0;
	malformed += fault > 0;
	ran += !fault;
	return 0;
}

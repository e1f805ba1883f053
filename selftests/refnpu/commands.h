/* SPDX-License-Identifier: MIT */
/* Commands of the reference NPU, for tests on the host and in the guest. */
#ifndef TRIGA_TEST_NPU_COMMANDS_H
#define TRIGA_TEST_NPU_COMMANDS_H

#include <stdint.h>
#include <string.h>

#include "refnpu_commands.h"

uint32_t bits_of(float value);
uint32_t npu_type_bytes(int type);
struct refnpu_tensor npu_dense(int memory, uint32_t offset, int type, int n, int h, int w, int c);
/* So many 32-bit words in a row. */
struct refnpu_tensor npu_words(int memory, uint32_t offset, int count);
struct refnpu_tensor npu_moved(struct refnpu_tensor tensor, int memory, uint32_t offset);
struct refnpu_command npu_copy(struct refnpu_tensor out, struct refnpu_tensor in);
struct refnpu_command npu_fill(struct refnpu_tensor out, uint32_t value);
struct refnpu_command npu_delay(uint32_t microseconds);
/* The command, once so many of a unit of core 0 have ended. */
struct refnpu_command npu_after(struct refnpu_command command, int unit, uint32_t count);
/* A number below @bound. */
uint32_t npu_random(uint64_t *state, uint32_t bound);

#endif

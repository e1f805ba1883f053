/* SPDX-License-Identifier: MIT */
/* Documentation/refnpu-commands.md as plain C, one output element at a time. */
#ifndef TRIGA_TEST_REFERENCE_H
#define TRIGA_TEST_REFERENCE_H

#include <stddef.h>

#include "commands.h"

size_t reference_count(const struct refnpu_tensor *tensor);
/* Of an element, by its place in NHWC order. */
size_t reference_offset(const struct refnpu_tensor *tensor, size_t index);
uint16_t reference_half(double value);
float reference_float(uint16_t half);

/* The bits of one element of a command's output. Its operands are all in @sram. */
uint32_t reference_element(const struct refnpu_command *command, const uint8_t *sram, size_t index);

#endif

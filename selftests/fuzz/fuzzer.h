/* SPDX-License-Identifier: MIT */
/* What libFuzzer calls in a target. */
#ifndef TRIGA_FUZZ_FUZZER_H
#define TRIGA_FUZZ_FUZZER_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

#endif

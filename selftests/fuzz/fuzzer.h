/* SPDX-License-Identifier: MIT */
/* What libFuzzer calls in a target. */
#ifndef TRIGA_FUZZ_FUZZER_H
#define TRIGA_FUZZ_FUZZER_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t most, unsigned int seed);

/* What it offers to one. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t bytes, size_t most);

#endif

/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_GPU_ALLOCATIONS_H
#define SELFTESTS_GPU_ALLOCATIONS_H

#include <stdatomic.h>
#include <stddef.h>

/* The calls to the heap from the library and its plug-ins, but not from layers or drivers. */
extern atomic_long triga_allocations;

void *libc_malloc(size_t bytes) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t bytes) __asm__("__libc_calloc");
void *libc_realloc(void *old, size_t bytes) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t bytes) __asm__("__libc_memalign");

#endif

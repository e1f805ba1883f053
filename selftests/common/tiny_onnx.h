/* SPDX-License-Identifier: MIT */
/* One small ONNX file, written byte by byte, and what it computes. */
#ifndef SELFTESTS_TINY_ONNX_H
#define SELFTESTS_TINY_ONNX_H

#include <stddef.h>

#define TINY_IN 48
#define TINY_OUT 64
#define TINY_PATH_BYTES 64

/*
 * From "x" [1, 48, 1, width]: a 1x1 Conv, BatchNormalization and Relu, reshaped by
 * way of Shape to "y" [1, 64, width]. The weights are large enough to be borrowed.
 * The caller frees the bytes.
 */
void *tiny_onnx_bytes(size_t *bytes);

void tiny_onnx_compute(const float *x, int width, float *y);

/* From "x" [?] to "y" and "z" by one node, whose integer @attribute is @number. */
void *one_node_onnx_bytes(const char *domain, const char *type, const char *attribute, int number,
			  size_t *bytes);

/* Write a new file in /tmp, which the caller removes. */
void write_temporary_file(char path[TINY_PATH_BYTES], const void *data, size_t bytes);

#endif

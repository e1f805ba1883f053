/* SPDX-License-Identifier: MIT */
/* NumPy's .npy files. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include <stdio.h>

#include "array.h"
#include "file.h"

#define NPY_MAGIC "\x93NUMPY"

/* The type in which a .npy file holds @type: itself, or a wider one if NumPy lacks it. */
enum triga_type npy_stored_type(enum triga_type type);

/* Messages do not name the file. */
int npy_read(const struct file *file, struct array *array);

/* @array has a stored type. Failures show in ferror(). */
void npy_write(FILE *stream, const struct array *array);

#endif

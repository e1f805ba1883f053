/* SPDX-License-Identifier: MIT */
/* The data of constants. The caller frees what these give, also after a failure. */
#ifndef COMMON_CONSTANTS_H
#define COMMON_CONSTANTS_H

#include "util.h"

int constant_read(const struct triga_value *constant, void **data);

/* A @constant of any type as float32. */
int constant_read_floats(const struct triga_value *constant, float **numbers);

/* @count elements of type @from at @data, cast to type @to. */
int constant_convert(const void *data, int64_t count, enum triga_type from, enum triga_type to,
		     void **result);

#endif

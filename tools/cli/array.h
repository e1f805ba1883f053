/* SPDX-License-Identifier: MIT */
/* A dense array in the command's own memory. */
#ifndef CLI_ARRAY_H
#define CLI_ARRAY_H

#include <triga/graph.h>

#include "util.h"

/*
 * Zero it before use. A function that fills one frees what it held, and the
 * caller releases it whether or not that function failed.
 */
struct array {
	enum triga_type type;
	struct triga_shape shape;
	void *data; /* not NULL once filled, even with no elements */
	size_t bytes;
};

/* The content is undefined. Memory of the right size is kept. */
int array_allocate(struct array *array, enum triga_type type, const struct triga_shape *shape);
void array_release(struct array *array);

size_t array_count(const struct array *array);

int array_from_constant(struct array *array, const struct triga_value *constant);
int array_from_tensor(struct array *array, const struct triga_tensor *tensor);

/* Read a tensor as float32 if that is its type, else as float64, for the next two. */
int array_numbers_from_tensor(struct array *array, const struct triga_tensor *tensor);

static inline double array_number(const struct array *array, size_t index)
{
	return array->type == TRIGA_FLOAT32 ? ((const float *)array->data)[index] :
					      ((const double *)array->data)[index];
}

/* Never NaN: two of those are equal, and one is infinitely far from a number. */
double array_distance(const struct array *a, const struct array *b, size_t index);

/* These two work in place. */
int array_cast(struct array *array, enum triga_type type);
int array_reverse_axes(struct array *array);

#endif

/* SPDX-License-Identifier: MIT */
/* Elements of any type, through two wide types. */
#ifndef TRIGA_IR_ELEMENT_H
#define TRIGA_IR_ELEMENT_H

#include <triga/types.h>

/* Loads and stores convert as TRIGA_OP_CAST does. A uint64 travels as its bits in an int64. */
double element_load_float(enum triga_type type, const void *data, int64_t index);
int64_t element_load_int(enum triga_type type, const void *data, int64_t index);
void element_store_float(enum triga_type type, void *data, int64_t index, double number);
void element_store_int(enum triga_type type, void *data, int64_t index, int64_t number);

/* How many wide elements a kernel keeps in one buffer on its stack. */
#define CHUNK 128

/* The wide form of a float type is @real; that of any other is @integer, 0 or 1 for a bool. */
union wide {
	double real;
	int64_t integer;
};

/* Move elements @first, @first + @step... from and to the wide form of their own @type. */
void elements_load(enum triga_type type, const void *data, int64_t first, int64_t step,
		   int64_t count, union wide *wide);
void elements_store(enum triga_type type, void *data, int64_t first, int64_t step, int64_t count,
		    const union wide *wide);

/* Turn one type's wide form into another's. Rounding and wrapping are left to the store. */
void elements_convert(enum triga_type from, enum triga_type to, union wide *wide, int64_t count);

static inline size_t element_size(enum triga_type type)
{
	return triga_type_bits(type) / 8;
}

/* Like memcpy(), but the pointers may be NULL if @count is 0. */
void elements_copy(size_t size, void *to, int64_t to_first, const void *from, int64_t from_first,
		   int64_t count);

/* Negative, 0 or positive. NaN equals NaN, and is above all else. */
int wide_compare(enum triga_type type, union wide a, union wide b);

#endif

/* SPDX-License-Identifier: MIT */
/* Single elements of any type, through two wide types. */
#ifndef TRIGA_IR_ELEMENT_H
#define TRIGA_IR_ELEMENT_H

#include <triga/types.h>

/* Loads and stores convert as TRIGA_OP_CAST does. A uint64 travels as its bits in an int64. */
double element_load_float(enum triga_type type, const void *data, int64_t index);
int64_t element_load_int(enum triga_type type, const void *data, int64_t index);
void element_store_float(enum triga_type type, void *data, int64_t index, double number);
void element_store_int(enum triga_type type, void *data, int64_t index, int64_t number);

#endif

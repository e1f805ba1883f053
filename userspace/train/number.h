/* SPDX-License-Identifier: MIT */
/* The element types that can be converted, or be labels. */
#ifndef TRAIN_NUMBER_H
#define TRAIN_NUMBER_H

#include <triga/types.h>

static inline bool is_whole_type(enum triga_type type)
{
	return type >= TRIGA_INT8 && type <= TRIGA_UINT64;
}

static inline bool is_number_type(enum triga_type type)
{
	return is_whole_type(type) || type == TRIGA_FLOAT32 || type == TRIGA_FLOAT64;
}

static inline double number_at(enum triga_type type, const void *data, size_t index)
{
	switch (type) {
	case TRIGA_INT8:
		return ((const int8_t *)data)[index];
	case TRIGA_UINT8:
		return ((const uint8_t *)data)[index];
	case TRIGA_INT16:
		return ((const int16_t *)data)[index];
	case TRIGA_UINT16:
		return ((const uint16_t *)data)[index];
	case TRIGA_INT32:
		return ((const int32_t *)data)[index];
	case TRIGA_UINT32:
		return ((const uint32_t *)data)[index];
	case TRIGA_INT64:
		return (double)((const int64_t *)data)[index];
	case TRIGA_UINT64:
		return (double)((const uint64_t *)data)[index];
	case TRIGA_FLOAT32:
		return ((const float *)data)[index];
	default:
		return ((const double *)data)[index];
	}
}

#endif

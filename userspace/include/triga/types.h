/* SPDX-License-Identifier: MIT */
/* Element types, shapes and layouts. */
#ifndef TRIGA_TYPES_H
#define TRIGA_TYPES_H

#include <triga/base.h>

#define TRIGA_MAX_RANK 8
#define TRIGA_MAX_TENSOR_BYTES (INT64_C(1) << 36)

/* A rank or a dimension that is known only once a session has its inputs. */
#define TRIGA_UNKNOWN (-1)

enum triga_type {
	TRIGA_TYPE_NONE,
	TRIGA_FLOAT32,
	TRIGA_FLOAT16,
	TRIGA_BFLOAT16,
	TRIGA_FLOAT64,
	TRIGA_INT8,
	TRIGA_UINT8,
	TRIGA_INT16,
	TRIGA_UINT16,
	TRIGA_INT32,
	TRIGA_UINT32,
	TRIGA_INT64,
	TRIGA_UINT64,
	TRIGA_BOOL, /* one byte; any value but 0 is true */

	/* As in ONNX. The narrower ones also take a byte each, whose low bits count. */
	TRIGA_FLOAT8_E4M3FN,
	TRIGA_FLOAT8_E4M3FNUZ,
	TRIGA_FLOAT8_E5M2,
	TRIGA_FLOAT8_E5M2FNUZ,
	TRIGA_FLOAT8_E8M0,
	TRIGA_FLOAT4_E2M1,
	TRIGA_INT4,
	TRIGA_UINT4,
	TRIGA_INT2,
	TRIGA_UINT2,
	TRIGA_FLOAT6_E2M3,
	TRIGA_FLOAT6_E3M2,
};

/**
 * enum triga_layout - Where the channels lie in a tensor of rank 3 or more.
 * @TRIGA_LAYOUT_DECLARED: as the model declares it, whichever that is.
 * @TRIGA_NCHW: batch, channels, then the spatial axes.
 * @TRIGA_NHWC: batch, the spatial axes, then channels.
 * @TRIGA_NC4HW4: batch, groups of four channels, the spatial axes, then the
 *	four channels. The last group is filled up with zeros.
 */
enum triga_layout {
	TRIGA_LAYOUT_DECLARED,
	TRIGA_NCHW,
	TRIGA_NHWC,
	TRIGA_NC4HW4,
};

struct triga_shape {
	int32_t rank;
	int32_t reserved;
	int64_t dims[TRIGA_MAX_RANK];
};

/** TRIGA_SHAPE() - Point to a shape with the given dimensions, at least one. */
#define TRIGA_SHAPE(...)                                                                      \
	(&(struct triga_shape){ .rank = sizeof((int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t), \
				.dims = { __VA_ARGS__ } })

/* Room for the text of any shape. */
#define TRIGA_SHAPE_TEXT 176

/** triga_type_name() - NumPy's name for @type, such as "float32"; else "unknown". */
TRIGA_API const char *triga_type_name(enum triga_type type);

/** triga_type_bits() - The width of one element in memory; 0 if @type is not a type. */
TRIGA_API unsigned int triga_type_bits(enum triga_type type);

/** triga_type_packed_bits() - The same, but 6, 4 or 2 for the types that do not fill their byte. */
TRIGA_API unsigned int triga_type_packed_bits(enum triga_type type);

TRIGA_API bool triga_type_is_float(enum triga_type type);

/** triga_type_is_signed() - True for floats and signed integers. */
TRIGA_API bool triga_type_is_signed(enum triga_type type);

/**
 * triga_shape_elements() - The product of the dimensions.
 *
 * Return: TRIGA_UNKNOWN if the rank or a dimension is; INT64_MAX on overflow.
 */
TRIGA_API int64_t triga_shape_elements(const struct triga_shape *shape);

TRIGA_API bool triga_shape_equal(const struct triga_shape *a, const struct triga_shape *b);

/**
 * triga_shape_text() - Write "[1, 3, ?, ?]", or "[...]" for an unknown rank.
 *
 * Return: @text.
 */
TRIGA_API const char *triga_shape_text(const struct triga_shape *shape,
				       char text[TRIGA_SHAPE_TEXT]);

#endif

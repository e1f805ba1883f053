/* SPDX-License-Identifier: MIT */
/* The numbers of the fields of a GraphDef that the importer reads. */
#ifndef TRIGA_TENSORFLOW_SCHEMA_H
#define TRIGA_TENSORFLOW_SCHEMA_H

#include "common/wire.h"

enum {
	GRAPH_NODE = 1,
	GRAPH_LIBRARY = 2,
	GRAPH_VERSIONS = 4,
	VERSIONS_PRODUCER = 1,
	LIBRARY_FUNCTION = 1,
};

enum {
	FUNCTION_SIGNATURE = 1,
	FUNCTION_NODE = 3,
	FUNCTION_RETURN = 4,
	SIGNATURE_NAME = 1,
	SIGNATURE_INPUT = 2,
	SIGNATURE_OUTPUT = 3,
	ARGUMENT_NAME = 1,
	ARGUMENT_COUNT_FROM = 5,
	ARGUMENT_TYPES_FROM = 6,
};

enum {
	NODE_NAME = 1,
	NODE_OP = 2,
	NODE_INPUT = 3,
	NODE_DEVICE = 4,
	NODE_ATTRIBUTE = 5,
	PAIR_KEY = 1,
	PAIR_VALUE = 2,
};

/* A list has the same fields, repeated, but for its functions. */
enum {
	VALUE_LIST = 1,
	VALUE_STRING = 2,
	VALUE_INT = 3,
	VALUE_FLOAT = 4,
	VALUE_BOOL = 5,
	VALUE_TYPE = 6,
	VALUE_SHAPE = 7,
	VALUE_TENSOR = 8,
	VALUE_FUNCTION = 10,
	LIST_FUNCTION = 9,
	CALLEE_NAME = 1,
};

enum {
	SHAPE_DIM = 2,
	SHAPE_UNKNOWN_RANK = 3,
	DIM_SIZE = 1,
};

enum {
	TENSOR_TYPE = 1,
	TENSOR_SHAPE = 2,
	TENSOR_CONTENT = 4,
	TENSOR_FLOATS = 5,
	TENSOR_DOUBLES = 6,
	TENSOR_INTS = 7,
	TENSOR_COMPLEX = 9,
	TENSOR_INT64S = 10,
	TENSOR_BOOLS = 11,
	TENSOR_HALVES = 13,
	TENSOR_UINT32S = 16,
	TENSOR_UINT64S = 17,
};

/* Of DataType. */
enum {
	DT_FLOAT = 1,
	DT_INT32 = 3,
	DT_UINT8 = 4,
	DT_COMPLEX64 = 8,
	DT_INT64 = 9,
	DT_RESOURCE = 20,
};

extern const struct wire_rule graphdef_schema[];

#endif

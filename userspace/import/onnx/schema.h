/* SPDX-License-Identifier: MIT */
/* The fields of onnx.proto that the importer reads. */
#ifndef TRIGA_ONNX_SCHEMA_H
#define TRIGA_ONNX_SCHEMA_H

#include "common/wire.h"

enum model_field {
	MODEL_IR_VERSION = 1,
	MODEL_PRODUCER_NAME = 2,
	MODEL_PRODUCER_VERSION = 3,
	MODEL_DOMAIN = 4,
	MODEL_VERSION = 5,
	MODEL_DOC = 6,
	MODEL_GRAPH = 7,
	MODEL_OPSET = 8,
	MODEL_METADATA = 14,
};

enum opset_field {
	OPSET_DOMAIN = 1,
	OPSET_VERSION = 2,
};

enum pair_field {
	PAIR_KEY = 1,
	PAIR_VALUE = 2,
};

enum graph_field {
	GRAPH_NODE = 1,
	GRAPH_INITIALIZER = 5,
	GRAPH_INPUT = 11,
	GRAPH_OUTPUT = 12,
	GRAPH_SPARSE_INITIALIZER = 15,
};

enum node_field {
	NODE_INPUT = 1,
	NODE_OUTPUT = 2,
	NODE_NAME = 3,
	NODE_OP_TYPE = 4,
	NODE_ATTRIBUTE = 5,
	NODE_DOMAIN = 7,
};

enum attribute_field {
	ATTRIBUTE_NAME = 1,
	ATTRIBUTE_FLOAT = 2,
	ATTRIBUTE_INT = 3,
	ATTRIBUTE_STRING = 4,
	ATTRIBUTE_TENSOR = 5,
	ATTRIBUTE_GRAPH = 6,
	ATTRIBUTE_FLOATS = 7,
	ATTRIBUTE_INTS = 8,
	ATTRIBUTE_STRINGS = 9,
	ATTRIBUTE_TYPE = 20,
	ATTRIBUTE_REFERENCE = 21,
	ATTRIBUTE_SPARSE_TENSOR = 22,
};

enum tensor_field {
	TENSOR_DIMS = 1,
	TENSOR_DATA_TYPE = 2,
	TENSOR_SEGMENT = 3,
	TENSOR_FLOAT_DATA = 4,
	TENSOR_INT32_DATA = 5,
	TENSOR_STRING_DATA = 6,
	TENSOR_INT64_DATA = 7,
	TENSOR_NAME = 8,
	TENSOR_RAW_DATA = 9,
	TENSOR_DOUBLE_DATA = 10,
	TENSOR_UINT64_DATA = 11,
	TENSOR_DOC = 12,
	TENSOR_EXTERNAL_DATA = 13,
	TENSOR_DATA_LOCATION = 14,
};

enum sparse_field {
	SPARSE_VALUES = 1,
	SPARSE_INDICES = 2,
	SPARSE_DIMS = 3,
};

/* A ValueInfoProto, and the messages down to one dimension. */
enum info_field {
	INFO_NAME = 1,
	INFO_TYPE = 2,
	TYPE_TENSOR = 1,
	TYPE_ELEMENT = 1,
	TYPE_SHAPE = 2,
	SHAPE_DIM = 1,
	DIM_VALUE = 1,
	DIM_PARAM = 2,
};

extern const struct wire_rule onnx_model_schema[];
extern const struct wire_rule onnx_tensor_schema[];

#endif

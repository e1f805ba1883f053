// SPDX-License-Identifier: MIT
/* The types of the fields that the importer reads. */
#include "tensorflow/schema.h"

static const struct wire_rule dim_schema[] = {
	{ DIM_SIZE, WIRE_VARINT, "a dimension" },
	{ 0 },
};

static const struct wire_rule shape_schema[] = {
	{ SHAPE_DIM, WIRE_BYTES, "a dimension", WIRE_REPEATED, dim_schema },
	{ SHAPE_UNKNOWN_RANK, WIRE_VARINT, "a shape" },
	{ 0 },
};

static const struct wire_rule tensor_schema[] = {
	{ TENSOR_TYPE, WIRE_VARINT, "a tensor's type" },
	{ TENSOR_SHAPE, WIRE_BYTES, "a tensor's shape", 0, shape_schema },
	{ TENSOR_CONTENT, WIRE_BYTES, "a tensor's data" },
	{ TENSOR_FLOATS, WIRE_FIXED32, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_DOUBLES, WIRE_FIXED64, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_INTS, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_COMPLEX, WIRE_FIXED32, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_INT64S, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_BOOLS, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_HALVES, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_UINT32S, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_UINT64S, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ 0 },
};

static const struct wire_rule callee_schema[] = {
	{ CALLEE_NAME, WIRE_BYTES, "a function's name", WIRE_TEXT },
	{ 0 },
};

static const struct wire_rule list_schema[] = {
	{ VALUE_INT, WIRE_VARINT, "an attribute's list", WIRE_REPEATED },
	{ VALUE_FLOAT, WIRE_FIXED32, "an attribute's list", WIRE_REPEATED },
	{ VALUE_TYPE, WIRE_VARINT, "an attribute's list", WIRE_REPEATED },
	{ VALUE_SHAPE, WIRE_BYTES, "a shape", WIRE_REPEATED, shape_schema },
	{ LIST_FUNCTION, WIRE_BYTES, "an attribute's function", WIRE_REPEATED, callee_schema },
	{ 0 },
};

static const struct wire_rule value_schema[] = {
	{ VALUE_LIST, WIRE_BYTES, "an attribute's list", 0, list_schema },
	{ VALUE_STRING, WIRE_BYTES, "an attribute's value" },
	{ VALUE_INT, WIRE_VARINT, "an attribute's value" },
	{ VALUE_FLOAT, WIRE_FIXED32, "an attribute's value" },
	{ VALUE_BOOL, WIRE_VARINT, "an attribute's value" },
	{ VALUE_TYPE, WIRE_VARINT, "an attribute's value" },
	{ VALUE_SHAPE, WIRE_BYTES, "a shape", 0, shape_schema },
	{ VALUE_TENSOR, WIRE_BYTES, "an attribute's tensor", 0, tensor_schema },
	{ VALUE_FUNCTION, WIRE_BYTES, "an attribute's function", 0, callee_schema },
	{ 0 },
};

static const struct wire_rule attribute_schema[] = {
	{ PAIR_KEY, WIRE_BYTES, "an attribute's name", WIRE_TEXT },
	{ PAIR_VALUE, WIRE_BYTES, "an attribute's value", 0, value_schema },
	{ 0 },
};

static const struct wire_rule node_schema[] = {
	{ NODE_NAME, WIRE_BYTES, "a node's name", WIRE_TEXT },
	{ NODE_OP, WIRE_BYTES, "a node's op", WIRE_TEXT },
	{ NODE_INPUT, WIRE_BYTES, "a tensor's name", WIRE_REPEATED | WIRE_TEXT },
	{ NODE_ATTRIBUTE, WIRE_BYTES, "an attribute", WIRE_REPEATED, attribute_schema },
	{ 0 },
};

static const struct wire_rule argument_schema[] = {
	{ ARGUMENT_NAME, WIRE_BYTES, "an argument's name", WIRE_TEXT },
	{ ARGUMENT_COUNT_FROM, WIRE_BYTES, "an argument's count" },
	{ ARGUMENT_TYPES_FROM, WIRE_BYTES, "an argument's types" },
	{ 0 },
};

static const struct wire_rule signature_schema[] = {
	{ SIGNATURE_NAME, WIRE_BYTES, "a function's name", WIRE_TEXT },
	{ SIGNATURE_INPUT, WIRE_BYTES, "an argument", WIRE_REPEATED, argument_schema },
	{ SIGNATURE_OUTPUT, WIRE_BYTES, "a function's result", WIRE_REPEATED, argument_schema },
	{ 0 },
};

static const struct wire_rule return_schema[] = {
	{ PAIR_KEY, WIRE_BYTES, "a result's name", WIRE_TEXT },
	{ PAIR_VALUE, WIRE_BYTES, "a tensor's name", WIRE_TEXT },
	{ 0 },
};

static const struct wire_rule function_schema[] = {
	{ FUNCTION_SIGNATURE, WIRE_BYTES, "a signature", 0, signature_schema },
	{ FUNCTION_NODE, WIRE_BYTES, "a node", WIRE_REPEATED | WIRE_NODES, node_schema },
	{ FUNCTION_RETURN, WIRE_BYTES, "a function's result", WIRE_REPEATED, return_schema },
	{ 0 },
};

static const struct wire_rule library_schema[] = {
	{ LIBRARY_FUNCTION, WIRE_BYTES, "a function", WIRE_REPEATED, function_schema },
	{ 0 },
};

static const struct wire_rule versions_schema[] = {
	{ VERSIONS_PRODUCER, WIRE_VARINT, "the producer's version" },
	{ 0 },
};

const struct wire_rule graphdef_schema[] = {
	{ GRAPH_NODE, WIRE_BYTES, "a node", WIRE_REPEATED | WIRE_NODES, node_schema },
	{ GRAPH_LIBRARY, WIRE_BYTES, "the function library", 0, library_schema },
	{ GRAPH_VERSIONS, WIRE_BYTES, "the versions", 0, versions_schema },
	{ 0 },
};

// SPDX-License-Identifier: MIT
/* The types of the fields that the importer reads. */
#include "onnx/schema.h"

static const struct wire_rule graph_schema[6];
static const struct wire_rule type_schema[3];

static const struct wire_rule pair_schema[] = {
	{ PAIR_KEY, WIRE_BYTES, "a key", WIRE_TEXT },
	{ PAIR_VALUE, WIRE_BYTES, "a key's value" },
	{ 0 },
};

const struct wire_rule onnx_tensor_schema[] = {
	{ TENSOR_DIMS, WIRE_VARINT, "a tensor's shape", WIRE_REPEATED },
	{ TENSOR_DATA_TYPE, WIRE_VARINT, "a tensor's type" },
	{ TENSOR_SEGMENT, WIRE_BYTES, "a tensor's segment" },
	{ TENSOR_FLOAT_DATA, WIRE_FIXED32, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_INT32_DATA, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_STRING_DATA, WIRE_BYTES, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_INT64_DATA, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_NAME, WIRE_BYTES, "a tensor's name", WIRE_TEXT },
	{ TENSOR_RAW_DATA, WIRE_BYTES, "a tensor's data" },
	{ TENSOR_DOUBLE_DATA, WIRE_FIXED64, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_UINT64_DATA, WIRE_VARINT, "a tensor's data", WIRE_REPEATED },
	{ TENSOR_DOC, WIRE_BYTES, "a tensor's description" },
	{ TENSOR_EXTERNAL_DATA, WIRE_BYTES, "a tensor's location", WIRE_REPEATED, pair_schema },
	{ TENSOR_DATA_LOCATION, WIRE_VARINT, "a tensor's location" },
	{ 0 },
};

static const struct wire_rule sparse_schema[] = {
	{ SPARSE_VALUES, WIRE_BYTES, "a sparse tensor's values", 0, onnx_tensor_schema },
	{ SPARSE_INDICES, WIRE_BYTES, "a sparse tensor's indices", 0, onnx_tensor_schema },
	{ SPARSE_DIMS, WIRE_VARINT, "a sparse tensor's shape", WIRE_REPEATED },
	{ 0 },
};

static const struct wire_rule dim_schema[] = {
	{ DIM_VALUE, WIRE_VARINT, "a dimension" },
	{ DIM_PARAM, WIRE_BYTES, "a dimension's name", WIRE_TEXT },
	{ 0 },
};

static const struct wire_rule shape_schema[] = {
	{ SHAPE_DIM, WIRE_BYTES, "a dimension", WIRE_REPEATED, dim_schema },
	{ 0 },
};

static const struct wire_rule tensor_type_schema[] = {
	{ TYPE_ELEMENT, WIRE_VARINT, "an element type" },
	{ TYPE_SHAPE, WIRE_BYTES, "a shape", 0, shape_schema },
	{ 0 },
};

static const struct wire_rule sequence_type_schema[] = {
	{ TYPE_INNER, WIRE_BYTES, "a type", 0, type_schema },
	{ 0 },
};

static const struct wire_rule type_schema[] = {
	{ TYPE_TENSOR, WIRE_BYTES, "a tensor's type", 0, tensor_type_schema },
	{ TYPE_SEQUENCE, WIRE_BYTES, "a sequence's type", 0, sequence_type_schema },
	{ 0 },
};

static const struct wire_rule info_schema[] = {
	{ INFO_NAME, WIRE_BYTES, "a tensor's name", WIRE_TEXT },
	{ INFO_TYPE, WIRE_BYTES, "a type", 0, type_schema },
	{ 0 },
};

static const struct wire_rule attribute_schema[] = {
	{ ATTRIBUTE_NAME, WIRE_BYTES, "an attribute's name", WIRE_TEXT },
	{ ATTRIBUTE_FLOAT, WIRE_FIXED32, "an attribute's value" },
	{ ATTRIBUTE_INT, WIRE_VARINT, "an attribute's value" },
	{ ATTRIBUTE_STRING, WIRE_BYTES, "an attribute's value" },
	{ ATTRIBUTE_TENSOR, WIRE_BYTES, "an attribute's tensor", 0, onnx_tensor_schema },
	{ ATTRIBUTE_SPARSE_TENSOR, WIRE_BYTES, "an attribute's tensor", 0, sparse_schema },
	{ ATTRIBUTE_GRAPH, WIRE_BYTES, "a subgraph", 0, graph_schema },
	{ ATTRIBUTE_FLOATS, WIRE_FIXED32, "an attribute's list", WIRE_REPEATED },
	{ ATTRIBUTE_INTS, WIRE_VARINT, "an attribute's list", WIRE_REPEATED },
	{ ATTRIBUTE_STRINGS, WIRE_BYTES, "an attribute's list", WIRE_REPEATED },
	{ ATTRIBUTE_TYPE_PROTO, WIRE_BYTES, "a type", 0, type_schema },
	{ ATTRIBUTE_TYPE, WIRE_VARINT, "an attribute's type" },
	{ ATTRIBUTE_REFERENCE, WIRE_BYTES, "an attribute's reference" },
	{ 0 },
};

static const struct wire_rule node_schema[] = {
	{ NODE_INPUT, WIRE_BYTES, "a tensor's name", WIRE_REPEATED | WIRE_TEXT },
	{ NODE_OUTPUT, WIRE_BYTES, "a tensor's name", WIRE_REPEATED | WIRE_TEXT },
	{ NODE_NAME, WIRE_BYTES, "a node's name", WIRE_TEXT },
	{ NODE_OP_TYPE, WIRE_BYTES, "a node's op", WIRE_TEXT },
	{ NODE_ATTRIBUTE, WIRE_BYTES, "an attribute", WIRE_REPEATED, attribute_schema },
	{ NODE_DOMAIN, WIRE_BYTES, "a node's domain", WIRE_TEXT },
	{ NODE_OVERLOAD, WIRE_BYTES, "a node's overload", WIRE_TEXT },
	{ 0 },
};

static const struct wire_rule graph_schema[] = {
	{ GRAPH_NODE, WIRE_BYTES, "a node", WIRE_REPEATED | WIRE_NODES, node_schema },
	{ GRAPH_INITIALIZER, WIRE_BYTES, "an initializer", WIRE_REPEATED, onnx_tensor_schema },
	{ GRAPH_INPUT, WIRE_BYTES, "an input", WIRE_REPEATED, info_schema },
	{ GRAPH_OUTPUT, WIRE_BYTES, "an output", WIRE_REPEATED, info_schema },
	{ GRAPH_SPARSE_INITIALIZER, WIRE_BYTES, "a sparse initializer", WIRE_REPEATED,
	  sparse_schema },
	{ 0 },
};

static const struct wire_rule opset_schema[] = {
	{ OPSET_DOMAIN, WIRE_BYTES, "an opset's domain", WIRE_TEXT },
	{ OPSET_VERSION, WIRE_VARINT, "an opset's version" },
	{ 0 },
};

static const struct wire_rule function_schema[] = {
	{ FUNCTION_NAME, WIRE_BYTES, "a function's name", WIRE_TEXT },
	{ FUNCTION_INPUT, WIRE_BYTES, "a tensor's name", WIRE_REPEATED | WIRE_TEXT },
	{ FUNCTION_OUTPUT, WIRE_BYTES, "a tensor's name", WIRE_REPEATED | WIRE_TEXT },
	{ FUNCTION_ATTRIBUTE, WIRE_BYTES, "an attribute's name", WIRE_REPEATED | WIRE_TEXT },
	{ FUNCTION_NODE, WIRE_BYTES, "a node", WIRE_REPEATED | WIRE_NODES, node_schema },
	{ FUNCTION_OPSET, WIRE_BYTES, "an opset", WIRE_REPEATED, opset_schema },
	{ FUNCTION_DOMAIN, WIRE_BYTES, "a function's domain", WIRE_TEXT },
	{ FUNCTION_DEFAULT, WIRE_BYTES, "an attribute", WIRE_REPEATED, attribute_schema },
	{ FUNCTION_OVERLOAD, WIRE_BYTES, "a function's overload", WIRE_TEXT },
	{ 0 },
};

const struct wire_rule onnx_model_schema[] = {
	{ MODEL_IR_VERSION, WIRE_VARINT, "the IR version" },
	{ MODEL_PRODUCER_NAME, WIRE_BYTES, "the producer's name", WIRE_TEXT },
	{ MODEL_PRODUCER_VERSION, WIRE_BYTES, "the producer's version", WIRE_TEXT },
	{ MODEL_DOMAIN, WIRE_BYTES, "the model's domain", WIRE_TEXT },
	{ MODEL_VERSION, WIRE_VARINT, "the model's version" },
	{ MODEL_DOC, WIRE_BYTES, "the model's description" },
	{ MODEL_GRAPH, WIRE_BYTES, "the graph", 0, graph_schema },
	{ MODEL_OPSET, WIRE_BYTES, "an opset", WIRE_REPEATED, opset_schema },
	{ MODEL_METADATA, WIRE_BYTES, "the metadata", WIRE_REPEATED, pair_schema },
	{ MODEL_FUNCTION, WIRE_BYTES, "a function", WIRE_REPEATED, function_schema },
	{ 0 },
};

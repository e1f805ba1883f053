/* SPDX-License-Identifier: MIT */
/* The functions that a model defines. A call is lowered as the function's nodes. */
#ifndef TRIGA_ONNX_FUNCTION_H
#define TRIGA_ONNX_FUNCTION_H

#include "onnx/node.h"

/* surveyed, next: for onnx_check_ops(), which looks only at the functions that are called. */
struct onnx_function {
	struct wire_span domain;
	struct wire_span name;
	struct wire_span overload;
	struct wire_span message;
	bool surveyed;
	struct onnx_function *next;
};

/* The one row of all calls. */
extern const struct onnx_op onnx_call_op;

void onnx_list_functions(struct onnx_import *import, struct wire_span model);

/* What a NodeProto calls, or NULL. */
struct onnx_function *onnx_find_function(const struct onnx_import *import, struct wire_span node);

/* The default domain's opset in a function: its own, or else the model's. */
int onnx_function_opset(struct onnx_import *import, const struct onnx_function *function);

/* What a node of the current frame goes by: in a function, the call's name and then its own. */
const char *onnx_node_name(struct onnx_import *import, struct wire_span node);

/* Give an @attribute that refers to one of a function its value; false if it has none. */
bool node_resolve_attribute(struct onnx_node *node, struct onnx_attribute *attribute);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The state of one import. Every failure goes into the graph, where it sticks,
 * so a function here returns NULL or a harmless value and its caller goes on.
 */
#ifndef TRIGA_ONNX_IMPORT_H
#define TRIGA_ONNX_IMPORT_H

#include <errno.h>
#include <inttypes.h>

#include <triga/builder.h>

#include "onnx/schema.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The two arguments for "%.*s" that print at most @most bytes of a span. */
#define SPAN_ARGS(span, most)                                 \
	(int)((span).bytes < (most) ? (span).bytes : (most)), \
		(span).data ? (const char *)(span).data : ""

#define NAME_ARGS(span) SPAN_ARGS(span, 600)

/* Memory that is freed all at once. */
struct onnx_pool {
	struct triga_graph *graph;
	struct onnx_block *blocks;
};

/**
 * struct onnx_import - One model on its way into a graph.
 * @path: NULL for a model in memory.
 * @opset: of the default domain; 0 if the model names none.
 * @frame: that of the node being lowered.
 * @depth: how many frames are entered.
 * @allowance: what onnx_spend() has left.
 * @functions: the model's own, in order.
 * @lasting: lives as long as the import.
 * @scratch: emptied after each node, initializer, input and output.
 * @files: the external data that is mapped so far.
 */
struct onnx_import {
	struct triga_graph *graph;
	const char *path;
	int opset;
	struct onnx_frame *frame;
	int depth;
	uint64_t allowance;
	struct onnx_function *functions;
	size_t function_count;
	struct onnx_pool lasting;
	struct onnx_pool scratch;
	struct onnx_file *files;
};

/* Zeroed memory; NULL if the graph has failed, or does now. */
void *onnx_alloc(struct onnx_pool *pool, size_t count, size_t size);

/* A C string of @span; "" on failure. */
const char *onnx_text(struct onnx_pool *pool, struct wire_span span);
void onnx_pool_empty(struct onnx_pool *pool);

bool onnx_is_model(struct wire_span file);
bool onnx_is_tensor(struct wire_span file);

static inline bool onnx_is_default_domain(struct wire_span domain)
{
	return !domain.bytes || wire_equals(domain, "ai.onnx");
}

/* The default domain's last version among the opsets in field @number; 0 if there is none. */
int onnx_read_opset(struct triga_graph *graph, struct wire_span message, uint32_t number);

/* Triga's type for a TensorProto.DataType. */
enum triga_type onnx_type(struct triga_graph *graph, int64_t data_type);

/* A constant of a TensorProto, which borrows its data where that lies dense in a file. */
const struct triga_value *onnx_tensor(struct onnx_import *import, struct wire_span tensor);
const struct triga_value *onnx_sparse_tensor(struct onnx_import *import, struct wire_span sparse);

static inline struct wire_span onnx_sparse_name(struct wire_span sparse)
{
	return wire_bytes(wire_bytes(sparse, SPARSE_VALUES), TENSOR_NAME);
}

/* A constant of a list of numbers. A NULL @shape makes it a vector. */
const struct triga_value *onnx_numbers(struct onnx_import *import, struct wire_numbers numbers,
				       enum triga_type type, const struct triga_shape *shape);

/* The @bytes of a tensor whose data is in another file. */
const void *onnx_external_data(struct onnx_import *import, struct wire_span tensor, uint64_t bytes);

/* Fail with all ops that have no lowering, in a GraphProto and all that it holds or calls. */
void onnx_check_ops(struct onnx_import *import, struct wire_span graph);
const char *onnx_op_name(size_t index);

/* The NodeProtos of a frame, each after those that it or its subgraphs read from. */
const struct wire_span *onnx_sort_nodes(struct onnx_frame *frame, size_t *count);

void onnx_add_node(struct onnx_import *import, struct wire_span message);
void onnx_add_graph(struct onnx_import *import, struct wire_span graph);

/* Mark the inputs and outputs that the graph shows to be channels-last. */
void onnx_mark_layouts(struct triga_graph *graph);

#endif

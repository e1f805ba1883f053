// SPDX-License-Identifier: MIT
/* Finding an op's lowering, and listing the ops that have none. */
#include <stdlib.h>
#include <string.h>

#include <triga/custom.h>

#include "common/unsupported.h"
#include "tflite/node.h"

static const struct tflite_op *const families[] = {
	tflite_audio_ops,	tflite_control_ops,   tflite_detection_ops, tflite_dilation_ops,
	tflite_elementwise_ops, tflite_generator_ops, tflite_index_ops,	    tflite_matrix_ops,
	tflite_mediapipe_ops,	tflite_movement_ops,  tflite_recurrent_ops, tflite_reduce_ops,
	tflite_window_ops,
};

const char *tflite_op_name(size_t index)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (const struct tflite_op *op = families[i]; op->name; op++) {
			if (!index--)
				return op->name;
		}
	}
	return NULL;
}

/* Numbers above 127 needed a second field, and old writers fill in only the first. */
static int32_t builtin_number(struct flat_table code)
{
	int32_t old = flat_byte(code, CODE_OLD_BUILTIN, 0), wide = flat_int(code, CODE_BUILTIN, 0);

	return old > wide ? old : wide;
}

static const char *name_of(struct flat_table code)
{
	int32_t number = builtin_number(code);

	return number == BUILTIN_CUSTOM ? flat_string(code, CODE_CUSTOM_NAME) :
					  tflite_builtin_name(number);
}

static const struct tflite_op *find_op(struct flat_table code)
{
	bool custom = builtin_number(code) == BUILTIN_CUSTOM;
	const char *name = name_of(code);

	for (size_t i = 0; name && i < ARRAY_SIZE(families); i++) {
		for (const struct tflite_op *op = families[i]; op->name; op++) {
			if (op->custom == custom && !strcmp(op->name, name))
				return op;
		}
	}
	return custom && name && triga_custom_op_find(name) ? &tflite_registered_op : NULL;
}

static void count_node(struct unsupported *list, struct flat_table code, struct flat_table subgraph,
		       struct flat_table operation, size_t index)
{
	struct flat_vector outputs = flat_vector(operation, OPERATOR_OUTPUTS, FLAT_I32);
	struct flat_vector tensors = flat_vector(subgraph, SUBGRAPH_TENSORS, FLAT_OFFSET);
	const char *name = "", *type = name_of(code);
	struct wire_span span;

	if (outputs.count)
		name = flat_string(flat_table_at(tensors, flat_int_at(outputs, 0)), TENSOR_NAME);
	span = (struct wire_span){ (const uint8_t *)name, strlen(name) };
	if (type)
		unsupported_add(list, span, index, "%.100s", type);
	else
		unsupported_add(list, span, index, "builtin op %d", builtin_number(code));
}

static void survey(struct tflite_import *import, struct unsupported *list,
		   struct flat_table subgraph)
{
	struct flat_vector nodes = flat_vector(subgraph, SUBGRAPH_OPERATORS, FLAT_OFFSET);

	unsupported_size(import->graph, nodes.count);
	for (size_t i = 0; i < nodes.count && !triga_graph_status(import->graph); i++) {
		struct flat_table operation = flat_table_at(nodes, i);
		uint64_t code = flat_number(operation, OPERATOR_CODE, FLAT_U32, 0);

		if (code >= import->codes.count)
			triga_graph_fail(import->graph, -EINVAL,
					 "node %zu has op code %" PRIu64 ", but the file lists %zu",
					 i, code, import->codes.count);
		else if (!import->ops[code])
			count_node(list, flat_table_at(import->codes, code), subgraph, operation,
				   i);
	}
}

void tflite_check_ops(struct tflite_import *import)
{
	struct unsupported *list = tflite_alloc(import, 1, sizeof(*list));

	import->ops = tflite_alloc(import, import->codes.count, sizeof(void *));
	if (import->ops) {
		for (size_t i = 0; i < import->codes.count; i++)
			import->ops[i] = find_op(flat_table_at(import->codes, i));
		for (size_t i = 0; i < import->subgraphs.count; i++)
			survey(import, list, flat_table_at(import->subgraphs, i));
		unsupported_report(list, import->graph);
	}
	free(list);
}

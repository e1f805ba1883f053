// SPDX-License-Identifier: MIT
/* Finding an op's lowering, and listing what has none. */
#include <string.h>

#include "common/unsupported.h"
#include "mnn/node.h"

#define EXTRA_TYPE 0
#define USAGE_STATIC 2

static const struct mnn_op *const families[] = {
	mnn_convolution_ops,
	mnn_detection_ops,
	mnn_elementwise_ops,
	mnn_flow_ops,
	mnn_image_ops,
	mnn_index_ops,
	mnn_int8_ops,
	mnn_matrix_ops,
	mnn_movement_ops,
	mnn_norm_ops,
	mnn_reduce_ops,
	mnn_shape_ops,
	NULL,
};

const struct mnn_op *mnn_find_op(struct flat_table op)
{
	const char *name = mnn_type_name(flat_int(op, OP_TYPE, 0));

	for (size_t i = 0; name && families[i]; i++) {
		for (const struct mnn_op *row = families[i]; row->name; row++) {
			if (row->name[0] == name[0] && !strcmp(row->name, name))
				return row;
		}
	}
	return NULL;
}

const char *mnn_op_name(size_t index)
{
	for (size_t i = 0; families[i]; i++) {
		for (const struct mnn_op *row = families[i]; row->name; row++) {
			if (!index--)
				return row->name;
		}
	}
	return NULL;
}

static void survey(struct mnn_import *import, struct flat_vector ops, struct unsupported *list)
{
	unsupported_size(import->graph, ops.count);
	for (size_t i = 0; i < ops.count && !triga_graph_status(import->graph); i++) {
		struct flat_table op = flat_table_at(ops, i);
		int32_t type = flat_int(op, OP_TYPE, 0);
		const char *text, *word = mnn_type_name(type);
		struct wire_span name;

		if (mnn_find_op(op))
			continue;
		text = flat_string(op, OP_NAME);
		name = (struct wire_span){ (const uint8_t *)text, strlen(text) };
		if (!word)
			unsupported_add(list, name, i, "number %d", type);
		else if (!strcmp(word, "Extra"))
			unsupported_add(list, name, i, "Extra %s",
					flat_string(flat_table(op, OP_PARAMS), EXTRA_TYPE));
		else
			unsupported_add(list, name, i, "%s", word);
	}
}

void mnn_check_ops(struct mnn_import *import)
{
	struct flat_vector subgraphs = flat_vector(import->net, NET_SUBGRAPHS, FLAT_OFFSET);
	struct unsupported list = { 0 };

	if (flat_byte(import->net, NET_USAGE, 0) == USAGE_STATIC)
		triga_graph_fail(
			import->graph, -EOPNOTSUPP,
			"static models are not supported; convert without --saveStaticModel");
	survey(import, flat_vector(import->net, NET_OPS, FLAT_OFFSET), &list);
	for (size_t i = 0; i < subgraphs.count && !triga_graph_status(import->graph); i++) {
		struct flat_table subgraph = flat_table_at(subgraphs, i);

		survey(import, flat_vector(subgraph, SUBGRAPH_OPS, FLAT_OFFSET), &list);
	}
	unsupported_report(&list, import->graph);
}

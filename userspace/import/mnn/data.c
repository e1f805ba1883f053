// SPDX-License-Identifier: MIT
/* Types and constants, in the model or in its .weight file. */
#include <stdio.h>
#include <string.h>

#include "mnn/node.h"

/* Of NC4HW4. */
#define GROUP_CHANNELS 4

enum blob_field {
	BLOB_DIMS,
	BLOB_FORMAT,
	BLOB_TYPE,
	BLOB_UINT8S,
	BLOB_INT8S,
	BLOB_INT32S,
	BLOB_INT64S,
	BLOB_FLOATS,
	BLOB_EXTERNAL = 9,
};

/* used: what MNN computes with. stored, field: how a constant keeps it, if one can. */
static const struct type_row {
	enum triga_type used;
	enum triga_type stored;
	enum blob_field field;
	enum flat_type element;
} types[] = {
	[MNN_TYPE_FLOAT] = { TRIGA_FLOAT32, TRIGA_FLOAT32, BLOB_FLOATS, FLAT_F32 },
	[2] = { TRIGA_FLOAT32 },
	[3] = { TRIGA_INT32, TRIGA_INT32, BLOB_INT32S, FLAT_I32 },
	[4] = { TRIGA_UINT8, TRIGA_UINT8, BLOB_UINT8S, FLAT_U8 },
	[6] = { TRIGA_INT8, TRIGA_INT8, BLOB_INT8S, FLAT_U8 },
	[9] = { TRIGA_INT32, TRIGA_INT64, BLOB_INT64S, FLAT_I64 },
	[MNN_TYPE_BOOL] = { TRIGA_INT32, TRIGA_INT32, BLOB_INT32S, FLAT_I32 },
	[12] = { TRIGA_UINT8, TRIGA_UINT8, BLOB_UINT8S, FLAT_U8 },
	[14] = { TRIGA_FLOAT32, TRIGA_BFLOAT16, BLOB_UINT8S, FLAT_U8 },
	[19] = { TRIGA_FLOAT32, TRIGA_FLOAT16, BLOB_UINT8S, FLAT_U8 },
};

static const struct type_row *find_type(struct mnn_node *node, int32_t type)
{
	if (type >= 0 && (size_t)type < ARRAY_SIZE(types) && types[type].used)
		return &types[type];
	node_refuse(node, "data type %d is not supported", type);
	return &types[MNN_TYPE_FLOAT];
}

enum triga_type node_type(struct mnn_node *node, int32_t type)
{
	return find_type(node, type)->used;
}

/* The file's name is the model's whole name, and then ".weight". */
static bool map_weights(struct mnn_import *import)
{
	const char *path = import->source->path ?: "";
	const char *own_suffix = strrchr(strrchr(path, '/') ?: path, '.') ?: "";
	char suffix[300];

	if (!import->mapped) {
		snprintf(suffix, sizeof(suffix), "%s.weight", own_suffix);
		import->mapped =
			!companion_map(&import->weights, import->source, import->graph, suffix);
	}
	return import->mapped;
}

/* The list has an offset, and then the size of each part. */
struct wire_span node_external(struct mnn_node *node, struct flat_vector external, size_t part)
{
	const struct companion *file = &node->import->weights;
	uint64_t start = 0, bytes = 0;

	if (flat_string(node->table, OP_EXTERNAL_PATH)[0])
		node_refuse(node, "a weights file of its own is not supported");
	if (part + 1 >= external.count || !map_weights(node->import))
		return (struct wire_span){ 0 };
	for (size_t i = 0; i <= part + 1; i++) {
		start += bytes;
		bytes = flat_int_at(external, i);
		if (bytes > file->bytes - start) {
			node_invalid(
				node,
				"its weights go past the end of %s, which is truncated or belongs to another model",
				file->path);
			return (struct wire_span){ 0 };
		}
	}
	return (struct wire_span){ (const uint8_t *)file->data + start, bytes };
}

const struct triga_value *node_vector(struct mnn_node *node, enum triga_type type,
				      struct wire_span bytes)
{
	size_t size = triga_type_bits(type) / 8;

	if (bytes.bytes % size)
		return node_invalid(node, "%zu bytes are no whole number of %s", bytes.bytes,
				    triga_type_name(type));
	if (!bytes.bytes)
		return NULL;
	return triga_graph_add_constant(node->graph, type,
					TRIGA_SHAPE((int64_t)(bytes.bytes / size)), bytes.data,
					TRIGA_CONSTANT_BORROW);
}

const struct triga_value *node_floats(struct mnn_node *node, struct flat_table table,
				      unsigned int field)
{
	struct flat_vector list = flat_vector(table, field, FLAT_F32);

	return node_vector(node, TRIGA_FLOAT32,
			   (struct wire_span){ list.data, list.count * sizeof(float) });
}

static struct triga_shape stated_shape(struct mnn_node *node, struct flat_table blob)
{
	struct flat_vector dims = flat_vector(blob, BLOB_DIMS, FLAT_I32);
	struct triga_shape shape = { 0 };

	if (dims.count > TRIGA_MAX_RANK) {
		node_fail(node, -E2BIG, "its rank is %zu, but the limit is %d", dims.count,
			  TRIGA_MAX_RANK);
		return shape;
	}
	for (size_t axis = 0; axis < dims.count; axis++) {
		shape.dims[shape.rank++] = flat_int_at(dims, axis);
		if (shape.dims[axis] < 0)
			node_invalid(node, "a dimension is negative");
	}
	return shape;
}

static const struct triga_value *read_elements(struct mnn_node *node, struct flat_table blob,
					       const struct triga_shape *shape)
{
	const struct type_row *type = find_type(node, flat_int(blob, BLOB_TYPE, MNN_TYPE_FLOAT));
	struct flat_vector external = flat_vector(blob, BLOB_EXTERNAL, FLAT_I64);
	size_t size = triga_type_bits(type->stored) / 8;
	struct flat_vector list;
	struct wire_span data;
	const struct triga_value *value;

	if (!size)
		return node_refuse(node, "constants of float64 are not supported");
	list = flat_vector(blob, type->field, type->element);
	data = (struct wire_span){ list.data, list.count * (type->element == FLAT_U8 ? 1 : size) };
	if (external.count > 1)
		data = node_external(node, external, 0);
	if ((uint64_t)triga_shape_elements(shape) > data.bytes / size)
		return node_invalid(node, "it has %zu elements, but its shape needs %" PRId64,
				    data.bytes / size, triga_shape_elements(shape));
	value = triga_graph_add_constant(node->graph, type->stored, shape, data.data,
					 TRIGA_CONSTANT_BORROW);
	return emit_cast(node->graph, value, type->used);
}

const struct triga_value *node_blob(struct mnn_node *node, struct flat_table blob)
{
	struct triga_shape shape = stated_shape(node, blob);

	return read_elements(node, blob, &shape);
}

/* Its elements are [groups of channels, N, places, channels of a group]. */
const struct triga_value *node_packed_blob(struct mnn_node *node, struct flat_table blob)
{
	struct triga_graph *graph = node->graph;
	struct triga_shape shape = stated_shape(node, blob);
	int64_t count = triga_shape_elements(&shape), batch = shape.dims[0],
		channels = shape.dims[1];
	int64_t groups = (channels + GROUP_CHANNELS - 1) / GROUP_CHANNELS, places;
	const struct triga_value *x;

	if (shape.rank < 2 || count < 1)
		return read_elements(node, blob, &shape);
	places = count / batch / channels;
	x = read_elements(node, blob, TRIGA_SHAPE(groups, batch, places, GROUP_CHANNELS));
	x = triga_graph_add_transpose(graph, x, (const int32_t[]){ 1, 0, 3, 2 }, 4);
	x = triga_graph_add_reshape(graph, x, TRIGA_SHAPE(batch, -1, places));
	x = emit_slice(graph, x, 1, EMIT_INTS(graph, 0), EMIT_INTS(graph, channels));
	return triga_graph_add_reshape(graph, x, &shape);
}

// SPDX-License-Identifier: MIT
/*
 * Constants, and the ops that become inputs: placeholders, and the ends of what a graph
 * may have before them to decode a file or to read a data set.
 */
#include "tensorflow/node.h"

/* Before this version of GraphDef an empty shape meant any shape. */
#define SCALAR_PLACEHOLDERS 22

static const struct triga_value *lower_constant(struct node *node)
{
	struct wire_span tensor = node_bytes(node, "value", VALUE_TENSOR);
	const struct triga_value *parts[2];

	node_skip(node, "dtype");
	if (!tensor.data)
		return node_invalid(node, "attribute \"value\" is missing");
	if (wire_int(tensor, TENSOR_TYPE, 0) != DT_COMPLEX64)
		return tensor_read(node->import, tensor);
	tf_unpack(node->graph, complex_read(node->import, tensor), -1, parts, ARRAY_SIZE(parts));
	return node_give_complex(node, parts[0], parts[1]);
}

static const struct triga_value *add_input(struct node *node, enum triga_type type,
					   const struct triga_shape *shape)
{
	if (node->scope->parent)
		return node_refuse(node,
				   "a function, branch or loop cannot have an input of its own");
	return triga_graph_add_input(node->graph, NULL, type, shape);
}

static const struct triga_value *lower_placeholder(struct node *node)
{
	struct triga_shape shape;

	shape_read(node->graph, node_bytes(node, "shape", VALUE_SHAPE), &shape);
	if (!shape.rank && !node->kind && node->import->producer < SCALAR_PLACEHOLDERS)
		shape.rank = TRIGA_UNKNOWN;
	return add_input(node, node_type(node, "dtype", 0), &shape);
}

const struct op fed_default_op = { "PlaceholderWithDefault", lower_placeholder, true, ROLE_SOURCE };

static const struct triga_value *lower_default(struct node *node)
{
	node_skip(node, "dtype shape");
	return node_input(node, 0);
}

static void add_batch_axis(struct triga_shape *shape)
{
	if (shape->rank == TRIGA_UNKNOWN || shape->rank == TRIGA_MAX_RANK) {
		shape->rank = TRIGA_UNKNOWN;
		return;
	}
	for (int axis = shape->rank++; axis; axis--)
		shape->dims[axis] = shape->dims[axis - 1];
	shape->dims[0] = TRIGA_UNKNOWN;
}

/* An input for each type in the attribute @name. With @batched, an axis comes before each shape. */
static const struct triga_value *add_components(struct node *node, const char *name,
						struct wire_span shapes, bool batched)
{
	struct wire_numbers types =
		wire_numbers(node_bytes(node, name, VALUE_LIST), VALUE_TYPE, WIRE_VARINT);
	bool declared = shapes.bytes;
	size_t count = wire_numbers_count(types);
	struct item *items = result_items(node->import, node->result, count);
	uint64_t type;

	for (size_t i = 0; items && wire_numbers_next(&types, &type); i++) {
		struct triga_shape shape;
		struct wire_field field = { 0 };

		if (declared && !wire_next(&shapes, VALUE_SHAPE, &field))
			return node_invalid(node, "it has more types than shapes");
		if (i < 32 && !node_wants(node, i))
			continue;
		shape_read(node->graph, field.span, &shape);
		if (batched)
			add_batch_axis(&shape);
		items[i].kind = ITEM_TENSOR;
		items[i].value =
			add_input(node, data_type_read(node->graph, (int64_t)type), &shape);
	}
	return NULL;
}

static const struct triga_value *lower_next_element(struct node *node)
{
	return add_components(node, "output_types", node_bytes(node, "output_shapes", VALUE_LIST),
			      false);
}

/* The kind says whether it takes a batch. The queue has the shapes, though it is left out. */
static const struct triga_value *lower_dequeue(struct node *node)
{
	struct edge handle = node->vertex->edges[0];
	const struct vertex *queue = handle.from ? edge_origin(handle).from : NULL;

	node_skip(node, "timeout_ms");
	if (!queue)
		return node_invalid(node, "it has no queue");
	if (!import_spend(node->import, queue->message.bytes / 64))
		return NULL;
	return add_components(node, "component_types",
			      wire_bytes(vertex_attribute(queue, "shapes"), VALUE_LIST),
			      node->kind);
}

static int64_t optional_length(struct node *node, const char *name)
{
	int32_t length = node_int(node, name, 0);

	return length > 0 ? length : TRIGA_UNKNOWN;
}

static const struct triga_value *lower_decode_image(struct node *node)
{
	int64_t channels = optional_length(node, "channels");

	node_skip(node, "ratio fancy_upscaling try_recover_truncated acceptable_fraction");
	node_skip(node, "dct_method");
	return add_input(node, node_type(node, "dtype", DT_UINT8),
			 TRIGA_SHAPE(TRIGA_UNKNOWN, TRIGA_UNKNOWN, channels));
}

static const struct triga_value *lower_decode_wav(struct node *node)
{
	int64_t samples = optional_length(node, "desired_samples");
	int64_t channels = optional_length(node, "desired_channels");
	const struct triga_value *outputs[2] = { add_input(node, TRIGA_FLOAT32,
							   TRIGA_SHAPE(samples, channels)) };

	if (node_wants(node, 1))
		outputs[1] = add_input(node, TRIGA_INT32, &(struct triga_shape){ 0 });
	return node_give(node, outputs, ARRAY_SIZE(outputs));
}

const struct op source_ops[] = {
	{ "Const", lower_constant, .role = ROLE_CONSTANT },
	{ "DecodeBmp", lower_decode_image, .role = ROLE_SOURCE },
	{ "DecodeJpeg", lower_decode_image, .role = ROLE_SOURCE },
	{ "DecodePng", lower_decode_image, .role = ROLE_SOURCE },
	{ "DecodeWav", lower_decode_wav, .role = ROLE_SOURCE, "audio sample_rate" },
	{ "IteratorGetNext", lower_next_element, .role = ROLE_SOURCE },
	{ "Placeholder", lower_placeholder, false, ROLE_SOURCE },
	{ "PlaceholderV2", lower_placeholder, true, ROLE_SOURCE },
	{ "PlaceholderWithDefault", lower_default },
	{ "QueueDequeueManyV2", lower_dequeue, true, ROLE_SOURCE },
	{ "QueueDequeueUpToV2", lower_dequeue, true, ROLE_SOURCE },
	{ "QueueDequeueV2", lower_dequeue, false, ROLE_SOURCE },
	{ 0 },
};

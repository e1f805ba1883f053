// SPDX-License-Identifier: MIT
/* A node's attributes. */
#include "onnx/function.h"

/* AttributeProto.AttributeType */
enum kind {
	KIND_FLOAT = 1,
	KIND_INT,
	KIND_STRING,
	KIND_TENSOR,
	KIND_GRAPH,
	KIND_FLOATS,
	KIND_INTS,
	KIND_STRINGS,
	KIND_SPARSE_TENSOR = 11,
	KIND_TYPE = 13
};

static const char *const kind_names[] = {
	[KIND_FLOAT] = "a float",
	[KIND_INT] = "an integer",
	[KIND_STRING] = "a string",
	[KIND_TENSOR] = "a tensor",
	[KIND_GRAPH] = "a graph",
	[KIND_TYPE] = "a type",
	[KIND_FLOATS] = "a list of floats",
	[KIND_INTS] = "a list of integers",
	[KIND_STRINGS] = "a list of strings",
	[KIND_SPARSE_TENSOR] = "a sparse tensor",
};

void node_read_attributes(struct onnx_node *node, struct wire_span message)
{
	struct wire_field field;

	node->attributes = onnx_alloc(&node->import->scratch, wire_count(message, NODE_ATTRIBUTE),
				      sizeof(*node->attributes));
	while (node->attributes && wire_next(&message, NODE_ATTRIBUTE, &field)) {
		struct onnx_attribute attribute = { wire_bytes(field.span, ATTRIBUTE_NAME),
						    field.span, node->import->frame };

		if (node_resolve_attribute(node, &attribute))
			node->attributes[node->attribute_count++] = attribute;
	}
}

void node_refuse_unread_attributes(struct onnx_node *node)
{
	for (size_t i = 0; i < node->attribute_count; i++) {
		if (!node->attributes[i].read) {
			node_refuse(node, "attribute \"%.*s\" is not supported in opset %d",
				    NAME_ARGS(node->attributes[i].name), node->opset);
			return;
		}
	}
}

static struct onnx_attribute *find(struct onnx_node *node, const char *name)
{
	struct onnx_attribute *found = NULL;

	for (size_t i = 0; i < node->attribute_count; i++) {
		if (!wire_equals(node->attributes[i].name, name))
			continue;
		if (found)
			return node_invalid(node, "attribute \"%s\" appears twice", name);
		found = &node->attributes[i];
	}
	return found;
}

/* The AttributeProto called @name, or NULL. */
static const struct wire_span *take(struct onnx_node *node, const char *name, enum kind kind)
{
	struct onnx_attribute *attribute = find(node, name);

	if (!attribute)
		return NULL;
	attribute->read = true;
	if (wire_int(attribute->message, ATTRIBUTE_TYPE, 0) != kind)
		return node_invalid(node, "attribute \"%s\" must be %s", name, kind_names[kind]);
	return &attribute->message;
}

bool node_has(struct onnx_node *node, const char *name)
{
	return find(node, name);
}

void node_require(struct onnx_node *node, const char *name)
{
	if (!find(node, name))
		node_invalid(node, "attribute \"%s\" is missing", name);
}

void node_skip(struct onnx_node *node, const char *name)
{
	struct onnx_attribute *attribute = find(node, name);

	if (attribute)
		attribute->read = true;
}

int64_t node_int64(struct onnx_node *node, const char *name, int64_t fallback)
{
	const struct wire_span *message = take(node, name, KIND_INT);

	return message ? wire_int(*message, ATTRIBUTE_INT, 0) : fallback;
}

/* @number, or on failure the nearest that is in range. */
static int32_t in_range(struct onnx_node *node, const char *name, int64_t number, int32_t least,
			int32_t most)
{
	if (number >= least && number <= most)
		return (int32_t)number;
	node_invalid(node, "attribute \"%s\" has %" PRId64 ", but the %s is %d", name, number,
		     number < least ? "least" : "most", number < least ? least : most);
	return number < least ? least : most;
}

int32_t node_int(struct onnx_node *node, const char *name, int32_t fallback)
{
	return in_range(node, name, node_int64(node, name, fallback), -INT32_MAX, INT32_MAX);
}

bool node_flag(struct onnx_node *node, const char *name, bool fallback)
{
	return in_range(node, name, node_int64(node, name, fallback), 0, 1);
}

int32_t node_count(struct onnx_node *node, const char *name)
{
	node_require(node, name);
	return in_range(node, name, node_int64(node, name, 1), 1, INT32_MAX);
}

int32_t node_optional_count(struct onnx_node *node, const char *name, int32_t fallback)
{
	return node_has(node, name) ? node_count(node, name) : fallback;
}

enum triga_type node_type(struct onnx_node *node, const char *name, enum triga_type fallback)
{
	int64_t number = node_int64(node, name, 0);

	return number ? onnx_type(node->graph, number) : fallback;
}

void node_only(struct onnx_node *node, const char *name, int64_t only)
{
	int64_t number = node_int64(node, name, only);

	if (number != only)
		node_refuse(node, "%s = %" PRId64 " is not supported", name, number);
}

float node_float(struct onnx_node *node, const char *name, float fallback)
{
	const struct wire_span *message = take(node, name, KIND_FLOAT);

	return message ? wire_float(*message, ATTRIBUTE_FLOAT) : fallback;
}

struct wire_span node_string(struct onnx_node *node, const char *name)
{
	const struct wire_span *message = take(node, name, KIND_STRING);

	return message ? wire_bytes(*message, ATTRIBUTE_STRING) : (struct wire_span){ 0 };
}

int node_choice(struct onnx_node *node, const char *name, const struct onnx_choice *choices)
{
	struct wire_span word = node_string(node, name);

	for (const struct onnx_choice *choice = choices; choice->word; choice++) {
		if (!word.bytes || wire_equals(word, choice->word))
			return choice->value;
	}
	node_refuse(node, "%s = \"%.*s\" is not supported", name, NAME_ARGS(word));
	return choices->value;
}

int node_ints(struct onnx_node *node, const char *name, int32_t least, int32_t *ints, int room)
{
	const struct wire_span *message = take(node, name, KIND_INTS);
	struct wire_numbers numbers;
	uint64_t bits;
	int count = 0;

	if (!message)
		return 0;
	numbers = wire_numbers(*message, ATTRIBUTE_INTS, WIRE_VARINT);
	while (wire_numbers_next(&numbers, &bits)) {
		if (count == room) {
			node_invalid(node, "attribute \"%s\" has more than %d values", name, room);
			break;
		}
		ints[count++] = in_range(node, name, (int64_t)bits, least, INT32_MAX);
	}
	return count;
}

int node_strings(struct onnx_node *node, const char *name, struct wire_span *strings, int room)
{
	const struct wire_span *message = take(node, name, KIND_STRINGS);
	struct wire_span rest = message ? *message : (struct wire_span){ 0 };
	struct wire_field field;
	int count = 0;

	while (wire_next(&rest, ATTRIBUTE_STRINGS, &field)) {
		if (count == room) {
			node_refuse(node, "attribute \"%s\" has more than %d values", name, room);
			break;
		}
		strings[count++] = field.span;
	}
	return count;
}

const struct triga_value *node_int_vector(struct onnx_node *node, const char *name)
{
	const struct wire_span *message = take(node, name, KIND_INTS);

	if (!message)
		return NULL;
	return onnx_numbers(node->import, wire_numbers(*message, ATTRIBUTE_INTS, WIRE_VARINT),
			    TRIGA_INT64, NULL);
}

const struct triga_value *node_float_vector(struct onnx_node *node, const char *name)
{
	const struct wire_span *message = take(node, name, KIND_FLOATS);

	if (!message)
		return NULL;
	return onnx_numbers(node->import, wire_numbers(*message, ATTRIBUTE_FLOATS, WIRE_FIXED32),
			    TRIGA_FLOAT32, NULL);
}

const struct triga_value *node_tensor(struct onnx_node *node, const char *name)
{
	const struct wire_span *message = take(node, name, KIND_TENSOR);

	return message ? onnx_tensor(node->import, wire_bytes(*message, ATTRIBUTE_TENSOR)) : NULL;
}

const struct triga_value *node_sparse_tensor(struct onnx_node *node, const char *name)
{
	const struct wire_span *message = take(node, name, KIND_SPARSE_TENSOR);

	if (!message)
		return NULL;
	return onnx_sparse_tensor(node->import, wire_bytes(*message, ATTRIBUTE_SPARSE_TENSOR));
}

const struct onnx_attribute *node_graph(struct onnx_node *node, const char *name)
{
	node_require(node, name);
	return take(node, name, KIND_GRAPH) ? find(node, name) : NULL;
}

struct wire_span node_type_proto(struct onnx_node *node, const char *name)
{
	const struct wire_span *message = take(node, name, KIND_TYPE);

	return message ? wire_bytes(*message, ATTRIBUTE_TYPE_PROTO) : (struct wire_span){ 0 };
}

const struct triga_value *node_operand(struct onnx_node *node, const char *name, size_t index,
				       int since)
{
	return node->opset < since ? node_int_vector(node, name) : node_optional(node, index);
}

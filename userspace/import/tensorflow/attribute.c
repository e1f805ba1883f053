// SPDX-License-Identifier: MIT
/* A node's attributes. A file may leave out those that have their default. */
#include <string.h>

#include "tensorflow/node.h"

void node_read_attributes(struct node *node)
{
	struct wire_span rest = node->vertex->message;
	struct wire_field pair;

	while (wire_next(&rest, NODE_ATTRIBUTE, &pair)) {
		struct wire_span name = wire_bytes(pair.span, PAIR_KEY);

		if (name.bytes && name.data[0] == '_')
			continue;
		if (node->attribute_count == MAX_ATTRIBUTES) {
			triga_graph_fail(node->graph, -E2BIG,
					 "it has more attributes than the limit of %d",
					 MAX_ATTRIBUTES);
			return;
		}
		node->attributes[node->attribute_count++] =
			(struct attribute){ name, wire_bytes(pair.span, PAIR_VALUE) };
	}
}

void node_refuse_unread_attributes(struct node *node)
{
	for (size_t i = 0; i < node->attribute_count; i++) {
		struct wire_span name = node->attributes[i].name;

		if (!(node->attributes_read >> i & 1) &&
		    !(name.bytes && name.data[0] >= 'A' && name.data[0] <= 'Z'))
			triga_graph_fail(node->graph, -EOPNOTSUPP,
					 "attribute \"%.*s\" is not supported", NAME_ARGS(name));
	}
}

/* Of two with one name the last counts. */
static const struct attribute *find(struct node *node, struct wire_span name)
{
	const struct attribute *found = NULL;

	for (size_t i = 0; i < node->attribute_count; i++) {
		if (wire_compare(node->attributes[i].name, name))
			continue;
		node->attributes_read |= UINT64_C(1) << i;
		found = &node->attributes[i];
	}
	return found;
}

static struct wire_span span_of(const char *text)
{
	return (struct wire_span){ (const uint8_t *)text, strlen(text) };
}

void node_skip(struct node *node, const char *names)
{
	struct wire_span rest = span_of(names), name;

	while (text_next_word(&rest, &name))
		find(node, name);
}

/* The AttrValue, which must have @field; it has no data if the attribute is absent. */
static struct wire_span value_with(struct node *node, const char *name, uint32_t field)
{
	const struct attribute *attribute = find(node, span_of(name));

	if (!attribute)
		return (struct wire_span){ 0 };
	/* TensorFlow takes a value without any field for an empty list. */
	if (!wire_count(attribute->value, field) && (field != VALUE_LIST || attribute->value.bytes))
		triga_graph_fail(node->graph, -EINVAL, "attribute \"%s\" has the wrong type", name);
	return attribute->value;
}

struct wire_span node_bytes(struct node *node, const char *name, uint32_t field)
{
	return wire_bytes(value_with(node, name, field), field);
}

int64_t node_int64(struct node *node, const char *name, int64_t fallback)
{
	return wire_int(value_with(node, name, VALUE_INT), VALUE_INT, fallback);
}

static int32_t narrow(struct node *node, const char *name, int64_t number)
{
	if (number == (int32_t)number)
		return (int32_t)number;
	triga_graph_fail(node->graph, -EINVAL,
			 "attribute \"%s\" has %" PRId64 ", which is out of range", name, number);
	return 1;
}

int32_t node_int(struct node *node, const char *name, int32_t fallback)
{
	return narrow(node, name, node_int64(node, name, fallback));
}

float node_float(struct node *node, const char *name, float fallback)
{
	struct wire_span value = value_with(node, name, VALUE_FLOAT);

	return value.data ? wire_float(value, VALUE_FLOAT) : fallback;
}

bool node_flag(struct node *node, const char *name, bool fallback)
{
	return wire_int(value_with(node, name, VALUE_BOOL), VALUE_BOOL, fallback);
}

int32_t node_count(struct node *node, const char *name)
{
	int32_t count = node_int(node, name, 0);

	if (count >= 1)
		return count;
	triga_graph_fail(node->graph, -EINVAL, "attribute \"%s\" must be given, and at least 1",
			 name);
	return 1;
}

int64_t node_data_type(struct node *node, const char *name, int64_t fallback)
{
	int64_t type = wire_int(value_with(node, name, VALUE_TYPE), VALUE_TYPE, fallback);

	if (!type)
		triga_graph_fail(node->graph, -EINVAL, "attribute \"%s\" is missing", name);
	return type;
}

enum triga_type node_type(struct node *node, const char *name, int64_t fallback)
{
	return data_type_read(node->graph, node_data_type(node, name, fallback));
}

int node_ints(struct node *node, const char *name, int32_t *ints, int room)
{
	struct wire_numbers numbers =
		wire_numbers(node_bytes(node, name, VALUE_LIST), VALUE_INT, WIRE_VARINT);
	uint64_t bits;
	int count = 0;

	while (wire_numbers_next(&numbers, &bits)) {
		if (count == room) {
			triga_graph_fail(node->graph, -EINVAL,
					 "attribute \"%s\" has more than %d values", name, room);
			break;
		}
		ints[count++] = narrow(node, name, (int64_t)bits);
	}
	return count;
}

const struct triga_value *node_floats(struct node *node, const char *name)
{
	struct wire_numbers numbers =
		wire_numbers(node_bytes(node, name, VALUE_LIST), VALUE_FLOAT, WIRE_FIXED32);
	int64_t count = (int64_t)wire_numbers_count(numbers);

	return numbers_read(node->import, numbers, count, TRIGA_FLOAT32, TRIGA_SHAPE(count));
}

int node_choice(struct node *node, const char *name, const struct choice_row *rows)
{
	struct wire_span word = node_bytes(node, name, VALUE_STRING);

	for (const struct choice_row *row = rows; word.data && row->word; row++) {
		if (wire_equals(word, row->word))
			return row->value;
	}
	if (word.data)
		triga_graph_fail(node->graph, -EOPNOTSUPP, "%s \"%.*s\" is not supported", name,
				 TEXT_ARGS(word, 100));
	return rows->value;
}

bool node_channels_first(struct node *node)
{
	static const struct choice_row formats[] = {
		{ "NHWC", false }, { "NDHWC", false }, { "NCHW", true }, { "NCDHW", true }, { 0 },
	};

	return node_choice(node, "data_format", formats);
}

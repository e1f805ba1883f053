// SPDX-License-Identifier: MIT
/*
 * Telling a GraphDef from other files. Protobuf has no magic number, but a GraphDef
 * begins with a node, and that with its name and its op. In field 1 ONNX has a
 * number, and Caffe plain text.
 */
#include <string.h>

#include "common/text.h"
#include "tensorflow/import.h"

static bool is_name(struct wire_span name)
{
	for (size_t i = 0; i < name.bytes; i++) {
		if (name.data[i] < ' ')
			return false;
	}
	return name.bytes;
}

static bool take_bytes(struct wire_span *rest, uint32_t number, struct wire_span *content)
{
	struct wire_field field;

	if (wire_read(rest, &field) == WIRE_DAMAGED)
		return false;
	*content = field.span;
	return field.number == number && field.type == WIRE_BYTES;
}

bool graphdef_is_binary(struct wire_span file)
{
	struct wire_span node, name, op;
	struct wire_field next;

	if (!take_bytes(&file, GRAPH_NODE, &node) || !take_bytes(&node, NODE_NAME, &name) ||
	    !take_bytes(&node, NODE_OP, &op) || !is_name(name) || !is_name(op))
		return false;
	if (wire_read(&node, &next) == WIRE_DAMAGED)
		return false;
	return !next.number || (next.number >= NODE_INPUT && next.type == WIRE_BYTES);
}

static bool take_word(struct text_scanner *scanner, const char *word)
{
	size_t length = strlen(word);

	text_peek(scanner);
	if (scanner->rest.bytes < length || memcmp(scanner->rest.data, word, length) != 0)
		return false;
	text_take(scanner, length);
	return true;
}

bool graphdef_is_text(struct wire_span file)
{
	struct text_scanner scanner = text_open(file);

	if (!take_word(&scanner, "node"))
		return false;
	take_word(&scanner, ":");
	return take_word(&scanner, "{") &&
	       (take_word(&scanner, "name") || take_word(&scanner, "op"));
}

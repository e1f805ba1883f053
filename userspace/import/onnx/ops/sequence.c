// SPDX-License-Identifier: MIT
/* The ops on sequences and optionals. */
#include <triga/flow.h>

#include "onnx/sequence.h"

#define ONNX_FLOAT 1

/* A sequence of more items is mapped by a loop. */
#define MOST_UNROLLED_ITEMS 64

static const struct triga_value *give(struct onnx_node *node, const struct onnx_sequence *sequence)
{
	node->results[0].sequence = sequence;
	return NULL;
}

static const struct onnx_sequence *input_sequence(struct onnx_node *node, size_t index)
{
	struct onnx_object object = node_object(node, index);

	if (!object.sequence || object.present)
		return node_invalid(node, "input %zu must be a sequence", index);
	return object.sequence;
}

static const struct triga_value *lower_empty(struct onnx_node *node)
{
	return give(node, sequence_empty(node, onnx_type(node->graph,
							 node_int64(node, "dtype", ONNX_FLOAT))));
}

static const struct triga_value *lower_construct(struct onnx_node *node)
{
	const struct onnx_sequence *sequence =
		sequence_empty(node, triga_value_type(node_input(node, 0)));

	for (size_t i = 0; i < node->input_count; i++)
		sequence = sequence_append(node, sequence, node_input(node, i));
	return give(node, sequence);
}

static const struct triga_value *lower_insert(struct onnx_node *node)
{
	const struct onnx_sequence *sequence = input_sequence(node, 0);
	const struct triga_value *item = node_input(node, 1), *position = node_optional(node, 2);

	return give(node, position ? sequence_splice(node, sequence, position, item) :
				     sequence_append(node, sequence, item));
}

static const struct triga_value *lower_erase(struct onnx_node *node)
{
	const struct triga_value *position = node_optional(node, 1) ?: EMIT_INTS(node->graph, -1);

	return give(node, sequence_splice(node, input_sequence(node, 0), position, NULL));
}

static const struct triga_value *lower_at(struct onnx_node *node)
{
	return sequence_at(node, input_sequence(node, 0), node_input(node, 1));
}

static const struct triga_value *lower_length(struct onnx_node *node)
{
	return sequence_length(node, input_sequence(node, 0));
}

static const struct triga_value *lower_concat(struct onnx_node *node)
{
	node_require(node, "axis");
	return sequence_concat(node, input_sequence(node, 0), node_int(node, "axis", 0),
			       node_flag(node, "new_axis", false));
}

/* @split: one length for all pieces but the last, or the length of each. */
static const struct triga_value *split_bounds(struct onnx_node *node,
					      const struct triga_value *split,
					      const struct triga_value *length)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *zero = EMIT_INTS(graph, 0), *bounds, *fits;

	split = emit_cast(graph, split, TRIGA_INT64);
	if (!node_rank(node, split, 0)) {
		split = node_check(node, emit_binary(graph, TRIGA_LESS, zero, split), split,
				   "the length of the pieces is not positive");
		bounds = triga_graph_add_node(graph, TRIGA_OP_IOTA, NULL, 0,
					      TRIGA_INPUTS(emit_scalar(graph, zero),
							   emit_scalar(graph, length), split),
					      NULL);
		return EMIT_JOIN(graph, bounds, length);
	}
	split = EMIT_JOIN(graph, zero, split);
	bounds = triga_graph_add_node(graph, TRIGA_OP_CUMULATE, NULL, 0, TRIGA_INPUTS(split, zero),
				      NULL);
	fits = emit_binary(graph, TRIGA_AND,
			   emit_binary(graph, TRIGA_EQUAL, emit_element(graph, bounds, -1), length),
			   emit_binary(graph, TRIGA_EQUAL, zero,
				       emit_reduce(graph, TRIGA_REDUCE_MIN, split, NULL, true)));
	return node_check(node, fits, bounds,
			  "the lengths of the pieces do not add up to the axis");
}

static const struct triga_value *lower_split(struct onnx_node *node)
{
	const struct triga_value *x = node_input(node, 0), *split = node_optional(node, 1);
	struct onnx_sequence pieces = { triga_value_type(x), rank_of(x), .whole = x };

	pieces.axis = node_int(node, "axis", 0);
	pieces.drops_axis = !node_flag(node, "keepdims", true) && !split;
	if (pieces.rank != TRIGA_UNKNOWN) {
		pieces.axis = node_axis(node, pieces.axis, pieces.rank);
		pieces.rank -= pieces.drops_axis;
	}
	if (split)
		pieces.bounds = split_bounds(node, split, emit_dim(node->graph, x, pieces.axis));
	return give(node, sequence_make(node, pieces));
}

/* results: a sequence for each output, with the items so far or those of one iteration. */
struct mapping {
	struct onnx_node *node;
	const struct onnx_attribute *body;
	struct onnx_object *inputs;
	struct onnx_object *outputs;
	const struct onnx_sequence **results;
};

static void map_item(struct mapping *mapping, const struct triga_value *position)
{
	struct onnx_node *node = mapping->node;

	for (size_t i = 0; i < node->input_count; i++) {
		struct onnx_object object = node_object(node, i);

		if (object.sequence)
			object = (struct onnx_object){ sequence_at(node, input_sequence(node, i),
								   position) };
		mapping->inputs[i] = object;
	}
	onnx_add_subgraph(node->import, mapping->body, mapping->inputs, node->input_count,
			  mapping->outputs, node->output_count);
	for (size_t i = 0; i < node->output_count; i++) {
		if (!object_is_tensor(mapping->outputs[i]))
			node_invalid(node, "output %zu of its body must be a tensor", i);
		mapping->results[i] =
			sequence_append(node, mapping->results[i], mapping->outputs[i].tensor);
	}
}

static void map_in_loop(void *user, struct triga_iteration *iteration)
{
	struct mapping *mapping = user;

	map_item(mapping, iteration->number);
	for (size_t i = 0; i < mapping->node->output_count; i++) {
		const struct onnx_sequence *item =
			sequence_pack(mapping->node, mapping->results[i]);

		iteration->appended[2 * i] = item ? item->elements : NULL;
		iteration->appended[2 * i + 1] = item ? item->shapes : NULL;
	}
}

static void map_by_loop(struct mapping *mapping, const struct triga_value *length)
{
	struct onnx_node *node = mapping->node;
	size_t count = 2 * node->output_count;
	const struct triga_value **heads =
		onnx_alloc(&node->import->scratch, 2 * count, sizeof(void *));

	for (size_t i = 0; heads && i < node->output_count; i++) {
		const struct onnx_sequence *empty = sequence_pack(node, mapping->results[i]);

		heads[2 * i] = empty ? empty->elements : NULL;
		heads[2 * i + 1] = empty ? empty->shapes : NULL;
	}
	if (!heads)
		return;
	triga_graph_add_loop(node->graph,
			     TRIGA_OPTIONS(triga_loop, .trips = length, .initial = heads,
					   .carried_count = count, .body = map_in_loop,
					   .user = mapping),
			     heads + count);
	for (size_t i = 0; i < node->output_count && !triga_graph_status(node->graph); i++)
		mapping->results[i] =
			sequence_make(node, (struct onnx_sequence){ mapping->results[i]->type,
								    mapping->results[i]->rank,
								    heads[count + 2 * i],
								    heads[count + 2 * i + 1] });
}

/* The length that all sequences among the inputs have. */
static const struct triga_value *common_length(struct onnx_node *node)
{
	const struct triga_value *length = sequence_length(node, input_sequence(node, 0));

	for (size_t i = 1; i < node->input_count; i++) {
		const struct triga_value *other =
			sequence_length(node, node_object(node, i).sequence);

		if (other)
			length = node_check(node,
					    emit_binary(node->graph, TRIGA_EQUAL, length, other),
					    length, "the sequences differ in length");
	}
	return length;
}

static const struct triga_value *lower_map(struct onnx_node *node)
{
	struct onnx_pool *scratch = &node->import->scratch;
	const struct triga_value *length = common_length(node);
	struct mapping mapping = {
		node,
		node_graph(node, "body"),
		onnx_alloc(scratch, node->input_count, sizeof(*mapping.inputs)),
		onnx_alloc(scratch, node->output_count, sizeof(*mapping.outputs)),
		onnx_alloc(scratch, node->output_count, sizeof(void *)),
	};
	struct wire_field info;
	struct wire_span body;
	int64_t count;

	if (!mapping.body || !mapping.inputs || !mapping.outputs || !mapping.results)
		return NULL;
	body = wire_bytes(mapping.body->message, ATTRIBUTE_GRAPH);
	for (size_t i = 0; i < node->output_count && wire_next(&body, GRAPH_OUTPUT, &info); i++) {
		struct wire_span type = wire_bytes(wire_bytes(info.span, INFO_TYPE), TYPE_TENSOR);

		mapping.results[i] = sequence_empty(
			node, onnx_type(node->graph, wire_int(type, TYPE_ELEMENT, 0)));
	}
	if (triga_value_ints(length, &count, 1) == 1 && count <= MOST_UNROLLED_ITEMS) {
		for (int64_t i = 0; i < count && !triga_graph_status(node->graph); i++)
			map_item(&mapping, EMIT_INTS(node->graph, i));
	} else {
		map_by_loop(&mapping, length);
	}
	for (size_t i = 0; i < node->output_count; i++)
		node->results[i].sequence = mapping.results[i];
	return NULL;
}

/* An empty tensor or sequence of the kind that a TypeProto describes. */
static struct onnx_object stand_in(struct onnx_node *node, struct wire_span type)
{
	struct wire_span sequence = wire_bytes(type, TYPE_SEQUENCE);
	struct triga_graph *graph = node->graph;
	struct triga_shape shape, empty = { 1 };
	enum triga_type element;

	if (sequence.data)
		type = wire_bytes(sequence, TYPE_INNER);
	element = onnx_type(graph, wire_int(wire_bytes(type, TYPE_TENSOR), TYPE_ELEMENT, 0));
	if (sequence.data)
		return (struct onnx_object){ .sequence = sequence_empty(node, element) };
	/* With the declared rank, a branch or loop that may give a real one keeps that known. */
	onnx_declared_shape(graph, type, &shape);
	if (shape.rank != TRIGA_UNKNOWN)
		empty.rank = shape.rank;
	return (struct onnx_object){ triga_graph_add_constant(graph, element, &empty,
							      &(uint64_t){ 0 }, 0) };
}

static const struct triga_value *lower_optional(struct onnx_node *node)
{
	struct onnx_object object = node_optional_object(node, 0);
	struct wire_span type = node_type_proto(node, "type");
	bool present = !object_is_absent(object);

	if (object.present)
		return node_invalid(node, "its input is an optional already");
	if (!present) {
		node_require(node, "type");
		object = stand_in(node, type);
	}
	object.present = triga_graph_add_scalar(node->graph, TRIGA_BOOL, present);
	node->results[0] = object;
	return NULL;
}

static const struct triga_value *lower_has_element(struct onnx_node *node)
{
	struct onnx_object object = node_optional_object(node, 0);

	return object.present ?:
		       triga_graph_add_scalar(node->graph, TRIGA_BOOL, !object_is_absent(object));
}

struct onnx_object node_unwrap(struct onnx_node *node, struct onnx_object object)
{
	static const char cause[] = "the optional holds nothing";
	struct onnx_sequence packed;
	double present = 0;

	if (!object.present || (triga_value_scalar(object.present, &present) && present != 0))
		return (struct onnx_object){ object.tensor, object.sequence };
	if (object.tensor)
		return (struct onnx_object){ node_check(node, object.present, object.tensor,
							cause) };
	object.sequence = sequence_pack(node, object.sequence);
	if (!object.sequence)
		return (struct onnx_object){ 0 };
	packed = *object.sequence;
	packed.shapes = node_check(node, object.present, packed.shapes, cause);
	return (struct onnx_object){ .sequence = sequence_make(node, packed) };
}

static const struct triga_value *lower_get_element(struct onnx_node *node)
{
	node->results[0] = node_unwrap(node, node_object(node, 0));
	return NULL;
}

static const struct triga_value *lower_identity(struct onnx_node *node)
{
	node->results[0] = node_object(node, 0);
	return NULL;
}

const struct onnx_op onnx_object_identity_op = { "Identity", lower_identity,
						 .takes_objects = true };

const struct onnx_op onnx_sequence_ops[] = {
	{ "ConcatFromSequence", lower_concat, .takes_objects = true },
	{ "Optional", lower_optional, .takes_objects = true },
	{ "OptionalGetElement", lower_get_element, .takes_objects = true },
	{ "OptionalHasElement", lower_has_element, .takes_objects = true },
	{ "SequenceAt", lower_at, .takes_objects = true },
	{ "SequenceConstruct", lower_construct },
	{ "SequenceEmpty", lower_empty },
	{ "SequenceErase", lower_erase, .takes_objects = true },
	{ "SequenceInsert", lower_insert, .takes_objects = true },
	{ "SequenceLength", lower_length, .takes_objects = true },
	{ "SequenceMap", lower_map, .takes_objects = true },
	{ "SplitToSequence", lower_split },
	{ 0 },
};

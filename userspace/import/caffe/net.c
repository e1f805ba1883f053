// SPDX-License-Identifier: MIT
/* A NetParameter: its inputs, the layers of its test phase, and its outputs. */
#include <string.h>

#include "caffe/net.h"
#include "common/unsupported.h"

#define TEST_PHASE 1
#define LEGACY_RANK 4

/* A net runs in the test phase, at level 0, and in the stages that its own state names. */
static bool meets_rule(struct caffe_net *net, struct message rule)
{
	bool met = message_enum(rule, "phase", "TRAIN TEST", 0, TEST_PHASE) == TEST_PHASE;

	met &= message_int(rule, "min_level", 0) <= 0;
	met &= message_int(rule, "max_level", 0) >= 0;
	message_for_each(stage, rule, "stage")
		met &= !!catalogue_find(&net->stages, stage->value);
	message_for_each(stage, rule, "not_stage")
		met &= !catalogue_find(&net->stages, stage->value);
	message_finish(rule);
	return met;
}

static bool meets_any(struct caffe_net *net, struct message layer, const char *rules)
{
	bool met = false;

	message_for_each(rule, layer, rules)
		met |= meets_rule(net, field_message(net->graph, rule));
	return met;
}

static bool is_active(struct caffe_net *net, struct message layer)
{
	const struct field *include = message_next(layer, "include", NULL);

	if (include && message_count(layer, "exclude"))
		triga_graph_fail(net->graph, -EINVAL,
				 "line %zu: a layer has both \"include\" and \"exclude\"",
				 include->line);
	return include ? meets_any(net, layer, "include") : !meets_any(net, layer, "exclude");
}

struct field *caffe_next_layer(struct caffe_net *net, struct field *after)
{
	do
		after = message_next(net->root, net->list, after);
	while (after && !is_active(net, field_message(net->graph, after)));
	return triga_graph_status(net->graph) ? NULL : after;
}

static bool is_for_training(struct wire_span type)
{
	static const char *const parts[] = {
		"Data", "DATA", "Loss", "LOSS", "Accuracy", "ACCURACY"
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (type.bytes && memmem(type.data, type.bytes, parts[i], strlen(parts[i])))
			return true;
	}
	return false;
}

static void check_ops(struct caffe_net *net)
{
	struct unsupported list = { 0 };
	bool for_training = false;
	size_t index = 0;

	caffe_for_each_layer(field, net) {
		struct message layer = field_message(net->graph, field);
		const struct field *type = message_field(layer, "type");

		if (message_field(layer, "layer"))
			triga_graph_fail(
				net->graph, -EOPNOTSUPP,
				"line %zu: this syntax, of 2013, is not supported; Caffe's upgrade_net_proto_text rewrites it",
				field->line);
		if (!type) {
			triga_graph_fail(net->graph, -EINVAL, "line %zu: a layer has no type",
					 field->line);
		} else if (!caffe_find_op(type)) {
			unsupported_add(&list, span_of(message_string(layer, "name")), index,
					"%.*s", TEXT_ARGS(type->value, 100));
			for_training |= is_for_training(type->value);
		}
		index++;
	}
	if (!triga_graph_status(net->graph) && unsupported_report(&list, net->graph) &&
	    for_training)
		triga_fail_in(-EOPNOTSUPP, "this net is for training; give its deploy.prototxt");
}

static void find_last_writers(struct caffe_net *net)
{
	caffe_for_each_layer(layer, net) {
		message_for_each(top, field_message(net->graph, layer), "top") {
			struct catalogue_entry *tensor =
				catalogue_add(&net->tensors, net->graph, top->value);

			if (tensor)
				tensor->number = top - net->root.field;
		}
	}
}

/* The inputs of the older syntax, with an "input_shape" or four "input_dim" each, or no shapes. */
static void add_inputs(struct caffe_net *net)
{
	size_t count = message_count(net->root, "input");
	size_t shapes = message_count(net->root, "input_shape");
	size_t dims = message_count(net->root, "input_dim");
	struct field *shape = NULL, *dim = NULL;

	if ((shapes && (dims || shapes != count)) || (dims && dims != LEGACY_RANK * count)) {
		triga_graph_fail(
			net->graph, -EINVAL,
			"each of its %zu inputs needs one \"input_shape\" or four \"input_dim\", but there are %zu and %zu",
			count, shapes, dims);
		return;
	}
	message_for_each(input, net->root, "input") {
		struct triga_shape stated = { .rank = LEGACY_RANK };
		const char *name = field_string(net->graph, input);
		struct catalogue_entry *tensor =
			catalogue_add(&net->tensors, net->graph, input->value);

		if (shapes) {
			shape = message_next(net->root, "input_shape", shape);
			stated = message_shape(field_message(net->graph, shape));
		}
		for (int axis = 0; dims && axis < LEGACY_RANK; axis++) {
			dim = message_next(net->root, "input_dim", dim);
			stated.dims[axis] = field_int(net->graph, dim, -1);
		}
		if (tensor)
			tensor->item = nchw_input(net->graph, name, TRIGA_FLOAT32, &stated);
	}
}

/* What a layer has written last, and none has read since. An input is no output. */
static void add_outputs(struct caffe_net *net)
{
	caffe_for_each_layer(layer, net) {
		message_for_each(top, field_message(net->graph, layer), "top") {
			struct catalogue_entry *tensor = catalogue_find(&net->tensors, top->value);

			if (!tensor->marked && net->root.field + tensor->number == top &&
			    (triga_value_producer(tensor->item) ||
			     triga_value_is_constant(tensor->item)))
				triga_graph_add_output(net->graph, tensor->item);
		}
	}
	if (!triga_graph_output_count(net->graph))
		triga_graph_fail(net->graph, -EINVAL, "the net has no outputs in the test phase");
}

void caffe_add_net(struct caffe_net *net)
{
	struct message root = net->root;
	struct message state = message_child(root, "state");
	const char *name = message_string(root, "name");

	net->list = message_count(root, "layers") ? "layers" : "layer";
	if (message_count(root, "layers") && message_count(root, "layer"))
		triga_graph_fail(net->graph, -EINVAL, "the net has both \"layer\" and \"layers\"");
	if (unsupported_size(net->graph, message_count(root, net->list)))
		return;
	if (name[0])
		triga_graph_add_metadata(net->graph, "name", name);
	message_for_each(stage, state, "stage")
		catalogue_add(&net->stages, net->graph, stage->value);
	message_skip(state, "phase level");
	check_ops(net);
	find_last_writers(net);
	add_inputs(net);
	caffe_for_each_layer(layer, net)
		caffe_add_layer(net, layer);
	triga_graph_set_origin(net->graph, NULL, NULL);
	message_skip(root, "layer layers force_backward debug_info");
	message_finish(root);
	add_outputs(net);
}

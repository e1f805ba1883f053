// SPDX-License-Identifier: MIT
/* Finding a layer's lowering, and its inputs and outputs round the call of that. */
#include <stdio.h>
#include <stdlib.h>

#include "caffe/net.h"

/* What only training reads. The names of a "param" are read with the weights. */
#define TRAINING_FIELDS                                                           \
	"param blobs_lr weight_decay blob_share_mode loss_weight propagate_down " \
	"loss_param transform_param"
#define TRAINING_PARAMS "engine filler weight_filler bias_filler scale_filler debug_info"

static const struct caffe_op *const families[] = {
	caffe_activation_ops, caffe_arithmetic_ops, caffe_dense_ops,  caffe_detection_ops,
	caffe_movement_ops,   caffe_source_ops,	    caffe_window_ops, NULL,
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared. */
#define for_each_op(op)                                                          \
	for (const struct caffe_op *const *family = families; *family; family++) \
		for (__auto_type op = &(*family)[0]; (op)->name; (op)++)
/* NOLINTEND(bugprone-macro-parentheses) */

const struct caffe_op *caffe_op_at(size_t index)
{
	for_each_op(op) {
		if (!index--)
			return op;
	}
	return NULL;
}

/* The older enum spells "InnerProduct" as INNER_PRODUCT. */
static bool is_enum_of(struct wire_span word, const char *name)
{
	for (size_t i = 0; i < word.bytes; i++) {
		if (word.data[i] == '_')
			continue;
		if (word.data[i] != (*name >= 'a' ? *name - ('a' - 'A') : *name))
			return false;
		name++;
	}
	return !*name;
}

const struct caffe_op *caffe_find_op(const struct field *type)
{
	for_each_op(op) {
		if (type->kind == FIELD_WORD ? is_enum_of(type->value, op->name) :
					       wire_equals(type->value, op->name))
			return op;
	}
	return NULL;
}

const struct triga_value *layer_input(struct caffe_layer *layer, size_t index)
{
	if (layer->inputs_read <= index)
		layer->inputs_read = index + 1;
	if (index < layer->input_count)
		return layer->inputs[index];
	return layer_invalid(layer, "it has %zu bottoms, but needs %zu", layer->input_count,
			     index + 1);
}

int layer_axis(struct caffe_layer *layer, const char *name, int fallback,
	       const struct triga_value *x)
{
	int rank = checked_rank(layer->graph, x, 1);

	return checked_axis(layer->graph, message_int(layer->param, name, fallback), rank);
}

static void read_inputs(struct caffe_layer *layer)
{
	size_t index = 0;

	message_for_each(bottom, layer->fields, "bottom") {
		const char *name = field_string(layer->graph, bottom);
		struct catalogue_entry *tensor =
			catalogue_find(&layer->net->tensors, bottom->value);

		if (!tensor || !tensor->item) {
			triga_graph_fail(layer->graph, -EINVAL,
					 "line %zu: no earlier layer has the top \"%.600s\"",
					 bottom->line, name);
			return;
		}
		tensor->marked = true;
		layer->inputs[index++] = tensor->item;
	}
}

/* A name belongs to its last value. But an input keeps its own, and then that is TOP/LAYER. */
static const struct triga_value *name_output(struct caffe_layer *layer,
					     const struct triga_value *value, const char *top)
{
	const struct triga_value *named = triga_graph_find(layer->graph, top);
	char name[1024];

	if (!named)
		return triga_graph_name(layer->graph, value, top);
	if (named == value && !layer->input_count)
		return value;
	snprintf(name, sizeof(name), "%s/%s", top, layer->name);
	return triga_graph_name(layer->graph, value, name);
}

static void write_outputs(struct caffe_layer *layer)
{
	struct caffe_net *net = layer->net;
	struct field *bottom = NULL;
	size_t index = 0;

	message_for_each(top, layer->fields, "top") {
		struct catalogue_entry *tensor = catalogue_find(&net->tensors, top->value);
		const struct triga_value *value = layer->outputs[index];
		const char *name = field_string(layer->graph, top);

		bottom = index++ < layer->input_count ?
				 message_next(layer->fields, "bottom", bottom) :
				 NULL;
		if (!value)
			triga_graph_fail(layer->graph, -EOPNOTSUPP,
					 "top %zu, \"%.600s\", is not supported", index - 1, name);
		if (tensor->item && (!bottom || wire_compare(bottom->value, top->value)))
			triga_graph_fail(layer->graph, -EINVAL,
					 "line %zu: the top \"%.600s\" is written twice", top->line,
					 name);
		if (net->root.field + tensor->number == top)
			value = name_output(layer, value, name);
		tensor->item = value;
		tensor->marked = false;
	}
}

static bool has_unread_fields(struct message message)
{
	for (size_t i = 1; i <= message.field->inside; i++) {
		if (!message.field[i].read)
			return true;
	}
	return false;
}

static void refuse_what_is_unread(struct caffe_layer *layer)
{
	if (layer->inputs_read < layer->input_count)
		triga_graph_fail(layer->graph, -EINVAL, "it has %zu bottoms, but takes %zu",
				 layer->input_count, layer->inputs_read);
	layer_refuse_unread_weights(layer);
	message_skip(layer->fields, TRAINING_FIELDS);
	message_skip(layer->param, TRAINING_PARAMS);
	message_finish(layer->param);
	if (!has_unread_fields(layer->fields))
		return;
	/* Caffe lets a layer carry the fields of another type, to no effect. */
	for_each_op(op) {
		if (op->param)
			message_skip(layer->fields, op->param);
	}
	message_finish(layer->fields);
}

void caffe_add_layer(struct caffe_net *net, struct field *fields)
{
	struct caffe_layer layer = { .net = net, .graph = net->graph };

	layer.fields = field_message(net->graph, fields);
	layer.op = caffe_find_op(message_field(layer.fields, "type"));
	layer.name = message_string(layer.fields, "name");
	triga_graph_set_origin(net->graph, layer.name, layer.op->name);
	layer.param = layer.op->param ? message_child(layer.fields, layer.op->param) :
					field_message(net->graph, NULL);
	layer.training = !message_enum(layer.fields, "phase", "TRAIN TEST", 0, 1);
	layer.input_count = message_count(layer.fields, "bottom");
	layer.output_count = message_count(layer.fields, "top");
	layer.inputs = calloc(layer.input_count + layer.output_count + 1, sizeof(void *));
	if (!layer.inputs) {
		triga_graph_fail(net->graph, -ENOMEM, "out of memory");
		return;
	}
	layer.outputs = layer.inputs + layer.input_count;
	read_inputs(&layer);
	if (!triga_graph_status(net->graph)) {
		layer.outputs[0] = layer.op->lower(&layer);
		refuse_what_is_unread(&layer);
		write_outputs(&layer);
	}
	free(layer.inputs);
}

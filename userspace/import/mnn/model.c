// SPDX-License-Identifier: MIT
/* The plug-in's entry, and the model's outputs and notes. */
#include <string.h>

#include "mnn/node.h"

#define EXTRA_INFO_VERSION 2

/* The root comes first in the file, after its slots and perhaps some padding. */
#define MAX_ROOT_OFFSET 128
#define MAX_ROOT_SLOTS 32

static uint32_t number_at(const uint8_t *data, size_t offset, size_t bytes)
{
	uint32_t number = 0;

	memcpy(&number, data + offset, bytes);
	return number;
}

/* The format has no mark. Its root has no identifier before it, and slots for ops and names. */
static bool recognise(const struct triga_source *source)
{
	const uint8_t *data = source->data;
	size_t root, distance, slots, slot_bytes;

	if (source->bytes < 8)
		return false;
	root = number_at(data, 0, 4);
	if (root % 4 || root > MAX_ROOT_OFFSET || root + 4 > source->bytes)
		return false;
	distance = number_at(data, root, 4);
	if (distance + 4 > root || distance < 4 + 2 * (NET_TENSOR_NAMES + 1))
		return false;
	slots = root - distance;
	slot_bytes = number_at(data, slots, 2);
	for (size_t i = 4; i < slots; i++) {
		if (data[i])
			return false;
	}
	return slot_bytes == distance && slot_bytes <= 4 + 2 * MAX_ROOT_SLOTS &&
	       number_at(data, slots + 4 + 2 * NET_OPS, 2) &&
	       number_at(data, slots + 4 + 2 * NET_TENSOR_NAMES, 2);
}

static void add_metadata(struct mnn_import *import)
{
	static const char *const sources[] = { "Caffe", "TensorFlow", "TFLite", "ONNX",
					       "TorchScript" };
	const char *version =
		flat_string(flat_table(import->net, NET_EXTRA_INFO), EXTRA_INFO_VERSION);
	const char *code = flat_string(import->net, NET_BUSINESS_CODE);
	int source = flat_byte(import->net, NET_SOURCE, FROM_CAFFE);

	if (source >= FROM_CAFFE && source <= FROM_TORCH)
		triga_graph_add_metadata(import->graph, "converted_from", sources[source]);
	if (version[0])
		triga_graph_add_metadata(import->graph, "producer_version", version);
	if (code[0])
		triga_graph_add_metadata(import->graph, "biz_code", code);
}

static void add_named_outputs(struct mnn_import *import, struct flat_vector names)
{
	for (size_t i = 0; i < names.count && !triga_graph_status(import->graph); i++) {
		const char *name = flat_string_at(names, i);
		const struct triga_value *value = triga_graph_find(import->graph, name);

		if (!value)
			triga_graph_fail(import->graph, -EINVAL,
					 "no op computes the output \"%.600s\"", name);
		triga_graph_add_output(import->graph, value);
	}
}

static void add_unread_outputs(struct mnn_scope *scope)
{
	for (size_t i = 0; i < scope->names.count; i++) {
		const struct mnn_tensor *tensor = &scope->tensors[i];

		if (tensor->is_read || !tensor->is_computed)
			continue;
		if (!triga_value_name(tensor->value)[0])
			mnn_scope_name(scope, i, true);
		triga_graph_add_output(scope->import->graph, tensor->value);
	}
}

static int add_model(struct mnn_import *import)
{
	struct triga_graph *graph = import->graph;
	struct wire_span file = { import->source->data, import->source->bytes };
	struct flat_vector outputs;
	struct mnn_scope scope;

	import->net = flat_open(&import->file, file, graph);
	outputs = flat_vector(import->net, NET_OUTPUT_NAMES, FLAT_OFFSET);
	mnn_check_ops(import);
	add_metadata(import);
	if (!mnn_scope_open(&scope, import, flat_vector(import->net, NET_OPS, FLAT_OFFSET),
			    flat_vector(import->net, NET_TENSOR_NAMES, FLAT_OFFSET)))
		return triga_graph_status(graph);
	mnn_read_ranges(&scope, flat_vector(import->net, NET_TENSOR_NOTES, FLAT_OFFSET));
	mnn_scope_add(&scope);
	catalogue_release(&import->subgraphs);
	triga_graph_set_origin(graph, NULL, NULL);
	if (outputs.count)
		add_named_outputs(import, outputs);
	else
		add_unread_outputs(&scope);
	if (!triga_graph_output_count(graph))
		triga_graph_fail(graph, -EINVAL, "the model has no outputs");
	mnn_scope_close(&scope);
	return triga_graph_status(graph);
}

static int try_model(struct mnn_import *trial, const struct triga_graph *real)
{
	int err = triga_graph_create_trial(real, &trial->graph);

	if (err)
		return err;
	err = add_model(trial);
	triga_graph_destroy(trial->graph);
	return err;
}

/* A model with an op that needs to know the stated sizes keeps them fixed. Trials tell. */
static int import_source(const struct triga_source *source, struct triga_graph *graph)
{
	struct mnn_import fixed = { .source = source, .is_trial = true };
	struct mnn_import open = { .source = source, .is_trial = true, .resizable = true };
	struct mnn_import import = { .source = source, .graph = graph };
	int err = try_model(&fixed, graph);

	if (err == -E2BIG)
		return err;
	import.resizable = !err && fixed.can_open && !fixed.needs_lengths &&
			   !try_model(&open, graph);
	return add_model(&import);
}

const struct triga_importer *triga_importer_entry(void)
{
	static const struct triga_importer importer = {
		.size = sizeof(importer),
		.abi = TRIGA_IMPORTER_ABI,
		.name = "mnn",
		.recognise = recognise,
		.import = import_source,
		.op_name = mnn_op_name,
		.weights_suffix = ".weight",
	};

	return &importer;
}

// SPDX-License-Identifier: MIT
/* The plug-in's entry: a ModelProto, or a bare TensorProto as a graph of one constant. */
#include <stdio.h>

#include <triga/importer.h>

#include "onnx/function.h"

/*
 * Later opsets are refused: ONNX has changed what an op means while keeping its
 * inputs and attributes (Softmax in 13, GroupNormalization in 21).
 */
#define NEWEST_OPSET 29

/* What onnx_spend() allows: about TRIGA_MAX_FILE_NODES small nodes, and more to a larger file. */
#define BASE_ALLOWANCE (UINT64_C(40) << 20)
#define ALLOWANCE_PER_BYTE 64

int onnx_read_opset(struct triga_graph *graph, struct wire_span message, uint32_t number)
{
	struct wire_field field;
	int opset = 0;

	while (wire_next(&message, number, &field)) {
		int64_t version = wire_int(field.span, OPSET_VERSION, 0);

		if (!onnx_is_default_domain(wire_bytes(field.span, OPSET_DOMAIN)))
			continue;
		if (version < 1 || version > NEWEST_OPSET)
			triga_graph_fail(graph, -EOPNOTSUPP,
					 "opset %" PRId64 " is not supported; the newest is %d",
					 version, NEWEST_OPSET);
		else
			opset = (int)version;
	}
	return opset;
}

static void add_note(struct onnx_import *import, const char *key, struct wire_span text)
{
	triga_graph_add_metadata(import->graph, key, onnx_text(&import->scratch, text));
	onnx_pool_empty(&import->scratch);
}

static void add_metadata(struct onnx_import *import, struct wire_span model)
{
	static const struct {
		const char *key;
		uint32_t number;
	} notes[] = {
		{ "producer", MODEL_PRODUCER_NAME },
		{ "producer_version", MODEL_PRODUCER_VERSION },
		{ "description", MODEL_DOC },
	};
	struct wire_field field;
	char opset[16];

	for (size_t i = 0; i < ARRAY_SIZE(notes); i++) {
		struct wire_span text = wire_bytes(model, notes[i].number);

		if (text.bytes)
			add_note(import, notes[i].key, text);
	}
	snprintf(opset, sizeof(opset), "%d", import->opset);
	triga_graph_add_metadata(import->graph, "opset", opset);
	while (wire_next(&model, MODEL_METADATA, &field))
		add_note(import, onnx_text(&import->scratch, wire_bytes(field.span, PAIR_KEY)),
			 wire_bytes(field.span, PAIR_VALUE));
}

static void add_model(struct onnx_import *import, struct wire_span model)
{
	struct wire_span graph = wire_bytes(model, MODEL_GRAPH);

	if (!graph.data || !wire_count(model, MODEL_OPSET)) {
		triga_graph_fail(import->graph, -EINVAL,
				 "the file is truncated or incomplete: it has no %s",
				 graph.data ? "opset" : "graph");
		return;
	}
	import->opset = onnx_read_opset(import->graph, model, MODEL_OPSET);
	import->allowance = BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * (uint64_t)model.bytes;
	onnx_list_functions(import, model);
	onnx_check_ops(import, graph);
	if (!import->opset)
		triga_graph_fail(
			import->graph, -EINVAL,
			"the file is truncated or incomplete: it has no opset for ai.onnx");
	add_metadata(import, model);
	onnx_add_graph(import, graph);
}

static void add_bare_tensor(struct onnx_import *import, struct wire_span tensor)
{
	const char *name = onnx_text(&import->scratch, wire_bytes(tensor, TENSOR_NAME));
	const struct triga_value *value = onnx_tensor(import, tensor);

	value = triga_graph_name(import->graph, value, name[0] ? name : "tensor");
	triga_graph_add_output(import->graph, value);
}

static bool recognise(const struct triga_source *source)
{
	struct wire_span file = { source->data, source->bytes };

	return onnx_is_tensor(file) || onnx_is_model(file);
}

static int import_source(const struct triga_source *source, struct triga_graph *graph)
{
	struct wire_span file = { source->data, source->bytes };
	struct onnx_import import = {
		.graph = graph,
		.path = source->path,
		.lasting.graph = graph,
		.scratch.graph = graph,
	};
	bool is_tensor = onnx_is_tensor(file);
	int err = wire_check(file, is_tensor ? onnx_tensor_schema : onnx_model_schema);

	if (err)
		return err;
	if (is_tensor)
		add_bare_tensor(&import, file);
	else
		add_model(&import, file);
	onnx_pool_empty(&import.scratch);
	onnx_pool_empty(&import.lasting);
	return triga_graph_status(graph);
}

const struct triga_importer *triga_importer_entry(void)
{
	static const struct triga_importer importer = {
		.size = sizeof(importer),
		.abi = TRIGA_IMPORTER_ABI,
		.name = "onnx",
		.recognise = recognise,
		.import = import_source,
		.op_name = onnx_op_name,
	};

	return &importer;
}

// SPDX-License-Identifier: MIT
/* The plug-in's entry: a frozen GraphDef. */
#include <stdio.h>

#include <triga/importer.h>

#include "tensorflow/walk.h"

/* The steps and tensors that an import may take: these, and so many for each byte up to those. */
#define LEAST_WORK (1 << 19)
#define WORK_PER_BYTE 4
#define MOST_COUNTED_BYTES (1 << 24)

static void add_metadata(struct import *import)
{
	char version[24];

	snprintf(version, sizeof(version), "%" PRId64, import->producer);
	triga_graph_add_metadata(import->graph, "graph_version", version);
}

static void add_outputs(struct import *import, const struct result *result)
{
	if (result->state == STATE_UNSUPPORTED)
		report_unsupported(import);
	for (size_t i = 0; i < result->item_count; i++) {
		if (result->items[i].kind == ITEM_TENSOR)
			triga_graph_add_output(import->graph, result->items[i].value);
		else if (result->items[i].kind == ITEM_COMPLEX)
			vertex_fail(import, result->vertex, -EOPNOTSUPP,
				    "a complex tensor cannot be an output");
	}
}

static void add_graph(struct import *import)
{
	struct vertex *first = import->main.vertices, *end = first + import->main.vertex_count;
	struct scope scope = { import };

	/* The inputs come in the file's order. */
	for (struct vertex *vertex = first; vertex < end; vertex++) {
		if (vertex->needed && role_of(vertex) == ROLE_SOURCE)
			scope_demand(&scope, vertex);
	}
	for (struct vertex *vertex = first; vertex < end; vertex++) {
		if (vertex_is_output(vertex))
			scope_demand(&scope, vertex);
	}
	triga_graph_set_origin(import->graph, NULL, NULL);
	for (struct vertex *vertex = first; vertex < end; vertex++) {
		if (!triga_graph_status(import->graph) && vertex_is_output(vertex))
			add_outputs(import, vertex->result);
	}
	scope_close(&scope);
	if (!triga_graph_output_count(import->graph))
		triga_graph_fail(
			import->graph, -EINVAL,
			"the graph has no outputs: it computes no tensor that is not read");
	else if (!triga_graph_status(import->graph))
		mark_layouts(import->graph);
}

static bool recognise(const struct triga_source *source)
{
	struct wire_span file = { source->data, source->bytes };

	return graphdef_is_binary(file) || graphdef_is_text(file);
}

static int import_source(const struct triga_source *source, struct triga_graph *graph)
{
	struct wire_span file = { source->data, source->bytes };
	size_t counted = file.bytes < MOST_COUNTED_BYTES ? file.bytes : MOST_COUNTED_BYTES;
	struct import import = {
		.graph = graph,
		.main.message = file,
		.most_work = LEAST_WORK + WORK_PER_BYTE * counted,
	};
	int err;

	if (!graphdef_is_binary(file))
		return triga_fail(
			-ENOEXEC,
			"this is a GraphDef as text; use the frozen binary .pb, which tf.io.write_graph() writes with as_text=False");
	err = wire_check(file, graphdef_schema);
	if (err)
		return err;
	import.producer = wire_int(wire_bytes(file, GRAPH_VERSIONS), VERSIONS_PRODUCER, 0);
	triga_graph_set_layout(graph, TRIGA_NHWC);
	add_metadata(&import);
	library_read(&import, wire_bytes(file, GRAPH_LIBRARY));
	if (body_read(&import, &import.main))
		add_graph(&import);
	body_release(&import.main);
	library_release(&import);
	return triga_graph_status(graph);
}

const struct triga_importer *triga_importer_entry(void)
{
	static const struct triga_importer importer = {
		.size = sizeof(importer),
		.abi = TRIGA_IMPORTER_ABI,
		.name = "tensorflow",
		.recognise = recognise,
		.import = import_source,
		.op_name = op_name,
	};

	return &importer;
}

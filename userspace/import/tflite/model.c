// SPDX-License-Identifier: MIT
/* The plug-in's entry: a Model, and the subgraph of it that becomes the graph. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <triga/importer.h>

#include "tflite/import.h"

#define SCHEMA_VERSION 3

/* An input or output. */
struct port {
	int64_t tensor;
	const char *name;
};

/* The inputs or the outputs: those of the subgraph, or a signature's @aliases for them. */
struct ports {
	struct flat_vector tensors;
	struct flat_vector aliases;
	bool by_alias;
};

static size_t port_count(const struct ports *ports)
{
	return ports->by_alias ? ports->aliases.count : ports->tensors.count;
}

static struct port port_at(struct tflite_scope *scope, const struct ports *ports, size_t index)
{
	struct flat_table alias = flat_table_at(ports->aliases, index);
	int64_t tensor = flat_int_at(ports->tensors, index);

	if (ports->by_alias)
		return (struct port){ flat_number(alias, ALIAS_TENSOR, FLAT_U32, 0),
				      flat_string(alias, ALIAS_NAME) };
	return (struct port){ tensor, flat_string(tensor_declaration(scope, tensor), TENSOR_NAME) };
}

/* Names in the file may be empty, or the same. */
static const struct triga_value *name_port(struct triga_graph *graph,
					   const struct triga_value *value, struct port port)
{
	const struct triga_value *holder = triga_graph_find(graph, port.name);
	char name[256];

	if (port.name[0] && !holder)
		return triga_graph_name(graph, value, port.name);
	if (holder == value)
		return value;
	snprintf(name, sizeof(name), "%.200s#%" PRId64, port.name, port.tensor);
	return triga_graph_find(graph, name) ?: triga_graph_name(graph, value, name);
}

/* Converters declare 1 for whatever may vary. That is a usual batch, but no usual size. */
static bool is_usual(const struct triga_shape *declared, const struct triga_shape *dynamic)
{
	for (int axis = 1; axis < declared->rank; axis++) {
		if (dynamic->dims[axis] == TRIGA_UNKNOWN && declared->dims[axis] == 1)
			return false;
	}
	return triga_shape_elements(dynamic) == TRIGA_UNKNOWN && triga_shape_elements(declared) > 0;
}

static void add_input(struct tflite_scope *scope, struct port port)
{
	struct flat_table declaration = tensor_declaration(scope, port.tensor);
	struct triga_shape shape = tensor_shape(scope, declaration, true);
	struct triga_shape usual = tensor_shape(scope, declaration, false);
	enum triga_type type = tensor_type(scope, declaration);
	const struct triga_value *value = triga_graph_add_input(scope->graph, NULL, type, &shape);

	if (value && scope->tensors[port.tensor].value)
		triga_graph_fail(scope->graph, -EINVAL, "it is listed twice");
	value = name_port(scope->graph, value, port);
	if (is_usual(&usual, &shape))
		triga_graph_set_usual_shape(scope->graph, value, &usual);
	tensor_write(scope, port.tensor, (struct tflite_tensor){ value });
	tflite_add_scales(scope, declaration, triga_value_name(value));
}

static void add_output(struct tflite_scope *scope, struct port port)
{
	struct tflite_tensor tensor = tensor_read(scope, port.tensor);
	const struct triga_value *value;

	if (tensor.imaginary || tensor.variable)
		triga_graph_fail(scope->graph, -EOPNOTSUPP,
				 "complex and resource outputs are not supported");
	value = name_port(scope->graph, tensor.value, port);
	triga_graph_add_output(scope->graph, value);
	tflite_add_scales(scope, tensor_declaration(scope, port.tensor), triga_value_name(value));
}

static void add_ports(struct tflite_scope *scope, const struct ports *ports, const char *word,
		      void (*add)(struct tflite_scope *scope, struct port port))
{
	int err = triga_graph_status(scope->graph);

	for (size_t i = 0; !err && i < port_count(ports); i++) {
		struct port port = port_at(scope, ports, i);

		add(scope, port);
		err = triga_graph_status(scope->graph);
		if (err)
			triga_fail_in(err, "%s \"%.600s\"", word, port.name);
	}
}

/* Of tensors with one name, the first has it. */
static void name_inner_tensors(struct tflite_scope *scope)
{
	for (size_t i = 0; i < scope->declared.count && !triga_graph_status(scope->graph); i++) {
		struct tflite_tensor tensor = scope->tensors[i];
		const char *name = flat_string(flat_table_at(scope->declared, i), TENSOR_NAME);

		if (tensor.value && !tensor.imaginary && name[0] &&
		    !triga_graph_find(scope->graph, name))
			triga_graph_name(scope->graph, tensor.value, name);
	}
}

static void add_main(struct tflite_scope *scope, struct flat_table signature)
{
	struct ports inputs = { scope->inputs,
				flat_vector(signature, SIGNATURE_INPUTS, FLAT_OFFSET),
				flat_present(signature) };
	struct ports outputs = { scope->outputs,
				 flat_vector(signature, SIGNATURE_OUTPUTS, FLAT_OFFSET),
				 flat_present(signature) };

	if (!port_count(&outputs))
		triga_graph_fail(scope->graph, -EINVAL, "the graph has no outputs");
	tflite_add_metadata(scope);
	add_ports(scope, &inputs, "input", add_input);
	scope_add_nodes(scope);
	triga_graph_set_origin(scope->graph, NULL, NULL);
	add_ports(scope, &outputs, "output", add_output);
	name_inner_tensors(scope);
	if (!scope->import->stateful)
		return;
	triga_graph_add_metadata(scope->graph, "state", "each run starts from the first state");
	triga_log(TRIGA_LOG_WARNING,
		  "the model writes to variables, but each run starts from their first values");
}

static struct flat_table find_signature(struct tflite_import *import, const char *wanted)
{
	struct flat_vector list = flat_vector(import->model, MODEL_SIGNATURES, FLAT_OFFSET);
	char known[1024] = "none";
	size_t used = 0;

	for (size_t i = 0; i < list.count; i++) {
		struct flat_table signature = flat_table_at(list, i);
		const char *key = flat_string(signature, SIGNATURE_KEY);

		if (!strcmp(key, wanted))
			return signature;
		if (used < sizeof(known))
			used += snprintf(known + used, sizeof(known) - used, "%s\"%.100s\"",
					 used ? ", " : "", key);
	}
	triga_graph_fail(import->graph, -ENOENT,
			 "there is no signature \"%.100s\"; the model has %s", wanted, known);
	return (struct flat_table){ 0 };
}

static void add_model(struct tflite_import *import, const char *wanted)
{
	int64_t version = flat_number(import->model, MODEL_VERSION, FLAT_U32, 0);
	struct flat_table signature = { 0 };
	struct tflite_scope scope;

	if (version != SCHEMA_VERSION)
		triga_graph_fail(import->graph, -EOPNOTSUPP,
				 "the schema's version is %" PRId64 ", but only %d is supported",
				 version, SCHEMA_VERSION);
	import->codes = flat_vector(import->model, MODEL_CODES, FLAT_OFFSET);
	import->subgraphs = flat_vector(import->model, MODEL_SUBGRAPHS, FLAT_OFFSET);
	tflite_check_ops(import);
	if (wanted)
		signature = find_signature(import, wanted);
	triga_graph_set_layout(import->graph, TRIGA_NHWC);
	if (scope_enter(&scope, import, flat_number(signature, SIGNATURE_SUBGRAPH, FLAT_U32, 0)))
		add_main(&scope, signature);
	scope_leave(&scope);
}

static bool recognise(const struct triga_source *source)
{
	return source->bytes >= 8 && !memcmp((const char *)source->data + 4, "TFL3", 4);
}

static int import_source(const struct triga_source *source, struct triga_graph *graph)
{
	struct tflite_import import = { .graph = graph };

	import.model =
		flat_open(&import.file, (struct wire_span){ source->data, source->bytes }, graph);
	add_model(&import, source->signature);
	while (import.variables) {
		struct tflite_variable *variable = import.variables;

		import.variables = variable->next;
		free(variable);
	}
	free(import.ops);
	return triga_graph_status(graph);
}

const struct triga_importer *triga_importer_entry(void)
{
	static const struct triga_importer importer = {
		.size = sizeof(importer),
		.abi = TRIGA_IMPORTER_ABI,
		.flags = TRIGA_IMPORTER_SIGNATURES,
		.name = "tflite",
		.recognise = recognise,
		.import = import_source,
		.op_name = tflite_op_name,
	};

	return &importer;
}

// SPDX-License-Identifier: MIT
/* triga inspect: what a model takes, gives and is made of. */
#include <stdlib.h>

#include <triga/flow.h>

#include "compiled.h"
#include "dot.h"
#include "table.h"
#include "text.h"
#include "workload.h"

#define SHOWN_LABELS 10
#define SHOWN_BYTES 200

/* What the outputs depend on. */
struct census {
	uint64_t parameters;
	uint64_t parameter_bytes;
	uint64_t flops;
	bool flops_known;
};

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static void mark_live(const struct triga_value *value, const struct triga_value **live,
		      struct census *census)
{
	if (!value)
		return;
	live[triga_value_index(value)] = value;
	if (triga_shape_elements(triga_value_shape(value)) == TRIGA_UNKNOWN)
		census->flops_known = false;
}

static bool is_live(const struct triga_node *node, const struct triga_value *const *live)
{
	for (size_t i = 0; i < triga_node_output_count(node); i++) {
		if (live[triga_value_index(triga_node_output(node, i))])
			return true;
	}
	return false;
}

/*
 * Weights that two nodes share may have been rearranged for each, and then only their
 * ids match. Small constants have the id of their content, which proves no sharing.
 */
static uint64_t identity_of(const struct triga_value *value)
{
	if (triga_value_is_constant(value) && !triga_value_peek(value))
		return triga_value_id(value);
	return value ? triga_value_index(value) + 1 : 0;
}

static int compare_values(const void *left, const void *right)
{
	uint64_t a = identity_of(*(const struct triga_value *const *)left);
	uint64_t b = identity_of(*(const struct triga_value *const *)right);

	return (a > b) - (a < b);
}

static void count_parameters(const struct triga_value **values, size_t count, struct census *census)
{
	qsort(values, count, sizeof(void *), compare_values);
	for (size_t i = 0; i < count; i++) {
		if (!triga_value_is_constant(values[i]) ||
		    (i && !compare_values(&values[i - 1], &values[i])))
			continue;
		census->parameters += triga_shape_elements(triga_value_shape(values[i]));
		census->parameter_bytes += triga_value_bytes(values[i]);
	}
}

static int take_census(const struct triga_graph *graph, struct census *census)
{
	size_t count = triga_graph_value_count(graph);
	const struct triga_value **live = calloc(count + 1, sizeof(void *));

	if (!live)
		return fail_no_memory();
	*census = (struct census){ .flops_known = true };
	for (size_t i = 0; i < triga_graph_output_count(graph); i++)
		mark_live(triga_graph_output(graph, i), live, census);
	for (size_t i = triga_graph_node_count(graph); i-- > 0;) {
		const struct triga_node *node = triga_graph_node(graph, i);

		if (!is_live(node, live))
			continue;
		for (size_t input = 0; input < triga_node_input_count(node); input++)
			mark_live(triga_node_input(node, input), live, census);
		census->flops = add_saturating(census->flops, triga_node_flops(node));
		/* How often a node in a branch or a loop runs depends on data. */
		if (triga_node_block(node))
			census->flops_known = false;
	}
	count_parameters(live, count, census);
	free(live);
	return 0;
}

static void count_planned_flops(const struct workload *workload, struct census *census)
{
	census->flops = 0;
	census->flops_known = workload_is_planned(workload);
	for (size_t i = 0; i < triga_session_step_count(workload->session); i++)
		census->flops = add_saturating(
			census->flops, triga_step_flops(triga_session_step(workload->session, i)));
}

/* @tensor, unless NULL, has the shape that follows from --shape. */
static json_t *describe_port(const struct triga_value *value, const struct triga_tensor *tensor)
{
	const struct triga_shape *shape = tensor ? triga_tensor_shape(tensor) :
						   triga_value_shape(value);
	json_t *dims = report_shape(shape);
	json_t *port = json_object();
	bool failed = false;

	for (int axis = 0; axis < shape->rank; axis++) {
		const char *name = triga_value_dim_name(value, axis);

		if (name && shape->dims[axis] == TRIGA_UNKNOWN)
			failed |= json_array_set_new(dims, axis, report_text(name)) != 0;
	}
	report_set(&port, "name", report_text(triga_value_name(value)));
	report_set(&port, "type",
		   failed ? NULL : report_text(triga_type_name(triga_value_type(value))));
	report_set(&port, "shape", dims);
	return port;
}

static void describe_ports(const struct workload *workload, json_t **report)
{
	const struct triga_graph *graph = triga_model_graph(workload->model);
	struct triga_session *session = workload->session;
	json_t *outputs = json_array();
	json_t *inputs = json_array();

	for (size_t i = 0; i < triga_graph_input_count(graph); i++)
		report_append(&inputs,
			      describe_port(triga_graph_input(graph, i),
					    session ? triga_session_input_at(session, i) : NULL));
	for (size_t i = 0; i < triga_graph_output_count(graph); i++)
		report_append(&outputs,
			      describe_port(triga_graph_output(graph, i),
					    session ? triga_session_output_at(session, i) : NULL));
	report_set(report, "inputs", inputs);
	report_set(report, "outputs", outputs);
}

/* A list and not an object, since keys may repeat. */
static json_t *describe_metadata(const struct triga_graph *graph)
{
	json_t *list = json_array();
	const char *text;
	const char *key;

	for (size_t i = 0; triga_graph_metadata(graph, i, &key, &text); i++) {
		json_t *pair = json_object();

		report_set(&pair, "key", report_text(key));
		report_set(&pair, "value", report_text(text));
		report_append(&list, pair);
	}
	return list;
}

static json_t *describe_labels(const struct triga_model *model)
{
	json_t *list = json_array();

	for (size_t i = 0; i < triga_model_label_count(model); i++)
		report_append(&list, report_text(triga_model_label(model, i)));
	return list;
}

/* The nodes that come from one node of the file count once. */
static void describe_ops(const struct triga_graph *graph, json_t **report)
{
	static const char *const no_sums[] = { NULL };
	const struct triga_node *node;
	size_t sources = 1;
	json_t *rows;
	bool *seen;

	for (size_t i = 0; (node = triga_graph_node(graph, i)); i++) {
		if (triga_node_source_index(node) >= sources)
			sources = triga_node_source_index(node) + 1;
	}
	seen = calloc(sources, sizeof(*seen));
	rows = seen ? json_array() : NULL;
	for (size_t i = 0; seen && (node = triga_graph_node(graph, i)); i++) {
		json_t *row;

		if (seen[triga_node_source_index(node)])
			continue;
		seen[triga_node_source_index(node)] = true;
		row = json_object();
		report_set(&row, "type", report_text(triga_node_source_type(node)));
		report_append(&rows, row);
	}
	report_set(report, "nodes", report_count(json_array_size(rows)));
	report_set(report, "ops", report_totals(rows, "type", no_sums, "nodes"));
	json_decref(rows);
	free(seen);
}

static json_t *describe_model(const struct workload *workload, const struct census *census)
{
	const struct triga_graph *graph = triga_model_graph(workload->model);
	json_t *report = json_object();

	report_set(&report, "model", report_text(triga_model_name(workload->model)));
	report_set(&report, "format", report_text(triga_model_format(workload->model)));
	report_set(&report, "metadata", describe_metadata(graph));
	report_set(&report, "labels", describe_labels(workload->model));
	describe_ports(workload, &report);
	describe_ops(graph, &report);
	report_set(&report, "compiled", compiled_describe(workload->model));
	report_set(&report, "parameters", report_count(census->parameters));
	report_set(&report, "parameter_bytes", report_count(census->parameter_bytes));
	report_set(&report, "flops",
		   census->flops_known ? report_count(census->flops) : json_null());
	return report;
}

static void print_ports(const json_t *report, const char *key, const char *title)
{
	const struct column columns[] = {
		{ title, "name", CELL_TEXT },
		{ "TYPE", "type", CELL_TEXT },
		{ "SHAPE", "shape", CELL_SHAPE },
		{ 0 },
	};

	table_print_section(report, key, columns);
}

static void print_labels(const json_t *labels)
{
	size_t count = json_array_size(labels);

	if (!count)
		return;
	printf("\n%zu classes: ", count);
	for (size_t i = 0; i < count && i < SHOWN_LABELS; i++) {
		fputs(i ? ", " : "", stdout);
		text_print(stdout, json_string_value(json_array_get(labels, i)));
	}
	puts(count > SHOWN_LABELS ? ", ... (--json has all)" : "");
}

/* A list of classes, say, is too long for a table. */
static void shorten_metadata(const json_t *pairs)
{
	for (size_t i = 0; i < json_array_size(pairs); i++) {
		json_t *value = json_object_get(json_array_get(pairs, i), "value");
		const char *text = json_string_value(value);
		char start[SHOWN_BYTES + sizeof("...")];
		int length = SHOWN_BYTES;

		if (json_string_length(value) < sizeof(start))
			continue;
		while (!text_character_bytes(text + length))
			length--;
		snprintf(start, sizeof(start), "%.*s...", length, text);
		json_string_set(value, start);
	}
}

static void print_model(const json_t *report)
{
	static const struct column fields[] = {
		{ "model", "model", CELL_TEXT },
		{ "format", "format", CELL_TEXT },
		{ "nodes", "nodes", CELL_INTEGER },
		{ "parameters", "parameters", CELL_COUNT },
		{ "their size", "parameter_bytes", CELL_BYTES },
		{ "FLOPs", "flops", CELL_COUNT },
		{ 0 },
	};
	static const struct column ops[] = {
		{ "OP", "name", CELL_TEXT },
		{ "NODES", "nodes", CELL_INTEGER },
		{ 0 },
	};
	static const struct column metadata[] = {
		{ "METADATA", "key", CELL_TEXT },
		{ "VALUE", "value", CELL_TEXT },
		{ 0 },
	};

	table_print_fields(report, fields);
	if (json_is_null(json_object_get(report, "flops")))
		puts("FLOPs depend on dynamic dimensions, which --shape sets, or on data.");
	print_ports(report, "inputs", "INPUT");
	print_ports(report, "outputs", "OUTPUT");
	table_print_section(report, "ops", ops);
	compiled_print(report);
	shorten_metadata(json_object_get(report, "metadata"));
	table_print_section(report, "metadata", metadata);
	print_labels(json_object_get(report, "labels"));
}

static int report_model(struct workload *workload)
{
	struct census census;
	int err = take_census(triga_model_graph(workload->model), &census);

	if (err)
		return err;
	if (workload->session)
		count_planned_flops(workload, &census);
	return report_print(describe_model(workload, &census), workload->args->json, print_model);
}

static bool has_usual_shapes(const struct triga_graph *graph)
{
	bool any = false;

	for (size_t i = 0; i < triga_graph_input_count(graph); i++) {
		const struct triga_value *input = triga_graph_input(graph, i);

		if (triga_value_usual_shape(input))
			any = true;
		else if (triga_shape_elements(triga_value_shape(input)) == TRIGA_UNKNOWN)
			return false;
	}
	return any;
}

/* Only shapes that are given or usual need a session. Usual ones may be mere placeholders. */
static int plan_shapes(struct workload *workload)
{
	bool given = workload->args->shapes.count;
	int err;

	if (!given && !has_usual_shapes(triga_model_graph(workload->model)))
		return 0;
	err = workload_start(workload);
	if (err)
		return err;
	err = feeds_prepare(workload);
	if (err && !given) {
		triga_log(TRIGA_LOG_WARNING, "the shapes in the file do not fit: %s",
			  triga_error());
		triga_session_destroy(workload->session);
		workload->session = NULL;
	}
	return given ? err : 0;
}

static int inspect(const struct args *theirs)
{
	struct args args = *theirs;
	struct workload workload = { .args = &args };
	int err;

	args.model.verify = true;
	args.session.no_cache = true;
	args.runtime.devices = args.runtime.devices ?: "cpu";
	err = triga_model_open(args.operand, &args.model, &workload.model);
	if (!err && args.dot)
		err = dot_print(triga_model_graph(workload.model));
	else if (!err)
		err = plan_shapes(&workload) ?: report_model(&workload);
	workload_close(&workload);
	return err;
}

const struct command inspect_command = {
	.name = "inspect",
	.synopsis = "MODEL [--json | --dot] [FLAG]...",
	.summary = "show a model's inputs, outputs, ops and size",
	.details = "Shows the inputs, outputs, ops, parameters, FLOPs and metadata of MODEL. With\n"
		   "--shape it plans the model, to work out the shapes and FLOPs that follow.\n",
	.examples = "  triga inspect net.onnx\n"
		    "  triga inspect detector.onnx --shape 1x3x480x640 --json\n"
		    "  triga inspect net.onnx --dot | dot -Tsvg > net.svg\n",
	.flags = FLAGS_JSON | FLAGS_DOT | FLAGS_SESSION,
	.operand = "MODEL",
	.run = inspect,
};

// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "compiled.h"
#include "table.h"
#include "text.h"

struct census {
	size_t programs;
	size_t other_nodes;
	const struct triga_value *code; /* of the last program */
};

/* A program has a node for each output. */
static struct census take_census(const struct triga_graph *graph)
{
	const struct triga_node *node;
	struct census census = { 0 };

	for (size_t i = 0; graph && (node = triga_graph_node(graph, i)); i++) {
		const struct triga_program_attrs *attrs = triga_node_attrs(node);

		if (triga_node_op(node) != TRIGA_OP_PROGRAM) {
			census.other_nodes++;
		} else if (!attrs->output) {
			census.programs++;
			census.code = triga_node_input(node, TRIGA_PROGRAM_CODE);
		}
	}
	return census;
}

json_t *compiled_describe(const struct triga_model *model)
{
	static const char *const precisions[] = { "normal", "high", "low" };
	struct triga_compiled form = { .size = sizeof(form) };
	json_t *rows = json_array();

	for (size_t i = 0; !triga_model_compiled(model, i, &form); i++) {
		struct census census = take_census(form.graph);
		json_t *row = json_object();

		report_set(&row, "device", report_text(form.device));
		report_set(&row, "target", report_text(form.target));
		report_set(&row, "precision",
			   report_text(form.graph ? precisions[form.precision] : ""));
		report_set(&row, "programs", report_count(census.programs));
		report_set(&row, "other_nodes", report_count(census.other_nodes));
		report_set(&row, "bytes", report_count(form.bytes));
		report_set(&row, "problem", form.graph ? json_null() : report_text(form.problem));
		report_append(&rows, row);
	}
	return rows;
}

void compiled_print(const json_t *report)
{
	static const struct column columns[] = {
		{ "COMPILED FOR", "device", CELL_TEXT },
		{ "TARGET", "target", CELL_TEXT },
		{ "PRECISION", "precision", CELL_TEXT },
		{ "PROGRAMS", "programs", CELL_INTEGER },
		{ "OTHER NODES", "other_nodes", CELL_INTEGER },
		{ "SIZE", "bytes", CELL_BYTES },
		{ 0 },
	};
	const json_t *rows = json_object_get(report, "compiled");

	table_print_section(report, "compiled", columns);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *problem = json_object_get(json_array_get(rows, i), "problem");

		if (json_is_string(problem)) {
			printf("Compiled form %zu cannot be used: ", i);
			text_print(stdout, json_string_value(problem));
			putchar('\n');
		}
	}
}

const struct triga_value *compiled_sole_program(const struct triga_graph *graph)
{
	struct census census = take_census(graph);

	if (census.programs == 1 && !census.other_nodes)
		return census.code;
	triga_fail(-EINVAL, "a blob is one program, but the model needs %zu, and %zu other nodes",
		   census.programs, census.other_nodes);
	return NULL;
}

// SPDX-License-Identifier: MIT
/*
 * triga compare: each layer's error against the reference.
 *
 * Few devices can show inner tensors to a callback, so every named tensor is made an output.
 * That prevents fusion, so the model's outputs are also compared in a session as `run` has it.
 */
#include <math.h>
#include <stdlib.h>

#include "table.h"
#include "text.h"
#include "workload.h"

#define TOLERANCE_FLOAT32 1e-3
#define TOLERANCE_LOW 2e-2

struct comparison {
	struct workload workload;
	const struct triga_graph *graph;
	const char **names; /* of the layers, in order; NULL-terminated */
	struct triga_session *layers;
	struct triga_session *reference; /* its outputs are those of both other sessions */
	double tolerance;
};

static bool is_fed(const struct workload *workload, const struct triga_value *value)
{
	for (const char **name = workload->inner_names; *name; name++) {
		if (!strcmp(*name, triga_value_name(value)))
			return true;
	}
	return false;
}

static void mark_needed(const struct comparison *comparison, bool *needed)
{
	const struct workload *workload = &comparison->workload;

	for (size_t i = 0; i < triga_session_output_count(workload->session); i++) {
		const char *name = triga_tensor_name(triga_session_output_at(workload->session, i));

		needed[triga_value_index(triga_graph_find(comparison->graph, name))] = true;
	}
	for (size_t n = triga_graph_node_count(comparison->graph); n-- > 0;) {
		const struct triga_node *node = triga_graph_node(comparison->graph, n);
		bool runs = false;

		for (size_t i = 0; i < triga_node_output_count(node); i++)
			runs |= needed[triga_value_index(triga_node_output(node, i))];
		for (size_t i = 0; runs && i < triga_node_input_count(node); i++) {
			const struct triga_value *value = triga_node_input(node, i);

			if (triga_value_producer(value) && !is_fed(workload, value))
				needed[triga_value_index(value)] = true;
		}
	}
}

/* The named values that the wanted outputs depend on, and those outputs. */
static int list_layers(struct comparison *comparison)
{
	size_t values = triga_graph_value_count(comparison->graph);
	bool *needed = calloc(values + 1, sizeof(*needed));
	size_t count = 0;

	comparison->names = calloc(values + 1, sizeof(*comparison->names));
	if (!needed || !comparison->names) {
		free(needed);
		return fail_no_memory();
	}
	mark_needed(comparison, needed);
	for (size_t i = 0; i < values; i++) {
		const char *name = triga_value_name(triga_graph_value(comparison->graph, i));

		if (needed[i] && name[0])
			comparison->names[count++] = name;
	}
	free(needed);
	return 0;
}

static int run_session(const struct workload *workload, struct triga_session *session)
{
	int err = feeds_write(workload, session);

	return err ? err : triga_session_run(session);
}

static int run_all(struct comparison *comparison)
{
	const struct workload *workload = &comparison->workload;
	struct triga_session_options options = workload->args->session;
	int err;

	options.runtime = triga_session_runtime(workload->session);
	options.inputs = workload->inner_names[0] ? workload->inner_names : NULL;
	options.outputs = comparison->names;
	err = run_session(workload, workload->session);
	if (!err)
		err = triga_session_create(workload->model, &options, &comparison->layers);
	if (!err)
		err = run_session(workload, comparison->layers);
	if (err)
		return err;
	err = triga_session_create(
		workload->model,
		TRIGA_OPTIONS(triga_session_options, .inputs = options.inputs,
			      .outputs = options.outputs,
			      .runtime_options =
				      TRIGA_OPTIONS(triga_runtime_options, .devices = "reference")),
		&comparison->reference);
	if (!err)
		err = run_session(workload, comparison->reference);
	return err ? triga_fail_in(err, "on the reference") : 0;
}

static bool is_low_precision(const struct triga_runtime *runtime, const char *device)
{
	struct triga_device_info info = { .size = sizeof(info) };

	for (unsigned int i = 0; !triga_runtime_device(runtime, i, &info); i++) {
		if (!strcmp(info.name, device))
			return info.flags & TRIGA_DEVICE_LOW_PRECISION;
	}
	return false;
}

static bool has_short_floats(const struct triga_step *step)
{
	enum triga_type type = triga_tensor_type(triga_step_output(step, 0));

	return type == TRIGA_FLOAT16 || type == TRIGA_BFLOAT16;
}

static double default_tolerance(const struct comparison *comparison)
{
	const struct triga_runtime *runtime = triga_session_runtime(comparison->layers);

	if (comparison->workload.args->session.precision == TRIGA_PRECISION_LOW)
		return TOLERANCE_LOW;
	for (size_t i = 0; i < triga_session_step_count(comparison->layers); i++) {
		const struct triga_step *step = triga_session_step(comparison->layers, i);

		if (has_short_floats(step) || is_low_precision(runtime, triga_step_device(step)))
			return TOLERANCE_LOW;
	}
	return TOLERANCE_FLOAT32;
}

/* That of the heaviest step that comes from the layer's node; "" if it needs none. */
static const char *device_of(struct triga_session *session, const struct triga_value *value)
{
	const struct triga_node *node = triga_value_producer(value);
	const struct triga_step *found = NULL;

	for (size_t i = 0; node && i < triga_session_step_count(session); i++) {
		const struct triga_step *step = triga_session_step(session, i);
		const char *written = triga_tensor_name(triga_step_output(step, 0));

		if ((!strcmp(triga_step_name(step), triga_node_name(node)) ||
		     !strcmp(written, triga_value_name(value))) &&
		    (!found || triga_step_flops(step) > triga_step_flops(found)))
			found = step;
	}
	return found ? triga_step_device(found) : "";
}

/* Sets the largest difference, and the largest finite magnitude in @expected. */
static int measure(const struct triga_tensor *tensor, const struct triga_tensor *truth,
		   double *difference, double *peak)
{
	struct array got = { 0 }, expected = { 0 };
	int err = array_numbers_from_tensor(&got, tensor);
	size_t count = 0;

	if (!err)
		err = array_numbers_from_tensor(&expected, truth);
	if (!err && triga_shape_equal(&got.shape, &expected.shape))
		count = array_count(&expected);
	else
		*difference = INFINITY;
	for (size_t i = 0; i < count; i++) {
		double number = array_number(&expected, i);

		*difference = fmax(*difference, array_distance(&got, &expected, i));
		*peak = isfinite(number) ? fmax(*peak, fabs(number)) : *peak;
	}
	array_release(&got);
	array_release(&expected);
	return err;
}

static int add_rows(const struct comparison *comparison, struct triga_session *session,
		    json_t **rows)
{
	for (size_t i = 0; i < triga_session_output_count(session); i++) {
		const struct triga_tensor *tensor = triga_session_output_at(session, i);
		const char *name = triga_tensor_name(tensor);
		const struct triga_value *value = triga_graph_find(comparison->graph, name);
		const struct triga_node *node = triga_value_producer(value);
		double difference = 0, peak = 0, error;
		int err = measure(tensor, triga_session_output(comparison->reference, name),
				  &difference, &peak);

		if (err)
			return err;
		error = peak > 0 ? difference / peak : difference;
		report_append(rows,
			      json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "name",
					report_text(name), "node",
					report_text(node ? triga_node_name(node) : ""), "type",
					report_text(node ? triga_node_source_type(node) : ""),
					"device", report_text(device_of(session, value)), "shape",
					report_shape(triga_tensor_shape(tensor)), "difference",
					report_real(difference), "error", report_real(error),
					"drifts", error > comparison->tolerance));
	}
	return 0;
}

static json_t *first_drift(const json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		if (json_is_true(json_object_get(json_array_get(rows, i), "drifts")))
			return json_array_get(rows, i);
	}
	return NULL;
}

static void print_report(const json_t *report)
{
	struct column columns[] = {
		{ "LAYER", "name", CELL_TEXT },
		{ "TYPE", "type", CELL_TEXT },
		{ "DEVICE", "device", CELL_TEXT },
		{ "SHAPE", "shape", CELL_SHAPE },
		{ "DIFFERENCE", "difference", CELL_SMALL },
		{ "ERROR", "error", CELL_SMALL },
		{ "DRIFTS", "drifts", CELL_YES_NO },
		{ 0 },
	};

	table_print(json_object_get(report, "layers"), columns);
	columns[0].title = "OUTPUT";
	table_print_section(report, "outputs", columns);
	if (json_is_null(json_object_get(report, "first_drift")))
		printf("\nNo error is over %g.\n", report_number(report, "tolerance"));
}

static int fail_for_drift(const struct comparison *comparison, const json_t *row, bool is_layer)
{
	const char *name = json_string_value(json_object_get(row, "name"));
	const char *node = json_string_value(json_object_get(row, "node"));
	const char *device = json_string_value(json_object_get(row, "device"));
	const json_t *error = json_object_get(row, "error");

	if (is_layer)
		triga_fail(-EDOM, "the first layer to drift is \"%s\" (%s%s%s%s%s)", name,
			   json_string_value(json_object_get(row, "type")), *node ? " node " : "",
			   node, *device ? " on " : "", device);
	else
		triga_fail(-EDOM,
			   "no layer drifts alone, but output \"%s\" does when they are fused",
			   name);
	if (json_is_null(error))
		return fail_more(": it differs in shape, or in a NaN or an infinity");
	return fail_more(": its error is %.3g, and the tolerance %g", json_number_value(error),
			 comparison->tolerance);
}

static int present(const struct comparison *comparison)
{
	const struct args *args = comparison->workload.args;
	json_t *layers = json_array(), *outputs = json_array();
	int err = add_rows(comparison, comparison->layers, &layers);
	json_t *drift, *report;

	if (!err)
		err = add_rows(comparison, comparison->workload.session, &outputs);
	drift = first_drift(layers) ? first_drift(layers) : first_drift(outputs);
	if (!err) {
		report = json_pack("{s:o, s:f, s:O, s:O, s:O?}", "model",
				   report_text(args->operand), "tolerance", comparison->tolerance,
				   "layers", layers, "outputs", outputs, "first_drift",
				   json_object_get(drift, "name"));
		err = report_print(report, args->json, print_report);
		fflush(stdout);
	}
	if (!err && drift)
		err = triga_fail_in(fail_for_drift(comparison, drift, first_drift(layers)), "%s",
				    args->operand);
	json_decref(layers);
	json_decref(outputs);
	return err;
}

static int compare(const struct args *given)
{
	struct comparison comparison = { .tolerance = given->tolerance };
	struct args args = *given;
	int err;

	/* A device that is named is to be tested, even if the CPU is faster. */
	if (args.runtime.devices && !args.mix_given)
		args.session.mix = TRIGA_MIX_ORDER;
	err = workload_open(&comparison.workload, &args);
	if (!err) {
		comparison.graph = triga_model_graph(comparison.workload.model);
		err = feeds_load(&comparison.workload, MISSING_GETS_DATA);
	}
	if (!err)
		err = list_layers(&comparison);
	if (!err)
		err = run_all(&comparison);
	if (!err && !comparison.tolerance)
		comparison.tolerance = default_tolerance(&comparison);
	if (!err)
		err = present(&comparison);
	triga_session_destroy(comparison.reference);
	triga_session_destroy(comparison.layers);
	workload_close(&comparison.workload);
	free(comparison.names);
	return err;
}

const struct command compare_command = {
	.name = "compare",
	.synopsis = "MODEL [-i [NAME=]FILE]... [--devices LIST] [FLAG]...",
	.summary = "find the first layer where a device drifts from the reference",
	.details =
		"Runs MODEL on the devices and on the reference, and prints each layer's error:\n"
		"its largest difference over the reference's largest magnitude. It fails if\n"
		"one is over the tolerance. An input without a file gets seeded data.\n",
	.examples = "  triga compare net.onnx --devices npu-sim\n"
		    "  triga compare net.onnx -i x.npy --devices my-npu --tolerance 5e-3 --json\n",
	.flags = FLAGS_INPUT | FLAGS_COMPARE | FLAGS_JSON | FLAGS_IMAGE | FLAGS_FRAME |
		 FLAGS_SESSION,
	.operand = "MODEL",
	.run = compare,
};

// SPDX-License-Identifier: MIT
/* triga quantize: a model with narrow weights and tensors, and a report of what that costs. */
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "destination.h"
#include "quantize_samples.h"
#include "table.h"
#include "text.h"

#define TERMINAL_PERIOD_MS 100
#define LOG_PERIOD_MS 5000

struct quantizing {
	struct args args;
	struct workload workload;
	struct sample_set set;
	char folder[PATH_MAX]; /* the name of a sample of several files */
	double shown_ms;
	bool line_open;
};

static size_t row_of(const struct quantizing *work, size_t index)
{
	return index * work->set.count / work->args.quantize.sample_count;
}

static int give_sample(void *user, size_t index, struct triga_session *session)
{
	struct quantizing *work = user;
	int err = sample_set_write(&work->set, row_of(work, index), session);

	work->args.given &= ~FLAGS_IMAGE; /* the first sample has been checked for an image */
	return err;
}

static const char *name_sample(void *user, size_t index)
{
	struct quantizing *work = user;
	const char *path = work->set.paths[row_of(work, index) * work->set.open_count];

	if (work->set.open_count == 1)
		return path;
	snprintf(work->folder, sizeof(work->folder), "%s", path);
	return dirname(work->folder);
}

/* On a terminal a stage has one line, which changes. */
static int show_progress(void *user, const char *stage, size_t done, size_t total)
{
	struct quantizing *work = user;
	bool in_place = isatty(STDERR_FILENO);

	if (done < total &&
	    now_ms() - work->shown_ms < (in_place ? TERMINAL_PERIOD_MS : LOG_PERIOD_MS))
		return 0;
	work->shown_ms = now_ms();
	work->line_open = in_place && done < total;
	fprintf(stderr, "%striga: %s: %zu/%zu%s", in_place ? "\r" : "", stage, done, total,
		work->line_open ? "" : "\n");
	fflush(stderr);
	return 0;
}

static int open_samples(struct quantizing *work)
{
	struct args *args = &work->args;
	int err = workload_start(&work->workload) ?:
			  sample_set_open(&work->set, &work->workload, args->folder);

	if (err)
		return err;
	/* A set may have both images and arrays. */
	if (work->set.has_images)
		args->given &= ~FLAGS_IMAGE;
	args->quantize.sample = give_sample;
	args->quantize.sample_name = name_sample;
	args->quantize.sample_count =
		args->samples && args->samples < work->set.count ? args->samples : work->set.count;
	return 0;
}

static json_t *report_layer(const struct triga_quantize_layer *layer)
{
	return json_pack("{s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:o, s:s}", "name",
			 report_text(layer->name), "type", report_text(layer->type), "weights",
			 triga_type_name(layer->weights_type), "input",
			 triga_type_name(layer->input_type), "parameters",
			 report_count(layer->weight_count), "weight_error",
			 report_real(layer->weight_error), "error", report_real(layer->error),
			 "sensitivity", report_real(layer->sensitivity), "reason", layer->reason);
}

static void print_report(const json_t *report)
{
	static const struct column columns[] = {
		{ "LAYER", "name", CELL_TEXT },
		{ "TYPE", "type", CELL_TEXT },
		{ "WEIGHTS", "weights", CELL_TEXT },
		{ "INPUT", "input", CELL_TEXT },
		{ "WEIGHT ERROR", "weight_error", CELL_SMALL },
		{ "ERROR", "error", CELL_SMALL },
		{ "SENSITIVITY", "sensitivity", CELL_SMALL },
		{ "WIDER BECAUSE", "reason", CELL_TEXT },
		{ 0 },
	};
	static const struct column fields[] = {
		{ "file", "file", CELL_TEXT },
		{ "size", "bytes", CELL_BYTES },
		{ "samples", "samples", CELL_INTEGER },
		{ "layers in integers", "integer_layers", CELL_INTEGER },
		{ "layers in float", "float_layers", CELL_INTEGER },
		{ "output error", "error", CELL_SMALL },
		{ "budget", "max_error", CELL_SMALL },
		{ 0 },
	};
	const json_t *notes = json_object_get(report, "notes");

	table_print(json_object_get(report, "layers"), columns);
	putchar('\n');
	table_print_fields(report, fields);
	for (size_t i = 0; i < json_array_size(notes); i++)
		printf("%s%s\n", i ? "" : "\n", json_string_value(json_array_get(notes, i)));
}

static json_t *report_notes(const struct args *args, double error, size_t integer_layers)
{
	json_t *notes = json_array();
	const char *note = NULL;

	if (!args->folder)
		note = "The outputs were not checked, and may be far off; --calibrate checks them.";
	else if (isnan(error))
		note = "The outputs were not checked: these samples give nothing to compare.";
	else if (isinf(error))
		note = "The error is infinite: an output has stopped being finite, or all zeros.";
	if (note)
		report_append(&notes, json_string(note));
	if (args->quantize.mode == TRIGA_QUANTIZE_INT8 && !integer_layers)
		report_append(
			&notes,
			json_string(
				"No layer computes in integers: only weights have become narrow."));
	return notes;
}

static int present(const struct args *args, const struct triga_quantize_report *findings)
{
	json_t *layers = json_array();
	size_t float_layers = 0, integer_layers = 0;
	struct stat status;

	for (size_t i = 0; i < findings->layer_count; i++) {
		report_append(&layers, report_layer(findings->layers[i]));
		float_layers += findings->layers[i]->weights_type == TRIGA_FLOAT32;
		integer_layers += findings->layers[i]->input_type == TRIGA_INT8 ||
				  findings->layers[i]->input_type == TRIGA_UINT8;
	}
	if (stat(args->file, &status))
		status.st_size = 0;
	return report_print(
		json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "model",
			  report_text(args->operand), "file", report_text(args->file), "bytes",
			  report_count(status.st_size), "samples",
			  report_count(args->quantize.sample_count), "integer_layers",
			  report_count(integer_layers), "float_layers", report_count(float_layers),
			  "error", report_real(findings->error), "max_error",
			  report_real(findings->max_error), "notes",
			  report_notes(args, findings->error, integer_layers), "layers", layers),
		args->json, print_report);
}

static int write_quantised(struct quantizing *work)
{
	struct triga_quantize_report *findings;
	struct triga_model *result;
	int err = triga_model_quantize(work->workload.model, &work->args.quantize, &result,
				       &findings);

	if (work->line_open)
		fputc('\n', stderr);
	if (err == -ERANGE)
		return fail_more("; raise --max-error, or choose another --mode or --method");
	if (err)
		return err;
	err = triga_model_save(result, work->args.file, NULL) ?: present(&work->args, findings);
	triga_quantize_report_destroy(findings);
	triga_model_destroy(result);
	return err;
}

static int quantize(const struct args *given)
{
	struct quantizing work = { .args = *given, .shown_ms = now_ms() };
	struct args *args = &work.args;
	int err = triga_model_open(args->operand, &args->model, &work.workload.model);

	work.workload.args = args;
	args->runtime.devices = "cpu";
	args->runtime.threads = 1;
	args->quantize.keep_float = args->keep_float.items;
	args->quantize.progress = show_progress;
	args->quantize.user = &work;
	if (!args->folder)
		args->quantize.threads = 0; /* one does the work, which is within any bound */
	if (!err)
		err = destination_check(args);
	if (!err && args->folder)
		err = open_samples(&work);
	if (!err)
		err = write_quantised(&work);
	sample_set_close(&work.set);
	workload_close(&work.workload);
	return err;
}

static int check_without_samples(const struct args *args)
{
	const struct triga_quantize_options *options = &args->quantize;
	char image_flags[256] = "";
	const char *flag = NULL;

	args_spell(args, FLAGS_IMAGE, image_flags, sizeof(image_flags));
	image_flags[strcspn(image_flags, "=")] = '\0';
	if (options->mode == TRIGA_QUANTIZE_INT8)
		return triga_fail(-EINVAL, "int8 needs --calibrate DIR; the other modes do not");
	if (args->inputs.count)
		flag = "--input";
	else if (args->samples)
		flag = "--samples";
	else if (options->max_error > 0 && isfinite(options->max_error))
		flag = "--max-error";
	else if (options->no_bias_correction)
		flag = "--no-bias-correction";
	else if (image_flags[0])
		flag = image_flags + 1;
	return flag ? triga_fail(-EINVAL, "%s needs --calibrate", flag) : 0;
}

static int check_usage(const struct args *args)
{
	const struct triga_quantize_options *options = &args->quantize;
	int err = args->folder ? 0 : check_without_samples(args);

	if (err)
		return err;
	if (options->method && options->mode != TRIGA_QUANTIZE_INT8)
		return triga_fail(-EINVAL, "--method needs --mode int8");
	if (options->devices && options->mode != TRIGA_QUANTIZE_INT8)
		return triga_fail(-EINVAL, "--devices needs --mode int8");
	if (options->percentile > 0 && options->method != TRIGA_CALIBRATION_PERCENTILE)
		return triga_fail(-EINVAL, "--percentile needs --method percentile");
	if (options->block_size && options->mode != TRIGA_QUANTIZE_WEIGHTS_INT4)
		return triga_fail(-EINVAL, "--block-size needs --mode weights-int4");
	return 0;
}

const struct command quantize_command = {
	.name = "quantize",
	.synopsis = "MODEL [--calibrate DIR] -o OUT.triga [FLAG]...",
	.summary = "write a model in int8, or with int8, int4 or fp16 weights",
	.details = "Writes MODEL quantised, with the same inputs and outputs, and prints each\n"
		   "layer's error. The most sensitive layers stay in float until the outputs'\n"
		   "relative error is within --max-error. Each .npy, .pb, PNG or JPEG file under\n"
		   "DIR is a sample; with several inputs each folder is, with a file named after\n"
		   "each input.\n\n"
		   "Modes: int8, and without data weights-int8, weights-int4 and weights-fp16.\n"
		   "Methods: auto, minmax, percentile, kl and mse.\n",
	.examples = "  triga quantize net.onnx --calibrate photos --std 255 -o net.triga\n"
		    "  triga quantize net.onnx --calibrate arrays --max-error 0.02 -o net.triga\n"
		    "  triga quantize net.onnx --calibrate photos --devices my-npu -o net.triga\n"
		    "  triga quantize bert.onnx --mode weights-int4 -o bert.triga\n",
	.flags = FLAGS_QUANTIZE | FLAGS_JSON | FLAGS_IMAGE | FLAGS_MODEL,
	.operand = "MODEL",
	.check = check_usage,
	.run = quantize,
};

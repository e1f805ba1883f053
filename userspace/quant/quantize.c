// SPDX-License-Identifier: MIT
/* The order of the quantiser's steps. */
#include <triga/ahead.h>

#include "emit.h"
#include "options.h"
#include "prepare.h"

int job_progress(const struct job *job, const char *stage, size_t done, size_t total)
{
	const struct triga_quantize_options *options = &job->options;

	if (options->progress && options->progress(options->user, stage, done, total))
		return triga_fail(-ECANCELED, "the callback has stopped the quantiser");
	return 0;
}

static bool is_quantised_op(enum triga_op op)
{
	return op == TRIGA_OP_QUANTISE || op == TRIGA_OP_DEQUANTISE ||
	       (op >= TRIGA_OP_INTEGER_MATMUL && op <= TRIGA_OP_SCALED_CONV);
}

/* Weights that are dequantised are constants like any other, so only our own note shows those. */
static int check_float(const struct triga_model *model)
{
	const char *mode = triga_model_metadata(model, MODE_KEY);
	const struct triga_node *node;

	if (mode)
		return triga_fail(-EALREADY,
				  "it is quantised already, as %.32s; start from the float model",
				  mode);
	for_each_node(node, triga_model_graph(model)) {
		if (is_quantised_op(triga_node_op(node)))
			return triga_fail(
				-EALREADY,
				"it is quantised already, at node \"%.600s\" (%.100s); start from the float model",
				triga_node_name(node), triga_node_source_type(node));
	}
	return 0;
}

static int list_tensors(struct job *job)
{
	size_t count;

	job->graph = triga_model_graph(job->model);
	count = triga_graph_value_count(job->graph);
	job->tensors = calloc(count + 1, sizeof(*job->tensors));
	if (!job->tensors)
		return fail_no_memory();
	job->tensor_count = count;
	for_each_tensor(tensor, job) {
		tensor->value = triga_graph_value(job->graph, tensor - job->tensors);
		tensor->root = tensor;
		tensor->source = tensor;
		tensor->leader = tensor;
	}
	return 0;
}

static int analyse(struct job *job, const struct triga_model *model)
{
	int err = check_float(model) ?: prepare_model(model, &job->model);

	if (!err)
		err = list_tensors(job) ?: layers_find(job);
	if (!err)
		regions_find(job);
	return err;
}

static int narrow_with_samples(struct job *job, struct triga_model *model)
{
	int err = samples_open(&job->samples, model, &job->options);

	if (!err)
		err = survey_samples(job) ?: ranges_calibrate(job);
	if (!err)
		err = layers_narrow(job);
	if (!err)
		err = layers_correct(job);
	return err ?: budget_meet(job);
}

static int work(struct job *job, struct triga_model *model,
		const struct triga_quantize_options *options, struct triga_model **result)
{
	struct triga_compiled form = { .size = sizeof(form) };
	int err = options_take(&job->options, options);

	if (!err)
		err = scheme_find(job->options.devices, &job->scheme) ?: analyse(job, model);
	if (!err)
		err = job->options.sample_count ? narrow_with_samples(job, model) :
						  layers_narrow(job);
	if (!err && isnan(job->error) && isfinite(job->options.max_error)) {
		job->options.max_error = INFINITY;
		triga_log(TRIGA_LOG_WARNING,
			  "%s: no output can be measured, so there is no error budget",
			  triga_model_name(model));
	}
	if (!err && !triga_model_compiled(model, 0, &form))
		triga_log(TRIGA_LOG_WARNING,
			  "%s: its programs have the old weights, and are left out; compile again",
			  triga_model_name(model));
	return err ?: emit_result(job, result);
}

static void release(struct job *job)
{
	samples_close(&job->samples);
	for (size_t i = 0; i < job->layer_count; i++) {
		weights_release(&job->layers[i].weights);
		free(job->layers[i].bias);
		free(job->layers[i].label);
	}
	free(job->layers);
	free(job->tensors);
	triga_model_destroy(job->model);
}

/* The messages of sessions start with the model's name already. */
static int fail_for(const struct triga_model *model, int err)
{
	const char *name = triga_model_name(model);
	size_t length = strlen(name);

	if (!strncmp(triga_error(), name, length) && triga_error()[length] == ':')
		return err;
	return triga_fail_in(err, "%s", name);
}

int triga_model_quantize(struct triga_model *model, const struct triga_quantize_options *options,
			 struct triga_model **result, struct triga_quantize_report **report)
{
	struct job job = { .error = NAN };
	int err;

	if (report)
		*report = NULL;
	if (result)
		*result = NULL;
	if (!model || !result)
		return triga_fail(-EINVAL, "quantising needs a model, and a place for the result");
	err = work(&job, model, options, result);
	if (!err && report)
		err = report_create(&job, report);
	release(&job);
	if (!err)
		return 0;
	triga_model_destroy(*result);
	*result = NULL;
	return fail_for(model, err);
}

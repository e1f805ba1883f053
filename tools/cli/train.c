// SPDX-License-Identifier: MIT
/* triga train: a classifier, fine-tuned on a folder of pictures. */
#include <stdlib.h>
#include <unistd.h>

#include "array.h"
#include "destination.h"
#include "table.h"
#include "train.h"

/* For a list without --data. */
#define FEWEST_CLASSES 2

static void print_parameters(const json_t *report)
{
	static const struct column columns[] = {
		{ "PARAMETER", "name", CELL_TEXT },
		{ "SHAPE", "shape", CELL_SHAPE },
		{ "STATISTIC", "statistic", CELL_YES_NO },
		{ "FROZEN", "frozen", CELL_YES_NO },
		{ 0 },
	};

	table_print(json_object_get(report, "parameters"), columns);
}

static int list_parameters(struct training *work)
{
	struct triga_parameter parameter = { .size = sizeof(parameter) };
	int err = work->args->folder ? training_open_pictures(work) : 0;
	json_t *list;

	work->class_count = work->class_count ?: FEWEST_CLASSES;
	if (!err)
		err = training_import(work);
	if (err)
		return err;
	list = json_array();
	for (size_t i = 0; !triga_net_parameter(work->net, i, &parameter); i++)
		report_append(&list,
			      json_pack("{s:o, s:o, s:b, s:b}", "name", report_text(parameter.name),
					"shape", report_shape(&parameter.shape), "statistic",
					parameter.is_statistic, "frozen", parameter.is_frozen));
	return report_print(json_pack("{s:o}", "parameters", list), work->args->json,
			    print_parameters);
}

/* Of equal scores the first is the best, as for `triga run`. */
static int classify(struct triga_session *session, const struct triga_field *picture, size_t *best)
{
	struct triga_tensor *input = triga_session_input_at(session, 0);
	size_t bytes = triga_shape_elements(&picture->shape) * (triga_type_bits(picture->type) / 8);
	struct array scores = { 0 };
	int err = triga_tensor_resize(input, &picture->shape) ?:
			  triga_tensor_write(input, picture->data, bytes, TRIGA_LAYOUT_DECLARED);

	if (!err)
		err = triga_session_run(session) ?:
			      array_from_tensor(&scores, triga_session_output_at(session, 0));
	if (!err)
		err = array_cast(&scores, TRIGA_FLOAT64);
	*best = 0;
	for (size_t i = 1; !err && i < array_count(&scores); i++) {
		if (((double *)scores.data)[i] > ((double *)scores.data)[*best])
			*best = i;
	}
	array_release(&scores);
	return err;
}

/* The figure that counts is that of the file, one picture at a time, as it will be used. */
static int validate_file(const struct training *work, uint64_t *right)
{
	const struct triga_runtime_options cpu = { .size = sizeof(cpu),
						   .devices = "cpu",
						   .threads = work->args->runtime.threads };
	struct triga_session *session = NULL;
	struct triga_loader *loader = NULL;
	struct triga_model *model = NULL;
	int err = triga_model_open(work->args->file, NULL, &model);

	if (!err)
		err = triga_session_create(
			model, TRIGA_OPTIONS(triga_session_options, .runtime_options = &cpu),
			&session);
	if (!err)
		err = training_open_loader(work, work->held_out, 1, &loader);
	for (uint64_t i = 0; !err && i < triga_dataset_count(work->held_out); i++) {
		const struct triga_batch *batch;
		size_t best;

		err = triga_loader_next(loader, &batch) ?: classify(session, batch->fields, &best);
		*right += !err && (int32_t)best == *(const int32_t *)batch->fields[1].data;
	}
	triga_loader_destroy(loader);
	triga_session_destroy(session);
	triga_model_destroy(model);
	return err;
}

static void print_result(const json_t *report)
{
	static const struct column fields[] = {
		{ "file", "file", CELL_TEXT },
		{ "steps", "steps", CELL_INTEGER },
		{ "training pictures", "training_samples", CELL_INTEGER },
		{ "validation pictures", "validation_samples", CELL_INTEGER },
		{ "validation accuracy", "validation_accuracy", CELL_PERCENT },
		{ 0 },
	};

	table_print_fields(report, fields);
}

static int present(const struct training *work, uint64_t steps, uint64_t right)
{
	uint64_t held_out = work->held_out ? triga_dataset_count(work->held_out) : 0;
	json_t *classes = json_array();

	for (size_t i = 0; i < work->class_count; i++)
		report_append(&classes, report_text(triga_dataset_class(work->pictures, i)));
	return report_print(
		json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "model",
			  report_text(work->args->operand), "file", report_text(work->args->file),
			  "classes", classes, "steps", report_count(steps), "training_samples",
			  report_count(triga_dataset_count(work->pictures)), "validation_samples",
			  report_count(held_out), "validation_accuracy",
			  held_out ? report_real((double)right / (double)held_out) : json_null()),
		work->args->json, print_result);
}

static int finish(struct training *work)
{
	uint64_t steps = triga_trainer_steps(work->trainer), right = 0;
	struct triga_model *result = NULL;
	int err;

	triga_trainer_destroy(work->trainer);
	work->trainer = NULL;
	err = triga_net_export(work->net, &result);
	if (!err)
		err = triga_model_save(result, work->args->file, NULL);
	triga_model_destroy(result);
	if (!err && work->held_out)
		err = validate_file(work, &right);
	if (!err && !work->args->train.checkpoint && unlink(work->checkpoint) && errno != ENOENT)
		err = fail_on_path(work->checkpoint, "remove");
	return err ?: present(work, steps, right);
}

static int name_checkpoint(struct training *work)
{
	const char *given = work->args->train.checkpoint;

	if (asprintf(&work->checkpoint, given ? "%s" : "%s.checkpoint",
		     given ?: work->args->file) >= 0)
		return destination_check_place("--checkpoint", work->checkpoint);
	work->checkpoint = NULL;
	return fail_no_memory();
}

static int fine_tune(struct training *work)
{
	int err = destination_check(work->args) ?: name_checkpoint(work);

	if (!err)
		err = training_open_pictures(work) ?: training_import(work);
	if (!err)
		err = training_complete_net(work) ?:
			      training_open_loader(work, work->pictures, work->batch_size,
						   &work->loader);
	if (!err && work->held_out)
		err = training_open_loader(work, work->held_out, work->batch_size,
					   &work->validation);
	if (!err)
		err = training_fit(work);
	return err ?: finish(work);
}

static int train(const struct args *args)
{
	struct training work = { .args = args };
	int err = triga_model_open(args->operand, &args->model, &work.model);

	if (!err)
		err = args->train.list ? list_parameters(&work) : fine_tune(&work);
	free(work.checkpoint);
	triga_trainer_destroy(work.trainer);
	triga_loader_destroy(work.validation);
	triga_loader_destroy(work.loader);
	triga_net_destroy(work.net);
	triga_dataset_destroy(work.held_out);
	triga_dataset_destroy(work.pictures);
	triga_model_destroy(work.model);
	return err;
}

static int check_usage(const struct args *args)
{
	const struct train_options *options = &args->train;

	if (!options->list && !args->folder)
		return triga_fail(-EINVAL, "train needs --data DIR");
	if (!options->list && !args->file)
		return triga_fail(-EINVAL, "train needs -o FILE");
	if (options->validation_folder && options->validation_share != 0)
		return triga_fail(-EINVAL, "give --validation or --validation-share, not both");
	if (!options->teacher && (options->teacher_share > 0 || options->temperature > 0))
		return triga_fail(-EINVAL, "--teacher-share and --temperature need --teacher");
	if (options->thaw.count && !options->freeze.count)
		return triga_fail(-EINVAL, "--thaw needs --freeze");
	if (options->checkpoint && args->file && !strcmp(options->checkpoint, args->file))
		return triga_fail(-EINVAL, "--checkpoint and -o must be two files");
	return 0;
}

const struct command train_command = {
	.name = "train",
	.synopsis = "MODEL --data DIR -o OUT.triga [FLAG]...",
	.summary = "fine-tune a classifier on a folder of pictures",
	.details =
		"Gives MODEL a new head for the classes of DIR, which has a subfolder of PNG or\n"
		"JPEG files for each. Trains it, and writes it with the names of the classes.\n"
		"Give the image flags that MODEL was made for, here and when it runs.\n\n"
		"The default rate is a tenth as high if no batch norm is trained, and ten times\n"
		"as high if only the head is. That of sgd is ten times that of the others.\n\n"
		"Ctrl-C saves a checkpoint. After that, or any other early end, the same command\n"
		"goes on from the last one, and comes to the same file.\n",
	.examples =
		"  triga train resnet.onnx --data flowers -o flowers.triga --fit crop \\\n"
		"      --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375\n"
		"  triga train net.onnx --list\n"
		"  triga train net.onnx --data pets -o pets.triga --freeze '*' --thaw 'head.*'\n"
		"  triga train small.onnx --data pets -o small.triga --teacher pets.triga\n"
		"  triga train pets.triga --data pets -o int8.triga --keep-head --int8\n",
	.flags = FLAGS_TRAIN | FLAGS_JSON | FLAGS_IMAGE | FLAGS_MODEL,
	.operand = "MODEL",
	.check = check_usage,
	.run = train,
};

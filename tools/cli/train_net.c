// SPDX-License-Identifier: MIT
/* The net of `triga train`: its head, its teacher and its loss. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "train.h"

#define DEFAULT_BATCH_SIZE 16
#define DEFAULT_TEACHER_SHARE 0.5
#define DEFAULT_TEMPERATURE 4

static int set_frozen(struct triga_net *net, const struct words *patterns, bool frozen)
{
	for (size_t i = 0; i < patterns->count; i++) {
		int count = triga_net_freeze(net, patterns->items[i], frozen);

		if (count < 0)
			return fail_more("; --list shows their names");
	}
	return 0;
}

static int round_to_int8(struct training *work)
{
	struct triga_net *rounded;
	int err = triga_net_quantize(work->net, &rounded);

	if (err)
		return err;
	triga_net_destroy(work->net);
	work->net = rounded;
	return 0;
}

int training_import(struct training *work)
{
	const struct train_options *options = &work->args->train;
	const struct triga_net_options import = {
		.size = sizeof(import),
		.seed = work->args->seed,
		.output = options->features,
		.classes = options->keep_head ? 0 : work->class_count,
	};
	int err = triga_net_import(work->model, &import, &work->net);

	if (!err && options->int8)
		err = round_to_int8(work);
	if (!err)
		err = set_frozen(work->net, &options->freeze, true);
	/* The ranges have seen no batch yet, so they must follow even frozen layers. */
	if (!err && options->int8)
		triga_net_freeze(work->net, "*.range", false);
	return err ?: set_frozen(work->net, &options->thaw, false);
}

static int settle_batch(struct training *work, const struct triga_value *picture)
{
	int64_t fixed = triga_value_shape(picture)->dims[0];

	work->batch_size = work->args->train.batch ?: fixed == 1 ? 1 : DEFAULT_BATCH_SIZE;
	if (fixed < 0 || (fixed == 1 && work->batch_size == 1))
		return 0;
	return triga_fail(-EINVAL,
			  "%s: its batch is fixed at %" PRId64 "; export it with a dynamic one",
			  work->args->operand, fixed);
}

static int find_logits(const struct training *work, const struct triga_value **scores)
{
	struct triga_graph *graph = triga_net_graph(work->net);
	const struct triga_value *logits = *scores;
	struct triga_shape shape = *triga_value_shape(logits);
	char text[TRIGA_SHAPE_TEXT];
	int err = triga_graph_status(graph);

	if (err)
		return err;
	triga_shape_text(&shape, text);
	shape.dims[0] = 1;
	if (triga_shape_elements(&shape) != (int64_t)work->class_count ||
	    !triga_type_is_float(triga_value_type(logits)))
		return triga_fail(
			-EINVAL,
			"it gives %s %s, and not a float for each of the %zu classes of %s",
			triga_type_name(triga_value_type(logits)), text, work->class_count,
			work->args->folder);
	if (triga_value_type(logits) != TRIGA_FLOAT32)
		logits = triga_graph_add_cast(graph, logits, TRIGA_FLOAT32);
	*scores = shape.rank == 2 ? logits : triga_net_add_flatten(work->net, logits);
	return 0;
}

static int check_teacher(const struct training *work, const struct triga_model *teacher,
			 enum triga_layout *layout)
{
	const struct triga_value *input = first_input(teacher);
	struct image_options options = work->args->image;
	struct triga_preprocess how;
	int err;

	if (triga_graph_input_count(triga_model_graph(teacher)) != 1)
		return triga_fail(-EINVAL, "a teacher must have one input");
	options.size = *TRIGA_SHAPE(work->how.width, work->how.height);
	err = images_describe(&options, input, &how, layout);
	if (err)
		return err;
	if (how.channels != work->how.channels ||
	    triga_value_type(input) != triga_value_type(first_input(work->model)))
		return triga_fail(-EINVAL, "its input has another type or other channels than %s's",
				  work->args->operand);
	for (size_t i = 0; i < work->class_count && triga_model_label(teacher, i); i++) {
		const char *theirs = triga_model_label(teacher, i);
		const char *ours = triga_dataset_class(work->pictures, i);

		if (strcmp(theirs, ours) != 0)
			return triga_fail(-EINVAL, "its class %zu is \"%s\", and not \"%s\"", i,
					  theirs, ours);
	}
	return 0;
}

static int add_teacher(const struct training *work, const struct triga_value *picture,
		       const struct triga_value **logits)
{
	static const int32_t orders[][4] = {
		[TRIGA_NCHW] = { 0, 3, 1, 2 }, [TRIGA_NHWC] = { 0, 2, 3, 1 }
	};
	enum triga_layout layout = work->layout;
	struct triga_model *teacher;
	int err = triga_model_open(work->args->train.teacher, NULL, &teacher);

	if (err)
		return err;
	err = check_teacher(work, teacher, &layout);
	if (!err && layout != work->layout)
		picture = triga_graph_add_transpose(triga_net_graph(work->net), picture,
						    orders[layout], 4);
	if (!err) {
		*logits = triga_net_add_model(work->net, teacher, &picture, 1, NULL);
		err = find_logits(work, logits);
	}
	triga_model_destroy(teacher);
	return err ? triga_fail_in(err, "the teacher %s", work->args->train.teacher) : 0;
}

static const struct triga_value *add_times(struct triga_graph *graph, const struct triga_value *x,
					   double factor)
{
	return triga_graph_add_binary(graph, TRIGA_MUL, x,
				      triga_graph_add_scalar(graph, TRIGA_FLOAT32, factor));
}

static int add_loss(const struct training *work, const struct triga_value *picture)
{
	const struct train_options *options = &work->args->train;
	double share = options->teacher_share > 0 ? options->teacher_share : DEFAULT_TEACHER_SHARE;
	double temperature = options->temperature > 0 ? options->temperature : DEFAULT_TEMPERATURE;
	struct triga_graph *graph = triga_net_graph(work->net);
	const struct triga_value *logits = triga_graph_output(graph, 0), *labels, *loss, *taught;
	int err = find_logits(work, &logits);

	if (err)
		return triga_fail_in(err, "%s", work->args->operand);
	labels = triga_graph_add_input(graph, "triga.label", TRIGA_INT32,
				       TRIGA_SHAPE(TRIGA_UNKNOWN));
	loss = triga_net_add_cross_entropy(work->net, logits, labels, 0);
	if (!options->teacher)
		return triga_net_set_loss(work->net, loss);
	err = add_teacher(work, picture, &taught);
	if (err)
		return err;
	taught = triga_net_add_kl(work->net, logits, taught, (float)temperature);
	loss = add_times(graph, loss, 1 - share);
	taught = add_times(graph, taught, share);
	return triga_net_set_loss(work->net,
				  triga_graph_add_binary(graph, TRIGA_ADD, loss, taught));
}

static int name_classes(const struct training *work)
{
	char *text = NULL;
	size_t bytes;
	FILE *lines;

	if (work->args->train.keep_head && triga_model_label_count(work->model))
		return 0;
	lines = open_memstream(&text, &bytes);
	if (!lines)
		return fail_no_memory();
	for (size_t i = 0; i < work->class_count; i++)
		fprintf(lines, "%s\n", triga_dataset_class(work->pictures, i));
	if (ferror(lines) | fclose(lines)) {
		free(text);
		return fail_no_memory();
	}
	triga_graph_add_metadata(triga_net_graph(work->net), "labels", text);
	free(text);
	return 0;
}

int training_complete_net(struct training *work)
{
	const struct triga_value *picture = triga_graph_find(
		triga_net_graph(work->net), triga_value_name(first_input(work->model)));
	int err = settle_batch(work, picture) ?: name_classes(work);

	return err ?: add_loss(work, picture);
}

// SPDX-License-Identifier: MIT
/* triga run: one run on the user's files. */
#include "outputs.h"
#include "workload.h"

#define DEFAULT_TOP 5

static int present(const struct args *args, const struct labels *labels,
		   struct triga_session *session)
{
	int err = 0;

	if (!labels->count && !args->folder)
		return outputs_summarise(session);
	if (labels->count)
		err = labels_print_top(labels, session, args->top ? args->top : DEFAULT_TOP);
	if (!err && args->folder)
		err = outputs_save(session, args->folder);
	return err;
}

static int run(const struct args *args)
{
	struct labels labels = { 0 };
	struct workload workload;
	int err = workload_open(&workload, args);

	if (!err && args->labels)
		err = labels_load(&labels, args->labels);
	else if (!err && args->top)
		err = labels_of_model(&labels, workload.model);
	if (!err)
		err = feeds_load(&workload, MISSING_FAILS);
	if (!err)
		err = feeds_write(&workload, workload.session);
	if (!err)
		err = triga_session_run(workload.session);
	if (!err)
		err = present(args, &labels, workload.session);
	labels_release(&labels);
	workload_close(&workload);
	return err;
}

const struct command run_command = {
	.name = "run",
	.synopsis = "MODEL [-i [NAME=]FILE]... [-o DIR] [--labels FILE] [FLAG]...",
	.summary = "run a model on arrays or photos",
	.details = "Runs MODEL once. Files without a NAME fill the inputs in order, and a NAME of\n"
		   "an inner tensor starts the run from there. Without -o or --labels, it prints\n"
		   "a summary of each output.\n",
	.examples = "  triga run net.onnx -i x.npy -o out\n"
		    "  triga run bert.onnx -i input_ids=ids.npy -i attention_mask=mask.npy\n"
		    "  triga run net.onnx -i x.npy --output pool5 -o features\n"
		    "  triga run resnet.onnx -i photo.jpg --fit crop --labels classes.txt \\\n"
		    "      --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375\n",
	.flags = FLAGS_INPUT | FLAGS_RUN | FLAGS_IMAGE | FLAGS_FRAME | FLAGS_SESSION,
	.operand = "MODEL",
	.run = run,
};

// SPDX-License-Identifier: MIT
/* The pictures of `triga train`. */
#include <stdlib.h>

#include "train.h"

#define DEFAULT_VALIDATION_SHARE 0.2
#define LOADER_THREADS 2

/* Without @count, the folder decides the classes. */
static int open_folder(const struct training *work, const char *path, size_t count,
		       struct triga_dataset **dataset)
{
	const char **classes = count ? calloc(count, sizeof(*classes)) : NULL;
	const struct triga_folder_options options = {
		.size = sizeof(options),
		.preprocess = &work->how,
		.classes = classes,
		.class_count = count,
		.type = triga_value_type(first_input(work->model)),
		.layout = work->layout,
	};
	int err;

	if (count && !classes)
		return fail_no_memory();
	for (size_t i = 0; i < count; i++)
		classes[i] = work->pictures ? triga_dataset_class(work->pictures, i) :
					      triga_model_label(work->model, i);
	err = triga_dataset_open_folder(path, &options, dataset);
	free(classes);
	return err;
}

static int count_classes(struct training *work)
{
	const char *name;

	for (; (name = triga_dataset_class(work->pictures, work->class_count));
	     work->class_count++) {
		if (strpbrk(name, "\r\n"))
			return triga_fail(-EINVAL, "%s: the name of class \"%s\" has a line break",
					  work->args->folder, name);
	}
	if (work->class_count < 2)
		return triga_fail(-EINVAL, "%s: there is one class, and a classifier needs two",
				  work->args->folder);
	return 0;
}

static int hold_out(struct training *work)
{
	const struct train_options *options = &work->args->train;
	const struct triga_split_options split = {
		.size = sizeof(split),
		.seed = work->args->seed,
		.share = options->validation_share > 0 ? options->validation_share :
							 DEFAULT_VALIDATION_SHARE,
		.by_class = true,
	};
	struct triga_dataset *rest;
	int err;

	if (options->validation_folder)
		return open_folder(work, options->validation_folder, work->class_count,
				   &work->held_out);
	if (options->validation_share < 0)
		return 0;
	err = triga_dataset_split(work->pictures, &split, &work->held_out, &rest);
	if (err == -ERANGE)
		return triga_fail(
			err,
			"%s: no class has a picture to spare; give --validation DIR or --validation-share 0",
			work->args->folder);
	if (err)
		return err;
	triga_dataset_destroy(work->pictures);
	work->pictures = rest;
	return 0;
}

int training_open_pictures(struct training *work)
{
	const struct args *args = work->args;
	size_t inputs = triga_graph_input_count(triga_model_graph(work->model));
	size_t known = args->train.keep_head ? triga_model_label_count(work->model) : 0;
	int err = inputs == 1 ?
			  images_describe(&args->image, first_input(work->model), &work->how,
					  &work->layout) :
			  triga_fail(-EINVAL, "it has %zu inputs, and a classifier one", inputs);

	if (err)
		return triga_fail_in(err, "%s", args->operand);
	err = open_folder(work, args->folder, known, &work->pictures) ?: count_classes(work);
	return err ?: hold_out(work);
}

/* A smaller last batch would need a plan of its own, and upset the batch norms. */
int training_open_loader(const struct training *work, struct triga_dataset *pictures,
			 uint32_t batch_size, struct triga_loader **loader)
{
	uint64_t count = triga_dataset_count(pictures);
	struct triga_loader_options options = {
		.size = sizeof(options),
		.batch_size = count < batch_size ? count : batch_size,
		.threads = work->args->runtime.threads == 1 ? 0 : LOADER_THREADS,
	};

	if (pictures == work->pictures) {
		options.seed = work->args->seed;
		options.shuffle = true;
		options.drop_last = true;
		options.flip = work->args->train.random_flip;
		options.shift = work->args->train.random_shift;
	}
	return triga_loader_create(pictures, &options, loader);
}

// SPDX-License-Identifier: MIT
/* triga convert: any model as a .triga file. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "args.h"
#include "compiled.h"

/* Without a name, the only input, or else the only dynamic one. */
static int find_input(const struct triga_graph *graph, const char *name, size_t *found)
{
	size_t count = triga_graph_input_count(graph), matches = 0;

	for (size_t i = 0; i < count; i++) {
		const struct triga_value *input = triga_graph_input(graph, i);

		if (*name ? input == triga_graph_look_up(graph, name) :
			    count == 1 || triga_shape_elements(triga_value_shape(input)) < 0) {
			*found = i;
			matches++;
		}
	}
	if (matches == 1)
		return 0;
	return *name ? triga_fail(-ENOENT, "no input is called \"%s\"", name) :
		       triga_fail(-EINVAL, "name the input, as in --shape NAME=1x3x224x224");
}

/* @given and @shapes have room for each input. */
static int read_shapes(const struct args *args, const struct triga_model *model,
		       struct triga_shape *given, const struct triga_shape **shapes)
{
	for (size_t i = 0; i < args->shapes.count; i++) {
		const char *word = args->shapes.items[i];
		struct triga_shape shape;
		size_t length, index = 0;
		char *name;
		int err;

		args_split_shape(word, &length, &shape);
		name = strndup(word, length);
		err = name ? find_input(triga_model_graph(model), name, &index) : fail_no_memory();
		free(name);
		if (!err && shapes[index])
			err = triga_fail(-EINVAL, "that input has a shape already");
		if (err)
			return triga_fail_in(err, "%s: --shape %s", triga_model_name(model), word);
		given[index] = shape;
		shapes[index] = &given[index];
	}
	return 0;
}

static int compile_for_each(struct triga_ahead_options *options, char *devices,
			    struct triga_model **model)
{
	int err = 0;

	while (!err && (options->device = strsep(&devices, ","))) {
		struct triga_model *compiled;

		err = triga_model_compile(*model, options, &compiled);
		if (!err) {
			triga_model_destroy(*model);
			*model = compiled;
		}
	}
	return err;
}

static int compile(const struct args *args, struct triga_model **model)
{
	size_t count = triga_graph_input_count(triga_model_graph(*model));
	const struct triga_shape **shapes = calloc(count + 1, sizeof(void *));
	struct triga_shape *given = calloc(count + 1, sizeof(*given));
	char *devices = strdup(args->runtime.devices);
	struct triga_ahead_options options = {
		.size = sizeof(options),
		.target = args->target,
		.shapes = shapes,
		.shape_count = args->shapes.count ? count : 0,
		.precision = args->session.precision,
		.job_us = args->session.job_us,
		.strict = args->session.strict || args->raw,
	};
	int err;

	if (shapes && given && devices)
		err = read_shapes(args, *model, given, shapes) ?:
			      compile_for_each(&options, devices, model);
	else
		err = fail_no_memory();
	free(devices);
	free(given);
	free(shapes);
	return err;
}

static int write_code(void *user, int fd)
{
	const struct triga_value *code = user;
	size_t bytes = triga_value_bytes(code);
	char *data = malloc(bytes + 1);
	int err = data ? triga_value_read(code, data) : fail_no_memory();

	for (size_t done = 0; done < bytes && !err;) {
		ssize_t written = write(fd, data + done, bytes - done);

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			err = triga_fail(-EIO, "cannot write the file: %s", strerror(errno));
	}
	free(data);
	return err;
}

static bool are_one_file(const char *path, const char *other)
{
	struct stat a, b;

	return other && !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* The newest compiled form is the last. */
static int save_blob(const struct args *args, const struct triga_model *model)
{
	struct triga_compiled form = { .size = sizeof(form) };
	const struct triga_value *code;
	size_t count = 0;
	int err = -EINVAL;

	while (!triga_model_compiled(model, count, &form))
		count++;
	code = compiled_sole_program(form.graph);
	if (are_one_file(args->file, args->operand) ||
	    are_one_file(args->file, args->model.weights))
		triga_fail(err, "this is the model itself, or its weights; choose another name");
	else if (code)
		err = triga_file_write(args->file, write_code, (void *)code);
	return err ? triga_fail_in(err, "%s: saving as %s", args->operand, args->file) : 0;
}

static int convert(const struct args *args)
{
	struct triga_compiled form = { .size = sizeof(form) };
	struct triga_model *model;
	int err = triga_model_open(args->operand, &args->model, &model);

	if (err)
		return err;
	if (args->image.frame.format && !triga_model_compiled(model, 0, &form))
		triga_log(TRIGA_LOG_WARNING, "%s: its programs take no frames, and are left out",
			  args->operand);
	err = images_attach(&args->image, &model);
	if (!err && args->runtime.devices)
		err = compile(args, &model);
	if (!err)
		err = args->raw ? save_blob(args, model) :
				  triga_model_save(model, args->file, &args->save);
	triga_model_destroy(model);
	return err;
}

static int check(const struct args *args)
{
	const char *devices = args->runtime.devices;

	if (!devices && (args->target || args->shapes.count || args->session.precision ||
			 args->session.job_us || args->session.strict || args->raw))
		return triga_fail(-EINVAL, "the flags for compiling need --devices");
	if (devices && strchr(devices, ',') && (args->target || args->raw))
		return triga_fail(-EINVAL, "--target and --raw are for one device");
	return 0;
}

const struct command convert_command = {
	.name = "convert",
	.synopsis = "MODEL -o OUT.triga [FLAG]...",
	.summary = "write a model as a .triga file",
	.details =
		"Writes MODEL, optimised, in Triga's own format. That is one file, which needs no\n"
		"importer and runs on any CPU or device, with the same results. With --frame it\n"
		"takes a camera's frames, and holds the steps that the image flags describe.\n"
		"With --devices it also holds programs for them, compiled for fixed shapes.\n",
	.examples = "  triga convert net.onnx -o net.triga\n"
		    "  triga convert deploy.prototxt --weights iter_9000.caffemodel -o net.triga\n"
		    "  triga convert net.onnx --frame nv12:1920x1080:bt709 --std 255 -o cam.triga\n"
		    "  triga convert net.onnx --devices npu --shape 1x3x224x224 -o board.triga\n"
		    "  triga convert net.blob --blob npu -o net.triga\n",
	.flags = FLAGS_CONVERT | FLAGS_IMAGE | FLAGS_FRAME | FLAGS_MODEL,
	.operand = "MODEL",
	.check = check,
	.run = convert,
};

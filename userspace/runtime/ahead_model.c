// SPDX-License-Identifier: MIT
/* Making a model with fixed shapes, and one more compiled form. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ir/native.h"
#include "runtime/ahead.h"
#include "runtime/compiled.h"
#include "runtime/model.h"
#include "runtime/program.h"

static int fix_input(struct triga_graph *front, const struct triga_value *input,
		     const struct triga_shape *given)
{
	const struct triga_shape *shape = given ?: input->usual ?: &input->shape;
	const struct triga_value *fixed;

	if (tensor_check(input->type, shape) || triga_shape_elements(shape) < 0)
		return triga_fail(-EINVAL, "input \"%s\" needs a full shape to be compiled for",
				  triga_value_name(input));
	fixed = triga_graph_add_input(front, input->label.name, input->type, shape);
	triga_graph_set_value_layout(front, fixed, triga_value_layout(input));
	triga_graph_add_output(front, fixed);
	return front->status;
}

static int fix_shapes(struct triga_model *model, const struct triga_ahead_options *options,
		      struct triga_model **result)
{
	const struct triga_graph *graph = model->graph;
	bool needed = options->shape_count;
	struct triga_graph *front;
	int err = triga_graph_create(&front);

	if (err)
		return err;
	front->layout = graph->layout;
	for (size_t i = 0; i < graph->input_count; i++)
		needed |= !value_is_static(graph->inputs[i]);
	for (size_t i = 0; needed && i < graph->input_count && !err; i++)
		err = fix_input(front, graph->inputs[i],
				options->shape_count ? options->shapes[i] : NULL);
	if (!err)
		return triga_model_prepend(model, front, result);
	triga_graph_destroy(front);
	return model_result(model, err);
}

/* Write @form as a .triga file, into the model's own memory. */
static int write_form(struct triga_model *model, const struct triga_graph *form,
		      struct carried_file *file)
{
	int fd = memfd_create("triga-compiled", MFD_CLOEXEC);
	int err = fd < 0 ? system_fail("cannot make a file in memory") :
			   native_write(form, form, false, fd);

	file->bytes = err ? 0 : (size_t)lseek(fd, 0, SEEK_END);
	if (!err)
		err = pages_reserve(&model->copy, file->bytes);
	file->data = model->copy.data;
	for (size_t done = 0; !err && done < file->bytes;) {
		ssize_t got =
			pread(fd, (char *)model->copy.data + done, file->bytes - done, (off_t)done);

		if (got > 0)
			done += got;
		else
			err = system_fail("cannot read a file in memory");
	}
	if (fd >= 0)
		close(fd);
	return err;
}

/* The new form comes last. It replaces one for the same device and target. */
static int carry_forms(struct triga_model *model, const struct triga_graph *form,
		       const char *device, const char *target)
{
	const struct triga_model *base = model->base;
	struct triga_graph *graph = model->graph;

	graph->carried =
		arena_alloc(&graph->arena, base->compiled_count + 1, sizeof(*graph->carried));
	if (!graph->carried)
		return -ENOMEM;
	for (size_t i = 0; i < base->compiled_count; i++) {
		if (strcmp(base->compiled[i].device, device) != 0 ||
		    strcmp(base->compiled[i].target, target) != 0)
			graph->carried[graph->carried_count++] = base->graph->carried[i];
	}
	if (graph->carried_count == TRIGA_MAX_COMPILED)
		return triga_fail(-E2BIG, "the limit is %d compiled forms", TRIGA_MAX_COMPILED);
	return write_form(model, form, &graph->carried[graph->carried_count++]) ?:
		       compiled_open(model, false);
}

static int add_form(struct triga_model *model, const struct triga_ahead_options *options)
{
	const struct triga_backend_options wishes = { sizeof(wishes), options->precision,
						      .job_us = options->job_us };
	struct triga_target target = { sizeof(target), .options = &wishes };
	const struct triga_device_ops *ops;
	struct triga_graph *form = NULL;
	int err = program_find_driver(options->device, &ops);

	if (err)
		return err;
	if (!ops->target_compile)
		return triga_fail(-EOPNOTSUPP, "device %s cannot compile ahead of time here",
				  ops->name);
	target.driver = ops->name;
	if (options->target)
		memcpy(target.name, options->target, strlen(options->target));
	err = ops->target_find(&target) ?: triga_graph_create(&form);
	target.name[sizeof(target.name) - 1] = '\0';
	if (!err) {
		triga_graph_add_metadata(form, COMPILED_TARGET, target.name);
		triga_graph_add_metadata(form, COMPILED_PRECISION,
					 compiled_precision_name(options->precision));
		err = ahead_build(model->graph, ops, &target, options->strict, form) ?:
			      carry_forms(model, form, ops->name, target.name);
	}
	triga_graph_destroy(form);
	return err ? triga_fail_in(err, "compiling for %s", ops->name) :
		     graph_check_files(model->graph);
}

static int check_options(const struct triga_model *model, const struct triga_ahead_options *options)
{
	if (options->reserved)
		return triga_fail(-E2BIG, "ahead options: a reserved field is set");
	if (!options->device || !strcmp(options->device, "auto"))
		return triga_fail(-EINVAL, "name a device to compile for; \"auto\" is none");
	if (options->target && strlen(options->target) >= sizeof((struct triga_target){ 0 }.name))
		return triga_fail(-EINVAL, "the target's name is too long");
	if (options->precision > TRIGA_PRECISION_LOW)
		return triga_fail(-EINVAL, "%u is not a precision", options->precision);
	if (options->shape_count &&
	    (!options->shapes || options->shape_count != model->graph->input_count))
		return triga_fail(-EINVAL, "give no shapes, or one for each of the %zu inputs",
				  model->graph->input_count);
	return 0;
}

int triga_model_compile(struct triga_model *model, const struct triga_ahead_options *theirs,
			struct triga_model **result)
{
	struct triga_ahead_options options;
	int err;

	*result = NULL;
	if (!model)
		return triga_fail(-EINVAL, "compiling needs a model");
	err = triga_options_read(&options, sizeof(options), theirs, "ahead options") ?:
		      check_options(model, &options);
	err = model_result(model, err) ?: fix_shapes(model, &options, result);
	if (*result)
		err = model_result(model, add_form(*result, &options));
	if (err) {
		triga_model_destroy(*result);
		*result = NULL;
	}
	return err;
}

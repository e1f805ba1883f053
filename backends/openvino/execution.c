// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "execution.h"
#include "translate.h"

void execution_destroy(void *handle)
{
	struct execution *execution = handle;

	for (size_t i = 0; i < execution->input_count + execution->output_count; i++)
		ov_tensor_free(execution->tensors[i]);
	ov_infer_request_free(execution->request);
	ov_compiled_model_free(execution->model);
	free(execution);
}

void execution_describe(void *handle, size_t index, struct triga_step_info *info)
{
	const struct execution *execution = handle;

	info->node = triga_graph_node(execution->graph, index);
	info->kernel = execution->device;
}

static ov_element_type_e sdk_type(enum triga_type type)
{
	if (type == TRIGA_FLOAT32)
		return F32;
	return type == TRIGA_INT32 ? I32 : I64;
}

static int check_tensor(const ov_tensor_t *tensor, const struct triga_value *value)
{
	char texts[2][TRIGA_SHAPE_TEXT];
	struct triga_shape shape;
	ov_element_type_e type;
	ov_shape_t theirs;
	int err;

	err = sdk_check(ov_tensor_get_element_type(tensor, &type), -EIO, "tell its type");
	err = err ?: sdk_check(ov_tensor_get_shape(tensor, &theirs), -EIO, "tell its shape");
	if (err)
		return err;
	shape.rank = theirs.rank <= TRIGA_MAX_RANK ? theirs.rank : TRIGA_UNKNOWN;
	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = theirs.dims[axis];
	ov_shape_free(&theirs);
	if (type != sdk_type(triga_value_type(value)))
		return triga_fail(-EOPNOTSUPP, "OpenVINO gave it another type than %s",
				  triga_type_name(triga_value_type(value)));
	if (!triga_shape_equal(&shape, ir_port_shape(value)))
		return triga_fail(-EOPNOTSUPP, "OpenVINO gave it the shape %s, not %s",
				  triga_shape_text(&shape, texts[0]),
				  triga_shape_text(ir_port_shape(value), texts[1]));
	return 0;
}

static int take_tensor(struct execution *execution, size_t slot)
{
	bool input = slot < execution->input_count;
	size_t index = input ? slot : slot - execution->input_count;
	const struct triga_value *value = input ? triga_graph_input(execution->graph, index) :
						  triga_graph_output(execution->graph, index);
	ov_tensor_t **tensor = &execution->tensors[slot];
	ov_status_e status = input ? ov_infer_request_get_input_tensor_by_index(execution->request,
										index, tensor) :
				     ov_infer_request_get_output_tensor_by_index(execution->request,
										 index, tensor);
	int err = sdk_check(status, -EIO, "give its tensor") ?: check_tensor(*tensor, value);

	if (err)
		return triga_fail_in(err, "%s %zu (\"%s\")", input ? "input" : "output", index,
				     triga_value_name(value));
	return 0;
}

static int check_counts(const struct execution *execution)
{
	size_t inputs = 0, outputs = 0;
	ov_status_e status = ov_compiled_model_inputs_size(execution->model, &inputs);
	int err = sdk_check(status ?: ov_compiled_model_outputs_size(execution->model, &outputs),
			    -EIO, "count the model's inputs and outputs");

	if (!err && (inputs != execution->input_count || outputs != execution->output_count))
		return triga_fail(
			-EOPNOTSUPP,
			"OpenVINO's model has %zu inputs and %zu outputs, not %zu and %zu", inputs,
			outputs, execution->input_count, execution->output_count);
	return err;
}

/* Takes @model over, also if it fails. */
static int adopt(const struct backend *backend, ov_compiled_model_t *model,
		 struct triga_compile *request, void **result)
{
	size_t inputs = triga_graph_input_count(request->graph);
	size_t outputs = triga_graph_output_count(request->graph);
	size_t bytes = sizeof(struct execution) + (inputs + outputs) * sizeof(void *);
	struct execution *execution = calloc(1, bytes);
	int err;

	if (!execution) {
		ov_compiled_model_free(model);
		return triga_fail(-ENOMEM, "out of memory");
	}
	execution->graph = request->graph;
	execution->device = backend->device;
	execution->model = model;
	execution->input_count = inputs;
	execution->output_count = outputs;
	err = check_counts(execution);
	if (!err)
		err = sdk_check(ov_compiled_model_create_infer_request(model, &execution->request),
				-EIO, "prepare to run the model");
	for (size_t slot = 0; slot < inputs + outputs && !err; slot++)
		err = take_tensor(execution, slot);
	if (err) {
		execution_destroy(execution);
		return err;
	}
	request->step_count = triga_graph_node_count(request->graph);
	request->flags = TRIGA_COMPILE_AS_ONE;
	request->table_bytes = bytes;
	*result = execution;
	return 0;
}

/* The tensor owns its memory, and the SDK holds on to that for as long as it needs it. */
static int create_weights(size_t bytes, ov_tensor_t **tensor, void **data)
{
	int64_t length = bytes ? (int64_t)bytes : 1;
	ov_status_e status = ov_tensor_create(U8, (ov_shape_t){ 1, &length }, tensor);

	return sdk_check(status ?: ov_tensor_data(*tensor, data), -ENOMEM, "allocate the weights");
}

static int read_model(const struct backend *backend, const struct triga_graph *graph,
		      ov_model_t **model)
{
	ov_tensor_t *weights = NULL;
	void *data = NULL;
	char *xml = NULL;
	size_t bytes;
	int err;

	err = translate_measure(graph, backend->low_precision, &bytes);
	err = err ?: create_weights(bytes, &weights, &data);
	err = err ?: translate_graph(graph, backend->low_precision, data, &xml);
	if (!err)
		err = sdk_check(ov_core_read_model_from_memory_buffer(backend->core, xml,
								      strlen(xml), weights, model),
				-EOPNOTSUPP, "read the model");
	free(xml);
	ov_tensor_free(weights);
	return err;
}

int execution_compile(void *handle, struct triga_compile *request, void **result)
{
	const struct backend *backend = handle;
	ov_compiled_model_t *compiled;
	ov_model_t *model;
	int err = read_model(backend, request->graph, &model);

	if (err)
		return err;
	err = sdk_check(ov_core_compile_model(backend->core, model, backend->device, 0, &compiled),
			-EOPNOTSUPP, "compile the model");
	ov_model_free(model);
	return err ?: adopt(backend, compiled, request, result);
}

/* An imported model goes on reading its weights in @data. */
int execution_load(void *handle, struct triga_compile *request, const void *data, size_t bytes,
		   void **result)
{
	const struct backend *backend = handle;
	ov_compiled_model_t *compiled;
	int err;

	if (!bytes)
		return triga_fail(-EBADMSG, "the blob is empty");
	err = sdk_check(ov_core_import_model(backend->core, data, bytes, backend->device,
					     &compiled),
			-EBADMSG, "import the blob");
	return err ?: adopt(backend, compiled, request, result);
}

static int write_file(int fd, struct triga_writer *writer)
{
	off_t bytes = lseek(fd, 0, SEEK_END);
	void *data = bytes > 0 ? mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
	int err;

	if (!bytes)
		return triga_fail(-EIO, "OpenVINO exported an empty blob");
	if (data == MAP_FAILED)
		return triga_fail(-errno, "the exported blob cannot be mapped: %m");
	err = writer->write(writer, data, bytes);
	munmap(data, bytes);
	return err;
}

/* The SDK exports only to a path. That of a memfd leaves nothing behind. */
int execution_save(void *handle, struct triga_writer *writer)
{
	const struct execution *execution = handle;
	int fd = memfd_create("openvino-blob", MFD_CLOEXEC);
	char path[32];
	int err;

	if (fd < 0)
		return triga_fail(-errno, "there is no file to export the blob to: %m");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	err = sdk_check(ov_compiled_model_export_model(execution->model, path), -EIO,
			"export the blob");
	err = err ?: write_file(fd, writer);
	close(fd);
	return err;
}

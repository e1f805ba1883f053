// SPDX-License-Identifier: MIT
/* Converting a whole graph, for the driver to compile, save or load. */
#include "execution.h"

/* What is saved before the driver's bytes, which stay aligned. */
struct head {
	uint64_t digest;
	uint8_t zeros[TRIGA_ALIGNMENT - sizeof(uint64_t)];
};

static const struct driver *driver_of(const struct execution *execution)
{
	return execution->conversion.backend->driver;
}

/* An output that is only a view of an input has no tensor yet. */
static int convert_graph(struct execution *execution)
{
	struct conversion *conversion = &execution->conversion;
	const struct triga_value *output;
	const struct triga_node *node;

	conversion->alone = triga_graph_node_count(execution->source) == 1;
	for (size_t i = 0; (node = triga_graph_node(execution->source, i)); i++) {
		int err = convert_node(conversion, node);

		if (err)
			return triga_node_fail(node, err);
	}
	for (size_t i = 0; (output = triga_graph_output(execution->source, i)); i++) {
		int rank = rank_of(output);
		struct order order = order_plain(conversion, rank, long_axes(output, rank));

		if (place_first(conversion, output).origin)
			fetch(conversion, output, &order);
	}
	return conversion->status;
}

struct port *execution_add_port(struct execution *execution, size_t index,
				const struct tensor *tensor)
{
	struct port *port = &execution->ports[execution->port_count++];

	*port = (struct port){ .index = index, .tensor = tensor };
	for (const struct port *other = execution->ports; other < port; other++) {
		if (other->tensor == tensor) {
			port->offset = other->offset;
			return port;
		}
	}
	port->offset = execution->own_offset;
	execution->own_offset += align_up(tensor->public.bytes, TRIGA_ALIGNMENT);
	execution->own_offset =
		align_up(execution->own_offset, driver_of(execution)->form.alignment);
	execution->ends[execution->graph.input_count + execution->graph.output_count] =
		&tensor->public;
	if (tensor->origin)
		execution->graph.input_count++;
	else
		execution->graph.output_count++;
	return port;
}

static void add_inputs(struct execution *execution)
{
	const struct list *tensors = &execution->conversion.tensors;

	for (size_t i = 0; i < tensors->count; i++) {
		const struct tensor *tensor = tensors->items[i];
		size_t index = 0;

		if (!tensor->origin || tensor->public.constant)
			continue;
		while (index < triga_graph_input_count(execution->source) &&
		       triga_graph_input(execution->source, index) != tensor->origin)
			index++;
		memcpy(execution_add_port(execution, index, tensor)->strides,
		       tensor->origin_strides, sizeof(tensor->origin_strides));
	}
}

/* If the value lies in several orders, one that needs no copy is best. */
static void add_output(struct execution *execution, size_t index)
{
	const struct triga_value *output = triga_graph_output(execution->source, index);
	int64_t strides[TRIGA_MAX_RANK], best[TRIGA_MAX_RANK];
	const struct tensor *tensor = NULL;
	const struct place *place = NULL;
	struct triga_view dense;

	triga_view_dense(triga_value_shape(output), &dense);
	while ((place = place_next(&execution->conversion, output, place))) {
		if (!place->tensor)
			continue;
		order_strides(&place->order, output, dense.strides, strides);
		if (!tensor || tensor_lies_as(&place->tensor->public, strides)) {
			tensor = place->tensor;
			memcpy(best, strides, sizeof(best));
		}
	}
	if (tensor)
		memcpy(execution_add_port(execution, index, tensor)->strides, best, sizeof(best));
}

int execution_make_room(struct execution *execution, size_t ports, size_t tensors)
{
	execution->ports = calloc(ports, sizeof(*execution->ports));
	execution->ends = calloc(ports, sizeof(void *));
	execution->addresses = calloc(ports + tensors, sizeof(void *));
	return execution->ports && execution->ends && execution->addresses ? 0 : fail_no_memory();
}

static int connect(struct execution *execution)
{
	const struct conversion *conversion = &execution->conversion;
	size_t outputs = triga_graph_output_count(execution->source);
	size_t tensors = conversion->tensors.count, most = outputs + 1;

	for (size_t i = 0; i < tensors; i++)
		most += !!((const struct tensor *)conversion->tensors.items[i])->origin;
	if (execution_make_room(execution, most, tensors))
		return -ENOMEM;
	execution->graph = (struct triga_kit_graph){
		.size = sizeof(execution->graph),
		.node_count = conversion->nodes.count,
		.nodes = (const struct triga_kit_node *const *)conversion->nodes.items,
		.tensor_count = tensors,
		.tensors = (const struct triga_kit_tensor *const *)conversion->tensors.items,
		.inputs = execution->ends,
	};
	add_inputs(execution);
	for (size_t i = 0; i < outputs; i++)
		add_output(execution, i);
	execution->graph.outputs = execution->ends + execution->graph.input_count;
	return 0;
}

int execution_prepare(const struct backend *backend, const struct triga_graph *graph,
		      struct execution **result)
{
	struct execution *execution = calloc(1, sizeof(*execution));
	size_t values = triga_graph_value_count(graph);
	int err;

	*result = execution;
	if (!execution)
		return fail_no_memory();
	execution->source = graph;
	err = conversion_start(&execution->conversion, backend, values);
	if (!err)
		err = convert_graph(execution) ?: connect(execution);
	return err;
}

/* The library aligns scratch to less than some devices want, so there is room to move it. */
int execution_answer(struct execution *execution, struct triga_compile *request, int err,
		     void **result)
{
	if (err) {
		execution_destroy(execution);
		return err;
	}
	execution->compiled = execution->graph.node_count;
	execution->has_own_scratch = request->scratch_bytes;
	request->scratch_bytes += execution->own_offset + driver_of(execution)->form.alignment;
	request->table_bytes += execution->graph.node_count * sizeof(struct node) +
				execution->graph.tensor_count * sizeof(struct tensor) +
				execution->conversion.places.count * sizeof(struct place);
	request->step_count = triga_graph_node_count(execution->source);
	request->flags = TRIGA_COMPILE_AS_ONE;
	*result = execution;
	return 0;
}

int execution_compile(void *handle, struct triga_compile *request, void **result)
{
	const struct backend *backend = handle;
	struct execution *execution;
	int err = execution_prepare(handle, request->graph, &execution);

	if (!err && execution->graph.node_count)
		err = backend->driver->form.compile(backend->handle, &execution->graph, request,
						    &execution->handle);
	return execution_answer(execution, request, err, result);
}

static uint64_t mix(uint64_t digest, uint64_t number)
{
	return triga_hash(digest, &number, sizeof(number));
}

/* The library vouches for its own graph. This covers what the kit made of it, on any machine. */
static uint64_t digest_of(const struct execution *execution)
{
	const struct triga_kit_graph *graph = &execution->graph;
	uint64_t digest = mix(0, driver_of(execution)->form.layout);

	for (size_t i = 0; i < graph->tensor_count; i++) {
		const struct tensor *tensor = (const struct tensor *)graph->tensors[i];

		digest = triga_hash(digest, &tensor->public.shape, sizeof(tensor->public.shape));
		digest = triga_hash(digest, tensor->public.strides, sizeof(tensor->public.strides));
		digest = triga_hash(digest, tensor->origin_strides, sizeof(tensor->origin_strides));
	}
	for (size_t i = 0; i < graph->node_count; i++) {
		const struct triga_kit_node *node = graph->nodes[i];

		digest = mix(mix(digest, node->op), node->output->index);
		for (size_t at = 0; at < node->input_count; at++)
			digest = mix(digest, node->inputs[at] ? node->inputs[at]->index + 1 : 0);
	}
	for (size_t i = 0; i < execution->port_count; i++) {
		const struct port *port = &execution->ports[i];

		digest = mix(mix(digest, port->index), port->offset);
		digest = triga_hash(digest, port->strides, sizeof(port->strides));
	}
	return digest;
}

int execution_save(void *handle, struct triga_writer *writer)
{
	const struct execution *execution = handle;
	struct head head = { digest_of(execution) };
	int err = writer->write(writer, &head, sizeof(head));

	if (err || !execution->compiled)
		return err;
	return driver_of(execution)->own.save(execution->handle, writer);
}

int execution_load(void *handle, struct triga_compile *request, const void *data, size_t bytes,
		   void **result)
{
	const struct backend *backend = handle;
	const struct head *head = data;
	struct execution *execution;
	int err = execution_prepare(handle, request->graph, &execution);

	if (!err && (bytes < sizeof(*head) || head->digest != digest_of(execution)))
		err = triga_fail(-ENOEXEC, "it was compiled for tensors in another form");
	if (!err && execution->graph.node_count)
		err = backend->driver->form.load(backend->handle, &execution->graph, request,
						 head + 1, bytes - sizeof(*head),
						 &execution->handle);
	return execution_answer(execution, request, err, result);
}

void execution_destroy(void *handle)
{
	struct execution *execution = handle;

	if (!execution)
		return;
	if (execution->compiled)
		driver_of(execution)->own.execution_destroy(execution->handle);
	conversion_release(&execution->conversion);
	free(execution->ports);
	free(execution->ends);
	free(execution->addresses);
	free(execution);
}

void execution_describe(void *handle, size_t index, struct triga_step_info *info)
{
	const struct execution *execution = handle;

	info->node = triga_graph_node(execution->source, index);
	info->kernel = driver_of(execution)->form.layout == TRIGA_NCHW ? "nchw" : "nhwc";
}

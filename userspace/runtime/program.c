// SPDX-License-Identifier: MIT
/*
 * A program has a node for each output, and passes drop those that nobody reads. Its driver is
 * spared all that: it gets a graph with just the ports that it has listed, in their order.
 */
#include <stdio.h>
#include <string.h>

#include <triga/ahead.h>

#include "ir/constant.h"
#include "ir/ops/ops.h"
#include "runtime/execution.h"
#include "runtime/program.h"

struct unfolding {
	struct triga_port_list list;
	struct triga_graph *graph;
	struct triga_program_attrs attrs;
	const struct triga_value **inputs; /* of each node */
	bool named;
};

const struct triga_node *program_find(const struct triga_graph *graph)
{
	for (size_t i = 0; i < graph->node_count; i++) {
		if (graph->nodes[i]->op == TRIGA_OP_PROGRAM)
			return graph->nodes[i];
	}
	return NULL;
}

bool program_is_for(const struct triga_node *node, const struct triga_device_ops *ops)
{
	return node && !strcmp(node->attrs.program.format, ops->program_format);
}

bool program_goes_with(const struct triga_node *a, const struct triga_node *b)
{
	if (a->op != TRIGA_OP_PROGRAM || b->op != TRIGA_OP_PROGRAM)
		return a->op != TRIGA_OP_PROGRAM && b->op != TRIGA_OP_PROGRAM;
	return a->inputs[TRIGA_PROGRAM_CODE]->constant == b->inputs[TRIGA_PROGRAM_CODE]->constant &&
	       a->input_count == b->input_count &&
	       !memcmp(a->inputs + TRIGA_PROGRAM_INPUTS, b->inputs + TRIGA_PROGRAM_INPUTS,
		       (a->input_count - TRIGA_PROGRAM_INPUTS) * sizeof(void *));
}

int program_find_driver(const char *name, const struct triga_device_ops **ops)
{
	struct device device;
	int err = device_find(name, strlen(name), &device);

	if (err)
		return err;
	*ops = device.ops;
	if (!device.ops->program_load)
		return triga_fail(-EOPNOTSUPP, "device %s takes no ready-made programs", name);
	return 0;
}

/* The bytes of @code, checked and aligned: where they lie, or else in @copy. */
static int find_bytes(const struct triga_value *code, struct pages *copy, const void **data)
{
	int err = constant_locate(code->constant, data);

	if (err || (*data && (uintptr_t)*data % TRIGA_ALIGNMENT == 0))
		return err;
	err = pages_reserve(copy, triga_value_bytes(code));
	*data = copy->data;
	return err ?: triga_value_read(code, copy->data);
}

static const struct triga_value *add_output(struct unfolding *unfolding,
					    const struct triga_port *port)
{
	struct triga_graph *graph = unfolding->graph;

	unfolding->attrs.output = graph->output_count;
	unfolding->attrs.type = port->type;
	unfolding->inputs[TRIGA_PROGRAM_SHAPE] =
		triga_graph_add_ints(graph, port->shape->dims, port->shape->rank);
	return triga_graph_add_node(graph, TRIGA_OP_PROGRAM, &unfolding->attrs,
				    sizeof(unfolding->attrs), unfolding->inputs,
				    TRIGA_PROGRAM_INPUTS + graph->input_count, NULL);
}

static int add_port(struct triga_port_list *list, const struct triga_port *theirs)
{
	struct unfolding *unfolding = container_of(list, struct unfolding, list);
	struct triga_graph *graph = unfolding->graph;
	const struct triga_value *value;
	struct triga_port port;
	char name[32];

	if (triga_options_read(&port, sizeof(port), theirs, "a port") || port.reserved ||
	    !port.shape || tensor_check(port.type, port.shape) ||
	    triga_shape_elements(port.shape) < 0 || (graph->output_count && !port.is_output) ||
	    graph->input_count + port.is_output + graph->output_count > TRIGA_MAX_PROGRAM_PORTS)
		return triga_graph_fail(graph, -EINVAL,
					"port %zu lacks a type or a full shape, or is out of place",
					graph->input_count + graph->output_count);
	snprintf(name, sizeof(name), port.is_output ? "output%zu" : "input%zu",
		 port.is_output ? graph->output_count : graph->input_count);
	value = port.is_output ? add_output(unfolding, &port) :
				 triga_graph_add_input(graph, NULL, port.type, port.shape);
	if (unfolding->named)
		value = triga_graph_name(graph, value, port.name && *port.name ? port.name : name);
	if (port.layout)
		triga_graph_set_value_layout(graph, value, port.layout);
	if (port.is_output)
		triga_graph_add_output(graph, value);
	else if (value)
		unfolding->inputs[TRIGA_PROGRAM_INPUTS + graph->input_count - 1] = value;
	return graph->status;
}

int program_unfold(const struct triga_device_ops *ops, const struct triga_value *code, bool named,
		   struct triga_graph *graph)
{
	const struct triga_value *inputs[TRIGA_PROGRAM_INPUTS + TRIGA_MAX_PROGRAM_PORTS + 1] = {
		code
	};
	struct unfolding unfolding = { { sizeof(unfolding.list), ops->name, add_port },
				       graph,
				       .inputs = inputs,
				       .named = named };
	struct pages copy = { 0 };
	const void *data;
	int err = graph->status ?: find_bytes(code, &copy, &data);

	memcpy(unfolding.attrs.format, ops->program_format, sizeof(unfolding.attrs.format));
	memcpy(unfolding.attrs.device, ops->name, strlen(ops->name));
	if (!err)
		err = ops->program_ports(data, triga_value_bytes(code), &unfolding.list) ?:
			      graph->status;
	pages_release(&copy);
	return err || graph->output_count ? err : triga_fail(-EINVAL, "the program has no output");
}

int program_wrap(const char *device, const void *data, size_t bytes, struct triga_graph *graph)
{
	const struct triga_device_ops *ops;
	const struct triga_value *code;
	int err = program_find_driver(device, &ops);

	if (err)
		return err;
	code = triga_graph_add_constant(graph, TRIGA_UINT8, TRIGA_SHAPE((int64_t)bytes), data,
					TRIGA_CONSTANT_BORROW);
	triga_graph_set_origin(graph, "blob", "program");
	err = program_unfold(ops, code, true, graph);
	return err ? triga_fail_in(err, "as a blob of %s", ops->name) : 0;
}

bool program_ports_agree(const struct triga_value *const *a, const struct triga_value *const *b,
			 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (a[i]->type != b[i]->type || !triga_shape_equal(&a[i]->shape, &b[i]->shape))
			return false;
	}
	return true;
}

int program_check(const struct backend *backend, const struct triga_node *node)
{
	const struct triga_value *code = node->inputs[TRIGA_PROGRAM_CODE];
	const struct triga_device_ops *ops = backend->device->ops;
	struct pages copy = { 0 };
	const void *data;
	int err;

	if (!program_is_for(node, ops))
		return program_decline(node);
	err = find_bytes(code, &copy, &data) ?:
		      ops->program_check(backend->handle, data, triga_value_bytes(code));
	pages_release(&copy);
	return err;
}

/* Whether @part has the inputs of the @whole program, and some of its outputs. */
static bool is_part_of(const struct triga_graph *part, const struct triga_graph *whole)
{
	if (part->input_count != whole->input_count ||
	    part->input_count + TRIGA_PROGRAM_INPUTS != part->nodes[0]->input_count)
		return false;
	for (size_t i = 0; i < part->output_count; i++) {
		size_t place = part->outputs[i]->producer->attrs.program.output;

		if (place >= whole->output_count ||
		    !program_ports_agree(part->outputs + i, whole->outputs + place, 1))
			return false;
	}
	return program_ports_agree(part->inputs, whole->inputs, part->input_count);
}

static int replace_graph(struct execution *execution)
{
	struct triga_graph *part = execution->graph, *whole;
	const struct triga_node *first = part->nodes[0];
	int err;

	for (size_t i = 0; i < part->node_count; i++) {
		if (!program_goes_with(first, part->nodes[i]))
			return triga_fail(-EOPNOTSUPP, "a program runs alone");
	}
	err = triga_graph_create(&whole);
	if (err)
		return err;
	execution->part = part;
	execution->graph = whole;
	whole->origin = first->origin;
	whole->origin_count = part->origin_count;
	err = program_unfold(execution->backend->device->ops,
			     graph_share_constant(whole, first->inputs[TRIGA_PROGRAM_CODE]), false,
			     whole);
	if (!err && !is_part_of(part, whole))
		return triga_fail(-EINVAL, "the program's inputs or outputs are not its node's");
	for (size_t i = 0; i < part->input_count && !err; i++)
		value_set_label(whole->inputs[i], &part->inputs[i]->label);
	return err;
}

int program_load(struct execution *execution)
{
	const struct backend *backend = execution->backend;
	const struct triga_value *code;
	const void *data;
	int err = replace_graph(execution);

	if (err)
		return err;
	code = execution->graph->nodes[0]->inputs[TRIGA_PROGRAM_CODE];
	execution->answer.graph = execution->graph;
	err = find_bytes(code, &execution->loaded.copy, &data) ?:
		      backend->device->ops->program_load(backend->handle, &execution->answer, data,
							 triga_value_bytes(code),
							 &execution->handle);
	execution->answer.step_count = 1;
	execution->compiled = !err;
	return err;
}

int program_bind(struct execution *execution)
{
	struct triga_graph *whole = execution->graph, *part = execution->part;
	size_t count = whole->output_count;
	struct triga_tensor **outputs = arena_alloc(&whole->arena, count, sizeof(void *));
	int err = 0;

	execution->unwanted = arena_alloc(&whole->arena, count, sizeof(*execution->unwanted));
	if (!outputs || !execution->unwanted)
		return -ENOMEM;
	for (size_t i = 0; i < part->output_count; i++) {
		size_t place = part->outputs[i]->producer->attrs.program.output;

		if (outputs[place])
			return triga_fail(-EINVAL, "two nodes give output %zu of a program", place);
		outputs[place] = execution->outputs[i];
	}
	execution->outputs = outputs;
	for (size_t i = 0; i < count && !err; i++) {
		if (outputs[i])
			continue;
		outputs[i] = &execution->unwanted[i];
		tensor_init(outputs[i], execution->backend->scratch.owner, TENSOR_INNER,
			    whole->outputs[i]);
		err = tensor_reserve(outputs[i]);
	}
	return err;
}

void program_release(struct execution *execution)
{
	for (size_t i = 0; execution->unwanted && i < execution->graph->output_count; i++)
		pages_release(&execution->unwanted[i].pages);
	triga_graph_destroy(execution->part);
}

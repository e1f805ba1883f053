// SPDX-License-Identifier: MIT
/* Compiling ahead of time: the driver's program, after all that the host must do round it. */
#include "program.h"

int target_supports(const struct triga_target *target, const struct triga_node *node)
{
	struct backend backend = { driver_find(target->driver), .target = target };

	return backend_supports(&backend, node, &(struct triga_cost){ sizeof(struct triga_cost) });
}

static const struct triga_value *port_at(const struct triga_graph *graph, size_t index)
{
	size_t inputs = triga_graph_input_count(graph);

	return index < inputs ? triga_graph_input(graph, index) :
				triga_graph_output(graph, index - inputs);
}

static struct program_move move_of(const struct execution *execution, size_t index)
{
	const struct port *port = &execution->ports[index];
	const struct triga_shape *shape = &port->tensor->public.shape;
	struct program_move move = { port->index };

	while (execution->ports[move.first].tensor != port->tensor)
		move.first++;
	for (int axis = 0; axis < shape->rank; axis++) {
		move.dims[axis] = shape->dims[axis];
		move.strides[axis] = shape->dims[axis] > 1 ? port->strides[axis] : 0;
	}
	return move;
}

static void fill_tables(const struct execution *execution, struct program_head *head)
{
	struct program_port *port = (struct program_port *)(head + 1);
	char *names = (char *)head + program_names_offset(head), *name = names;
	struct program_move *moves;

	for (size_t i = 0; i < head->input_count + head->output_count; i++, port++) {
		const struct triga_value *value = port_at(execution->source, i);

		*port = (struct program_port){ triga_value_type(value), triga_value_layout(value),
					       name - names, rank_of(value) };
		for (int axis = 0; axis < port->rank; axis++)
			port->dims[axis] = dim_of(value, axis);
		name = stpcpy(name, triga_value_name(value)) + 1;
	}
	moves = (struct program_move *)port;
	for (size_t i = 0; i < execution->port_count; i++)
		moves[i] = move_of(execution, i);
}

static int write_tables(const struct execution *execution, const struct triga_kit_driver *form,
			struct triga_writer *writer)
{
	struct program_head head = {
		.version = PROGRAM_VERSION,
		.layout = form->layout,
		.rank = form->rank,
		.row_alignment = form->row_alignment,
		.input_count = triga_graph_input_count(execution->source),
		.output_count = triga_graph_output_count(execution->source),
		.move_count = execution->port_count,
	};
	struct program_head *tables;
	int err;

	memcpy(head.magic, PROGRAM_MAGIC, sizeof(head.magic));
	for (size_t i = 0; i < head.input_count + head.output_count; i++)
		head.name_bytes += strlen(triga_value_name(port_at(execution->source, i))) + 1;
	tables = calloc(1, program_own_offset(&head));
	if (!tables)
		return fail_no_memory();
	*tables = head;
	fill_tables(execution, tables);
	err = writer->write(writer, tables, program_own_offset(&head));
	free(tables);
	return err;
}

int target_compile(const struct triga_target *target, const struct triga_graph *graph,
		   struct triga_writer *writer)
{
	struct backend backend = { driver_find(target->driver), .target = target };
	const struct triga_kit_driver *form = &backend.driver->form;
	struct execution *execution;
	int err = execution_prepare(&backend, graph, &execution);

	if (!err)
		err = write_tables(execution, form, writer);
	if (!err && execution->graph.node_count)
		err = form->target_compile(target, &execution->graph, writer);
	execution_destroy(execution);
	return err;
}

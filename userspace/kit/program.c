// SPDX-License-Identifier: MIT
/* Loading a program that the kit has written, or a bare blob of the driver's, which is dense. */
#include "program.h"

/* No more than a device could hold, and far from any overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 40)

static int damaged(void)
{
	triga_fail(-EINVAL, "the program is damaged");
	return -EINVAL;
}

/* Leaves @head NULL for a bare blob, and @data and @bytes at the driver's part. */
static int split(const void **data, size_t *bytes, const struct program_head **head)
{
	*head = NULL;
	if (*bytes < sizeof(**head) || memcmp(*data, PROGRAM_MAGIC, sizeof((*head)->magic)) != 0)
		return 0;
	*head = *data;
	if ((*head)->version != PROGRAM_VERSION)
		return triga_fail(-EOPNOTSUPP, "the program needs a newer release of the kit");
	if (program_own_offset(*head) > *bytes || (*head)->move_count < (*head)->output_count)
		return damaged();
	*data = (const char *)*data + program_own_offset(*head);
	*bytes -= program_own_offset(*head);
	return 0;
}

int program_ports(const void *data, size_t bytes, struct triga_port_list *list)
{
	const struct driver *driver = driver_find(list->driver);
	const struct program_head *head;
	int err = split(&data, &bytes, &head);

	if (!err && !head && !driver->own.program_ports)
		return triga_fail(-EINVAL, "it is not a program that Triga has compiled");
	if (err || !head)
		return err ?: driver->own.program_ports(data, bytes, list);
	for (uint64_t i = 0; i < (uint64_t)head->input_count + head->output_count && !err; i++) {
		const struct program_port *stored = (const struct program_port *)(head + 1) + i;
		const char *names = (const char *)head + program_names_offset(head);
		struct triga_shape shape = { .rank = stored->rank };
		struct triga_port port = { sizeof(port),	   NULL,	 &shape,
					   i >= head->input_count, stored->type, stored->layout };

		if (stored->name >= head->name_bytes || names[head->name_bytes - 1])
			return damaged();
		port.name = names + stored->name;
		memcpy(shape.dims, stored->dims, sizeof(shape.dims));
		err = list->add(list, &port);
	}
	return err;
}

int program_check(void *handle, const void *data, size_t bytes)
{
	const struct backend *backend = handle;
	const struct triga_kit_driver *form = &backend->driver->form;
	const struct program_head *head;
	int err = split(&data, &bytes, &head);

	if (err)
		return err;
	if (head && (head->layout != form->layout || head->rank != form->rank ||
		     head->row_alignment != form->row_alignment))
		return triga_fail(-EOPNOTSUPP, "the program is for tensors in another form");
	return head && !bytes ? 0 :
				backend->driver->own.program_check(backend->handle, data, bytes);
}

/* Whether @move spans @value, no more and no less. If so, @shape is that of its tensor. */
static bool spans(const struct program_move *move, const struct triga_value *value,
		  struct triga_shape *shape)
{
	int64_t room = triga_shape_elements(triga_value_shape(value)) - 1, elements = 1, span;

	for (int axis = 0; axis < shape->rank; axis++) {
		shape->dims[axis] = move->dims[axis];
		if (move->dims[axis] < 1 || move->dims[axis] > MAX_ELEMENTS / elements ||
		    move->strides[axis] < 0 ||
		    __builtin_mul_overflow(move->dims[axis] - 1, move->strides[axis], &span) ||
		    span > room)
			return false;
		elements *= move->dims[axis];
		room -= span;
	}
	return !room && elements == triga_shape_elements(triga_value_shape(value)) &&
	       triga_type_bits(triga_value_type(value)) >= 8;
}

static int add_move(struct execution *execution, const struct program_move *move, bool is_input)
{
	const struct triga_value *value =
		is_input ? triga_graph_input(execution->source, move->index) :
			   triga_graph_output(execution->source, move->index);
	struct triga_shape shape = { .rank = execution->conversion.rank };
	const struct tensor *tensor;

	if (!value || !spans(move, value, &shape) || move->first > execution->port_count)
		return damaged();
	if (move->first == execution->port_count) {
		struct tensor *made =
			tensor_add(&execution->conversion, triga_value_type(value), &shape);

		if (!made)
			return execution->conversion.status;
		made->origin = is_input ? value : NULL;
		tensor = made;
	} else {
		tensor = execution->ports[move->first].tensor;
		if (is_input || tensor->public.type != triga_value_type(value) ||
		    !triga_shape_equal(&tensor->public.shape, &shape))
			return damaged();
	}
	memcpy(execution_add_port(execution, move->index, tensor)->strides, move->strides,
	       sizeof(move->strides));
	return 0;
}

static int add_moves(struct execution *execution, const struct program_head *head)
{
	const struct program_move *moves =
		(const struct program_move *)((const char *)head + program_names_offset(head)) -
		head->move_count;
	size_t inputs = head->move_count - head->output_count;
	int err = execution_make_room(execution, head->move_count + 1, head->move_count);

	for (size_t i = 0; i < head->move_count && !err; i++)
		err = i >= inputs && moves[i].index != i - inputs ?
			      damaged() :
			      add_move(execution, &moves[i], i < inputs);
	return err;
}

/* Each port is one row, so it is copied only to be aligned. */
static int add_rows(struct execution *execution)
{
	const struct triga_graph *graph = execution->source;
	size_t inputs = triga_graph_input_count(graph);
	size_t count = inputs + triga_graph_output_count(graph);
	int err = execution_make_room(execution, count + 1, count);

	for (size_t i = 0; i < count && !err; i++) {
		struct program_move move = { i < inputs ? i : i - inputs, i };
		const struct triga_value *value = i < inputs ?
							  triga_graph_input(graph, move.index) :
							  triga_graph_output(graph, move.index);
		int last = execution->conversion.rank - 1;

		for (int axis = 0; axis < last; axis++)
			move.dims[axis] = 1;
		move.dims[last] = triga_shape_elements(triga_value_shape(value));
		move.strides[last] = 1;
		err = add_move(execution, &move, i < inputs);
	}
	return err;
}

int program_load(void *handle, struct triga_compile *request, const void *data, size_t bytes,
		 void **result)
{
	struct execution *execution = calloc(1, sizeof(*execution));
	const struct backend *backend = handle;
	const struct program_head *head;
	int err;

	if (!execution)
		return fail_no_memory();
	execution->source = request->graph;
	err = conversion_start(&execution->conversion, backend, 1) ?: split(&data, &bytes, &head);
	if (!err)
		err = head ? add_moves(execution, head) : add_rows(execution);
	/* Without the driver's part, outputs can only be views of inputs. */
	if (!err && head && !bytes && execution->graph.output_count)
		err = triga_fail(-EINVAL, "the program is damaged: the device's part is missing");
	/* The driver's whole program counts as one node. */
	execution->graph.node_count = !err && (bytes || !head);
	if (execution->graph.node_count)
		err = backend->driver->own.program_load(backend->handle, request, data, bytes,
							&execution->handle);
	return execution_answer(execution, request, err, result);
}

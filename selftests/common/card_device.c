// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "card_device.h"
#include "sessions.h"
#include "toy_device.h"

#define MAX_TENSORS 16

struct card_state card;

/* All that a compile finds out, and so all that is saved. */
struct program {
	const struct triga_graph *graph;
	uint64_t checksum; /* of the ops, shapes and weights */
};

int fake_dmabuf(size_t bytes)
{
	int fd = memfd_create("card", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, (off_t)bytes))
		abort();
	return fd;
}

static int card_probe(unsigned int index, struct triga_device_info *info)
{
	snprintf(info->version, sizeof(info->version), "%s", card.version ? card.version : "1");
	return index ? -ENODEV : 0;
}

static int card_open(unsigned int index, const struct triga_runtime_options *options,
		     void **runtime)
{
	return 0;
}

static int card_backend_create(void *runtime, const struct triga_backend_options *options,
			       void **backend)
{
	return 0;
}

static void card_close(void *handle)
{
}

static int card_supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	return strcmp(triga_node_type(node), "add") ? 0 : triga_fail(-EOPNOTSUPP, "it has no add");
}

static uint64_t checksum(const struct triga_graph *graph)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < triga_graph_value_count(graph); i++) {
		const struct triga_value *value = triga_graph_value(graph, i);
		const struct triga_node *node = triga_value_producer(value);
		void *data = calloc(1, triga_value_bytes(value) + 1);

		if (!data || (triga_value_is_constant(value) && triga_value_read(value, data)))
			abort();
		sum = triga_hash(sum, data, triga_value_bytes(value));
		if (node)
			sum = triga_hash(sum, triga_node_type(node), strlen(triga_node_type(node)));
		free(data);
	}
	return sum;
}

static int make_program(struct triga_compile *request, void **execution)
{
	struct program *program = malloc(sizeof(*program));

	if (!program)
		return triga_fail(-ENOMEM, "out of memory");
	*program = (struct program){ request->graph, checksum(request->graph) };
	request->step_count = triga_graph_node_count(request->graph);
	card.executions++;
	*execution = program;
	return 0;
}

static int card_compile(void *backend, struct triga_compile *request, void **execution)
{
	size_t count = triga_graph_node_count(request->graph);

	for (size_t i = 0; card.refused_type && i < count; i++) {
		if (!strcmp(triga_node_type(triga_graph_node(request->graph, i)),
			    card.refused_type))
			return triga_fail(-EOPNOTSUPP, "no tiling fits");
	}
	if (card.most_nodes && count > card.most_nodes)
		return triga_fail(-EOPNOTSUPP, "the program is too long");
	card.compiles++;
	return make_program(request, execution);
}

static void card_execution_destroy(void *execution)
{
	card.executions--;
	free(execution);
}

static void card_describe(void *execution, size_t index, struct triga_step_info *info)
{
	info->node = triga_graph_node(((struct program *)execution)->graph, index);
}

/* In pieces of odd sizes. */
static int card_save(void *execution, struct triga_writer *writer)
{
	const struct program *program = execution;
	int err = writer->write(writer, "card", 5);

	if (card.fails_save)
		return triga_fail(-EIO, "the pen is dry");
	for (int i = 0; i < 9 && !err; i++)
		err = writer->write(writer, &program->checksum, sizeof(program->checksum));
	return err;
}

/* To be handed what was saved for another graph is the worst fault of a cache. */
static int card_load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		     void **execution)
{
	uint64_t expected = checksum(request->graph);

	assert_int_equal((uintptr_t)data % TRIGA_ALIGNMENT, 0);
	assert_int_equal(bytes, 5 + 9 * sizeof(expected));
	assert_string_equal(data, "card");
	assert_memory_equal((const char *)data + 5, &expected, sizeof(expected));
	if (card.fails_load) {
		request->scratch_bytes = UINT64_MAX;
		return triga_fail(-EIO, "the ink has faded");
	}
	card.loads++;
	return make_program(request, execution);
}

static int card_allocate(void *runtime, uint64_t bytes)
{
	if (card.fails_allocate)
		return triga_fail(-ENOMEM, "the card is full");
	card.allocations++;
	return fake_dmabuf(bytes);
}

/* Element by element, through the fd alone. */
static void move(const struct triga_tensor *tensor, char *dense, bool out)
{
	const struct triga_shape *shape = triga_tensor_shape(tensor);
	ssize_t width = triga_type_bits(triga_tensor_type(tensor)) / 8;
	struct triga_placement place = { .size = sizeof(place) };

	if (!triga_tensor_placement(tensor, &place)) {
		card.host_tensors++;
		memcpy(out ? triga_tensor_data(tensor) : dense,
		       out ? dense : triga_tensor_data(tensor),
		       triga_tensor_bytes(tensor, TRIGA_LAYOUT_DECLARED));
		return;
	}
	card.placed_tensors++;
	for (int64_t i = 0; i < triga_shape_elements(shape); i++, dense += width) {
		int64_t at = (int64_t)place.offset, rest = i;

		for (int axis = shape->rank - 1; axis >= 0; rest /= shape->dims[axis--])
			at += rest % shape->dims[axis] * place.strides[axis] * width;
		if ((out ? pwrite(place.fd, dense, width, at) :
			   pread(place.fd, dense, width, at)) != width)
			abort();
	}
}

static int compute(const struct triga_graph *graph, const struct triga_job *job)
{
	void *inputs[MAX_TENSORS] = { NULL }, *outputs[MAX_TENSORS] = { NULL };
	int err;

	for (size_t i = 0; i < triga_graph_input_count(graph); i++) {
		inputs[i] = malloc(triga_value_bytes(triga_graph_input(graph, i)) + 1);
		move(job->inputs[i], inputs[i], false);
	}
	for (size_t i = 0; i < triga_graph_output_count(graph); i++)
		outputs[i] = malloc(triga_value_bytes(triga_graph_output(graph, i)) + 1);
	err = triga_graph_evaluate(graph, (const void *const *)inputs, outputs);
	for (size_t i = 0; i < triga_graph_output_count(graph) && !err; i++)
		move(job->outputs[i], outputs[i], true);
	for (size_t i = 0; i < MAX_TENSORS; i++) {
		free(inputs[i]);
		free(outputs[i]);
	}
	return err;
}

static int card_submit(void *backend, void *execution, const struct triga_job *job)
{
	int sync_file = eventfd(0, EFD_CLOEXEC);
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err)
		triga_fence_attach(job->done, sync_file);
	if (!err && card.while_queued)
		err = card.while_queued();
	if (!err)
		err = compute(((struct program *)execution)->graph, job);
	eventfd_write(sync_file, 1);
	close(sync_file);
	triga_fence_signal(job->done, err);
	return 0;
}

const struct triga_device_ops card_device_ops = {
	.size = sizeof(card_device_ops),
	.abi = TRIGA_DEVICE_ABI,
	.flags = TRIGA_DRIVER_DMABUF,
	.name = "card",
	.probe = card_probe,
	.open = card_open,
	.close = card_close,
	.backend_create = card_backend_create,
	.backend_destroy = card_close,
	.supports = card_supports,
	.compile = card_compile,
	.execution_destroy = card_execution_destroy,
	.describe = card_describe,
	.submit = card_submit,
	.save = card_save,
	.load = card_load,
	.allocate = card_allocate,
};

int card_register(void **state)
{
	return toy_register(state) || triga_device_register(&card_device_ops);
}

int card_reset(void **state)
{
	int left = card.executions;

	memset(&card, 0, sizeof(card));
	toy.fault = TOY_WORKS;
	toy.before_job = NULL;
	return left || toy.runtimes || toy.backends || toy.executions;
}

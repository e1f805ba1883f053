// SPDX-License-Identifier: MIT
/* A driver for tests. Each job gets a thread, which first joins that of the job before it. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "toy_device.h"

#define MAX_TENSORS 16

struct toy_state toy;

struct queue {
	bool started;
	pthread_t last;
};

struct task {
	struct queue before;
	const struct triga_graph *graph;
	const struct triga_job *job;
};

static int toy_probe(unsigned int index, struct triga_device_info *info)
{
	snprintf(info->description, sizeof(info->description), "toy number %u", index);
	info->kind = TRIGA_DEVICE_NPU;
	info->flags = TRIGA_DEVICE_SOFTWARE;
	return index < 2 ? 0 : -ENODEV;
}

static int toy_open(unsigned int index, const struct triga_runtime_options *options, void **runtime)
{
	if (toy.fault == TOY_FAILS_OPEN)
		return triga_fail(-EACCES, "the lid is shut");
	toy.threads = options->threads;
	toy.runtimes++;
	*runtime = &toy;
	return 0;
}

static void toy_close(void *runtime)
{
	toy.runtimes--;
}

static int toy_backend_create(void *runtime, const struct triga_backend_options *options,
			      void **backend)
{
	*backend = calloc(1, sizeof(struct queue));
	if (!*backend)
		return triga_fail(-ENOMEM, "out of memory");
	toy.precision = options->precision;
	toy.memory = options->memory;
	toy.backends++;
	return 0;
}

static void toy_backend_destroy(void *backend)
{
	struct queue *queue = backend;

	if (queue->started)
		pthread_join(queue->last, NULL);
	free(queue);
	toy.backends--;
}

static int toy_supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	const struct triga_binary_attrs *binary = triga_node_attrs(node);
	enum triga_op op = triga_node_op(node);

	if (op == TRIGA_OP_UNARY || op == TRIGA_OP_REDUCE ||
	    (op == TRIGA_OP_BINARY && binary->kind != TRIGA_ADD))
		return 0;
	return triga_fail(-EOPNOTSUPP, "it has no %s", triga_node_type(node));
}

static bool has_plain_outputs(const struct triga_graph *graph)
{
	for (size_t i = 0; i < triga_graph_output_count(graph); i++) {
		if (!triga_value_producer(triga_graph_output(graph, i)))
			return false;
		for (size_t other = 0; other < i; other++) {
			if (triga_graph_output(graph, other) == triga_graph_output(graph, i))
				return false;
		}
	}
	return true;
}

static int toy_compile(void *backend, struct triga_compile *request, void **execution)
{
	if (toy.fault == TOY_FAILS_COMPILE)
		return triga_fail(-ENOSPC, "the program is too long");
	if (!has_plain_outputs(request->graph))
		return triga_fail(-EPROTO, "the outputs break the contract");
	if (triga_graph_input_count(request->graph) > MAX_TENSORS ||
	    triga_graph_output_count(request->graph) > MAX_TENSORS)
		return triga_fail(-E2BIG, "too many tensors");
	request->step_count = triga_graph_node_count(request->graph);
	toy.store = request->weights;
	toy.executions++;
	*execution = (void *)request->graph;
	return 0;
}

static void toy_execution_destroy(void *execution)
{
	toy.executions--;
}

static void toy_describe(void *execution, size_t index, struct triga_step_info *info)
{
	info->node = triga_graph_node(execution, index);
	info->kernel = "clockwork";
}

/* Like a real accelerator, it reports its steps but cannot show their tensors. */
static int work(const struct triga_graph *graph, const struct triga_job *job)
{
	size_t reports = job->observer ? 2 * triga_graph_node_count(graph) : 0;
	const void *inputs[MAX_TENSORS];
	void *outputs[MAX_TENSORS];
	int err = 0;

	if (toy.before_job)
		toy.before_job(job);
	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err && toy.fault == TOY_FAILS_JOB)
		err = triga_fail(-EIO, "the spring has snapped");
	for (size_t i = 0; i < reports && !err; i++)
		err = job->observer->report(job->observer, i / 2, i % 2);
	for (size_t i = 0; i < triga_graph_input_count(graph); i++)
		inputs[i] = triga_tensor_data(job->inputs[i]);
	for (size_t i = 0; i < triga_graph_output_count(graph); i++)
		outputs[i] = triga_tensor_data(job->outputs[i]);
	return err ? err : triga_graph_evaluate(graph, inputs, outputs);
}

static void *run_task(void *argument)
{
	struct task task = *(struct task *)argument;

	free(argument);
	if (task.before.started)
		pthread_join(task.before.last, NULL);
	triga_fence_signal(task.job->done, work(task.graph, task.job));
	return NULL;
}

static int toy_submit(void *backend, void *execution, const struct triga_job *job)
{
	struct queue *queue = backend;
	struct task *task;
	pthread_t thread;

	if (toy.fault == TOY_FAILS_SUBMIT)
		return triga_fail(-EAGAIN, "the queue is full");
	task = malloc(sizeof(*task));
	if (task)
		*task = (struct task){ *queue, execution, job };
	if (!task || pthread_create(&thread, NULL, run_task, task)) {
		free(task);
		return triga_fail(-ENOMEM, "out of memory");
	}
	*queue = (struct queue){ true, thread };
	toy.jobs++;
	return 0;
}

const struct triga_device_ops toy_device_ops = {
	.size = sizeof(toy_device_ops),
	.abi = TRIGA_DEVICE_ABI,
	.name = "toy",
	.probe = toy_probe,
	.open = toy_open,
	.close = toy_close,
	.backend_create = toy_backend_create,
	.backend_destroy = toy_backend_destroy,
	.supports = toy_supports,
	.compile = toy_compile,
	.execution_destroy = toy_execution_destroy,
	.describe = toy_describe,
	.submit = toy_submit,
};

int toy_register(void **state)
{
	return triga_device_register(&toy_device_ops);
}

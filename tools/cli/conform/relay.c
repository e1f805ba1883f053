// SPDX-License-Identifier: MIT
/* Each job runs on a thread of its own, and ends well after submit has returned. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "relay.h"

#define DELAY_US 20000

struct execution {
	const struct triga_graph *graph;
	const struct triga_job *job;
	pthread_t thread;
	bool has_thread;
};

static atomic_int next_error;
static atomic_uint started_jobs;

const struct triga_value *relay_add_node(struct sample *sample, const struct triga_value *x)
{
	triga_graph_set_origin(sample->graph, RELAY_NAME, "Neg");
	x = triga_graph_add_unary(sample->graph, TRIGA_NEG, x);
	triga_graph_set_origin(sample->graph, NULL, NULL);
	return x;
}

void relay_arm(int error)
{
	atomic_store(&next_error, error);
	atomic_store(&started_jobs, 0);
}

unsigned int relay_started_jobs(void)
{
	return atomic_load(&started_jobs);
}

static int probe(unsigned int index, struct triga_device_info *info)
{
	info->flags = TRIGA_DEVICE_SOFTWARE;
	return index ? -ENODEV : 0;
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	if (triga_node_op(node) == TRIGA_OP_UNARY && !strcmp(triga_node_name(node), RELAY_NAME))
		return 0;
	return triga_fail(-EOPNOTSUPP, "it takes only its own nodes");
}

static int compile(void *backend, struct triga_compile *request, void **result)
{
	struct execution *execution = calloc(1, sizeof(*execution));

	if (!execution)
		return fail_no_memory();
	execution->graph = request->graph;
	request->step_count = 1;
	*result = execution;
	return 0;
}

static void join_thread(struct execution *execution)
{
	if (execution->has_thread)
		pthread_join(execution->thread, NULL);
	execution->has_thread = false;
}

static void destroy_execution(void *execution)
{
	join_thread(execution);
	free(execution);
}

static void describe(void *handle, size_t index, struct triga_step_info *info)
{
	const struct execution *execution = handle;

	info->node = triga_graph_node(execution->graph, 0);
	info->kernel = "relay";
}

/* No case puts two of the relay's nodes together, so a graph has one input and one output. */
static int work(const struct execution *execution)
{
	const void *input = triga_tensor_data(execution->job->inputs[0]);
	void *output = triga_tensor_data(execution->job->outputs[0]);
	int err = atomic_exchange(&next_error, 0);

	atomic_fetch_add(&started_jobs, 1);
	usleep(DELAY_US);
	if (err)
		return triga_fail(err, "the relay fails on purpose");
	return triga_graph_evaluate(execution->graph, &input, &output);
}

static void *run_job(void *handle)
{
	const struct execution *execution = handle;
	const struct triga_job *job = execution->job;
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	triga_fence_signal(job->done, err ? err : work(execution));
	return NULL;
}

static int submit(void *backend, void *handle, const struct triga_job *job)
{
	struct execution *execution = handle;
	int err;

	join_thread(execution);
	execution->job = job;
	err = pthread_create(&execution->thread, NULL, run_job, execution);
	execution->has_thread = !err;
	return err ? triga_fail(-err, "cannot start a thread: %s", strerror(err)) : 0;
}

const struct triga_device_ops relay_ops = {
	.size = sizeof(relay_ops),
	.abi = TRIGA_DEVICE_ABI,
	.name = RELAY_NAME,
	.probe = probe,
	.supports = supports,
	.compile = compile,
	.execution_destroy = destroy_execution,
	.describe = describe,
	.submit = submit,
};

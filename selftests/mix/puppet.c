// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "card_device.h"
#include "puppet.h"
#include "sessions.h"

#define NAN_BYTE 0xff

struct puppet_state puppet;
const char *const puppet_names[PUPPETS] = { "puppet", "puppet:1", "puppet:2", "puppet:3" };

struct program {
	const struct triga_graph *graph;
	const struct triga_job *job;
	struct program *next; /* in the queue */
	void *addresses[]; /* of the inputs, then the outputs */
};

struct queue {
	unsigned int device;
	bool asynchronous;
	bool closing;
	struct program *first;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
};

int puppet_index(const char *name)
{
	for (int i = 0; i < PUPPETS; i++) {
		if (!strcmp(name, puppet_names[i]))
			return i;
	}
	return -1;
}

void sleep_seconds(double seconds)
{
	struct timespec time = { (time_t)seconds, (long)(seconds * 1e9) % 1000000000 };

	if (seconds > 0)
		nanosleep(&time, NULL);
}

static void *spoil(const struct triga_tensor *tensor, size_t bytes)
{
	return memset(triga_tensor_data(tensor), NAN_BYTE, bytes);
}

/* Spoiling at the start what is written at the end makes the most of a fault in a memory plan. */
static int perform(unsigned int device, struct program *program)
{
	const struct triga_graph *graph = program->graph;
	const struct triga_job *job = program->job;
	size_t inputs = triga_graph_input_count(graph);
	size_t reports = job->observer ? 2 * triga_graph_node_count(graph) : 0;
	void **outputs = program->addresses + inputs;
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (err)
		return err;
	puppet.started++;
	spoil(job->scratch, PUPPET_SCRATCH_BYTES);
	for (size_t i = 0; i < inputs; i++)
		program->addresses[i] = triga_tensor_data(job->inputs[i]);
	for (size_t i = 0; i < triga_graph_output_count(graph); i++)
		outputs[i] = spoil(job->outputs[i], triga_tensor_bytes(job->outputs[i], 0));
	if (puppet.work)
		err = puppet.work(device, graph);
	for (size_t i = 0; i < reports && !err; i++)
		err = job->observer->report(job->observer, i / 2, i % 2);
	return err ? err :
		     triga_graph_evaluate(graph, (const void *const *)program->addresses, outputs);
}

static void finish(unsigned int device, struct program *program)
{
	int err = perform(device, program);

	puppet.unfinished--;
	triga_fence_signal(program->job->done, err);
}

static struct program *dequeue(struct queue *queue)
{
	struct program *program;

	pthread_mutex_lock(&queue->lock);
	while (!queue->first && !queue->closing)
		pthread_cond_wait(&queue->changed, &queue->lock);
	program = queue->first;
	if (program)
		queue->first = program->next;
	pthread_mutex_unlock(&queue->lock);
	return program;
}

/* NULL closes the queue. */
static void enqueue(struct queue *queue, struct program *program)
{
	struct program **end = &queue->first;

	pthread_mutex_lock(&queue->lock);
	while (*end)
		end = &(*end)->next;
	*end = program;
	queue->closing = !program;
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
}

static void *serve(void *user)
{
	struct queue *queue = user;
	struct program *program;

	while ((program = dequeue(queue)))
		finish(queue->device, program);
	return NULL;
}

static int probe(unsigned int index, struct triga_device_info *info)
{
	snprintf(info->version, sizeof(info->version), "1");
	info->kind = TRIGA_DEVICE_NPU;
	info->flags = TRIGA_DEVICE_SOFTWARE;
	return index < PUPPETS ? 0 : -ENODEV;
}

static int open_runtime(unsigned int index, const struct triga_runtime_options *options,
			void **runtime)
{
	*runtime = &puppet.devices[index];
	return 0;
}

static void close_runtime(void *runtime)
{
}

static int create_backend(void *runtime, const struct triga_backend_options *options,
			  void **backend)
{
	const struct puppet_device *device = runtime;
	struct queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		abort();
	queue->device = device - puppet.devices;
	queue->asynchronous = device->asynchronous;
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);
	if (queue->asynchronous && pthread_create(&queue->thread, NULL, serve, queue))
		abort();
	*backend = queue;
	return 0;
}

static void destroy_backend(void *backend)
{
	struct queue *queue = backend;

	enqueue(queue, NULL);
	if (queue->asynchronous)
		pthread_join(queue->thread, NULL);
	pthread_cond_destroy(&queue->changed);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	unsigned int device = ((struct queue *)backend)->device;
	double seconds = puppet.seconds ? puppet.seconds(device, node) : 1e-3;

	if (seconds < 0)
		return triga_fail(-EOPNOTSUPP, "it has no string for it");
	cost->seconds = seconds;
	cost->job_seconds = puppet.devices[device].job_seconds;
	cost->byte_seconds = puppet.devices[device].byte_seconds;
	return 0;
}

static int compile(void *backend, struct triga_compile *request, void **execution)
{
	const struct triga_graph *graph = request->graph;
	size_t tensors = triga_graph_input_count(graph) + triga_graph_output_count(graph);
	int err = puppet.compile ? puppet.compile(((struct queue *)backend)->device, graph) : 0;
	struct program *program;

	if (err)
		return err;
	program = calloc(1, sizeof(*program) + tensors * sizeof(void *));
	if (!program)
		abort();
	program->graph = graph;
	request->step_count = triga_graph_node_count(graph);
	request->scratch_bytes = PUPPET_SCRATCH_BYTES;
	puppet.executions++;
	*execution = program;
	return 0;
}

static void destroy_execution(void *execution)
{
	puppet.executions--;
	free(execution);
}

static void describe(void *execution, size_t index, struct triga_step_info *info)
{
	info->node = triga_graph_node(((struct program *)execution)->graph, index);
}

static int submit(void *backend, void *execution, const struct triga_job *job)
{
	struct program *program = execution;
	struct queue *queue = backend;
	int err = puppet.submit ? puppet.submit(queue->device, program->graph, job) : 0;

	if (err)
		return err;
	puppet.unfinished++;
	program->job = job;
	program->next = NULL;
	if (queue->asynchronous)
		enqueue(queue, program);
	else
		finish(queue->device, program);
	return 0;
}

int puppet_register(void **state)
{
	return card_register(state) ||
	       triga_device_register(
		       TRIGA_OPTIONS(triga_device_ops, .abi = TRIGA_DEVICE_ABI, .name = "puppet",
				     .probe = probe, .open = open_runtime, .close = close_runtime,
				     .backend_create = create_backend,
				     .backend_destroy = destroy_backend, .supports = supports,
				     .compile = compile, .execution_destroy = destroy_execution,
				     .describe = describe, .submit = submit));
}

int puppet_reset(void **state)
{
	int left = puppet.executions || puppet.unfinished;

	memset(&puppet, 0, sizeof(puppet));
	return card_reset(state) || left;
}

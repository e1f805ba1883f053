// SPDX-License-Identifier: MIT
/*
 * A driver on the reference kernels, with a buffer for each value. "low" is no fault: it
 * declares 16-bit arithmetic, which "half" then makes true. Nor are "as-one", and "clock", with
 * which step N takes N + 1 ms by the device's clock.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "faults.h"

#define MAX_OPERANDS 8

struct execution {
	const struct triga_graph *graph;
	void **values;
	void *scratch;
	unsigned int runs;
	bool damaged;
};

/* The last that any session compiled. */
static struct execution *newest;

static int probe(unsigned int index, struct triga_device_info *info)
{
	info->flags = TRIGA_DEVICE_SOFTWARE | (has_fault("low") ? TRIGA_DEVICE_LOW_PRECISION : 0);
	return index ? -ENODEV : 0;
}

static int open_runtime(unsigned int index, const struct triga_runtime_options *options,
			void **runtime)
{
	if (has_fault("crash-open"))
		abort();
	*runtime = NULL;
	return has_fault("no-open") ? triga_fail(-EIO, "the firmware is missing") : 0;
}

static void close_runtime(void *runtime)
{
	if (has_fault("crash-close"))
		abort();
}

static int create_backend(void *runtime, const struct triga_backend_options *options,
			  void **backend)
{
	*backend = NULL;
	if (has_fault("tell-options"))
		triga_log(TRIGA_LOG_WARNING, "priority %d, job_us %u", options->priority,
			  options->job_us);
	return 0;
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	if (has_fault("takes-nothing"))
		return triga_fail(-EOPNOTSUPP, "it is idle by nature");
	if (triga_node_input_count(node) > MAX_OPERANDS)
		return triga_fail(-EOPNOTSUPP, "it has too many inputs");
	if (triga_value_type(triga_node_input(node, 0)) == TRIGA_FLOAT64 ||
	    triga_value_type(triga_node_output(node, 0)) == TRIGA_FLOAT64)
		return triga_fail(-EOPNOTSUPP, "it has no float64");
	return 0;
}

static void destroy_execution(void *handle)
{
	struct execution *execution = handle;

	for (size_t i = 0; execution->values && i < triga_graph_value_count(execution->graph); i++)
		free(execution->values[i]);
	free(execution->values);
	free(execution->scratch);
	if (has_fault("shared-state") && newest == execution)
		newest = NULL;
	free(execution);
}

static int allocate_buffers(struct execution *execution)
{
	const struct triga_value *value;
	const struct triga_node *node;
	size_t scratch_bytes = 1;
	int err = 0;

	for (size_t i = 0; (node = triga_graph_node(execution->graph, i)); i++)
		scratch_bytes += triga_node_scratch_bytes(node);
	execution->scratch = malloc(scratch_bytes);
	execution->values = calloc(triga_graph_value_count(execution->graph), sizeof(void *));
	if (!execution->scratch || !execution->values)
		return triga_fail(-ENOMEM, "out of memory");
	for (size_t i = 0; !err && (value = triga_graph_value(execution->graph, i)); i++) {
		execution->values[i] = calloc(triga_value_bytes(value) + 1, 1);
		if (!execution->values[i])
			err = triga_fail(-ENOMEM, "out of memory");
		else if (triga_value_is_constant(value))
			err = triga_value_read(value, execution->values[i]);
	}
	return err;
}

static int compile(void *backend, struct triga_compile *request, void **result)
{
	struct execution *execution = calloc(1, sizeof(*execution));
	int err;

	if (!execution)
		return triga_fail(-ENOMEM, "out of memory");
	execution->graph = request->graph;
	request->step_count = triga_graph_node_count(request->graph);
	request->flags = has_fault("as-one") ? TRIGA_COMPILE_AS_ONE : 0;
	err = allocate_buffers(execution);
	if (err) {
		destroy_execution(execution);
		return err;
	}
	if (has_fault("shared-state"))
		newest = execution;
	spoil_compile();
	*result = execution;
	return 0;
}

static int save(void *execution, struct triga_writer *writer)
{
	pid_t saver = getpid();

	return writer->write(writer, &saver, sizeof(saver));
}

static int load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		void **result)
{
	int err;

	if (has_fault("no-load"))
		return triga_fail(-EINVAL, "it cannot read what it wrote");
	err = compile(backend, request, result);
	/* As if it had saved a handle that holds in one process only. */
	if (!err && has_fault("bad-load"))
		((struct execution *)*result)->damaged = *(const pid_t *)data != getpid();
	return err;
}

/* A memfd stands in for a dma-buf. */
static int allocate(void *runtime, uint64_t bytes)
{
	int fd = memfd_create("faulty", MFD_CLOEXEC);

	if (fd >= 0 && !ftruncate(fd, (off_t)bytes))
		return fd;
	if (fd >= 0)
		close(fd);
	return triga_fail(-ENOMEM, "cannot make a buffer");
}

static void describe(void *handle, size_t index, struct triga_step_info *info)
{
	info->node = triga_graph_node(((struct execution *)handle)->graph, index);
}

static void *buffer_of(const struct execution *execution, const struct triga_value *value)
{
	return value ? execution->values[triga_value_index(value)] : NULL;
}

static int report(const struct triga_job *job, size_t step, bool after)
{
	int err = 0;

	if (!job->observer || has_fault("no-reports"))
		return 0;
	if ((job->observer->flags & TRIGA_OBSERVE_TENSORS) ||
	    !(has_fault("clock") || has_fault("no-times")))
		err = job->observer->report(job->observer, step, after);
	return has_fault("ignores-stop") ? 0 : err;
}

static int run_node(const struct execution *execution, const struct triga_job *job,
		    const struct triga_node *node)
{
	void *inputs[MAX_OPERANDS], *outputs[MAX_OPERANDS];
	size_t step = triga_node_index(node), last = triga_graph_node_count(execution->graph) - 1;
	bool as_one = has_fault("as-one");
	int err = as_one && step ? 0 : report(job, step, false);

	if (err)
		return err;
	for (size_t i = 0; i < MAX_OPERANDS; i++) {
		inputs[i] = buffer_of(execution, triga_node_input(node, i));
		outputs[i] = buffer_of(execution, triga_node_output(node, i));
	}
	err = triga_node_evaluate(node, (const void *const *)inputs, outputs, execution->scratch);
	if (err && !has_fault("hides-errors"))
		return err;
	if (triga_value_type(triga_node_output(node, 0)) == TRIGA_FLOAT32)
		spoil_result(node, outputs[0]);
	if (as_one)
		return step == last ? report(job, 0, true) : 0;
	return report(job, step, true);
}

static bool reads_inputs(const struct execution *execution)
{
	if (has_fault("shared-state") && newest && newest != execution)
		return false;
	return !execution->damaged && !(execution->runs && has_fault("stale"));
}

static int run(struct execution *execution, const struct triga_job *job)
{
	const struct triga_graph *graph = execution->graph;
	const struct triga_value *value;
	const struct triga_node *node;
	int err = 0;

	for (size_t i = 0; reads_inputs(execution) && (value = triga_graph_input(graph, i)); i++)
		memcpy(buffer_of(execution, value), triga_tensor_data(job->inputs[i]),
		       triga_value_bytes(value));
	execution->runs++;
	for (size_t i = 0; !err && (node = triga_graph_node(graph, i)); i++)
		err = run_node(execution, job, node);
	for (size_t i = 0; !err && (value = triga_graph_output(graph, i)); i++) {
		if (!i || !has_fault("one-output"))
			memcpy(triga_tensor_data(job->outputs[i]), buffer_of(execution, value),
			       triga_value_bytes(value));
	}
	for (size_t i = 0; job->observer && has_fault("clock") && triga_graph_node(graph, i); i++)
		job->observer->time(job->observer, i, (i + 1) * 1000000);
	if (!err)
		spoil_job(graph, job);
	if (err && has_fault("no-recovery"))
		execution->damaged = true;
	return err;
}

static int submit(void *backend, void *execution, const struct triga_job *job)
{
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err && !has_fault("ignores-waits"); i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err || has_fault("swallows-errors"))
		err = run(execution, job);
	if (!has_fault("hang"))
		triga_fence_signal(job->done, err);
	return 0;
}

const struct triga_device_ops *triga_device_entry(void)
{
	static struct triga_device_ops ops = {
		.size = sizeof(ops),
		.abi = TRIGA_DEVICE_ABI,
		.name = "faulty",
		.probe = probe,
		.open = open_runtime,
		.close = close_runtime,
		.backend_create = create_backend,
		.supports = supports,
		.compile = compile,
		.execution_destroy = destroy_execution,
		.describe = describe,
		.submit = submit,
		.save = save,
		.load = load,
		.allocate = allocate,
	};

	/* It then gets tensors with gaps, and takes them for dense. */
	ops.flags = has_fault("ignores-strides") ? TRIGA_DRIVER_DMABUF : 0;
	return &ops;
}

// SPDX-License-Identifier: MIT
/*
 * The device "reference": each node is one step, run by its reference kernel on
 * the caller's thread. It judges other devices, and is the smallest whole driver.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <triga/device.h>

extern const struct triga_device_ops reference_device_ops;

enum home {
	HOME_SCRATCH,
	HOME_INPUT,
	HOME_OUTPUT,
	HOME_CONSTANT,
};

/* Where a value lies during a job. */
struct slot {
	enum home home;
	size_t index; /* of an input or output */
	const void *constant;
	struct triga_weights *weights; /* holds a large constant */
};

struct execution {
	const struct triga_graph *graph;
	size_t value_count;
	struct slot *slots; /* for each value */
	struct triga_block *blocks; /* for each value, then for each node's working memory */
	void **operands; /* room for the inputs and outputs of any one node */
};

static int probe(unsigned int index, struct triga_device_info *info)
{
	if (index)
		return -ENODEV;
	snprintf(info->description, sizeof(info->description),
		 "plain scalar kernels, for checking other devices");
	info->kind = TRIGA_DEVICE_CPU;
	info->flags = TRIGA_DEVICE_SOFTWARE;
	info->units = 1;
	return 0;
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	return 0;
}

static void destroy_execution(void *handle)
{
	struct execution *execution = handle;

	for (size_t i = 0; execution->slots && i < execution->value_count; i++)
		triga_weights_put(execution->slots[i].weights);
	free(execution->slots);
	free(execution->blocks);
	free(execution->operands);
	free(execution);
}

static int read_constant(void *value, void *data)
{
	return triga_value_read(value, data);
}

static int keep_constant(struct slot *slot, const struct triga_value *value,
			 struct triga_weight_store *store)
{
	uint64_t key = triga_hash(triga_value_id(value), "reference", sizeof("reference"));
	int err;

	slot->home = HOME_CONSTANT;
	slot->constant = triga_value_peek(value);
	if (slot->constant)
		return 0;
	err = triga_weights_get(store, key, triga_value_bytes(value), read_constant, (void *)value,
				&slot->weights);
	if (!err)
		slot->constant = triga_weights_data(slot->weights);
	return err;
}

static int plan_node(struct execution *execution, size_t step, struct triga_weight_store *store)
{
	const struct triga_node *node = triga_graph_node(execution->graph, step);
	struct triga_block now = { .first = step, .last = step };
	int err = 0;

	for (size_t i = 0; i < triga_node_input_count(node) && !err; i++) {
		const struct triga_value *value = triga_node_input(node, i);
		struct slot *slot = &execution->slots[triga_value_index(value)];

		if (triga_value_is_constant(value) && slot->home != HOME_CONSTANT)
			err = keep_constant(slot, value, store);
		else if (value)
			execution->blocks[triga_value_index(value)].last = step;
	}
	for (size_t i = 0; i < triga_node_output_count(node); i++) {
		const struct triga_value *value = triga_node_output(node, i);
		size_t index = triga_value_index(value);

		now.bytes = triga_value_bytes(value);
		if (execution->slots[index].home == HOME_SCRATCH)
			execution->blocks[index] = now;
	}
	now.bytes = triga_node_scratch_bytes(node);
	execution->blocks[execution->value_count + step] = now;
	return err;
}

static size_t most_operands(const struct triga_graph *graph)
{
	const struct triga_node *node;
	size_t most = 1;

	for (size_t i = 0; (node = triga_graph_node(graph, i)); i++) {
		size_t count = triga_node_input_count(node) + triga_node_output_count(node);

		most = count > most ? count : most;
	}
	return most;
}

static int plan(struct execution *execution, struct triga_compile *request)
{
	const struct triga_graph *graph = request->graph;
	size_t steps = triga_graph_node_count(graph);
	size_t values = triga_graph_value_count(graph);
	const struct triga_value *value;
	int err = 0;

	execution->graph = graph;
	execution->value_count = values;
	execution->slots = calloc(values, sizeof(*execution->slots));
	execution->blocks = calloc(values + steps, sizeof(*execution->blocks));
	execution->operands = calloc(most_operands(graph), sizeof(void *));
	if (!execution->slots || !execution->blocks || !execution->operands)
		return triga_fail(-ENOMEM, "out of memory");
	for (size_t i = 0; (value = triga_graph_input(graph, i)); i++)
		execution->slots[triga_value_index(value)] = (struct slot){ HOME_INPUT, i };
	for (size_t i = 0; (value = triga_graph_output(graph, i)); i++)
		execution->slots[triga_value_index(value)] = (struct slot){ HOME_OUTPUT, i };
	for (size_t step = 0; step < steps && !err; step++)
		err = plan_node(execution, step, request->weights);
	if (!err)
		err = triga_blocks_place(execution->blocks, values + steps, TRIGA_ALIGNMENT,
					 &request->scratch_bytes);
	/* An empty tensor needs an address too. */
	if (!request->scratch_bytes)
		request->scratch_bytes = TRIGA_ALIGNMENT;
	request->step_count = steps;
	request->table_bytes =
		values * sizeof(*execution->slots) + (values + steps) * sizeof(*execution->blocks);
	return err;
}

static int compile(void *backend, struct triga_compile *request, void **result)
{
	struct execution *execution = calloc(1, sizeof(*execution));
	int err;

	if (!execution)
		return triga_fail(-ENOMEM, "out of memory");
	err = plan(execution, request);
	if (err)
		destroy_execution(execution);
	else
		*result = execution;
	return err;
}

static void describe(void *handle, size_t index, struct triga_step_info *info)
{
	const struct execution *execution = handle;

	info->node = triga_graph_node(execution->graph, index);
	info->kernel = "reference";
}

static void *block_address(const struct execution *execution, const struct triga_job *job,
			   size_t index)
{
	return (char *)triga_tensor_data(job->scratch) + execution->blocks[index].offset;
}

static void *value_address(const struct execution *execution, const struct triga_job *job,
			   const struct triga_value *value)
{
	const struct slot *slot = &execution->slots[triga_value_index(value)];

	if (!value)
		return NULL;
	if (slot->home == HOME_INPUT)
		return triga_tensor_data(job->inputs[slot->index]);
	if (slot->home == HOME_OUTPUT)
		return triga_tensor_data(job->outputs[slot->index]);
	if (slot->home == HOME_CONSTANT)
		return (void *)slot->constant;
	return block_address(execution, job, triga_value_index(value));
}

static int observe(struct triga_observer *observer, const struct triga_node *node, bool after,
		   void *const *operands)
{
	size_t count = after ? triga_node_output_count(node) : triga_node_input_count(node);
	size_t step = triga_node_index(node);

	if (!observer)
		return 0;
	for (size_t i = 0; i < count; i++) {
		const struct triga_value *value = after ? triga_node_output(node, i) :
							  triga_node_input(node, i);
		struct triga_view view;

		if (!value)
			continue;
		triga_view_dense(triga_value_shape(value), &view);
		observer->show(observer, step, after, i, operands[i], &view);
	}
	return observer->report(observer, step, after);
}

static int run_node(struct execution *execution, const struct triga_job *job,
		    const struct triga_node *node)
{
	void **inputs = execution->operands;
	void **outputs = inputs + triga_node_input_count(node);
	void *scratch =
		block_address(execution, job, execution->value_count + triga_node_index(node));
	int err;

	for (size_t i = 0; i < triga_node_input_count(node); i++)
		inputs[i] = value_address(execution, job, triga_node_input(node, i));
	for (size_t i = 0; i < triga_node_output_count(node); i++)
		outputs[i] = value_address(execution, job, triga_node_output(node, i));
	err = observe(job->observer, node, false, inputs);
	if (!err)
		err = triga_node_evaluate(node, (const void *const *)inputs, outputs, scratch);
	return err ? err : observe(job->observer, node, true, outputs);
}

static int submit(void *backend, void *handle, const struct triga_job *job)
{
	struct execution *execution = handle;
	const struct triga_node *node;
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	for (size_t i = 0; !err && (node = triga_graph_node(execution->graph, i)); i++)
		err = run_node(execution, job, node);
	triga_fence_signal(job->done, err);
	return 0;
}

const struct triga_device_ops reference_device_ops = {
	.size = sizeof(reference_device_ops),
	.abi = TRIGA_DEVICE_ABI,
	.name = "reference",
	.probe = probe,
	.supports = supports,
	.compile = compile,
	.execution_destroy = destroy_execution,
	.describe = describe,
	.submit = submit,
};

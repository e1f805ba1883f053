// SPDX-License-Identifier: MIT
/* A whole device plug-in to copy, with four float32 ops. Triga's porting.md explains it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <triga/device.h>

#define NAME "template"
#define MAX_OPERANDS 3

typedef void kernel_fn(const struct triga_node *node, const float *const *in, float *out);

/* Where a value lies during a job: in a tensor of the job, in weights, or else in scratch. */
struct slot {
	enum {
		IN_SCRATCH,
		IN_INPUT,
		IN_OUTPUT
	} home;
	size_t port;
	struct triga_weights *weights;
};

/* @slots and @blocks have an entry for each value of the graph. */
struct execution {
	const struct triga_graph *graph;
	struct slot *slots;
	struct triga_block *blocks;
};

static int64_t elements(const struct triga_value *value)
{
	return triga_shape_elements(triga_value_shape(value));
}

static void run_clip(const struct triga_node *node, const float *const *in, float *out)
{
	const struct triga_unary_attrs *attrs = triga_node_attrs(node);
	int64_t count = elements(triga_node_output(node, 0));

	for (int64_t i = 0; i < count; i++) {
		float x = in[0][i] < attrs->alpha ? attrs->alpha : in[0][i];

		out[i] = x > attrs->beta ? attrs->beta : x;
	}
}

static void run_binary(const struct triga_node *node, const float *const *in, float *out)
{
	const struct triga_binary_attrs *attrs = triga_node_attrs(node);
	int64_t count = elements(triga_node_output(node, 0));
	int64_t a_count = elements(triga_node_input(node, 0));
	int64_t b_count = elements(triga_node_input(node, 1));

	for (int64_t i = 0; i < count; i++) {
		float a = in[0][i % a_count], b = in[1][i % b_count];

		out[i] = attrs->kind == TRIGA_ADD ? a + b : a * b;
	}
}

static void run_matmul(const struct triga_node *node, const float *const *in, float *out)
{
	const struct triga_shape *b = triga_value_shape(triga_node_input(node, 1));
	int64_t count = elements(triga_node_output(node, 0));
	int64_t depth = b->dims[0], columns = b->dims[1];

	for (int64_t i = 0; i < count; i++) {
		int64_t row = i / columns, column = i % columns;
		float sum = in[2] ? in[2][column] : 0;

		for (int64_t k = 0; k < depth; k++)
			sum += in[0][row * depth + k] * in[1][k * columns + column];
		out[i] = sum;
	}
}

/* Whether input @index has the last axes of the output, so that it simply repeats. */
static bool repeats(const struct triga_node *node, size_t index)
{
	const struct triga_shape *part = triga_value_shape(triga_node_input(node, index));
	const struct triga_shape *whole = triga_value_shape(triga_node_output(node, 0));

	return !memcmp(part->dims, whole->dims + whole->rank - part->rank,
		       part->rank * sizeof(*part->dims));
}

/* A fused residual or activation is declined, so the library keeps those as nodes. */
static kernel_fn *find_kernel(const struct triga_node *node)
{
	const struct triga_unary_attrs *unary = triga_node_attrs(node);
	const struct triga_binary_attrs *binary = triga_node_attrs(node);
	const struct triga_matmul_attrs *matmul = triga_node_attrs(node);
	enum triga_op op = triga_node_op(node);

	if (op == TRIGA_OP_UNARY && triga_node_attrs_fit(node, sizeof(*unary)) &&
	    unary->kind == TRIGA_CLIP)
		return run_clip;
	if (op == TRIGA_OP_BINARY && triga_node_attrs_fit(node, sizeof(*binary)) &&
	    (binary->kind == TRIGA_ADD || binary->kind == TRIGA_MUL) && repeats(node, 0) &&
	    repeats(node, 1))
		return run_binary;
	if (op == TRIGA_OP_MATMUL && triga_node_attrs_fit(node, sizeof(*matmul)) &&
	    !matmul->transpose_b && matmul->activation.kind == TRIGA_IDENTITY &&
	    !triga_node_input(node, 3) && triga_value_shape(triga_node_input(node, 1))->rank == 2)
		return run_matmul;
	return NULL;
}

static int probe(unsigned int index, struct triga_device_info *info)
{
	if (index > 0)
		return -ENODEV;
	snprintf(info->description, sizeof(info->description), "an example for vendors");
	snprintf(info->version, sizeof(info->version), "1");
	info->kind = TRIGA_DEVICE_CPU;
	info->flags = TRIGA_DEVICE_SOFTWARE;
	info->units = 1;
	return 0;
}

static int supports(void *backend, const struct triga_node *node, struct triga_cost *cost)
{
	if (!find_kernel(node))
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this %s",
				  triga_node_type(node));
	if (triga_value_type(triga_node_input(node, 0)) != TRIGA_FLOAT32)
		return triga_fail(-EOPNOTSUPP, "it has only float32");
	return 0;
}

static void destroy_execution(void *handle)
{
	struct execution *execution = handle;

	for (size_t i = 0; execution->slots && i < triga_graph_value_count(execution->graph); i++)
		triga_weights_put(execution->slots[i].weights);
	free(execution->slots);
	free(execution->blocks);
	free(execution);
}

/* Pack weights here. All sessions of the model share the result. */
static int pack(void *value, void *data)
{
	return triga_value_read(value, data);
}

/* Keep the node's constants, and note from which step to which its other values live. */
static int plan_step(struct execution *execution, size_t step, struct triga_weight_store *store)
{
	const struct triga_node *node = triga_graph_node(execution->graph, step);
	const struct triga_value *value = triga_node_output(node, 0);
	struct triga_block block = { triga_value_bytes(value), .first = step, .last = step };
	int err = 0;

	if (execution->slots[triga_value_index(value)].home == IN_SCRATCH)
		execution->blocks[triga_value_index(value)] = block;
	for (size_t i = 0; i < MAX_OPERANDS && !err && (value = triga_node_input(node, i)); i++) {
		struct slot *slot = &execution->slots[triga_value_index(value)];
		uint64_t key = triga_hash(triga_value_id(value), NAME, sizeof(NAME));

		execution->blocks[triga_value_index(value)].last = step;
		if (triga_value_is_constant(value) && !slot->weights)
			err = triga_weights_get(store, key, triga_value_bytes(value), pack,
						(void *)value, &slot->weights);
	}
	return err;
}

static int plan(struct execution *execution, struct triga_compile *request)
{
	const struct triga_graph *graph = request->graph;
	size_t values = triga_graph_value_count(graph);
	const struct triga_value *value;
	int err = 0;

	execution->graph = graph;
	execution->slots = calloc(values, sizeof(*execution->slots));
	execution->blocks = calloc(values, sizeof(*execution->blocks));
	if (!execution->slots || !execution->blocks)
		return triga_fail(-ENOMEM, "out of memory");
	for (size_t i = 0; (value = triga_graph_input(graph, i)); i++)
		execution->slots[triga_value_index(value)] = (struct slot){ IN_INPUT, i, NULL };
	for (size_t i = 0; (value = triga_graph_output(graph, i)); i++)
		execution->slots[triga_value_index(value)] = (struct slot){ IN_OUTPUT, i, NULL };
	request->step_count = triga_graph_node_count(graph);
	for (size_t step = 0; step < request->step_count && !err; step++)
		err = plan_step(execution, step, request->weights);
	return err ? err :
		     triga_blocks_place(execution->blocks, values, TRIGA_ALIGNMENT,
					&request->scratch_bytes);
}

static int compile(void *backend, struct triga_compile *request, void **result)
{
	struct execution *execution = calloc(1, sizeof(*execution));
	int err = execution ? plan(execution, request) : triga_fail(-ENOMEM, "out of memory");

	if (err && execution)
		destroy_execution(execution);
	*result = err ? NULL : execution;
	return err;
}

static void describe(void *handle, size_t index, struct triga_step_info *info)
{
	info->node = triga_graph_node(((struct execution *)handle)->graph, index);
	info->kernel = "plain C";
}

static float *address(const struct execution *execution, const struct triga_job *job,
		      const struct triga_value *value)
{
	const struct slot *slot = &execution->slots[triga_value_index(value)];
	uint64_t offset = execution->blocks[triga_value_index(value)].offset;

	if (!triga_value_bytes(value))
		return NULL;
	if (slot->weights)
		return (float *)triga_weights_data(slot->weights);
	if (slot->home == IN_SCRATCH)
		return (float *)((char *)triga_tensor_data(job->scratch) + offset);
	return triga_tensor_data((slot->home == IN_INPUT ? job->inputs : job->outputs)[slot->port]);
}

static int report(const struct triga_job *job, size_t step, bool after)
{
	return job->observer ? job->observer->report(job->observer, step, after) : 0;
}

/* Hardware would queue the job and return, and signal @job->done from a thread of its own. */
static int submit(void *backend, void *handle, const struct triga_job *job)
{
	const struct execution *execution = handle;
	const struct triga_node *node;
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	for (size_t step = 0; !err && (node = triga_graph_node(execution->graph, step)); step++) {
		float *out = address(execution, job, triga_node_output(node, 0));
		const float *in[MAX_OPERANDS];

		for (size_t i = 0; i < MAX_OPERANDS; i++)
			in[i] = address(execution, job, triga_node_input(node, i));
		err = report(job, step, false);
		if (err)
			break;
		find_kernel(node)(node, in, out);
		err = report(job, step, true);
	}
	triga_fence_signal(job->done, err);
	return 0;
}

/* Hardware adds open and close for the device, and backend_create and _destroy for a queue. */
static const struct triga_device_ops ops = {
	.size = sizeof(ops),
	.abi = TRIGA_DEVICE_ABI,
	.name = NAME,
	.probe = probe,
	.supports = supports,
	.compile = compile,
	.execution_destroy = destroy_execution,
	.describe = describe,
	.submit = submit,
};

const struct triga_device_ops *triga_device_entry(void)
{
	return &ops;
}

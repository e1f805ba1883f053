// SPDX-License-Identifier: MIT
/*
 * Running an execution, on the caller's thread. Data is copied to and from the SDK's own
 * tensors: a device can reach those, and the SDK does not promise to stay inside a user's.
 */
#include <string.h>

#include "execution.h"
#include "translate.h"

static void *find_data(const struct execution *execution, const struct triga_job *job,
		       const struct triga_value *value, bool output)
{
	for (size_t i = 0; !output && i < execution->input_count; i++) {
		if (triga_graph_input(execution->graph, i) == value)
			return triga_tensor_data(job->inputs[i]);
	}
	for (size_t i = 0; i < execution->output_count; i++) {
		if (triga_graph_output(execution->graph, i) == value)
			return triga_tensor_data(job->outputs[i]);
	}
	return NULL;
}

/* No node of this device writes integers, so indices are constants or inputs of the job. */
static int check_gathers(const struct execution *execution, const struct triga_job *job)
{
	const struct triga_node *node;

	for (size_t i = 0; (node = triga_graph_node(execution->graph, i)); i++) {
		const struct triga_value *indices = triga_node_input(node, 1);
		int err;

		if (triga_node_op(node) != TRIGA_OP_GATHER || triga_value_is_constant(indices))
			continue;
		err = gather_check_indices(node, find_data(execution, job, indices, false),
					   -ERANGE);
		if (err)
			return triga_node_fail(node, err);
	}
	return 0;
}

static int copy_tensors(const struct execution *execution, const struct triga_job *job, bool in)
{
	ov_tensor_t *const *tensors = execution->tensors + (in ? 0 : execution->input_count);

	for (size_t i = 0; i < (in ? execution->input_count : execution->output_count); i++) {
		void *ours = triga_tensor_data(in ? job->inputs[i] : job->outputs[i]), *theirs;
		size_t bytes = triga_value_bytes(in ? triga_graph_input(execution->graph, i) :
						      triga_graph_output(execution->graph, i));
		int err = sdk_check(ov_tensor_data(tensors[i], &theirs), -EIO, "map a tensor");

		if (err)
			return err;
		if (in && !ir_reads_data(triga_graph_input(execution->graph, i)))
			continue;
		memcpy(in ? theirs : ours, in ? ours : theirs, bytes);
	}
	return 0;
}

static int infer(const struct execution *execution, const struct triga_job *job)
{
	int err = check_gathers(execution, job) ?: copy_tensors(execution, job, true);

	err = err ?: sdk_check(ov_infer_request_infer(execution->request), -EIO, "run the model");
	return err ?: copy_tensors(execution, job, false);
}

/* Only the job's inputs and outputs can be shown. */
static int observe(const struct execution *execution, const struct triga_job *job, size_t step,
		   bool after)
{
	const struct triga_node *node = triga_graph_node(execution->graph, step);
	size_t count = after ? triga_node_output_count(node) : triga_node_input_count(node);

	for (size_t i = 0; i < count; i++) {
		const struct triga_value *value = after ? triga_node_output(node, i) :
							  triga_node_input(node, i);
		const void *data = find_data(execution, job, value, after);
		struct triga_view view;

		if (!data)
			continue;
		triga_view_dense(triga_value_shape(value), &view);
		job->observer->show(job->observer, step, after, i, data, &view);
	}
	return job->observer->report(job->observer, step, after);
}

/* The SDK runs the graph as a whole, so all of it happens in the first step. */
static int infer_observed(const struct execution *execution, const struct triga_job *job)
{
	int err = 0;

	for (size_t step = 0; step < triga_graph_node_count(execution->graph) && !err; step++) {
		err = observe(execution, job, step, false);
		if (!err && !step)
			err = infer(execution, job);
		err = err ?: observe(execution, job, step, true);
	}
	return err;
}

int job_submit(void *backend, void *handle, const struct triga_job *job)
{
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err)
		err = job->observer ? infer_observed(handle, job) : infer(handle, job);
	triga_fence_signal(job->done, err);
	return 0;
}

// SPDX-License-Identifier: MIT
/*
 * Running an execution, on the caller's thread. Data is copied to and from the SDK's own
 * tensors: a device can reach those, and the SDK does not promise to stay inside a user's.
 */
#include <string.h>

#include "execution.h"
#include "translate.h"

static void *find_input(const struct execution *execution, const struct triga_job *job,
			const struct triga_value *value)
{
	for (size_t i = 0; i < execution->input_count; i++) {
		if (triga_graph_input(execution->graph, i) == value)
			return triga_tensor_data(job->inputs[i]);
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
		err = gather_check_indices(node, find_input(execution, job, indices), -ERANGE);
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

static int report(const struct triga_job *job, bool after)
{
	return job->observer ? job->observer->report(job->observer, 0, after) : 0;
}

int job_submit(void *backend, void *handle, const struct triga_job *job)
{
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	err = err ?: report(job, false);
	err = err ?: infer(handle, job);
	err = err ?: report(job, true);
	triga_fence_signal(job->done, err);
	return 0;
}

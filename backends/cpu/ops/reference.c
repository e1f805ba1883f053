// SPDX-License-Identifier: MIT
/* Rare ops and types run by their reference kernels, on one thread. */
#include "ops.h"

int COLD reference_prepare(struct compiler *compiler, struct step *step)
{
	step->shared_bytes = triga_node_scratch_bytes(step->node);
	return 0;
}

int reference_run(const struct call *call)
{
	return triga_node_evaluate(call->step->node, call->inputs, call->outputs, call->shared);
}

const struct cpu_op reference_op = {
	.name = "reference",
	.prepare = reference_prepare,
	.run = reference_run,
};

// SPDX-License-Identifier: MIT
/* Movement as strided views. */
#include "ir/ops/ops.h"

void triga_view_dense(const struct triga_shape *shape, struct triga_view *view)
{
	uint64_t stride = 1;

	*view = (struct triga_view){ 0 };
	for (int axis = shape->rank - 1; axis >= 0; axis--) {
		view->strides[axis] = (int64_t)stride;
		stride *= shape->dims[axis];
	}
}

void view_broadcast(const struct triga_shape *from, const struct triga_view *input, int rank,
		    struct triga_view *output)
{
	struct triga_view view = { .offset = input->offset };

	for (int axis = 0; axis < from->rank; axis++) {
		if (from->dims[axis] != 1)
			view.strides[rank - from->rank + axis] = input->strides[axis];
	}
	*output = view;
}

void view_dense_broadcast(const struct triga_shape *from, int rank, struct triga_view *view)
{
	triga_view_dense(from, view);
	view_broadcast(from, view, rank, view);
}

bool triga_node_view(const struct triga_node *node, const struct triga_view *input,
		     struct triga_view *output)
{
	const struct op_descriptor *op = op_of(node);
	struct triga_view view = { .offset = input->offset };

	if (!op->view || !node_can_run(node) || !op->view(node, input, &view))
		return false;
	*output = view;
	return true;
}

int view_evaluate(const struct triga_node *node, const void *const *inputs, void *const *outputs,
		  void *scratch)
{
	const struct triga_value *output = node->outputs[0];
	struct triga_view from, to;

	triga_view_dense(&node->inputs[0]->shape, &from);
	triga_node_view(node, &from, &from);
	triga_view_dense(&output->shape, &to);
	strided_copy(&output->shape, element_size(output->type), outputs[0], &to, inputs[0], &from);
	return 0;
}

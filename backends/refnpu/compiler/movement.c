// SPDX-License-Identifier: MIT
/* Ops that compute nothing. Most are views, which the DMA of their readers follows. */
#include "compiler.h"

static int check_view(const struct triga_node *node)
{
	struct triga_view view;

	triga_view_dense(input_shape(node, 0), &view);
	if (!triga_node_view(node, &view, &view))
		return DECLINE("it is not a strided view");
	for (int axis = 0; axis < output_shape(node)->rank; axis++)
		if (view.strides[axis] < 0 && output_shape(node)->dims[axis] > 1)
			return DECLINE("its DMA cannot run backwards");
	return 0;
}

static void lower_as_view(struct compiler *compiler, const struct triga_node *node)
{
	struct ref *output = &compiler->refs[triga_value_index(triga_node_output(node, 0))];
	struct ref ref = ref_input(compiler, node, 0);

	if (!triga_node_view(node, &ref.view, &ref.view)) {
		ref = ref_dense_copy(compiler, ref);
		triga_node_view(node, &ref.view, &ref.view);
	}
	ref.shape = *output_shape(node);
	if (output->storage)
		map_copy(compiler, *output, ref);
	else
		*output = ref;
}

const struct lowering lower_view = { "dma view", 0, check_view, lower_as_view };

static void lower_as_copies(struct compiler *compiler, const struct triga_node *node)
{
	const struct triga_concat_attrs *attrs = triga_node_attrs(node);
	enum refnpu_type type = REFNPU_FP16;
	int64_t filled = 0;
	struct ref out;

	for (size_t i = 0; i < triga_node_input_count(node); i++)
		if (ref_type(compiler, ref_input(compiler, node, i)) != REFNPU_FP16)
			type = REFNPU_FP32;
	out = ref_output(compiler, node, type);
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		int64_t length = input_shape(node, i)->dims[attrs->axis];

		map_copy(compiler, ref_slice(out, attrs->axis, filled, length),
			 ref_input(compiler, node, i));
		filled += length;
	}
}

const struct lowering lower_concat = { "dma copy", sizeof(struct triga_concat_attrs), NULL,
				       lower_as_copies };

static int check_pad(const struct triga_node *node)
{
	const struct triga_pad_attrs *attrs = triga_node_attrs(node);
	double value;

	if (attrs->mode != TRIGA_PAD_CONSTANT ||
	    (triga_node_input(node, 2) && !triga_value_scalar(triga_node_input(node, 2), &value)))
		return DECLINE("it pads only with a constant");
	return 0;
}

static void lower_as_fill_and_copy(struct compiler *compiler, const struct triga_node *node)
{
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];
	struct ref in = ref_input(compiler, node, 0), out;
	double value = 0;

	triga_value_scalar(triga_node_input(node, 2), &value);
	triga_node_pads(node, before, after);
	out = ref_output(compiler, node, value ? REFNPU_FP32 : ref_type(compiler, in));
	map_fill(compiler, out, (float)value);
	for (int axis = 0; axis < in.shape.rank; axis++) {
		int64_t kept =
			in.shape.dims[axis] + smaller(before[axis], 0) + smaller(after[axis], 0);

		if (kept <= 0)
			return;
		in = ref_slice(in, axis, larger(-before[axis], 0), kept);
		out = ref_slice(out, axis, larger(before[axis], 0), kept);
	}
	map_copy(compiler, out, in);
}

const struct lowering lower_pad = { "dma fill and copy", sizeof(struct triga_pad_attrs), check_pad,
				    lower_as_fill_and_copy };

// SPDX-License-Identifier: MIT
/* Top-k. NaN counts as the largest number. */
#include "ir/ops/operand.h"
#include "ir/ops/ranking.h"

static int topk_infer(struct triga_node *node)
{
	struct triga_shape *shape = &output_like_input(node)->shape;
	int32_t *axis = &node->attrs.topk.axis;
	int64_t length = TRIGA_UNKNOWN, k;
	bool known;
	int err = operand_read_single(node->inputs[1], "k", &k, &known);

	if (!err)
		err = axis_resolve(axis, shape->rank);
	if (err)
		return err;
	if (shape->rank >= 0) {
		length = shape->dims[*axis];
		shape->dims[*axis] = known ? k : TRIGA_UNKNOWN;
	}
	node->outputs[1]->type = TRIGA_INT64;
	node->outputs[1]->shape = *shape;
	return known ? check_range(k, 0, length < 0 ? TRIGA_MAX_TENSOR_BYTES : length, "k") : 0;
}

static uint64_t topk_scratch_bytes(const struct triga_node *node)
{
	return node->inputs[0]->shape.dims[node->attrs.topk.axis] * sizeof(struct ranked);
}

static int topk_evaluate(const struct triga_node *node, const void *const *inputs,
			 void *const *outputs, void *scratch)
{
	const struct triga_topk_attrs *attrs = &node->attrs.topk;
	struct lanes from = lanes_along(&node->inputs[0]->shape, attrs->axis);
	struct lanes to = lanes_along(&node->outputs[0]->shape, attrs->axis);
	enum triga_type type = node->inputs[0]->type;
	int64_t *indices = outputs[1];

	for (int64_t lane = 0; lane < from.count; lane++) {
		struct ranking ranking = { scratch, from.length, type, attrs->smallest };
		int64_t at = lane_start(&from, lane);

		for (int64_t i = 0; i < from.length; i++, at += from.step) {
			elements_load(type, inputs[0], at, 1, 1, &ranking.items[i].key);
			ranking.items[i].index = i;
		}
		ranking_order(&ranking);
		at = lane_start(&to, lane);
		for (int64_t i = 0; i < to.length; i++, at += to.step) {
			struct ranked item = ranking_take(&ranking);

			elements_store(type, outputs[0], at, 1, 1, &item.key);
			indices[at] = item.index;
		}
	}
	return 0;
}

const struct op_descriptor op_topk = {
	.name = "topk",
	.attrs_bytes = sizeof(struct triga_topk_attrs),
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 2,
	.shape_operands = BIT(1),
	.infer = topk_infer,
	.flops = flops_per_input,
	.scratch_bytes = topk_scratch_bytes,
	.evaluate = topk_evaluate,
};

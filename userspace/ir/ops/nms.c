// SPDX-License-Identifier: MIT
/*
 * Greedy non-maximum suppression. Overlaps are worked out in float32, so that one which
 * equals a float32 threshold compares as equal.
 */
#include <math.h>
#include <string.h>

#include "ir/ops/operand.h"
#include "ir/ops/ranking.h"

enum {
	BOXES,
	SCORES,
	MOST,
	IOU_THRESHOLD,
	SCORE_THRESHOLD,
	NMS_INPUTS
};

struct box {
	float low[2];
	float high[2];
};

static int check_inputs(const struct triga_node *node)
{
	static const char *const names[NMS_INPUTS] = {
		[BOXES] = "the box tensor",
		[SCORES] = "the score tensor",
		[IOU_THRESHOLD] = "the IoU threshold",
		[SCORE_THRESHOLD] = "the score threshold",
	};
	struct triga_shape boxes = shape_at_rank(node->inputs[BOXES], 3);
	int err = check_shape(node->inputs[BOXES], TRIGA_SHAPE(TRIGA_UNKNOWN, TRIGA_UNKNOWN, 4),
			      names[BOXES]);

	if (!err)
		err = check_shape(node->inputs[SCORES],
				  TRIGA_SHAPE(boxes.dims[0], TRIGA_UNKNOWN, boxes.dims[1]),
				  names[SCORES]);
	for (int i = 0; i < NMS_INPUTS && !err; i++) {
		if (i != MOST)
			err = check_class(node_input(node, i), FLOATS, names[i]);
		if (i > MOST && !err)
			err = check_single(node_input(node, i), names[i]);
	}
	return err;
}

static COLD int nms_infer(struct triga_node *node)
{
	struct triga_shape boxes = shape_at_rank(node->inputs[BOXES], 3);
	struct triga_shape room = shape_at_rank(node->inputs[SCORES], 3);
	int64_t most = 0;
	bool known = true;
	int err = check_inputs(node);

	if (!err && node_input(node, MOST))
		err = operand_read_single(node->inputs[MOST], "the limit per class", &most, &known);
	if (err)
		return err;
	dim_merge(&room.dims[0], boxes.dims[0]);
	dim_merge(&room.dims[2], boxes.dims[1]);
	room.dims[2] = known ? min64(room.dims[2], max64(most, 0)) : TRIGA_UNKNOWN;
	outputs_with_count(node, dims_product(room.dims, 3), 3);
	return 0;
}

/* The candidates of one class, then the boxes kept of them. */
static uint64_t nms_scratch_bytes(const struct triga_node *node)
{
	if (!value_elements(node->outputs[0]))
		return 0;
	return node->inputs[BOXES]->shape.dims[1] * (sizeof(struct ranked) + sizeof(struct box));
}

static struct box load_box(const struct triga_node *node, const void *data, int64_t index)
{
	union wide numbers[4];
	struct box box;

	elements_load(node->inputs[BOXES]->type, data, 4 * index, 1, 4, numbers);
	for (int axis = 0; axis < 2; axis++) {
		float first = (float)numbers[axis].real, second = (float)numbers[2 + axis].real;

		if (node->attrs.host.ints[0]) {
			box.low[axis] = first - second / 2;
			box.high[axis] = first + second / 2;
		} else {
			box.low[axis] = fminf(first, second);
			box.high[axis] = fmaxf(first, second);
		}
	}
	return box;
}

static float area(const struct box *box)
{
	return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlaps(const struct box *a, const struct box *b, float threshold)
{
	struct box both;

	for (int axis = 0; axis < 2; axis++) {
		both.low[axis] = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
		both.high[axis] = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
		if (both.high[axis] <= both.low[axis])
			return false;
	}
	return area(&both) / (area(a) + area(b) - area(&both)) > threshold;
}

static double threshold(const struct triga_node *node, const void *const *inputs, int which)
{
	const struct triga_value *value = node_input(node, which);

	return value ? element_load_float(value->type, inputs[which], 0) : 0;
}

/* Order the boxes that pass the threshold, by the scores from @first on. */
static void rank_candidates(const struct triga_node *node, const void *const *inputs, int64_t first,
			    struct ranking *ranking)
{
	const struct triga_value *scores = node->inputs[SCORES];
	double lowest = threshold(node, inputs, SCORE_THRESHOLD);
	bool all = !node_input(node, SCORE_THRESHOLD);

	for (int64_t i = 0; i < scores->shape.dims[2]; i++) {
		union wide score;

		elements_load(scores->type, inputs[SCORES], first + i, 1, 1, &score);
		if (all || score.real > lowest)
			ranking->items[ranking->count++] = (struct ranked){ score, i };
	}
	ranking_order(ranking);
}

/* Write the @rows of one class of one image, and return how many. */
static int64_t suppress(const struct triga_node *node, const void *const *inputs, int64_t image,
			int64_t category, int64_t (*rows)[3], void *scratch)
{
	const int64_t *dims = node->inputs[SCORES]->shape.dims;
	int64_t most = node->outputs[0]->shape.dims[0] / (dims[0] * dims[1]);
	float iou = (float)threshold(node, inputs, IOU_THRESHOLD);
	struct ranking ranking = { .items = scratch, .type = TRIGA_FLOAT64 };
	struct box *kept = (struct box *)(ranking.items + dims[2]);
	int64_t count = 0;

	rank_candidates(node, inputs, (image * dims[1] + category) * dims[2], &ranking);
	while (ranking.count && count < most) {
		int64_t index = ranking_take(&ranking).index;
		int64_t other = 0;

		kept[count] = load_box(node, inputs[BOXES], image * dims[2] + index);
		while (other < count && !overlaps(&kept[count], &kept[other], iou))
			other++;
		if (other < count)
			continue;
		rows[count][0] = image;
		rows[count][1] = category;
		rows[count][2] = index;
		count++;
	}
	return count;
}

static int nms_evaluate(const struct triga_node *node, const void *const *inputs,
			void *const *outputs, void *scratch)
{
	const int64_t *dims = node->inputs[SCORES]->shape.dims;
	double iou = threshold(node, inputs, IOU_THRESHOLD);
	int64_t(*rows)[3] = outputs[0];
	int64_t *count = outputs[1];

	*count = 0;
	if (isnan(iou) || iou < 0 || iou > 1)
		return triga_fail(-EINVAL, "the IoU threshold is %g, but must be from 0 to 1", iou);
	if (!value_elements(node->outputs[0]))
		return 0;
	memset(rows, 0, triga_value_bytes(node->outputs[0]));
	for (int64_t image = 0; image < dims[0]; image++) {
		for (int64_t category = 0; category < dims[1]; category++)
			*count += suppress(node, inputs, image, category, rows + *count, scratch);
	}
	return 0;
}

const struct op_descriptor op_nms = {
	.name = "nms",
	.attrs_bytes = sizeof(struct triga_host_attrs),
	.min_inputs = 2,
	.max_inputs = NMS_INPUTS,
	.outputs = 2,
	.shape_operands = BIT(MOST),
	.infer = nms_infer,
	.scratch_bytes = nms_scratch_bytes,
	.evaluate = nms_evaluate,
};

// SPDX-License-Identifier: MIT
/*
 * Top-k, argmax and non-maximum suppression of floats. An element and its index become one
 * integer, its rank, which is greater for the one that comes first.
 */
#include <math.h>
#include <string.h>

#include "ops.h"

#define SIGN_BIT 0x80000000u

/* The work per element, where a copy is 1. */
#define RANKING_COST 8

/* Orders as the numbers do, with one zero, and NaN above all. */
static inline uint32_t key_of(float number)
{
	uint32_t bits;

	number += 0.0f;
	memcpy(&bits, &number, sizeof(bits));
	if (isnan(number))
		return UINT32_MAX;
	return bits ^ (-(bits >> 31) | SIGN_BIT);
}

static inline uint64_t rank_of(uint32_t key, int64_t index)
{
	return (uint64_t)key << 32 | (uint32_t)~index;
}

static inline int64_t index_of(uint64_t rank)
{
	return (uint32_t)~rank;
}

/* Put @item at @place of a heap with the greatest on top, or as far below as it belongs. */
static void sink(uint64_t *heap, int64_t count, int64_t place, uint64_t item)
{
	for (int64_t child = 2 * place + 1; child < count; child = 2 * place + 1) {
		child += child + 1 < count && heap[child + 1] > heap[child];
		if (heap[child] < item)
			break;
		heap[place] = heap[child];
		place = child;
	}
	heap[place] = item;
}

static void heap_order(uint64_t *heap, int64_t count)
{
	for (int64_t place = count / 2 - 1; place >= 0; place--)
		sink(heap, count, place, heap[place]);
}

/* The heap is then one shorter than @count. */
static uint64_t heap_take(uint64_t *heap, int64_t count)
{
	uint64_t top = heap[0];

	sink(heap, count - 1, 0, heap[count - 1]);
	return top;
}

/* The @count lines of @length elements, @step apart, along one axis of a dense tensor. */
struct lanes {
	int64_t count;
	int64_t length;
	int64_t step;
	int64_t results; /* of each */
	size_t tasks;
	void (*rank)(const struct call *call, const float *in, int64_t out, unsigned int thread);
};

static int ranked_axis(const struct triga_node *node)
{
	const struct triga_topk_attrs *attrs = triga_node_attrs(node);

	return triga_node_op(node) == TRIGA_OP_TOPK ? attrs->axis :
						      __builtin_ctz(triga_node_axes(node));
}

/* The heap holds the best so far, inverted, so that the worst of them is on top. */
static void find_top(const struct call *call, const float *in, int64_t out, unsigned int thread)
{
	const struct triga_topk_attrs *attrs = triga_node_attrs(call->step->node);
	const struct lanes lanes = *(const struct lanes *)call->step->state;
	uint32_t flip = attrs->smallest ? UINT32_MAX : 0;
	uint64_t *heap = call_thread_memory(call, thread);

	for (int64_t i = 0; i < lanes.results; i++)
		heap[i] = ~rank_of(key_of(in[i * lanes.step]) ^ flip, i);
	heap_order(heap, lanes.results);
	for (int64_t i = lanes.results; i < lanes.length; i++) {
		uint64_t item = ~rank_of(key_of(in[i * lanes.step]) ^ flip, i);

		if (item < heap[0])
			sink(heap, lanes.results, 0, item);
	}
	for (int64_t left = lanes.results; left; left--) {
		int64_t index = index_of(~heap_take(heap, left));
		int64_t at = out + (left - 1) * lanes.step;

		((float *)call->outputs[0])[at] = in[index * lanes.step];
		((int64_t *)call->outputs[1])[at] = index;
	}
}

static void find_extreme(const struct call *call, const float *in, int64_t out, unsigned int thread)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(call->step->node);
	const struct lanes lanes = *(const struct lanes *)call->step->state;
	float sign = attrs->kind == TRIGA_REDUCE_ARGMAX ? 1 : -1;
	int64_t flip = attrs->last_index ? UINT32_MAX : 0;
	uint64_t best = 0;

	for (int64_t i = 0; i < lanes.length; i++) {
		uint64_t rank = rank_of(key_of(sign * in[i * lanes.step]), i ^ flip);

		best = rank > best ? rank : best;
	}
	((int64_t *)call->outputs[0])[out] = index_of(best) ^ flip;
}

static bool COLD lanes_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);

	if (triga_node_op(node) == TRIGA_OP_REDUCE && attrs->kind != TRIGA_REDUCE_ARGMAX &&
	    attrs->kind != TRIGA_REDUCE_ARGMIN)
		return false;
	return triga_value_type(triga_node_input(node, 0)) == TRIGA_FLOAT32 &&
	       input_shape(node, 0)->dims[ranked_axis(node)] <= UINT32_MAX;
}

static int COLD lanes_prepare(struct compiler *compiler, struct step *step)
{
	struct lanes *lanes = compiler_alloc(compiler, 1, sizeof(*lanes));
	const struct triga_shape *shape = shape_of(step->inputs);
	int64_t elements = triga_shape_elements(shape);
	int axis = ranked_axis(step->node);

	if (!lanes)
		return -ENOMEM;
	lanes->length = shape->dims[axis];
	lanes->count = elements / lanes->length;
	lanes->step = 1;
	while (++axis < shape->rank)
		lanes->step *= shape->dims[axis];
	lanes->results = triga_shape_elements(shape_of(step->outputs)) / lanes->count;
	lanes->tasks =
		min64(tasks_for(compiler->runtime, (double)elements * RANKING_COST), lanes->count);
	lanes->rank = triga_node_op(step->node) == TRIGA_OP_TOPK ? find_top : find_extreme;
	step->thread_bytes = lanes->results * sizeof(uint64_t);
	step->state = lanes;
	return 0;
}

static void rank_lanes(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct lanes *lanes = call->step->state;
	int64_t end = part_start(lanes->count, lanes->tasks, task + 1);

	for (int64_t lane = part_start(lanes->count, lanes->tasks, task); lane < end; lane++) {
		int64_t inner = lane % lanes->step, outer = lane - inner;

		lanes->rank(call, (const float *)call->inputs[0] + outer * lanes->length + inner,
			    outer * lanes->results + inner, thread);
	}
}

static int lanes_run(const struct call *call)
{
	const struct lanes *lanes = call->step->state;

	triga_pool_run(call->pool, rank_lanes, (void *)call, lanes->tasks);
	return 0;
}

const struct cpu_op ranking_op = {
	.name = "scalar",
	.takes = lanes_takes,
	.prepare = lanes_prepare,
	.run = lanes_run,
};

enum {
	BOXES,
	SCORES,
	MOST,
	IOU_THRESHOLD,
	SCORE_THRESHOLD,
	NMS_INPUTS
};

static bool COLD nms_takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	if (!is_host_function(node, "nms"))
		return false;
	for (size_t i = 0; i < NMS_INPUTS; i++) {
		const struct triga_value *input = triga_node_input(node, i);

		if (input && i != MOST && triga_value_type(input) != TRIGA_FLOAT32)
			return false;
	}
	return input_shape(node, SCORES)->dims[2] <= UINT32_MAX;
}

/* Each class of each image is a task, with a part of the output and a count in shared memory. */
static int COLD nms_prepare(struct compiler *compiler, struct step *step)
{
	const int64_t *dims = shape_of(&step->inputs[SCORES])->dims;

	step->shared_bytes =
		max64(dims[0] * dims[1] * sizeof(int64_t), triga_node_scratch_bytes(step->node));
	step->thread_bytes = dims[2] * (sizeof(uint64_t) + BOX_NUMBERS * sizeof(float));
	return 0;
}

static void read_box(const float *numbers, bool is_centred, float box[BOX_NUMBERS])
{
	box[BOX_AREA] = 1;
	for (int axis = 0; axis < 2; axis++) {
		float first = numbers[axis], second = numbers[2 + axis];

		box[BOX_LOW + axis] = is_centred ? first - second / 2 : fminf(first, second);
		box[BOX_HIGH + axis] = is_centred ? first + second / 2 : fmaxf(first, second);
		box[BOX_AREA] *= box[BOX_HIGH + axis] - box[BOX_LOW + axis];
	}
}

static float iou_threshold(const struct call *call)
{
	const float *threshold = call_input(call, IOU_THRESHOLD);

	return threshold ? *threshold : 0;
}

static int64_t room_per_class(const struct step *step)
{
	const int64_t *dims = shape_of(&step->inputs[SCORES])->dims;

	return shape_of(step->outputs)->dims[0] / (dims[0] * dims[1]);
}

static void suppress(void *user, size_t task, unsigned int thread)
{
	const struct call *call = user;
	const struct triga_host_attrs *attrs = triga_node_attrs(call->step->node);
	const int64_t *dims = shape_of(&call->step->inputs[SCORES])->dims;
	const float *scores = (const float *)call->inputs[SCORES] + task * dims[2];
	const float *lowest = call_input(call, SCORE_THRESHOLD);
	int64_t image = (int64_t)task / dims[1], room = room_per_class(call->step);
	const float *boxes = (const float *)call->inputs[BOXES] + image * dims[2] * 4;
	int64_t *row = (int64_t *)call->outputs[0] + task * room * 3;
	uint64_t *heap = call_thread_memory(call, thread);
	float *kept = (float *)(heap + dims[2]), box[BOX_NUMBERS];
	int64_t left = 0, count = 0;

	for (int64_t i = 0, length = dims[2]; i < length; i++) {
		if (!lowest || scores[i] > *lowest)
			heap[left++] = rank_of(key_of(scores[i]), i);
	}
	heap_order(heap, left);
	for (; left && count < room; left--) {
		int64_t index = index_of(heap_take(heap, left));

		read_box(boxes + 4 * index, attrs->ints[0], box);
		if (call->kernels->overlaps(box, kept, count, dims[2], iou_threshold(call)))
			continue;
		for (int i = 0; i < BOX_NUMBERS; i++)
			kept[i * dims[2] + count] = box[i];
		*row++ = image;
		*row++ = (int64_t)task % dims[1];
		*row++ = index;
		count++;
	}
	((int64_t *)call->shared)[task] = count;
}

static int nms_run(const struct call *call)
{
	const int64_t *dims = shape_of(&call->step->inputs[SCORES])->dims;
	const int64_t *counts = (const int64_t *)call->shared;
	int64_t room = room_per_class(call->step), tasks = dims[0] * dims[1], found = 0;
	int64_t(*rows)[3] = call->outputs[0];

	if (!(iou_threshold(call) >= 0 && iou_threshold(call) <= 1))
		return reference_run(call);
	triga_pool_run(call->pool, suppress, (void *)call, tasks);
	for (int64_t task = 0; task < tasks; found += counts[task++])
		memmove(rows + found, rows + task * room, counts[task] * sizeof(*rows));
	memset(rows + found, 0, (tasks * room - found) * sizeof(*rows));
	*(int64_t *)call->outputs[1] = found;
	return 0;
}

const struct cpu_op nms_op = {
	.name = "scalar",
	.takes = nms_takes,
	.prepare = nms_prepare,
	.run = nms_run,
};

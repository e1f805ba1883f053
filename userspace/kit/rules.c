// SPDX-License-Identifier: MIT
/*
 * How each op is converted. Its operands are broadcast to a frame, whose axes get an order. Where
 * the op does not care which, several are tried until the device takes one.
 */
#include <stdio.h>

#include "conversion.h"

#define ALL_INPUTS UINT32_MAX
#define REASON_BYTES 1024

/* A node in one order of its frame. */
struct draft {
	struct conversion *conversion;
	const struct triga_node *source;
	struct node *node;
	int rank;
	struct order frame;
	struct place result; /* a rule may change its order, or make its tensor itself */
};

enum orders {
	ORDERS_ANY,
	ORDERS_IMAGE,
	ORDERS_PLAIN,
};

/**
 * struct rule - How to convert an op.
 * @tensors: bit i is set if input i is broadcast to the frame.
 * @axes: those of the frame that it works along, and which stay even at length 1.
 * @move: adapts the attributes, and the other inputs.
 * @own_result: the result is not in the frame, and @move gives its order.
 */
struct rule {
	size_t attrs_bytes;
	uint32_t tensors;
	enum orders orders;
	uint32_t (*axes)(const struct triga_node *node);
	void (*move)(struct draft *draft);
	bool own_result;
};

static uint32_t all_axes(const struct triga_node *node)
{
	return (1u << rank_of(triga_node_input(node, 0))) - 1;
}

static uint32_t matrix_axes(const struct triga_node *node)
{
	return 3u << (rank_of(triga_node_output(node, 0)) - 2);
}

static uint32_t concat_axes(const struct triga_node *node)
{
	return 1u << ((const struct triga_concat_attrs *)triga_node_attrs(node))->axis;
}

static uint32_t softmax_axes(const struct triga_node *node)
{
	return 1u << ((const struct triga_softmax_attrs *)triga_node_attrs(node))->axis;
}

static uint32_t gather_axes(const struct triga_node *node)
{
	return 1u << ((const struct triga_gather_attrs *)triga_node_attrs(node))->axis;
}

static uint32_t pad_axes(const struct triga_node *node)
{
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];
	uint32_t axes = 0;

	triga_node_pads(node, before, after);
	for (int axis = 0; axis < rank_of(triga_node_input(node, 0)); axis++)
		axes |= (uint32_t)(before[axis] || after[axis]) << axis;
	return axes;
}

static uint32_t moved_axes(const struct draft *draft)
{
	uint32_t axes = triga_node_axes(draft->source), moved = 0;

	for (int axis = 0; axis < draft->rank; axis++) {
		if (axes >> axis & 1)
			moved |= 1u << draft->frame.of[axis];
	}
	return moved;
}

static void move_concat(struct draft *draft)
{
	draft->node->attrs.concat.axis = draft->frame.of[draft->node->attrs.concat.axis];
}

static void move_softmax(struct draft *draft)
{
	draft->node->attrs.softmax.axis = draft->frame.of[draft->node->attrs.softmax.axis];
}

static void move_norm(struct draft *draft)
{
	int rank = draft->conversion->rank;
	struct node *node = draft->node;

	node->public.axes = moved_axes(draft);
	node->attrs.norm.axes = 0;
	for (int axis = 0; axis < rank; axis++)
		node->attrs.norm.axes |= (node->public.axes >> axis & 1) << (rank - 1 - axis);
}

static void move_reduce(struct draft *draft)
{
	uint32_t gone = draft->node->attrs.reduce.keep_axes ? 0 : triga_node_axes(draft->source);

	draft->node->public.axes = moved_axes(draft);
	draft->node->attrs.reduce.keep_axes = 1;
	for (int axis = 0, kept = 0; axis < draft->rank; axis++) {
		if (!(gone >> axis & 1))
			draft->result.order.of[kept++] = draft->frame.of[axis];
	}
}

/* The library has clamped the slice already, and its view of a dense tensor shows how. */
static void move_slice(struct draft *draft)
{
	const struct triga_value *x = triga_node_input(draft->source, 0);
	struct triga_kit_node *node = &draft->node->public;
	struct triga_view dense, view;

	triga_view_dense(triga_value_shape(x), &dense);
	triga_node_view(draft->source, &dense, &view);
	for (int axis = 0; axis < draft->conversion->rank; axis++)
		node->steps[axis] = 1;
	for (int axis = 0; axis < draft->rank; axis++) {
		if (dim_of(x, axis) == 1)
			continue;
		node->starts[draft->frame.of[axis]] =
			view.offset / dense.strides[axis] % dim_of(x, axis);
		node->steps[draft->frame.of[axis]] = view.strides[axis] / dense.strides[axis];
	}
}

static void move_pad(struct draft *draft)
{
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];

	triga_node_pads(draft->source, before, after);
	for (int axis = 0; axis < draft->rank; axis++) {
		if (draft->frame.of[axis] == NO_AXIS)
			continue;
		draft->node->public.before[draft->frame.of[axis]] = before[axis];
		draft->node->public.after[draft->frame.of[axis]] = after[axis];
	}
}

static void move_resize(struct draft *draft)
{
	const float *scales = triga_value_peek(triga_node_input(draft->source, 2));

	if (triga_node_input(draft->source, 1) || !scales)
		return;
	for (int axis = 0; axis < draft->conversion->rank; axis++)
		draft->node->public.scales[axis] = 1;
	for (int axis = 0; axis < draft->rank; axis++) {
		if (draft->frame.of[axis] != NO_AXIS)
			draft->node->public.scales[draft->frame.of[axis]] = scales[axis];
	}
}

/* The spatial axes that the device has and the op lacks come first, and are of length 1. */
static void widen(const struct draft *draft, int32_t numbers[TRIGA_MAX_SPATIAL], int32_t usual)
{
	int missing = draft->conversion->rank - draft->rank;

	for (int axis = draft->conversion->rank - 3; axis >= 0; axis--)
		numbers[axis] = axis < missing ? usual : numbers[axis - missing] ?: usual;
}

static void widen_window(const struct draft *draft, struct triga_window *window)
{
	widen(draft, window->strides, 1);
	widen(draft, window->dilations, 1);
	widen(draft, window->before, 0);
	widen(draft, window->after, 0);
}

static void move_conv(struct draft *draft)
{
	struct triga_conv_attrs *attrs = &draft->node->attrs.conv;

	attrs->groups = attrs->groups ?: 1;
	widen_window(draft, &attrs->window);
}

static void move_deconv(struct draft *draft)
{
	struct triga_deconv_attrs *attrs = &draft->node->attrs.deconv;

	attrs->groups = attrs->groups ?: 1;
	widen_window(draft, &attrs->window);
	widen(draft, attrs->extra, 0);
	widen(draft, attrs->size, 0);
}

static void move_pool(struct draft *draft)
{
	widen(draft, draft->node->attrs.pool.kernel, 1);
	widen_window(draft, &draft->node->attrs.pool.window);
}

static void move_gather_elements(struct draft *draft)
{
	draft->node->attrs.gather.axis = draft->frame.of[draft->node->attrs.gather.axis];
}

/* The axes of the indices take the place of one. If several are long, a reshape parts them. */
static void move_gather(struct draft *draft)
{
	const struct triga_value *indices = triga_node_input(draft->source, 1);
	const struct triga_value *result = draft->result.value;
	int picked = draft->node->attrs.gather.axis, added = rank_of(indices);
	struct conversion *conversion = draft->conversion;
	struct triga_shape shape = draft->node->inputs[0]->shape;
	const struct tensor *rows;

	move_gather_elements(draft);
	if (__builtin_popcount(long_axes(indices, added)) <= 1) {
		for (int axis = 0; axis < rank_of(result); axis++) {
			int *place = &draft->result.order.of[axis];

			if (axis < picked || axis >= picked + added)
				*place = draft->frame.of[axis < picked ? axis : axis - added + 1];
			else
				*place = dim_of(result, axis) == 1 ? NO_AXIS :
								     draft->frame.of[picked];
		}
		return;
	}
	shape.dims[draft->frame.of[picked]] = triga_shape_elements(triga_value_shape(indices));
	rows = node_offer(conversion, draft->node,
			  tensor_add(conversion, triga_value_type(result), &shape));
	draft->result.order =
		order_plain(conversion, rank_of(result), long_axes(result, rank_of(result)));
	shape = order_shape(conversion, &draft->result.order, result);
	draft->result.tensor = fetch_reshaped(conversion, rows, &shape);
}

#define ATTRS(name) sizeof(struct triga_##name##_attrs)

static const struct rule rules[] = {
	[TRIGA_OP_SLICE] = { 0, 0x1, .move = move_slice },
	[TRIGA_OP_BROADCAST] = { 0, 0x1 },
	[TRIGA_OP_CONCAT] = { ATTRS(concat), ALL_INPUTS, ORDERS_ANY, concat_axes, move_concat },
	[TRIGA_OP_PAD] = { ATTRS(pad), 0x1, ORDERS_ANY, pad_axes, move_pad },
	[TRIGA_OP_GATHER] = { ATTRS(gather), 0x1, ORDERS_ANY, gather_axes, move_gather, true },
	[TRIGA_OP_UNARY] = { ATTRS(unary), ALL_INPUTS },
	[TRIGA_OP_BINARY] = { ATTRS(binary), ALL_INPUTS },
	[TRIGA_OP_SELECT] = { 0, ALL_INPUTS },
	[TRIGA_OP_CAST] = { ATTRS(cast), ALL_INPUTS },
	[TRIGA_OP_REDUCE] = { ATTRS(reduce), 0x1, ORDERS_ANY, triga_node_axes, move_reduce, true },
	[TRIGA_OP_POOL] = { ATTRS(pool), ALL_INPUTS, ORDERS_IMAGE, all_axes, move_pool },
	[TRIGA_OP_MATMUL] = { ATTRS(matmul), ALL_INPUTS, ORDERS_PLAIN, matrix_axes },
	[TRIGA_OP_CONV] = { ATTRS(conv), ALL_INPUTS, ORDERS_IMAGE, all_axes, move_conv },
	[TRIGA_OP_DECONV] = { ATTRS(deconv), ALL_INPUTS, ORDERS_IMAGE, all_axes, move_deconv },
	[TRIGA_OP_RESIZE] = { ATTRS(resize), 0x1, .move = move_resize },
	[TRIGA_OP_SOFTMAX] = { ATTRS(softmax), 0x1, ORDERS_ANY, softmax_axes, move_softmax },
	[TRIGA_OP_NORM] = { ATTRS(norm), ALL_INPUTS, ORDERS_ANY, triga_node_axes, move_norm },
	[TRIGA_OP_QUANTISE] = { ATTRS(quantise), ALL_INPUTS },
	[TRIGA_OP_DEQUANTISE] = { 0, ALL_INPUTS },
	[TRIGA_OP_INTEGER_MATMUL] = { ATTRS(matmul), ALL_INPUTS, ORDERS_PLAIN, matrix_axes },
	[TRIGA_OP_INTEGER_CONV] = { ATTRS(conv), ALL_INPUTS, ORDERS_IMAGE, all_axes, move_conv },
	[TRIGA_OP_INTEGER_BINARY] = { ATTRS(integer_binary), ALL_INPUTS },
	[TRIGA_OP_INTEGER_POOL] = { ATTRS(pool), ALL_INPUTS, ORDERS_IMAGE, all_axes, move_pool },
	[TRIGA_OP_LOOKUP] = { 0, 0x1 },
};

static const struct rule gather_elements = { ATTRS(gather), ALL_INPUTS, ORDERS_ANY, gather_axes,
					     move_gather_elements };

/* The input that lies along the last axis, whatever the frame is; 0 if there is none. */
static size_t list_input(const struct triga_node *node, const struct rule *rule)
{
	if (triga_node_op(node) == TRIGA_OP_PAD)
		return 2;
	return rule == &rules[TRIGA_OP_GATHER] || rule == &rules[TRIGA_OP_LOOKUP];
}

static const struct triga_value *frame_input(const struct triga_node *node, const struct rule *rule,
					     size_t index)
{
	bool is_framed = rule->tensors == ALL_INPUTS || (index < 32 && rule->tensors >> index & 1);

	return is_framed ? triga_node_input(node, index) : NULL;
}

static const struct tensor *fetch_input(const struct draft *draft, const struct rule *rule,
					size_t index)
{
	const struct triga_value *input = triga_node_input(draft->source, index);
	struct order order;

	if (input && index && index == list_input(draft->source, rule))
		return fetch_list(draft->conversion, input);
	if (!frame_input(draft->source, rule, index))
		return NULL;
	order = order_of_operand(&draft->frame, draft->rank, input);
	return fetch(draft->conversion, input, &order);
}

/* The nodes that move the inputs must come first, so those are fetched before the node is made. */
static void add_in_order(struct draft draft, const struct rule *rule)
{
	size_t count = triga_node_input_count(draft.source);
	struct conversion *conversion = draft.conversion;
	const struct tensor **inputs = calloc(count, sizeof(void *));
	struct triga_shape shape;

	if (!inputs) {
		conversion->status = fail_no_memory();
		return;
	}
	for (size_t i = 0; i < count; i++)
		inputs[i] = fetch_input(&draft, rule, i);
	draft.node = node_add(conversion, triga_node_op(draft.source), count);
	for (size_t i = 0; draft.node && i < count; i++)
		draft.node->inputs[i] = inputs[i] ? &inputs[i]->public : NULL;
	free(inputs);
	if (!draft.node)
		return;
	memcpy(&draft.node->attrs, triga_node_attrs(draft.source), rule->attrs_bytes);
	draft.result = (struct place){ triga_node_output(draft.source, 0), .order = draft.frame };
	if (rule->move)
		rule->move(&draft);
	if (!conversion->status && !draft.result.tensor) {
		shape = order_shape(conversion, &draft.result.order, draft.result.value);
		draft.result.tensor = node_offer(
			conversion, draft.node,
			tensor_add(conversion, triga_value_type(draft.result.value), &shape));
	}
	place_add(conversion, &draft.result);
}

static uint32_t needed_axes(const struct triga_node *node, const struct rule *rule, int rank)
{
	uint32_t needed = rule->axes ? rule->axes(node) : 0;

	for (size_t i = 0; i < triga_node_input_count(node); i++)
		needed |= long_axes(frame_input(node, rule, i), rank);
	return rule->own_result ? needed : needed | long_axes(triga_node_output(node, 0), rank);
}

/* Of the inputs that the device has made, the largest had best stay as it is. */
static bool order_at_hand(const struct draft *draft, const struct rule *rule, uint32_t needed,
			  struct order *order)
{
	size_t largest = 0;

	for (size_t i = 0; i < triga_node_input_count(draft->source); i++) {
		const struct triga_value *input = frame_input(draft->source, rule, i);
		struct place place;

		if (rank_of(input) != draft->rank || triga_value_bytes(input) <= largest)
			continue;
		place = place_first(draft->conversion, input);
		if (place.origin)
			continue;
		*order = order_extend(draft->conversion, &place, needed);
		largest = triga_value_bytes(input);
	}
	return largest;
}

static size_t list_orders(const struct draft *draft, const struct rule *rule,
			  struct order orders[3])
{
	const struct triga_value *indices = triga_node_input(draft->source, 1);
	uint32_t needed = needed_axes(draft->source, rule, draft->rank);
	struct order image = order_image(draft->conversion, draft->rank, needed);
	enum orders kind = rule->orders;
	size_t count = 0;

	if (draft->conversion->status)
		return 0;
	if (rule == &rules[TRIGA_OP_GATHER] &&
	    __builtin_popcount(long_axes(indices, rank_of(indices))) > 1)
		kind = ORDERS_PLAIN;
	if (kind == ORDERS_ANY)
		count += order_at_hand(draft, rule, needed, &orders[count]);
	if (kind != ORDERS_PLAIN)
		orders[count++] = image;
	if (kind != ORDERS_IMAGE)
		orders[count++] = order_plain(draft->conversion, draft->rank, needed);
	return count;
}

/* If the device takes none, its reason is that for the first. */
static void try_orders(struct conversion *conversion, const struct rule *rule)
{
	const struct triga_node *node = conversion->source;
	struct mark mark = conversion_mark(conversion);
	struct draft draft = {
		conversion,
		node,
		.rank = rank_of(rule->own_result ? triga_node_input(node, 0) :
						   triga_node_output(node, 0)),
	};
	struct order orders[3];
	size_t count = list_orders(&draft, rule, orders);
	char reason[REASON_BYTES];

	for (size_t i = 0; i < count; i++) {
		draft.frame = orders[i];
		conversion_rewind(conversion, mark);
		add_in_order(draft, rule);
		if (conversion->status != -EOPNOTSUPP)
			return;
		if (!i)
			snprintf(reason, sizeof(reason), "%s", triga_error());
	}
	if (count)
		triga_fail(-EOPNOTSUPP, "%s", reason);
}

static const struct rule *find_rule(const struct triga_node *node)
{
	const struct triga_gather_attrs *gather = triga_node_attrs(node);
	enum triga_op op = triga_node_op(node);

	if (op == TRIGA_OP_GATHER && gather->mode != TRIGA_INDEX_AXIS)
		return gather->mode == TRIGA_INDEX_ELEMENTS ? &gather_elements : NULL;
	return op < ARRAY_SIZE(rules) && rules[op].tensors ? &rules[op] : NULL;
}

/* The operands that decide a shape may be empty lists. */
static bool has_empty_tensor(const struct triga_node *node, const struct rule *rule)
{
	for (size_t i = 0; rule && i < triga_node_input_count(node); i++) {
		if (frame_input(node, rule, i) && !triga_value_bytes(triga_node_input(node, i)))
			return true;
	}
	return !triga_value_bytes(triga_node_output(node, 0));
}

int convert_node(struct conversion *conversion, const struct triga_node *node)
{
	const struct rule *rule = find_rule(node);
	enum triga_op op = triga_node_op(node);
	size_t view_bytes = op == TRIGA_OP_TRANSPOSE ? ATTRS(transpose) : ATTRS(reshape);
	int err;

	if (!rule && op != TRIGA_OP_TRANSPOSE && op != TRIGA_OP_RESHAPE)
		return triga_fail(-EOPNOTSUPP, "this %s has no form in the device's layout",
				  triga_node_type(node));
	if (!triga_node_attrs_fit(node, rule ? rule->attrs_bytes : view_bytes))
		return triga_fail(-EOPNOTSUPP, "it has an attribute that is newer than the kit");
	if (has_empty_tensor(node, rule))
		return triga_fail(-EOPNOTSUPP, "the device takes no empty tensor");
	err = scheme_check(conversion->backend->driver, node);
	if (err)
		return err;
	conversion->source = node;
	if (rule)
		try_orders(conversion, rule);
	else if (op == TRIGA_OP_TRANSPOSE)
		view_transpose(conversion);
	else
		view_reshape(conversion);
	return conversion->status;
}

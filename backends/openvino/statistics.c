// SPDX-License-Identifier: MIT
/* Reduce, softmax and norm. */
#include <math.h>

#include "translate.h"

static const char *const reduce_types[] = {
	[TRIGA_REDUCE_SUM] = "ReduceSum",      [TRIGA_REDUCE_MEAN] = "ReduceMean",
	[TRIGA_REDUCE_MAX] = "ReduceMax",      [TRIGA_REDUCE_MIN] = "ReduceMin",
	[TRIGA_REDUCE_PRODUCT] = "ReduceProd",
};

/* The places in @order of the axes in @mask, as a constant. */
static int emit_axes(struct ir *ir, const struct order *order, uint32_t mask)
{
	int64_t places[TRIGA_MAX_RANK];
	int count = 0;

	for (int place = 0; place < order->rank; place++) {
		if (mask >> order->axes[place] & 1)
			places[count++] = place;
	}
	return ir_ints(ir, places, count);
}

static struct order order_without(const struct order *order, uint32_t mask)
{
	struct order rest = { 0 };

	for (int place = 0; place < order->rank; place++) {
		int64_t axis = order->axes[place];

		if (!(mask >> axis & 1))
			rest.axes[rest.rank++] =
				axis - __builtin_popcount(mask & ((1u << axis) - 1));
	}
	return rest;
}

static int check_reduce(const struct triga_node *node)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);

	if (attrs->kind >= ARRAY_SIZE(reduce_types))
		return decline("it has no %s", triga_node_type(node));
	return 0;
}

static int emit_reduction(struct ir *ir, uint32_t kind, bool keep_axes, int x, int axes)
{
	return IR_LAYER(ir, reduce_types[kind], 1,
			keep_axes ? "keep_dims='true'" : "keep_dims='false'", x, axes);
}

static int emit_guarded_reduction(struct ir *ir, const struct triga_reduce_attrs *attrs, int x,
				  int axes)
{
	bool least = attrs->kind == TRIGA_REDUCE_MIN;
	int classes;

	if (ir->unguarded || (!least && attrs->kind != TRIGA_REDUCE_MAX))
		return emit_reduction(ir, attrs->kind, attrs->keep_axes, x, axes);
	if (least)
		x = IR_LAYER(ir, "Negative", 1, "", x);
	classes =
		emit_reduction(ir, TRIGA_REDUCE_MAX, attrs->keep_axes, guard_classes(ir, x), axes);
	x = guard_maxima(ir, emit_reduction(ir, TRIGA_REDUCE_MAX, attrs->keep_axes, x, axes),
			 classes);
	return least ? IR_LAYER(ir, "Negative", 1, "", x) : x;
}

static void emit_reduce(struct ir *ir, const struct triga_node *node)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);
	struct order order = ir_order(ir, triga_node_input(node, 0));
	int x = ir_get(ir, triga_node_input(node, 0), &order);
	uint32_t mask = triga_node_axes(node);

	if (mask)
		x = emit_guarded_reduction(ir, attrs, x, emit_axes(ir, &order, mask));
	if (!attrs->keep_axes)
		order = order_without(&order, mask);
	ir_put(ir, node, x, &order);
}

const struct translator translate_reduce = { sizeof(struct triga_reduce_attrs), 1, check_reduce,
					     emit_reduce };

static void emit_softmax(struct ir *ir, const struct triga_node *node)
{
	const struct triga_softmax_attrs *attrs = triga_node_attrs(node);
	struct order order = ir_order(ir, triga_node_input(node, 0));
	int x = ir_get(ir, triga_node_input(node, 0), &order);
	char attributes[32];

	snprintf(attributes, sizeof(attributes), "axis='%d'", order_find(&order, attrs->axis));
	x = IR_LAYER(ir, attrs->log ? "LogSoftmax" : "Softmax", attrs->log ? 5 : 1, attributes, x);
	/* A NaN must spoil its whole row. */
	if (!ir->unguarded)
		x = guard_nan(ir,
			      emit_reduction(ir, TRIGA_REDUCE_SUM, true, x,
					     emit_axes(ir, &order, 1u << attrs->axis)),
			      x);
	ir_put(ir, node, x, &order);
}

const struct translator translate_softmax = { sizeof(struct triga_softmax_attrs), 1, NULL,
					      emit_softmax };

/* What is declined here comes back as primitives. */
static int check_norm(const struct triga_node *node)
{
	const struct triga_norm_attrs *attrs = triga_node_attrs(node);

	if (attrs->rms || !attrs->axes)
		return decline("its norm subtracts a mean over at least one axis");
	if (!isnormal(attrs->epsilon))
		return decline("its norm needs an epsilon above 0");
	return 0;
}

static void emit_norm(struct ir *ir, const struct triga_node *node)
{
	const struct triga_norm_attrs *attrs = triga_node_attrs(node);
	struct order order = ir_order(ir, triga_node_input(node, 0));
	int x = ir_get(ir, triga_node_input(node, 0), &order);
	char attributes[256];

	snprintf(attributes, sizeof(attributes),
		 "eps='%s' normalize_variance='true' eps_mode='INSIDE_SQRT'",
		 ir_decimal(attrs->epsilon).text);
	x = IR_LAYER(ir, "MVN", 6, attributes, x, emit_axes(ir, &order, triga_node_axes(node)));
	if (triga_node_input(node, 1))
		x = ir_binary(ir, "Multiply", x, ir_get(ir, triga_node_input(node, 1), &order));
	if (triga_node_input(node, 2))
		x = ir_binary(ir, "Add", x, ir_get(ir, triga_node_input(node, 2), &order));
	ir_put(ir, node, x, &order);
}

const struct translator translate_norm = { sizeof(struct triga_norm_attrs), ALL_INPUTS, check_norm,
					   emit_norm };

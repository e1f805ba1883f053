// SPDX-License-Identifier: MIT
/*
 * A model with its channels first has a transpose before and after each convolution. Planning
 * takes those away, but not round host ops. So here they move on through elementwise ops until
 * they cancel.
 */
#include "adopt.h"

const struct triga_value *turned_back(struct adoption *adoption, const struct triga_value *old)
{
	const struct triga_value **plain;
	const struct turned *turned;

	if (!old)
		return NULL;
	plain = &adoption->copy.map[triga_value_index(old)];
	turned = &adopted_of(adoption, old)->turned;
	if (!*plain && turned->value)
		*plain = triga_graph_add_transpose(adoption->copy.graph, turned->value,
						   turned->order, rank_of(old));
	return copy_value(&adoption->copy, old);
}

static bool is_straight(const int32_t *order, int rank)
{
	while (rank && order[rank - 1] == rank - 1)
		rank--;
	return !rank;
}

void turned_bind(struct adoption *adoption, const struct triga_value *old,
		 const struct triga_value *value, const int32_t *order)
{
	struct turned *turned = &adopted_of(adoption, old)->turned;

	if (is_straight(order, rank_of(old))) {
		adoption->copy.map[triga_value_index(old)] = value;
		return;
	}
	turned->value = value;
	memcpy(turned->order, order, rank_of(old) * sizeof(*order));
	if (!adoption->turns)
		turned_back(adoption, old);
}

const struct triga_value *turned_to(struct adoption *adoption, const struct triga_value *old,
				    const struct triga_value *stand_in, const int32_t *order,
				    int rank)
{
	static const int64_t first_axes[] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	const struct turned *turned = &adopted_of(adoption, old)->turned;
	struct triga_graph *graph = adoption->copy.graph;
	const struct triga_value *value;
	int32_t inverse[TRIGA_MAX_RANK];

	if (turned->value && rank_of(old) == rank &&
	    !memcmp(turned->order, order, rank * sizeof(*order)))
		return turned->value;
	value = stand_in ?: turned_back(adoption, old);
	if (!rank_of(old) || is_straight(order, rank))
		return value;
	if (rank_of(old) < rank)
		value = reshaped_by(graph, TRIGA_RESHAPE_UNSQUEEZE, value,
				    triga_graph_add_ints(graph, first_axes, rank - rank_of(old)));
	for (int axis = 0; axis < rank; axis++)
		inverse[order[axis]] = axis;
	return triga_graph_add_transpose(graph, value, inverse, rank);
}

static void add_transpose(struct adoption *adoption, const struct triga_node *node)
{
	const struct triga_transpose_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *x = triga_node_input(node, 0);
	const struct turned *before = &adopted_of(adoption, x)->turned;
	int32_t order[TRIGA_MAX_RANK];
	int rank = rank_of(x);

	for (int axis = 0; axis < rank; axis++) {
		int32_t from = attrs->rank ? (attrs->perm[axis] + rank) % rank : rank - 1 - axis;

		order[axis] = before->value ? before->order[from] : from;
	}
	turned_bind(adoption, result_of(node), before->value ?: turned_back(adoption, x), order);
}

/* The order of the first input that is put off and of the result's rank, if all ranks are known. */
static const int32_t *leading_order(const struct adoption *adoption, const struct triga_node *node)
{
	const int32_t *order = NULL;

	for (size_t i = triga_node_input_count(node); i-- > 0;) {
		const struct triga_value *input = triga_node_input(node, i);

		if (rank_of(input) < 0)
			return NULL;
		if (adopted_of(adoption, input)->turned.value &&
		    rank_of(input) == rank_of(result_of(node)))
			order = adopted_of(adoption, input)->turned.order;
	}
	return order;
}

static bool add_elementwise(struct adoption *adoption, const struct triga_node *node)
{
	size_t count = triga_node_input_count(node);
	const int32_t *order = leading_order(adoption, node);
	int rank = rank_of(result_of(node));
	struct copy *copy = &adoption->copy;
	const struct triga_value *result;

	if (!order)
		return false;
	for (size_t i = 0; i < count; i++)
		copy->inputs[i] = turned_to(adoption, triga_node_input(node, i), copy->inputs[i],
					    order, rank);
	if (triga_node_op(node) == TRIGA_OP_CONCAT) {
		struct triga_concat_attrs attrs =
			*(const struct triga_concat_attrs *)triga_node_attrs(node);

		attrs.axis = order[(attrs.axis + rank) % rank];
		result = triga_graph_add_node(copy->graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs),
					      copy->inputs, count, NULL);
	} else {
		result = copy_node(copy, node, copy->inputs, count, NULL);
	}
	turned_bind(adoption, result_of(node), result, order);
	return true;
}

static bool add_reduce(struct adoption *adoption, const struct triga_node *node)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *x = triga_node_input(node, 0), *result;
	const struct turned *before = &adopted_of(adoption, x)->turned;
	int64_t axes[TRIGA_MAX_RANK];
	int32_t order[TRIGA_MAX_RANK] = { 0 };
	int count = triga_value_ints(triga_node_input(node, 1), axes, TRIGA_MAX_RANK);
	int rank = rank_of(x), kept = 0;
	uint32_t moved = 0, gone;

	if (!before->value || count < 1 || attrs->kind > TRIGA_REDUCE_PRODUCT)
		return false;
	for (int i = 0; i < count; i++)
		moved |= AXIS_BIT(before->order[(axes[i] + rank) % rank]);
	gone = attrs->keep_axes ? 0 : moved;
	for (int axis = 0; axis < rank; axis++) {
		int32_t from = before->order[axis];

		if (!(gone & AXIS_BIT(from)))
			order[kept++] = from - __builtin_popcount(gone & (AXIS_BIT(from) - 1));
	}
	result = (gone ? collapsed : reduced)(adoption->copy.graph, attrs->kind, before->value,
					      moved);
	turned_bind(adoption, result_of(node), result, order);
	return true;
}

bool turned_add(struct adoption *adoption, const struct triga_node *node)
{
	if (!adoption->turns || rank_of(result_of(node)) < 0)
		return false;
	switch (triga_node_op(node)) {
	case TRIGA_OP_TRANSPOSE:
		if (rank_of(triga_node_input(node, 0)) < 0)
			return false;
		add_transpose(adoption, node);
		return true;
	case TRIGA_OP_UNARY:
	case TRIGA_OP_BINARY:
	case TRIGA_OP_CONCAT:
		return add_elementwise(adoption, node);
	case TRIGA_OP_REDUCE:
		return add_reduce(adoption, node);
	default:
		return false;
	}
}

// SPDX-License-Identifier: MIT
#include <string.h>

#include "ir/constant.h"
#include "ir/ops/composite.h"
#include "ir/ops/quantised.h"
#include "passes/stored.h"

static const struct triga_node *recipe_of(const struct triga_value *value)
{
	const struct triga_node *recipe =
		triga_value_is_constant(value) ? constant_recipe(value->constant) : NULL;

	return recipe && recipe->outputs[0]->type == value->type ? recipe : NULL;
}

static bool widens_integers(const struct triga_node *recipe)
{
	return (recipe->op == TRIGA_OP_DEQUANTISE || recipe->op == TRIGA_OP_CAST) &&
	       is_narrow_integer(recipe->inputs[0]->type);
}

/* A type that holds the difference of any two bytes. */
static bool is_wide(enum triga_type type)
{
	return type == TRIGA_INT32 || (triga_type_is_float(type) && triga_type_bits(type) >= 16);
}

bool may_be_stored(const struct triga_value *value)
{
	const struct triga_node *recipe = recipe_of(value);

	return recipe && is_wide(value->type) &&
	       (widens_integers(recipe) || may_be_stored(recipe->inputs[0]));
}

/* The one element that all of a constant are, if that shows without reading much; else NULL. */
static const char *sole_element(const struct triga_value *value)
{
	const struct triga_node *recipe = recipe_of(value);
	const char *data = triga_value_peek(value);
	size_t size = element_size(value->type), bytes = triga_value_bytes(value);

	if (data)
		return bytes && !memcmp(data, data + size, bytes - size) ? data : NULL;
	return recipe && recipe->op == TRIGA_OP_BROADCAST ? sole_element(recipe->inputs[0]) : NULL;
}

/* What broadcasts to a tensor of @rank, with that rank, and as one element if it can be. */
static const struct triga_value *parameter_of(struct triga_graph *graph,
					      const struct triga_value *value, int rank)
{
	struct triga_shape shape = { .rank = rank };
	const char *element = value ? sole_element(value) : NULL;

	for (int axis = 0; value && axis < rank; axis++) {
		int own = axis + value->shape.rank - rank;

		shape.dims[axis] = element || own < 0 ? 1 : value->shape.dims[own];
	}
	if (element)
		return triga_graph_add_constant(graph, value->type, &shape, element, 0);
	return value ? triga_graph_add_reshape(graph, graph_share_constant(graph, value), &shape) :
		       NULL;
}

/* The shape of a @parameter once its tensor goes from the shape @from to @to. */
static bool regroup(const struct triga_shape *parameter, const struct triga_shape *from,
		    const struct triga_shape *to, struct triga_shape *result)
{
	/* Runs along which it varies, at even places, take turns with those where it is level. */
	int64_t runs[2 * TRIGA_MAX_RANK + 2] = { 1, 1 };
	int last = 0, at = 0;

	for (int axis = 0; axis < from->rank; axis++) {
		if (parameter->dims[axis] > 1 && runs[last + 1] > 1) {
			last += 2;
			runs[last] = 1;
			runs[last + 1] = 1;
		}
		runs[last] *= parameter->dims[axis];
		runs[last + 1] *= from->dims[axis] / parameter->dims[axis];
	}
	*result = *to;
	for (int axis = 0; axis < to->rank; axis++) {
		int64_t entries, each;

		if (at < last && runs[at] == 1 && runs[at + 1] == 1)
			at += 2;
		entries = min64(runs[at], to->dims[axis]);
		each = to->dims[axis] / entries;
		if (runs[at] % entries || to->dims[axis] % entries || runs[at + 1] % each)
			return false;
		runs[at] /= entries;
		runs[at + 1] /= each;
		result->dims[axis] = entries;
	}
	return true;
}

static bool reshape(struct triga_graph *graph, struct stored *stored, const struct triga_shape *to)
{
	const struct triga_value **parameters[] = { &stored->scale, &stored->zero };

	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++) {
		const struct triga_value *parameter = *parameters[i];
		struct triga_shape shape;

		if (!parameter)
			continue;
		if (!regroup(&parameter->shape, &stored->integers->shape, to, &shape))
			return false;
		*parameters[i] = triga_graph_add_reshape(graph, parameter, &shape);
	}
	stored->integers = triga_graph_add_reshape(graph, stored->integers, to);
	return true;
}

static void transpose(struct triga_graph *graph, struct stored *stored,
		      const struct triga_transpose_attrs *attrs)
{
	const struct triga_value **parts[] = { &stored->integers, &stored->scale, &stored->zero };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (*parts[i])
			*parts[i] = TRIGA_ADD_NODE(graph, TRIGA_OP_TRANSPOSE, attrs, *parts[i]);
	}
}

static bool subtract(struct triga_graph *graph, struct stored *stored,
		     const struct triga_value *operand)
{
	struct stored zero;

	if (stored->scale || stored->zero || !stored_read(graph, operand, &zero) || zero.scale ||
	    zero.zero)
		return false;
	stored->zero = parameter_of(graph, zero.integers, stored->integers->shape.rank);
	return zero.integers->type == stored->integers->type;
}

static bool rescale(struct triga_graph *graph, struct stored *stored, enum triga_binary kind,
		    const struct triga_value *operand)
{
	const struct triga_value *factor =
		parameter_of(graph, operand, stored->integers->shape.rank);

	if (!factor || !triga_type_is_float(factor->type))
		return false;
	for (int axis = 0; stored->scale && axis < factor->shape.rank; axis++) {
		int64_t own = stored->scale->shape.dims[axis], other = factor->shape.dims[axis];

		if (own != other && own != 1 && other != 1)
			return false;
	}
	stored->scale = triga_graph_add_binary(
		graph, kind, stored->scale ?: triga_graph_add_scalar(graph, TRIGA_FLOAT32, 1),
		expand_cast(graph, factor, TRIGA_FLOAT32));
	return true;
}

static bool combine(struct triga_graph *graph, const struct triga_node *recipe,
		    struct stored *stored)
{
	enum triga_binary kind = recipe->attrs.binary.kind;

	if (!triga_shape_equal(&recipe->inputs[0]->shape, &recipe->outputs[0]->shape))
		return false;
	if (kind == TRIGA_SUB)
		return subtract(graph, stored, recipe->inputs[1]);
	return (kind == TRIGA_MUL || kind == TRIGA_DIV) &&
	       rescale(graph, stored, kind, recipe->inputs[1]);
}

static bool read_source(struct triga_graph *graph, const struct triga_node *recipe,
			struct stored *stored)
{
	const struct triga_value *integers = recipe->inputs[0], *zero = node_input(recipe, 2);
	const struct triga_node *cast = recipe_of(integers);
	struct triga_shape shape = integers->shape;

	if (zero && sole_element(zero) && !*sole_element(zero))
		zero = NULL;
	/* A format may hold narrower integers as int8. */
	if (!zero && cast && cast->op == TRIGA_OP_CAST && integers->type == TRIGA_INT8 &&
	    is_narrow_integer(cast->inputs[0]->type) && !is_byte(cast->inputs[0]->type))
		integers = cast->inputs[0];
	integers = triga_graph_add_reshape(graph, graph_share_constant(graph, integers), &shape);
	*stored = (struct stored){ integers, .zero = parameter_of(graph, zero, shape.rank) };
	if (recipe->op == TRIGA_OP_DEQUANTISE)
		stored->scale = expand_cast(
			graph, parameter_of(graph, recipe->inputs[1], shape.rank), TRIGA_FLOAT32);
	return true;
}

static bool read_recipe(struct triga_graph *graph, const struct triga_node *recipe,
			struct stored *stored)
{
	if (widens_integers(recipe))
		return read_source(graph, recipe, stored);
	if (!stored_read(graph, recipe->inputs[0], stored))
		return false;
	switch (recipe->op) {
	case TRIGA_OP_TRANSPOSE:
		transpose(graph, stored, &recipe->attrs.transpose);
		return true;
	case TRIGA_OP_CAST:
		return triga_type_is_float(recipe->outputs[0]->type);
	case TRIGA_OP_BINARY:
		return combine(graph, recipe, stored);
	default:
		return false;
	}
}

bool stored_read(struct triga_graph *graph, const struct triga_value *value, struct stored *stored)
{
	return may_be_stored(value) && value_elements(value) &&
	       read_recipe(graph, recipe_of(value), stored) && !graph->status &&
	       reshape(graph, stored, &value->shape) && !graph->status;
}

const struct triga_value *stored_by_channel(struct triga_graph *graph,
					    const struct triga_value *parameter, int axis,
					    int64_t channels)
{
	int64_t entries = parameter->shape.dims[axis];
	int64_t blocks = value_elements(parameter) / entries;
	int64_t spread[] = { blocks, entries, channels / entries };

	if (blocks > 1 && parameter->shape.rank != 2)
		return NULL;
	if (blocks > 1 && axis == 0)
		parameter = triga_graph_add_transpose(graph, parameter, NULL, 0);
	parameter = triga_graph_add_reshape(graph, parameter, TRIGA_SHAPE(blocks, entries, 1));
	parameter = triga_graph_add_node(
		graph, TRIGA_OP_BROADCAST, NULL, 0,
		TRIGA_INPUTS(parameter, triga_graph_add_ints(graph, spread, ARRAY_SIZE(spread))),
		NULL);
	return triga_graph_add_reshape(graph, parameter, TRIGA_SHAPE(blocks, channels));
}

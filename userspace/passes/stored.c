// SPDX-License-Identifier: MIT
#include <float.h>
#include <string.h>

#include "ir/constant.h"
#include "ir/ops/composite.h"
#include "ir/ops/quantised.h"
#include "passes/stored.h"

/* Times a byte, a scale that is this part of an offset adds less than a float's last bit to it. */
#define NEGLIGIBLE 0x1p-36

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

/* The shape of all the integers, once their leading part has the shape @to. */
static bool uncut(const struct stored *stored, const struct triga_shape *to,
		  struct triga_shape *whole)
{
	const struct triga_shape *part = &stored->shape, *all = &stored->integers->shape;

	*whole = *to;
	for (int axis = 0, own = 0; axis < part->rank; axis++) {
		int64_t before = dims_product(part->dims, axis);

		if (part->dims[axis] == all->dims[axis])
			continue;
		while (own < to->rank &&
		       (dims_product(to->dims, own) != before || to->dims[own] != part->dims[axis]))
			own++;
		if (own == to->rank)
			return false;
		whole->dims[own++] = all->dims[axis];
	}
	return true;
}

static bool reshape(struct triga_graph *graph, struct stored *stored, const struct triga_shape *to)
{
	const struct triga_value **parameters[] = { &stored->scale, &stored->zero,
						    &stored->offset };
	struct triga_shape whole, shape;

	if (!uncut(stored, to, &whole))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(parameters); i++) {
		const struct triga_value *parameter = *parameters[i];

		if (!parameter)
			continue;
		if (!regroup(&parameter->shape, &stored->integers->shape, &whole, &shape))
			return false;
		*parameters[i] = triga_graph_add_reshape(graph, parameter, &shape);
	}
	stored->integers = triga_graph_add_reshape(graph, stored->integers, &whole);
	stored->shape = *to;
	return true;
}

static void transpose(struct triga_graph *graph, struct stored *stored,
		      const struct triga_transpose_attrs *attrs)
{
	const struct triga_value **parts[] = { &stored->integers, &stored->scale, &stored->zero,
					       &stored->offset };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (*parts[i])
			*parts[i] = TRIGA_ADD_NODE(graph, TRIGA_OP_TRANSPOSE, attrs, *parts[i]);
	}
}

static bool keeps_leading_part(const struct triga_node *slice)
{
	struct triga_view input, output;

	triga_view_dense(&slice->inputs[0]->shape, &input);
	if (!triga_node_view(slice, &input, &output) || output.offset)
		return false;
	for (int axis = 0; axis < slice->outputs[0]->shape.rank; axis++) {
		if (slice->outputs[0]->shape.dims[axis] > 1 &&
		    output.strides[axis] != input.strides[axis])
			return false;
	}
	return true;
}

/* An @operand that broadcasts to the leading part, unless it varies along an axis that is cut. */
static const struct triga_value *operand_of(struct triga_graph *graph, const struct stored *stored,
					    const struct triga_value *operand)
{
	operand = parameter_of(graph, operand, stored->shape.rank);
	for (int axis = 0; operand && axis < stored->shape.rank; axis++) {
		if (operand->shape.dims[axis] > 1 &&
		    operand->shape.dims[axis] != stored->integers->shape.dims[axis])
			return NULL;
	}
	return operand;
}

static bool take_zero(struct triga_graph *graph, struct stored *stored,
		      const struct triga_value *operand)
{
	struct stored zero;

	if (stored->scale || stored->zero || stored->offset ||
	    !stored_read(graph, operand, &zero) || zero.scale || zero.zero ||
	    zero.integers->type != stored->integers->type)
		return false;
	stored->zero = operand_of(graph, stored, zero.integers);
	return stored->zero;
}

/* Combine *@parameter, which counts as @absent if it is NULL, with a real @operand. */
static bool adjust(struct triga_graph *graph, const struct triga_value **parameter, double absent,
		   enum triga_binary kind, const struct triga_value *operand)
{
	const struct triga_value *old =
		*parameter ?: triga_graph_add_scalar(graph, TRIGA_FLOAT32, absent);

	if (!old || !operand || !triga_type_is_float(operand->type))
		return false;
	for (int axis = 0; axis < old->shape.rank; axis++) {
		int64_t own = old->shape.dims[axis], other = operand->shape.dims[axis];

		if (own != other && own != 1 && other != 1)
			return false;
	}
	*parameter = triga_graph_add_binary(graph, kind, old,
					    expand_cast(graph, operand, TRIGA_FLOAT32));
	return true;
}

static bool combine(struct triga_graph *graph, struct stored *stored, enum triga_binary kind,
		    const struct triga_value *operand)
{
	if (kind == TRIGA_SUB && take_zero(graph, stored, operand))
		return true;
	operand = operand_of(graph, stored, operand);
	if (kind == TRIGA_ADD || kind == TRIGA_SUB)
		return adjust(graph, &stored->offset, 0, kind, operand);
	return (kind == TRIGA_MUL || kind == TRIGA_DIV) &&
	       adjust(graph, &stored->scale, 1, kind, operand) &&
	       (!stored->offset || adjust(graph, &stored->offset, 0, kind, operand));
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
	stored->shape = shape;
	if (recipe->op == TRIGA_OP_DEQUANTISE)
		stored->scale = expand_cast(
			graph, parameter_of(graph, recipe->inputs[1], shape.rank), TRIGA_FLOAT32);
	return true;
}

static bool follow(struct triga_graph *graph, const struct triga_node *recipe,
		   struct stored *stored)
{
	bool keeps_shape = triga_shape_equal(&stored->shape, &recipe->outputs[0]->shape);

	switch (recipe->op) {
	case TRIGA_OP_TRANSPOSE:
		transpose(graph, stored, &recipe->attrs.transpose);
		return true;
	case TRIGA_OP_SLICE:
		return keeps_leading_part(recipe);
	case TRIGA_OP_CAST:
		return triga_type_is_float(recipe->outputs[0]->type);
	case TRIGA_OP_BINARY:
		return keeps_shape &&
		       combine(graph, stored, recipe->attrs.binary.kind, recipe->inputs[1]);
	case TRIGA_OP_DEQUANTISE:
		return keeps_shape &&
		       (!node_input(recipe, 2) ||
			combine(graph, stored, TRIGA_SUB, recipe->inputs[2])) &&
		       combine(graph, stored, TRIGA_MUL, recipe->inputs[1]);
	default:
		return false;
	}
}

static bool read_recipe(struct triga_graph *graph, const struct triga_node *recipe,
			struct stored *stored)
{
	if (widens_integers(recipe))
		return read_source(graph, recipe, stored);
	if (!stored_read_any(graph, recipe->inputs[0], stored) || !follow(graph, recipe, stored))
		return false;
	stored->shape = recipe->outputs[0]->shape;
	return true;
}

bool stored_read_any(struct triga_graph *graph, const struct triga_value *value,
		     struct stored *stored)
{
	return may_be_stored(value) && value_elements(value) &&
	       read_recipe(graph, recipe_of(value), stored) && !graph->status &&
	       reshape(graph, stored, &value->shape) && !graph->status;
}

bool stored_read(struct triga_graph *graph, const struct triga_value *value, struct stored *stored)
{
	return stored_read_any(graph, value, stored) && !stored->offset &&
	       triga_shape_equal(&stored->shape, &stored->integers->shape);
}

bool stored_find_grid(const struct stored *stored, struct triga_shape *grid)
{
	const struct triga_value *parameters[] = { stored->scale, stored->zero, stored->offset };

	*grid = stored->shape;
	for (int axis = 0; axis < grid->rank; axis++) {
		int64_t *cells = &grid->dims[axis];

		*cells = 1;
		for (size_t i = 0; i < ARRAY_SIZE(parameters); i++) {
			int64_t entries = parameters[i] ? parameters[i]->shape.dims[axis] : 1;

			if (max64(entries, *cells) % min64(entries, *cells))
				return false;
			*cells = max64(entries, *cells);
		}
	}
	return true;
}

/* A @parameter with an entry for each cell of @grid. NULL stays NULL. */
static const struct triga_value *spread_over(struct triga_graph *graph,
					     const struct triga_value *parameter,
					     const struct triga_shape *grid)
{
	for (int axis = 0; parameter && axis < grid->rank; axis++) {
		struct triga_shape shape = parameter->shape;
		int64_t dims[] = { dims_product(shape.dims, axis + 1),
				   grid->dims[axis] / shape.dims[axis],
				   dims_product(shape.dims + axis + 1, shape.rank - axis - 1) };

		if (dims[1] == 1)
			continue;
		parameter =
			triga_graph_add_reshape(graph, parameter, TRIGA_SHAPE(dims[0], 1, dims[2]));
		parameter = triga_graph_add_node(
			graph, TRIGA_OP_BROADCAST, NULL, 0,
			TRIGA_INPUTS(parameter,
				     triga_graph_add_ints(graph, dims, ARRAY_SIZE(dims))),
			NULL);
		shape.dims[axis] = grid->dims[axis];
		parameter = triga_graph_add_reshape(graph, parameter, &shape);
	}
	return parameter;
}

static const struct triga_value *with_number(struct triga_graph *graph, enum triga_binary kind,
					     const struct triga_value *x, double number)
{
	return triga_graph_add_binary(graph, kind, x,
				      triga_graph_add_scalar(graph, TRIGA_FLOAT32, number));
}

static const struct triga_value *choose(struct triga_graph *graph, const struct triga_value *which,
					const struct triga_value *yes, const struct triga_value *no)
{
	return triga_graph_add_node(graph, TRIGA_OP_SELECT, NULL, 0, TRIGA_INPUTS(which, yes, no),
				    NULL);
}

/* No zero makes an offset of a scale of 0, so one that is negligible is raised as far as it can. */
static bool absorb_offset(struct triga_graph *graph, struct stored *stored)
{
	const struct triga_value *size = triga_graph_add_unary(graph, TRIGA_ABS, stored->offset);
	const struct triga_value *is_absent = with_number(graph, TRIGA_EQUAL, size, 0);
	const struct triga_value *zero, *least, *is_small;
	struct triga_reduce_attrs largest = { TRIGA_REDUCE_MAX };
	double most;

	if (!triga_value_scalar(TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &largest, size), &most) ||
	    !(most <= FLT_MAX))
		return false;
	least = with_number(graph, TRIGA_MAX, with_number(graph, TRIGA_MUL, size, NEGLIGIBLE),
			    FLT_MIN);
	least = choose(graph, is_absent, size, least);
	is_small = triga_graph_add_binary(
		graph, TRIGA_LESS, triga_graph_add_unary(graph, TRIGA_ABS, stored->scale), least);
	stored->scale = choose(graph, is_small, least, stored->scale);
	zero = triga_graph_add_binary(graph, TRIGA_DIV, stored->offset, stored->scale);
	zero = triga_graph_add_unary(graph, TRIGA_NEG, choose(graph, is_absent, size, zero));
	if (stored->zero)
		zero = triga_graph_add_binary(graph, TRIGA_ADD, zero,
					      expand_cast(graph, stored->zero, TRIGA_FLOAT32));
	stored->zero = zero;
	stored->offset = NULL;
	return true;
}

bool stored_settle(struct triga_graph *graph, struct stored *stored, const struct triga_shape *grid)
{
	stored->scale = spread_over(graph, stored->scale, grid);
	stored->offset = spread_over(graph, stored->offset, grid);
	if (stored->zero && value_elements(stored->zero) == 1)
		stored->zero =
			triga_graph_add_reshape(graph, stored->zero, &(struct triga_shape){ 0 });
	else
		stored->zero = spread_over(graph, stored->zero, grid);
	return (!stored->offset || absorb_offset(graph, stored)) && !graph->status;
}

const struct triga_value *stored_dequantise(struct triga_graph *graph, const struct stored *stored)
{
	const struct triga_value *integers = stored->integers;

	if (stored->zero)
		integers = expand_cast(graph, integers, stored->zero->type);
	return triga_graph_add_node(graph, TRIGA_OP_DEQUANTISE, NULL, 0,
				    TRIGA_INPUTS(integers, stored->scale, stored->zero), NULL);
}

const struct triga_value *stored_by_channel(struct triga_graph *graph,
					    const struct triga_value *parameter, int axis,
					    int64_t channels)
{
	struct triga_shape grid = parameter->shape;

	if (value_elements(parameter) != grid.dims[axis])
		return NULL;
	grid.dims[axis] = channels;
	return triga_graph_add_reshape(graph, spread_over(graph, parameter, &grid),
				       TRIGA_SHAPE(channels));
}

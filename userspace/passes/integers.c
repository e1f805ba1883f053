// SPDX-License-Identifier: MIT
/*
 * Finds the integer ops in what a model spells as dequantise, a float op, and quantise.
 *
 * A dequantise sinks below the ops that only move or pick elements. A quantise rises above them,
 * and joins the op that it then meets. What is left in float is pruned if nothing else reads it.
 */
#include "passes/integers.h"
#include "passes/stored.h"

/* Within these, no quotient or product of two scales leaves the range of a float. */
#define LEAST_SCALE 0x1p-60
#define MOST_SCALE 0x1p60
#define MOST_BINARY_SCALE 0x1p32f

#define MAX_RISE 16

const struct triga_value *as_scalar(struct triga_graph *graph, const struct triga_value *value)
{
	static const struct triga_shape scalar;

	return value && value->shape.rank ? triga_graph_add_reshape(graph, value, &scalar) : value;
}

bool affine_read(struct triga_graph *graph, const struct triga_value *value, struct affine *affine)
{
	const struct triga_node *node = made_by(value, TRIGA_OP_DEQUANTISE);
	struct stored parts;

	if (node)
		parts = (struct stored){ node->inputs[0], node->inputs[1], node_input(node, 2) };
	else if (!stored_read(graph, value, &parts) || !parts.scale)
		return false;
	if (value->type != TRIGA_FLOAT32 || !is_byte(parts.integers->type) ||
	    value_elements(parts.scale) != 1 || (parts.zero && value_elements(parts.zero) != 1))
		return false;
	affine->bytes = parts.integers;
	affine->scale = as_scalar(graph, parts.scale);
	affine->zero = as_scalar(graph, parts.zero);
	return !graph->status;
}

bool grid_read(enum triga_type type, const struct triga_value *scale,
	       const struct triga_value *zero, struct grid *grid)
{
	double step, origin = 0;

	if (!is_byte(type) || triga_value_type(scale) != TRIGA_FLOAT32 ||
	    !triga_value_scalar(scale, &step) || (zero && !triga_value_scalar(zero, &origin)))
		return false;
	*grid = (struct grid){ type, (float)step, (int32_t)origin };
	return step >= LEAST_SCALE && step <= MOST_SCALE;
}

const struct triga_value *grid_zero(struct triga_graph *graph, const struct grid *grid)
{
	return triga_graph_add_scalar(graph, grid->type, grid->zero);
}

/* The bytes that @old is dequantised from, if they are on a constant @grid; else NULL. */
static const struct triga_value *bytes_of(struct rewrite *rewrite, const struct triga_value *old,
					  struct grid *grid)
{
	struct affine affine;

	if (!affine_read(rewrite->graph, rewrite_value(rewrite, old), &affine))
		return NULL;
	return grid_read(affine.bytes->type, affine.scale, affine.zero, grid) ? affine.bytes : NULL;
}

static const struct triga_value *convert(struct triga_graph *graph, enum triga_op op,
					 const struct triga_value *x, const struct grid *grid)
{
	struct triga_quantise_attrs attrs = { op == TRIGA_OP_QUANTISE ? grid->type : 0 };
	const struct triga_value *scale = triga_graph_add_scalar(graph, TRIGA_FLOAT32, grid->scale);

	return TRIGA_ADD_NODE(graph, op, &attrs, x, scale, grid_zero(graph, grid));
}

/* Then no maximum is minus infinity, which bytes lack. */
static bool windows_meet_input(const struct triga_pool_attrs *pool, int spatial)
{
	const struct triga_window *window = &pool->window;

	for (int axis = 0; axis < spatial; axis++) {
		if (window->dilations[axis] > 1 || window->before[axis] >= pool->kernel[axis] ||
		    window->after[axis] >= pool->kernel[axis])
			return false;
	}
	return true;
}

static bool only_picks(const struct triga_node *node)
{
	double fill = 0;

	switch (node->op) {
	case TRIGA_OP_RESHAPE:
	case TRIGA_OP_TRANSPOSE:
	case TRIGA_OP_SLICE:
	case TRIGA_OP_GATHER:
		return true;
	case TRIGA_OP_PAD:
		return !node_input(node, 2) ||
		       (triga_value_scalar(node->inputs[2], &fill) && !fill);
	case TRIGA_OP_POOL:
		return node->attrs.pool.kind == TRIGA_POOL_MAX && value_elements(node->inputs[0]) &&
		       windows_meet_input(&node->attrs.pool, node->inputs[0]->shape.rank - 2);
	case TRIGA_OP_RESIZE:
		return node->attrs.resize.mode == TRIGA_RESIZE_NEAREST;
	default:
		return false;
	}
}

static const struct triga_value *sink(struct rewrite *rewrite, const struct triga_node *node)
{
	struct draft draft = { *node };
	struct grid grid;

	for (size_t i = 1; i < node->input_count; i++)
		draft.inputs[i] = rewrite_value(rewrite, node->inputs[i]);
	draft.inputs[0] = bytes_of(rewrite, node->inputs[0], &grid);
	if (!draft.inputs[0])
		return NULL;
	if (node->op == TRIGA_OP_PAD)
		draft.inputs[2] = grid_zero(rewrite->graph, &grid);
	return convert(rewrite->graph, TRIGA_OP_DEQUANTISE, draft_add(rewrite, &draft), &grid);
}

static const struct triga_value *join_binary(struct rewrite *rewrite, const struct triga_node *node,
					     const struct grid *to,
					     const struct triga_unary_attrs *clip)
{
	struct triga_integer_binary_attrs attrs = { node->attrs.binary.kind, to->type, to->zero,
						    .activation = *clip };
	const struct triga_value *bytes[2];
	struct grid from[2];

	if (attrs.kind > TRIGA_MAX || attrs.kind == TRIGA_DIV)
		return NULL;
	for (int i = 0; i < 2; i++) {
		bytes[i] = bytes_of(rewrite, node->inputs[i], &from[i]);
		if (!bytes[i])
			return NULL;
		attrs.zeros[i] = from[i].zero;
		attrs.scales[i] = from[i].scale / to->scale;
	}
	if (attrs.kind == TRIGA_MUL) {
		attrs.scales[0] = from[0].scale * from[1].scale / to->scale;
		attrs.scales[1] = 1;
	}
	if (attrs.scales[0] > MOST_BINARY_SCALE || attrs.scales[1] > MOST_BINARY_SCALE)
		return NULL;
	rewrite->graph->origin = node->origin;
	return TRIGA_ADD_NODE(rewrite->graph, TRIGA_OP_INTEGER_BINARY, &attrs, bytes[0], bytes[1]);
}

/* A mean over neighbouring axes, not the last, is a pool over the middle axis of this @shape. */
static bool reduces_as_pool(const struct triga_node *node, struct triga_shape *shape)
{
	const struct triga_shape *whole = &node->inputs[0]->shape;
	uint32_t axes = triga_node_axes(node);
	int part = 0;

	*shape = *TRIGA_SHAPE(1, 1, 1);
	for (int axis = 0; axis < whole->rank; axis++) {
		bool is_reduced = axes >> axis & 1, in_middle = part == 1;

		if (whole->dims[axis] == 1)
			continue;
		if (is_reduced != in_middle && ++part > 2)
			return false;
		shape->dims[part] *= whole->dims[axis];
	}
	return node->attrs.reduce.kind == TRIGA_REDUCE_MEAN && part == 2 && shape->dims[1] > 0 &&
	       shape->dims[1] <= TRIGA_MAX_INTEGER_TAPS;
}

static const struct triga_value *join_mean(struct rewrite *rewrite, const struct triga_node *node,
					   const struct grid *to)
{
	struct triga_pool_attrs attrs = { TRIGA_POOL_MEAN };
	struct triga_graph *graph = rewrite->graph;
	struct triga_shape shape;
	struct grid from;
	const struct triga_value *x = bytes_of(rewrite, node->inputs[0], &from);

	if (!x || !value_elements(x) || !value_elements(node->outputs[0]))
		return NULL;
	rewrite->graph->origin = node->origin;
	if (node->op == TRIGA_OP_POOL) {
		attrs = node->attrs.pool;
		if (attrs.kind == TRIGA_POOL_MAX ||
		    triga_node_flops(node) / value_elements(node->outputs[0]) >
			    TRIGA_MAX_INTEGER_TAPS)
			return NULL;
	} else if (reduces_as_pool(node, &shape)) {
		attrs.kernel[0] = (int32_t)shape.dims[1];
		x = triga_graph_add_reshape(graph, x, &shape);
	} else {
		return NULL;
	}
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_INTEGER_POOL, &attrs, x, grid_zero(graph, &from),
			   triga_graph_add_scalar(graph, TRIGA_FLOAT32, to->scale / from.scale),
			   grid_zero(graph, to));
	return triga_graph_add_reshape(graph, x, &node->outputs[0]->shape);
}

/* A quantise on its way up, with the clip that it has passed, if any. */
struct rising {
	struct grid grid;
	struct triga_unary_attrs clip;
	int height;
};

/* The op that makes @old, with its result quantised. */
static const struct triga_value *join(struct rewrite *rewrite, const struct triga_value *old,
				      const struct rising *rising)
{
	const struct grid *grid = &rising->grid;
	struct triga_unary_attrs clip = rising->clip;
	const struct triga_value *result = NULL;

	clip.alpha /= grid->scale;
	clip.beta /= grid->scale;
	if (made_by(old, TRIGA_OP_POOL) || made_by(old, TRIGA_OP_REDUCE))
		return clip.kind ? NULL : join_mean(rewrite, old->producer, grid);
	if (made_by(old, TRIGA_OP_BINARY))
		result = join_binary(rewrite, old->producer, grid, &clip);
	return result ?: product_requantise(rewrite, old, grid, &clip);
}

static const struct triga_value *quantise(struct rewrite *rewrite, const struct triga_value *old,
					  struct rising rising);

static bool lets_rise(const struct triga_node *node, const struct rising *rising)
{
	const struct triga_unary_attrs *unary = &node->attrs.unary;

	if (rising->height == MAX_RISE)
		return false;
	if (node->op == TRIGA_OP_UNARY)
		return unary->kind == TRIGA_CLIP && unary->alpha <= unary->beta &&
		       !rising->clip.kind;
	return node->op == TRIGA_OP_RESHAPE || node->op == TRIGA_OP_TRANSPOSE ||
	       node->op == TRIGA_OP_SLICE || node->op == TRIGA_OP_CONCAT;
}

/* The old @node on inputs that are quantised first. */
static const struct triga_value *rise_above(struct rewrite *rewrite, const struct triga_node *node,
					    struct rising rising)
{
	const struct triga_value **inputs;

	rising.height++;
	if (node->op == TRIGA_OP_UNARY) {
		rising.clip = node->attrs.unary;
		return quantise(rewrite, node->inputs[0], rising);
	}
	/* Else all of a tensor might be quantised for each small part of it. */
	if (node->op == TRIGA_OP_SLICE && node->inputs[0]->readers != 1)
		return NULL;
	inputs = rewrite_alloc(rewrite, node->input_count, sizeof(void *));
	for (size_t i = 0; inputs && i < node->input_count; i++)
		inputs[i] = !i || node->op == TRIGA_OP_CONCAT ?
				    quantise(rewrite, node->inputs[i], rising) :
				    rewrite_value(rewrite, node->inputs[i]);
	return inputs ? graph_copy_node(rewrite->graph, node, inputs, NULL, false) : NULL;
}

static const struct triga_value *quantise(struct rewrite *rewrite, const struct triga_value *old,
					  struct rising rising)
{
	const struct triga_value *plain = rewrite_value(rewrite, old), *result;
	struct triga_graph *graph = rewrite->graph;
	struct origin origin = graph->origin;

	if (rising.clip.kind)
		plain = TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &rising.clip, plain);
	plain = convert(graph, TRIGA_OP_QUANTISE, plain, &rising.grid);
	result = as_lookup(graph, plain);
	if (result || !plain || !old->producer || old->readers != 1)
		return result ?: plain;
	if (lets_rise(old->producer, &rising))
		result = rise_above(rewrite, old->producer, rising);
	else
		result = join(rewrite, old, &rising);
	graph->origin = origin;
	return result ?: plain;
}

static const struct triga_value *visit(struct rewrite *rewrite, const struct triga_node *node)
{
	enum triga_type type = node->outputs[0]->type;
	struct rising rising = { 0 };

	switch (node->op) {
	case TRIGA_OP_MATMUL:
	case TRIGA_OP_CONV:
		return product_narrow(rewrite, node);
	case TRIGA_OP_QUANTISE:
		if (!grid_read(type, node->inputs[1], node_input(node, 2), &rising.grid))
			return NULL;
		return quantise(rewrite, node->inputs[0], rising);
	case TRIGA_OP_CAST:
		if (!is_byte(type))
			return product_extend(rewrite, node);
		return as_lookup(rewrite->graph,
				 triga_graph_add_cast(rewrite->graph,
						      rewrite_value(rewrite, node->inputs[0]),
						      type));
	case TRIGA_OP_DEQUANTISE:
	case TRIGA_OP_BINARY:
		return product_extend(rewrite, node);
	default:
		if (node->op == TRIGA_OP_GATHER && node->inputs[0]->constant)
			return gather_stored(rewrite, node);
		return only_picks(node) ? sink(rewrite, node) : NULL;
	}
}

static bool meets_bytes(const struct triga_node *node)
{
	for (size_t i = 0; i < node->input_count; i++) {
		if (is_byte(triga_value_type(node->inputs[i])) || may_be_stored(node->inputs[i]))
			return true;
	}
	return false;
}

static bool is_stored_deconv(const struct triga_node *node)
{
	return node->op == TRIGA_OP_DECONV && node->outputs[0]->type == TRIGA_FLOAT32 &&
	       may_be_stored(node->inputs[1]);
}

/* Only a plain convolution has integer and scaled forms. */
static const struct triga_value *unfold_deconv(struct rewrite *rewrite,
					       const struct triga_node *node)
{
	return is_stored_deconv(node) ? deconv_unfold(rewrite, node) : NULL;
}

int passes_find_integers(struct triga_graph **graph)
{
	static const struct pass pass = { .visit = visit };
	static const struct pass deconvs = { .visit = unfold_deconv };
	bool has_bytes = false, has_deconvs = false, has_twins = false;
	const struct triga_node *node;
	int err;

	for_each_node(node, *graph) {
		has_bytes |= meets_bytes(node);
		has_twins |= node->op == TRIGA_OP_QUANTISE && node->inputs[0]->readers > 1;
		has_deconvs |= is_stored_deconv(node);
	}
	err = has_deconvs ? rewrite_run(graph, &deconvs, NULL) : 0;
	if (!err && has_twins)
		err = rewrite_run(graph, &twin_quantises_pass, NULL);
	if (err || !has_bytes)
		return err;
	return rewrite_run(graph, &pass, NULL) ?: rewrite_run(graph, &simplify_pass, NULL);
}

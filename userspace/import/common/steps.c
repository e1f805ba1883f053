// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/formulas.h"
#include "common/steps.h"

/* How many tensors one request may look at, and how many inputs one node may have. */
#define MAX_VISITS 64
#define MAX_INPUTS 32

/* are_exact: the tensor holds just what the steps stand for. */
struct known_steps {
	const struct triga_value *steps;
	struct step_range range;
	bool are_exact;
};

void stepper_release(struct stepper *stepper)
{
	free(stepper->known);
}

static struct known_steps recall(const struct stepper *stepper, const struct triga_value *x)
{
	size_t index = triga_value_index(x);

	return index < stepper->room ? stepper->known[index] : (struct known_steps){ 0 };
}

static void remember(struct stepper *stepper, const struct triga_value *x, struct known_steps entry)
{
	size_t index;

	if (!x || recall(stepper, x).are_exact)
		return;
	index = triga_value_index(x);
	if (index >= stepper->room) {
		size_t room = 2 * index + 1;
		struct known_steps *known = realloc(stepper->known, room * sizeof(*known));

		if (!known) {
			triga_graph_fail(stepper->graph, -ENOMEM, "out of memory");
			return;
		}
		memset(known + stepper->room, 0, (room - stepper->room) * sizeof(*known));
		stepper->known = known;
		stepper->room = room;
	}
	stepper->known[index] = entry;
}

static bool serves(const struct stepper *stepper, const struct known_steps *known,
		   const struct step_range *range)
{
	const struct step_range *own = &known->range;
	bool same_steps = own->scale == range->scale && own->zero == range->zero;

	if (!known->steps)
		return false;
	if (!known->are_exact)
		return same_steps && own->least == range->least && own->most == range->most;
	return (same_steps || stepper->rereads) && own->least >= range->least &&
	       own->most <= range->most;
}

static const struct triga_value *scale_of(struct triga_graph *graph, const struct step_range *range)
{
	return triga_graph_add_scalar(graph, TRIGA_FLOAT32, range->scale);
}

static const struct triga_value *zero_of(struct triga_graph *graph, const struct step_range *range)
{
	return triga_graph_add_scalar(graph, TRIGA_INT8, range->zero);
}

const struct triga_value *emit_real_steps(struct triga_graph *graph,
					  const struct triga_value *steps,
					  const struct step_range *range)
{
	return emit_dequantise(graph, steps, scale_of(graph, range), zero_of(graph, range));
}

/*
 * floor(2t) + ceil(2t) is 4t at a tie. Else it is 4 times a number that rounds as t does, and lies
 * a quarter or more from any tie. So a divisor just under 4 moves only the ties, outwards.
 */
const struct triga_value *emit_nearest_steps(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *factors,
					     const struct step_range *range)
{
	x = emit_binary(graph, TRIGA_MUL, x, emit_with(graph, TRIGA_MUL, factors, 2));
	if (range->zero)
		x = emit_with(graph, TRIGA_ADD, x, 2 * range->zero);
	x = emit_activation(graph, TRIGA_CLIP, x, 2 * (float)range->least, 2 * (float)range->most);
	x = emit_binary(graph, TRIGA_ADD, emit_unary(graph, TRIGA_FLOOR, x),
			emit_unary(graph, TRIGA_CEIL, x));
	return emit_quantise(graph, x, emit_like(graph, x, 4 - 0x1p-10), NULL, TRIGA_INT8);
}

static const struct triga_unary_attrs *unary_behind(const struct triga_value *x,
						    enum triga_unary kind)
{
	const struct triga_node *node = triga_value_producer(x);
	const struct triga_unary_attrs *attrs;

	if (!node || triga_node_op(node) != TRIGA_OP_UNARY)
		return NULL;
	attrs = triga_node_attrs(node);
	return attrs->kind == kind ? attrs : NULL;
}

static const struct triga_value *source_of(const struct triga_value *x)
{
	return triga_node_input(triga_value_producer(x), 0);
}

/* Pixels and other plain numbers hit ties. The sums of a product hardly do. */
static bool comes_from_product(const struct triga_value *x)
{
	for (int i = 0; i < MAX_VISITS && x && triga_value_producer(x); i++, x = source_of(x)) {
		enum triga_op op = triga_node_op(triga_value_producer(x));

		if (op == TRIGA_OP_CONV || op == TRIGA_OP_DECONV || op == TRIGA_OP_MATMUL ||
		    op == TRIGA_OP_DEQUANTISE)
			return true;
	}
	return x && triga_value_producer(x);
}

/* So do steps, if one scale is twice the other. Planning makes a table of either rounding. */
static bool may_hit_ties(const struct triga_value *x)
{
	return !comes_from_product(x) ||
	       triga_node_op(triga_value_producer(x)) == TRIGA_OP_DEQUANTISE;
}

static const struct triga_value *quantise(struct triga_graph *graph, const struct triga_value *x,
					  const struct step_range *range)
{
	return emit_quantise(graph, x, scale_of(graph, range), zero_of(graph, range), TRIGA_INT8);
}

static const struct triga_value *round_here(struct triga_graph *graph, const struct triga_value *x,
					    const struct step_range *range)
{
	if (may_hit_ties(x))
		return emit_nearest_steps(graph, x, emit_like(graph, x, range->factor), range);
	if (range->least > INT8_MIN || range->most < INT8_MAX)
		x = emit_activation(graph, TRIGA_CLIP, x,
				    (float)(range->least - range->zero) * range->scale,
				    (float)(range->most - range->zero) * range->scale);
	return quantise(graph, x, range);
}

/* The maximum of nothing would be the least int8, whatever the range. */
static bool always_picks(const struct triga_pool_attrs *attrs)
{
	const struct triga_window *window = &attrs->window;

	for (int axis = 0; axis < TRIGA_MAX_SPATIAL && attrs->kernel[axis]; axis++) {
		if (window->dilations[axis] > 1 || window->before[axis] >= attrs->kernel[axis] ||
		    window->after[axis] >= attrs->kernel[axis])
			return false;
	}
	return attrs->kind == TRIGA_POOL_MAX;
}

/* Whether the node behind @x only picks elements. If so, gives the size of its attributes. */
static bool is_moved(const struct triga_value *x, size_t *attrs_bytes)
{
	const struct triga_node *node = triga_value_producer(x);
	const struct triga_resize_attrs *resize;

	if (!node || triga_node_input_count(node) > MAX_INPUTS)
		return false;
	switch (triga_node_op(node)) {
	case TRIGA_OP_RESHAPE:
		*attrs_bytes = sizeof(struct triga_reshape_attrs);
		return true;
	case TRIGA_OP_TRANSPOSE:
		*attrs_bytes = sizeof(struct triga_transpose_attrs);
		return true;
	case TRIGA_OP_SLICE:
		*attrs_bytes = 0;
		return true;
	case TRIGA_OP_CONCAT:
		*attrs_bytes = sizeof(struct triga_concat_attrs);
		return true;
	case TRIGA_OP_PAD:
		*attrs_bytes = sizeof(struct triga_pad_attrs);
		return true;
	case TRIGA_OP_POOL:
		*attrs_bytes = sizeof(struct triga_pool_attrs);
		return always_picks(triga_node_attrs(node));
	case TRIGA_OP_RESIZE:
		resize = triga_node_attrs(node);
		*attrs_bytes = sizeof(*resize);
		return resize->mode == TRIGA_RESIZE_NEAREST;
	default:
		return false;
	}
}

static const struct triga_value *find_steps(struct stepper *stepper, const struct triga_value *x,
					    const struct step_range *range);

static const struct triga_value *move_steps(struct stepper *stepper, const struct triga_node *node,
					    size_t attrs_bytes, const struct step_range *range)
{
	enum {
		PAD_VALUE = 2
	};
	struct triga_graph *graph = stepper->graph;
	const struct triga_value *inputs[MAX_INPUTS] = { 0 };
	enum triga_op op = triga_node_op(node);
	size_t count = triga_node_input_count(node);

	for (size_t i = 0; i < count; i++) {
		inputs[i] = triga_node_input(node, i);
		if (!i || op == TRIGA_OP_CONCAT)
			inputs[i] = find_steps(stepper, inputs[i], range);
	}
	if (op == TRIGA_OP_PAD) {
		inputs[PAD_VALUE] = round_here(
			graph, inputs[PAD_VALUE] ?: triga_graph_add_scalar(graph, TRIGA_FLOAT32, 0),
			range);
		count = count > PAD_VALUE ? count : PAD_VALUE + 1;
	}
	return triga_graph_add_node(graph, op, attrs_bytes ? triga_node_attrs(node) : NULL,
				    attrs_bytes, inputs, count, NULL);
}

static int step_within(const struct step_range *range, float real, int least, int most)
{
	float step = roundf(real * range->factor + (float)range->zero);

	return (int)fminf(fmaxf(step, (float)least), (float)most);
}

/* Whether more than a change of layout lies between @x and the node that computed it. */
static bool has_come_far(const struct stepper *stepper, const struct triga_value *x)
{
	size_t attrs_bytes;

	for (int i = 0; i < MAX_VISITS && triga_value_producer(x); i++, x = source_of(x)) {
		if (triga_node_op(triga_value_producer(x)) != TRIGA_OP_TRANSPOSE &&
		    !unary_behind(x, TRIGA_IDENTITY))
			break;
	}
	return is_moved(x, &attrs_bytes) || unary_behind(x, TRIGA_CLIP) ||
	       recall(stepper, x).are_exact;
}

/* A clip narrows the range. One that needs no other stays, since floats may be read of it too. */
static const struct triga_value *clip_steps(struct stepper *stepper, const struct triga_value *x,
					    const struct triga_unary_attrs *clip,
					    const struct step_range *range)
{
	struct step_range narrow = *range;

	narrow.least = step_within(range, clip->alpha, range->least, range->most);
	narrow.most = step_within(range, clip->beta, range->least, range->most);
	if (narrow.least == step_within(range, clip->alpha, INT8_MIN, INT8_MAX) &&
	    narrow.most == step_within(range, clip->beta, INT8_MIN, INT8_MAX) &&
	    !may_hit_ties(source_of(x)) && !has_come_far(stepper, source_of(x)))
		return quantise(stepper->graph, x, range);
	return find_steps(stepper, source_of(x), &narrow);
}

static const struct triga_value *make_steps(struct stepper *stepper, const struct triga_value *x,
					    const struct step_range *range)
{
	const struct triga_unary_attrs *clip = unary_behind(x, TRIGA_CLIP);
	size_t attrs_bytes;

	if (!stepper->budget)
		return round_here(stepper->graph, x, range);
	stepper->budget--;
	if (unary_behind(x, TRIGA_IDENTITY))
		return find_steps(stepper, source_of(x), range);
	if (clip && clip->alpha <= clip->beta)
		return clip_steps(stepper, x, clip, range);
	if (is_moved(x, &attrs_bytes))
		return move_steps(stepper, triga_value_producer(x), attrs_bytes, range);
	return round_here(stepper->graph, x, range);
}

static const struct triga_value *find_steps(struct stepper *stepper, const struct triga_value *x,
					    const struct step_range *range)
{
	struct known_steps known = recall(stepper, x);
	const struct triga_value *steps;

	if (serves(stepper, &known, range))
		return known.steps;
	if (known.are_exact && stepper->rereads)
		return round_here(stepper->graph,
				  emit_real_steps(stepper->graph, known.steps, range), range);
	steps = make_steps(stepper, x, range);
	remember(stepper, x, (struct known_steps){ steps, *range });
	return steps;
}

const struct triga_value *emit_steps(struct stepper *stepper, const struct triga_value *x,
				     const struct step_range *range)
{
	if (x && triga_value_type(x) != TRIGA_FLOAT32)
		triga_graph_fail(stepper->graph, -EINVAL, "a tensor of %s cannot be quantised",
				 triga_type_name(triga_value_type(x)));
	if (!x || triga_graph_status(stepper->graph))
		return NULL;
	stepper->budget = MAX_VISITS;
	return find_steps(stepper, x, range);
}

const struct triga_value *emit_stepped(struct stepper *stepper, const struct triga_value *x,
				       const struct step_range *range)
{
	const struct triga_value *steps = emit_steps(stepper, x, range);
	const struct triga_value *real = emit_real_steps(stepper->graph, steps, range);

	remember(stepper, real, (struct known_steps){ steps, *range, true });
	return real;
}

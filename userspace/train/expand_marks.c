// SPDX-License-Identifier: MIT
/* What each mark stands for. */
#include "common/constants.h"
#include "expand.h"
#include "tuned/tuned.h"

#define LEAST_SCALE 1e-12f

/* A mark, with the new values of its inputs. */
struct marked {
	struct expansion *expansion;
	struct triga_graph *graph;
	const struct triga_node *node;
	struct mark mark;
	const struct triga_value *const *inputs;
};

static struct parameter *parameter_at(const struct marked *marked, size_t input)
{
	return net_parameter_of(marked->expansion->net, triga_node_input(marked->node, input));
}

/* Whether the statistic at @input follows this batch. */
static bool follows(const struct marked *marked, size_t input)
{
	return marked->expansion->purpose.is_training && !parameter_at(marked, input)->is_frozen;
}

static const struct triga_value *approach(const struct marked *marked, size_t input,
					  const struct triga_value *seen)
{
	const struct triga_value *old = marked->inputs[input];
	struct triga_graph *graph = marked->graph;

	seen = shaped_like(graph, seen, old);
	return add(graph, old, scaled(graph, subtract(graph, seen, old), marked->mark.rate));
}

static void replace(const struct marked *marked, size_t input, const struct triga_value *next)
{
	struct expansion *expansion = marked->expansion;

	if (follows(marked, input))
		ports_add(&expansion->outputs, PORT_STATISTIC,
			  parameter_at(marked, input) - expansion->net->parameters, next);
}

/* The gradient of what this returns goes to @surrogate, or nowhere. */
static const struct triga_value *with_surrogate(const struct marked *marked,
						const struct triga_value *value,
						const struct triga_value *surrogate)
{
	struct expansion *expansion = marked->expansion;

	if (!expansion->purpose.differentiates || !is_computed(value))
		return value;
	if (value == marked->inputs[0])
		value = triga_graph_add_unary(marked->graph, TRIGA_IDENTITY, value);
	expansion->surrogates[expansion->surrogate_count++] =
		(struct triga_surrogate){ value, surrogate };
	return value;
}

static const struct triga_value *norm_factor(const struct marked *marked,
					     const struct triga_value *variance)
{
	struct triga_graph *graph = marked->graph;

	variance = with_number(graph, TRIGA_ADD, variance, marked->mark.epsilon);
	return divide(graph, marked->inputs[BATCH_NORM_SCALE],
		      triga_graph_add_unary(graph, TRIGA_SQRT, variance));
}

static const struct triga_value *norm_by_batch(const struct marked *marked)
{
	const struct triga_value *x = marked->inputs[0], *bias = marked->inputs[BATCH_NORM_BIAS];
	double count = (double)extent_of(x, 0, rank_of(x) - 1);
	const struct triga_value *mean, *variance, *both;
	struct triga_graph *graph = marked->graph;
	uint32_t axes = all_axes(x) >> 1;

	if (elements_of(x) == TRIGA_UNKNOWN || count < 2) {
		triga_graph_fail(graph, -EINVAL,
				 "training needs two or more numbers for a channel");
		return NULL;
	}
	if (marked->expansion->purpose.is_tuned) {
		x = tuned_batch_norm(graph, x, marked->inputs[BATCH_NORM_SCALE], bias,
				     marked->mark.epsilon, &both);
		mean = sliced(graph, both, 0, 0, 1);
		variance = sliced(graph, both, 0, 1, 2);
	} else {
		mean = collapsed(graph, TRIGA_REDUCE_MEAN, x, axes);
		x = subtract(graph, x, mean);
		variance = collapsed(graph, TRIGA_REDUCE_MEAN,
				     triga_graph_add_unary(graph, TRIGA_SQUARE, x), axes);
		x = add(graph, multiply(graph, x, norm_factor(marked, variance)), bias);
	}
	variance = scaled(graph, variance, count / (count - 1));
	replace(marked, BATCH_NORM_MEAN, approach(marked, BATCH_NORM_MEAN, mean));
	replace(marked, BATCH_NORM_VARIANCE, approach(marked, BATCH_NORM_VARIANCE, variance));
	return x;
}

static const struct triga_value *expand_batch_norm(const struct marked *marked)
{
	const struct triga_value *const *inputs = marked->inputs, *factor, *shift;
	struct triga_graph *graph = marked->graph;

	if (follows(marked, BATCH_NORM_MEAN))
		return norm_by_batch(marked);
	factor = norm_factor(marked, inputs[BATCH_NORM_VARIANCE]);
	shift = subtract(graph, inputs[BATCH_NORM_BIAS],
			 multiply(graph, inputs[BATCH_NORM_MEAN], factor));
	return add(graph, multiply(graph, inputs[0], factor), shift);
}

/* The mask is an input, so that every device drops the same. */
static const struct triga_value *expand_dropout(const struct marked *marked)
{
	const struct triga_value *x = marked->inputs[0], *mask;

	if (!marked->expansion->purpose.is_training || marked->mark.rate == 0)
		return x;
	if (elements_of(x) == TRIGA_UNKNOWN)
		triga_graph_fail(marked->graph, -EINVAL, "dropout needs a known shape");
	mask = triga_graph_add_input(marked->graph, NULL, TRIGA_FLOAT32, triga_value_shape(x));
	ports_add(&marked->expansion->inputs, PORT_MASK, triga_node_index(marked->node), mask)
		->rate = marked->mark.rate;
	return multiply(marked->graph, x, mask);
}

static const struct triga_value *expand_stop(const struct marked *marked)
{
	return with_surrogate(marked, marked->inputs[0], NULL);
}

static struct port *find_port(const struct ports *ports, enum port_role role,
			      const struct triga_value *value)
{
	for (size_t i = 0; i < ports->count; i++) {
		if (ports->items[i].role == role && (!value || ports->items[i].value == value))
			return &ports->items[i];
	}
	return NULL;
}

static const struct triga_value *accuracy_of(struct triga_graph *graph,
					     const struct triga_value *logits,
					     const struct triga_value *labels)
{
	const struct triga_value *hits =
		collapsed(graph, TRIGA_REDUCE_ARGMAX, logits, AXIS_BIT(rank_of(logits) - 1));

	hits = triga_graph_add_binary(graph, TRIGA_EQUAL, hits,
				      triga_graph_add_cast(graph, labels, TRIGA_INT64));
	hits = triga_graph_add_cast(graph, hits, TRIGA_FLOAT32);
	return collapsed(graph, TRIGA_REDUCE_MEAN, hits, all_axes(hits));
}

static const struct triga_value *expand_target(const struct marked *marked)
{
	const struct triga_value *target = marked->inputs[0], *x = marked->inputs[1];
	struct expansion *expansion = marked->expansion;
	struct port *field = find_port(&expansion->inputs, PORT_FIELD, target);

	if (!check_target(marked->graph, target, x) || !field || rank_of(target) == rank_of(x))
		return target;
	if (!field->classes || field->classes > dim_of(x, -1))
		field->classes = dim_of(x, -1);
	if (!find_port(&expansion->outputs, PORT_ACCURACY, NULL))
		ports_add(&expansion->outputs, PORT_ACCURACY, 0,
			  accuracy_of(marked->graph, x, target));
	return target;
}

/* So that a file holds this constant, and not what it is computed from. */
static const struct triga_value *settled(const struct marked *marked,
					 const struct triga_value *value)
{
	struct copy *copy = &marked->expansion->copy;
	void *data;

	if (!value || !triga_value_is_constant(value))
		return value;
	if (!copy_check(copy, constant_read(value, &data)))
		value = copy_data(copy, triga_value_type(value), triga_value_shape(value), data);
	free(data);
	return value;
}

static const struct triga_value *through_bytes(const struct marked *marked,
					       const struct triga_value *scale,
					       const struct triga_value *zero)
{
	struct triga_quantise_attrs attrs = { TRIGA_INT8 };
	const struct triga_value *bytes = TRIGA_ADD_NODE(marked->graph, TRIGA_OP_QUANTISE, &attrs,
							 marked->inputs[0], scale, zero);

	return triga_graph_add_node(marked->graph, TRIGA_OP_DEQUANTISE, NULL, 0,
				    TRIGA_INPUTS(settled(marked, bytes), scale, zero), NULL);
}

static const struct triga_value *end_of(struct triga_graph *graph, const struct triga_value *range,
					int which)
{
	return triga_graph_add_reshape(graph, sliced(graph, range, 0, which, which + 1),
				       &(struct triga_shape){ 0 });
}

static const struct triga_value *rounded_to(const struct marked *marked,
					    const struct triga_value *range)
{
	struct triga_graph *graph = marked->graph;
	const struct triga_value *low = end_of(graph, range, 0), *scale, *zero;

	scale = scaled(graph, subtract(graph, end_of(graph, range, 1), low), 1.0 / UINT8_MAX);
	scale = clipped(graph, scale, LEAST_SCALE, INFINITY);
	zero = subtract(graph, number_like(graph, low, INT8_MIN), divide(graph, low, scale));
	zero = triga_graph_add_cast(graph, triga_graph_add_unary(graph, TRIGA_ROUND, zero),
				    TRIGA_INT8);
	return through_bytes(marked, scale, zero);
}

/* The first batch gives the range, and later ones move it. It always holds zero. */
static const struct triga_value *next_range(const struct marked *marked)
{
	const struct triga_value *x = marked->inputs[0], *range = marked->inputs[1];
	struct triga_graph *graph = marked->graph;
	const struct triga_value *ends[2], *seen, *is_first;

	for (int i = 0; i < 2; i++) {
		ends[i] = collapsed(graph, i ? TRIGA_REDUCE_MAX : TRIGA_REDUCE_MIN, x, all_axes(x));
		ends[i] = with_number(graph, i ? TRIGA_MAX : TRIGA_MIN, ends[i], 0);
		ends[i] = triga_graph_add_reshape(graph, ends[i], TRIGA_SHAPE(1));
	}
	seen = triga_graph_add_node(graph, TRIGA_OP_CONCAT, NULL, 0, ends, 2, NULL);
	is_first = triga_graph_add_binary(graph, TRIGA_LESS, end_of(graph, range, 1),
					  end_of(graph, range, 0));
	return choose(graph, is_first, seen, approach(marked, 1, seen));
}

/* Here and for weights, the gradient takes the rounding for no change. */
static const struct triga_value *expand_rounding(const struct marked *marked)
{
	const struct parameter *known = parameter_at(marked, 1);
	const struct triga_value *range = marked->inputs[1];

	if (follows(marked, 1)) {
		range = next_range(marked);
		replace(marked, 1, range);
	} else if (known->data[0] > known->data[1]) {
		triga_graph_fail(marked->graph, -ENODATA,
				 "\"%s\" has seen no batch in training yet", known->name);
	}
	return with_surrogate(marked, rounded_to(marked, range), marked->inputs[0]);
}

/* Planning needs the rounding spelt out, to move bytes. */
static const struct triga_value *expand_rounded(const struct marked *marked)
{
	return marked->expansion->batch ? marked->inputs[0] : rounded_to(marked, marked->inputs[1]);
}

static const struct triga_value *expand_weights(const struct marked *marked)
{
	const struct triga_value *weights = marked->inputs[0], *scale, *steps;
	struct triga_graph *graph = marked->graph;

	scale = reduced(graph, TRIGA_REDUCE_MAX, triga_graph_add_unary(graph, TRIGA_ABS, weights),
			marked->mark.axes);
	scale = clipped(graph, scaled(graph, scale, 1.0 / INT8_MAX), LEAST_SCALE, INFINITY);
	if (!marked->expansion->batch)
		return through_bytes(marked, settled(marked, scale), NULL);
	steps = triga_graph_add_unary(graph, TRIGA_ROUND, divide(graph, weights, scale));
	return with_surrogate(marked, multiply(graph, steps, scale), weights);
}

const struct triga_value *expand_mark(struct expansion *expansion, const struct triga_node *node)
{
	static const struct triga_value *(*const expanders[])(const struct marked *marked) = {
		[MARK_BATCH_NORM] = expand_batch_norm,
		[MARK_DROPOUT] = expand_dropout,
		[MARK_STOP] = expand_stop,
		[MARK_TARGET] = expand_target,
		[MARK_ROUNDING] = expand_rounding,
		[MARK_ROUNDED] = expand_rounded,
		[MARK_WEIGHTS] = expand_weights,
	};
	struct marked marked = { expansion, expansion->copy.graph, node, mark_of(node),
				 expansion->copy.inputs };

	return triga_graph_status(marked.graph) ? NULL : expanders[marked.mark.kind](&marked);
}

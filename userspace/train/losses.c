// SPDX-License-Identifier: MIT
#include <float.h>

#include "net.h"

/* How many nodes may follow a softmax. */
#define MAX_TAIL 8

bool check_target(struct triga_graph *graph, const struct triga_value *target,
		  const struct triga_value *x)
{
	struct triga_shape wanted = *triga_value_shape(x);
	char texts[2][TRIGA_SHAPE_TEXT];

	wanted.rank -= !triga_type_is_float(triga_value_type(target));
	if (!target || triga_value_type(x) != TRIGA_FLOAT32 || wanted.rank < 0 ||
	    !may_be(&wanted, triga_value_shape(target)))
		triga_graph_fail(graph, -EINVAL, "a target of %s %s does not suit %s %s",
				 triga_type_name(triga_value_type(target)),
				 triga_shape_text(triga_value_shape(target), texts[0]),
				 triga_type_name(triga_value_type(x)),
				 triga_shape_text(triga_value_shape(x), texts[1]));
	return !triga_graph_status(graph);
}

/* The mark checks the shapes again once they are known. */
static const struct triga_value *
as_target(struct triga_graph *graph, const struct triga_value *target, const struct triga_value *x)
{
	check_target(graph, target, x);
	return mark_add(graph, (struct mark){ MARK_TARGET }, TRIGA_INPUTS(target, x));
}

static const struct triga_value *mean_of(struct triga_graph *graph, const struct triga_value *x)
{
	return collapsed(graph, TRIGA_REDUCE_MEAN, x, all_axes(x));
}

/* The mean of the sums along the last axis. */
static const struct triga_value *mean_sum(struct triga_graph *graph, const struct triga_value *x)
{
	return mean_of(graph,
		       collapsed(graph, TRIGA_REDUCE_SUM, x, all_axes(x) & ~(all_axes(x) >> 1)));
}

static const struct triga_value *finish(struct triga_graph *graph, const struct triga_value *loss)
{
	triga_graph_set_origin(graph, NULL, NULL);
	return loss;
}

/* If @x is a softmax's result, moved or converted, its logits in the same places; else NULL. */
static const struct triga_value *before_softmax(struct triga_graph *graph,
						const struct triga_value *x, int room)
{
	const struct triga_node *node = x && room ? triga_value_producer(x) : NULL;
	enum triga_op op = node ? triga_node_op(node) : TRIGA_OP_NONE;
	const void *attrs = node ? triga_node_attrs(node) : NULL;

	if (op == TRIGA_OP_SOFTMAX)
		return triga_graph_add_cast(graph, triga_node_input(node, 0), TRIGA_FLOAT32);
	if (op != TRIGA_OP_RESHAPE && op != TRIGA_OP_TRANSPOSE && op != TRIGA_OP_CAST &&
	    op != TRIGA_OP_QUANTISE && op != TRIGA_OP_DEQUANTISE &&
	    (op != TRIGA_OP_UNARY || unary_kind(node) != TRIGA_IDENTITY))
		return NULL;
	x = before_softmax(graph, triga_node_input(node, 0), room - 1);
	if (x && op == TRIGA_OP_RESHAPE)
		return TRIGA_ADD_NODE(graph, op, (const struct triga_reshape_attrs *)attrs, x,
				      triga_node_input(node, 1));
	if (x && op == TRIGA_OP_TRANSPOSE)
		return TRIGA_ADD_NODE(graph, op, (const struct triga_transpose_attrs *)attrs, x);
	return x;
}

static const struct triga_value *as_logits(struct triga_graph *graph, const struct triga_value *x)
{
	return before_softmax(graph, x, MAX_TAIL) ?: x;
}

/* A class that a mask rules out with -INFINITY then adds nothing where its share is zero. */
static const struct triga_value *finite_logs(struct triga_graph *graph,
					     const struct triga_value *logits)
{
	return clipped(graph, softmax(graph, logits, true), -FLT_MAX, INFINITY);
}

const struct triga_value *triga_net_add_cross_entropy(struct triga_net *net,
						      const struct triga_value *logits,
						      const struct triga_value *labels,
						      float smoothing)
{
	struct triga_gather_attrs attrs = { TRIGA_INDEX_ELEMENTS, -1, .no_negatives = true };
	struct triga_graph *graph = net->graph;
	const struct triga_value *logs, *mean;

	triga_graph_set_origin(graph, "", "cross_entropy");
	if (!(smoothing >= 0 && smoothing <= 1))
		triga_graph_fail(graph, -EINVAL, "the smoothing %g is not from 0 to 1", smoothing);
	logits = as_logits(graph, logits);
	labels = as_target(graph, labels, logits);
	if (triga_type_is_float(triga_value_type(labels))) {
		logs = finite_logs(graph, logits);
		mean = mean_sum(graph, multiply(graph, logs, labels));
	} else {
		logs = softmax(graph, logits, true);
		labels = reshaped_by(graph, TRIGA_RESHAPE_UNSQUEEZE,
				     triga_graph_add_cast(graph, labels, TRIGA_INT64),
				     INTS(graph, -1));
		mean = mean_of(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &attrs, logs, labels));
	}
	mean = scaled(graph, mean, smoothing - 1);
	if (smoothing != 0)
		mean = subtract(graph, mean, scaled(graph, mean_of(graph, logs), smoothing));
	return finish(graph, mean);
}

const struct triga_value *triga_net_add_mse(struct triga_net *net, const struct triga_value *x,
					    const struct triga_value *target)
{
	struct triga_graph *graph = net->graph;

	triga_graph_set_origin(graph, "", "mse");
	x = subtract(graph, x, as_target(graph, target, x));
	return finish(graph, mean_of(graph, triga_graph_add_unary(graph, TRIGA_SQUARE, x)));
}

const struct triga_value *triga_net_add_kl(struct triga_net *net, const struct triga_value *logits,
					   const struct triga_value *teacher, float temperature)
{
	struct triga_graph *graph = net->graph;
	const struct triga_value *terms;

	triga_graph_set_origin(graph, "", "kl");
	if (!(temperature > 0 && isfinite(temperature)))
		triga_graph_fail(graph, -EINVAL, "the temperature %g is not positive", temperature);
	logits = as_logits(graph, logits);
	teacher = as_target(graph, as_logits(graph, teacher), logits);
	teacher = triga_net_add_stop_gradient(net, teacher);
	teacher = finite_logs(graph, scaled(graph, teacher, 1.0 / temperature));
	logits = finite_logs(graph, scaled(graph, logits, 1.0 / temperature));
	terms = multiply(graph, triga_graph_add_unary(graph, TRIGA_EXP, teacher),
			 subtract(graph, teacher, logits));
	return finish(graph,
		      scaled(graph, mean_sum(graph, terms), (double)temperature * temperature));
}

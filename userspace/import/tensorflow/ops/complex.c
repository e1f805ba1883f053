// SPDX-License-Identifier: MIT
/* Complex tensors, each of which is a pair of real ones of one shape. */
#include <stdlib.h>
#include <string.h>

#include "tensorflow/node.h"

/* These do to each part what they do to a real tensor. */
static const char *const linear_ops[] = {
	"Add",	      "AddN",	  "AddV2",     "BroadcastTo", "ConcatV2",     "EnsureShape",
	"ExpandDims", "GatherNd", "GatherV2",  "Mean",	      "Neg",	      "Pack",
	"Pad",	      "Reshape",  "Reverse",   "ReverseV2",   "Select",	      "SelectV2",
	"Slice",      "Split",	  "SplitV",    "Squeeze",     "StridedSlice", "Sub",
	"Sum",	      "Tile",	  "Transpose", "Unpack",      "ZerosLike",
};

const struct triga_value *node_give_complex(struct node *node, const struct triga_value *real,
					    const struct triga_value *imaginary)
{
	struct triga_graph *graph = node->graph;

	if (!imaginary)
		imaginary =
			emit_broadcast(graph, emit_like(graph, real, 0), emit_shape(graph, real));
	return node_give_item(node,
			      (struct item){ ITEM_COMPLEX, .value = real, .imaginary = imaginary });
}

struct item node_complex(struct node *node, size_t index)
{
	struct item z = node_item(node, index);

	if (z.kind != ITEM_COMPLEX)
		triga_graph_fail(node->graph, -EINVAL, "input %zu is not complex", index);
	return z;
}

static const struct triga_value *lower_complex(struct node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *real = node_input(node, 0), *imaginary = node_input(node, 1);

	real = emit_broadcast(graph, real, emit_shape(graph, imaginary));
	return node_give_complex(node, real,
				 emit_broadcast(graph, imaginary, emit_shape(graph, real)));
}

static const struct triga_value *lower_part(struct node *node)
{
	struct item z = node_complex(node, 0);

	return node->kind == PART_REAL ? z.value : z.imaginary;
}

static const struct triga_value *power_of(struct triga_graph *graph, struct item z)
{
	const struct triga_value *real = emit_unary(graph, TRIGA_SQUARE, z.value);

	return emit_binary(graph, TRIGA_ADD, real, emit_unary(graph, TRIGA_SQUARE, z.imaginary));
}

static const struct triga_value *lower_magnitude(struct node *node)
{
	return emit_unary(node->graph, TRIGA_SQRT, power_of(node->graph, node_complex(node, 0)));
}

static const struct triga_value *lower_angle(struct node *node)
{
	struct item z = node_complex(node, 0);

	return emit_atan2(node->graph, z.imaginary, z.value);
}

static const struct triga_value *lower_conjugate(struct node *node)
{
	struct item z = node_complex(node, 0);

	return node_give_complex(node, z.value, emit_unary(node->graph, TRIGA_NEG, z.imaginary));
}

static const struct triga_value *give_product(struct node *node, struct item a, struct item b)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *real = emit_binary(graph, TRIGA_MUL, a.value, b.value);
	const struct triga_value *imaginary = emit_binary(graph, TRIGA_MUL, a.value, b.imaginary);

	real = emit_binary(graph, TRIGA_SUB, real,
			   emit_binary(graph, TRIGA_MUL, a.imaginary, b.imaginary));
	imaginary = emit_binary(graph, TRIGA_ADD, imaginary,
				emit_binary(graph, TRIGA_MUL, a.imaginary, b.value));
	return node_give_complex(node, real, imaginary);
}

static const struct triga_value *lower_product(struct node *node)
{
	struct item a = node_complex(node, 0);

	return give_product(node, a, node_complex(node, 1));
}

static const struct triga_value *lower_quotient(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct item a = node_complex(node, 0), b = node_complex(node, 1);
	const struct triga_value *power = power_of(graph, b);

	b.value = emit_binary(graph, TRIGA_DIV, b.value, power);
	b.imaginary =
		emit_binary(graph, TRIGA_DIV, emit_unary(graph, TRIGA_NEG, b.imaginary), power);
	return give_product(node, a, b);
}

static const struct triga_value *lower_exponential(struct node *node)
{
	struct triga_graph *graph = node->graph;
	struct item z = node_complex(node, 0);
	const struct triga_value *size = emit_unary(graph, TRIGA_EXP, z.value);
	const struct triga_value *real =
		emit_binary(graph, TRIGA_MUL, size, emit_unary(graph, TRIGA_COS, z.imaginary));

	return node_give_complex(node, real,
				 emit_binary(graph, TRIGA_MUL, size,
					     emit_unary(graph, TRIGA_SIN, z.imaginary)));
}

static void lower_one_part(struct node *node, enum part part)
{
	const struct triga_value *value;

	node->part = part;
	value = node->vertex->op->lower(node);
	if (value)
		node_give(node, &value, 1);
}

static const struct triga_value *lower_each_part(struct node *node)
{
	struct result *result = node->result;
	struct item *imaginary;
	size_t count;

	lower_one_part(node, PART_IMAGINARY);
	imaginary = result->items;
	count = result->item_count;
	result->items = NULL;
	result->item_count = 0;
	lower_one_part(node, PART_REAL);
	for (size_t i = 0; i < count && i < result->item_count; i++) {
		result->items[i].kind = ITEM_COMPLEX;
		result->items[i].imaginary = imaginary[i].value;
	}
	free(imaginary);
	return NULL;
}

static bool reads_complex(const struct node *node)
{
	for (size_t i = 0; i < node->input_count; i++) {
		struct edge edge = node->vertex->edges[i];
		const struct result *input = edge.from->result;

		if (edge.port < input->item_count && input->items[edge.port].kind == ITEM_COMPLEX)
			return true;
	}
	return false;
}

const struct triga_value *node_lower_any(struct node *node)
{
	static const struct op others[] = {
		{ "Div", lower_quotient },
		{ "Exp", lower_exponential },
		{ "Mul", lower_product },
		{ "RealDiv", lower_quotient },
	};
	const struct op *op = node->vertex->op;

	if (!reads_complex(node))
		return op->lower(node);
	for (size_t i = 0; i < ARRAY_SIZE(linear_ops); i++) {
		if (!strcmp(op->name, linear_ops[i]))
			return lower_each_part(node);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (!strcmp(op->name, others[i].name))
			return others[i].lower(node);
	}
	return op->lower(node);
}

const struct op complex_ops[] = {
	{ "Angle", lower_angle },
	{ "Complex", lower_complex },
	{ "ComplexAbs", lower_magnitude },
	{ "Conj", lower_conjugate },
	{ "Imag", lower_part, PART_IMAGINARY },
	{ "Real", lower_part, PART_REAL },
	{ 0 },
};

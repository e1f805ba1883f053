/* SPDX-License-Identifier: MIT */
/* What the core knows about an op: one descriptor each, in ir/ops. */
#ifndef TRIGA_IR_OP_H
#define TRIGA_IR_OP_H

#include "ir/graph.h"

#define ANY_INPUT_COUNT SIZE_MAX

/**
 * struct op_descriptor - One primitive or composite.
 * @like: of an op on quantised tensors, the op on real numbers whose shapes it has.
 * @min_inputs: the builder sees to it that the first so many are present, and
 *	all of them if @max_inputs is ANY_INPUT_COUNT.
 * @shape_operands: bit i is set if the content of input i decides a shape or
 *	must otherwise be a constant in a static graph.
 * @custom: an application's, whose meaning may change under one name. It is never
 *	part of a recipe, since the compile cache tells those by their ops.
 * @varies: its result does not follow from its inputs, so it is never folded.
 * @infer: check the node and set each output's type and shape; outputs start with
 *	an unknown rank. It makes the attributes canonical as far as the shapes
 *	are known, and must give the same result on its own canonical form. With
 *	static inputs and constant shape operands, the outputs are static.
 * @type: the name of the node's kind; optional.
 * @flops: optional, as is @scratch_bytes; called on static nodes only.
 * @evaluate: the reference kernel. It is not called if all outputs are empty, but for a
 *	gather or a scatter that has indices.
 * @view: ops that only move elements: what triga_node_view() does. @output is not @input.
 * @expand: composites only: build the same in @graph from simpler ops, on @inputs.
 *
 * Messages give the cause alone; callers add the node.
 */
struct op_descriptor {
	const char *name;
	enum triga_op like;
	size_t attrs_bytes;
	size_t min_inputs;
	size_t max_inputs;
	size_t outputs;
	uint32_t shape_operands;
	bool custom;
	bool varies;
	int (*infer)(struct triga_node *node);
	const char *(*type)(const struct triga_node *node);
	uint64_t (*flops)(const struct triga_node *node);
	uint64_t (*scratch_bytes)(const struct triga_node *node);
	int (*evaluate)(const struct triga_node *node, const void *const *inputs,
			void *const *outputs, void *scratch);
	bool (*view)(const struct triga_node *node, const struct triga_view *input,
		     struct triga_view *output);
	const struct triga_value *(*expand)(struct triga_graph *graph,
					    const struct triga_node *node,
					    const struct triga_value *const *inputs);
};

/* NULL for a number that is no op. */
const struct op_descriptor *op_find(enum triga_op op);

/* The descriptor of a node with its attributes: each host function has its own. */
const struct op_descriptor *op_of(const struct triga_node *node);

static inline enum triga_op plain_op(const struct triga_node *node)
{
	return op_find(node->op)->like ?: node->op;
}

/* The activation in the epilogue of a matmul or conv of any kind; NULL for other ops. */
struct triga_unary_attrs *node_activation(struct triga_node *node);

static inline bool node_input_decides_shape(const struct triga_node *node, size_t index)
{
	return index < 32 && (op_of(node)->shape_operands >> index & 1);
}

#endif

// SPDX-License-Identifier: MIT
/*
 * Unary and binary ops. Their results stay in fp32, since masks, variances and the like leave the
 * range of fp16, and what follows a convolution is mostly fused into it.
 */
#include "compiler.h"

static int check_unary(const struct triga_node *node)
{
	return unary_check(triga_node_attrs(node));
}

static void lower_as_unary(struct compiler *compiler, const struct triga_node *node)
{
	struct ref in = ref_input(compiler, node, 0);

	map_unary(compiler, triga_node_attrs(node), ref_output(compiler, node, REFNPU_FP32), in);
}

const struct lowering lower_unary = { "vector unit", sizeof(struct triga_unary_attrs), check_unary,
				      lower_as_unary };

static const enum refnpu_elementwise functions[] = {
	[TRIGA_ADD] = REFNPU_ADD,     [TRIGA_SUB] = REFNPU_SUB, [TRIGA_MUL] = REFNPU_MUL,
	[TRIGA_DIV] = REFNPU_DIV,     [TRIGA_MIN] = REFNPU_MIN, [TRIGA_MAX] = REFNPU_MAX,
	[TRIGA_PRELU] = REFNPU_PRELU,
};

static int check_binary(const struct triga_node *node)
{
	const struct triga_binary_attrs *attrs = triga_node_attrs(node);

	if (attrs->kind < TRIGA_ADD || attrs->kind > TRIGA_PRELU)
		return DECLINE("it has no engine for %s", triga_node_type(node));
	return 0;
}

static void lower_as_binary(struct compiler *compiler, const struct triga_node *node)
{
	const struct triga_binary_attrs *attrs = triga_node_attrs(node);
	struct ref a = ref_broadcast(ref_input(compiler, node, 0), output_shape(node));
	struct ref b = ref_broadcast(ref_input(compiler, node, 1), output_shape(node));

	map_binary(compiler, functions[attrs->kind], ref_output(compiler, node, REFNPU_FP32), a, b);
}

const struct lowering lower_binary = { "vector unit", sizeof(struct triga_binary_attrs),
				       check_binary, lower_as_binary };

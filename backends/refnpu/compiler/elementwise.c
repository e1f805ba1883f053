// SPDX-License-Identifier: MIT
/*
 * Unary and binary ops. Their results stay in fp32, since masks, variances and the like leave the
 * range of fp16, and what follows a convolution is mostly fused into it.
 */
#include "compiler.h"

static int check_unary(const struct triga_node *node)
{
	const struct triga_unary_attrs *attrs = triga_node_attrs(node);

	if (is_byte(input_type(node, 0)) && attrs->kind != TRIGA_IDENTITY)
		return DECLINE("it has no engine for %s with bytes", triga_node_type(node));
	return unary_check(attrs);
}

static bool is_quantised(const struct triga_graph *graph)
{
	const struct triga_node *node;

	for (size_t i = 0; (node = triga_graph_node(graph, i)); i++)
		if (triga_node_op(node) == TRIGA_OP_QUANTISE ||
		    triga_node_op(node) == TRIGA_OP_DEQUANTISE)
			return true;
	return false;
}

static void lower_as_unary(struct compiler *compiler, const struct triga_node *node)
{
	const struct triga_unary_attrs *attrs = triga_node_attrs(node);
	struct ref in = ref_input(compiler, node, 0);
	struct ref out = ref_output(compiler, node, REFNPU_FP32);

	/* The table alone would often move the bytes after a softmax by a step. */
	if (attrs->kind == TRIGA_EXP && is_quantised(compiler->request->graph))
		map_fine_exp(compiler, out, in);
	else
		map_unary(compiler, attrs, out, in);
}

const struct lowering lower_unary = { "vector unit", sizeof(struct triga_unary_attrs), check_unary,
				      lower_as_unary };

/* The other way, the device rounds where a cast cuts. */
static int check_cast(const struct triga_node *node)
{
	return type_of(triga_node_output(node, 0)) == REFNPU_FP32 ?
		       0 :
		       DECLINE("it casts only to float32");
}

static void lower_as_cast(struct compiler *compiler, const struct triga_node *node)
{
	struct ref in = ref_input(compiler, node, 0);

	map_copy(compiler, ref_output(compiler, node, REFNPU_FP32), in);
}

const struct lowering lower_cast = { "vector unit", sizeof(struct triga_cast_attrs), check_cast,
				     lower_as_cast };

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
	struct ref a = ref_operand(compiler, node, 0);
	struct ref b = ref_operand(compiler, node, 1);

	map_binary(compiler, functions[attrs->kind], ref_output(compiler, node, REFNPU_FP32), a, b);
}

const struct lowering lower_binary = { "vector unit", sizeof(struct triga_binary_attrs),
				       check_binary, lower_as_binary };

static int check_integer_binary(const struct triga_node *node)
{
	const struct triga_integer_binary_attrs *attrs = triga_node_attrs(node);

	if (attrs->kind < TRIGA_ADD || attrs->kind > TRIGA_MAX)
		return DECLINE("it has no engine for %s", triga_node_type(node));
	return unary_check(&attrs->activation);
}

static void combine_bytes(struct compiler *compiler, const void *context,
			  const struct refnpu_tensor *tile)
{
	const struct triga_integer_binary_attrs *attrs = context;
	struct refnpu_command command = unclamped(REFNPU_OP_ELEMENTWISE, functions[attrs->kind]);
	struct refnpu_tensor out = tile[MAP_OUT], sides[] = { tile[MAP_A], tile[MAP_B] };

	for (int side = 0; side < 2; side++) {
		sides[side].zero_point = (int16_t)attrs->zeros[side];
		sides[side].scale_bits = bits_of(attrs->scales[side]);
	}
	out.zero_point = (int16_t)attrs->zero;
	unary_clamps(&attrs->activation, &command);
	tile_apply(compiler, command, out, sides[0], sides[1]);
}

static void lower_as_integer_binary(struct compiler *compiler, const struct triga_node *node)
{
	struct map map = { .compute = combine_bytes, .context = triga_node_attrs(node) };

	map.refs[MAP_A] = ref_operand(compiler, node, 0);
	map.refs[MAP_B] = ref_operand(compiler, node, 1);
	map.refs[MAP_OUT] = ref_output(compiler, node, REFNPU_FP32);
	map_lower(compiler, map);
}

const struct lowering lower_integer_binary = { "int8 vector unit",
					       sizeof(struct triga_integer_binary_attrs),
					       check_integer_binary, lower_as_integer_binary };

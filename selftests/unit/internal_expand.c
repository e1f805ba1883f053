// SPDX-License-Identifier: MIT
/* A composite's expansion gives what its reference kernel gives. */
#include "ir/op.h"
#include "op_case.h"

/* Expanded on constants, the primitives fold to the result. */
static bool expansion_agrees(struct triga_graph *graph, struct case_op op,
			     const char *const texts[CASE_INPUTS])
{
	const struct triga_value *constants[CASE_INPUTS] = { 0 }, *inputs[CASE_INPUTS] = { 0 };
	struct notated expected, actual;
	const struct triga_node *node;
	size_t count = 0;

	for (size_t i = 0; i < CASE_INPUTS; i++) {
		if (!texts[i])
			continue;
		constants[i] = notation_value(graph, texts[i]);
		inputs[i] = triga_graph_add_input(graph, NULL, triga_value_type(constants[i]),
						  triga_value_shape(constants[i]));
		count = i + 1;
	}
	node = triga_value_producer(
		triga_graph_add_node(graph, op.op, op.attrs, op.attrs_bytes, inputs, count, NULL));
	notation_read(graph, case_add(graph, op, texts), &expected);
	notation_read(graph, op_of(node)->expand(graph, node, constants), &actual);
	return expected.has_data && notation_agrees(&actual, &expected);
}

#define assert_expands(op, ...) assert_true(expansion_agrees(*state, op, CASE_LIST(__VA_ARGS__)))

#define BLOCK "float32[2,2,3] = 3 -1 4 1 -5 9 2 6 -5 3 5 8"

static void softmax(void **state)
{
	assert_expands(OP(SOFTMAX, softmax, -1), BLOCK);
	assert_expands(OP(SOFTMAX, softmax, 1, 1), BLOCK);
	assert_expands(OP(SOFTMAX, softmax, 0), "float16[3] = 60000 -inf 60000");
	assert_expands(OP(SOFTMAX, softmax, 0, 1), "float64[3] = 1000 1001 -1000");
	assert_expands(OP(SOFTMAX, softmax, 1), "float32[2,0] =");
}

static void norm(void **state)
{
	assert_expands(OP(NORM, norm, 1, 0, 1e-5f), BLOCK, "float32[3] = 1 ..",
		       "float32[3] = 4 ..");
	assert_expands(OP(NORM, norm, 5, 0, 0.5f), BLOCK, NULL, "float32[2,1] = 4 ..");
	assert_expands(OP(NORM, norm, 3, 1, 0.5f), BLOCK, "float32[] = 2");
	assert_expands(OP(NORM, norm, 1), "float16[3] = -60000 100 50000", "float16[3] = 1 ..");
	assert_expands(OP(NORM, norm, 1), "float32[3] = 1000000 ..");
}

static void attention(void **state)
{
	assert_expands(OP(ATTENTION, attention, 0.125f), BLOCK, "float32[2,4,3] = -9 ..",
		       "float32[2,4,5] = 1 ..");
	assert_expands(OP(ATTENTION, attention, 0.0625f), BLOCK, BLOCK, BLOCK,
		       "float32[2,1,2] = 0 -inf 1 2");
	assert_expands(OP(ATTENTION, attention, 1), "float16[1,2] = 300 300",
		       "float16[2,2] = 300 300 300 200", "float16[2,1] = 1 2");
}

static void quantise(void **state)
{
	assert_expands(OP(QUANTISE, quantise, TRIGA_UINT8), BLOCK, "float32[3] = 2 0.01 -2",
		       "uint8[] = 3");
	assert_expands(OP(QUANTISE, quantise, TRIGA_INT32), "float16[2] = 5 nan", "float16[] = 2",
		       "int32[] = 16777217");
	assert_expands(OP(QUANTISE, quantise, TRIGA_FLOAT8_E4M3FN), BLOCK, "float32[] = 0.01");
}

static void dequantise(void **state)
{
	assert_expands(PLAIN_OP(DEQUANTISE), "uint8[2,2] = 0 255 1 2", "float16[2] = 0.5 2",
		       "uint8[2] = 3 1");
	assert_expands(PLAIN_OP(DEQUANTISE), "int32[1] = 16777217", "float32[] = 2",
		       "int32[] = 16777216");
	assert_expands(PLAIN_OP(DEQUANTISE), "int4[2] = -8 7", "float64[] = 0.1");
}

static void norm_expands_to_primitives(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_node *node =
		triga_value_producer(case_add(graph, OP(NORM, norm, 1), CASE_LIST("float32[2,3]")));

	assert_value(graph, op_of(node)->expand(graph, node, node->inputs), "float32[2,3]");
	for (size_t i = node->index + 1; i < graph->node_count; i++)
		assert_null(op_of(graph->nodes[i])->expand);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		graph_test(softmax),	graph_test(norm),
		graph_test(attention),	graph_test(quantise),
		graph_test(dequantise), graph_test(norm_expands_to_primitives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

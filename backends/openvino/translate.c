// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "translate.h"

#define KNOWN_OPS (TRIGA_OP_NORM + 1)

static const struct translator *const translators[KNOWN_OPS] = {
	[TRIGA_OP_RESHAPE] = &translate_reshape, [TRIGA_OP_TRANSPOSE] = &translate_transpose,
	[TRIGA_OP_SLICE] = &translate_slice,	 [TRIGA_OP_BROADCAST] = &translate_broadcast,
	[TRIGA_OP_CONCAT] = &translate_concat,	 [TRIGA_OP_PAD] = &translate_pad,
	[TRIGA_OP_GATHER] = &translate_gather,	 [TRIGA_OP_UNARY] = &translate_unary,
	[TRIGA_OP_BINARY] = &translate_binary,	 [TRIGA_OP_REDUCE] = &translate_reduce,
	[TRIGA_OP_POOL] = &translate_pool,	 [TRIGA_OP_MATMUL] = &translate_matmul,
	[TRIGA_OP_CONV] = &translate_conv,	 [TRIGA_OP_DECONV] = &translate_deconv,
	[TRIGA_OP_RESIZE] = &translate_resize,	 [TRIGA_OP_SOFTMAX] = &translate_softmax,
	[TRIGA_OP_NORM] = &translate_norm,
};

static int check_data(const struct triga_value *value)
{
	int64_t elements = triga_shape_elements(triga_value_shape(value));

	if (triga_value_type(value) != TRIGA_FLOAT32)
		return decline("it takes float32, not %s",
			       triga_type_name(triga_value_type(value)));
	if (!elements)
		return decline("it takes no empty tensor");
	/* The SDK computes offsets, and int64 constants, in 32 bits. */
	if (triga_value_bytes(value) > INT32_MAX)
		return decline("it takes no tensor of 2 GiB or more");
	return 0;
}

int translate_check(const struct triga_node *node)
{
	size_t op = triga_node_op(node);
	const struct translator *translator = op < KNOWN_OPS ? translators[op] : NULL;
	int err;

	if (!translator)
		return decline("it has no %s", triga_node_type(node));
	if (!triga_node_attrs_fit(node, translator->attrs_bytes))
		return decline("the node has attributes that are newer than the plug-in");
	err = check_data(triga_node_output(node, 0));
	for (size_t i = 0; i < triga_node_input_count(node) && !err; i++) {
		if (triga_node_input(node, i) && translator->data_inputs >> (i < 31 ? i : 31) & 1)
			err = check_data(triga_node_input(node, i));
	}
	return err || !translator->check ? err : translator->check(node);
}

/* The SDK numbers inputs and outputs in the order in which they are written. */
static void emit_layers(struct ir *ir, const struct triga_graph *graph)
{
	const struct triga_value *value;
	const struct triga_node *node;

	for (size_t i = 0; (value = triga_graph_input(graph, i)); i++)
		ir_parameter(ir, value);
	for (size_t i = 0; !ir->error && (node = triga_graph_node(graph, i)); i++)
		translators[triga_node_op(node)]->emit(ir, node);
	for (size_t i = 0; !ir->error && (value = triga_graph_output(graph, i)); i++)
		ir_result(ir, value);
}

static bool close_stream(FILE *stream)
{
	bool whole = stream && !ferror(stream);

	return stream && !fclose(stream) && whole;
}

static int translate(struct ir *ir, const struct triga_graph *graph, char **xml)
{
	size_t xml_bytes, edge_bytes;
	char *edges = NULL;
	bool whole;

	ir->layers = open_memstream(xml, &xml_bytes);
	ir->edges = open_memstream(&edges, &edge_bytes);
	ir->values = calloc(triga_graph_value_count(graph), sizeof(*ir->values));
	whole = ir->layers && ir->edges && ir->values;
	if (whole) {
		fputs("<?xml version='1.0'?>\n<net name='triga' version='11'><layers>\n",
		      ir->layers);
		emit_layers(ir, graph);
	}
	whole = close_stream(ir->edges) && edges && whole;
	if (whole)
		fprintf(ir->layers, "</layers><edges>\n%s</edges></net>\n", edges);
	whole = close_stream(ir->layers) && *xml && whole;
	free(ir->values);
	free(edges);
	return whole ? ir->error : triga_fail(-ENOMEM, "out of memory");
}

int translate_measure(const struct triga_graph *graph, bool unguarded, size_t *weight_bytes)
{
	struct ir ir = { .unguarded = unguarded };
	char *xml = NULL;
	int err = translate(&ir, graph, &xml);

	free(xml);
	*weight_bytes = ir.weight_bytes;
	return err;
}

int translate_graph(const struct triga_graph *graph, bool unguarded, void *weights, char **xml)
{
	return translate(&(struct ir){ .weights = weights, .unguarded = unguarded }, graph, xml);
}

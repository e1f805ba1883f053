// SPDX-License-Identifier: MIT
/* Writing DOT. Vertices are named by number, so a model's text appears only inside labels. */
#include <stdlib.h>

#include "dot.h"
#include "text.h"
#include "util.h"

/* Graphviz refuses very long strings, and nobody could read them. */
#define MAX_LABEL_GLYPHS 200

void dot_print_text(const char *text)
{
	char glyph[TEXT_GLYPH_BYTES];

	for (int count = 0; *text && count < MAX_LABEL_GLYPHS; count++) {
		text = text_next_glyph(text, glyph);
		if (glyph[0] == '"' || glyph[0] == '\\')
			putchar('\\');
		fputs(glyph[0] == '&' ? "&amp;" : glyph, stdout);
	}
	if (*text)
		fputs("...", stdout);
}

static void print_vertex(char kind, size_t number, const char *title, const char *detail)
{
	printf("\t%c%zu [shape=%s, label=\"", kind, number, kind == 'n' ? "box" : "ellipse");
	dot_print_text(title);
	if (*detail)
		fputs("\\n", stdout);
	dot_print_text(detail);
	puts("\"];");
}

static void print_port(char kind, size_t number, const struct triga_value *value)
{
	print_vertex(kind, number, triga_value_name(value),
		     triga_type_name(triga_value_type(value)));
}

static void print_edge(const struct triga_value *value, char kind, size_t number)
{
	const struct triga_node *producer = triga_value_producer(value);
	char text[TRIGA_SHAPE_TEXT];

	if (triga_value_is_constant(value))
		return;
	printf("\t%c%zu -> %c%zu [label=\"%s\"];\n", producer ? 'n' : 'i',
	       producer ? triga_node_source_index(producer) : triga_value_index(value), kind,
	       number, triga_shape_text(triga_value_shape(value), text));
}

/* @last_reader holds, for each value, 1 more than the box that its last edge went to. */
static void print_edges_into(const struct triga_node *node, size_t *last_reader)
{
	size_t box = triga_node_source_index(node);

	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *value = triga_node_input(node, i);
		const struct triga_node *producer = triga_value_producer(value);

		if (!value || last_reader[triga_value_index(value)] == box + 1 ||
		    (producer && triga_node_source_index(producer) == box))
			continue;
		last_reader[triga_value_index(value)] = box + 1;
		print_edge(value, 'n', box);
	}
}

int dot_print(const struct triga_graph *graph)
{
	size_t *last_reader = calloc(triga_graph_value_count(graph) + 1, sizeof(*last_reader));
	size_t box = SIZE_MAX;

	if (!last_reader)
		return fail_no_memory();
	puts("digraph model {");
	for (size_t i = 0; i < triga_graph_input_count(graph); i++) {
		const struct triga_value *input = triga_graph_input(graph, i);

		print_port('i', triga_value_index(input), input);
	}
	for (size_t i = 0; i < triga_graph_node_count(graph); i++) {
		const struct triga_node *node = triga_graph_node(graph, i);

		if (triga_node_source_index(node) != box) {
			box = triga_node_source_index(node);
			print_vertex('n', box, triga_node_source_type(node), triga_node_name(node));
		}
		print_edges_into(node, last_reader);
	}
	for (size_t i = 0; i < triga_graph_output_count(graph); i++) {
		print_port('o', i, triga_graph_output(graph, i));
		print_edge(triga_graph_output(graph, i), 'o', i);
	}
	puts("}");
	free(last_reader);
	return 0;
}

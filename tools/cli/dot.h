/* SPDX-License-Identifier: MIT */
/* A graph in Graphviz's DOT language. */
#ifndef CLI_DOT_H
#define CLI_DOT_H

#include <triga/graph.h>

/* Prints @text for use inside a label's quotes. */
void dot_print_text(const char *text);

/* Prints one box for each node of the model's file. */
int dot_print(const struct triga_graph *graph);

#endif

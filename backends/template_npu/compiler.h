/* SPDX-License-Identifier: MIT */
/* From a graph to a program. Your toolchain takes the place of compiler.c. */
#ifndef COMPILER_H
#define COMPILER_H

#include <triga/device.h>

#include "triga_accel.h"

/* A port is an input of the graph or, after those, an output. */
enum {
	BINDING_WEIGHTS,
	BINDING_ARENA,
	BINDING_PORTS
};

/* What a compiler gives. compiled_free() ends it, also after a failure. */
struct compiled {
	void *commands;
	size_t command_bytes;
	struct drm_triga_relocation *relocations;
	size_t relocation_count;
	char *weights;
	uint64_t weight_bytes, arena_bytes;
};

int compiler_supports(const struct triga_node *node);
int compiler_run(const struct triga_graph *graph, struct compiled *compiled);
void compiled_free(const struct compiled *compiled);

/* NULL past the last. */
static inline const struct triga_value *port_value(const struct triga_graph *graph, size_t port)
{
	size_t inputs = triga_graph_input_count(graph);

	return port < inputs ? triga_graph_input(graph, port) :
			       triga_graph_output(graph, port - inputs);
}

#endif

/* SPDX-License-Identifier: MIT */
/* What the compiler makes of a graph, and all that the rest of the driver knows of the compiler. */
#ifndef NPU_IMAGE_H
#define NPU_IMAGE_H

#include <stdlib.h>

#include <triga/device.h>

#include "refnpu_commands.h"

/* Rises whenever the same graph would be compiled or saved differently. */
#define NPU_COMPILER_VERSION 3

/* The ports, which are the graph's inputs and then its outputs, follow these two bindings. */
enum {
	NPU_BINDING_WEIGHTS,
	NPU_BINDING_ARENA,
	NPU_BINDING_PORTS,
};

#define NPU_MAX_PORTS (REFNPU_MAX_BINDINGS - NPU_BINDING_PORTS)

/**
 * struct npu_request - What to compile.
 * @ports: where each port's elements lie in its binding.
 * @job_us: the bound on a job's time, or 0.
 * @stepwise: no job spans two nodes.
 * @low_precision: every float product takes its factors as fp16 alone.
 */
struct npu_request {
	const struct triga_graph *graph;
	const struct triga_view *ports;
	uint32_t job_us;
	bool stepwise;
	bool low_precision;
};

/* The commands from the last job's end up to this one's. A job needs nothing left in SRAM. */
struct npu_job {
	uint32_t end;
};

/* Its arrays are from malloc(). */
struct npu_image {
	struct refnpu_command *commands;
	uint32_t *nodes; /* by command */
	struct npu_job *jobs;
	uint64_t command_count, job_count;
	uint64_t arena_bytes, weight_bytes;
	uint64_t packing_key; /* a hash of how they are packed, and from which values by index */
};

/* Writes the weights of an image, unless they lie @ready for as long as the execution lives. */
struct npu_filler {
	int (*fill)(void *context, void *weights);
	void *context;
	const void *ready;
};

int npu_supports(const struct triga_node *node);
const char *npu_kernel_name(const struct triga_node *node);
/* Mixes the ids of all constants that may be packed into @key. */
uint64_t npu_hash_constants(uint64_t key, const struct triga_graph *graph);

/* Compiles, and hands the result to @use, which may take the image's arrays and zero them. */
int npu_compile(const struct npu_request *request,
		int (*use)(void *user, struct npu_image *image, struct npu_filler filler),
		void *user);

static inline void npu_image_free(struct npu_image *image)
{
	free(image->commands);
	free(image->nodes);
	free(image->jobs);
	*image = (struct npu_image){ 0 };
}

static inline size_t npu_port_count(const struct triga_graph *graph)
{
	return triga_graph_input_count(graph) + triga_graph_output_count(graph);
}

static inline const struct triga_value *npu_port(const struct triga_graph *graph, size_t port)
{
	size_t inputs = triga_graph_input_count(graph);

	return port < inputs ? triga_graph_input(graph, port) :
			       triga_graph_output(graph, port - inputs);
}

static inline void npu_dense_ports(const struct triga_graph *graph,
				   struct triga_view views[NPU_MAX_PORTS])
{
	for (size_t port = 0; port < npu_port_count(graph) && port < NPU_MAX_PORTS; port++)
		triga_view_dense(triga_value_shape(npu_port(graph, port)), &views[port]);
}

#endif

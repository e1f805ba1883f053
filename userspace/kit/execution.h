/* SPDX-License-Identifier: MIT */
/* A graph that is converted and compiled. These functions are entries of the library's table. */
#ifndef KIT_EXECUTION_H
#define KIT_EXECUTION_H

#include "conversion.h"

/* An input or output of the library's graph, and the tensor that has its data. */
struct port {
	size_t index;
	const struct tensor *tensor;
	int64_t strides[TRIGA_MAX_RANK]; /* of the library's data, by the tensor's axes */
	uint64_t offset; /* of the tensor's room in scratch */
};

struct execution {
	struct conversion conversion;
	const struct triga_graph *source;
	struct triga_kit_graph graph;
	struct port *ports; /* the graph's inputs, then the library's outputs */
	size_t port_count;
	const struct triga_kit_tensor **ends; /* the graph's inputs, then its outputs */
	void **addresses; /* in a job: of each of those, then of each tensor by its index */
	uint64_t own_offset; /* of the driver's scratch */
	bool has_own_scratch;
	bool compiled; /* not if the host's copies are all the work */
	void *handle;
};

/* execution.c: the steps of making one. Destroy @execution also if the first fails. */
int execution_prepare(const struct backend *backend, const struct triga_graph *graph,
		      struct execution **execution);
int execution_make_room(struct execution *execution, size_t ports, size_t tensors);
struct port *execution_add_port(struct execution *execution, size_t index,
				const struct tensor *tensor);
int execution_answer(struct execution *execution, struct triga_compile *request, int err,
		     void **result);

/* execution.c: the entries. */
int execution_compile(void *backend, struct triga_compile *request, void **execution);
int execution_load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		   void **execution);
int execution_save(void *execution, struct triga_writer *writer);
void execution_destroy(void *execution);
void execution_describe(void *execution, size_t index, struct triga_step_info *info);

/* job.c */
int job_submit(void *backend, void *execution, const struct triga_job *job);

#endif

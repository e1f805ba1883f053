/* SPDX-License-Identifier: MIT */
/* A graph that the SDK has compiled. The functions are entries of the driver's table. */
#ifndef OPENVINO_EXECUTION_H
#define OPENVINO_EXECUTION_H

#include "sdk.h"

struct execution {
	const struct triga_graph *graph;
	const char *device;
	ov_compiled_model_t *model;
	ov_infer_request_t *request;
	size_t input_count;
	size_t output_count;
	ov_tensor_t *tensors[]; /* the request's own: its inputs, then its outputs */
};

int execution_compile(void *backend, struct triga_compile *request, void **result);
int execution_load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		   void **result);
int execution_save(void *handle, struct triga_writer *writer);
void execution_describe(void *handle, size_t index, struct triga_step_info *info);
void execution_destroy(void *handle);

int job_submit(void *backend, void *handle, const struct triga_job *job);

#endif

/* SPDX-License-Identifier: MIT */
/* The objects of the devices "npu" and "npu-sim". */
#ifndef NPU_DRIVER_H
#define NPU_DRIVER_H

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "image.h"
#include "link.h"

/* Packed weights on the device, which all sessions of a model on a runtime share. */
struct weights {
	struct weights *next;
	const struct triga_weight_store *model;
	uint64_t key;
	size_t holders;
	struct link_buffer buffer;
};

struct runtime {
	struct link *link;
	char version[128]; /* of the commands and the firmware */
	pthread_mutex_t lock; /* guards @weights */
	struct weights *weights;
};

struct backend {
	struct runtime *runtime;
	struct link_queue *queue;
	uint32_t job_us;
	bool low_precision;
	const struct triga_weight_store *model; /* from its first compile on */
	size_t execution_count;
	uint64_t command_count; /* in all its programs */
	/* Shared by its executions. */
	struct link_buffer arena;
	struct link_buffer staging; /* for tensors in host memory */
};

/* An image that is on the device. */
struct variant {
	struct npu_image image;
	struct link_buffer *programs; /* by job */
	struct weights *weights;
	struct triga_view ports[NPU_MAX_PORTS];
	bool stepwise;
};

struct import {
	uint64_t id;
	struct link_buffer buffer;
};

struct execution {
	struct backend *backend;
	const struct triga_graph *graph;
	size_t step_count;
	uint64_t weights_key; /* tells the weights from the model's others, in this process */
	/* The caller sets the variant's ports and stepwise. NULL for a blob, which has only one. */
	int (*compile)(struct execution *execution, struct variant *variant);
	struct variant plain; /* for dense tensors, and no observer */
	struct variant special; /* for the last job that was otherwise, if any */
	struct import imports[NPU_MAX_PORTS];
};

/* driver.c. The second takes the result of making the plain variant, and answers the library. */
int execution_begin(struct backend *backend, const struct triga_compile *request,
		    struct execution **result);
int execution_finish(struct execution *execution, int err, struct triga_compile *request,
		     void **result);

/* with_compiler.c or without_compiler.c, and with_targets.c: they complete the table. */
void npu_add_compiler(struct triga_device_ops *ops);
void npu_add_targets(struct triga_device_ops *ops);

/* variant.c. The first takes the image's arrays over. */
int variant_load(struct execution *execution, struct variant *variant, struct npu_image *image,
		 struct npu_filler filler);
void variant_free(struct execution *execution, struct variant *variant);

/* save.c */
int npu_save(const struct npu_image *image, const void *weights, uint64_t version,
	     struct triga_writer *writer);
int npu_restore(struct execution *execution, uint64_t version, const void *data, size_t bytes);

/* submit.c */
int npu_reach(void *handle, size_t port, const struct triga_placement *placement);
int npu_submit(void *backend, void *handle, const struct triga_job *job);

#endif

/* SPDX-License-Identifier: MIT */
/* An opened GPU, with the programs and weights that all its plans share. Any threads may use it. */
#ifndef GPU_RUNTIME_H
#define GPU_RUNTIME_H

#include <pthread.h>

#include "api.h"

struct gpu_built;

struct gpu_weights {
	struct gpu_buffer *buffer;
	const struct triga_weight_store *model;
	uint64_t key;
	uint64_t bytes;
	size_t holders;
	struct gpu_weights *next;
};

struct gpu_runtime {
	struct gpu_device *device;
	pthread_mutex_t lock; /* for both lists */
	struct gpu_built *programs;
	struct gpu_weights *weights;
};

/* @runtime is all zeros. Closing follows only an opening that succeeded. */
int gpu_runtime_open(struct gpu_runtime *runtime, unsigned int index,
		     const struct triga_context *context, enum triga_wait wait);
void gpu_runtime_close(struct gpu_runtime *runtime);

/* The program lives as long as the runtime. @binary may be NULL. */
int gpu_program_get(struct gpu_runtime *runtime, const struct gpu_recipe *recipe,
		    const struct gpu_code *binary, struct gpu_program **program);

/* Like triga_weights_get(), in the device's memory. @fill gets zeros. */
int gpu_weights_get(struct gpu_runtime *runtime, const struct triga_weight_store *model,
		    uint64_t key, uint64_t bytes, int (*fill)(void *user, void *data), void *user,
		    struct gpu_weights **weights);
void gpu_weights_put(struct gpu_runtime *runtime, struct gpu_weights *weights);

#endif

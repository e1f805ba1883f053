// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

struct gpu_built {
	struct gpu_recipe recipe;
	struct gpu_program *program;
	struct gpu_built *next;
};

int gpu_runtime_open(struct gpu_runtime *runtime, unsigned int index,
		     const struct triga_context *context, enum triga_wait wait)
{
	int err = gpu_api.open(index, context, &runtime->device);

	if (err)
		return err;
	runtime->device->never_spins = wait == TRIGA_WAIT_SLEEP;
	pthread_mutex_init(&runtime->lock, NULL);
	return 0;
}

void gpu_runtime_close(struct gpu_runtime *runtime)
{
	struct gpu_built *built;

	while ((built = runtime->programs)) {
		runtime->programs = built->next;
		gpu_api.destroy_program(runtime->device, built->program);
		free(built);
	}
	pthread_mutex_destroy(&runtime->lock);
	gpu_api.close(runtime->device);
}

static void log_build(const struct gpu_recipe *recipe)
{
	char constants[GPU_CONSTANTS * sizeof(" -2147483648")];
	size_t length = 0;

	for (int i = 0; i < GPU_CONSTANTS; i++)
		length += snprintf(constants + length, sizeof(constants) - length, " %d",
				   recipe->constants[i]);
	triga_log(TRIGA_LOG_DEBUG, "device %s builds kernel \"%s\", variant %u, constants%s",
		  gpu_api.name, recipe->kernel->name, recipe->variant, constants);
}

static int find_program(struct gpu_runtime *runtime, const struct gpu_recipe *recipe,
			const struct gpu_code *binary, struct gpu_program **program)
{
	struct gpu_built *built;
	int err;

	for (built = runtime->programs; built; built = built->next) {
		if (!memcmp(&built->recipe, recipe, sizeof(*recipe))) {
			*program = built->program;
			return 0;
		}
	}
	built = malloc(sizeof(*built));
	if (!built)
		return gpu_out_of_memory();
	log_build(recipe);
	err = gpu_api.build(runtime->device, recipe, binary, program);
	if (err) {
		free(built);
		return err;
	}
	*built = (struct gpu_built){ *recipe, *program, runtime->programs };
	runtime->programs = built;
	return 0;
}

int gpu_program_get(struct gpu_runtime *runtime, const struct gpu_recipe *recipe,
		    const struct gpu_code *binary, struct gpu_program **program)
{
	int err;

	pthread_mutex_lock(&runtime->lock);
	err = find_program(runtime, recipe, binary, program);
	pthread_mutex_unlock(&runtime->lock);
	return err;
}

static int upload(struct gpu_device *device, struct gpu_weights *weights,
		  int (*fill)(void *user, void *data), void *user)
{
	void *data = calloc(1, weights->bytes);
	int err = data ? fill(user, data) : gpu_out_of_memory();

	if (!err)
		err = gpu_api.allocate(device, weights->bytes, GPU_MEMORY_DEVICE, &weights->buffer);
	if (!err) {
		err = gpu_api.write(device, weights->buffer, 0, data, weights->bytes);
		if (err)
			gpu_api.release(device, weights->buffer);
	}
	free(data);
	return err;
}

int gpu_weights_get(struct gpu_runtime *runtime, const struct triga_weight_store *model,
		    uint64_t key, uint64_t bytes, int (*fill)(void *user, void *data), void *user,
		    struct gpu_weights **result)
{
	struct gpu_weights *weights;
	int err = 0;

	pthread_mutex_lock(&runtime->lock);
	for (weights = runtime->weights; weights; weights = weights->next) {
		if (weights->key == key && weights->model == model && weights->bytes == bytes)
			goto found;
	}
	weights = malloc(sizeof(*weights));
	if (!weights) {
		err = gpu_out_of_memory();
		goto unlock;
	}
	*weights = (struct gpu_weights){ NULL, model, key, bytes, 0, runtime->weights };
	err = upload(runtime->device, weights, fill, user);
	if (err) {
		free(weights);
		goto unlock;
	}
	runtime->weights = weights;
found:
	weights->holders++;
	*result = weights;
unlock:
	pthread_mutex_unlock(&runtime->lock);
	return err;
}

void gpu_weights_put(struct gpu_runtime *runtime, struct gpu_weights *weights)
{
	struct gpu_weights **link = &runtime->weights;

	if (!weights)
		return;
	pthread_mutex_lock(&runtime->lock);
	if (!--weights->holders) {
		while (*link != weights)
			link = &(*link)->next;
		*link = weights->next;
		gpu_api.release(runtime->device, weights->buffer);
		free(weights);
	}
	pthread_mutex_unlock(&runtime->lock);
}

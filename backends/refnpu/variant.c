// SPDX-License-Identifier: MIT
/* Putting an image on the device. */
#include "driver.h"

static int make_weights(struct runtime *runtime, struct weights *weights, uint64_t bytes,
			struct npu_filler filler)
{
	int err;

	if (filler.ready &&
	    link_buffer_borrow(runtime->link, filler.ready, bytes, &weights->buffer))
		return 0;
	err = link_buffer_create(runtime->link, bytes, &weights->buffer);
	if (!err && filler.ready)
		memcpy(weights->buffer.host, filler.ready, bytes);
	else if (!err)
		err = filler.fill(filler.context, weights->buffer.host);
	if (!err)
		err = link_buffer_sync(runtime->link, &weights->buffer, true);
	if (err)
		link_buffer_destroy(runtime->link, &weights->buffer);
	return err;
}

static int hold_weights(struct execution *execution, struct variant *variant,
			struct npu_filler filler)
{
	struct runtime *runtime = execution->backend->runtime;
	uint64_t key = triga_hash(variant->image.packing_key, &execution->weights_key,
				  sizeof(execution->weights_key));
	struct weights *weights;
	int err = 0;

	pthread_mutex_lock(&runtime->lock);
	for (weights = runtime->weights; weights; weights = weights->next)
		if (!weights->buffer.borrowed && weights->model == execution->backend->model &&
		    weights->key == key && weights->buffer.bytes >= variant->image.weight_bytes)
			break;
	if (!weights) {
		weights = calloc(1, sizeof(*weights));
		err = weights ?
			      make_weights(runtime, weights, variant->image.weight_bytes, filler) :
			      triga_fail(-ENOMEM, "out of memory");
	}
	if (err || !weights) {
		free(weights);
	} else {
		if (!weights->holders++) {
			weights->model = execution->backend->model;
			weights->key = key;
			weights->next = runtime->weights;
			runtime->weights = weights;
		}
		variant->weights = weights;
	}
	pthread_mutex_unlock(&runtime->lock);
	return err;
}

static void put_weights(struct runtime *runtime, struct weights *weights)
{
	struct weights **place = &runtime->weights;

	pthread_mutex_lock(&runtime->lock);
	if (!--weights->holders) {
		while (*place != weights)
			place = &(*place)->next;
		*place = weights->next;
		link_buffer_destroy(runtime->link, &weights->buffer);
		free(weights);
	}
	pthread_mutex_unlock(&runtime->lock);
}

int variant_load(struct execution *execution, struct variant *variant, struct npu_image *given,
		 struct npu_filler filler)
{
	const struct npu_image *image = &variant->image;
	int err = 0;

	variant->image = *given;
	*given = (struct npu_image){ 0 };
	execution->backend->command_count += image->command_count;
	variant->programs = calloc(image->job_count + 1, sizeof(*variant->programs));
	if (!variant->programs)
		err = triga_fail(-ENOMEM, "out of memory");
	for (size_t job = 0, start = 0; job < image->job_count && !err;
	     start = image->jobs[job++].end)
		err = link_program_create(execution->backend->runtime->link,
					  image->commands + start, image->jobs[job].end - start,
					  &variant->programs[job]);
	if (!err && image->weight_bytes)
		err = hold_weights(execution, variant, filler);
	if (err)
		variant_free(execution, variant);
	return err;
}

void variant_free(struct execution *execution, struct variant *variant)
{
	struct runtime *runtime = execution->backend->runtime;

	for (size_t job = 0; variant->programs && job < variant->image.job_count; job++)
		link_buffer_destroy(runtime->link, &variant->programs[job]);
	if (variant->weights)
		put_weights(runtime, variant->weights);
	execution->backend->command_count -= variant->image.command_count;
	free(variant->programs);
	npu_image_free(&variant->image);
	variant->programs = NULL;
	variant->weights = NULL;
}

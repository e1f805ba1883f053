// SPDX-License-Identifier: MIT
/* Scaled products as float ones: which are, and their weights as floats. */
#include <stdlib.h>
#include <string.h>

#include "narrow.h"

#define MAX_RECIPE_BYTES 64

/* The packer's recipe comes first, and all before @pack is the recipe of the whole. */
struct dequantising {
	uint64_t recipe[MAX_RECIPE_BYTES / sizeof(uint64_t)];
	uint64_t hash; /* of the scales and zeros */
	pack_fn pack;
	struct coding coding;
	size_t channels;
	size_t depth;
	const float *scales;
	const uint8_t *zeros;
	size_t zero_count;
	float *floats;
};

static bool is_constant_or_absent(const struct triga_node *node, size_t port)
{
	const struct triga_value *input = triga_node_input(node, port);

	return !input || triga_value_is_constant(input);
}

bool computes_floats(const struct triga_node *node)
{
	if (!is_scaled(node))
		return is_float32(node, triga_node_input_count(node));
	return is_float32(node, PORT_WEIGHTS) && is_constant_or_absent(node, PORT_WEIGHTS) &&
	       is_constant_or_absent(node, TRIGA_PRODUCT_SCALE) &&
	       is_constant_or_absent(node, TRIGA_PRODUCT_WEIGHTS_ZERO);
}

static void dequantise_and_pack(const void *user, const void *data, void *packed)
{
	const struct dequantising *job = user;
	const uint8_t *bytes = data;
	float *floats = job->floats;

	for (size_t channel = 0; channel < job->channels; channel++) {
		int zero = (int)code_of(job->coding, job->zeros[channel % job->zero_count]);
		float scale = job->scales[channel];

		for (size_t at = 0; at < job->depth; at++)
			*floats++ = (float)((int)code_of(job->coding, *bytes++) - zero) * scale;
	}
	job->pack(job->recipe, job->floats, packed);
}

static int load_parameters(struct dequantising *job, struct compiler *compiler, struct step *step)
{
	static const uint8_t no_zero;
	struct operand *scale = &step->inputs[TRIGA_PRODUCT_SCALE];
	int err = compiler_load(compiler, scale);

	job->scales = scale->constant;
	job->zeros = &no_zero;
	job->zero_count = 1;
	if (!err && step_input(step, TRIGA_PRODUCT_WEIGHTS_ZERO)) {
		struct operand *zero = &step->inputs[TRIGA_PRODUCT_WEIGHTS_ZERO];

		err = compiler_load(compiler, zero);
		job->zeros = zero->constant;
		job->zero_count = triga_value_bytes(zero->value);
	}
	if (!err)
		job->hash = triga_hash(triga_hash(0, job->zeros, job->zero_count), job->scales,
				       triga_value_bytes(scale->value));
	return err;
}

int pack_as_floats(struct compiler *compiler, struct step *step, size_t port, pack_fn pack,
		   const void *recipe, size_t recipe_bytes, size_t bytes, const void **packed)
{
	struct operand *weights = &step->inputs[port];
	struct dequantising job = { .pack = pack };
	int err;

	if (!is_scaled(step->node))
		return compiler_pack(compiler, weights, pack, recipe, recipe_bytes, bytes, packed);
	if (recipe_bytes > sizeof(job.recipe))
		return triga_fail(-EINVAL, "a recipe for packing is too long");
	err = load_parameters(&job, compiler, step);
	if (err)
		return err;
	memcpy(job.recipe, recipe, recipe_bytes);
	job.coding = coding_of(triga_value_type(weights->value));
	job.channels = shape_of(weights)->dims[0];
	job.depth = triga_value_bytes(weights->value) / job.channels;
	job.floats = malloc(job.channels * job.depth * sizeof(float));
	if (!job.floats)
		return out_of_memory();
	err = compiler_pack(compiler, weights, dequantise_and_pack, &job,
			    offsetof(struct dequantising, pack), bytes, packed);
	free(job.floats);
	return err;
}

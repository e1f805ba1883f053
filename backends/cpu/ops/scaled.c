// SPDX-License-Identifier: MIT
/* Scaled products as float ones: which are, and their weights as floats. */
#include <stdlib.h>
#include <string.h>

#include "narrow.h"

#define MAX_RECIPE_BYTES 96

/* The packer's recipe comes first, and all before @pack is the recipe of the whole. */
struct dequantising {
	uint64_t recipe[MAX_RECIPE_BYTES / sizeof(uint64_t)];
	uint64_t hash; /* of the scales and zeros */
	pack_fn pack;
	const void *given_recipe;
	struct coding coding;
	size_t channels;
	size_t blocks;
	size_t block;
	const float *scales;
	const void *zeros;
	size_t zero_bytes;
	bool has_real_zeros;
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

static void dequantise_block(const struct dequantising *job, size_t entry, const uint8_t *bytes,
			     float *floats)
{
	const uint8_t *zeros = job->zeros;
	float real_zero = job->has_real_zeros ? ((const float *)job->zeros)[entry] : 0;
	int zero =
		(int)code_of(job->coding, job->has_real_zeros ? 0 : zeros[entry % job->zero_bytes]);
	float scale = job->scales[entry];

	for (size_t at = 0; at < job->block; at++)
		floats[at] =
			((float)((int)code_of(job->coding, bytes[at]) - zero) - real_zero) * scale;
}

static void dequantise_and_pack(const void *user, const void *data, void *packed)
{
	const struct dequantising *job = user;

	for (size_t i = 0; i < job->channels * job->blocks; i++)
		dequantise_block(job, i % job->blocks * job->channels + i / job->blocks,
				 (const uint8_t *)data + i * job->block,
				 job->floats + i * job->block);
	job->pack(job->given_recipe, job->floats, packed);
}

static int load_parameters(struct dequantising *job, struct compiler *compiler, struct step *step)
{
	static const uint8_t no_zero;
	struct operand *scale = &step->inputs[TRIGA_PRODUCT_SCALE];
	int err = compiler_load(compiler, scale);

	job->scales = scale->constant;
	job->zeros = &no_zero;
	job->zero_bytes = 1;
	if (!err && step_input(step, TRIGA_PRODUCT_WEIGHTS_ZERO)) {
		struct operand *zero = &step->inputs[TRIGA_PRODUCT_WEIGHTS_ZERO];

		err = compiler_load(compiler, zero);
		job->zeros = zero->constant;
		job->zero_bytes = triga_value_bytes(zero->value);
		job->has_real_zeros = triga_value_type(zero->value) == TRIGA_FLOAT32;
	}
	if (!err)
		job->hash = triga_hash(triga_hash(0, job->zeros, job->zero_bytes), job->scales,
				       triga_value_bytes(scale->value));
	return err;
}

int COLD pack_as_floats(struct compiler *compiler, struct step *step, size_t port, pack_fn pack,
			const void *recipe, size_t recipe_bytes, uint64_t bytes,
			const void **packed)
{
	struct operand *weights = &step->inputs[port];
	struct dequantising job = { .pack = pack, .given_recipe = recipe };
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
	job.blocks = scaled_blocks(step);
	job.block = triga_value_bytes(weights->value) / job.channels / job.blocks;
	job.floats = malloc(triga_value_bytes(weights->value) * sizeof(float));
	if (!job.floats)
		return out_of_memory();
	err = compiler_pack(compiler, weights, dequantise_and_pack, &job,
			    offsetof(struct dequantising, pack), bytes, packed);
	free(job.floats);
	return err;
}

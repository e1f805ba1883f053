// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "chain.h"
#include "scratch.h"
#include "strides.h"

struct layout {
	const struct triga_graph *graph;
	struct triga_block *blocks;
	size_t block_count;
	size_t *block_of; /* by root, from 1 */
	size_t *last_use; /* by root */
};

/* A step's inputs are followed by its outputs. */
static size_t operand_count(const struct step *step)
{
	return step->input_count + step->output_count;
}

/* All steps of a chain happen at once. */
static size_t moment_of(const struct step *steps, size_t at)
{
	return steps[at].chain ? steps[at].chain->first : at;
}

static size_t root_bytes(const struct layout *layout, const struct operand *operand)
{
	return triga_value_bytes(triga_graph_value(layout->graph, operand->index));
}

static bool fills_its_root(const struct layout *layout, const struct operand *operand)
{
	return operand->area == AREA_SCRATCH && is_dense(shape_of(operand), &operand->view) &&
	       triga_value_bytes(operand->value) == root_bytes(layout, operand);
}

/* An output written over an input that dies here finds its memory in the cache. */
static size_t block_to_overwrite(const struct layout *layout, const struct step *step, size_t at)
{
	const struct operand *output = step->outputs;

	for (size_t i = 0; i < step->input_count && i < 32; i++) {
		const struct operand *input = &step->inputs[i];
		size_t sharers = 0;

		if (!(step->op->overwrites >> i & 1) || !fills_its_root(layout, input) ||
		    !fills_its_root(layout, output) || layout->last_use[input->index] != at ||
		    !triga_shape_equal(shape_of(input), shape_of(output)))
			continue;
		for (size_t other = 0; other < step->input_count; other++)
			sharers += step->inputs[other].area == AREA_SCRATCH &&
				   step->inputs[other].index == input->index;
		if (sharers == 1)
			return layout->block_of[input->index];
	}
	return 0;
}

static size_t add_block(struct layout *layout, uint64_t bytes, size_t at)
{
	layout->blocks[layout->block_count] = (struct triga_block){
		.bytes = bytes,
		.first = at,
		.last = at,
	};
	return ++layout->block_count;
}

static void add_blocks(struct layout *layout, struct step *step, size_t at)
{
	for (size_t i = 0; i < operand_count(step); i++) {
		const struct operand *operand = &step->inputs[i];
		size_t *block =
			&layout->block_of[operand->area == AREA_SCRATCH ? operand->index : 0];

		if (operand->area != AREA_SCRATCH || *block)
			continue;
		if (operand == step->outputs && !step->chain)
			*block = block_to_overwrite(layout, step, at);
		if (!*block)
			*block = add_block(layout, root_bytes(layout, operand), at);
		layout->blocks[*block - 1].last = layout->last_use[operand->index];
	}
	if (!step->chain && step->shared_bytes)
		step->workspace = add_block(layout, step->shared_bytes, at);
}

static uint64_t thread_bytes_of(const struct step *step)
{
	return round_up(step->chain ? step->chain->thread_bytes : step->thread_bytes,
			TRIGA_ALIGNMENT);
}

/*
 * Several threads each keep one place through all steps. To write where another core has been is
 * slow, if they share no cache.
 */
static void add_thread_blocks(struct layout *layout, struct step *steps, size_t count,
			      size_t threads)
{
	uint64_t most = 0;
	size_t block = 0;

	for (size_t at = 0; at < count; at++)
		most = max64(most, thread_bytes_of(&steps[at]));
	if (threads > 1 && most) {
		block = add_block(layout, threads * most, 0);
		layout->blocks[block - 1].last = count;
	}
	for (size_t at = 0; at < count; at++) {
		uint64_t bytes = thread_bytes_of(&steps[at]);

		steps[at].thread_stride = most;
		steps[at].thread_space = block;
		if (!block && bytes && moment_of(steps, at) == at)
			steps[at].thread_space = add_block(layout, bytes, at);
	}
}

static void apply_offsets(const struct layout *layout, struct step *step)
{
	if (step->workspace)
		step->workspace = layout->blocks[step->workspace - 1].offset;
	if (step->thread_space)
		step->thread_space = layout->blocks[step->thread_space - 1].offset;
	for (size_t i = 0; i < operand_count(step); i++) {
		struct operand *operand = &step->inputs[i];

		if (operand->area == AREA_SCRATCH)
			operand->offset +=
				layout->blocks[layout->block_of[operand->index] - 1].offset;
	}
}

static int lay_out(struct layout *layout, struct step *steps, size_t step_count, size_t threads,
		   uint64_t *bytes)
{
	int err;

	for (size_t at = 0; at < step_count; at++) {
		for (size_t i = 0; i < operand_count(&steps[at]); i++) {
			if (steps[at].inputs[i].area == AREA_SCRATCH)
				layout->last_use[steps[at].inputs[i].index] = moment_of(steps, at);
		}
	}
	for (size_t at = 0; at < step_count; at++)
		add_blocks(layout, &steps[at], moment_of(steps, at));
	add_thread_blocks(layout, steps, step_count, threads);
	err = triga_blocks_place(layout->blocks, layout->block_count, TRIGA_ALIGNMENT, bytes);
	for (size_t at = 0; at < step_count && !err; at++)
		apply_offsets(layout, &steps[at]);
	return err;
}

int scratch_plan(const struct triga_graph *graph, struct step *steps, size_t step_count,
		 size_t threads, uint64_t *bytes)
{
	size_t values = triga_graph_value_count(graph) + 1;
	struct layout layout = {
		.graph = graph,
		.blocks = calloc(values + 2 * step_count, sizeof(*layout.blocks)),
		.block_of = calloc(values, sizeof(size_t)),
		.last_use = calloc(values, sizeof(size_t)),
	};
	int err;

	if (layout.blocks && layout.block_of && layout.last_use)
		err = lay_out(&layout, steps, step_count, threads, bytes);
	else
		err = out_of_memory();
	free(layout.blocks);
	free(layout.block_of);
	free(layout.last_use);
	return err;
}

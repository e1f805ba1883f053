// SPDX-License-Identifier: MIT
/* Which steps form chains, and in how tall bands: those that save most. */
#include <stdlib.h>
#include <string.h>

#include "chain.h"
#include "strides.h"

#define MAX_TASKS_PER_THREAD 4

/* For each step: its link but for the sources, and the best plan for the steps up to it. */
struct candidate {
	struct link link;
	bool can_link;
	size_t last_reader;
	size_t producers[MAX_LINK_INPUTS]; /* from 1 */
	double saving;
	int count;
	int64_t band;
};

struct planning {
	const struct cpu_runtime *runtime;
	struct step *steps;
	struct candidate *candidates;
};

static int64_t images_of(const struct step *step)
{
	return shape_of(step->outputs)->dims[0];
}

static bool describe(const struct step *step, struct link *link)
{
	const struct triga_shape *shape = shape_of(step->outputs);

	if (!step->op->banding || shape->rank != 4 || step->input_count > MAX_LINK_INPUTS)
		return false;
	link->height = shape->dims[1];
	link->row_bytes = shape->dims[2] * shape->dims[3] * sizeof(float);
	link->banding = (struct banding){
		.stride = 1,
		.span = 1,
		.granule = 1,
		.cycles = (double)triga_node_flops(step->node) / 4,
		.ports = ~0U,
	};
	return step->op->banding(step, &link->banding);
}

/* Whether a window of the output of @producer can serve as input @port of @step. */
static bool follows_rows(const struct step *producer, const struct step *step,
			 const struct link *link, size_t port)
{
	const struct triga_shape *shape = shape_of(producer->outputs);

	return step->inputs[port].value == producer->outputs->value &&
	       link->banding.ports >> port & 1 && shape->dims[0] == images_of(step) &&
	       (shape->dims[1] == link->height || (port == 0 && link->banding.has_window));
}

/* @writers: for each value that is a root, the step that writes all of it, from 1. */
static void survey_step(struct planning *planning, size_t at, size_t *writers)
{
	struct candidate *candidate = &planning->candidates[at];
	const struct step *step = &planning->steps[at];

	candidate->can_link = describe(step, &candidate->link);
	candidate->last_reader = SIZE_MAX;
	for (size_t port = 0; port < step->input_count; port++) {
		const struct operand *input = &step->inputs[port];
		size_t writer = input->area == AREA_SCRATCH ? writers[input->index] : 0;

		if (!writer)
			continue;
		if (candidate->can_link &&
		    follows_rows(&planning->steps[writer - 1], step, &candidate->link, port)) {
			candidate->producers[port] = writer;
			planning->candidates[writer - 1].last_reader = at;
		} else {
			planning->candidates[writer - 1].last_reader = SIZE_MAX;
			writers[input->index] = 0;
		}
	}
	if (candidate->can_link && step->outputs->area == AREA_SCRATCH &&
	    step->outputs->index == triga_value_index(step->outputs->value))
		writers[step->outputs->index] = at + 1;
}

static struct chain link_up(const struct planning *planning, size_t first, int count,
			    struct link *links)
{
	for (int i = 0; i < count; i++) {
		const struct candidate *candidate = &planning->candidates[first + i];

		links[i] = candidate->link;
		for (int port = 0; port < MAX_LINK_INPUTS; port++)
			links[i].sources[port] =
				(int)max64((int64_t)(candidate->producers[port] - first) - 1, -1);
	}
	return (struct chain){ first, count, links, images_of(&planning->steps[first]) };
}

/* Let the @chain be the end of the best plan so far, if it @saves enough. */
static void offer(struct planning *planning, const struct chain *chain, double saves)
{
	struct candidate *end = &planning->candidates[chain->first + chain->count - 1];

	if (chain->first)
		saves += planning->candidates[chain->first - 1].saving;
	if (saves > end->saving) {
		end->saving = saves;
		end->count = chain->count;
		end->band = chain->band;
	}
}

/* Bands grow by half. Where their height is given, the longest chain wins. */
static void try_chain(struct planning *planning, size_t first, int count)
{
	struct link links[MAX_LINKS];
	struct chain chain = link_up(planning, first, count, links);
	const struct link *last = &planning->candidates[first + count - 1].link;
	int64_t granule = last->banding.granule;

	if (planning->runtime->band_rows > 0) {
		chain.band = round_up(planning->runtime->band_rows, granule);
		offer(planning, &chain, count * count);
		return;
	}
	for (int64_t granules = 1; granules * granule <= last->height;
	     granules += (granules + 1) / 2) {
		chain.band = granules * granule;
		offer(planning, &chain, chain_saving(&chain, planning->runtime));
	}
}

/* Tensors that are small beside the cache are not worth the search. */
static void choose_chain(struct planning *planning, size_t at)
{
	const struct cpu_runtime *runtime = planning->runtime;
	size_t least = runtime->cache_bytes / 3 * runtime->threads;
	struct candidate *candidates = planning->candidates;
	bool is_large = runtime->band_rows > 0;

	candidates[at].saving = at ? candidates[at - 1].saving : 0;
	for (size_t first = at; first <= at && at - first < MAX_LINKS; first--) {
		const struct candidate *candidate = &candidates[first];

		if (!candidate->can_link || (first < at && candidate->last_reader > at))
			break;
		is_large |= (size_t)max64(candidate->link.banding.copied_bytes,
					  first < at ?
						  triga_value_bytes(
							  planning->steps[first].outputs->value) :
						  0) > least;
		if (is_large)
			try_chain(planning, first, (int)(at - first + 1));
	}
}

/* Give each window room for the most rows that any band depends on. */
static void lay_out(struct chain *chain, struct link *links)
{
	const struct link *last = &links[chain->count - 1];
	size_t bytes = round_up(sizeof(struct progress), TRIGA_ALIGNMENT), workspace = 0;
	int64_t most[MAX_LINKS] = { 0 };

	for (int64_t row = 0; row < last->height; row += last->banding.granule) {
		struct row_range ranges[MAX_LINKS];

		chain_ranges(chain, row, row + chain->band, ranges);
		for (int i = 0; i < chain->count; i++)
			most[i] = max64(most[i], ranges[i].end - ranges[i].first);
	}
	for (int i = 0; i < chain->count; i++) {
		links[i].window = bytes;
		if (&links[i] != last)
			bytes += round_up(most[i] * links[i].row_bytes, TRIGA_ALIGNMENT);
		workspace = max64(workspace, links[i].banding.work_bytes +
						     most[i] * links[i].banding.work_row_bytes);
	}
	chain->workspace = bytes;
	chain->thread_bytes = round_up(bytes + workspace, TRIGA_ALIGNMENT);
}

static int make_chain(struct compiler *compiler, const struct planning *planning, size_t at)
{
	const struct candidate *end = &planning->candidates[at];
	struct link *links = compiler_alloc(compiler, end->count, sizeof(*links));
	struct chain *chain = compiler_alloc(compiler, 1, sizeof(*chain));
	size_t threads = planning->runtime->threads, bands;

	if (!links || !chain)
		return -ENOMEM;
	*chain = link_up(planning, at + 1 - end->count, end->count, links);
	chain->band = end->band;
	bands = chain->images * divide_up(end->link.height, chain->band);
	chain->tasks =
		threads * min64(max64(bands / threads, 1), threads > 1 ? MAX_TASKS_PER_THREAD : 1);
	lay_out(chain, links);
	for (size_t i = chain->first; i <= at; i++) {
		char *kernel = planning->steps[i].kernel;

		planning->steps[i].chain = chain;
		strncat(kernel, " banded", KERNEL_NAME_BYTES - 1 - strlen(kernel));
	}
	return 0;
}

int chains_plan(struct compiler *compiler, const struct triga_graph *graph, struct step *steps,
		size_t count, bool *found)
{
	struct planning planning = { compiler->runtime, steps,
				     calloc(count + 1, sizeof(struct candidate)) };
	size_t *writers = calloc(triga_graph_value_count(graph) + 1, sizeof(*writers));
	int err = planning.candidates && writers ? 0 : out_of_memory();

	*found = false;
	for (size_t at = 0; at < count && !err; at++)
		survey_step(&planning, at, writers);
	for (size_t at = 0; at < count && !err && compiler->runtime->band_rows; at++)
		choose_chain(&planning, at);
	for (size_t end = count; end && !err; end -= max64(planning.candidates[end - 1].count, 1)) {
		if (planning.candidates[end - 1].count) {
			*found = true;
			err = make_chain(compiler, &planning, end - 1);
		}
	}
	free(planning.candidates);
	free(writers);
	return err;
}

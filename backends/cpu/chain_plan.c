// SPDX-License-Identifier: MIT
/*
 * Which steps form chains, and in how tall bands: those that cost least, in cycles of one thread.
 * A chain saves the trips of its inner tensors through the outer caches. It pays for the rows
 * that threads compute twice, for sliding its windows, and for starting each step in each band.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "chain.h"
#include "strides.h"

/* To write a byte and read it back, beyond what that takes in a core's own cache. */
#define SHARED_CACHE_CYCLES 0.12
#define MEMORY_CYCLES 0.4

/* What a thread can count on in the shared cache, in second-level caches. */
#define SHARED_CACHES 12

/* The part of that which falls to the writer. */
#define WRITING_SHARE (1.0 / 3)

/* A step that computes longer than this for each byte hides a part of it, though never all. */
#define HIDING_CYCLES 0.15
#define LEAST_EXPOSED 0.5

#define STORE_CYCLES 0.06 /* for each byte */
#define SLIDE_CYCLES 0.06 /* for each byte */
#define START_CYCLES 1500.0
#define WEIGHT_CYCLES 0.03 /* for each byte, in each band */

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

/* For each byte, if so many @bytes are in use. */
static double trip_cycles(const struct cpu_runtime *runtime, double bytes)
{
	double caches = bytes / (double)runtime->cache_bytes;

	return SHARED_CACHE_CYCLES * fmin(fmax(caches - 0.5, 0), 1) +
	       (MEMORY_CYCLES - SHARED_CACHE_CYCLES) * fmin(fmax(caches / SHARED_CACHES - 1, 0), 1);
}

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

static void ranges_from(const struct chain *chain, int64_t row, struct row_range *ranges)
{
	int last = chain->count - 1;

	ranges[last] =
		(struct row_range){ row, min64(row + chain->band, chain->links[last].height) };
	chain_ranges(chain, ranges);
}

static double bytes_of(const struct chain *chain, int index)
{
	const struct link *link = &chain->links[index];

	return (double)(chain->images * link->height) * (double)link->row_bytes;
}

/* Of all threads together, as are those of the next two. */
static double cycles_of(const struct chain *chain, int index, const struct cpu_runtime *runtime)
{
	return chain->links[index].banding.cycles / (double)runtime->kernels->lanes +
	       bytes_of(chain, index) * STORE_CYCLES;
}

/* What a step of so many @cycles gains if a tensor of @bytes gives way to a window. */
static double trip_saving(const struct cpu_runtime *runtime, double cycles, double bytes,
			  double footprint)
{
	double exposed = fmax(fmin(HIDING_CYCLES * bytes / cycles, 1), LEAST_EXPOSED);

	return exposed * bytes *
	       (trip_cycles(runtime, 1.5 * bytes / (double)runtime->threads) -
		trip_cycles(runtime, footprint));
}

static double link_saving(const struct chain *chain, int index, const struct cpu_runtime *runtime,
			  double footprint)
{
	const struct link *link = &chain->links[index];
	double cycles = cycles_of(chain, index, runtime), saving = 0;

	if (link->banding.copied_bytes)
		saving += trip_saving(runtime, 1, (double)link->banding.copied_bytes, 0);
	if (index < chain->count - 1)
		saving += WRITING_SHARE *
			  trip_saving(runtime, cycles, bytes_of(chain, index), footprint);
	for (int port = 0; port < MAX_LINK_INPUTS; port++) {
		if (link->sources[port] >= 0)
			saving += (1 - WRITING_SHARE) *
				  trip_saving(runtime, cycles, bytes_of(chain, link->sources[port]),
					      footprint);
	}
	return saving;
}

/* How many rows link @index makes for each band, on average. */
static double band_rows(const struct chain *chain, int index)
{
	return (double)(chain->band * chain->links[index].height) /
	       (double)chain->links[chain->count - 1].height;
}

/* Of its input, from one band to the next. */
static double kept_bytes(const struct chain *chain, const struct link *link)
{
	if (link->sources[0] < 0)
		return 0;
	return (double)max64(link->banding.span - link->banding.stride, 0) *
	       (double)chain->links[link->sources[0]].row_bytes;
}

static double footprint_of(const struct chain *chain)
{
	double bytes = 0;

	for (int i = 0; i < chain->count; i++) {
		const struct link *link = &chain->links[i];

		bytes += (double)link->banding.weight_bytes + kept_bytes(chain, link) +
			 (double)link->row_bytes *
				 fmax(band_rows(chain, i), (double)link->banding.granule);
	}
	return bytes;
}

/* What the busiest thread saves with the @chain, judged by a band in the middle of an image. */
static double saving_of(const struct chain *chain, const struct cpu_runtime *runtime)
{
	const struct link *last = &chain->links[chain->count - 1];
	double threads = (double)runtime->threads, images = (double)chain->images;
	double granules = images * (double)divide_up(last->height, last->banding.granule);
	double share = ceil(granules / threads) / granules, footprint = footprint_of(chain);
	double bands = share * images * (double)divide_up(last->height, chain->band), saving = 0;
	double seams = chain->images % (int64_t)runtime->threads ? fmin(threads - 1, 2) / 2 : 0;
	int64_t middle = (last->height - chain->band) / 2;
	struct row_range ranges[MAX_LINKS];

	ranges_from(chain, middle - middle % last->banding.granule, ranges);
	for (int i = 0; i < chain->count; i++) {
		const struct link *link = &chain->links[i];
		double rows = band_rows(chain, i);
		double twice = seams * fmax((double)(ranges[i].end - ranges[i].first) - rows, 0);
		double starts = bands * fmin(rows / (double)link->banding.granule, 1);

		saving += link_saving(chain, i, runtime, footprint) / threads;
		saving -= cycles_of(chain, i, runtime) *
			  (share - 1 / threads + twice / (images * (double)link->height));
		saving -= starts * (START_CYCLES + SLIDE_CYCLES * kept_bytes(chain, link) +
				    WEIGHT_CYCLES * (double)link->banding.weight_bytes);
	}
	return saving;
}

/* Try the chain of @count steps that ends at step @at, with bands that grow by half. */
static void try_chain(struct planning *planning, size_t at, int count)
{
	struct candidate *end = &planning->candidates[at];
	size_t first = at + 1 - count;
	double before = first ? planning->candidates[first - 1].saving : 0;
	int64_t granule = end->link.banding.granule;
	struct link links[MAX_LINKS];
	struct chain chain = link_up(planning, first, count, links);

	for (int64_t granules = 1; granules * granule <= end->link.height;
	     granules += (granules + 1) / 2) {
		double saving;

		chain.band = granules * granule;
		saving = before + saving_of(&chain, planning->runtime);
		if (saving > end->saving) {
			end->saving = saving;
			end->count = count;
			end->band = chain.band;
		}
	}
}

static void choose_chain(struct planning *planning, size_t at)
{
	struct candidate *candidates = planning->candidates;
	size_t most_bytes = 0;

	candidates[at].saving = at ? candidates[at - 1].saving : 0;
	for (int count = 1; count <= MAX_LINKS && (size_t)count <= at + 1; count++) {
		const struct candidate *first = &candidates[at + 1 - count];

		if (!first->can_link || (count > 1 && first->last_reader > at))
			break;
		most_bytes = max64(most_bytes, first->link.banding.copied_bytes);
		if (count > 1)
			most_bytes = max64(
				most_bytes,
				triga_value_bytes(planning->steps[at + 1 - count].outputs->value));
		if (most_bytes / planning->runtime->threads > planning->runtime->cache_bytes / 4)
			try_chain(planning, at, count);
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

		ranges_from(chain, row, ranges);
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
	for (size_t at = 0; at < count && !err; at++)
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

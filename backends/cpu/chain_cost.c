// SPDX-License-Identifier: MIT
/*
 * A chain saves the trips of its inner tensors through the outer caches. It pays for the rows
 * that threads compute twice, for sliding its windows, and for starting each step's bands and rows.
 * Costs are in cycles.
 */
#include <math.h>

#include "chain.h"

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
#define ROW_CYCLES 60.0
#define WEIGHT_CYCLES 0.03 /* for each byte, in each band */

/* For each byte, if so many @bytes are in use. */
static double trip_cycles(const struct cpu_runtime *runtime, double bytes)
{
	double caches = bytes / (double)runtime->cache_bytes;

	return SHARED_CACHE_CYCLES * fmin(fmax(caches - 0.5, 0), 1) +
	       (MEMORY_CYCLES - SHARED_CACHE_CYCLES) * fmin(fmax(caches / SHARED_CACHES - 1, 0), 1);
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

/* It is judged by a band in the middle of an image. */
double chain_saving(const struct chain *chain, const struct cpu_runtime *runtime)
{
	const struct link *last = &chain->links[chain->count - 1];
	double threads = (double)runtime->threads, images = (double)chain->images;
	double granules = images * (double)divide_up(last->height, last->banding.granule);
	double share = ceil(granules / threads) / granules, footprint = footprint_of(chain);
	double bands = share * images * (double)divide_up(last->height, chain->band), saving = 0;
	double seams = chain->images % (int64_t)runtime->threads ? fmin(threads - 1, 2) / 2 : 0;
	int64_t middle = (last->height - chain->band) / 2;
	struct row_range ranges[MAX_LINKS];

	middle -= middle % last->banding.granule;
	chain_ranges(chain, middle, middle + chain->band, ranges);
	for (int i = 0; i < chain->count; i++) {
		const struct link *link = &chain->links[i];
		double rows = band_rows(chain, i);
		double twice = seams * fmax((double)(ranges[i].end - ranges[i].first) - rows, 0);
		double starts = bands * fmin(rows / (double)link->banding.granule, 1);

		saving += link_saving(chain, i, runtime, footprint) / threads;
		saving -= share * images * (double)link->height * ROW_CYCLES;
		saving -= cycles_of(chain, i, runtime) *
			  (share - 1 / threads + twice / (images * (double)link->height));
		saving -= starts * (START_CYCLES + SLIDE_CYCLES * kept_bytes(chain, link) +
				    WEIGHT_CYCLES * (double)link->banding.weight_bytes);
	}
	return saving;
}

// SPDX-License-Identifier: MIT
/* Running a chain. */
#include <string.h>

#include "chain.h"

struct running {
	const struct chain *chain;
	const struct call *call;
	const struct chain_addresses *addresses;
	bool is_timed;
};

/* What @rows of @link read of its input @port, which has @height rows. */
static struct row_range rows_read(const struct link *link, int port, struct row_range rows,
				  int64_t height)
{
	const struct banding *banding = &link->banding;

	if (port == 0) {
		rows.first = rows.first * banding->stride - banding->before;
		rows.end = (rows.end - 1) * banding->stride - banding->before + banding->span;
	}
	return (struct row_range){ min64(max64(rows.first, 0), height),
				   min64(max64(rows.end, 0), height) };
}

/* The least range that holds what the later links read of link @source for their @ranges. */
static struct row_range rows_wanted(const struct chain *chain, int source,
				    const struct row_range *ranges)
{
	int64_t height = chain->links[source].height;
	struct row_range wanted = { height, 0 };

	for (int i = source + 1; i < chain->count; i++) {
		for (int port = 0; port < MAX_LINK_INPUTS; port++) {
			struct row_range read;

			if (chain->links[i].sources[port] != source)
				continue;
			read = rows_read(&chain->links[i], port, ranges[i], height);
			wanted.first = min64(wanted.first, read.first);
			wanted.end = max64(wanted.end, read.end);
		}
	}
	return wanted;
}

void chain_ranges(const struct chain *chain, int64_t first, int64_t end,
		  struct row_range ranges[MAX_LINKS])
{
	ranges[chain->count - 1] =
		(struct row_range){ first, min64(end, chain->links[chain->count - 1].height) };
	for (int i = chain->count - 2; i >= 0; i--) {
		const struct link *link = &chain->links[i];
		struct row_range wanted = rows_wanted(chain, i, ranges);
		int64_t granule = link->banding.granule;

		ranges[i].first = wanted.first - wanted.first % granule;
		ranges[i].end = min64(round_up(wanted.end, granule), link->height);
	}
}

/* Where the whole output of link @index would start, for its window to be in the right place. */
static void *window_origin(const struct chain *chain, const struct progress *progress, int index)
{
	const struct link *link = &chain->links[index];
	size_t top = progress->image * link->height + progress->held[index].first;

	return (void *)((uintptr_t)progress + link->window - top * link->row_bytes);
}

static void run_link(const struct running *job, struct progress *progress, int index,
		     struct row_range rows)
{
	const struct chain *chain = job->chain;
	const struct link *link = &chain->links[index];
	void *addresses[MAX_LINK_INPUTS + 1];
	struct call call = *job->call;

	call.step += index;
	call.inputs = (const void **)addresses;
	call.outputs = addresses + call.step->input_count;
	call.shared = (char *)progress + chain->workspace;
	memcpy(addresses, job->addresses->of[index], sizeof(addresses));
	for (int port = 0; port < MAX_LINK_INPUTS; port++) {
		if (link->sources[port] >= 0)
			addresses[port] = window_origin(chain, progress, link->sources[port]);
	}
	if (index < chain->count - 1)
		call.outputs[0] = window_origin(chain, progress, index);
	call.step->op->run_band(&call, progress->image, rows.first, rows.end);
}

/*
 * Drop the rows before @keep, and move the rest to the top of the window. On AMD's cores memmove()
 * takes several times as long between rows that are whole pages apart.
 */
static void slide(const struct kernels *kernels, const struct link *link, char *window,
		  struct row_range *held, int64_t keep)
{
	struct rows_args kept = {
		.rows = 1,
		.length = max64(held->end - keep, 0) * link->row_bytes / sizeof(float),
		.out = (float *)window,
	};

	if (keep > held->first && kept.length) {
		kept.in = (const float *)(window + (keep - held->first) * link->row_bytes);
		kernels->unary(&kept, &(struct triga_unary_attrs){ TRIGA_IDENTITY });
	}
	held->first = max64(held->first, keep);
}

static void run_band(const struct running *job, struct progress *progress, int64_t first,
		     int64_t end)
{
	const struct chain *chain = job->chain;
	struct row_range todo[MAX_LINKS];
	int last = chain->count - 1;

	chain_ranges(chain, first, end, todo);
	for (int i = 0; i < last; i++)
		todo[i].first = max64(todo[i].first, progress->held[i].end);
	for (int i = 0; i <= last; i++) {
		int64_t start_ns;

		if (todo[i].first >= todo[i].end)
			continue;
		start_ns = job->is_timed ? now_ns() : 0;
		if (i < last)
			slide(job->call->kernels, &chain->links[i],
			      (char *)progress + chain->links[i].window, &progress->held[i],
			      min64(rows_wanted(chain, i, todo).first, todo[i].first));
		run_link(job, progress, i, todo[i]);
		progress->held[i].end = todo[i].end;
		if (job->is_timed)
			progress->nanoseconds[i] += now_ns() - start_ns;
	}
}

static struct progress *progress_of(const struct running *job, size_t thread)
{
	return call_thread_memory(job->call, thread);
}

/* Tasks count the last link's granules, through all images. */
static void run_task(void *user, size_t task, unsigned int thread)
{
	const struct running *job = user;
	const struct chain *chain = job->chain;
	const struct link *last = &chain->links[chain->count - 1];
	int64_t granule = last->banding.granule, per_image = divide_up(last->height, granule);
	int64_t end = part_start(chain->images * per_image, chain->tasks, task + 1);
	int64_t at = part_start(chain->images * per_image, chain->tasks, task);
	struct progress *progress = progress_of(job, thread);

	if (progress->next_task != task)
		progress->image = -1;
	progress->next_task = task + 1;
	while (at < end) {
		int64_t first = at % per_image, left = min64(per_image - first, end - at);
		int64_t count = divide_up(left, divide_up(left * granule, chain->band));

		if (progress->image != at / per_image)
			memset(progress->held, 0, sizeof(progress->held));
		progress->image = at / per_image;
		run_band(job, progress, first * granule, (first + count) * granule);
		at += count;
	}
}

void chain_run(const struct call *call, const struct chain_addresses *addresses, double *shares)
{
	struct running job = { call->step->chain, call, addresses, !!shares };
	size_t threads = triga_pool_threads(call->pool);
	double total = 0;

	for (size_t thread = 0; thread < threads; thread++)
		*progress_of(&job, thread) = (struct progress){ .image = -1 };
	triga_pool_run(call->pool, run_task, &job, job.chain->tasks);
	for (int i = 0; shares && i < job.chain->count; i++) {
		shares[i] = 1;
		for (size_t thread = 0; thread < threads; thread++)
			shares[i] += (double)progress_of(&job, thread)->nanoseconds[i];
		total += shares[i];
	}
	for (int i = 0; shares && i < job.chain->count; i++)
		shares[i] /= total;
}

// SPDX-License-Identifier: MIT
/*
 * The gradient of a convolution's weights, in blocks that stay in a core's own cache. If those are
 * too few to share, the pixels are cut as well, and the slices' sums added afterwards.
 */
#include "host.h"

#define BLOCK_ROWS 256
#define BLOCK_FLOATS 65536
#define ENOUGH_TASKS 16
#define LEAST_SLICE_PIXELS 384

struct job {
	const struct host_call *call;
	struct window window;
	size_t pixels, rows, columns, panels;
	size_t slices, row_blocks, column_blocks;
	struct partial_sums sums;
};

static void run_block(void *user, size_t task, unsigned int thread)
{
	const struct job *job = user;
	const struct host_call *call = job->call;
	size_t blocks = job->row_blocks * job->column_blocks, panel = call->kernels->panel;
	size_t group = task / blocks % job->window.groups,
	       slice = task / blocks / job->window.groups;
	struct slice panels = slice_at(job->panels, job->column_blocks, task % job->column_blocks);
	float *out = job->sums.rows ? job->sums.rows + slice * job->sums.stride : call->outputs[0];
	struct weights_block block = {
		.window = &job->window,
		.x = call->inputs[1] + group * (job->window.in_channels / job->window.groups),
		.dy = call->inputs[2] + group * job->rows,
		.out = out + group * job->rows * job->columns,
		.pixels = slice_at(job->pixels, job->slices, slice),
		.rows = slice_at(job->rows, job->row_blocks, task % blocks / job->column_blocks),
		.columns = { panels.first * panel, least(panels.end * panel, job->columns) },
	};

	call->kernels->weights_gradient(&block);
}

static bool is_pointwise(const struct extent *extent)
{
	return extent->kernel == 1 && extent->stride == 1 && !extent->before &&
	       extent->in == extent->out;
}

/* Returns the number of tasks. */
static size_t plan(struct job *job)
{
	struct window *window = &job->window;
	size_t blocks;

	job->pixels = window->images * window->height.out * window->width.out;
	job->rows = window->out_channels / window->groups;
	job->columns = taps_of(window) * (window->in_channels / window->groups);
	job->panels = divide_up(job->columns, job->call->kernels->panel);
	job->row_blocks = divide_up(job->rows, BLOCK_ROWS);
	job->column_blocks = divide_up(job->columns, BLOCK_FLOATS / least(job->rows, BLOCK_ROWS));
	blocks = window->groups * job->row_blocks * job->column_blocks;
	job->slices = 1;
	while (blocks * job->slices < ENOUGH_TASKS &&
	       job->pixels / job->slices >= 2 * LEAST_SLICE_PIXELS)
		job->slices *= 2;
	if (is_pointwise(&window->height) && is_pointwise(&window->width)) {
		window->images = 1;
		window->height = ONE_POSITION;
		window->width = (struct extent){ job->pixels, job->pixels, 1, 1, 1, 0 };
	}
	return blocks * job->slices;
}

int run_weights_gradient(const struct host_call *call)
{
	struct job job = { call, call->window };
	size_t tasks = plan(&job);

	if (job.slices > 1 &&
	    partial_sums_create(&job.sums, job.slices, elements_of(result_of(call->node))))
		return -ENOMEM;
	run_tasks(run_block, &job, tasks);
	if (job.slices > 1)
		partial_sums_add_up(&job.sums, call->kernels, call->outputs[0]);
	free(job.sums.rows);
	return 0;
}

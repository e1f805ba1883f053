// SPDX-License-Identifier: MIT
/*
 * Depthwise convolution and max pool. Each pixel of a target gathers from a source, so no two
 * threads write one place. Forward the source is the input. Back it is the output's gradient, and
 * with a stride a pixel meets only some taps; pixels that are a stride apart meet the same ones.
 */
#include "host.h"

/* Positions along an axis that have the same taps inside the source. */
struct run {
	int64_t target, count;
	int64_t tap, taps, source;
};

/* Steps count positions: from one of a run to the next, and from one of its taps to the next. */
struct axis {
	int64_t targets, sources;
	int64_t target_step, source_step, tap_step, source_tap_step;
	struct run *runs;
	size_t run_count;
};

struct job {
	void (*kernel)(const struct sweep *sweep);
	struct sweep_data data;
	const struct window *window;
	struct axis height, width;
	size_t slices;
	struct partial_sums sums;
};

static struct run run_at(const struct extent *extent, bool back, int64_t target)
{
	struct run run = { .target = target, .count = 1 };

	for (int64_t tap = extent->kernel - 1; tap >= 0; tap--) {
		int64_t reach = target - extent_at(extent, 0, tap);
		int64_t source = back ? reach / extent->stride : extent_at(extent, target, tap);

		if (source < 0 || source >= (back ? extent->out : extent->in) ||
		    (back && reach % extent->stride))
			continue;
		run.tap = tap;
		run.source = source;
		run.taps++;
	}
	return run;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

static struct axis axis_of(const struct extent *extent, bool back)
{
	int64_t common = common_divisor(extent->stride, extent->dilation);

	if (!back)
		return (struct axis){ extent->out,    extent->in, 1,
				      extent->stride, 1,	  extent->dilation };
	return (struct axis){ extent->in,
			      extent->out,
			      extent->stride,
			      1,
			      extent->stride / common,
			      -extent->dilation / common };
}

/* Each row is a run of its own, in their order. */
static void list_runs(struct job *job, bool back)
{
	struct axis *width = &job->width;

	for (int64_t y = 0; y < job->height.targets; y++)
		job->height.runs[y] = run_at(&job->window->height, back, y);
	for (int64_t phase = 0; phase < least(width->target_step, width->targets); phase++) {
		struct run *last = NULL;

		for (int64_t x = phase; x < width->targets; x += width->target_step) {
			struct run run = run_at(&job->window->width, back, x);

			if (last && last->tap == run.tap && last->taps == run.taps) {
				last->count++;
				continue;
			}
			last = &width->runs[width->run_count++];
			*last = run;
		}
	}
}

static void sweep_row(const struct job *job, struct sweep *sweep, int64_t row)
{
	const struct axis *height = &job->height, *width = &job->width;
	const struct run *down = &height->runs[row % height->targets];
	int64_t source_row = row / height->targets * height->sources + down->source;
	int64_t channels = job->window->in_channels;

	sweep->down.count = down->taps;
	for (size_t i = 0; i < width->run_count; i++) {
		const struct run *right = &width->runs[i];

		sweep->pixels = right->count;
		sweep->right.count = right->taps;
		sweep->tap = down->tap * job->window->width.kernel + right->tap;
		sweep->source = (source_row * width->sources + right->source) * channels;
		sweep->target = (row * width->targets + right->target) * channels;
		job->kernel(sweep);
	}
}

static void sweep_slice(void *user, size_t task, unsigned int thread)
{
	const struct job *job = user;
	const struct axis *height = &job->height, *width = &job->width;
	struct slice rows = slice_at(job->window->images * height->targets, job->slices, task);
	int64_t channels = job->window->in_channels;
	struct sweep sweep = {
		.data = job->data,
		.channels = channels,
		.source_step = width->source_step * channels,
		.target_step = width->target_step * channels,
		.down = { 0, height->tap_step * job->window->width.kernel,
			  least(height->source_tap_step, height->sources) * width->sources *
				  channels },
		.right = { 0, width->tap_step, width->source_tap_step * channels },
	};

	if (job->sums.rows)
		sweep.data.sums = partial_sums_clear(&job->sums, task);
	for (size_t row = rows.first; row < rows.end; row++)
		sweep_row(job, &sweep, row);
}

/* With @data->sums, that gets the total of the slices' own. */
static int sweep_all(const struct host_call *call, void (*kernel)(const struct sweep *sweep),
		     bool back, const struct sweep_data *data)
{
	const struct window *window = &call->window;
	struct job job = { kernel, *data, window, axis_of(&window->height, back),
			   axis_of(&window->width, back) };
	size_t rows = window->images * job.height.targets;
	struct run *runs = calloc(job.height.targets + job.width.targets, sizeof(*runs));
	int err = runs ? 0 : fail_no_memory();

	job.slices = least(slices_for(rows * job.width.targets, window->in_channels), rows);
	if (!err && data->sums)
		err = partial_sums_create(&job.sums, job.slices,
					  taps_of(window) * window->in_channels);
	if (!err) {
		job.height.runs = runs;
		job.width.runs = runs + job.height.targets;
		list_runs(&job, back);
		run_tasks(sweep_slice, &job, job.slices);
	}
	if (!err && data->sums)
		partial_sums_add_up(&job.sums, call->kernels, data->sums);
	free(job.sums.rows);
	free(runs);
	return err;
}

int run_depthwise(const struct host_call *call)
{
	struct sweep_data data = { .source = call->inputs[1],
				   .weights = call->inputs[2],
				   .bias = call->inputs[3],
				   .target = call->outputs[0] };

	return sweep_all(call, call->kernels->depthwise, false, &data);
}

int run_depthwise_gradient(const struct host_call *call)
{
	struct sweep_data data = { .source = call->inputs[1],
				   .weights = call->inputs[2],
				   .target = call->outputs[0] };

	return sweep_all(call, call->kernels->depthwise, true, &data);
}

int run_depthwise_weights_gradient(const struct host_call *call)
{
	struct sweep_data data = { .source = call->inputs[1],
				   .dy = call->inputs[2],
				   .sums = call->outputs[0] };

	return sweep_all(call, call->kernels->depthwise_sums, false, &data);
}

int run_max_pool(const struct host_call *call)
{
	struct sweep_data data = { .source = call->inputs[1],
				   .target = call->outputs[0],
				   .new_choices = call->outputs[1] };

	return sweep_all(call, call->kernels->max_pool, false, &data);
}

int run_max_pool_gradient(const struct host_call *call)
{
	struct sweep_data data = { .source = call->inputs[1],
				   .choices = call->inputs[2],
				   .target = call->outputs[0] };

	return sweep_all(call, call->kernels->unpool, true, &data);
}

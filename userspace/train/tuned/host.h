/* SPDX-License-Identifier: MIT */
/* The host ops, and what their kernels share. */
#ifndef TUNED_HOST_H
#define TUNED_HOST_H

#include <triga/pool.h>

#include "kernels.h"
#include "tuned.h"

/* A "window" is a constant that holds a struct window. Depthwise weights are [taps, channels]. */
enum host_op {
	HOST_NONE,
	HOST_BATCH_NORM, /* x, scale, bias -> y, statistics */
	HOST_STATISTICS, /* x */
	HOST_NORMALISE, /* x, scale, bias, statistics, [residual] */
	HOST_NORM_GRADIENT, /* x, scale, bias, statistics, dy -> dx, those of bias and scale */
	HOST_CLIP_GRADIENT, /* y, dy */
	HOST_WEIGHTS_GRADIENT, /* window, x, dy */
	HOST_WINOGRAD, /* window, x, weights [in, 3, 3, out] -> y, room to work in */
	HOST_WINOGRAD_WEIGHTS_GRADIENT, /* window, x, dy -> the gradient, room to work in */
	HOST_DEPTHWISE, /* window, x, weights, [bias] */
	HOST_DEPTHWISE_GRADIENT, /* window, dy, weights */
	HOST_DEPTHWISE_WEIGHTS_GRADIENT, /* window, x, dy */
	HOST_MAX_POOL, /* window, x -> y, choices */
	HOST_MAX_POOL_GRADIENT, /* window, dy, choices */
	HOST_OPS
};

enum norm_input {
	NORM_X,
	NORM_SCALE,
	NORM_BIAS,
	NORM_STATISTICS,
	NORM_RESIDUAL,
	NORM_DY = NORM_RESIDUAL,
	MOST_HOST_INPUTS
};

/* The floats of a node's attributes. A batch norm's output is clipped to the bounds. */
struct host_numbers {
	float epsilon, low, high;
};

static inline bool has_bounds(struct host_numbers numbers)
{
	return numbers.low != -INFINITY || numbers.high != INFINITY;
}

static inline bool is_clip(const struct triga_node *node)
{
	return triga_node_op(node) == TRIGA_OP_UNARY && unary_kind(node) == TRIGA_CLIP;
}

struct host_call {
	const struct tuned_kernels *kernels;
	const struct triga_node *node;
	const float *inputs[MOST_HOST_INPUTS];
	float *outputs[2];
	struct window window;
};

/* HOST_NONE for other nodes, and for NULL. */
enum host_op host_op_of(const struct triga_node *node);
struct host_numbers host_numbers_of(const struct triga_node *node);

/* @numbers and @outputs may be NULL. */
const struct triga_value *host_add(struct triga_graph *graph, enum host_op op,
				   const struct host_numbers *numbers,
				   const struct triga_value *const *inputs, size_t count,
				   const struct triga_value **outputs);

/* The same with a @window in front of the @inputs, which take the shapes that it gives them. */
const struct triga_value *host_add_window(struct triga_graph *graph, enum host_op op,
					  const struct window *window,
					  const struct triga_value *const *inputs, size_t count,
					  const struct triga_value **outputs);

/* Whether @node is a conv or max pool that the ops can take; if so, fill @window. */
bool window_read(const struct triga_node *node, struct window *window);
bool window_is_valid(const struct window *window);

static inline bool is_depthwise(const struct window *window)
{
	return window->groups > 1 && window->groups == window->in_channels &&
	       window->groups == window->out_channels;
}

bool suits_winograd(const struct window *window);
bool winograd_pays(const struct window *window);
size_t winograd_floats(const struct window *window);

/* A depthwise conv's weights, as the ops take them. */
const struct triga_value *weights_by_tap(struct triga_graph *graph, const struct window *window,
					 const struct triga_value *weights);

#define MOST_SLICES 64

/* Work is cut by its shape alone, so that sums do not depend on the threads. */
size_t slices_for(size_t rows, size_t channels);

static inline struct slice slice_at(size_t length, size_t slices, size_t index)
{
	return (struct slice){ (uint64_t)length * index / slices,
			       (uint64_t)length * (index + 1) / slices };
}

void run_tasks(triga_task_fn task, void *user, size_t count);

/* A row of floats for each task, on cache lines of its own. They are not set; free() @rows. */
struct partial_sums {
	float *rows;
	size_t count, length, stride;
};

int partial_sums_create(struct partial_sums *sums, size_t count, size_t length);
float *partial_sums_clear(const struct partial_sums *sums, size_t index);
void partial_sums_add_up(const struct partial_sums *sums, const struct tuned_kernels *kernels,
			 float *total);

int run_batch_norm(const struct host_call *call);
int run_statistics(const struct host_call *call);
int run_normalise(const struct host_call *call);
int run_norm_gradient(const struct host_call *call);
int run_clip_gradient(const struct host_call *call);
int run_weights_gradient(const struct host_call *call);
int run_winograd(const struct host_call *call);
int run_winograd_weights_gradient(const struct host_call *call);
int run_depthwise(const struct host_call *call);
int run_depthwise_gradient(const struct host_call *call);
int run_depthwise_weights_gradient(const struct host_call *call);
int run_max_pool(const struct host_call *call);
int run_max_pool_gradient(const struct host_call *call);

/* Of a clip, for which NaN is no bound. */
static inline float lower_bound(const struct triga_unary_attrs *clip)
{
	return fmaxf(clip->alpha, -INFINITY);
}

static inline float upper_bound(const struct triga_unary_attrs *clip)
{
	return fminf(clip->beta, INFINITY);
}

#endif

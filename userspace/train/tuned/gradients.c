// SPDX-License-Identifier: MIT
/* The gradients that host ops compute. */
#include "../formula.h"
#include "host.h"

#define WANTS_X (1u << 0)
#define WANTS_WEIGHTS (1u << 1)

struct request {
	struct triga_graph *graph;
	const struct triga_node *node;
	const struct triga_value *x, *weights, *dy;
	uint32_t wanted;
	const struct triga_value **gradients;
};

static void give(const struct request *request, size_t input, const struct triga_value *gradient)
{
	if (request->wanted >> input & 1)
		request->gradients[input] = shaped_like(request->graph, gradient,
							triga_node_input(request->node, input));
}

static void of_depthwise(const struct request *request, const struct window *window)
{
	struct triga_graph *graph = request->graph;
	const struct triga_value *by_tap;

	if (request->wanted & WANTS_WEIGHTS) {
		by_tap = host_add_window(graph, HOST_DEPTHWISE_WEIGHTS_GRADIENT, window,
					 TRIGA_INPUTS(request->x, request->dy), NULL);
		give(request, 1, PERMUTE(graph, by_tap, 1, 0));
	}
	if (request->wanted & WANTS_X) {
		by_tap = weights_by_tap(graph, window, request->weights);
		give(request, 0,
		     host_add_window(graph, HOST_DEPTHWISE_GRADIENT, window,
				     TRIGA_INPUTS(request->dy, by_tap), NULL));
	}
}

static void of_weights(const struct request *request, const struct window *window,
		       const struct triga_value *columns, const struct triga_value *rows)
{
	if (request->wanted & WANTS_WEIGHTS)
		give(request, 1,
		     host_add_window(request->graph, HOST_WEIGHTS_GRADIENT, window,
				     TRIGA_INPUTS(columns, rows), NULL));
}

static struct extent turned_round(const struct extent *extent)
{
	return (struct extent){ extent->out, extent->in, extent->kernel,
				1,	     1,		 extent->kernel - 1 - extent->before };
}

/* For constant weights the CPU has its own way to the gradient of x. */
static void of_winograd(const struct request *request, const struct window *window)
{
	struct window back = { window->images,
			       window->out_channels,
			       window->in_channels,
			       1,
			       turned_round(&window->height),
			       turned_round(&window->width) };
	const struct triga_shape *by_tap =
		TRIGA_SHAPE(window->out_channels, taps_of(window), window->in_channels);
	struct triga_graph *graph = request->graph;
	const struct triga_value *flipped;

	if (request->wanted & WANTS_WEIGHTS)
		give(request, 1,
		     host_add_window(graph, HOST_WINOGRAD_WEIGHTS_GRADIENT, window,
				     TRIGA_INPUTS(request->x, request->dy), NULL));
	if (!(request->wanted & WANTS_X) || !is_computed(request->weights))
		return;
	flipped = reversed(graph, triga_graph_add_reshape(graph, request->weights, by_tap), 1);
	give(request, 0,
	     host_add_window(graph, HOST_WINOGRAD, &back, TRIGA_INPUTS(request->dy, flipped),
			     NULL));
}

/* With one matrix of weights, it is a convolution of images that have one pixel. */
static void of_matmul(const struct request *request)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(request->node);
	struct window window = {
		.images = extent_of(request->x, 0, rank_of(request->x) - 1),
		.in_channels = dim_of(request->weights, 1),
		.out_channels = dim_of(request->weights, 0),
		.groups = 1,
		.height = ONE_POSITION,
		.width = ONE_POSITION,
	};

	if (rank_of(request->weights) != 2 || !window_is_valid(&window))
		return;
	if (attrs->transpose_b)
		of_weights(request, &window, request->x, request->dy);
	else
		of_weights(request, &window, request->dy, request->x);
}

/* tuned_finish() lets the pool that finds the choices stand for the first. */
static void of_max_pool(const struct request *request, const struct window *window)
{
	const struct triga_value *pooled[2] = { NULL };

	host_add_window(request->graph, HOST_MAX_POOL, window, TRIGA_INPUTS(request->x), pooled);
	give(request, 0,
	     host_add_window(request->graph, HOST_MAX_POOL_GRADIENT, window,
			     TRIGA_INPUTS(request->dy, pooled[1]), NULL));
}

static void of_clip(const struct request *request)
{
	const struct triga_unary_attrs *attrs = triga_node_attrs(request->node);
	struct host_numbers bounds = { .low = lower_bound(attrs), .high = upper_bound(attrs) };

	give(request, 0,
	     host_add(request->graph, HOST_CLIP_GRADIENT, &bounds,
		      TRIGA_INPUTS(result_of(request->node), request->dy), NULL));
}

/* Whether @back, a node or NULL, is the gradient of a clip of @value. */
static bool goes_through_clip(const struct triga_node *back, const struct triga_value *value)
{
	const struct triga_node *clip;

	if (host_op_of(back) != HOST_CLIP_GRADIENT)
		return false;
	clip = triga_value_producer(triga_node_input(back, 0));
	return clip && is_clip(clip) && triga_node_input(clip, 0) == value;
}

static void of_batch_norm(const struct request *request)
{
	const struct triga_node *node = request->node, *back = triga_value_producer(request->dy);
	const struct triga_value *dy = request->dy, *outputs[2] = { NULL };
	struct host_numbers numbers = host_numbers_of(node);

	if (goes_through_clip(back, result_of(node))) {
		numbers.low = host_numbers_of(back).low;
		numbers.high = host_numbers_of(back).high;
		dy = triga_node_input(back, 1);
	}
	host_add(request->graph, HOST_NORM_GRADIENT, &numbers,
		 TRIGA_INPUTS(request->x, triga_node_input(node, NORM_SCALE),
			      triga_node_input(node, NORM_BIAS), triga_node_output(node, 1), dy),
		 outputs);
	give(request, NORM_X, outputs[0]);
	give(request, NORM_BIAS, sliced(request->graph, outputs[1], 0, 0, 1));
	give(request, NORM_SCALE, sliced(request->graph, outputs[1], 0, 1, 2));
}

void tuned_gradients(struct triga_graph *graph, const struct triga_node *node,
		     const struct triga_value *dy, uint32_t wanted,
		     const struct triga_value **gradients)
{
	struct request request = {
		graph,	node,	   triga_node_input(node, 0), triga_node_input(node, 1), dy,
		wanted, gradients,
	};
	struct window window;

	if (triga_value_type(dy) != TRIGA_FLOAT32 || rank_of(dy) < 1 || elements_of(dy) < 1)
		return;
	if (host_op_of(node) == HOST_BATCH_NORM)
		of_batch_norm(&request);
	else if (is_clip(node))
		of_clip(&request);
	else if (triga_node_op(node) == TRIGA_OP_MATMUL)
		of_matmul(&request);
	else if (!window_read(node, &window))
		return;
	else if (triga_node_op(node) == TRIGA_OP_POOL)
		of_max_pool(&request, &window);
	else if (is_depthwise(&window))
		of_depthwise(&request, &window);
	else if (winograd_pays(&window))
		of_winograd(&request, &window);
	else
		of_weights(&request, &window, request.x, dy);
}

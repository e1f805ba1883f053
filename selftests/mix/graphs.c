// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>

#include "graphs.h"
#include "sessions.h"

#define MOST_LAYERS 24
#define MOST_CHANNELS 32
#define SIDE_AXIS 1
#define CHANNEL_AXIS 3

/* Each value is [batch, side, side, channels], and stays near 1 so that 16 bits can hold it. */
struct net {
	struct triga_graph *graph;
	const struct triga_value *values[2 + MOST_LAYERS];
	unsigned int count;
	unsigned int seed;
};

static int roll(struct net *net, unsigned int sides)
{
	return rand_r(&net->seed) % sides;
}

static int64_t dim(const struct triga_value *value, int axis)
{
	return triga_value_shape(value)->dims[axis];
}

static const struct triga_value *weights(struct net *net, const struct triga_shape *shape,
					 int64_t terms)
{
	size_t count = triga_shape_elements(shape);
	float *data = seeded_floats(count, rand_r(&net->seed));
	const struct triga_value *value;

	for (size_t i = 0; i < count; i++)
		data[i] *= sqrtf(3.0f / (float)terms);
	value = triga_graph_add_constant(net->graph, TRIGA_FLOAT32, shape, data, 0);
	free(data);
	return value;
}

static struct triga_window window(struct net *net, const struct triga_value *x, int kernel)
{
	int stride = dim(x, SIDE_AXIS) > 3 && !roll(net, 5) ? 2 : 1, pad = kernel / 2;

	return (struct triga_window){ .strides = { stride, stride },
				      .dilations = { 1, 1 },
				      .before = { pad, pad },
				      .after = { pad, pad } };
}

static const struct triga_value *add_conv(struct net *net, const struct triga_value *x)
{
	int64_t in = dim(x, CHANNEL_AXIS), out = 8 << roll(net, 2);
	int kernel = roll(net, 2) ? 3 : 1;
	struct triga_conv_attrs conv = { 1, window(net, x, kernel) };
	const struct triga_value *filter, *bias;

	if (kernel == 3 && !roll(net, 3)) {
		conv.groups = in;
		out = in;
		in = 1;
	}
	filter = weights(net, TRIGA_SHAPE(out, kernel, kernel, in), in * kernel * kernel);
	bias = roll(net, 3) ? weights(net, TRIGA_SHAPE(out), 12) : NULL;
	return TRIGA_ADD_NODE(net->graph, TRIGA_OP_CONV, &conv, x, filter, bias);
}

static const struct triga_value *add_matmul(struct net *net, const struct triga_value *x)
{
	int64_t in = dim(x, CHANNEL_AXIS), out = 8 << roll(net, 2);
	struct triga_matmul_attrs matmul = { roll(net, 2) };
	const struct triga_value *matrix =
		weights(net, matmul.transpose_b ? TRIGA_SHAPE(out, in) : TRIGA_SHAPE(in, out), in);

	return TRIGA_ADD_NODE(net->graph, TRIGA_OP_MATMUL, &matmul, x, matrix);
}

static const struct triga_value *add_pool(struct net *net, const struct triga_value *x)
{
	struct triga_pool_attrs pool = { .kind = roll(net, 3), .kernel = { 3, 3 } };

	pool.window = window(net, x, 3);
	return TRIGA_ADD_NODE(net->graph, TRIGA_OP_POOL, &pool, x);
}

static const struct triga_value *add_unary(struct net *net, const struct triga_value *x)
{
	static const enum triga_unary kinds[] = { TRIGA_TANH, TRIGA_SIGMOID, TRIGA_NEG, TRIGA_SIN };

	if (roll(net, 2))
		return add_relu(net->graph, x);
	return triga_graph_add_unary(net->graph, kinds[roll(net, LENGTH(kinds))], x);
}

/* A value whose side is that of @x, and its channels too if @alike. It may be @x. */
static const struct triga_value *partner(struct net *net, const struct triga_value *x, bool alike)
{
	for (;;) {
		const struct triga_value *other = net->values[roll(net, net->count)];

		if (dim(other, SIDE_AXIS) == dim(x, SIDE_AXIS) &&
		    (!alike || dim(other, CHANNEL_AXIS) == dim(x, CHANNEL_AXIS)))
			return other;
	}
}

static const struct triga_value *add_binary(struct net *net, const struct triga_value *x)
{
	static const enum triga_binary kinds[] = { TRIGA_ADD, TRIGA_ADD, TRIGA_SUB, TRIGA_MAX };
	const struct triga_value *other = partner(net, x, true);

	return triga_graph_add_binary(net->graph, kinds[roll(net, LENGTH(kinds))], x, other);
}

static const struct triga_value *add_concat_or_slice(struct net *net, const struct triga_value *x)
{
	const struct triga_value *other = partner(net, x, false);
	struct triga_concat_attrs concat = { CHANNEL_AXIS };
	struct triga_graph *graph = net->graph;

	if (dim(x, CHANNEL_AXIS) + dim(other, CHANNEL_AXIS) <= MOST_CHANNELS)
		return TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &concat, x, other);
	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, triga_graph_add_ints(graph, INTS(-8)),
						 triga_graph_add_ints(graph, INTS(MOST_CHANNELS)),
						 triga_graph_add_ints(graph, INTS(CHANNEL_AXIS))),
				    NULL);
}

static const struct triga_value *add_transpose(struct net *net, const struct triga_value *x)
{
	return triga_graph_add_transpose(net->graph, x, (const int32_t[]){ 0, 2, 1, 3 }, 4);
}

static const struct triga_value *add_softmax(struct net *net, const struct triga_value *x)
{
	struct triga_softmax_attrs softmax = { CHANNEL_AXIS };

	return TRIGA_ADD_NODE(net->graph, TRIGA_OP_SOFTMAX, &softmax, x);
}

static const struct triga_value *(*const layers[])(struct net *, const struct triga_value *) = {
	add_conv,
	add_conv,
	add_conv,
	add_matmul,
	add_pool,
	add_unary,
	add_unary,
	add_unary,
	add_binary,
	add_binary,
	add_binary,
	add_matmul,
	add_concat_or_slice,
	add_concat_or_slice,
	add_transpose,
	add_softmax,
};

struct triga_model *random_net(unsigned int seed)
{
	struct net net = { new_graph(), .count = 2, .seed = seed };
	const struct triga_shape *shape = TRIGA_SHAPE(1 + seed % 2, 6, 6, 8);
	char name[16];

	net.values[0] = triga_graph_add_input(net.graph, "x", TRIGA_FLOAT32, shape);
	net.values[1] = triga_graph_add_input(net.graph, "y", TRIGA_FLOAT32, shape);
	for (int left = MOST_LAYERS - roll(&net, MOST_LAYERS - 4); left; left--) {
		int back = roll(&net, 2) ? 0 : roll(&net, net.count < 6 ? net.count : 6);
		const struct triga_value *x = net.values[net.count - 1 - back];

		snprintf(name, sizeof(name), "layer%u", net.count);
		triga_graph_set_origin(net.graph, name, "Op");
		x = layers[roll(&net, LENGTH(layers))](&net, x);
		net.values[net.count++] = triga_graph_name(net.graph, x, name);
		expect_success(triga_graph_status(net.graph));
	}
	for (unsigned int i = 2; i < net.count; i++) {
		if (!triga_value_readers(net.values[i]) || !roll(&net, 8))
			triga_graph_add_output(net.graph, net.values[i]);
	}
	return model_of(net.graph);
}

/* Each node takes the place of one of the strands, which a tree joins at the end. */
struct triga_model *large_model(enum large_form form)
{
	static const struct triga_value *strands[LARGE_NODES];
	size_t width = form == LARGE_CHAIN ? 1 : form == LARGE_WIDE ? LARGE_NODES / 2 : 40;
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(16));
	unsigned int seed = 1;

	for (size_t i = 0; i < width; i++)
		strands[i] = triga_graph_add_unary(graph, TRIGA_SIN, x);
	for (size_t left = LARGE_NODES - (2 * width - 1); left; left--) {
		size_t a = rand_r(&seed) % width, b = rand_r(&seed) % width;

		if (a == b || left % 2)
			strands[a] = triga_graph_add_unary(graph, TRIGA_COS, strands[a]);
		else
			strands[a] =
				triga_graph_add_binary(graph, TRIGA_MIN, strands[a], strands[b]);
	}
	for (size_t i = 0; i < width - 1; i++)
		strands[width + i] = triga_graph_add_binary(graph, TRIGA_MAX, strands[2 * i],
							    strands[2 * i + 1]);
	triga_graph_add_output(graph, strands[2 * width - 2]);
	return model_of(graph);
}

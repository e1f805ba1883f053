// SPDX-License-Identifier: MIT
/*
 * The host ops beside plain loops in double precision, on random shapes. Each model runs on each
 * instruction set, and must give the same bits on any number of threads.
 */
#include <math.h>

#include "sessions.h"
#include "train/tuned/host.h"

#define MOST_TENSORS 8
#define MOST_THREADS 3
#define EPSILON 1e-5F

struct tensor {
	const struct triga_value *value;
	size_t count;
	float *given;
	double *expected, *size; /* of the terms of each sum, for its tolerance */
};

struct trial {
	struct triga_graph *graph;
	struct tensor inputs[MOST_TENSORS], outputs[MOST_TENSORS];
	size_t input_count, output_count;
};

static unsigned int seed;

static int pick(int low, int high)
{
	return low + rand_r(&seed) % (high - low + 1);
}

/* Few, many, or whole vectors. */
static int pick_channels(void)
{
	int kind = pick(0, 3);

	return kind == 0 ? pick(1, 5) : kind == 1 ? 16 * pick(1, 4) : pick(2, 75);
}

static struct tensor *add_input(struct trial *trial, const struct triga_shape *shape)
{
	struct tensor *input = &trial->inputs[trial->input_count];
	char name[] = { (char)('a' + trial->input_count++), 0 };

	input->value = triga_graph_add_input(trial->graph, name, TRIGA_FLOAT32, shape);
	expect_success(triga_graph_status(trial->graph));
	input->count = triga_shape_elements(shape);
	input->given = seeded_floats(input->count, rand_r(&seed));
	return input;
}

static struct tensor *add_output(struct trial *trial, const struct triga_value *value,
				 const struct triga_shape *shape)
{
	struct tensor *output = &trial->outputs[trial->output_count];
	char name[] = { (char)('A' + trial->output_count++), 0 };

	expect_success(triga_graph_status(trial->graph));
	assert_true(triga_shape_equal(triga_value_shape(value), shape));
	add_named_output(trial->graph, value, name);
	output->count = triga_shape_elements(shape);
	output->expected = calloc(output->count, sizeof(double));
	output->size = calloc(output->count, sizeof(double));
	return output;
}

static struct tensor *add_like(struct trial *trial, const struct triga_value *value,
			       const struct tensor *like)
{
	return add_output(trial, value, triga_value_shape(like->value));
}

static void add_term(struct tensor *tensor, size_t at, double term)
{
	tensor->expected[at] += term;
	tensor->size[at] += fabs(term);
}

/* Returns the gradient of the first input, and gives all three. */
static const struct triga_value *go_back(struct trial *trial, const struct triga_value *y,
					 const struct triga_value *dy, uint32_t wanted,
					 const struct triga_value *gradients[3])
{
	memset(gradients, 0, 3 * sizeof(void *));
	tuned_gradients(trial->graph, triga_value_producer(y), dy, wanted, gradients);
	return gradients[0];
}

static void expect_close(const struct tensor *output, const float *actual, size_t index)
{
	for (size_t i = 0; i < output->count; i++) {
		double expected = output->expected[i];

		if (actual[i] != expected && !(isnan(actual[i]) && isnan(expected)) &&
		    !(fabs(actual[i] - expected) <= 4e-6 * output->size[i]))
			fail_msg("%s: element %zu of output %zu is %.9g, not %.9g",
				 getenv("TRIGA_CPU_KERNELS"), i, index, actual[i], expected);
	}
}

/* The run on one thread leaves its outputs in "given", for the others to match. */
static void run_on(struct trial *trial, struct triga_model *model, unsigned int threads)
{
	struct triga_session *session;

	expect_success(triga_session_create(
		model,
		SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.devices = "cpu",
								   .threads = threads,
								   .wait = TRIGA_WAIT_SLEEP)),
		&session));
	for (size_t i = 0; i < trial->input_count; i++)
		feed_floats(session, (char[]){ (char)('a' + i), 0 }, NULL, trial->inputs[i].given,
			    trial->inputs[i].count);
	expect_success(triga_session_run(session));
	for (size_t i = 0; i < trial->output_count; i++) {
		struct tensor *output = &trial->outputs[i];
		size_t bytes = output->count * sizeof(float);
		float *actual = malloc(bytes);

		expect_success(triga_tensor_read(
			triga_session_output(session, (char[]){ (char)('A' + i), 0 }), actual,
			bytes, TRIGA_LAYOUT_DECLARED));
		if (threads == 1)
			expect_close(output, actual, i);
		else
			assert_memory_equal(actual, output->given, bytes);
		free(output->given);
		output->given = actual;
	}
	triga_session_destroy(session);
}

/* Of the nodes that an output needs. */
static size_t count_op(struct triga_model *model, enum host_op op)
{
	const struct triga_graph *graph = triga_model_graph(model);
	bool *needed = calloc(triga_graph_node_count(graph), sizeof(bool));
	const struct triga_node *node, *source;
	size_t count = 0;

	for (size_t i = 0; i < triga_graph_output_count(graph); i++)
		needed[triga_node_index(triga_value_producer(triga_graph_output(graph, i)))] = true;
	for_each_node_reverse(node, graph) {
		if (!needed[triga_node_index(node)])
			continue;
		count += host_op_of(node) == op;
		for (size_t i = 0; i < triga_node_input_count(node); i++) {
			source = triga_value_producer(triga_node_input(node, i));
			if (source)
				needed[triga_node_index(source)] = true;
		}
	}
	free(needed);
	return count;
}

static struct triga_model *finish(struct trial *trial)
{
	struct triga_model *model;

	expect_success(tuned_finish(trial->graph, "trial", &model));
	return model;
}

/* It ends the trial and the model. */
static void check(struct trial *trial, struct triga_model *model)
{
	const struct {
		const char *name;
		bool is_here;
	} sets[] = {
		{ "portable", true },
#if defined(__x86_64__)
		{ "avx2", __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") },
		{ "avx512", __builtin_cpu_supports("avx512vl") },
#elif defined(__aarch64__)
		{ "neon", true },
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(sets) && sets[i].is_here; i++) {
		setenv("TRIGA_CPU_KERNELS", sets[i].name, 1);
		expect_success(tuned_register());
		run_on(trial, model, 1);
		run_on(trial, model, pick(2, MOST_THREADS));
	}
	unsetenv("TRIGA_CPU_KERNELS");
	triga_model_destroy(model);
	for (size_t i = 0; i < MOST_TENSORS; i++) {
		free(trial->inputs[i].given);
		free(trial->outputs[i].given);
		free(trial->outputs[i].expected);
		free(trial->outputs[i].size);
	}
}

/* Two spatial axes, of which a @flat shape leaves out the first. */
struct layer {
	bool flat;
	int images, in, out, groups;
	int sizes[2], kernel[2], stride[2], dilation[2], before[2], after[2];
};

static struct layer pick_layer(int longest)
{
	struct layer layer = { .flat = !pick(0, 5), .images = pick(1, 3), .groups = 1 };
	bool pointwise = !pick(0, 5);

	for (int axis = 0; axis < 2; axis++) {
		bool plain = pointwise || (layer.flat && !axis);
		int span;

		layer.kernel[axis] = plain ? 1 : pick(1, 4);
		layer.stride[axis] = plain ? 1 : pick(1, 3);
		layer.dilation[axis] = plain || pick(0, 2) ? 1 : pick(2, 4);
		layer.before[axis] = plain ? 0 : pick(0, 3);
		layer.after[axis] = plain ? 0 : pick(0, 3);
		span = (layer.kernel[axis] - 1) * layer.dilation[axis] + 1;
		layer.sizes[axis] =
			most(pick(1, longest), span - layer.before[axis] - layer.after[axis]);
	}
	if (layer.flat)
		layer.sizes[0] = 1;
	return layer;
}

static struct triga_shape shape_of(const struct layer *layer, int first, const int sizes[2],
				   int last)
{
	return layer->flat ? *TRIGA_SHAPE(first, sizes[1], last) :
			     *TRIGA_SHAPE(first, sizes[0], sizes[1], last);
}

static struct triga_window window_of(const struct layer *layer)
{
	struct triga_window window = { 0 };

	for (int axis = layer->flat; axis < 2; axis++) {
		window.strides[axis - layer->flat] = layer->stride[axis];
		window.dilations[axis - layer->flat] = layer->dilation[axis];
		window.before[axis - layer->flat] = layer->before[axis];
		window.after[axis - layer->flat] = layer->after[axis];
	}
	return window;
}

/* The input's pixel that a @tap of the output's @pixel reads; -1 in the padding. */
static long source_of(const struct layer *layer, const struct triga_value *y, long pixel, int tap)
{
	const int64_t *dims = triga_value_shape(y)->dims;
	long height = layer->flat ? 1 : dims[1], width = dims[2 - layer->flat];
	long places[] = { pixel / width % height, pixel % width }, source = pixel / width / height;
	int taps[] = { tap / layer->kernel[1], tap % layer->kernel[1] };

	for (int axis = 0; axis < 2; axis++) {
		long at = places[axis] * layer->stride[axis] + taps[axis] * layer->dilation[axis] -
			  layer->before[axis];

		if (at < 0 || at >= layer->sizes[axis])
			return -1;
		source = source * layer->sizes[axis] + at;
	}
	return source;
}

struct conv {
	const struct triga_value *result;
	struct tensor *x, *weights, *bias, *dy;
	struct tensor *y, *dx, *dweights; /* the first two only if host ops find them */
};

static void convolve(const struct layer *layer, const struct conv *conv)
{
	int taps = layer->kernel[0] * layer->kernel[1], depth = layer->in / layer->groups;

	for (size_t at = 0; at < conv->dy->count; at++) {
		int out = at % layer->out, first = out / (layer->out / layer->groups) * depth;
		double dy = conv->dy->given[at];

		if (conv->y && conv->bias)
			add_term(conv->y, at, conv->bias->given[out]);
		for (int tap = 0; tap < taps; tap++) {
			long source = source_of(layer, conv->result, at / layer->out, tap);

			for (int in = 0; source >= 0 && in < depth; in++) {
				size_t x = source * layer->in + first + in;
				size_t weight = (out * taps + tap) * depth + in;

				add_term(conv->dweights, weight, dy * conv->x->given[x]);
				if (!conv->y)
					continue;
				add_term(conv->y, at,
					 (double)conv->x->given[x] * conv->weights->given[weight]);
				add_term(conv->dx, x, dy * conv->weights->given[weight]);
			}
		}
	}
}

/* In Winograd's tiles the errors of one number reach its neighbours, even one without terms. */
static void share_sizes(struct tensor *tensor)
{
	double largest = 0;

	for (size_t i = 0; i < tensor->count; i++)
		largest = fmax(largest, tensor->size[i]);
	for (size_t i = 0; i < tensor->count; i++)
		tensor->size[i] = largest / 4;
}

/* @forward is the op that it should get, if any. */
static void try_conv(const struct layer *layer, enum host_op forward)
{
	struct triga_shape image = shape_of(layer, layer->images, layer->sizes, layer->in);
	struct triga_shape kernel =
		shape_of(layer, layer->out, layer->kernel, layer->in / layer->groups);
	struct triga_conv_attrs attrs = { layer->groups, window_of(layer) };
	struct trial trial = { new_graph() };
	const struct triga_value *gradients[3];
	struct triga_model *model;
	struct conv conv = { 0 };

	conv.x = add_input(&trial, &image);
	conv.weights = add_input(&trial, &kernel);
	conv.bias = pick(0, 1) ? add_input(&trial, TRIGA_SHAPE(layer->out)) : NULL;
	conv.result = TRIGA_ADD_NODE(trial.graph, TRIGA_OP_CONV, &attrs, conv.x->value,
				     conv.weights->value, conv.bias ? conv.bias->value : NULL);
	conv.dy = add_input(&trial, triga_value_shape(conv.result));
	go_back(&trial, conv.result, conv.dy->value, 3, gradients);
	conv.dweights = add_like(&trial, gradients[1], conv.weights);
	if (forward) {
		conv.y = add_like(&trial, conv.result, conv.dy);
		conv.dx = add_like(&trial, gradients[0], conv.x);
	}
	convolve(layer, &conv);
	for (size_t i = 0; forward == HOST_WINOGRAD && i < trial.output_count; i++)
		share_sizes(&trial.outputs[i]);
	model = finish(&trial);
	assert_int_equal(count_op(model, HOST_DEPTHWISE), forward == HOST_DEPTHWISE);
	assert_int_equal(count_op(model, HOST_WINOGRAD), forward == HOST_WINOGRAD ? 2 : 0);
	check(&trial, model);
}

static void the_weights_of_a_conv_get_their_gradient(void **state)
{
	for (int i = 0; i < 60; i++) {
		struct layer layer = pick_layer(10);

		layer.groups = pick(0, 2) ? 1 : pick(2, 3);
		layer.in = layer.groups * (int)divide_up(pick_channels(), layer.groups);
		layer.out = layer.groups * pick(1, 14);
		try_conv(&layer, HOST_NONE);
	}
}

static void a_large_gradient_is_cut_into_blocks_and_slices(void **state)
{
	static const struct layer layers[] = {
		{ false, 2, 3, 7, 1, { 45, 50 }, { 3, 3 }, { 1, 1 }, { 1, 1 }, { 1, 1 }, { 1, 1 } },
		{ false, 3, 6, 4, 2, { 40, 31 }, { 1, 1 }, { 1, 1 }, { 1, 1 } },
		{ false, 1, 70, 261, 1, { 3, 4 }, { 2, 2 }, { 1, 1 }, { 1, 1 } },
		{ false,
		  2,
		  21,
		  21,
		  21,
		  { 37, 41 },
		  { 3, 3 },
		  { 1, 2 },
		  { 1, 1 },
		  { 1, 1 },
		  { 1, 1 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(layers); i++)
		try_conv(&layers[i], layers[i].groups == layers[i].in ? HOST_DEPTHWISE : HOST_NONE);
}

static void a_depthwise_conv_goes_forward_and_back(void **state)
{
	for (int i = 0; i < 60; i++) {
		struct layer layer = pick_layer(i % 4 ? 12 : 30);

		layer.groups = most(2, pick_channels());
		layer.in = layer.groups;
		layer.out = layer.groups;
		try_conv(&layer, HOST_DEPTHWISE);
	}
}

static void a_wide_3x3_conv_goes_forward_and_back_by_winograd(void **state)
{
	/* The last has so many tiles that they take two rounds. */
	static const struct layer layers[] = {
		{ false,
		  4,
		  64,
		  80,
		  1,
		  { 9, 14 },
		  { 3, 3 },
		  { 1, 1 },
		  { 1, 1 },
		  { 1, 1 },
		  { 1, 1 } },
		{ false,
		  12,
		  80,
		  64,
		  1,
		  { 7, 3 },
		  { 3, 3 },
		  { 1, 1 },
		  { 1, 1 },
		  { 0, 2 },
		  { 1, 3 } },
		{ false,
		  59,
		  64,
		  64,
		  1,
		  { 5, 5 },
		  { 3, 3 },
		  { 1, 1 },
		  { 1, 1 },
		  { 2, 0 },
		  { 0, 2 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(layers); i++)
		try_conv(&layers[i], HOST_WINOGRAD);
}

static void the_weights_of_a_matmul_get_their_gradient(void **state)
{
	for (int i = 0; i < 12; i++) {
		int rows = pick(1, 60), depth = pick_channels(), columns = pick_channels();
		struct triga_matmul_attrs attrs = { .transpose_b = i % 2 };
		struct trial trial = { new_graph() };
		struct tensor *a = add_input(&trial, TRIGA_SHAPE(2, rows, depth));
		struct tensor *b = add_input(&trial, i % 2 ? TRIGA_SHAPE(columns, depth) :
							     TRIGA_SHAPE(depth, columns));
		struct tensor *dy = add_input(&trial, TRIGA_SHAPE(2, rows, columns)), *db;
		const struct triga_value *gradients[3];

		go_back(&trial,
			TRIGA_ADD_NODE(trial.graph, TRIGA_OP_MATMUL, &attrs, a->value, b->value),
			dy->value, 2, gradients);
		db = add_like(&trial, gradients[1], b);
		for (size_t at = 0; at < dy->count; at++) {
			for (size_t k = 0, column = at % columns; k < (size_t)depth; k++)
				add_term(db, i % 2 ? column * depth + k : k * columns + column,
					 (double)dy->given[at] *
						 a->given[at / columns * depth + k]);
		}
		check(&trial, finish(&trial));
	}
}

static void pool(const struct layer *layer, const struct triga_value *result,
		 const struct tensor *x, const struct tensor *dy, struct tensor *y,
		 struct tensor *dx)
{
	for (size_t at = 0; at < y->count; at++) {
		long best = -1;

		for (int tap = 0; tap < layer->kernel[0] * layer->kernel[1]; tap++) {
			long pixel = source_of(layer, result, at / layer->in, tap);
			long next = pixel * layer->in + at % layer->in;

			if (pixel >= 0 && (best < 0 || x->given[next] > x->given[best] ||
					   (isnan(x->given[next]) && !isnan(x->given[best]))))
				best = next;
		}
		y->expected[at] = best < 0 ? -INFINITY : x->given[best];
		if (best >= 0)
			add_term(dx, best, dy->given[at]);
	}
}

static void a_max_pool_sends_its_gradient_to_the_first_maximum(void **state)
{
	static const float ties[] = { 0, 0, 0, 0.5F, 0.5F, -INFINITY, -INFINITY, INFINITY, NAN };

	for (int i = 0; i < 50; i++) {
		struct layer layer = pick_layer(i % 4 ? 12 : 30);
		struct triga_pool_attrs attrs = { .ceil = pick(0, 1), .window = window_of(&layer) };
		const struct triga_value *result, *gradients[3];
		struct trial trial = { new_graph() };
		struct tensor *x, *dy, *y, *dx;
		struct triga_model *model;
		struct triga_shape shape;

		layer.in = pick_channels();
		shape = shape_of(&layer, layer.images, layer.sizes, layer.in);
		x = add_input(&trial, &shape);
		for (size_t at = 0; at < x->count; at += pick(1, 3))
			x->given[at] = ties[pick(0, ARRAY_SIZE(ties) - 1)];
		memcpy(attrs.kernel, layer.kernel + layer.flat, (2 - layer.flat) * sizeof(int));
		result = TRIGA_ADD_NODE(trial.graph, TRIGA_OP_POOL, &attrs, x->value);
		dy = add_input(&trial, triga_value_shape(result));
		dx = add_like(&trial, go_back(&trial, result, dy->value, 1, gradients), x);
		y = add_like(&trial, result, dy);
		pool(&layer, result, x, dy, y, dx);
		model = finish(&trial);
		assert_int_equal(count_op(model, HOST_MAX_POOL), 1);
		check(&trial, model);
	}
}

static const struct triga_value *add_clip(struct trial *trial, const struct triga_value *x,
					  const float bounds[2])
{
	struct triga_unary_attrs attrs = { TRIGA_CLIP, bounds[0], bounds[1] };

	return TRIGA_ADD_NODE(trial->graph, TRIGA_OP_UNARY, &attrs, x);
}

static void a_clip_passes_its_gradient_between_the_bounds(void **state)
{
	static const float bounds[] = { -0.25F, 0.5F };

	for (int i = 0; i < 8; i++) {
		const struct triga_shape *shape =
			TRIGA_SHAPE(i % 2 ? pick(1, 40) : pick(16000, 50000));
		struct trial trial = { new_graph() };
		struct tensor *x = add_input(&trial, shape), *dy = add_input(&trial, shape), *dx;
		const struct triga_value *y = add_clip(&trial, x->value, bounds), *gradients[3];

		dx = add_like(&trial, go_back(&trial, y, dy->value, 1, gradients), x);
		for (size_t at = 0; at < x->count; at++) {
			if (x->given[at] > bounds[0] && x->given[at] < bounds[1])
				dx->expected[at] = dy->given[at];
		}
		check(&trial, finish(&trial));
	}
}

struct batch {
	size_t rows, channels;
	float bounds[2];
	struct tensor *x, *scale, *bias, *residual, *dy;
	struct tensor *y, *statistics, *dx, *dscale, *dbias;
};

/* Rounding decides whether a number at a bound is inside, so such a one gets no dy. */
static double forward_and_gradient(const struct batch *batch, size_t at, double normal, double size)
{
	size_t channel = at % batch->channels;
	double y = normal * batch->scale->given[channel] + batch->bias->given[channel] +
		   (batch->residual ? batch->residual->given[at] : 0);

	batch->y->expected[at] = fmin(fmax(y, batch->bounds[0]), batch->bounds[1]);
	batch->y->size[at] = size + 2;
	if (fmin(fabs(y - batch->bounds[0]), fabs(y - batch->bounds[1])) < 1e-5 * (size + 2))
		batch->dy->given[at] = 0;
	return y > batch->bounds[0] && y < batch->bounds[1] ? batch->dy->given[at] : 0;
}

static void normalise_channel(const struct batch *batch, size_t channel)
{
	double mean = 0, variance = 0, rows = (double)batch->rows, deviation, size;
	size_t count = batch->x->count, step = batch->channels;
	const float *x = batch->x->given;

	for (size_t at = channel; at < count; at += step)
		mean += x[at] / rows;
	for (size_t at = channel; at < count; at += step)
		variance += (x[at] - mean) * (x[at] - mean) / rows;
	add_term(batch->statistics, channel, mean);
	batch->statistics->size[channel] = 1 + fabs(mean) / 30;
	add_term(batch->statistics, step + channel, variance);
	batch->statistics->size[step + channel] += 1e-12;
	deviation = sqrt(variance + EPSILON);
	/* That of a normalised number, with the rounding of the mean to a float. */
	size = (1 + fabs(mean) / 30) / deviation;
	for (size_t at = channel; at < count; at += step) {
		double normal = (x[at] - mean) / deviation;

		batch->dx->expected[at] = forward_and_gradient(batch, at, normal, size);
		add_term(batch->dbias, channel, batch->dx->expected[at]);
		batch->dscale->expected[channel] += batch->dx->expected[at] * normal;
		batch->dscale->size[channel] += fabs(batch->dx->expected[at]) * size;
	}
	for (size_t at = channel; at < count; at += step) {
		double normal = (x[at] - mean) / deviation;
		double pull =
			batch->dbias->expected[channel] + normal * batch->dscale->expected[channel];

		batch->dx->expected[at] -= pull / rows;
		batch->dx->expected[at] *= batch->scale->given[channel] / deviation;
		batch->dx->size[at] = (2 + size) / deviation;
	}
}

/* With an @offset, a variance from the sums of x and its squares would have no true digit. */
static void try_norm(size_t rows, size_t channels, bool adds, bool clips, float offset)
{
	struct batch batch = { rows, channels, { -INFINITY, INFINITY } };
	const struct triga_value *normal, *y, *dy, *statistics, *gradients[3];
	const struct triga_shape *shape = TRIGA_SHAPE(1, rows, channels);
	struct trial trial = { new_graph() };
	struct triga_model *model;

	batch.x = add_input(&trial, shape);
	for (size_t at = 0; at < batch.x->count; at++)
		batch.x->given[at] += offset;
	batch.scale = add_input(&trial, TRIGA_SHAPE(channels));
	batch.bias = add_input(&trial, TRIGA_SHAPE(channels));
	batch.residual = adds ? add_input(&trial, shape) : NULL;
	batch.dy = add_input(&trial, shape);
	normal = tuned_batch_norm(trial.graph, batch.x->value, batch.scale->value,
				  batch.bias->value, EPSILON, &statistics);
	y = adds ? triga_graph_add_binary(trial.graph, TRIGA_ADD, batch.residual->value, normal) :
		   normal;
	dy = batch.dy->value;
	if (clips) {
		batch.bounds[0] = 0;
		batch.bounds[1] = pick(0, 1) ? INFINITY : 0.75F;
		y = add_clip(&trial, y, batch.bounds);
		dy = go_back(&trial, y, dy, 1, gradients);
	}
	batch.dx = add_like(&trial, go_back(&trial, normal, dy, 7, gradients), batch.x);
	batch.dscale = add_like(&trial, gradients[1], batch.scale);
	batch.dbias = add_like(&trial, gradients[2], batch.bias);
	batch.y = add_like(&trial, y, batch.x);
	batch.statistics = add_output(&trial, statistics, TRIGA_SHAPE(2, channels));
	for (size_t channel = 0; channel < channels; channel++)
		normalise_channel(&batch, channel);
	model = finish(&trial);
	assert_int_equal(count_op(model, HOST_NORMALISE), 1);
	assert_int_equal(count_op(model, HOST_CLIP_GRADIENT), clips && adds);
	check(&trial, model);
}

static void a_batch_norm_goes_forward_and_back_with_its_neighbours(void **state)
{
	for (int i = 0; i < 40; i++)
		try_norm(i % 5 ? pick(1, 60) : pick(300, 1500), pick_channels(), i & 1, i & 2, 0);
}

static void a_large_mean_leaves_the_variance_alone(void **state)
{
	try_norm(20011, 3, false, true, 3000);
	try_norm(77, 19, false, false, -3000);
}

static void a_batch_norm_that_others_read_keeps_its_own_result(void **state)
{
	static const float x[] = { 1, 3 }, bounds[] = { 0.5F, INFINITY };
	const struct triga_value *normal, *statistics, *one;
	struct trial trial = { new_graph() };
	struct tensor *input = add_input(&trial, TRIGA_SHAPE(2, 1)), *plain, *clipped;

	memcpy(input->given, x, sizeof(x));
	one = triga_graph_add_constant(trial.graph, TRIGA_FLOAT32, TRIGA_SHAPE(1), x, 0);
	normal = tuned_batch_norm(trial.graph, input->value, one, one, 0, &statistics);
	clipped = add_like(&trial, add_clip(&trial, normal, bounds), input);
	plain = add_like(&trial, normal, input);
	plain->expected[1] = 2;
	clipped->expected[0] = 0.5;
	clipped->expected[1] = 2;
	check(&trial, finish(&trial));
}

static void a_batch_norm_of_constants_is_computed_at_once(void **state)
{
	static const float x[] = { 1, 3 };
	struct triga_graph *graph = new_graph();
	const struct triga_value *statistics, *normal;
	const struct triga_value *one =
		triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(1), x, 0);

	normal = tuned_batch_norm(
		graph, triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(2, 1), x, 0), one,
		one, 0, &statistics);
	assert_true(floats_are_close(triga_value_peek(normal), FLOATS(0, 2)));
	assert_true(floats_are_close(triga_value_peek(statistics), FLOATS(2, 1)));
	triga_graph_destroy(graph);
}

static void expect_refusal(enum host_op op, const struct window *window, int64_t rows,
			   const char *text)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(rows, 1, 1, 2));
	const struct triga_value *first =
		window ? triga_graph_add_ints(graph, (const int64_t *)window,
					      sizeof(*window) / sizeof(int64_t)) :
			 x;

	host_add(graph, op, NULL, TRIGA_INPUTS(first, x, x), NULL);
	expect_failure(triga_graph_status(graph), -EINVAL, text);
	triga_graph_destroy(graph);
}

static void inputs_that_do_not_fit_are_refused(void **state)
{
	struct window window = { 3, 2, 2, 1, ONE_POSITION, ONE_POSITION };

	expect_refusal(HOST_BATCH_NORM, NULL, 3, "input 1 has the wrong type or shape");
	expect_refusal(HOST_BATCH_NORM, NULL, 0, "input 0 must be static, and not empty");
	expect_refusal(HOST_WEIGHTS_GRADIENT, NULL, 3, "input 0 must be the sizes of a window");
	expect_refusal(HOST_WEIGHTS_GRADIENT, &window, 2, "input 1 has the wrong type or shape");
	expect_refusal(HOST_WINOGRAD, &window, 3, "input 0 must be the sizes of a window");
	window.width.stride = 0;
	expect_refusal(HOST_WEIGHTS_GRADIENT, &window, 3, "input 0 must be the sizes of a window");
}

static int start(void **state)
{
	seed = 1;
	return tuned_register();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_weights_of_a_conv_get_their_gradient),
		cmocka_unit_test(a_large_gradient_is_cut_into_blocks_and_slices),
		cmocka_unit_test(a_depthwise_conv_goes_forward_and_back),
		cmocka_unit_test(a_wide_3x3_conv_goes_forward_and_back_by_winograd),
		cmocka_unit_test(the_weights_of_a_matmul_get_their_gradient),
		cmocka_unit_test(a_max_pool_sends_its_gradient_to_the_first_maximum),
		cmocka_unit_test(a_clip_passes_its_gradient_between_the_bounds),
		cmocka_unit_test(a_batch_norm_goes_forward_and_back_with_its_neighbours),
		cmocka_unit_test(a_large_mean_leaves_the_variance_alone),
		cmocka_unit_test(a_batch_norm_that_others_read_keeps_its_own_result),
		cmocka_unit_test(a_batch_norm_of_constants_is_computed_at_once),
		cmocka_unit_test(inputs_that_do_not_fit_are_refused),
	};

	return cmocka_run_group_tests(tests, start, NULL);
}

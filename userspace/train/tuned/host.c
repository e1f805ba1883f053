// SPDX-License-Identifier: MIT
/* The table of host ops. Once they are registered any model can name them, so all is checked. */
#include <pthread.h>
#include <stdio.h>

#include <triga/custom.h>

#include "../formula.h"
#include "host.h"

#define WINDOW_NUMBERS (sizeof(struct window) / sizeof(int64_t))

/* What decides a tensor's shape is the first input: a window, or else a tensor with channels. */
enum role {
	ABSENT,
	LIKE_FIRST,
	CHANNELS,
	TWO_ROWS,
	WINDOW,
	SOURCE,
	RESULT,
	WEIGHTS,
	WEIGHTS_BY_INPUT,
	TAPS,
	BIAS,
	WINOGRAD_ROOM,
};

static const struct host_entry {
	const char *name;
	int (*run)(const struct host_call *call);
	enum role inputs[MOST_HOST_INPUTS], outputs[2];
	bool last_is_optional;
} entries[HOST_OPS] = {
	[HOST_BATCH_NORM] = { "train:batch_norm",
			      run_batch_norm,
			      { LIKE_FIRST, CHANNELS, CHANNELS },
			      { LIKE_FIRST, TWO_ROWS } },
	[HOST_STATISTICS] = { "train:statistics", run_statistics, { LIKE_FIRST }, { TWO_ROWS } },
	[HOST_NORMALISE] = { "train:normalise",
			     run_normalise,
			     { LIKE_FIRST, CHANNELS, CHANNELS, TWO_ROWS, LIKE_FIRST },
			     { LIKE_FIRST },
			     true },
	[HOST_NORM_GRADIENT] = { "train:norm_gradient",
				 run_norm_gradient,
				 { LIKE_FIRST, CHANNELS, CHANNELS, TWO_ROWS, LIKE_FIRST },
				 { LIKE_FIRST, TWO_ROWS } },
	[HOST_CLIP_GRADIENT] = { "train:clip_gradient",
				 run_clip_gradient,
				 { LIKE_FIRST, LIKE_FIRST },
				 { LIKE_FIRST } },
	[HOST_WEIGHTS_GRADIENT] = { "train:weights_gradient",
				    run_weights_gradient,
				    { WINDOW, SOURCE, RESULT },
				    { WEIGHTS } },
	[HOST_WINOGRAD] = { "train:winograd",
			    run_winograd,
			    { WINDOW, SOURCE, WEIGHTS_BY_INPUT },
			    { RESULT, WINOGRAD_ROOM } },
	[HOST_WINOGRAD_WEIGHTS_GRADIENT] = { "train:winograd_weights_gradient",
					     run_winograd_weights_gradient,
					     { WINDOW, SOURCE, RESULT },
					     { WEIGHTS, WINOGRAD_ROOM } },
	[HOST_DEPTHWISE] = { "train:depthwise",
			     run_depthwise,
			     { WINDOW, SOURCE, TAPS, BIAS },
			     { RESULT },
			     true },
	[HOST_DEPTHWISE_GRADIENT] = { "train:depthwise_gradient",
				      run_depthwise_gradient,
				      { WINDOW, RESULT, TAPS },
				      { SOURCE } },
	[HOST_DEPTHWISE_WEIGHTS_GRADIENT] = { "train:depthwise_weights_gradient",
					      run_depthwise_weights_gradient,
					      { WINDOW, SOURCE, RESULT },
					      { TAPS } },
	[HOST_MAX_POOL] = { "train:max_pool",
			    run_max_pool,
			    { WINDOW, SOURCE },
			    { RESULT, RESULT } },
	[HOST_MAX_POOL_GRADIENT] = { "train:max_pool_gradient",
				     run_max_pool_gradient,
				     { WINDOW, RESULT, RESULT },
				     { SOURCE } },
};

static const struct tuned_kernels *_Atomic chosen_kernels;

static struct triga_shape shape_for(enum role role, const struct triga_value *first,
				    const struct window *window)
{
	const struct extent *height = &window->height, *width = &window->width;

	switch (role) {
	case CHANNELS:
		return *TRIGA_SHAPE(dim_of(first, -1));
	case TWO_ROWS:
		return *TRIGA_SHAPE(2, dim_of(first, -1));
	case SOURCE:
		return *TRIGA_SHAPE(window->images, height->in, width->in, window->in_channels);
	case RESULT:
		return *TRIGA_SHAPE(window->images, height->out, width->out, window->out_channels);
	case WEIGHTS:
		return *TRIGA_SHAPE(window->out_channels, height->kernel, width->kernel,
				    window->in_channels / window->groups);
	case WEIGHTS_BY_INPUT:
		return *TRIGA_SHAPE(window->in_channels, height->kernel, width->kernel,
				    window->out_channels);
	case WINOGRAD_ROOM:
		return *TRIGA_SHAPE(winograd_floats(window));
	case TAPS:
		return *TRIGA_SHAPE(taps_of(window), window->in_channels);
	case BIAS:
		return *TRIGA_SHAPE(window->out_channels);
	default:
		return *triga_value_shape(first);
	}
}

static bool takes_first(const struct host_entry *entry, const struct triga_value *first,
			struct window *window)
{
	int64_t numbers[WINDOW_NUMBERS];

	if (entry->inputs[0] != WINDOW)
		return rank_of(first) > 0 && elements_of(first) > 0;
	if (triga_value_ints(first, numbers, WINDOW_NUMBERS) != (int)WINDOW_NUMBERS ||
	    triga_value_type(first) != TRIGA_INT64)
		return false;
	memcpy(window, numbers, sizeof(*window));
	if (!window_is_valid(window))
		return false;
	if (entry->outputs[1] == WINOGRAD_ROOM)
		return suits_winograd(window);
	return entry->outputs[0] == WEIGHTS || window->in_channels == window->out_channels;
}

static int infer(void *user, const struct triga_node *node, enum triga_type *types,
		 struct triga_shape *shapes)
{
	const struct triga_value *first = triga_node_input(node, 0);
	const struct host_entry *entry = user;
	struct window window = { .groups = 1 };

	if (!first || !takes_first(entry, first, &window))
		return triga_fail(-EINVAL, "input 0 must be %s",
				  entry->inputs[0] == WINDOW ? "the sizes of a window" :
							       "static, and not empty or a scalar");
	for (size_t i = entry->inputs[0] == WINDOW; i < MOST_HOST_INPUTS && entry->inputs[i]; i++) {
		struct triga_shape shape = shape_for(entry->inputs[i], first, &window);
		const struct triga_value *input = triga_node_input(node, i);
		bool is_last = i + 1 == MOST_HOST_INPUTS || !entry->inputs[i + 1];

		if (!input && is_last && entry->last_is_optional)
			break;
		if (triga_value_type(input) != TRIGA_FLOAT32 ||
		    !triga_shape_equal(triga_value_shape(input), &shape))
			return triga_fail(-EINVAL, "input %zu has the wrong type or shape", i);
	}
	for (size_t i = 0; i < triga_node_output_count(node); i++) {
		types[i] = TRIGA_FLOAT32;
		shapes[i] = shape_for(entry->outputs[i], first, &window);
	}
	return 0;
}

static int run(void *user, const struct triga_node *node, const void *const *inputs,
	       void *const *outputs)
{
	struct host_call call = { .kernels = chosen_kernels, .node = node };
	const struct host_entry *entry = user;

	for (size_t i = 0; i < MOST_HOST_INPUTS && entry->inputs[i]; i++)
		call.inputs[i] = triga_node_input(node, i) ? inputs[i] : NULL;
	for (size_t i = 0; i < triga_node_output_count(node); i++)
		call.outputs[i] = outputs[i];
	if (entry->inputs[0] == WINDOW)
		memcpy(&call.window, inputs[0], sizeof(call.window));
	return entry->run(&call);
}

/* The CPU is the first device, and its set the first of its features. */
static int choose_kernels(void)
{
	static const struct {
		const char *word;
		const struct tuned_kernels *kernels;
	} sets[] = {
#if defined(__x86_64__)
		{ "avx512 ", &tuned_kernels_avx512 },
		{ "avx2 ", &tuned_kernels_avx2 },
#elif defined(__aarch64__)
		{ "neon ", &tuned_kernels_neon },
#endif
		{ "", &tuned_kernels_portable },
	};
	struct triga_device_info cpu = { .size = sizeof(cpu) };
	int err = triga_device_query(0, &cpu);
	size_t set = 0;

	if (err)
		return err;
	while (strncmp(cpu.features, sets[set].word, strlen(sets[set].word)) != 0)
		set++;
	chosen_kernels = sets[set].kernels;
	return 0;
}

int tuned_register(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static enum host_op next = HOST_NONE + 1;
	int err = choose_kernels();

	pthread_mutex_lock(&lock);
	while (!err && next < HOST_OPS) {
		const struct host_entry *entry = &entries[next];

		err = triga_custom_op_register(TRIGA_OPTIONS(
			triga_custom_op, .name = entry->name, .user = (void *)entry,
			.output_count = entry->outputs[1] ? 2 : 1, .infer = infer, .run = run));
		next += !err;
	}
	pthread_mutex_unlock(&lock);
	return err;
}

enum host_op host_op_of(const struct triga_node *node)
{
	const struct triga_host_attrs *attrs;

	if (!node || triga_node_op(node) != TRIGA_OP_HOST)
		return HOST_NONE;
	attrs = triga_node_attrs(node);
	for (enum host_op op = HOST_NONE + 1; op < HOST_OPS; op++) {
		if (!strcmp(attrs->function, entries[op].name))
			return op;
	}
	return HOST_NONE;
}

struct host_numbers host_numbers_of(const struct triga_node *node)
{
	const struct triga_host_attrs *attrs = triga_node_attrs(node);

	return (struct host_numbers){ attrs->floats[0], attrs->floats[1], attrs->floats[2] };
}

const struct triga_value *host_add(struct triga_graph *graph, enum host_op op,
				   const struct host_numbers *numbers,
				   const struct triga_value *const *inputs, size_t count,
				   const struct triga_value **outputs)
{
	struct triga_host_attrs attrs = { 0 };

	snprintf(attrs.function, sizeof(attrs.function), "%s", entries[op].name);
	if (numbers)
		memcpy(attrs.floats, numbers, sizeof(*numbers));
	return triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs, count,
				    outputs);
}

const struct triga_value *host_add_window(struct triga_graph *graph, enum host_op op,
					  const struct window *window,
					  const struct triga_value *const *inputs, size_t count,
					  const struct triga_value **outputs)
{
	const struct triga_value *all[MOST_HOST_INPUTS] = {
		triga_graph_add_constant(graph, TRIGA_INT64, TRIGA_SHAPE(WINDOW_NUMBERS), window,
					 0),
	};

	for (size_t i = 0; i < count; i++) {
		struct triga_shape shape = shape_for(entries[op].inputs[i + 1], NULL, window);

		all[i + 1] = inputs[i];
		if (inputs[i] && !triga_shape_equal(triga_value_shape(inputs[i]), &shape))
			all[i + 1] = triga_graph_add_reshape(graph, inputs[i], &shape);
	}
	return host_add(graph, op, NULL, all, count + 1, outputs);
}

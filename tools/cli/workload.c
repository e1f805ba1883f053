// SPDX-License-Identifier: MIT
/* Opening a model and a session, and finding the input that each -i and --shape means. */
#include <stdlib.h>
#include <unistd.h>

#include "workload.h"

/* One -i. @value is NULL if it has no name. */
struct source {
	const struct triga_value *value;
	const char *path;
};

static int fail_listing_inputs(const struct triga_graph *graph)
{
	size_t count = triga_graph_input_count(graph);

	fail_more("; the model has %s", count == 0 ? "no inputs" : count == 1 ? "input" : "inputs");
	for (size_t i = 0; i < count; i++)
		fail_more("%s \"%s\"", i ? "," : "", triga_value_name(triga_graph_input(graph, i)));
	return -EINVAL;
}

/*
 * Both a name and a path may hold '=', so try each: the first that has a tensor
 * before it and a file after it wins. Failing that, the whole may be a file.
 */
static int split_source(const struct triga_graph *graph, const char *text, struct source *source)
{
	char *name = strdup(text);

	if (!name)
		return fail_no_memory();
	*source = (struct source){ .path = text };
	for (char *equals = strchr(name, '='); equals; equals = strchr(equals + 1, '=')) {
		struct source split = { .path = text + (equals - name) + 1 };
		bool exists = !access(split.path, F_OK);

		*equals = '\0';
		split.value = triga_graph_look_up(graph, name);
		*equals = '=';
		if (split.value && (exists || access(text, F_OK)))
			*source = split;
		if (split.value && exists)
			break;
	}
	free(name);
	if (source->value || !strchr(text, '=') || !access(text, F_OK))
		return 0;
	triga_fail(-ENOENT, "-i %s: there is no such file, and no tensor is called \"%.*s\"", text,
		   (int)strcspn(text, "="), text);
	return fail_listing_inputs(graph);
}

static bool is_model_input(const struct triga_graph *graph, const struct triga_value *value)
{
	for (size_t i = 0; i < triga_graph_input_count(graph); i++) {
		if (triga_graph_input(graph, i) == value)
			return true;
	}
	return false;
}

/* For the name of an input with attached preprocessing, the first plane of its frames. */
static const struct triga_value *follow_to_frame(const struct triga_model *model,
						 const struct triga_value *value)
{
	const struct triga_value *plane;

	for (size_t i = 0; value && (plane = triga_graph_input(triga_model_graph(model), i)); i++) {
		char *input = images_input_of_plane(model, triga_value_name(plane));
		bool found = input && !strcmp(input, triga_value_name(value));

		free(input);
		if (found)
			return plane;
	}
	return value;
}

static int split_sources(struct workload *workload, struct source *sources)
{
	const struct triga_graph *graph = triga_model_graph(workload->model);
	const struct words *inputs = &workload->args->inputs;
	size_t inner_count = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		int err = split_source(graph, inputs->items[i], &sources[i]);
		const struct triga_value *value =
			follow_to_frame(workload->model, sources[i].value);

		if (err)
			return err;
		sources[i].value = value;
		for (size_t earlier = 0; value && earlier < i; earlier++) {
			if (sources[earlier].value == value)
				return triga_fail(-EINVAL, "input \"%s\" is given twice",
						  triga_value_name(value));
		}
		if (value && !is_model_input(graph, value))
			workload->inner_names[inner_count++] = triga_value_name(value);
	}
	return 0;
}

static int create_session(struct workload *workload)
{
	const struct args *args = workload->args;
	struct triga_session_options options = args->session;
	int err;

	options.runtime_options = &args->runtime;
	options.inputs = workload->inner_names[0] ? workload->inner_names : NULL;
	options.outputs = args->outputs.items;
	if (args->in_flight <= 1)
		return triga_session_create(workload->model, &options, &workload->session);
	err = triga_stream_create(workload->model,
				  TRIGA_OPTIONS(triga_stream_options, .session = &options,
						.frames = args->in_flight,
						.keep_goal = args->goal_given),
				  &workload->stream);
	if (!err)
		workload->session = triga_stream_session(workload->stream, 0);
	return err;
}

static bool share_a_frame(const struct workload *workload, const struct feed *a,
			  const struct feed *b)
{
	char *first = images_input_of_plane(workload->model, triga_tensor_name(a->tensor));
	char *second = images_input_of_plane(workload->model, triga_tensor_name(b->tensor));
	bool same = first && second && !strcmp(first, second);

	free(first);
	free(second);
	return same;
}

static int create_feeds(struct workload *workload)
{
	size_t count = triga_session_input_count(workload->session);

	workload->feeds = calloc(count + 1, sizeof(*workload->feeds));
	if (!workload->feeds)
		return fail_no_memory();
	workload->feed_count = count;
	for (size_t i = 0; i < count; i++) {
		struct feed *feed = &workload->feeds[i];

		feed->tensor = triga_session_input_at(workload->session, i);
		feed->shape = *triga_tensor_shape(feed->tensor);
		feed->follows = i && share_a_frame(workload, feed - 1, feed);
	}
	return 0;
}

static struct feed *find_feed(const struct workload *workload, const struct triga_value *value)
{
	for (size_t i = 0; value && i < workload->feed_count; i++) {
		if (!strcmp(triga_tensor_name(workload->feeds[i].tensor), triga_value_name(value)))
			return &workload->feeds[i];
	}
	return NULL;
}

/* Files without a name go, in order, to the inputs that the named ones leave. */
static int assign_sources(struct workload *workload, const struct source *sources)
{
	size_t count = workload->args->inputs.count;
	size_t next = 0;

	for (size_t i = 0; i < count; i++) {
		struct feed *feed = find_feed(workload, sources[i].value);

		if (feed)
			feed->path = sources[i].path;
	}
	for (size_t i = 0; i < count; i++) {
		if (sources[i].value)
			continue;
		while (next < workload->feed_count &&
		       (workload->feeds[next].path || workload->feeds[next].follows))
			next++;
		if (next == workload->feed_count) {
			triga_fail(-EINVAL, "no input is left for %s", sources[i].path);
			return fail_listing_inputs(triga_model_graph(workload->model));
		}
		workload->feeds[next].path = sources[i].path;
	}
	return 0;
}

static int assign_shape(struct workload *workload, const char *text)
{
	struct feed *feed = workload->feed_count == 1 ? workload->feeds : NULL;
	struct triga_shape shape;
	size_t name_bytes;

	args_split_shape(text, &name_bytes, &shape);
	if (name_bytes) {
		char *name = strndup(text, name_bytes);

		if (!name)
			return fail_no_memory();
		feed = find_feed(workload,
				 triga_graph_look_up(triga_model_graph(workload->model), name));
		free(name);
	}
	if (!feed) {
		triga_fail(-EINVAL, "--shape %s names no input", text);
		fail_listing_inputs(triga_model_graph(workload->model));
		if (workload->args->image.frame.format)
			fail_more("; with --frame, --size gives the picture's size");
		return -EINVAL;
	}
	feed->shape = shape;
	feed->shape_given = true;
	return 0;
}

static int start_session(struct workload *workload, struct source *sources)
{
	const struct words *shapes = &workload->args->shapes;
	int err = split_sources(workload, sources);

	if (err)
		return triga_fail_in(err, "%s", workload->args->operand);
	err = create_session(workload);
	if (err)
		return err;
	err = create_feeds(workload);
	if (!err)
		err = assign_sources(workload, sources);
	for (size_t i = 0; !err && i < shapes->count; i++)
		err = assign_shape(workload, shapes->items[i]);
	return err ? triga_fail_in(err, "%s", workload->args->operand) : 0;
}

int workload_start(struct workload *workload)
{
	const struct args *args = workload->args;
	struct source *sources = calloc(args->inputs.count + 1, sizeof(*sources));
	int err;

	workload->inner_names = calloc(args->inputs.count + 1, sizeof(*workload->inner_names));
	err = sources && workload->inner_names ? start_session(workload, sources) :
						 fail_no_memory();
	free(sources);
	return err;
}

int workload_open(struct workload *workload, const struct args *args)
{
	int err;

	*workload = (struct workload){ .args = args };
	err = triga_model_open(args->operand, &args->model, &workload->model);
	if (!err)
		err = images_attach(&args->image, &workload->model);
	return err ? err : workload_start(workload);
}

void workload_close(struct workload *workload)
{
	for (size_t i = 0; i < workload->feed_count; i++)
		array_release(&workload->feeds[i].array);
	free(workload->feeds);
	if (workload->stream)
		triga_stream_destroy(workload->stream);
	else
		triga_session_destroy(workload->session);
	free(workload->inner_names);
	triga_model_destroy(workload->model);
}

bool workload_is_planned(const struct workload *workload)
{
	for (size_t i = 0; i < triga_session_output_count(workload->session); i++) {
		const struct triga_tensor *output = triga_session_output_at(workload->session, i);

		if (triga_shape_elements(triga_tensor_shape(output)) == TRIGA_UNKNOWN)
			return false;
	}
	return true;
}

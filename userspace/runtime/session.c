// SPDX-License-Identifier: MIT
/* Making a session, and finding its tensors and steps. */
#include <stdlib.h>
#include <string.h>

#include "ir/flow.h"
#include "runtime/compiled.h"
#include "runtime/crew.h"
#include "runtime/lineup.h"
#include "runtime/loops.h"
#include "runtime/session.h"

#define DEFAULT_CACHED_PLANS 16
#define LOW_MEMORY_CACHED_PLANS 2
#define DEFAULT_CACHE_MIB 2048

/* Each takes a file descriptor, and a session may have every tensor of a model as an output. */
#define MAX_DEFAULT_DMABUFS 128

static int check_options(const struct triga_session_options *options)
{
	if (options->runtime && options->runtime_options)
		return triga_fail(-EINVAL, "give a runtime or options for one, but not both");
	if (options->precision > TRIGA_PRECISION_LOW)
		return triga_fail(-EINVAL, "%u is not a precision", options->precision);
	if (options->memory > TRIGA_MEMORY_LOW)
		return triga_fail(-EINVAL, "%u is not a memory mode", options->memory);
	if (options->priority < TRIGA_PRIORITY_LOW || options->priority > TRIGA_PRIORITY_HIGH)
		return triga_fail(-EINVAL, "%d is not a priority", options->priority);
	if (options->cache_bytes && !options->cache_data)
		return triga_fail(-EINVAL, "the cache's data is NULL");
	return 0;
}

static size_t count_names(const char *const *names)
{
	size_t count = 0;

	while (names && names[count])
		count++;
	return count;
}

static int find_value(const struct triga_graph *graph, const char *name,
		      const struct triga_value **value)
{
	*value = triga_graph_look_up(graph, name);
	if (*value && !value_is_outermost(*value))
		return triga_fail(-EINVAL, "\"%s\" is inside a branch or a loop", name);
	return *value ? 0 : triga_fail(-ENOENT, "no tensor is called \"%s\"", name);
}

static int add_fed_source(struct ends *ends, const char *name)
{
	const struct triga_value *value;
	int err = find_value(ends->graph, name, &value);

	if (err)
		return err;
	if (value->constant)
		return triga_fail(-EINVAL, "\"%s\" is a constant, and cannot be an input", name);
	for (size_t i = 0; i < ends->source_count; i++) {
		if (ends->sources[i] == value)
			return triga_fail(-EINVAL, "\"%s\" is an input already", name);
	}
	ends->sources[ends->source_count++] = value;
	return 0;
}

static int find_ends(struct triga_session *session, const struct triga_session_options *options,
		     const struct triga_graph *graph, struct ends *ends)
{
	size_t fed = count_names(options->inputs);
	int err = 0;

	*ends = (struct ends){ graph, .source_count = graph->input_count };
	if (graph->block)
		return triga_node_fail(graph->block, triga_fail(-EINVAL, "its block has no end"));
	ends->result_count = options->outputs ? count_names(options->outputs) : graph->output_count;
	if (!ends->result_count)
		return triga_fail(-EINVAL, "there is no output to compute");
	ends->sources = arena_alloc(&session->arena, graph->input_count + fed, sizeof(void *));
	ends->results = arena_alloc(&session->arena, ends->result_count, sizeof(void *));
	if (!ends->sources || !ends->results)
		return -ENOMEM;
	for (size_t i = 0; i < graph->input_count; i++)
		ends->sources[i] = graph->inputs[i];
	for (size_t i = 0; i < fed && !err; i++)
		err = add_fed_source(ends, options->inputs[i]);
	for (size_t i = 0; i < ends->result_count && !err; i++) {
		if (options->outputs)
			err = find_value(graph, options->outputs[i], &ends->results[i]);
		else
			ends->results[i] = graph->outputs[i];
	}
	return err;
}

static int make_stages(struct triga_session *session, const struct ends *ends)
{
	struct workspace *workspace = &session->workspace;
	const struct cut *stages = &workspace->stages;
	struct arena *arena = &session->arena;
	int err = stages_cut(ends, arena, &workspace->stages);

	if (err)
		return err;
	session->caches = arena_alloc(arena, stages->part_count, sizeof(*session->caches));
	session->current = arena_alloc(arena, stages->part_count, sizeof(void *));
	workspace->tensors = arena_alloc(arena, stages->link_count, sizeof(*workspace->tensors));
	workspace->folded = arena_alloc(arena, stages->link_count, sizeof(void *));
	workspace->copies = arena_alloc(arena, ends->graph->value_count, sizeof(void *));
	if (!session->caches || !session->current || !workspace->tensors || !workspace->folded ||
	    !workspace->copies)
		return -ENOMEM;
	session->inputs = workspace->tensors;
	session->input_count = ends->source_count;
	session->outputs = workspace->tensors + ends->source_count;
	session->output_count = ends->result_count;
	for (size_t i = 0; i < stages->link_count; i++) {
		enum tensor_role role = TENSOR_INNER;

		if (i < session->input_count)
			role = TENSOR_INPUT;
		else if (i < session->input_count + session->output_count)
			role = TENSOR_OUTPUT;
		tensor_init(&workspace->tensors[i], &workspace->owner, role,
			    stages->links[i].value);
		workspace->tensors[i].declared = &stages->links[i].value->shape;
	}
	return 0;
}

static void choose_storage(struct triga_session *session)
{
	struct workspace *workspace = &session->workspace;

	workspace->in_dmabufs = runtime_prefers_dmabufs(session->runtime);
	for (size_t i = 0; i < workspace->stages.link_count && i < MAX_DEFAULT_DMABUFS; i++)
		workspace->tensors[i].wants_dmabuf = workspace->in_dmabufs;
}

static int find_cache(struct triga_session *session, const struct triga_session_options *options)
{
	uint64_t mib = options->cache_mib ? options->cache_mib : DEFAULT_CACHE_MIB;
	struct saved *saved = &session->workspace.saved;

	*saved = (struct saved){
		.folder.limit = mib << 20,
		.data = options->cache_data,
		.bytes = options->cache_bytes,
		.model = session->workspace.model->graph,
	};
	if (options->no_cache)
		return 0;
	return folder_find(&saved->folder, options->cache_dir, &session->arena);
}

static int set_up(struct triga_session *session, const struct triga_session_options *theirs)
{
	struct triga_session_options options;
	const struct triga_graph *graph;
	struct ends ends;
	int err = triga_options_read(&options, sizeof(options), theirs, "session options");

	if (!err)
		err = check_options(&options);
	if (!err)
		err = find_cache(session, &options);
	if (!err)
		err = find_ends(session, &options, session->workspace.model->graph, &ends);
	if (err)
		return err;
	session->cache_limit = options.cached_plans;
	if (!session->cache_limit)
		session->cache_limit = options.memory == TRIGA_MEMORY_LOW ?
					       LOW_MEMORY_CACHED_PLANS :
					       DEFAULT_CACHED_PLANS;
	if (options.runtime)
		session->runtime = runtime_get(options.runtime);
	else
		err = triga_runtime_create(options.runtime_options, &session->runtime);
	if (err)
		return err;
	session->workspace.owner.strict = options.strict;
	session->workspace.owner.runtime = session->runtime;
	session->workspace.loop_timeout_ns = options.loop_timeout_ns;
	err = lineup_make(&session->workspace, &options, &session->arena) ?:
		      compiled_choose(&session->workspace, &options, &session->arena, &graph);
	if (!err && graph != ends.graph)
		err = find_ends(session, &options, graph, &ends);
	if (!err)
		err = make_stages(session, &ends);
	if (err)
		return err;
	choose_storage(session);
	return loops_find(&session->workspace, &session->arena);
}

int triga_session_create(struct triga_model *model, const struct triga_session_options *options,
			 struct triga_session **result)
{
	struct triga_session *session;
	int err;

	*result = NULL;
	if (!model)
		return triga_fail(-EINVAL, "a session needs a model");
	session = calloc(1, sizeof(*session));
	if (!session)
		return model_result(model, out_of_memory());
	session->workspace.model = model_get(model);
	session->workspace.owner.name = model->name;
	err = model_result(model, set_up(session, options));
	if (err)
		triga_session_destroy(session);
	else
		*result = session;
	return err;
}

void triga_session_destroy(struct triga_session *session)
{
	struct workspace *workspace;

	if (!session)
		return;
	workspace = &session->workspace;
	atomic_store(&workspace->owner.ending, true);
	feeder_destroy(session->feeder);
	crew_destroy(workspace->crew);
	weight_store_save(&workspace->model->weights, &workspace->saved.folder);
	for (size_t i = 0; session->caches && i < workspace->stages.part_count; i++)
		cache_shrink(&session->caches[i], 0);
	for (size_t i = 0; i < workspace->candidates.count; i++)
		backend_destroy(&workspace->backends[i]);
	for (size_t i = 0; workspace->tensors && i < workspace->stages.link_count; i++)
		tensor_release(&workspace->tensors[i]);
	dmabuf_release(&workspace->shared_transfers);
	pages_release(&workspace->transfers);
	triga_runtime_destroy(session->runtime);
	triga_model_destroy(workspace->model);
	arena_free(&session->arena);
	free(session);
}

struct triga_model *triga_session_model(struct triga_session *session)
{
	return session->workspace.model;
}

struct triga_runtime *triga_session_runtime(struct triga_session *session)
{
	return session->runtime;
}

size_t triga_session_input_count(const struct triga_session *session)
{
	return session->input_count;
}

size_t triga_session_output_count(const struct triga_session *session)
{
	return session->output_count;
}

bool triga_session_needs_input(const struct triga_session *session, size_t index)
{
	return index < session->input_count &&
	       session->workspace.stages.links[index].last_reader != NO_PART;
}

static void *past_the_end(const struct triga_session *session, const char *what, size_t index,
			  size_t count)
{
	triga_fail(-ENOENT, "there is no %s %zu; the session has %zu", what, index, count);
	model_result(session->workspace.model, -ENOENT);
	return NULL;
}

struct triga_tensor *triga_session_input_at(struct triga_session *session, size_t index)
{
	if (index >= session->input_count)
		return past_the_end(session, "input", index, session->input_count);
	return &session->inputs[index];
}

struct triga_tensor *triga_session_output_at(struct triga_session *session, size_t index)
{
	if (index >= session->output_count)
		return past_the_end(session, "output", index, session->output_count);
	return &session->outputs[index];
}

static bool is_match(const struct triga_session *session, const struct triga_tensor *tensor,
		     const char *name)
{
	if (name)
		return !strcmp(tensor->name, name);
	return tensor->role == TENSOR_OUTPUT ||
	       triga_session_needs_input(session, tensor - session->inputs);
}

static struct triga_tensor *find_tensor(struct triga_session *session, struct triga_tensor *tensors,
					size_t count, const char *what, const char *name)
{
	const struct triga_value *value =
		triga_graph_look_up(session->workspace.model->graph, name);
	struct triga_tensor *found = NULL;
	size_t matches = 0;
	struct text names;

	if (value)
		name = triga_value_name(value);
	for (size_t i = 0; i < count && !(name && found); i++) {
		if (is_match(session, &tensors[i], name)) {
			found = &tensors[i];
			matches++;
		}
	}
	if (matches == 1)
		return found;

	names.length = 0;
	for (size_t i = 0; i < count; i++)
		text_add(&names, ", ", "\"%s\"", tensors[i].name);
	if (!count)
		triga_fail(-ENOENT, "there are no %ss", what);
	else if (name)
		triga_fail(-ENOENT, "no %s is called \"%.600s\"; the %ss are %s", what, name, what,
			   names.chars);
	else
		triga_fail(-ENOENT, "name one of the %ss: %s", what, names.chars);
	model_result(session->workspace.model, -ENOENT);
	return NULL;
}

struct triga_tensor *triga_session_input(struct triga_session *session, const char *name)
{
	return find_tensor(session, session->inputs, session->input_count, "input", name);
}

struct triga_tensor *triga_session_output(struct triga_session *session, const char *name)
{
	return find_tensor(session, session->outputs, session->output_count, "output", name);
}

size_t triga_session_step_count(const struct triga_session *session)
{
	const struct plan *last;

	if (!session->current_count)
		return 0;
	last = session->current[session->current_count - 1];
	return last->first_step + last->step_count;
}

const struct triga_step *triga_session_step(const struct triga_session *session, size_t index)
{
	size_t low = 0, high = session->current_count;
	const struct plan *plan;

	if (index >= triga_session_step_count(session))
		return past_the_end(session, "step", index, triga_session_step_count(session));
	/* The last stage that starts at or before @index. */
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (session->current[middle]->first_step <= index)
			low = middle;
		else
			high = middle;
	}
	plan = session->current[low];
	return &plan->steps[index - plan->first_step];
}

void triga_session_set_callbacks(struct triga_session *session, triga_step_fn before,
				 triga_step_fn after, void *user)
{
	struct step_callbacks *callbacks = &session->workspace.callbacks;

	*callbacks = (struct step_callbacks){ before, after, user, callbacks->timing };
}

void triga_session_set_timing(struct triga_session *session, bool on)
{
	session->workspace.callbacks.timing = on;
}

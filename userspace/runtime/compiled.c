// SPDX-License-Identifier: MIT
/*
 * A compiled form is a whole graph of its own, in which programs stand for parts of the model. So
 * neither the passes of the release that runs it, nor its CPU, need come to the same partitions.
 */
#include <string.h>

#include "ir/footprint.h"
#include "ir/native.h"
#include "runtime/compiled.h"
#include "runtime/model.h"
#include "runtime/program.h"

static const char precisions[][8] = {
	[TRIGA_PRECISION_NORMAL] = "normal",
	[TRIGA_PRECISION_HIGH] = "high",
	[TRIGA_PRECISION_LOW] = "low",
};

const char *compiled_precision_name(uint32_t precision)
{
	return precisions[precision];
}

static bool ports_match(const struct triga_value *const *own,
			const struct triga_value *const *ports, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (own[i]->type != ports[i]->type ||
		    strcmp(triga_value_name(own[i]), triga_value_name(ports[i])) != 0)
			return false;
	}
	return true;
}

static int describe(const struct triga_graph *own, struct triga_compiled *form)
{
	const struct triga_graph *graph = form->graph;
	const struct triga_node *program = program_find(graph);
	const char *key, *text;

	if (!program || graph->input_count != own->input_count ||
	    graph->output_count != own->output_count ||
	    !program_ports_agree(own->inputs, graph->inputs, own->input_count) ||
	    !ports_match(own->inputs, graph->inputs, own->input_count) ||
	    !ports_match(own->outputs, graph->outputs, own->output_count))
		return triga_fail(-EINVAL, "the file is damaged: it is not a form of this model");
	form->device = program->attrs.program.device;
	form->precision = TRIGA_PRECISION_LOW;
	for (size_t i = 0; triga_graph_metadata(graph, i, &key, &text); i++) {
		if (!strcmp(key, COMPILED_TARGET))
			form->target = text;
		for (size_t n = 0; n < ARRAY_SIZE(precisions); n++) {
			if (!strcmp(key, COMPILED_PRECISION) && !strcmp(text, precisions[n]))
				form->precision = n;
		}
	}
	return 0;
}

static int open_form(struct triga_graph *own, const struct carried_file *file, bool verify,
		     struct triga_compiled *form)
{
	struct triga_graph *graph;
	int err = triga_graph_create(&graph);

	*form = (struct triga_compiled){ sizeof(*form), NULL, "", "", "", .bytes = file->bytes };
	if (err)
		return err;
	graph_borrow_files(graph, own);
	graph->fold_allowance = own->fold_allowance;
	err = native_read(file->data, file->bytes, verify, graph);
	if (!err) {
		form->graph = graph;
		return footprint_check_limit(graph) ?: describe(own, form);
	}
	triga_graph_destroy(graph);
	if (err != -EOPNOTSUPP && err != -E2BIG)
		return err;
	form->problem = arena_strdup(&own->arena, triga_error());
	return form->problem ? 0 : -ENOMEM;
}

int compiled_open(struct triga_model *model, bool verify)
{
	struct triga_graph *own = model->graph;

	model->compiled = arena_alloc(&own->arena, own->carried_count, sizeof(*model->compiled));
	if (!model->compiled)
		return -ENOMEM;
	for (size_t i = 0; i < own->carried_count; i++) {
		int err = open_form(own, &own->carried[i], verify, &model->compiled[i]);

		model->compiled_count++;
		if (err)
			return triga_fail_in(err, "compiled form %zu", i);
	}
	return 0;
}

void compiled_close(struct triga_model *model)
{
	for (size_t i = 0; i < model->compiled_count; i++)
		triga_graph_destroy((struct triga_graph *)model->compiled[i].graph);
}

int triga_model_compiled(const struct triga_model *model, size_t index,
			 struct triga_compiled *theirs)
{
	if (!model || index >= model->compiled_count)
		return triga_fail(-ENOENT, "there is no compiled form %zu", index);
	return triga_options_write(theirs, &model->compiled[index], sizeof(*theirs),
				   "the compiled form");
}

/* One that cannot be read may be for any driver that takes programs. */
static bool form_is_for(const struct triga_compiled *form, const struct triga_device_ops *ops)
{
	return ops->program_load &&
	       (!form->graph || program_is_for(program_find(form->graph), ops));
}

bool compiled_is_for(const struct triga_model *model, const struct triga_device_ops *ops)
{
	for (size_t i = 0; i < model->compiled_count; i++) {
		if (form_is_for(&model->compiled[i], ops))
			return true;
	}
	return ops->program_load && program_is_for(program_find(model->graph), ops);
}

static int check_wishes(const struct triga_compiled *form,
			const struct triga_session_options *options)
{
	if (!form->graph)
		return triga_fail(-EOPNOTSUPP, "%s", form->problem);
	if (form->precision != options->precision && form->precision != TRIGA_PRECISION_HIGH &&
	    options->precision != TRIGA_PRECISION_LOW)
		return triga_fail(-EOPNOTSUPP, "they have %s precision, and %s is asked for",
				  precisions[form->precision], precisions[options->precision]);
	if ((options->inputs && *options->inputs) || (options->pins && *options->pins))
		return triga_fail(-EOPNOTSUPP, "an inner tensor is fed, or a node is pinned");
	for (const char *const *name = options->outputs; name && *name; name++) {
		if (!triga_graph_look_up(form->graph, *name))
			return triga_fail(-EOPNOTSUPP, "they do not give \"%s\"", *name);
	}
	return 0;
}

static int check_form(const struct triga_compiled *form, struct backend *backend,
		      const struct triga_session_options *options)
{
	int err = check_wishes(form, options);

	for (size_t i = 0; !err && i < form->graph->node_count; i++) {
		if (form->graph->nodes[i]->op == TRIGA_OP_PROGRAM)
			err = backend_accepts(backend, form->graph->nodes[i]);
	}
	return err;
}

/* Leaves @graph as it is unless a form fits. */
static int choose_for(const struct triga_model *model, struct backend *backend,
		      const struct triga_session_options *options, struct text *misfits,
		      const struct triga_graph **graph)
{
	for (size_t i = 0; i < model->compiled_count; i++) {
		const struct triga_compiled *form = &model->compiled[i];
		int err;

		if (!form_is_for(form, backend->device->ops))
			continue;
		err = check_form(form, backend, options);
		if (err != -EOPNOTSUPP) {
			*graph = form->graph;
			return err;
		}
		text_add(misfits, "; ", "%s", triga_error());
	}
	if (!model->compiled_count && model->base && model->base->compiled_count &&
	    compiled_is_for(model->base, backend->device->ops))
		text_add(misfits, "", "they were compiled before steps were put in front");
	return 0;
}

int compiled_choose(struct workspace *workspace, const struct triga_session_options *options,
		    struct arena *arena, const struct triga_graph **graph)
{
	const struct triga_model *model = workspace->model;
	/* In a strict order, a later device gets only what the first one declines. */
	size_t count = options->mix == TRIGA_MIX_ORDER ? 1 : workspace->candidates.listed;

	*graph = model->graph;
	for (size_t i = 0; i < count && *graph == model->graph; i++) {
		struct backend *backend = &workspace->backends[i];
		struct text misfits = { 0 };
		int err = choose_for(model, backend, options, &misfits, graph);

		if (err)
			return err;
		if (*graph != model->graph) {
			backend->misfit = "it declined the node when they were compiled";
		} else if (misfits.length) {
			triga_log(TRIGA_LOG_WARNING, "%s: %s cannot use the model's programs: %s",
				  model->name, backend->device->name, misfits.chars);
			backend->misfit = arena_strdup(arena, misfits.chars);
			if (!backend->misfit)
				return -ENOMEM;
		}
	}
	/* A program can be neither moved nor split, so there is little to weigh. */
	if (program_find(*graph))
		workspace->wishes.mix = TRIGA_MIX_ORDER;
	return 0;
}

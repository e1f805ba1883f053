// SPDX-License-Identifier: MIT
/*
 * The front of a model is all that can be planned without data. It is optimised and placed as a
 * session would, and each run of nodes that the target takes becomes a program. The other nodes,
 * and all that follows a branch, a loop or a shape that depends on data, are copied.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/flow.h"
#include "ir/op.h"
#include "runtime/ahead.h"
#include "runtime/program.h"
#include "sched/cut.h"
#include "sched/place.h"

/* The parts of a cut. */
enum {
	BEFORE,
	CHOSEN,
	AFTER,
	PARTS
};

struct builder {
	const struct triga_device_ops *ops;
	const struct triga_target *target;
	bool strict;
	struct triga_graph *form;
	struct arena arena;
	size_t program_count;
	struct text refusal; /* the first */
};

/* A graph that is being copied into the form. */
struct source {
	const struct triga_graph *graph;
	const struct triga_value **map; /* by value: what it is in the form */
	const struct triga_value **copies; /* for specialise() */
	uint32_t *part_of;
};

struct code {
	struct triga_writer writer;
	char *data;
	size_t bytes;
	size_t room;
	int error;
};

static int begin_source(struct builder *builder, const struct triga_graph *graph,
			struct source *source)
{
	source->graph = graph;
	source->map = arena_alloc(&builder->arena, graph->value_count, sizeof(void *));
	source->copies = arena_alloc(&builder->arena, graph->value_count, sizeof(void *));
	source->part_of = arena_alloc(&builder->arena, graph->node_count, sizeof(uint32_t));
	return source->map && source->copies && source->part_of ? 0 : -ENOMEM;
}

static const struct triga_value *map(struct builder *builder, struct source *source,
				     const struct triga_value *value)
{
	if (value && value->constant && !source->map[value->index]) {
		struct triga_value unnamed = *value;

		unnamed.label = (struct label){ 0 };
		source->map[value->index] = graph_share_constant(builder->form, &unnamed);
	}
	return value ? source->map[value->index] : NULL;
}

static int copy_node(struct builder *builder, struct source *source, const struct triga_node *node)
{
	const struct triga_value **inputs =
		arena_alloc(&builder->arena, node->input_count, sizeof(void *));
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };

	if (!inputs)
		return -ENOMEM;
	for (size_t i = 0; i < node->input_count; i++)
		inputs[i] = map(builder, source, node->inputs[i]);
	graph_copy_node(builder->form, node, inputs, outputs, false);
	for (size_t i = 0; i < node->output_count; i++)
		source->map[node->outputs[i]->index] = outputs[i];
	return builder->form->status;
}

/* Make @graph of part @index. Only results that nodes write count, so it has no others. */
static int cut_out(struct source *source, uint32_t index, struct arena *arena,
		   struct subgraph *part, struct triga_graph **graph)
{
	const struct triga_graph *whole = source->graph;
	struct ends ends = { whole, whole->inputs,
			     arena_alloc(arena, whole->output_count, sizeof(void *)),
			     whole->input_count, whole->output_count };
	struct cut cut;
	int err;

	if (!ends.results)
		return -ENOMEM;
	for (size_t i = 0; i < whole->output_count; i++) {
		ends.results[i] = whole->outputs[i]->producer ? whole->outputs[i] : NULL;
		for (size_t earlier = 0; earlier < i; earlier++) {
			if (ends.results[earlier] == ends.results[i])
				ends.results[i] = NULL;
		}
	}
	err = cut_graph(&ends, source->part_of, PARTS, arena, &cut);
	if (err)
		return err;
	*part = cut.parts[index];
	return specialise(part, NULL, source->copies, graph);
}

static int target_accepts(void *user, const struct triga_node *node)
{
	const struct builder *builder = user;

	if (node->op == TRIGA_OP_PROGRAM)
		return triga_fail(-EOPNOTSUPP, "it is compiled already");
	return builder->ops->target_supports(builder->target, node);
}

static int target_supports(void *user, const struct triga_node *node, struct triga_cost *cost)
{
	return target_accepts(user, node);
}

static int host_supports(void *user, const struct triga_node *node, struct triga_cost *cost)
{
	return 0;
}

static int take_code(struct triga_writer *writer, const void *data, size_t bytes)
{
	struct code *code = container_of(writer, struct code, writer);

	if (!code->error && bytes > code->room - code->bytes) {
		size_t room = 2 * code->bytes + bytes;
		char *grown = room >= bytes ? realloc(code->data, room) : NULL;

		if (grown)
			*code = (struct code){ code->writer, grown, code->bytes, room };
		else
			code->error = out_of_memory();
	}
	if (!code->error && bytes) {
		memcpy(code->data + code->bytes, data, bytes);
		code->bytes += bytes;
	}
	return code->error;
}

/* Compile @graph, and fill the empty @program with what the driver then finds in the bytes. */
static int compile(struct builder *builder, const struct triga_graph *graph,
		   struct triga_graph *program)
{
	struct code code = { { sizeof(code.writer), take_code } };
	int err = builder->ops->target_compile(builder->target, graph, &code.writer) ?: code.error;
	const struct triga_value *bytes = NULL;

	if (!err)
		bytes = triga_graph_add_constant(program, TRIGA_UINT8,
						 TRIGA_SHAPE((int64_t)code.bytes), code.data, 0);
	free(code.data);
	if (!err)
		err = program_unfold(builder->ops, bytes, false, program);
	if (!err && (program->input_count != graph->input_count ||
		     program->output_count != graph->output_count ||
		     !program_ports_agree(program->inputs, graph->inputs, graph->input_count) ||
		     !program_ports_agree(program->outputs, graph->outputs, graph->output_count)))
		return triga_fail(-EPROTO, "its program has other ports than the graph");
	return err;
}

/* Copy the nodes of @program, which has the ports of @part, into the form. */
static int add_program(struct builder *builder, struct source *source, const struct subgraph *part,
		       struct triga_graph *program)
{
	struct source inner;
	char name[32];
	int err = begin_source(builder, program, &inner);

	snprintf(name, sizeof(name), "program%zu", builder->program_count++);
	triga_graph_set_origin(builder->form, name, "program");
	for (size_t i = 0; i < part->input_count && !err; i++)
		inner.map[program->inputs[i]->index] = map(builder, source, part->inputs[i].value);
	for (size_t i = 0; i < part->output_count && !err; i++) {
		program->nodes[i]->origin = builder->form->origin;
		err = copy_node(builder, &inner, program->nodes[i]);
		source->map[part->outputs[i].value->index] = inner.map[program->outputs[i]->index];
	}
	return err;
}

/* Let a program stand for the nodes from @first up to @end. */
static int compile_range(struct builder *builder, struct source *source, size_t first, size_t end)
{
	struct triga_graph *graph = NULL, *program = NULL;
	struct arena arena = { 0 };
	struct subgraph part;
	int err;

	for (size_t i = 0; i < source->graph->node_count; i++)
		source->part_of[i] = (i >= first) + (i >= end);
	err = cut_out(source, CHOSEN, &arena, &part, &graph);
	if (!err)
		err = passes_fuse(&graph, target_accepts, builder) ?: triga_graph_create(&program);
	if (!err)
		err = compile(builder, graph, program);
	if (!err)
		err = add_program(builder, source, &part, program);
	triga_graph_destroy(program);
	triga_graph_destroy(graph);
	arena_free(&arena);
	return err;
}

/* Leave @node to the devices of the session, for the reason in the thread's message. */
static int pass_over(struct builder *builder, struct source *source, const struct triga_node *node)
{
	triga_node_fail(node, -EOPNOTSUPP);
	if (builder->strict)
		return triga_fail_in(-EOPNOTSUPP, "strict forbids a fallback");
	triga_log(TRIGA_LOG_INFO, "not compiled: %s", triga_error());
	if (!builder->refusal.length)
		text_add(&builder->refusal, "", "%s", triga_error());
	return copy_node(builder, source, node);
}

/* A run of nodes that the compiler refuses is halved, until one node is to blame. */
static int compile_runs(struct builder *builder, struct source *source, const uint32_t *device_of)
{
	const struct triga_graph *graph = source->graph;
	int err = 0;

	for (size_t first = 0, end; first < graph->node_count && !err; first = end) {
		for (end = first; end < graph->node_count && !device_of[end];)
			end++;
		if (end == first) {
			target_accepts(builder, graph->nodes[end++]);
			err = pass_over(builder, source, graph->nodes[first]);
			continue;
		}
		while ((err = compile_range(builder, source, first, end)) == -EOPNOTSUPP &&
		       end - first > 1)
			end = first + (end - first) / 2;
		if (err == -EOPNOTSUPP)
			err = pass_over(builder, source, graph->nodes[first]);
	}
	return err;
}

static int add_front(struct builder *builder, struct source *model)
{
	struct candidate devices[] = { { builder->ops->name, target_supports, builder, 0 },
				       { "cpu", host_supports, NULL, 1 } };
	const struct candidates candidates = { devices, ARRAY_SIZE(devices), 1, 1,
					       .pins = &(struct pins){ 0 } };
	struct triga_graph *graph = NULL;
	struct placement placement;
	struct subgraph part;
	struct source front;
	int err = cut_out(model, BEFORE, &builder->arena, &part, &graph);

	if (!err)
		err = passes_widen(&graph, true) ?: passes_optimise(&graph);
	if (!err)
		err = place_lower(&candidates, &graph) ?:
			      place_graph(&candidates, graph, &builder->arena, &placement);
	if (!err)
		err = begin_source(builder, graph, &front);
	for (size_t i = 0; !err && i < part.input_count; i++)
		front.map[graph->inputs[i]->index] = map(builder, model, part.inputs[i].value);
	/* A program that gives the model's outputs is to know their names. */
	for (size_t i = 0; !err && i < part.output_count; i++) {
		if (graph->outputs[i]->producer)
			graph->values[graph->outputs[i]->index]->label =
				part.outputs[i].value->label;
	}
	if (!err)
		err = compile_runs(builder, &front, placement.device_of);
	for (size_t i = 0; !err && i < part.output_count; i++)
		model->map[part.outputs[i].value->index] = map(builder, &front, graph->outputs[i]);
	triga_graph_destroy(graph);
	return err;
}

static bool is_in_front(const struct source *model, const struct triga_node *node)
{
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_value *input = node->inputs[i];

		if (input && !input->constant &&
		    (node_input_decides_shape(node, i) ||
		     (input->producer && model->part_of[input->producer->index] != BEFORE)))
			return false;
	}
	return !node->block && !node_is_flow(node) && node_is_static(node);
}

static void sort_nodes(struct source *model)
{
	const struct triga_graph *graph = model->graph;
	const struct triga_node *node;

	for_each_node(node, graph)
		model->part_of[node->index] = is_in_front(model, node) ? BEFORE : AFTER;
}

static const struct triga_value *name_port(struct triga_graph *form, const struct triga_value *own,
					   const struct triga_value *value)
{
	if (own->label.name)
		value = triga_graph_find(form, own->label.name) ?:
				triga_graph_name(form, value, own->label.name);
	triga_graph_set_value_layout(form, value, triga_value_layout(own));
	return value;
}

static int build(struct builder *builder, const struct triga_graph *graph)
{
	struct triga_graph *form = builder->form;
	struct source model;
	int err = begin_source(builder, graph, &model);

	if (err)
		return err;
	form->layout = graph->layout;
	form->origin_count = graph->origin_count;
	for (size_t i = 0; i < graph->input_count; i++) {
		const struct triga_value *own = graph->inputs[i];

		model.map[own->index] = name_port(
			form, own, triga_graph_add_input(form, NULL, own->type, &own->shape));
	}
	sort_nodes(&model);
	err = form->status ?: add_front(builder, &model);
	for (size_t i = 0; i < graph->node_count && !err; i++) {
		if (model.part_of[i] != AFTER)
			continue;
		triga_fail(-EOPNOTSUPP, "its shapes, or whether it runs, depend on data");
		err = pass_over(builder, &model, graph->nodes[i]);
	}
	form->origin.name = NULL;
	for (size_t i = 0; i < graph->output_count && !err; i++)
		triga_graph_add_output(form, name_port(form, graph->outputs[i],
						       map(builder, &model, graph->outputs[i])));
	if (!err && !builder->program_count)
		return triga_fail(-EOPNOTSUPP, "it takes no node of the model%s%s",
				  builder->refusal.length ? ": " : "", builder->refusal.chars);
	return err ?: form->status;
}

int ahead_build(const struct triga_graph *model, const struct triga_device_ops *ops,
		const struct triga_target *target, bool strict, struct triga_graph *form)
{
	struct builder builder = { ops, target, strict, form };
	struct triga_graph *pruned = NULL;
	int err = passes_for_storage(model, &pruned) ?: build(&builder, pruned);

	triga_graph_destroy(pruned);
	arena_free(&builder.arena);
	return err;
}

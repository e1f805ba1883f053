// SPDX-License-Identifier: MIT
/* Making the steps of a compiled graph. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "chain.h"
#include "execution.h"
#include "places.h"
#include "scratch.h"

static void place_operand(const struct places *places, const struct triga_value *value,
			  struct operand *operand)
{
	const struct place *place, *root;

	if (!value)
		return;
	place = &places->of[triga_value_index(value)];
	root = &places->of[place->root];
	operand->value = value;
	operand->view = place->view;
	operand->view.offset = 0;
	operand->area = root->area;
	operand->index = root->area == AREA_SCRATCH ? place->root : root->index;
	operand->offset = place->view.offset * element_bytes(value);
}

static int prepare_step(struct compiler *compiler, const struct places *places,
			const struct triga_node *node, struct step *step)
{
	int err;

	step->node = node;
	step->op = places->ops[triga_node_index(node)];
	step->input_count = triga_node_input_count(node);
	step->output_count = triga_node_output_count(node);
	step->inputs = compiler_alloc(compiler, step->input_count + step->output_count,
				      sizeof(*step->inputs));
	if (!step->inputs)
		return -ENOMEM;
	step->outputs = step->inputs + step->input_count;
	for (size_t i = 0; i < step->input_count; i++)
		place_operand(places, triga_node_input(node, i), &step->inputs[i]);
	for (size_t i = 0; i < step->output_count; i++)
		place_operand(places, triga_node_output(node, i), &step->outputs[i]);
	snprintf(step->kernel, sizeof(step->kernel), "%s", step->op->name);
	err = step->op->prepare(compiler, step);
	for (size_t i = 0; i < step->input_count && !err; i++) {
		if (step->inputs[i].area == AREA_CONSTANT)
			err = compiler_load(compiler, &step->inputs[i]);
	}
	return err;
}

static int prepare_steps(struct execution *execution, const struct places *places)
{
	size_t nodes = triga_graph_node_count(places->graph), widest = 0;
	struct compiler *compiler = &execution->compiler;

	execution->steps = compiler_alloc(compiler, nodes, sizeof(*execution->steps));
	if (!execution->steps)
		return -ENOMEM;
	for (size_t i = 0; i < nodes; i++) {
		struct step *step = &execution->steps[execution->step_count];
		int err;

		if (!places->ops[i])
			continue;
		err = prepare_step(compiler, places, triga_graph_node(places->graph, i), step);
		if (err)
			return err == -ENOMEM ? triga_node_fail(step->node, err) : err;
		widest = max64(widest, step->input_count + step->output_count);
		execution->step_count++;
	}
	execution->addresses = compiler_alloc(compiler, widest, sizeof(void *));
	return execution->addresses ? 0 : -ENOMEM;
}

static int plan_watched_steps(struct execution *execution, const struct triga_graph *graph)
{
	struct compiler *compiler = &execution->compiler;
	struct step *steps = compiler_alloc(compiler, execution->step_count, sizeof(*steps));

	for (size_t i = 0; steps && i < execution->step_count; i++) {
		const struct step *step = &execution->steps[i];
		size_t count = step->input_count + step->output_count;

		steps[i] = *step;
		steps[i].chain = NULL;
		steps[i].inputs = compiler_alloc(compiler, count, sizeof(*step->inputs));
		if (!steps[i].inputs)
			return -ENOMEM;
		memcpy(steps[i].inputs, step->inputs, count * sizeof(*step->inputs));
		steps[i].outputs = steps[i].inputs + step->input_count;
	}
	execution->watched_steps = steps;
	return steps ? scratch_plan(graph, steps, execution->step_count, compiler->runtime->threads,
				    &execution->watched_bytes) :
		       -ENOMEM;
}

static void drop_inner_tensors(struct step *step, int index)
{
	for (size_t port = 0; port < step->input_count; port++) {
		if (step->chain->links[index].sources[port] >= 0)
			step->inputs[port].area = AREA_NONE;
	}
	if (index < step->chain->count - 1)
		step->outputs->area = AREA_NONE;
}

static int plan_memory(struct execution *execution, struct triga_compile *request)
{
	struct step *steps = execution->steps;
	size_t count = execution->step_count;
	bool has_chains;
	int err = chains_plan(&execution->compiler, request->graph, steps, count, &has_chains);

	if (!err && has_chains)
		err = plan_watched_steps(execution, request->graph);
	if (err)
		return err;
	for (size_t i = 0; i < count; i++) {
		if (steps[i].chain)
			drop_inner_tensors(&steps[i], (int)(i - steps[i].chain->first));
	}
	return scratch_plan(request->graph, steps, count, execution->compiler.runtime->threads,
			    &request->scratch_bytes);
}

int cpu_execution_create(void *opened, struct triga_compile *request, void **created)
{
	struct execution *execution = calloc(1, sizeof(*execution));
	const struct cpu_backend *backend = opened;
	struct places places = { 0 };
	int err;

	if (!execution)
		return out_of_memory();
	execution->compiler = (struct compiler){
		.backend = backend,
		.runtime = backend->runtime,
		.kernels = backend->runtime->kernels,
		.request = request,
	};
	err = places_plan(&places, backend, request->graph);
	if (!err)
		err = prepare_steps(execution, &places);
	places_free(&places);
	if (!err)
		err = plan_memory(execution, request);
	if (err) {
		cpu_execution_destroy(execution);
		return err;
	}
	request->table_bytes = execution->compiler.held_bytes;
	request->step_count = execution->step_count;
	*created = execution;
	return 0;
}

void cpu_execution_destroy(void *created)
{
	struct execution *execution = created;

	compiler_release(&execution->compiler);
	free(execution);
}

void cpu_execution_describe(void *created, size_t index, struct triga_step_info *info)
{
	const struct execution *execution = created;

	info->node = execution->steps[index].node;
	info->kernel = execution->steps[index].kernel;
}

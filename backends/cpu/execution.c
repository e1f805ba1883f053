// SPDX-License-Identifier: MIT
/* A compiled graph: making its steps, and running them. */
#include <stdio.h>
#include <stdlib.h>

#include "places.h"
#include "scratch.h"

struct execution {
	struct compiler compiler;
	struct step *steps;
	size_t step_count;

	/* Of the job that runs; a backend runs one at a time. */
	const struct triga_job *job;
	void **addresses; /* room for any step's operands */
};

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
		err = scratch_plan(request->graph, execution->steps, execution->step_count,
				   backend->runtime->threads, &request->scratch_bytes);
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

/* An empty tensor may have no memory at all. */
static char *address_in(const struct triga_tensor *tensor, size_t offset)
{
	static max_align_t nowhere;
	char *data = tensor ? triga_tensor_data(tensor) : NULL;

	return data ? data + offset : (char *)&nowhere;
}

static void *address_of(const struct triga_job *job, const struct operand *operand)
{
	switch (operand->area) {
	case AREA_INPUT:
		return address_in(job->inputs[operand->index], operand->offset);
	case AREA_OUTPUT:
		return address_in(job->outputs[operand->index], operand->offset);
	case AREA_SCRATCH:
		return address_in(job->scratch, operand->offset);
	case AREA_CONSTANT:
		return (void *)operand->constant;
	default:
		return NULL;
	}
}

static int report(const struct execution *execution, size_t index, bool after)
{
	struct triga_observer *observer = execution->job->observer;
	const struct step *step = &execution->steps[index];
	size_t count = after ? step->output_count : step->input_count;
	size_t first = after ? step->input_count : 0;

	if (!observer)
		return 0;
	for (size_t i = 0; i < count; i++) {
		const struct operand *operand = &step->inputs[first + i];

		if (operand->area != AREA_NONE && operand->area != AREA_CONSTANT)
			observer->show(observer, index, after, i, execution->addresses[first + i],
				       &operand->view);
	}
	return observer->report(observer, index, after);
}

static int run_step(struct call *call, struct triga_tracer *tracer, size_t index)
{
	int64_t start_ns = triga_span_begin(tracer);
	int err = call->step->op->run(call);

	triga_span_end(tracer, TRIGA_SPAN_STEP, index, start_ns);
	return err;
}

static int run_steps(void *user)
{
	const struct execution *execution = user;
	const struct triga_job *job = execution->job;
	int err = 0;

	for (size_t index = 0; index < execution->step_count && !err; index++) {
		const struct step *step = &execution->steps[index];
		struct call call = {
			.step = step,
			.kernels = execution->compiler.kernels,
			.pool = execution->compiler.runtime->pool,
			.inputs = (const void **)execution->addresses,
			.outputs = execution->addresses + step->input_count,
			.shared = address_in(job->scratch, step->workspace),
		};

		for (size_t i = 0; i < step->input_count + step->output_count; i++)
			execution->addresses[i] = address_of(job, &step->inputs[i]);
		err = report(execution, index, false);
		if (!err)
			err = run_step(&call, job->tracer, index);
		if (!err)
			err = report(execution, index, true);
	}
	return err;
}

int cpu_execution_run(void *created, const struct triga_job *job)
{
	struct execution *execution = created;

	execution->job = job;
	return triga_pool_hold(execution->compiler.runtime->pool, run_steps, execution);
}

// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "number.h"
#include "program.h"
#include "random.h"

/* To step and to evaluate, each on a whole batch and on an epoch's last. */
#define MAX_PROGRAMS 4

/* From this level on, a session gives back its scratch memory. */
#define TRIM_SCRATCH 50

void programs_destroy(struct program *first)
{
	for (struct program *next; first; first = next) {
		next = first->next;
		triga_session_destroy(first->session);
		free(first->inputs.items);
		free(first->outputs.items);
		free(first);
	}
}

/* All that it counts only grows. */
static uint64_t version_of(const struct triga_net *net)
{
	return net->changes + triga_graph_value_count(net->graph) +
	       triga_graph_output_count(net->graph);
}

static bool serves(const struct program *program, const struct triga_batch *batch,
		   struct purpose purpose)
{
	bool same = !memcmp(&program->purpose, &purpose, sizeof(purpose)) &&
		    program->field_count == batch->field_count;

	for (size_t i = 0; same && i < batch->field_count; i++)
		same = program->fields[i].type == batch->fields[i].type &&
		       triga_shape_equal(&program->fields[i].shape, &batch->fields[i].shape);
	return same;
}

static int bind_parameters(struct triga_trainer *trainer, struct program *program)
{
	const struct parameter *parameters = trainer->net->parameters;
	int err = 0;

	for (size_t i = 0; i < program->inputs.count && !err; i++) {
		const struct port *port = &program->inputs.items[i];

		if (port->role == PORT_PARAMETER)
			err = triga_tensor_bind(triga_session_input_at(program->session, i),
						parameters[port->index].data,
						parameters[port->index].count * sizeof(float));
	}
	for (size_t i = 0; i < program->outputs.count && !err; i++) {
		const struct port *port = &program->outputs.items[i];

		if (port->role != PORT_GRADIENT)
			continue;
		err = trainer_reserve(trainer, port->index) ?:
			      triga_tensor_bind(triga_session_output_at(program->session, i),
						trainer->slots[port->index].gradient,
						parameters[port->index].count * sizeof(float));
	}
	return err;
}

static int create(struct triga_trainer *trainer, const struct triga_batch *batch,
		  struct purpose purpose)
{
	struct expansion expansion = { trainer->net, batch, purpose };
	size_t field_bytes = batch->field_count * sizeof(*batch->fields);
	struct program *program = calloc(1, sizeof(*program) + field_bytes);
	struct triga_model *model;
	int err;

	if (!program)
		return fail_no_memory();
	err = expand(&expansion, &model);
	program->inputs = expansion.inputs;
	program->outputs = expansion.outputs;
	program->purpose = purpose;
	program->version = version_of(trainer->net);
	program->field_count = batch->field_count;
	memcpy(program->fields, batch->fields, field_bytes);
	if (!err)
		err = triga_session_create(
			model,
			TRIGA_OPTIONS(triga_session_options, .runtime = trainer->runtime,
				      .strict = trainer->options.strict, .no_cache = true),
			&program->session);
	triga_model_destroy(model);
	if (!err)
		err = bind_parameters(trainer, program);
	if (err) {
		programs_destroy(program);
		return err;
	}
	program->next = trainer->programs;
	trainer->programs = program;
	return 0;
}

static void drop_results(struct program *program)
{
	program->has_results = false;
	for (size_t i = 0; i < program->outputs.count; i++)
		triga_tensor_unmap(triga_session_output_at(program->session, i));
}

/* Only the first holds scratch memory. */
static int bring_to_front(struct triga_trainer *trainer, const struct triga_batch *batch,
			  struct purpose purpose)
{
	struct program **link = &trainer->programs, *found;
	size_t place = 0;

	if (*link && (*link)->version != version_of(trainer->net)) {
		programs_destroy(*link);
		*link = NULL;
	}
	if (*link) {
		drop_results(*link);
		if (serves(*link, batch, purpose))
			return 0;
		triga_session_trim((*link)->session, TRIM_SCRATCH);
	}
	for (; *link && !serves(*link, batch, purpose); link = &(*link)->next) {
		if (++place == MAX_PROGRAMS) {
			programs_destroy(*link);
			*link = NULL;
			break;
		}
	}
	found = *link;
	if (!found)
		return create(trainer, batch, purpose);
	*link = found->next;
	found->next = trainer->programs;
	trainer->programs = found;
	return 0;
}

static int check_labels(const struct triga_batch *batch, const struct port *port)
{
	const struct triga_field *field = &batch->fields[port->index];
	size_t count = triga_shape_elements(&field->shape);

	for (size_t at = 0; at < count; at++) {
		double label = number_at(field->type, field->data, at);
		const char *name;
		size_t item;

		if (label >= 0 && label < (double)port->classes)
			continue;
		item = field->shape.rank ? at / (count / field->shape.dims[0]) : 0;
		name = batch->name ? batch->name(batch->user, item) : NULL;
		triga_fail(-ERANGE, "the label is %.0f, but the classes are 0 to %" PRId64, label,
			   port->classes - 1);
		return name ? triga_fail_in(-ERANGE, "%s", name) :
			      triga_fail_in(-ERANGE, "sample %zu of the batch", item);
	}
	return 0;
}

static int feed(const struct triga_trainer *trainer, const struct triga_batch *batch,
		const struct port *port, struct triga_tensor *tensor)
{
	size_t bytes = triga_tensor_bytes(tensor, TRIGA_LAYOUT_DECLARED);
	uint64_t key = random_at(random_at(trainer->options.seed, trainer->steps), port->index);
	void *mask;
	int err = 0;

	if (port->role == PORT_FIELD) {
		err = triga_tensor_bind(tensor, (void *)batch->fields[port->index].data, bytes);
		if (!err && port->classes > 0 && is_whole_type(triga_tensor_type(tensor)))
			err = check_labels(batch, port);
	} else if (port->role == PORT_MASK) {
		err = triga_tensor_map(tensor, TRIGA_MAP_WRITE, &mask);
		if (!err)
			random_mask(key, mask, bytes / sizeof(float), port->rate);
		triga_tensor_unmap(tensor);
	}
	return err;
}

int programs_run(struct triga_trainer *trainer, const struct triga_batch *batch,
		 struct purpose purpose)
{
	int err = bring_to_front(trainer, batch, purpose);
	struct program *program = trainer->programs;

	if (err)
		return err;
	for (size_t i = 0; i < program->inputs.count && !err; i++)
		err = feed(trainer, batch, &program->inputs.items[i],
			   triga_session_input_at(program->session, i));
	if (!err)
		err = triga_session_run(program->session);
	program->has_results = !err;
	return err;
}

int program_result(struct program *program, const struct port *port, const void **data)
{
	struct triga_tensor *tensor =
		triga_session_output_at(program->session, port - program->outputs.items);

	triga_tensor_unmap(tensor);
	return triga_tensor_map(tensor, TRIGA_MAP_READ, (void **)data);
}

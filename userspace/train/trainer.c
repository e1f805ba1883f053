// SPDX-License-Identifier: MIT
/* A trainer's life, and its work on one batch. */
#include <inttypes.h>

#include <triga/device.h>

#include "program.h"
#include "tuned/tuned.h"

static int open_devices(struct triga_trainer *trainer)
{
	struct triga_device_info info = { sizeof(info) };
	struct triga_runtime_options options;
	int err = triga_options_read(&options, sizeof(options), trainer->options.runtime,
				     "runtime options");

	options.devices = options.devices ?: "cpu";
	trainer->options.runtime = NULL;
	if (!err)
		err = triga_runtime_create(&options, &trainer->runtime);
	if (err)
		return err;
	trainer->is_tuned = true;
	for (unsigned int i = 0; !triga_runtime_device(trainer->runtime, i, &info); i++)
		trainer->is_tuned &= !strcmp(info.name, "cpu") || !strncmp(info.name, "cpu@", 4);
	return trainer->is_tuned ? tuned_register() : 0;
}

int triga_trainer_create(struct triga_net *net, const struct triga_trainer_options *options,
			 struct triga_trainer **created)
{
	struct triga_trainer *trainer;
	int err = net_check(net);

	*created = NULL;
	if (err)
		return err;
	trainer = calloc(1, sizeof(*trainer));
	if (!trainer)
		return fail_no_memory();
	trainer->net = net;
	net->trainers++;
	trainer->is_training = true;
	trainer->slots = calloc(net->parameter_count + 1, sizeof(*trainer->slots));
	err = trainer->slots ? triga_options_read(&trainer->options, sizeof(trainer->options),
						  options, "trainer options") :
			       fail_no_memory();
	if (!err)
		err = optimiser_settle(&trainer->options) ?: open_devices(trainer);
	if (err) {
		triga_trainer_destroy(trainer);
		return err;
	}
	net->was_trainable = true;
	*created = trainer;
	return 0;
}

void triga_trainer_destroy(struct triga_trainer *trainer)
{
	if (!trainer)
		return;
	programs_destroy(trainer->programs);
	triga_runtime_destroy(trainer->runtime);
	for (size_t i = 0; trainer->slots && i < trainer->net->parameter_count; i++)
		free(trainer->slots[i].gradient);
	free(trainer->slots);
	net_release(trainer->net);
	free(trainer);
}

int trainer_reserve(struct triga_trainer *trainer, size_t index)
{
	size_t count = trainer->net->parameters[index].count, bytes;
	struct slot *slot = &trainer->slots[index];
	void *memory;

	if (slot->gradient)
		return 0;
	if (__builtin_mul_overflow(count, (1 + trainer->options.state_count) * sizeof(float),
				   &bytes) ||
	    posix_memalign(&memory, TRIGA_ALIGNMENT, bytes))
		return fail_no_memory();
	slot->gradient = memset(memory, 0, bytes);
	slot->state = slot->gradient + count;
	return 0;
}

void triga_trainer_set_training(struct triga_trainer *trainer, bool training)
{
	trainer->is_training = training;
}

uint64_t triga_trainer_steps(const struct triga_trainer *trainer)
{
	return trainer->steps;
}

static int read_batch(struct triga_batch *batch, const struct triga_batch *given)
{
	int err = triga_options_read(batch, sizeof(*batch), given, "the batch");

	if (!err && (!batch->fields || !batch->field_count))
		return triga_fail(-EINVAL, "the batch has no fields");
	for (size_t i = 0; !err && i < batch->field_count; i++) {
		const struct triga_field *field = &batch->fields[i];

		if (field->reserved)
			return triga_fail(-E2BIG, "field %zu: a reserved member is set", i);
		if (field->shape.rank > TRIGA_MAX_RANK || triga_shape_elements(&field->shape) < 1 ||
		    !field->data)
			return triga_fail(-EINVAL, "field %zu is empty, or its shape is unknown",
					  i);
	}
	return err;
}

static int read_figures(struct program *program, struct triga_metrics *metrics)
{
	const struct ports *outputs = &program->outputs;

	for (const struct port *port = outputs->items; port < outputs->items + outputs->count;
	     port++) {
		const void *number;
		int err;

		if (port->role != PORT_LOSS && port->role != PORT_ACCURACY)
			continue;
		err = program_result(program, port, &number);
		if (err)
			return err;
		*(port->role == PORT_LOSS ? &metrics->loss : &metrics->accuracy) =
			*(const float *)number;
	}
	return 0;
}

/* It also checks @theirs, so that giving the metrics cannot fail after an update. */
static int compute(struct triga_trainer *trainer, const struct triga_batch *given,
		   bool differentiates, struct triga_metrics *metrics, struct triga_metrics *theirs)
{
	struct triga_batch batch;
	struct purpose purpose;
	int err;

	if (!trainer)
		return triga_fail(-EINVAL, "the trainer is NULL");
	purpose = (struct purpose){ differentiates, differentiates && trainer->is_training,
				    trainer->is_tuned };
	*metrics =
		(struct triga_metrics){ sizeof(*metrics), trainer->steps, 0, NAN, NAN, NAN, NAN };
	err = metrics_give(theirs, metrics) ?: read_batch(&batch, given);
	if (err)
		return err;
	metrics->samples = batch.fields->shape.rank ? batch.fields->shape.dims[0] : 1;
	return programs_run(trainer, &batch, purpose) ?: read_figures(trainer->programs, metrics);
}

int triga_trainer_evaluate(struct triga_trainer *trainer, const struct triga_batch *batch,
			   struct triga_metrics *theirs)
{
	struct triga_metrics metrics;

	return compute(trainer, batch, false, &metrics, theirs) ?: metrics_give(theirs, &metrics);
}

/* Check that the new statistics are finite, or with @stores, hand them on. */
static int visit_statistics(struct triga_trainer *trainer, bool stores)
{
	const struct ports *outputs = &trainer->programs->outputs;

	for (const struct port *port = outputs->items; port < outputs->items + outputs->count;
	     port++) {
		const struct parameter *parameter;
		const void *next;
		int err;

		if (port->role != PORT_STATISTIC)
			continue;
		parameter = &trainer->net->parameters[port->index];
		err = program_result(trainer->programs, port, &next);
		if (err)
			return err;
		if (stores)
			memcpy(parameter->data, next, parameter->count * sizeof(float));
		else if (!isfinite(squares_of(next, parameter->count)))
			return triga_fail(-EDOM, "\"%s\" is not finite", parameter->name);
	}
	return 0;
}

static int update(struct triga_trainer *trainer, struct triga_metrics *metrics)
{
	const struct ports *outputs = &trainer->programs->outputs;
	int err;

	if (!isfinite(metrics->loss))
		return triga_fail(-EDOM, "the loss is not finite");
	for (size_t i = 0; i < outputs->count; i++) {
		if (outputs->items[i].role == PORT_GRADIENT)
			trainer->slots[outputs->items[i].index].has_gradient = true;
	}
	err = visit_statistics(trainer, false) ?: optimiser_prepare(trainer, metrics);
	if (err)
		return err;
	err = visit_statistics(trainer, true) ?: optimiser_update(trainer, metrics->rate);
	trainer->is_torn |= err != 0;
	trainer->steps += !err;
	metrics->steps = trainer->steps;
	return err;
}

int triga_trainer_step(struct triga_trainer *trainer, const struct triga_batch *batch,
		       struct triga_metrics *theirs)
{
	struct triga_metrics metrics;
	int err;

	for (size_t i = 0; trainer && i < trainer->net->parameter_count; i++)
		trainer->slots[i].has_gradient = false;
	err = compute(trainer, batch, true, &metrics, theirs);
	if (err)
		return err;
	err = update(trainer, &metrics);
	return err ? triga_fail_in(err, "step %" PRIu64, trainer->steps + 1) :
		     metrics_give(theirs, &metrics);
}

int triga_trainer_output(struct triga_trainer *trainer, size_t index, struct triga_field *output)
{
	struct program *program = trainer ? trainer->programs : NULL;
	const struct triga_tensor *tensor;

	if (!program || !program->has_results)
		return triga_fail(-ENODATA, "there are outputs only after a step or an evaluation");
	if (index >= program->outputs.count || program->outputs.items[index].role != PORT_OUTPUT)
		return triga_fail(-ENOENT, "there is no output %zu", index);
	tensor = triga_session_output_at(program->session, index);
	*output = (struct triga_field){ triga_tensor_type(tensor), 0, *triga_tensor_shape(tensor) };
	return program_result(program, &program->outputs.items[index], &output->data);
}

const float *triga_trainer_gradient(const struct triga_trainer *trainer, size_t index)
{
	if (trainer && index < trainer->net->parameter_count && trainer->slots[index].has_gradient)
		return trainer->slots[index].gradient;
	triga_fail(-ENODATA, "the last step gave parameter %zu no gradient", index);
	return NULL;
}

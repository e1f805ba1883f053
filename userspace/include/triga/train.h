/* SPDX-License-Identifier: MIT */
/* Training a net. This is a library of its own: link with `pkg-config --libs triga-train`. */
#ifndef TRIGA_TRAIN_H
#define TRIGA_TRAIN_H

#include <triga/gradient.h>
#include <triga/layers.h>
#include <triga/loader.h>
#include <triga/session.h>

#define TRIGA_MAX_OPTIMISER_STATES 8

struct triga_trainer;

/* The first three are as in PyTorch. */
enum triga_optimiser {
	TRIGA_OPTIMISER_SGD,
	TRIGA_OPTIMISER_ADAM,
	TRIGA_OPTIMISER_ADAMW,
	TRIGA_OPTIMISER_CUSTOM,
};

/**
 * enum triga_rate_schedule - How the learning rate changes, with steps counted after the warm-up.
 * @TRIGA_RATE_STEP: it is multiplied by the factor after each period.
 * @TRIGA_RATE_COSINE: in one period it falls to the factor times itself, and stays there.
 * @TRIGA_RATE_CUSTOM: a function gives it.
 */
enum triga_rate_schedule {
	TRIGA_RATE_CONSTANT,
	TRIGA_RATE_STEP,
	TRIGA_RATE_COSINE,
	TRIGA_RATE_CUSTOM,
};

/**
 * struct triga_update - One parameter, for an update rule to change.
 * @name: the parameter's.
 * @count: how many numbers it has.
 * @weights: to change in place.
 * @gradient: after clipping.
 * @state: the options' state_count arrays of @count, in a row. They start as zeros, and go into
 *	checkpoints.
 * @step: how many updates of this parameter came before.
 * @rate: by the schedule.
 */
struct triga_update {
	size_t size;
	const char *name;
	size_t count;
	float *weights;
	const float *gradient;
	float *state;
	uint64_t step;
	double rate;
};

/* Return 0, or a negative errno from triga_fail(). That half-done step cannot be saved. */
typedef int (*triga_update_fn)(void *user, const struct triga_update *update);

/* The learning rate of @step, from 0. */
typedef double (*triga_rate_fn)(void *user, uint64_t step);

/**
 * struct triga_trainer_options - How to train. A field that would have no effect is refused.
 * @runtime: the devices and threads. Unlike elsewhere, the default device is "cpu".
 * @user: for the two functions, which run on the caller's thread.
 * @update: the rule of TRIGA_OPTIMISER_CUSTOM.
 * @rate_at: the rate of TRIGA_RATE_CUSTOM, which takes no @rate, warm-up, period or factor.
 * @optimiser: an &enum triga_optimiser.
 * @schedule: an &enum triga_rate_schedule.
 * @state_count: for @update; up to TRIGA_MAX_OPTIMISER_STATES.
 * @strict: fail rather than fall back to a device that is not listed.
 * @seed: with the step's number, it decides what dropout drops.
 * @warmup_steps: in which the rate rises evenly to @rate.
 * @period: of the schedule, in steps.
 * @factor: of the schedule. Default: 0.1 for steps, and 0 for the cosine.
 * @rate: default: 0.001.
 * @momentum: of SGD.
 * @beta1: of Adam and AdamW. Default: 0.9.
 * @beta2: likewise. Default: 0.999.
 * @epsilon: likewise. Default: 1e-8.
 * @weight_decay: times the weights, is added to their gradient; AdamW takes it off them instead.
 * @clip_norm: scale the gradients down so that the norm of all together is at most this.
 * @clip_value: then limit the size of each number of them to this.
 */
struct triga_trainer_options {
	size_t size;
	const struct triga_runtime_options *runtime;
	void *user;
	triga_update_fn update;
	triga_rate_fn rate_at;
	uint32_t optimiser;
	uint32_t schedule;
	uint32_t state_count;
	uint32_t strict;
	uint64_t seed;
	uint64_t warmup_steps;
	uint64_t period;
	double factor;
	double rate;
	double momentum;
	double beta1;
	double beta2;
	double epsilon;
	double weight_decay;
	double clip_norm;
	double clip_value;
};

/**
 * triga_trainer_create() - Make a trainer, which holds on to @net and changes its parameters.
 *
 * Parameters may still be written, frozen and thawed, but no more be added. If the graph fails
 * from now on, the net can still be trained and exported as it was.
 */
TRIGA_API int triga_trainer_create(struct triga_net *net,
				   const struct triga_trainer_options *options,
				   struct triga_trainer **trainer);

TRIGA_API void triga_trainer_destroy(struct triga_trainer *trainer);

/**
 * triga_trainer_set_training() - Choose the mode of the steps that follow; at first it is training.
 * @training: else evaluation, in which dropout is off, and statistics are used and not changed.
 */
TRIGA_API void triga_trainer_set_training(struct triga_trainer *trainer, bool training);

/**
 * struct triga_metrics - What a step, an evaluation or a measurement found. NaN is "none".
 * @steps: how many the trainer has made, with this one.
 * @samples: the length of the first field, or the sum of those.
 * @loss: before the update.
 * @accuracy: from 0 to 1, for the loss's first cross-entropy whose labels are an integer input.
 * @gradient_norm: before clipping.
 * @rate: of the update.
 */
struct triga_metrics {
	size_t size;
	uint64_t steps;
	uint64_t samples;
	double loss;
	double accuracy;
	double gradient_norm;
	double rate;
};

/**
 * triga_trainer_step() - Compute the loss and its gradients on @batch, and update the parameters.
 * @metrics: may be NULL, here and below; else the caller sets its size.
 *
 * Return: -EDOM if the loss or a gradient is not finite; -ERANGE if a label is out of range.
 * Nothing has changed then.
 */
TRIGA_API int triga_trainer_step(struct triga_trainer *trainer, const struct triga_batch *batch,
				 struct triga_metrics *metrics);

/**
 * triga_trainer_evaluate() - Compute the outputs and the loss in evaluation, and change nothing.
 * @batch: may lack its last fields, if only the loss needs them. There is then no loss.
 */
TRIGA_API int triga_trainer_evaluate(struct triga_trainer *trainer, const struct triga_batch *batch,
				     struct triga_metrics *metrics);

/** triga_trainer_output() - Output @index of the last step or evaluation, valid until the next. */
TRIGA_API int triga_trainer_output(struct triga_trainer *trainer, size_t index,
				   struct triga_field *output);

/** triga_trainer_gradient() - Parameter @index's clipped gradient in the last step, or NULL. */
TRIGA_API const float *triga_trainer_gradient(const struct triga_trainer *trainer, size_t index);

/** triga_trainer_steps() - How many steps it has made, with those of a loaded checkpoint. */
TRIGA_API uint64_t triga_trainer_steps(const struct triga_trainer *trainer);

/** triga_trainer_measure() - Evaluate the first epoch of @loader, which keeps its position. */
TRIGA_API int triga_trainer_measure(struct triga_trainer *trainer, struct triga_loader *loader,
				    struct triga_metrics *metrics);

/**
 * triga_trainer_save() - Write a checkpoint: parameters, the optimiser's state, and the step.
 * @loader: its position goes in too; may be NULL.
 *
 * The file appears whole or not at all.
 *
 * Return: -EDOM if a number is not finite; an older file then stays.
 */
TRIGA_API int triga_trainer_save(struct triga_trainer *trainer, const struct triga_loader *loader,
				 const char *path);

/**
 * triga_trainer_load() - Go on from a checkpoint of the same net and kind of optimiser.
 * @loader: goes to the saved position; may be NULL.
 *
 * A failure changes nothing.
 */
TRIGA_API int triga_trainer_load(struct triga_trainer *trainer, struct triga_loader *loader,
				 const char *path);

/*
 * Called after each step; @next->batch is 0 at an epoch's end. It may evaluate and measure.
 * Return 0 to go on. Anything else saves a checkpoint, and ends the work with -ECANCELED.
 */
typedef int (*triga_fit_fn)(void *user, const struct triga_metrics *metrics,
			    const struct triga_loader_position *next);

/**
 * struct triga_fit_options - How long to train, and where to keep the state.
 * @checkpoint: a path, which is loaded first if it exists, and saved to. Default: none.
 * @progress: optional.
 * @user: for @progress.
 * @epochs: in all, with those before the checkpoint. Default: 1.
 * @checkpoint_steps: also save after each so many steps, and not only after each epoch.
 */
struct triga_fit_options {
	size_t size;
	const char *checkpoint;
	triga_fit_fn progress;
	void *user;
	uint64_t epochs;
	uint64_t checkpoint_steps;
};

/**
 * triga_trainer_fit() - Make a step for each batch of @loader, until it has had its epochs.
 *
 * Return: -EDOM if a loss is not finite, also after the last step. The checkpoint is then one from
 * before the weights diverged.
 */
TRIGA_API int triga_trainer_fit(struct triga_trainer *trainer, struct triga_loader *loader,
				const struct triga_fit_options *options);

#endif

// SPDX-License-Identifier: MIT
/* A trainer's work on whole epochs of a loader. */
#include <inttypes.h>

#include "keeper.h"

static int tell(const struct triga_trainer *trainer, const struct triga_loader *loader,
		struct triga_loader_position *position)
{
	*position = (struct triga_loader_position){ sizeof(*position) };
	if (!trainer || !loader)
		return triga_fail(-EINVAL, "the trainer or the loader is NULL");
	return triga_loader_tell(loader, position);
}

int triga_trainer_measure(struct triga_trainer *trainer, struct triga_loader *loader,
			  struct triga_metrics *theirs)
{
	struct triga_metrics one = { sizeof(one) },
			     all = { sizeof(all), .gradient_norm = NAN, NAN };
	struct triga_loader_position before, start = { sizeof(start) };
	int err = tell(trainer, loader, &before) ?: triga_loader_seek(loader, &start);

	if (err)
		return err;
	for (uint64_t i = 0; i < before.batches; i++) {
		const struct triga_batch *batch;

		err = triga_loader_next(loader, &batch) ?:
			      triga_trainer_evaluate(trainer, batch, &one);
		if (err)
			break;
		all.samples += one.samples;
		all.loss += one.loss * (double)one.samples;
		all.accuracy += one.accuracy * (double)one.samples;
	}
	all.steps = trainer->steps;
	all.loss /= (double)all.samples;
	all.accuracy /= (double)all.samples;
	return triga_loader_seek(loader, &before) ?: err ?: metrics_give(theirs, &all);
}

static bool is_finite(const struct triga_batch *batch)
{
	for (size_t i = 0; i < batch->field_count; i++) {
		const struct triga_field *field = &batch->fields[i];

		if (field->type == TRIGA_FLOAT32 &&
		    !isfinite(squares_of(field->data, triga_shape_elements(&field->shape))))
			return false;
	}
	return true;
}

/* No step follows the last, to find that it has spoilt the weights. */
static int check_last(struct triga_trainer *trainer, const struct triga_batch *batch)
{
	struct triga_metrics metrics = { sizeof(metrics) };
	int err = triga_trainer_evaluate(trainer, batch, &metrics);

	if (err || isfinite(metrics.loss))
		return err;
	return triga_fail(-EDOM, "after step %" PRIu64 ", the loss is not finite", metrics.steps);
}

/* One step from @position, which moves on if that is made. */
static int advance(struct keeper *keeper, const struct triga_fit_options *options,
		   struct triga_loader_position *position)
{
	struct triga_metrics metrics = { sizeof(metrics) };
	const struct triga_batch *batch;
	int err = triga_loader_next(keeper->loader, &batch);
	uint64_t every = options->checkpoint_steps;

	if (err)
		return err;
	err = triga_trainer_step(keeper->trainer, batch, &metrics);
	if (err == -EDOM && !is_finite(batch))
		keeper_trust(keeper);
	if (err)
		return triga_loader_seek(keeper->loader, position) ?: err;
	err = triga_loader_tell(keeper->loader, position);
	if (!err && position->epoch == options->epochs)
		err = check_last(keeper->trainer, batch);
	if (!err)
		err = keeper_note(keeper,
				  !position->batch || (every && metrics.steps % every == 0));
	if (err || !options->progress || !options->progress(options->user, &metrics, position))
		return err;
	return keeper_note(keeper, true) ?: triga_fail(-ECANCELED, "training was stopped");
}

int triga_trainer_fit(struct triga_trainer *trainer, struct triga_loader *loader,
		      const struct triga_fit_options *given)
{
	struct triga_loader_position position;
	struct triga_fit_options options;
	struct keeper keeper;
	int err = triga_options_read(&options, sizeof(options), given, "fit options") ?:
			  tell(trainer, loader, &position);

	if (err)
		return err;
	if (options.checkpoint_steps && !options.checkpoint)
		return triga_fail(-EINVAL, "fit options: checkpoint_steps needs a checkpoint");
	options.epochs = options.epochs ?: 1;
	err = keeper_begin(&keeper, trainer, loader, options.checkpoint) ?:
		      tell(trainer, loader, &position);
	while (!err && position.epoch < options.epochs)
		err = advance(&keeper, &options, &position);
	if (err == -EDOM)
		err = keeper_fall_back(&keeper) ?: err;
	keeper_end(&keeper);
	return err;
}

// SPDX-License-Identifier: MIT
/* A trainer's work on whole epochs of a loader. */
#include <stdio.h>
#include <unistd.h>

#include "trainer.h"

#define MESSAGE_BYTES 4096

static int tell(const struct triga_trainer *trainer, const struct triga_loader *loader,
		struct triga_loader_position *position)
{
	*position = (struct triga_loader_position){ sizeof(*position) };
	if (!trainer || !loader)
		return triga_fail(-EINVAL, "the trainer or the loader is NULL");
	return triga_loader_tell(loader, position);
}

/* Go back to @position. A failure @err counts before one of that. */
static int go_back(struct triga_loader *loader, const struct triga_loader_position *position,
		   int err)
{
	char message[MESSAGE_BYTES];

	if (!err)
		return triga_loader_seek(loader, position);
	snprintf(message, sizeof(message), "%s", triga_error());
	triga_loader_seek(loader, position);
	return triga_fail(err, "%s", message);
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
	return go_back(loader, &before, err) ?: metrics_give(theirs, &all);
}

/* A first checkpoint shows at once whether the path can be written. */
static int resume(struct triga_trainer *trainer, struct triga_loader *loader, const char *path)
{
	if (!path)
		return 0;
	if (access(path, F_OK) && errno == ENOENT)
		return triga_trainer_save(trainer, loader, path);
	return triga_trainer_load(trainer, loader, path);
}

/* One step from @position, which moves on if that is made. */
static int advance(struct triga_trainer *trainer, struct triga_loader *loader,
		   const struct triga_fit_options *options, struct triga_loader_position *position)
{
	struct triga_metrics metrics = { sizeof(metrics) };
	const struct triga_batch *batch;
	bool is_due, stops;
	int err = triga_loader_next(loader, &batch) ?: triga_trainer_step(trainer, batch, &metrics);

	if (err)
		return go_back(loader, position, err);
	err = triga_loader_tell(loader, position);
	if (err)
		return err;
	is_due = !position->batch ||
		 (options->checkpoint_steps && metrics.steps % options->checkpoint_steps == 0);
	if (options->checkpoint && is_due)
		err = triga_trainer_save(trainer, loader, options->checkpoint);
	stops = !err && options->progress && options->progress(options->user, &metrics, position);
	if (!stops)
		return err;
	if (options->checkpoint && !is_due)
		err = triga_trainer_save(trainer, loader, options->checkpoint);
	return err ?: triga_fail(-ECANCELED, "training was stopped");
}

int triga_trainer_fit(struct triga_trainer *trainer, struct triga_loader *loader,
		      const struct triga_fit_options *given)
{
	struct triga_loader_position position;
	struct triga_fit_options options;
	int err = triga_options_read(&options, sizeof(options), given, "fit options") ?:
			  tell(trainer, loader, &position);

	if (err)
		return err;
	if (options.checkpoint_steps && !options.checkpoint)
		return triga_fail(-EINVAL, "fit options: checkpoint_steps needs a checkpoint");
	err = resume(trainer, loader, options.checkpoint) ?: tell(trainer, loader, &position);
	while (!err && position.epoch < (options.epochs ?: 1))
		err = advance(trainer, loader, &options, &position);
	return err;
}

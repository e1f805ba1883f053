// SPDX-License-Identifier: MIT
/* The epochs of `triga train`, with their progress and their checkpoint. */
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

#include "text.h"
#include "train.h"

#define DEFAULT_EPOCHS 5
#define DEFAULT_CHECKPOINT_STEPS 200
#define STEPS_PER_WARMUP_STEP 10
#define STEP_SCHEDULE_PERIODS 3

#define BAR_WIDTH 20
#define TERMINAL_PERIOD_MS 100
#define LOG_PERIOD_MS 5000

/* In the order of their flags' choices. */
static const struct {
	enum triga_optimiser kind;
	double rate, momentum, weight_decay;
} optimisers[] = {
	{ TRIGA_OPTIMISER_ADAMW, 0.001, 0, 0.01 },
	{ TRIGA_OPTIMISER_ADAM, 0.001 },
	{ TRIGA_OPTIMISER_SGD, 0.01, 0.9 },
};

static const enum triga_rate_schedule schedules[] = { TRIGA_RATE_COSINE, TRIGA_RATE_STEP,
						      TRIGA_RATE_CONSTANT };

struct progress {
	const struct training *work;
	uint64_t epochs;
	uint64_t steps; /* since @start_ms */
	uint64_t epoch_steps;
	double loss_sum; /* of those */
	double start_ms, shown_ms;
	bool line_open;
	int err;
	char message[4096];
};

static atomic_bool interrupted;

static void interrupt(int number)
{
	interrupted = true;
}

/* A second signal ends the process at once. */
static void on_signals(void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler,
					  .sa_flags = SA_RESTART | SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

static void clear_line(struct progress *progress)
{
	if (progress->line_open)
		fputs("\r\033[K", stderr);
	progress->line_open = false;
}

static void show_bar(struct progress *progress, const struct triga_loader_position *next)
{
	uint64_t left = (progress->epochs - next->epoch) * next->batches - next->batch;
	double step_ms = (now_ms() - progress->start_ms) / (double)progress->steps;
	uint64_t seconds = (uint64_t)ceil((double)left * step_ms / 1e3);
	bool in_place = isatty(STDERR_FILENO);
	char bar[BAR_WIDTH + 1] = "";

	if (progress->steps > 1 &&
	    now_ms() - progress->shown_ms < (in_place ? TERMINAL_PERIOD_MS : LOG_PERIOD_MS))
		return;
	for (uint64_t i = 0; i < BAR_WIDTH; i++)
		bar[i] = i < BAR_WIDTH * next->batch / next->batches ? '#' : '.';
	clear_line(progress);
	fprintf(stderr,
		"epoch %" PRIu64 "/%" PRIu64 " [%s] %" PRIu64 "/%" PRIu64 ", loss %.4g, %" PRIu64
		":%02" PRIu64 " left%s",
		next->epoch + 1, progress->epochs, bar, next->batch, next->batches,
		progress->loss_sum / (double)progress->epoch_steps, seconds / 60, seconds % 60,
		in_place ? "" : "\n");
	fflush(stderr);
	progress->line_open = in_place;
	progress->shown_ms = now_ms();
}

static int end_epoch(struct progress *progress, uint64_t epoch)
{
	const struct training *work = progress->work;
	struct triga_metrics found = { .size = sizeof(found) };
	int err = work->validation ?
			  triga_trainer_measure(work->trainer, work->validation, &found) :
			  0;

	if (err)
		return err;
	clear_line(progress);
	fprintf(stderr, "epoch %" PRIu64 "/%" PRIu64 ": loss %.4g", epoch, progress->epochs,
		progress->loss_sum / (double)progress->epoch_steps);
	if (work->validation)
		fprintf(stderr, ", validation loss %.4g, validation accuracy %.1f%%", found.loss,
			100 * found.accuracy);
	fputc('\n', stderr);
	progress->loss_sum = 0;
	progress->epoch_steps = 0;
	return 0;
}

static int after_step(void *user, const struct triga_metrics *metrics,
		      const struct triga_loader_position *next)
{
	struct progress *progress = user;

	progress->steps++;
	progress->epoch_steps++;
	progress->loss_sum += metrics->loss;
	if (next->batch)
		show_bar(progress, next);
	else if (!interrupted)
		progress->err = end_epoch(progress, next->epoch);
	if (progress->err)
		snprintf(progress->message, sizeof(progress->message), "%s", triga_error());
	return progress->err || interrupted;
}

/*
 * Batch norms keep a net steady at a rate that wipes out what it knows once they are folded away.
 * A head alone has nothing to lose.
 */
static double usual_rate_factor(const struct triga_net *net)
{
	struct triga_parameter parameter = { .size = sizeof(parameter) };
	bool head_alone = true, has_norms = false;

	for (size_t i = 0; !triga_net_parameter(net, i, &parameter); i++) {
		if (parameter.is_frozen)
			continue;
		if (parameter.is_statistic)
			has_norms |= !fnmatch("*.mean", parameter.name, 0);
		else
			head_alone &= !fnmatch("head.*", parameter.name, 0);
	}
	if (head_alone)
		return 10;
	return has_norms ? 1 : 0.1;
}

static int create_trainer(struct training *work, uint64_t steps)
{
	const struct train_options *given = &work->args->train;
	double rate = optimisers[given->optimiser].rate * usual_rate_factor(work->net);
	double decay = optimisers[given->optimiser].weight_decay;
	struct triga_trainer_options options = {
		.size = sizeof(options),
		.runtime = &work->args->runtime,
		.optimiser = optimisers[given->optimiser].kind,
		.schedule = schedules[given->schedule],
		.strict = work->args->session.strict,
		.seed = work->args->seed,
		.rate = given->rate > 0 ? given->rate : rate,
		.momentum = optimisers[given->optimiser].momentum,
		.weight_decay = given->weight_decay != 0 ? fmax(given->weight_decay, 0) : decay,
		.clip_norm = given->clip,
	};

	if (options.schedule == TRIGA_RATE_COSINE) {
		options.warmup_steps = steps / STEPS_PER_WARMUP_STEP;
		options.period = steps - options.warmup_steps;
	}
	if (options.schedule == TRIGA_RATE_STEP)
		options.period = (steps + STEP_SCHEDULE_PERIODS - 1) / STEP_SCHEDULE_PERIODS;
	return triga_trainer_create(work->net, &options, &work->trainer);
}

static int resume(const struct training *work, uint64_t steps)
{
	uint64_t done;

	if (triga_trainer_load(work->trainer, work->loader, work->checkpoint))
		return fail_more("; to start anew, remove it or choose another --checkpoint");
	done = triga_trainer_steps(work->trainer);
	if (done > steps)
		return triga_fail(-EINVAL,
				  "%s: it has had %" PRIu64
				  " steps, and --epochs asks for %" PRIu64,
				  work->checkpoint, done, steps);
	fputs("triga: going on from ", stderr);
	text_print(stderr, work->checkpoint);
	fprintf(stderr, ", after step %" PRIu64 " of %" PRIu64 "\n", done, steps);
	return 0;
}

/* A picture that is taken out later would change the split, and so end the checkpoint's use. */
static int read_held_out(const struct training *work)
{
	struct triga_loader_position start = { .size = sizeof(start) };
	int err = work->validation ? triga_loader_tell(work->validation, &start) : 0;
	const struct triga_batch *batch;

	for (uint64_t i = 0; i < start.batches && !err; i++)
		err = triga_loader_next(work->validation, &batch);
	return err;
}

static int explain(const struct progress *progress, int err)
{
	const char *checkpoint = progress->work->checkpoint;

	if (progress->err)
		return triga_fail(progress->err, "%s", progress->message);
	if (err == -ECANCELED)
		return triga_fail(err, "interrupted; the same command goes on from %s", checkpoint);
	if (err == -EDOM)
		fail_more("; try a lower --rate, or --clip; the last good checkpoint is %s",
			  checkpoint);
	return err;
}

int training_fit(struct training *work)
{
	const struct train_options *given = &work->args->train;
	struct progress progress = { .work = work, .epochs = given->epochs ?: DEFAULT_EPOCHS };
	struct triga_loader_position start = { .size = sizeof(start) };
	const struct triga_fit_options options = {
		.size = sizeof(options),
		.checkpoint = work->checkpoint,
		.progress = after_step,
		.user = &progress,
		.epochs = progress.epochs,
		.checkpoint_steps = given->checkpoint_steps ?: DEFAULT_CHECKPOINT_STEPS,
	};
	int err = triga_loader_tell(work->loader, &start);
	uint64_t steps = progress.epochs * start.batches;
	bool is_new = access(work->checkpoint, F_OK) && errno == ENOENT;

	if (!err)
		err = create_trainer(work, steps);
	if (!err)
		err = is_new ? read_held_out(work) : resume(work, steps);
	if (err)
		return err;
	progress.start_ms = now_ms();
	on_signals(interrupt);
	err = triga_trainer_fit(work->trainer, work->loader, &options);
	on_signals(SIG_DFL);
	clear_line(&progress);
	/* Once a bad picture is taken out, a checkpoint of no step would only be in the way. */
	if (err && err != -EDOM && err != -ECANCELED && is_new &&
	    triga_trainer_steps(work->trainer) < MIN(start.batches, options.checkpoint_steps))
		unlink(work->checkpoint);
	return explain(&progress, err);
}

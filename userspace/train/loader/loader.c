// SPDX-License-Identifier: MIT
/*
 * A loader's position, and its threads. Batch n lies on tray n modulo their number. There is one
 * tray for each thread, and one more for the batch that is in use.
 */
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "chance.h"
#include "tray.h"

struct triga_loader {
	struct recipe recipe;
	struct tray *trays;
	size_t tray_count;
	pthread_t threads[TRIGA_MAX_LOADER_THREADS];
	size_t thread_count;
	pid_t process; /* that has the threads */
	uint64_t next; /* batches are counted through all epochs */
	atomic_bool abandon;

	/* The lock guards the rest. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t begun, wanted; /* the threads make the batches from the one to below the other */
	size_t busy;
	bool ready[TRIGA_MAX_LOADER_THREADS + 1];
	bool ending;
};

static void *make_batches(void *user)
{
	struct triga_loader *loader = user;

	pthread_mutex_lock(&loader->lock);
	while (!loader->ending) {
		uint64_t serial = loader->begun;

		if (serial >= loader->wanted) {
			pthread_cond_wait(&loader->changed, &loader->lock);
			continue;
		}
		loader->begun++;
		loader->busy++;
		pthread_mutex_unlock(&loader->lock);
		tray_fill(&loader->trays[serial % loader->tray_count], serial, &loader->abandon);
		pthread_mutex_lock(&loader->lock);
		loader->busy--;
		loader->ready[serial % loader->tray_count] = true;
		pthread_cond_broadcast(&loader->changed);
	}
	pthread_mutex_unlock(&loader->lock);
	return NULL;
}

static bool has_threads(const struct triga_loader *loader)
{
	return loader->thread_count && loader->process == getpid();
}

/* Drop what was made ahead. The threads then rest until a batch is asked for. */
static void restart_at(struct triga_loader *loader, uint64_t serial)
{
	loader->next = serial;
	if (!has_threads(loader))
		return;
	pthread_mutex_lock(&loader->lock);
	loader->wanted = 0;
	atomic_store(&loader->abandon, true);
	while (loader->busy)
		pthread_cond_wait(&loader->changed, &loader->lock);
	atomic_store(&loader->abandon, false);
	memset(loader->ready, 0, sizeof(loader->ready));
	loader->begun = serial;
	pthread_mutex_unlock(&loader->lock);
}

/* The batch before is no longer in use, so all trays can be filled. */
static void await_batch(struct triga_loader *loader)
{
	bool *ready = &loader->ready[loader->next % loader->tray_count];

	pthread_mutex_lock(&loader->lock);
	loader->wanted = loader->next + loader->tray_count;
	pthread_cond_broadcast(&loader->changed);
	while (!*ready)
		pthread_cond_wait(&loader->changed, &loader->lock);
	*ready = false;
	pthread_mutex_unlock(&loader->lock);
}

/* Signals are for the application's threads. */
static int start_threads(struct triga_loader *loader)
{
	sigset_t all, own;
	int err = 0;

	loader->process = getpid();
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &own);
	while (!err && loader->thread_count < loader->recipe.options.threads) {
		pthread_t *thread = &loader->threads[loader->thread_count];

		err = pthread_create(thread, NULL, make_batches, loader);
		if (!err) {
			pthread_setname_np(*thread, "triga-loader");
			loader->thread_count++;
		}
	}
	pthread_sigmask(SIG_SETMASK, &own, NULL);
	return err ? triga_fail(-err, "cannot start a loader's thread: %s", strerror(err)) : 0;
}

static void end_threads(struct triga_loader *loader)
{
	atomic_store(&loader->abandon, true);
	pthread_mutex_lock(&loader->lock);
	loader->ending = true;
	pthread_cond_broadcast(&loader->changed);
	pthread_mutex_unlock(&loader->lock);
	for (size_t i = 0; i < loader->thread_count; i++)
		pthread_join(loader->threads[i], NULL);
}

static int make_trays(struct triga_loader *loader)
{
	size_t count = loader->recipe.options.threads + 1;
	int err = 0;

	loader->trays = calloc(count, sizeof(*loader->trays));
	if (!loader->trays)
		return fail_no_memory();
	while (!err && loader->tray_count < count)
		err = tray_init(&loader->trays[loader->tray_count++], &loader->recipe);
	return err;
}

int triga_loader_create(struct triga_dataset *dataset, const struct triga_loader_options *options,
			struct triga_loader **result)
{
	struct triga_loader *loader;
	int err;

	*result = NULL;
	if (!dataset)
		return triga_fail(-EINVAL, "a loader needs a data set");
	loader = malloc(sizeof(*loader));
	if (!loader)
		return fail_no_memory();
	*loader = (struct triga_loader){ .recipe.dataset = dataset_hold(dataset),
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .changed = PTHREAD_COND_INITIALIZER };
	err = recipe_settle(&loader->recipe, options) ?: make_trays(loader);
	if (!err)
		err = start_threads(loader);
	if (err)
		triga_loader_destroy(loader);
	else
		*result = loader;
	return err;
}

void triga_loader_destroy(struct triga_loader *loader)
{
	if (!loader)
		return;
	if (has_threads(loader))
		end_threads(loader);
	for (size_t i = 0; i < loader->tray_count; i++)
		tray_release(&loader->trays[i]);
	free(loader->trays);
	triga_dataset_destroy(loader->recipe.dataset);
	free(loader);
}

const struct triga_field *triga_loader_field(const struct triga_loader *loader, size_t index)
{
	return index < loader->recipe.field_count ? &loader->recipe.fields[index] : NULL;
}

int triga_loader_next(struct triga_loader *loader, const struct triga_batch **batch)
{
	struct tray *tray = &loader->trays[loader->next % loader->tray_count];

	*batch = NULL;
	if (has_threads(loader))
		await_batch(loader);
	else
		tray_fill(tray, loader->next, &loader->abandon);
	if (tray->err) {
		restart_at(loader, loader->next);
		return tray_status(tray);
	}
	loader->next++;
	*batch = &tray->batch;
	return 0;
}

/* It is never 0, which stands for any. */
static uint64_t order_of(const struct recipe *recipe)
{
	const struct triga_loader_options *options = &recipe->options;
	const uint64_t facts[] = { recipe->dataset->count, options->batch_size, recipe->batches,
				   !!options->shuffle, options->shuffle ? options->seed : 0 };
	uint64_t order = recipe->dataset->identity;

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		order = random_at(order, facts[i]);
	return order ?: 1;
}

int triga_loader_tell(const struct triga_loader *loader, struct triga_loader_position *result)
{
	const struct triga_loader_position position = {
		.size = sizeof(position),
		.epoch = loader->next / loader->recipe.batches,
		.batch = loader->next % loader->recipe.batches,
		.batches = loader->recipe.batches,
		.order = order_of(&loader->recipe),
	};

	return triga_options_write(result, &position, sizeof(position), "triga_loader_position");
}

int triga_loader_seek(struct triga_loader *loader, const struct triga_loader_position *given)
{
	uint64_t batches = loader->recipe.batches, serial;
	struct triga_loader_position position;
	int err = triga_options_read(&position, sizeof(position), given, "triga_loader_position");

	if (err)
		return err;
	if (position.order && position.order != order_of(&loader->recipe))
		return triga_fail(
			-EINVAL,
			"the position is of a loader with other samples, or another batch size, shuffling or seed");
	if (position.batch >= batches)
		return triga_fail(-EINVAL, "there is no batch %" PRIu64 " among %" PRIu64,
				  position.batch, batches);
	if (position.epoch > INT64_MAX / batches - 1)
		return triga_fail(-EINVAL, "epoch %" PRIu64 " is too late", position.epoch);
	serial = position.epoch * batches + position.batch;
	if (serial != loader->next)
		restart_at(loader, serial);
	return 0;
}

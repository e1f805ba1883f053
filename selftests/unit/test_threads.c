// SPDX-License-Identifier: MIT
/* Sessions on several threads. Workers count their faults; only the main thread asserts. */
#include <pthread.h>

#include "sessions.h"
#include "tiny_onnx.h"
#include "toy_device.h"

#define THREADS 4
#define ROUNDS 8

struct team {
	pthread_barrier_t start;
	atomic_int next_number;
	atomic_int faults;
	struct triga_model *model;
	const struct triga_session_options *options;
	atomic_int fills;
	struct triga_weights *weights[THREADS];
};

/* Returns the calling worker's number, once all have started. */
static int join_team(struct team *team)
{
	int number = team->next_number++;

	pthread_barrier_wait(&team->start);
	return number;
}

static void run_team(struct team *team, void *(*work)(void *team))
{
	pthread_t threads[THREADS];

	pthread_barrier_init(&team->start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, work, team), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&team->start);
	assert_int_equal(team->faults, 0);
}

static void *run_convnet(void *argument)
{
	struct team *team = argument;
	int number = join_team(team);
	struct triga_memory_use use = { .size = sizeof(use) };
	struct triga_session *session;

	team->faults += triga_session_create(team->model, team->options, &session) != 0;
	for (int round = 0; session && round < ROUNDS; round++) {
		team->faults += !convnet_agrees(session, 2 + (round + number) % 3 * 4, 6);
		team->faults += triga_session_memory(session, &use) != 0;
		team->faults += triga_session_trim(session, round % 4 == number ? 100 : 0) != 0;
	}
	triga_session_destroy(session);
	return NULL;
}

static void run_convnets(const struct triga_session_options *options)
{
	struct team team = { .model = convnet_model(), .options = options };

	run_team(&team, run_convnet);
	triga_model_destroy(team.model);
}

static void sessions_with_their_own_runtimes(void **state)
{
	run_convnets(SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.threads = 2),
				     .cached_plans = 2));
}

/* With the toy, the sessions race to open the fallback, and pass fences between threads. */
static void sessions_on_one_runtime(void **state)
{
	static const char *const devices[] = { "auto", "toy" };

	for (size_t i = 0; i < LENGTH(devices) * 2; i++) {
		struct triga_runtime *runtime;

		expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = devices[i / 2],
								    .threads = 1 + i % 2),
						    &runtime));
		run_convnets(SESSION_OPTIONS(.runtime = runtime));
		triga_runtime_destroy(runtime);
	}
}

static void *load_model(void *argument)
{
	struct team *team = argument;
	struct triga_model *model;
	size_t bytes;
	void *data = tiny_onnx_bytes(&bytes);

	join_team(team);
	team->faults += triga_model_load(data, bytes, NULL, &model) != 0;
	triga_model_destroy(model);
	free(data);
	return NULL;
}

static void the_first_models_load_at_once(void **state)
{
	run_team(&(struct team){ 0 }, load_model);
}

/* The first try fails, so one of the waiters must take over. */
static int fill_at_second_try(void *user, void *data)
{
	struct team *team = user;

	*(int *)data = 42;
	return team->fills++ ? 0 : triga_fail(-EIO, "first try");
}

static void *get_same_weights(void *argument)
{
	struct team *team = argument;
	struct triga_weights **weights = &team->weights[join_team(team)];

	if (!triga_weights_get(toy.store, 1, sizeof(int), fill_at_second_try, team, weights))
		team->faults += *(const int *)triga_weights_data(*weights) != 42;
	return NULL;
}

/* It returns only once all fills run at the same time. */
static int fill_together(void *user, void *data)
{
	struct team *team = user;

	team->fills++;
	pthread_barrier_wait(&team->start);
	return 0;
}

static void *get_own_weights(void *argument)
{
	struct team *team = argument;
	int number = join_team(team);

	team->faults += triga_weights_get(toy.store, number, sizeof(int), fill_together, team,
					  &team->weights[number]) != 0;
	return NULL;
}

static void expect_fills(void *(*work)(void *team), int fills)
{
	struct triga_session *session =
		session_of(convnet_model(),
			   SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.devices = "toy")));
	struct team team = { 0 };

	assert_true(convnet_agrees(session, 2, 2));
	run_team(&team, work);
	assert_int_equal(team.fills, fills);
	for (int i = 0; i < THREADS; i++)
		triga_weights_put(team.weights[i]);
	triga_session_destroy(session);
}

static void one_key_is_packed_once(void **state)
{
	expect_fills(get_same_weights, 2);
}

static void different_keys_are_packed_in_parallel(void **state)
{
	expect_fills(get_own_weights, THREADS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_models_load_at_once),
		cmocka_unit_test(sessions_with_their_own_runtimes),
		cmocka_unit_test(sessions_on_one_runtime),
		cmocka_unit_test(one_key_is_packed_once),
		cmocka_unit_test(different_keys_are_packed_in_parallel),
	};

	return cmocka_run_group_tests(tests, toy_register, NULL);
}

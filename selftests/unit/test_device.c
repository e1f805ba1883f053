// SPDX-License-Identifier: MIT
/* The device contract, through a driver that takes only some ops. */
#include <math.h>

#include "sessions.h"
#include "toy_device.h"

#define RANDOM_NODES 14
#define RANDOM_ELEMENTS 20

static int check_nothing_is_left(void **state)
{
	toy.fault = TOY_WORKS;
	toy.before_job = NULL;
	return toy.runtimes || toy.backends || toy.executions;
}

/* The toy takes the first and the last of its three nodes. */
static struct triga_session *chain_session(const struct triga_session_options *options)
{
	struct triga_session *session = session_of(chain_model(), options);

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	return session;
}

static void expect_chain_result(struct triga_session *session)
{
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -6));
}

static void falls_back_and_says_why(void **state)
{
	struct triga_session *session = chain_session(ON("toy"));
	int jobs = toy.jobs;

	expect_chain_result(session);
	assert_int_equal(toy.jobs, jobs + 2);
	assert_int_equal(toy.executions, 2);
	assert_string_equal(triga_step_device(triga_session_step(session, 0)), "toy");
	assert_string_equal(triga_step_kernel(triga_session_step(session, 0)), "clockwork");
	assert_string_equal(triga_step_device(triga_session_step(session, 1)), "cpu");
	assert_string_equal(triga_step_reason(triga_session_step(session, 1)),
			    "fallback; toy declines it: it has no add");
	assert_string_equal(triga_step_reason(triga_session_step(session, 2)), "preferred device");
	triga_session_destroy(session);
}

static void strict_forbids_only_unlisted_devices(void **state)
{
	struct triga_session *session = chain_session(ON("toy", .strict = 1));

	expect_failure(triga_session_run(session), -EOPNOTSUPP,
		       "toy declines it: it has no add; strict forbids the fallback");
	assert_memory_equal(triga_error(), "net: node ", 10);
	triga_session_destroy(session);

	session = chain_session(ON("toy:1,toy,reference", .strict = 1, .mix = TRIGA_MIX_ORDER));
	expect_chain_result(session);
	assert_string_equal(triga_step_device(triga_session_step(session, 0)), "toy:1");
	assert_string_equal(triga_step_reason(triga_session_step(session, 1)),
			    "toy:1 declines it: it has no add; toy declines it: it has no add");
	triga_session_destroy(session);
}

static void a_declined_composite_is_expanded(void **state)
{
	struct triga_softmax_attrs softmax = { .axis = -1 };
	struct triga_graph *graph = new_graph();
	const struct triga_value *x;
	struct triga_session *session;

	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(1, 2));
	add_named_output(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_SOFTMAX, &softmax, x), "y");
	session = session_of(model_of(graph), ON("toy", .strict = 1));
	feed_floats(session, "x", NULL, FLOATS(0, logf(3)));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(0.25f, 0.75f));
	assert_true(triga_session_step_count(session) > 1);
	triga_session_destroy(session);
}

/* Sums go to the CPU, so the graph falls into many partitions, whose values share memory. */
static void run_random_graph(unsigned int seed)
{
	const struct triga_value *values[RANDOM_NODES + 1];
	float expected[RANDOM_NODES + 1][RANDOM_ELEMENTS];
	float *x = seeded_floats(RANDOM_ELEMENTS, seed);
	struct triga_graph *graph = new_graph();
	struct triga_session *session;
	int wanted[4];

	values[0] = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(RANDOM_ELEMENTS));
	memcpy(expected[0], x, sizeof(expected[0]));
	for (int n = 1; n <= RANDOM_NODES; n++) {
		int a = n - 1 - rand_r(&seed) % (n < 2 ? 1 : 2), b = rand_r(&seed) % n;
		bool add = rand_r(&seed) % 2;

		values[n] = triga_graph_add_binary(graph, add ? TRIGA_ADD : TRIGA_SUB, values[a],
						   values[b]);
		for (int i = 0; i < RANDOM_ELEMENTS; i++)
			expected[n][i] = expected[a][i] + (add ? expected[b][i] : -expected[b][i]);
	}
	for (size_t i = 0; i < LENGTH(wanted); i++) {
		wanted[i] = i ? rand_r(&seed) % (RANDOM_NODES + 1) : RANDOM_NODES;
		triga_graph_add_output(graph, values[wanted[i]]);
	}
	session = session_of(model_of(graph), ON("toy"));
	feed_floats(session, "x", NULL, x, RANDOM_ELEMENTS);
	expect_success(triga_session_run(session));
	for (size_t i = 0; i < LENGTH(wanted); i++)
		expect_floats(triga_session_output_at(session, i), expected[wanted[i]],
			      RANDOM_ELEMENTS);
	triga_session_destroy(session);
	free(x);
}

static void runs_random_graphs_over_two_devices(void **state)
{
	for (unsigned int seed = 0; seed < 100; seed++)
		run_random_graph(seed);
}

static void a_session_outlives_any_fault(void **state)
{
	static const struct {
		enum toy_fault fault;
		int code;
		const char *message;
	} faults[] = {
		{ TOY_FAILS_COMPILE, -ENOSPC, "net: device toy: the program is too long" },
		{ TOY_FAILS_SUBMIT, -EAGAIN, "the queue is full" },
		{ TOY_FAILS_JOB, -EIO, "the spring has snapped" },
	};
	struct triga_session *session = chain_session(ON("toy"));
	float room[2];

	for (size_t i = 0; i < LENGTH(faults); i++) {
		toy.fault = faults[i].fault;
		expect_failure(triga_session_run(session), faults[i].code, faults[i].message);
		assert_memory_equal(triga_error(), "net: ", 5);
		expect_failure(triga_tensor_read(triga_session_output(session, "y"), room,
						 sizeof(room), TRIGA_NCHW),
			       -ENODATA, "no data");
		toy.fault = TOY_WORKS;
		expect_chain_result(session);
	}
	triga_session_destroy(session);
}

static int read_or_stop(void *user, const struct triga_step *step)
{
	int *results = user;
	float room[2];

	results[triga_step_index(step)] =
		triga_tensor_read(triga_step_output(step, 0), room, sizeof(room), TRIGA_NCHW);
	return triga_step_index(step) == 1;
}

static void a_failure_cancels_the_jobs_after_it(void **state)
{
	struct triga_session *session = chain_session(ON("toy"));
	int results[] = { 1, 1, 1 };

	triga_session_set_callbacks(session, NULL, read_or_stop, results);
	expect_failure(triga_session_run(session), -ECANCELED, "a callback stopped the run");
	assert_int_equal(results[0], -ENODATA);
	assert_int_equal(results[1], 0);
	assert_int_equal(results[2], 1);
	triga_session_set_callbacks(session, NULL, NULL, NULL);
	expect_chain_result(session);
	triga_session_destroy(session);
}

static atomic_int timeouts;

static void wait_for_own_fence(const struct triga_job *job)
{
	timeouts += triga_fence_wait(job->done, 0) == -ETIME;
	timeouts += triga_fence_wait(job->done, 1000) == -ETIME;
}

static void a_wait_can_time_out(void **state)
{
	struct triga_session *session = chain_session(ON("toy"));

	toy.before_job = wait_for_own_fence;
	expect_chain_result(session);
	assert_int_equal(timeouts, 4);
	triga_session_destroy(session);
}

static void the_driver_gets_the_options(void **state)
{
	struct triga_session *session = chain_session(
		ON("toy", .precision = TRIGA_PRECISION_LOW, .memory = TRIGA_MEMORY_LOW));

	assert_int_equal(toy.precision, TRIGA_PRECISION_LOW);
	assert_int_equal(toy.memory, TRIGA_MEMORY_LOW);
	triga_session_destroy(session);
}

static int fill_with_number(void *user, void *data)
{
	*(int *)data = *(int *)user;
	return *(int *)user < 0 ? triga_fail(-EDOM, "negative") : 0;
}

static void weights_live_until_their_last_holder_goes(void **state)
{
	struct triga_session *session = chain_session(ON("toy"));
	struct triga_weights *held[300], *again;
	uint64_t before;
	int other = -1;

	expect_chain_result(session);
	before = memory_of(session).weights;
	for (int key = 0; key < (int)LENGTH(held); key++)
		expect_success(
			triga_weights_get(toy.store, key, 4, fill_with_number, &key, &held[key]));
	assert_int_equal(memory_of(session).weights, before + 4 * LENGTH(held));
	for (int key = 0; key < (int)LENGTH(held); key++) {
		expect_failure(triga_weights_get(toy.store, key, 8, fill_with_number, &other,
						 &again),
			       -EDOM, "negative");
		expect_success(
			triga_weights_get(toy.store, key, 4, fill_with_number, &other, &again));
		triga_weights_put(held[key]);
		assert_int_equal((uintptr_t)triga_weights_data(again) % TRIGA_ALIGNMENT, 0);
		assert_int_equal(*(const int *)triga_weights_data(again), key);
		triga_weights_put(again);
	}
	assert_int_equal(memory_of(session).weights, before);
	triga_session_destroy(session);
}

static void checks_a_table(void **state)
{
	struct {
		struct triga_device_ops ops;
		uint64_t newer;
	} table = { toy_device_ops };

	expect_failure(triga_device_register(&table.ops), -EEXIST, "\"toy\" is taken");
	table.ops.name = "auto";
	expect_failure(triga_device_register(&table.ops), -EEXIST, "\"auto\" is taken");
	table.ops.name = "a,b";
	expect_failure(triga_device_register(&table.ops), -EINVAL, "the name \"a,b\"");
	table.ops.name = "second";
	table.ops.abi++;
	expect_failure(triga_device_register(&table.ops), -EPROTO, "made for ABI 2");
	table.ops.abi--;
	table.ops.open = NULL;
	expect_failure(triga_device_register(&table.ops), -EINVAL, "that it does not make");
	table.ops.close = NULL;
	table.ops.size = offsetof(struct triga_device_ops, submit);
	expect_failure(triga_device_register(&table.ops), -EINVAL, "lacks \"submit\"");
	expect_failure(triga_device_register(NULL), -EINVAL, "lacks");
	table.ops.size = sizeof(table);
	table.newer = 1;
	expect_failure(triga_device_register(&table.ops), -E2BIG, "a field is set");
	table.newer = 0;
	expect_success(triga_device_register(&table.ops));
}

#define device_test(test) cmocka_unit_test_teardown(test, check_nothing_is_left)

int main(void)
{
	const struct CMUnitTest tests[] = {
		device_test(falls_back_and_says_why),
		device_test(strict_forbids_only_unlisted_devices),
		device_test(a_declined_composite_is_expanded),
		device_test(runs_random_graphs_over_two_devices),
		device_test(a_session_outlives_any_fault),
		device_test(a_failure_cancels_the_jobs_after_it),
		device_test(a_wait_can_time_out),
		device_test(the_driver_gets_the_options),
		device_test(weights_live_until_their_last_holder_goes),
		device_test(checks_a_table),
	};

	return cmocka_run_group_tests(tests, toy_register, NULL);
}

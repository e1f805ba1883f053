// SPDX-License-Identifier: MIT
/* Which calls a session makes of its driver, and what it does when they fail. */
#include "allocations.h"
#include "rig.h"

static void a_steady_run_makes_nothing(void **state)
{
	long allocations = triga_allocations, made, alive, launches;
	struct triga_session *session;

	expect_success(net_create(ON(device, .strict = 1), &session));
	expect_success(net_run(session));
	assert_true(triga_allocations > allocations && shim.made > 0 && shim.launches > 1);
	allocations = triga_allocations;
	made = shim.made;
	alive = shim.alive;
	launches = shim.launches;
	for (int run = 0; run < 3; run++)
		expect_success(net_run(session));
	assert_int_equal(triga_allocations, allocations);
	assert_int_equal(shim.made, made);
	assert_int_equal(shim.alive, alive);
	assert_int_equal(shim.launches, 4 * launches);
	triga_session_destroy(session);
}

static void each_step_is_timed(void **state)
{
	struct triga_session *session;

	expect_success(net_create(ON(device, .strict = 1), &session));
	triga_session_set_timing(session, true);
	expect_success(net_run(session));
	for (size_t i = 0; i < triga_session_step_count(session); i++)
		assert_true(triga_step_nanoseconds(triga_session_step(session, i)) > 0);
	triga_session_destroy(session);
}

static long sources_of_a_start(void)
{
	struct triga_session *session;

	shim.sources = 0;
	expect_success(net_create(ON(device, .strict = 1, .cache_dir = "cache"), &session));
	expect_success(net_run(session));
	triga_session_destroy(session);
	return shim.sources;
}

static void a_cached_start_compiles_only_what_the_driver_refuses(void **state)
{
	long sources = sources_of_a_start();

	assert_true(sources > 1);
	assert_int_equal(sources_of_a_start(), 0);
	shim.refuses_binaries = true;
	assert_int_equal(sources_of_a_start(), sources);
}

static void what_the_driver_cannot_compile_falls_back(void **state)
{
	struct triga_session *session = NULL;
	const struct triga_step *step;

	shim.refuses_sources = true;
	expect_failure(net_create(ON(device, .strict = 1), &session) ?: net_run(session),
		       -EOPNOTSUPP, "out of registers");
	triga_session_destroy(session);

	expect_success(net_create(ON(device), &session));
	expect_success(net_run(session));
	step = triga_session_step(session, 0);
	assert_string_equal(triga_step_device(step), "cpu");
	assert_non_null(strstr(triga_step_reason(step), "out of registers"));
	triga_session_destroy(session);
}

/* Memory that lacks while a plan is made is a reason to fall back, which "strict" forbids. */
static void expect_clear_error(int err, enum fault fault)
{
	if (fault == FAULT_NO_MEMORY)
		expect_failure(err, err == -EOPNOTSUPP ? err : -ENOMEM, "out of memory");
	else
		expect_failure(err, -ENODEV, "lost");
}

/* Let @fault strike at each call in turn. Returns how many times that was an error. */
static int sweep(enum fault fault)
{
	bool struck = true;
	int errors = 0;

	for (long call = 0; struck; call++) {
		struct triga_session *session = NULL;
		int err;

		shim = (struct shim){ fault, call };
		err = net_create(ON(device, .strict = 1), &session) ?: net_run(session);
		if (err)
			expect_clear_error(err, fault);
		if (err && session && fault == FAULT_NO_MEMORY)
			expect_success(net_run(session));
		else if (err && session)
			expect_clear_error(net_run(session), fault);
		triga_session_destroy(session);
		assert_int_equal(shim.alive, 0);
		struck = shim.struck;
		errors += !!err;
	}
	return errors;
}

static void any_call_may_lack_memory(void **state)
{
	assert_true(sweep(FAULT_NO_MEMORY) >= 5);
}

static void the_device_may_be_lost_at_any_call(void **state)
{
	assert_true(sweep(FAULT_LOSS) >= 9);
}

static void a_loss_may_be_quiet(void **state)
{
	assert_true(sweep(FAULT_QUIET_LOSS) >= 3);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_steady_run_makes_nothing),
		rig_test(each_step_is_timed),
		rig_test(a_cached_start_compiles_only_what_the_driver_refuses),
		rig_test(what_the_driver_cannot_compile_falls_back),
		rig_test(any_call_may_lack_memory),
		rig_test(the_device_may_be_lost_at_any_call),
		rig_test(a_loss_may_be_quiet),
	};

	rig_start(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

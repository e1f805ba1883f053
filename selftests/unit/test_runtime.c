// SPDX-License-Identifier: MIT
/* Runtimes: lists of devices, options and sharing. */
#include "sessions.h"
#include "toy_device.h"

static void lists_devices(void **state)
{
	struct triga_device_info info = { .size = sizeof(info) };
	static const char *const names[] = { "cpu", "reference", "toy", "toy:1" };

	expect_failure(triga_device_query(100000, &info), -ENODEV, "there are only ");
	for (unsigned int i = 0; i < LENGTH(names); i++) {
		expect_success(triga_device_query(i, &info));
		assert_string_equal(info.name, names[i]);
		assert_int_equal(info.flags, i ? TRIGA_DEVICE_SOFTWARE : 0);
	}
	assert_string_equal(info.description, "toy number 1");
	assert_int_equal(info.kind, TRIGA_DEVICE_NPU);
}

static void fills_only_what_a_shorter_struct_has(void **state)
{
	struct triga_device_info info = { .size = offsetof(struct triga_device_info, kind) };

	info.units = 77;
	expect_success(triga_device_query(0, &info));
	assert_true(info.name[0]);
	assert_int_equal(info.units, 77);
	info.size = 0;
	expect_failure(triga_device_query(0, &info), -EINVAL, "size field");
}

static void an_unknown_device_gets_a_list(void **state)
{
	static const char *const lists[] = {
		"gpu",	"",	 "toy,",   ",toy",	     "toy:2",
		"toy:", "toy:x", "toy:-1", "toy:4294967296", "to",
	};
	struct triga_runtime *runtime;

	for (size_t i = 0; i < LENGTH(lists); i++) {
		expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.devices = lists[i]), &runtime),
			       -ENODEV, "auto, cpu, reference, toy, toy:1");
		assert_null(runtime);
	}
	assert_int_equal(toy.runtimes, 0);
}

static void opens_each_listed_device_once(void **state)
{
	struct triga_runtime *runtime;

	expect_success(triga_runtime_create(
		RUNTIME_OPTIONS(.devices = "toy,toy:1,auto,toy:0", .threads = 3), &runtime));
	assert_int_equal(toy.runtimes, 2);
	assert_int_equal(toy.threads, 3);
	assert_int_equal(triga_runtime_threads(runtime), 3);
	triga_runtime_destroy(runtime);
	triga_runtime_destroy(NULL);
	assert_int_equal(toy.runtimes, 0);
}

static void works_out_the_threads(void **state)
{
	struct triga_runtime *runtime;

	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = "toy"), &runtime));
	assert_in_range(triga_runtime_threads(runtime), 1, TRIGA_MAX_THREADS);
	assert_int_equal(toy.threads, triga_runtime_threads(runtime));
	triga_runtime_destroy(runtime);
}

static void refuses_bad_options(void **state)
{
	struct triga_runtime *runtime;

	expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.threads = TRIGA_MAX_THREADS + 1),
					    &runtime),
		       -EINVAL, "threads");
	expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.cores = 9), &runtime), -EINVAL, "");
	expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.wait = 9), &runtime), -EINVAL, "");
	expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.cpus = "x"), &runtime), -EINVAL, "");
	expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.reserved = 1), &runtime), -E2BIG,
		       "reserved");
}

static void names_a_device_that_does_not_open(void **state)
{
	struct triga_runtime *runtime;

	toy.fault = TOY_FAILS_OPEN;
	expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.devices = "auto,toy:1"), &runtime),
		       -EACCES, "device toy:1: the lid is shut");
	toy.fault = TOY_WORKS;
}

static void lives_until_its_last_session_ends(void **state)
{
	struct triga_session *first, *second;
	struct triga_runtime *runtime;

	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = "toy"), &runtime));
	first = session_of(convnet_model(), SESSION_OPTIONS(.runtime = runtime));
	assert_ptr_equal(triga_session_runtime(first), runtime);
	triga_runtime_destroy(runtime);
	second = session_of(convnet_model(),
			    SESSION_OPTIONS(.runtime = triga_session_runtime(first)));
	assert_int_equal(toy.runtimes, 1);
	assert_true(convnet_agrees(first, 3, 4));
	triga_session_destroy(first);
	assert_true(convnet_agrees(second, 4, 3));
	triga_session_destroy(second);
	assert_int_equal(toy.runtimes, 0);
}

static void a_session_takes_a_runtime_or_options(void **state)
{
	struct triga_model *model = chain_model();
	struct triga_session *session;
	struct triga_runtime *runtime;

	expect_success(triga_runtime_create(NULL, &runtime));
	expect_failure(triga_session_create(model,
					    SESSION_OPTIONS(.runtime = runtime,
							    .runtime_options = RUNTIME_OPTIONS()),
					    &session),
		       -EINVAL, "net: give a runtime or options for one, but not both");
	triga_runtime_destroy(runtime);
	triga_model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_devices),
		cmocka_unit_test(fills_only_what_a_shorter_struct_has),
		cmocka_unit_test(an_unknown_device_gets_a_list),
		cmocka_unit_test(opens_each_listed_device_once),
		cmocka_unit_test(works_out_the_threads),
		cmocka_unit_test(refuses_bad_options),
		cmocka_unit_test(names_a_device_that_does_not_open),
		cmocka_unit_test(lives_until_its_last_session_ends),
		cmocka_unit_test(a_session_takes_a_runtime_or_options),
	};

	return cmocka_run_group_tests(tests, toy_register, NULL);
}

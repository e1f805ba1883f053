// SPDX-License-Identifier: MIT
/*
 * What allocates, and what happens when that fails. This program defines the
 * allocating functions itself, so the library, its plug-ins and libc all call them.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <triga/flow.h>

#include "card_device.h"
#include "open_files.h"
#include "sessions.h"
#include "tiny_onnx.h"

/* The sanitizer allocates while it starts, before instrumented code can run. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define INTERPOSED UNCHECKED __attribute__((visibility("default")))

/* The definition that ours hides: the sanitizer's, or libc's. */
#define NEXT(function)                                         \
	({                                                     \
		static void *next;                             \
		(typeof(function) *)look_up(&next, #function); \
	})

#define MAX_WIDTH 6

static atomic_bool watching;
static atomic_long allocations;
static atomic_long first_failure; /* counted from 1; 0 for none */
static atomic_bool failure_lasts;
static atomic_long mapped_pages;

static UNCHECKED void *look_up(void **function, const char *name)
{
	if (!*function)
		*function = dlsym(RTLD_NEXT, name);
	return *function;
}

static UNCHECKED bool must_fail(void)
{
	long number = watching ? ++allocations : 0;

	if (!first_failure || number < first_failure || (number > first_failure && !failure_lasts))
		return false;
	errno = ENOMEM;
	return true;
}

static long pages_of(size_t bytes)
{
	return ((long)bytes + getpagesize() - 1) / getpagesize();
}

struct launch {
	void *(*work)(void *argument);
	void *argument;
	atomic_bool started;
};

static void *start_thread(void *user)
{
	struct launch *launch = user;
	void *(*work)(void *) = launch->work;
	void *argument = launch->argument;

	launch->started = true;
	return work(argument);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
INTERPOSED void *malloc(size_t bytes)
{
	return must_fail() ? NULL : NEXT(malloc)(bytes);
}

INTERPOSED void *calloc(size_t count, size_t bytes)
{
	return must_fail() ? NULL : NEXT(calloc)(count, bytes);
}

INTERPOSED void *realloc(void *old, size_t bytes)
{
	return must_fail() ? NULL : NEXT(realloc)(old, bytes);
}

INTERPOSED void *aligned_alloc(size_t alignment, size_t bytes)
{
	return must_fail() ? NULL : NEXT(aligned_alloc)(alignment, bytes);
}

INTERPOSED int posix_memalign(void **data, size_t alignment, size_t bytes)
{
	return must_fail() ? ENOMEM : NEXT(posix_memalign)(data, alignment, bytes);
}

/* With 64-bit file offsets, this is what mmap() calls. */
INTERPOSED void *mmap64(void *hint, size_t bytes, int access, int flags, int fd, off64_t offset)
{
	void *data = must_fail() ? MAP_FAILED :
				   NEXT(mmap64)(hint, bytes, access, flags, fd, offset);

	if (data != MAP_FAILED)
		mapped_pages += pages_of(bytes);
	return data;
}

INTERPOSED int munmap(void *data, size_t bytes)
{
	mapped_pages -= pages_of(bytes);
	return NEXT(munmap)(data, bytes);
}

/* It fails as a whole: the sanitizer does not survive a failure while a thread starts. */
INTERPOSED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			      void *(*work)(void *), void *argument)
{
	struct launch launch = { work, argument };
	int err = must_fail() ? EAGAIN : 0;
	bool watched = atomic_exchange(&watching, false);

	if (!err)
		err = NEXT(pthread_create)(thread, attributes, start_thread, &launch);
	while (!err && !launch.started)
		sched_yield();
	watching = watched;
	return err;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void watch(long failing, bool lasting)
{
	allocations = 0;
	first_failure = failing;
	failure_lasts = lasting;
	watching = true;
}

/* Returns the number of allocations since watch(). */
static long stop_watching(void)
{
	watching = false;
	return allocations;
}

struct trial {
	char path[TINY_PATH_BYTES];
	void *file;
	size_t file_bytes;
	float *x;
	struct triga_model *model;
	struct triga_session *session;
};

static int refuse(void *backend, struct triga_compile *request, void **execution)
{
	return triga_fail(-EOPNOTSUPP, "it only makes dma-bufs");
}

static int set_up(void **state)
{
	struct triga_device_ops refuser = card_device_ops;
	static struct trial trial;

	refuser.compile = refuse;
	trial.file = tiny_onnx_bytes(&trial.file_bytes);
	write_temporary_file(trial.path, trial.file, trial.file_bytes);
	trial.x = seeded_floats((size_t)TINY_IN * MAX_WIDTH, 1);
	*state = &trial;
	return triga_device_register(&refuser);
}

static int tear_down(void **state)
{
	struct trial *trial = *state;

	free(trial->file);
	free(trial->x);
	return unlink(trial->path);
}

static int run_tiny(struct trial *trial, int width)
{
	struct triga_tensor *x = triga_session_input(trial->session, "x");
	float y[TINY_OUT * MAX_WIDTH], expected[TINY_OUT * MAX_WIDTH];
	int err = triga_tensor_resize(x, TRIGA_SHAPE(1, TINY_IN, 1, width));

	if (!err)
		err = triga_tensor_write(x, trial->x, sizeof(float) * TINY_IN * width, TRIGA_NCHW);
	if (!err)
		err = triga_session_run(trial->session);
	if (!err)
		err = triga_tensor_read(triga_session_output(trial->session, "y"), y, sizeof(y),
					TRIGA_NCHW);
	tiny_onnx_compute(trial->x, width, expected);
	if (!err && !floats_are_close(y, expected, (size_t)TINY_OUT * width))
		err = -EDOM;
	return err;
}

static int run_nonzero(struct trial *trial, int count)
{
	struct triga_tensor *input = triga_session_input(trial->session, "x");
	struct triga_tensor *output = triga_session_output(trial->session, "picked");
	float x[MAX_WIDTH] = { 0 }, picked[MAX_WIDTH] = { 0 };
	int err = triga_tensor_resize(input, TRIGA_SHAPE(MAX_WIDTH));

	for (int i = 0; i < count; i++)
		x[i] = (float)i + 1;
	if (!err)
		err = triga_tensor_write(input, x, sizeof(x), TRIGA_NCHW);
	if (!err)
		err = count % 2 ? triga_session_run(trial->session) :
				  triga_session_start(trial->session, NULL);
	if (!err && count % 2 == 0)
		err = triga_session_wait(trial->session, -1);
	if (!err)
		err = triga_tensor_read(output, picked, sizeof(picked), TRIGA_NCHW);
	return err || floats_are_close(picked, x, MAX_WIDTH) ? err : -EDOM;
}

static int open_tiny(struct trial *trial)
{
	return triga_model_open(trial->path, NULL, &trial->model);
}

static int load_tiny(struct trial *trial)
{
	return triga_model_load(trial->file, trial->file_bytes, NULL, &trial->model);
}

static int build_nonzero(struct trial *trial)
{
	bool watched = atomic_exchange(&watching, false);

	trial->model = nonzero_model();
	watching = watched;
	return 0;
}

/* x: the loop's input, or in its body the element at hand. */
struct picker {
	struct triga_graph *graph;
	const struct triga_value *x;
};

static void keep_or_drop(void *user, bool keep, const struct triga_value **results)
{
	const struct picker *picker = user;

	results[0] = keep ? triga_graph_add_reshape(picker->graph, picker->x, TRIGA_SHAPE(1)) :
			    triga_graph_add_constant(picker->graph, TRIGA_FLOAT32, TRIGA_SHAPE(0),
						     NULL, 0);
}

static void pick(void *user, struct triga_iteration *iteration)
{
	struct picker picker = *(struct picker *)user;
	const struct triga_value *zero = triga_graph_add_scalar(picker.graph, TRIGA_FLOAT32, 0);

	picker.x = triga_graph_add_node(picker.graph, TRIGA_OP_GATHER, NULL, 0,
					TRIGA_INPUTS(picker.x, iteration->number), NULL);
	triga_graph_add_if(picker.graph,
			   triga_graph_add_binary(picker.graph, TRIGA_LESS, zero, picker.x),
			   keep_or_drop, &picker, iteration->appended, 1);
}

/* Like nonzero_model(), by a branch in a loop. */
static int build_loop(struct trial *trial)
{
	bool watched = atomic_exchange(&watching, false);
	struct triga_graph *graph = new_graph();
	struct picker picker = { graph, triga_graph_add_input(graph, "x", TRIGA_FLOAT32,
							      TRIGA_SHAPE(MAX_WIDTH)) };
	const struct triga_value *none =
		triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(0), NULL, 0);
	const struct triga_value *picked;

	triga_graph_add_loop(
		graph,
		TRIGA_OPTIONS(triga_loop, .trips = triga_graph_add_ints(graph, INTS(MAX_WIDTH)),
			      .initial = &none, .carried_count = 1, .body = pick, .user = &picker),
		&picked);
	add_named_output(graph, picked, "picked");
	trial->model = model_of(graph);
	watching = watched;
	return 0;
}

struct scenario {
	int (*make_model)(struct trial *trial);
	int (*run)(struct trial *trial, int size);
	const char *devices;
	enum triga_mix mix;
	bool steady_only; /* it has too many allocations to fail each */
};

static const struct scenario scenarios[] = {
	{ open_tiny, run_tiny, "auto" },
	{ load_tiny, run_tiny, "reference" },
	{ build_nonzero, run_nonzero, "auto" },
	{ build_loop, run_nonzero, "cpu" },
	{ load_tiny, run_tiny, "card" },
	{ load_tiny, run_tiny, "cpu,reference", TRIGA_MIX_FORCE, true },
	{ build_nonzero, run_nonzero, "cpu,reference", TRIGA_MIX_FORCE },
};

static int start(struct trial *trial, const struct scenario *scenario)
{
	struct triga_runtime_options runtime = { sizeof(runtime), scenario->devices, .threads = 2 };
	int err = scenario->make_model(trial);

	trial->session = NULL;
	return err ? err :
		     triga_session_create(trial->model,
					  SESSION_OPTIONS(.runtime_options = &runtime,
							  .mix = scenario->mix),
					  &trial->session);
}

static void finish(struct trial *trial)
{
	triga_session_destroy(trial->session);
	triga_model_destroy(trial->model);
}

static int ignore_step(void *user, const struct triga_step *step)
{
	return 0;
}

static void steady_runs_allocate_nothing(void **state)
{
	struct trial *trial = *state;

	for (const struct scenario *it = scenarios; it < scenarios + LENGTH(scenarios); it++) {
		int err = 0;

		expect_success(start(trial, it));
		watch(0, false);
		for (int size = 1; size <= MAX_WIDTH; size++)
			expect_success(it->run(trial, size));
		assert_true(stop_watching() > 0);

		watch(0, false);
		for (int run = 0; run < 4 * MAX_WIDTH && !err; run++) {
			triga_session_set_callbacks(trial->session, run % 3 ? NULL : ignore_step,
						    NULL, NULL);
			err = it->run(trial, 1 + run / 2 % MAX_WIDTH);
		}
		assert_int_equal(stop_watching(), 0);
		expect_success(err);
		finish(trial);
	}
}

static int live(struct trial *trial, const struct scenario *scenario)
{
	int err = start(trial, scenario);

	if (!err)
		err = scenario->run(trial, 2);
	if (!err)
		err = scenario->run(trial, MAX_WIDTH);
	if (!err)
		err = triga_session_trim(trial->session, 100);
	return err ? err : scenario->run(trial, 3);
}

static bool starts_with_model(const struct trial *trial, const char *message)
{
	return !strncmp(message, trial->path, strlen(trial->path)) ||
	       !strncmp(message, "model: ", 7) || !strncmp(message, "net: ", 5);
}

/* Returns whether the allocation was reached. Callers such as qsort() may do without it. */
static bool survive(struct trial *trial, const struct scenario *scenario, long failing,
		    bool lasting)
{
	long pages = mapped_pages, count;
	int files = count_open_files();
	int err;

	triga_fail(0, "no message");
	watch(failing, lasting);
	err = live(trial, scenario);
	count = stop_watching();
	/* A thread that has never failed needs memory for its first message. */
	if (err == -EAGAIN && !(lasting && strstr(triga_error(), "out of memory")))
		expect_failure(err, -EAGAIN, "thread");
	else if (err && err != -EAGAIN)
		expect_failure(err, -ENOMEM, "memory");
	assert_true(!err || (count >= failing && starts_with_model(trial, triga_error())));
	if (trial->session)
		expect_success(scenario->run(trial, 4));
	finish(trial);
	assert_int_equal(mapped_pages, pages);
	assert_int_equal(count_open_files(), files);
	return count >= failing;
}

static void fail_each_allocation(struct trial *trial, bool lasting)
{
	for (const struct scenario *it = scenarios; it < scenarios + LENGTH(scenarios); it++) {
		long failing = 1;

		if (it->steady_only)
			continue;
		/* Once without a fault, so that the importer is loaded. */
		expect_success(live(trial, it));
		finish(trial);
		while (survive(trial, it, failing, lasting))
			failing++;
		assert_true(failing > 50);
	}
#ifdef __SANITIZE_ADDRESS__
	assert_int_equal(__lsan_do_recoverable_leak_check(), 0);
#endif
}

static void any_one_allocation_may_fail(void **state)
{
	fail_each_allocation(*state, false);
}

static void memory_may_run_out_at_any_point(void **state)
{
	fail_each_allocation(*state, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steady_runs_allocate_nothing),
		cmocka_unit_test(any_one_allocation_may_fail),
		cmocka_unit_test(memory_may_run_out_at_any_point),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}

// SPDX-License-Identifier: MIT
/*
 * What the scheduler measures, and keeps. A slow puppet here is some hundred times slower than a
 * quick one, so that the host's load has no say.
 */
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "play.h"

#define SLOW_SECONDS 0.05
#define CHAIN "x a b c"

static char folder[32];

static int make_folder(void **state)
{
	snprintf(folder, sizeof(folder), "/tmp/triga-test-XXXXXX");
	return !mkdtemp(folder);
}

/* Returns the number of files. */
static size_t visit_files(void (*visit)(const char *path, int way), int way)
{
	glob_t found = { 0 };
	char pattern[40];
	size_t count;

	snprintf(pattern, sizeof(pattern), "%s/*", folder);
	count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;
	for (size_t i = 0; i < count; i++)
		visit(found.gl_pathv[i], way);
	globfree(&found);
	return count;
}

static void remove_file(const char *path, int way)
{
	unlink(path);
}

static int remove_folder(void **state)
{
	visit_files(remove_file, 0);
	return puppet_reset(state) || rmdir(folder);
}

/* The first puppet says that it is the faster. */
static double boast(unsigned int device, const struct triga_node *node)
{
	return device ? 1.2e-3 : 1e-3;
}

/* The reference kernels would take long over a calibration's larger models. */
static double keep_silent(unsigned int device, const struct triga_node *node)
{
	return triga_node_flops(node) > 1000 ? -1 : 0;
}

static double keep_silent_on_the_first(unsigned int device, const struct triga_node *node)
{
	return device ? 1e-3 : keep_silent(device, node);
}

static int dawdle(unsigned int device, const struct triga_graph *graph)
{
	sleep_seconds(device ? 0 : SLOW_SECONDS);
	return 0;
}

/* Returns the number of jobs that planning took. */
static int expect_plan(const char *text, const struct triga_session_options *options,
		       const char *placement)
{
	struct play play = play_open(sketch_model(text), options);
	int jobs = puppet.started;

	expect_success(triga_session_prepare(play.session));
	jobs = puppet.started - jobs;
	assert_string_equal(sketch_placement(play.session), placement);
	play_expect_run(&play);
	play_close(&play);
	return jobs;
}

static void trials_correct_a_device_that_lies(void **state)
{
	puppet.seconds = boast;
	puppet.work = dawdle;
	assert_int_equal(expect_plan(CHAIN, ON(TWO_PUPPETS, .trial_ms = -1), "0000"), 0);
	assert_int_equal(expect_plan(CHAIN, ON(TWO_PUPPETS, .mix = TRIGA_MIX_ORDER), "0000"), 0);
	assert_int_equal(expect_plan(CHAIN, ON("puppet"), "0000"), 0);
	assert_true(expect_plan(CHAIN, ON(TWO_PUPPETS), "1111") > 0);
}

static void a_mix_that_loses_its_trial_is_dropped(void **state)
{
	puppet.seconds = boast;
	puppet.work = dawdle;
	expect_plan("x a y c", ON(TWO_PUPPETS), "1111");
	expect_plan(CHAIN, ON(TWO_PUPPETS, .goal = TRIGA_GOAL_THROUGHPUT), "1111");
}

static int take_long_per_node(unsigned int device, const struct triga_graph *graph)
{
	sleep_seconds(SLOW_SECONDS * (double)triga_graph_node_count(graph));
	return 0;
}

static double state_slow(unsigned int device, const struct triga_node *node)
{
	return SLOW_SECONDS;
}

static void a_mix_that_wins_its_trial_is_kept(void **state)
{
	struct play play = play_open(sketch_model("x y"), ON(TWO_PUPPETS));

	puppet.seconds = state_slow;
	puppet.work = take_long_per_node;
	expect_success(triga_session_prepare(play.session));
	assert_true(puppet.started > 0);
	assert_int_equal(sketch_placement(play.session)[0] + sketch_placement(play.session)[1],
			 '0' + '1');
	play_close(&play);
}

static int fail_on_the_first(unsigned int device, const struct triga_graph *graph)
{
	return device ? 0 : triga_fail(-EIO, "a string has snapped");
}

static void a_device_that_fails_its_trial_is_passed_over(void **state)
{
	puppet.seconds = boast;
	puppet.work = fail_on_the_first;
	expect_plan(CHAIN, ON(TWO_PUPPETS), "1111");
}

/* The first puppet is the quicker, and is lost for good once it gets a part of the six nodes. */
static int win_and_fail(unsigned int device, const struct triga_graph *graph)
{
	static atomic_bool lost;

	if (!device && triga_graph_node_count(graph) < 6)
		lost = true;
	if (!device)
		return lost ? triga_fail(-EIO, "a string has snapped") :
			      take_long_per_node(0, graph);
	return take_long_per_node(1, graph) ?: take_long_per_node(1, graph);
}

static void a_winner_that_fails_later_is_passed_over(void **state)
{
	puppet.seconds = state_slow;
	puppet.work = win_and_fail;
	expect_plan("x a y c y e", ON(TWO_PUPPETS), "111111");
}

static double decline_on_the_first(unsigned int device, const struct triga_node *node)
{
	return device ? 1e-3 : -1;
}

static void a_device_that_takes_nothing_is_not_named(void **state)
{
	struct play play = play_open(sketch_model(CHAIN), ON(TWO_PUPPETS));
	struct triga_schedule schedule = { sizeof(schedule) };

	puppet.seconds = decline_on_the_first;
	expect_success(triga_session_prepare(play.session));
	expect_success(triga_session_schedule(play.session, &schedule));
	assert_int_equal(fnmatch("puppet:1 * ms*", schedule.choice, 0), 0);
	assert_null(strstr(schedule.choice, "against"));
	play_close(&play);
}

static int fail_on_all(unsigned int device, const struct triga_graph *graph)
{
	return triga_fail(-EIO, "a string has snapped");
}

static void if_all_fail_their_trials_the_run_says_why(void **state)
{
	struct play play = play_open(sketch_model("x a y c"), ON(TWO_PUPPETS));

	puppet.work = fail_on_all;
	play_feed(&play);
	expect_failure(triga_session_run(play.session), -EIO, "a string has snapped");
	puppet.work = NULL;
	play_expect_run(&play);
	play_close(&play);
}

static void a_device_that_fails_its_calibration_is_passed_over(void **state)
{
	puppet.seconds = keep_silent_on_the_first;
	puppet.work = fail_on_the_first;
	expect_plan(CHAIN, ON(TWO_PUPPETS), "1111");
}

static struct triga_session *to_cancel;

static int cancel(unsigned int device, const struct triga_graph *graph)
{
	triga_session_cancel(to_cancel);
	return 0;
}

static void a_cancel_ends_the_trials_of_a_first_run(void **state)
{
	struct play play = play_open(sketch_model(CHAIN), ON(TWO_PUPPETS));

	to_cancel = play.session;
	puppet.work = cancel;
	play_feed(&play);
	expect_failure(triga_session_run(play.session), -ECANCELED, "cancel");
	assert_int_equal(puppet.started, 1);
	puppet.work = NULL;
	play_expect_run(&play);
	play_close(&play);
}

static int count_call(void *user, const struct triga_step *step)
{
	++*(int *)user;
	return 0;
}

static void trials_leave_the_apps_tensors_and_callbacks_alone(void **state)
{
	struct play play = play_open(sketch_model("x a x c"), ON(TWO_PUPPETS));
	float output[8] = { 7 };
	int calls = 0;

	play_feed(&play);
	expect_success(triga_tensor_bind(triga_session_output(play.session, "d"), output, 32));
	triga_session_set_callbacks(play.session, count_call, NULL, &calls);
	expect_success(triga_session_prepare(play.session));
	assert_true(puppet.started > 0);
	assert_memory_equal(output, (float[8]){ 7 }, sizeof(output));
	assert_int_equal(calls, 0);
	expect_success(triga_session_run(play.session));
	assert_true(play_agrees(&play, 0));
	assert_int_equal(calls, 4);
	play_close(&play);
}

static size_t count_jobs(const struct triga_session *session)
{
	struct triga_schedule schedule = { sizeof(schedule) };

	expect_success(triga_session_schedule(session, &schedule));
	return schedule.job_count;
}

static void shapes_from_data_get_no_trials(void **state)
{
	struct triga_session *session = session_of(nonzero_model(), ON(TWO_PUPPETS));

	feed_floats(session, "x", TRIGA_SHAPE(3), FLOATS(1, 0, 0));
	expect_success(triga_session_run(session));
	assert_true((size_t)puppet.started > count_jobs(session));
	puppet.started = 0;
	feed_floats(session, "x", NULL, FLOATS(1, 0, 3));
	expect_success(triga_session_run(session));
	expect_output(session, "picked", FLOATS(1, 3));
	assert_int_equal(puppet.started, count_jobs(session));
	triga_session_destroy(session);
}

static void a_runtime_keeps_its_verdicts(void **state)
{
	struct triga_runtime *runtime;

	puppet.seconds = boast;
	puppet.work = dawdle;
	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = TWO_PUPPETS), &runtime));
	assert_true(expect_plan(CHAIN, SESSION_OPTIONS(.runtime = runtime), "1111") > 0);
	assert_int_equal(expect_plan(CHAIN, SESSION_OPTIONS(.runtime = runtime), "1111"), 0);
	triga_runtime_destroy(runtime);
}

#define CACHED(...) ON(TWO_PUPPETS, .cache_dir = folder, __VA_ARGS__)

static void so_does_the_folder_for_the_same_question(void **state)
{
	puppet.seconds = boast;
	puppet.work = dawdle;
	assert_true(expect_plan(CHAIN, CACHED(.no_cache = 1), "1111") > 0);
	assert_int_equal(visit_files(remove_file, 0), 0);
	assert_true(expect_plan(CHAIN, CACHED(), "1111") > 0);
	assert_int_equal(expect_plan(CHAIN, CACHED(), "1111"), 0);
	assert_true(expect_plan("x a b ac", CACHED(), "1111") > 0);
	assert_true(expect_plan(CHAIN, CACHED(.goal = TRIGA_GOAL_THROUGHPUT), "1111") > 0);
	assert_true(expect_plan(CHAIN, CACHED(.pins = sketch_pins("1")), "1111") > 0);
	expect_plan(CHAIN, ON("puppet:1,puppet", .cache_dir = folder), "1111");
	assert_int_equal(expect_plan(CHAIN, CACHED(), "1111"), 0);
}

#define DAMAGES 5

static void damage(const char *path, int way)
{
	FILE *file = fopen(path, "r+");
	struct stat status = { 0 };
	long at;
	int byte;

	assert_int_equal(stat(path, &status), 0);
	at = status.st_size * (long[]){ 0, 4, 7 }[way % 3] / 8;
	fseek(file, at, SEEK_SET);
	byte = fgetc(file);
	fseek(file, at, SEEK_SET);
	fputc(byte ^ 1, file);
	fclose(file);
	if (way >= 3)
		assert_int_equal(truncate(path, at), 0);
}

static void a_damaged_verdict_is_made_anew(void **state)
{
	puppet.seconds = boast;
	puppet.work = dawdle;
	expect_plan(CHAIN, CACHED(), "1111");
	for (int way = 0; way < DAMAGES; way++) {
		assert_true(visit_files(damage, way) > 0);
		assert_true(expect_plan(CHAIN, CACHED(), "1111") > 0);
		assert_int_equal(expect_plan(CHAIN, CACHED(), "1111"), 0);
	}
}

static void a_device_without_estimates_is_calibrated_once(void **state)
{
	puppet.seconds = keep_silent;
	puppet.work = dawdle;
	assert_true(expect_plan(CHAIN, CACHED(.trial_ms = -1), "1111") > 0);
	assert_int_equal(expect_plan("y a", CACHED(.trial_ms = -1), "11"), 0);
	assert_true(visit_files(damage, 2) > 0);
	assert_true(expect_plan("y a", CACHED(.trial_ms = -1), "11") > 0);
}

static size_t save_verdict(char *data, size_t room)
{
	struct play play = play_open(sketch_model(CHAIN), ON(TWO_PUPPETS));
	size_t bytes;

	expect_success(triga_session_prepare(play.session));
	expect_success(triga_session_save_cache(play.session, data, room, &bytes));
	play_close(&play);
	return bytes;
}

#define BUFFERED(length) ON(TWO_PUPPETS, .cache_data = data, .cache_bytes = (length))

static void a_buffer_spares_trials_unless_it_is_damaged(void **state)
{
	static char data[16384];
	size_t bytes;

	puppet.seconds = boast;
	puppet.work = dawdle;
	bytes = save_verdict(data, sizeof(data));
	assert_int_equal(expect_plan(CHAIN, BUFFERED(bytes), "1111"), 0);
	assert_true(expect_plan("x a b ac", BUFFERED(bytes), "1111") > 0);
	assert_true(expect_plan(CHAIN, BUFFERED(bytes / 2), "1111") > 0);
	data[bytes / 2] ^= 1;
	assert_true(expect_plan(CHAIN, BUFFERED(bytes), "1111") > 0);
}

static void it_spares_the_calibration_too(void **state)
{
	static char data[16384];
	struct play play;
	size_t bytes;

	puppet.seconds = keep_silent;
	bytes = save_verdict(data, sizeof(data));
	assert_true(puppet.started > 0);
	puppet.started = 0;
	play = play_open(sketch_model(CHAIN), BUFFERED(bytes));
	expect_success(triga_session_prepare(play.session));
	expect_success(triga_session_predict(play.session));
	assert_int_equal(puppet.started, 0);
	play_close(&play);
}

static void a_failure_leaves_no_verdict(void **state)
{
	puppet.seconds = boast;
	puppet.work = fail_on_the_first;
	expect_plan(CHAIN, CACHED(), "1111");
	assert_int_equal(visit_files(remove_file, 0), 0);
}

#define cache_test(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		puppet_test(trials_correct_a_device_that_lies),
		puppet_test(a_mix_that_loses_its_trial_is_dropped),
		puppet_test(a_mix_that_wins_its_trial_is_kept),
		puppet_test(a_device_that_fails_its_trial_is_passed_over),
		puppet_test(a_winner_that_fails_later_is_passed_over),
		puppet_test(a_device_that_takes_nothing_is_not_named),
		puppet_test(if_all_fail_their_trials_the_run_says_why),
		puppet_test(a_device_that_fails_its_calibration_is_passed_over),
		puppet_test(a_cancel_ends_the_trials_of_a_first_run),
		puppet_test(trials_leave_the_apps_tensors_and_callbacks_alone),
		puppet_test(shapes_from_data_get_no_trials),
		puppet_test(a_runtime_keeps_its_verdicts),
		cache_test(so_does_the_folder_for_the_same_question),
		puppet_test(a_buffer_spares_trials_unless_it_is_damaged),
		puppet_test(it_spares_the_calibration_too),
		cache_test(a_failure_leaves_no_verdict),
		cache_test(a_damaged_verdict_is_made_anew),
		cache_test(a_device_without_estimates_is_calibrated_once),
	};

	return cmocka_run_group_tests(tests, puppet_register, NULL);
}

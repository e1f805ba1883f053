// SPDX-License-Identifier: MIT
/* Devices at work at one time, and how such a run ends. Pins decide the placement. */
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "card_device.h"
#include "ledger.h"
#include "play.h"

#define PATIENCE_MS 20000

/* a, then b and c side by side, then d. */
#define DIAMOND "xy a a bc"

static struct {
	const char *guests; /* the nodes whose jobs wait for each other */
	atomic_int arrived;
	int (*then)(const struct triga_graph *graph);
	struct triga_session *session;
	struct ledger ledger;
} party;

static bool await(atomic_int *number, int least)
{
	for (int ms = 0; ms < PATIENCE_MS && *number < least; ms++)
		sleep_seconds(1e-3);
	return *number >= least;
}

static int meet(unsigned int device, const struct triga_graph *graph)
{
	for (const char *guest = party.guests; *guest; guest++) {
		if (!sketch_holds(graph, *guest))
			continue;
		party.arrived++;
		if (!await(&party.arrived, (int)strlen(party.guests)))
			return triga_fail(-ETIMEDOUT, "%c waited alone", *guest);
	}
	return party.then ? party.then(graph) : 0;
}

static void invite(const char *guests, int (*then)(const struct triga_graph *graph))
{
	party.guests = guests;
	party.arrived = 0;
	party.then = then;
	puppet.work = meet;
	puppet.started = 0;
}

/* Bit i of @asynchronous is for puppet i. */
static struct play open_pinned(const char *text, const char *placement, unsigned int asynchronous)
{
	struct play play;

	for (int i = 0; i < PUPPETS; i++)
		puppet.devices[i].asynchronous = asynchronous >> i & 1;
	play = play_open(sketch_model(text),
			 ON(ALL_PUPPETS, .trial_ms = -1, .pins = sketch_pins(placement)));
	party.session = play.session;
	play_feed(&play);
	return play;
}

static void branches_run_at_one_time(void **state)
{
	for (unsigned int kinds = 0; kinds < 8; kinds++) {
		struct play play = open_pinned("xy a a a bc de", "001200", kinds);

		invite("bcd", NULL);
		play_expect_run(&play);
		invite("bcd", NULL);
		play_feed(&play);
		expect_success(triga_session_start(play.session, NULL));
		expect_success(triga_session_wait(play.session, -1));
		assert_true(play_agrees(&play, 0));
		play_close(&play);
	}
}

static int hold_the_second_stage(const struct triga_graph *graph)
{
	if (!sketch_holds(graph, 'd') || await(&puppet.started, 3))
		return 0;
	return triga_fail(-ETIMEDOUT, "the next frame has not begun");
}

static void frames_in_flight_fill_a_pipeline(void **state)
{
	struct triga_runtime *runtime;
	struct play plays[2];

	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = TWO_PUPPETS), &runtime));
	invite("", hold_the_second_stage);
	for (int i = 0; i < 2; i++) {
		plays[i] = play_open(sketch_model("xy a b c"),
				     SESSION_OPTIONS(.runtime = runtime, .trial_ms = -1,
						     .goal = TRIGA_GOAL_THROUGHPUT));
		plays[i].seed = i;
		play_feed(&plays[i]);
		expect_success(triga_session_start(plays[i].session, NULL));
		assert_true(await(&puppet.started, 2));
	}
	for (int i = 0; i < 2; i++) {
		expect_success(triga_session_wait(plays[i].session, -1));
		assert_true(play_agrees(&plays[i], 0));
		play_close(&plays[i]);
	}
	assert_int_equal(puppet.started, 4);
	triga_runtime_destroy(runtime);
}

/* Both frames are in their job of node "a" at one time. */
static void expect_no_turns(const char *text, struct triga_session_options options)
{
	struct play plays[2];

	expect_success(
		triga_runtime_create(RUNTIME_OPTIONS(.devices = TWO_PUPPETS), &options.runtime));
	options.size = sizeof(options);
	options.trial_ms = -1;
	options.goal = TRIGA_GOAL_THROUGHPUT;
	invite("a?", NULL);
	for (int i = 0; i < 2; i++) {
		plays[i] = play_open(sketch_model(text), &options);
		play_feed(&plays[i]);
		expect_success(triga_session_start(plays[i].session, NULL));
	}
	for (int i = 0; i < 2; i++) {
		expect_success(triga_session_wait(plays[i].session, -1));
		play_close(&plays[i]);
	}
	triga_runtime_destroy(options.runtime);
}

static void a_lone_device_a_priority_or_a_bound_takes_no_turns(void **state)
{
	expect_no_turns("x", (struct triga_session_options){ 0 });
	expect_no_turns("xy a b c",
			(struct triga_session_options){ .priority = TRIGA_PRIORITY_HIGH });
	expect_no_turns("xy a b c", (struct triga_session_options){ .job_us = 100 });
}

static int expect_next_step(void *user, const struct triga_step *step)
{
	size_t *calls = user;

	sleep_seconds(2e-3);
	return triga_step_index(step) != (*calls)++ / 2;
}

static void callbacks_come_one_at_a_time_and_in_order(void **state)
{
	for (unsigned int kinds = 0; kinds < 4; kinds++) {
		struct play play = open_pinned(DIAMOND, "0010", kinds);
		size_t calls = 0;

		triga_session_set_callbacks(play.session, expect_next_step, expect_next_step,
					    &calls);
		play_expect_run(&play);
		assert_int_equal(calls, 8);
		triga_session_set_callbacks(play.session, NULL, NULL, NULL);
		invite("bc", NULL);
		play_expect_run(&play);
		invite("", NULL);
		play_close(&play);
	}
}

static int fail_beside_a_slow_job(const struct triga_graph *graph)
{
	if (sketch_holds(graph, 'b'))
		return triga_fail(-EIO, "a string has snapped");
	sleep_seconds(20e-3);
	return 0;
}

static int cancel_beside_a_slow_job(const struct triga_graph *graph)
{
	if (sketch_holds(graph, 'b'))
		triga_session_cancel(party.session);
	sleep_seconds(sketch_holds(graph, 'c') ? 20e-3 : 0);
	return 0;
}

static void expect_early_end(int (*then)(const struct triga_graph *graph), int code,
			     const char *text)
{
	for (unsigned int kinds = 0; kinds < 8; kinds++) {
		struct play play = open_pinned(DIAMOND, "0120", kinds);

		invite("bc", then);
		expect_failure(triga_session_run(play.session), code, text);
		assert_int_equal(puppet.unfinished, 0);
		assert_int_equal(puppet.started, 3);
		invite("bc", NULL);
		play_expect_run(&play);
		play_close(&play);
	}
}

static void a_failure_ends_the_run_once_all_are_idle(void **state)
{
	expect_early_end(fail_beside_a_slow_job, -EIO, "a string has snapped");
}

static void so_does_a_cancel(void **state)
{
	expect_early_end(cancel_beside_a_slow_job, -ECANCELED, "cancel");
}

/* It is the last of the guests, and lets the others go on once it has cancelled. */
static void *cancel_as_a_guest(void *user)
{
	if (await(&party.arrived, (int)strlen(party.guests) - 1))
		triga_session_cancel(party.session);
	party.arrived++;
	return NULL;
}

static void expect_cancel(struct play *play, const char *guests, int jobs)
{
	for (int started = 0; started < 2; started++) {
		pthread_t thread;
		int err;

		invite(guests, NULL);
		assert_int_equal(pthread_create(&thread, NULL, cancel_as_a_guest, NULL), 0);
		err = started ? triga_session_start(play->session, NULL) ?:
				triga_session_wait(play->session, -1) :
				triga_session_run(play->session);
		pthread_join(thread, NULL);
		expect_failure(err, -ECANCELED, "cancel");
		assert_int_equal(puppet.started, jobs);
		assert_int_equal(puppet.unfinished, 0);
		play_expect_run(play);
	}
	play_close(play);
}

static void another_thread_cancels_a_run(void **state)
{
	struct play chain = open_pinned("xy a b", "010", 0);

	expect_cancel(&chain, "a?", 1);
	for (unsigned int kinds = 0; kinds < 8; kinds++) {
		struct play diamond = open_pinned(DIAMOND, "0120", kinds);

		expect_cancel(&diamond, "bc?", 3);
	}
}

static void branches_wait_for_a_sync_file_or_a_cancel(void **state)
{
	struct play play = open_pinned("x y", "01", 1);
	int camera = eventfd(0, 0);
	const struct triga_run_options after = { sizeof(after), &camera, 1 };

	invite("ab", NULL);
	for (int round = 0; round < 10; round++) {
		expect_success(triga_session_start(play.session, &after));
		expect_failure(triga_session_wait(play.session, round % 2 * 1000000), -ETIME,
			       "not ended");
		triga_session_cancel(play.session);
		expect_failure(triga_session_wait(play.session, -1), -ECANCELED, "cancel");
	}
	/* No cancel is left over for this run. */
	expect_success(triga_session_start(play.session, &after));
	expect_failure(triga_session_wait(play.session, 5000000), -ETIME, "not ended");
	assert_int_equal(puppet.started, 0);
	eventfd_write(camera, 1);
	expect_success(triga_session_wait(play.session, -1));
	assert_true(play_agrees(&play, 0));
	play_close(&play);
	close(camera);
}

static void a_cancel_before_the_run_or_in_its_last_job_does_nothing(void **state)
{
	struct play play = open_pinned("xy a", "01", 0);

	triga_session_cancel(NULL);
	triga_session_cancel(play.session);
	play_expect_run(&play);
	invite("", cancel_beside_a_slow_job);
	play_expect_run(&play);
	invite("", NULL);
	play_expect_run(&play);
	play_close(&play);
}

/* Both branches read "x" and write an output at one time. */
static void bound_memory_and_dmabufs_are_shared_by_branches(void **state)
{
	for (int kind = 0; kind < 3; kind++) {
		struct play play = open_pinned("x x a b", "0101", kind);
		struct triga_tensor *tensors[] = { triga_session_input(play.session, "x"),
						   triga_session_output(play.session, "c"),
						   triga_session_output(play.session, "d") };
		struct triga_dmabuf dmabuf = { sizeof(dmabuf), fake_dmabuf(4096) };
		float memory[LENGTH(tensors)][8];

		dmabuf.strides[0] = kind * sizeof(float);
		for (size_t i = 0; i < LENGTH(tensors); i++, dmabuf.offset += 64)
			expect_success(kind ? triga_tensor_import(tensors[i], &dmabuf) :
					      triga_tensor_bind(tensors[i], memory[i], 32));
		for (int run = 0; run < 20; run++) {
			invite(run % 2 ? "ab" : "cd", NULL);
			play_expect_run(&play);
		}
		play_close(&play);
		close(dmabuf.fd);
	}
}

static int arrive(void)
{
	party.arrived++;
	return await(&party.arrived, 2) ? 0 : triga_fail(-ETIMEDOUT, "the card waited alone");
}

/* The card's presence puts the values between jobs in a dma-buf. */
static void a_device_with_dmabufs_works_beside_one_without(void **state)
{
	struct play play = play_open(sketch_model(DIAMOND),
				     ON("card,puppet", .trial_ms = -1,
					.pins = PINS(PIN(.device = "puppet", .to = "d"),
						     PIN(.device = "card", .node = "c"))));

	invite("", NULL);
	play_expect_run(&play);
	card.while_queued = arrive;
	for (int run = 0; run < 20; run++) {
		invite("b?", NULL);
		play_expect_run(&play);
	}
	assert_true(card.placed_tensors > 0);
	play_close(&play);
}

static int record(unsigned int device, const struct triga_graph *graph, const struct triga_job *job)
{
	ledger_add(&party.ledger, device, graph, job);
	return 0;
}

/* Give each value of a sketch a place of its own, but put @guest on the last byte of @host. */
static struct ledger_audit plant(struct triga_session *session, char guest, char host)
{
	for (size_t i = 0; i < party.ledger.use_count; i++) {
		struct ledger_use *use = &party.ledger.uses[i];
		char name = triga_tensor_name(use->tensor)[0];

		use->bytes = 32;
		use->address = name == guest ? host * 64 + 31 : name * 64;
		if (use->role == LEDGER_SCRATCH)
			use->address = (256 + i) * 64;
	}
	return ledger_audit(&party.ledger, session);
}

static void the_audit_finds_planted_overlaps(void **state)
{
	/* The chains a b c and d e f, which meet in g; each node is a job. */
	struct play play = open_pinned("x a b x d e cf", "0102321", 0);
	static const char *const safe[] = { "ac", "ag", "dg" };
	static const char *const unsafe[] = { "ab", "ad", "af", "cd", "cf", "cg", "gx", "cx" };

	puppet.submit = record;
	play_expect_run(&play);
	assert_int_equal(party.ledger.job_count, 7);
	assert_int_equal(ledger_audit(&party.ledger, play.session).clashes, 0);
	for (size_t i = 0; i < LENGTH(safe); i++) {
		assert_int_equal(plant(play.session, safe[i][0], safe[i][1]).reuses, 1);
		assert_int_equal(plant(play.session, safe[i][1], safe[i][0]).clashes, 0);
	}
	for (size_t i = 0; i < LENGTH(unsafe); i++)
		assert_int_equal(plant(play.session, unsafe[i][0], unsafe[i][1]).clashes, 1);
	play_close(&play);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		puppet_test(branches_run_at_one_time),
		puppet_test(frames_in_flight_fill_a_pipeline),
		puppet_test(a_lone_device_a_priority_or_a_bound_takes_no_turns),
		puppet_test(callbacks_come_one_at_a_time_and_in_order),
		puppet_test(a_failure_ends_the_run_once_all_are_idle),
		puppet_test(so_does_a_cancel),
		puppet_test(another_thread_cancels_a_run),
		puppet_test(branches_wait_for_a_sync_file_or_a_cancel),
		puppet_test(a_cancel_before_the_run_or_in_its_last_job_does_nothing),
		puppet_test(bound_memory_and_dmabufs_are_shared_by_branches),
		puppet_test(a_device_with_dmabufs_works_beside_one_without),
		puppet_test(the_audit_finds_planted_overlaps),
	};

	return cmocka_run_group_tests(tests, puppet_register, NULL);
}

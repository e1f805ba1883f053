// SPDX-License-Identifier: MIT
/*
 * Random nets, forced over devices that dawdle, decline, refuse and fail. Some are also
 * planned as the scheduler chooses.
 *
 *   TRIGA_TEST_NETS     how many nets each test runs
 *   TRIGA_TEST_SEED     only that net
 *   TRIGA_TEST_DEVICES  only one test, on that list of devices
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "graphs.h"
#include "ledger.h"
#include "play.h"

#define QUICK_NETS 60
#define DEADLOCK_SECONDS 300
#define CAUSE "a string has snapped"

enum fault {
	NO_FAULT,
	COMPILE_FAILS,
	SUBMIT_FAILS,
	JOB_FAILS,
	JOB_CANCELS,
	THREAD_CANCELS, /* at any time */
	FAULTS,
};

static const int fault_codes[FAULTS] = { 0, -ENOSPC, -EAGAIN, -EIO, -ECANCELED, -ECANCELED };

struct troupe {
	const char *devices;
	float tolerance;
	bool audited; /* puppets see every job */
	struct triga_runtime *runtime;
};

static struct troupe puppet_troupes[] = {
	{ TWO_PUPPETS, 1e-4f, true },
	{ ALL_PUPPETS, 1e-4f, true },
};

static char with_cluster[64];

static struct troupe host_troupes[] = {
	{ "cpu," TWO_PUPPETS, 1e-4f },
	{ "puppet,npu-sim,cpu", 2e-2f },
	{ with_cluster, 1e-4f },
};

static struct {
	unsigned int seed;
	bool audited;
	struct triga_session *session;
	struct ledger ledger;
	atomic_uint fault;
	atomic_int countdown; /* to the first call that meets the fault */
	atomic_bool struck;
	atomic_uint delays;
} chaos;

static struct {
	size_t strikes[FAULTS];
	size_t mixed; /* nets */
	size_t reuses;
	char devices[256]; /* that had a step, each between commas */
} tally;

static unsigned int dice(uint64_t what, unsigned int sides)
{
	return triga_hash(chaos.seed, &what, sizeof(what)) % sides;
}

static bool is_unlucky(unsigned int device, const struct triga_node *node, unsigned int sides)
{
	const char *name = triga_node_name(node);

	/* Something must take the node where the CPU is not to. */
	if (chaos.audited && !device)
		return false;
	return !dice(triga_hash(device + PUPPETS * sides, name, strlen(name)), sides);
}

static int strike(enum fault fault)
{
	/* In half of the nets the fault lasts, and so hits several devices at once. */
	int left = chaos.fault == fault ? chaos.countdown-- : 1;

	if (left > 0 || (left < 0 && dice(1, 2)))
		return 0;
	chaos.struck = true;
	return triga_fail(fault_codes[fault], CAUSE);
}

static double state_seconds(unsigned int device, const struct triga_node *node)
{
	return is_unlucky(device, node, 10) ? -1 : 1e-5 + 1e-9 * (double)triga_node_flops(node);
}

static int compile(unsigned int device, const struct triga_graph *graph)
{
	if (triga_graph_node_count(graph) > 1 + dice(2 + device, 16))
		return triga_fail(-EOPNOTSUPP, "the strings would tangle");
	for (size_t i = 0; i < triga_graph_node_count(graph); i++) {
		if (is_unlucky(device, triga_graph_node(graph, i), 15))
			return triga_fail(-EOPNOTSUPP, "it is out of reach");
	}
	return strike(COMPILE_FAILS);
}

static int submit(unsigned int device, const struct triga_graph *graph, const struct triga_job *job)
{
	ledger_add(&chaos.ledger, device, graph, job);
	return strike(SUBMIT_FAILS);
}

static int work(unsigned int device, const struct triga_graph *graph)
{
	unsigned int delay = dice(100 + chaos.delays++, 1000);

	if (delay % 2)
		sleep_seconds(1e-6 * delay);
	if (strike(JOB_CANCELS))
		triga_session_cancel(chaos.session);
	return strike(JOB_FAILS);
}

static int run(struct play *play, bool started)
{
	int err;

	play_feed(play);
	chaos.ledger.job_count = 0;
	chaos.ledger.use_count = 0;
	err = started ? triga_session_start(play->session, NULL) : triga_session_run(play->session);
	if (started && !err)
		err = triga_session_wait(play->session, -1);
	assert_int_equal(puppet.unfinished, 0);
	return err;
}

static void *cancel_soon(void *user)
{
	for (sleep_seconds(1e-6 * dice(15, 3000)); chaos.fault == THREAD_CANCELS;
	     sleep_seconds(1e-3)) {
		chaos.struck = true;
		triga_session_cancel(chaos.session);
	}
	return NULL;
}

static void run_into(struct play *play, enum fault fault, float tolerance)
{
	bool cancels = fault_codes[fault] == -ECANCELED;
	pthread_t thread = { 0 };
	float number;
	int err;

	chaos.countdown = dice(10, 4);
	chaos.struck = false;
	chaos.fault = fault;
	if (fault == THREAD_CANCELS)
		assert_int_equal(pthread_create(&thread, NULL, cancel_soon, NULL), 0);
	err = run(play, dice(11, 2));
	chaos.fault = NO_FAULT;
	if (fault == THREAD_CANCELS)
		pthread_join(thread, NULL);
	/* A cancel may come too late. */
	if (!chaos.struck || (cancels && !err)) {
		expect_success(err);
		assert_true(play_agrees(play, tolerance));
		return;
	}
	expect_failure(err, fault_codes[fault], cancels ? "cancel" : CAUSE);
	assert_int_equal(triga_tensor_read(triga_session_output_at(play->session, 0), &number,
					   sizeof(number), 0),
			 -ENODATA);
	tally.strikes[fault]++;
}

static bool had_a_step(const char *device, int length)
{
	char word[40];

	snprintf(word, sizeof(word), ",%.*s,", length, device);
	return strstr(tally.devices, word);
}

static void tally_steps(const struct triga_session *session)
{
	const char *first = triga_step_device(triga_session_step(session, 0));
	bool mixed = false;

	for (size_t i = 0; i < triga_session_step_count(session); i++) {
		const char *device = triga_step_device(triga_session_step(session, i));
		size_t used = strlen(tally.devices);

		mixed |= strcmp(device, first) != 0;
		if (!had_a_step(device, (int)strlen(device)))
			snprintf(tally.devices + used, sizeof(tally.devices) - used, ",%s,",
				 device);
	}
	tally.mixed += mixed;
}

static int ignore_step(void *user, const struct triga_step *step)
{
	return 0;
}

/* Each of these changes how the jobs are run, or where their memory is. */
static void meddle(struct triga_session *session, unsigned int round)
{
	triga_session_set_callbacks(session, NULL, dice(30 + round, 4) ? NULL : ignore_step, NULL);
	triga_session_set_timing(session, !dice(40 + round, 4));
	expect_success(triga_session_trim(session, dice(50 + round, 4) ? 0 : 50));
}

/* A trial would absorb a fault, and has more jobs than the ledger holds. */
static void hold_trials(struct triga_session *session)
{
	puppet.submit = NULL;
	expect_success(triga_session_prepare(session));
	puppet.submit = submit;
}

static void perform(const struct troupe *troupe, unsigned int seed, bool forced)
{
	struct play play;

	chaos.seed = seed;
	chaos.audited = troupe->audited;
	for (int i = 0; i < PUPPETS; i++)
		puppet.devices[i].asynchronous = dice(20 + i, 2);
	play = play_open(random_net(seed),
			 SESSION_OPTIONS(.runtime = troupe->runtime, .strict = troupe->audited,
					 .mix = forced ? TRIGA_MIX_FORCE : TRIGA_MIX_AUTO,
					 .mix_seed = dice(12, 8) ? seed : 0, .goal = dice(13, 2),
					 .trial_ms = dice(16, 2) ? 10 : -1, .no_cache = 1));
	chaos.session = play.session;
	if (!forced)
		hold_trials(play.session);
	run_into(&play, dice(14, FAULTS), troupe->tolerance);
	for (int round = 0; round < 2; round++) {
		meddle(play.session, round);
		expect_success(run(&play, round));
		assert_true(play_agrees(&play, troupe->tolerance));
	}
	/* A chosen plan may run its jobs one by one, which the ledger does not know. */
	if (troupe->audited && forced) {
		struct ledger_audit audit = ledger_audit(&chaos.ledger, play.session);

		assert_int_equal(audit.clashes, 0);
		tally.reuses += audit.reuses;
	}
	if (forced)
		tally_steps(play.session);
	play_close(&play);
}

/* NOLINTBEGIN(bugprone-signal-handler): all threads are asleep, and this is the end. */
static void report_deadlock(int number)
{
	dprintf(STDERR_FILENO, "deadlock at TRIGA_TEST_SEED=%u\n", chaos.seed);
	_exit(1);
}

/* NOLINTEND(bugprone-signal-handler) */

static void expect_variety(const struct troupe *troupes, size_t count, unsigned int nets)
{
	assert_true(tally.mixed > nets * 3 / 4);
	assert_true(tally.reuses || !troupes->audited);
	/* Whether the other thread comes in time is chance. */
	for (enum fault fault = COMPILE_FAILS; fault < THREAD_CANCELS; fault++)
		assert_true(tally.strikes[fault] > 0 || !strstr(troupes->devices, "puppet"));
	for (size_t i = 0; i < count; i++) {
		for (const char *name = troupes[i].devices; *name; name += *name == ',') {
			int length = (int)strcspn(name, ",");

			if (!had_a_step(name, length))
				fail_msg("%.*s got no work", length, name);
			name += length;
		}
	}
}

static void tour(struct troupe *troupes, size_t count)
{
	const char *only = getenv("TRIGA_TEST_SEED");
	const char *last = only ?: getenv("TRIGA_TEST_NETS");
	unsigned int nets = last ? strtoul(last, NULL, 10) : QUICK_NETS;

	assert_true(nets > 0);
	memset(&tally, 0, sizeof(tally));
	puppet.seconds = state_seconds;
	puppet.compile = compile;
	puppet.submit = submit;
	puppet.work = work;
	for (size_t i = 0; i < count; i++)
		expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = troupes[i].devices,
								    .threads = 2),
						    &troupes[i].runtime));
	for (unsigned int seed = only ? nets : 1; seed <= nets; seed++) {
		alarm(DEADLOCK_SECONDS);
		perform(&troupes[seed / 2 % count], seed, true);
		/* Other devices would first have to be calibrated. */
		if (seed % 5 == 0 && (troupes->audited || nets != QUICK_NETS))
			perform(&troupes[seed / 2 % count], seed, false);
	}
	for (size_t i = 0; i < count; i++)
		triga_runtime_destroy(troupes[i].runtime);
	alarm(0);
	chaos.seed = 0;
	if (!only && nets >= QUICK_NETS)
		expect_variety(troupes, count, nets);
}

static void on_puppets_no_live_values_share_bytes(void **state)
{
	tour(puppet_troupes, LENGTH(puppet_troupes));
}

static void with_the_cpu_and_the_npu(void **state)
{
	snprintf(with_cluster, sizeof(with_cluster), "reference,puppet,cpu@%d,puppet:1",
		 sched_getcpu());
	tour(host_troupes, LENGTH(host_troupes));
}

static void on_the_listed_devices(void **state)
{
	tour(&(struct troupe){ getenv("TRIGA_TEST_DEVICES"), 2e-2f }, 1);
}

static int name_the_failed_seed(void **state)
{
	if (chaos.seed)
		print_error("at TRIGA_TEST_SEED=%u\n", chaos.seed);
	return puppet_reset(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(on_puppets_no_live_values_share_bytes,
					  name_the_failed_seed),
		cmocka_unit_test_teardown(with_the_cpu_and_the_npu, name_the_failed_seed),
	};
	const struct CMUnitTest listed[] = {
		cmocka_unit_test_teardown(on_the_listed_devices, name_the_failed_seed),
	};

	signal(SIGALRM, report_deadlock);
	if (getenv("TRIGA_TEST_DEVICES"))
		return cmocka_run_group_tests(listed, puppet_register, NULL);
	return cmocka_run_group_tests(tests, puppet_register, NULL);
}

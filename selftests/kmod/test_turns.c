// SPDX-License-Identifier: MIT
/* Turns on a GPU queue. test_fairness.c has their shares. */
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "harness.h"

/* Starts a process that asks for a turn, writes a letter when it has it, and ends it. */
static pid_t queue_up(int priority, int report, char letter)
{
	pid_t child = start_child();

	if (!child) {
		struct client client = open_client("gpuq", priority);
		uint64_t turn = 0;

		REQUIRE(!begin_turn(&client, 0, 0, &turn));
		REQUIRE(write(report, &letter, 1) == 1 && !end_turn(&client, turn));
		_exit(0);
	}
	EVENTUALLY(waits_for_turn(child));
	return child;
}

TRIGA_TEST(turns_go_by_priority)
{
	const int priorities[] = { DRM_TRIGA_PRIORITY_LOW, DRM_TRIGA_PRIORITY_NORMAL,
				   DRM_TRIGA_PRIORITY_NORMAL, DRM_TRIGA_PRIORITY_HIGH };
	pid_t children[COUNT(priorities)];
	char order[8] = { 0 };
	uint64_t turn = 0;
	int report[2];

	ASSERT_EQ(0, pipe(report));
	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	for (size_t i = 0; i < COUNT(children); i++)
		children[i] = queue_up(priorities[i], report[1], "LabH"[i]);
	EXPECT_FALSE(is_readable(report[0], 0));
	ASSERT_EQ(0, end_turn(&gpu, turn));
	for (size_t i = 0; i < COUNT(children); i++)
		EXPECT_TRUE(child_succeeds(children[i]));
	EXPECT_EQ(4, read(report[0], order, sizeof(order)));
	EXPECT_STREQ("HabL", order);
}

TRIGA_TEST(a_turn_ends_with_its_sync_file)
{
	struct client other = open_client("gpuq", 0);
	struct gate gate = make_gate();
	struct drm_triga_turn_end end = { gpu.queue, DRM_TRIGA_TURN_ON_FENCE, 1, gate.sync_file };
	uint64_t turn = 0;

	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	ASSERT_EQ(0, CALL(&gpu, TURN_END, &end));
	EXPECT_EQ(ETIME, begin_turn(&other, 0, now_ns() + 100 * MS, &turn));
	open_gate(&gate);
	ASSERT_EQ(0, begin_turn(&other, 0, 0, &turn));
	EXPECT_EQ(1, status_of(&gpu).finished);
	EXPECT_EQ(0, status_of(&gpu).failed);

	/* One that has signalled already ends it at once. */
	end.queue = other.queue;
	ASSERT_EQ(0, CALL(&other, TURN_END, &end));
	EXPECT_EQ(1, status_of(&other).finished);
}

TRIGA_TEST(a_client_that_overstays_loses_its_turn_and_queue)
{
	struct client other = open_client("gpuq", 0);
	uint64_t late = 0, turn = 0;

	write_number(PARAMETER("timeout_ms"), 200);
	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &late));
	reset_parameters();
	ASSERT_EQ(0, begin_turn(&other, 0, 0, &turn));
	EXPECT_LE(200 * MS, fdinfo(&gpu, "drm-engine-gpu0"));
	EXPECT_EQ(DRM_TRIGA_CAUSE_TIMEOUT, status_of(&gpu).cause);
	EXPECT_EQ(ETIMEDOUT, end_turn(&gpu, late));
	EXPECT_EQ(ETIMEDOUT, begin_turn(&gpu, DRM_TRIGA_TURN_RENEW, 0, &late));
	EXPECT_EQ(ECANCELED, begin_turn(&gpu, 0, 0, &late));
	EXPECT_EQ(0, end_turn(&other, turn));
	replace_queue(&gpu);
	EXPECT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
}

TRIGA_TEST(a_sync_file_that_never_signals_does_not_keep_the_turn)
{
	struct client other = open_client("gpuq", 0);
	struct gate gate = make_gate();
	struct drm_triga_turn_end end = { gpu.queue, DRM_TRIGA_TURN_ON_FENCE, 1, gate.sync_file };
	uint64_t turn = 0;

	write_number(PARAMETER("timeout_ms"), 1000);
	ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
	ASSERT_EQ(0, CALL(&gpu, TURN_END, &end));
	reset_parameters();
	ASSERT_EQ(0, begin_turn(&other, 0, 0, &turn));
	EXPECT_EQ(-ETIMEDOUT, status_of(&gpu).error);
	open_gate(&gate);
	sleep_ms(50);
	EXPECT_EQ(0, end_turn(&other, turn));
}

TRIGA_TEST(a_client_that_dies_loses_its_turn_or_place)
{
	pid_t holder = start_child(), waiter;
	uint64_t turn = 0, busy_ns;

	if (!holder) {
		struct client client = open_client("gpuq", 0);

		REQUIRE(!begin_turn(&client, 0, 0, &turn));
		pause();
	}
	busy_ns = engine_of(&gpu).busy_ns;
	EVENTUALLY(engine_of(&gpu).busy_ns > busy_ns);
	waiter = queue_up(DRM_TRIGA_PRIORITY_HIGH, -1, 0);
	kill_child(waiter);
	EXPECT_EQ(ETIME, begin_turn(&gpu, 0, 1, &turn));
	kill_child(holder);
	EXPECT_EQ(0, begin_turn(&gpu, 0, 1, &turn));
}

TRIGA_TEST(a_wait_ends_by_a_signal_or_with_its_queue)
{
	struct client holder = open_client("gpuq", 0);
	int *interrupted =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t turn = 0;
	pid_t waiter;

	ASSERT_EQ(0, begin_turn(&holder, 0, 0, &turn));
	waiter = start_child();
	if (!waiter) {
		struct drm_triga_turn_begin begin = { gpu.queue };

		interrupt_every(PATIENCE_MS);
		REQUIRE(ioctl(gpu.fd, DRM_IOCTL_TRIGA_TURN_BEGIN, &begin) && errno == EINTR);
		*interrupted = 1;
		REQUIRE(CALL(&gpu, TURN_BEGIN, &begin) == ECANCELED);
		_exit(0);
	}
	EVENTUALLY(waits_for_turn(waiter));
	ASSERT_EQ(0, kill(waiter, SIGALRM));
	EVENTUALLY(*interrupted && waits_for_turn(waiter));
	replace_queue(&gpu);
	EXPECT_TRUE(child_succeeds(waiter));
}

TRIGA_TEST(a_renewal_that_is_cut_short_can_be_repeated)
{
	struct drm_triga_turn_begin begin = { gpu.queue };

	ASSERT_EQ(0, CALL(&gpu, TURN_BEGIN, &begin));
	for (uint64_t turn = 1; turn <= 2; turn++) {
		pid_t rival = start_child();

		if (!rival) {
			struct client client = open_client("gpuq", DRM_TRIGA_PRIORITY_HIGH);

			REQUIRE(!begin_turn(&client, 0, 0, &turn));
			pause();
		}
		EVENTUALLY(waits_for_turn(rival));
		begin.flags = DRM_TRIGA_TURN_RENEW;
		begin.deadline_ns = turn == 1 ? 0 : now_ns() + 20 * MS;
		interrupt_every(turn == 1 ? 50 : 0);
		EXPECT_EQ(-1, ioctl(gpu.fd, DRM_IOCTL_TRIGA_TURN_BEGIN, &begin));
		EXPECT_EQ(turn == 1 ? EINTR : ETIME, errno);
		interrupt_every(0);
		EXPECT_EQ(0, begin.flags);
		EXPECT_EQ(turn, status_of(&gpu).finished);

		kill_child(rival);
		begin.deadline_ns = 0;
		ASSERT_EQ(0, CALL(&gpu, TURN_BEGIN, &begin));
		EXPECT_EQ(turn + 1, begin.turn);
	}
	EXPECT_EQ(0, status_of(&gpu).failed);
}

TRIGA_TEST(fdinfo_shows_the_time_in_turns)
{
	int64_t held_ns = 0;
	uint64_t turn = 0;
	double ratio;

	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, begin_turn(&gpu, 0, 0, &turn));
		held_ns -= now_ns();
		sleep_ms(200);
		held_ns += now_ns();
		ASSERT_EQ(0, end_turn(&gpu, turn));
		sleep_ms(100);
	}
	ratio = (double)fdinfo(&gpu, "drm-engine-gpu0") / (double)held_ns;
	printf("# busy time over the true one: %.3f\n", ratio);
	EXPECT_TRUE(ratio > 0.9 && ratio < 1.1);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: MIT
/* What the scheduler makes of stated costs. No clock has a say. */
#include <math.h>

#include "graphs.h"
#include "puzzle.h"

#define CHAIN "x a b c d e f g"

/* A sum of times in another order. */
#define assert_same_time(actual, expected) assert_true(fabs((actual) - (expected)) < 1e-9)

/* The library also allows for the waking of a thread, each time that the device changes. */
#define HANDOVER 50e-6
#define assert_about(actual, least, handovers)                            \
	assert_true(fabs((actual) - (least)-HANDOVER * (handovers) / 2) < \
		    HANDOVER * (handovers) / 2 + 1e-9)

static struct triga_schedule predict(struct triga_session *session)
{
	struct triga_schedule schedule = { sizeof(schedule) };

	expect_success(triga_session_predict(session));
	expect_success(triga_session_schedule(session, &schedule));
	return schedule;
}

static void the_solver_solves_what_can_be_worked_out_by_hand(void **state)
{
	struct puzzle diamond = {
		.node_count = 4,
		.device_count = 2,
		.reads = { 1 << PUZZLE_NODES, 1, 1, 2 | 4 },
		.bytes = { 1, 1, 1, 1, [PUZZLE_NODES] = 1 },
		.seconds = { { 1, 9 }, { 8, 8 }, { 4, 5 }, { 1, 9 } },
	};

	assert_same_time(puzzle_solve(&diamond), 1 + 8 + 1);
	/* The first job must end for the other device to begin. */
	diamond.devices[0].job_seconds = 1;
	assert_same_time(puzzle_solve(&diamond), 2 + 8 + 2);
	diamond.devices[1].byte_seconds = 1;
	assert_same_time(puzzle_solve(&diamond), 2 + 9 + 2);
	diamond.devices[1].byte_seconds = 4;
	assert_same_time(puzzle_solve(&diamond), 1 + 14);
}

static void plans_are_within_5_percent_of_the_best(void **state)
{
	double sum = 0, worst = 0;

	for (unsigned int seed = 0; seed < PUZZLES; seed++) {
		struct puzzle_plan plan;
		struct puzzle puzzle;
		struct play play;
		double best;

		puzzle_make(&puzzle, seed);
		best = puzzle_solve(&puzzle);
		play = puzzle_open(&puzzle);
		puzzle_simulate(&puzzle, play.session, &plan);
		assert_true(plan.makespan > best - 1e-9);
		assert_true(plan.predicted > plan.makespan - 1e-9);
		sum += plan.predicted / best;
		worst = fmax(worst, plan.predicted / best);
		play_close(&play);
	}
	assert_int_equal(puppet.started, 0);
	print_message("# planned over best: mean %.3f, worst %.3f\n", sum / PUZZLES, worst);
	assert_true(sum / PUZZLES <= 1.05);
}

/* Each value that a job reads from another device is listed once. */
static void expect_transfers(const struct puzzle *puzzle, const struct puzzle_plan *plan,
			     struct triga_session *session, size_t count)
{
	unsigned int brought[PUZZLE_NODES] = { 0 }, reads[PUZZLE_NODES] = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct triga_schedule_transfer transfer = { sizeof(transfer) };
		unsigned int node;

		expect_success(triga_session_transfer(session, i, &transfer));
		node = transfer.name[0] - 'a';
		assert_in_range(node, 0, puzzle->node_count - 1);
		assert_in_range(transfer.to_job, transfer.from_job + 1, plan->job_count - 1);
		assert_int_equal(transfer.bytes, puzzle->bytes[node]);
		assert_true(plan->jobs[transfer.from_job].nodes >> node & 1);
		assert_false(brought[transfer.to_job] >> node & 1);
		brought[transfer.to_job] |= 1u << node;
	}
	for (size_t i = 0; i < plan->job_count; i++) {
		for (unsigned int node = 0; node < puzzle->node_count; node++)
			reads[i] |= plan->jobs[i].nodes >> node & 1 ? puzzle->reads[node] : 0;
		for (size_t other = 0; other < plan->job_count; other++) {
			if (plan->jobs[other].device == plan->jobs[i].device)
				reads[i] &= ~plan->jobs[other].nodes;
		}
		assert_int_equal(brought[i], reads[i] % (1u << PUZZLE_NODES));
	}
}

static void predictions_are_the_simulators(void **state)
{
	for (unsigned int seed = 0; seed < PUZZLES / 4; seed++) {
		struct triga_schedule_job job = { sizeof(job) };
		struct triga_schedule schedule;
		struct puzzle_plan plan;
		struct puzzle puzzle;
		struct play play;

		puzzle_make(&puzzle, seed);
		play = puzzle_open(&puzzle);
		schedule = predict(play.session);
		puzzle_simulate(&puzzle, play.session, &plan);
		assert_about(schedule.seconds, plan.makespan, plan.job_count - 1);
		for (size_t i = 0; i < plan.job_count; i++) {
			expect_success(triga_session_job(play.session, i, &job));
			assert_about(job.start_seconds, plan.jobs[i].start, i);
			assert_same_time(job.seconds, plan.jobs[i].seconds);
		}
		assert_true(triga_session_job(play.session, plan.job_count, &job) < 0);
		expect_transfers(&puzzle, &plan, play.session, schedule.transfer_count);
		play_expect_run(&play);
		play_close(&play);
	}
}

/* Returns how many nodes the second puppet gets. */
static int plan_sketch(const char *text, const struct triga_session_options *options,
		       struct triga_schedule *schedule)
{
	struct play play = play_open(sketch_model(text), options);
	int count = 0;

	play_expect_run(&play);
	*schedule = predict(play.session);
	for (const char *device = sketch_placement(play.session); *device; device++)
		count += *device == '1';
	play_close(&play);
	return count;
}

static void a_mix_must_win_by_a_margin(void **state)
{
	struct triga_schedule schedule;

	puppet.devices[1].job_seconds = 0.5e-3;
	assert_int_equal(plan_sketch("x y", ON(TWO_PUPPETS, .trial_ms = -1), &schedule), 1);
	assert_same_time(schedule.seconds, 1.5e-3);
	puppet.devices[1].job_seconds = 0.98e-3;
	assert_int_equal(plan_sketch("x y", ON(TWO_PUPPETS, .trial_ms = -1), &schedule), 0);
	assert_same_time(schedule.seconds, 2e-3);
}

static void the_order_of_the_list_counts_only_if_asked_for(void **state)
{
	struct triga_schedule schedule;

	puppet.devices[0].job_seconds = 5e-3;
	assert_int_equal(plan_sketch(CHAIN, ON(TWO_PUPPETS, .trial_ms = -1), &schedule), 8);
	assert_int_equal(plan_sketch(CHAIN, ON(TWO_PUPPETS, .mix = TRIGA_MIX_ORDER), &schedule), 0);
	assert_same_time(schedule.seconds, 13e-3);
	assert_in_range(plan_sketch(CHAIN, ON(TWO_PUPPETS, .mix = TRIGA_MIX_FORCE), &schedule), 1,
			7);
}

static void throughput_makes_a_pipeline_of_a_chain(void **state)
{
	const struct triga_session_options *pipelined =
		ON(TWO_PUPPETS, .goal = TRIGA_GOAL_THROUGHPUT, .trial_ms = -1);
	struct triga_schedule schedule;

	puppet.devices[0].job_seconds = 1e-4;
	puppet.devices[1].job_seconds = 2e-4;
	assert_int_equal(plan_sketch(CHAIN, ON(TWO_PUPPETS, .trial_ms = -1), &schedule), 0);
	assert_same_time(schedule.period_seconds, 8.1e-3);
	assert_int_equal(plan_sketch(CHAIN, pipelined, &schedule), 4);
	assert_about(schedule.seconds, 8.3e-3, 1);
	assert_same_time(schedule.period_seconds, 4.2e-3);
	puppet.devices[1].job_seconds = 4e-3;
	assert_int_equal(plan_sketch(CHAIN, pipelined, &schedule), 2);
	assert_same_time(schedule.period_seconds, 6.1e-3);
}

static double nonsense;

static double state_nonsense(unsigned int device, const struct triga_node *node)
{
	return device ? nonsense : 1e-3;
}

static void an_estimate_that_is_no_time_is_an_error(void **state)
{
	static const double numbers[] = { NAN, INFINITY, 1e308, -1 };

	for (size_t i = 0; i < 3 * LENGTH(numbers); i++) {
		struct play play = play_open(sketch_model("x a a bc y"),
					     ON(TWO_PUPPETS, .goal = i % 2, .trial_ms = -1));

		nonsense = numbers[i / 3];
		puppet.seconds = i % 3 || nonsense < 0 ? NULL : state_nonsense;
		puppet.devices[1].job_seconds = !puppet.seconds && i % 3 < 2 ? nonsense : 0;
		puppet.devices[1].byte_seconds = i % 3 == 2 ? nonsense : 0;
		expect_failure(triga_session_prepare(play.session), -EPROTO,
			       "device puppet:1: its estimate is not a time");
		play_close(&play);
	}
}

static void a_large_graph_is_shared_out(void **state)
{
	struct play play = play_open(large_model(LARGE_RANDOM), ON(TWO_PUPPETS, .trial_ms = -1));

	play_expect_run(&play);
	assert_int_equal(triga_session_step_count(play.session), LARGE_NODES);
	assert_true(predict(play.session).seconds < 0.7 * LARGE_NODES * 1e-3);
	play_close(&play);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		puppet_test(the_solver_solves_what_can_be_worked_out_by_hand),
		puppet_test(plans_are_within_5_percent_of_the_best),
		puppet_test(predictions_are_the_simulators),
		puppet_test(a_mix_must_win_by_a_margin),
		puppet_test(the_order_of_the_list_counts_only_if_asked_for),
		puppet_test(throughput_makes_a_pipeline_of_a_chain),
		puppet_test(an_estimate_that_is_no_time_is_an_error),
		puppet_test(a_large_graph_is_shared_out),
	};

	return cmocka_run_group_tests(tests, puppet_register, NULL);
}

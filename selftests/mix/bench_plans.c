// SPDX-License-Identifier: MIT
/* Plans beside the best, runs beside their plans, and the time that it takes to plan. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "graphs.h"
#include "puzzle.h"

#define ROUNDS 3

static struct puzzle_plan plan;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int take_stated_time(unsigned int device, const struct triga_graph *graph)
{
	for (size_t i = 0; i < plan.job_count; i++) {
		if (sketch_holds(graph, 'a' + __builtin_ctz(plan.jobs[i].nodes)))
			sleep_seconds(plan.jobs[i].seconds);
	}
	return 0;
}

static double least_run(struct play *play)
{
	double least = INFINITY;

	play_feed(play);
	for (int round = 0; round < ROUNDS; round++) {
		double start = now();

		expect_success(triga_session_run(play->session));
		least = fmin(least, now() - start);
	}
	return least;
}

static void print_ratios(const char *title, const double *ratios)
{
	double sum = 0, worst = 0;

	for (int i = 0; i < PUZZLES; i++) {
		sum += ratios[i];
		worst = fmax(worst, ratios[i]);
	}
	printf("%-24s%8.3f%8.3f\n", title, sum / PUZZLES, worst);
}

static void measure_puzzles(void)
{
	double planned[PUZZLES], measured[PUZZLES];

	puppet.work = take_stated_time;
	for (unsigned int seed = 0; seed < PUZZLES; seed++) {
		struct puzzle puzzle;
		struct play play;

		puzzle_make(&puzzle, seed);
		play = puzzle_open(&puzzle);
		puzzle_simulate(&puzzle, play.session, &plan);
		planned[seed] = plan.predicted / puzzle_solve(&puzzle);
		measured[seed] = least_run(&play) / plan.predicted;
		play_close(&play);
	}
	printf("%d small graphs, on two or three devices that sleep for the times they state.\n",
	       PUZZLES);
	printf("%-24s%8s%8s\n", "", "mean", "worst");
	print_ratios("planned over best", planned);
	print_ratios("measured over planned", measured);
	puppet_reset(NULL);
}

static double least_prepare(enum large_form form, const char *devices, enum triga_goal goal)
{
	double least = INFINITY;

	for (int round = 0; round < ROUNDS; round++) {
		struct play play =
			play_open(large_model(form), ON(devices, .goal = goal, .trial_ms = -1));
		double start = now();

		expect_success(triga_session_prepare(play.session));
		least = fmin(least, now() - start);
		play_close(&play);
	}
	return 1e3 * least;
}

static void measure_planning(void)
{
	static const char *const names[LARGE_FORMS] = { "chain", "wide", "random" };

	for (int i = 0; i < PUPPETS; i++)
		puppet.devices[i] = (struct puppet_device){ false, 1e-4 * (i + 1), 1e-7 * i };
	printf("Planning %d nodes without trials, in ms.\n", LARGE_NODES);
	printf("%-12s%12s%12s%24s\n", "graph", "1 device", "3 devices", "3, for throughput");
	for (enum large_form form = 0; form < LARGE_FORMS; form++)
		printf("%-12s%12.0f%12.0f%24.0f\n", names[form],
		       least_prepare(form, "puppet", TRIGA_GOAL_LATENCY),
		       least_prepare(form, THREE_PUPPETS, TRIGA_GOAL_LATENCY),
		       least_prepare(form, THREE_PUPPETS, TRIGA_GOAL_THROUGHPUT));
}

int main(int argc, char **argv)
{
	bool puzzles = argc == 2 && !strcmp(argv[1], "plans");

	if (!puzzles && (argc != 2 || strcmp(argv[1], "planning") != 0)) {
		fprintf(stderr, "usage: %s plans|planning\n", argv[0]);
		return 2;
	}
	/* Outside a test, cmocka would exit without a word. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	expect_success(puppet_register(NULL));
	if (puzzles)
		measure_puzzles();
	else
		measure_planning();
	return 0;
}

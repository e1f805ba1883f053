// SPDX-License-Identifier: MIT
/* Partitions: their order, and what becomes of those that a device refuses to compile. */
#include <math.h>

#include "card_device.h"
#include "sessions.h"

#define RANDOM_NODES 14
#define RANDOM_ELEMENTS 5

/* From "x" [2], through a node for each letter: n negates, a takes the absolute value. */
static struct triga_session *line_session(const char *letters,
					  const struct triga_session_options *options)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(2));
	struct triga_session *session;

	for (; *letters; letters++) {
		triga_graph_set_origin(graph, *letters == 'a' ? "culprit" : "other", "Op");
		x = triga_graph_add_unary(graph, *letters == 'a' ? TRIGA_ABS : TRIGA_NEG, x);
	}
	add_named_output(graph, x, "y");
	session = session_of(model_of(graph), options);
	feed_floats(session, "x", NULL, FLOATS(2, -3));
	return session;
}

static void a_long_partition_is_split(void **state)
{
	struct triga_session *session = line_session("nanananan", ON("card", .strict = 1));

	card.most_nodes = 3;
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -3));
	assert_int_equal(card.executions, 4);
	assert_int_equal(card.host_tensors, 0);
	triga_session_destroy(session);
}

static void a_refused_node_moves_and_the_rest_stays_whole(void **state)
{
	struct triga_session *session = line_session("nnnnnnnannnnnnn", ON("card"));

	card.refused_type = "abs";
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -3));
	assert_int_equal(card.executions, 2);
	assert_int_equal(triga_session_step_count(session), 15);
	for (size_t i = 0; i < 15; i++)
		assert_string_equal(triga_step_device(triga_session_step(session, i)),
				    i == 7 ? "cpu" : "card");
	assert_string_equal(triga_step_reason(triga_session_step(session, 7)),
			    "fallback; card cannot compile it: no tiling fits");
	triga_session_destroy(session);
}

static void strict_allows_only_a_listed_device(void **state)
{
	struct triga_session *session = line_session("nan", ON("card", .strict = 1));

	card.refused_type = "abs";
	expect_failure(
		triga_session_run(session), -EOPNOTSUPP,
		"net: node \"culprit\" (Op): card cannot compile it: no tiling fits; strict");
	assert_int_equal(card.executions, 0);
	triga_session_destroy(session);

	session = line_session("nan", ON("card,toy", .strict = 1, .mix = TRIGA_MIX_ORDER));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -3));
	assert_string_equal(triga_step_device(triga_session_step(session, 1)), "toy");
	triga_session_destroy(session);
}

static void branches_share_their_partitions(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(1));
	struct triga_session *session;

	for (int i = 0; i < 4; i++) {
		const struct triga_value *number =
			triga_graph_add_scalar(graph, TRIGA_FLOAT32, i + 2);
		const struct triga_value *y = triga_graph_add_binary(graph, TRIGA_MUL, x, number);

		y = triga_graph_add_binary(graph, TRIGA_ADD, y, x);
		triga_graph_add_output(graph, triga_graph_add_unary(graph, TRIGA_NEG, y));
	}
	session = session_of(model_of(graph), ON("card"));
	feed_floats(session, "x", NULL, FLOATS(10));
	expect_success(triga_session_run(session));
	assert_int_equal(card.executions, 2);
	for (int i = 0; i < 4; i++)
		expect_floats(triga_session_output_at(session, i), FLOATS(-10.0f * (i + 3)));
	triga_session_destroy(session);
}

static void run_random_graph(unsigned int seed)
{
	static const enum triga_binary kinds[] = { TRIGA_ADD, TRIGA_SUB, TRIGA_MAX, TRIGA_MIN };
	const struct triga_value *values[RANDOM_NODES + 1];
	float expected[RANDOM_NODES + 1][RANDOM_ELEMENTS];
	float *x = seeded_floats(RANDOM_ELEMENTS, seed);
	struct triga_graph *graph = new_graph();
	struct triga_session *session;
	int wanted[5];

	values[0] = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(RANDOM_ELEMENTS));
	memcpy(expected[0], x, sizeof(expected[0]));
	for (int n = 1; n <= RANDOM_NODES; n++) {
		int a = rand_r(&seed) % n, b = n - 1 - rand_r(&seed) % (n < 3 ? 1 : 3);
		int kind = rand_r(&seed) % 4;

		values[n] = triga_graph_add_binary(graph, kinds[kind], values[a], values[b]);
		for (int i = 0; i < RANDOM_ELEMENTS; i++) {
			float p = expected[a][i], q = expected[b][i];

			expected[n][i] = (float[]){ p + q, p - q, fmaxf(p, q), fminf(p, q) }[kind];
		}
	}
	for (size_t i = 0; i < LENGTH(wanted); i++) {
		wanted[i] = RANDOM_NODES - rand_r(&seed) % (1 + 3 * (int)i);
		triga_graph_add_output(graph, values[wanted[i]]);
	}
	card.most_nodes = rand_r(&seed) % 4;
	card.refused_type = "max";
	session = session_of(model_of(graph),
			     ON(rand_r(&seed) % 2 ? "card" : "card,toy", .mix = TRIGA_MIX_ORDER));
	feed_floats(session, "x", NULL, x, RANDOM_ELEMENTS);
	expect_success(triga_session_run(session));
	for (size_t i = 0; i < LENGTH(wanted); i++)
		expect_floats(triga_session_output_at(session, i), expected[wanted[i]],
			      RANDOM_ELEMENTS);
	for (size_t i = 0; i < triga_session_step_count(session); i++) {
		const struct triga_step *step = triga_session_step(session, i);
		const char *type = triga_step_type(step);

		assert_int_equal(!strcmp(triga_step_device(step), "card"),
				 !strcmp(type, "sub") || !strcmp(type, "min"));
	}
	triga_session_destroy(session);
	free(x);
}

static void random_graphs_survive_random_refusals(void **state)
{
	for (unsigned int seed = 0; seed < 300; seed++)
		run_random_graph(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		card_test(a_long_partition_is_split),
		card_test(a_refused_node_moves_and_the_rest_stays_whole),
		card_test(strict_allows_only_a_listed_device),
		card_test(branches_share_their_partitions),
		card_test(random_graphs_survive_random_refusals),
	};

	return cmocka_run_group_tests(tests, card_register, NULL);
}

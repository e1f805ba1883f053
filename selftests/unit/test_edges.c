// SPDX-License-Identifier: MIT
/* The edges between a session's steps. selftests/cli draws those of larger graphs. */
#include "sessions.h"
#include "toy_device.h"

struct tally {
	struct triga_session *session;
	int edges;
	int stop_at;
};

/* Each tensor of the chain has a step, and so the same shape at both ends. */
static int check_edge(void *user, const struct triga_schedule_edge *edge)
{
	struct tally *tally = user;

	assert_int_equal(edge->size, sizeof(*edge));
	expect_shape(edge->from ? triga_step_output(edge->from, edge->from_index) :
				  triga_session_input_at(tally->session, edge->from_index),
		     "[2]");
	expect_shape(edge->to ? triga_step_input(edge->to, edge->to_index) :
				triga_session_output_at(tally->session, edge->to_index),
		     "[2]");
	if (edge->from && edge->to)
		assert_true(triga_step_index(edge->from) < triga_step_index(edge->to));
	return ++tally->edges == tally->stop_at ? 7 : 0;
}

static void each_input_and_output_has_an_edge(void **state)
{
	struct triga_model *model = chain_model();
	struct triga_session *session;
	struct tally tally = { 0 };
	size_t ends;

	expect_success(triga_session_create(model, ON("toy", .mix = TRIGA_MIX_ORDER), &session));
	tally.session = session;
	expect_success(triga_session_edges(session, check_edge, &tally));
	assert_int_equal(tally.edges, 0);

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	expect_success(triga_session_prepare(session));
	ends = triga_session_output_count(session);
	for (size_t i = 0; i < triga_session_step_count(session); i++)
		ends += triga_step_input_count(triga_session_step(session, i));
	expect_success(triga_session_edges(session, check_edge, &tally));
	assert_int_equal(tally.edges, ends);

	tally = (struct tally){ session, .stop_at = 2 };
	assert_int_equal(triga_session_edges(session, check_edge, &tally), 7);
	assert_int_equal(tally.edges, 2);
	expect_failure(triga_session_edges(session, NULL, NULL), -EINVAL, "NULL");
	expect_success(triga_session_start(session, NULL));
	expect_failure(triga_session_edges(session, check_edge, &tally), -EBUSY, "");
	triga_session_destroy(session);
	triga_model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_input_and_output_has_an_edge),
	};

	return cmocka_run_group_tests(tests, toy_register, NULL);
}

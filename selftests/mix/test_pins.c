// SPDX-License-Identifier: MIT
/* Pins. The first puppet is so much faster that it gets all that is not pinned. */
#include "play.h"

/* a, then b c beside d e, then f and g; and h, which only reads an input. */
#define GRAPH "x a b a d ce f y"

#define ONE(...) PIN(.device = "puppet:1", __VA_ARGS__)

static double state_seconds(unsigned int device, const struct triga_node *node)
{
	if (device == 2 && triga_node_op(node) == TRIGA_OP_BINARY)
		return -1;
	return device ? 1 : 1e-9;
}

static void expect_placement(const struct triga_pin *const *pins, const char *placement)
{
	static const enum triga_mix mixes[] = { TRIGA_MIX_AUTO, TRIGA_MIX_ORDER };

	puppet.seconds = state_seconds;
	for (size_t i = 0; i < LENGTH(mixes); i++) {
		struct play play =
			play_open(sketch_model(GRAPH),
				  ON(THREE_PUPPETS, .pins = pins, .mix = mixes[i], .trial_ms = -1));

		play_expect_run(&play);
		assert_string_equal(sketch_placement(play.session), placement);
		for (size_t n = 0; n < triga_session_step_count(play.session); n++) {
			const struct triga_step *step = triga_session_step(play.session, n);

			if (puppet_index(triga_step_device(step)))
				assert_non_null(strstr(triga_step_reason(step), "pin"));
		}
		play_close(&play);
	}
}

static void nodes_are_pinned_by_name(void **state)
{
	expect_placement(NULL, "00000000");
	expect_placement(PINS(ONE(.node = "c")), "00100000");
	expect_placement(sketch_pins("1.2.c..1"), "1020c001");
}

static void paths_are_pinned_by_their_tensors(void **state)
{
	expect_placement(PINS(ONE(.from = "b")), "00100110");
	expect_placement(PINS(ONE(.from = "y")), "00000001");
	expect_placement(PINS(ONE(.to = "e")), "10011000");
	expect_placement(PINS(ONE(.from = "a", .to = "f")), "01111100");
	expect_placement(PINS(ONE(.from = "b", .to = "g")), "00100110");
}

static void the_later_pin_holds(void **state)
{
	const struct triga_pin *all = ONE(.from = "x"), *one = PIN(.device = "cpu", .node = "d");

	expect_placement(PINS(all, one), "111c1110");
	expect_placement(PINS(one, all), "11111110");
}

static void pins_hold_against_force_and_trials(void **state)
{
	for (uint32_t seed = 0; seed < 20; seed++) {
		struct play play = play_open(
			sketch_model(GRAPH),
			ON(THREE_PUPPETS, .pins = sketch_pins("..2.1"), .mix_seed = seed / 2,
			   .mix = seed < 2 ? TRIGA_MIX_AUTO : TRIGA_MIX_FORCE, .goal = seed % 2));

		play_expect_run(&play);
		assert_int_equal(sketch_placement(play.session)[2], '2');
		assert_int_equal(sketch_placement(play.session)[4], '1');
		play_close(&play);
	}
}

static void pins_need_not_outlive_the_call(void **state)
{
	char *device = strdup("puppet:1"), *node = strdup("b");
	struct play play = play_open(sketch_model("x a b"),
				     ON(TWO_PUPPETS, .mix = TRIGA_MIX_ORDER,
					.pins = PINS(PIN(.device = device, .node = node))));

	free(device);
	free(node);
	play_expect_run(&play);
	assert_string_equal(sketch_placement(play.session), "010");
	play_close(&play);
}

static int refuse_c(unsigned int device, const struct triga_graph *graph)
{
	return device == 1 && sketch_holds(graph, 'c') ? triga_fail(-EOPNOTSUPP, "it is tangled") :
							 0;
}

static void bad_options_are_errors_that_name_the_cause(void **state)
{
	const struct {
		const struct triga_session_options *options;
		int code;
		const char *text;
	} cases[] = {
#define PINNED(pin) ON(THREE_PUPPETS, .pins = PINS(pin))
		{ PINNED(PIN(.device = "puppet:3", .node = "a")), -ENODEV, "puppet:3" },
		{ PINNED(PIN(.node = "a")), -EINVAL, "device" },
		{ PINNED(ONE()), -EINVAL, "pin" },
		{ PINNED(ONE(.node = "a", .to = "b")), -EINVAL, "pin" },
		{ PINNED(ONE(.node = "nobody")), -ENOENT, "nobody" },
		{ PINNED(ONE(.from = "nothing")), -ENOENT, "nothing" },
		{ PINNED(ONE(.from = "a", .to = "nowhere")), -ENOENT, "nowhere" },
		{ PINNED(ONE(.from = "b", .to = "e")), -EINVAL, "between \"b\" and \"e\"" },
		{ PINNED(PIN(.device = "puppet:2", .node = "f")), -EOPNOTSUPP, "no string for it" },
		{ PINNED(ONE(.to = "f")), -EOPNOTSUPP, "it is tangled" },
		{ PINNED(&(struct triga_pin){ .device = "cpu" }), -EINVAL, "size" },
		{ ON(TWO_PUPPETS, .mix = 3), -EINVAL, "mix" },
		{ ON(TWO_PUPPETS, .goal = 2), -EINVAL, "goal" },
	};
	struct triga_model *model = sketch_model(GRAPH);

	puppet.seconds = state_seconds;
	puppet.compile = refuse_c;
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct triga_session *session = NULL;
		int err = triga_session_create(model, cases[i].options, &session);

		expect_failure(err ? err : triga_session_prepare(session), cases[i].code,
			       cases[i].text);
		triga_session_destroy(session);
	}
	triga_model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		puppet_test(nodes_are_pinned_by_name),
		puppet_test(paths_are_pinned_by_their_tensors),
		puppet_test(the_later_pin_holds),
		puppet_test(pins_hold_against_force_and_trials),
		puppet_test(pins_need_not_outlive_the_call),
		puppet_test(bad_options_are_errors_that_name_the_cause),
	};

	return cmocka_run_group_tests(tests, puppet_register, NULL);
}

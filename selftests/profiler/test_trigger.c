// SPDX-License-Identifier: MIT
/* The ring of --trigger-ms, on more events than it holds. */
#include "testing.h"
#include "trigger.h"

#define STEP_NS (MS_NS / 100)
#define STEPS 1000000
#define STEPS_PER_POLL 1000
#define MOST_IN_RING ((1 << 18) + STEPS_PER_POLL)

/* Ten seconds of steps, and a run of 20 ms that ends at 5 s. */
static void only_the_second_on_each_side_of_a_slow_run_stays(void **state)
{
	const int64_t first_ns = 3980 * MS_NS, last_ns = 6 * SECOND_NS;
	static struct trigger trigger;
	int64_t next_ns = first_ns;

	trace.slow_ns = 19 * MS_NS;
	for (int64_t step = 1; step <= STEPS; step++) {
		int64_t ns = step * STEP_NS, run_ns = (ns == 5 * SECOND_NS ? 20 : 19) * MS_NS;

		trace_add(&trace, &(struct event){ EVENT_STEP, .start_ns = ns, .end_ns = ns });
		if (ns == 5 * SECOND_NS || ns == 8 * SECOND_NS)
			trace_add(&trace, &(struct event){ EVENT_RUN, .start_ns = ns - run_ns,
							   .end_ns = ns });
		if (step % STEPS_PER_POLL)
			continue;
		assert_in_range(trace.count - trigger.kept, 0, MOST_IN_RING);
		trigger_update(&trigger, &trace, step == STEPS);
	}
	for (size_t i = 0; i < trace.count; i++) {
		if (trace.events[i].kind == EVENT_RUN) {
			assert_int_equal(trace.events[i].end_ns, 5 * SECOND_NS);
			continue;
		}
		assert_int_equal(trace.events[i].start_ns, next_ns);
		next_ns += STEP_NS;
	}
	assert_int_equal(trace.count, (last_ns - first_ns) / STEP_NS + 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		trace_test(only_the_second_on_each_side_of_a_slow_run_stays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: MIT */
/* cmocka, and a trace that is empty at the start of each test. */
#ifndef SELFTESTS_PROFILER_TESTING_H
#define SELFTESTS_PROFILER_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "events.h"

static struct trace trace;

static inline int empty_trace(void **state)
{
	trace_release(&trace);
	trace = (struct trace){ 0 };
	return 0;
}

#define trace_test(test) cmocka_unit_test_teardown(test, empty_trace)

#endif

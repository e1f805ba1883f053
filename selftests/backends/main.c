// SPDX-License-Identifier: MIT
/*
 * Tests every property with each instruction set of this machine, and prints TAP.
 * Usage: kernels [PART-OF-A-NAME [TIMES-THE-USUAL-TRIALS [SET]...]]
 * TIMES may be a fraction. If sets are named, only they run, and one that is lacking is a failure.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

#define MAX_TIMES 1e6

static const char *match;
static double times;
static int tests, failures;

static void report(bool holds, const char *set, const char *name)
{
	failures += !holds;
	printf("%s %d %s: %s\n", holds ? "ok" : "not ok", ++tests, set, name);
	fflush(stdout);
}

static void test_list(const struct property *list, const char *set)
{
	for (; list->name; list++) {
		struct property property = *list;

		if (!strstr(property.name, match) || (property.applies && !property.applies(set)))
			continue;
		property.trials = (int)ceil(property.trials * times);
		/* A share of the trials need not reach every kernel. */
		if (times < 1)
			property.steps[0] = NULL;
		report(property_holds(&property), set, property.name);
	}
}

/* Puts @set in @variable, and returns whether the library then has it, after @prefix. */
static bool force(const char *variable, const char *prefix, const char *set)
{
	struct triga_device_info cpu = { .size = sizeof(cpu) };
	char wanted[sizeof(cpu.features)], *rest = cpu.features;

	unsetenv("TRIGA_CPU_KERNELS");
	unsetenv("TRIGA_CPU_INT8_KERNELS");
	setenv(variable, set, 1);
	if (triga_device_query(0, &cpu))
		return false;
	snprintf(wanted, sizeof(wanted), "%s%s", prefix, set);
	while (rest) {
		if (!strcmp(strsep(&rest, " "), wanted)) {
			printf("# the library runs %s\n", wanted);
			return true;
		}
	}
	return false;
}

/* A name may be that of a float set, an integer set or both. Returns whether it is either here. */
static bool test_set(const char *set)
{
	const struct property *lists[] = { product_properties, row_properties,
					   index_properties,   recurrent_properties,
					   graph_properties,   narrow_properties,
					   paired_properties,  chain_properties };
	bool has_bytes = force("TRIGA_CPU_INT8_KERNELS", "int8-", set);

	if (has_bytes)
		test_list(integer_properties, set);
	if (!force("TRIGA_CPU_KERNELS", "", set))
		return has_bytes;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		test_list(lists[i], set);
	return true;
}

int main(int argc, char **argv)
{
	static const char *const sets[] = { "avx512", "avx512vnni", "avxvnni", "avx2",	"sse41",
					    "i8mm",   "dotprod",    "neon",    "neonv7" };

	match = argc > 1 ? argv[1] : "";
	times = argc > 2 ? strtod(argv[2], NULL) : 1;
	if (!(times > 0 && times <= MAX_TIMES)) {
		printf("Bail out! TIMES must be above 0 and at most %.0f\n", MAX_TIMES);
		return EXIT_FAILURE;
	}
	for (int i = 3; i < argc; i++) {
		if (!test_set(argv[i]))
			report(false, argv[i], "this processor has the set");
	}
	if (argc <= 3) {
		for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
			test_set(sets[i]);
		if (!test_set("portable"))
			report(false, "portable", triga_error());
	}
	printf("1..%d\n", tests);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

// SPDX-License-Identifier: MIT
/*
 * Tests every property with each instruction set of this machine, and prints TAP.
 * Usage: kernels [PART-OF-A-NAME [TIMES-THE-USUAL-TRIALS]]
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

static int tests, failures;

static void test_list(const struct property *property, const char *set, const char *match,
		      int repeats)
{
	for (; property->name; property++) {
		bool holds;

		if (!strstr(property->name, match) ||
		    (property->applies && !property->applies(set)))
			continue;
		holds = property_holds(property, repeats);
		failures += !holds;
		printf("%s %d %s: %s\n", holds ? "ok" : "not ok", ++tests, set, property->name);
		fflush(stdout);
	}
}

/* The library refuses the sets that this processor lacks. */
static void test_byte_sets(const char *match, int repeats)
{
	static const char *const sets[] = { "avx512vnni", "avxvnni", "avx2",	"i8mm",
					    "dotprod",	  "neon",    "portable" };
	struct triga_device_info cpu = { .size = sizeof(cpu) };

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		setenv("TRIGA_CPU_INT8_KERNELS", sets[i], 1);
		if (!triga_device_query(0, &cpu) && strstr(cpu.features, sets[i]))
			test_list(integer_properties, sets[i], match, repeats);
	}
	unsetenv("TRIGA_CPU_INT8_KERNELS");
}

static void test_set(const char *set, const char *match, int repeats)
{
	const struct property *lists[] = {
		product_properties,   row_properties,	index_properties,
		recurrent_properties, graph_properties, narrow_properties
	};

	setenv("TRIGA_CPU_KERNELS", set, 1);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		test_list(lists[i], set, match, repeats);
}

int main(int argc, char **argv)
{
	struct triga_device_info cpu = { .size = sizeof(cpu) };
	const char *match = argc > 1 ? argv[1] : "";
	int repeats = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;

	unsetenv("TRIGA_CPU_KERNELS");
	if (triga_device_query(0, &cpu)) {
		printf("Bail out! %s\n", triga_error());
		return EXIT_FAILURE;
	}
	test_byte_sets(match, repeats);
	cpu.features[strcspn(cpu.features, " ")] = '\0';
	test_set(cpu.features, match, repeats);
	if (!strcmp(cpu.features, "avx512"))
		test_set("avx2", match, repeats);
	if (strcmp(cpu.features, "portable") != 0)
		test_set("portable", match, repeats);
	printf("1..%d\n", tests);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

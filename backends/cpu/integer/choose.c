// SPDX-License-Identifier: MIT
/* Which kernels for bytes this processor runs. */
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "detect.h"
#include "integer.h"

#define MAX_SETS 4

#ifdef __x86_64__
/* Not every compiler's __builtin_cpu_supports() knows it. */
static bool has_avx_vnni(void)
{
	unsigned int features, unused;

	return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) &&
	       features & bit_AVXVNNI;
}
#endif

/* Fills @sets with those that need no more than the float kernels @floats, best first. */
static size_t usable_sets(const struct kernels *floats, const struct byte_kernels *sets[MAX_SETS])
{
	size_t count = 0;

	if (strcmp(floats->name, "portable") != 0) {
#if defined(__x86_64__)
		if (!strcmp(floats->name, "avx512") && __builtin_cpu_supports("avx512bw") &&
		    __builtin_cpu_supports("avx512vnni"))
			sets[count++] = &byte_kernels_avx512vnni;
		if (has_avx_vnni())
			sets[count++] = &byte_kernels_avxvnni;
		sets[count++] = &byte_kernels_avx2;
#elif defined(__aarch64__)
		if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
			sets[count++] = &byte_kernels_i8mm;
		if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
			sets[count++] = &byte_kernels_dotprod;
		sets[count++] = &byte_kernels_neon;
#endif
	}
	sets[count++] = &byte_kernels_portable;
	return count;
}

int detect_byte_kernels(const struct kernels *floats, const struct byte_kernels **kernels)
{
	const char *wanted = secure_getenv("TRIGA_CPU_INT8_KERNELS");
	const struct byte_kernels *sets[MAX_SETS];
	size_t count = usable_sets(floats, sets);

	for (size_t i = 0; i < count; i++) {
		*kernels = sets[i];
		if (!wanted || !wanted[0] || !strcmp(wanted, sets[i]->name))
			return 0;
	}
	return triga_fail(-EINVAL,
			  "TRIGA_CPU_INT8_KERNELS is \"%s\", but the best set here is \"%s\"",
			  wanted, sets[0]->name);
}

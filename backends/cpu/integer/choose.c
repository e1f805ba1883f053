// SPDX-License-Identifier: MIT
/* Which kernels for bytes this processor runs. */
#include <stdlib.h>
#include <string.h>

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

#include "detect.h"
#include "integer.h"
#include "x86.h"

#define MAX_SETS 4

/* Fills @sets with those that need no more than the float kernels @floats, best first. */
static size_t usable_sets(const struct kernels *floats, const struct byte_kernels *sets[MAX_SETS])
{
	size_t count = 0;

#if defined(__x86_64__)
	if (floats == &kernels_avx512 || floats == &kernels_avx2) {
		unsigned int features = x86_features();

		if (floats == &kernels_avx512 && features & X86_AVX512_VNNI)
			sets[count++] = &byte_kernels_avx512vnni;
		if (features & X86_AVX_VNNI)
			sets[count++] = &byte_kernels_avxvnni;
		sets[count++] = &byte_kernels_avx2;
	}
#elif defined(__aarch64__)
	if (floats == &kernels_neon) {
		if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
			sets[count++] = &byte_kernels_i8mm;
		if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
			sets[count++] = &byte_kernels_dotprod;
		sets[count++] = &byte_kernels_neon;
	}
#endif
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

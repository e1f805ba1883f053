// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "cpu.h"
#include "detect.h"
#include "x86.h"

#define USUAL_CACHE_BYTES (512 << 10)
#define MIN_CACHE_BYTES (128 << 10)
#define MAX_CACHE_BYTES (2 << 20)
#define MAX_BAND_ROWS 4096
#define MAX_SETS 4

/* Fills @sets with those that this processor runs, best first, and returns their number. */
static size_t usable_sets(const struct kernels *sets[MAX_SETS])
{
	size_t count = 0;

#if defined(__x86_64__)
	unsigned int features = x86_features();

	if (features & X86_AVX512)
		sets[count++] = &kernels_avx512;
	if (features & X86_AVX2)
		sets[count++] = &kernels_avx2;
	if (features & X86_SSE41)
		sets[count++] = &kernels_sse41;
#elif defined(__arm__)
	if (getauxval(AT_HWCAP) & HWCAP_ARM_NEON)
		sets[count++] = &kernels_neonv7;
#elif defined(__aarch64__)
	sets[count++] = &kernels_neon;
#endif
	sets[count++] = &kernels_portable;
	return count;
}

int detect_kernels(const struct kernels **kernels)
{
	const char *wanted = secure_getenv("TRIGA_CPU_KERNELS");
	const struct kernels *sets[MAX_SETS];
	size_t count = usable_sets(sets);

	for (size_t i = 0; i < count; i++) {
		*kernels = sets[i];
		if (!wanted || !wanted[0] || !strcmp(wanted, sets[i]->name))
			return 0;
	}
	return triga_fail(-EINVAL, "TRIGA_CPU_KERNELS is \"%s\", but the best set here is \"%s\"",
			  wanted, sets[0]->name);
}

const struct half_kernels *detect_half_kernels(const struct kernels *kernels)
{
#ifdef __aarch64__
	if (kernels == &kernels_neon && getauxval(AT_HWCAP) & HWCAP_ASIMDHP)
		return &half_kernels_neon;
#endif
	return NULL;
}

int detect_paired_kernels(const struct kernels *kernels, const struct paired_kernels **paired)
{
	const char *wanted = secure_getenv("TRIGA_CPU_PAIRING") ?: "";

	*paired = NULL;
	if (wanted[0] && strcmp(wanted, "on") != 0 && strcmp(wanted, "off") != 0)
		return triga_fail(-EINVAL, "TRIGA_CPU_PAIRING is \"%s\", and not \"on\" or \"off\"",
				  wanted);
#ifdef __x86_64__
	/* Intel's cores add 512 bits in the pipes that multiply, and AMD's in two more. */
	if (kernels == &kernels_avx512 &&
	    (wanted[0] ? !strcmp(wanted, "on") : x86_features() & X86_AMD))
		*paired = &paired_kernels_avx512;
#endif
	return 0;
}

size_t detect_cache_bytes(void)
{
	long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);

	return bytes > 0 ? min64(max64(bytes, MIN_CACHE_BYTES), MAX_CACHE_BYTES) :
			   USUAL_CACHE_BYTES;
}

int detect_band_rows(int64_t *rows)
{
	const char *wanted = secure_getenv("TRIGA_CPU_BAND_ROWS") ?: "";
	char *end;

	*rows = strtol(wanted, &end, 10);
	if (*end || *rows < 0 || *rows > MAX_BAND_ROWS)
		return triga_fail(-EINVAL,
				  "TRIGA_CPU_BAND_ROWS is \"%s\", and no number from 0 to %d",
				  wanted, MAX_BAND_ROWS);
	if (!wanted[0])
		*rows = -1;
	return 0;
}

static bool read_brand(char *name, size_t room)
{
#ifdef __x86_64__
	unsigned int words[13] = { 0 };
	char *text = (char *)words;

	for (size_t i = 0; i < 3; i++) {
		unsigned int *at = &words[4 * i];

		if (!__get_cpuid(0x80000002 + i, &at[0], &at[1], &at[2], &at[3]))
			return false;
	}
	for (size_t length = strlen(text); length && text[length - 1] == ' '; length--)
		text[length - 1] = '\0';
	return snprintf(name, room, "%s", text + strspn(text, " ")) > 0;
#else
	return false;
#endif
}

void detect_name(char *name, size_t room)
{
	struct utsname system;

	if (!read_brand(name, room))
		snprintf(name, room, "%s processor", uname(&system) ? "unknown" : system.machine);
}

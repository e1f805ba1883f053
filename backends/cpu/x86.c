// SPDX-License-Identifier: MIT
/* __builtin_cpu_supports() would bring in 5 KB, and does not know AVX-VNNI in every compiler. */
#include "x86.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <stdatomic.h>
#include <stdbool.h>

/* The registers that the kernel must save, as bits of XCR0. */
#define SAVES_YMM 0x06
#define SAVES_ZMM 0xe6

#define IS_KNOWN (1U << 31)

struct leaf {
	unsigned int eax, ebx, ecx, edx;
};

/* All zeros if the processor has no such leaf. */
static struct leaf read_leaf(unsigned int number, unsigned int part)
{
	struct leaf leaf = { 0 };

	__get_cpuid_count(number, part, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

static bool has_all(unsigned int bits, unsigned int wanted)
{
	return (bits & wanted) == wanted;
}

static unsigned int saved_registers(void)
{
	unsigned int low, high;

	__asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return low;
}

static unsigned int read_sets(void)
{
	struct leaf basic = read_leaf(1, 0), extended = read_leaf(7, 0);
	unsigned int sets = X86_SSE41;

	if (!has_all(basic.ecx, bit_SSE3 | bit_SSSE3 | bit_SSE4_1))
		return 0;
	if (!has_all(basic.ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
	    !has_all(saved_registers(), SAVES_YMM) || !has_all(extended.ebx, bit_AVX2))
		return sets;
	sets |= X86_AVX2;
	if (extended.eax >= 1 && has_all(read_leaf(7, 1).eax, bit_AVXVNNI))
		sets |= X86_AVX_VNNI;
	if (!has_all(saved_registers(), SAVES_ZMM) ||
	    !has_all(extended.ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL))
		return sets;
	sets |= X86_AVX512;
	if (has_all(extended.ebx, bit_AVX512BW) && has_all(extended.ecx, bit_AVX512VNNI))
		sets |= X86_AVX512_VNNI;
	return sets;
}

/* Asked once, since a virtual machine traps each question. */
unsigned int x86_features(void)
{
	static atomic_uint features;

	if (!features)
		features = IS_KNOWN | read_sets() |
			   (read_leaf(0, 0).ebx == signature_AMD_ebx ? X86_AMD : 0);
	return features & ~IS_KNOWN;
}
#endif

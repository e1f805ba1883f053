/* SPDX-License-Identifier: MIT */
/* What an x86-64 processor and its kernel allow. */
#ifndef TRIGA_CPU_X86_H
#define TRIGA_CPU_X86_H

/* Each set comes only with those that the compiler takes it to include. */
enum x86_feature {
	X86_SSE41 = 1 << 0,
	X86_AVX2 = 1 << 1, /* with FMA and F16C */
	X86_AVX_VNNI = 1 << 2,
	X86_AVX512 = 1 << 3, /* F, DQ and VL */
	X86_AVX512_VNNI = 1 << 4, /* with BW */
	X86_AMD = 1 << 5,
};

unsigned int x86_features(void);

#endif

# SPDX-License-Identifier: MIT
# The CPU backend. Each file in kernels/ is compiled once per instruction set.

CPU_SETS_x86_64 := avx512 avx2 sse41
CPU_SETS_aarch64 := neon
CPU_SETS_arm := neonv7
CPU_SETS := $(CPU_SETS_$(ARCH)) portable
CPU_FLAGS_avx512 := -mavx512f -mavx512dq -mavx512vl -mfma -mprfchw
CPU_FLAGS_avx2 := -mavx2 -mfma -mf16c
CPU_FLAGS_sse41 := -msse4.1
# GCC keeps C's operators off this NEON, which flushes denormals, unless math may be unsafe. The
# other flags take back the rest of what that allows.
CPU_FLAGS_neonv7 := -march=armv7-a -mfpu=neon $(call for_gcc,-funsafe-math-optimizations \
	-fno-associative-math -fno-reciprocal-math -fsigned-zeros -ftrapping-math)

CPU_KERNEL_SOURCES := $(sort $(wildcard backends/cpu/kernels/*.c))
CPU_OBJECTS := $(call objects,$(sort $(wildcard backends/cpu/*.c backends/cpu/ops/*.c)))

cpu_set_flags = -Ibackends/cpu $(CPU_FLAGS_$(1)) -DSIMD_SET=$(1) -DSIMD_HEADER='"simd_$(1).h"' \
	$(CPU_KERNEL_CFLAGS)

$(CPU_OBJECTS): PART_CFLAGS := -Ibackends/cpu

# These only plan.
CPU_COLD_OBJECTS := $(call objects,$(patsubst %,backends/cpu/%.c, \
	chain_cost chain_plan compiler detect device execution places scratch x86 integer/choose \
	$(addprefix ops/,cost matmul product_plan table)))

define cpu_set_rules
CPU_OBJECTS += $(patsubst %.c,$(O)/obj/%.$(1).o,$(CPU_KERNEL_SOURCES))
$(O)/obj/%.$(1).o: PART_CFLAGS := $(call cpu_set_flags,$(1))
$(O)/obj/%.$(1).o: %.c
	$$(compile)
endef
$(foreach set,$(CPU_SETS),$(eval $(call cpu_set_rules,$(set))))

# On x86-64 the portable set is left with processors from before SSE4.1. Only its GEMM is for speed.
ifeq ($(ARCH),x86_64)
CPU_LAST_RESORT_OBJECTS := $(filter-out %/gemm.portable.o,$(filter %.portable.o,$(CPU_OBJECTS)))
$(CPU_LAST_RESORT_OBJECTS): PART_CFLAGS += -DNO_COPIES
CPU_COLD_OBJECTS += $(CPU_LAST_RESORT_OBJECTS)
endif

include backends/cpu/integer/build.mk

# What GCC would copy or hoist round these short loops only takes room, and is spilt.
$(O)/obj/backends/cpu/kernels/depthwise.avx512.o: PART_CFLAGS += $(call for_gcc,-fno-tree-ch \
	-fno-tree-loop-im -fno-ivopts -fno-move-loop-invariants)

# The paired tile takes all 32 registers, and GCC would else move its sums about in each step.
ifeq ($(ARCH),x86_64)
$(O)/obj/backends/cpu/kernels/x86/paired.avx512.o: PART_CFLAGS += $(call for_gcc,-fno-tree-coalesce-vars)
CPU_OBJECTS += $(patsubst %.c,$(O)/obj/%.avx512.o,$(sort $(wildcard backends/cpu/kernels/x86/*.c)))
endif

# Scheduled before it has registers, this kernel would hoist its loads and spill its sums.
ifeq ($(ARCH),aarch64)
CPU_OBJECTS += $(O)/obj/backends/cpu/kernels/arm/half.neon.o
$(O)/obj/backends/cpu/kernels/arm/half.neon.o: PART_CFLAGS += -march=armv8.2-a+fp16 -fno-schedule-insns
endif

# GCC would move the GEMM's sums between registers. It is scheduled for the Cortex-A55, which runs
# in order and stalls on a pair of vector loads; the big cores do not mind.
$(O)/obj/backends/cpu/kernels/gemm.neon.o: PART_CFLAGS += -mtune=cortex-a55 \
	$(call for_gcc,-fno-tree-coalesce-vars -moverride=tune=no_ldp_stp_qregs)
# With its usual estimate of the registers in use, the scheduler makes these spill.
$(O)/obj/backends/cpu/kernels/narrow.neon.o $(O)/obj/backends/cpu/integer/kernels/gemm.bytes-neon.o: \
	PART_CFLAGS += $(call for_gcc,--param=sched-pressure-algorithm=1)

FAST_KERNEL_OBJECTS := $(filter-out %portable.o %sse41.o,$(filter $(addprefix $(O)/obj/backends/cpu/, \
	kernels/% integer/kernels/%),$(CPU_OBJECTS)))

BUILTIN_OBJECTS += $(CPU_OBJECTS)
OBJECTS += $(CPU_OBJECTS)

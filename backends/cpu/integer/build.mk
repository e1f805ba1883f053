# SPDX-License-Identifier: MIT
# The operators on quantised tensors. Each set has a GEMM of its own, and builds on a float set.
# One that only adds an instruction for the GEMM takes the other kernels from a whole set.

WHOLE_BYTE_SETS_x86_64 := avx512vnni avx2
WHOLE_BYTE_SETS_aarch64 := neon
WHOLE_BYTE_SETS := $(WHOLE_BYTE_SETS_$(ARCH)) portable
GEMM_BYTE_SETS_x86_64 := avxvnni avx2small
GEMM_BYTE_SETS_aarch64 := dotprod i8mm

# The float set, and then the flags beyond its own.
BYTE_SET_avx512vnni := avx512 -mavx512bw -mavx512vnni
BYTE_SET_avxvnni := avx2
BYTE_SET_avx2 := avx2
BYTE_SET_avx2small := avx2
BYTE_SET_neon := neon
BYTE_SET_dotprod := neon -march=armv8.2-a+dotprod
BYTE_SET_i8mm := neon -march=armv8.2-a+i8mm
BYTE_SET_portable := portable

BYTE_OBJECTS := $(call objects,$(sort $(wildcard backends/cpu/integer/*.c)))
$(BYTE_OBJECTS): PART_CFLAGS := -Ibackends/cpu -fno-asynchronous-unwind-tables
CPU_OBJECTS += $(BYTE_OBJECTS)

byte_set_flags = -Ibackends/cpu $(CPU_FLAGS_$(firstword $(BYTE_SET_$(1)))) \
	$(filter -%,$(BYTE_SET_$(1))) -fno-asynchronous-unwind-tables -DSIMD_SET=$(1) \
	-DSIMD_HEADER='"simd_$(firstword $(BYTE_SET_$(1))).h"' -DBYTES_HEADER='"bytes_$(1).h"' \
	$(CPU_KERNEL_CFLAGS)

define byte_set_rules
CPU_OBJECTS += $(2:%=$(O)/obj/backends/cpu/integer/kernels/%.bytes-$(1).o)
$(O)/obj/%.bytes-$(1).o: PART_CFLAGS := $(call byte_set_flags,$(1))
$(O)/obj/%.bytes-$(1).o: %.c
	$$(compile)
endef
$(foreach set,$(WHOLE_BYTE_SETS), \
	$(eval $(call byte_set_rules,$(set),copy elementwise gemm table windows)))
$(foreach set,$(GEMM_BYTE_SETS_$(ARCH)),$(eval $(call byte_set_rules,$(set),copy gemm table)))
$(if $(filter avx2,$(WHOLE_BYTE_SETS)),$(eval $(call byte_set_rules,avx2,winograd)))

# SPDX-License-Identifier: MIT
# Each file in kernels/ is compiled once per instruction set.

TUNED_SETS := $(filter-out sse41 neonv7,$(CPU_SETS))
TUNED_KERNEL_SOURCES := $(sort $(wildcard userspace/train/tuned/kernels/*.c))
TRAIN_OBJECTS += $(foreach set,$(TUNED_SETS),$(TUNED_KERNEL_SOURCES:%.c=$(O)/obj/%.$(set).o))

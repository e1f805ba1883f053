# SPDX-License-Identifier: MIT
# libtriga-image. Each file in kernels/ is compiled once per instruction set.

IMAGE_SETS := $(filter-out sse41 neonv7,$(CPU_SETS))
IMAGE_KERNEL_SOURCES := $(sort $(wildcard userspace/image/kernels/*.c))
IMAGE_OBJECTS := $(call objects,$(sort $(wildcard userspace/image/*.c))) \
	$(foreach set,$(IMAGE_SETS),$(IMAGE_KERNEL_SOURCES:%.c=$(O)/obj/%.$(set).o))

OBJECTS += $(IMAGE_OBJECTS)

$(filter %.avx512.o,$(IMAGE_OBJECTS)): BASE_CFLAGS += -mavx512bw

# At -O2, GCC leaves the loop that fills a margin scalar.
$(call objects,userspace/image/resample.c): PART_CFLAGS := $(call for_gcc,-fvect-cost-model=dynamic)

$(eval $(call side_library,image,$(IMAGE_OBJECTS)))

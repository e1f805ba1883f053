# SPDX-License-Identifier: MIT
# The GPU backends' C tests. `make check` runs each test_*.c, and the tests in Python run the
# programs of the folders.

GPU_TEST_OBJECTS := $(call objects,$(sort $(wildcard selftests/gpu/*.c)))
GPU_TEST_PROGRAMS := $(patsubst selftests/%.c,$(O)/tests/%,$(wildcard selftests/gpu/test_*.c))
GPU_ALLOCATION_COUNTER := $(call objects,selftests/gpu/allocations.c)
GPU_TEST_CFLAGS := -Iselftests/common -Iselftests/gpu -fvisibility=default

OBJECTS += $(GPU_TEST_OBJECTS)
$(GPU_TEST_OBJECTS): PART_CFLAGS := $(GPU_TEST_CFLAGS)

$(GPU_TEST_PROGRAMS): $(O)/tests/%: $(O)/obj/selftests/%.o $(TEST_COMMON_OBJECTS) $(LIBRARY) \
		| $(PLUGINS)
	@mkdir -p $(@D)
	$(call link_test,-ltriga -lcmocka)

.PHONY: gpu-tests
gpu-tests: $(GPU_TEST_PROGRAMS)
tests: gpu-tests

include selftests/gpu/loaders/build.mk selftests/gpu/vulkan/build.mk

# SPDX-License-Identifier: MIT
# The GPU backends' C tests, all of which may call the Vulkan, OpenCL, EGL and GLES loaders.
#
#   test_*.c    a cmocka program, which `make check` runs
#   shim_*.c    a shared library that a test puts between a plug-in and its loader
#   common_*.c  linked into each program, as is selftests/common
#   other *.c   a program that a test in Python runs

gpu_test_sources = $(sort $(wildcard selftests/gpu/$(1).c))

include selftests/gpu/loaders/build.mk

GPU_TEST_OBJECTS := $(call objects,$(call gpu_test_sources,*))
GPU_TEST_COMMON := $(call gpu_test_sources,common_*)
GPU_SHIM_SOURCES := $(call gpu_test_sources,shim_*)
GPU_SHIMS := $(GPU_SHIM_SOURCES:selftests/%.c=$(O)/tests/%.so)
GPU_TEST_PROGRAMS := $(patsubst selftests/%.c,$(O)/tests/%, \
	$(filter-out $(GPU_TEST_COMMON) $(GPU_SHIM_SOURCES),$(call gpu_test_sources,*)))
GPU_LOADERS := -lvulkan -lOpenCL -lEGL -lGLESv2

OBJECTS += $(GPU_TEST_OBJECTS)
$(GPU_TEST_OBJECTS): PART_CFLAGS := -Iselftests/common -fvisibility=default

$(GPU_TEST_PROGRAMS): $(O)/tests/%: $(O)/obj/selftests/%.o $(call objects,$(GPU_TEST_COMMON)) \
		$(TEST_COMMON_OBJECTS) $(LIBRARY) | $(PLUGINS)
	@mkdir -p $(@D)
	$(call link_test,-ltriga -lcmocka $(GPU_LOADERS))

$(GPU_SHIMS): $(O)/tests/%.so: $(O)/obj/selftests/%.o
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) $(LDFLAGS) $< $(GPU_LOADERS) -o $@

.PHONY: gpu-tests
gpu-tests: $(GPU_TEST_PROGRAMS) $(GPU_SHIMS)
tests: gpu-tests

include selftests/gpu/vulkan/build.mk

# SPDX-License-Identifier: MIT
# What test_vulkan.py runs: layers, and cmocka programs. Two of those hold the plug-in's own
# objects and a kernel of their own; "sessions" uses the library.

vulkan_test_objects = $(call objects,$(patsubst %,selftests/gpu/vulkan/%.c,$(1)))

VULKAN_TESTS := $(O)/tests/gpu/vulkan
VULKAN_TEST_OBJECTS := $(call objects,$(wildcard selftests/gpu/vulkan/*.c))
VULKAN_LAYERS := $(patsubst %,$(VULKAN_TESTS)/layer_%.so,faults memory sharing)
VULKAN_PROGRAMS := $(addprefix $(VULKAN_TESTS)/,entries sharing sessions)

OBJECTS += $(VULKAN_TEST_OBJECTS)
$(VULKAN_TEST_OBJECTS): PART_CFLAGS := $(GPU_TEST_CFLAGS) -Ibackends/gpu

$(O)/kernels/tests/affine.c: selftests/gpu/vulkan/affine.cl $(GPU_KERNEL_HEADERS) $(GPU_EMBED)
	@mkdir -p $(@D)
	$(call say,SHADER,$@) CC='$(CC) -Ibackends/gpu/kernels' $(GPU_EMBED) VULKAN $< >$@

$(VULKAN_TESTS)/entries $(VULKAN_TESTS)/sharing: $(VULKAN_OBJECTS) $(O)/kernels/tests/affine.o \
	$(call objects,backends/gpu/unpack.c) $(call vulkan_test_objects,rig)
$(VULKAN_TESTS)/sessions: $(GPU_ALLOCATION_COUNTER) | $(VULKAN_PLUGIN)

$(VULKAN_PROGRAMS): $(VULKAN_TESTS)/%: $(call vulkan_test_objects,% sweep) $(TEST_COMMON_OBJECTS) \
		$(LIBRARY)
	@mkdir -p $(@D)
	$(call link_test,-Xlinker -rpath='$$ORIGIN/../../../lib' -ltriga -lcmocka -lvulkan -lz)

$(VULKAN_LAYERS): $(O)/tests/%.so: $(O)/obj/selftests/%.o
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) -Wl,-Bsymbolic $(LDFLAGS) $< -o $@

.PHONY: vulkan-tests
vulkan-tests: $(VULKAN_PROGRAMS) $(VULKAN_LAYERS)
gpu-tests: vulkan-tests

# SPDX-License-Identifier: MIT
# The test programs.
#
#   unit/test_*.c      cmocka, against libtriga.so: the public interface only
#   unit/internal_*.c  cmocka, with the library's objects and its private headers
#   common/*.c         linked into both kinds
#   backends/*.c       one TAP program without cmocka, so that it cross-builds

TEST_COMMON_OBJECTS := $(call objects,$(sort $(wildcard selftests/common/*.c)))
PUBLIC_TEST_SOURCES := $(sort $(wildcard selftests/unit/test_*.c))
INTERNAL_TEST_SOURCES := $(sort $(wildcard selftests/unit/internal_*.c))
PUBLIC_TEST_OBJECTS := $(call objects,$(PUBLIC_TEST_SOURCES))
INTERNAL_TEST_OBJECTS := $(call objects,$(INTERNAL_TEST_SOURCES))
KERNEL_TEST_OBJECTS := $(call objects,$(sort $(wildcard selftests/backends/*.c)))
# Only compiled, so that lint sees them; linking takes clang and libFuzzer.
FUZZ_OBJECTS := $(call objects,$(sort $(wildcard selftests/fuzz/*.c)))

PUBLIC_TESTS := $(PUBLIC_TEST_SOURCES:selftests/%.c=$(O)/tests/%)
INTERNAL_TESTS := $(INTERNAL_TEST_SOURCES:selftests/%.c=$(O)/tests/%)
KERNEL_TEST := $(O)/tests/backends/kernels

OBJECTS += $(TEST_COMMON_OBJECTS) $(PUBLIC_TEST_OBJECTS) $(INTERNAL_TEST_OBJECTS) \
	$(KERNEL_TEST_OBJECTS) $(FUZZ_OBJECTS)

$(TEST_COMMON_OBJECTS) $(PUBLIC_TEST_OBJECTS): PART_CFLAGS := -Iselftests/common
$(INTERNAL_TEST_OBJECTS): PART_CFLAGS := -Iselftests/common -Iuserspace

# A program that needs more sets TEST_LDFLAGS on itself.
link_test = $(call say,LD,$@) $(CC) $(BASE_LDFLAGS) $(LDFLAGS) $(TEST_LDFLAGS) \
	$(filter %.o,$^) -L$(O)/lib -Wl,-rpath,'$$ORIGIN/../../lib' $(1) -lm -o $@

$(PUBLIC_TESTS): $(O)/tests/%: $(O)/obj/selftests/%.o $(TEST_COMMON_OBJECTS) $(LIBRARY) | $(PLUGINS)
	@mkdir -p $(@D)
	$(call link_test,-ltriga -lcmocka)

# -rdynamic: a plug-in must call this copy of the library, not the one that it links.
$(INTERNAL_TESTS): $(O)/tests/%: $(O)/obj/selftests/%.o $(TEST_COMMON_OBJECTS) $(LIBRARY_OBJECTS) \
		| $(LIBRARY) $(PLUGINS)
	@mkdir -p $(@D)
	$(call link_test,-rdynamic -lcmocka)

QUANT_TEST := $(O)/tests/unit/test_quantize
$(QUANT_TEST): $(QUANT_LIBRARY)
$(QUANT_TEST): TEST_LDFLAGS := -Wl,--push-state,--no-as-needed,-ltriga-quant,--pop-state

KIT_TEST := $(O)/tests/unit/test_kit
$(KIT_TEST): $(KIT_LIBRARY) $(QUANT_LIBRARY)
$(KIT_TEST): TEST_LDFLAGS := -Wl,--push-state,--no-as-needed,-ltriga-kit,-ltriga-quant,--pop-state

$(KERNEL_TEST): $(KERNEL_TEST_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call link_test,-ltriga)

BOCHS_PACKAGES := bochs bochs-term bochsbios busybox-static cpio genisoimage isolinux kmod \
	syslinux-common vgabios xz-utils

.PHONY: check-avx512
## check-avx512: test the AVX-512 and VNNI kernels under Bochs; try AVX512_FLAGS=--help
check-avx512:
	@$(call provide,$(BOCHS_PACKAGES))
	@$(MAKE) $(JOBS) --silent guest-kernel $(KERNEL_TEST)
	@$(PYTHON) tools/scripts/check_avx512.py "$(GUEST_KERNEL)" $(KERNEL_TEST) $(AVX512_FLAGS)

.PHONY: tests
tests: $(PUBLIC_TESTS) $(INTERNAL_TESTS) $(KERNEL_TEST) $(FUZZ_OBJECTS)

include selftests/train/check.mk
include selftests/gpu/build.mk selftests/kmod/build.mk selftests/plugins/build.mk
include selftests/gpu/mock/build.mk selftests/profiler/build.mk selftests/refnpu/build.mk
include selftests/image/build.mk selftests/fuzz/build.mk selftests/mix/build.mk selftests/zoo/build.mk
include selftests/train/build.mk
tests: $(IMAGE_TESTS) $(KMOD_TESTS) $(PROFILER_TESTS) $(REFNPU_TESTS) $(SIM_PROGRAM)

# SPDX-License-Identifier: MIT
# Tests of the reference NPU on the host: its engines, the whole chip, and the kernel's validator.

REFNPU_TEST_SOURCES := $(sort $(wildcard selftests/refnpu/*.c))
REFNPU_TEST_MAINS := $(filter selftests/refnpu/test_%,$(REFNPU_TEST_SOURCES))
REFNPU_TEST_PARTS := $(call objects,$(filter-out $(REFNPU_TEST_MAINS),$(REFNPU_TEST_SOURCES)) \
	kmod/refnpu/validate.c)
REFNPU_FUZZ_OBJECT := $(call objects,selftests/fuzz/refnpu.c)
REFNPU_TEST_OBJECTS := $(call objects,$(REFNPU_TEST_MAINS)) $(REFNPU_TEST_PARTS)
REFNPU_TESTS := $(REFNPU_TEST_MAINS:selftests/%.c=$(O)/tests/%)

OBJECTS += $(REFNPU_TEST_OBJECTS)

$(REFNPU_TEST_OBJECTS) $(REFNPU_FUZZ_OBJECT): PART_CFLAGS := -Iuapi -Ifirmware/sim -Ikmod/refnpu

$(REFNPU_TESTS) $(O)/tests/fuzz/refnpu: $(O)/tests/%: $(O)/obj/selftests/%.o $(REFNPU_TEST_PARTS) \
		$(SIM_OBJECTS) | $(FIRMWARE)
	@mkdir -p $(@D)
	$(call link_test,$(if $(filter $(REFNPU_TESTS),$@),-lcmocka,-fsanitize=fuzzer))

.PHONY: fuzz-refnpu
## fuzz-refnpu: fuzz the NPU's validator against its simulator, for FUZZ_SECONDS (600)
fuzz-refnpu:
	@tools/scripts/install-packages.sh $(BUILD_PACKAGES) $(REFNPU_PACKAGES) clang libclang-rt-dev
	@$(MAKE) $(JOBS) O=$(O)/fuzz CC=clang CFLAGS="-O1 -g -fsanitize=fuzzer-no-link" \
		SANITIZE=address,undefined $(O)/fuzz/tests/fuzz/refnpu
	@$(O)/fuzz/tests/fuzz/refnpu -max_total_time=$(FUZZ_SECONDS) -max_len=2304 -len_control=0 \
		-timeout=20 -artifact_prefix=$(O)/fuzz/

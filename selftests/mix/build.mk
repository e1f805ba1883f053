# SPDX-License-Identifier: MIT
# Sessions on several devices. Each test_*.c and bench_*.c is a program, and gets the other files.

MIX_SOURCES := $(sort $(wildcard selftests/mix/*.c))
MIX_MAINS := $(filter selftests/mix/test_% selftests/mix/bench_%,$(MIX_SOURCES))
MIX_PROGRAMS := $(MIX_MAINS:selftests/%.c=$(O)/tests/%)

OBJECTS += $(call objects,$(MIX_SOURCES))
$(call objects,$(MIX_SOURCES)): PART_CFLAGS := -Iselftests/common

$(MIX_PROGRAMS): $(O)/tests/%: $(O)/obj/selftests/%.o \
		$(call objects,$(filter-out $(MIX_MAINS),$(MIX_SOURCES))) $(TEST_COMMON_OBJECTS) \
		$(LIBRARY) | $(PLUGINS)
	@mkdir -p $(@D)
	$(call link_test,-ltriga -lcmocka)

tests: $(MIX_PROGRAMS)

CHAOS := tests/mix/test_threads_chaos
PLAIN_CHAOS = $(O)/$(CHAOS)
TSAN_CHAOS = $(shell setarch -R true 2>/dev/null && echo setarch -R) $(O)/tsan/$(CHAOS)
MIX_NETS ?= 1000
MIX_DEVICES ?= cpu,vulkan,npu-sim,puppet,puppet:1

# TSan cannot see how a GPU's driver orders its own calls of libc, so that run leaves those out.
.PHONY: check-mix
## check-mix: force MIX_NETS (1000) random nets over MIX_DEVICES and others, plain and under TSan
check-mix: export TRIGA_TEST_NETS = $(MIX_NETS)
check-mix:
	@$(call provide,libcmocka-dev $(REFNPU_PACKAGES) $(GPU_PACKAGES) $(GPU_DRIVER_PACKAGES))
	@$(MAKE) $(JOBS) --silent $(PLAIN_CHAOS)
	@$(MAKE) $(JOBS) --silent O=$(O)/tsan CFLAGS='-O2 -g1' SANITIZE=thread $(O)/tsan/$(CHAOS)
	$(PLAIN_CHAOS)
	TSAN_OPTIONS=halt_on_error=1 $(TSAN_CHAOS)
	TRIGA_TEST_DEVICES=$(MIX_DEVICES) $(PLAIN_CHAOS)
	TRIGA_TEST_DEVICES=$(MIX_DEVICES) \
		TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1 $(TSAN_CHAOS)

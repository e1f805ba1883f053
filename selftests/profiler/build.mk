# SPDX-License-Identifier: MIT
# Tests of the profiler's parts, on events that are made up.

PROFILER_TEST_SOURCES := $(sort $(wildcard selftests/profiler/test_*.c))
PROFILER_TESTS := $(PROFILER_TEST_SOURCES:selftests/%.c=$(O)/tests/%)
PROFILER_TEST_PARTS := $(call objects,$(addprefix tools/cli/,report.c table.c text.c) \
	$(addprefix tools/profiler/,delays.c events.c records.c runs.c texts.c trigger.c) \
	$(wildcard tools/profiler/summary*.c))

OBJECTS += $(call objects,$(PROFILER_TEST_SOURCES))

$(call objects,$(PROFILER_TEST_SOURCES)): PART_CFLAGS := -Itools/profiler

$(PROFILER_TESTS): $(O)/tests/%: $(O)/obj/selftests/%.o $(PROFILER_TEST_PARTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call link_test,-ltriga -lcmocka -ljansson)

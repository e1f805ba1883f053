# SPDX-License-Identifier: MIT
# Tests of libtriga-train. Each test_*.c is a cmocka program. It gets the other files, and the
# library's objects with their private headers.

TRAIN_TEST_SOURCES := $(sort $(wildcard selftests/train/*.c))
TRAIN_TEST_MAINS := $(filter selftests/train/test_%,$(TRAIN_TEST_SOURCES))
TRAIN_TESTS := $(TRAIN_TEST_MAINS:selftests/%.c=$(O)/tests/%)

OBJECTS += $(call objects,$(TRAIN_TEST_SOURCES))
$(call objects,$(TRAIN_TEST_SOURCES)): PART_CFLAGS := -Iselftests/common -Iuserspace

$(TRAIN_TESTS): $(O)/tests/%: $(O)/obj/selftests/%.o \
		$(call objects,$(filter-out $(TRAIN_TEST_MAINS),$(TRAIN_TEST_SOURCES))) \
		$(TEST_COMMON_OBJECTS) $(TRAIN_OBJECTS) $(COMMON_OBJECTS) \
		$(O)/lib/libtriga-codec.so $(O)/lib/libtriga-image.so $(LIBRARY) | $(PLUGINS)
	@mkdir -p $(@D)
	$(call link_test,-ltriga-codec -ltriga-image -ltriga $(TRAIN_LIBS) -lcmocka)

tests: $(TRAIN_TESTS)

# SPDX-License-Identifier: MIT
# Tests of libtriga-image and libtriga-codec.
#
#   pixels.c  prints TAP without cmocka, so that it cross-builds
#   test_*.c  cmocka

IMAGE_TEST_SOURCES := $(sort $(wildcard selftests/image/*.c))
IMAGE_TEST_MAINS := selftests/image/pixels.c $(filter selftests/image/test_%,$(IMAGE_TEST_SOURCES))
IMAGE_TESTS := $(IMAGE_TEST_MAINS:selftests/%.c=$(O)/tests/%)
IMAGE_CMOCKA_TESTS := $(filter-out %/pixels,$(IMAGE_TESTS))

OBJECTS += $(call objects,$(IMAGE_TEST_SOURCES))

$(call objects,$(IMAGE_TEST_SOURCES)): PART_CFLAGS := -Iselftests/common

$(IMAGE_CMOCKA_TESTS): IMAGE_TEST_LIBS := -ltriga-codec -lcmocka
$(IMAGE_CMOCKA_TESTS): $(O)/lib/libtriga-codec.so $(TEST_COMMON_OBJECTS) | $(PLUGINS)

$(IMAGE_TESTS): $(O)/tests/%: $(O)/obj/selftests/%.o $(O)/lib/libtriga-image.so \
		$(call objects,$(filter-out $(IMAGE_TEST_MAINS),$(IMAGE_TEST_SOURCES)))
	@mkdir -p $(@D)
	$(call link_test,$(IMAGE_TEST_LIBS) -ltriga-image -ltriga)

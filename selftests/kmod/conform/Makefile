# SPDX-License-Identifier: MIT
# The kselftests that every driver of Triga's must pass. Triga's Documentation/kernel.md has more.
#
#   make SUBJECT=my_subject.c KSELFTEST=LINUX/tools/testing/selftests
#   sudo build/run.sh
#
# SUBJECT    your C files, which define what subject.h declares
# KSELFTEST  the folder that has kselftest_harness.h
# O          where the tests go. They are static, so the folder can be copied to a board.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
O ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
DRM_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags libdrm)
DRM_LIBS ?= $(shell $(PKG_CONFIG) --static --libs libdrm)

ifeq ($(SUBJECT),)
$(error Set SUBJECT to the C file that describes your device. $(HERE)subject.h says how)
endif
ifeq ($(shell test -e "$(KSELFTEST)/kselftest_harness.h" && echo yes),)
$(error Set KSELFTEST to tools/testing/selftests of Linux's source, which has kselftest_harness.h)
endif

SOURCES := $(filter-out $(notdir $(SUBJECT)),$(notdir $(wildcard $(HERE)*.c)))
TESTS := $(patsubst %.c,$(O)/%,$(filter test_%,$(SOURCES)))
HELPERS := $(patsubst %.c,$(O)/obj/%.o,$(filter-out test_%,$(SOURCES)))
compiler = $(CC) -std=gnu11 -pthread -Wall -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(HERE) \
	-isystem "$(KSELFTEST)" $(patsubst -I%,-isystem %,$(DRM_CFLAGS)) $(CPPFLAGS) $(CFLAGS)

.DELETE_ON_ERROR:
.PHONY: all FORCE
all: $(TESTS) $(O)/run.sh

# Always, since SUBJECT and the headers that it reads may have changed.
$(TESTS): $(O)/%: $(O)/obj/%.o $(HELPERS) $(SUBJECT) FORCE
	$(compiler) -static $(LDFLAGS) $(filter-out FORCE,$^) $(DRM_LIBS) -lm -o $@

$(O)/obj/%.o: $(HERE)%.c $(wildcard $(HERE)*.h) $(O)/obj/flags
	$(compiler) -c $< -o $@

$(O)/obj/flags: FORCE
	@mkdir -p $(@D)
	@echo $(compiler) | cmp -s - $@ || echo $(compiler) >$@

$(O)/run.sh: $(HERE)run.sh
	install -D -m 755 $< $@

# SPDX-License-Identifier: MIT
#
# `make help` lists the targets and variables: the lines that start with ## in all makefiles.

O ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
VERSION := $(shell sed -n 's/^#define TRIGA_VERSION_[A-Z]* //p' userspace/include/triga/base.h | \
	paste -sd.)
SONAME := libtriga.so.$(firstword $(subst ., ,$(VERSION)))
ARCH := $(patsubst armv%,arm,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null))))

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wvla -Wundef \
	-Wformat=2 -Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
BASE_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iuserspace/include
BASE_CPPFLAGS += $(if $(filter arm i%86,$(ARCH)),-D_TIME_BITS=64)
BASE_CFLAGS := -std=gnu11 -ffp-contract=off -fno-math-errno -fPIC -fvisibility=hidden -pthread \
	-ffunction-sections -fdata-sections $(WARNINGS) $(SANITIZER)
BASE_LDFLAGS := -pthread -Wl,--gc-sections,--as-needed,-z,relro,-z,now $(SANITIZER)
# A 64-bit kernel with pages of 16 or 64 KiB may run these programs, and the linker assumes 4 KiB.
BASE_LDFLAGS += $(if $(filter arm,$(ARCH)),-z max-page-size=65536)

# Each part's build.mk adds to these: what `make` builds, and every object that exists.
PRODUCTS :=
OBJECTS :=

# Parts add to this what their own tests need, from Debian.
CHECK_PACKAGES =

# What the targets that install Debian packages need for `make` itself to work.
BUILD_PACKAGES := gcc libc6-dev pkgconf libjansson-dev libjpeg-dev libpng-dev zlib1g-dev

# For the targets that run make again, in parallel unless the user has chosen.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
MAKEFLAGS += --no-print-directory

objects = $(patsubst %.c,$(O)/obj/%.o,$(1))
silent = $(findstring s,$(firstword -$(MAKEFLAGS)))
say = $(if $(V)$(silent),,@printf '  %-6s %s\n' '$(1)' '$(2)';)
quote = '$(subst ','\'',$(1))'
differ = $(subst $(1),,$(2))$(subst $(2),,$(1))
IS_CLANG := $(findstring clang,$(shell $(CC) --version 2>/dev/null))
for_gcc = $(if $(IS_CLANG),,$(1))
has_header = $(shell $(CC) $(2) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo yes)

DRM_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdrm 2>/dev/null))

# A part sets PART_CFLAGS on its own objects. Each object's flags are recorded beside it,
# those of the linker too, and it is made again when they change.
compiler = $(CC_WRAPPER) $(CC) $(BASE_CPPFLAGS) $(CPPFLAGS) $(BASE_CFLAGS) $(CFLAGS) $(PART_CFLAGS)
flags = $(filter-out $(CC_WRAPPER) -Werror,$(compiler) $(BASE_LDFLAGS) $(LDFLAGS))
flags_changed = $(and $(wildcard $@.flags),$(call differ,$(flags),$(strip $(file <$@.flags))))
# Lint and -Werror change no object, so other builds can use theirs. A stamp says that it has passed.
checks = $(if $(WERROR),$@.werror) $(if $(CC_WRAPPER),$@.linted)
unchecked = $(filter-out $(wildcard $(checks)),$(checks))

define compile
@mkdir -p $(@D) && rm -f $@.werror $@.linted
$(call say,CC,$<) $(compiler) -MMD -MP -c $< -o $@
@printf '%s\n' $(call quote,$(flags)) >$@.flags $(checks:%=&& touch %)
endef

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

$(O)/obj/%.o: %.c
	$(compile)

include firmware/build.mk $(wildcard backends/*/build.mk)
include userspace/build.mk $(patsubst %,userspace/%/build.mk,quant image codec kit train) kmod/build.mk
include $(wildcard userspace/import/build.mk tools/build.mk selftests/build.mk)
include userspace/python/build.mk

.PHONY: all clean help FORCE

## all: build the command, the library, its plug-ins and the examples (the default)
all: $(PRODUCTS)

## clean: remove the build folder
clean:
	rm -rf $(O)

help:
	@sed -n 's/^## //p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F': ' '{ printf "  %-18s %s\n", $$1, substr($$0, length($$1) + 3) }'

## O=DIR: build elsewhere than build/
## SANITIZE=LIST: build with those sanitizers
## WERROR=1: make warnings errors
## V=1: show whole commands

.SECONDEXPANSION:
$(OBJECTS): $(OBJECT_PREREQUISITES) $$(if $$(flags_changed)$$(unchecked),FORCE)

.PHONY: objects
objects: $(OBJECTS)

-include $(OBJECTS:.o=.d)

# SPDX-License-Identifier: MIT
#
# O=DIR builds elsewhere than build/, and SANITIZE=LIST with those sanitizers.

O ?= build
CFLAGS ?= -O2 -g
VERSION := $(shell sed -n 's/^#define TRIGA_VERSION_[A-Z]* //p' userspace/include/triga/base.h | \
	paste -sd.)
SONAME := libtriga.so.$(firstword $(subst ., ,$(VERSION)))
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wvla -Wundef \
	-Wformat=2 -Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)
BASE_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iuserspace/include
BASE_CFLAGS := -std=gnu11 -ffp-contract=off -fno-math-errno -fPIC -fvisibility=hidden -pthread \
	-ffunction-sections -fdata-sections $(WARNINGS) $(SANITIZER)
BASE_LDFLAGS := -pthread -Wl,--gc-sections,--as-needed,-z,relro,-z,now $(SANITIZER)

# Each part's build.mk adds to these: what `make` builds, and every object that exists.
PRODUCTS :=
OBJECTS :=

objects = $(patsubst %.c,$(O)/obj/%.o,$(1))
say = $(if $(V),,@printf '  %-6s %s\n' '$(1)' '$(2)';)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

# A part sets PART_CFLAGS on its own objects.
$(O)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(call say,CC,$<) $(CC) $(BASE_CPPFLAGS) $(CPPFLAGS) $(BASE_CFLAGS) $(CFLAGS) \
		$(PART_CFLAGS) -MMD -MP -c $< -o $@

include $(wildcard backends/*/build.mk)
include userspace/build.mk
include $(wildcard userspace/import/build.mk tools/build.mk selftests/build.mk)

.PHONY: all clean
all: $(PRODUCTS)

clean:
	rm -rf $(O)

-include $(OBJECTS:.o=.d)

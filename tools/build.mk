# SPDX-License-Identifier: MIT
# The triga command, and the tools that have a build.mk of their own.

CLI_PACKAGES := jansson $(CODEC_PACKAGES)
CLI_OBJECTS := $(call objects,$(sort $(wildcard tools/cli/*.c tools/cli/*/*.c tools/profiler/*.c)))
CLI := $(O)/bin/triga

OBJECTS += $(CLI_OBJECTS)
PRODUCTS += $(CLI)

# Expanded late, so that targets which do not need these packages build without them.
$(CLI_OBJECTS): PART_CFLAGS = $(shell $(PKG_CONFIG) --cflags $(CLI_PACKAGES))

# With the side libraries inside it, the command needs only libtriga, and starts no slower.
CLI_SHARED_OBJECTS := $(call objects,userspace/trace/ring.c) $(QUANT_OBJECTS) $(IMAGE_OBJECTS) \
	$(CODEC_OBJECTS)

$(CLI): $(CLI_OBJECTS) $(CLI_SHARED_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) $(BASE_LDFLAGS) $(LDFLAGS) -Wl,-rpath,'$$ORIGIN/../lib' \
		$(filter %.o,$^) -L$(O)/lib -ltriga $(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES)) \
		-lm -o $@

-include $(wildcard tools/*/build.mk)

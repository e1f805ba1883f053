# SPDX-License-Identifier: MIT
# The triga command, and the tools that have a build.mk of their own.

CLI_PACKAGES := jansson $(CODEC_PACKAGES) $(TRAIN_PACKAGES)
CLI_OBJECTS := $(call objects,$(sort $(wildcard tools/cli/*.c tools/cli/*/*.c tools/profiler/*.c)))
CLI := $(O)/bin/triga

OBJECTS += $(CLI_OBJECTS)
PRODUCTS += $(CLI)

# Expanded late, so that targets which do not need these packages build without them.
$(CLI_OBJECTS): PART_CFLAGS = $(shell $(PKG_CONFIG) --cflags $(CLI_PACKAGES))

# With the side libraries inside it, the command needs only libtriga, and starts no slower.
# Training comes as its archive, whose inner names cannot clash with the others'.
CLI_SHARED_OBJECTS := $(call objects,userspace/trace/ring.c) $(QUANT_OBJECTS) $(IMAGE_OBJECTS) \
	$(CODEC_OBJECTS) $(O)/lib/libtriga-train.a

# $(call link_cli,FILE,THE WAY FROM ITS FOLDER TO THE LIBRARY'S)
link_cli = $(CC) $(BASE_LDFLAGS) $(LDFLAGS) -Xlinker -rpath=$(call quote,$$ORIGIN/$(2)) \
	$(CLI_OBJECTS) $(CLI_SHARED_OBJECTS) -L$(O)/lib -ltriga \
	$(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES)) -lm -o $(1)

$(CLI): $(CLI_OBJECTS) $(CLI_SHARED_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(call link_cli,$@,../lib)

-include $(wildcard tools/*/build.mk)

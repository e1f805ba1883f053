# SPDX-License-Identifier: MIT
# libtriga-codec: PNG and JPEG files.

CODEC_PACKAGES := libpng libjpeg
CODEC_OBJECTS := $(call objects,$(sort $(wildcard userspace/codec/*.c)))
# Expanded late, so that targets which do not need these packages build without them.
CODEC_LIBS = $(shell $(PKG_CONFIG) --libs $(CODEC_PACKAGES))

OBJECTS += $(CODEC_OBJECTS)

$(CODEC_OBJECTS): PART_CFLAGS = $(shell $(PKG_CONFIG) --cflags $(CODEC_PACKAGES))

$(eval $(call side_library,codec,$(CODEC_OBJECTS) $(O)/lib/libtriga-image.so,-ltriga-image $$(CODEC_LIBS)))

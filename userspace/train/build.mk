# SPDX-License-Identifier: MIT
# libtriga-train: gradients, nets, trainers and loaders, on the public interface of libtriga.

TRAIN_OBJECTS := $(call objects,$(sort $(wildcard userspace/train/*.c userspace/train/*/*.c)))
TRAIN_LIBRARY := $(O)/lib/libtriga-train.so
TRAIN_PACKAGES := zlib
# Expanded late, so that targets which do not need these packages build without them.
TRAIN_LIBS = $(shell $(PKG_CONFIG) --libs $(TRAIN_PACKAGES))

$(TRAIN_OBJECTS): PART_CFLAGS = -Iuserspace $(shell $(PKG_CONFIG) --cflags $(TRAIN_PACKAGES))

# At -O2, GCC leaves these loops scalar.
$(call objects,userspace/train/optimiser.c userspace/train/random.c): BASE_CFLAGS += \
	$(call for_gcc,-fvect-cost-model=dynamic)

-include userspace/train/tuned/build.mk

OBJECTS += $(TRAIN_OBJECTS)

$(eval $(call side_library,train,$(TRAIN_OBJECTS) $(COMMON_OBJECTS) $(O)/lib/libtriga-codec.so, \
	-ltriga-codec -ltriga-image $$(TRAIN_LIBS)))

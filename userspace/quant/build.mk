# SPDX-License-Identifier: MIT
# libtriga-quant: the quantiser, on the public interface of libtriga.

# Training has these too.
COMMON_OBJECTS := $(call objects,$(sort $(wildcard userspace/common/*.c)))
QUANT_OBJECTS := $(call objects,$(sort $(wildcard userspace/quant/*.c))) $(COMMON_OBJECTS)
QUANT_LIBRARY := $(O)/lib/libtriga-quant.so

OBJECTS += $(QUANT_OBJECTS)
$(QUANT_OBJECTS): PART_CFLAGS := -Iuserspace

$(eval $(call side_library,quant,$(QUANT_OBJECTS)))

# SPDX-License-Identifier: MIT
# libtriga-quant: the quantiser, on the public interface of libtriga.

QUANT_OBJECTS := $(call objects,$(sort $(wildcard userspace/quant/*.c)))
QUANT_LIBRARY := $(O)/lib/libtriga-quant.so

OBJECTS += $(QUANT_OBJECTS)

$(eval $(call side_library,quant,$(QUANT_OBJECTS)))

# SPDX-License-Identifier: MIT
# libtriga-kit: the plug-in kit, on the public interface of libtriga.

KIT_OBJECTS := $(call objects,$(sort $(wildcard userspace/kit/*.c)))
KIT_LIBRARY := $(O)/lib/libtriga-kit.so

OBJECTS += $(KIT_OBJECTS)

# The library keeps pointers to its tables, also if the plug-in that brought it is unloaded.
KIT_LDFLAGS := -Wl,-z,nodelete

$(eval $(call side_library,kit,$(KIT_OBJECTS),$(KIT_LDFLAGS)))

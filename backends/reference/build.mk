# SPDX-License-Identifier: MIT
# The device "reference", which is built into the library.

REFERENCE_OBJECTS := $(call objects,backends/reference/reference.c)

BUILTIN_OBJECTS += $(REFERENCE_OBJECTS)
OBJECTS += $(REFERENCE_OBJECTS)

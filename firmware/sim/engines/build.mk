# SPDX-License-Identifier: MIT
# The reference NPU's engines. Their users need -Iuapi and -lm.

ENGINE_SOURCES := $(sort $(wildcard firmware/sim/engines/*.c))
ENGINE_OBJECTS := $(call objects,$(ENGINE_SOURCES))

OBJECTS += $(ENGINE_OBJECTS)

$(ENGINE_OBJECTS): PART_CFLAGS := -Iuapi

# SPDX-License-Identifier: MIT
# Only compiled, so that lint sees them. The tests that load these plug-ins build them.

TEST_PLUGIN_OBJECTS := $(call objects,$(sort $(wildcard selftests/plugins/*.c selftests/plugins/*/*.c \
	backends/template/*.c)))

OBJECTS += $(TEST_PLUGIN_OBJECTS)
tests: $(TEST_PLUGIN_OBJECTS)

# SPDX-License-Identifier: MIT
# The importers: one plug-in for each format.

WIRE_OBJECTS := $(call objects,$(sort $(wildcard userspace/import/wire/*.c)))
ONNX_OBJECTS := $(call objects,$(sort $(wildcard \
	userspace/import/onnx/*.c userspace/import/onnx/ops/*.c)))
ONNX_PLUGIN := $(O)/lib/triga/import-onnx.so

OBJECTS += $(WIRE_OBJECTS) $(ONNX_OBJECTS)
PRODUCTS += $(ONNX_PLUGIN)
PLUGINS += $(ONNX_PLUGIN)

$(WIRE_OBJECTS) $(ONNX_OBJECTS): PART_CFLAGS := -Iuserspace/import

$(ONNX_PLUGIN): $(WIRE_OBJECTS) $(ONNX_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) $(LDFLAGS) -Wl,-z,defs,-rpath,'$$ORIGIN/..' \
		$(filter %.o,$^) -L$(O)/lib -ltriga -lm -o $@

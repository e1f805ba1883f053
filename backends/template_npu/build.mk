# SPDX-License-Identifier: MIT
# The plug-in of the template driver. It is installed as source, and built only for the kselftests.

TEMPLATE_NPU_OBJECTS := $(call objects,$(wildcard backends/template_npu/*.c))
OBJECTS += $(TEMPLATE_NPU_OBJECTS)

$(TEMPLATE_NPU_OBJECTS): PART_CFLAGS = -Iuapi -Ikmod/template \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdrm))

$(O)/tests/kmod/test_board_library: | $(O)/tests/kmod/device-template_npu.so
$(O)/tests/kmod/device-template_npu.so: $(TEMPLATE_NPU_OBJECTS) $(O)/lib/libtriga.so
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) -Wl,-z,defs $(LDFLAGS) $(TEMPLATE_NPU_OBJECTS) \
		-L$(O)/lib -ltriga -ldrm -o $@

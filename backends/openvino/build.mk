# SPDX-License-Identifier: MIT
# The device "openvino": a plug-in that is built only if OPENVINO names the SDK.

## OPENVINO=DIR: also build the device openvino, on the SDK in DIR
ifneq ($(OPENVINO),)

# Intel's wheel has libs/, its archive lib/intel64/.
OPENVINO_LIBRARY := $(abspath $(firstword $(wildcard \
	$(foreach folder,libs lib/intel64 lib,$(OPENVINO)/$(folder)/libopenvino_c.so*))))
ifeq ($(and $(OPENVINO_LIBRARY),$(wildcard $(OPENVINO)/include/openvino/c/openvino.h)),)
$(error OPENVINO=$(OPENVINO) lacks include/openvino/c or libopenvino_c.so; \
	see Documentation/openvino.md)
endif

OPENVINO_OBJECTS := $(call objects,$(sort $(wildcard backends/openvino/*.c)))
OPENVINO_PLUGIN := $(O)/lib/triga/device-openvino.so

OBJECTS += $(OPENVINO_OBJECTS)
PRODUCTS += $(OPENVINO_PLUGIN)
PLUGINS += $(OPENVINO_PLUGIN)

$(OPENVINO_OBJECTS): PART_CFLAGS := -isystem $(OPENVINO)/include

# The second copy is for the tests, where only those of this device find it.
$(OPENVINO_PLUGIN) $(O)/tests/openvino/device-openvino.so: $(OPENVINO_OBJECTS) $(O)/lib/libtriga.so
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) -Wl,-z,defs,-z,nodelete \
		-Wl,-rpath,'$$ORIGIN/..',-rpath,$(dir $(OPENVINO_LIBRARY)) $(LDFLAGS) \
		$(OPENVINO_OBJECTS) -L$(O)/lib -ltriga $(OPENVINO_LIBRARY) -lm -o $@

endif

# SPDX-License-Identifier: MIT
# The devices "npu" and "npu-sim": one compiler and driver, with two ways to the chip. Each is
# left out if what it is built with is missing. The folder "without-compiler" has the same two for
# programs that were compiled ahead of time; with NPU_COMPILER=no, so has the usual one.

NPU_SOURCES := $(sort $(wildcard backends/refnpu/*.c backends/refnpu/compiler/*.c))
NPU_OBJECTS := $(call objects,$(filter-out backends/refnpu/link_%,$(NPU_SOURCES)))
NPU_COMPILER_OBJECTS := $(call objects,$(filter backends/refnpu/with_% backends/refnpu/compiler/%, \
	$(NPU_SOURCES)))
NPU_STAND_IN := $(call objects,backends/refnpu/without_compiler.c)
NPU_DRM_OBJECTS := $(call objects,backends/refnpu/link_drm.c backends/refnpu/link_absence.c)
NPU_SIM_OBJECT := $(call objects,backends/refnpu/link_sim.c)
NPU_PLUGIN := $(O)/lib/triga/device-npu.so
NPU_SIM_PLUGIN := $(O)/lib/triga/device-npu-sim.so
NPU_BARE_PLUGIN := $(O)/without-compiler/device-npu.so
NPU_BARE_SIM_PLUGIN := $(O)/without-compiler/device-npu-sim.so
NPU_FIRMWARE_TEXT := $(O)/firmware/refnpu_firmware.inc

NPU_PLUGINS := $(if $(call has_header,xf86drm.h,$(DRM_CFLAGS)),$(NPU_PLUGIN)) \
	$(if $(and $(call has_header,unicorn/unicorn.h),$(shell command -v $(RISCV)gcc)),$(NPU_SIM_PLUGIN))

NPU_BARE_PLUGINS := $(NPU_PLUGINS:$(O)/lib/triga/%=$(O)/without-compiler/%)

OBJECTS += $(NPU_OBJECTS) $(NPU_DRM_OBJECTS) $(NPU_SIM_OBJECT)
PRODUCTS += $(NPU_PLUGINS) $(NPU_BARE_PLUGINS)
PLUGINS += $(NPU_PLUGINS)

$(NPU_OBJECTS): PART_CFLAGS := -Iuapi -Ifirmware/sim -O3
$(NPU_DRM_OBJECTS): PART_CFLAGS := -Iuapi $(DRM_CFLAGS)
$(NPU_SIM_OBJECT): PART_CFLAGS := -Iuapi -Ifirmware/sim -I$(O)/firmware
$(NPU_SIM_OBJECT): $(NPU_FIRMWARE_TEXT)

$(NPU_FIRMWARE_TEXT): $(FIRMWARE)
	$(call say,TEXT,$@) od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' >$@

# So that the plug-ins are linked again when the choice changes.
NPU_CHOICE := $(O)/obj/backends/refnpu/compiler-$(if $(filter no,$(NPU_COMPILER)),no,yes)
$(NPU_CHOICE):
	@mkdir -p $(@D) && rm -f $(@D)/compiler-no $(@D)/compiler-yes && touch $@

$(NPU_PLUGIN) $(NPU_BARE_PLUGIN): $(NPU_DRM_OBJECTS)
$(NPU_SIM_PLUGIN) $(NPU_BARE_SIM_PLUGIN): $(NPU_SIM_OBJECT) $(SIM_OBJECTS)
$(NPU_BARE_PLUGIN) $(NPU_BARE_SIM_PLUGIN): $(NPU_STAND_IN)
$(NPU_PLUGIN) $(NPU_SIM_PLUGIN): $(NPU_CHOICE) $(if $(filter no,$(NPU_COMPILER)),$(NPU_STAND_IN), \
		$(NPU_COMPILER_OBJECTS) $(filter $(O)/obj/firmware/sim/engines/loops_%,$(SIM_OBJECTS)))
$(NPU_PLUGIN) $(NPU_SIM_PLUGIN) $(NPU_BARE_PLUGIN) $(NPU_BARE_SIM_PLUGIN): $(O)/lib/libtriga.so \
		$(filter-out $(NPU_COMPILER_OBJECTS) $(NPU_STAND_IN),$(NPU_OBJECTS))
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) -Wl,-z,defs,-rpath,'$$ORIGIN/..' $(LDFLAGS) \
		$(filter %.o,$^) -L$(O)/lib -ltriga $(if $(filter %/device-npu.so,$@),-ldrm) -lm -o $@

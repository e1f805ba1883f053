# SPDX-License-Identifier: MIT
# The devices "vulkan", "opencl" and "gles": the planner and the kernels of this folder, each time
# with one API's folder. A plug-in is left out if what it is built with is missing. It opens its
# API's loader at run time, and so lists no device where there is none.

GPU_OBJECTS := $(call objects,$(sort $(wildcard backends/gpu/*.c backends/gpu/ops/*.c)))
GPU_KERNELS := $(sort $(wildcard backends/gpu/kernels/*.cl))
GPU_KERNEL_HEADERS := $(wildcard backends/gpu/kernels/*.h)
GPU_EMBED := tools/scripts/embed-kernels.sh
GPU_PACKAGES := libvulkan-dev glslang-tools opencl-c-headers libegl-dev libgles-dev libdrm-dev \
	zlib1g-dev

OBJECTS += $(GPU_OBJECTS)
$(GPU_OBJECTS): PART_CFLAGS := -Ibackends/gpu -Iuapi $(DRM_CFLAGS)

$(O)/kernels/table.c: $(GPU_KERNELS) $(GPU_KERNEL_HEADERS) $(GPU_EMBED)
	@mkdir -p $(@D)
	$(call say,TEXT,$@) $(GPU_EMBED) TABLE $(GPU_KERNELS) >$@

$(O)/kernels/%.o: $(O)/kernels/%.c backends/gpu/api.h
	@$(CC) $(BASE_CPPFLAGS) -Ibackends/gpu -fPIC -fvisibility=hidden -c $< -o $@

# The folder and device, the kernels' dialect, and "yes" if it can be built.
define gpu_plugin
$(2)_OBJECTS := $$(call objects,$$(sort $$(wildcard backends/$(1)/*.c)))
$(2)_KERNELS := $$(GPU_KERNELS:backends/gpu/kernels/%.cl=$$(O)/kernels/$(1)/%.o)
$(2)_PLUGIN := $$(O)/lib/triga/device-$(1).so

OBJECTS += $$($(2)_OBJECTS)
PRODUCTS += $$(if $$(and $(3),$$($(2)_OBJECTS)),$$($(2)_PLUGIN))
PLUGINS += $$(if $$(and $(3),$$($(2)_OBJECTS)),$$($(2)_PLUGIN))

$$($(2)_OBJECTS): PART_CFLAGS := -Ibackends/gpu

.SECONDARY: $$($(2)_KERNELS:.o=.c)
$$(O)/kernels/$(1)/%.c: backends/gpu/kernels/%.cl $$(GPU_KERNELS) $$(GPU_KERNEL_HEADERS) \
		$$(GPU_EMBED)
	@mkdir -p $$(@D)
	$$(call say,SHADER,$$@) CC='$$(CC)' $$(GPU_EMBED) $(2) $$< >$$@

$$($(2)_PLUGIN): $$($(2)_OBJECTS) $$($(2)_KERNELS) $$(O)/kernels/table.o $$(GPU_OBJECTS) \
		$$(O)/lib/libtriga.so
	@mkdir -p $$(@D)
	$$(call say,LD,$$@) $$(CC) -shared $$(BASE_LDFLAGS) -Wl,-z,defs,-z,nodelete \
		-Wl,-rpath,'$$$$ORIGIN/..' $$(LDFLAGS) $$(filter %.o,$$^) -L$$(O)/lib -ltriga -lm \
		-lz -o $$@
endef

GPU_HAS_BASE := $(and $(call has_header,drm.h,$(DRM_CFLAGS)),$(call has_header,zlib.h))
$(eval $(call gpu_plugin,vulkan,VULKAN,$(and $(GPU_HAS_BASE),$(call has_header,vulkan/vulkan.h), \
	$(shell command -v glslangValidator))))
$(eval $(call gpu_plugin,opencl,OPENCL,$(and $(GPU_HAS_BASE),$(call has_header,CL/cl.h))))
$(eval $(call gpu_plugin,gles,GLES,$(and $(GPU_HAS_BASE),$(call has_header,EGL/egl.h), \
	$(call has_header,GLES3/gl31.h))))

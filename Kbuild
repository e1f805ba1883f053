# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The kernel modules: make -C /lib/modules/$(uname -r)/build M=$PWD

# Without these the build would end in pages of errors. `make clean` reads no configuration.
ifdef CONFIG_MODULES
lacking := $(foreach name,SCHED EXEC GEM_SHMEM_HELPER,$(if $(CONFIG_DRM_$(name)),,CONFIG_DRM_$(name)))
ifneq ($(strip $(lacking)),)
$(error Triga needs Linux 6.12 or later, with what this kernel lacks: $(strip $(lacking)))
endif
endif

obj-m += triga.o triga_gpuq.o
obj-$(if $(CONFIG_PCI),m) += triga_refnpu.o

parts = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/kmod/$(1)/*.c)))
triga-y := $(call parts,core)
triga_gpuq-y := $(call parts,gpuq)
triga_refnpu-y := $(call parts,refnpu)

ccflags-y += -I$(src)/uapi -I$(src)/kmod/include
CFLAGS_kmod/core/module.o += -I$(src)/kmod/core

# Stable kernels take changes of API too, so a version number tells nothing. See compat.h.
probe = $(shell grep -qs '$(3)' $(srctree)/include/$(2) && echo -DTRIGA_HAVE_$(1))
probed := $(call probe,SCHED_INIT_ARGS,drm/gpu_scheduler.h,struct drm_sched_init_args) \
	$(call probe,SCHED_CLIENT_ID,drm/gpu_scheduler.h,drm_client_id) \
	$(call probe,BARE_NAMESPACE,linux/module.h,define MODULE_IMPORT_NS.*__stringify)
ccflags-y += $(probed)

ifdef TRIGA_TESTS
obj-m += triga_mock.o triga_exporter.o triga_softnpu.o template_npu.o
triga_mock-y := $(call parts,mock)
triga_exporter-y := $(call parts,exporter)
triga_softnpu-y := $(call parts,softnpu)
template_npu-y := $(call parts,template)
CFLAGS_kmod/softnpu/arithmetic.o += $(CC_FLAGS_FPU)
CFLAGS_REMOVE_kmod/softnpu/arithmetic.o += $(CC_FLAGS_NO_FPU)
endif

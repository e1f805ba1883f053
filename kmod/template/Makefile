# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds the driver against an installed Triga. KDIR is the kernel's build folder, and ROOT is
# where Triga's modules for that kernel were installed, if not in /.

ifdef KERNELRELEASE
obj-m := template_npu.o
ccflags-y := -I$(TRIGA_HEADERS)
else
KDIR ?= /lib/modules/$(shell uname -r)/build
PKG_CONFIG ?= pkg-config
TRIGA_HEADERS ?= $(shell $(PKG_CONFIG) --variable=includedir triga)/triga/kernel

# From `make modules_install`, or from DKMS.
release = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' $(KDIR)/include/generated/utsrelease.h)
TRIGA_SYMBOLS ?= $(firstword $(wildcard $(ROOT)/lib/modules/$(release)/triga/Module.symvers \
	$(ROOT)/var/lib/dkms/triga/kernel-$(release)-*/module/Module.symvers))

.PHONY: modules modules_install clean

modules:
	$(if $(wildcard $(KDIR)/Makefile),,$(error $(KDIR) has no kernel headers; set KDIR))
	$(if $(wildcard $(TRIGA_HEADERS)/triga_driver.h),,$(error Triga's headers are not installed))
	$(if $(TRIGA_SYMBOLS),,$(error Triga's modules are not installed for Linux $(release)))
	$(MAKE) -C $(KDIR) M=$(CURDIR) TRIGA_HEADERS=$(TRIGA_HEADERS) \
		KBUILD_EXTRA_SYMBOLS=$(TRIGA_SYMBOLS) modules

modules_install clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@
endif

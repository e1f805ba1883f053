# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The kernel modules, for this machine. tools/guest builds them for the guest.

## KDIR=DIR: the kernel's build folder, if not that of the running one
KDIR ?= /lib/modules/$(shell uname -r)/build
UDEV_DIR ?= /lib/udev/rules.d
MODULE_SOURCES := Kbuild $(wildcard uapi/*.h kmod/*/*.[ch])

# Kbuild writes beside its sources, so it gets a copy of them.
define stage_modules
@mkdir -p $(1) && cp -p --parents $(MODULE_SOURCES) $(1) && cd $(1) && \
	rm -f $(filter-out $(MODULE_SOURCES),$(patsubst $(1)/%,%,$(wildcard $(1)/kmod/*/*.[ch])))
endef

.PHONY: modules modules_install dkms_install udev_install
## modules: build the kernel modules into build/modules/host; they need Linux 6.12 or later
modules:
	@test -e $(call quote,$(KDIR))/Makefile || \
		{ echo "$(KDIR) has no kernel headers. Install them, or set KDIR." >&2; exit 1; }
	$(call stage_modules,$(O)/modules/host)
	@$(MAKE) -C $(call quote,$(KDIR)) M=$(abspath $(O))/modules/host MAKEOVERRIDES= O= modules

kernel_release = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(call quote,$(KDIR))/include/generated/utsrelease.h)

## modules_install: install them, their symbol list, udev rule and firmware, all staged in DESTDIR
modules_install: modules firmware_install udev_install
	@$(MAKE) -C $(call quote,$(KDIR)) M=$(abspath $(O))/modules/host MAKEOVERRIDES= O= \
		INSTALL_MOD_PATH=$(call quote,$(DESTDIR)) modules_install
	install -D -m 644 -t $(call quote,$(DESTDIR))/lib/modules/$(kernel_release)/triga \
		$(O)/modules/host/Module.symvers

DKMS_SOURCES := $(filter-out $(foreach part,mock exporter softnpu template,kmod/$(part)/%), \
	$(MODULE_SOURCES))
dkms_folder = $(call quote,$(DESTDIR)/usr/src/triga-$(VERSION))

## dkms_install: the same, with the modules' source in /usr/src for DKMS to build
dkms_install: firmware_install udev_install
	for file in $(DKMS_SOURCES); do install -D -m 644 $$file $(dkms_folder)/$$file || exit; done
	sed 's/@VERSION@/$(VERSION)/' tools/packaging/dkms.conf.in | \
		install -m 644 /dev/stdin $(dkms_folder)/dkms.conf
	install -m 755 -t $(dkms_folder) tools/packaging/keep-symbols.sh

# For `make install`: what a vendor builds against, and the folders to copy, each as SOURCE:NAME.
VENDOR_HEADERS := uapi/triga_accel.h kmod/include/triga_driver.h
TEMPLATES := backends/template:template kmod/template:template_npu/driver \
	backends/template_npu:template_npu/plugin

template_files = $(filter-out %/build.mk,$(wildcard $(firstword $(subst :, ,$(1)))/*))
template_folder = $(share_folder)/triga/$(lastword $(subst :, ,$(1)))

define install_templates
install -D -m 644 -t $(include_folder)/triga/kernel $(VENDOR_HEADERS)
$(foreach row,$(TEMPLATES),install -D -m 644 -t $(call template_folder,$(row)) \
	$(call template_files,$(row)) &&) true
endef

define uninstall_templates
rm -f $(foreach file,$(notdir $(VENDOR_HEADERS)),$(include_folder)/triga/kernel/$(file)) \
	$(foreach row,$(TEMPLATES),$(foreach file,$(notdir $(call template_files,$(row))), \
	$(call template_folder,$(row))/$(file)))
for folder in $(include_folder)/triga/kernel $(foreach row,$(TEMPLATES),$(call template_folder,$(row))) \
	$(share_folder)/triga/template_npu $(share_folder)/triga; do \
	[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; \
done
endef

udev_install:
	install -D -m 644 -t $(call quote,$(DESTDIR)$(UDEV_DIR)) tools/packaging/60-triga.rules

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

## modules_install: install them, their udev rule and the NPU's firmware, all staged in DESTDIR
modules_install: modules firmware_install udev_install
	@$(MAKE) -C $(call quote,$(KDIR)) M=$(abspath $(O))/modules/host MAKEOVERRIDES= O= \
		INSTALL_MOD_PATH=$(call quote,$(DESTDIR)) modules_install

DKMS_SOURCES := $(filter-out $(foreach part,mock exporter softnpu template,kmod/$(part)/%), \
	$(MODULE_SOURCES))
dkms_folder = $(call quote,$(DESTDIR)/usr/src/triga-$(VERSION))

## dkms_install: the same, with the modules' source in /usr/src for DKMS to build
dkms_install: firmware_install udev_install
	for file in $(DKMS_SOURCES); do install -D -m 644 $$file $(dkms_folder)/$$file || exit; done
	sed 's/@VERSION@/$(VERSION)/' tools/packaging/dkms.conf.in | \
		install -m 644 /dev/stdin $(dkms_folder)/dkms.conf

udev_install:
	install -D -m 644 -t $(call quote,$(DESTDIR)$(UDEV_DIR)) tools/packaging/60-triga.rules

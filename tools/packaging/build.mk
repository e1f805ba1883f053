# SPDX-License-Identifier: MIT
# `make install`, the API reference and the Debian packages. The command finds the library, the
# library its plug-ins, and CMake all of it by relative paths, so the tree may be moved as a whole.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

bin_folder = $(call quote,$(DESTDIR)$(PREFIX)/bin)
include_folder = $(call quote,$(DESTDIR)$(PREFIX)/include)
share_folder = $(call quote,$(DESTDIR)$(PREFIX)/share)
lib_folder = $(call quote,$(DESTDIR)$(LIBDIR))
way = $(shell realpath -m --relative-to=$(1) $(2))
pkg_config_value = "$$(printf %s $(call quote,$(1)) | sed 's/[ \#"'\'']/\\&/g')"
sed_text = $(subst |,\|,$(subst &,\&,$(1)))

PUBLIC_HEADERS := $(wildcard userspace/include/triga/*.h)
INSTALLED_LIBRARIES := triga $(SIDE_LIBRARIES)
CMAKE_FILES := TrigaConfig.cmake TrigaConfigVersion.cmake
MAJOR := $(firstword $(subst ., ,$(VERSION)))

library_files = lib$(1).a lib$(1).so lib$(1).so.$(MAJOR) lib$(1).so.$(VERSION) pkgconfig/$(1).pc

define install_library
install -m 644 -t $(lib_folder) $(O)/lib/lib$(1).so.$(VERSION) $(O)/lib/lib$(1).a
ln -sf lib$(1).so.$(VERSION) $(lib_folder)/lib$(1).so.$(MAJOR)
ln -sf lib$(1).so.$(MAJOR) $(lib_folder)/lib$(1).so
printf '%s=%s\n' prefix $(call pkg_config_value,$(PREFIX)) \
	libdir $(call pkg_config_value,$(LIBDIR)) version $(VERSION) | \
	cat - tools/packaging/$(1).pc.in | install -D -m 644 /dev/stdin $(lib_folder)/pkgconfig/$(1).pc

endef

define install_cmake_file
sed -e 's/@VERSION@/$(VERSION)/' -e 's/@MAJOR@/$(MAJOR)/' \
	-e $(call quote,s|@LIB_TO_INCLUDE@|$(call sed_text,$(call way,$(lib_folder),$(include_folder)))|) \
	tools/packaging/$(1).in | install -D -m 644 /dev/stdin $(lib_folder)/cmake/Triga/$(1)

endef

# Linked again, and not in the build folder, which root should leave alone.
define install_relinked_cli
file=$$(mktemp) && trap 'rm -f "$$file"' EXIT && \
	$(call link_cli,"$$file",$(call way,$(bin_folder),$(lib_folder))) && \
	install -D -m 755 "$$file" $(bin_folder)/triga
endef
install_cli = $(if $(call differ,../lib,$(call way,$(bin_folder),$(lib_folder))), \
	$(install_relinked_cli),install -D -m 755 -t $(bin_folder) $(CLI))

has_python = $(shell python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null && echo yes)
manuals = $(if $(has_python),python3 -B tools/packaging/manuals.py $(1) $(VERSION) $(share_folder), \
	@echo "Without Python 3.10 or later, manual pages and shell completion are left out." >&2)

check_folders = $(foreach name,PREFIX LIBDIR,$(if $(filter-out /%,$(firstword $($(name)))), \
	$(error $(name) must be an absolute path, and not "$($(name))")))

# The loader finds a library in a folder of ld.so.conf only through its cache.
refresh_loader = $(if $(DESTDIR),,@PATH=$$PATH:/sbin; [ "$$(id -u)" != 0 ] || \
	! ldconfig -NXv 2>/dev/null | cut -d: -f1 | grep -qxF $(lib_folder) || ldconfig)

.PHONY: install uninstall
## install: install under PREFIX (/usr/local), the libraries in LIBDIR, all staged in DESTDIR
install: all
	@$(check_folders)
	$(install_cli)
	install -D -m 644 -t $(include_folder)/triga $(PUBLIC_HEADERS)
	$(call install_kselftests,$(share_folder)/triga/kselftests)
	install -D -m 644 -t $(lib_folder)/triga $(PLUGINS)
	$(foreach name,$(INSTALLED_LIBRARIES),$(call install_library,$(name)))
	$(foreach name,$(CMAKE_FILES),$(call install_cmake_file,$(name)))
	$(install_templates)
	$(call manuals,install)
	$(refresh_loader)

## uninstall: remove what `install` put there, given the same variables
uninstall:
	@$(check_folders)
	rm -f $(bin_folder)/triga
	$(call uninstall_kselftests,$(share_folder)/triga/kselftests)
	for file in $(notdir $(PUBLIC_HEADERS)); do rm -f $(include_folder)/triga/$$file || exit; done
	for file in $(foreach name,$(INSTALLED_LIBRARIES),$(call library_files,$(name))) \
		$(CMAKE_FILES:%=cmake/Triga/%) $(addprefix triga/,$(notdir $(PLUGINS))); do \
		rm -f $(lib_folder)/$$file || exit; \
	done
	$(uninstall_templates)
	for folder in $(include_folder)/triga $(lib_folder)/triga $(lib_folder)/cmake/Triga; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; \
	done
	$(call manuals,uninstall)
	$(refresh_loader)

.PHONY: reference
## reference: write Documentation/reference.md again, after a change to a public header
reference:
	@python3 -B tools/packaging/api_reference.py Documentation/reference.md

CHECK_PACKAGES += cmake fish groff-base mandoc python3 strace zsh
# Only compiled, so that lint sees it. The tests build it against an installed tree.
OBJECTS += $(call objects,selftests/packaging/app/app.c)

# The Build-Depends of debian/control, but for the two that are only names of debhelper's.
DEB_PACKAGES = build-essential debhelper dh-dkms $(filter-out debhelper-compat dh-sequence-dkms, \
	$(shell sed -n '/^Build-Depends:/,/^[^ ]/s/^ \([^ ,:]*\).*/\1/p' debian/control))

.PHONY: deb check-deb
## deb: build the Debian packages in build/deb; DEB_FLAGS go to dpkg-buildpackage
deb:
	@tools/scripts/install-packages.sh $(DEB_PACKAGES)
	@tools/packaging/build-deb.sh $(O)/deb $(DEB_FLAGS)

## check-deb: build them, then install, use and purge them in a clean Debian 12 root; needs root
check-deb: deb
	@$(call provide,debian-archive-keyring lintian mmdebstrap,numpy onnx pytest)
	@TRIGA_BUILD=$(abspath $(O)) $(PYTHON) -m pytest -v selftests/packaging/check_deb.py

# SPDX-License-Identifier: MIT
# `make install`. The command finds the library, and the library its plug-ins, by relative
# paths, so the installed tree may be moved as a whole.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

bin_folder = $(call quote,$(DESTDIR)$(PREFIX)/bin)
header_folder = $(call quote,$(DESTDIR)$(PREFIX)/include/triga)
lib_folder = $(call quote,$(DESTDIR)$(LIBDIR))
space := $() $()
pkg_config_value = $(call quote,$(subst $(space),\$(space),$(1)))

PUBLIC_HEADERS := $(wildcard userspace/include/triga/*.h)

library_files = lib$(1).so $(SONAME:libtriga.%=lib$(1).%) lib$(1).so.$(VERSION) pkgconfig/$(1).pc

define install_library
install -m 644 -t $(lib_folder) $(O)/lib/lib$(1).so.$(VERSION)
ln -sf lib$(1).so.$(VERSION) $(lib_folder)/$(SONAME:libtriga.%=lib$(1).%)
ln -sf $(SONAME:libtriga.%=lib$(1).%) $(lib_folder)/lib$(1).so
{ printf '%s=%s\n' prefix $(call pkg_config_value,$(PREFIX)) \
	libdir $(call pkg_config_value,$(LIBDIR)) version $(VERSION); \
	cat tools/packaging/$(1).pc.in; } | \
	install -D -m 644 /dev/stdin $(lib_folder)/pkgconfig/$(1).pc
endef

.PHONY: install uninstall
## install: install under PREFIX (/usr/local), the library in LIBDIR, all staged in DESTDIR
install: all
	install -D -m 755 -t $(bin_folder) $(O)/bin/triga
	install -D -m 644 -t $(header_folder) $(PUBLIC_HEADERS)
	install -D -m 644 -t $(lib_folder)/triga $(PLUGINS)
	$(call install_library,triga)
	$(call install_library,triga-quant)

## uninstall: remove what `install` put there, given the same variables
uninstall:
	rm -f $(bin_folder)/triga $(addprefix $(header_folder)/,$(notdir $(PUBLIC_HEADERS))) \
		$(addprefix $(lib_folder)/,$(call library_files,triga) \
			$(call library_files,triga-quant) $(addprefix triga/,$(notdir $(PLUGINS))))
	for folder in $(header_folder) $(lib_folder)/triga; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done

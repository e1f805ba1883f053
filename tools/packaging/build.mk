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

.PHONY: install uninstall
## install: install under PREFIX (/usr/local), the library in LIBDIR, all staged in DESTDIR
install: all
	install -D -m 755 -t $(bin_folder) $(O)/bin/triga
	install -D -m 644 -t $(header_folder) $(PUBLIC_HEADERS)
	install -D -m 644 -t $(lib_folder)/triga $(PLUGINS)
	install -m 644 -t $(lib_folder) $(LIBRARY).$(VERSION)
	ln -sf libtriga.so.$(VERSION) $(lib_folder)/$(SONAME)
	ln -sf $(SONAME) $(lib_folder)/libtriga.so
	{ printf '%s=%s\n' prefix $(call pkg_config_value,$(PREFIX)) \
		libdir $(call pkg_config_value,$(LIBDIR)) version $(VERSION); \
		cat tools/packaging/triga.pc.in; } | \
		install -D -m 644 /dev/stdin $(lib_folder)/pkgconfig/triga.pc

## uninstall: remove what `install` put there, given the same variables
uninstall:
	rm -f $(bin_folder)/triga $(addprefix $(header_folder)/,$(notdir $(PUBLIC_HEADERS))) \
		$(addprefix $(lib_folder)/,libtriga.so $(SONAME) libtriga.so.$(VERSION) \
			pkgconfig/triga.pc $(addprefix triga/,$(notdir $(PLUGINS))))
	for folder in $(header_folder) $(lib_folder)/triga; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done

# SPDX-License-Identifier: MIT
# Builds a device plug-in against an installed Triga. NAME must be the name in the driver's table.

NAME := template
PLUGIN := device-$(NAME).so

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g -Wall

$(PLUGIN): $(wildcard *.c *.h)
	$(CC) -shared -fPIC -fvisibility=hidden -Wl,-z,defs $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		$(filter %.c,$^) $(shell $(PKG_CONFIG) --cflags --libs triga) $(LDLIBS) -o $@

.PHONY: check install clean

check: $(PLUGIN)
	TRIGA_PLUGIN_PATH="$(CURDIR)" triga conform $(NAME)

install: $(PLUGIN)
	install -D -m 644 -t "$(DESTDIR)"$(shell $(PKG_CONFIG) --variable=libdir triga)/triga $<

clean:
	rm -f $(PLUGIN)

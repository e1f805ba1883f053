# SPDX-License-Identifier: MIT
# Builds the plug-in against an installed Triga. DRIVER is the folder of the kernel driver.

NAME := template_npu
PLUGIN := device-$(NAME).so
DRIVER ?= ../driver

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g -Wall

$(PLUGIN): $(wildcard *.c *.h) $(DRIVER)/$(NAME).h
	$(CC) -shared -fPIC -fvisibility=hidden -Wl,-z,defs -D_FILE_OFFSET_BITS=64 -I$(DRIVER) \
		-I$(shell $(PKG_CONFIG) --variable=includedir triga)/triga/kernel \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) \
		$(shell $(PKG_CONFIG) --cflags --libs triga libdrm) $(LDLIBS) -o $@

.PHONY: check install clean

check: $(PLUGIN)
	TRIGA_PLUGIN_PATH="$(CURDIR)" triga conform $(NAME)

install: $(PLUGIN)
	install -D -m 644 -t "$(DESTDIR)"$(shell $(PKG_CONFIG) --variable=libdir triga)/triga $<

clean:
	rm -f $(PLUGIN)

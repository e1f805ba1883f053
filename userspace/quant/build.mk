# SPDX-License-Identifier: MIT
# libtriga-quant: the quantiser, on the public interface of libtriga.

QUANT_OBJECTS := $(call objects,$(sort $(wildcard userspace/quant/*.c)))
QUANT_LIBRARY := $(O)/lib/libtriga-quant.so
QUANT_SONAME := $(SONAME:libtriga.%=libtriga-quant.%)

OBJECTS += $(QUANT_OBJECTS)
PRODUCTS += $(QUANT_LIBRARY)

$(QUANT_LIBRARY).$(VERSION): $(QUANT_OBJECTS) $(LIBRARY) userspace/libtriga.map
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) \
		-Wl,-soname,$(QUANT_SONAME),--version-script,userspace/libtriga.map \
		-Wl,-z,defs,--build-id,-rpath,'$$ORIGIN' $(LDFLAGS) \
		$(QUANT_OBJECTS) -L$(O)/lib -ltriga -lm -o $@

$(QUANT_LIBRARY): $(QUANT_LIBRARY).$(VERSION)
	@ln -sf $(<F) $(@D)/$(QUANT_SONAME)
	@ln -sf $(QUANT_SONAME) $@
